/* Where data is absent, HDF5 hands out zeros and reports success: for a dataset or chunk that was never
 * written, an external file that is too short, or a virtual dataset without its source. So before a dataset
 * is read, its storage is looked at. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "io/hdf5/h5.h"

enum { MOST_SOURCES = 4096, DEEPEST_SOURCE = 4, LARGEST_CHUNK = 1 << 30, USUAL_CACHE = 1 << 20 };

/* The check of one dataset, with all that it draws on. */
typedef struct {
    H5File *file;
    const char *name;
    int sources, depth;
} Audit;

typedef struct {
    hid_t id, space, layout;
    const char *label; /* in messages */
    int rank;
    hsize_t shape[H5S_MAX_RANK];
    double value_bytes;
} Dataset;

static Dataset examine(H5File *file, hid_t id, const char *label) {
    Dataset set = {id, H5Dget_space(id), H5Dget_create_plist(id), label, 0, {1}, 0};
    hid_t type = H5Dget_type(id);
    set.value_bytes = (double)H5Tget_size(type);
    h5_release(type);
    h5_check(file, set.layout, label);
    h5_check(file, set.rank = H5Sget_simple_extent_dims(set.space, set.shape, NULL), label);
    return set;
}

static void release(const Dataset *set) {
    h5_release(set->layout);
    h5_release(set->space);
}

/* A fill value that the author chose, as with h5py's `fillvalue`, is data. */
static bool is_filled(const Dataset *set) {
    H5D_fill_value_t value;
    H5D_fill_time_t time;
    return H5Pfill_value_defined(set->layout, &value) >= 0 && value == H5D_FILL_VALUE_USER_DEFINED &&
           H5Pget_fill_time(set->layout, &time) >= 0 && time != H5D_FILL_TIME_NEVER;
}

static void refuse_unwritten(H5File *file, const Dataset *set, const char *how_many) {
    if (!is_filled(set))
        h5_refuse(file, "%s has %llu rows, but %s never written", set->label,
                  (unsigned long long)set->shape[0], how_many);
}

static void check_filters(H5File *file, const Dataset *set) {
    for (int n = 0; n < H5Pget_nfilters(set->layout); n++) {
        char name[40] = "";
        H5Z_filter_t filter = H5Pget_filter2(set->layout, n, NULL, NULL, NULL, sizeof name, name, NULL);
        if (h5_check(file, filter, set->label) && H5Zfilter_avail(filter) <= 0)
            h5_refuse(file,
                      "%s is compressed with filter %d (%s), which this build of slabmd lacks; use gzip",
                      set->label, filter, name[0] ? name : "unnamed");
    }
}

/* The bytes in the chunks that one row passes through, and the number of all chunks. */
static double band_bytes(H5File *file, const Dataset *set, double *chunks) {
    hsize_t chunk[H5S_MAX_RANK];
    double bytes = set->value_bytes;
    *chunks = 1;
    h5_check(file, H5Pget_chunk(set->layout, H5S_MAX_RANK, chunk), set->label);
    for (int axis = 0; h5_ok(file) && axis < set->rank; axis++) {
        double count = ceil((double)set->shape[axis] / (double)chunk[axis]);
        *chunks *= count;
        bytes *= (double)chunk[axis] * (axis > 0 ? count : 1);
    }
    return bytes;
}

static void check_chunks(H5File *file, const Dataset *set) {
    hsize_t written = 0;
    double chunks, bytes = band_bytes(file, set, &chunks);
    check_filters(file, set);
    if (h5_check(file, H5Dget_num_chunks(set->id, set->space, &written), set->label) &&
        (double)written < chunks)
        refuse_unwritten(file, set, written ? "some were" : "they were");
    if (H5Pget_nfilters(set->layout) > 0 && bytes > LARGEST_CHUNK)
        h5_refuse(file, "%s: reading one row would unpack %.1f GiB of chunks; the limit is 1 GiB", set->label,
                  bytes / LARGEST_CHUNK);
}

static bool is_plain_file(const char *path, double least_bytes) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (double)status.st_size >= least_bytes;
}

static void check_external_files(H5File *file, const Dataset *set) {
    char folder[PATH_MAX] = "", name[PATH_MAX] = "", path[2 * PATH_MAX];
    hid_t access = H5Dget_access_plist(set->id);
    h5_check(file, H5Pget_efile_prefix(access, folder, sizeof folder), set->label);
    h5_release(access);
    double left = set->value_bytes * (double)H5Sget_simple_extent_npoints(set->space);
    for (int n = 0; h5_ok(file) && left > 0 && n < H5Pget_external_count(set->layout); n++) {
        off_t offset = 0;
        hsize_t size = 0;
        h5_check(file, H5Pget_external(set->layout, n, sizeof name - 1, name, &offset, &size), set->label);
        bool prefixed = folder[0] && name[0] != '/';
        snprintf(path, sizeof path, "%s%s%s", prefixed ? folder : "", prefixed ? "/" : "", name);
        if (!is_plain_file(path, (double)offset + fmin(left, (double)size)))
            h5_refuse(file, "%s is stored in the file %s, which is %s", set->label, path,
                      is_plain_file(path, 0) ? "too short" : "missing");
        left -= (double)size;
    }
}

static hid_t open_if_there(const char *path) {
    return is_plain_file(path, 0) ? H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT) : -1;
}

/* Looks where HDF5 does: at an absolute path, then beside the virtual dataset's file, then in the working
 * folder. */
