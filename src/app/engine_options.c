#include "app/engine_options.h"

#include <inttypes.h>

_Static_assert(sizeof(BackendChoice) == sizeof(int), "OPTION_CHOICE stores an int");

#define FIELD(name) .offset = offsetof(EngineOptions, name)

// clang-format off
const Option engine_options[] = {
    {"--backend", "auto|cpu|cuda", OPTION_CHOICE, FIELD(machine.backend), "auto takes a GPU if there is one"},
    {"--isa", "auto|plain|portable|avx2|avx512", OPTION_CHOICE, FIELD(machine.isa),
     "the CPU's instruction set; auto takes the best that all ranks have, and plain is the simplest pair loop"},
    {"--transport", "auto|staged|mpi|ipc", OPTION_CHOICE, FIELD(machine.transport),
     "messages go through host buffers, by MPI directly, or into memory that a node shares"},
    {"--grid", "AxBxC|auto", OPTION_TRIPLE, FIELD(simulation.grid),
     "ranks along the three box vectors; auto takes slabs unless blocks exchange much less"},
    {"--balance", "on|off", OPTION_SWITCH, FIELD(simulation.balance), "move the blocks' faces to even out the work (default: on)"},
    {"--skin", "LENGTH", OPTION_REAL, FIELD(simulation.skin), "of the neighbour lists (default: tuned during the run)", 0, 1e6},
    {"--check-halo", NULL, OPTION_FLAG, FIELD(check_halo), "verify the exchange against the global state; slow"},
    {0}};
// clang-format on

const EngineOptions engine_defaults = {.simulation = {.skin = -1, .balance = true}};

bool check_grid(const EngineOptions *options, int ranks, Error *error) {
    const int *grid = options->simulation.grid;
    double blocks = (double)grid[0] * grid[1] * grid[2];
    return blocks == 0 || blocks == ranks ||
           error_set(error, STATUS_INPUT,
                     "--grid %dx%dx%d needs %.0f rank%s, one for each block, but the job has %d", grid[0],
                     grid[1], grid[2], blocks, blocks == 1 ? "" : "s", ranks);
}

bool check_warmup(int64_t warmup, int64_t steps, Error *error) {
    if (warmup > 0 && warmup >= steps)
        return error_set(error, STATUS_INPUT,
                         "--warmup %" PRId64 " leaves none of the %" PRId64 " steps to time", warmup, steps);
    return true;
}
