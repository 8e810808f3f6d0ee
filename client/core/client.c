/* The dispatch of events, the job's programs, and its end.
 *
 * A step has two halves. The event's handler changes the state, and then client_step does all that has become
 * possible: commands commit, a snapshot replaces the log, and more is sent. So no handler needs to know what it has
 * unblocked.
 *
 * A program is asked for by the content hash of its source. The answer has a signature and a sealed plan, which then
 * takes the source's place here: a later coordinator that says `missing` is given that, and need not compile again. */
#include "client/core/state.h"

/* A larger source is sent only if the coordinator's cache lacks it. */
#define EAGER_SOURCE_BYTES (256 * KIB)

client_t *client_new(const client_options_t *options) {
    client_t *self = NEW(client_t);
    self->options = *options;
    self->options.spec = *(msg_job_spec_t *)message_clone(&self->arena, MSG_job_spec, &options->spec);
    self->options.spec.wait_ns = options->wait_ns;
    self->id = job_id_of(options->secret);
    self->unsettled = 1;
    self->next_deadline_ns = UINT64_MAX;
    self->stall = (stall_t){.limit_ns = options->wait_ns, .since_ns = options->started_ns};
    window_reset(self);
    return self;
}

void client_destroy(client_t **self) {
    client_t *client = *self;
    if (!client)
        return;
    assert(!client->log.count && !client->saves.count);
    shoal_status_free(client->failure);
    VEC_FREE(&client->log);
    map_free(&client->programs);
    text_free(&client->divergence.finding);
    notices_free(&client->notices);
    arena_clear(&client->placement_arena);
    arena_clear(&client->manifest_arena);
    arena_clear(&client->arena);
    free(client);
    *self = NULL;
}

client_program_t *client_program_acquire(client_t *self, digest_t key, blob_t *source) {
    client_program_t *program = map_get(&self->programs, key.low);
    if (program && !program->failure) {
        blob_release(source);
    } else {
        program = NEW(client_program_t);
        *program = (client_program_t){.key = key, .source = source};
        map_put(&self->programs, key.low, program);
    }
    program->references++;
    return program;
}

void client_program_release(client_t *self, client_program_t *program) {
    if (!program || --program->references)
        return;
    if (map_get(&self->programs, program->key.low) == program)
        map_remove(&self->programs, program->key.low);
    blob_release(program->source);
    shoal_status_free(program->failure);
    arena_clear(&program->arena);
    free(program);
}

static void ask_compile(client_t *self, const client_program_t *program, bool with_source) {
    with_source |= program->source->size <= EAGER_SOURCE_BYTES;
    CLIENT_SEND(self, compile, .key = program->signature ? program->plan_key : program->key,
                .source = {program->source->data, with_source ? program->source->size : 0});
}

static bool is_unanswered(const client_program_t *program) {
    return program && !program->signature && !program->failure;
}

bool client_is_awaited(const client_t *self) {
    bool compiles = false;
    MAP_EACH (entry, &self->programs)
        compiles |= is_unanswered(entry->value);
    return compiles || !self->placement || self->unsettled < log_end(self) || self->snapshot.wanted > self->base ||
           self->saves.count;
}

static void on_compiled(client_t *self, const msg_compiled_t *compiled) {
    client_program_t *program = map_get(&self->programs, compiled->key.low);
    if (!is_unanswered(program))
        return;
    if (compiled->error_code) {
        program->failure = shoal_status_new((shoal_code_t)compiled->error_code, compiled->error);
        return;
    }
    blob_t *sealed = NULL;
    if ((program->failure = blob_copy(NULL, compiled->sealed_plan.data, compiled->sealed_plan.size, &sealed)))
        return;
    blob_release(program->source);
    program->source = sealed;
    program->plan_key = compiled->plan_key;
    program->signature = message_clone(&program->arena, MSG_signature, &compiled->signature);
    self->requirement = compiled->requirement;
    for (size_t i = 0; i < compiled->signature.notices.count; i++)
        CLIENT_DO(self, CLIENT_DO_NOTICE, .text = mem_strdup(compiled->signature.notices.items[i]));
}

