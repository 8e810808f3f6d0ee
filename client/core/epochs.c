/* Leaving one epoch and opening the next, and what the user hears of it. */
#include <inttypes.h>
#include <stdio.h>

#include "client/core/state.h"

#define PROMPT_ATTEMPTS 4
#define LONGEST_BACKOFF_NS NS_PER_S
#define QUIET_WAIT_NS (500 * NS_PER_MS) /* a shorter wait is not worth a line */
#define SETTLED_RUN_NS (30 * NS_PER_S)  /* an epoch that ran this long counts as progress */
#define RETURN_NS (2 * NS_PER_S)        /* for a lost worker to show that it is not dead */
#define STALE_LINK_NS (10 * NS_PER_S)   /* for a link that broke while we were stopped to show it */
#define LONGEST_CAUSE_BYTES 600

static bool has_caught_up(const client_t *self) {
    return self->phase == CLIENT_RUNNING && self->window.open > self->snapshot.replay_end;
}

static uint64_t running_launch(const client_t *self) {
    for (uint64_t sequence = self->window.open; has_caught_up(self) && sequence < self->window.cursor; sequence++) {
        const command_entry_t *command = log_at(self, sequence);
        if (command->program && !command->done && command->outcome == COMMAND_PENDING)
            return sequence;
    }
    return 0;
}

/* Nothing may commit here: after a cancel, what is done may rest on the command that has just been undone. */
static void leave(client_t *self) {
    if (self->phase == CLIENT_RUNNING) {
        self->recovery.suspect = running_launch(self);
        self->recovery.sent_end = self->window.cursor;
        if (!self->recovery.attempts || self->now_ns - self->recovery.placed_ns >= SETTLED_RUN_NS) {
            self->recovery.stalled_ns = self->now_ns;
            self->recovery.attempts = 0;
        } else { /* the time that it ran was no wait */
            self->recovery.stalled_ns += self->now_ns - self->recovery.placed_ns;
        }
    }
    snapshot_abandon(self);
    window_reset(self);
    self->snapshot.replay_end = self->unsettled - 1;
    self->recovery.moving = self->recovery.is_untimed = self->recovery.lacks_state = false;
}

void epoch_open(client_t *self) {
    leave(self);
    self->epoch++;
    self->phase = CLIENT_OPENING;
    text_free(&self->recovery.waiting_for);
    VEC(int64_t) previous = {0};
    for (size_t i = 0; self->placement && i < self->placement->peers.count; i++)
        VEC_PUSH(&previous, (int64_t)self->placement->peers.items[i].node);
    const msg_manifest_t *manifest = self->manifest ? self->manifest : &(msg_manifest_t){};
    CLIENT_SEND(
        self, open, .stamp = client_stamp(self, self->base), .secret = self->options.secret, .spec = self->options.spec,
        .requirement = self->requirement, .fingerprint = self->placement ? self->placement->fingerprint : NULL,
        .previous = {previous.items, previous.count}, .shards = {manifest->shards.items, manifest->shards.count},
        .replica_workers = self->placement ? self->placement->replica_workers : (wire_STRS){0},
        .retries = self->recovery.retries);
    self->recovery.retries = false;
    VEC_FREE(&previous);
}

/* A worker's death explains the link failures that came just before it. */
void epoch_note_cause(client_t *self, const char *cause, bool names_worker) {
    text_t *text = &self->recovery.cause;
    if (!text->size)
        self->recovery.since_ns = self->now_ns;
    if (names_worker && !self->recovery.names_worker)
        text_free(text);
    if ((names_worker || !self->recovery.names_worker) && text->size < LONGEST_CAUSE_BYTES &&
        !strstr(text_string(text), cause))
        text_printf(text, "%s%s", text->size ? "; " : "", cause);
    self->recovery.names_worker |= names_worker;
}

void epoch_recover(client_t *self, const char *cause) {
    epoch_note_cause(self, cause, false);
    log_settle(self);
    leave(self);
    self->recovery.rolling_back = false;
    self->phase = CLIENT_BACKING_OFF;
    uint64_t attempts = ++self->recovery.attempts;
    if (attempts <= PROMPT_ATTEMPTS)
        epoch_open(self);
    else
        self->recovery.reopen_ns = self->now_ns + MIN(NS_PER_MS << MIN(attempts, 20), LONGEST_BACKOFF_NS);
}

bool epoch_has_waited_long(const client_t *self) {
    return self->recovery.attempts && self->recovery.placed_ns >= self->recovery.stalled_ns + self->options.wait_ns / 2;
}

void epoch_roll_back(client_t *self) {
    if (self->phase != CLIENT_RUNNING)
        return;
    self->recovery.rolling_back = true;
    self->recovery.attempts = 0;
    epoch_open(self);
    self->recovery.suspect = 0;
}

