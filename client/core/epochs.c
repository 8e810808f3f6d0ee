/* Leaving one epoch and opening the next: the events that move a job through the states of recovery.h. */
#include <inttypes.h>
#include <stdio.h>

#include "client/core/state.h"

#define STALE_LINK_NS (10 * NS_PER_S) /* for a link that broke while we were stopped to show it */

/* 0 during a replay: a launch that has committed once is no suspect. */
static uint64_t running_launch(const client_t *self) {
    if (self->recovery.state != RECOVERY_RUNNING)
        return 0;
    for (uint64_t sequence = self->window.oldest; sequence < self->window.cursor; sequence++) {
        const command_entry_t *command = log_at(self, sequence);
        if (command->program && !command->done && command->outcome == COMMAND_PENDING)
            return sequence;
    }
    return 0;
}

/* Nothing may commit here: after a cancel, what is done may rest on the command that has just been undone. */
static void leave_for(client_t *self, recovery_t next) {
    if (client_is_placed(self)) {
        crash_loop_suspect(&self->crash_loop, running_launch(self), self->window.cursor);
        stall_on_leave(&self->stall, self->now_ns - self->recovery.placed.since_ns, self->now_ns);
    }
    snapshot_abandon(self);
    window_reset(self);
    self->snapshot.replay_end = self->unsettled - 1;
    self->move = (planned_move_t){0};
    recovery_enter(&self->recovery, next);
}

void epoch_open(client_t *self) {
    assert(self->session);
    leave_for(self, (recovery_t){.state = RECOVERY_OPENING});
    self->epoch++;
    notices_clear_wait(&self->notices);
    VEC(int64_t) previous = {0};
    for (size_t i = 0; self->placement && i < self->placement->peers.count; i++)
        VEC_PUSH(&previous, (int64_t)self->placement->peers.items[i].node);
    const msg_manifest_t *manifest = self->manifest ? self->manifest : &(msg_manifest_t){};
    CLIENT_SEND(
        self, open, .stamp = client_stamp(self, self->base), .secret = self->options.secret, .spec = self->options.spec,
        .requirement = self->requirement, .fingerprint = self->placement ? self->placement->fingerprint : NULL,
        .previous = {previous.items, previous.count}, .shards = {manifest->shards.items, manifest->shards.count},
        .copy_workers = self->placement ? self->placement->copy_workers : (wire_STRS){0},
        .retries = self->reopening.is_retry);
    self->reopening.is_retry = false;
    VEC_FREE(&previous);
}

void epoch_recover(client_t *self, const char *cause) {
    notices_add_cause(&self->notices, cause, false, self->now_ns);
    log_settle(self);
    leave_for(self, (recovery_t){.state = RECOVERY_BACKING_OFF});
    self->reopening.is_rollback = false;
    uint64_t pause_ns = stall_back_off(&self->stall);
    if (pause_ns)
        self->recovery.backing_off.until_ns = self->now_ns + pause_ns;
    else
        epoch_open(self);
}

bool epoch_has_waited_long(const client_t *self) {
    assert(client_is_placed(self));
    return stall_was_long_at(&self->stall, self->recovery.placed.since_ns);
}

void epoch_roll_back(client_t *self) {
    if (!client_is_placed(self))
        return;
    self->reopening.is_rollback = true;
    stall_on_progress(&self->stall);
    epoch_open(self);
    crash_loop_clear_suspect(&self->crash_loop);
}

void epoch_try_catch_up(client_t *self) {
    if (self->recovery.state == RECOVERY_REPLAYING && self->window.oldest > self->snapshot.replay_end)
        recovery_enter(&self->recovery, (recovery_t){.state = RECOVERY_RUNNING, .placed = self->recovery.placed});
}

/* Our own absence is nobody else's delay. */
void epoch_on_resumed(client_t *self, uint64_t stopped_ns) {
    self->stop.length_ns = stopped_ns;
    self->stop.end_ns = self->now_ns;
    stall_discount(&self->stall, stopped_ns, self->now_ns);
    if (client_is_placed(self))
        self->recovery.placed.since_ns = MIN(self->recovery.placed.since_ns + stopped_ns, self->now_ns);
    crash_loop_renew_grace(&self->crash_loop, self->now_ns);
}

