/* The kernels that all back ends share. Each is a function `name(arguments, i)` that may run for all i at
 * once. It is defined in its module's *_kernels.h, and the back ends wrap it from this table: the CPU in a
 * loop, CUDA in a __global__ function.
 *
 * The host does not know how many atoms a rank holds when a kernel runs. So a launch covers the room that
 * there is, and the kernel compares i with a count in the device's memory. */
#ifndef SLABMD_DEVICE_KERNELS_H
#define SLABMD_DEVICE_KERNELS_H

#include "device/state.h"

/* Name, the type of its arguments, and when it does nothing (device/state.h). */
#define KERNELS(X)                                         \
    X(fill_words, FillArguments, is_idle)                  \
    X(set_box, BoxArguments, is_idle)                      \
    /* comm/ */                                            \
    X(post_messages, SignalArguments, is_idle_everywhere)  \
    X(await_messages, SignalArguments, is_idle_everywhere) \
    X(swap_signals, SwapArguments, is_idle_everywhere)     \
    X(reduce_values, ReduceArguments, is_idle_everywhere)  \
    /* domain/ */                                          \
    X(index_atoms, IndexArguments, is_idle)                \
    X(stage_atoms, MigrateArguments, is_idle_everywhere)   \
    X(bin_arrivals, MigrateArguments, is_idle)             \
    X(check_arrivals, MigrateArguments, is_idle)           \
    X(place_atoms, MigrateArguments, is_idle)              \
    X(select_exports, SelectArguments, is_idle)            \
    X(bin_imports, SelectArguments, is_idle)               \
    X(place_imports, SelectArguments, is_idle)             \
    X(pack_positions, PayloadArguments, is_idle)           \
    X(unpack_positions, PayloadArguments, is_idle)         \
    X(pack_forces, PayloadArguments, is_idle)              \
    X(unpack_forces, PayloadArguments, is_idle)            \
    X(pack_densities, PayloadArguments, is_idle)           \
    X(unpack_densities, PayloadArguments, is_idle)         \
    X(pack_slopes, PayloadArguments, is_idle)              \
    X(unpack_slopes, PayloadArguments, is_idle)            \
    X(count_along_axis, HistogramArguments, is_idle)       \
    X(count_by_id, CollectArguments, is_idle)              \
    X(pack_by_id, CollectArguments, is_idle)               \
    /* forces/ */                                          \
    X(reserve_listed_pairs, ForceView, is_idle)            \
    X(find_listed_pairs, ForceView, is_idle)               \
    X(find_terms, ForceView, is_idle)                      \
    X(find_groups, ForceView, is_idle)                     \
    X(take_census, ForceView, is_idle_everywhere)          \
    X(check_census, ForceView, is_idle_everywhere)         \
    X(term_forces, ForceView, is_idle)                     \
    X(measure_listed_pairs, ForceView, is_idle)            \
    X(measure_terms, ForceView, is_idle)                   \
    X(place_site, SiteArguments, is_idle)                  \
    X(spread_site, SiteArguments, is_idle)                 \
    X(measure_site, SiteArguments, is_idle)                \
    X(embed_atoms, TableView, is_idle)                     \
    X(scaled_table_forces, TableView, is_idle)             \
    X(measure_embedding, TableView, is_idle)               \
    X(measure_scaled_tables, TableView, is_idle)           \
    X(restraint_forces, ForceView, is_idle)                \
    X(measure_restraints, ForceView, is_idle)              \
    X(pack_runs, RunArguments, is_idle)                    \
    X(unpack_runs, RunArguments, is_idle)                  \
    X(fill_influence, WaveArguments, is_idle)              \
    X(measure_waves, WaveArguments, is_idle)               \
    X(shape_field, WaveArguments, is_idle)                 \
    /* md/ */                                              \
    X(open_cycle, CycleArguments, is_idle)                 \
    X(integrate_atoms, VerletArguments, is_idle)           \
    X(integrate_waters, VerletArguments, is_idle)          \
    X(integrate_groups, VerletArguments, is_idle)          \
    X(gather_motion, BussiArguments, is_idle)              \
    X(draw_rescaling, BussiArguments, is_idle)             \
    X(fire_find_largest, FireArguments, is_idle)           \
    X(fire_add_up, FireArguments, is_idle)                 \
    X(fire_steer, FireArguments, is_idle)                  \
    X(fire_move, FireArguments, is_idle)                   \
    X(shift_atoms, ShiftArguments, is_idle)                \
    X(measure_momentum, VerletArguments, is_idle)          \
    X(measure_centre, VerletArguments, is_idle)            \
    X(measure_checksum, VerletArguments, is_idle)          \
    X(measure_bodies, StrainArguments, is_idle)            \
    X(strain_bodies, StrainArguments, is_idle)             \
    X(atom_pressure, PressureArguments, is_idle)           \
    X(group_pressure, PressureArguments, is_idle)          \
    X(scale_velocities, ScaleArguments, is_idle)

#define KERNEL_ENUM(name, Arguments, idle) KERNEL_##name,
typedef enum { KERNELS(KERNEL_ENUM) KERNEL_COUNT } Kernel;

/* Unlike Backend.fill, this leaves the words alone in an idle step. */
typedef struct {
    State state;
    int32_t *words;
    int32_t value;
} FillArguments;

INLINE void fill_words(const FillArguments *fill, int n) {
    fill->words[n] = fill->value;
}

typedef struct {
    State state;
    Box box;
} BoxArguments;

/* The device derives the metric itself, so that it has the same bits as after a barostat's change. */
INLINE void set_box(const BoxArguments *set, int thread) {
    (void)thread;
    adopt_box(&set->state, &set->box);
}

#endif
