#include "client/lib/trace/tracing.h"

#include <inttypes.h>

#include "client/lib/settings.h"

/* Each job that inherits the variable has a trace, so one that finds the file taken writes beside it. */
static shoal_status_t open_named(const char *path, uint64_t most_bytes, uint64_t job, shoal_trace_t **out_file) {
    shoal_status_t status = shoal_trace_open(path, most_bytes, out_file);
    if (shoal_status_code(status) != SHOAL_ALREADY_EXISTS)
        return status;
    shoal_status_free(status);
    text_t beside = {0};
    text_printf(&beside, "%s.%016" PRIx64, path, job);
    status = shoal_trace_open(beside.data, most_bytes, out_file);
    text_free(&beside);
    return status;
}

shoal_status_t tracing_new(shoal_trace_t *file, uint64_t job, outbox_t *outbox, tracing_t **out_tracing) {
    settings_t settings = {0};
    const flag_t flags[] = {TRACE_FLAGS(&settings)};
    if (!file)
        TRY(flags_fill(NULL, flags, COUNT_OF(flags)));
    if (settings.trace)
        TRY(open_named(settings.trace, settings.trace_bytes, job, &file));
    if (!file)
        return NULL;
    tracing_t *self = *out_tracing = NEW(tracing_t);
    *self = (tracing_t){file, .owns_file = settings.trace != NULL};
    observer_init(&self->observer);
    self->collector = collector_new(file, job, self->observer.trace, outbox);
    return NULL;
}

shoal_status_t tracing_destroy(tracing_t *self, shoal_status_t cause) {
    if (!self)
        return NULL;
    observer_finish(&self->observer, shoal_status_message(cause));
    collector_destroy(&self->collector);
    trace_release(self->observer.trace);
    shoal_status_t status = self->owns_file ? shoal_trace_close(self->file) : NULL;
    free(self);
    return status;
}

void tracing_before_step(tracing_t *self, const client_t *client, const client_event_t *event) {
    observer_on_event(&self->observer, client, event);
    if (event->kind == CLIENT_MESSAGE)
        collector_on_message(self->collector, event->message);
}

void tracing_after_step(tracing_t *self, const client_t *client, const client_event_t *event,
                        const client_effects_t *effects) {
    observer_on_effects(&self->observer, client, effects);
    if (event->kind == CLIENT_CONNECTED)
        collector_on_session(self->collector, event->session);
    else if (event->kind == CLIENT_DISCONNECTED)
        collector_on_session(self->collector, 0);
    else if (event->kind == CLIENT_TICK)
        collector_on_tick(self->collector);
}
