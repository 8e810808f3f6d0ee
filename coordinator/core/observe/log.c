/* Lines of the coordinator's log, with the job and the worker that they are about. */
#include "coordinator/core/observe/private.h"

void observe_log(coordinator_t *self, log_level_t level, const cluster_job_t *job, const member_t *member,
                 const char *format, ...) {
    text_t text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    job = job || !member ? job : member->job;
    if (job)
        TRACE_SPAN(job->observe->trace, SPAN_NOTICE, text.data, self->now_ns, self->now_ns, .epoch = job->epoch);
    /* The job and the member may be gone when the line is written. */
    size_t job_name_at = text.size + 1;
    text_printf(&text, "%c%s", 0, job && job->open ? job->open->spec.name : "");
    size_t worker_at = text.size + 1;
    text_printf(&text, "%c%s", 0, member ? member->identity->name : "");
    log_fields_t fields = {job ? job->id : 0, text.data + job_name_at, job && job->observe->launches,
                           job ? job->observe->dispatched_step : 0, text.data + worker_at};
    VEC_PUSH(&self->effects->list,
             (coordinator_effect_t){COORDINATOR_DO_LOG, .level = level, .text = text.data, .fields = fields});
}
