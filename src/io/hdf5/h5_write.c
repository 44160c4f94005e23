/* Writing attributes and datasets into the draft of a file. */
#include <stdlib.h>

#include "base/draft.h"
#include "base/memory.h"
#include "io/hdf5/h5.h"

void h5_create_draft(H5File *file, const char *path, hid_t creation, hid_t access) {
    *file = (H5File){.path = path, .writing = true};
    char *draft = draft_name(path);
    draft_discard(path);
    h5_check(file, file->id = H5Fcreate(draft, H5F_ACC_EXCL, creation, access), path);
    free(draft);
    h5_release(creation);
    h5_release(access);
}

void h5_publish_draft(H5File *file) {
    if (h5_ok(file))
        draft_publish(file->path, &file->error);
    else
        draft_discard(file->path);
}

static hid_t making_groups(H5File *file) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    h5_check(file, H5Pset_create_intermediate_group(links, 1), file->path);
    return links;
}

void h5_set(H5File *file, const char *name, hid_t type, int count, const void *values) {
    char object[H5_NAME_SIZE];
    const char *attribute = h5_split_name(name, object);
    if (!h5_has(file, object) && h5_ok(file)) {
        hid_t links = making_groups(file),
              group = H5Gcreate2(file->id, object, links, H5P_DEFAULT, H5P_DEFAULT);
        h5_check(file, group, name);
        h5_release(group);
        h5_release(links);
    }
    bool exists = h5_has(file, name);
    if (!h5_ok(file))
        return;
    hid_t owner = H5Oopen(file->id, object, H5P_DEFAULT);
    hid_t space = count ? H5Screate_simple(1, (hsize_t[]){count}, NULL) : H5Screate(H5S_SCALAR);
    hid_t id = exists ? H5Aopen(owner, attribute, H5P_DEFAULT)
                      : H5Acreate2(owner, attribute, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (h5_check(file, id, name))
        h5_check(file, H5Awrite(id, type, values), name);
    h5_release(id);
    h5_release(space);
    h5_release(owner);
}

void h5_set_number(H5File *file, const char *name, double value) {
    h5_set(file, name, H5T_NATIVE_DOUBLE, 0, &value);
}

void h5_set_integer(H5File *file, const char *name, int64_t value) {
    h5_set(file, name, H5T_NATIVE_INT64, 0, &value);
}

/* Of variable length, the only kind that MDAnalysis reads. */
static hid_t text_type(H5File *file) {
    hid_t type = H5Tcopy(H5T_C_S1);
    h5_check(file, H5Tset_size(type, H5T_VARIABLE), file->path);
    h5_check(file, H5Tset_cset(type, H5T_CSET_UTF8), file->path);
    return type;
}

void h5_set_texts(H5File *file, const char *name, int count, const char *const *texts) {
    hid_t type = text_type(file);
    h5_set(file, name, type, count, texts);
    h5_release(type);
}

void h5_set_text(H5File *file, const char *name, const char *text) {
    h5_set_texts(file, name, 0, &text);
}

hid_t h5_create_dataset(H5File *file, const char *name, hid_t type, int rank, const hsize_t *shape,
                        const hsize_t *limit, hid_t layout) {
    hid_t space = H5Screate_simple(rank, shape, limit), links = making_groups(file), id = -1;
    if (h5_ok(file))
        h5_check(file, id = H5Dcreate2(file->id, name, type, space, links, layout, H5P_DEFAULT), name);
    h5_release(links);
    h5_release(space);
    h5_release(layout);
    return id;
}

void h5_write_texts(H5File *file, const char *name, int count, const char *texts, size_t stride) {
    const char **pointers = allocate(count, sizeof *pointers);
    for (int n = 0; n < count; n++)
        pointers[n] = texts + n * stride;
    hsize_t start = 0, size = count;
    hid_t type = text_type(file), id = h5_create_dataset(file, name, type, 1, &size, NULL, H5P_DEFAULT);
    h5_transfer(file, id, name, &start, &size, type, pointers);
    h5_release(id);
    h5_release(type);
    free(pointers);
}
