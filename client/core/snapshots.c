/* When to take a snapshot, and when it may replace the log before it.
 *
 * A snapshot bounds both the log's memory and the work that a fault repeats. It is a mark in the stream, so all
 * workers take it after the same command and need not agree on anything else:
 *
 *     client: snapshot at N  ->  workers copy their shards  ->  manifest  ->  client: keep N, and trims the log
 *
 * Until `keep`, workers also hold the snapshot before, so a fault at any point leaves one that is whole. The offered
 * manifest commits only when every command up to N has settled, since a rollback must still be able to undo any that
 * has not, and when its replicas agree (divergence.c). */
#include "client/core/state.h"

/* Unless the user sets an interval, a job works this many times as long as a snapshot costs before it takes the next.
 */
#define WORK_PER_SNAPSHOT_COST 33

void snapshot_abandon(client_t *self) {
    self->snapshot.sequence = 0;
    self->snapshot.holds_stream = false;
    self->snapshot.offered = NULL;
    arena_clear(&self->snapshot.arena);
}

/* The least of the last costs counts, since a first snapshot also pays for fresh memory and for data that never change.
 * A pause counts as work, or a job that has stopped would never have its results compared or its memory freed. */
static bool is_affordable(const client_t *self) {
    const uint64_t *costs = self->snapshot.cost_ns;
    uint64_t needed_ns =
        MIN(MIN(costs[0], costs[1]), MIN(costs[2], UINT64_MAX / 2 / WORK_PER_SNAPSHOT_COST)) * WORK_PER_SNAPSHOT_COST;
    uint64_t paused_ns = self->window.oldest == self->window.cursor ? self->now_ns - self->snapshot.idle_ns : 0;
    return !self->options.paces_snapshots || needed_ns <= self->options.snapshot_interval_ns ||
           self->worked_ns + self->window.launch_ns + paused_ns >= self->snapshot.work_ns + needed_ns;
}

static bool is_due(const client_t *self, uint64_t sequence) {
    if (self->snapshot.wanted > self->base && sequence >= self->snapshot.wanted)
        return true;
    if (self->divergence.sequence)
        return sequence == self->divergence.sequence;
    if (self->shortage.snapshot_at > self->base && sequence <= self->shortage.snapshot_at)
        return sequence == self->shortage.snapshot_at;
    if (self->snapshot.replay_end > self->base)
        return sequence >= self->snapshot.replay_end;
    bool due = (self->now_ns >= self->snapshot.due_ns && is_affordable(self)) ||
               sequence - self->base >= MAX_LOG_COMMANDS / 4 || self->window.sent_bytes >= MAX_LOG_BYTES / 4;
    /* With one copy the stream stops for a snapshot, which in turn waits for every transfer. Only those from before it
     * fell due put it off, or a steady flow of them would for ever. */
    return due && !(client_copies(self) == 1 && window_has_transfer_from_before(self, self->snapshot.due_ns));
}

void snapshot_start_if_due(client_t *self) {
    assert(client_is_placed(self));
    uint64_t sequence = self->window.cursor - 1;
    if (self->snapshot.sequence)
        return;
    move_action_t move = move_next_action(&self->move, self->base, sequence, self->snapshot.replay_end);
    if (move == MOVE_NOW) {
        epoch_open(self);
        return;
    }
    if (sequence == self->base) {
        self->snapshot.due_ns = self->now_ns + self->options.snapshot_interval_ns;
        return;
    }
    if (move != MOVE_SNAPSHOT && !is_due(self, sequence))
        return;
    self->snapshot.sequence = sequence;
    self->snapshot.work_ns = self->worked_ns + self->window.launch_ns;
    /* After a rollback the next failure may be close behind, and would undo the snapshot too. With one copy, memory is
     * at a premium: the old snapshot goes before the state changes again. */
    self->snapshot.holds_stream = (self->reopening.is_rollback && self->snapshot.replay_end > self->base) ||
                                  sequence == self->shortage.snapshot_at || client_copies(self) == 1;
    CLIENT_SEND(self, snapshot, .stamp = client_stamp(self, sequence), .may_pause = self->options.paces_snapshots);
}

/* The last snapshot holds on to what has been freed since, and later commands bring their tensors early. A put may also
 * have overtaken the word to drop the snapshot before.
 *
 * A command that has committed did so without a snapshot just before it, which would keep it from working in place. So
 * it gets one only as a last resort. */
bool snapshot_make_room(client_t *self, command_entry_t *command) {
    bool has_snapshot = self->manifest || self->snapshot.sequence;
    bool was_alone = self->window.cursor <= command->sequence + 1 || command->sequence < self->shortage.serial_end;
    bool may_help =
        !was_alone || (has_snapshot && (command->sequence - 1 > self->base || command->message.kind == MSG_put));
    bool is_first = !command->made_room;
    command->made_room = true;
    self->shortage.serial_end = MAX(self->shortage.serial_end, self->window.cursor);
    if (has_snapshot && (command->outcome == COMMAND_PENDING || epoch_has_waited_long(self)))
        self->shortage.snapshot_at = command->sequence - 1;
    return may_help && is_first && command->outcome != COMMAND_FAILED;
}

void snapshot_on_manifest(client_t *self, const msg_manifest_t *manifest) {
    if (client_is_placed(self) && manifest->stamp.epoch == self->epoch && self->snapshot.sequence &&
        manifest->stamp.sequence == self->snapshot.sequence && !self->snapshot.offered)
        self->snapshot.offered = message_clone(&self->snapshot.arena, MSG_manifest, manifest);
}

/* Otherwise frequent faults would make snapshots rarer, and each replay longer. */
static void note_cost(client_t *self, uint64_t cost_ns) {
    uint64_t *costs = self->snapshot.cost_ns;
    if (self->snapshot.is_cold) {
        self->snapshot.is_cold = false;
        return;
    }
    memmove(costs + 1, costs, sizeof self->snapshot.cost_ns - sizeof *costs);
    costs[0] = cost_ns;
}

void snapshot_try_commit(client_t *self) {
    uint64_t sequence = self->snapshot.sequence;
    if (!self->snapshot.offered || self->unsettled <= sequence || self->window.oldest <= sequence ||
        !divergence_judge(self))
        return;
    arena_clear(&self->manifest_arena);
    self->manifest_arena = self->snapshot.arena;
    self->manifest = self->snapshot.offered;
    self->snapshot.arena = (arena_t){0};
    snapshot_abandon(self);
    log_trim(self, sequence);
    self->snapshot.due_ns = self->now_ns + self->options.snapshot_interval_ns;
    self->counts.snapshots++;
    note_cost(self, self->manifest->cost_ns);
    CLIENT_SEND(self, keep, .stamp = client_stamp(self, sequence));
}
