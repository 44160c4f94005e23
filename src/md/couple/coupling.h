/* A coupling acts on the whole system every so many steps: a thermostat, the barostat, the removal of drift.
 * It only queues kernels, so the device never waits for it. What it must remember across a restart goes into
 * the History (physics/history.h). A new one is a function like those below, called in md/couple/couplings.c.
 */
#ifndef SLABMD_MD_COUPLE_COUPLING_H
#define SLABMD_MD_COUPLE_COUPLING_H

#include "forces/forces.h"
#include "md/integrate/verlet.h"

/* The points in md_step() at which a coupling can act. A checkpoint lies between the first and the second. */
typedef enum {
    ON_FULL_STEP, /* the velocities are of the positions' instant */
    BEFORE_DRIFT, /* they still are, and the forces are still there */
    AFTER_DRIFT,  /* the positions are the next step's */
    COUPLING_POINTS
} CouplingPoint;

typedef struct {
    int64_t period, phase; /* it is due where the step's number modulo the period is the phase */
    bool needs_virial;     /* those steps then measure */
    void (*act[COUPLING_POINTS])(void *self); /* any may be null */
    void *self;
    /* May be null. It follows each new plan (md/plan.h), and is told how far an atom may then move between
     * rebuilds. */
    void (*plan)(void *self, double max_displacement);
} Coupling;

enum { MOST_COUPLINGS = 16 };

typedef struct {
    /* What couplings work with. */
    const Model *model;
    Device *device;
    Reduction *reduction;
    Forces *forces;
    const VerletArguments *bodies; /* for md/integrate/bodies.h; these change with each plan */
    struct Clusters *clusters;     /* for md/clusters/clusters.h */

    Coupling list[MOST_COUPLINGS]; /* in the order in which they act */
    int count;
    void *owned[MOST_COUPLINGS];
    int owned_count;
} Couplings;

/* Makes those that the model's settings ask for. */
void couplings_init(Couplings *couplings, const Model *model, Forces *forces, const Verlet *verlet);
void couplings_destroy(Couplings *couplings);

/* Collective. `due` has a bit for each coupling of the list. */
void couple(const Couplings *couplings, unsigned due, CouplingPoint point);

void couplings_plan(const Couplings *couplings, double max_displacement); /* collective */

/* For the modules: zeroed memory that lasts as long as the couplings do, and a place in the list. */
static inline void *couplings_allocate(Couplings *couplings, size_t bytes) {
    return couplings->owned[couplings->owned_count++] = allocate(1, bytes);
}

static inline void couplings_add(Couplings *couplings, Coupling coupling) {
    couplings->list[couplings->count++] = coupling;
}

/* Each adds nothing unless the model asks for it. */
void add_deformation(Couplings *couplings);
void add_barostat(Couplings *couplings);
void add_drift_removal(Couplings *couplings);
void add_bussi_thermostat(Couplings *couplings);
void add_boundary_watch(Couplings *couplings);

#endif
