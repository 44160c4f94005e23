#include "md/couple/barostat.h"

static const double LARGEST_DRIVE = 0.03;  /* the strain that pressure may cause in one coupling */
static const double SPACING_GROWTH = 1.03; /* that PME's grid puts up with */
static const double FINER_SPACING = 0.98;  /* of a grid that replaces it */
static const double LEAST_SWING = 1e-3;
enum { MOST_SWINGS = 10, ATOMS_PER_SKIPPED_SLOPE = 2000, LARGEST_WEIGHT = 16 };

/* With this margin, no cutoff is ever clamped to half the box (forces/setup/pair_tables.c). */
bool barostat_has_room(const Model *model, const Box *box) {
    return model_cutoff(model) < 0.5 * (1 - 1e-6) * box_least_width(box);
}

Barostat barostat_create(Model *model, Runner *runner, Observables *observables) {
    const Settings *settings = &model->settings;
    Barostat barostat = {.model = model, .runner = runner, .observables = observables, .step = -1};
    if (settings->barostat.kind == BAROSTAT_NONE)
        return barostat;
    barostat.interval = barostat_interval(&settings->barostat, settings->dt);
    barostat.bodies = settings->remove_drift && !model_restrained_axes(model) ? -1 : 0;
    for (int n = 0; n < model->kind_count; n++) {
        const Kind *kind = &model->kinds[n];
        if (kind->mass > 0)
            barostat.bodies += (double)model->population[n] * (1 - kind->group.satellites);
    }
    return barostat;
}

/* ---- The pressure ---- */

static Vec3d vec3d_of(const double v[3]) {
    return vec3d(v[0], v[1], v[2]);
}

/* The anisotropic barostat scales the box vectors, and the others x, y and z. */
static StrainAxes axes_of(const Model *model) {
    const Box cube = {.edges = {1, 1, 1}};
    const Box *frame = model->settings.barostat.kind == BAROSTAT_ANISOTROPIC ? &model->box : &cube;
    StrainAxes axes;
    double rows[3][3], gradient[3];
    box_vectors(frame, rows);
    for (int axis = 0; axis < 3; axis++) {
        box_reciprocal(frame, axis, gradient);
        axes.along[axis] = vec3d_of(rows[axis]);
        axes.across[axis] = vec3d_of(gradient);
    }
    return axes;
}

static void launch_on_bodies(Barostat *barostat, Kernel kernel) {
    const VerletArguments *verlet = &barostat->observables->verlet->arguments;
    StrainArguments *arguments = &barostat->arguments;
    int groups = verlet->lists.group_capacity;
    arguments->atoms = verlet->atoms;
    arguments->lists = verlet->lists;
    arguments->kinds = verlet->kinds;
    arguments->force_per_fixed = 1 / (double)verlet->fixed_per_force;
    device_launch(barostat->runner->md.device, kernel, arguments, sizeof *arguments,
                  groups ? groups : verlet->atoms.capacity);
}

/* Pressure times volume along each axis, without the corrections. Under Langevin's thermostat it leaves out
 * the bodies' motion too: their velocities read cold, but the mean is known. */
static void measure_push(Barostat *barostat, double push[3]) {
    static const int PART[3][3] = {{0, 3, 4}, {3, 1, 5}, {4, 5, 2}};
    StrainArguments *arguments = &barostat->arguments;
    Sum totals[SUM_COUNT];
    enter_phase(barostat->runner->md.device, PHASE_MEASURE);
    arguments->axes = axes_of(barostat->model);
    arguments->has_motion = barostat->model->settings.thermostat != THERMOSTAT_LANGEVIN;
    measure_forces(barostat->observables);
    launch_on_bodies(barostat, KERNEL(measure_bodies));
    read_sums(barostat->observables, totals);
    for (int axis = 0; axis < 3; axis++) {
        push[axis] = sum_value(totals[SUM_BODIES + axis]);
        for (int row = 0; row < 3; row++) {
            double unit[3] = {row == 0, row == 1, row == 2}, virial[3];
            for (int column = 0; column < 3; column++)
                virial[column] = sum_value(totals[SUM_VIRIAL + PART[row][column]]);
            push[axis] += strain_product(&arguments->axes, axis, vec3d_of(unit), vec3d_of(virial));
        }
    }
}

/* ---- The new box ---- */

static void average_coupled_axes(const Model *model, double values[3]) {
    int coupled = barostat_coupled_axes(&model->settings.barostat, box_dimensions(&model->box));
    for (int axis = 1; axis < coupled; axis++)
        values[0] += values[axis];
    values[0] /= coupled;
    for (int axis = 1; axis < coupled; axis++)
        values[axis] = values[0];
}

