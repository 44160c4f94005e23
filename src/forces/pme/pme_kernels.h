/* Particle-mesh Ewald as kernels see it: what spreading and gathering share on all back ends, and what is
 * done wave by wave. */
#ifndef SLABMD_FORCES_PME_PME_KERNELS_H
#define SLABMD_FORCES_PME_PME_KERNELS_H

#include "domain/atom_arrays.h"
#include "forces/pme/fft.h"
#include "forces/virial.h"
#include "physics/cubic.h"
#include "physics/spline.h"

enum { SPREAD_CHARGES = -1, SPREAD_ALL_ATOMS = -2 };

/* A rank's brick of the grid (forces/pme/grid.h): planes of constant z, x running fastest. */
typedef struct {
    State state;
    AtomArrays atoms;
    int points[3], order;
    Window window;
    int first_plane, planes; /* these may wrap */
    Range rows;              /* of each plane, that atoms can touch; likewise */
    int plane_stride;
    int32_t *density;      /* spread onto, in fixed point */
    float *potential;      /* gathered from */
    void *scratch;         /* the back end's */
    int type, type_mask;   /* spread 1 for each atom of this type, or as the enum above says */
    float spread_scale;    /* grid counts per unit of species tag, or per atom */
    float gather_scale[3]; /* turns a species tag and the slope per spacing into the energy's per box vector,
                              in quanta */
} PmeView;

/* What each back end writes for itself. Spreading and gathering only queue work, and do nothing in an idle
 * step. */
typedef struct PmeKernels {
    size_t (*scratch_bytes)(const PmeView *pme);
    void (*spread)(const PmeView *pme); /* adds the home atoms to the density */
    void (*gather)(const PmeView *pme); /* adds the force of the potential to them */
    const FftOperations *fft;
} PmeKernels;

/* What an atom spreads in all, in grid counts. Each point gets its share, rounded. */
INLINE float spread_amount(const PmeView *pme, int32_t species) {
    if (pme->type == SPREAD_CHARGES)
        return (float)species * pme->spread_scale;
    bool counted = pme->type == SPREAD_ALL_ATOMS || (species & pme->type_mask) == pme->type;
    return counted ? pme->spread_scale : 0.0f;
}

/* Where the plane `k` above `first` starts in the brick, or -1 if it is outside. */
INLINE int brick_plane(const PmeView *pme, int first, int k) {
    int plane = wrap_index(wrap_index(first + k, pme->points[2]) - pme->first_plane, pme->points[2]);
    return plane < pme->planes ? plane * pme->plane_stride : -1;
}

/* For one thread of the gather. The transform sets its fault, but knows nothing of cycles. */
INLINE void heed_transform(const State *state) {
    if (state->control->status.fault[FAULT_PME])
        end_cycle(state);
}

/* `slope` is that of the interpolated potential, per grid spacing along each axis. */
INLINE void add_pme_force(const PmeView *pme, int i, int32_t species, Vec slope) {
    float charge = -(float)species;
    const Metric *box = metric_in(&pme->state);
    const float *scale = pme->gather_scale, *tilt = box->per_tilt;
    Vec along = vec(charge * scale[0] * slope.x, charge * scale[1] * slope.y, charge * scale[2] * slope.z);
    Vec force = vec(along.x * box->per_edge[0], along.y * box->per_edge[1] + along.x * tilt[TILT_XY],
                    along.z * box->per_edge[2] + (along.x * tilt[TILT_XZ] + along.y * tilt[TILT_YZ]));
    add_force(&pme->atoms, i, round_fixed(force));
}

/* The table of the splitting's form factor, as a function of the wave number times the cutoff. Beyond the
 * table it is too small to matter. */
enum { FORM_PIECES_PER_UNIT = 8, FORM_PIECES = 64 * FORM_PIECES_PER_UNIT };

/* A rank's slices of the transformed grid, as [z][y - first_y][x]. Only x from 0 to points / 2 is kept. */
typedef struct {
    State state;
    int points[3];
    int first_y, slices;
    double cutoff;
    const Piece *form_factor;
    double per_count;     /* q sqrt(k) in one count of the grid */
    const double *moduli; /* what the window does to a wave: along x, then y, then z */
    Complex *waves;
    float *influence;
    int field; /* for shape_field: -1 for the potential, else the axis of the electric field */
} KSpaceArguments;

typedef struct {
    int index[3];
    double m[3], m2;    /* the wave vector over 2 pi, and its square */
    double resolved[3]; /* m without the axes along which the wave has the Nyquist frequency */
    double modulus;
} Wave;

/* At the Nyquist frequency the grid cannot tell k from -k, which in a tilted box are waves of different
 * lengths. The sign follows the first index that has one, so that a wave and its mirror image stay opposite.
 */
