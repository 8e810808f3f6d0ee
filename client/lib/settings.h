/* What a user chooses for a job. Each choice is one row here, and so one flag, one SHOAL_* variable and one field of
 * libshoal's options. `shoal run`, `shoal exec`, the JAX plugin and libshoal all read these rows. A command that takes
 * only some of them, such as `shoal chaos`, names those. */
#pragma once

#include "client/shoal.h"
#include "common/base/bounds.h"
#include "common/base/flags.h"

typedef struct {
    shoal_job_options_t job;
    shoal_local_options_t local; /* no workers if the cluster is a running one */
    const char *trace;
    uint64_t trace_bytes;
    const char *const *switches; /* of the rewrite: NULL, or ended by NULL */
} settings_t;

/* clang-format off */
/* For a shoal_local_options_t *. */
#define LOCAL_DEVICE_FLAGS(options) \
    {"device", "D", "local workers' device: cpu (the default), reference, xla, cuda or a PJRT plugin", \
     .string = &(options)->device}, \
    {"device-option", "KEY=VALUE", "a setting for that device; may be repeated", .list = &(options)->device_options}, \
    {"threads", "N", "for each local worker; default: its share of the cores, or for a plugin all", \
     .count = &(options)->threads, .least = 1, .most = 4096}, \
    {"memory", "BYTES", "each local worker's budget; default: its share", .bytes = &(options)->memory_bytes}
#define LOCAL_FLAGS(options) \
    LOCAL_DEVICE_FLAGS(options), \
    {"pin", NULL, "keep each local worker on its own cores", .on = &(options)->pin}
#define LOCAL_WORKERS_FLAG(options, name, value, help) \
    {name, value, help, .count = &(options)->workers, .least = 1, .most = MAX_LOCAL_WORKERS}
#define LOCAL_CLUSTER_FLAGS(options) \
    LOCAL_WORKERS_FLAG(options, "local", "WORKERS", "start a cluster on this machine instead"), \
    LOCAL_FLAGS(options)

/* For a shoal_job_options_t *. */
#define COORDINATOR_FLAG(job, is_required) \
    {"coordinator", "HOST:PORT", "a running cluster", .string = &(job)->coordinator, .required = (is_required)}
#define KEYS_FLAG(job, is_required) \
    {"keys", "DIR", "what `shoal keygen` made, or the clients' folder in it", \
     .string = &(job)->keys, .required = (is_required)}
#define MAX_WORKERS_FLAG(job) \
    {"max-workers", "N", "default: one for each logical device", \
     .count = &(job)->max_workers, .least = 1, .most = MAX_WORKERS}
#define SNAPSHOT_INTERVAL_FLAG(job) \
    {"snapshot-interval", "TIME", "from one snapshot to the next; default 500ms, or more if that is costly", \
     .seconds = &(job)->snapshot_seconds, .least = 1}
#define JOB_FLAGS(job) \
    COORDINATOR_FLAG(job, false), \
    KEYS_FLAG(job, false), \
    {"min-workers", "N", "wait for this many; default 1", \
     .count = &(job)->min_workers, .least = 1, .most = MAX_WORKERS}, \
    MAX_WORKERS_FLAG(job), \
    {"device-kind", "KIND", "use only such devices of the cluster: cpu, xla, cuda..", .string = &(job)->device_kind}, \
    {"mixed-numerics", NULL, "use devices together that give different bits", .on = &(job)->mixed_numerics}, \
    {"wait", "TIME", "how long to wait for a coordinator or for workers; default 5m, or 10s with --local", \
     .seconds = &(job)->wait_seconds, .least = 1}, \
    SNAPSHOT_INTERVAL_FLAG(job), \
    {"lease", "TIME", "how long the state outlives a silent client; default 1h", \
     .seconds = &(job)->lease_seconds, .least = 1}
/* Also for a shoal_job_options_t *: what a job file says for itself. */
#define DEVICES_FLAG(job, default_text) \
    {"devices", "N", "how many JAX sees; default: " default_text, \
     .count = &(job)->devices, .least = 1, .most = MAX_LOGICAL_DEVICES}
#define COPIES_FLAG(job) \
    {"copies", "N", "of the arrays, on different hosts; default 2", \
     .count = &(job)->copies, .least = 1, .most = MAX_WORKERS}
#define SHAPE_FLAGS(job) \
    DEVICES_FLAG(job, "--local, or --min-workers"), \
    {"topology", "XxYxZxCORES", "the devices' coordinates; default: a line", \
     .sizes = (job)->topology, .least = 1, .most = MAX_LOGICAL_DEVICES}, \
    COPIES_FLAG(job), \
    {"job-name", "NAME", "shown by `shoal status`; default: the command", .string = &(job)->name}

/* For a settings_t *. */
#define TRACE_FLAGS(settings) \
    {"trace", "FILE", "write one timeline of all hosts, for ui.perfetto.dev", .string = &(settings)->trace}, \
    {"trace-size", "BYTES", "past this the trace drops events; default 512MiB", .bytes = &(settings)->trace_bytes}
#define CLUSTER_FLAGS(settings) \
    JOB_FLAGS(&(settings)->job), LOCAL_CLUSTER_FLAGS(&(settings)->local), TRACE_FLAGS(settings)
#define JAX_FLAGS(settings) \
    CLUSTER_FLAGS(settings), SHAPE_FLAGS(&(settings)->job), \
    {"option", "KEY=VALUE", "a switch of the rewrite; may be repeated", .list = &(settings)->switches}
/* clang-format on */

/* For libshoal: what the program has left at zero comes from the variables. Strings point into the environment. */
SHOAL_MUST_USE shoal_status_t settings_complete_job(shoal_job_options_t *job);
/* For JAX: all of them from the variables. With no cluster named, it is a local one. */
SHOAL_MUST_USE shoal_status_t settings_read(arena_t *arena, settings_t *out_settings);
/* Starts the local cluster, if that is the choice, and makes the job's options name it. */
SHOAL_MUST_USE shoal_status_t settings_start_local(settings_t *self, shoal_local_t **out_local);
