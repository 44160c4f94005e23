/* What this program was built from. The Makefile defines SLABMD_VERSION, SLABMD_CFLAGS and SLABMD_CUDA. */
#ifndef SLABMD_APP_REPORT_BUILD_H
#define SLABMD_APP_REPORT_BUILD_H

#include <stdbool.h>

/* The Makefile undoes fast math, but a compiler's wrapper or another build system may have the last word. */
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    __FINITE_MATH_ONLY__
#error "slabmd cannot be built with fast math, which reorders sums and hides NaNs"
#endif

#if defined(__GNUC__) && !defined(__clang__)
#define BUILD_COMPILER "gcc " __VERSION__
#else
#define BUILD_COMPILER __VERSION__
#endif

#ifdef SLABMD_CUDA
#define BUILD_HAS_CUDA true
#else
#define BUILD_HAS_CUDA false
#endif

#endif
