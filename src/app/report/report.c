#include "app/report/report.h"

#include <inttypes.h>
#include <math.h>

#include "app/report/build.h"
#include "app/report/provenance.h"
#include "comm/library.h"
#include "io/describe.h"
#include "io/observables.h"

void report_job(Json *json, const Machine *machine) {
    json_open(json, "build", '{');
    json_string(json, "version", SLABMD_VERSION);
    json_string(json, "commit", build_commit());
    json_string(json, "compiler", BUILD_COMPILER);
    json_string(json, "flags", SLABMD_CFLAGS);
    json_string(json, "mpi", comm_library());
    json_string(json, "hdf5", hdf5_library());
    json_boolean(json, "cuda", BUILD_HAS_CUDA);
    json_close(json, '}');
    json_integer(json, "ranks", machine->comm->size);
    json_string(json, "backend", machine->backend);
    json_string(json, "device", machine->seat.device);
    json_integer(json, "ranks_per_device", machine->ranks_per_device);
    json_string(json, "isa", machine->isa[0] ? machine->isa : NULL);
    json_string(json, "transport", machine->transport);
    json_string(json, "messages_led_by", transport_leader(&machine->messages));
    json_boolean(json, "oversubscribed", machine->oversubscribed);
    provenance_report(json);
}

void report_seat(Json *json, const Seat *seat) {
    json_string(json, "host", seat->host);
    json_string(json, "device", seat->device);
    json_string(json, "card", seat->card[0] ? seat->card : NULL);
    json_string(json, "binding", seat->binding);
}

void report_verdict(Json *json, const Error *verdict, const char *unless_pass) {
    json_string(json, "verdict", verdict->status == STATUS_OK ? "pass" : unless_pass);
    if (verdict->status != STATUS_OK)
        json_string(json, "reason", verdict->message);
}

static void report_system(Json *json, const Model *model) {
    json_string(json, "title", model->title);
    json_string(json, "units", units_names[model->units]);
    json_integer(json, "atoms", model->atoms);
    json_integer(json, "dimensions", box_dimensions(&model->box));
    json_open_row(json, "box", '{');
    json_numbers(json, "origin", model->box.origin, 3);
    json_numbers(json, "edges", model->box.edges, 3);
    json_numbers(json, "tilt", model->box.tilt, 3);
    json_close(json, '}');
    if (model->coulomb.method != COULOMB_PME)
        return;
    const Ewald *ewald = &model->coulomb.ewald;
    const int *grid = ewald->points;
    json_open_row(json, "pme", '{');
    json_numbers(json, "grid", (double[]){grid[0], grid[1], grid[2]}, 3);
    json_integer(json, "order", ewald->scheme->order);
    json_number(json, "cutoff", ewald->cutoff);
    json_close(json, '}');
}

static void report_setting(Json *json, const Option *setting, const Settings *settings) {
    char key[SETTING_KEY_SIZE], words[SETTING_WORDS_SIZE];
    const void *field = setting_field(setting, settings);
    setting_key(setting, key);
    if (!setting_is_set(setting, settings)) {
        json_string(json, key, NULL);
        return;
    }
    switch (setting->type) {
    case OPTION_SWITCH:
        json_boolean(json, key, *(const bool *)field);
        break;
    case OPTION_INTEGER:
        json_integer(json, key, *(const int64_t *)field);
        break;
    case OPTION_SEED:
        json_unsigned(json, key, *(const uint64_t *)field);
        break;
    case OPTION_BY_AXIS:
        json_numbers(json, key, field, 3);
        break;
    case OPTION_CHOICE:
    case OPTION_SET:
        setting_words(setting, field, words);
        json_string(json, key, words);
        break;
    default:
        json_number(json, key, *(const double *)field);
    }
}

/* The number of steps has a key of its own in the report, and an idle barostat's settings are left out. */
static bool is_reported(const Option *setting, const Settings *settings) {
    if (setting->section == SETTINGS_BAROSTAT && settings->barostat.kind == BAROSTAT_NONE)
        return setting->offset == offsetof(Settings, barostat.kind);
    return setting->section != SETTINGS_FILE_ONLY && setting->offset != offsetof(Settings, steps);
}

static void report_settings(Json *json, Settings settings, const EngineOptions *options) {
    settings.barostat.time = barostat_time(&settings.barostat, settings.dt);
    json_open(json, "settings", '{');
    for (const Option *setting = settings_table; setting->name; setting++)
        if (is_reported(setting, &settings))
            report_setting(json, setting, &settings);
    if (settings.barostat.kind != BAROSTAT_NONE)
        json_integer(json, "barostat_interval", barostat_interval(&settings.barostat, settings.dt));
    json_boolean(json, "balance", options->simulation.balance);
    json_close(json, '}');
}

static void report_energies(Json *json, const Model *model, const char *key, const EnergyRow *row) {
    json_open_row(json, key, '{');
    json_integer(json, "step", row->step);
    json_number(json, "time", row->time);
    for (int n = 0; n < OBSERVABLES; n++)
        json_number(json, observables[n].name, *observed(&row->energies, n));
    json_number(json, "volume", row->energies.volume);
    json_numbers(json, "pressure_tensor", row->energies.pressure_tensor, TENSOR_PARTS);
    ReadingName names[MOST_READINGS];
    for (int n = 0, count = protocol_reading_names(&model->protocol, names); n < count; n++)
        json_number(json, names[n], row->energies.readings[n]);
    json_close(json, '}');
}

