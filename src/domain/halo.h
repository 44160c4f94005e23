/* The one-sided halo. A rank sends the atoms near its lower face down, imports atoms from above, computes
 * what spans its upper face, and sends the forces on the imported atoms back up.
 *
 *                   |  rank r - 2  | rank r - 1 |  rank r            |        z ->
 *     halo of r - 1                             |......width.....|           pulse 1 of rank r
 *     halo of r - 2                |......width.....|                        pulse 2 of rank r
 *
 * A slab thinner than the halo is bridged by further pulses, sent directly. The atoms to send are sorted by
 * depth, so that every pulse is a prefix of one buffer. */
#ifndef SLABMD_DOMAIN_HALO_H
#define SLABMD_DOMAIN_HALO_H

#include "domain/slabs.h"

enum { COORDINATE_BYTES = 3 * sizeof(uint32_t) };

typedef struct {
    int peer, count;
} Pulse;

typedef struct {
    Pulse *pulses; /* nearest rank first */
    int count;
    int atoms; /* in all pulses */
} Pulses;

typedef struct {
    Device *device;
    Slabs *slabs;
    int64_t width; /* in coarse steps */
    Pulses down, up;
    Buffer exported, imported; /* local indices, in the order of the messages */
    Buffer lower, upper;       /* messages to and from the ranks below, and above */
    Channel *coordinates, *forces;
    Requests *counts;
} Halo;

void halo_init(Halo *halo, Slabs *slabs, Transport transport);
void halo_destroy(Halo *halo);

/* On a rebuild, once home atoms are placed: chooses the halo, sends whole records, and places those that
 * arrive. If the per-atom arrays cannot hold `up.atoms` more, they are not placed, and it returns false. */
bool halo_import(Halo *halo);

/* On other steps. Between start and finish, work may read home atoms only. */
void halo_start_export(Halo *halo);
void halo_finish_export(Halo *halo);

/* On every step. Between start and finish, work may add to the forces of home atoms only. */
void halo_start_return(Halo *halo);
void halo_finish_return(Halo *halo);

#endif
