/* The calls of cuda_runtime.h that do something: memory, events and graphs. */
#include <cuda_runtime.h>
#include <deque>
#include <stdlib.h>
#include <vector>

namespace emulator {

struct Graph {
    std::vector<Work> calls;
};

static Graph *recording;

cudaError_t queue(Work work) {
    if (recording)
        recording->calls.push_back(std::move(work));
    else
        work();
    return cudaSuccess;
}

} // namespace emulator

using emulator::Graph;
using emulator::queue;

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorInvalidValue ? "no card takes a launch of this shape"
                                          : "the emulator cannot do that";
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int /* number */) {
    *value = attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin ? int(emulator::MOST_SHARED_BYTES) : 0;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int /* number */) {
    const char *multiprocessors = getenv("EMULATOR_MULTIPROCESSORS");
    *properties = {"emulated GPU", {}, multiprocessors ? int(strtol(multiprocessors, nullptr, 10)) : 132};
    return cudaSuccess;
}

/* New memory holds rubbish, as a card's may. */
cudaError_t cudaMalloc(void **memory, size_t bytes) {
    if (posix_memalign(memory, 256, bytes))
        return cudaErrorMemoryAllocation;
    memset(*memory, 0xCB, bytes);
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    free(memory);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int /* kind */,
                            cudaStream_t /* stream */) {
    return bytes ? queue([=] { memmove(to, from, bytes); }) : cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t /* stream */) {
    return queue([=] { memset(memory, byte, bytes); });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    static std::deque<double> times;
    *event = &times.emplace_back();
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, int /* flags */) {
    return cudaEventCreate(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /* stream */) {
    *event = wall_clock();
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from, cudaEvent_t to) {
    *milliseconds = float(1e3 * (*to - *from));
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t /* stream */, int /* mode */) {
    emulator::recording = new Graph;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /* stream */, cudaGraph_t *graph) {
    *graph = replace<Graph *>(&emulator::recording, nullptr);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, int /* flags */) {
    *executable = new Graph(*graph);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t /* stream */) {
    for (const emulator::Work &work : executable->calls)
        work();
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaSuccess;
}
