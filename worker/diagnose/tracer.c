#include "worker/diagnose/tracer.h"

/* A client that is alive may be silent for a while, however short --keep is. */
#define LEAST_KEEP_NS (600 * NS_PER_S)

typedef struct {
    trace_t *trace;
    uint64_t epoch, heard_ns;
    map_t sends; /* msg_span_t, by node and key: the tensors that are leaving */
} traced_job_t;

static void forget_sends(traced_job_t *job) {
    MAP_EACH (entry, &job->sends)
        free(entry->value);
    map_free(&job->sends);
}

static void forget(tracer_t *self, uint64_t id) {
    traced_job_t *job = map_remove(&self->jobs, id);
    forget_sends(job);
    trace_release(job->trace);
    free(job);
    self->is_busy = self->jobs.count > 0;
}

void tracer_free(tracer_t *self) {
    while (self->jobs.count)
        forget(self, map_next(&self->jobs, NULL)->key);
    map_free(&self->jobs);
}

void tracer_expire(tracer_t *self, uint64_t keep_ns) {
    if (!self->jobs.count)
        return;
    MAP_EACH (entry, &self->jobs) {
        if (clock_now_ns() - ((traced_job_t *)entry->value)->heard_ns > keep_ns + LEAST_KEEP_NS) {
            forget(self, entry->key);
            return;
        }
    }
}

static void on_placement(tracer_t *self, msg_stamp_t stamp) {
    traced_job_t *job = map_get(&self->jobs, stamp.job);
    if (!job) {
        map_put(&self->jobs, stamp.job, job = NEW(traced_job_t));
        job->trace = trace_new();
        self->is_busy = true;
    }
    forget_sends(job);
    job->epoch = MAX(job->epoch, stamp.epoch);
    job->heard_ns = clock_now_ns();
}

/* `job` may be NULL. The clock is read last, so that no span is later than its batch. */
static void answer(traced_job_t *job, msg_trace_batch_t batch, text_t *out_frame) {
    text_t spans = {0};
    if (job && (batch.round || batch.unasked))
        trace_take(job->trace, &batch, &spans);
    batch.now_ns = clock_now_ns();
    if (job)
        job->heard_ns = batch.now_ns;
    message_encode(MSG_trace_batch, &batch, out_frame);
    text_free(&spans);
}

void tracer_on_message(tracer_t *self, const message_t *message, outbox_t *outbox, uint64_t session) {
    if (message->kind == MSG_placement && message->placement.traced) {
        on_placement(self, message->placement.stamp);
    } else if (message->kind == MSG_trace_pull) {
        const msg_trace_pull_t *pull = &message->trace_pull;
        answer(map_get(&self->jobs, pull->job), (msg_trace_batch_t){.job = pull->job, .round = pull->round},
               outbox_to(outbox, session));
    } else if (message->kind == MSG_end) {
        msg_stamp_t stamp = message->end.stamp;
        traced_job_t *job = map_get(&self->jobs, stamp.job);
        if (!job || (stamp.epoch && stamp.epoch < job->epoch))
            return;
        if (stamp.epoch) /* else the whole job is over, and nobody listens */
            answer(job, (msg_trace_batch_t){.job = stamp.job, .unasked = true}, outbox_to(outbox, session));
        forget(self, stamp.job);
    }
}

static msg_span_t transfer_span(bool is_send, uint64_t epoch, uint64_t node, uint64_t key, const blob_t *tensor) {
    static const char *const names[][2] = {{"received from the client", "send to the client"},
                                           {"received from a worker", "send to a worker"},
                                           {"received a snapshot's copy", "send a snapshot's copy"}};
    bool is_copy = key >= REPLICATION_KEYS;
    return (msg_span_t){.kind = SPAN_TRANSFER,
                        .name = names[is_copy ? 2 : node != CLIENT_NODE][is_send],
                        .start_ns = clock_now_ns(),
                        .epoch = epoch,
                        .sequence = is_copy ? 0 : key,
                        .bytes = tensor->size};
}

