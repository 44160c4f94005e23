#include "io/system/state_file.h"

#include "io/system/settings_file.h"

#define UNFINISHED "/state/unfinished"
#define HISTORY "/state/history"
#define STEPS WHOLE(0, MOST_STEPS)

static void read_history(H5File *file, Model *model) {
    History *history = &model->history;
    Thermostat ran = (Thermostat)h5_choice(file, HISTORY "@thermostat", thermostat_names, REQUIRED);
    bool centred = h5_has(file, HISTORY "@centre");
    double work[2] = {0};
    model->after_langevin = ran == THERMOSTAT_LANGEVIN;
    model->has_history = ran == model->settings.thermostat && centred == model->settings.remove_drift;
    history->checksum = h5_unsigned(file, HISTORY "@checksum");
    history->has_stepped = h5_number(file, HISTORY "@has_stepped", WHOLE(0, 1), model->step > 0) != 0;
    double sums[4] = {0};
    if (h5_has(file, HISTORY "@stiffness"))
        h5_numbers(file, HISTORY "@stiffness", ANY_NUMBER, 4, sums);
    history->stiffness = (Stiffness){sums[0], sums[1], sums[2], sums[3]};
    h5_numbers(file, HISTORY "@work", WHOLE(-0x1p62, 0x1p62), 2, work);
    if (h5_ok(file))
        history->work = (Sum){(int64_t)work[0], (int64_t)work[1]};
    if (centred)
        h5_numbers(file, HISTORY "@centre", ANY_NUMBER, 3, history->centre);
}

static void write_history(H5File *file, const Model *model) {
    const History *history = &model->history;
    h5_set(file, HISTORY "@checksum", H5T_NATIVE_UINT64, 0, &history->checksum);
    h5_set_text(file, HISTORY "@thermostat", thermostat_names[model->settings.thermostat]);
    h5_set(file, HISTORY "@work", H5T_NATIVE_INT64, 2, &history->work);
    h5_set_integer(file, HISTORY "@has_stepped", history->has_stepped);
    if (history->stiffness.probes > 0)
        h5_set(file, HISTORY "@stiffness", H5T_NATIVE_DOUBLE, 4, &history->stiffness);
    if (model->settings.remove_drift)
        h5_set(file, HISTORY "@centre", H5T_NATIVE_DOUBLE, 3, history->centre);
}

static void read_unfinished(H5File *file, const Settings *settings, UnfinishedRun *run) {
    run->steps_done = (int64_t)h5_number(file, UNFINISHED "@steps_done", STEPS, 0);
    if (run->steps_done >= settings->steps) /* the user has shortened the run, which is now finished */
        run->steps_done = 0;
    run->outputs = settings->outputs;
    output_settings_read(file, UNFINISHED, &run->outputs);
    if (h5_has(file, UNFINISHED "@trajectory_atoms"))
        h5_texts(file, UNFINISHED "@trajectory_atoms", 1, run->trajectory_atoms, sizeof run->trajectory_atoms,
                 0);
}

static void write_unfinished(H5File *file, const UnfinishedRun *run) {
    h5_set_integer(file, UNFINISHED "@steps_done", run->steps_done);
    output_settings_write(file, UNFINISHED, &run->outputs);
    h5_set_text(file, UNFINISHED "@trajectory_atoms", run->trajectory_atoms);
}

static FileLink read_link(H5File *file, const char *mark, const char *step, int64_t own_step) {
    if (!h5_has(file, mark))
        return (FileLink){MARK_UNKNOWN, own_step};
    return (FileLink){h5_unsigned(file, mark), (int64_t)h5_number(file, step, STEPS, REQUIRED)};
}

static void write_link(H5File *file, const char *mark, const char *step, FileLink link) {
    h5_set(file, mark, H5T_NATIVE_UINT64, 0, &link.mark);
    h5_set_integer(file, step, link.step);
}

#define LINK_ITEMS(name) "/state@" #name "_mark", "/state@" #name "_step"

static uint64_t read_hash(H5File *file, const char *name) {
    return h5_has(file, name) ? h5_unsigned(file, name) : 0;
}

static void read_lineage(H5File *file, int64_t step, Lineage *lineage) {
    lineage->trajectory = read_link(file, LINK_ITEMS(trajectory), step);
    lineage->fields = read_link(file, LINK_ITEMS(fields), step);
    lineage->log = read_link(file, LINK_ITEMS(log), step);
    lineage->log_inode = read_hash(file, "/state@log_inode");
    lineage->run = read_hash(file, "/state@run");
    lineage->seal = read_hash(file, "/state@seal");
}

static void write_lineage(H5File *file, const Lineage *lineage) {
    write_link(file, LINK_ITEMS(trajectory), lineage->trajectory);
    write_link(file, LINK_ITEMS(fields), lineage->fields);
    write_link(file, LINK_ITEMS(log), lineage->log);
    if (lineage->log_inode)
        h5_set(file, "/state@log_inode", H5T_NATIVE_UINT64, 0, &lineage->log_inode);
    h5_set(file, "/state@run", H5T_NATIVE_UINT64, 0, &lineage->run);
    h5_set(file, "/state@seal", H5T_NATIVE_UINT64, 0, &lineage->seal);
}

void state_read(H5File *file, Model *model) {
    model->step = (int64_t)h5_number(file, "/state@step", STEPS, 0);
    model->time = h5_number(file, "/state@time", ANY_NUMBER, 0);
    model->origin.step = (int64_t)h5_number(file, "/state@origin_step", STEPS, 0);
    model->origin.time = h5_number(file, "/state@origin_time", ANY_NUMBER, 0);
    read_unfinished(file, &model->settings, &model->unfinished);
    model->box_has_moved = h5_number(file, "/state@box_has_moved", WHOLE(0, 1), 0) != 0;
    model->after_langevin = model->step > 0 && model->settings.thermostat == THERMOSTAT_LANGEVIN;
    if (h5_has(file, HISTORY))
        read_history(file, model);
    if (model->is_checkpoint)
        read_lineage(file, model->step, &model->lineage);
}

void state_write(H5File *file, const Model *model) {
    h5_set_integer(file, "/state@step", model->step);
    h5_set_number(file, "/state@time", model->time);
    h5_set_integer(file, "/state@origin_step", model->origin.step);
    h5_set_number(file, "/state@origin_time", model->origin.time);
    if (model->unfinished.steps_done > 0)
        write_unfinished(file, &model->unfinished);
    if (model->box_has_moved)
        h5_set_integer(file, "/state@box_has_moved", 1);
    write_history(file, model);
    write_lineage(file, &model->lineage);
}
