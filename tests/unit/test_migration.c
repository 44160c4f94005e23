/* The kernels of migration, for six ranks in one process. Their mailboxes are joined by hand, as IPC does. */
#include "physics_checks.h"

#include "comm/signal_kernels.h"
#include "cpu/cpu.h"
#include "domain/atoms.h"
#include "domain/blocks.h"
#include "domain/migrate_kernels.h"

enum { RANKS = 6, ATOMS = 180, GROUP = 3, PLACES = 192, THREADS = RANKS * PLACES };

static const Box BOX = {.edges = {8, 8, 8}};
static const KindTraits KINDS[GROUP] = {
    {.inverse_mass = 1, .leader = 1}, {.inverse_mass = 1}, {.inverse_mass = 1, .leader = -1}};

typedef struct {
    Device device;
    Atoms atoms;
    MigrateArguments migrate;
    SignalArguments signals;
    Peer peers[RANKS];
    Mailbox out[RANKS], in[RANKS];
} Rank;

typedef struct {
    int capacity;         /* for atoms; rank 0 always has room for all */
    int mailbox_capacity; /* in each mailbox */
    float group_radius;
} Limits;

static const Limits AMPLE = {ATOMS, PLACES, 1.0f};

static Rank ranks[RANKS];
static Atom atoms[ATOMS]; /* by id */
static int32_t rank_of_chunk[THREADS / MESSAGE_CHUNK];
static BlockGrid grid;

/* Groups of three, all over the box and its images. The leader is the middle one, up to 0.7 from the others.
 */
static void scatter_atoms(void) {
    const double edge = ldexp(1, FRACTION_BITS);
    for (int first = 0; first < ATOMS; first += GROUP) {
        for (int axis = 0; axis < 3; axis++) {
            double centre = any_between(-2, 2);
            for (int id = first; id < first + GROUP; id++) {
                double offset = id % GROUP == 1 ? 0 : any_between(-0.05, 0.05);
                atoms[id].position[axis] = (int64_t)(edge * (centre + offset));
                atoms[id].velocity[axis] = (float)any_between(-1, 1);
                atoms[id].id = id;
                atoms[id].kind = id % GROUP;
            }
        }
    }
}

static Mailboxes make_mailboxes(Device *device, const Mailbox *boxes) {
    return (Mailboxes){THREADS, boxes, rank_of_chunk, device_allocate(device, RANKS, sizeof(int32_t)),
                       device_allocate(device, 1, sizeof(int32_t))};
}

static void join_peers(Rank *rank) {
    for (int peer = 0; peer < RANKS; peer++)
        rank->peers[peer] = (Peer){.rank = peer,
                                   .capacity = rank->out[peer].capacity,
                                   .outgoing = (uint64_t *)rank->out[peer].data,
                                   .incoming = (uint64_t *)rank->in[peer].data};
    rank->signals = (SignalArguments){.peers = rank->peers,
                                      .out_counts = rank->migrate.out.counts,
                                      .in_counts = rank->migrate.in.counts,
                                      .overflowed = rank->migrate.out.overflowed};
}

/* Rank 0 starts with all atoms. */
static void open_rank(int number, Limits limits) {
    Rank *rank = &ranks[number];
    Device *device = &rank->device;
    device_init(device, cpu_backend(CPU_PORTABLE), false);
    device_set_box(device, &BOX);
    atoms_init(&rank->atoms, device, KINDS, false, INT32_MAX);
    atoms_fit(&rank->atoms, ATOMS);
    AtomArrays *arrays = &rank->atoms.arrays;
    arrays->capacity = number ? limits.capacity : ATOMS;
    rank->migrate = (MigrateArguments){.atoms = *arrays,
                                       .cells = {{4, 2, 2},
                                                 {0, 2},
                                                 {0, 2},
                                                 .total = 16,
                                                 .start = {device_allocate(device, 17, sizeof(int))}},
                                       .grid = grid,
                                       .rank = number,
                                       .group_radius2 = limits.group_radius * limits.group_radius,
                                       .out = make_mailboxes(device, rank->out),
                                       .in = make_mailboxes(device, rank->in),
                                       .staged = device_allocate(device, ATOMS, sizeof(Atom)),
                                       .slots = device_allocate(device, ATOMS + THREADS, sizeof(SortSlot)),
                                       .needs = device_allocate(device, 1, sizeof(MigrateNeeds))};
    for (int from = 0; from < RANKS; from++) {
        char *data =
            device_allocate(device, MESSAGE_HEADER_BYTES + limits.mailbox_capacity * sizeof(Atom), 1);
        rank->in[from] = (Mailbox){data, from * PLACES, limits.mailbox_capacity};
        ranks[from].out[number] = (Mailbox){data, number * PLACES, limits.mailbox_capacity};
    }
    device->state.control->atoms.home = number ? 0 : ATOMS;
    IndexArguments index = {.atoms = *arrays, .records = atoms};
    LAUNCH(device, index_atoms, &index, home_count(&device->state));
}

static void open_job(Limits limits) {
    scatter_atoms();
    blocks_init(&grid, (int[]){1, 1, RANKS}); /* so that most atoms go beyond a neighbour */
    for (int chunk = 0; chunk < THREADS / MESSAGE_CHUNK; chunk++)
        rank_of_chunk[chunk] = chunk * MESSAGE_CHUNK / PLACES;
    for (int number = 0; number < RANKS; number++)
        open_rank(number, limits);
    for (int number = 0; number < RANKS; number++)
        join_peers(&ranks[number]);
}

#define FOR_RANKS(rank) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (Rank *rank = ranks; rank < ranks + RANKS; rank++)

