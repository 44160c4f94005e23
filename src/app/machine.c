#include "app/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "comm/probe.h"
#include "cpu/cpu.h"
#include "device/gpu.h"

static const double USUAL_PATIENCE = 60; /* seconds */
static const double HOST_PATIENCE = 60; /* times a card's timeout, since a rank may be writing a large file */

/* For `auto` and `ipc`. Sets `isolated` if some ranks share a node but cannot reach each other's memory. */
static bool choose_ipc(const Backend *backend, TransportChoice choice, Transport *transport, bool *isolated,
                       Error *error) {
    int64_t largest_node = transport->comm->node_size;
    comm_max(transport->comm, &largest_node, 1);
    bool wanted = choice == TRANSPORT_IPC || largest_node > 1;
    transport->ipc = wanted && ipc_works(transport->comm, backend);
    *isolated = wanted && !transport->ipc;
    return transport->ipc || choice != TRANSPORT_IPC ||
           error_set(error, STATUS_INPUT,
                     "--transport ipc is not available: the ranks of a node cannot share their memory");
}

static bool open_cpu(const Comm *comm, const MachineOptions *options, Machine *machine, Error *error) {
    static const char *const names[] = {
        [CPU_PORTABLE] = "portable", [CPU_AVX2] = "avx2", [CPU_AVX512] = "avx512"};
    int64_t lowest = -(int64_t)cpu_best_isa();
    comm_max(comm, &lowest, 1);
    int isa = options->isa == ISA_AUTO ? (int)-lowest : (int)(options->isa - ISA_PORTABLE);
    if (isa > -lowest)
        return error_set(error, STATUS_INPUT,
                         "--isa %s is not available: the best that every rank can run is %s", names[isa],
                         names[-lowest]);
    machine->backend = "cpu";
    machine->isa = names[isa];
    cpu_name(machine->seat.device, sizeof machine->seat.device);
    machine->messages.direct = options->transport != TRANSPORT_STAGED;
    machine->operations = cpu_backend(isa);
    bool isolated;
    return options->transport == TRANSPORT_STAGED || options->transport == TRANSPORT_MPI ||
           choose_ipc(machine->operations, options->transport, &machine->messages, &isolated, error);
}

static bool choose_gpu_aware_mpi(const Comm *comm, GpuSupport support, Transport *transport, Error *error) {
    if (support == GPU_SUPPORT_NONE)
        return error_set(
            error, STATUS_INPUT,
            "--transport mpi is not available: %s does not say that it is GPU-aware (if it is, set "
            "SLABMD_GPU_AWARE_MPI=1)",
            comm_library());
    transport->direct = direct_works(comm, gpu_backend());
    return transport->direct ||
           error_set(error, STATUS_INPUT,
                     "--transport mpi is not available: %s corrupts messages between cards", comm_library());
}

/* Within a node a GPU-aware MPI opens its peers' memory as IPC does, but aborts if it cannot, as when Slurm
 * hides each rank's card from the others. So it is tried only where IPC works, unless it is asked for. */
static bool choose_gpu_transport(const Comm *comm, TransportChoice choice, Transport *transport,
                                 Error *error) {
    if (choice == TRANSPORT_STAGED)
        return true;
    int64_t least = -(int64_t)comm_gpu_support();
    comm_max(comm, &least, 1);
    GpuSupport support = (GpuSupport)-least;
    if (choice == TRANSPORT_MPI)
        return choose_gpu_aware_mpi(comm, support, transport, error);
    bool isolated;
    if (!choose_ipc(gpu_backend(), choice, transport, &isolated, error))
        return false;
    transport->direct = support == GPU_SUPPORT_ON && !isolated && direct_works(comm, gpu_backend());
    return true;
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
    for (int rank = 0; rank < comm->size; rank++)
        facts[SHARING] += memcmp(all[rank], card->identity, sizeof *all) == 0;
    free(all);
    facts[SLICED] = facts[SHARING] > 1 && !card->mixes_processes;
    comm_max(comm, facts, FACTS);

    machine->backend = "cuda";
    machine->ranks_per_device = (int)facts[SHARING];
    machine->operations = gpu_backend();
    name_card(card, &machine->seat);
    if (!choose_gpu_transport(comm, choice, &machine->messages, error))
        return false;
    /* Where processes take turns on a card, a kernel that waits for another's would waste its whole turn. */
    machine->messages.on_device |= machine->messages.ipc && comm->node_size == comm->size && !facts[SLICED];
    if (machine->messages.on_device)
        machine->messages.devices = comm->size / machine->ranks_per_device;
    return true;
}

/* Some networks register the card as MPI starts, and UCX picks the adapter nearest to it. */
void machine_prepare(int count, char *const *arguments) {
    int place = comm_promised_node_rank();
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
    const char *given = getenv("SLABMD_PATIENCE");
    double timeout = given ? strtod(given, NULL) : 0;
    *machine = (Machine){.isa = "",
                         .comm = comm,
                         .messages = {.comm = comm,
                                      .on_device = comm->size == 1,
                                      .devices = comm->size,
                                      .timeout = timeout > 0 ? fmin(timeout, 1e6) : USUAL_PATIENCE}};
    comm_limit_waits(comm, HOST_PATIENCE * machine->messages.timeout);
    find_seat(&machine->seat);
    int64_t crowded = comm->crowded;
    comm_max(comm, &crowded, 1);
    machine->oversubscribed = crowded;
    bool opened = open_backend(comm, options, machine, error);
    machine->transport = machine->messages.ipc ? "ipc" : machine->messages.direct ? "mpi" : "staged";
    return opened;
}

Machine machine_alone(const Machine *machine, const Comm *alone) {
    Machine mine = *machine;
    mine.comm = alone;
    mine.messages =
        (Transport){.comm = alone, .on_device = true, .devices = 1, .timeout = machine->messages.timeout};
    return mine;
}
