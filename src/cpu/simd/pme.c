/* Spreads charges onto the grid, and gathers forces from it.
 *
 * Both work on a copy of the grid whose planes are padded in x and y. There no spline wraps, so each row of
 * an atom's points is a short vector. Splines are computed beforehand, for a batch of atoms side by side. */
#include "forces/pme/pme_kernels.h"

#include "cpu/isa.h"
#include "cpu/simd/batch.h"

/* The points of an atom along x, in one strip or in two. Wider vectors would be mostly empty. */
enum { STRIP = 4, MOST_STRIPS = 2, ROW_POINTS = STRIP * MOST_STRIPS };
typedef float Strip __attribute__((vector_size(4 * STRIP), aligned(4), may_alias));
typedef int32_t StripInts __attribute__((vector_size(4 * STRIP), aligned(4)));
typedef uint32_t StripWords __attribute__((vector_size(4 * STRIP), aligned(4)));

INLINE Strip strip_step(Strip sum, float scale, Strip term) {
#if LANES == 4
    return fused_lanes(all_lanes(scale), term, sum);
#else
    return _mm_fmadd_ps(_mm_set1_ps(scale), term, sum);
#endif
}

typedef struct {
    PmeView pme;          /* with the copy's plane stride and memory */
    int row_stride, rows; /* these are counted from the first of the brick */
} Padded;

static Padded padded_copy_of(const PmeView *pme) {
    Padded padded = {*pme, pme->points[0] + ROW_POINTS, pme->rows.count + pme->order - 1};
    padded.pme.plane_stride = padded.row_stride * padded.rows;
    padded.pme.density = pme->scratch;
    padded.pme.potential = pme->scratch;
    return padded;
}

/* One more plane stands for all that are outside the brick. */
static size_t scratch_bytes(const PmeView *pme) {
    return (size_t)padded_copy_of(pme).pme.plane_stride * (pme->planes + 1) * sizeof(float);
}

/* Adds the padded density to the real one, or fills the padded potential from the real one. */
INLINE void transfer(const PmeView *pme, const Padded *padded, bool spreading) {
    int rows = pme->rows.count < pme->points[1] ? pme->rows.count : padded->rows; /* that atoms can touch */
    for (size_t plane = 0; plane < (size_t)pme->planes; plane++) {
        for (int y = 0; y < rows; y++) {
            size_t real =
                plane * pme->plane_stride + (size_t)((pme->rows.first + y) % pme->points[1]) * pme->points[0];
            for (int x = 0; x < padded->row_stride; x += pme->points[0]) {
                size_t copy = plane * padded->pme.plane_stride + (size_t)y * padded->row_stride + x;
                int count = lesser(pme->points[0], padded->row_stride - x);
                INDEPENDENT
                for (int n = 0; n < count; n++) {
                    if (spreading)
                        ((uint32_t *)pme->density)[real + n] += (uint32_t)padded->pme.density[copy + n];
                    else
                        padded->pme.potential[copy + n] = pme->potential[real + n];
                }
            }
        }
    }
}

/* Of a batch of atoms. The weights along x are 0 beyond the order. */
typedef struct {
    Rows positions;
    int32_t corner[MAX_ORDER][BATCH]; /* where the atom's points begin in each of its planes */
    float weight[3][ROW_POINTS][BATCH], slope[3][ROW_POINTS][BATCH];
} Splines;

INLINE void find_splines(const Padded *padded, int count, int order, bool slopes, Splines *splines) {
    const PmeView *pme = &padded->pme;
    int32_t first[3][BATCH];
    for (int axis = 0; axis < 3; axis++) {
        int along = pme->points[axis];
        for (int n = 0; n < count; n++) {
            Spline spline = spline_at(&pme->window, splines->positions.word[axis][n], along, order);
            first[axis][n] = spline.first;
            UNROLL
            for (int k = 0; k < order; k++) {
                splines->weight[axis][k][n] = spline.weight[k];
                if (slopes)
                    splines->slope[axis][k][n] = spline.slope[k];
            }
        }
    }
    for (int n = 0; n < count; n++) { /* an atom is beyond the brick only in a void cycle */
        int row = lesser(wrap_index(first[1][n] - pme->rows.first, pme->points[1]), pme->rows.count - 1);
        UNROLL
        for (int z = 0; z < order; z++) {
            int plane = brick_plane(pme, first[2][n], z);
            splines->corner[z][n] = (plane < 0 ? pme->planes * pme->plane_stride : plane) +
                                    row * padded->row_stride + first[0][n];
        }
    }
}

