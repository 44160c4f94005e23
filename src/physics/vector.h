/* Three-vectors: Vec in single precision for forces, and Vec3d in double for constraints. */
#ifndef SLABMD_PHYSICS_VECTOR_H
#define SLABMD_PHYSICS_VECTOR_H

#include "physics/portable.h"

/* a * b + c: fused where the processor can, since a fused operation in software is slow. */
#if defined(__CUDACC__) || defined(__FP_FAST_FMAF)
#define FUSED(a, b, c) fmaf(a, b, c)
#define FUSED_DOUBLE(a, b, c) fma(a, b, c)
#else
#define FUSED(a, b, c) ((a) * (b) + (c))
#define FUSED_DOUBLE(a, b, c) ((a) * (b) + (c))
#endif

/* Defines Type, and name(x, y, z), name_sub(a, b), name_scale(s, a), name_step(a, s, b) = a + s b,
 * name_dot(a, b) and name_cross(a, b). */
#define DEFINE_VECTOR(Type, name, number, fused)                                          \
    typedef struct {                                                                      \
        number x, y, z;                                                                   \
    } Type; /* NOLINT(bugprone-macro-parentheses) */                                      \
    INLINE Type name(number x, number y, number z) {                                      \
        Type made = {x, y, z};                                                            \
        return made;                                                                      \
    }                                                                                     \
    INLINE Type name##_sub(Type a, Type b) {                                              \
        return name(a.x - b.x, a.y - b.y, a.z - b.z);                                     \
    }                                                                                     \
    INLINE Type name##_scale(number s, Type a) {                                          \
        return name(a.x * s, a.y * s, a.z * s);                                           \
    }                                                                                     \
    INLINE Type name##_step(Type a, number s, Type b) {                                   \
        return name(fused(s, b.x, a.x), fused(s, b.y, a.y), fused(s, b.z, a.z));          \
    }                                                                                     \
    INLINE number name##_dot(Type a, Type b) {                                            \
        return fused(a.z, b.z, fused(a.y, b.y, a.x * b.x));                               \
    }                                                                                     \
    INLINE Type name##_cross(Type a, Type b) {                                            \
        return name(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); \
    }

DEFINE_VECTOR(Vec, vec, float, FUSED)
DEFINE_VECTOR(Vec3d, vec3d, double, FUSED_DOUBLE)

INLINE Vec3d by_axis(Vec3d a, Vec3d b) {
    return vec3d(a.x * b.x, a.y * b.y, a.z * b.z);
}

#endif