/* The pressure jitters, so the drive is itself noisy, and a finite step would spread the volume too widely.
 * This takes as much variance out of the normal numbers as the drive brings, along its direction. Both are in
 * units of the noise's spread. */
static void allow_for_drive(const double drive[3], double normal[3]) {
    double drive2 = vec3d_dot(vec3d_of(drive), vec3d_of(drive)),
           along = vec3d_dot(vec3d_of(drive), vec3d_of(normal));
    double taken = drive2 < 1 ? 1 / (1 + sqrt(1 - drive2))
                              : 1 / drive2; /* leaves sqrt(1 - drive2) of `along`, or none */
    for (int axis = 0; axis < 3; axis++)
        normal[axis] -= taken * along * drive[axis];
}

/* One step of de = -mobility (P0 - P) + sqrt(2 mobility kT / V) R for each axis. Returns whether the first
 * term, the drive, is far the greater, as it is before the box has settled. */
static bool draw_strain(Barostat *barostat, double drive[3]) {
    const Model *model = barostat->model;
    const Settings *settings = &model->settings;
    const BarostatSettings *asked = &settings->barostat;
    int dimensions = box_dimensions(&model->box);
    double volume = box_volume(&model->box), unit = model_pressure_unit(model);
    double heat = model_boltzmann(model) * ramp_at(thermostat_ramp(settings), barostat->step);
    double share = barostat->interval * settings->dt / barostat_time(asked, settings->dt) / dimensions;
    double common = corrections_at(&barostat->observables->corrections, volume).virial / dimensions +
                    (barostat->arguments.has_motion ? 0 : barostat->bodies * heat);
    double spread[3] = {0}, noise[3] = {0}, in_spreads[3];
    float normal[3];
    random_normals(random_bits(settings->seed, RANDOM_BAROSTAT, 0, barostat->step), normal);
    for (int axis = 0; axis < dimensions; axis++) {
        double mobility = share * asked->compressibility[axis] * unit;
        drive[axis] = mobility * ((barostat->push[axis] + common) / volume - asked->pressure[axis] / unit);
        spread[axis] = sqrt(2 * mobility * heat / volume);
        noise[axis] = normal[axis];
    }
    average_coupled_axes(model, drive);
    average_coupled_axes(model, noise);
    bool is_driven = false;
    for (int axis = 0; axis < 3; axis++) {
        drive[axis] = fmax(-LARGEST_DRIVE, fmin(drive[axis], LARGEST_DRIVE));
        in_spreads[axis] = spread[axis] > 0 ? drive[axis] / spread[axis] : 0;
        is_driven = is_driven || fabs(drive[axis]) > 3 * spread[axis];
    }
    allow_for_drive(in_spreads, noise);
    for (int axis = 0; axis < 3; axis++)
        barostat->strain[axis] = drive[axis] + spread[axis] * noise[axis];
    return is_driven;
}

static Box strained_box(const Model *model, const double strain[3]) {
    Box box = model->box;
    for (int axis = 0; axis < box_dimensions(&box); axis++)
        box_stretch(&box, axis, exp(strain[axis]));
    if (model->settings.barostat.kind != BAROSTAT_ANISOTROPIC) /* these two go with x and y, not with z */
        for (int tilt = TILT_XZ; tilt <= TILT_YZ; tilt++)
            box.tilt[tilt] = model->box.tilt[tilt] * exp(strain[0]);
    return box;
}

/* The model's PME, with more points along any axis that has outgrown its spacing. */
static Coulomb pme_for(const Model *model, const Box *box) {
    Coulomb coulomb = model->coulomb;
    for (int axis = 0; !model->coulomb.spacing && axis < 3; axis++)
        coulomb.spacing = fmax(coulomb.spacing, box_length(&model->box, axis) / coulomb.grid[axis]);
    for (int axis = 0; axis < 3; axis++)
        if (box_length(box, axis) > SPACING_GROWTH * coulomb.spacing * coulomb.grid[axis])
            coulomb.grid[axis] = smooth_length(box_length(box, axis) / (FINER_SPACING * coulomb.spacing));
    return coulomb;
}

/* Whether the box is thrown to and fro, as by a compressibility that is many times too large. */
static bool is_swinging(Barostat *barostat, Vec3d drive, bool is_driven) {
    bool swung = is_driven && vec3d_dot(drive, barostat->last_drive) < -LEAST_SWING * LEAST_SWING;
    barostat->last_drive = drive;
    barostat->swings = swung ? barostat->swings + 1 : 0;
    return barostat->swings == MOST_SWINGS;
}

