/* Each formula's force is the slope of its own energy. Whether that energy is the right one is for the whole
 * runs of tests/engine/test_forces.py to say. */
#include "physics_checks.h"

#include "forces/setup/pair_tables.h"
#include "model/ewald.h"
#include "physics/angles.h"
#include "physics/listed_pair.h"

typedef Potential (*Curve)(const void *context, float x);

/* A five-point difference. With this step, float32 energies cost it 3e-5 of the energy and the formula itself
 * about 1e-5 of the slope; both are allowed tenfold. No kink may lie within two steps of x. */
static void check_slope(Curve curve, const void *context, float x) {
    const float step = 0x1p-7f;
    double energy[5];
    for (int n = 0; n < 5; n++)
        energy[n] = curve(context, x + (float)(n - 2) * step).energy;
    double slope = (energy[0] - 8 * energy[1] + 8 * energy[3] - energy[4]) / (12 * step);
    assert_near(curve(context, x).slope, slope, 3e-4 * (fabs(energy[2]) + 0.1) + 1e-4 * fabs(slope));
}

static const LjPair UNIT_LJ = {48, 24};
static const float LJ_CUTOFF2 = 6.25f;

/* One type with epsilon = sigma = 1, and a reaction field. Tags are charges. */
static PairModel pair_model(Switch lj_switch) {
    PairModel model = {.force_unit = 1,
                       .cutoff2 = 9,
                       .coulomb_cutoff2 = 9,
                       .lj_form = LJ_GENERAL,
                       .type_count = 1,
                       .lj = &UNIT_LJ,
                       .lj_cutoff2 = &LJ_CUTOFF2,
                       .lj_switch = lj_switch,
                       .charge_product = 0.5f,
                       .screening_terms = CONSTANT_SCREENING,
                       .screening = {0.03f},
                       .screening_energy = {0, 0.015f}};
    model.switch_start = lj_switch == SWITCH_IN_R ? 1.5f : 2.25f;
    model.switch_rate = lj_switch == SWITCH_IN_R ? 1.0f : 0.25f;
    return model;
}

static Potential pair_curve(const void *model, float r) {
    PairEnergy pair = pair_energy(model, pair_terms(model, LJ_GENERAL, 1, -2), r * r);
    return (Potential){pair.lj + pair.coulomb, -pair.virial / r};
}

static void pairs(void **state) {
    (void)state;
    const float distances[] = {0.9f, 1.0f, 1.3f, 1.7f, 2.0f, 2.4f, 2.8f};
    for (Switch lj_switch = SWITCH_NONE; lj_switch <= SWITCH_IN_R2; lj_switch++) {
        PairModel model = pair_model(lj_switch);
        for (size_t n = 0; n < sizeof distances / sizeof *distances; n++)
            check_slope(pair_curve, &model, distances[n]);
        assert_near(pair_curve(&model, 3.01f).slope, 0, 0);
    }
}

static Potential link_curve(const void *row, float r) {
    PairModel model = pair_model(SWITCH_IN_R);
    if (((const Parameters *)row)->style == STYLE_EXCLUSION) {
        Ewald ewald = {.cutoff = 1.15, .scheme = EWALD_SCHEMES};
        model.coulomb_cutoff2 = 1.15f * 1.15f;
        set_up_splitting(&model, &ewald);
    }
    ListedResult link = listed_evaluate(&model, row, 1, -2, r * r);
    return (Potential){link.bond + link.pair.lj + link.pair.coulomb, -link.force_over_r * r};
}

static void links(void **state) {
    (void)state;
    const Parameters rows[] = {{{50, 1.1f}, STYLE_BOND_HARMONIC, 0},   {{20, 0.7f}, STYLE_UREY_BRADLEY, 0},
                               {{30, 1.5f, 1, 1}, STYLE_BOND_FENE, 0}, {{4, 3, -0.5f}, STYLE_PAIR, 0},
                               {{0.5f, 0.8f}, STYLE_SCALED_PAIR, 0},   {{0}, STYLE_EXCLUSION, 0}};
    for (size_t n = 0; n < sizeof rows / sizeof *rows; n++)
        for (int k = 0; k < 5; k++)
            check_slope(link_curve, &rows[n], 0.9f + 0.1f * (float)k);
}

static void fene_breaks_at_its_limit(void **state) {
    (void)state;
    const PairModel model = pair_model(SWITCH_NONE);
    const Parameters row = {{30, 1.5f, 1, 1}, STYLE_BOND_FENE, 0};
    assert_false(listed_evaluate(&model, &row, 0, 0, 2.249f).broken);
    assert_true(listed_evaluate(&model, &row, 0, 0, 2.251f).broken);
}

/* A term of three or four atoms, each of which moves along its own line. */
typedef struct {
    Parameters row;
    Vec start[4], heading[4];
} Displacement;

static Vec link_at(const Displacement *motion, int from, int to, float t) {
    return vec_step(vec_sub(motion->start[to], motion->start[from]), t,
                    vec_sub(motion->heading[to], motion->heading[from]));
}

