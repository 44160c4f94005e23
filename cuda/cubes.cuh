/* Cubes: the pair list for atoms with few neighbours, such as a Lennard-Jones fluid, a polymer melt or a
 * metal.
 *
 * It is a full list. A pair is in the rows of both its atoms, so a thread adds up one atom's force in
 * registers and needs no atomics. That computes each pair twice, which is cheap. What is dear in a plain list
 * is fetching the neighbours' positions from all over memory. So a block takes a cube, a group of up to 128
 * atoms (pair_list.cuh), and first stages all its candidates in shared memory. An entry of a row is then just
 * 16 bits: the byte at which a candidate starts there.
 *
 *     shared memory   | 8 slots far away, which pad the rows | candidate 0 | candidate 1 | ...
 *     a warp's rows   | round 0 of rows 0 ... 31 | round 1 of rows 0 ... 31 | ...
 *
 * A round is 8 entries, which a thread reads with one load. Shared memory serves 8 threads at once if their
 * slots differ modulo 8. So entry n of thread t is, where it can be, from bank n + t modulo 8.
 *
 * A small system, or one with very long rows, has cubes of 64 or 32 atoms. Two or four threads then share a
 * row. A cube whose candidates do not fit in shared memory has several parts, each with rows of its own. On
 * several ranks there are three lists: home cubes against home atoms, and then, for the halo's turn, home
 * cubes against the halo and the halo's cubes against all. */
#ifndef SLABMD_CUDA_CUBES_CUH
#define SLABMD_CUDA_CUBES_CUH

#include "forces/tables/table_view.h"
#include "pair_list.cuh"

namespace gpu {

constexpr int ROUND = 8, PADDING_SLOTS = 8;

struct alignas(16) CubeHead {
    Position origin; /* the tag is its first part, or -1 */
    Range members;
};

struct alignas(16) CubePart {
    int candidates;
    int next; /* -1 after the last */
    uint16_t rounds[BLOCK_WARPS];
};

/* Part n is the first of home cube n. The others come from a pool, which follows those. */
struct CubeArrays {
    Groups groups;
    CubeHead *heads; /* of the three lists, in that order */
    CubePart *parts;
    int *candidates; /* [part][room] */
    uint4 *rounds;   /* [part][warp][most_rounds][lane] */
    int part_capacity, room, most_rounds;
    int size_bits; /* the logarithm of groups.size */

    /* A kernel that moves its atoms too must not change the positions that other blocks are still reading. So
     * it reads one of these copies, by the step's offset modulo 2, and writes the other. Null unless forces
     * are stored. */
    Position *copies[2];

    DEVICE uint4 *row_of(int part, int warp) const {
        return rounds + ((size_t(part) << size_bits) / WARP + warp) * most_rounds * WARP + lane_number();
    }
};

class CubeList : public PairList {
  public:
    CubeList(Device *on, Grains in);
    ~CubeList() override;
    void plan(const ForceView &view, double neighbours) override; /* these in cube_list.cu */
    void build(const ForceView &view) const override;
    void add_forces(const ForceView &view, Zone zone) const override;                  /* cube_forces.cu */
    void move_with_forces(const ForceView &view, const VerletArguments &verlet) const; /* likewise */
    void add_tabulated(const TableView &tables, Zone zone) const;                      /* cube_tables.cu */

  private:
    Geometry shape_for(Zone zone) const;

    CubeArrays arrays = {};
    int layer_bits = 0; /* in a tiny system, several blocks share the rows too */
    Buffer heads = {}, parts = {}, candidates = {}, rounds = {}, copies = {};
    Estimate longest_row, most_candidates, pooled_parts;
};

} // namespace gpu

#endif
