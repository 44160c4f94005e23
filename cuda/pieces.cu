/* The pieces of coupled constraints (md/clusters/jobs.h), all in one launch.
 *
 * A piece takes some two hundred short phases, one after the other, so what counts is how long each must wait
 * for memory. A team therefore first copies its pattern into shared memory, and keeps its workspace there
 * too. A large piece has a whole block as its team, and smaller ones share a block. */
#include "gpu.cuh"

namespace {

constexpr int TEAM_BLOCK = 256;

struct Team {
    int lane, lanes;
    unsigned mask; /* in its warp, unless it is the whole block */
};

INLINE int lane_in(Team team) {
    return team.lane;
}

INLINE int lanes_of(Team team) {
    return team.lanes;
}

INLINE void team_wait(Team team) {
    if (team.lanes == TEAM_BLOCK)
        __syncthreads();
    else
        __syncwarp(team.mask);
}

INLINE bool team_any(Team team, bool vote) {
    if (team.lanes == TEAM_BLOCK)
        return __syncthreads_or(vote);
    __syncwarp(team.mask); /* a vote alone does not order memory */
    return __any_sync(team.mask, vote);
}

} // namespace

#include "md/clusters/jobs.h"

namespace gpu {
namespace {

ANYWHERE int lanes_for(int size) {
    return size == PIECE_TINY ? 8 : size == PIECE_SMALL ? WARP : TEAM_BLOCK;
}

ANYWHERE int blocks_for(const PieceArguments &work, int size) {
    int teams = TEAM_BLOCK / lanes_for(size);
    return (work.size_start[size + 1] - work.size_start[size] + teams - 1) / teams;
}

/* Takes the sizes from `size` downwards, so that the longest work starts first. */
template <bool IS_SHARED>
__global__ void __launch_bounds__(TEAM_BLOCK, 2)
    pieces_kernel(const __grid_constant__ PieceArguments work, int size) {
    if (__syncthreads_or(is_idle(&work.state)))
        return;
    int block = int(blockIdx.x), thread = int(threadIdx.x);
    for (; block >= blocks_for(work, size); size--)
        block -= blocks_for(work, size);
    int lanes = lanes_for(size), own = thread / lanes;
    int number = work.size_start[size] + block * (TEAM_BLOCK / lanes) + own;
    if (number >= work.size_start[size + 1])
        return;
    Team team = {thread % lanes, lanes,
                 lanes < WARP ? ((1U << lanes) - 1) << (own * lanes % WARP) : WHOLE_WARP};
    Task task = work.tasks[number];
    const Pattern *pattern = TABLE_OF(work.patterns, Pattern, task.pattern_at);
    if (!IS_SHARED) {
        work_on_piece(&work, team, task, pattern, work.workspace + task.workspace_at);
        return;
    }
    auto *launch_memory = dynamic_shared<uint4>();
    uint4 *copy = launch_memory + own * (work.most_bytes[size] / int(sizeof(uint4)));
    int words = pattern->bytes / int(sizeof(uint4));
#pragma unroll 8
    for (int n = team.lane; n < words; n += lanes)
        copy[n] = __ldg(reinterpret_cast<const uint4 *>(pattern) + n);
    team_wait(team);
    work_on_piece(&work, team, task, reinterpret_cast<const Pattern *>(copy),
                  reinterpret_cast<char *>(copy + words));
}

/* Lets the kernel have all the shared memory that the card can give a block, and returns that. */
int open_shared_memory() {
    int card = 0, bytes = 0;
    CHECK(cudaGetDevice(&card));
    CHECK(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, card));
    CHECK(cudaFuncSetAttribute(pieces_kernel<true>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    return bytes;
}

} // namespace

/* The sizes that do not fit on this card have a second launch, and work in its global memory. */
void work_on_pieces(const PieceArguments *work) {
    static const int most_shared = open_shared_memory();
    size_t shared_blocks = 0, other_blocks = 0, shared_bytes = 0;
    int fitting = 0;
    for (int size = 0; size < PIECE_SIZES; size++) {
        size_t bytes = size_t(work->most_bytes[size]) * (TEAM_BLOCK / lanes_for(size));
        if (size == fitting && bytes <= size_t(most_shared)) {
            fitting++;
            shared_blocks += blocks_for(*work, size);
            shared_bytes = bytes > shared_bytes ? bytes : shared_bytes;
        } else {
            other_blocks += blocks_for(*work, size);
        }
    }
    run(pieces_kernel<true>, {shared_blocks, TEAM_BLOCK, shared_bytes}, *work, fitting - 1);
    run(pieces_kernel<false>, {other_blocks, TEAM_BLOCK}, *work, PIECE_SIZES - 1);
}

} // namespace gpu