static float relative_rate(const Displacement *motion, Vec gradient, int atom, int anchor) {
    return vec_dot(gradient, vec_sub(motion->heading[atom], motion->heading[anchor]));
}

static Potential bend_curve(const void *context, float t) {
    const Displacement *motion = context;
    Angle angle = angle_geometry(link_at(motion, 1, 0, t), link_at(motion, 1, 2, t));
    Potential potential = angle_potential(&motion->row, angle);
    potential.slope *=
        relative_rate(motion, angle.by_first, 0, 1) + relative_rate(motion, angle.by_last, 2, 1);
    return potential;
}

static Potential torsion_curve(const void *context, float t) {
    const Displacement *motion = context;
    Torsion torsion =
        torsion_geometry(link_at(motion, 0, 1, t), link_at(motion, 1, 2, t), link_at(motion, 2, 3, t));
    Potential potential = torsion_potential(&motion->row, torsion.angle);
    potential.slope *= relative_rate(motion, torsion.by_first, 0, 2) +
                       relative_rate(motion, torsion.by_second, 1, 2) +
                       relative_rate(motion, torsion.by_last, 3, 2);
    return potential;
}

/* Dihedral angles go round the circle, clear of the kinks at 0 and pi. */
static void check_motions(Curve curve, const Parameters *rows, size_t count) {
    for (size_t n = 0; n < 12 * count; n++) {
        float phi = (float)(PI / 6) * ((float)(n % 12) - 5.5f);
        Displacement motion = {
            .row = rows[n / 12],
            .start = {{0.9f, 0, -0.4f}, {0, 0, 0}, {0, 0, 1.1f}, {cosf(phi), sinf(phi), 1.4f}}};
        for (int atom = 0; atom < 4; atom++)
            motion.heading[atom] = vec((float)any_between(-0.5, 0.5), (float)any_between(-0.5, 0.5),
                                       (float)any_between(-0.5, 0.5));
        check_slope(curve, &motion, 0);
    }
}

static void bends(void **state) {
    (void)state;
    const Parameters rows[] = {{{3, 1.2f}, STYLE_ANGLE_HARMONIC, 0},
                               {{2}, STYLE_ANGLE_COSINE, 0},
                               {{3, 1.2f}, STYLE_ANGLE_COSINE_SQUARED, 0}};
    check_motions(bend_curve, rows, sizeof rows / sizeof *rows);
}

static void torsions(void **state) {
    (void)state;
    const Parameters rows[] = {{{1, 3, 0.4f}, STYLE_DIHEDRAL_PERIODIC, 0},
                               {{1, 0.5f, 0.7f, 0.3f}, STYLE_DIHEDRAL_OPLS, 0},
                               {{3, -1, 0.5f, 0.7f, -0.3f, 0.2f}, STYLE_DIHEDRAL_RB, 0},
                               {{2, (float)(PI / 3)}, STYLE_IMPROPER_HARMONIC, 0},
                               {{2, 0.6f}, STYLE_IMPROPER_UNSIGNED, 0},
                               {{1, 2, (float)PI}, STYLE_IMPROPER_PERIODIC, 0}};
    check_motions(torsion_curve, rows, sizeof rows / sizeof *rows);
}

static void atoms_in_line_get_no_torsion_force(void **state) {
    (void)state;
    Torsion torsion = torsion_geometry(vec(0, 0, 1), vec(0, 0, 1), vec(1, 0, 0));
    assert_true(isfinite(torsion.angle));
    assert_near(vec_dot(torsion.by_first, torsion.by_first) + vec_dot(torsion.by_last, torsion.by_last), 0,
                0);
}

/* A map of sin(phi) cos(psi). A cubic errs by h^4 / 384 in value and h^3 / 125 in slope, along each axis. */
static void cmap_follows_a_smooth_function(void **state) {
    (void)state;
    enum { SIZE = 24 };
    const float h = (float)(2 * PI / SIZE);
    CmapNode nodes[SIZE][SIZE];
    for (int j = 0; j < SIZE; j++)
        for (int i = 0; i < SIZE; i++) {
            float phi = h * (float)i, psi = h * (float)j;
            nodes[j][i] = (CmapNode){sinf(phi) * cosf(psi), h * cosf(phi) * cosf(psi),
                                     -h * sinf(phi) * sinf(psi), -h * h * cosf(phi) * sinf(psi)};
        }
    for (int n = 0; n < 500; n++) {
        float phi = (float)(n ? any_between(-PI, PI) : PI), psi = (float)(n ? any_between(-PI, PI) : -PI);
        MapPotential map = cmap_potential((const CmapNode *)nodes, SIZE, phi, psi);
        assert_near(map.energy, sinf(phi) * cosf(psi), 3e-5);
        assert_near(map.by_phi, cosf(phi) * cosf(psi), 2e-4);
        assert_near(map.by_psi, -sinf(phi) * sinf(psi), 2e-4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs),
        cmocka_unit_test(links),
        cmocka_unit_test(fene_breaks_at_its_limit),
        cmocka_unit_test(bends),
        cmocka_unit_test(torsions),
        cmocka_unit_test(atoms_in_line_get_no_torsion_force),
        cmocka_unit_test(cmap_follows_a_smooth_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
