/* The box, cut into one slab a rank, and the migration of atoms to the slab that owns them.
 *
 * Heights are coarse coordinates, from 0 to BOX_HEIGHT. Rank r owns the atoms whose home z is from faces[r]
 * up to faces[r + 1]. Slabs need only one exchange where a grid of boxes needs three, but their surface does
 * not shrink as ranks are added: docs/performance.md shows where that starts to hurt. */
#ifndef SLABMD_DOMAIN_SLABS_H
#define SLABMD_DOMAIN_SLABS_H

#include "domain/channel.h"
#include "domain/sorter.h"

#define BOX_HEIGHT ((int64_t)1 << 32)

typedef struct {
    int64_t *faces; /* [ranks + 1], alike on all ranks */
    Sorter sorter;
    Channel *channel;
    Buffer leaving, arrived; /* Atom records */
    int *sent, *received;    /* atoms to and from each rank, in the last migration */
} Slabs;

void slabs_init(Slabs *slabs, Device *device, Transport transport);
void slabs_destroy(Slabs *slabs);

/* Moves the faces so that each slab holds as many atoms as the next. Home z must be fresh. */
void slabs_balance(Slabs *slabs);

/* Sends every home atom to the rank whose bin holds its key. Returns how many have `arrived`. */
int slabs_migrate(Slabs *slabs, SortKey key, const int64_t *edges);

/* Which of `count` equal layers of the box a slab reaches, with its margins. The range may wrap. */
Range slab_layers(const Slabs *slabs, int rank, int64_t below, int64_t above, int count);

#endif
