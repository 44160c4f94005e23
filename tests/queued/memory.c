/* The card's memory is one large sparse file, which other processes can map. No address is used twice. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "comm/launcher.h"
#include "queued.h"

enum { PAGE = 1 << 16, FENCE = 256, GARBAGE = 0xA5, MOST_GARBAGE = 1 << 17, MOST_REGIONS = 4096 };
static const size_t CARD_BYTES = (size_t)1 << 36;

typedef enum { OWN, PEERS, PINNED } Place;

typedef struct {
    char *data;
    size_t bytes;
    Place where;
} Region;

static struct {
    int file, unlocked;
    char *base;
    size_t used;
    Region regions[MOST_REGIONS];
    int count;
} card;

static void require(bool holds, const char *what) {
    if (!holds)
        fail_machine("queued back end: %s", what);
}

static void *add_region(char *data, size_t bytes, Place where) {
    require(card.count < MOST_REGIONS, "too many allocations");
    card.regions[card.count++] = (Region){data, bytes, where};
    return data;
}

static Region *region_of(const void *memory) {
    for (Region *region = card.regions; region < card.regions + card.count; region++)
        if ((uintptr_t)memory - (uintptr_t)region->data < region->bytes + !region->bytes)
            return region;
    return NULL;
}

static Region remove_region(const void *memory, Place where) {
    Region *found = region_of(memory);
    require(found && found->data == memory && found->where == where, "release of what was not allocated");
    Region region = *found;
    *found = card.regions[--card.count];
    return region;
}

bool is_on_card(const void *memory) {
    const Region *region = region_of(memory);
    return region && region->where != PINNED;
}

bool is_pageable(const void *memory) {
    return !region_of(memory);
}

/* A GPU-aware MPI reads the card at any time. */
static void protect(int access) {
    if (card.used && !getenv("SLABMD_GPU_AWARE_MPI"))
        require(mprotect(card.base, card.used, access) == 0, "mprotect failed");
}

void unlock_card(void) {
    if (card.unlocked++ == 0)
        protect(PROT_READ | PROT_WRITE);
}

void lock_card(void) {
    if (--card.unlocked == 0)
        protect(PROT_NONE);
}

static size_t with_fence(size_t bytes) {
    return (bytes + FENCE + PAGE - 1) / PAGE * PAGE;
}

void *card_allocate(size_t bytes) {
    refuse_in_graph("an allocation");
    if (!card.base) {
        card.file = memfd_create("card", 0);
        require(card.file >= 0 && ftruncate(card.file, (off_t)CARD_BYTES) == 0, "no file for the card");
        card.base = mmap(NULL, CARD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, card.file, 0);
        require(card.base != MAP_FAILED, "cannot map the card");
    }
    char *data = card.base + card.used;
    card.used += with_fence(bytes);
    require(card.used <= CARD_BYTES, "out of GPU memory");
    memset(data, GARBAGE, bytes < MOST_GARBAGE ? bytes : MOST_GARBAGE); /* new memory need not be zero */
    memset(data + bytes, GARBAGE, FENCE);
    if (!card.unlocked)
        protect(PROT_NONE);
    return add_region(data, bytes, OWN);
}

void card_release(void *memory) {
    finish_all_queues();
    Region region = remove_region(memory, OWN);
    unsigned char fence[FENCE];
    off_t offset = region.data - card.base;
    require(pread(card.file, fence, FENCE, offset + (off_t)region.bytes) == FENCE, "cannot read the card");
    for (int n = 0; n < FENCE; n++)
        require(fence[n] == GARBAGE, "something was stored beyond the end of an allocation");
    require(fallocate(card.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
                      (off_t)with_fence(region.bytes)) == 0,
            "cannot give memory back");
}

void *pinned_allocate(size_t bytes) {
    refuse_in_graph("an allocation");
    return add_region(memset(allocate_aligned(bytes + 1), GARBAGE, bytes), bytes, PINNED);
}

void pinned_release(void *memory) {
    finish_all_queues();
    free(remove_region(memory, PINNED).data);
}

/* ---- Sharing ---- */

typedef struct {
    int process, file, rank;
    size_t offset, bytes;
} Handle;

static void *create_shared(size_t bytes, ShareHandle *handle) {
    char *memory = card_allocate(bytes);
    Handle made = {getpid(), card.file, launcher_node_rank(), memory - card.base, bytes};
    memcpy(handle, &made, sizeof made);
    return memory;
}

static void destroy_shared(void *memory, const ShareHandle *handle) {
    (void)handle;
    card_release(memory);
}

/* Whether the variable, as R:S, names this rank and the owner of some memory. */
static bool names_link(const char *variable, int owner) {
    const char *given = getenv(variable);
    char link[32];
    snprintf(link, sizeof link, "%d:%d", launcher_node_rank(), owner);
    return given && strcmp(given, link) == 0;
}

static void *open_shared(const ShareHandle *handle) {
    Handle given;
    char path[64];
    memcpy(&given, handle, sizeof given);
    require(given.process != getpid(), "a process cannot open its own handle");
    snprintf(path, sizeof path, "/proc/%d/fd/%d", given.process, given.file);
    int file = names_link("QUEUED_UNREACHABLE", given.rank) ? -1 : open(path, O_RDWR);
    if (file < 0)
        return NULL;
    int sharing = names_link("QUEUED_UNHEARD", given.rank) ? MAP_PRIVATE : MAP_SHARED;
    char *data = mmap(NULL, given.bytes, PROT_READ | PROT_WRITE, sharing, file, (off_t)given.offset);
    close(file);
    return data == MAP_FAILED ? NULL : add_region(data, given.bytes, PEERS);
}

static void close_shared(void *memory, const ShareHandle *handle) {
    (void)handle;
    Region region = remove_region(memory, PEERS);
    require(munmap(region.data, region.bytes) == 0, "cannot unmap a peer's memory");
}

const Sharing card_sharing = {create_shared, destroy_shared, open_shared, close_shared};
