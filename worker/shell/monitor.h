/* What a worker process serves over HTTP: its probes, and the metrics of its devices. */
#pragma once

#include "worker/shell/actor.h"

typedef struct worker_monitor worker_monitor_t;

/* Starts to serve, if `config` asks for it. Until it has actors, the worker is healthy and not ready. */
SHOAL_MUST_USE shoal_status_t worker_monitor_new(const worker_config_t *config, worker_monitor_t **out_monitor);
void worker_monitor_destroy(worker_monitor_t **self);
/* The list is in use until the next call. */
void worker_monitor_watch(worker_monitor_t *self, worker_actor_t *const *actors, size_t count);
