/* Coupled constraints: all that form neither a star nor a lone triangle. A system without them runs nothing
 * in this folder, and a reader of the core can skip it.
 *
 * The atoms of a cluster migrate one by one, so a cluster may lie on any number of ranks, or join itself
 * through the periodic box. Velocity Verlet leaves them to this module. To all other code they are free
 * atoms, on which a net force acts that stretches no constraint (md/integrate/bodies.h). Where such code has
 * moved them or changed their velocities, it calls a function below to mend that.
 *
 *     pieces.h           cuts the clusters into pieces, once
 *     pattern.h          a piece's matrix, and the steps that solve it
 *     routes.h           gives each piece to a rank, with each plan
 *     cluster_kernels.h  brings the atoms to the pieces, and the results back
 *     solver.h, jobs.h   the work on one piece */
#ifndef SLABMD_MD_CLUSTERS_CLUSTERS_H
#define SLABMD_MD_CLUSTERS_CLUSTERS_H

#include "md/clusters/routes.h"
#include "md/integrate/fire.h"

typedef struct Clusters {
    Device *device;
    const Verlet *verlet;
    const Fire *fire; /* null in dynamics */
    Integrator inner; /* for all other atoms */
    Pieces pieces;
    Routes routes;
} Clusters;

/* All calls are collective, and do nothing if `clusters` is null. */

/* Takes over the pieces, and returns null if there are none. Otherwise it wraps the integrator, which is that
 * of `fire` unless this is null. */
Clusters *clusters_create(Pieces *pieces, Domain *domain, const Verlet *verlet, const Fire *fire,
                          Integrator *integrator);
void clusters_destroy(Clusters *clusters);

/* Adds the virial of the constraint forces to the first so many parts of a tensor of sums. add_up_sums() must
 * follow. */
void clusters_add_virial(Clusters *clusters, int first_sum, int parts);

void clusters_follow_box(Clusters *clusters);         /* after it has been strained */
void clusters_project_velocities(Clusters *clusters); /* after random ones have been added */

#endif
