/* The flags that choose a cluster: one that is running, or --local. */
#pragma once

#include "client/lib/settings.h"

typedef struct {
    settings_t settings; /* for CLUSTER_FLAGS */
    const char *log_format;
    shoal_local_t *local;
} cluster_t;

/* After flags_parse. Exits with 2 unless the flags name one cluster, and keys that can be read. */
void cluster_check(cluster_t *self, const invocation_t *call);
/* Starts the local cluster, if that is the choice. Then the options name a coordinator and keys either way. */
SHOAL_MUST_USE shoal_status_t cluster_start(cluster_t *self);
/* Options with all that the flags decide. */
shoal_job_options_t cluster_job_options(const cluster_t *self);
void cluster_stop(cluster_t *self);
