/* The part of tracing that needs a clock. Which jobs are traced is for core/traces.c to say. */
#pragma once

#include "worker/core/worker.h"

/* These two are for the thread that does a task with a trace. The first is an executor_launch_t's `on_step`. */
void spans_on_step(void *task, size_t position);
void spans_on_task_done(const worker_task_t *task, uint64_t start_ns);

/* Does a WORKER_DO_SEND_SPANS. */
void spans_send(const worker_effect_t *effect, outbox_t *outbox);