static void report_history(Json *json, const Outcome *outcome, bool passed) {
    json_open(json, "energy", '{');
    if (outcome->row_count > 0)
        report_energies(json, outcome->model, "initial", &outcome->rows[0]);
    if (passed)
        report_energies(json, outcome->model, "final", &outcome->last_row);
    json_open(json, "table", '[');
    for (int n = 0; n < outcome->row_count; n++)
        report_energies(json, outcome->model, NULL, &outcome->rows[n]);
    if (outcome->row_count > 0 && outcome->rows[outcome->row_count - 1].step != outcome->last_row.step)
        report_energies(json, outcome->model, NULL, &outcome->last_row);
    json_close(json, ']');
    json_close(json, '}');
}

static void report_speed(Json *json, const Outcome *outcome) {
    Speed speed = outcome_speed(outcome);
    json_open(json, "performance", '{');
    json_number(json, "ms_per_step", speed.ms_per_step);
    json_number(json, "atom_steps_per_second", speed.atom_steps_per_second);
    json_number(json, "ns_per_day", speed.ns_per_day);
    json_number(json, "tau_per_day", speed.tau_per_day);
    json_number(json, "joules_per_step", speed.joules_per_step);
    json_integer(json, "timed_steps", outcome->timed_steps);
    json_number(json, "seconds", outcome->seconds);
    json_close(json, '}');
    json_integer(json, "rebuilds", outcome->rebuilds);
    json_open_row(json, "halo", '{');
    json_number(json, "bytes_per_step", speed.halo_bytes_per_step);
    json_number(json, "bytes_per_second", speed.halo_bytes_per_second);
    json_close(json, '}');
}

static void report_timers(Json *json, const Outcome *outcome) {
    json_open(json, "timers", '{');
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        Spread spread = outcome_phase(outcome, phase);
        json_open_row(json, phase_names[phase], '{');
        json_number(json, "min", spread.min);
        json_number(json, "mean", spread.mean);
        json_number(json, "max", spread.max);
        json_integer(json, "slowest_rank", spread.slowest_rank);
        json_string(json, "slowest_host", outcome->records[spread.slowest_rank].seat.host);
        json_open(json, "per_rank", '[');
        for (int rank = 0; rank < outcome->ranks; rank++)
            json_number(json, NULL, outcome->records[rank].seconds[phase]);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void report_domains(Json *json, const Outcome *outcome) {
    json_number(json, "skin", outcome->skin);
    json_number(json, "halo_width", outcome->halo_width);
    json_integer(json, "degrees_of_freedom", outcome->degrees_of_freedom);
    json_numbers(json, "grid", (double[]){outcome->grid[0], outcome->grid[1], outcome->grid[2]}, 3);
    json_open(json, "domains", '[');
    for (int rank = 0; rank < outcome->ranks; rank++) {
        const DomainSummary *domain = &outcome->domains[rank];
        json_open_row(json, NULL, '{');
        for (int axis = 0; axis < 3; axis++) {
            json_number(json, (const char *[]){"x_low", "y_low", "z_low"}[axis], domain->low[axis]);
            json_number(json, (const char *[]){"x_high", "y_high", "z_high"}[axis], domain->high[axis]);
        }
        json_integer(json, "atoms", domain->atoms);
        json_integer(json, "halo_atoms", domain->halo_atoms);
        json_integer(json, "work", domain->work);
        report_seat(json, &outcome->records[rank].seat);
        json_integer(json, "host_bytes", outcome->records[rank].host_bytes);
        json_integer(json, "device_bytes", domain->device_bytes);
        const Traffic *traffic = &outcome->records[rank].traffic;
        double steps = outcome->timed_steps > 0 ? (double)outcome->timed_steps : NAN;
        json_number(json, "mpi_messages_per_step", (double)traffic->messages / steps);
        json_number(json, "mpi_bytes_per_step", (double)traffic->bytes / steps);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void report_run(Json *json, const Outcome *outcome, bool passed) {
    const Model *model = outcome->model;
    int64_t first_step = model->step - outcome->steps_before;
    int64_t last_step = outcome->row_count > 0 ? outcome->last_row.step : model->step;
    json_string(json, "input", outcome->input);
    report_system(json, model);
    report_settings(json, model->settings, outcome->options);
    json_integer(json, "steps", last_step - first_step);
    json_integer(json, "first_step", first_step);
    json_integer(json, "last_step", last_step);
    if (passed) {
        report_speed(json, outcome);
        report_timers(json, outcome);
        report_domains(json, outcome);
    }
    report_history(json, outcome, passed);
}

void report_outcome(Json *json, const Outcome *outcome, bool passed) {
    if (passed) {
        char checksum[17];
        snprintf(checksum, sizeof checksum, "%016" PRIx64, outcome->checksum);
        json_string(json, "checksum", checksum);
        json_string(json, "stopped_by", outcome->stopped_by);
    }
    report_job(json, outcome->machine);
    report_run(json, outcome, passed);
}
