/* The small parts of a system file, which every rank reads whole. A misspelt setting would silently change
 * the physics, so the groups that hold settings may hold nothing unknown. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/identity.h"
#include "io/system/boundary_file.h"
#include "io/system/box_file.h"
#include "io/system/groups_file.h"
#include "io/system/potentials_file.h"
#include "io/system/protocol_file.h"
#include "io/system/read_parts.h"
#include "io/system/restraints_file.h"
#include "io/system/settings_file.h"
#include "io/system/state_file.h"

#define LJ "/forcefield/lj"
#define COULOMB "/forcefield/coulomb"

/* Mixing rules may round the two halves of a table differently; the upper one is taken. */
static void read_symmetric(H5File *file, const char *name, int types, Interval range, double *table) {
    h5_read_table(file, name, types, types, range, table);
    for (int a = 0; a < types && h5_ok(file); a++) {
        for (int b = 0; b < a; b++) {
            double *lower = &table[a * types + b], upper = table[b * types + a];
            if (fabs(*lower - upper) > 1e-6 * fabs(upper))
                h5_refuse(
                    file,
                    "%s, row %d: the table is not symmetric, with %g in column %d but %g across from it",
                    name, a, *lower, b, upper);
            *lower = upper;
        }
    }
}

static void read_lj_coefficients(H5File *file, Model *model) {
    bool direct = h5_has(file, LJ "/c12") || h5_has(file, LJ "/c6");
    if (direct && (h5_has(file, LJ "/epsilon") || h5_has(file, LJ "/sigma")))
        h5_refuse(file, LJ " should hold epsilon and sigma, or c12 and c6, but not both");
    const char *first = direct ? LJ "/c12" : LJ "/epsilon";
    int64_t rows = h5_count_rows(file, first, ANY_SIZE);
    if (rows < 1 || rows > MAX_TYPES)
        h5_refuse(file, "%s has %lld rows, but there can be 1 to %d atom types", first, (long long)rows,
                  MAX_TYPES);
    int types = h5_ok(file) ? (int)rows : 1;
    model_init_types(model, types);
    LennardJones *lj = &model->lj;
    read_symmetric(file, first, types, NOT_NEGATIVE, lj->c12);
    read_symmetric(file, direct ? LJ "/c6" : LJ "/sigma", types, direct ? ANY_NUMBER : NOT_NEGATIVE, lj->c6);
    for (int pair = 0; !direct && h5_ok(file) && pair < types * types; pair++) {
        model_set_lj(model, pair / types, pair % types, lj->c12[pair], lj->c6[pair]);
        h5_check_range(file, LJ "/sigma", pair / types, lj->c12[pair],
                       (Interval){0, 1e30, false, "4 epsilon sigma^12 to be below 1e30"});
    }
}

static void read_lj(H5File *file, Model *model) {
    h5_allow_only(file, LJ,
                  NAMES("@modifier", "@switch_distance", "@tail", "@tail_pressure", "epsilon", "sigma", "c12",
                        "c6", "cutoff"));
    read_lj_coefficients(file, model);
    LennardJones *lj = &model->lj;
    int types = model->type_count;
    bool scalar = h5_count_rows(file, LJ "/cutoff", ANY_SIZE) == 1, alone = !file_has_potentials(file);
    read_symmetric(file, LJ "/cutoff", scalar ? 1 : types, scalar && alone ? POSITIVE : NOT_NEGATIVE,
                   lj->cutoff);
    for (int pair = 1; scalar && pair < types * types; pair++)
        lj->cutoff[pair] = lj->cutoff[0];
    if (alone)
        h5_check_range(file, LJ "/cutoff", -1, model_cutoff(model), POSITIVE);

    lj->tail = (Tail)h5_number(file, LJ "@tail", WHOLE(TAIL_NONE, TAIL_OPENMM), TAIL_NONE);
    lj->tail_pressure = h5_number(file, LJ "@tail_pressure", WHOLE(0, 1), 1) != 0;
    lj->modifier = (LjModifier)h5_choice(file, LJ "@modifier", lj_modifier_names, LJ_PLAIN);
    if (!lj_is_switched(lj))
        return;
    lj->switch_distance = h5_number(file, LJ "@switch_distance", NOT_NEGATIVE, REQUIRED);
    if (lj->modifier == LJ_CHARMM_FORCE_SWITCH && lj->switch_distance < 0.1 * lj->cutoff[0])
        h5_refuse(file,
                  LJ
                  "@switch_distance: found %g, but CHARMM's force switch needs a tenth of the cutoff or more",
                  lj->switch_distance);
    for (int pair = 1; pair < types * types; pair++)
        if (lj->cutoff[pair] != lj->cutoff[0])
            h5_refuse(file, LJ "/cutoff, row %d: a switch needs one cutoff for all pairs", pair / types);
    if (lj->switch_distance >= lj->cutoff[0])
        h5_refuse(file, LJ "@switch_distance: found %g, expected less than the cutoff of %g",
                  lj->switch_distance, lj->cutoff[0]);
}

