#include "io/system/same_input.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/system/read_parts.h"

/* Collective. The lowest rank for which `is_so` holds, or the number of ranks. */
static int first_rank(const Comm *comm, bool is_so) {
    int64_t negated = is_so ? -comm->rank : -comm->size;
    comm_max(comm, &negated, 1);
    return (int)-negated;
}

static bool blame_this_rank(const Comm *comm, H5File *file, Error cause) {
    char host[HOST_NAME_MAX + 1] = "";
    file->error = (Error){0};
    return error_set(&file->error, cause.status, "rank %d on %s: %s", comm->rank,
                     gethostname(host, HOST_NAME_MAX) == 0 ? host : "an unknown host", cause.message);
}

/* Only ranks that `take_part` have a digest. Rank 0 is always one of them. */
static bool compare(const Comm *comm, H5File *file, uint64_t digest, bool takes_part) {
    uint64_t first = digest;
    comm_broadcast(comm, &first, sizeof first, 0);
    bool some_succeeded = first_rank(comm, h5_ok(file)) < comm->size;
    if (first_rank(comm, !h5_ok(file)) == comm->size && takes_part && digest != first)
        h5_refuse(file, "it is not the file that rank 0 has read; give every node the same copy");
    if (some_succeeded && !h5_ok(file))
        blame_this_rank(comm, file, file->error);
    return comm_agree(comm, &file->error);
}

bool same_input_so_far(const Comm *comm, H5File *file) {
    return compare(comm, file, file->digest, true);
}

/* A number that two ranks share only if they read the same bytes. The device's number is left out, because
 * each node gives a shared file system its own. */
static uint64_t name_copy(const Comm *comm, H5File *file) {
    hid_t access = H5Fget_access_plist(file->id);
    bool is_plain = access >= 0 && H5Pget_driver(access) == H5FD_SEC2;
    h5_release(access);
    void *descriptor = NULL;
    struct stat opened, folder;
    if (!is_plain || H5Fget_vfd_handle(file->id, H5P_DEFAULT, &descriptor) < 0 ||
        fstat(*(int *)descriptor, &opened) != 0 || stat(".", &folder) != 0)
        return comm->rank;
    uint64_t hash = hash_word(hash_word(0, opened.st_ino), opened.st_size);
    hash = hash_word(hash_word(hash, opened.st_ctim.tv_sec), opened.st_ctim.tv_nsec);
    if (file->uses_others) /* those may lie on each node's disk, or be found from the working folder */
        hash = hash_word(hash_word(hash, comm->node_of[comm->rank]), folder.st_ino);
    return hash;
}

static uint64_t digest_of_rows(H5File *file, const AtomDataset *datasets, int count) {
    H5File reader = *file;
    double *block = allocate(BLOCK_NUMBERS, sizeof *block);
    for (const AtomDataset *dataset = datasets; dataset < datasets + count; dataset++) {
        if (!h5_has(&reader, dataset->name))
            continue;
        H5Table table = h5_table_open(&reader, dataset->name, ANY_SIZE, dataset->columns);
        for (int64_t first = 0, most = BLOCK_NUMBERS / dataset->columns; first < table.rows; first += most)
            h5_table_read(&reader, &table, first, table.rows - first < most ? table.rows - first : most,
                          ANY_NUMBER, block);
        h5_release(table.id);
    }
    free(block);
    file->error = reader.error;
    return reader.digest;
}

bool same_input_rows(const Comm *comm, H5File *file, const AtomDataset *datasets, int count) {
    uint64_t mine = name_copy(comm, file), *copies = allocate(comm->size, sizeof *copies);
    comm_allgather(comm, &mine, sizeof mine, copies);
    bool are_several = false, is_first_reader = true;
    for (int rank = 0; rank < comm->size; rank++) {
        are_several |= copies[rank] != mine;
        is_first_reader &= rank >= comm->rank || copies[rank] != mine;
    }
    free(copies);
    return !are_several ||
           compare(comm, file, is_first_reader ? digest_of_rows(file, datasets, count) : 0, is_first_reader);
}
