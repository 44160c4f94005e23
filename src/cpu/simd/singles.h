/* What is computed one pair at a time, apart from the files in which a Real is a vector. */
#ifndef SLABMD_CPU_SIMD_SINGLES_H
#define SLABMD_CPU_SIMD_SINGLES_H

#include "cpu/cpu.h"

typedef struct {
    int32_t atom;
    Link link;
} OwnLink;

/* The links that this rank computes, each once. The shared list has each at both its atoms, and to skip half
 * of them at every step would cost many mispredicted branches. */
typedef struct {
    OwnLink *links;
    int count, capacity;
} OwnLinks;

void PER_ISA(add_strong_pair)(const View *view, int i, int j, float strength);

/* After the kernel list_links. */
void PER_ISA(list_own_links)(OwnLinks *own, const View *view);
void PER_ISA(add_link_forces)(const OwnLinks *own, const View *shared);

#endif
