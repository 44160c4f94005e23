#include "app/run/job.h"

#include <stdlib.h>

#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/load.h"
#include "io/system/system_file.h"

bool job_start(Job *job, const Comm *comm, Error *error) {
    job->comm = comm;
    if (!comm_agree(comm, error) || !machine_choose(comm, &job->engine.machine, &job->machine, error))
        return false;
    job->worker = job->machine;
    job->inspection = inspection_create(comm, job->engine.check_halo, job->engine.explain);
    return outputs_reserve(&job->outputs, comm, error);
}

bool job_end(Job *job, Error *error) {
    outputs_release(&job->outputs);
    machine_release(&job->machine);
    return comm_agree(job->comm, error);
}

void job_work_on_input(Job *job, const int copies[3], ModelWork work, void *context, Error *error) {
    Model model;
    Share share;
    if (!load_file(job->comm, job->outputs.input, copies, &model, &share, error))
        return;
    work(context, &model, &share, error);
    free(share.atoms);
    model_destroy(&model);
}

bool job_check_options_agree(const Job *job, uint64_t hash, Error *error) {
    uint64_t first = hash;
    comm_broadcast(job->comm, &first, sizeof first, 0);
    if (hash != first)
        error_set(error, STATUS_INPUT, "rank %d on %s was given other options than rank 0", job->comm->rank,
                  job->machine.seat.host);
    return comm_agree(job->comm, error);
}

void job_show_setup(const Job *job) {
    show_build();
    show_machine(&job->machine);
    if (job->outputs.input)
        say("Input        %s\n", printable(job->outputs.input));
}

bool stage_start(Stage *stage, Share *share, Error *error) {
    Job *job = stage->job;
    outcome_init(stage->outcome, stage->model, &job->engine, &job->worker);
    stage->outcome->input = job->outputs.input;
    stage->simulation = simulation_create(stage->model, share, job->worker.operations, job->worker.messages,
                                          &job->engine.simulation, error);
    *share = (Share){0};
    if (!stage->simulation || !inspect_start(&job->inspection, stage->simulation, error))
        return false;
    outcome_note_energies(stage->outcome, stage->simulation);
    return true;
}

bool stage_advance(Stage *stage, int64_t until, const Listener *listener, Error *error) {
    return advance_inspected(&stage->job->inspection, stage->simulation, until, listener, error);
}

void stage_finish(Stage *stage) {
    outcome_survey(stage->outcome, stage->simulation);
    stage->outcome->checksum = simulation_checksum(stage->simulation);
}

void stage_destroy(Stage *stage) {
    simulation_destroy(stage->simulation);
    stage->simulation = NULL;
}

static void discard_atoms(void *context, const Atom *atoms, const Vec *forces, int count) {
    (void)context, (void)atoms, (void)forces, (void)count;
}

void stage_write_system(Stage *stage, OutputKind kind, const Model *model, const FieldSums *sums,
                        Error *error) {
    Job *job = stage->job;
    bool writes =
        job->comm->rank == 0 && error->status == STATUS_OK && output_is_ours(&job->outputs, kind, error);
    SystemWriter *writer = writes ? system_writer_begin(job->outputs.paths[kind], model) : NULL;
    if (writer && sums)
        system_writer_add_sums(writer, sums);
    collect_atoms(&stage->simulation->collector, false, writer ? system_writer_add : discard_atoms, writer);
    if (writer)
        system_writer_commit(writer, error);
}
