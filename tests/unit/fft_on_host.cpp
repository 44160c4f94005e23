/* The GPU's transform with a loop in place of its threads, for test_fft.c. */
#include "fft_plan.cuh"

namespace {

template <typename Limits> struct Block {
    using Radices = Limits;
    Complex *work;
    bool backwards;

    template <typename Task> void each(int count, Task task) const {
        for (int n = 0; n < count; n++)
            task(backwards ? count - 1 - n : n);
    }
};

struct Machine {
    static void *allocate(size_t bytes) {
        return allocate_aligned(bytes);
    }

    static void release(void *memory) {
        free(memory);
    }

    static void upload(void *to, const void *from, size_t bytes) {
        memcpy(to, from, bytes);
    }

    /* Tasks that depend on each other would race on a GPU, so every other tile takes them backwards. Work
     * memory starts as NaN, which shows if it is read before it is written. */
    template <typename Job> static void launch(const Job &job, fft::Launch launch) {
        size_t bytes = launch.work_points * sizeof(Complex);
        if (!launch.long_work && launch.work_points > fft::SHARED_POINTS)
            abort();
        auto *shared = static_cast<Complex *>(allocate(bytes));
        for (int tile = 0; tile < (launch.long_work ? job.lines : launch.blocks); tile++) {
            Complex *work =
                launch.long_work ? launch.long_work + tile % launch.blocks * launch.work_points : shared;
            memset(work, 0xFF, bytes);
            if (launch.long_work)
                job.run(Block<fft::LongRadices>{work, tile % 2 == 1}, tile);
            else
                job.run(Block<fft::ShortRadices>{work, tile % 2 == 1}, tile * job.layout.width);
        }
        free(shared);
    }

    template <typename Job> static void launch_fused(const Job &job, fft::Launch launch) {
        size_t bytes = launch.work_points * sizeof(Complex);
        if (launch.work_points > fft::SHARED_POINTS)
            abort();
        auto *shared = static_cast<Complex *>(allocate(bytes));
        for (int block = 0; block < launch.blocks; block++) {
            memset(shared, 0xFF, bytes);
            job.run(Block<fft::PlaneRadices>{shared, block % 2 == 1}, block);
        }
        free(shared);
    }
};

} // namespace

extern "C" FftOperations gpu_fft_on_host(void) {
    return fft::Transform<Machine>::operations();
}
