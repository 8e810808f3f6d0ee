#include "client/lib/settings.h"

#include <errno.h>
#include <string.h>

#include "common/base/memory.h"

/* No worker joins a local cluster late, so only a restart of its coordinator is worth waiting for. */
#define LOCAL_WAIT_SECONDS 10

shoal_status_t settings_complete_job(shoal_job_options_t *job) {
    const shoal_job_options_t asked = *job;
    const flag_t flags[] = {JOB_FLAGS(job), SHAPE_FLAGS(job)};
    TRY(flags_fill(NULL, flags, COUNT_OF(flags)));
    /* The count and the topology are two ways to say one thing, so a program that says either has said both. */
    if (asked.devices || memcmp(asked.topology, (int[4]){0}, sizeof asked.topology) != 0) {
        job->devices = asked.devices;
        memcpy(job->topology, asked.topology, sizeof asked.topology);
    }
    return NULL;
}

shoal_status_t settings_read(arena_t *arena, settings_t *out_settings) {
    *out_settings = (settings_t){0};
    shoal_job_options_t *job = &out_settings->job;
    shoal_local_options_t *local = &out_settings->local;
    const flag_t flags[] = {JAX_FLAGS(out_settings)};
    TRY(flags_check_log_variables());
    TRY(flags_fill(arena, flags, COUNT_OF(flags)));
    if (job->coordinator && local->workers)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "set SHOAL_COORDINATOR or SHOAL_LOCAL, not both");
    if (job->coordinator && !job->keys)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "SHOAL_COORDINATOR needs SHOAL_KEYS, the folder of its keys");
    if (job->max_workers && job->min_workers > job->max_workers)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "SHOAL_MIN_WORKERS is %d, above SHOAL_MAX_WORKERS, which is %d",
                             job->min_workers, job->max_workers);
    if (!job->coordinator && !local->workers)
        local->workers = MIN(MAX(job->min_workers, 1), MAX_LOCAL_WORKERS);
    if (!job->coordinator && job->min_workers > local->workers)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "SHOAL_MIN_WORKERS is %d, and the local cluster has %d workers",
                             job->min_workers, local->workers);
    if (!job->devices && !job->topology[0])
        job->devices = MAX(local->workers, job->min_workers);
    job->name = job->name ? job->name : program_invocation_short_name;
    out_settings->switches = out_settings->switches ? out_settings->switches : ARENA_ARRAY(arena, const char *, 1);
    job->struct_size = sizeof *job;
    return NULL;
}

shoal_status_t settings_start_local(settings_t *self, shoal_local_t **out_local) {
    if (!self->local.workers)
        return NULL;
    self->local.struct_size = sizeof self->local;
    TRY(shoal_local_start(&self->local, out_local));
    self->job.coordinator = shoal_local_coordinator(*out_local);
    self->job.keys = shoal_local_keys(*out_local);
    self->job.wait_seconds = self->job.wait_seconds > 0 ? self->job.wait_seconds : LOCAL_WAIT_SECONDS;
    return NULL;
}