static bool check_new_box(const Barostat *barostat, bool swings, Error *error) {
    const Model *model = barostat->model;
    const Box *box = &barostat->new_box;
    long long step = barostat->step;
    if (swings)
        return error_set(error, STATUS_UNSOUND,
                         "step %lld: the barostat overshoots, and swings the box to and fro; give a "
                         "--compressibility nearer to the material's, which is far lower",
                         step);
    if (!barostat_has_room(model, box))
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: the barostat has shrunk the box to a width of %g, and the cutoff of %g "
            "needs more than twice itself; use a larger system (--replicate) or a shorter cutoff",
            step, box_least_width(box), model_cutoff(model));
    Coulomb coulomb =
        barostat->runner->md.forces->lists.field->has_pme ? pme_for(model, box) : model->coulomb;
    double longest = fmax(box->edges[0], fmax(box->edges[1], box->edges[2]));
    /* A gas needs no more points than this, and one that grows for ever would fill the memory. */
    bool is_void =
        memcmp(coulomb.grid, model->coulomb.grid, sizeof coulomb.grid) != 0 &&
        ((double)coulomb.grid[0] * coulomb.grid[1] * coulomb.grid[2] > 0x1p24 + 1e3 * (double)model->atoms ||
         !coulomb_check_grid(&coulomb, &(Error){0}));
    if (is_void || !(longest <= MOST_CUTOFFS_PER_EDGE * model_cutoff(model)))
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: the barostat has blown the box up to an edge of %g; the system has boiled "
            "or torn, so raise --pressure or lower the temperature",
            step, longest);
    return true;
}

bool barostat_before_drift(Barostat *barostat, int64_t *pause, Error *error) {
    int64_t step = barostat->runner->step, interval = barostat->interval;
    if (!interval)
        return true;
    int64_t next = (step / interval + 1) * interval;
    barostat->step = step % interval == 0 ? step : -1;
    if (barostat->step >= 0) {
        double drive[3] = {0};
        measure_push(barostat, barostat->push);
        bool is_driven = draw_strain(barostat, drive);
        barostat->new_box = strained_box(barostat->model, barostat->strain);
        if (!check_new_box(barostat, is_swinging(barostat, vec3d_of(drive), is_driven), error))
            return false;
        /* See barostat_at_pause(). */
        int every = (int)fmin(1 + (double)barostat->model->atoms / ATOMS_PER_SKIPPED_SLOPE, LARGEST_WEIGHT);
        barostat->weight = is_driven ? 1 : step / interval % every == 0 ? every : 0;
        next = barostat->weight ? step + 1 : next;
    }
    *pause = next < *pause ? next : *pause;
    return true;
}

/* ---- Moving into it ---- */

static double work_of(const Barostat *barostat, const double push[3]) {
    return -vec3d_dot(vec3d_of(barostat->strain), vec3d_of(push));
}

void barostat_after_drift(Barostat *barostat) {
    Model *model = barostat->model;
    Observables *observables = barostat->observables;
    const Box *box = &barostat->new_box;
    if (barostat->step < 0)
        return;
    barostat->arguments.new_box = metric_of(box);
    for (int axis = 0; axis < 3; axis++)
        barostat->arguments.slowing[axis] = expm1(-barostat->strain[axis]);
    launch_on_bodies(barostat, KERNEL(strain_bodies));

    CorrectionTerms was = corrections_at(&observables->corrections, box_volume(&model->box));
    Coulomb old = model->coulomb;
    if (barostat->runner->md.forces->lists.field->has_pme)
        model->coulomb = pme_for(model, box);
    model->box = *box;
    model->box_has_moved = true;
    runner_set_box(barostat->runner, box, !memcmp(old.grid, model->coulomb.grid, sizeof old.grid));

    CorrectionTerms now = corrections_at(&observables->corrections, box_volume(box));
    note_work(observables,
              work_of(barostat, barostat->push) + (now.lj - was.lj) + (now.coulomb - was.coulomb));
}

/* The trapezoid rule for the work needs the slope after the coupling too, which costs another pause. It adds
 * only a fraction of kT, whatever the system's size, so in a large one it is enough to measure it now and
 * then, and count it that many times. No atom's path depends on this. */
void barostat_at_pause(Barostat *barostat) {
    if (barostat->step < 0 || !barostat->weight)
        return;
    double after[3];
    measure_push(barostat, after);
    note_work(barostat->observables,
              0.5 * barostat->weight * (work_of(barostat, after) - work_of(barostat, barostat->push)));
}
