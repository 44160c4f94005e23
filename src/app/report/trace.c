#include "app/report/trace.h"

#include <math.h>
#include <stdlib.h>

#include "app/report/json.h"
#include "base/memory.h"
#include "comm/comm.h"

/* A Span that can travel: a name's address means nothing on another rank, and nor does a reading of its
 * clock. */
typedef struct {
    char name[36];
    int32_t lane;
    int64_t start, end; /* nanoseconds before the barrier, negated */
} Bar;

static void name_track(Json *json, int rank, int lane, const char *kind, const char *name) {
    json_open_row(json, NULL, '{');
    json_string(json, "ph", "M");
    json_string(json, "name", kind);
    json_integer(json, "pid", rank);
    json_integer(json, "tid",
                 2 * rank + lane + 1); /* Perfetto wants no two threads alike, and none numbered 0 */
    json_open(json, "args", '{');
    json_string(json, "name", name);
    json_close(json, '}');
    json_close(json, '}');
}

static void write_rank(Json *json, int rank, const char *host, const Bar *bars, int count, int64_t earliest) {
    char name[96];
    snprintf(name, sizeof name, "rank %d on %s", rank, host);
    name_track(json, rank, 0, "process_name", name);
    name_track(json, rank, 0, "thread_name", "phases");
    name_track(json, rank, 1, "thread_name", "messages");
    for (const Bar *bar = bars; bar < bars + count; bar++) {
        json_open_row(json, NULL, '{');
        json_string(json, "ph", "X");
        json_string(json, "name", bar->name);
        json_integer(json, "pid", rank);
        json_integer(json, "tid", 2 * rank + bar->lane + 1);
        json_number(json, "ts", (double)(bar->start - earliest) / 1e3);
        json_number(json, "dur", (double)(bar->end - bar->start) / 1e3);
        json_close(json, '}');
    }
}

/* All ranks leave a barrier at nearly the same moment, which ties their clocks together. */
static double common_moment(const Comm *comm) {
    comm_barrier(comm); /* a rank that has waited long is asleep, and would leave this one late */
    comm_barrier(comm);
    return wall_clock();
}

bool trace_write(const char *path, const Timings *timings, const Outcome *outcome, Error *error) {
    const Comm *comm = outcome->machine->comm;
    double moment = common_moment(comm);
    int count = timings->span_count;
    Bar *bars = allocate(count, sizeof *bars);
    int64_t longest_ago = 0;
    for (int n = 0; n < count; n++) {
        const Span *span = &timings->spans[n];
        snprintf(bars[n].name, sizeof bars[n].name, "%s", span->name);
        bars[n].lane = span->lane;
        bars[n].start = llround(1e9 * (span->start - moment));
        bars[n].end = llround(1e9 * (span->end - moment));
        longest_ago = -bars[n].start > longest_ago ? -bars[n].start : longest_ago;
    }
    comm_max(comm, &longest_ago, 1);

    if (comm->rank != 0) {
        comm_send(comm, &count, sizeof count, 0);
        comm_send(comm, bars, count * sizeof *bars, 0);
        free(bars);
        return true;
    }
    Json json;
    bool created = json_create(&json, path, error);
    if (created) {
        json_open(&json, NULL, '{');
        json_open(&json, "traceEvents", '[');
    }
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank > 0) { /* received even if the file has failed, or the sender would hang */
            comm_receive(comm, &count, sizeof count, rank);
            bars = reallocate(bars, count, sizeof *bars);
            comm_receive(comm, bars, count * sizeof *bars, rank);
        }
        if (created)
            write_rank(&json, rank, outcome->records[rank].seat.host, bars, count, -longest_ago);
    }
    free(bars);
    if (!created)
        return false;
    json_close(&json, ']');
    json_close(&json, '}');
    return json_commit(&json, path, error);
}
