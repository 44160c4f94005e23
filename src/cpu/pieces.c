/* The pieces of coupled constraints (md/clusters/jobs.h), one after the other, by a team of one. */
#include "cpu/cpu.h"

typedef int Team;

INLINE int lane_in(Team team) {
    (void)team;
    return 0;
}

INLINE int lanes_of(Team team) {
    (void)team;
    return 1;
}

INLINE void team_wait(Team team) {
    (void)team;
}

INLINE bool team_any(Team team, bool vote) {
    (void)team;
    return vote;
}

#include "md/clusters/jobs.h"

/* All use the start of the workspace, which so stays in the cache. */
void cpu_work_on_pieces(const PieceArguments *given) {
    const PieceArguments work = *given;
    if (is_idle(&work.state))
        return;
    for (const Task *task = work.tasks; task < work.tasks + work.size_start[PIECE_SIZES]; task++)
        work_on_piece(&work, 0, *task, TABLE_OF(work.patterns, Pattern, task->pattern_at), work.workspace);
}
