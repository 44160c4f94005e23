/* Copying a tree of one file into another. H5Ocopy() of HDF5 1.10 crashes on a string among more than eight
 * attributes, so it copies all but the attributes, and they follow one by one. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/hdf5/h5.h"

static herr_t copy_attribute(hid_t owner, const char *name, const H5A_info_t *info, void *context) {
    (void)info;
    const hid_t target = *(const hid_t *)context;
    if (H5Aexists(target, name) > 0) /* an object may have several names */
        return 0;
    hid_t source = H5Aopen(owner, name, H5P_DEFAULT), stored = H5Aget_type(source), type = H5Tcopy(stored);
    hid_t space = H5Aget_space(source),
          copy = H5Acreate2(target, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    herr_t result = copy < 0 || count < 0 ? -1 : 0;
    if (result == 0 && count > 0) {
        void *values = allocate(count, H5Tget_size(type));
        result = H5Aread(source, type, values) < 0 ? -1 : H5Awrite(copy, type, values);
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
        free(values);
    }
    const hid_t opened[] = {copy, space, type, stored, source};
    for (size_t n = 0; result >= 0 && n < sizeof opened / sizeof *opened; n++)
        h5_release(opened[n]);
    return result;
}

static herr_t copy_attributes(hid_t copy_root, const char *name, const H5L_info_t *link, void *context) {
    if (link && link->type != H5L_TYPE_HARD) /* one that led nowhere */
        return 0;
    hid_t source = H5Oopen(*(const hid_t *)context, name, H5P_DEFAULT),
          copy = H5Oopen(copy_root, name, H5P_DEFAULT);
    herr_t result = source < 0 || copy < 0
                        ? -1
                        : H5Aiterate2(source, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_attribute, &copy);
    if (result < 0) /* a further call would clear HDF5's account of the failure, and the file is abandoned */
        return result;
    h5_release(copy);
    h5_release(source);
    return 0;
}

void h5_copy_tree(H5File *file, const char *name, const H5File *from, const char *source_name) {
    const unsigned flags =
        H5O_COPY_WITHOUT_ATTR_FLAG | H5O_COPY_EXPAND_SOFT_LINK_FLAG | H5O_COPY_EXPAND_EXT_LINK_FLAG;
    hid_t options = H5Pcreate(H5P_OBJECT_COPY), source = H5Oopen(from->id, source_name, H5P_DEFAULT),
          copy = -1;
    if (h5_check(file, H5Pset_copy_object(options, flags), name) &&
        h5_check(file, H5Ocopy(from->id, source_name, file->id, name, options, H5P_DEFAULT), name) &&
        h5_check(file, copy = H5Oopen(file->id, name, H5P_DEFAULT), name) &&
        h5_check(file, copy_attributes(copy, ".", NULL, &source), name))
        h5_check(file, H5Lvisit(copy, H5_INDEX_NAME, H5_ITER_NATIVE, copy_attributes, &source), name);
    h5_release(copy);
    h5_release(source);
    h5_release(options);
}