/* Our own absence is nobody else's delay. */
void epoch_on_resumed(client_t *self, uint64_t stopped_ns) {
    self->stop.length_ns = stopped_ns;
    self->stop.end_ns = self->now_ns;
    self->recovery.stalled_ns = MIN(self->recovery.stalled_ns + stopped_ns, self->now_ns);
    self->recovery.placed_ns = MIN(self->recovery.placed_ns + stopped_ns, self->now_ns);
    self->recovery.verdict_ns = self->now_ns + RETURN_NS;
}

void epoch_on_disconnected(client_t *self, const char *reason) {
    text_t cause = {0};
    if (self->now_ns - self->stop.end_ns < MIN(self->stop.length_ns, STALE_LINK_NS))
        text_printf(&cause, "this process was stopped for %.0f s", (double)self->stop.length_ns / NS_PER_S);
    else
        text_printf(&cause, "the coordinator was lost (%s)", reason);
    epoch_note_cause(self, cause.data, true);
    text_free(&cause);
    leave(self);
    self->recovery.suspect = self->session = 0;
    self->recovery.rolling_back = false;
    self->phase = CLIENT_OFFLINE;
}

static void count_death(client_t *self, uint64_t node) {
    uint64_t suspect = self->recovery.suspect;
    if (!suspect || client_awaits_verdict(self))
        return;
    /* A crash takes the last completions with it, so the first time any launch that was in flight may be the one. */
    bool again =
        suspect == self->recovery.culprit || (self->recovery.deaths == 1 && suspect < self->recovery.crash_loop_end);
    self->recovery.deaths = again ? self->recovery.deaths + 1 : 1;
    self->recovery.crash_loop_end = MAX(self->recovery.crash_loop_end, self->recovery.sent_end);
    self->recovery.crashed_nodes[self->recovery.deaths - 1] = node;
    self->recovery.culprit = suspect;
    self->recovery.suspect = 0;
    self->recovery.verdict_ns = self->now_ns + RETURN_NS;
}

static void fail_for_deaths(client_t *self) {
    shoal_status_t status =
        status_errorf(SHOAL_INTERNAL, "workers died during launch %" PRIu64 " on each of %d tries: %s",
                      self->recovery.culprit, MAX_WORKER_DEATHS, text_string(&self->recovery.cause));
    self->recovery.deaths = 0;
    log_fail(self, log_at(self, self->recovery.culprit),
             status_hint(status, "the program may be what crashes them; see their logs"));
}

/* A worker that is back was only frozen or cut off, which is not the program's doing. */
static void forgive_deaths(client_t *self, const msg_placement_t *placement) {
    VEC_EACH (peer, &placement->peers)
        for (size_t i = self->recovery.deaths; i-- > 0;)
            if (self->recovery.crashed_nodes[i] == peer->node)
                self->recovery.crashed_nodes[i] = self->recovery.crashed_nodes[--self->recovery.deaths];
}

void epoch_on_restart(client_t *self, const msg_restart_t *restart) {
    bool current =
        restart->stamp.epoch == self->epoch && (self->phase == CLIENT_RUNNING || self->phase == CLIENT_OPENING);
    if (restart->planned) {
        self->recovery.moving |= current;
        if (current && log_end(self) > 1)
            epoch_note_cause(self, restart->reason, false);
        return;
    }
    if (restart->lost_node)
        epoch_note_cause(self, restart->reason, true);
    if (current)
        epoch_recover(self, restart->reason);
    if (restart->lost_node && !restart->is_unrelated)
        count_death(self, restart->lost_node);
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
    if (self->phase != CLIENT_OPENING || placement->stamp.epoch != self->epoch)
        return;
    if (!placement_valid(self, placement)) {
        client_end(self, status_errorf(SHOAL_INTERNAL, "the coordinator's placement does not suit the job"));
        return;
    }
    forgive_deaths(self, placement);
    /* Other workers may be within reach, and the one that was not may simply have died. */
    self->relay &= same_peers(self->placement, placement);
    arena_clear(&self->placement_arena);
    self->placement = message_clone(&self->placement_arena, MSG_placement, placement);
    self->phase = CLIENT_RUNNING;
    self->recovery.placed_ns = self->now_ns;
    self->snapshot.is_cold = self->manifest;
    self->recovery.suspect = 0;
    self->recovery.replayed = self->snapshot.replay_end - self->base;
    self->snapshot.due_ns = self->now_ns + self->options.snapshot_interval_ns;
    text_free(&self->recovery.waiting_for);
    CLIENT_DO(self, CLIENT_DO_ADMIT);
}

