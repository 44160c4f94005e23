#include "app/barostat_request.h"

#include <stddef.h>

#include "md/couple/barostat.h"

#define FIELD(name) .offset = offsetof(BarostatRequest, name)

const BarostatRequest barostat_unasked = {.kind = -1, .pressure = NAN, .time = NAN, .compressibility = NAN};

// clang-format off
const Option barostat_options[] = {
    {"--barostat", "none|isotropic|semiisotropic|anisotropic", OPTION_CHOICE, FIELD(kind),
     "scale all axes alike; x with y, and z apart; or each alone"},
    {"--pressure", "P", OPTION_REAL, FIELD(pressure), "that it holds (default: 1)", -1e12, 1e12},
    {"--barostat-time", "TIME", OPTION_POSITIVE, FIELD(time), "its time constant (default: 2500 steps)", .most = 1e12},
    {"--compressibility", "K", OPTION_POSITIVE, FIELD(compressibility),
     "a rough one (default: 4.5e-5/bar; EAM: 1e-6; reduced units: 0.1)", .most = 1e12},
    {0}};
// clang-format on

static bool check_axes(const BarostatSettings *barostat, int dimensions, const char *input, Error *error) {
    for (int axis = 1; axis < barostat_coupled_axes(barostat, dimensions); axis++) {
        bool differ = barostat->pressure[axis] != barostat->pressure[0];
        if (differ || barostat->compressibility[axis] != barostat->compressibility[0])
            return error_set(
                error, STATUS_INPUT,
                "%s: /settings@%s differs between axes that the %s barostat scales alike; give --%s", input,
                differ ? "pressure" : "compressibility", barostat_names[barostat->kind],
                differ ? "pressure" : "compressibility");
    }
    return true;
}

static bool check_barostat(const Model *model, const char *input, Error *error) {
    const Settings *settings = &model->settings;
    const BarostatSettings *barostat = &settings->barostat;
    if (settings->temperature < 0)
        return error_set(error, STATUS_INPUT, "the barostat needs --temperature: %s stores none", input);
    if (barostat_interval(barostat, settings->dt) == 0)
        return error_set(error, STATUS_INPUT,
                         "a --barostat-time of %g is too short: it must be at least %d time steps, or %g",
                         barostat->time, COUPLINGS_PER_TIME, COUPLINGS_PER_TIME * settings->dt);
    if (!barostat_has_room(model, &model->box))
        return error_set(
            error, STATUS_INPUT,
            "%s: the box is only twice the cutoff of %g wide, so a barostat could not shrink it; "
            "shorten the cutoff or use --replicate",
            input, model_cutoff(model));
    return check_axes(barostat, box_dimensions(&model->box), input, error);
}

bool barostat_request_apply(const BarostatRequest *request, const char *input, Model *model, Error *error) {
    BarostatSettings *barostat = &model->settings.barostat;
    if (request->kind >= 0)
        barostat->kind = (BarostatKind)request->kind;
    if (!isnan(request->time))
        barostat->time = request->time;
    for (int axis = 0; axis < 3; axis++) {
        if (!isnan(request->pressure))
            barostat->pressure[axis] = request->pressure;
        /* An axis that the file holds fixed stays so, unless the kind is asked for as well. */
        if (!isnan(request->compressibility) && (barostat->compressibility[axis] > 0 || request->kind >= 0))
            barostat->compressibility[axis] = request->compressibility;
    }
    if (barostat->kind != BAROSTAT_NONE)
        return check_barostat(model, input, error);
    const char *idle = !isnan(request->pressure)          ? "--pressure"
                       : !isnan(request->time)            ? "--barostat-time"
                       : !isnan(request->compressibility) ? "--compressibility"
                                                          : NULL;
    return !idle || error_set(error, STATUS_INPUT,
                              "%s needs --barostat isotropic, semiisotropic or anisotropic", idle);
}
