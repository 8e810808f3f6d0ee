/* Sending the log, ahead of completions and under credits, and hearing that its commands are done.
 *
 * A round trip for each command would leave the devices idle. With no limit, tensors would fill the workers' memory,
 * and a cancel or a snapshot would wait behind the whole queue. So this is a sliding window, as in TCP, with three
 * credits: for commands, for the bytes of large tensors, and for the time that launches are expected to take. One
 * command may always go, however large. After a crash or a lack of memory, those that were in flight go one at a
 * time.
 *
 * Each epoch starts the window again at the snapshot, so a replay is no more than sending as usual. */
#include "client/core/state.h"
#include "common/protocol/placement.h"

void window_reset(client_t *self) {
    memset(&self->window, 0, sizeof self->window);
    self->window.oldest = self->window.cursor = self->base + 1;
    VEC_EACH (entry, &self->log) {
        command_entry_t *command = *entry;
        command->done = false;
        command->estimate_ns = 0;
        blob_release(command->partial.blob);
        command->partial = (partial_tensor_t){0};
    }
}

size_t window_bulk_bytes(const command_entry_t *command) {
    const message_t *message = &command->message;
    size_t bytes = message->kind == MSG_put ? command->tensor->size : 0;
    bytes = message->kind == MSG_fetch ? command->fetch_bytes : bytes;
    return bytes > MAX_INLINE_TENSOR_BYTES ? bytes : 0;
}

void window_mark_done(client_t *self, command_entry_t *command) {
    assert(client_is_placed(self) && command->sequence < self->window.cursor);
    if (command->done)
        return;
    command->done = self->may_settle = true;
    deliveries_on_done(self, command);
    self->snapshot.idle_ns = self->now_ns;
    self->window.launches -= command->estimate_ns != 0;
    self->window.launch_ns -= command->estimate_ns;
    /* Bytes count until all before them is done, since the launches that use them may still be waiting. */
    while (self->window.oldest < self->window.cursor && log_at(self, self->window.oldest)->done)
        self->window.bytes -= window_bulk_bytes(log_at(self, self->window.oldest++));
    epoch_try_catch_up(self);
}

bool window_has_transfer_from_before(const client_t *self, uint64_t time_ns) {
    for (uint64_t sequence = self->window.oldest; self->window.bytes && sequence < self->window.cursor; sequence++) {
        const command_entry_t *command = log_at(self, sequence);
        if (command->sent_ns < time_ns && !command->done && window_bulk_bytes(command))
            return true;
    }
    return false;
}

static uint64_t byte_credit(const client_t *self) {
    uint64_t credit = MAX_BYTES_IN_FLIGHT;
    for (size_t i = 0; i < self->placement->peers.count; i++)
        if (self->placement->peers.items[i].memory_limit_bytes)
            credit = MIN(credit, self->placement->peers.items[i].memory_limit_bytes / 16);
    return credit;
}

static bool has_credit(const client_t *self, const command_entry_t *command) {
    if (self->window.cursor - self->window.oldest >= MAX_COMMANDS_IN_FLIGHT || crash_loop_is_tripped(&self->crash_loop))
        return false;
    if (command->sequence <= self->shortage.serial_end || (command->program && command->outcome == COMMAND_PENDING &&
                                                           crash_loop_isolates(&self->crash_loop, command->sequence)))
        return self->window.oldest == command->sequence;
    if (command->message.kind == MSG_launch)
        return self->window.launches < LEAST_LAUNCHES_IN_FLIGHT || self->window.launch_ns < LAUNCH_TIME_IN_FLIGHT_NS;
    size_t bytes = window_bulk_bytes(command);
    return !bytes || !self->window.bytes || self->window.bytes + bytes <= byte_credit(self);
}

static void send_put(client_t *self, command_entry_t *command) {
    msg_put_t *put = &command->message.put;
    put->stamp = client_stamp(self, command->sequence);
    put->data = (wire_BYTES){command->tensor->data, put->is_inline ? command->tensor->size : 0};
    message_encode(MSG_put, put, outbox_to(self->effects->outbox, self->session));
    size_t peer = placement_peer_of(self->placement, put->devices.items[0]);
    /* Sent straight to the worker, a tensor could overtake the word to drop the old snapshot. */
    if (!put->is_inline && (self->links.is_relayed || command->made_room))
        outbox_chunks(self->effects->outbox, self->session, put->stamp, self->placement->peers.items[peer].node,
                      command->tensor);
    else if (!put->is_inline)
        CLIENT_DO(self, CLIENT_DO_SEND, .peer = peer, .sequence = command->sequence,
                  .blob = blob_retain(command->tensor));
}

static void send_fetch(client_t *self, command_entry_t *command) {
    msg_fetch_t *fetch = &command->message.fetch;
    bool relay = self->links.is_relayed || !window_bulk_bytes(command) || fetch->devices.count;
    CLIENT_SEND(self, fetch, .stamp = client_stamp(self, command->sequence), .id = fetch->id, .device = fetch->device,
                .relay = relay, .devices = fetch->devices);
    if (!relay)
        CLIENT_DO(self, CLIENT_DO_CONNECT, .peer = placement_peer_of(self->placement, fetch->device));
}

