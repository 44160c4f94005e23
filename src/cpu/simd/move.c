/* The kernel move_atoms, for a batch of atoms at once. Their records are taken apart into rows, and each
 * stage is a loop along those that the compiler can vectorise. Without friction the bits are those of the
 * kernel. */
#include "cpu/simd/move.h"

#include "cpu/simd/functions.h"
#include "kernels/move.h"

enum { BATCH = 64 };

typedef uint32_t Word __attribute__((may_alias));
typedef union {
    uint32_t word[4][BATCH];
    float value[4][BATCH];
} Rows;

INLINE void split_records(const void *records, int count, Rows *rows) {
    for (size_t n = 0; n < (size_t)count; n++)
        for (int k = 0; k < 4; k++)
            rows->word[k][n] = ((const Word *)records)[4 * n + k];
}

INLINE void join_records(void *records, int count, const Rows *rows) {
    for (size_t n = 0; n < (size_t)count; n++)
        for (int k = 0; k < 4; k++)
            ((Word *)records)[4 * n + k] = rows->word[k][n];
}

INLINE Site site_in(const Rows *rows, int n) {
    return (Site){{rows->word[0][n], rows->word[1][n], rows->word[2][n]}, (int32_t)rows->word[3][n]};
}

INLINE Motion motion_in(const Rows *rows, int n) {
    return (Motion){{rows->value[0][n], rows->value[1][n], rows->value[2][n]}, rows->value[3][n]};
}

INLINE void kick_rows(const View *view, int count, const Rows *quanta, Rows *motions) {
    for (int n = 0; n < count; n++) {
        Motion motion = motion_in(motions, n);
        half_kick(view, &motion, vec(quanta->value[0][n], quanta->value[1][n], quanta->value[2][n]));
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            motions->value[axis][n] = motion.velocity[axis];
    }
}

/* As friction_step(), whose look-up by type would keep the loop from being vectorised. */
INLINE void friction_rows(const View *view, const MoveArguments *move, int count, const Rows *sites,
                          const Rows *anchors, Rows *motions) {
    Friction friction[BATCH];
    for (int n = 0; n < count; n++)
        friction[n] = view->dynamics.friction[site_in(sites, n).tag & view->pairs.type_mask];
    int64_t step = view->slot == NOT_REPLAYING ? move->step : view->control->step + view->slot;
    RandomBits bits[BATCH];
    for (int n = 0; n < count; n++)
        bits[n] = random_bits(view->dynamics.seed, RANDOM_LANGEVIN, site_in(anchors, n).tag, step);
    for (int n = 0; n < count; n++) {
        float normal[3], noise = friction[n].noise * sqrtf(motion_in(motions, n).inverse_mass);
        random_normals(bits[n], normal);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            motions->value[axis][n] = FUSED(friction[n].decay, motions->value[axis][n], noise * normal[axis]);
    }
}

/* As llrint(), below 2^51. */
INLINE uint64_t nearest_whole(double x) {
    union {
        double value;
        uint64_t bits;
    } sum = {x + 0x1.8p52}, offset = {0x1.8p52};
    return sum.bits - offset.bits;
}

INLINE double drift_length(const View *view, const Rows *before, const Rows *after, int axis, int n) {
    return 0.5 * view->dynamics.dt * ((double)before->value[axis][n] + after->value[axis][n]);
}

/* False if an atom may be too fast. */
INLINE bool drift_rows(const View *view, int count, const Rows *before, const Rows *after, Rows *sites,
                       Rows *fine) {
    int32_t farthest = 0;
    for (int axis = 0; axis < 3; axis++) {
        for (int n = 0; n < count; n++) {
            double steps = drift_length(view, before, after, axis, n) * view->dynamics.steps_per_length[axis];
            int64_t position = (int64_t)((uint64_t)join_parts(sites->word[axis][n], fine->word[axis][n]) +
                                         nearest_whole(steps));
            sites->word[axis][n] = coarse_part(position);
            fine->word[axis][n] = fine_part(position);
            farthest = greater(farthest, bits_of_float(fabsf((float)steps)));
        }
    }
    return float_of_bits(farthest) < (float)((int64_t)1 << (FRACTION_BITS - 1));
}

/* What displace() does after it has moved an atom. */
INLINE void review_rows(const View *view, Range atoms, const Rows *sites, const Rows *anchors) {
    int32_t moved2 = 0;
    for (int n = 0; n < atoms.count; n++) {
        Vec moved = separation(site_in(sites, n), site_in(anchors, n), view->pairs.unit);
        moved2 = greater(moved2, bits_of_float(vec_dot(moved, moved)));
    }
    shared_max(&view->control->moved2, moved2);
    if (float_of_bits(moved2) > view->dynamics.stale2)
        end_cycle(view);
    for (int axis = 0; !view->pairs_only && axis < 3; axis++)
        memset(force_entry(view, axis, atoms.first), 0, atoms.count * sizeof *view->force);
}

INLINE void start_rows(const View *view, const MoveArguments *move, Range atoms, Rows *motions) {
    Rows before = *motions, sites, fine, anchors;
    split_records(view->site + atoms.first, atoms.count, &sites);
    split_records(view->fine + atoms.first, atoms.count, &fine);
    split_records(view->anchor + atoms.first, atoms.count, &anchors);
    if (view->dynamics.friction)
        friction_rows(view, move, atoms.count, &sites, &anchors, motions);
    for (int n = 0; move->flags & MOVE_MEASURE && n < atoms.count; n++)
        tally_term(view, SUM_THERMAL, n, kinetic_energy(motion_in(motions, n)));
    if (drift_rows(view, atoms.count, &before, motions, &sites, &fine)) {
        join_records(view->site + atoms.first, atoms.count, &sites);
        join_records(view->fine + atoms.first, atoms.count, &fine);
        review_rows(view, atoms, &sites, &anchors);
        return;
    }
    for (int n = 0; n < atoms.count; n++)
        displace(view, atoms.first + n,
                 wide(drift_length(view, &before, motions, 0, n), drift_length(view, &before, motions, 1, n),
                      drift_length(view, &before, motions, 2, n)));
}

void PER_ISA(move_all_atoms)(const View *shared, const MoveArguments *move, int count) {
    const View view = *shared;
    for (int first = 0; first < count; first += BATCH) {
        Range atoms = {first, lesser(BATCH, count - first)};
        Rows motions, quanta;
        split_records(view.motion + first, atoms.count, &motions);
        for (int axis = 0; axis < 3; axis++)
            for (int n = 0; n < atoms.count; n++)
                quanta.value[axis][n] = (float)*force_entry(&view, axis, first + n);
        if (move->flags & MOVE_FINISH)
            kick_rows(&view, atoms.count, &quanta, &motions);
        if (move->flags & MOVE_START) {
            kick_rows(&view, atoms.count, &quanta, &motions);
            start_rows(&view, move, atoms, &motions);
        }
        join_records(view.motion + first, atoms.count, &motions);
    }
}
