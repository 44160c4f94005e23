/* The lists that hold from one rebuild to the next: pairs within reach, listed pairs, bonded terms and
 * constraint groups. */
#ifndef SLABMD_FORCES_LISTS_H
#define SLABMD_FORCES_LISTS_H

#include "domain/domain.h"
#include "forces/pair/pairs.h"
#include "forces/setup/force_field.h"

typedef struct {
    Device *device;
    Reduction *reduction;
    const ForceField *field;
    ForceView view;
    void *pair_list;   /* the back end's */
    double term_reach; /* the halo is at least this wide, if bonded terms have been found to need it */
    Buffer listed, terms, groups, net_forces;
} Lists;

void lists_init(Lists *lists, const ForceField *field, int64_t atoms, Reduction *reduction);
void lists_destroy(Lists *lists);

/* After a void cycle: widens `term_reach` if the census missed terms. Ends the job if it missed what no halo
 * can bring. */
void lists_widen_reach(Lists *lists, const Domain *domain);

/* After domain_plan(). */
void lists_plan(Lists *lists, const Domain *domain);

/* Collective; once the halo is selected. */
void lists_build(Lists *lists);

/* For a launch now. */
static inline ForceView *lists_view(Lists *lists) {
    lists->view.state = lists->device->state;
    return &lists->view;
}

#endif
