/* Transforms by cuFFT, and the strided copy that transposes between them. */
#include <cufft.h>
#include <stdlib.h>

#include "gpu.cuh"

#define CHECK_FFT(call) check_fft((call), __LINE__)

namespace gpu {
namespace {

struct Plan {
    FftShape shape;
    cufftHandle forward, backward; /* the same for lines */
};

void check_fft(cufftResult result, int line) {
    if (result == CUFFT_ALLOC_FAILED)
        fail_machine("out of GPU memory: cuFFT cannot allocate its plan; use more cards or a coarser grid");
    if (result != CUFFT_SUCCESS)
        fail_machine("cuFFT failed at %s:%d with error %d", __FILE__, line, int(result));
}

__global__ void __launch_bounds__(BLOCK) reorder_kernel(const __grid_constant__ Reorder copy) {
    unsigned n = thread_number();
    size_t c = n % copy.count[2], b = n / copy.count[2] % copy.count[1],
           a = n / copy.count[2] / copy.count[1];
    if (a < size_t(copy.count[0]))
        copy.to[a * copy.to_stride[0] + b * copy.to_stride[1] + c * copy.to_stride[2]] =
            copy.from[a * copy.from_stride[0] + b * copy.from_stride[1] + c * copy.from_stride[2]];
}

} // namespace

void reorder(const Reorder *copy) {
    run(reorder_kernel, size_t(copy->count[0]) * copy->count[1] * copy->count[2], *copy);
}

void *fft_create(const FftLayout *layout) {
    auto *plan = static_cast<Plan *>(calloc(1, sizeof(Plan)));
    if (!plan)
        fail_machine("out of host memory");
    plan->shape = layout->shape;
    int sizes[3] = {layout->points[2], layout->points[1], layout->points[0]};
    if (layout->shape == FFT_LINES) {
        CHECK_FFT(
            cufftPlanMany(&plan->forward, 1, sizes, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, layout->batch));
        return plan;
    }
    /* Planes are padded only when they are transformed singly, so a batch is always dense. */
    int rank = layout->shape == FFT_VOLUME ? 3 : 2, *last = sizes + 3 - rank;
    CHECK_FFT(
        cufftPlanMany(&plan->forward, rank, last, nullptr, 1, 0, nullptr, 1, 0, CUFFT_R2C, layout->batch));
    CHECK_FFT(
        cufftPlanMany(&plan->backward, rank, last, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2R, layout->batch));
    return plan;
}

void fft_run(void *opaque, bool forward, float *real, Complex *waves) {
    const auto *plan = static_cast<const Plan *>(opaque);
    auto *complex = reinterpret_cast<cufftComplex *>(waves);
    cufftHandle handle = forward || plan->shape == FFT_LINES ? plan->forward : plan->backward;
    CHECK_FFT(cufftSetStream(handle, current_stream()));
    if (plan->shape == FFT_LINES)
        CHECK_FFT(cufftExecC2C(handle, complex, complex, forward ? CUFFT_FORWARD : CUFFT_INVERSE));
    else if (forward)
        CHECK_FFT(cufftExecR2C(handle, real, complex));
    else
        CHECK_FFT(cufftExecC2R(handle, complex, real));
}

void fft_destroy(void *opaque) {
    auto *plan = static_cast<Plan *>(opaque);
    CHECK(cudaStreamSynchronize(current_stream()));
    CHECK_FFT(cufftDestroy(plan->forward));
    if (plan->shape != FFT_LINES)
        CHECK_FFT(cufftDestroy(plan->backward));
    free(plan);
}

} // namespace gpu
