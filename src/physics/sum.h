/* Sums that do not depend on the order of their terms: each term is rounded to a multiple of 2^-32, and then
 * added as two integers. */
#ifndef SLABMD_PHYSICS_SUM_H
#define SLABMD_PHYSICS_SUM_H

#include "physics/portable.h"

typedef struct {
    int64_t whole, fraction;
} Sum;

/* Terms are clipped here. No sound run comes near it: forces and speeds meet their own limits first. */
#define LARGEST_TERM 0x1p50

INLINE void sum_add(Sum *sum, double term) {
    term = term < LARGEST_TERM ? (term > -LARGEST_TERM ? term : -LARGEST_TERM) : LARGEST_TERM;
    int64_t whole = (int64_t)term;
    sum->whole += whole;
    sum->fraction += llrint((term - (double)whole) * 0x1p32);
}

/* The same, with one conversion for the usual term. Carry at least every 2^18 terms. */
INLINE void sum_add_float(Sum *sum, float term) {
    if (fabsf(term) < 0x1p12f)
        sum->fraction += llrintf(term * 0x1p32f);
    else
        sum_add(sum, term);
}

/* The same number in its one form with a fraction in [0, 1), which leaves room for 2^31 more terms. */
INLINE Sum sum_carry(Sum sum) {
    Sum carried = {sum.whole + (sum.fraction >> 32), sum.fraction & 0xFFFFFFFF};
    return carried;
}

INLINE double sum_value(Sum sum) {
    sum = sum_carry(sum);
    return (double)sum.whole + (double)sum.fraction * 0x1p-32;
}

#endif
