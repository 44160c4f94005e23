/* An emulator that runs the kernels of cuda/ on the CPU, so that a machine without a GPU tests them. The
 * files there are compiled as plain C++ against this header, in place of CUDA's own, and `make emulator`
 * links them into build/tests/slabmd-emulated, whose `--backend cuda` then needs no card.
 *
 * Blocks run one after the other. A block's threads are fibres, which take turns: each runs until it meets a
 * barrier or needs the rest of its warp (fibres.cpp). So a missing barrier shows as a wrong result. Work is
 * done as it is queued, and a graph is a list of calls (runtime.cpp); tests/queued is the test of queues. The
 * headers of src/ compile as they do for the CPU, so the bits are not a GPU's.
 *
 *   EMULATOR_BACKWARD=1           blocks, warps and lanes run in the opposite order
 *   EMULATOR_MULTIPROCESSORS=N    the card has so many (132); with few, a small system gets a large one's
 * kernels */
#ifndef SLABMD_TESTS_CUDA_RUNTIME_H
#define SLABMD_TESTS_CUDA_RUNTIME_H

#include <functional>
#include <stddef.h>

#include "intrinsics.h"

extern "C" {
#include "base/clock.h"
}

#define CUDART_VERSION 13000

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorNotSupported, cudaErrorInvalidValue };
enum cudaLaunchAttributeID {
    cudaLaunchAttributeProgrammaticStreamSerialization,
    cudaLaunchAttributeMemSyncDomain,
    cudaLaunchAttributePriority
};
enum cudaDeviceAttr { cudaDevAttrMpsEnabled, cudaDevAttrMaxSharedMemoryPerBlockOptin };
enum {
    cudaStreamNonBlocking,
    cudaEventDisableTiming,
    cudaMemcpyDefault,
    cudaStreamCaptureModeRelaxed,
    cudaGraphInstantiateFlagUseNodePriority,
    cudaIpcMemLazyEnablePeerAccess,
    cudaLaunchMemSyncDomainRemote,
    cudaDeviceScheduleYield,
    cudaFuncAttributeMaxDynamicSharedMemorySize,
    cudaFuncAttributePreferredSharedMemoryCarveout
};

namespace emulator {

constexpr size_t MOST_SHARED_BYTES = 64 << 10; /* which is all that sm_75 has */

struct Graph;
using Work = std::function<void()>;

/* Does the work now, or keeps it for the graph that is being recorded. */
cudaError_t queue(Work work);
cudaError_t launch(dim3 grid, dim3 block, size_t shared_bytes, Work thread);

} // namespace emulator

using cudaStream_t = void *;
using cudaEvent_t = double *;
using cudaGraph_t = emulator::Graph *;
using cudaGraphExec_t = emulator::Graph *;

struct cudaIpcMemHandle_t {
    char bytes[64];
};

struct cudaFuncAttributes {
    int ptxVersion;
};

struct cudaDeviceProp {
    char name[256];
    struct {
        char bytes[16];
    } uuid;
    int multiProcessorCount;
};

struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    struct {
        int programmaticStreamSerializationAllowed, memSyncDomain, priority;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *shape, void (*kernel)(Parameters...),
                               const Arguments &...arguments) {
    return emulator::launch(shape->gridDim, shape->blockDim, shape->dynamicSmemBytes,
                            [=] { kernel(arguments...); });
}

/* These have nothing to do, or nothing to offer. */
#define EMULATOR_ANSWERS(name, answer)                                        \
    template <typename... Any> cudaError_t name(const Any &.../* unused */) { \
        return answer;                                                        \
    }
EMULATOR_ANSWERS(cudaSetDevice, cudaSuccess)
EMULATOR_ANSWERS(cudaSetDeviceFlags, cudaSuccess)
EMULATOR_ANSWERS(cudaGetLastError, cudaSuccess)
EMULATOR_ANSWERS(cudaDriverGetVersion, cudaSuccess)
EMULATOR_ANSWERS(cudaGetDevice, cudaSuccess)
EMULATOR_ANSWERS(cudaDeviceGetStreamPriorityRange, cudaSuccess)
EMULATOR_ANSWERS(cudaMemGetInfo, cudaSuccess)
EMULATOR_ANSWERS(cudaFuncGetAttributes, cudaSuccess)
EMULATOR_ANSWERS(cudaFuncSetAttribute, cudaSuccess)
EMULATOR_ANSWERS(cudaStreamCreateWithPriority, cudaSuccess)
EMULATOR_ANSWERS(cudaStreamSynchronize, cudaSuccess)
EMULATOR_ANSWERS(cudaStreamWaitEvent, cudaSuccess)
EMULATOR_ANSWERS(cudaEventSynchronize, cudaSuccess)
EMULATOR_ANSWERS(cudaEventQuery, cudaSuccess)
EMULATOR_ANSWERS(cudaIpcGetMemHandle, cudaErrorNotSupported)
EMULATOR_ANSWERS(cudaIpcOpenMemHandle, cudaErrorNotSupported)
EMULATOR_ANSWERS(cudaIpcCloseMemHandle, cudaErrorNotSupported)

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int number);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int number);

cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
constexpr auto cudaMallocHost = cudaMalloc;
constexpr auto cudaFreeHost = cudaFree;
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int kind, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream);

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, int flags);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from, cudaEvent_t to);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, int flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
constexpr auto cudaGraphExecDestroy = cudaGraphDestroy;

#endif
