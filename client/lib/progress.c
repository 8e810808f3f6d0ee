/* What a job's owner tells the cluster's status of its progress. */
#include <stdio.h>

#include "client/lib/handles.h"
#include "common/base/clock.h"

#define REPORT_INTERVAL_NS (100 * NS_PER_MS)

void progress_send(shoal_job_t *job) {
    uint64_t saved_ns = job->progress.checkpoint_wall_ns, wall_ns = clock_wall_ns();
    message_t message = {.kind = MSG_progress,
                         .progress = {.steps = job->progress.steps,
                                      .total_steps = job->progress.total_steps,
                                      .loss_name = job->losses.count ? job->losses.name : NULL,
                                      .loss = job->losses.sum / (double)MAX(job->losses.count, 1),
                                      .checkpoint_age_ns = saved_ns ? MAX(wall_ns, saved_ns + 1) - saved_ns : 0,
                                      .checkpoint_failures = job->progress.checkpoint_failures}};
    job_step(job, (client_event_t){CLIENT_REPORT, .message = &message});
    job->losses.sum = 0;
    job->losses.count = 0;
    job->losses.due_ns = clock_now_ns() + REPORT_INTERVAL_NS;
}

shoal_status_t shoal_job_report(shoal_job_t *job, const shoal_progress_t *given) {
    shoal_progress_t progress;
    TRY(sized_read(&progress, sizeof progress, given, "shoal_progress_t"));
    TRY(job_lock(job));
    if (progress.loss_name) {
        if (!job->losses.count++)
            snprintf(job->losses.name, sizeof job->losses.name, "%s", progress.loss_name);
        job->losses.sum += progress.loss;
    }
    job->progress.steps = progress.steps;
    job->progress.total_steps = progress.total_steps;
    if (clock_now_ns() >= job->losses.due_ns || progress.steps == progress.total_steps)
        progress_send(job);
    job_unlock(job);
    return NULL;
}
