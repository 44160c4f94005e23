/* The memory behind a rank's AtomArrays. */
#ifndef SLABMD_DOMAIN_ATOMS_H
#define SLABMD_DOMAIN_ATOMS_H

#include "device/device.h"
#include "domain/atom_arrays.h"

typedef struct {
    Device *device;
    AtomArrays arrays;
    bool holds_all; /* there is no other rank */
    int64_t ids;    /* in the whole system; 0 unless terms or constraints name atoms by id */
} Atoms;

/* `kinds` is in the device's memory. */
void atoms_init(Atoms *atoms, Device *device, const KindTraits *kinds, bool holds_all, int64_t ids);

/* Suits the capacity to so many atoms, home and halo. The home atoms stay; the halo does not. */
void atoms_fit(Atoms *atoms, int64_t wanted);

void atoms_clear_forces(Atoms *atoms);

#endif
