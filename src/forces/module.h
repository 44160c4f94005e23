/* What a kind of force must offer. A module rounds each of its forces to whole quanta and adds it to the
 * atom's, so modules can run in any order, or side by side. In a step whose State says `measures`, it also
 * adds up its energy and its virial, and its forces must be the same to the bit as in any other step. */
#ifndef SLABMD_FORCES_MODULE_H
#define SLABMD_FORCES_MODULE_H

#include "base/memory.h"
#include "forces/lists.h"

/* The points in compute_forces() at which a module can queue work. */
typedef enum {
    STAGE_FIRST,     /* the halo's positions have just left */
    STAGE_HOME,      /* they are on their way, so only home atoms are there to work on */
    STAGE_HALO,      /* they have come. This is the stage for a force that is in no hurry */
    STAGE_RETURNING, /* the halo's forces are on their way back, so only home atoms may get more */
    STAGE_COMPLETE,  /* every home atom has its whole force */
    FORCE_STAGES
} ForceStage;

/* What a module may keep pointers to. The model's box and PME grid follow the run. */
typedef struct {
    Device *device;
    Reduction *reduction;
    const Model *model;
    const ForceField *field;
    Domain *domain;
    Lists *lists;
} ForceContext;

/* All calls are collective, and all but create() may be null. */
typedef struct {
    /* Returns the module's data, or null if the system has no such force. The data is released by free(). */
    void *(*create)(const ForceContext *context);
    void (*destroy)(void *self); /* before that */

    /* The atoms' arrays have moved, and until the next rebuild no atom will go farther than this. */
    void (*plan)(void *self, double max_displacement);

    void (*stages[FORCE_STAGES])(void *self);
    void (*follow_atoms)(void *self); /* after the integrator has moved them */
    void (*follow_box)(void *self);   /* after a barostat has changed it */
} ForceModule;

/* For a module that needs no data but the context. */
static inline void *copy_of_context(const ForceContext *context) {
    ForceContext *copy = allocate(1, sizeof *copy);
    *copy = *context;
    return copy;
}

#endif
