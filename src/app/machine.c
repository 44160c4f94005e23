#include "app/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "comm/launcher.h"
#include "cpu/cpu.h"
#include "device/gpu.h"

static bool open_cpu(const Comm *comm, const MachineOptions *options, Machine *machine, Error *error) {
    static const char *const names[] = {
        [CPU_PLAIN] = "plain", [CPU_PORTABLE] = "portable", [CPU_AVX2] = "avx2", [CPU_AVX512] = "avx512"};
    int64_t lowest = -(int64_t)cpu_best_isa();
    comm_max(comm, &lowest, 1);
    int isa = options->isa == ISA_AUTO ? (int)-lowest : (int)(options->isa - ISA_PLAIN);
    if (isa > -lowest)
        return error_set(error, STATUS_INPUT,
                         "--isa %s is not available: the best that every rank can run is %s", names[isa],
                         names[-lowest]);
    machine->backend = "cpu";
    machine->reads_meter = comm->node_rank == 0;
    machine->isa = names[isa];
    cpu_name(machine->seat.device, sizeof machine->seat.device);
    machine->operations = cpu_backend(isa);
    return transport_connect(&machine->messages, machine->operations, options->transport, false, error);
}

/* Ranks take their node's cards in turn. False, on all ranks, if any finds none that it can use. */
static bool take_card(const Comm *comm, Card *card, Error *error) {
    char why[160];
    int cards = gpu_count(why, sizeof why);
    if (!cards)
        error_set(error, STATUS_INPUT, "%s", why);
    else if (!(*card = gpu_select(comm->node_rank % cards)).has_code)
        error_set(error, STATUS_INPUT, "this build has no code for the %s; rebuild with its CUDA_ARCH",
                  card->name);
    return comm_agree(comm, error);
}

static void name_card(const Card *card, Seat *seat) {
    snprintf(seat->device, sizeof seat->device, "%s", card->name);
    size_t used = snprintf(seat->card, sizeof seat->card, "GPU");
    for (size_t n = 0; n < sizeof card->identity; n++)
        used += snprintf(seat->card + used, sizeof seat->card - used, "%s%02x",
                         n == 0 || n == 4 || n == 6 || n == 8 || n == 10 ? "-" : "", card->identity[n]);
}

static bool open_gpu(const Comm *comm, const Card *card, TransportChoice choice, Machine *machine,
                     Error *error) {
    unsigned char(*all)[sizeof card->identity] = allocate(comm->size, sizeof *all);
    comm_allgather(comm, card->identity, sizeof *all, all);
    enum { SHARING, SLICED, FACTS };
    int64_t facts[FACTS] = {0};
    for (int rank = 0; rank < comm->size; rank++) {
        facts[SHARING] += memcmp(all[rank], card->identity, sizeof *all) == 0;
        machine->reads_meter |= rank == comm->rank && facts[SHARING] == 1;
    }
    free(all);
    facts[SLICED] = facts[SHARING] > 1 && !card->mixes_processes;
    comm_max(comm, facts, FACTS);

    machine->backend = "cuda";
    machine->ranks_per_device = (int)facts[SHARING];
    machine->operations = gpu_backend();
    name_card(card, &machine->seat);
    /* Where processes take turns on a card, a kernel that waits for another's would waste its whole turn. */
    if (!transport_connect(&machine->messages, machine->operations, choice, !facts[SLICED], error))
        return false;
    if (machine->messages.courier && !comm->has_spare_core)
        gpu_yield_while_waiting();
    if (machine->messages.on_device)
        machine->messages.devices = comm->size / machine->ranks_per_device;
    gpu_share_among(facts[SLICED] ? 1 : machine->ranks_per_device);
    return true;
}

/* Some networks register the card as MPI starts, and UCX picks the adapter nearest to it. */
void machine_prepare(int count, char *const *arguments) {
    int place = launcher_node_rank();
    for (int n = 0; n < count; n++)
        if (strcmp(arguments[n], "--backend=cpu") == 0 ||
            (n > 0 && strcmp(arguments[n - 1], "--backend") == 0 && strcmp(arguments[n], "cpu") == 0))
            place = -1;
    char why[160];
    int cards = place < 0 ? 0 : gpu_count(why, sizeof why);
    if (cards) /* take_card() does this again, and says what is wrong */
        gpu_select(place % cards);
}

static bool open_backend(const Comm *comm, const MachineOptions *options, Machine *machine, Error *error) {
    Error no_card = {0};
    Card card = {0};
    if (options->backend == BACKEND_CPU)
        return open_cpu(comm, options, machine, error);
    if (take_card(comm, &card, &no_card))
        return open_gpu(comm, &card, options->transport, machine, error);
    if (options->backend == BACKEND_CUDA)
        return error_set(error, STATUS_INPUT, "--backend cuda is not available: %s", no_card.message);
    snprintf(machine->why, sizeof machine->why, "%.150s", no_card.message);
    return open_cpu(comm, options, machine, error);
}

static void find_seat(Seat *seat) {
    if (gethostname(seat->host, sizeof seat->host - 1) != 0 && !seat->host[0])
        snprintf(seat->host, sizeof seat->host, "unknown");
    snprintf(seat->binding, sizeof seat->binding, "unknown");
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return;
    char line[256];
    while (fgets(line, sizeof line, status) && sscanf(line, "Cpus_allowed_list: %95s", seat->binding) != 1)
        continue;
    fclose(status);
}

bool machine_choose(const Comm *comm, const MachineOptions *options, Machine *machine, Error *error) {
    *machine = (Machine){.isa = "", .comm = comm, .messages = transport_unconnected(comm)};
    find_seat(&machine->seat);
    int64_t short_of_cores[] = {comm->crowded, !comm->has_spare_core};
    comm_max(comm, short_of_cores, 2);
    bool opened = open_backend(comm, options, machine, error);
    machine->transport = transport_name(&machine->messages);
    machine->oversubscribed = short_of_cores[0];
    machine->courier_lacks_core = machine->messages.courier && short_of_cores[1];
    return opened;
}

void machine_release(Machine *machine) {
    transport_disconnect(&machine->messages);
}

Machine machine_alone(const Machine *machine, const Comm *alone) {
    Machine mine = *machine;
    mine.comm = alone;
    mine.reads_meter =
        machine->ranks_per_device ? machine->ranks_per_device == 1 : machine->comm->node_size == 1;
    mine.messages = transport_unconnected(alone);
    return mine;
}
