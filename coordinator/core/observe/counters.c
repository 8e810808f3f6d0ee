/* What dispatch and the workers report of their work, on its way into counters, the pace and the trace. */
#include "coordinator/core/observe/private.h"

void observe_on_usage(member_t *member, const msg_usage_t *usage) {
    member->observe->usage = *usage;
}

void observe_on_busy(const coordinator_t *self, cluster_job_t *job) {
    job->observe->history.completed_ns = self->now_ns;
}

void observe_on_dispatch(const coordinator_t *self, cluster_job_t *job, const msg_launch_t *launch) {
    TRACE_SPAN(job->observe->trace, SPAN_DISPATCH, "dispatch", self->now_ns, self->now_ns, .epoch = job->epoch,
               .sequence = launch->stamp.sequence, .step = launch->step + 1);
    job->observe->dispatched_step = launch->step;
}

void observe_on_done(const coordinator_t *self, member_t *member, const msg_done_t *done, bool is_launch, bool on_all) {
    const cluster_job_t *job = member->job;
    member->observe->compute_ns += done->cost.compute_ns;
    member->observe->collective_ns += done->cost.collective_ns;
    if (!is_launch)
        return;
    TRACE_SPAN(job->observe->trace, SPAN_DONE, "done", self->now_ns, self->now_ns, .epoch = job->epoch,
               .sequence = done->stamp.sequence, .detail = member->identity->name);
    member->observe->launches++;
    pace_on_done(member, &done->cost, on_all);
}

void observe_on_complete(coordinator_t *self, cluster_job_t *job, uint64_t sequence, bool is_launch, uint64_t step) {
    job->observe->history.completed_ns = self->now_ns;
    if (!is_launch)
        return;
    job->observe->launches++;
    pace_on_launch(self, job, step);
    if (job->observe->history.failure && sequence > job->observe->newest_launch)
        timeline_note_failure(job, NULL);
    job->observe->newest_launch = MAX(job->observe->newest_launch, sequence);
}
