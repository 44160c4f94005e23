#include "model/fingerprint.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

bool box_is_same(const Box *a, const Box *b) {
    for (int axis = 0; axis < 3; axis++)
        if (a->edges[axis] != b->edges[axis] || a->tilt[axis] != b->tilt[axis] ||
            a->origin[axis] != b->origin[axis])
            return false;
    return true;
}

uint64_t fingerprint_of_atom(int64_t id, const double values[3]) {
    return hash_numbers(hash_word(0, id), values, 3);
}

/* Only what takes effect is hashed, because a checkpoint stores no more. Choices go by their names, which
 * outlast their numbers. */
static uint64_t hash_pair_forces(const Model *model) {
    const LennardJones *lj = &model->lj;
    const Coulomb *coulomb = &model->coulomb;
    uint64_t hash = hash_text(0, units_names[model->units]);
    for (int pair = 0; pair < model->type_count * model->type_count; pair++)
        hash = HASH_NUMBERS(hash, lj->c12[pair], lj->c6[pair], lj->cutoff[pair]);
    hash = hash_text(hash, lj_modifier_names[lj->modifier]);
    hash = HASH_NUMBERS(hash, lj->tail, lj_is_switched(lj) ? lj->switch_distance : 0);
    if (lj->tail && !lj->tail_pressure)
        hash = hash_text(hash, "no tail_pressure");
    if (coulomb->excluded_pairs)
        hash = hash_text(hash, "excluded_pairs");
    hash = potentials_hash(hash, &model->potentials);
    hash = hash_text(hash, coulomb_method_names[coulomb->method]);
    return HASH_NUMBERS(hash, coulomb->constant, coulomb->method != COULOMB_NONE ? coulomb->cutoff : 0,
                        coulomb->method == COULOMB_REACTION_FIELD ? coulomb->dielectric : 0);
}

/* One hash for each row of a style's parameters, or one alone for a style that has none. */
static uint64_t *hash_rows(const Model *model, Style style) {
    const ParameterTable *table = &model->parameters[style];
    uint64_t *rows = allocate(table->rows + 1, sizeof *rows);
    uint64_t name = rows[0] = hash_text(0, style_info[style].name);
    for (int row = 0; style != STYLE_EXCLUSION && row < table->rows; row++)
        rows[row] = hash_numbers(name, &table->values[(size_t)row * table->width], table->width);
    return rows;
}

static uint64_t hash_term(const KindTerm *term, uint64_t *const rows[STYLE_COUNT]) {
    uint64_t hash = rows[term->style][term->style == STYLE_EXCLUSION ? 0 : term->row];
    for (int other = 0; other < style_info[term->style].atoms - 1; other++)
        hash = HASH_NUMBERS(hash, term->offset[other]);
    return hash;
}

/* Terms are added, so that the order of their rows does not matter. */
static uint64_t hash_kind(const Model *model, const Kind *kind, uint64_t *const rows[STYLE_COUNT]) {
    uint64_t hash = HASH_NUMBERS(0, kind->type, kind->mass, kind->charge, kind->leader);
    for (int n = 0; n < kind->group.satellites; n++)
        hash = HASH_NUMBERS(hash, kind->group.offset[n]);
    hash = hash_numbers(hash, kind->group.length, kind->group.constraints);
    for (int n = 0; n < all_terms_of(kind); n++)
        hash += hash_term(&model->kind_terms[kind->first + n], rows);
    return kind->mass == 0 ? hash + hash_term(&kind->site, rows) : hash;
}

Fingerprints fingerprints_of_share(const Model *model, const Share *share) {
    uint64_t *rows[STYLE_COUNT], *kinds = allocate(model->kind_count, sizeof *kinds);
    uint64_t pair_forces = hash_pair_forces(model);
    for (int style = 0; style < STYLE_COUNT; style++)
        rows[style] = hash_rows(model, (Style)style);
    for (int number = 0; number < model->kind_count; number++)
        kinds[number] = hash_word(pair_forces, hash_kind(model, &model->kinds[number], rows));

    Fingerprints sums = {0};
    if (share->count)
        sums.system = restraints_hash(&model->restraints, share->atoms->id, share->atoms->id + share->count);
    for (const Atom *atom = share->atoms; atom < share->atoms + share->count; atom++) {
        const Kind *kind = &model->kinds[atom->kind];
        double position[3];
        int32_t image[3];
        box_from_bits(&model->box, atom->position, position, image);
        sums.system += hash_word(kinds[atom->kind], atom->id);
        sums.properties += fingerprint_of_atom(atom->id, (double[]){kind->type, kind->mass, kind->charge});
        sums.positions += fingerprint_of_atom(atom->id, position);
    }
    for (int style = 0; style < STYLE_COUNT; style++)
        free(rows[style]);
    free(kinds);
    return sums;
}

uint64_t fingerprint_of_state(const Model *model, uint64_t system, uint64_t checksum) {
    const Box *box = &model->box;
    const Coulomb *coulomb = &model->coulomb;
    uint64_t hash = hash_numbers(hash_word(system, checksum), box->origin, 3);
    hash = hash_numbers(hash_numbers(hash, box->edges, 3), box->tilt, 3);
    if (coulomb->method == COULOMB_PME)
        hash = HASH_NUMBERS(hash, coulomb->tolerance, coulomb->grid[0], coulomb->grid[1], coulomb->grid[2]);
    for (int type = 0; type < model->type_count; type++)
        hash = HASH_NUMBERS(hash, model->types[type].friction);
    for (int axis = 0; axis < 3; axis++)
        if (box->open_axes >> axis & 1)
            hash = HASH_NUMBERS(hash, axis, box->following_axes, box->faces[axis][0], box->faces[axis][1]);
    if (coulomb->slab > 0)
        hash = hash_text(hash, "slab");
    return settings_hash(protocol_hash(hash, &model->protocol), &model->settings);
}

uint64_t run_begun_at(uint64_t state, int64_t step) {
    return hash_word(state, step);
}

uint64_t run_seal(uint64_t run, uint64_t state) {
    return hash_word(run, state);
}

uint64_t run_from_state(const Model *model, uint64_t state) {
    const Lineage *lineage = &model->lineage;
    return lineage->seal == run_seal(lineage->run, state) ? lineage->run : run_begun_at(state, model->step);
}
