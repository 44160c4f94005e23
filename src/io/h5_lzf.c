/* h5py has LZF compression built in, but the HDF5 library has not. The format is a series of instructions:
 *
 *     000nnnnn                      copy the next n + 1 bytes
 *     nnnddddd [more] dddddddd      repeat n + 2 bytes from d + 1 bytes back; `more` is added to an n of 7 */
#include <string.h>

#include "io/h5.h"

enum { LZF_FILTER = 32000 };

/* Returns the length of the output, or 0 for damaged input. */
static size_t expand(const uint8_t *in, size_t size, uint8_t *out, size_t room) {
    size_t made = 0;
    for (size_t at = 0; at < size;) {
        size_t code = in[at++], length = code >> 5;
        if (length == 0) {
            if (code >= size - at || code >= room - made)
                return 0;
            memcpy(out + made, in + at, code + 1);
            at += code + 1;
            made += code + 1;
            continue;
        }
        if (length == 7 && at < size)
            length += in[at++];
        if (at == size)
            return 0;
        size_t back = ((code & 31) << 8) + in[at++] + 1;
        if (back > made || length + 2 > room - made)
            return 0;
        for (size_t end = made + length + 2; made < end; made++)
            out[made] = out[made - back];
    }
    return made;
}

/* h5py gives the size of a chunk as the third option. */
static size_t filter(unsigned flags, size_t option_count, const unsigned options[], size_t size,
                     size_t *capacity, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE) || option_count < 3)
        return 0;
    void *out = H5allocate_memory(options[2], true);
    size_t made = out ? expand(*buffer, size, out, options[2]) : 0;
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