/* Lennard-Jones may be absent if there are tabulated potentials, which then fix the number of types. */
static void read_short_range(H5File *file, Model *model) {
    if (h5_has(file, LJ) || !file_has_potentials(file)) {
        read_lj(file, model);
        potentials_read(file, model->type_count, &model->potentials);
    } else {
        model_init_types(model, potentials_read(file, 0, &model->potentials));
    }
}

static void read_grid(H5File *file, const char *name, int points[3]) {
    double grid[3] = {0};
    if (h5_has(file, name))
        h5_numbers(file, name, WHOLE(4, INT32_MAX), 3, grid);
    for (int axis = 0; axis < 3; axis++)
        points[axis] = (int)grid[axis];
}

static void read_coulomb(H5File *file, Coulomb *coulomb) {
    if (!h5_has(file, COULOMB))
        return;
    h5_allow_only(file, COULOMB,
                  NAMES("@method", "@cutoff", "@constant", "@dielectric", "@excluded_pairs", "@tolerance",
                        "@alpha", "@grid", "@order"));
    coulomb->method = (CoulombMethod)h5_choice(file, COULOMB "@method", coulomb_method_names, REQUIRED);
    coulomb->constant = h5_number(file, COULOMB "@constant", POSITIVE, coulomb->constant);
    if (coulomb->method == COULOMB_NONE)
        return;
    coulomb->cutoff = h5_number(file, COULOMB "@cutoff", POSITIVE, REQUIRED);
    coulomb->dielectric =
        h5_number(file, COULOMB "@dielectric", (Interval){1, 1e30, false, "1 or more"}, coulomb->dielectric);
    if (coulomb->method == COULOMB_REACTION_FIELD)
        coulomb->excluded_pairs = h5_number(file, COULOMB "@excluded_pairs", WHOLE(0, 1), 0) != 0;
    if (coulomb->method != COULOMB_PME)
        return;
    coulomb->tolerance =
        h5_number(file, COULOMB "@tolerance", (Interval){1e-12, 0.1, false, NULL}, coulomb->tolerance);
    coulomb->alpha = h5_number(file, COULOMB "@alpha", POSITIVE, 0);
    coulomb->order = (int)h5_number(file, COULOMB "@order", WHOLE(4, 6), 0);
    read_grid(file, COULOMB "@grid", coulomb->grid);
    coulomb->ewald.error = h5_number(file, "/state@pme_error", POSITIVE, 0);
    coulomb->ewald.cutoff = h5_number(file, "/state@pme_cutoff", POSITIVE, 0);
    read_grid(file, "/state@pme_grid", coulomb->ewald.points);
}

static void read_types(H5File *file, Model *model) {
    AtomType *types = model->types;
    if (h5_has(file, "/types/name"))
        h5_texts(file, "/types/name", model->type_count, types->name, sizeof types->name, sizeof *types);
    if (!h5_has(file, "/types/friction"))
        return;
    double *friction = allocate(model->type_count, sizeof *friction);
    h5_read_table(file, "/types/friction", model->type_count, 1, NOT_NEGATIVE, friction);
    for (int type = 0; type < model->type_count; type++)
        types[type].friction = friction[type];
    free(friction);
}

void read_model(H5File *file, Model *model) {
    FileKind kind = identity_read(file, model);
    if (kind == FILE_TRAJECTORY || kind == FILE_FIELDS)
        h5_refuse(file, "this is a %s file, not a system file; a run continues from its --checkpoint",
                  content_name(kind));
    model->is_checkpoint = kind == FILE_CHECKPOINT;
    box_read(file, &model->box);
    model->atoms = h5_count_rows(file, "/particles/all/position", 3);
    if (model->atoms < 1 || model->atoms > MAX_ATOMS)
        h5_refuse(file, "/particles/all/position has %lld rows, but a system can have 1 to %d atoms",
                  (long long)model->atoms, MAX_ATOMS);
    model->has_velocities = h5_has(file, "/particles/all/velocity");
    h5_allow_only(file, "/forcefield", NAMES("lj", "table", "eam", "coulomb", "restraints"));
    read_short_range(file, model);
    read_coulomb(file, &model->coulomb);
    /* A file of an earlier version was free to use these names for anything. */
    bool may_have_protocol = h5_number(file, "/slabmd@version", ANY_NUMBER, 0) >= 3;
    if (may_have_protocol)
        boundary_read(file, model);
    restraints_read(file, model);
    read_types(file, model);
    settings_read(file, model);
    state_read(file, model);
    if (may_have_protocol) {
        groups_read(file, model->atoms, &model->groups);
        protocol_read(file, model);
    }
}
