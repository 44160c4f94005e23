/* Each operation of the CPU back end, turned into a task; and the card that device/gpu.h asks for. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "comm/launcher.h"
#include "cpu/cpu.h"
#include "device/gpu.h"
#include "forces/pair/pairs.h"
#include "forces/pme/pme_kernels.h"
#include "forces/tables/table_view.h"
#include "md/clusters/cluster_kernels.h"
#include "queued.h"

enum { FULL_EVERY = 7 }; /* of the builds of a tight pair list */

static const Backend *cpu;
static struct { int graphs, builds, full, rests; } counts;

static int own_rank(void) {
    return greater(launcher_node_rank(), 0);
}

static bool is_tight(void) {
    const char *who = getenv("QUEUED_TIGHT");
    return who && (strcmp(who, "all") == 0 || strtol(who, NULL, 10) == own_rank());
}

void note_rest(void) {
    counts.rests++;
}

void note_graph_run(void) {
    char *order = getenv("QUEUED_SIGNAL");
    counts.graphs++;
    if (!order || strtol(order, &order, 10) != own_rank() || !*order)
        return;
    int number = (int)strtol(order + 1, &order, 10);
    if (*order && strtol(order + 1, NULL, 10) == counts.graphs)
        raise(number);
}

static void print_counts(void) {
    printf("queued: rank %d ran %d graphs and was full %d times\n", own_rank(), counts.graphs, counts.full);
    printf("queued: rank %d came to rest %d times\n", own_rank(), counts.rests);
}

/* The arguments of any operation. `data` is a copy of what the caller may change once the call returns. */
typedef struct {
    void *self, *to;
    const void *from;
    size_t bytes;
    int number, count;
    void *more;
    _Alignas(64) char data[];
} Call;

static void later(Operation *operation, Call call, const void *data, size_t bytes) {
    Call *whole = allocate_aligned(sizeof call + bytes);
    *whole = call;
    if (bytes)
        memcpy(whole->data, data, bytes);
    enqueue(operation, whole, sizeof call + bytes);
    free(whole);
}

/* Defines an Operation whose body sees its `call`. */
#define OPERATION(name, body)           \
    static void name(void *arguments) { \
        Call *call = arguments;         \
        body;                           \
    }

/* ---- Memory and the shared kernels ---- */

OPERATION(run_copy, cpu->copy(call->to, call->from ? call->from : call->data, call->bytes))
OPERATION(run_fill, cpu->fill(call->to, call->number, call->bytes))
OPERATION(run_scan, cpu->scan(call->to, call->count, call->more))

/* As with cudaMemcpyAsync, pageable memory is read or written before the call returns. */
static void copy(void *to, const void *from, size_t bytes) {
    if (!bytes)
        return;
    if (is_pageable(to) || is_pageable(from))
        refuse_in_graph("a copy with pageable memory");
    if (is_pageable(from))
        later(run_copy, (Call){.to = to, .bytes = bytes}, from, bytes);
    else
        later(run_copy, (Call){.to = to, .from = from, .bytes = bytes}, NULL, 0);
    if (is_pageable(to))
        finish_queue();
}

static void fill(void *memory, int byte, size_t bytes) {
    if (bytes && !(is_on_card(memory) && is_on_card((char *)memory + bytes - 1)))
        fail_machine("queued back end: a fill of memory that is not the card's");
    later(run_fill, (Call){.to = memory, .number = byte, .bytes = bytes}, NULL, 0);
}

static void run_kernel(void *arguments) {
    Call *call = arguments;
    cpu->launch(call->number, call->data, call->bytes, call->count);
}

static void launch(int kernel, const void *arguments, size_t bytes, int count) {
    if (bytes > 4096 - sizeof count)
        fail_machine("queued back end: the arguments of kernel %d are too long for CUDA", kernel);
    later(run_kernel, (Call){.number = kernel, .bytes = bytes, .count = count}, arguments, bytes);
}

static void scan(int32_t *values, int count, void *scratch) {
    later(run_scan, (Call){.to = values, .count = count, .more = scratch}, NULL, 0);
}

OPERATION(run_pieces, cpu->work_on_pieces((void *)call->data))

static void work_on_pieces(const PieceArguments *work) {
    later(run_pieces, (Call){0}, work, sizeof *work);
}

/* ---- Pairs ---- */

OPERATION(run_pair_forces, cpu->pairs->add_forces(call->self, (void *)call->data, call->number))
OPERATION(run_held_forces, cpu->pairs->add_held_forces(call->self, (void *)call->data))
OPERATION(run_tabulated, cpu->pairs->add_tabulated(call->self, (void *)call->data, call->number))

static void *pairs_create(Device *device, const PairModel *model) {
    finish_all_queues();
    unlock_card();
    void *list = cpu->pairs->create(device, model);
    lock_card();
    return list;
}

static void pairs_destroy(void *list) {
    finish_all_queues();
    cpu->pairs->destroy(list);
}

static void pairs_plan(void *list, const ForceView *view, double neighbours) {
    finish_all_queues();
    unlock_card();
    counts.full += view->state.control->status.full != 0;
    cpu->pairs->plan(list, view, neighbours);
    lock_card();
}

