/* The halo's messages on an ordinary step: coordinates out and forces back, through stored indices. */
#ifndef SLABMD_KERNELS_MESSAGES_H
#define SLABMD_KERNELS_MESSAGES_H

#include "kernels/kernels.h"
#include "kernels/shared.h"

INLINE void pack_positions(const View *view, const MessageArguments *halo, int n) {
    Site site = view->site[halo->indices[n]];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        ((uint32_t *)halo->message)[3 * (size_t)n + axis] = site.at[axis];
}

INLINE void unpack_positions(const View *view, const MessageArguments *halo, int n) {
    int i = halo->indices[n];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        view->site[i].at[axis] = ((const uint32_t *)halo->message)[3 * (size_t)n + axis];
    clear_force(view, i);
}

INLINE void pack_forces(const View *view, const MessageArguments *halo, int n) {
    ((Quanta *)halo->message)[n] = force_on(view, halo->indices[n]);
}

INLINE void unpack_forces(const View *view, const MessageArguments *halo, int n) {
    add_force(view, halo->indices[n], ((const Quanta *)halo->message)[n]);
}

#endif
