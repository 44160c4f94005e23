/* The host's plan: the skin, the faces of the blocks, the size of every buffer, and the boxes that all this
 * holds for. None of it changes a result. All ranks see the same reports, so they plan anew at the same step.
 */
#ifndef SLABMD_MD_PLAN_H
#define SLABMD_MD_PLAN_H

#include "domain/balance.h"
#include "md/segment_kernels.h"
#include "md/skin.h"
#include "md/step.h"

typedef struct {
    Skin skin;
    Balancer balancer;
    bool balances;
    bool moves_faces; /* in the next plan */
    PlanLimits limits;
} Plan;

Plan plan_create(const Md *md, Skin skin, bool balances);

/* Collective, while the device is at rest. Sizes everything anew and clears the forces. A rebuild must
 * follow. */
void make_plan(Plan *plan, const Md *md, const Model *model);

/* At the end of a cycle: whether another skin or other faces would be worth a new plan. */
bool plan_could_be_better(Plan *plan, const Md *md, const GlobalStatus *status, int64_t step);

/* Gives the model a box that a barostat has led to, and the PME grid that it needs. False, with
 * STATUS_UNSOUND, if the run cannot go on in it. */
bool accept_box(Model *model, const Box *box, int64_t step, Error *error);

/* Whether the box is more than two cutoffs wide, and by more than rounding. */
bool barostat_has_room(const Model *model, const Box *box);

#endif
