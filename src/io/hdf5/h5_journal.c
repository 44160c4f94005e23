#include "io/hdf5/h5_journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include "base/memory.h"

enum {
    PAGE = 4096,            /* the smallest on any machine */
    HALF_NODE_ENTRIES = 30, /* so that a node fits in a page for datasets of up to five dimensions */
    NODE_LEVEL_BYTE = 5,    /* where a B-tree node has its height above the leaves */
    DRIVER_NUMBER = 511     /* from the range that HDF5 leaves to private drivers */
};

/* The order in which a commit writes. A node that is n levels above the leaves comes n turns before them. */
enum { TURN_SUPERBLOCK, TURN_LEAVES = 256, TURN_HEADERS, TURN_FIRST_PAGE };

typedef struct {
    haddr_t address;
    size_t size;
    int turn;
    unsigned char *bytes;
} Change;

typedef struct {
    H5FD_t base; /* HDF5's part, which must come first */
    int descriptor;
    haddr_t end;       /* of the space that HDF5 has taken */
    haddr_t committed; /* that end at the last commit */
    int change_count;
    Change *changes; /* oldest first */
} Journal;

/* The text is what h5_check() looks for. */
static herr_t fail(int cause) {
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_WRITEERROR, "errno = %d",
             cause);
    return -1;
}

/* Returns an errno value. */
static int write_at(const Journal *journal, haddr_t address, size_t size, const unsigned char *bytes) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(journal->descriptor, bytes + done, size - done, (off_t)(address + done));
        if (count < 0 && errno != EINTR)
            return errno;
        done += count > 0 ? count : 0;
    }
    return 0;
}

/* Reads the file as it will be after the commit. Returns an errno value. */
static int read_at(const Journal *journal, haddr_t address, size_t size, unsigned char *bytes) {
    memset(bytes, 0, size);
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(journal->descriptor, bytes + done, size - done, (off_t)(address + done));
        if (count < 0 && errno != EINTR)
            return errno;
        if (count == 0)
            break;
        done += count > 0 ? count : 0;
    }
    for (int n = 0; n < journal->change_count; n++) {
        const Change *change = &journal->changes[n];
        haddr_t from = change->address > address ? change->address : address;
        haddr_t to = change->address + change->size;
        to = to < address + size ? to : address + size;
        if (from < to)
            memcpy(bytes + (from - address), change->bytes + (from - change->address), to - from);
    }
    return 0;
}

static int turn_of(H5FD_mem_t type, haddr_t address, size_t size, const unsigned char *bytes) {
    if (type == H5FD_MEM_SUPER)
        return TURN_SUPERBLOCK;
    if (type == H5FD_MEM_BTREE)
        return TURN_LEAVES - bytes[NODE_LEVEL_BYTE];
    return address + size <= PAGE ? TURN_FIRST_PAGE : TURN_HEADERS;
}

static void drop_change(Journal *journal, int n) {
    free(journal->changes[n].bytes);
    memmove(&journal->changes[n], &journal->changes[n + 1], (--journal->change_count - n) * sizeof(Change));
}

static void drop_all_changes(Journal *journal) {
    while (journal->change_count > 0)
        drop_change(journal, journal->change_count - 1);
}

static void hold_back(Journal *journal, H5FD_mem_t type, haddr_t address, size_t size, const void *bytes) {
    for (int n = journal->change_count - 1; n >= 0; n--)
        if (journal->changes[n].address == address && journal->changes[n].size == size)
            drop_change(journal, n);
    journal->changes = reallocate(journal->changes, journal->change_count + 1, sizeof(Change));
    journal->changes[journal->change_count++] =
        (Change){address, size, turn_of(type, address, size, bytes), memcpy(allocate(size, 1), bytes, size)};
}

/* Returns an errno value. */
static int commit(Journal *journal) {
    int cause = ftruncate(journal->descriptor, (off_t)journal->end) == 0 ? 0 : errno;
    for (int turn = 0; turn < TURN_FIRST_PAGE; turn++)
        for (int n = 0; !cause && n < journal->change_count; n++) {
            const Change *change = &journal->changes[n];
            if (change->turn == turn)
                cause = write_at(journal, change->address, change->size, change->bytes);
        }
    _Alignas(PAGE) unsigned char page[PAGE];
    size_t size = journal->end < PAGE ? journal->end : PAGE;
    cause = cause ? cause : read_at(journal, 0, size, page);
    cause = cause ? cause : write_at(journal, 0, size, page);
    drop_all_changes(journal);
    journal->committed = journal->end;
    return cause;
}