INLINE int nyquist_sign(const int index[3], const int points[3]) {
    int sign = 1;
    UNROLL
    for (int axis = 2; axis >= 0; axis--)
        if (index[axis] != 0 && 2 * index[axis] != points[axis])
            sign = 2 * index[axis] < points[axis] ? 1 : -1;
    return sign;
}

INLINE Wave wave_at(const KSpaceArguments *grid, int n) {
    const int *points = grid->points;
    int half = points[0] / 2 + 1;
    int row = n / half;
    Wave wave = {
        {n % half, grid->first_y + row % grid->slices, row / grid->slices}, {0, 0, 0}, 0, {0, 0, 0}, 1};
    const double *moduli = grid->moduli;
    const Metric *box = metric_in(&grid->state);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int k = wave.index[axis];
        bool is_nyquist = 2 * k == points[axis];
        int turns = is_nyquist             ? k * nyquist_sign(wave.index, points)
                    : 2 * k > points[axis] ? k - points[axis]
                                           : k;
        UNROLL
        for (int c = axis; c < 3; c++) { /* so m[axis] is now whole */
            double part = turns * reciprocal_entry(box, axis, c);
            wave.m[c] += part;
            wave.resolved[c] += is_nyquist ? 0 : part;
        }
        wave.m2 += wave.m[axis] * wave.m[axis];
        wave.modulus *= moduli[k];
        moduli += points[axis];
    }
    return wave;
}

/* The factor that takes a wave of the charge to one of the potential. */
typedef struct {
    double value;
    double form_slope; /* the form factor's part in |m| times its slope by |m| */
} Influence;

/* Poisson's equation divides by the squared wave number. The form factor turns point charges into the
 * splitting's balls, and the moduli undo the blurring by the window that spreads and the one that gathers. */
INLINE Influence influence_on(const KSpaceArguments *grid, const Wave *wave) {
    Influence influence = {0, 0};
    float x = (float)(2 * PI * FORM_PIECES_PER_UNIT * grid->cutoff) * sqrtf((float)wave->m2);
    if (wave->m2 > 0 && x < (float)FORM_PIECES) {
        Place place = place_of(x);
        Cubic cubic = cubic_at(grid->form_factor, place.piece);
        double scale = grid->per_count / (PI * box_volume(&grid->state.control->box) * wave->m2 *
                                          wave->modulus * wave->modulus);
        influence.value = scale * cubic_value(cubic, place.t);
        influence.form_slope = scale * x * cubic_slope(cubic, place.t);
    }
    return influence;
}

INLINE void fill_influence(const KSpaceArguments *grid, int n) {
    Wave wave = wave_at(grid, n);
    grid->influence[n] = (float)influence_on(grid, &wave).value;
}

/* Multiplies a wave by its influence, as the convolution does, and adds up its energy and virial. */
INLINE void measure_kspace(const KSpaceArguments *grid, int n) {
    Wave wave = wave_at(grid, n);
    Complex value = grid->waves[n],
            product = {value.real * grid->influence[n], value.imaginary * grid->influence[n]};
    grid->waves[n] = product;
    double power = (double)value.real * value.real + (double)value.imaginary * value.imaginary;
    bool stands_for_two = wave.index[0] > 0 && 2 * wave.index[0] < grid->points[0]; /* and its mirror image */
    double weight = (stands_for_two ? 1.0 : 0.5) * grid->per_count * power,
           energy = weight * grid->influence[n];
    if (!(wave.m2 > 0))
        return;
    accumulate(&grid->state, SUM_COULOMB, energy);
    /* A strain changes both the volume and the wave vector. */
    Vec3d m = vec3d(wave.m[0], wave.m[1], wave.m[2]);
    double by_length = weight * influence_on(grid, &wave).form_slope - 2 * energy;
    Virial virial = no_virial();
    virial_add_double(&virial, m, vec3d_scale(by_length / wave.m2, m));
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        sum_add(&virial.part[axis], energy);
    accumulate_virial(&grid->state, &virial);
}

/* In place of the convolution's product, for values at the grid points themselves, which no spline gathers.
 */
INLINE void shape_field(const KSpaceArguments *grid, int n) {
    Wave wave = wave_at(grid, n);
    float factor = (float)(grid->influence[n] * wave.modulus), derivative = 0.0f;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (axis == grid->field)
            derivative = (float)(2 * PI * wave.resolved[axis]);
    Complex potential = {grid->waves[n].real * factor, grid->waves[n].imaginary * factor};
    Complex field = {derivative * potential.imaginary, -derivative * potential.real};
    grid->waves[n] = grid->field < 0 ? potential : field;
}

#define PME_KERNELS(X)                          \
    X(fill_influence, KSpaceArguments, is_idle) \
    X(measure_kspace, KSpaceArguments, is_idle) \
    X(shape_field, KSpaceArguments, is_idle)
PME_KERNELS(DECLARE_KERNEL)

#endif
