#include "app/run/job.h"

#include <stdlib.h>

#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "base/memory.h"
#include "io/system/system_file.h"

/* A run that is over within a minute is cheaper to repeat than to clear up after. */
enum { SECONDS_TO_FIRST_CHECKPOINT = 60 };

bool job_start(Job *job, const Comm *comm, Error *error) {
    job->comm = comm;
    job->checkpoint_clock.due_time = SECONDS_TO_FIRST_CHECKPOINT;
    if (!comm_agree(comm, error) || !machine_choose(comm, &job->engine.machine, &job->machine, error))
        return false;
    job->worker = job->machine;
    job->inspection = inspection_create(comm, job->engine.check_halo, job->engine.explain);
    return outputs_reserve(&job->outputs, comm, error);
}

bool job_end(Job *job, Error *error) {
    outputs_release(&job->outputs);
    machine_release(&job->machine);
    json_list_destroy(&job->stage_reports);
    return comm_agree(job->comm, error);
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

bool write_shares(const Comm *comm, Outputs *outputs, OutputKind kind, const Model *model, const Share *share,
                  const Vec *descent, Error *error) {
    if (comm->rank == 0)
        output_is_ours(outputs, kind, error);
    if (!comm_agree(comm, error))
        return false;
    if (comm->rank != 0) {
        comm_send(comm, share->atoms, share->count * sizeof(Atom), 0);
        if (descent)
            comm_send(comm, descent, share->count * sizeof(Vec), 0);
        return comm_agree(comm, error);
    }
    SystemWriter *writer = system_writer_begin(outputs->paths[kind], model);
    system_writer_add(writer, share->atoms, descent, share->count);
    for (int rank = 1; rank < comm->size; rank++) {
        int count = share_size(model->atoms, rank, comm->size);
        Atom *atoms = allocate(count, sizeof *atoms);
        Vec *velocities = descent ? allocate(count, sizeof *velocities) : NULL;
        comm_receive(comm, atoms, count * sizeof *atoms, rank);
        if (descent)
            comm_receive(comm, velocities, count * sizeof *velocities, rank);
        system_writer_add(writer, atoms, velocities, count);
        free(velocities);
        free(atoms);
    }
    system_writer_commit(writer, error);
    return comm_agree(comm, error);
}

Share stage_collect_share(Stage *stage) {
    const Comm *comm = stage->job->comm;
    Share share = {.count = share_size(stage->model->atoms, comm->rank, comm->size)};
    share.atoms = allocate(share.count, sizeof *share.atoms);
    for (int rank = 0; rank < comm->size; rank++)
        collect_range(&stage->simulation->collector, (int)share_start(stage->model->atoms, rank, comm->size),
                      share_size(stage->model->atoms, rank, comm->size), rank, share.atoms);
    return share;
}