/* ---- What HDF5 calls */

static H5FD_t *driver_open(const char *name, unsigned flags, hid_t access, haddr_t most) {
    (void)access, (void)most;
    int descriptor = open(name, O_RDWR | O_CLOEXEC | (flags & H5F_ACC_CREAT ? O_CREAT | O_EXCL : 0), 0666);
    off_t size = descriptor < 0 ? -1 : lseek(descriptor, 0, SEEK_END);
    if (size < 0) {
        fail(errno);
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    Journal *journal = allocate(1, sizeof *journal);
    journal->descriptor = descriptor;
    journal->committed = size;
    return &journal->base;
}

static herr_t driver_close(H5FD_t *file) {
    Journal *journal = (Journal *)file;
    herr_t result = close(journal->descriptor) == 0 ? 0 : fail(errno);
    drop_all_changes(journal);
    free(journal->changes);
    free(journal);
    return result;
}

static haddr_t driver_allocate(H5FD_t *file, H5FD_mem_t type, hid_t transfer, hsize_t size) {
    (void)transfer;
    Journal *journal = (Journal *)file;
    haddr_t address = journal->end;
    if (type != H5FD_MEM_DRAW && address % PAGE + size > PAGE)
        address = (address + PAGE - 1) / PAGE * PAGE;
    journal->end = address + size;
    return address;
}

static haddr_t driver_get_end(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return ((const Journal *)file)->end;
}

static herr_t driver_set_end(H5FD_t *file, H5FD_mem_t type, haddr_t end) {
    (void)type;
    ((Journal *)file)->end = end;
    return 0;
}

static haddr_t driver_get_size(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return ((const Journal *)file)->committed;
}

static herr_t driver_get_handle(H5FD_t *file, hid_t access, void **handle) {
    (void)access;
    *handle = file;
    return 0;
}

static herr_t driver_read(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address, size_t size,
                          void *bytes) {
    (void)type, (void)transfer;
    int cause = read_at((Journal *)file, address, size, bytes);
    return cause ? fail(cause) : 0;
}

/* Data go straight through, also into a chunk that is there: their rows lie beyond the dataset's length. */
static herr_t driver_write(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address, size_t size,
                           const void *bytes) {
    (void)transfer;
    Journal *journal = (Journal *)file;
    int cause = 0;
    if (type == H5FD_MEM_DRAW || address >= journal->committed)
        cause = write_at(journal, address, size, bytes);
    else
        hold_back(journal, type, address, size, bytes);
    return cause ? fail(cause) : 0;
}

/* It offers none of HDF5's optional features, so each node and header is allocated and written on its own. */
static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = DRIVER_NUMBER,
#endif
    .name = "slabmd_journal",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .open = driver_open,
    .close = driver_close,
    .alloc = driver_allocate,
    .get_eoa = driver_get_end,
    .set_eoa = driver_set_end,
    .get_eof = driver_get_size,
    .get_handle = driver_get_handle,
    .read = driver_read,
    .write = driver_write};

/* ---- What slabmd calls */

/* The oldest format has the B-trees that the commit knows, and no flag that shuts out readers after a kill.
 */
hid_t h5_journal_creation(void) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    return H5Pset_istore_k(creation, HALF_NODE_ENTRIES) < 0 ? -1 : creation;
}

/* With a chunk cache, HDF5 would write finished rows again. */
hid_t h5_journal_access(void) {
    static hid_t registered;
    if (!registered)
        registered = H5FDregister(&driver);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool set = H5Pset_driver(access, registered, NULL) >= 0 && H5Pset_cache(access, 0, 0, 0, 1) >= 0 &&
               H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST) >= 0;
    return set ? access : -1;
}

/* Null if anything has failed. */
static Journal *journal_of(H5File *file) {
    void *handle = NULL;
    if (h5_ok(file))
        h5_check(file, H5Fget_vfd_handle(file->id, H5P_DEFAULT, &handle), file->path);
    return h5_ok(file) ? handle : NULL;
}

void h5_journal_commit(H5File *file) {
    if (h5_ok(file))
        h5_check(file, H5Fflush(file->id, H5F_SCOPE_LOCAL), file->path);
    Journal *journal = journal_of(file);
    int cause = journal ? commit(journal) : 0;
    if (cause)
        h5_cannot_write(file, cause);
}

void h5_journal_sync(H5File *file) {
    const Journal *journal = journal_of(file);
    if (journal && fsync(journal->descriptor) != 0 && errno != EINVAL)
        h5_cannot_write(file, errno);
}
