#include "md/observe/conservation.h"

enum { EARLY_JUDGEMENT = 100, JUDGEMENT_INTERVAL = 500 }; /* steps */

static const double GROSS_ERROR = 0.2; /* of the largest kinetic energy */
static const double ROUNDING = 1e-5;   /* of the energy terms: what a system at rest may show */
static const double CONSTRAINING =
    0.2;                             /* of the energy terms: what pulling an input into its constraints may */
static const double BATH_NOISE = 10; /* in kT: the work of a bath is itself known only so well */

static double size_of_terms(const Energies *e) {
    return fabs(e->bond) + fabs(e->angle) + fabs(e->dihedral) + fabs(e->improper) + fabs(e->cmap) +
           fabs(e->lj) + fabs(e->coulomb) + fabs(e->restraint);
}

static bool has_bath(const Model *model) {
    return model_has_thermostat(model) || model->settings.barostat.kind != BAROSTAT_NONE;
}

static double bath_temperature(const Model *model, int64_t step) {
    return model->protocol.baths.count ? protocol_hottest(&model->protocol)
                                       : ramp_at(thermostat_ramp(&model->settings), step);
}

Conservation conservation_create(const Observables *observables, int64_t step) {
    const Energies *now = &observables->energies;
    Conservation conservation = {
        .first_step = step, .reference = {step, now->conserved}, .largest_kinetic = now->kinetic};
    if (observables->model->term_count[STYLE_CONSTRAINT] && !observables->history.has_stepped)
        conservation.first_allowance = now->kinetic + CONSTRAINING * size_of_terms(now);
    return conservation;
}

int64_t conservation_next_step(const Conservation *past, int64_t step) {
    if (step <= past->first_step + 1)
        return past->first_step + 1;
    if (step <= past->first_step + EARLY_JUDGEMENT)
        return past->first_step + EARLY_JUDGEMENT;
    return (step + JUDGEMENT_INTERVAL - 1) / JUDGEMENT_INTERVAL * JUDGEMENT_INTERVAL;
}

bool conservation_holds(const Conservation *past, const Observables *observables, int64_t step,
                        Error *error) {
    const Model *model = observables->model;
    const Energies *now = &observables->energies;
    double change = now->conserved - past->reference.energy,
           kinetic = fmax(past->largest_kinetic, now->kinetic);
    double allowed =
        GROSS_ERROR * kinetic + ROUNDING * (size_of_terms(now) + fabs(observables->corrections.self_energy));
    if (past->reference.step == past->first_step)
        allowed += past->first_allowance;
    if (has_bath(model))
        allowed += BATH_NOISE * model_boltzmann(model) * bath_temperature(model, step);
    if (fabs(change) <= allowed)
        return true;
    return error_set(
        error, STATUS_UNSOUND,
        "step %lld: energy is not conserved: the total has changed by %.4g since step %lld%s, and the "
        "kinetic energy has been at most %.4g; try a smaller time step (--dt)%s",
        (long long)step, change, (long long)past->reference.step,
        has_bath(model) ? " beyond the work done on it" : "", kinetic,
        past->reference.step == past->first_step ? ", or relax the input first with slabmd minimize" : "");
}

/* A thermostat takes away a slow drift's heat as it comes, so there a long run is none the worse for it. What
 * counts then is the change over the last two intervals. */
bool conservation_judge(Conservation *past, const Observables *observables, int64_t step, Error *error) {
    past->largest_kinetic = fmax(past->largest_kinetic, observables->energies.kinetic);
    if (!conservation_holds(past, observables, step, error))
        return false;
    Reference now = {step, observables->energies.conserved};
    if (step == past->first_step + 1) {
        past->reference = past->successor = now;
    } else if (model_has_thermostat(observables->model) && step % JUDGEMENT_INTERVAL == 0) {
        past->reference = past->successor;
        past->successor = now;
    }
    return true;
}
