/* Where a job stands between faults: the client's states, and the ways from one to another.
 *
 * A job runs in epochs. An epoch is one placement on workers, which starts from the newest snapshot and is sent the log
 * after it. Nothing is repaired in place: whatever the fault, the client leaves the epoch and opens the next. Messages
 * carry their epoch, so those of an old one are simply dropped.
 *
 *               connected                 placed                  caught up
 *     OFFLINE -------------> OPENING -------------> REPLAYING ----------------> RUNNING
 *                            ^  |  ^                    |                          |
 *                  the pause |  |  +--------------------+--------------------------+  a rollback, or a planned move
 *                    is over |  |                       |                          |
 *                            |  v a fault               |                          |
 *                          BACKING_OFF <----------------+--------------------------+  a fault
 *
 * From any of these, the loss of the coordinator leads to OFFLINE, and the end of the job to ENDED.
 *
 * When a worker dies, for example, the coordinator says `restart`, and the job backs off: for no time at all, unless it
 * has had several tries without progress. It then sends `open` with the snapshot's manifest, and is answered by a
 * `placement` on the workers that are left. It sends its log again, and has caught up when all that had committed is
 * done once more. Callers see only a delay, and the user one line.
 *
 * epochs.c turns events into these transitions. What outlasts a state has a type of its own: the limit on waiting
 * (stall.h), the crash-loop guard (crash_loop.h), what the user is told (notices.h) and a planned move (move.h). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RECOVERY_OFFLINE,     /* there is no session with a coordinator */
    RECOVERY_BACKING_OFF, /* an epoch has been left for a fault, and the next is not yet asked for */
    RECOVERY_OPENING,     /* `open` has been sent */
    RECOVERY_REPLAYING,   /* workers are doing again what had committed; new commands may follow behind */
    RECOVERY_RUNNING,
    RECOVERY_ENDED,
} recovery_state_t;

/* Zeroed, it is OFFLINE. */
typedef struct {
    recovery_state_t state;
    union {
        struct {
            uint64_t until_ns;
        } backing_off;
        struct {
            bool is_untimed, lacks_state; /* as the coordinator's last `waiting` said */
        } opening;
        struct {
            uint64_t since_ns;
            uint64_t replayed; /* commands */
        } placed;              /* REPLAYING and RUNNING */
    };
} recovery_t;

/* The only way to change the state. It asserts that the diagram has such an arrow. */
void recovery_enter(recovery_t *self, recovery_t next);

/* Whether the epoch has workers, so that commands may be sent. */
static inline bool recovery_is_placed(const recovery_t *self) {
    return self->state == RECOVERY_REPLAYING || self->state == RECOVERY_RUNNING;
}
