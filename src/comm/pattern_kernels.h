/* The contents of test messages (comm/pattern.h). */
#ifndef SLABMD_COMM_PATTERN_KERNELS_H
#define SLABMD_COMM_PATTERN_KERNELS_H

#include "comm/twin_kernels.h"

typedef struct {
    State state;
    Quad *items;
    int count, threads;
    uint32_t seed;
    int32_t *is_wrong;
} PatternArguments;

INLINE Quad pattern_item(const PatternArguments *pattern, int n) {
    uint32_t word = (pattern->seed + (uint32_t)n) * 0x9E3779B1U;
    Quad item = {{(int32_t)word, (int32_t)~word, (int32_t)(word + 1), n}};
    return item;
}

INLINE void write_pattern(const PatternArguments *pattern, int thread) {
    const PatternArguments own = *pattern;
    for (int n = thread; n < own.count; n += own.threads)
        own.items[n] = pattern_item(&own, n);
}

INLINE void check_pattern(const PatternArguments *pattern, int thread) {
    int32_t differences = 0;
    for (int n = thread; n < pattern->count; n += pattern->threads) {
        Quad found = pattern->items[n], right = pattern_item(pattern, n);
        UNROLL
        for (int k = 0; k < 4; k++)
            differences |= found.words[k] ^ right.words[k];
    }
    if (differences)
        *pattern->is_wrong = 1;
}

#define PATTERN_KERNELS(X)                      \
    X(write_pattern, PatternArguments, is_idle) \
    X(check_pattern, PatternArguments, is_idle)
PATTERN_KERNELS(DECLARE_KERNEL)

#endif
