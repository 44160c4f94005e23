/* A cell of 216 rigid TIP3P molecules, some of which may be replaced by ions.
 *
 * Molecules put on a lattice at random angles would heat up by hundreds of kelvin as they find their hydrogen
 * bonds. So a short Monte Carlo descent, with a cheap short-ranged energy and fixed random numbers, first
 * brings the cell to about the energy of the liquid. */
#include "model/generate_water.h"

#include <stdio.h>

#include "model/generate_parts.h"
#include "physics/random.h"

enum { SIDE = 6, MOLECULES = SIDE * SIDE * SIDE, SWEEPS = 60 };
enum { OXYGEN, HYDROGEN, SODIUM, CHLORIDE };

static const double EDGE = 1.87, CUTOFF = 0.9, RELAXATION_CUTOFF = 0.62;
static const double OH = 0.09572, HH = 0.15139; /* an angle of 104.52 degrees */

/* The ions are those of Joung and Cheatham (2008) for this water. */
static const struct {
    const char *name;
    double mass, charge, epsilon, sigma;
} elements[] = {
    [OXYGEN] = {"O", 15.99943, -0.834, 0.635968, 0.315075},
    [HYDROGEN] = {"H", 1.007947, 0.417, 0, 0},
    [SODIUM] = {"Na", 22.98977, 1, 0.365846, 0.243928},
    [CHLORIDE] = {"Cl", 35.4532, -1, 0.148913, 0.447766},
};

typedef struct {
    int type, atoms;   /* the first atom's type; any others are hydrogens */
    double site[3][3]; /* [atom][axis] */
} Molecule;

static int type_of(const Molecule *molecule, int atom) {
    return atom == 0 ? molecule->type : HYDROGEN;
}

static double squared_distance(const double a[3], const double b[3], const double shift[3]) {
    double x = a[0] - b[0] - shift[0], y = a[1] - b[1] - shift[1], z = a[2] - b[2] - shift[2];
    return x * x + y * y + z * z;
}

/* Coulomb's law with a reaction field, which lets a short cutoff stand in for the Ewald sum. */
static double pair_energy(const Model *model, const Molecule *a, const Molecule *b) {
    const double reach = RELAXATION_CUTOFF;
    double shift[3];
    for (int axis = 0; axis < 3; axis++) {
        double apart = a->site[0][axis] - b->site[0][axis];
        shift[axis] = EDGE * ((apart > EDGE / 2) - (apart < -EDGE / 2));
    }
    double squared = squared_distance(a->site[0], b->site[0], shift);
    if (squared > reach * reach)
        return 0;
    int pair = a->type * model->type_count + b->type;
    double sixth = 1 / (squared * squared * squared);
    double energy = sixth * (model->lj.c12[pair] * sixth - model->lj.c6[pair]);
    for (int i = 0; i < a->atoms; i++) {
        for (int j = 0; j < b->atoms; j++) {
            squared = squared_distance(a->site[i], b->site[j], shift);
            energy += model->coulomb.constant * elements[type_of(a, i)].charge *
                      elements[type_of(b, j)].charge *
                      (1 / sqrt(squared) + squared / (2 * reach * reach * reach) - 1.5 / reach);
        }
    }
    return energy;
}

static void cross(const double a[3], const double b[3], double product[3]) {
    for (int axis = 0; axis < 3; axis++)
        product[axis] = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
}

/* Turns the molecule about its first atom and shifts it. The turn is Cayley's form of a rotation, by the
 * angle 2 atan |g| about g: it needs no sines, which differ from one C library to the next. */
static Molecule jiggled(const Molecule *molecule, int number, int64_t sweep, double turn, double step) {
    RandomBits turning = random_bits(1, RANDOM_GENERATOR, number, sweep);
    RandomBits stepping = random_bits(2, RANDOM_GENERATOR, number, sweep);
    double g[3], norm = 1;
    for (int axis = 0; axis < 3; axis++) {
        g[axis] = turn * (2.0 * (double)random_uniform(turning.word[axis]) - 1);
        norm += g[axis] * g[axis];
    }
    Molecule moved = *molecule;
    for (int atom = 0; atom < molecule->atoms; atom++) {
        double arm[3], once[3], twice[3];
        for (int axis = 0; axis < 3; axis++)
            arm[axis] = molecule->site[atom][axis] - molecule->site[0][axis];
        cross(g, arm, once);
        cross(g, once, twice);
        for (int axis = 0; axis < 3; axis++)
            moved.site[atom][axis] += 2 * (once[axis] + twice[axis]) / norm +
                                      step * (2.0 * (double)random_uniform(stepping.word[axis]) - 1);
    }
    return moved;
}

