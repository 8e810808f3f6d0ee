#include "client/cli/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/wire/keys.h"

/* No worker joins a local cluster late, so only a restart of its coordinator is worth waiting for. */
#define LOCAL_WAIT_NS (10 * NS_PER_S)

static bool is_on_line(const invocation_t *call, const char *flag) {
    size_t length = strlen(flag);
    for (char **word = call->words; *word && strcmp(*word, "--") != 0; word++)
        if (strncmp(*word, flag, length) == 0 && (!(*word)[length] || (*word)[length] == '='))
            return true;
    return false;
}

void cluster_check(cluster_t *self, const invocation_t *call) {
    static const char *const local_only[] = {"--device", "--device-option", "--threads", "--memory", "--pin"};
    flags_set_log_format(call, self->log_format);
    int *workers = &self->local_options.workers;
    if (*workers && self->coordinator) {
        /* A flag beats a variable. */
        if (is_on_line(call, "--local") == is_on_line(call, "--coordinator"))
            flags_refuse(call, "give --coordinator or --local, not both");
        *workers = is_on_line(call, "--local") ? *workers : 0;
    }
    if (!*workers && (!self->coordinator || !self->keys))
        flags_refuse(call, "name a cluster: --coordinator HOST:PORT --keys DIR, or --local WORKERS");
    if (self->max_workers && self->min_workers > self->max_workers)
        flags_refuse(call, "--min-workers %d is above --max-workers %d", self->min_workers, self->max_workers);
    if (*workers && self->min_workers > *workers)
        flags_refuse(call, "--min-workers %d is above --local %d", self->min_workers, *workers);
    if (*workers)
        return;
    for (size_t i = 0; i < COUNT_OF(local_only); i++)
        if (is_on_line(call, local_only[i]))
            flags_refuse(call, "%s goes with --local; on a running cluster, give it to `shoal worker`", local_only[i]);
    keys_t *keys = NULL;
    shoal_status_t status = keys_load(self->keys, KEY_ROLE_CLIENT, &keys);
    keys_destroy(&keys);
    if (status)
        exit(command_reject(status));
}

shoal_status_t cluster_start(cluster_t *self) {
    if (!self->local_options.workers)
        return NULL;
    self->local_options.struct_size = sizeof self->local_options;
    TRY(shoal_local_start(&self->local_options, &self->local));
    self->coordinator = shoal_local_coordinator(self->local);
    self->keys = shoal_local_keys(self->local);
    self->wait_ns = self->wait_ns ? self->wait_ns : LOCAL_WAIT_NS;
    return NULL;
}

shoal_job_options_t cluster_job_options(const cluster_t *self) {
    return (shoal_job_options_t){.struct_size = sizeof(shoal_job_options_t),
                                 .coordinator = self->coordinator,
                                 .keys = self->keys,
                                 .min_workers = self->min_workers,
                                 .max_workers = self->max_workers,
                                 .device_kind = self->device_kind,
                                 .mixed_numerics = self->mixed_numerics,
                                 .wait_seconds = (double)self->wait_ns / NS_PER_S,
                                 .snapshot_seconds = (double)self->snapshot_ns / NS_PER_S,
                                 .lease_seconds = (double)self->lease_ns / NS_PER_S};
}

void cluster_stop(cluster_t *self) {
    shoal_local_stop(self->local);
    self->local = NULL;
}