void epoch_on_link_failure(client_t *self, const transfer_event_t *event) {
    if (self->phase != CLIENT_RUNNING || event->epoch != self->epoch)
        return;
    if (shoal_status_code(event->status) == SHOAL_RESOURCE_EXHAUSTED)
        log_fail(self, log_at(self, event->key), status_clone(event->status));
    self->relay |= event->kind == TRANSFER_UNREACHABLE || ++self->recovery.link_failures >= 2;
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
    if (self->phase == CLIENT_RUNNING)
        return;
    if (!self->recovery.waiting_for.size)
        self->recovery.waiting_ns = self->now_ns;
    text_free(&self->recovery.waiting_for);
    text_puts(&self->recovery.waiting_for, reason);
    self->recovery.waiting_told = false;
}

void epoch_on_waiting(client_t *self, const msg_waiting_t *waiting) {
    if (self->phase != CLIENT_OPENING || waiting->stamp.epoch != self->epoch)
        return;
    self->recovery.is_untimed = waiting->is_untimed;
    self->recovery.lacks_state = waiting->lacks_state;
    epoch_waits_for(self, waiting->reason);
}

static void report_recovery(client_t *self) {
    size_t workers = self->placement->peers.count;
    text_t line = {0};
    text_printf(&line, "%s; going on with %zu worker%s after %.2f s", self->recovery.cause.data, workers,
                workers == 1 ? "" : "s", (double)(self->now_ns - self->recovery.since_ns) / NS_PER_S);
    if (self->recovery.replayed)
        text_printf(&line, ", with %" PRIu64 " commands replayed", self->recovery.replayed);
    if (self->placement->dropped_copies)
        text_printf(&line, "; its state has %" PRIu64 " of %" PRIu64 " copies until the workers have room",
                    client_copies(self), self->options.spec.copies);
    if (self->relay)
        text_puts(&line, "; tensors are relayed by the coordinator");
    CLIENT_DO(self, CLIENT_DO_NOTICE, .text = text_take(&line));
    text_free(&self->recovery.cause);
    self->recovery.names_worker = false;
    self->counts.recoveries++;
}

static char *describe_wait(const client_t *self, const char *verb) {
    text_t line = {0};
    if (self->recovery.cause.size)
        text_printf(&line, "%s; ", self->recovery.cause.data);
    const char *fallback = self->session ? "workers do not answer" : "the coordinator does not answer";
    text_printf(&line, "%s: %s", verb, self->recovery.waiting_for.size ? self->recovery.waiting_for.data : fallback);
    return text_take(&line);
}

static void give_up(client_t *self) {
    char verb[64];
    snprintf(verb, sizeof verb, "gave up after %.3g s", (double)self->options.wait_ns / NS_PER_S);
    char *line = describe_wait(self, verb);
    shoal_status_t status =
        shoal_status_new(self->recovery.lacks_state ? SHOAL_DATA_LOSS : SHOAL_DEADLINE_EXCEEDED, line);
    bool asks_for_several = self->session && !self->placement && self->options.spec.min_workers > 1;
    client_end(self, status_hint(status, "to wait longer, raise ${wait}%s",
                                 asks_for_several ? "; to start with fewer workers, lower ${min-workers}" : ""));
    free(line);
}

void epoch_tick(client_t *self) {
    uint64_t passed_ns = self->now_ns - self->recovery.ticked_ns;
    self->recovery.ticked_ns = self->now_ns;
    if (client_awaits_verdict(self) && self->now_ns >= self->recovery.verdict_ns)
        fail_for_deaths(self);
    if (self->phase == CLIENT_RUNNING) {
        if (self->recovery.cause.size && !self->recovery.moving && !self->divergence.sequence &&
            !client_awaits_verdict(self) && has_caught_up(self))
            report_recovery(self);
        return;
    }
    /* The wait bounds how long a caller hangs. A job that nobody waits for loses nothing by outlasting an outage. */
    if (self->recovery.is_untimed || !client_is_awaited(self))
        self->recovery.stalled_ns = MIN(self->recovery.stalled_ns + passed_ns, self->now_ns);
    if (self->now_ns - self->recovery.stalled_ns >= self->options.wait_ns) {
        give_up(self);
    } else if (self->phase == CLIENT_BACKING_OFF && self->now_ns >= self->recovery.reopen_ns) {
        epoch_open(self);
    } else if (self->recovery.waiting_for.size && !self->recovery.waiting_told &&
               self->now_ns - self->recovery.waiting_ns >= QUIET_WAIT_NS) {
        self->recovery.waiting_told = true;
        CLIENT_DO(self, CLIENT_DO_NOTICE, .text = describe_wait(self, "waiting"));
    }
}
