/* Watching the open faces, as a Coupling. md/couple/boundary_kernels.h has the method. */
#include "model/boundary.h"

#include "forces/setup/corrections.h"
#include "md/couple/boundary_kernels.h"
#include "md/couple/coupling.h"

enum { BOUNDARY_INTERVAL = 50 }; /* steps */

typedef struct {
    const Couplings *couplings;
    BoundaryArguments arguments;
} Boundary;

static void watch_faces(void *self) {
    Boundary *boundary = self;
    const Couplings *couplings = boundary->couplings;
    BoundaryArguments *arguments = &boundary->arguments;
    arguments->atoms = couplings->bodies->atoms;
    LAUNCH(couplings->device, find_outermost, arguments, arguments->atoms.capacity);
    if (!couplings->model->box.following_axes)
        return;
    reduce_max(couplings->reduction, arguments->extent->outermost[0], 6);
    LAUNCH(couplings->device, move_faces, arguments, 1);
    LAUNCH(couplings->device, follow_growth, arguments, arguments->atoms.capacity);
}

/* The points of restraints are fractions of the box too, so a box that has any keeps its room. So does a
 * minimiser's, whose result has the box that it began with. */
void add_boundary_watch(Couplings *couplings) {
    const Model *model = couplings->model;
    if (!model->box.open_axes)
        return;
    const Extent none = {{{NO_ATOM, NO_ATOM}, {NO_ATOM, NO_ATOM}, {NO_ATOM, NO_ATOM}}, 0};
    Boundary *boundary = couplings_allocate(couplings, sizeof *boundary);
    *boundary = (Boundary){
        couplings,
        {.extent = device_upload(couplings->device, &none, 1, sizeof none),
         .lost_margin = LOST_MARGIN * model_cutoff(model),
         .wanted_room = FOLLOWING_ROOM * model_cutoff(model),
         .may_grow = model_room_may_double(model) && !couplings->forces->lists.field->tables.caps_forces,
         .corrections = corrections_of(model, couplings->forces->lists.field)}};
    couplings_add(couplings, (Coupling){.period = BOUNDARY_INTERVAL,
                                        .phase = BOUNDARY_INTERVAL - 1,
                                        .act[AFTER_DRIFT] = watch_faces,
                                        .self = boundary});
}
