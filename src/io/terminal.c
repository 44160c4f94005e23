#include "io/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/timers.h"
#include "domain/comm.h"

static const double redraw_seconds = 0.25, first_log_seconds = 2, longest_log_seconds = 300;

static struct {
    ProgressStyle style;
    int64_t first_step, last_step;
    double start, interval, due;
    bool drawn; /* the cursor is at the end of a progress line */
} progress = {.style = PROGRESS_OFF};

static int write_failure; /* the first one's errno */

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
    if (comm_rank() != 0)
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

void say_warning(const char *text) {
    if (comm_rank() == 0)
        fprintf(stderr, "slabmd: warning: %s\n", text);
}

void make_printable(char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\177')
            *text = ' ';
}

/* A process's name and parent, as Linux gives them: "PID (NAME) STATE PARENT ...". Returns 0 if it cannot
 * tell. */
static long parent_of(long process, char name[16]) {
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    bool was_read = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    const char *left = strchr(line, '('), *right = strrchr(line, ')');
    if (!was_read || !left || !right || strlen(right) < 5)
        return 0;
    snprintf(name, 16, "%.*s", (int)(right - left - 1), left + 1);
    return strtol(right + 4, NULL, 10);
}

/* A launcher hides where the output goes: MPICH's gives each rank a pipe even on a terminal, and Open MPI's a
 * pseudo-terminal even for a log. So the launcher's own output is looked at, if it is on this node. */
static bool output_is_watched(void) {
    const char *kind = getenv("TERM");
    if (!kind || strcmp(kind, "dumb") == 0)
        return false;
    char name[16], path[64], target[16] = "";
    long process = getppid();
    for (int generation = 0; generation < 4; generation++) {
        long parent = parent_of(process, name);
        if (parent == 0)
            break;
        if (strstr(name, "mpirun") || strstr(name, "mpiexec") || strstr(name, "rterun")) {
            snprintf(path, sizeof path, "/proc/%ld/fd/1", process);
            return readlink(path, target, sizeof target - 1) > 0 &&
                   (strncmp(target, "/dev/pts/", 9) == 0 || strncmp(target, "/dev/tty", 8) == 0);
        }
        process = parent;
    }
    return comm_size() == 1 && isatty(STDOUT_FILENO);
}

void progress_begin(ProgressStyle style, int64_t first_step, int64_t last_step) {
    if (comm_rank() != 0)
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
