#include "md/step.h"

/* The same step serves one rank and many, a CPU and a GPU. It only queues work and never asks how that work
 * turned out, so md/runner.c can either call it each time or record it once as a graph. */
void md_step(const Md *md, int age) {
    md->device->state.age = age;

    if (age == 0) {                         /* a rebuild */
        migrate(&md->domain->migration);    /* atoms go to the rank that now owns them, sorted by cell */
        device_fork(md->device, PME_QUEUE); /* PME needs no more, so a GPU begins it beside the next two */
        halo_select(&md->domain->halo);     /* which atoms the neighbours will need */
        lists_build(&md->forces->lists);    /* pairs within cutoff + skin, and bonded terms */
    }
    compute_forces(md->forces);                    /* export the halo, forces, return the halo's forces */
    md->integrator.integrate(md->integrator.self); /* kick; then the next step's kick and drift */
    forces_follow_atoms(md->forces);               /* virtual sites follow their parents */
    agree_on_status(md->reduction);                /* has any atom, on any rank, moved too far? */

    md->device->state.age = BETWEEN_STEPS;
}