void epoch_on_disconnected(client_t *self, const char *reason) {
    text_t cause = {0};
    if (self->now_ns - self->stop.end_ns < MIN(self->stop.length_ns, STALE_LINK_NS))
        text_printf(&cause, "this process was stopped for %.0f s", (double)self->stop.length_ns / NS_PER_S);
    else
        text_printf(&cause, "the coordinator was lost (%s)", reason);
    notices_add_cause(&self->notices, cause.data, true, self->now_ns);
    text_free(&cause);
    leave_for(self, (recovery_t){.state = RECOVERY_OFFLINE});
    crash_loop_clear_suspect(&self->crash_loop);
    self->session = 0;
    self->reopening.is_rollback = false;
}

/* A worker's death is news even from an epoch that has been left: its broken link may have got here first. */
void epoch_on_restart(client_t *self, const msg_restart_t *restart) {
    bool current =
        restart->stamp.epoch == self->epoch && (client_is_placed(self) || self->recovery.state == RECOVERY_OPENING);
    if (restart->planned) {
        self->move.is_asked |= current;
        if (current && log_end(self) > 1)
            notices_add_cause(&self->notices, restart->reason, false, self->now_ns);
        return;
    }
    if (restart->lost_node)
        notices_add_cause(&self->notices, restart->reason, true, self->now_ns);
    if (current)
        epoch_recover(self, restart->reason);
    if (restart->lost_node && !restart->is_unrelated)
        crash_loop_on_death(&self->crash_loop, restart->lost_node, self->now_ns);
}

static bool same_peers(const msg_placement_t *a, const msg_placement_t *b) {
    bool same = a && a->peers.count == b->peers.count;
    for (size_t i = 0; same && i < a->peers.count; i++)
        same = a->peers.items[i].node == b->peers.items[i].node;
    return same;
}

static bool placement_valid(const client_t *self, const msg_placement_t *placement) {
    const msg_peer_t *peers = placement->peers.items;
    bool valid = placement->peers.count && !peers[0].first_device && placement->link_secret.size == LINK_SECRET_BYTES &&
                 placement->dropped_copies < self->options.spec.copies;
    for (size_t i = 1; valid && i < placement->peers.count; i++)
        valid = peers[i].first_device > peers[i - 1].first_device && peers[i].first_device < self->options.spec.devices;
    return valid;
}

void epoch_on_placement(client_t *self, const msg_placement_t *placement) {
    if (self->recovery.state != RECOVERY_OPENING || placement->stamp.epoch != self->epoch)
        return;
    if (!placement_valid(self, placement)) {
        client_end(self, status_errorf(SHOAL_INTERNAL, "the coordinator's placement does not suit the job"));
        return;
    }
    crash_loop_on_placement(&self->crash_loop, placement);
    /* Other workers may be within reach, and the one that was not may simply have died. */
    self->links.is_relayed &= same_peers(self->placement, placement);
    arena_clear(&self->placement_arena);
    self->placement = message_clone(&self->placement_arena, MSG_placement, placement);
    recovery_enter(&self->recovery, (recovery_t){.state = RECOVERY_REPLAYING,
                                                 .placed = {.since_ns = self->now_ns,
                                                            .replayed = self->snapshot.replay_end - self->base}});
    epoch_try_catch_up(self);
    self->snapshot.is_cold = self->manifest;
    self->snapshot.due_ns = self->now_ns + self->options.snapshot_interval_ns;
    notices_clear_wait(&self->notices);
    CLIENT_DO(self, CLIENT_DO_ADMIT);
}

void epoch_on_link_failure(client_t *self, const transfer_event_t *event) {
    if (!client_is_placed(self) || event->epoch != self->epoch)
        return;
    if (shoal_status_code(event->status) == SHOAL_RESOURCE_EXHAUSTED)
        log_fail(self, log_at(self, event->key), status_clone(event->status));
    self->links.is_relayed |= event->kind == TRANSFER_UNREACHABLE || ++self->links.failures >= 2;
    text_t cause = {0};
    const char *name = "?";
    for (size_t i = 0; i < self->placement->peers.count; i++)
        if (self->placement->peers.items[i].node == event->node)
            name = self->placement->peers.items[i].name;
    text_printf(&cause, "the link to worker %s failed (%s)", name, shoal_status_message(event->status));
    epoch_recover(self, cause.data);
    text_free(&cause);
}