static void relax(const Model *model, Molecule molecules[MOLECULES]) {
    for (int sweep = 1; sweep <= SWEEPS; sweep++) {
        for (int n = 0; n < MOLECULES; n++) {
            Molecule trial = sweep % 2 ? jiggled(&molecules[n], n, sweep, 0.6, 0)
                                       : jiggled(&molecules[n], n, sweep, 0.1, 0.025);
            double change = 0;
            for (int other = 0; other < MOLECULES; other++)
                if (other != n)
                    change += pair_energy(model, &trial, &molecules[other]) -
                              pair_energy(model, &molecules[n], &molecules[other]);
            if (change < 0)
                molecules[n] = trial;
        }
    }
}

static void water_model(int types, Model *model) {
    model_init(model, UNITS_MOLECULAR);
    model_init_types(model, types);
    for (int a = 0; a < types; a++) {
        snprintf(model->types[a].name, sizeof model->types[a].name, "%s", elements[a].name);
        for (int b = 0; b < types; b++) {
            model_set_lj(model, a, b, sqrt(elements[a].epsilon * elements[b].epsilon),
                         (elements[a].sigma + elements[b].sigma) / 2);
            model->lj.cutoff[a * types + b] = CUTOFF;
        }
    }
    model->lj.modifier = LJ_SHIFT;
    model->coulomb.method = COULOMB_PME;
    model->coulomb.cutoff = CUTOFF;
    model->box = (Box){.edges = {EDGE, EDGE, EDGE}};
    model->settings.dt = 0.002;
    model->settings.temperature = 300;
    generate_parameters(model, STYLE_CONSTRAINT, 2, (double[]){OH, HH});
}

static Molecule on_lattice(int number, int type) {
    Molecule molecule = {.type = type, .atoms = type == OXYGEN ? 3 : 1};
    int place[3] = {number % SIDE, number / SIDE % SIDE, number / (SIDE * SIDE)};
    double height = sqrt(OH * OH - HH * HH / 4);
    double shape[3][3] = {{0, 0, 0}, {HH / 2, height, 0}, {-HH / 2, height, 0}};
    for (int atom = 0; atom < 3; atom++)
        for (int axis = 0; axis < 3; axis++)
            molecule.site[atom][axis] = (place[axis] + 0.5) * EDGE / SIDE + shape[atom][axis];
    return jiggled(&molecule, number, 0, 2, 0);
}

void generate_water_cell(int ion_pairs, Model *model, Listing *cell) {
    water_model(ion_pairs ? 4 : 2, model);
    Molecule molecules[MOLECULES];
    for (int n = 0; n < MOLECULES; n++)
        molecules[n] = on_lattice(n, OXYGEN);
    for (int ion = 0; ion < 2 * ion_pairs; ion++) {
        int n = ion * 95 % MOLECULES; /* a stride that keeps the ions apart */
        molecules[n] = on_lattice(n, ion % 2 ? CHLORIDE : SODIUM);
    }
    relax(model, molecules);

    listing_init(cell, 0, 3 * MOLECULES - 4 * ion_pairs);
    for (int n = 0, id = 0; n < MOLECULES; id += molecules[n++].atoms) {
        for (int atom = 0; atom < molecules[n].atoms; atom++) {
            int type = type_of(&molecules[n], atom);
            generate_atom(model, cell, id + atom, molecules[n].site[atom],
                          (Properties){elements[type].mass, elements[type].charge, type, 0});
        }
        for (int side = 0; molecules[n].type == OXYGEN && side < 3; side++) {
            int32_t ids[2] = {id + side, id + (side + 1) % 3};
            listing_add_term(cell, STYLE_CONSTRAINT, side == 1, ids);
            listing_add_term(cell, STYLE_EXCLUSION, 0, ids);
        }
    }
}
