/* What the files of the client's state machine share. */
#pragma once

#include <assert.h>

#include "client/core/client.h"
#include "client/core/crash_loop.h"
#include "client/core/move.h"
#include "client/core/notices.h"
#include "client/core/recovery.h"
#include "client/core/stall.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"

/* Enough launches are in flight to keep devices busy, and no more: a snapshot or a cancel waits behind them. */
#define LEAST_LAUNCHES_IN_FLIGHT 3
#define LAUNCH_TIME_IN_FLIGHT_NS (50 * NS_PER_MS)

struct client {
    client_options_t options;
    arena_t arena;
    uint64_t id, epoch, session;
    shoal_status_t failure;
    msg_requirement_t requirement;
    map_t programs; /* by key.low */
    arena_t placement_arena;
    const msg_placement_t *placement;
    struct {
        bool is_relayed;   /* tensors go through the coordinator */
        uint64_t failures; /* since a command last settled */
    } links;
    client_counts_t counts;
    uint64_t worked_ns; /* the sum of the launches' times */

    /* The log holds the commands after `base`, which is the snapshot's sequence number. */
    uint64_t base;
    VEC(command_entry_t *) log;
    uint64_t log_bytes;
    uint64_t unsettled; /* the first command that is */
    uint64_t next_deadline_ns;
    bool may_settle;
    map_t producers; /* by id, the sequence number of its last writer */
    map_t poisons;   /* by id, at the end of the stream */

    /* This epoch's window: commands from `oldest` to before `cursor` have been sent, and `oldest` is not done. */
    struct {
        uint64_t oldest, cursor;
        uint64_t bytes, launches, launch_ns;
        uint64_t sent_bytes; /* of the log, since `base` */
    } window;

    arena_t manifest_arena;
    const msg_manifest_t *manifest;
    struct {
        uint64_t sequence; /* of the one under way; 0 for none */
        bool holds_stream;
        arena_t arena;
        const msg_manifest_t *offered;
        uint64_t due_ns;
        uint64_t replay_end; /* a snapshot is due once the replay has reached this */
        uint64_t wanted;     /* and once the stream has reached this */
        uint64_t cost_ns[3]; /* of the last ones, newest first */
        bool is_cold;        /* the next will have the cost of a restore in place of that of a snapshot's copies */
        uint64_t idle_ns;    /* since when no command has been done */
        uint64_t work_ns;    /* `worked_ns` once the launches before the last one are done */
    } snapshot;

    /* After a command has run out of memory. */
    struct {
        uint64_t
            snapshot_at; /* a snapshot is due at just this command, with the stream held, to make room for the next */
        uint64_t serial_end; /* the commands up to this, which were in flight, are sent one at a time */
    } shortage;

    /* A snapshot whose replicas disagreed, until a replay has taken it again. */
    struct {
        uint64_t sequence; /* 0 for none */
        uint64_t tries;
        arena_t arena;
        const msg_manifest_t *manifest;
        const msg_placement_t *placement;
        bool gave_up;   /* this job's replicas differ by design */
        text_t finding; /* how the last one ended */
    } divergence;
    struct {
        uint64_t in_doubt;               /* commands */
        uint64_t wrong, oldest_wrong_ns; /* tensors that the user has yet to hear of */
    } deliveries;

    struct {
        uint64_t length_ns, end_ns;
    } stop; /* the last time that this process did not run */

    VEC(client_save_t *) saves;
    uint64_t save_count;

    recovery_t recovery;
    struct {
        bool is_rollback; /* the epoch undoes a failed command */
        bool is_retry;    /* the next `open` says that a command failed on the last placement */
    } reopening;
    stall_t stall;
    crash_loop_t crash_loop;
    planned_move_t move;
    notices_t notices;

    /* Of the current step. */
    uint64_t now_ns;
    client_effects_t *effects;
};

#define CLIENT_SEND(self, name, ...) SEND((self)->effects->outbox, (self)->session, name, __VA_ARGS__)
#define CLIENT_DO(self, ...) VEC_PUSH(&(self)->effects->list, (client_effect_t){.kind = __VA_ARGS__})

static inline msg_stamp_t client_stamp(const client_t *self, uint64_t sequence) {
    return (msg_stamp_t){.job = self->id, .epoch = self->epoch, .sequence = sequence};
}

/* The sequence number that the next command will get. */
static inline uint64_t log_end(const client_t *self) {
    return self->base + self->log.count + 1;
}

/* NULL if it is not in the log. */
static inline command_entry_t *log_at(const client_t *self, uint64_t sequence) {
    return sequence > self->base && sequence < log_end(self) ? self->log.items[sequence - self->base - 1] : NULL;
}

static inline bool client_is_placed(const client_t *self) {
    return recovery_is_placed(&self->recovery);
}

static inline bool client_has_ended(const client_t *self) {
    return self->recovery.state == RECOVERY_ENDED;
}

