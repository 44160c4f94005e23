#include "comm/connect.h"

#include <stdlib.h>

#include "comm/library.h"
#include "comm/probe.h"

static const double USUAL_PATIENCE = 60; /* seconds */
static const double HOST_PATIENCE = 60; /* times a card's timeout, since a rank may be writing a large file */

Transport transport_unconnected(const Comm *comm) {
    const char *given = getenv("SLABMD_PATIENCE");
    double timeout = given ? strtod(given, NULL) : 0;
    Transport transport = {.comm = comm,
                           .on_device = comm->size == 1,
                           .devices = comm->size,
                           .timeout = timeout > 0 ? fmin(timeout, 1e6) : USUAL_PATIENCE};
    comm_limit_waits(comm, HOST_PATIENCE * transport.timeout);
    return transport;
}

static bool holds_anywhere(const Comm *comm, bool holds) {
    int64_t anywhere = holds;
    comm_max(comm, &anywhere, 1);
    return anywhere;
}

/* A library may say that it is GPU-aware, and then crash on a card's memory. So it gets that only when the
 * user asks. */
static bool connect_by_gpu_aware_mpi(Transport *transport, const Backend *backend, Error *error) {
    if (holds_anywhere(transport->comm, !comm_claims_gpu_support()))
        return error_set(
            error, STATUS_INPUT,
            "--transport mpi is not available: %s does not say that it is GPU-aware (if it is, set "
            "SLABMD_GPU_AWARE_MPI=1)",
            comm_library());
    transport->direct = true;
    return ring_works(transport, backend) ||
           error_set(error, STATUS_INPUT,
                     "--transport mpi is not available: %s corrupts messages between cards", comm_library());
}

static bool connect_by_ipc(Transport *transport, const Backend *backend, bool is_required, Error *error) {
    const Comm *comm = transport->comm;
    int node_mates = 0;
    for (int rank = 0; rank < comm->size; rank++)
        node_mates += rank != comm->rank && comm_shares_node(comm, rank);
    int missed = holds_anywhere(comm, node_mates) ? find_ipc_partners(transport, backend) : 0;
    if (is_required && holds_anywhere(comm, missed))
        return error_set(error, STATUS_INPUT,
                         "--transport ipc is not available: the ranks of a node cannot share their memory");
    transport->ipc |= is_required;
    if (transport->on_device && holds_anywhere(comm, node_mates - missed < comm->size - 1))
        transport->courier = courier_start(comm, backend);
    return true;
}

bool transport_connect(Transport *transport, const Backend *backend, TransportChoice choice, bool can_wait,
                       Error *error) {
    bool is_gpu = backend->queues;
    if (choice == TRANSPORT_STAGED)
        return true;
    if (choice == TRANSPORT_MPI && is_gpu)
        return connect_by_gpu_aware_mpi(transport, backend, error);
    transport->direct = !is_gpu;
    if (choice == TRANSPORT_MPI)
        return true;
    transport->on_device |= can_wait;
    if (can_wait && transport->comm->size > 1)
        transport->pulse = pulse_start(backend);
    return connect_by_ipc(transport, backend, choice == TRANSPORT_IPC, error);
}

void transport_disconnect(Transport *transport) {
    courier_stop(transport->courier);
    pulse_stop(transport->pulse);
    free(transport->partners);
    *transport = (Transport){0};
}

const char *transport_name(const Transport *transport) {
    return transport->ipc ? "ipc" : transport->direct ? "mpi" : "staged";
}

const char *transport_leader(const Transport *transport) {
    return transport->courier ? "courier" : transport->pulse ? "device" : "host";
}