static hid_t open_source_file(hid_t dataset, const char *name) {
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(dataset);
    hid_t found = name[0] == '/' ? open_if_there(name) : -1;
    if (name[0] == '/')
        name = strrchr(name, '/') + 1;
    char parent[PATH_MAX] = "", beside[2 * PATH_MAX];
    const char *slash = H5Fget_name(dataset, parent, sizeof parent) > 0 ? strrchr(parent, '/') : NULL;
    snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash + 1 - parent) : 0, parent, name);
    if (found < 0)
        found = open_if_there(beside);
    return found < 0 ? open_if_there(name) : found;
}

/* Whether the source has all the `values` values that the selection `taken` takes from it. */
static bool supplies(const Dataset *source, hid_t taken, hssize_t values) {
    if (H5Sget_select_type(taken) == H5S_SEL_ALL)
        return H5Sget_simple_extent_npoints(source->space) == values;
    hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    bool within =
        H5Sget_simple_extent_ndims(taken) == source->rank && H5Sget_select_bounds(taken, first, last) >= 0;
    for (int axis = 0; within && axis < source->rank; axis++)
        within = last[axis] < source->shape[axis];
    return within;
}

static void check_dataset(Audit *audit, const Dataset *set);

static void check_source(Audit *audit, const Dataset *set, size_t number, hssize_t values) {
    H5File *file = audit->file;
    char path[PATH_MAX] = "", name[PATH_MAX] = "", label[512];
    h5_check(file, H5Pget_virtual_filename(set->layout, number, path, sizeof path), set->label);
    h5_check(file, H5Pget_virtual_dsetname(set->layout, number, name, sizeof name), set->label);
    snprintf(label, sizeof label, "%.96s is a virtual dataset, and its source %.100s in %.250s", audit->name,
             name, path);
    hid_t home = open_source_file(set->id, path), id = home < 0 ? -1 : H5Dopen2(home, name, H5P_DEFAULT);
    if (id < 0) {
        h5_refuse(file, "%s is missing or unreadable", label);
    } else {
        Dataset source = examine(file, id, label);
        hid_t taken = H5Pget_virtual_srcspace(set->layout, number);
        if (!supplies(&source, taken, values))
            h5_refuse(file, "%s has the wrong shape", label);
        audit->depth++;
        check_dataset(audit, &source);
        audit->depth--;
        h5_release(taken);
        release(&source);
    }
    h5_release(id);
    h5_release(home);
}

/* Takes a block, or evenly spaced blocks, out of a selection. False for any other part. */
static bool subtract(hid_t selection, hid_t part) {
    if (H5Sget_select_type(part) == H5S_SEL_ALL)
        return H5Sselect_none(selection) >= 0;
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    return H5Sget_select_npoints(part) > 0 &&
           H5Sget_regular_hyperslab(part, start, stride, count, block) >= 0 &&
           H5Sselect_hyperslab(selection, H5S_SELECT_NOTB, start, stride, count, block) >= 0;
}

static void check_sources(Audit *audit, const Dataset *set) {
    H5File *file = audit->file;
    size_t count = 0;
    hid_t unmapped = H5Scopy(set->space);
    h5_check(file, H5Sselect_all(unmapped), set->label);
    h5_check(file, H5Pget_virtual_count(set->layout, &count), set->label);
    for (size_t n = 0; h5_ok(file) && n < count; n++) {
        hid_t part = H5Pget_virtual_vspace(set->layout, n);
        if (++audit->sources > MOST_SOURCES || audit->depth == DEEPEST_SOURCE)
            h5_refuse(file, "%s is a virtual dataset past the limits of %d sources, nested %d deep",
                      audit->name, MOST_SOURCES, DEEPEST_SOURCE);
        else if (!subtract(unmapped, part))
            h5_refuse(file,
                      "%s is a virtual dataset with an endless or irregular part; store the data itself",
                      audit->name);
        else
            check_source(audit, set, n, H5Sget_select_npoints(part));
        h5_release(part);
    }
    if (H5Sget_select_npoints(unmapped) != 0)
        h5_refuse(file, "%s is a virtual dataset, and some of its values have no source", audit->name);
    h5_release(unmapped);
}

static void check_dataset(Audit *audit, const Dataset *set) {
    if (!h5_ok(audit->file) || H5Sget_simple_extent_npoints(set->space) == 0)
        return;
    H5D_layout_t layout = H5Pget_layout(set->layout);
    audit->file->uses_others |= layout == H5D_VIRTUAL || H5Pget_external_count(set->layout) > 0;
    if (layout == H5D_VIRTUAL)
        check_sources(audit, set);
    else if (layout == H5D_CHUNKED)
        check_chunks(audit->file, set);
    else if (H5Pget_external_count(set->layout) > 0)
        check_external_files(audit->file, set);
    else if (H5Dget_storage_size(set->id) == 0)
        refuse_unwritten(audit->file, set, "they were");
}

void h5_check_storage(H5File *file, hid_t dataset, const char *name) {
    Dataset set = examine(file, dataset, name);
    check_dataset(&(Audit){.file = file, .name = name}, &set);
    release(&set);
}

hid_t h5_reopen_with_cache(H5File *file, hid_t dataset, const char *name) {
    Dataset set = examine(file, dataset, name);
    double chunks, bytes = H5Pget_nfilters(set.layout) > 0 ? band_bytes(file, &set, &chunks) : 0;
    release(&set);
    if (!h5_ok(file) || bytes <= USUAL_CACHE)
        return dataset;
    h5_release(dataset);
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    h5_check(file, H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, (size_t)bytes, 1), name);
    h5_check(file, dataset = H5Dopen2(file->id, name, access), name);
    h5_release(access);
    return dataset;
}
