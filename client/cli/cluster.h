/* The flags that choose a cluster: one that is running, or --local. */
#pragma once

#include "client/shoal.h"
#include "common/base/bounds.h"
#include "common/base/flags.h"

typedef struct {
    const char *coordinator, *keys;
    int min_workers, max_workers;
    const char *device_kind;
    bool mixed_numerics;
    uint64_t wait_ns, snapshot_ns, lease_ns;
    const char *trace, *log_format;
    uint64_t trace_bytes;
    shoal_local_options_t local_options;
    shoal_local_t *local;
} cluster_t;

/* Rows of a command's flag table, for a shoal_local_options_t * and for a cluster_t *. */
/* clang-format off */
#define LOCAL_FLAGS(options) \
    {"device", "D", "local workers' device: cpu (the default), reference, xla, cuda or a PJRT plugin", \
     .string = &(options)->device}, \
    {"device-option", "KEY=VALUE", "a setting for that device; may be repeated", .list = &(options)->device_options}, \
    {"threads", "N", "for each local worker; default: its share of the cores", \
     .count = &(options)->threads, .least = 1, .most = 4096}, \
    {"memory", "BYTES", "each local worker's budget; default: its share", .bytes = &(options)->memory_bytes}, \
    {"pin", NULL, "keep each local worker on its own cores", .on = &(options)->pin}
#define CLUSTER_FLAGS(cluster) \
    {"coordinator", "HOST:PORT", "a running cluster", .string = &(cluster)->coordinator}, \
    {"keys", "DIR", "what `shoal keygen` made, or the clients' folder in it", .string = &(cluster)->keys}, \
    {"local", "WORKERS", "start a cluster on this machine instead", \
     .count = &(cluster)->local_options.workers, .least = 1, .most = MAX_LOCAL_WORKERS}, \
    LOCAL_FLAGS(&(cluster)->local_options), \
    {"min-workers", "N", "wait for this many; default 1", \
     .count = &(cluster)->min_workers, .least = 1, .most = MAX_WORKERS}, \
    {"max-workers", "N", "default: one for each logical device", \
     .count = &(cluster)->max_workers, .least = 1, .most = MAX_WORKERS}, \
    {"device-kind", "KIND", "use only such devices of the cluster: cpu, xla, cuda..", \
     .string = &(cluster)->device_kind}, \
    {"mixed-numerics", NULL, "use devices together that give different bits", .on = &(cluster)->mixed_numerics}, \
    {"wait", "TIME", "how long to wait for a coordinator or for workers; default 5m, or 10s with --local", \
     .duration_ns = &(cluster)->wait_ns, .least = 1}, \
    {"snapshot-interval", "TIME", "the most work that a recovery repeats; default 500ms, or more if that is costly", \
     .duration_ns = &(cluster)->snapshot_ns, .least = 1}, \
    {"lease", "TIME", "how long the job outlives a silent client; default 30s", \
     .duration_ns = &(cluster)->lease_ns, .least = 1}, \
    {"trace", "FILE", "write one timeline of all hosts, for ui.perfetto.dev", .string = &(cluster)->trace}, \
    {"trace-size", "BYTES", "past this the trace drops events; default 512MiB", .bytes = &(cluster)->trace_bytes}, \
    LOG_FORMAT_FLAG(&(cluster)->log_format)
/* clang-format on */

/* After flags_parse. Exits with 2 unless the flags name one cluster, and keys that can be read. */
void cluster_check(cluster_t *self, const invocation_t *call);
/* Starts the local cluster, if that is the choice. Then `coordinator` and `keys` are set either way. */
SHOAL_MUST_USE shoal_status_t cluster_start(cluster_t *self);
/* Options with all that the flags decide. */
shoal_job_options_t cluster_job_options(const cluster_t *self);
void cluster_stop(cluster_t *self);
