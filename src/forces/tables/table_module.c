#include "forces/tables/table_module.h"

#include "forces/tables/cubics.h"
#include "forces/tables/tabulated_kernels.h"

typedef struct {
    Device *device;
    Lists *lists;
    Halo *halo;
    TableView tables;
    int layer_count;
    TableLayer layers[MAX_LAYERS];
    bool has_scaled_pairs;
    Buffer density, position;
} Tabulated;

static bool has_eam(const Tabulated *tabulated) {
    return tabulated && tabulated->tables.eam.elements;
}

static void *create(const ForceContext *context) {
    const Model *model = context->model;
    if (!has_potentials(&model->potentials))
        return NULL;
    Device *device = context->device;
    Halo *halo = &context->domain->halo;
    double force_unit = context->field->tables.pairs.force_unit;
    Tabulated *tabulated = allocate(1, sizeof *tabulated);
    *tabulated = (Tabulated){.device = device,
                             .lists = context->lists,
                             .halo = halo,
                             .tables.eam = upload_eam(device, model, force_unit),
                             .tables.overrun = device_allocate(device, 1, sizeof(int64_t)),
                             .has_scaled_pairs = model->term_count[STYLE_SCALED_PAIR] > 0};
    tabulated->layer_count = upload_tables(device, model, force_unit, tabulated->layers);
    if (has_eam(tabulated))
        halo->embedding = &tabulated->tables.embedding;
    return tabulated;
}

static void plan(void *self, double max_displacement) {
    (void)max_displacement;
    Tabulated *tabulated = self;
    if (!has_eam(tabulated))
        return;
    Device *device = tabulated->device;
    size_t atoms = tabulated->lists->view.atoms.capacity;
    tabulated->tables.embedding =
        (EmbeddingArrays){device_reserve(device, &tabulated->density, atoms * sizeof(int64_t)),
                          device_reserve(device, &tabulated->position, atoms * sizeof(Position))};
    device->backend->fill(tabulated->density.data, 0, tabulated->density.bytes);
}

/* For a launch now. */
static TableView *view_for(Tabulated *tabulated, TablePass pass, int layer) {
    TableView *tables = &tabulated->tables;
    tables->view = *lists_view(tabulated->lists);
    tables->pass = pass;
    tables->layer = tabulated->layers[layer];
    return tables;
}

static void run_pass(Tabulated *tabulated, const TableView *tables, Zone zone) {
    Device *device = tabulated->device;
    if (zone == ZONE_HALO && !tables->view.atoms.home)
        return;
    enter_phase(device, zone == ZONE_HALO ? PHASE_HALO_PAIRS : PHASE_PAIRS);
    device_use(device, zone == ZONE_HALO ? HALO_QUEUE : MAIN_QUEUE);
    device->backend->pairs->add_tabulated(tabulated->lists->pair_list, tables, zone);
}

/* All that the zone's pairs give without further messages: the forces of tables, and EAM's densities. */
static void pass_over_pairs(Tabulated *tabulated, Zone zone) {
    for (int layer = 0; layer < tabulated->layer_count; layer++) {
        TableView *tables = view_for(tabulated, PASS_TABLE, layer);
        run_pass(tabulated, tables, zone);
        if (zone == ZONE_HALO && tabulated->has_scaled_pairs)
            LAUNCH(tabulated->device, scaled_table_forces, tables, tables->view.lists.listed_capacity);
    }
    if (has_eam(tabulated))
        run_pass(tabulated, view_for(tabulated, PASS_DENSITIES, 0), zone);
}

/* A pair that spans a face is computed on one rank only. So a halo atom's density goes back to its owner, as
 * its force will, and the owner answers with the slope of the embedding energy. */
static void add_eam_forces(Tabulated *tabulated) {
    Device *device = tabulated->device;
    TableView *tables = view_for(tabulated, PASS_EAM_FORCES, 0);
    halo_start(tabulated->halo, HALO_DENSITIES);
    halo_finish(tabulated->halo, HALO_DENSITIES);
    device_join(device, HALO_QUEUE);

    enter_phase(device, PHASE_PAIRS);
    LAUNCH(device, embed_atoms, tables, tables->view.atoms.capacity);

    halo_start(tabulated->halo, HALO_SLOPES);
    run_pass(tabulated, tables, ZONE_HOME);
    halo_finish(tabulated->halo, HALO_SLOPES);
    run_pass(tabulated, tables, ZONE_HALO);
}

static void add_home_forces(void *self) {
    pass_over_pairs(self, ZONE_HOME);
}

static void add_halo_forces(void *self) {
    pass_over_pairs(self, ZONE_HALO);
    if (has_eam(self))
        add_eam_forces(self);
}

const ForceModule table_module = {.create = create,
                                  .plan = plan,
                                  .stages = {[STAGE_HOME] = add_home_forces, [STAGE_HALO] = add_halo_forces}};

bool eam_has_overrun(const void *tables) {
    const Tabulated *tabulated = tables;
    int64_t overrun = 0;
    if (has_eam(tabulated))
        device_copy(tabulated->device, &overrun, tabulated->tables.overrun, sizeof overrun);
    return overrun;
}
