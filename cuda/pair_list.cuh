/* What the GPU's two pair lists share: tiles (tiles.cuh) and cubes (cubes.cuh).
 *
 * Both cut each column of cells into groups of atoms that follow each other in memory, and so lie close
 * together. A group's atoms are its members, and the atoms near them its candidates. A rebuild finds the
 * candidates (search.cuh). In each step a block brings them into shared memory, as grains.cuh describes, and
 * computes the members' pairs from there.
 *
 * Groups are numbered without a search. A column has a slot for each multiple of the size that its atoms'
 * indices pass, and one spare, which is always enough. A spare is empty or holds the column's last few atoms.
 */
#ifndef SLABMD_CUDA_PAIR_LIST_CUH
#define SLABMD_CUDA_PAIR_LIST_CUH

#include "forces/pair/pairs.h"
#include "grains.cuh"

namespace gpu {

/* What the last rebuild wanted, which may be more than there was room for. */
struct BuildCounts {
    int is_open; /* it was not idle as it began. All its blocks then finish, so the counts are whole */
    int taken[ZONE_COUNT]; /* places in the list's pools */
    int longest_row;       /* only if one did not fit */
    int most_candidates;   /* of any group */
};

struct Groups {
    int size;              /* the most members */
    bool are_in_order;     /* of their atoms. Otherwise all spares come last, so that the full groups spread
                              evenly */
    int columns;           /* that this rank keeps */
    int slots[ZONE_COUNT]; /* that there is room for */
    Range *members;        /* [slot]: the home zone's slots, and then the halo's */
    BuildCounts *counts;

    DEVICE int slots_used(const ForceView &view, Zone zone) const {
        return view.cells.start[zone][view.cells.total] / size + columns;
    }

    DEVICE Range members_of(Zone zone, int slot) const {
        return members[zone == ZONE_HOME ? slot : slots[ZONE_HOME] + slot];
    }
};

/* How much room something needs. The guess is for evenly spread atoms. A rebuild shows how far off that is,
 * and the lesson is kept when the guess changes with the list's radius. */
struct Estimate {
    double guessed = 1, factor = 1;

    /* `wanted` is by the rebuilds since the last plan, or 0 if they have taught nothing. */
    int plan(double wanted, double guess) {
        if (wanted > 0)
            factor = wanted / guessed;
        guessed = guess;
        return device_limit(int64_t(ceil(guess * factor)));
    }
};

/* The host's side of a list. The operations are those of PairKernels. */
class PairList {
  public:
    PairList(Device *on, Grains in);
    virtual ~PairList();
    virtual void plan(const ForceView &view, double neighbours) = 0;
    virtual void build(const ForceView &view) const = 0;
    virtual void add_forces(const ForceView &view, Zone zone) const = 0;

    bool stores_forces = false;

  protected:
    /* Makes room for the groups, and returns what the last rebuild wanted. */
    BuildCounts plan_groups(const ForceView &view);
    void cut_columns(const ForceView &view) const; /* the first kernel of a rebuild */

    Device *device;
    Grains grains;
    Groups groups;

  private:
    Buffer members = {};
};

} // namespace gpu

#endif
