/* The model is written at once; atoms and their terms then stream through buffers of one chunk each. Terms
 * are spelled out again from the atoms' kinds, so a tiled or generated system is written like any other. */
#include "io/system/system_file.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "io/identity.h"
#include "io/system/boundary_file.h"
#include "io/system/box_file.h"
#include "io/system/field_sums_file.h"
#include "io/system/groups_file.h"
#include "io/system/names_file.h"
#include "io/system/potentials_file.h"
#include "io/system/protocol_file.h"
#include "io/system/restraints_file.h"
#include "io/system/settings_file.h"
#include "io/system/stages_file.h"
#include "io/system/state_file.h"
#include "model/kinds.h"

#define ATOMS "/particles/all/"

enum { POSITION, IMAGE, VELOCITY, MASS, CHARGE, SPECIES, POSITION_BITS, DESCENT, ATOM_STREAMS };

enum { ATOMS_PER_HANDOVER = 1 << 15 }; /* a few megabytes */

struct SystemWriter {
    H5File file;
    const Model *model;
    H5Stream atoms[ATOM_STREAMS];
    H5Stream term_atoms[STYLE_COUNT], term_type[STYLE_COUNT];
    H5Stream lengths; /* of constraints, which kinds hold by value */
};

static void write_types(H5File *file, const Model *model) {
    h5_write_texts(file, "/types/name", model->type_count, model->types->name, sizeof *model->types);
    H5Stream friction = h5_stream_open(file, "/types/friction", H5T_NATIVE_DOUBLE, model->type_count, 0);
    for (int type = 0; type < model->type_count; type++)
        h5_stream_put(&friction, &model->types[type].friction);
    h5_stream_close(&friction);
}

static void write_lj(H5File *file, const LennardJones *lj, int types) {
    h5_write_table(file, "/forcefield/lj/c12", types, types, lj->c12);
    h5_write_table(file, "/forcefield/lj/c6", types, types, lj->c6);
    h5_write_table(file, "/forcefield/lj/cutoff", types, types, lj->cutoff);
    h5_set_text(file, "/forcefield/lj@modifier", lj_modifier_names[lj->modifier]);
    h5_set_integer(file, "/forcefield/lj@tail", lj->tail);
    if (!lj->tail_pressure)
        h5_set_integer(file, "/forcefield/lj@tail_pressure", 0);
    if (lj_is_switched(lj))
        h5_set_number(file, "/forcefield/lj@switch_distance", lj->switch_distance);
}

static void write_coulomb(H5File *file, const Coulomb *coulomb) {
    h5_set_text(file, "/forcefield/coulomb@method", coulomb_method_names[coulomb->method]);
    h5_set_number(file, "/forcefield/coulomb@constant", coulomb->constant);
    if (coulomb->method != COULOMB_NONE)
        h5_set_number(file, "/forcefield/coulomb@cutoff", coulomb->cutoff);
    if (coulomb->method == COULOMB_REACTION_FIELD)
        h5_set_number(file, "/forcefield/coulomb@dielectric", coulomb->dielectric);
    if (coulomb->excluded_pairs)
        h5_set_integer(file, "/forcefield/coulomb@excluded_pairs", 1);
    if (coulomb->method != COULOMB_PME)
        return;
    h5_set_number(file, "/forcefield/coulomb@tolerance", coulomb->tolerance);
    if (coulomb->alpha != 0)
        h5_set_number(file, "/forcefield/coulomb@alpha", coulomb->alpha);
    if (coulomb->grid[0] != 0)
        h5_set(file, "/forcefield/coulomb@grid", H5T_NATIVE_INT, 3, coulomb->grid);
    if (coulomb->order != 0)
        h5_set_integer(file, "/forcefield/coulomb@order", coulomb->order);
    if (coulomb->ewald.error != 0)
        h5_set_number(file, "/state@pme_error", coulomb->ewald.error);
    if (coulomb->ewald.cutoff != 0)
        h5_set_number(file, "/state@pme_cutoff", coulomb->ewald.cutoff);
    if (coulomb->ewald.points[0] != 0)
        h5_set(file, "/state@pme_grid", H5T_NATIVE_INT, 3, coulomb->ewald.points);
}

static void open_atoms(SystemWriter *writer, bool checkpoint) {
    const Model *model = writer->model;
    bool charged = false;
    for (int kind = 0; kind < model->kind_count; kind++)
        charged = charged || model->kinds[kind].charge != 0;
    const struct {
        const char *name;
        hid_t type;
        int columns;
        bool wanted;
    } datasets[ATOM_STREAMS] = {
        [POSITION] = {ATOMS "position", H5T_NATIVE_DOUBLE, 3, true},
        [IMAGE] = {ATOMS "image", H5T_NATIVE_INT32, 3, true},
        [VELOCITY] = {ATOMS "velocity", H5T_NATIVE_FLOAT, 3, model->has_velocities},
        [MASS] = {ATOMS "mass", H5T_NATIVE_DOUBLE, 0, true},
        [CHARGE] = {ATOMS "charge", H5T_NATIVE_DOUBLE, 0, charged},
        [SPECIES] = {ATOMS "species", H5T_NATIVE_INT32, 0, model->type_count > 1},
        [POSITION_BITS] = {"/state/position_bits", H5T_NATIVE_INT64, 3, checkpoint},
        [DESCENT] = {DESCENT_VELOCITY, H5T_NATIVE_FLOAT, 3, model->stage.descent_steps > 0},
    };
    for (int n = 0; n < ATOM_STREAMS; n++)
        if (datasets[n].wanted)
            writer->atoms[n] = h5_stream_open(&writer->file, datasets[n].name, datasets[n].type, model->atoms,
                                              datasets[n].columns);
}

