#include "md/plan.h"

#include "model/ewald.h"

/* With this margin, no cutoff is ever clamped to half the box (forces/setup/pair_tables.c). */
static double least_width(const Model *model) {
    return 2 * model_cutoff(model) / (1 - 1e-6);
}

bool barostat_has_room(const Model *model, const Box *box) {
    return box_least_width(box) > least_width(model);
}

bool accept_box(Model *model, const Box *box, int64_t step, Error *error) {
    if (!barostat_has_room(model, box))
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: %s has shrunk the box to a width of %g, and the cutoff of %g "
            "needs more than twice itself; use a larger system (--replicate) or a shorter cutoff",
            (long long)step, model->protocol.deformations.count ? "the strain" : "the barostat",
            box_least_width(box), model_cutoff(model));
    const Ewald *old = &model->coulomb.ewald;
    Ewald ewald = model->coulomb.method == COULOMB_PME ? ewald_for_box(old, box) : *old;
    double longest = fmax(box->edges[0], fmax(box->edges[1], box->edges[2]));

    /* A gas needs no more points than this, and one that grows for ever would fill the memory. */
    bool is_void =
        memcmp(ewald.points, old->points, sizeof ewald.points) != 0 &&
        ((double)ewald.points[0] * ewald.points[1] * ewald.points[2] > 0x1p24 + 1e3 * (double)model->atoms ||
         !ewald_check_grid(&ewald, &(Error){0}));
    bool is_too_large = is_void || !(longest <= MOST_CUTOFFS_PER_EDGE * model_cutoff(model));
    if (is_too_large && model->settings.barostat.kind == BAROSTAT_NONE)
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: the box has grown to an edge of %g, which is more than a run can hold; strain "
            "it less, or keep the atoms in with walls",
            (long long)step, longest);
    if (is_too_large)
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: the barostat has blown the box up to an edge of %g; the system has boiled "
            "or torn, so raise --pressure or lower the temperature",
            (long long)step, longest);
    model->coulomb.ewald = ewald;
    model->box = *box;
    model->box_has_moved = true;
    return true;
}

/* What accept_box() decides must not depend on the plan. So the device halts a little before any of its
 * thresholds, and the host then judges the very box that crosses one. */
static PlanLimits limits_for(const Plan *plan, const Domain *domain, const Model *model) {
    PlanLimits limits = {.cutoff = plan->skin.cutoff, .skin = plan->skin.length};
    double served[3] = {INFINITY, INFINITY, INFINITY};
    if (model->coulomb.method == COULOMB_PME)
        ewald_longest_vectors(&model->coulomb.ewald, served);
    for (int axis = 0; axis < 3; axis++) {
        double width = box_width(&domain->box, axis),
               longest = fmin(MOST_CUTOFFS_PER_EDGE * model_cutoff(model), served[axis]);
        limits.least_width[axis] = (1 + 1e-6) * fmax(box_width(&domain->narrowest, axis), least_width(model));
        limits.most_width[axis] = (1 + domain->box_tolerance) * width;
        limits.most_length[axis] = (1 - 1e-9) * longest;
    }
    return limits;
}

Plan plan_create(const Md *md, Skin skin, bool balances) {
    return (Plan){.skin = skin,
                  .balances = balances,
                  .balancer = balancer_create(md->domain->total_atoms, md->domain->comm->size)};
}

void make_plan(Plan *plan, const Md *md, const Model *model) {
    Domain *domain = md->domain;
    Device *device = md->device;
    enter_phase(device, PHASE_MIGRATE);
    if (plan->moves_faces)
        balance_faces(&domain->grid, &domain->atoms, domain->comm);
    plan->moves_faces = false;

    Box narrowest = domain_narrowest_box(domain);
    skin_fit(&plan->skin, &narrowest);
    domain_plan(domain, skin_list_radius(&plan->skin, &domain->box), md->forces->lists.term_reach);
    forces_plan(md->forces, skin_max_displacement(&plan->skin));
    md->integrator.plan(md->integrator.self, &md->forces->lists.view);
    couplings_plan(md->couplings, skin_max_displacement(&plan->skin));
    plan->limits = limits_for(plan, domain, model);

    /* A void step may have left a part of its forces and of their sums. */
    atoms_clear_forces(&domain->atoms);
    device->backend->fill(device->state.sums, 0, sizeof(Sum[SUM_COUNT][SUM_STRIPES]));
}

bool plan_could_be_better(Plan *plan, const Md *md, const GlobalStatus *status, int64_t step) {
    plan->moves_faces = plan->balances && balance_is_due(&plan->balancer, md->device, md->domain->comm,
                                                         status->most_atoms, step);
    return skin_retune(&plan->skin, md->domain) || plan->moves_faces;
}
