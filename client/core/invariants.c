/* How the client's structures must agree between steps. */
#include "client/core/state.h"

static void check_recovery(const client_t *self) {
    recovery_state_t state = self->recovery.state;
    assert((state == RECOVERY_OFFLINE) == !self->session);
    assert(!self->move.is_asked || state == RECOVERY_OPENING || client_is_placed(self));
    assert(!self->reopening.is_retry || state == RECOVERY_BACKING_OFF || state == RECOVERY_OFFLINE);
    assert(self->crash_loop.deaths <= MAX_WORKER_DEATHS);
    assert(!self->crash_loop.deaths || crash_loop_isolates(&self->crash_loop, self->crash_loop.culprit));
    if (client_is_placed(self)) {
        assert(self->placement && self->placement->stamp.epoch == self->epoch);
        assert((state == RECOVERY_RUNNING) == (self->window.oldest > self->snapshot.replay_end));
        assert(!self->crash_loop.suspect && !self->notices.wait.reason.size);
    } else {
        assert(self->window.cursor == self->base + 1 && !self->snapshot.sequence);
    }
}

/* A command commits once, after all that it depends on, and only then may the log let go of it. */
static void check_log(const client_t *self) {
    uint64_t sequence = self->base, bytes = 0, in_doubt = 0;
    assert(self->base < self->unsettled && self->unsettled <= log_end(self));
    VEC_EACH (entry, &self->log) {
        const command_entry_t *command = *entry;
        sequence++;
        assert(command->sequence == sequence);
        assert(command->settled || (sequence >= self->unsettled && command->outcome != COMMAND_COMMITTED));
        assert(!command->settled || (command->outcome != COMMAND_PENDING && !command->after.count));
        if (command->outcome == COMMAND_PENDING)
            assert(!command->deadline_ns || command->deadline_ns >= self->next_deadline_ns);
        else
            assert(!command->ticket);
        assert(!command->in_doubt || !command->done);
        bytes += command->logged_bytes;
        in_doubt += command->in_doubt;
    }
    assert(self->log_bytes == bytes);
    assert(self->deliveries.in_doubt == in_doubt);
}

/* The credits in use are those of the commands in flight. One that leaked would in time stop the stream. */
static void check_window(const client_t *self) {
    uint64_t oldest = self->window.oldest, cursor = self->window.cursor;
    uint64_t bytes = 0, sent_bytes = 0, launches = 0, launch_ns = 0;
    assert(self->base < oldest && oldest <= cursor && cursor <= log_end(self));
    assert(cursor - oldest <= MAX_COMMANDS_IN_FLIGHT);
    VEC_EACH (entry, &self->log) {
        const command_entry_t *command = *entry;
        bool is_sent = command->sequence < cursor;
        assert(command->done ? is_sent && command->sequence != oldest : command->sequence >= oldest);
        sent_bytes += is_sent ? command->logged_bytes : 0;
        bytes += is_sent && command->sequence >= oldest ? window_bulk_bytes(command) : 0;
        launches += !command->done && command->estimate_ns;
        launch_ns += command->done ? 0 : command->estimate_ns;
    }
    assert(self->window.bytes == bytes && self->window.sent_bytes == sent_bytes);
    assert(self->window.launches == launches && self->window.launch_ns == launch_ns);
}

/* The manifest and the log meet, with no gap and no overlap: together they are the job's state. */
static void check_snapshots(const client_t *self) {
    uint64_t taking = self->snapshot.sequence, diverged = self->divergence.sequence;
    assert(self->base == (self->manifest ? self->manifest->stamp.sequence : 0));
    assert(self->snapshot.replay_end < self->unsettled);
    assert(!taking || (self->base < taking && taking < self->window.cursor));
    assert(!self->snapshot.offered || (taking && self->snapshot.offered->stamp.sequence == taking));
    assert(!self->snapshot.holds_stream || (taking && self->window.cursor == taking + 1));
    assert(!diverged || (self->base < diverged && diverged < log_end(self) && self->window.cursor <= diverged + 1));
}

void client_check_invariants(const client_t *self) {
    assert((self->recovery.state == RECOVERY_ENDED) == (self->failure != NULL));
    if (self->failure) { /* no caller is left waiting */
        assert(!self->log.count && !self->log_bytes && !self->saves.count);
        return;
    }
    check_recovery(self);
    check_log(self);
    check_window(self);
    check_snapshots(self);
    VEC_EACH (save, &self->saves)
        assert(!(*save)->answered && (*save)->request.stamp.epoch <= self->epoch);
}
