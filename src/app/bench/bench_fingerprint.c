#include "app/bench/bench_fingerprint.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "app/report/build.h"
#include "base/hash.h"
#include "comm/comm.h"

enum { SHOWN_BITS = 0xFFFFFF };

static uint64_t hash_part(uint64_t hash, FILE *file, size_t start, size_t end) {
    char block[4096];
    if (start >= end || fseek(file, (long)start, SEEK_SET) != 0)
        return hash;
    for (size_t left = end - start, bytes = 1; left > 0 && bytes > 0; left -= bytes) {
        bytes = fread(block, 1, left < sizeof block ? left : sizeof block, file);
        hash = hash_bytes(hash, block, bytes);
    }
    return hash;
}

/* Any change of source or compiler may change the rounding, so the program's own code and data are hashed,
 * where its file is found: the parts that are loaded into memory, without the headers, which `strip` alters.
 */
static uint64_t hash_build(void) {
    uint64_t hash = hash_text(0, SLABMD_VERSION BUILD_COMPILER SLABMD_CFLAGS);
    FILE *program = fopen("/proc/self/exe", "rb");
    if (!program)
        return hash;
    const ElfW(Phdr) *parts = (const void *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM), headers = sizeof(ElfW(Ehdr)) + count * sizeof *parts;
    for (const ElfW(Phdr) *part = parts; part < parts + count; part++)
        if (part->p_type == PT_LOAD)
            hash = hash_part(hash, program, part->p_offset > headers ? part->p_offset : headers,
                             part->p_offset + part->p_filesz);
    fclose(program);
    return hash;
}

/* Each kind of device counts once, however many ranks have it. AVX2 and AVX-512 give the same bits on any
 * processor, but FFTW chooses its own code for each. */
static uint64_t hash_machine(const Outcome *outcome) {
    bool has_avx = strncmp(outcome->machine->isa, "avx", 3) == 0;
    uint64_t hash =
        hash_text(hash_text(0, outcome->machine->backend), has_avx ? "avx" : outcome->machine->isa);
    if (has_avx && outcome->model->coulomb.method != COULOMB_PME)
        return hash;
    for (int rank = 0; rank < outcome->ranks; rank++) {
        int first = 0;
        while (strcmp(outcome->records[first].seat.device, outcome->records[rank].seat.device) != 0)
            first++;
        if (first == rank)
            hash += hash_text(0, outcome->records[rank].seat.device);
    }
    return hash;
}

BenchFingerprint bench_fingerprint_make(const char *workload, uint64_t system, const Outcome *outcome) {
    const Comm *comm = outcome->machine->comm;
    const Model *model = outcome->model;
    char settings[160];
    snprintf(settings, sizeof settings, "%" PRId64 " atoms, %" PRId64 " steps, box %g %g %g", model->atoms,
             outcome->last_row.step, model->box.edges[0], model->box.edges[1], model->box.edges[2]);
    BenchFingerprint fingerprint = {.build = comm->rank == 0 ? hash_build() & SHOWN_BITS : 0,
                                    .machine = hash_machine(outcome) & SHOWN_BITS,
                                    .settings = hash_text(system, settings) & SHOWN_BITS,
                                    .checksum = outcome->checksum};
    comm_broadcast(comm, &fingerprint.build, sizeof fingerprint.build, 0);
    snprintf(fingerprint.workload, sizeof fingerprint.workload, "%s", workload);
    return fingerprint;
}

void bench_fingerprint_format(const BenchFingerprint *fingerprint, char text[FINGERPRINT_SIZE]) {
    snprintf(text, FINGERPRINT_SIZE, "%s-%06" PRIx32 "-%06" PRIx32 "-%06" PRIx32 "-%016" PRIx64,
             fingerprint->workload, fingerprint->build & SHOWN_BITS, fingerprint->machine & SHOWN_BITS,
             fingerprint->settings & SHOWN_BITS, fingerprint->checksum);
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

bool bench_fingerprint_find(const char *list, const char *workload, BenchFingerprint *found) {
    *found = (BenchFingerprint){0};
    do {
        BenchFingerprint fingerprint = {0};
        size_t length = strspn(list, "abcdefghijklmnopqrstuvwxyz");
        if (length == 0 || length >= sizeof fingerprint.workload)
            return false;
        memcpy(fingerprint.workload, list, length);
        list += length;
        uint64_t build = 0, machine = 0, settings = 0;
        if (!read_part(&list, 6, &build) || !read_part(&list, 6, &machine) ||
            !read_part(&list, 6, &settings) || !read_part(&list, 16, &fingerprint.checksum) ||
            (*list != ',' && *list != '\0'))
            return false;
        fingerprint.build = build;
        fingerprint.machine = machine;
        fingerprint.settings = settings;
        if (strcmp(fingerprint.workload, workload) == 0)
            *found = fingerprint;
    } while (*list++);
    return true;
}

const char *bench_fingerprint_obstacle(const BenchFingerprint *a, const BenchFingerprint *b) {
    if (a->build != b->build)
        return "it comes from another build of slabmd";
    if (a->machine != b->machine)
        return "it comes from another back end, instruction set or kind of processor";
    if (a->settings != b->settings)
        return "it comes from another system, box or number of steps";
    return NULL;
}
