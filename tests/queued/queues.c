/* Queues of tasks that run only when the host waits, and graphs, which are such queues kept for later. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "queued.h"

typedef struct {
    Operation *operation; /* null for a task that only waits, */
    void *arguments;
    Queue other; /* until this queue has done */
    int needed;  /* so many of its tasks */
} Task;

typedef struct {
    Task *tasks[QUEUE_COUNT];
    int count[QUEUE_COUNT], done[QUEUE_COUNT], capacity[QUEUE_COUNT];
} Work;

static Work live, *recording;
static Queue in_use;
static bool forked[QUEUE_COUNT];
static bool awaited[MARK_COUNT];   /* set, and not yet reached */
static double stamps[STAMP_COUNT]; /* negative until reached */

static void forbid(bool happened, const char *what) {
    if (happened)
        fail_machine("queued back end: %s", what);
}

void refuse_in_graph(const char *what) {
    if (recording)
        fail_machine("queued back end: %s while a graph is being recorded", what);
}

static Work *target(void) {
    return recording ? recording : &live;
}

static void append(Queue queue, Task task) {
    Work *work = target();
    if (work->count[queue] == work->capacity[queue]) {
        work->capacity[queue] = 2 * work->capacity[queue] + 64;
        work->tasks[queue] = reallocate(work->tasks[queue], work->capacity[queue], sizeof task);
    }
    work->tasks[queue][work->count[queue]++] = task;
}

void enqueue(Operation *operation, const void *arguments, size_t bytes) {
    forbid(in_use != MAIN_QUEUE && !forked[in_use], "work for a side queue that has not been forked");
    append(in_use,
           (Task){.operation = operation, .arguments = memcpy(allocate_aligned(bytes), arguments, bytes)});
}

static void make_wait(Queue queue, Queue other) {
    append(queue, (Task){.other = other, .needed = target()->count[other]});
}

void wait_for_queue(Queue other) {
    if (in_use != other)
        make_wait(in_use, other);
}

/* ---- Running ---- */

/* Runs the queue's next task, unless it has none or must wait. */
static bool try_next(Work *work, Queue queue) {
    if (work->done[queue] == work->count[queue])
        return false;
    const Task *task = &work->tasks[queue][work->done[queue]];
    if (work->done[task->other] < task->needed)
        return false;
    if (task->operation)
        task->operation(task->arguments);
    work->done[queue]++;
    return true;
}

/* Another queue runs only when this one cannot go on without it, unless the side queues are eager. */
static void run_queue(Work *work, Queue queue, const bool *while_set) {
    bool eager = getenv("QUEUED_EAGER");
    while (work->done[queue] < work->count[queue] && (!while_set || *while_set)) {
        if (eager && (try_next(work, PME_QUEUE) || try_next(work, HALO_QUEUE)))
            continue;
        for (Queue next = queue; !try_next(work, next);)
            next = work->tasks[next][work->done[next]].other;
    }
}

static void forget_tasks(Work *work) {
    for (Queue queue = MAIN_QUEUE; queue < QUEUE_COUNT; queue++) {
        for (int n = 0; n < work->count[queue]; n++)
            free(work->tasks[queue][n].arguments);
        free(work->tasks[queue]);
    }
    *work = (Work){0};
}

static void run_live(Queue queue, const bool *while_set) {
    refuse_in_graph("a wait");
    if (live.done[queue] == live.count[queue])
        return;
    unlock_card();
    run_queue(&live, queue, while_set);
    lock_card();
    if (memcmp(live.done, live.count, sizeof live.done) == 0) {
        forget_tasks(&live);
        note_rest();
    }
}

void finish_queue(void) {
    run_live(in_use, NULL);
}

void finish_all_queues(void) {
    for (Queue queue = MAIN_QUEUE; queue < QUEUE_COUNT; queue++)
        run_live(queue, NULL);
}

/* ---- The Queues of device/backend.h ---- */

static void fork_queue(Queue queue) {
    forbid(queue == MAIN_QUEUE || forked[queue], "a fork of the main queue, or of one that is forked");
    forked[queue] = true;
    make_wait(queue, MAIN_QUEUE);
}

static void use_queue(Queue queue) {
    in_use = queue;
}

static void join_queue(Queue queue) {
    forbid(!forked[queue], "a join without a fork");
    forked[queue] = false;
    make_wait(MAIN_QUEUE, queue);
}

/* CUDA knows no order between the work in a graph and other work. */
static struct {
    Task task;
    const Work *work;
} point;

static void note_point(void) {
    point.task = (Task){.other = in_use, .needed = target()->count[in_use]};
    point.work = target();
}

static void follow_point(void) {
    forbid(point.work != target(), "a wait for a point in other work");
    append(in_use, point.task);
}

static void require_main_queue_alone(void) {
    bool alone = in_use == MAIN_QUEUE;
    for (Queue queue = MAIN_QUEUE; queue < QUEUE_COUNT; queue++)
        alone = alone && !forked[queue];
    forbid(!alone, "a graph begins, ends or is launched while a side queue is forked or in use");
}

static void begin_graph(void) {
    refuse_in_graph("another graph");
    require_main_queue_alone();
    recording = allocate(1, sizeof *recording);
}

static void release_graph(void *graph) {
    finish_all_queues();
    forget_tasks(graph);
    free(graph);
}

static void *end_graph(void) {
    Work *graph = recording;
    forbid(!graph, "the end of a graph that was not begun");
    require_main_queue_alone();
    recording = NULL;

    return graph;
}

static void run_graph(void *arguments) {
    Work *graph = *(void **)arguments;
    note_graph_run();
    memset(graph->done, 0, sizeof graph->done);
    run_queue(graph, MAIN_QUEUE, NULL);
}

static void launch_graph(void *graph) {
    refuse_in_graph("a graph's launch");
    require_main_queue_alone();
    enqueue(run_graph, (const void *)&graph, sizeof graph);
}

static void run_stamp(void *arguments) {
    stamps[*(int *)arguments] = wall_clock();
}

static void stamp(int number, const char *phase) {
    refuse_in_graph("a stamp");
    forbid(number < 0 || number >= STAMP_COUNT || !phase, "a stamp that does not exist");
    stamps[number] = -1;
    enqueue(run_stamp, &number, sizeof number);
}

static double stamp_seconds(int from, int to) {
    forbid(stamps[from] < 0 || stamps[to] < 0, "a stamp is read before its queue has reached it");
    return stamps[to] - stamps[from];
}

static void run_mark(void *arguments) {
    awaited[*(int *)arguments] = false;
}

static void mark(int number) {
    refuse_in_graph("a mark");
    forbid(number < 0 || number >= MARK_COUNT || awaited[number],
           "a mark that does not exist, or is still in use");
    awaited[number] = true;
    enqueue(run_mark, &number, sizeof number);
}

static void await_mark(int number) {
    run_live(MAIN_QUEUE, &awaited[number]);
}

const Queues card_queues = {fork_queue,    use_queue, join_queue,   note_point,    follow_point,
                            begin_graph,   end_graph, launch_graph, release_graph, stamp,
                            stamp_seconds, mark,      await_mark};