static void on_missing(client_t *self, const msg_missing_t *missing) {
    const client_program_t *asked = map_get(&self->programs, missing->key.low);
    if (is_unanswered(asked))
        ask_compile(self, asked, true);
    if (asked)
        return;
    MAP_EACH (entry, &self->programs) {
        const client_program_t *program = entry->value;
        if (program->signature && digest_equal(program->plan_key, missing->key))
            ask_compile(self, program, true);
    }
}

void client_end(client_t *self, shoal_status_t status) {
    assert(status);
    if (client_has_ended(self)) {
        shoal_status_free(status);
        return;
    }
    shoal_status_t failure = shoal_status_code(status) == SHOAL_CANCELLED ? NULL : status;
    if (self->session && self->epoch)
        CLIENT_SEND(self, end, .stamp = client_stamp(self, 0), .error_code = shoal_status_code(failure),
                    .error = shoal_status_message(failure));
    recovery_enter(&self->recovery, (recovery_t){.state = RECOVERY_ENDED});
    self->failure = status;
    snapshot_abandon(self);
    divergence_clear(self);
    saves_fail_all(self);
    log_fail_all(self, status);
}

static void on_end(client_t *self, const msg_end_t *end) {
    shoal_status_t status = shoal_status_new((shoal_code_t)end->error_code, end->error);
    if (notices_cause(&self->notices))
        status = status_context(status, "%s", notices_cause(&self->notices));
    if (end->error_code == SHOAL_DATA_LOSS && !strchr(end->error, '\n'))
        status =
            status_hint(status, "${start-again}; with more workers or a higher ${copies} a job survives such a loss");
    client_end(self, status);
}

/* A command that has committed must succeed again, so its failure is the placement's. */
static void on_failed(client_t *self, const msg_failed_t *failed) {
    if (!client_is_placed(self) || failed->stamp.epoch != self->epoch)
        return;
    log_settle(self);
    command_entry_t *command = log_at(self, failed->stamp.sequence);
    if (command && failed->error_code == SHOAL_RESOURCE_EXHAUSTED && snapshot_make_room(self, command)) {
        epoch_roll_back(self);
        return;
    }
    /* A new command fails before the job's wait does. */
    if (!command || command->outcome == COMMAND_COMMITTED ||
        (failed->may_fit && command->outcome == COMMAND_PENDING && !epoch_has_waited_long(self))) {
        self->reopening.is_retry = true;
        epoch_recover(self, failed->error);
        return;
    }
    /* The worker has stopped, whatever the command was. */
    epoch_roll_back(self);
    log_fail(self, command, shoal_status_new((shoal_code_t)failed->error_code, failed->error));
}

static void on_message(client_t *self, const message_t *message) {
    switch (message->kind) {
    case MSG_done: window_on_done(self, &message->done); break;
    case MSG_chunk: window_on_chunk(self, &message->chunk); break;
    case MSG_failed: on_failed(self, &message->failed); break;
    case MSG_host_transfer: host_on_transfer(self, &message->host_transfer); break;
    case MSG_manifest: snapshot_on_manifest(self, &message->manifest); break;
    case MSG_damage: notices_add_cause(&self->notices, message->damage.reason, true, self->now_ns); break;
    case MSG_saved: saves_on_saved(self, &message->saved); break;
    case MSG_compiled: on_compiled(self, &message->compiled); break;
    case MSG_missing: on_missing(self, &message->missing); break;
    case MSG_placement: epoch_on_placement(self, &message->placement); break;
    case MSG_restart: epoch_on_restart(self, &message->restart); break;
    case MSG_waiting: epoch_on_waiting(self, &message->waiting); break;
    case MSG_end: on_end(self, &message->end); break;
    default: break;
    }
}

static void on_connected(client_t *self, uint64_t session) {
    self->session = session;
    epoch_open(self);
    MAP_EACH (entry, &self->programs)
        if (is_unanswered(entry->value))
            ask_compile(self, entry->value, false);
}

