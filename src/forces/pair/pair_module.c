/* Lennard-Jones and Coulomb pairs within the cutoff, and the listed pairs. The loops are the back end's
 * (forces/pair/pairs.h). */
#include "forces/module.h"
#include "forces/pair/rigid_exclusions.h"

static void *create(const ForceContext *context) {
    const ForceField *field = context->field;
    return field->has_plain_pairs || field->listed_pairs ? copy_of_context(context) : NULL;
}

static void measure_rigid_exclusions(Lists *lists) {
    RigidArguments rigid = {.view = *lists_view(lists)};
    if (rigid.state.measures == MEASURE_ALL && lists->field->has_rigid_exclusions)
        LAUNCH(lists->device, rigid_exclusions, &rigid, rigid.view.atoms.capacity);
}

static void add_home_forces(void *self) {
    Lists *lists = ((ForceContext *)self)->lists;
    enter_phase(lists->device, PHASE_PAIRS);
    lists->device->backend->pairs->add_forces(lists->pair_list, lists_view(lists), ZONE_HOME);
}

static void add_halo_forces(void *self) {
    Lists *lists = ((ForceContext *)self)->lists;
    Device *device = lists->device;
    ForceView *view = lists_view(lists);
    enter_phase(device, view->atoms.home ? PHASE_HALO_PAIRS : PHASE_PAIRS);
    device->backend->pairs->add_forces(lists->pair_list, view, ZONE_HALO);
    measure_rigid_exclusions(lists);
}

static void add_held_forces(void *self) {
    Lists *lists = ((ForceContext *)self)->lists;
    const PairKernels *pairs = lists->device->backend->pairs;
    if (!pairs->add_held_forces)
        return;
    enter_phase(lists->device, PHASE_PAIRS);
    pairs->add_held_forces(lists->pair_list, lists_view(lists));
}

const ForceModule pair_module = {
    .create = create,
    .stages = {
        [STAGE_HOME] = add_home_forces, [STAGE_HALO] = add_halo_forces, [STAGE_RETURNING] = add_held_forces}};
