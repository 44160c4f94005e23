#include "forces/setup/force_field.h"

#include <stdlib.h>

#include "base/memory.h"
#include "forces/setup/cmap.h"
#include "forces/setup/pair_tables.h"
#include "model/freedom.h"
#include "model/site_groups.h"

/* Joins the styles' parameter tables into one, and notes where each begins. */
static void upload_parameters(Device *device, const Model *model, int first_row[STYLE_COUNT],
                              ForceField *field) {
    FieldTables *tables = &field->tables;
    int rows = 1; /* row 0 is that of all exclusions */
    for (int style = STYLE_EXCLUSION + 1; style < STYLE_CONSTRAINT; style++) {
        first_row[style] = rows;
        rows += model->parameters[style].rows;
    }
    const ParameterTable *maps = &model->parameters[STYLE_CMAP];
    Parameters *table = allocate(rows, sizeof *table);
    CmapNode *nodes = allocate((size_t)maps->rows * maps->width, sizeof *nodes);
    tables->cmap_size = (int)lround(sqrt(maps->width));
    for (int style = STYLE_EXCLUSION + 1; style < STYLE_CONSTRAINT; style++) {
        const ParameterTable *given = &model->parameters[style];
        for (int n = 0; n < given->rows; n++) {
            const double *values = given->values + (size_t)n * given->width;
            Parameters *row = &table[first_row[style] + n];
            row->style = style;
            for (int k = 0; k < style_info[style].parameters; k++)
                row->value[k] =
                    (float)(style == STYLE_PAIR && k == 2 ? values[k] * model->coulomb.constant : values[k]);
            if (style == STYLE_CMAP) {
                row->first_node = n * given->width;
                cmap_nodes(values, tables->cmap_size, nodes + row->first_node);
            }
        }
    }
    tables->parameters = device_upload(device, table, rows, sizeof *table);
    tables->cmap_nodes = device_upload(device, nodes, (size_t)maps->rows * maps->width, sizeof *nodes);
    field->parameter_rows = rows;
    free(table);
    free(nodes);
}

bool is_listed(const ForceField *field, const Kind *kind, const KindTerm *pair) {
    return pair->style != STYLE_EXCLUSION || (field->tables.pairs.screens_exclusions && kind->charge != 0 &&
                                              !is_held_to(kind, pair->offset[0]));
}

/* Each kind's listed pairs get a copy behind all kinds' terms, without the exclusions that need no force. */
static KindPairs pairs_of(const Model *model, const Kind *kind, ForceField *field) {
    KindPairs pairs = {.first_listed = model->kind_term_count + kind->first};
    for (int n = 0; n < kind->exclusions + kind->listed_pairs; n++) {
        const KindTerm *pair = &model->kind_terms[kind->first + n];
        pairs.listed += is_listed(field, kind, pair);
        if (is_listed(field, kind, pair) && pair->offset[0] > 0) /* the atom with the lower id brings it */
            field->listed_pairs += model->population[kind - model->kinds];
    }
    for (int n = 0; n < kind->exclusions; n++) {
        int offset = model->kind_terms[kind->first + n].offset[0];
        field->has_rigid_exclusions |= field->tables.pairs.screens_exclusions && is_held_to(kind, offset);
        pairs.farthest_exclusion = greater(pairs.farthest_exclusion, abs(offset));
        if (offset >= -32 && offset < 32)
            pairs.near_exclusions |= (uint64_t)1 << (offset + 32);
    }
    return pairs;
}

static float inverse_mass_of(const Model *model, const Kind *kind) {
    return kind->mass ? (float)(1 / kind->mass) * (is_frozen(model, kind->groups) ? FROZEN_MOBILITY : 1) : 0;
}

