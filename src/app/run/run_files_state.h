/* What the two halves of app/run/run_files.h share: run_files.c names and opens the files, and delivery.c
 * writes to them. */
#ifndef SLABMD_APP_RUN_RUN_FILES_STATE_H
#define SLABMD_APP_RUN_RUN_FILES_STATE_H

#include <stdatomic.h>

#include "app/run/checkpoints.h"
#include "app/run/energy_log.h"
#include "app/run/run_files.h"
#include "base/worker.h"
#include "io/frames/fields_file.h"
#include "io/frames/trajectory.h"
#include "md/observe/sampler.h"

/* The frame and the checkpoint of one step, with all that they hold beside the atoms. */
typedef struct {
    bool has_frame, has_checkpoint, is_last;
    bool is_sound; /* energy has been conserved up to it */
    FrameHeader header;
    Model model;
    Error failure, checkpoint_failure; /* on rank 0 */
} Delivery;

struct RunFiles {
    Stage *stage;
    const Comm *comm;
    Outputs *outputs;
    const RunOptions *options;
    const OutputSettings *asked;
    RunStart start;
    Checkpoints checkpoints;
    Sampler sampler;
    FieldSums sums;

    Delivery delivery; /* the latest */
    bool is_pending;   /* the ranks have not yet heard how it went */

    /* These are in use on rank 0 only. While a delivery is pending, it and all HDF5 files are the writer's.
     */
    EnergyLog log;
    Error log_failure;
    Trajectory *trajectory;
    FieldsFile *fields;
    Worker *writer;
    atomic_bool writer_has_failed;

    /* What all ranks must know, to agree on what is due. */
    struct {
        int64_t last_frame, last_fields; /* the step that each file has reached, or -1 */
        int field_points[3];             /* the same in all frames, whatever a barostat does */
    } progress;
};

/* Null on all ranks but the first, and where the run writes no such file. */
static inline Frames *frames_of(RunFiles *files, OutputKind kind) {
    return kind == OUTPUT_TRAJECTORY ? trajectory_frames(files->trajectory)
                                     : fields_file_frames(files->fields);
}

static inline bool check_locks(RunFiles *files, Error *error) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        output_is_ours(files->outputs, kind, error);
    return comm_agree(files->comm, error);
}

#endif
