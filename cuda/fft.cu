/* The Fourier transform's kernels. It is our own, because cuFFT's bits depend on how many lines a call has,
 * and so on the number of ranks. Read fft_line.cuh first, then fft_grid.cuh and fft_plan.cuh. */
#include "gpu.cuh"

#include "fft_plan.cuh"

namespace gpu {
namespace {

template <typename Limits> struct Block {
    using Radices = Limits;
    Complex *work;

    template <typename Task> DEVICE void each(int count, Task task) const {
        NO_UNROLL
        for (int n = int(threadIdx.x); n < count; n += int(blockDim.x))
            task(n);
        __syncthreads();
    }
};

/* Four blocks to a multiprocessor leave a thread 64 registers, which the largest radix needs. */
template <typename Job>
__global__ void __launch_bounds__(fft::MOST_THREADS, 4) fft_kernel(const __grid_constant__ Job job) {
    let_next_kernel_start();
    await_previous_kernel();
    job.run(Block<fft::ShortRadices>{dynamic_shared<Complex>()}, int(blockIdx.x) * job.layout.width);
}

template <typename Job>
__global__ void __launch_bounds__(fft::MOST_THREADS, 4) fused_fft_kernel(const __grid_constant__ Job job) {
    let_next_kernel_start();
    await_previous_kernel();
    job.run(Block<fft::PlaneRadices>{dynamic_shared<Complex>()}, int(blockIdx.x));
}

template <typename Job>
__global__ void __launch_bounds__(fft::MOST_THREADS)
    long_fft_kernel(const __grid_constant__ Job job, Complex *work, size_t work_points) {
    for (int line = int(blockIdx.x); line < job.lines; line += int(gridDim.x))
        job.run(Block<fft::LongRadices>{work + blockIdx.x * work_points}, line);
}

/* The few blocks of a small grid start early, before the pairs have filled the card. Many would take too much
 * of it while they wait. */
Geometry in_shared_memory(fft::Launch launch) {
    Geometry shape = {size_t(launch.blocks), launch.threads, launch.work_points * sizeof(Complex)};
    shape.early = launch.blocks * launch.threads <= 80 * multiprocessors();
    shape.shared_part = shape.early ? SHARED_PART_OF_TILES : -1;
    return shape;
}

struct Machine {
    static void *allocate(size_t bytes) {
        return gpu_backend()->allocate(bytes);
    }

    static void release(void *memory) {
        gpu_backend()->release(memory);
    }

    static void upload(void *to, const void *from, size_t bytes) {
        gpu_backend()->copy(to, from, bytes);
        gpu_backend()->wait();
    }

    template <typename Job> static void launch(const Job &job, fft::Launch launch) {
        if (launch.long_work)
            run(long_fft_kernel<Job>, {size_t(launch.blocks), launch.threads}, job, launch.long_work,
                size_t(launch.work_points));
        else
            run(fft_kernel<Job>, in_shared_memory(launch), job);
    }

    template <typename Job> static void launch_fused(const Job &job, fft::Launch launch) {
        run(fused_fft_kernel<Job>, in_shared_memory(launch), job);
    }
};

} // namespace

FftOperations fft_operations() {
    return fft::Transform<Machine>::operations();
}

} // namespace gpu