/* That the job has now. */
static inline uint64_t client_copies(const client_t *self) {
    return self->options.spec.copies - self->placement->dropped_copies;
}

/* client.c */
/* Whether a caller may be waiting for anything. */
bool client_is_awaited(const client_t *self);
/* Takes `status`. */
void client_end(client_t *self, shoal_status_t status);

/* log.c */
void log_append(client_t *self, command_entry_t *command);
/* Fails a pending command and all that depends on it, and rolls back if any of them has been sent. Takes `status`. */
void log_fail(client_t *self, command_entry_t *command, shoal_status_t status);
void log_fail_all(client_t *self, shoal_status_t status);
void log_acknowledge(client_t *self, uint64_t root);
void log_settle(client_t *self);
void log_expire(client_t *self);
/* Drops the commands up to `sequence`. */
void log_trim(client_t *self, uint64_t sequence);
/* Counts memory that the command holds until it leaves the log. */
void log_charge(client_t *self, command_entry_t *command, size_t bytes);
/* The ids that the command frees, whatever its outcome. */
wire_INTS log_frees(const command_entry_t *command);

/* window.c */
void window_reset(client_t *self);
/* What a put or fetch takes of the credit for bytes: 0 if its tensor is small enough to travel inline. */
size_t window_bulk_bytes(const command_entry_t *command);
/* Sends what the credits allow, with a snapshot where one is due. */
void window_pump(client_t *self);
void window_mark_done(client_t *self, command_entry_t *command);
/* Whether a large put or fetch that was sent before that time is still under way. */
bool window_has_transfer_from_before(const client_t *self, uint64_t time_ns);
/* NULL unless the command has been sent in this epoch and is not done. */
command_entry_t *window_find(const client_t *self, msg_stamp_t stamp);
void window_on_done(client_t *self, const msg_done_t *done);
void window_on_chunk(client_t *self, const msg_chunk_t *chunk);
/* Takes `tensor`. */
void window_on_tensor(client_t *self, msg_stamp_t stamp, blob_t *tensor);

/* epochs.c */
void epoch_open(client_t *self);
/* Leaves the epoch because of a fault, and opens another. */
void epoch_recover(client_t *self, const char *cause);
/* The same, to undo a failed command. */
void epoch_roll_back(client_t *self);
/* For a job that runs: whether half of its wait went by before this epoch, with no progress since. */
bool epoch_has_waited_long(const client_t *self);
/* Ends the replay, if all of it is done. */
void epoch_try_catch_up(client_t *self);
void epoch_on_resumed(client_t *self, uint64_t stopped_ns);
void epoch_on_disconnected(client_t *self, const char *reason);
void epoch_on_restart(client_t *self, const msg_restart_t *restart);
void epoch_on_placement(client_t *self, const msg_placement_t *placement);
void epoch_on_link_failure(client_t *self, const transfer_event_t *event);
void epoch_on_waiting(client_t *self, const msg_waiting_t *waiting);
void epoch_waits_for(client_t *self, const char *reason);
void epoch_tick(client_t *self);

/* snapshots.c */
void snapshot_start_if_due(client_t *self);
void snapshot_on_manifest(client_t *self, const msg_manifest_t *manifest);
void snapshot_try_commit(client_t *self);
void snapshot_abandon(client_t *self);
/* For a command that ran out of memory. Gives its next try all the room that the client can make, and returns whether
 * that is more than it has had. */
bool snapshot_make_room(client_t *self, command_entry_t *command);

/* divergence.c */
/* Whether the offered snapshot may commit. If not, the job has gone back for a replay, or has ended. */
bool divergence_judge(client_t *self);
void divergence_clear(client_t *self);

/* deliveries.c */
delivery_note_t deliveries_note(client_t *self, command_entry_t *command, const void *data, size_t size);
/* Puts all that the log's commands have delivered in doubt. */
void deliveries_doubt(client_t *self);
/* `transfer` is NULL for a fetch. */
void deliveries_compare(client_t *self, const command_entry_t *command, delivery_note_t *note, wire_BYTES replayed,
                        const msg_host_transfer_t *transfer);
void deliveries_count_wrong(client_t *self, const delivery_note_t *note);
void deliveries_on_done(client_t *self, command_entry_t *command);
void deliveries_report(client_t *self);

/* saves.c */
void saves_add(client_t *self, client_save_t *save);
void saves_pump(client_t *self);
void saves_on_saved(client_t *self, const msg_saved_t *saved);
void saves_fail_all(client_t *self);

/* host.c */
void host_on_transfer(client_t *self, const msg_host_transfer_t *transfer);
void host_on_returned(client_t *self, const client_event_t *event);
void host_forget(command_entry_t *command);
/* A tensor that the launch sent before, and not in this replay, was wrong. */
void host_count_unrepeated(client_t *self, const command_entry_t *command);
