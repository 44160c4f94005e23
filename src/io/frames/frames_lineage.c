/* Whether a run may append to a file of frames.
 *
 * A file stores its system's fingerprint, a hash of how its first run began, and each frame's checksum. A
 * checkpoint stores a mark made from the last two (model/lineage.h). None of them depends on the clock or on
 * where a run was cut into jobs, so a continued file equals that of one long run. frames_legacy.c judges
 * the oldest files, which have none of them. */
#include <inttypes.h>

#include "base/hash.h"
#include "io/frames/series.h"

uint64_t lineage_mark(uint64_t run, FrameStamp last) {
    return hash_word(hash_word(run, last.step), last.checksum);
}

static bool has_same_atoms_and_forces(H5File *old, const RunStart *start) {
    return h5_has(old, "/slabmd@fingerprint")
               ? h5_unsigned(old, "/slabmd@fingerprint") == start->fingerprints.system
               : legacy_has_same_atoms(old, start);
}

void lineage_check_system(H5File *old, const Frames *frames) {
    Model theirs;
    const Model *ours = frames->start->model;
    if (identity_read(old, &theirs) != frames->kind)
        h5_refuse(old, "cannot append: this is not a %s file", content_name(frames->kind));
    if ((h5_has(old, "/slabmd@selection") ? h5_unsigned(old, "/slabmd@selection") : 0) !=
        (frames->selection ? selection_hash(frames->selection) : 0))
        h5_refuse(old, "cannot append: it holds other rows; give the same --trajectory-atoms as before");
    double precision = h5_number(old, "/slabmd@precision", NOT_NEGATIVE, 0);
    if (precision != frames->precision)
        h5_refuse(old, "cannot append: it was written with --trajectory-precision %g", precision);
    if (theirs.atoms != ours->atoms && !frames->selection)
        h5_refuse(old, "cannot append: it has %" PRId64 " atoms, and this run has %" PRId64, theirs.atoms,
                  ours->atoms);
    if (!(ours->box_has_moved || box_is_same(&theirs.box, &ours->box)) || theirs.units != ours->units)
        h5_refuse(old, "cannot append: its box is not this run's");
    if (!has_same_atoms_and_forces(old, frames->start))
        h5_refuse(old, "cannot append: it is of another system, with other atoms or another force field");
}

/* Compares the run's first state with the file's frame of that step, if there is one. */
static Comparison compare_states(H5File *old, const OldFrames *found, const RunStart *start) {
    if (found->last.step != start->model->step)
        return STATE_UNKNOWN;
    if (found->last.checksum)
        return found->last.checksum == start->checksum ? STATE_SAME : STATE_OTHER;
    return legacy_compare_positions(old, found->reached - 1, start);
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
