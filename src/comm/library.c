#include "comm/library.h"

#include <stdio.h>
#include <string.h>

#include "base/environment.h"
#include "comm/mpi_calls.h"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

const char *comm_library(void) {
    static char name[64];
#if defined(OPEN_MPI)
    snprintf(name, sizeof name, "Open MPI %d.%d.%d", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
             OMPI_RELEASE_VERSION);
#elif defined(MPICH_VERSION)
    snprintf(name, sizeof name, "MPICH %s", MPICH_VERSION);
#else
    snprintf(name, sizeof name, "MPI %d.%d", MPI_VERSION, MPI_SUBVERSION);
#endif
    return name;
}

static bool library_is(const char *name) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    CHECK(MPI_Get_library_version(version, &length));
    return strstr(version, name) != NULL;
}

bool comm_claims_gpu_support(void) {
    /* These are switched on by the user, in libraries that cannot be asked. Modules often leave them set. */
    if (environment_number("SLABMD_GPU_AWARE_MPI") ||
        (environment_number("MPICH_GPU_SUPPORT_ENABLED") && library_is("CRAY")) ||
        (environment_number("MV2_USE_CUDA") && library_is("MVAPICH")))
        return true;
#if defined(MPIX_GPU_SUPPORT_CUDA)
    int supported = 0;
    bool answered = MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS;
    return answered && supported;
#elif defined(OPEN_MPI) && defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
    return MPIX_Query_cuda_support();
#else
    return false;
#endif
}
