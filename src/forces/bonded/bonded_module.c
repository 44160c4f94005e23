/* Angles, torsions and CMAP terms, over the list that the last rebuild made. */
#include "forces/bonded/term_kernels.h"
#include "forces/module.h"

static void *create(const ForceContext *context) {
    return context->field->tables.most_terms ? copy_of_context(context) : NULL;
}

static void add_forces(void *self) {
    Lists *lists = ((ForceContext *)self)->lists;
    Device *device = lists->device;
    int terms = lists->view.lists.term_start[TERM_CLASSES];
    enter_phase(device, PHASE_BONDED);
    if (device->backend->pairs->add_terms)
        device->backend->pairs->add_terms(lists->pair_list, lists_view(lists));
    else if (device->state.measures)
        LAUNCH(device, measured_term_forces, &lists->view, terms);
    else
        LAUNCH(device, term_forces, &lists->view, terms);
}

const ForceModule bonded_module = {.create = create, .stages = {[STAGE_HALO] = add_forces}};
