#include "comm/launcher.h"

#include "base/environment.h"
#include "comm/library.h"

/* Under the wrong launcher every process believes itself alone, and only the environment says otherwise. An
 * mpirun may itself use srun, so it is asked first. The shell of `srun --pty` is one task of many. */
bool launcher_check(Error *error, bool *speaks) {
    static const struct {
        const char *size, *rank, *name;
    } launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "Open MPI's"},
                     {"PMI_SIZE", "PMI_RANK", "MPICH's"}};
    long tasks = getenv("SLURM_PTY_PORT") ? 0 : environment_number("SLURM_STEP_NUM_TASKS");
    for (size_t n = 0; n < sizeof launchers / sizeof *launchers; n++) {
        long copies = environment_number(launchers[n].size);
        if (copies == 1)
            return true;
        if (copies > 1 && copies != tasks) {
            *speaks = environment_number(launchers[n].rank) == 0;
            return error_set(
                error, STATUS_INPUT,
                "%s launcher started %ld separate copies, because slabmd was built with another MPI "
                "(%s); use that MPI's mpirun, or rebuild",
                launchers[n].name, copies, comm_library());
        }
    }
    if (tasks <= 1)
        return true;
    *speaks = environment_number("SLURM_PROCID") == 0;
    return error_set(error, STATUS_INPUT,
                     "srun started %ld separate copies, because its MPI plugin does not suit %s; give srun "
                     "--mpi=pmi2 or --mpi=pmix (see srun --mpi=list), or use mpirun",
                     tasks, comm_library());
}

int launcher_node_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                                        "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"};
    for (size_t n = 0; n < sizeof names / sizeof *names; n++)
        if (getenv(names[n]))
            return (int)environment_number(names[n]);
    return -1;
}