static void on_transfer_event(client_t *self, const transfer_event_t *event) {
    if (event->kind == TRANSFER_RECEIVED)
        window_on_tensor(self, (msg_stamp_t){.job = event->job, .epoch = event->epoch, .sequence = event->key},
                         event->blob);
    else if (event->kind != TRANSFER_SENT)
        epoch_on_link_failure(self, event);
    shoal_status_free(event->status);
}

static void on_event(client_t *self, const client_event_t *event) {
    bool ended = client_has_ended(self);
    switch (event->kind) {
    case CLIENT_TRANSFER_EVENT: on_transfer_event(self, event->transfer_event); return;
    case CLIENT_SUBMIT: log_append(self, event->command); return;
    case CLIENT_HOST_RETURNED: host_on_returned(self, event); return;
    case CLIENT_SAVE: saves_add(self, event->save); return;
    case CLIENT_END: client_end(self, event->status); return;
    default: break;
    }
    switch (ended ? CLIENT_END : event->kind) {
    case CLIENT_TICK:
        log_expire(self);
        epoch_tick(self);
        break;
    case CLIENT_RESUMED: epoch_on_resumed(self, event->stopped_ns); break;
    case CLIENT_CONNECTED: on_connected(self, event->session); break;
    case CLIENT_DISCONNECTED: epoch_on_disconnected(self, event->text); break;
    case CLIENT_DIAL_FAILED: epoch_waits_for(self, event->text); break;
    case CLIENT_MESSAGE: on_message(self, event->message); break;
    case CLIENT_COMPILE:
        if (self->session && is_unanswered(event->program))
            ask_compile(self, event->program, false);
        break;
    case CLIENT_CANCEL:
        log_fail(self, log_at(self, event->sequence), status_errorf(SHOAL_CANCELLED, "the command was cancelled"));
        break;
    case CLIENT_REPORT:
        if (self->session)
            message_encode(MSG_progress, &event->message->progress, outbox_to(self->effects->outbox, self->session));
        break;
    case CLIENT_SNAPSHOT: self->snapshot.wanted = log_end(self) - 1; break;
    case CLIENT_ACKNOWLEDGE: log_acknowledge(self, event->sequence); break;
    default: break;
    }
}

void client_step(client_t *self, const client_event_t *event, client_effects_t *out_effects) {
    self->now_ns = event->now_ns;
    self->effects = out_effects;
    on_event(self, event);
    /* A tick follows each batch of messages. */
    if (event->kind == CLIENT_MESSAGE || client_has_ended(self))
        return;
    log_settle(self);
    snapshot_try_commit(self);
    window_pump(self);
    deliveries_report(self);
    saves_pump(self);
}

shoal_status_t client_failure(const client_t *self) {
    return self->failure;
}

const msg_placement_t *client_placement(const client_t *self) {
    return self->placement;
}

uint64_t client_next_sequence(const client_t *self) {
    return log_end(self);
}

const msg_manifest_t *client_manifest(const client_t *self) {
    return self->manifest;
}

bool client_is_full(const client_t *self) {
    return log_end(self) - self->window.cursor >= MAX_COMMANDS_QUEUED ||
           self->log_bytes >= self->window.sent_bytes + MAX_BYTES_IN_FLIGHT || self->log.count >= MAX_LOG_COMMANDS ||
           self->log_bytes >= MAX_LOG_BYTES;
}

bool client_is_ahead(const client_t *self, uint64_t unsent) {
    return client_is_placed(self) && self->window.launches > LEAST_LAUNCHES_IN_FLIGHT && self->window.oldest < unsent;
}

uint64_t client_next_deadline_ns(const client_t *self) {
    return self->recovery.state == RECOVERY_BACKING_OFF
               ? MIN(self->next_deadline_ns, self->recovery.backing_off.until_ns)
               : self->next_deadline_ns;
}

client_counts_t client_counts(const client_t *self) {
    return self->counts;
}

client_activity_t client_activity(const client_t *self) {
    return (client_activity_t){self->id, self->epoch, self->snapshot.sequence, notices_cause(&self->notices)};
}
