/* A batch of atoms, with their records taken apart into rows, so that a loop along a row can be vectorised.
 */
#ifndef SLABMD_CPU_SIMD_BATCH_H
#define SLABMD_CPU_SIMD_BATCH_H

#include "cpu/simd/quads.h"
#include "domain/atom_arrays.h"

enum { BATCH = 64 };

typedef union {
    uint32_t word[4][BATCH];
    float value[4][BATCH];
} Rows;

typedef struct {
    double along[3][BATCH];
} Vec3dRows;

/* The atoms from `first` on, or else those that `indices` names. */
typedef struct {
    int count, first;
    const int32_t *indices;
} Selection;

INLINE size_t atom_number(Selection atoms, size_t n) {
    return atoms.indices ? (size_t)atoms.indices[n] : atoms.first + n;
}

/* A vector of records at a time, and the last few singly. */
INLINE void split_records(const void *records, Selection atoms, Rows *rows) {
    const Quad *all = records;
    size_t n = 0;
    for (; n + LANES <= (size_t)atoms.count; n += LANES) {
        uint32_t offset[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            offset[lane] = (atoms.indices ? atoms.indices[n + lane] : lane) * sizeof(Quad);
        Quads words = gather_quads(atoms.indices ? all : all + atoms.first + n, offset);
        UNROLL
        for (int k = 0; k < 4; k++)
            *(LooseWords *)&rows->word[k][n] = words.word[k];
    }
    for (; n < (size_t)atoms.count; n++)
        for (int k = 0; k < 4; k++)
            rows->word[k][n] = all[atom_number(atoms, n)][k];
}

INLINE void join_records(void *records, Selection atoms, const Rows *rows) {
    Quad *all = records;
    size_t n = 0;
    for (; n + LANES <= (size_t)atoms.count; n += LANES) {
        Quads words;
        UNROLL
        for (int k = 0; k < 4; k++)
            words.word[k] = *(const LooseWords *)&rows->word[k][n];
        words = turned(words);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            all[atom_number(atoms, n + lane)] = ((Split){words.word[lane % 4]}).part[lane / 4];
    }
    for (; n < (size_t)atoms.count; n++)
        all[atom_number(atoms, n)] =
            (Quad){rows->word[0][n], rows->word[1][n], rows->word[2][n], rows->word[3][n]};
}

INLINE Position position_in_rows(const Rows *rows, int n) {
    return (Position){{rows->word[0][n], rows->word[1][n], rows->word[2][n]}, (int32_t)rows->word[3][n]};
}

INLINE Motion motion_in(const Rows *rows, int n) {
    return (Motion){{rows->value[0][n], rows->value[1][n], rows->value[2][n]}, rows->value[3][n]};
}

INLINE void put_velocity(Rows *rows, int n, Motion motion) {
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        rows->value[axis][n] = motion.velocity[axis];
}

INLINE Vec3d vec3d_in(const Vec3dRows *rows, int n) {
    return vec3d(rows->along[0][n], rows->along[1][n], rows->along[2][n]);
}

INLINE void put_vec3d(Vec3dRows *rows, int n, Vec3d value) {
    rows->along[0][n] = value.x;
    rows->along[1][n] = value.y;
    rows->along[2][n] = value.z;
}

INLINE void put_position(Rows *rows, int n, Position position) {
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        rows->word[axis][n] = position.at[axis];
}

#endif
