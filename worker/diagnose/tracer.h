/* The traces of a worker's jobs, one for each, so that a client sees only its own. The actor shows it what passes
 * between the state machine and the world, under the shell's lock. A zeroed tracer_t is ready. */
#pragma once

#include "worker/core/worker.h"

typedef struct {
    map_t jobs;
    atomic_bool is_busy; /* there are jobs; may be read without the lock */
} tracer_t;

void tracer_free(tracer_t *self);

/* Before the state machine hears of it. Answers go to `outbox`. */
void tracer_on_message(tracer_t *self, const message_t *message, outbox_t *outbox, uint64_t session);
void tracer_on_transfer_event(tracer_t *self, const transfer_event_t *event);
/* Before it is performed. A task of a traced job gets a reference to the trace. */
void tracer_on_effect(tracer_t *self, const worker_effect_t *effect);
/* Drops the traces that nobody has asked for since well before `keep_ns` ago. */
void tracer_expire(tracer_t *self, uint64_t keep_ns);

/* These two are for the thread that does a task with a trace. The second gives the reference up. */
void tracer_on_step(void *task, size_t position);
void tracer_on_task_done(worker_task_t *task, uint64_t start_ns);