/* The points from x on. */
INLINE void spread_strips(const Padded *padded, int order, const Splines *splines, int count, int x) {
    _Alignas(Quad) Strip weights[BATCH];
    Rows rows;
    memcpy(&rows, splines->weight[0][x], sizeof rows);
    join_records(weights, (Selection){count, 0, NULL}, &rows);
    for (int n = 0; n < count; n++) {
        float amount = spread_amount(&padded->pme, (int32_t)splines->positions.word[3][n]);
        Strip share[MAX_ORDER], half = copysignf(0.5f, amount) - (Strip){0}; /* conversion cuts toward zero */
        UNROLL
        for (int y = 0; y < order; y++)
            share[y] = amount * weights[n] * splines->weight[1][y][n];
        UNROLL
        for (int z = 0; z < order; z++) {
            int32_t *corner = padded->pme.density + splines->corner[z][n] + x;
            float weight = splines->weight[2][z][n];
            UNROLL
            for (int y = 0; y < order; y++)
                *(StripWords *)(corner + (ptrdiff_t)y * padded->row_stride) +=
                    (StripWords) __builtin_convertvector(strip_step(half, weight, share[y]), StripInts);
        }
    }
}

/* Adds what the points from x on give to the potential's slope along each axis. The sums over y and z are
 * strips, and that over x is done for all atoms side by side. */
INLINE void gather_strips(const Padded *padded, int order, const Splines *splines, int count, int x,
                          float slope[3][BATCH]) {
    _Alignas(Quad) Strip sums[3][BATCH];
    for (int n = 0; n < count; n++) {
        Strip level = {0}, by_y = {0}, by_z = {0};
        UNROLL
        for (int y = 0; y < order; y++) {
            const float *row = padded->pme.potential + (ptrdiff_t)y * padded->row_stride + x;
            Strip row_level = {0}, row_by_z = {0};
            UNROLL
            for (int z = 0; z < order; z++) {
                Strip points = *(const Strip *)(row + splines->corner[z][n]);
                row_level = strip_step(row_level, splines->weight[2][z][n], points);
                row_by_z = strip_step(row_by_z, splines->slope[2][z][n], points);
            }
            level = strip_step(level, splines->weight[1][y][n], row_level);
            by_y = strip_step(by_y, splines->slope[1][y][n], row_level);
            by_z = strip_step(by_z, splines->weight[1][y][n], row_by_z);
        }
        sums[0][n] = level;
        sums[1][n] = by_y;
        sums[2][n] = by_z;
    }
    for (int axis = 0; axis < 3; axis++) {
        const float(*along_x)[BATCH] = (axis == 0 ? splines->slope : splines->weight)[0] + x;
        Rows rows;
        split_records(sums[axis], (Selection){count, 0, NULL}, &rows);
        for (int n = 0; n < count; n++) {
            UNROLL
            for (int k = 0; k < STRIP; k++)
                slope[axis][n] = FUSED(rows.value[k][n], along_x[k][n], slope[axis][n]);
        }
    }
}

INLINE void visit_atoms(const Padded *padded, int order, bool spreading) {
    Splines splines;
    memset(&splines, 0, sizeof splines);
    for (int first = 0, home = home_count(&padded->pme.state); first < home; first += BATCH) {
        int count = lesser(BATCH, home - first);
        float slope[3][BATCH] = {{0}};
        split_records(padded->pme.atoms.position, (Selection){count, first, NULL}, &splines.positions);
        find_splines(padded, count, order, !spreading, &splines);
        for (int x = 0; x < order; x += STRIP) {
            if (spreading)
                spread_strips(padded, order, &splines, count, x);
            else
                gather_strips(padded, order, &splines, count, x, slope);
        }
        for (int n = 0; n < count && !spreading; n++)
            add_pme_force(&padded->pme, first + n, (int32_t)splines.positions.word[3][n],
                          vec(slope[0][n], slope[1][n], slope[2][n]));
    }
}

INLINE void visit_in_order(const Padded *padded, bool spreading) {
    if (padded->pme.order == 4)
        visit_atoms(padded, 4, spreading);
    else if (padded->pme.order == 5)
        visit_atoms(padded, 5, spreading);
    else
        visit_atoms(padded, MAX_ORDER, spreading);
}

static void spread(const PmeView *pme) {
    if (is_idle(&pme->state))
        return;
    const Padded padded = padded_copy_of(pme);
    memset(padded.pme.density, 0, scratch_bytes(pme));
    visit_in_order(&padded, true);
    transfer(pme, &padded, true);
}

static void gather(const PmeView *pme) {
    if (is_idle(&pme->state))
        return;
    const Padded padded = padded_copy_of(pme);
    heed_transform(&pme->state);
    transfer(pme, &padded, false);
    memset(padded.pme.potential + (size_t)pme->planes * padded.pme.plane_stride, 0,
           padded.pme.plane_stride * sizeof(float));
    visit_in_order(&padded, false);
}

const PmeKernels PER_ISA(cpu_pme) = {scratch_bytes, spread, gather, &cpu_fft};
