/* The client's own spans. It watches the state machine from outside, under the job's lock. */
#pragma once

#include "client/core/client.h"
#include "common/observe/trace/trace.h"

typedef struct {
    trace_t *trace;
    map_t commands, compiles; /* msg_span_t that have begun, by sequence and by key */
    msg_span_t snapshot, recovery;
    uint64_t snapshots;
    text_t recovery_cause;
} observer_t;

void observer_init(observer_t *self);
/* Records what is still under way as ended by `error`. The trace stays. */
void observer_finish(observer_t *self, const char *error);

/* Before and after client_step. */
void observer_on_event(observer_t *self, const client_t *client, const client_event_t *event);
void observer_on_effects(observer_t *self, const client_t *client, const client_effects_t *effects);
