#include "app/run/energy_log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/paths.h"
#include "base/text.h"
#include "io/observables.h"

enum {
    LINE_BYTES = 4096,
    COLUMNS = 1 + OBSERVABLES + 1 + TENSOR_PARTS
}; /* beside the step and the readings */

/* ---- Rows as text ---- */

static void make_header(const EnergyLog *log, char header[LINE_BYTES]) {
    static const char *const parts[] = {"xx", "yy", "zz", "xy", "xz", "yz"};
    int used = snprintf(header, LINE_BYTES, "step,time");
    for (int n = 0; n < OBSERVABLES; n++)
        used += snprintf(header + used, LINE_BYTES - used, ",%s", observables[n].name);
    used += snprintf(header + used, LINE_BYTES - used, ",volume");
    for (int n = 0; n < TENSOR_PARTS; n++)
        used += snprintf(header + used, LINE_BYTES - used, ",pressure_tensor_%s", parts[n]);
    for (int n = 0; n < log->readings; n++)
        used += snprintf(header + used, LINE_BYTES - used, ",%s", log->reading_names[n]);
    snprintf(header + used, LINE_BYTES - used, "\n");
}

/* In the order of the header. */
static double *column_of(EnergyRow *row, int column) {
    if (column == 0)
        return &row->time;
    if (column <= OBSERVABLES)
        return (double *)observed(&row->energies, column - 1);
    if (column >= COLUMNS)
        return &row->energies.readings[column - COLUMNS];
    int part = column - (OBSERVABLES + 2);
    return part < 0 ? &row->energies.volume : &row->energies.pressure_tensor[part];
}

static void format_row(const EnergyLog *log, EnergyRow row, char line[LINE_BYTES]) {
    int used = snprintf(line, LINE_BYTES, "%" PRId64, row.step);
    for (int column = 0; column < COLUMNS + log->readings; column++) {
        char text[NUMBER_BYTES];
        text_of_number(*column_of(&row, column), text);
        used += snprintf(line + used, LINE_BYTES - used, ",%s", text);
    }
    snprintf(line + used, LINE_BYTES - used, "\n");
}

static bool parse_row(const EnergyLog *log, const char *line, EnergyRow *row) {
    char *end;
    int column = 0;
    row->step = strtoll(line, &end, 10);
    for (; column < COLUMNS + log->readings && end > line && *end == ','; column++)
        *column_of(row, column) = strtod(end + 1, &end);
    return column == COLUMNS + log->readings && *end == '\n';
}

/* ---- Whose rows an old file holds ---- */

typedef struct {
    int64_t bad_line;
    int64_t kept_rows; /* up to the run's first step */
    EnergyRow last;    /* of those */
} OldLog;

static OldLog read_old(FILE *file, int64_t step, EnergyLog *log) {
    char line[LINE_BYTES], header[LINE_BYTES];
    OldLog old = {0};
    make_header(log, header);
    for (int64_t number = 1; fgets(line, sizeof line, file) && !feof(file);
         number++) { /* a kill may cut the last line */
        EnergyRow row = {0};
        if (number == 1 ? strcmp(line, header) != 0 : !parse_row(log, line, &row))
            return (OldLog){.bad_line = number};
        if (number > 1 && (row.step > step || log->dropped > 0)) {
            log->dropped++;
        } else if (number > 1) {
            old = (OldLog){.kept_rows = old.kept_rows + 1, .last = row};
            log->last_step = row.step;
            log->last_mark = hash_text(0, line);
            log->kept_bytes = ftello(file);
        }
    }
    return old;
}

static bool is_near(double a, double b, double tolerance) {
    return fabs(a - b) <= tolerance * fabs(b);
}

/* The new run may have scaled the restraints, and may round differently. An earlier release, whose
 * checkpoints have no link to their logs, may have measured the kinetic energy in another way. */
static bool is_same_state(const Energies *a, const Energies *b, bool is_of_earlier_release) {
    return is_near(a->potential - a->restraint, b->potential - b->restraint, 1e-4) &&
           (is_of_earlier_release || is_near(a->kinetic, b->kinetic, 1e-6));
}

