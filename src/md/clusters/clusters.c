#include "md/clusters/clusters.h"

#include <stdlib.h>

#include "base/memory.h"

static PieceArguments *arguments_for(Clusters *clusters, PieceJob job) {
    PieceArguments *work = &clusters->routes.post.work;
    work->verlet = clusters->verlet->arguments;
    work->job = job;
    work->has_unit_masses = clusters->fire && job != JOB_VIRIAL;
    work->is_strained = false;
    work->converged_step = NULL;
    return work;
}

/* A rank packs anew only once it has its results, and gets those only once its message has been read. A job
 * without results is followed by a reduction. So the two exchanges can be used many times in a step. */
static void run_job(Clusters *clusters, PieceArguments *work) {
    Device *device = clusters->device;
    Routes *routes = &clusters->routes;
    RouteArguments *post = &routes->post;
    LAUNCH(device, pack_for_pieces, post, post->out.threads);
    exchange_start(&routes->to_solvers, post->out.counts);
    exchange_finish(&routes->to_solvers);
    LAUNCH(device, unpack_for_pieces, post, post->in.threads);

    work->state = device->state;
    device->backend->work_on_pieces(work);
    if (work->job == JOB_VIRIAL)
        return;

    LAUNCH(device, pack_solved, post, post->back.threads);
    exchange_start(&routes->to_owners, post->back.counts);
    LAUNCH(device, keep_solved, work, routes->slot_count);
    exchange_finish(&routes->to_owners);
    LAUNCH(device, unpack_solved, post, post->solved.threads);
}

/* ---- As an Integrator ---- */

static void plan(void *self, const ForceView *view) {
    Clusters *clusters = self;
    clusters->inner.plan(clusters->inner.self, view);
    routes_plan(&clusters->routes, &clusters->pieces);
}

static void rebuild(void *self) {
    Clusters *clusters = self;
    RouteArguments *post = &clusters->routes.post;
    post->work.verlet = clusters->verlet->arguments;
    if (!post->routes)
        return;
    device_fill_words(clusters->device, post->out.counts, 0, clusters->routes.domain->comm->size);
    LAUNCH(clusters->device, route_to_pieces, post, post->work.verlet.atoms.capacity);
}

/* Beside the other atoms, in the queue that PME has left. */
static void integrate(void *self, bool finishes, bool starts) {
    Clusters *clusters = self;
    Device *device = clusters->device;
    PieceArguments *work = arguments_for(clusters, JOB_VERLET);
    work->verlet.finishes = finishes;
    work->verlet.starts = starts;
    enter_phase(device, PHASE_INTEGRATE);
    device_use(device, PME_QUEUE);
    run_job(clusters, work);
    device_use(device, MAIN_QUEUE);
    clusters->inner.integrate(clusters->inner.self, finishes, starts);
    device_join(device, PME_QUEUE);
}

static void descend(void *self, bool finishes, bool starts) {
    Clusters *clusters = self;
    enter_phase(clusters->device, PHASE_INTEGRATE);
    run_job(clusters, arguments_for(clusters, JOB_NET_FORCE));
    clusters->inner.integrate(clusters->inner.self, finishes, starts);
    if (!starts)
        return;
    PieceArguments *work = arguments_for(clusters, JOB_RESTORE);
    work->converged_step = &clusters->fire->arguments.fire->converged_step;
    run_job(clusters, work);
}

Clusters *clusters_create(Pieces *pieces, Domain *domain, const Verlet *verlet, const Fire *fire,
                          Integrator *integrator) {
    if (!pieces->count)
        return NULL;
    Clusters *clusters = allocate(1, sizeof *clusters);
    *clusters = (Clusters){
        .device = verlet->device, .verlet = verlet, .fire = fire, .inner = *integrator, .pieces = *pieces};
    *pieces = (Pieces){0};
    routes_init(&clusters->routes, &clusters->pieces, domain);
    *integrator = (Integrator){
        .self = clusters, .plan = plan, .integrate = fire ? descend : integrate, .rebuild = rebuild};
    return clusters;
}

void clusters_destroy(Clusters *clusters) {
    if (!clusters)
        return;
    routes_destroy(&clusters->routes);
    pieces_destroy(&clusters->pieces);
    free(clusters);
}

/* ---- For other modules ---- */

void clusters_add_virial(Clusters *clusters, int first_sum, int parts) {
    if (!clusters)
        return;
    PieceArguments *work = arguments_for(clusters, JOB_VIRIAL);
    work->first_sum = first_sum;
    work->sum_count = parts;
    run_job(clusters, work);
}

void clusters_follow_box(Clusters *clusters) {
    if (!clusters)
        return;
    PieceArguments *work = arguments_for(clusters, JOB_RESTORE);
    work->is_strained = true;
    run_job(clusters, work);
}

void clusters_project_velocities(Clusters *clusters) {
    if (clusters)
        run_job(clusters, arguments_for(clusters, JOB_PROJECT));
}
