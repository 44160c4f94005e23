/* `bench --links`: the time that messages take between each pair of neighbours, by the very way that a run's
 * would go. Two ranks are neighbours if their blocks share a face, an edge or a corner. */
#ifndef SLABMD_APP_BENCH_LINKS_H
#define SLABMD_APP_BENCH_LINKS_H

#include "app/machine.h"
#include "app/report/json.h"

typedef enum { LINK_IPC, LINK_WITHIN_NODE, LINK_BETWEEN_NODES, LINK_KINDS } LinkKind;

typedef struct {
    int ranks[2]; /* the lower one first */
    LinkKind kind;
    double latency;      /* seconds: half of a short message's way there and back */
    double long_time[2]; /* of a long message from each of the two */
    bool is_wrong;       /* some message came with other contents than were sent */
    bool is_slow;
    double usual_latency, usual_long_time; /* of the median link of its kind */
} TimedLink;

typedef struct {
    int grid[3];
    size_t long_bytes;
    bool is_shared; /* ranks take turns on cores or cards */
    Seat *seats;    /* [rank] */
    int count;
    TimedLink *links;
} Links;

/* links.c. Collective, and all ranks get all results. Zeros for `grid` take the one nearest to a cube. */
void links_measure(Links *links, const Machine *machine, const int grid[3]);
void links_destroy(Links *links);

/* link_verdict.c; all local. The first marks the links that are slow among their kind, and counts them. */
int links_find_slow(Links *links);
void links_show(const Links *links, Error *verdict); /* a link that is wrong becomes the verdict */
void links_report(Json *json, const Links *links); /* `links` and `suspects`, as members of the open object */

#endif