/* These are the rules for frames (io/frames/frames_lineage.c), with a row in place of a frame's checksum. */
static bool check_lineage(const EnergyLog *log, const OldLog *old, const Model *model, const EnergyRow *first,
                          bool was_killed, Error *error) {
    const Lineage *lineage = &model->lineage;
    const bool is_unlinked = lineage->log.mark == MARK_UNKNOWN, has_row_here = log->last_step == model->step;

    /* Three signs that the run continues the log. The last is all that an earlier release's checkpoint may
     * give. */
    bool linked = old->kept_rows > 0 && lineage->log.mark == log->last_mark;
    bool passed_here = has_row_here && is_same_state(&old->last.energies, &first->energies, is_unlinked);
    bool is_plausible =
        is_unlinked && old->kept_rows > 0 && !has_row_here &&
        (model->box_has_moved || is_near(old->last.energies.volume, first->energies.volume, 1e-9));

    /* A finished log that begins where this run begins would be erased, not continued. */
    bool is_link_direct =
        lineage->log.step == model->step && (!lineage->log_inode || lineage->log_inode == log->inode);
    bool is_own_checkpoint =
        model->is_checkpoint && ((linked && is_link_direct) || (passed_here && old->kept_rows > 1) ||
                                 ((passed_here || is_plausible) && was_killed));
    if (log->dropped > 0 && !is_own_checkpoint)
        return error_set(error, STATUS_INPUT,
                         "%s: cannot append: %" PRId64
                         " of its rows would be lost, and the input (at step %" PRId64
                         ") is not its checkpoint; run that checkpoint, or choose another name",
                         log->path, log->dropped, model->step);
    return linked || passed_here || is_plausible || old->kept_rows == 0 ||
           error_set(error, STATUS_INPUT,
                     "%s: cannot append: it is of another run, whose rows do not lead to the input (at step "
                     "%" PRId64 "); run its own checkpoint, or choose another name",
                     log->path, model->step);
}

static uint64_t inode_of(FILE *stream) {
    struct stat status;
    return fstat(fileno(stream), &status) == 0 ? status.st_ino : 0;
}

bool energy_log_examine(EnergyLog *log, const Model *model, const EnergyRow *first, bool was_killed,
                        Error *error) {
    FILE *file = fopen(log->path, "r");
    if (!file)
        return error_set(error, STATUS_INPUT, "cannot read %s: %s", log->path, strerror(errno));
    log->readings = protocol_reading_names(&model->protocol, log->reading_names);
    OldLog old = read_old(file, model->step, log);
    log->inode = inode_of(file);
    bool failed = ferror(file);
    fclose(file);
    if (failed)
        return error_set(error, STATUS_MACHINE, "cannot read %s", log->path);
    if (old.bad_line)
        return error_set(error, STATUS_INPUT, "%s: cannot append: line %" PRId64 " is not as --log writes it",
                         log->path, old.bad_line);
    return check_lineage(log, &old, model, first, was_killed, error);
}

/* Until a job has written a row beyond its first step, its log is the same as that of any replica that began
 * there. Only the file itself then tells them apart. */
void energy_log_link(const EnergyLog *log, int64_t first_step, int64_t step, Lineage *lineage) {
    if (!log->inode || log->last_step < 0)
        return;
    lineage->log = (FileLink){log->last_mark, step};
    lineage->log_inode = log->last_step <= first_step && log->last_step < step ? log->inode : 0;
}

/* ---- Writing ---- */

static bool check_written(const EnergyLog *log, bool written, Error *error) {
    return written || error_set(error, STATUS_MACHINE, "cannot write %s: %s", log->path, strerror(errno));
}

bool energy_log_start(EnergyLog *log, const Model *model, Error *error) {
    if (!log->path)
        return true;
    log->readings = protocol_reading_names(&model->protocol, log->reading_names);
    if (log->kept_bytes > 0) {
        log->stream = truncate(log->path, log->kept_bytes) == 0 ? fopen(log->path, "a") : NULL;
        return check_written(log, log->stream != NULL, error);
    }
    char header[LINE_BYTES];
    make_header(log, header);
    log->stream = path_open_for_writing(log->path);
    log->inode = log->stream && !path_is_stream(log->path) ? inode_of(log->stream) : 0;
    return check_written(log, log->stream && fputs(header, log->stream) >= 0, error);
}

bool energy_log_add(EnergyLog *log, const EnergyRow *row, Error *error) {
    if (!log->stream || row->step <= log->last_step)
        return true;
    char line[LINE_BYTES];
    format_row(log, *row, line);
    if (!check_written(log, fputs(line, log->stream) >= 0 && fflush(log->stream) == 0, error))
        return false;
    log->last_step = row->step;
    log->last_mark = hash_text(0, line);
    return true;
}

/* Some file systems cannot sync, and say so with EINVAL. */
bool energy_log_sync(EnergyLog *log, Error *error) {
    return !log->stream || !log->inode ||
           check_written(log, fsync(fileno(log->stream)) == 0 || errno == EINVAL, error);
}

bool energy_log_close(EnergyLog *log, Error *error) {
    FILE *stream = log->stream;
    log->stream = NULL;
    return !stream || check_written(log, fclose(stream) == 0, error);
}
