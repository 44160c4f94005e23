#include "app/report/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

static const double redraw_seconds = 0.25, first_log_seconds = 2, longest_log_seconds = 300;

static struct {
    ProgressStyle style;
    int64_t first_step, last_step;
    double start, interval, due;
    bool drawn; /* the cursor is at the end of a progress line */
} progress = {.style = PROGRESS_OFF};

static bool is_silent, is_quiet, has_company; /* of this rank */
static int write_failure;                     /* the first one's errno */

void terminal_join(const Comm *world) {
    is_silent = world->rank != 0;
    has_company = world->size > 1;
}

void terminal_set_quiet(bool quiet) {
    is_quiet = quiet;
}

static void check_written(int result) {
    if (result < 0 && !write_failure)
        write_failure = errno;
}

static void flush(void) {
    check_written(fflush(stdout));
}

static void erase_progress(void) {
    if (progress.drawn)
        fputs("\r\033[K", stdout);
    progress.drawn = false;
}

void say(const char *format, ...) {
    if (is_silent || is_quiet)
        return;
    erase_progress();
    va_list arguments;
    va_start(arguments, format);
    check_written(vprintf(format, arguments));
    va_end(arguments);
    /* Under a launcher this is a pipe, where lines would wait in the buffer, and be lost in a kill. */
    if (strchr(format, '\n'))
        flush();
}

void say_warning(const char *format, ...) {
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!is_silent)
        fprintf(stderr, "slabmd: warning: %s\n", printable(text));
}

const char *printable(const char *text) {
    static char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", text);
    text_make_printable(copy);
    return copy;
}

/* A launcher hides where the output goes: MPICH's gives each rank a pipe even on a terminal, and Open MPI's a
 * pseudo-terminal even for a log. Plain lines suit both. */
static bool output_is_watched(void) {
    const char *kind = getenv("TERM");
    return !has_company && isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

void progress_begin(ProgressStyle style, int64_t first_step, int64_t last_step) {
    if (is_silent || is_quiet)
        return;
    if (style == PROGRESS_AUTO)
        style = output_is_watched() ? PROGRESS_LINE : PROGRESS_LOG;
    progress.style = style;
    progress.first_step = first_step;
    progress.last_step = last_step;
    progress.interval = style == PROGRESS_LINE ? redraw_seconds : first_log_seconds;
    progress.start = wall_clock();
    progress.due = progress.start + progress.interval;
}

void progress_update(int64_t step) {
    if (progress.style == PROGRESS_OFF || step <= progress.first_step || wall_clock() < progress.due)
        return;
    double now = wall_clock(), done = (double)(step - progress.first_step);
    double to_do = (double)(progress.last_step - step), seconds_per_step = (now - progress.start) / done;
    double left = ceil(to_do * seconds_per_step);
    say("  ... step %" PRId64 " of %" PRId64 " (%.0f%%), %.3g ms/step so far, %.0f:%02.0f:%02.0f left", step,
        progress.last_step, floor(100 * done / (done + to_do)), 1e3 * seconds_per_step, floor(left / 3600),
        floor(fmod(left, 3600) / 60), fmod(left, 60));
    if (progress.style == PROGRESS_LINE) {
        progress.drawn = true;
        flush();
    } else {
        say("\n");
        progress.interval = fmin(2 * progress.interval, longest_log_seconds);
    }
    progress.due = now + progress.interval;
}

void progress_end(void) {
    erase_progress();
    flush();
    progress.style = PROGRESS_OFF;
}

bool terminal_flush(Error *error) {
    flush();
    if (!write_failure || write_failure == EPIPE)
        return true;
    return error_set(error, STATUS_MACHINE, "cannot write to standard output: %s", strerror(write_failure));
}
