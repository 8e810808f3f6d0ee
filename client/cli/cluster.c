#include "client/cli/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "common/net/keys/keys.h"

static bool is_on_line(const invocation_t *call, const char *flag) {
    size_t length = strlen(flag);
    for (char **word = call->words; *word && strcmp(*word, "--") != 0; word++)
        if (strncmp(*word, flag, length) == 0 && (!(*word)[length] || (*word)[length] == '='))
            return true;
    return false;
}

void cluster_check(cluster_t *self, const invocation_t *call) {
    static const char *const local_only[] = {"--device", "--device-option", "--threads", "--memory", "--pin"};
    log_choose_format(self->log_format);
    const shoal_job_options_t *job = &self->settings.job;
    int *workers = &self->settings.local.workers;
    if (*workers && job->coordinator) {
        /* A flag beats a variable. */
        if (is_on_line(call, "--local") == is_on_line(call, "--coordinator"))
            flags_refuse(call, "give --coordinator or --local, not both");
        *workers = is_on_line(call, "--local") ? *workers : 0;
    }
    if (!*workers && job->coordinator && !job->keys)
        flags_refuse(call, "--coordinator needs --keys DIR, the folder that `shoal keygen` made");
    if (!*workers && !job->coordinator)
        flags_refuse(call, "name a cluster: --coordinator HOST:PORT --keys DIR, or --local WORKERS");
    if (job->max_workers && job->min_workers > job->max_workers)
        flags_refuse(call, "--min-workers %d is above --max-workers %d", job->min_workers, job->max_workers);
    if (*workers && job->min_workers > *workers)
        flags_refuse(call, "--min-workers %d is above --local %d", job->min_workers, *workers);
    if (*workers)
        return;
    for (size_t i = 0; i < COUNT_OF(local_only); i++)
        if (is_on_line(call, local_only[i]))
            flags_refuse(call, "%s goes with --local; on a running cluster, give it to `shoal worker`", local_only[i]);
    keys_t *keys = NULL;
    shoal_status_t status = keys_load(job->keys, KEY_ROLE_CLIENT, &keys);
    keys_destroy(&keys);
    if (status)
        exit(command_reject(status));
}

shoal_status_t cluster_start(cluster_t *self) {
    return settings_start_local(&self->settings, &self->local);
}

shoal_job_options_t cluster_job_options(const cluster_t *self) {
    shoal_job_options_t options = self->settings.job;
    options.struct_size = sizeof options;
    return options;
}

void cluster_stop(cluster_t *self) {
    shoal_local_stop(self->local);
    self->local = NULL;
}
