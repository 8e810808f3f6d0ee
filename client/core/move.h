/* A planned move: the coordinator wants the job placed anew, for a drain, a worker that has joined or another job.
 *
 * Nothing is broken, so no work need be repeated. The client sends no more commands, has a snapshot taken of all that
 * it has sent, and only then opens the next epoch, which has nothing to replay:
 *
 *     restart (planned) -> MOVE_SNAPSHOT -> the snapshot commits -> MOVE_NOW -> open
 *
 * A move is no state of recovery.h, since it can be asked for in OPENING, REPLAYING or RUNNING, and each goes on. It
 * belongs to one epoch: if a fault ends that first, the next placement is the move. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool is_asked;
} planned_move_t;

typedef enum { MOVE_NONE, MOVE_SNAPSHOT, MOVE_NOW } move_action_t;

/* With no snapshot under way. The arguments are the sequence numbers of the newest snapshot, of the last command that
 * has been sent, and of the last one that the epoch has to replay. */
static inline move_action_t move_next_action(const planned_move_t *self, uint64_t base, uint64_t sent,
                                             uint64_t replay_end) {
    if (!self->is_asked)
        return MOVE_NONE;
    /* A snapshot in the middle of a replay could leave the rest of it less memory than it first had. */
    return sent == base || sent < replay_end ? MOVE_NOW : MOVE_SNAPSHOT;
}
