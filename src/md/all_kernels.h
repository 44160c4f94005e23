/* The definitions of the kernels of device/kernels.h, for a back end to wrap. */
#ifndef SLABMD_MD_ALL_KERNELS_H
#define SLABMD_MD_ALL_KERNELS_H

#include "comm/message_kernels.h"
#include "device/kernels.h"
#include "domain/balance_kernels.h"
#include "domain/collect_kernels.h"
#include "domain/halo_kernels.h"
#include "domain/migrate_kernels.h"
#include "forces/bonded/term_kernels.h"
#include "forces/external/restraint_kernels.h"
#include "forces/list_kernels.h"
#include "forces/pair/pair_kernels.h"
#include "forces/pme/grid_kernels.h"
#include "forces/pme/pme_kernels.h"
#include "forces/sites/site_kernels.h"
#include "forces/tables/tabulated_kernels.h"
#include "md/couple/barostat_kernels.h"
#include "md/couple/bussi_kernels.h"
#include "md/cycle_kernels.h"
#include "md/integrate/fire_kernels.h"
#include "md/integrate/verlet_kernels.h"
#include "md/observe/motion_kernels.h"
#include "md/observe/pressure_kernels.h"

#endif
