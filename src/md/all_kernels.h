/* All tables of shared kernels (device/kernels.h), for a back end to wrap. */
#ifndef SLABMD_MD_ALL_KERNELS_H
#define SLABMD_MD_ALL_KERNELS_H

#include "comm/pattern_kernels.h"
#include "comm/reduction_kernels.h"
#include "device/kernels.h"
#include "domain/balance_kernels.h"
#include "domain/collect_kernels.h"
#include "domain/halo_kernels.h"
#include "domain/migrate_kernels.h"
#include "forces/list_kernels.h"
#include "forces/modules.h"
#include "md/clusters/cluster_kernels.h"
#include "md/couple/barostat_kernels.h"
#include "md/couple/boundary_kernels.h"
#include "md/couple/bussi_kernels.h"
#include "md/couple/deform_kernels.h"
#include "md/couple/drift_kernels.h"
#include "md/couple/guide_kernels.h"
#include "md/integrate/fire_kernels.h"
#include "md/integrate/verlet_kernels.h"
#include "md/observe/observer_kernels.h"
#include "md/observe/sampler_kernels.h"
#include "md/segment_kernels.h"
#include "md/start_kernels.h"

#define KERNELS(X)       \
    DEVICE_KERNELS(X)    \
    SIGNAL_KERNELS(X)    \
    TWIN_KERNELS(X)      \
    REDUCTION_KERNELS(X) \
    PATTERN_KERNELS(X)   \
    BALANCE_KERNELS(X)   \
    COLLECT_KERNELS(X)   \
    HALO_KERNELS(X)      \
    MIGRATE_KERNELS(X)   \
    LIST_KERNELS(X)      \
    FORCE_KERNELS(X)     \
    VERLET_KERNELS(X)    \
    FIRE_KERNELS(X)      \
    CLUSTER_KERNELS(X)   \
    RESCALING_KERNELS(X) \
    BUSSI_KERNELS(X)     \
    DRIFT_KERNELS(X)     \
    PART_KERNELS(X)      \
    STRAIN_KERNELS(X)    \
    DEFORM_KERNELS(X)    \
    BOUNDARY_KERNELS(X)  \
    GUIDE_KERNELS(X)     \
    BAROSTAT_KERNELS(X)  \
    OBSERVER_KERNELS(X)  \
    SAMPLER_KERNELS(X)   \
    SEGMENT_KERNELS(X)   \
    START_KERNELS(X)

#define KERNEL_NUMBER(name) kernel_number_##name
#define NUMBER_KERNEL(name, Arguments, idle) KERNEL_NUMBER(name),
enum { KERNELS(NUMBER_KERNEL) KERNEL_COUNT };

#endif