void tracer_on_transfer_event(tracer_t *self, const transfer_event_t *event) {
    traced_job_t *job = map_get(&self->jobs, event->job);
    if (job && event->kind == TRANSFER_RECEIVED) {
        msg_span_t span = transfer_span(false, event->epoch, event->node, event->key, event->blob);
        trace_add(job->trace, &span);
    } else if (job && event->kind == TRANSFER_SENT && event->epoch == job->epoch) {
        msg_span_t *span = map_remove(&job->sends, hash_mix(event->node) + event->key);
        if (!span)
            return;
        span->duration_ns = clock_now_ns() - span->start_ns;
        trace_add(job->trace, span);
        free(span);
    }
}

static void on_task(const traced_job_t *job, worker_task_t *task) {
    task->trace = trace_retain(job->trace);
    if (task->kind != TASK_RUN)
        return;
    task->launch.trace = task->trace;
    task->launch.on_step = tracer_on_step;
    task->launch.step_context = task;
    uint64_t now_ns = clock_now_ns();
    if (task->cost.transfer_ns)
        TRACE_SPAN(job->trace, SPAN_INPUTS, "wait for inputs", now_ns - task->cost.transfer_ns, now_ns,
                   .epoch = task->stamp.epoch, .sequence = task->stamp.sequence, .step = task->launch.step + 1);
}

void tracer_on_effect(tracer_t *self, const worker_effect_t *effect) {
    if (!self->jobs.count)
        return;
    uint64_t id = effect->kind == WORKER_DO_TASK ? effect->task->stamp.job : effect->stamp.job;
    traced_job_t *job = map_get(&self->jobs, id);
    if (job && effect->kind == WORKER_DO_TASK) {
        on_task(job, effect->task);
    } else if (job && effect->kind == WORKER_DO_SEND) {
        msg_span_t span = transfer_span(true, effect->stamp.epoch, effect->node, effect->key, effect->blob);
        free(map_put(&job->sends, hash_mix(effect->node) + effect->key, mem_copy(&span, sizeof span)));
    }
}

void tracer_on_step(void *task, size_t position) {
    const executor_launch_t *launch = &((const worker_task_t *)task)->launch;
    uint64_t now_ns = clock_now_ns();
    TRACE_SPAN(launch->trace, SPAN_STEP, "step", now_ns, now_ns, .sequence = launch->id, .step = launch->step + 1,
               .position = position + 1);
}

void tracer_on_task_done(worker_task_t *task, uint64_t start_ns) {
    msg_span_t span = {.start_ns = start_ns,
                       .duration_ns = clock_now_ns() - start_ns,
                       .epoch = task->stamp.epoch,
                       .sequence = task->stamp.sequence,
                       .error = shoal_status_message(task->status)};
    if (task->kind == TASK_RUN) {
        span.kind = SPAN_LAUNCH;
        span.name = "launch";
        span.step = task->launch.step + 1;
        span.bytes = task->cost.collective_bytes;
    } else if (task->kind == TASK_UPLOAD || task->kind == TASK_DOWNLOAD) {
        span.kind = task->checksum ? SPAN_CHECKSUM : SPAN_MOVE;
        span.name = task->kind == TASK_UPLOAD ? "upload" : task->checksum ? "checksum" : "download";
        span.bytes = task->blob ? task->blob->size : 0;
    } else if (task->kind == TASK_LOAD) {
        span.kind = SPAN_COMPILE;
        span.name = "compile";
    } else if (task->kind == TASK_SAVE) {
        span.kind = SPAN_SAVE;
        span.name = "write a checkpoint";
        span.bytes = task->size;
    }
    if (span.kind)
        trace_add(task->trace, &span);
    trace_release(task->trace);
    task->trace = NULL;
}