static void open_style(SystemWriter *writer, Style style) {
    H5File *file = &writer->file;
    const ParameterTable *table = &writer->model->parameters[style];
    int64_t terms = writer->model->term_count[style];
    char name[H5_NAME_SIZE];
    snprintf(name, sizeof name, "/topology/%s/atoms", style_info[style].name);
    writer->term_atoms[style] = h5_stream_open(file, name, H5T_NATIVE_INT32, terms, style_info[style].atoms);
    if (style == STYLE_EXCLUSION)
        return;
    snprintf(name, sizeof name, "/topology/%s/parameters", style_info[style].name);
    if (style == STYLE_CONSTRAINT && table->rows > 1) {
        writer->lengths = h5_stream_open(file, name, H5T_NATIVE_DOUBLE, terms, 1);
        return;
    }
    h5_write_table(file, name, table->rows, table->width, table->values);
    snprintf(name, sizeof name, "/topology/%s/type", style_info[style].name);
    if (table->rows > 1)
        writer->term_type[style] = h5_stream_open(file, name, H5T_NATIVE_INT32, terms, 0);
}

SystemWriter *system_writer_begin(const char *path, const Model *model) {
    SystemWriter *writer = allocate(1, sizeof *writer);
    H5File *file = &writer->file;
    writer->model = model;
    /* The format of HDF5 1.8 puts checksums on attributes too. No chunk cache: the streams are that. */
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool tuned = H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST) >= 0 &&
                 H5Pset_cache(access, 0, 0, 0, 1) >= 0;
    h5_create_draft(file, path, H5P_DEFAULT, access);
    h5_check(file, tuned ? 0 : -1, path);

    identity_write(file, FILE_SYSTEM, model);
    box_write(file, &model->box);
    write_types(file, model);
    names_write(file, "/names", &model->names, model->atoms, &(Selection){0});
    write_lj(file, &model->lj, model->type_count);
    write_coulomb(file, &model->coulomb);
    potentials_write(file, &model->potentials);
    restraints_write(file, &model->restraints, &model->box);
    boundary_write(file, model);
    groups_write(file, &model->groups);
    protocol_write(file, model);
    settings_write(file, &model->settings);
    if (model->is_checkpoint)
        state_write(file, model);
    stage_write(file, &model->stage);
    open_atoms(writer, model->is_checkpoint);
    for (int style = 0; style < STYLE_COUNT; style++)
        if (model->term_count[style] > 0)
            open_style(writer, (Style)style);
    return writer;
}

void system_writer_add_sums(SystemWriter *writer, const FieldSums *sums) {
    field_sums_write(&writer->file, sums);
}

static void put_term(void *context, const Term *term) {
    SystemWriter *writer = context;
    h5_stream_put(&writer->term_atoms[term->style], term->ids);
    h5_stream_put(&writer->term_type[term->style], &term->row);
    if (term->style == STYLE_CONSTRAINT)
        h5_stream_put(&writer->lengths, &term->length);
}

void system_writer_add(void *writer, const Atom *atoms, const Vec *descent, int count) {
    const Model *model = ((SystemWriter *)writer)->model;
    H5Stream *streams = ((SystemWriter *)writer)->atoms;
    for (const Atom *atom = atoms; atom < atoms + count; atom++) {
        const Kind *kind = &model->kinds[atom->kind];
        double position[3];
        int32_t image[3];
        box_from_bits(&model->box, atom->position, position, image);
        h5_stream_put(&streams[POSITION], position);
        h5_stream_put(&streams[IMAGE], image);
        h5_stream_put(&streams[VELOCITY], atom->velocity);
        h5_stream_put(&streams[MASS], &kind->mass);
        h5_stream_put(&streams[CHARGE], &kind->charge);
        h5_stream_put(&streams[SPECIES], &kind->type);
        h5_stream_put(&streams[POSITION_BITS], atom->position);
        if (descent)
            h5_stream_put(&streams[DESCENT], &descent[atom - atoms]);
        kinds_visit_terms(model, atom, put_term, writer);
        if ((atom->id + 1) % ATOMS_PER_HANDOVER == 0)
            h5_write_behind(&((SystemWriter *)writer)->file);
    }
}

bool system_writer_commit(SystemWriter *writer, Error *error) {
    H5File *file = &writer->file;
    h5_catch_up(file);
    const H5Stream *masses = &writer->atoms[MASS];
    if ((int64_t)(masses->written + masses->buffered) != writer->model->atoms)
        error_set(&file->error, STATUS_MACHINE, "cannot write %s: not all atoms arrived", file->path);
    for (int n = 0; n < ATOM_STREAMS; n++)
        h5_stream_close(&writer->atoms[n]);
    for (int style = 0; style < STYLE_COUNT; style++) {
        h5_stream_close(&writer->term_atoms[style]);
        h5_stream_close(&writer->term_type[style]);
    }
    h5_stream_close(&writer->lengths);
    h5_close(file);
    h5_publish_draft(file);
    bool written = h5_report(file, error);
    free(writer);
    return written;
}
