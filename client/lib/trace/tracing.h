/* A job's part in a trace. A job that is not traced has none. */
#pragma once

#include "client/lib/trace/collector.h"
#include "client/lib/trace/observer.h"

typedef struct {
    shoal_trace_t *file;
    bool owns_file;
    observer_t observer;
    collector_t *collector;
} tracing_t;

/* Into `file`, or if that is NULL the one that SHOAL_TRACE names. With neither, `*out_tracing` stays NULL. */
SHOAL_MUST_USE shoal_status_t tracing_new(shoal_trace_t *file, uint64_t job, outbox_t *outbox, tracing_t **out_tracing);
/* `cause` is why the job is over, and is not taken. Waits for the disk if the file is the job's own, and then returns
 * what shoal_trace_close does. */
SHOAL_MUST_USE shoal_status_t tracing_destroy(tracing_t *self, shoal_status_t cause);

/* Around client_step. */
void tracing_before_step(tracing_t *self, const client_t *client, const client_event_t *event);
void tracing_after_step(tracing_t *self, const client_t *client, const client_event_t *event,
                        const client_effects_t *effects);
