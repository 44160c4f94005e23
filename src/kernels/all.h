/* The definitions of all shared kernels, for a back end to wrap. */
#ifndef SLABMD_KERNELS_ALL_H
#define SLABMD_KERNELS_ALL_H

#include "kernels/lists.h"
#include "kernels/measure.h"
#include "kernels/mesh.h"
#include "kernels/messages.h"
#include "kernels/move.h"
#include "kernels/sort.h"
#include "kernels/terms.h"

#endif
