/* A small grid takes less time to transform than five kernels take to start. So its jobs (fft_grid.cuh) are
 * fused: a block takes a whole plane along both x and y. Between the two jobs the waves stay in shared
 * memory, behind the tile. The arithmetic is the same, and so are the bits. */
#ifndef SLABMD_CUDA_FFT_FUSED_CUH
#define SLABMD_CUDA_FFT_FUSED_CUH

#include "fft_grid.cuh"

namespace fft {

/* Each job's tile holds all its lines of a plane, and its pointers are to the first plane. */
template <typename RowJob, typename ColumnJob> struct PlaneJobs {
    RowJob rows;
    ColumnJob columns;
    int tile_points;

    DEVICE int points_before(int plane) const {
        return plane * rows.rows * rows.line.length.value;
    }

    DEVICE int waves_before(int plane) const {
        return plane * rows.rows * rows.half.value;
    }
};

struct PlaneForward : PlaneJobs<RowsForward, ColumnsForward> {
    template <typename Block> DEVICE void run(const Block &block, int plane) const {
        Complex *between = block.work + tile_points;
        rows.run(block, 0, rows.counts + points_before(plane), between);
        columns.run(block, 0, between, columns.waves + waves_before(plane));
    }
};

struct PlaneBackward : PlaneJobs<RowsBackward, ColumnsBackward> {
    template <typename Block> DEVICE void run(const Block &block, int plane) const {
        Complex *between = block.work + tile_points;
        columns.run(block, 0, columns.waves + waves_before(plane), between);
        rows.run(block, 0, between, rows.values + points_before(plane));
    }
};

} // namespace fft

#endif