/* The CPU's list grows as it is built, but a GPU's voids the cycle. */
static void run_pair_build(void *arguments) {
    Call *call = arguments;
    const ForceView *view = (void *)call->data;
    if (is_tight() && !is_idle(&view->state) && ++counts.builds % FULL_EVERY == 0)
        void_cycle(&view->state);
    cpu->pairs->build(call->self, view);
}

static void pairs_build(void *list, const ForceView *view) {
    later(run_pair_build, (Call){.self = list}, view, sizeof *view);
}

static void pairs_add_forces(void *list, const ForceView *view, Zone zone) {
    wait_for_queue(MAIN_QUEUE); /* the CPU must do the home zone first */
    later(run_pair_forces, (Call){.self = list, .number = (int)zone}, view, sizeof *view);
}

static void pairs_add_held_forces(void *list, const ForceView *view) {
    later(run_held_forces, (Call){.self = list}, view, sizeof *view);
}

static void pairs_add_tabulated(void *list, const TableView *tables, Zone zone) {
    later(run_tabulated, (Call){.self = list, .number = (int)zone}, tables, sizeof *tables);
}

static const PairKernels pairs = {
    pairs_create,          pairs_destroy,       pairs_plan, pairs_build, pairs_add_forces,
    pairs_add_held_forces, pairs_add_tabulated, NULL,       NULL,        NULL};

/* ---- PME and its transform ---- */

OPERATION(run_spread, cpu->pme->spread((void *)call->data))
OPERATION(run_gather, cpu->pme->gather((void *)call->data))
OPERATION(run_planes_forward,
          cpu->pme->fft->planes_forward(call->self, call->count, (void *)call->from, call->to, call->more))
OPERATION(run_planes_backward,
          cpu->pme->fft->planes_backward(call->self, call->count, (void *)call->from, call->to))
OPERATION(run_slices_forward, cpu->pme->fft->slices_forward(call->self, call->count, call->to))
OPERATION(run_slices_backward, cpu->pme->fft->slices_backward(call->self, call->count, call->to))
OPERATION(run_convolve, cpu->pme->fft->slices_convolve(call->self, call->count, call->to, call->from))

static void spread(const PmeView *pme) {
    later(run_spread, (Call){0}, pme, sizeof *pme);
}

static void gather(const PmeView *pme) {
    later(run_gather, (Call){0}, pme, sizeof *pme);
}

static void fft_destroy(void *fft) {
    finish_all_queues();
    cpu->pme->fft->destroy(fft);
}

static void planes_forward(void *fft, int planes, int32_t *grid, Complex *waves, uint64_t *overflow) {
    later(run_planes_forward, (Call){fft, waves, grid, .count = planes, .more = overflow}, NULL, 0);
}

static void planes_backward(void *fft, int planes, Complex *waves, float *values) {
    later(run_planes_backward, (Call){fft, values, waves, .count = planes}, NULL, 0);
}

static void slices_forward(void *fft, int slices, Complex *waves) {
    later(run_slices_forward, (Call){fft, waves, .count = slices}, NULL, 0);
}

static void slices_backward(void *fft, int slices, Complex *waves) {
    later(run_slices_backward, (Call){fft, waves, .count = slices}, NULL, 0);
}

static void slices_convolve(void *fft, int slices, Complex *waves, const float *influence) {
    later(run_convolve, (Call){fft, waves, influence, .count = slices}, NULL, 0);
}

/* ---- The card ---- */

int gpu_count(char *why, size_t size) {
    snprintf(why, size, "there is always one");
    return 1;
}

Card gpu_select(int number) {
    return (Card){.name = "queued CPU",
                  .identity = {(unsigned char)number},
                  .has_code = true,
                  .mixes_processes = !getenv("QUEUED_SLICED")};
}

void gpu_share_among(int ranks) {
    (void)ranks;
}

void gpu_yield_while_waiting(void) {} /* its kernels do so anyway */

/* The cells suit the CPU's search. The rest is as on a GPU, whose dear rebuilds make for a wide skin. */
static Tuning tuning_like_a_gpus(void) {
    Tuning tuning = cpu->tuning;
    tuning.build_per_rebuild = 2e7f;
    tuning.lanes = 32;
    tuning.slack = is_tight() ? 0 : tuning.slack;
    return tuning;
}

const Backend *gpu_backend(void) {
    static FftOperations fft;
    static PmeKernels pme;
    static Backend backend;
    if (cpu)
        return &backend;
    cpu = cpu_backend(cpu_best_isa());
    fft = (FftOperations){cpu->pme->fft->create, fft_destroy,     planes_forward, planes_backward,
                          slices_forward,        slices_backward, slices_convolve};
    pme = (PmeKernels){cpu->pme->scratch_bytes, spread, gather, &fft};
    backend = (Backend){tuning_like_a_gpus(),
                        card_allocate,
                        card_release,
                        pinned_allocate,
                        pinned_release,
                        copy,
                        fill,
                        finish_queue,
                        launch,
                        scan,
                        cpu->scan_scratch_bytes,
                        &card_queues,
                        &card_sharing,
                        &pairs,
                        &pme,
                        work_on_pieces,
                        NULL};
    if (getenv("QUEUED_COUNTS") && atexit(print_counts) != 0)
        fail_machine("queued back end: atexit failed");
    return &backend;
}
