/* Spreads charges onto the grid, and gathers forces from it.
 *
 * Both work on a copy of the grid whose planes are padded in x and y. There no spline wraps, so each row of
 * an atom's points is one vector. Splines are computed beforehand, for a batch of atoms side by side. */
#include "forces/pme/pme_kernels.h"

#include "cpu/isa.h"
#include "cpu/simd/lanes.h"

enum { BATCH = 64 };

/* The points of an atom along x, in one vector or in two. */
#if LANES == 4
enum { STRIP = 4 };
#else
enum { STRIP = 8 };
#endif
enum { ROW_POINTS = 8 };
typedef float Strip __attribute__((vector_size(4 * STRIP), aligned(4)));
typedef int32_t StripInts __attribute__((vector_size(4 * STRIP), aligned(4)));
typedef uint32_t StripWords __attribute__((vector_size(4 * STRIP), aligned(4)));

INLINE Strip strip_step(Strip sum, float scale, Strip term) {
#if LANES == 4
    return fused_lanes(all_lanes(scale), term, sum);
#else
    return _mm256_fmadd_ps(_mm256_set1_ps(scale), term, sum);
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

static size_t scratch_bytes(const PmeView *pme) {
    return (size_t)padded_copy_of(pme).pme.plane_stride * pme->planes * sizeof(float);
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

typedef struct {
    int first[3][BATCH];
    float weight[3][MAX_ORDER][BATCH], slope[3][MAX_ORDER][BATCH];
    float x_weight[BATCH][ROW_POINTS], x_slope[BATCH][ROW_POINTS]; /* 0 beyond the order */
} Splines;

INLINE void find_splines(const PmeView *pme, const Position *positions, int count, int order, bool slopes,
                         Splines *splines) {
    const Window window = pme->window;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t at[BATCH];
        for (int n = 0; n < count; n++)
            at[n] = positions[n].at[axis];
        int along = pme->points[axis];
        for (int n = 0; n < count; n++) {
            Spline spline = spline_at(&window, at[n], along, order);
            splines->first[axis][n] = spline.first;
            UNROLL
            for (int k = 0; k < order; k++) {
                splines->weight[axis][k][n] = spline.weight[k];
                if (slopes)
                    splines->slope[axis][k][n] = spline.slope[k];
            }
        }
    }
    for (int n = 0; n < count; n++) {
        int row = wrap_index(splines->first[1][n] - pme->rows.first, pme->points[1]);
        splines->first[1][n] = lesser(row, pme->rows.count - 1); /* it is beyond only in a void cycle */
        UNROLL
        for (int k = 0; k < order; k++) {
            splines->x_weight[n][k] = splines->weight[0][k][n];
            if (slopes)
                splines->x_slope[n][k] = splines->slope[0][k][n];
        }
    }
}

INLINE void spread_atom(const Padded *padded, int order, const Splines *splines, int n, float amount) {
    int32_t *corner = padded->pme.density + splines->first[1][n] * padded->row_stride + splines->first[0][n];
    Strip half = copysignf(0.5f, amount) - (Strip){0}; /* conversion cuts toward zero */
    for (int x = 0; x < order; x += STRIP) {
        Strip share[MAX_ORDER];
        UNROLL
        for (int y = 0; y < order; y++)
            share[y] = amount * *(const Strip *)&splines->x_weight[n][x] * splines->weight[1][y][n];
        for (int z = 0; z < order; z++) {
            int plane = brick_plane(&padded->pme, splines->first[2][n], z);
            if (plane < 0)
                continue;
            float weight = splines->weight[2][z][n];
            UNROLL
            for (int y = 0; y < order; y++)
                *(StripWords *)(corner + plane + y * padded->row_stride + x) +=
                    (StripWords) __builtin_convertvector(strip_step(half, weight, share[y]), StripInts);
        }
    }
}

INLINE Vec gather_atom(const Padded *padded, int order, const Splines *splines, int n) {
    const float *corner =
        padded->pme.potential + splines->first[1][n] * padded->row_stride + splines->first[0][n];
    Strip slope[3] = {{0}, {0}, {0}};
    for (int x = 0; x < order; x += STRIP) {
        Strip level = {0}, by_y = {0}, by_z = {0};
        for (int z = 0; z < order; z++) {
            int plane = brick_plane(&padded->pme, splines->first[2][n], z);
            if (plane < 0)
                continue;
            Strip plane_level = {0}, plane_by_y = {0};
            UNROLL
            for (int y = 0; y < order; y++) {
                Strip row = *(const Strip *)(corner + plane + y * padded->row_stride + x);
                plane_level = strip_step(plane_level, splines->weight[1][y][n], row);
                plane_by_y = strip_step(plane_by_y, splines->slope[1][y][n], row);
            }
            level = strip_step(level, splines->weight[2][z][n], plane_level);
            by_y = strip_step(by_y, splines->weight[2][z][n], plane_by_y);
            by_z = strip_step(by_z, splines->slope[2][z][n], plane_level);
        }
        slope[0] += level * *(const Strip *)&splines->x_slope[n][x];
        slope[1] += by_y * *(const Strip *)&splines->x_weight[n][x];
        slope[2] += by_z * *(const Strip *)&splines->x_weight[n][x];
    }
    Vec total = vec(slope[0][0], slope[1][0], slope[2][0]);
    UNROLL
    for (int x = 1; x < lesser(order, STRIP); x++)
        total = vec(total.x + slope[0][x], total.y + slope[1][x], total.z + slope[2][x]);
    return total;
}

INLINE void visit_atoms(const Padded *padded, int order, bool spreading) {
    Splines splines;
    memset(&splines, 0, sizeof splines);
    for (int first = 0, home = home_count(&padded->pme.state); first < home; first += BATCH) {
        int count = lesser(BATCH, home - first);
        find_splines(&padded->pme, padded->pme.atoms.position + first, count, order, !spreading, &splines);
        for (int n = 0; n < count; n++) {
            int32_t species = padded->pme.atoms.position[first + n].tag;
            if (spreading)
                spread_atom(padded, order, &splines, n, spread_amount(&padded->pme, species));
            else
                add_pme_force(&padded->pme, first + n, species, gather_atom(padded, order, &splines, n));
        }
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
    visit_in_order(&padded, false);
}

const PmeKernels PER_ISA(cpu_pme) = {scratch_bytes, spread, gather, &cpu_fft};
