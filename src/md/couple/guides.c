#include "md/couple/guides.h"

#include <stdlib.h>

#include "base/memory.h"
#include "md/integrate/baths.h"
#include "md/integrate/langevin.h"

static void plan(void *self, const ForceView *view) {
    Guides *guides = self;
    guides->inner.plan(guides->inner.self, view);
    guides->hold.atoms = view->atoms;
    guides->mirror.verlet = guides->verlet->arguments;
}

static void rebuild(void *self) {
    const Guides *guides = self;
    guides->inner.rebuild(guides->inner.self);
}

/* A call that only starts a step has no new forces, and those of the call before are held already. */
static void integrate(void *self, bool finishes, bool starts) {
    Guides *guides = self;
    Device *device = guides->verlet->device;
    enter_phase(device, PHASE_INTEGRATE);
    guides->hold.finishes = finishes;
    if (guides->hold.held && (finishes || !starts))
        LAUNCH(device, hold_atoms, &guides->hold, guides->hold.atoms.capacity);
    if (guides->warmth.baths && starts)
        LAUNCH(device, warm_baths, &guides->warmth, guides->kinds);
    guides->inner.integrate(guides->inner.self, finishes, starts);
    if (guides->mirror.mirrors && starts)
        LAUNCH(device, reflect_bodies, &guides->mirror, body_threads(&guides->mirror.verlet));
}

static HoldArguments hold_for(Verlet *verlet, const Model *model) {
    if (!model->protocol.holds.count)
        return (HoldArguments){0};
    Held *held = allocate(model->kind_count, sizeof *held);
    for (int kind = 0; kind < model->kind_count; kind++)
        if (model->kinds[kind].mass > 0)
            held[kind] = held_in(model, model->kinds[kind].groups);
    VerletArguments *bodies = &verlet->arguments;
    if (!bodies->work)
        bodies->work = device_allocate(verlet->device, WORK_STRIPES, sizeof *bodies->work);
    HoldArguments hold = {.held = device_upload(verlet->device, held, model->kind_count, sizeof *held),
                          .work = bodies->work,
                          .work_per_power = 0x1p32 * bodies->dt / bodies->fixed_per_force};
    free(held);
    return hold;
}

static MirrorArguments mirror_for(Device *device, const Model *model) {
    Mirror mirrors[MOST_ITEMS];
    int count = 0;
    FOR_EACH (const Wall, wall, model->protocol.walls) {
        const int axis = wall->face / 2;
        const double inward = wall->face % 2 ? -1 : 1;
        if (wall->style == WALL_REFLECT)
            mirrors[count++] = (Mirror){vec3d_scale(inward, vec3d(axis == 0, axis == 1, axis == 2)),
                                        inward * wall->position, wall->group ? wall->group->bit : 0};
    }
    return (MirrorArguments){.mirrors = count ? device_upload(device, mirrors, count, sizeof *mirrors) : NULL,
                             .count = count};
}

static WarmthArguments warmth_for(const Verlet *verlet, const Model *model) {
    Timetable tables[MOST_ITEMS];
    KindWarmth *kinds = allocate(model->kind_count, sizeof *kinds);
    int count = 0;
    FOR_EACH (const Bath, bath, model->protocol.baths) {
        if (bath->method != BATH_LANGEVIN || !bath->schedule.rows)
            continue;
        tables[count++] = timetable_upload(verlet->device, model, bath);
        for (int kind = 0; kind < model->kind_count; kind++)
            if (axes_in_part(model, bath->part, &model->kinds[kind]))
                kinds[kind] = (KindWarmth){count, langevin_friction(model, &model->kinds[kind]).noise};
    }
    WarmthArguments warmth = {0};
    if (count)
        warmth =
            (WarmthArguments){.baths = device_upload(verlet->device, tables, count, sizeof *tables),
                              .kinds = device_upload(verlet->device, kinds, model->kind_count, sizeof *kinds),
                              .friction = (Friction *)verlet->arguments.friction};
    free(kinds);
    return warmth;
}

Integrator guides_init(Guides *guides, Integrator inner, Verlet *verlet, const Model *model) {
    *guides = (Guides){.inner = inner,
                       .verlet = verlet,
                       .hold = hold_for(verlet, model),
                       .mirror = mirror_for(verlet->device, model),
                       .warmth = warmth_for(verlet, model),
                       .kinds = model->kind_count};
    if (!guides->hold.held && !guides->mirror.mirrors && !guides->warmth.baths)
        return inner;
    return (Integrator){
        .self = guides, .plan = plan, .integrate = integrate, .rebuild = inner.rebuild ? rebuild : NULL};
}
