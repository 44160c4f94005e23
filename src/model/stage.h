/* Where a model stands in a study (docs/stages.md), and what happens to the atoms on the way into a stage. */
#ifndef SLABMD_MODEL_STAGE_H
#define SLABMD_MODEL_STAGE_H

#include "model/settings.h"

enum { MAX_STAGES = 256, MAX_VELOCITY_CHANGES = 64, STAGE_NAME_SIZE = 32, FIRE_MEMORY = 7 };

typedef enum { TASK_RUN, TASK_MINIMIZE } StageTask;

/* The options that change the physics of every stage. A checkpoint keeps them for the stages to come. */
typedef struct {
    SettingChanges changes;
    double friction, ewald_tolerance; /* negative if not given */
    int copies[3];                    /* of the study's own atoms that the model has */
} StudyOptions;

/* All zero for a file without stages. */
typedef struct {
    int number, count; /* this is stage `number`, counted from 1, of `count` */
    char name[STAGE_NAME_SIZE];
    StageTask task;
    double force_tolerance; /* 0 leaves it to the default */
    bool is_done;

    int64_t descent_steps;           /* of a minimisation that was stopped; else 0 */
    double fire_memory[FIRE_MEMORY]; /* and what FIRE had learnt by then */

    StudyOptions options;
    struct StudyFile *study; /* which the later stages are copied from; io/system/stages_file.h */
} StageInfo;

static inline bool has_later_stages(const StageInfo *stage) {
    return stage->number < stage->count;
}

/* Its parts are applied in this order. The arrays are for this rank's share, and may be null. */
typedef struct {
    bool *chosen;
    double factor[3];
    double (*add)[3];
    bool removes_drift, removes_spin;
    double kinetic_energy; /* negative if the velocities are not scaled */
} VelocityChange;

typedef struct {
    int64_t first_step; /* negative if the stage goes on counting */
    bool new_velocities;
    int change_count;
    VelocityChange *changes;
} StageEntry;

#endif
