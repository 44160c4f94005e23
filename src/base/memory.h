/* Host allocation that ends the job when it fails, so callers need not check. Release with free(). */
#ifndef SLABMD_BASE_MEMORY_H
#define SLABMD_BASE_MEMORY_H

#include <stddef.h>

/* Zeroed, and never null, even for a count of 0. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* To 256 bytes, and not zeroed. */
void *allocate_aligned(size_t bytes) __attribute__((returns_nonnull));

/* Keeps the contents; what is added is not zeroed. */
void *reallocate(void *old, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
