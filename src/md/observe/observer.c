#include "md/observe/observer.h"

#include "md/clusters/clusters.h"

Observer observer_create(Reduction *reduction, Verlet *verlet, const Model *model) {
    Observation *observations =
        reduction->device->backend->allocate_pinned(MARK_COUNT * sizeof *observations);
    return (Observer){
        reduction, verlet, {.observations = observations}, thermometers_create(reduction->device, model)};
}

void observer_destroy(Observer *observer) {
    observer->reduction->device->backend->release_pinned(observer->publish.observations);
}

void observe(Observer *observer) {
    Device *device = observer->reduction->device;
    VerletArguments *bodies = &observer->verlet->arguments;
    enter_phase(device, PHASE_MEASURE);
    read_thermometers(&observer->thermometers, observer->reduction, bodies);
    LAUNCH(device, collect_friction_work, bodies, bodies->work ? WORK_STRIPES : 0);
    LAUNCH(device, observe_bodies, bodies, body_threads(bodies));
    clusters_add_virial(observer->verlet->clusters, SUM_MOTION, TENSOR_PARTS);
    add_up_sums(observer->reduction, SUM_OWN, OBSERVER_SUMS);
    LAUNCH(device, publish_observation, &observer->publish, SUM_COUNT + 3);
}

const Observation *observation_of(const Observer *observer, uint32_t segment) {
    return &observer->publish.observations[segment % MARK_COUNT];
}
