/* Whether a run may append to a file of frames.
 *
 * A file stores its system's fingerprint, a hash of how its first run began, and each frame's checksum. A
 * checkpoint stores a mark made from the last two (model/lineage.h). None of them depends on the clock or on
 * where a run was cut into jobs, so a continued file equals that of one long run. A file from slabmd 0.1.0
 * has none of them, and is judged by what it does hold. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/series.h"

#define POSITIONS "/particles/trajectory/position/value"

enum { BLOCK_ATOMS = 1 << 14 };

uint64_t lineage_mark(uint64_t run, FrameStamp last) {
    return hash_word(hash_word(run, last.step), last.checksum);
}

/* Reads three numbers for each of `count` atoms, from the atom `first` on. */
typedef void (*ReadAtoms)(H5File *old, hsize_t frame, hsize_t first, hsize_t count, double (*values)[3]);

static void read_block(H5File *old, const char *name, const hsize_t *start, const hsize_t *count,
                       double *values) {
    hid_t dataset = H5Dopen2(old->id, name, H5P_DEFAULT);
    h5_check(old, dataset, name);
    h5_transfer(old, dataset, name, start, count, H5T_NATIVE_DOUBLE, values);
    h5_release(dataset);
}

static void read_positions(H5File *old, hsize_t frame, hsize_t first, hsize_t count, double (*values)[3]) {
    read_block(old, POSITIONS, (hsize_t[]){frame, first, 0}, (hsize_t[]){1, count, 3}, *values);
}

static void read_properties(H5File *old, hsize_t frame, hsize_t first, hsize_t count, double (*values)[3]) {
    (void)frame;
    static const char *const names[] = {"/system/species", "/system/mass", "/system/charge"};
    double *column = allocate(count, sizeof *column);
    for (int n = 0; n < 3; n++) {
        H5Table table = h5_table_open(old, names[n], ANY_SIZE, 1);
        h5_table_read_as(old, &table, (int64_t)first, (int64_t)count, H5T_NATIVE_DOUBLE, column);
        h5_release(table.id);
        for (hsize_t atom = 0; atom < count; atom++)
            values[atom][n] = column[atom];
    }
    free(column);
}

static uint64_t fingerprint_of_old(H5File *old, int64_t atoms, ReadAtoms read, hsize_t frame) {
    uint64_t sum = 0;
    double(*values)[3] = allocate(BLOCK_ATOMS, sizeof *values);
    for (int64_t first = 0; first < atoms && h5_ok(old); first += BLOCK_ATOMS) {
        int64_t count = atoms - first < BLOCK_ATOMS ? atoms - first : BLOCK_ATOMS;
        read(old, frame, first, count, values);
        for (int64_t n = 0; n < count; n++)
            sum += fingerprint_of_atom(first + n, values[n]);
    }
    free(values);
    return sum;
}

static bool has_same_atoms_and_forces(H5File *old, const RunStart *start) {
    const int64_t *terms = start->model->term_count;
    if (h5_has(old, "/slabmd@fingerprint"))
        return h5_unsigned(old, "/slabmd@fingerprint") == start->fingerprints.system;
    return !h5_has(old, "/system") ||
           (fingerprint_of_old(old, start->model->atoms, read_properties, 0) ==
                start->fingerprints.properties &&
            h5_count_rows(old, "/system/bonds", 2) == model_bonds(start->model) &&
            h5_count_rows(old, "/system/constraints", 2) == terms[STYLE_CONSTRAINT]);
}

void lineage_check_system(H5File *old, const Frames *frames) {
    Model theirs;
    const Model *ours = frames->start->model;
    if (identity_read(old, &theirs) != frames->kind)
        h5_refuse(old, "cannot append: this is not a %s file", content_name(frames->kind));
    if ((h5_has(old, "/slabmd@selection") ? h5_unsigned(old, "/slabmd@selection") : 0) !=
        (frames->selection ? selection_hash(frames->selection) : 0))
        h5_refuse(old, "cannot append: it holds other rows; give the same --trajectory-atoms as before");
    if (theirs.atoms != ours->atoms && !frames->selection)
        h5_refuse(old, "cannot append: it has %" PRId64 " atoms, and this run has %" PRId64, theirs.atoms,
                  ours->atoms);
    if (!(ours->box_has_moved || box_is_same(&theirs.box, &ours->box)) || theirs.units != ours->units)
        h5_refuse(old, "cannot append: its box is not this run's");
    if (!has_same_atoms_and_forces(old, frames->start))
        h5_refuse(old, "cannot append: it is of another system, with other atoms or another force field");
}

typedef enum { STATE_SAME, STATE_OTHER, STATE_UNKNOWN } Comparison;

/* Compares the run's first state with the file's frame of that step, if there is one. */
static Comparison compare_states(H5File *old, const OldFrames *found, const RunStart *start) {
    if (found->last.step != start->model->step)
        return STATE_UNKNOWN;
    if (found->last.checksum)
        return found->last.checksum == start->checksum ? STATE_SAME : STATE_OTHER;
    H5File probe = *old; /* the frame may have no positions, or damaged ones */
    uint64_t positions = fingerprint_of_old(&probe, start->model->atoms, read_positions, found->reached - 1);
    return !h5_ok(&probe)                               ? STATE_UNKNOWN
           : positions == start->fingerprints.positions ? STATE_SAME
                                                        : STATE_OTHER;
}

void lineage_check_run(H5File *old, const OldFrames *found, const Frames *frames) {
    const RunStart *start = frames->start;
    const int64_t step = start->model->step;
    const FileLink link =
        frames->kind == FILE_TRAJECTORY ? start->model->lineage.trajectory : start->model->lineage.fields;
    const Comparison state = compare_states(old, found, start);

    /* Three signs that the run continues the file. The last is all that old files can give. */
    bool linked = link.mark == lineage_mark(found->run, found->last);
    bool passed_here = state == STATE_SAME || (found->reached == 0 && found->run == start->run);
    bool both_old = link.mark == MARK_UNKNOWN && state == STATE_UNKNOWN &&
                    (found->reached > 0 ? found->last.checksum == 0 : found->run == 0);

    /* A finished file that begins where this run begins would be erased, not continued. */
    bool erases = found->closed && (found->reached == 0 || (found->reached == 1 && found->last.step == step));
    bool is_link_direct = link.step == step; /* no run has gone on without the file since */
    bool is_own_checkpoint =
        start->model->is_checkpoint &&
        ((linked && is_link_direct) || (!erases && (passed_here || (both_old && is_link_direct))));

    if (frames->dropped > 0 && !is_own_checkpoint)
        h5_refuse(old,
                  "cannot append: %" PRId64 " of its frames would be lost, and the input (at step %" PRId64
                  ") is not its checkpoint; run that checkpoint, or start anew with --overwrite",
                  frames->dropped, step);
    if (!linked && !passed_here && !both_old)
        h5_refuse(old,
                  "cannot append: it is of another run, whose frames do not lead to the input (at step "
                  "%" PRId64 "); run its own checkpoint, or choose another name",
                  step);
}
