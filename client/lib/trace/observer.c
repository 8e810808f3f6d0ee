#include "client/lib/trace/observer.h"

void observer_init(observer_t *self) {
    *self = (observer_t){.trace = trace_new()};
}

/* One block holds the span and a copy of its detail. */
static msg_span_t *begin(msg_span_t span) {
    size_t size = span.detail ? strlen(span.detail) + 1 : 0;
    msg_span_t *copy = mem_alloc(1, sizeof span + size);
    *copy = span;
    copy->detail = size ? memcpy(copy + 1, span.detail, size) : NULL;
    return copy;
}

static void end(observer_t *self, msg_span_t *span, const char *error) {
    span->duration_ns = clock_now_ns() - span->start_ns;
    span->error = error;
    trace_add(self->trace, span);
    span->kind = 0;
}

static void end_begun(observer_t *self, msg_span_t *span, const char *error) {
    if (span)
        end(self, span, error);
    free(span);
}

static void on_submit(observer_t *self, uint64_t sequence, const command_entry_t *command, uint64_t now_ns) {
    const message_t *message = &command->message;
    if (message->kind == MSG_release)
        return;
    msg_span_t span = {.kind = SPAN_COMMAND,
                       .name = message_name(message->kind),
                       .start_ns = now_ns,
                       .sequence = sequence,
                       .bytes = command->tensor ? command->tensor->size : command->fetch_bytes,
                       .detail = command->program ? command->program->name : NULL};
    if (message->kind == MSG_launch) {
        span.step = message->launch.step + 1;
        TRACE_SPAN(self->trace, SPAN_SUBMIT, "submit", now_ns, now_ns, .sequence = sequence, .step = span.step,
                   .detail = span.detail);
    }
    free(map_put(&self->commands, sequence, begin(span)));
}

void observer_on_event(observer_t *self, const client_t *client, const client_event_t *event) {
    if (event->kind == CLIENT_SUBMIT) {
        on_submit(self, client_next_sequence(client), event->command, event->now_ns);
    } else if (event->kind == CLIENT_COMPILE) {
        const client_program_t *program = event->program;
        if (!program->signature && !program->failure && !map_get(&self->compiles, program->key.low))
            map_put(&self->compiles, program->key.low,
                    begin((msg_span_t){.kind = SPAN_COMPILE,
                                       .name = "wait for the plan",
                                       .start_ns = event->now_ns,
                                       .detail = program->name}));
    } else if (event->kind == CLIENT_MESSAGE && event->message->kind == MSG_compiled) {
        const msg_compiled_t *compiled = &event->message->compiled;
        end_begun(self, map_remove(&self->compiles, compiled->key.low), compiled->error);
    }
}

static void watch_snapshot(observer_t *self, client_counts_t counts, client_activity_t activity) {
    if (self->snapshot.kind && (self->snapshot.sequence != activity.snapshot || self->snapshot.epoch != activity.epoch))
        end(self, &self->snapshot, counts.snapshots > self->snapshots ? NULL : "it was abandoned");
    if (!self->snapshot.kind && activity.snapshot)
        self->snapshot = (msg_span_t){.kind = SPAN_SNAPSHOT,
                                      .name = "snapshot",
                                      .start_ns = clock_now_ns(),
                                      .epoch = activity.epoch,
                                      .sequence = activity.snapshot};
    self->snapshots = counts.snapshots;
}

static void watch_recovery(observer_t *self, client_activity_t activity) {
    if (activity.recovery_cause) {
        if (!self->recovery.kind)
            self->recovery = (msg_span_t){.kind = SPAN_RECOVERY, .name = "recovery", .start_ns = clock_now_ns()};
        self->recovery_cause.size = 0;
        text_puts(&self->recovery_cause, activity.recovery_cause);
        self->recovery.detail = self->recovery_cause.data;
        self->recovery.epoch = activity.epoch;
    } else if (self->recovery.kind) {
        end(self, &self->recovery, NULL);
    }
}

void observer_on_effects(observer_t *self, const client_t *client, const client_effects_t *effects) {
    VEC_EACH (effect, &effects->list)
        if (effect->kind == CLIENT_DO_FINISH)
            end_begun(self, map_remove(&self->commands, effect->sequence), shoal_status_message(effect->status));
    watch_snapshot(self, client_counts(client), client_activity(client));
    watch_recovery(self, client_activity(client));
}

void observer_finish(observer_t *self, const char *error) {
    map_t *maps[] = {&self->commands, &self->compiles};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        MAP_EACH (entry, maps[i])
            end_begun(self, entry->value, error);
        map_free(maps[i]);
    }
    if (self->recovery.kind)
        end(self, &self->recovery, error);
    text_free(&self->recovery_cause);
}