static void upload_kinds(Device *device, const Model *model, ForceField *field) {
    FieldTables *tables = &field->tables;
    KindPairs *pairs = allocate(model->kind_count, sizeof *pairs);
    KindTraits *traits = allocate(model->kind_count, sizeof *traits);

    for (int n = 0; n < model->kind_count; n++) {
        const Kind *kind = &model->kinds[n];
        pairs[n] = pairs_of(model, kind, field);
        traits[n] = (KindTraits){species_tag(model, field, kind), inverse_mass_of(model, kind), kind->anchor,
                                 kind->terms};
        tables->has_exclusions |= kind->exclusions > 0;
        tables->most_listed = greater(tables->most_listed, pairs[n].listed);
        tables->most_terms = greater(tables->most_terms, kind->terms);

        if (model_has_groups(model) && !kind->leader && !kind->links && kind->mass)
            field->groups += model->population[n];
        field->triangles += is_isosceles(&kind->group) ? model->population[n] : 0;
    }

    field->coupled_atoms = model_coupled_atoms(model);
    if (field->coupled_atoms &&
        !field->groups) /* without a list of groups, all atoms would be taken as free */
        field->groups = 1;
    field->traits = device_upload(device, traits, model->kind_count, sizeof *traits);
    tables->kinds = device_upload(device, model->kinds, model->kind_count, sizeof(Kind));
    tables->kind_pairs = device_upload(device, pairs, model->kind_count, sizeof *pairs);
    free(pairs);
    free(traits);
}

static const KindTerm *upload_kind_terms(Device *device, const Model *model, const ForceField *field,
                                         const int first_row[STYLE_COUNT]) {
    const size_t count = 2 * (size_t)model->kind_term_count;
    KindTerm *terms = allocate(count, sizeof *terms);
    for (int n = 0; n < model->kind_term_count; n++) {
        terms[n] = model->kind_terms[n];
        terms[n].row = terms[n].style == STYLE_EXCLUSION ? 0 : first_row[terms[n].style] + terms[n].row;
    }
    for (const Kind *kind = model->kinds; kind < model->kinds + model->kind_count; kind++) {
        KindTerm *next = terms + model->kind_term_count + kind->first;
        for (int n = kind->first; n < kind->first + kind->exclusions + kind->listed_pairs; n++)
            if (is_listed(field, kind, &terms[n]))
                *next++ = terms[n];
    }
    const KindTerm *uploaded = device_upload(device, terms, count, sizeof *terms);
    free(terms);
    return uploaded;
}

/* Sets the model's two rough lengths. They must not depend on the box, which a barostat changes. An atom
 * without Lennard-Jones, such as a water's hydrogen, takes no room. Without any diameters, the cutoff is the
 * only clue. */
static void measure_atoms(const Model *model, double cutoff, PairModel *pairs) {
    double *atoms = atoms_of_each_type(model), least = INFINITY, volume = 0;
    for (int type = 0, types = model->type_count; type < types; type++) {
        for (int other = 0; other < types && atoms[type] > 0; other++) {
            double c12 = model->lj.c12[type * types + other], c6 = model->lj.c6[type * types + other];
            if (!(atoms[other] > 0 && c12 > 0 && c6 > 0))
                continue;
            double sigma = fmin(pow(c12 / c6, 1.0 / 6), cutoff);
            least = fmin(least, sigma);
            volume += other == type ? atoms[type] * pow(sigma, 3) / (double)model->atoms : 0;
        }
    }
    free(atoms);
    pairs->is_flat = model->box.is_flat;
    pairs->longest_cutoff = (float)cutoff;
    pairs->least_size = (float)(volume > 0 && !pairs->tabulated ? least : fmin(least, cutoff / 2.5));
    pairs->spacing = (float)(volume > 0 ? cbrt(volume) : cutoff / 4);
}

ForceField force_field_upload(Device *device, const Model *model) {
    ForceField field = {0};
    int first_row[STYLE_COUNT] = {0};
    pair_tables_upload(device, model, &field);
    measure_atoms(model, field.cutoff, &field.tables.pairs);
    upload_parameters(device, model, first_row, &field);
    upload_kinds(device, model, &field);

    field.tables.kind_terms = upload_kind_terms(device, model, &field, first_row);
    for (int style = STYLE_FIRST_ANGLE; style < STYLE_CONSTRAINT; style++)
        field.terms[term_class(style)] += model->term_count[style];
    return field;
}
