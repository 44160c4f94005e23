/* Tiles: the pair list for charged atoms with hundreds of neighbours, such as a protein in water. Such a pair
 * is dear enough that it pays to compute it only once, and only if it is within the cutoff right now.
 *
 * A tile is a group of up to 32 atoms (pair_list.cuh), or the part of one on either side of a gap. They are
 * arranged in 8 clusters of 4 that lie close together. A rebuild notes only its candidates: the atoms within
 * cutoff + skin of any member. In every step a block stages those in shared memory, finds on the tensor cores
 * which are now within the cutoff of each cluster, and computes only their forces (tile_batch.cuh). So a
 * thick skin costs little, and rebuilds can be rare.
 *
 * So that two tiles meet once, a tile looks only at the half of its zone that follows it, counting round the
 * end. Every pair with a halo atom belongs to a tile of the halo.
 *
 * A block takes a batch: the members, and as many candidates as its shared memory holds. A tile with more has
 * several batches. Their order lets most of the work do without exclusions, and in water without
 * Lennard-Jones:
 *
 *     slots   | the 32 members | others that some member skips | with Lennard-Jones | without |
 *                                                            masked               with_lj   count
 *
 * A member skips a candidate that it excludes, or whose pair with it is another rank's. */
#ifndef SLABMD_CUDA_TILES_CUH
#define SLABMD_CUDA_TILES_CUH

#include "pair_list.cuh"

namespace gpu {

constexpr int TILE = WARP, CLUSTER = 4, CLUSTERS = TILE / CLUSTER;

struct alignas(16) BatchHead {
    Position origin; /* the tag has a bit for each member with Lennard-Jones; in a cluster they come first */
    int count, masked, with_lj;
    int16_t first_slot; /* 0 in the batch that has the pairs among the members, and TILE in the others */
    int16_t is_wide; /* the tile was not compact (grains.cuh), so the batch has a warp for every 32 slots */
};

/* The home zone's batches, and then the halo's, in the order in which they were finished. */
struct TileArrays {
    Groups groups;
    BatchHead *heads;
    int *candidates; /* [batch][room]; -1 for a member that is absent */
    unsigned *skips; /* [batch][room], up to `masked`: a bit for each member that skips the candidate */
    int capacity[ZONE_COUNT];
    int room, wide_room; /* slots in a batch */
    float shortening;    /* of the cutoff, for atoms without Lennard-Jones; negative if there are none */
};

/* How a block is laid out. Each lane of a warp prunes `depth` slots. Half of that is odd, so that lanes read
 * different banks of shared memory. */
template <int WARPS_, int DEPTH_, int BLOCKS_> struct Layout {
    static constexpr int WARPS = WARPS_, DEPTH = DEPTH_, BLOCKS = BLOCKS_; /* the last, on a multiprocessor */
    static constexpr int THREADS = WARPS * WARP, ROOM = DEPTH * WARP, TURNS = (DEPTH + WARPS - 1) / WARPS;
    static_assert(DEPTH % 4 == 2 && DEPTH < WARP);
};

/* A small system waits for its slowest block, so there a cluster has a warp to itself. So it has where
 * the density is uneven. Any other system is quickest with the most blocks that a multiprocessor can hold. */
using SmallLayout = Layout<8, 30, 4>;
using ShallowLayout = Layout<4, 26, 6>;
using DeepLayout = Layout<4, 30, 5>;
enum LayoutName { SMALL_LAYOUT, SHALLOW_LAYOUT, DEEP_LAYOUT };

/* tile_formulas.cuh explains these. */
enum FormulaName { EWALD_CUT, EWALD_SWITCHED, CONSTANT_FIELD, ANY_FORMULA };

/* The force field in the kernels' own unit of length, which is a 64th of the range of grains.cuh. */
struct TileUnits {
    static constexpr float GRAIN = 64 / RANGE_IN_GRAINS, FAR = FAR_IN_GRAINS * GRAIN;
    float length; /* that unit, in the system's */
    float cutoff, cutoff2;
    float handicap;                   /* of a candidate without Lennard-Jones (rough.cuh) */
    float charge_product;             /* as in PairModel */
    float screening[SHORT_SCREENING]; /* likewise, but negated */
    float switch_start, switch_bend[2];
    const LjPair *lj;
};

class TileList : public PairList {
  public:
    TileList(Device *on, const PairModel &model, Grains in); /* tile_setup.cu, as the next two */
    ~TileList() override;
    void plan(const ForceView &view, double neighbours) override;
    void build(const ForceView &view) const override;                 /* tile_list.cu */
    void add_forces(const ForceView &view, Zone zone) const override; /* tile_forces.cu */

  private:
    void choose_layout(const ForceView &view, double neighbours, double per_tile);

    TileArrays arrays = {};
    TileUnits units = {};
    FormulaName formula = ANY_FORMULA;
    LayoutName layout = SMALL_LAYOUT;
    bool is_uneven = false; /* many tiles have far more candidates than the mean density gives them */
    Buffer heads = {}, candidates = {}, skips = {};
    Estimate batches[ZONE_COUNT];
};

} // namespace gpu

#endif