static void close_job(void) {
    FOR_RANKS(rank) device_destroy(&rank->device);
    blocks_destroy(&grid);
}

/* As migrate() does, with every rank finishing a stage before any begins the next. False if void. */
static bool migrate_all(void) {
    bool full = false;
    FOR_RANKS(rank) {
        Device *device = &rank->device;
        device_enter_step(device, 0, true, MEASURE_NOTHING);
        memset(rank->migrate.cells.start[ZONE_HOME], 0, 17 * sizeof(int));
        memset(rank->migrate.out.counts, 0, RANKS * sizeof(int32_t));
        LAUNCH(device, stage_atoms, &rank->migrate, rank->migrate.atoms.capacity);
        LAUNCH(device, post_messages, &rank->signals, RANKS);
    }
    FOR_RANKS(rank) {
        Device *device = &rank->device;
        LAUNCH(device, await_messages, &rank->signals, RANKS);
        LAUNCH(device, bin_arrivals, &rank->migrate, THREADS);
        device->backend->scan(rank->migrate.cells.start[ZONE_HOME], 17, NULL);
        LAUNCH(device, check_arrivals, &rank->migrate, 1);
        assert_int_equal(device->state.control->status.silent_rank, 0);
        full = full || device->state.control->status.full;
    }
    FOR_RANKS(rank) {
        const AtomArrays *arrays = &rank->migrate.atoms;
        if (full)
            void_cycle(&rank->device.state);
        device_fill_words(&rank->device, arrays->index_table, -1, arrays->index_mask + 1);
        LAUNCH(&rank->device, place_atoms, &rank->migrate, arrays->capacity + THREADS);
    }
    return !full;
}

/* Each atom is on one rank, unchanged, and can be found by its id: with its leader's owner, or on rank 0. */
static void assert_atoms_are(bool with_owners) {
    int total = 0;
    FOR_RANKS(rank) total += home_count(&rank->device.state);
    assert_int_equal(total, ATOMS);
    for (int id = 0; id < ATOMS; id++) {
        const Rank *rank =
            &ranks[with_owners ? owner_of(&grid, position_in(&atoms[id / GROUP * GROUP + 1])) : 0];
        int i = index_of(&rank->migrate.atoms, id);
        assert_in_range(i, 0, home_count(&rank->device.state) - 1);
        Atom found = load_atom(&rank->migrate.atoms, i);
        assert_memory_equal(&found, &atoms[id], sizeof found);
    }
}

static void whole_groups_reach_their_owners_however_far(void **state) {
    (void)state;
    open_job(AMPLE);
    for (int round = 0; round < 3; round++) {
        assert_true(migrate_all());
        assert_atoms_are(true);
        int across_a_face = 0;
        for (int id = 0; id < ATOMS; id++)
            across_a_face += index_of(&ranks[owner_of(&grid, position_in(&atoms[id]))].migrate.atoms, id) < 0;
        assert_true(across_a_face > 0);

        scatter_atoms();
        FOR_RANKS(rank) {
            AtomArrays unindexed = rank->migrate.atoms;
            unindexed.index_table = NULL;
            for (int i = 0; i < home_count(&rank->device.state); i++)
                store_atom(&unindexed, i, &atoms[id_of(&unindexed, i)]);
        }
    }
    close_job();
}

static void a_full_mailbox_loses_no_atom_and_tells_what_it_needed(void **state) {
    (void)state;
    open_job((Limits){ATOMS, 5, AMPLE.group_radius});
    assert_false(migrate_all());
    assert_atoms_are(false);
    int32_t wanted[RANKS] = {0};
    for (int leader = 1; leader < ATOMS; leader += GROUP)
        wanted[owner_of(&grid, position_in(&atoms[leader]))] += GROUP;
    assert_memory_equal(ranks[0].migrate.out.counts + 1, wanted + 1, sizeof wanted - sizeof *wanted);
    close_job();
}

static void a_rank_without_room_loses_no_atom(void **state) {
    (void)state;
    open_job((Limits){ATOMS / RANKS - 1, PLACES, AMPLE.group_radius});
    assert_false(migrate_all());
    assert_atoms_are(false);
    int64_t needed = 0;
    FOR_RANKS(rank) needed += rank->migrate.needs->home;
    assert_int_equal(needed, ATOMS);
    close_job();
}

static void a_group_wider_than_planned_moves_nothing(void **state) {
    (void)state;
    open_job((Limits){ATOMS, PLACES, 0.3f});
    assert_false(migrate_all());
    assert_atoms_are(false);
    assert_near(sqrtf(float_of_bits((int32_t)ranks[0].migrate.needs->group_radius2)), 0.6, 0.1);
    close_job();
}

static void an_atom_for_a_rank_that_is_no_peer_is_not_lost(void **state) {
    (void)state;
    open_job(AMPLE);
    ranks[0].out[3].capacity = ranks[3].in[0].capacity = 0;
    ranks[0].peers[3] = (Peer){.rank = 3};
    ranks[3].peers[0].incoming = NULL;
    assert_false(migrate_all());
    assert_true(ranks[0].migrate.out.counts[3] > 0);
    assert_atoms_are(false);
    close_job();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_groups_reach_their_owners_however_far),
        cmocka_unit_test(a_full_mailbox_loses_no_atom_and_tells_what_it_needed),
        cmocka_unit_test(a_rank_without_room_loses_no_atom),
        cmocka_unit_test(a_group_wider_than_planned_moves_nothing),
        cmocka_unit_test(an_atom_for_a_rank_that_is_no_peer_is_not_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
