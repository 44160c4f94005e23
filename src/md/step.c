#include "md/step.h"

/* Velocity Verlet is kick, drift, forces, kick. Here the same loop is cut after the drift, so that a step
 * ends just when it is known how far the atoms have moved. One pass over the atoms can then do the kick that
 * finishes this step, and the kick and drift that start the next. Only in between are positions and
 * velocities of the same instant, so a step that has work for that instant takes two passes. */
static void move_atoms(const Md *md, StepWork work) {
    const Integrator *integrator = &md->integrator;
    if (!work.couplings && !work.observes) {
        integrator->integrate(integrator->self, work.finishes, work.starts);
        return;
    }
    if (work.computes)
        integrator->integrate(integrator->self, work.finishes, false);
    if (work.finishes)
        couple(md->couplings, work.couplings, ON_FULL_STEP); /* the thermostat scales the velocities */
    if (work.observes)
        observe(md->observer); /* this is the state that output shows, and that a checkpoint holds */
    if (work.starts) {
        couple(md->couplings, work.couplings, BEFORE_DRIFT); /* the barostat takes the pressure */
        integrator->integrate(integrator->self, false, true);
        couple(md->couplings, work.couplings, AFTER_DRIFT); /* and changes the box */
    }
}

/* A shortcut with the same result, which only a GPU takes, and only for free atoms with pair forces alone. */
static bool moves_with_forces(const Md *md, StepWork work) {
    const Integrator *integrator = &md->integrator;
    return work.computes && work.finishes && work.starts && !work.measures && !work.couplings &&
           integrator->move_with_forces && integrator->move_with_forces(integrator->self, &md->forces->lists);
}

/* The same step serves one rank and many, a CPU and a GPU. It only queues work, and uses no result of that
 * work, so md/runner.c can either call it each time or record it once as a graph. */
void md_step(const Md *md, StepWork work, int offset) {
    Device *device = md->device;
    device_enter_step(device, offset, work.rebuilds, (Measure)work.measures);
    if (work.rebuilds) {
        migrate(&md->domain->migration); /* atoms go to the rank that now owns them, sorted by cell */
        device_fork(device, PME_QUEUE);  /* PME needs no more, so a GPU begins it beside the next two */
        halo_select(&md->domain->halo);  /* which atoms the neighbours will need */
        if (md->integrator.rebuild)      /* only that of coupled constraints has lists of its own */
            md->integrator.rebuild(md->integrator.self);
        lists_build(&md->forces->lists); /* pairs within cutoff + skin, and bonded terms */
    }
    if (!moves_with_forces(md, work)) {
        if (work.computes)
            compute_forces(md->forces); /* export the halo, forces, return the halo's forces */
        if (work.measures)
            add_up_sums(md->reduction, 0, FORCE_SUMS);
        move_atoms(md, work);
    }
    if (work.starts)
        forces_follow_atoms(md->forces); /* virtual sites follow their parents */
    agree_on_status(md->reduction);      /* has any atom, on any rank, moved too far? */
    device_enter_step(device, BETWEEN_STEPS, false, MEASURE_NOTHING);
}
