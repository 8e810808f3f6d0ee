/* The worker actor: the sockets, threads and clock around the state machine of one device. */
#pragma once

#include <czmq.h>

#include "worker/core/worker.h"
#include "worker/shell/serve.h"

typedef struct worker_actor worker_actor_t;

/* `config` has its name, domain and times filled in. `index` counts the process's devices: each has its own tensor
 * port, that many above the one asked for. `config` and the devices outlive the actor. */
SHOAL_MUST_USE shoal_status_t worker_actor_new(const worker_config_t *config, const char *name, size_t index,
                                               device_t *device, device_t *host, worker_actor_t **out_actor);
/* Stops it, and returns why it ended, if it did so by itself. */
SHOAL_MUST_USE shoal_status_t worker_actor_destroy(worker_actor_t **self);

/* It takes the command WORKER_ACTOR_DRAIN, and signals its pipe once, when it has ended. */
zactor_t *worker_actor_thread(worker_actor_t *self);
#define WORKER_ACTOR_DRAIN "DRAIN"

/* NULL, or one word for what is wrong. Neither waits for the actor. */
const char *worker_actor_why_unhealthy(worker_actor_t *self);
const char *worker_actor_why_unready(worker_actor_t *self);

typedef struct {
    const char *name; /* the actor's own */
    bool connected;
    blob_usage_t memory;
    uint64_t launches, failed_launches, compute_ns, collective_ns, collective_bytes;
} worker_metrics_t;

worker_metrics_t worker_actor_metrics(worker_actor_t *self);
