/* Which links are slow, and how `bench --links` tells of them. */
#include <stdlib.h>

#include "app/bench/links.h"
#include "app/bench/suspects.h"
#include "app/report/report.h"
#include "app/report/terminal.h"
#include "base/memory.h"

/* A link is slow if a message takes this many times as long as on the median of its kind, since sound links
 * differ too: by the switches on the way, or the sockets. It must also take so many seconds more. */
static const double SLOW = 3;
static const struct {
    double latency, long_time;
} LEAST_DELAY = {5e-6, 100e-6}, LEAST_DELAY_IF_SHARED = {300e-6, 5e-3};

static const char *const kind_names[] = {
    [LINK_IPC] = "ipc", [LINK_WITHIN_NODE] = "within a node", [LINK_BETWEEN_NODES] = "between nodes"};

static double longer_time(const TimedLink *link) {
    return fmax(link->long_time[0], link->long_time[1]);
}

static double latency_of(const TimedLink *link) {
    return link->latency;
}

typedef struct {
    int count;
    double median, most;
} Times;

static Times times_of_kind(const Links *links, LinkKind kind, double (*time_of)(const TimedLink *)) {
    double *seconds = allocate(links->count, sizeof *seconds);
    Times times = {0};
    for (const TimedLink *link = links->links; link < links->links + links->count; link++)
        if (link->kind == kind)
            times.most = fmax(times.most, seconds[times.count++] = time_of(link));
    times.median = times.count ? lower_median(seconds, times.count) : NAN;
    free(seconds);
    return times;
}

static bool is_slow(double seconds, double usual, double least_delay) {
    return seconds > fmax(SLOW * usual, usual + least_delay);
}

int links_find_slow(Links *links) {
    double latency_delay = (links->is_shared ? LEAST_DELAY_IF_SHARED : LEAST_DELAY).latency,
           long_delay = (links->is_shared ? LEAST_DELAY_IF_SHARED : LEAST_DELAY).long_time;
    int count = 0;
    for (LinkKind kind = 0; kind < LINK_KINDS; kind++) {
        double latency = times_of_kind(links, kind, latency_of).median,
               long_time = times_of_kind(links, kind, longer_time).median;
        for (TimedLink *link = links->links; link < links->links + links->count; link++) {
            if (link->kind != kind)
                continue;
            link->usual_latency = latency;
            link->usual_long_time = long_time;
            link->is_slow = is_slow(link->latency, latency, latency_delay) ||
                            is_slow(longer_time(link), long_time, long_delay);
            count += link->is_slow;
        }
    }
    return count;
}

static double gigabytes_per_second(const Links *links, double seconds) {
    return 1e-9 * (double)links->long_bytes / seconds;
}

typedef struct {
    int rank, peer; /* the first is the one whose long messages take longer */
    char detail[160], sentence[480];
} Accusation;

static Accusation accuse(const Links *links, const TimedLink *link) {
    int slower = link->long_time[1] > link->long_time[0];
    Accusation told = {.rank = link->ranks[slower], .peer = link->ranks[!slower]};
    if (link->is_wrong)
        snprintf(told.detail, sizeof told.detail, "it changes the contents of messages");
    else
        snprintf(told.detail, sizeof told.detail,
                 "%.1f us and %.3g GB/s, where the median of its kind has %.1f and %.3g", 1e6 * link->latency,
                 gigabytes_per_second(links, longer_time(link)), 1e6 * link->usual_latency,
                 gigabytes_per_second(links, link->usual_long_time));
    snprintf(told.sentence, sizeof told.sentence,
             "the link between rank %d on %s and rank %d on %s is %s: %s", told.rank,
             links->seats[told.rank].host, told.peer, links->seats[told.peer].host,
             link->is_wrong ? "wrong" : "slow", told.detail);
    return told;
}

void links_show(const Links *links, Error *verdict) {
    say("\nLinks        %d pair%s of neighbours on a grid of %dx%dx%d\n", links->count, plural(links->count),
        links->grid[0], links->grid[1], links->grid[2]);
    say("%-16s %7s %18s %9s %18s %9s\n", "", "pairs", "latency us: median", "worst", "GB/s: median", "worst");
    for (LinkKind kind = 0; kind < LINK_KINDS; kind++) {
        Times latency = times_of_kind(links, kind, latency_of),
              long_time = times_of_kind(links, kind, longer_time);
        if (latency.count)
            say("  %-14s %7d %18.1f %9.1f %18.3g %9.3g%s\n", kind_names[kind], latency.count,
                1e6 * latency.median, 1e6 * latency.most, gigabytes_per_second(links, long_time.median),
                gigabytes_per_second(links, long_time.most),
                latency.count == 1 ? "  (none to compare with)" : "");
    }
    int suspects = 0;
    say("\n");
    for (const TimedLink *link = links->links; link < links->links + links->count; link++) {
        if (!link->is_wrong && !link->is_slow)
            continue;
        suspects++;
        Accusation told = accuse(links, link);
        say("Suspect      %s\n", printable(told.sentence));
        if (link->is_wrong)
            error_set(verdict, STATUS_UNSOUND, "%s", told.sentence);
    }
    if (suspects == 0)
        say("Suspects     none\n");
}

static void report_way(Json *json, const Links *links, const TimedLink *link, int side) {
    int from = link->ranks[side], to = link->ranks[!side];
    json_open_row(json, NULL, '{');
    json_integer(json, "from", from);
    json_integer(json, "to", to);
    json_string(json, "from_host", links->seats[from].host);
    json_string(json, "to_host", links->seats[to].host);
    json_string(json, "kind", kind_names[link->kind]);
    json_number(json, "latency_us", 1e6 * link->latency);
    json_number(json, "bytes_per_second", (double)links->long_bytes / link->long_time[side]);
    json_close(json, '}');
}

void links_report(Json *json, const Links *links) {
    json_open(json, "links", '[');
    for (const TimedLink *link = links->links; link < links->links + links->count; link++)
        for (int side = 0; side < 2; side++)
            report_way(json, links, link, side);
    json_close(json, ']');
    json_open(json, "suspects", '[');
    for (const TimedLink *link = links->links; link < links->links + links->count; link++) {
        if (!link->is_wrong && !link->is_slow)
            continue;
        Accusation told = accuse(links, link);
        json_open_row(json, NULL, '{');
        json_integer(json, "rank", told.rank);
        report_seat(json, &links->seats[told.rank]);
        json_integer(json, "peer", told.peer);
        json_string(json, "peer_host", links->seats[told.peer].host);
        json_string(json, "reason", link->is_wrong ? "wrong" : "link");
        json_string(json, "detail", told.detail);
        json_close(json, '}');
    }
    json_close(json, ']');
}