void epoch_waits_for(client_t *self, const char *reason) {
    if (!client_is_placed(self))
        notices_set_wait(&self->notices, reason, self->now_ns);
}

void epoch_on_waiting(client_t *self, const msg_waiting_t *waiting) {
    if (self->recovery.state != RECOVERY_OPENING || waiting->stamp.epoch != self->epoch)
        return;
    self->recovery.opening.is_untimed = waiting->is_untimed;
    self->recovery.opening.lacks_state = waiting->lacks_state;
    epoch_waits_for(self, waiting->reason);
}

static void fail_crashing_launch(client_t *self, uint64_t launch) {
    shoal_status_t status =
        status_errorf(SHOAL_INTERNAL, "workers died during launch %" PRIu64 " on each of %d tries: %s", launch,
                      MAX_WORKER_DEATHS, text_string(&self->notices.cause.text));
    log_fail(self, log_at(self, launch), status_hint(status, "the program may be what crashes them; see their logs"));
}

/* A recovery is not over while another epoch, or a finding about this one, is still to come. */
static void report_if_recovered(client_t *self) {
    if (!notices_cause(&self->notices) || self->move.is_asked || self->divergence.sequence ||
        crash_loop_is_tripped(&self->crash_loop))
        return;
    recovery_summary_t summary = {.workers = self->placement->peers.count,
                                  .replayed = self->recovery.placed.replayed,
                                  .copies = client_copies(self),
                                  .wanted_copies = self->options.spec.copies,
                                  .is_relayed = self->links.is_relayed};
    CLIENT_DO(self, CLIENT_DO_NOTICE, .text = notices_take_recovery(&self->notices, summary, self->now_ns));
    self->counts.recoveries++;
}

static void give_up(client_t *self) {
    char verb[64];
    snprintf(verb, sizeof verb, "gave up after %.3g s", (double)self->options.wait_ns / NS_PER_S);
    char *line = notices_describe_wait(&self->notices, verb,
                                       self->session ? "workers do not answer" : "the coordinator does not answer");
    bool lacks_state = self->recovery.state == RECOVERY_OPENING && self->recovery.opening.lacks_state;
    shoal_status_t status = shoal_status_new(lacks_state ? SHOAL_DATA_LOSS : SHOAL_DEADLINE_EXCEEDED, line);
    bool asks_for_several = self->session && !self->placement && self->options.spec.min_workers > 1;
    client_end(self, status_hint(status, "to wait longer, raise ${wait}%s",
                                 asks_for_several ? "; to start with fewer workers, lower ${min-workers}" : ""));
    free(line);
}

/* The limit bounds how long a caller hangs. A job that nobody waits for loses nothing by outlasting an outage. */
static bool is_wait_timed(const client_t *self) {
    return !(self->recovery.state == RECOVERY_OPENING && self->recovery.opening.is_untimed) && client_is_awaited(self);
}

static void tick_unplaced(client_t *self) {
    if (stall_has_expired(&self->stall, self->now_ns)) {
        give_up(self);
    } else if (self->recovery.state == RECOVERY_BACKING_OFF && self->now_ns >= self->recovery.backing_off.until_ns) {
        epoch_open(self);
    } else {
        char *line = notices_take_wait(&self->notices, self->now_ns);
        if (line)
            CLIENT_DO(self, CLIENT_DO_NOTICE, .text = line);
    }
}

void epoch_tick(client_t *self) {
    uint64_t culprit = crash_loop_take_culprit(&self->crash_loop, self->now_ns);
    if (culprit)
        fail_crashing_launch(self, culprit);
    /* The time that an epoch runs is taken out when it is left. */
    stall_tick(&self->stall, client_is_placed(self) || is_wait_timed(self), self->now_ns);
    if (!client_is_placed(self))
        tick_unplaced(self);
    else if (self->recovery.state == RECOVERY_RUNNING)
        report_if_recovered(self);
}
