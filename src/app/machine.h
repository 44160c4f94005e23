/* Picks the back end, the card or instruction set, and the transport: the same on all ranks, so the least
 * that any of them can do. */
#ifndef SLABMD_APP_MACHINE_H
#define SLABMD_APP_MACHINE_H

#include "comm/connect.h"

typedef enum { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA } BackendChoice;
typedef enum { ISA_AUTO, ISA_PLAIN, ISA_PORTABLE, ISA_AVX2, ISA_AVX512 } IsaChoice;

typedef struct {
    BackendChoice backend;
    TransportChoice transport;
    IsaChoice isa;
} MachineOptions;

/* Where a rank runs. */
typedef struct {
    char host[64];
    char device[128]; /* the processor's or the card's name */
    char card[48];    /* its UUID, as `nvidia-smi -L` lists it; empty on the CPU */
    char binding[96]; /* the cores that the rank may use, such as "0-3,8" */
} Seat;

/* What the options come to on this job's machines; strings are this rank's. */
typedef struct {
    const char *backend;   /* "cpu" or "cuda" */
    const char *isa;       /* "plain", "portable", "avx2" or "avx512"; empty on a GPU */
    const char *transport; /* "mpi", "staged" or "ipc" */
    Seat seat;
    char why[160];           /* why BACKEND_AUTO took no GPU, else empty */
    int ranks_per_device;    /* the most that share one card; 0 on the CPU */
    bool reads_meter;        /* this rank is the first on its card, or for the CPU on its node */
    bool oversubscribed;     /* some node has more ranks than cores */
    bool courier_lacks_core; /* on some rank, and shares that of the main thread */

    const Comm *comm; /* the ranks that it was chosen for */
    const Backend *operations;
    Transport messages;
} Machine;

/* Local, and before MPI starts: takes this rank's card, unless the command line asks for the CPU. */
void machine_prepare(int count, char *const *arguments);

/* Both are collective. Release a machine even after a failure. */
bool machine_choose(const Comm *comm, const MachineOptions *options, Machine *machine, Error *error);
void machine_release(Machine *machine);

/* Local. The same processor or card, for work that this rank does by itself. */
Machine machine_alone(const Machine *machine, const Comm *alone);

#endif