/* Returns whether an answer will come. A replay leaves out what failed, and what changes no state. */
static bool send_command(client_t *self, command_entry_t *command) {
    assert(self->session && command->sequence + 1 == self->window.cursor);
    message_t *message = &command->message;
    msg_stamp_t stamp = client_stamp(self, command->sequence);
    if (command->outcome == COMMAND_FAILED || message->kind == MSG_release) {
        if (log_frees(command).count)
            CLIENT_SEND(self, release, .stamp = stamp, .ids = log_frees(command));
        return false;
    }
    if (command->outcome == COMMAND_COMMITTED && !command->in_doubt &&
        (message->kind == MSG_fetch || message->kind == MSG_prepare))
        return false;
    switch (message->kind) {
    case MSG_put: send_put(self, command); return true;
    case MSG_fetch: send_fetch(self, command); return true;
    case MSG_prepare: message->prepare.stamp = stamp; break;
    case MSG_copy: message->copy.stamp = stamp; break;
    default:
        assert(message->kind == MSG_launch && command->program);
        message->launch.stamp = stamp;
        command->estimate_ns = command->program->launch_ns ? command->program->launch_ns : LAUNCH_TIME_IN_FLIGHT_NS;
        self->window.launches++;
        self->window.launch_ns += command->estimate_ns;
    }
    message_encode(message->kind, &message->launch, outbox_to(self->effects->outbox, self->session));
    return true;
}

void window_pump(client_t *self) {
    while (client_is_placed(self)) {
        snapshot_start_if_due(self);
        command_entry_t *command = log_at(self, self->window.cursor);
        bool diverged = self->divergence.sequence && self->window.cursor > self->divergence.sequence;
        if (!client_is_placed(self) || self->snapshot.holds_stream || diverged || self->move.is_asked || !command ||
            !has_credit(self, command))
            break;
        self->window.cursor++;
        command->sent_ns = self->now_ns;
        self->window.bytes += window_bulk_bytes(command);
        self->window.sent_bytes += command->logged_bytes;
        if (!send_command(self, command))
            window_mark_done(self, command);
    }
    log_settle(self);
}

command_entry_t *window_find(const client_t *self, msg_stamp_t stamp) {
    bool sent = client_is_placed(self) && stamp.epoch == self->epoch && stamp.sequence < self->window.cursor;
    command_entry_t *command = sent ? log_at(self, stamp.sequence) : NULL;
    return command && !command->done ? command : NULL;
}

/* One stall says nothing of the next launch, nor of how long a replay would take. */
static void note_launch_time(client_t *self, client_program_t *program, uint64_t now) {
    uint64_t last = program->recent_ns[0] ? program->recent_ns[0] : now;
    uint64_t before = program->recent_ns[1] ? program->recent_ns[1] : now;
    program->launch_ns = MAX(MIN(now, last), MIN(MAX(now, last), before));
    program->recent_ns[1] = program->recent_ns[0];
    program->recent_ns[0] = now;
    self->worked_ns += program->launch_ns;
}

void window_on_done(client_t *self, const msg_done_t *done) {
    command_entry_t *command = window_find(self, done->stamp);
    if (!command || command->message.kind == MSG_fetch)
        return;
    if (done->error_code) {
        log_fail(self, command, shoal_status_new((shoal_code_t)done->error_code, done->error));
        return;
    }
    if (command->message.kind == MSG_launch)
        note_launch_time(self, command->program, done->cost.compute_ns + done->cost.collective_ns + 1);
    command->cost = done->cost;
    window_mark_done(self, command);
}

/* Takes `status`. A fetch that has committed is sent again only to be compared, and cannot fail any more. */
static void fail_fetch(client_t *self, command_entry_t *command, shoal_status_t status) {
    if (command->outcome == COMMAND_COMMITTED)
        client_end(self, status_context(status, "replicas disagreed, and a value could not be read again"));
    else
        log_fail(self, command, status);
}

void window_on_tensor(client_t *self, msg_stamp_t stamp, blob_t *tensor) {
    command_entry_t *command = window_find(self, stamp);
    if (!command || command->message.kind != MSG_fetch) {
        blob_release(tensor);
    } else if (tensor->size != command->fetch_bytes) {
        fail_fetch(
            self, command,
            status_errorf(SHOAL_INTERNAL, "%zu bytes came for a fetch of %zu", tensor->size, command->fetch_bytes));
        blob_release(tensor);
    } else if (command->outcome == COMMAND_COMMITTED) {
        deliveries_compare(self, command, &command->delivered, (wire_BYTES){tensor->data, tensor->size}, NULL);
        blob_release(tensor);
        window_mark_done(self, command);
    } else {
        blob_release(command->tensor);
        command->tensor = tensor;
        window_mark_done(self, command);
    }
}

void window_on_chunk(client_t *self, const msg_chunk_t *chunk) {
    command_entry_t *command = window_find(self, chunk->stamp);
    if (!command || command->message.kind != MSG_fetch)
        return;
    blob_t *whole = NULL;
    /* Each worker sends its own part of a batch, so the parts come in any order. */
    shoal_status_t status =
        command->message.fetch.devices.count
            ? chunk_place(chunk, command->fetch_bytes, self->options.pool, &command->partial, &whole)
            : chunk_gather(chunk, self->options.pool, &command->partial, &whole);
    if (status)
        fail_fetch(self, command, status);
    else if (whole)
        window_on_tensor(self, chunk->stamp, whole);
}
