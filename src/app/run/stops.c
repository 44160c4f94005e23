#include "app/run/stops.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"

/* Slurm, PBS and HTCondor end a job with SIGTERM. Grid Engine warns with SIGUSR1, SIGUSR2 and SIGXCPU, LSF
 * with SIGUSR2 and SIGURG, and Flux with SIGALRM. A terminal sends the other three. */
#define NAMED(signal) \
    { signal, #signal }
static const struct {
    int number;
    const char *name;
} signals[] = {NAMED(SIGTERM), NAMED(SIGUSR1), NAMED(SIGUSR2), NAMED(SIGXCPU), NAMED(SIGURG),
               NAMED(SIGALRM), NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGHUP)};

enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };

/* Under nohup the program starts with SIGHUP ignored, and must go on ignoring it. Some MPI libraries take
 * that signal over as they are loaded, so it is looked at from .preinit_array, which runs before any library.
 */
static bool ignores_hangup;

static void note_nohup(void) {
    struct sigaction action;
    ignores_hangup = sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

__attribute__((section(".preinit_array"), used)) static void (*const before_libraries)(void) = note_nohup;

static volatile sig_atomic_t caught;
static double start;

static void note_signal(int number) {
    /* A second Ctrl-C kills at once. But a launcher may deliver one Ctrl-C twice, so two within a second
     * count as one. */
    static double first_interrupt;
    if (number == SIGINT && first_interrupt == 0)
        first_interrupt = wall_clock();
    else if (number == SIGINT && wall_clock() > first_interrupt + 1 && signal(SIGINT, SIG_DFL) != SIG_ERR)
        raise(SIGINT);
    caught = number;
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    if (sigaction(number, &action, NULL) != 0)
        fail_machine("cannot catch signal %d: %s", number, strerror(errno));
}

void stops_listen(void) {
    start = wall_clock();
    for (int n = 0; n < SIGNAL_COUNT; n++)
        handle(signals[n].number, signals[n].number == SIGHUP && ignores_hangup ? SIG_IGN : note_signal);
    handle(SIGPIPE, SIG_IGN); /* a run outlives whoever was reading its log */
}

double seconds_since_start(void) {
    return wall_clock() - start;
}

bool stop_is_requested(double max_time) {
    return caught || (max_time >= 0 && seconds_since_start() >= max_time);
}

const char *stop_cause(const Comm *comm, double max_time) {
    int64_t is_requested = stop_is_requested(max_time), found[] = {is_requested, caught};
    comm_max(comm, found, 2);
    for (int n = 0; n < SIGNAL_COUNT; n++)
        if (signals[n].number == found[1])
            return signals[n].name;
    return found[0] ? "--max-time" : NULL;
}
