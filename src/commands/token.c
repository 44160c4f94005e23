#include "commands/token.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "domain/comm.h"
#include "io/build.h"

enum { SHOWN_BITS = 0xFFFFFF };

static const uint32_t empty_hash = 2166136261U;

/* FNV-1a. */
static uint32_t hash_bytes(uint32_t hash, const void *data, size_t bytes) {
    for (size_t n = 0; n < bytes; n++)
        hash = (hash ^ ((const unsigned char *)data)[n]) * 16777619U;
    return hash;
}

static uint32_t hash_text(uint32_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text) + 1);
}

/* Any change of source or compiler may change the rounding, so the program's own file is hashed, where it is
 * found. */
static uint32_t hash_build(void) {
    uint32_t hash = hash_text(empty_hash, SLABMD_VERSION BUILD_COMPILER SLABMD_CFLAGS);
    FILE *program = fopen("/proc/self/exe", "rb");
    if (!program)
        return hash;
    char block[4096];
    for (size_t bytes = 0; (bytes = fread(block, 1, sizeof block, program)) > 0;)
        hash = hash_bytes(hash, block, bytes);
    fclose(program);
    return hash;
}

/* Each kind of device counts once, however many ranks have it. */
static uint32_t hash_machine(const Outcome *outcome) {
    uint32_t hash = hash_text(hash_text(empty_hash, outcome->machine->backend), outcome->machine->isa);
    for (int rank = 0; rank < outcome->ranks; rank++) {
        int first = 0;
        while (strcmp(outcome->records[first].device, outcome->records[rank].device) != 0)
            first++;
        if (first == rank)
            hash += hash_text(empty_hash, outcome->records[rank].device);
    }
    return hash;
}

Token token_make(const char *workload, const Outcome *outcome) {
    const Model *model = outcome->model;
    char settings[128];
    snprintf(settings, sizeof settings, "%" PRId64 " atoms, %" PRId64 " steps, height %g", model->atoms,
             outcome->last_row.step, model->box.edges[2]);
    Token token = {.build = comm_rank() == 0 ? hash_build() & SHOWN_BITS : 0,
                   .machine = hash_machine(outcome) & SHOWN_BITS,
                   .settings = hash_text(empty_hash, settings) & SHOWN_BITS,
                   .checksum = outcome->checksum};
    comm_broadcast(&token.build, sizeof token.build, 0);
    snprintf(token.workload, sizeof token.workload, "%s", workload);
    return token;
}

void token_format(const Token *token, char text[TOKEN_SIZE]) {
    snprintf(text, TOKEN_SIZE, "%s-%06" PRIx32 "-%06" PRIx32 "-%06" PRIx32 "-%016" PRIx64, token->workload,
             token->build & SHOWN_BITS, token->machine & SHOWN_BITS, token->settings & SHOWN_BITS,
             token->checksum);
}

static bool read_part(const char **text, size_t digits, uint64_t *value) {
    if (**text != '-' || strspn(*text + 1, "0123456789abcdef") != digits)
        return false;
    char part[17];
    snprintf(part, sizeof part, "%.*s", (int)digits, *text + 1);
    *value = strtoull(part, NULL, 16);
    *text += 1 + digits;
    return true;
}

bool token_find(const char *list, const char *workload, Token *found) {
    *found = (Token){0};
    do {
        Token token = {0};
        size_t length = strspn(list, "abcdefghijklmnopqrstuvwxyz");
        if (length == 0 || length >= sizeof token.workload)
            return false;
        memcpy(token.workload, list, length);
        list += length;
        uint64_t build = 0, machine = 0, settings = 0;
        if (!read_part(&list, 6, &build) || !read_part(&list, 6, &machine) ||
            !read_part(&list, 6, &settings) || !read_part(&list, 16, &token.checksum) ||
            (*list != ',' && *list != '\0'))
            return false;
        token.build = build;
        token.machine = machine;
        token.settings = settings;
        if (strcmp(token.workload, workload) == 0)
            *found = token;
    } while (*list++);
    return true;
}

const char *token_obstacle(const Token *a, const Token *b) {
    if (a->build != b->build)
        return "it comes from another build of slabmd";
    if (a->machine != b->machine)
        return "it comes from another back end, instruction set or kind of processor";
    if (a->settings != b->settings)
        return "it comes from another number of atoms or of steps";
    return NULL;
}
