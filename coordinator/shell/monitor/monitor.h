/* What the coordinator serves over HTTP: its probes, the cluster's metrics and status, and the status page. */
#pragma once

#include "common/base/arena.h"
#include "common/observe/http/http.h"
#include "schemas/messages.h"

typedef struct monitor monitor_t;

/* Called on the server's thread. */
typedef struct {
    const char *(*why_unhealthy)(void *context), *(*why_unready)(void *context);
    /* All of it is in `arena`. */
    const msg_cluster_status_t *(*describe)(void *context, bool history, arena_t *arena);
    void *context;
} monitor_subject_t;

/* Gives NULL if no address was asked for. */
SHOAL_MUST_USE shoal_status_t monitor_new(const http_options_t *options, const monitor_subject_t *subject,
                                          monitor_t **out_monitor);
void monitor_destroy(monitor_t **self);
