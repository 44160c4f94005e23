/* h5py has LZF compression built in, but the HDF5 library has not. Where slabmd is built without liblzf, such
 * a dataset is refused like one with any other unknown filter. */
#include "io/hdf5/h5.h"

#ifdef SLABMD_LZF
#include <lzf.h>

enum { LZF_FILTER = 32000 };

/* h5py gives the size of a chunk as the third option. */
static size_t filter(unsigned flags, size_t option_count, const unsigned options[], size_t size,
                     size_t *capacity, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE) || option_count < 3 || size == 0)
        return 0;
    void *out = H5allocate_memory(options[2], true);
    size_t made = out ? lzf_decompress(*buffer, (unsigned)size, out, options[2]) : 0;
    H5free_memory(made ? *buffer : out);
    if (made) {
        *buffer = out;
        *capacity = options[2];
    }
    return made;
}

herr_t h5_register_lzf(void) {
    static const H5Z_class2_t lzf = {
        .version = H5Z_CLASS_T_VERS, .id = LZF_FILTER, .decoder_present = 1, .name = "lzf", .filter = filter};
    return H5Zregister(&lzf);
}
#else
herr_t h5_register_lzf(void) {
    return 0;
}
#endif
