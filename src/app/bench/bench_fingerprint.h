/* A checksum, with the conditions under which it should recur:
 *
 *     lj-5d41aa-402abc-4b2a76-b9719d911017c592
 *     |  build  |      settings       checksum
 *     workload  machine
 *
 * Bits are comparable only for one build, one kind of processor and one system, so a fingerprint carries a
 * hash of each. If they agree and the checksums do not, some hardware computed wrongly. The rank count is
 * left out on purpose. */
#ifndef SLABMD_APP_BENCH_BENCH_FINGERPRINT_H
#define SLABMD_APP_BENCH_BENCH_FINGERPRINT_H

#include "app/report/outcome.h"

enum { FINGERPRINT_SIZE = 48 };

typedef struct {
    char workload[8];
    uint32_t build, machine, settings;
    uint64_t checksum;
} BenchFingerprint;

/* Collective. `system` tells files apart, and is 0 for a standard workload. */
BenchFingerprint bench_fingerprint_make(const char *workload, uint64_t system, const Outcome *outcome);

void bench_fingerprint_format(const BenchFingerprint *fingerprint, char text[FINGERPRINT_SIZE]);

/* Looks for the workload's fingerprint in a comma-separated list; found->workload stays empty if it has none.
 * False if any part of the list is not a fingerprint. */
bool bench_fingerprint_find(const char *list, const char *workload, BenchFingerprint *found);

/* Why two fingerprints' checksums need not agree, or null if they must. */
const char *bench_fingerprint_obstacle(const BenchFingerprint *a, const BenchFingerprint *b);

#endif
