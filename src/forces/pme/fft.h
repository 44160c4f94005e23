/* The Fourier transform of a periodic grid, in two stages that a job may split among its ranks.
 *
 *   planes   Real planes [z][y][x] become waves [z][y][x], of which only x from 0 to points[0] / 2 is kept.
 *   slices   Waves [z][y][x] are transformed along z, in place. A slice is all that have one y.
 *
 * A call takes any number of planes or slices, none included, packed without gaps. So a rank that has the
 * whole grid hands one array from the first stage to the second, and several ranks transpose in between. No
 * result depends on that number, on a plane's or slice's place among the others, or on alignment.
 *
 * Forward is the sum with exp(-2 pi i k n / points), and nothing is normalised. Arrays are in the back end's
 * memory. All but create and destroy only queue work, and may be recorded; one transform's calls must not run
 * side by side. */
#ifndef SLABMD_FORCES_PME_FFT_H
#define SLABMD_FORCES_PME_FFT_H

#include <stdint.h>

#include "physics/portable.h"

typedef struct ALIGNED(8) {
    float real, imaginary;
} Complex;

/* A count beyond this is taken to have overflowed: on a grid as smooth as PME's, a sum that has wrapped round
 * has neighbours that are at least half way there. */
#define FFT_LARGEST_COUNT 0x1p30f

typedef struct {
    void *(*create)(const int points[3]); /* any lengths, with fewer than 2^31 points in all */
    void (*destroy)(void *fft);

    /* Leaves `counts` zero. Sets *overflow to 1 if one was too large, and otherwise leaves it alone. */
    void (*planes_forward)(void *fft, int planes, int32_t *counts, Complex *waves, uint64_t *overflow);
    /* Spoils `waves`. Takes the real part, should they not be the waves of a real grid. */
    void (*planes_backward)(void *fft, int planes, Complex *waves, float *values);

    void (*slices_forward)(void *fft, int slices, Complex *waves);
    void (*slices_backward)(void *fft, int slices, Complex *waves);
    /* Forward, times `influence`, which is laid out as the waves are, and backward. */
    void (*slices_convolve)(void *fft, int slices, Complex *waves, const float *influence);
} FftOperations;

#endif
