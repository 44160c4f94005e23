#include "app/bench/suspects.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "app/report/report.h"
#include "app/report/terminal.h"
#include "base/memory.h"

/* A rank is slow if it takes this many times as long as the median of those that are alike. Where ranks take
 * turns, a fair scheduler alone may give one of them twice the time of another. */
static const double SLOW = 1.25, SLOW_IF_SHARED = 3;
static const double LEAST_DELAY = 0.1; /* seconds; less than that may be a single hiccup */

static const char *const suspicion_names[] = {[SUSPICION_SLOW] = "slow", [SUSPICION_WRONG] = "wrong"};

typedef struct {
    char text[sizeof(Seat) + 32];
} Name;

static Name name_of(const Solo *solos, int rank) {
    const Seat *seat = &solos[rank].seat;
    Name name;
    snprintf(name.text, sizeof name.text, "rank %d on %s (%s, %s%s)", rank, seat->host, seat->device,
             seat->card[0] ? "" : "cores ", seat->card[0] ? seat->card : seat->binding);
    return name;
}

static bool is_wrong(const Solo *solo) {
    return solo->suspicion == SUSPICION_WRONG;
}

/* A rank that is known to be wrong is left out when the others are compared. */
static bool are_alike(const Solo *a, const Solo *b) {
    return !is_wrong(a) && !is_wrong(b) && !bench_fingerprint_obstacle(&a->fingerprint, &b->fingerprint);
}

typedef struct {
    int alike, agreeing; /* both count the rank itself */
    bool outvoted;       /* among ranks that are alike, another checksum is at least as common */
} Vote;

static Vote *hold_votes(const Solo *solos, int ranks) {
    Vote *votes = allocate(ranks, sizeof *votes);
    for (int a = 0; a < ranks; a++)
        for (int b = 0; b < ranks; b++)
            if (are_alike(&solos[a], &solos[b])) {
                votes[a].alike++;
                votes[a].agreeing += solos[a].fingerprint.checksum == solos[b].fingerprint.checksum;
            }
    for (int a = 0; a < ranks; a++)
        for (int b = 0; b < ranks; b++)
            votes[a].outvoted |= are_alike(&solos[a], &solos[b]) && votes[b].agreeing >= votes[a].agreeing &&
                                 solos[a].fingerprint.checksum != solos[b].fingerprint.checksum;
    return votes;
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double lower_median(double *seconds, int count) {
    qsort(seconds, count, sizeof *seconds, compare_seconds);
    return seconds[(count - 1) / 2];
}

static double median_of_like(const Solo *solo, const Solo *solos, int ranks) {
    double *seconds = allocate(ranks, sizeof *seconds);
    int count = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (are_alike(solo, &solos[rank]))
            seconds[count++] = solos[rank].seconds;
    double median = lower_median(seconds, count);
    free(seconds);
    return median;
}

static void find_slow(const char *workload, Solo *solos, int ranks) {
    for (Solo *solo = solos; solo < solos + ranks; solo++) {
        if (is_wrong(solo))
            continue;
        double usual = median_of_like(solo, solos, ranks);
        if (solo->seconds > fmax((solo->is_shared ? SLOW_IF_SHARED : SLOW) * usual, usual + LEAST_DELAY)) {
            solo->suspicion = SUSPICION_SLOW;
            snprintf(solo->why, sizeof solo->why,
                     "%.160s takes %.2f times as long as on the median of its like", workload,
                     solo->seconds / usual);
        }
    }
}

void suspects_find(const char *workload, Solo *solos, int ranks, Checks *checks) {
    Vote *votes = hold_votes(solos, ranks);
    int wrong = 0, unique = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (votes[rank].outvoted) {
            solos[rank].suspicion = SUSPICION_WRONG;
            snprintf(solos[rank].why, sizeof solos[rank].why,
                     "%.160s ends on other bits than on %d of the %d ranks like it", workload,
                     votes[rank].alike - votes[rank].agreeing, votes[rank].alike - 1);
        }
        wrong += is_wrong(&solos[rank]);
        unique += votes[rank].alike == 1;
    }
    free(votes);
    find_slow(workload, solos, ranks);
    if (wrong)
        checks_add(checks, "each", CHECK_FAIL, "wrong on %d of the %d ranks", wrong, ranks);
    else if (unique)
        checks_add(checks, "each", CHECK_NOT_COMPARABLE,
                   "for %d of the %d ranks, no other has the same build and kind of processor", unique,
                   ranks);
    else
        checks_add(checks, "each", CHECK_PASS, "all %d ranks end on the same bits as their like", ranks);
}

void suspects_remember(Solo *worst, const Solo *solos, int ranks) {
    for (int rank = 0; rank < ranks; rank++)
        if (solos[rank].suspicion > worst[rank].suspicion)
            worst[rank] = solos[rank];
}

void suspects_show(const Solo *worst, int ranks, Error *verdict) {
    int count = 0;
    say("\n");
    for (int rank = 0; rank < ranks; rank++) {
        const Solo *solo = &worst[rank];
        if (!solo->suspicion)
            continue;
        count++;
        say("Suspect      %s is %s: %s\n", printable(name_of(worst, rank).text),
            suspicion_names[solo->suspicion], solo->why);
        if (is_wrong(solo))
            error_set(verdict, STATUS_UNSOUND, "%s is wrong: %s", name_of(worst, rank).text, solo->why);
    }
    if (count == 0)
        say("Suspects     none\n");
}

static void open_entry(Json *json, const Solo *solos, int rank) {
    json_open_row(json, NULL, '{');
    json_integer(json, "rank", rank);
    report_seat(json, &solos[rank].seat);
}

void suspects_report(Json *json, const Solo *worst, int ranks) {
    json_open(json, "suspects", '[');
    for (int rank = 0; rank < ranks; rank++) {
        if (!worst[rank].suspicion)
            continue;
        open_entry(json, worst, rank);
        json_string(json, "reason", suspicion_names[worst[rank].suspicion]);
        json_string(json, "detail", worst[rank].why);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void solos_report(Json *json, const Solo *solos, int ranks) {
    json_open(json, "each", '[');
    for (int rank = 0; rank < ranks; rank++) {
        char checksum[FINGERPRINT_SIZE];
        bench_fingerprint_format(&solos[rank].fingerprint, checksum);
        open_entry(json, solos, rank);
        json_string(json, "checksum", solos[rank].fingerprint.workload[0] ? checksum : NULL);
        json_number(json, "ms_per_step", is_wrong(&solos[rank]) ? NAN : solos[rank].ms_per_step);
        json_number(json, "joules_per_step", is_wrong(&solos[rank]) ? NAN : solos[rank].joules_per_step);
        json_close(json, '}');
    }
    json_close(json, ']');
}
