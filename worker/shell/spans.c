#include "worker/shell/spans.h"

void spans_on_step(void *task, size_t position) {
    const executor_launch_t *launch = &((const worker_task_t *)task)->launch;
    uint64_t now_ns = clock_now_ns();
    TRACE_SPAN(launch->trace, SPAN_STEP, "step", now_ns, now_ns, .sequence = launch->id, .step = launch->step + 1,
               .position = position + 1);
}

void spans_on_task_done(const worker_task_t *task, uint64_t start_ns) {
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
}

/* Other threads go on recording meanwhile. The clock is read last, so that no span is later than its batch. */
void spans_send(const worker_effect_t *effect, outbox_t *outbox) {
    msg_trace_batch_t batch = {.job = effect->stamp.job, .round = effect->round, .unasked = effect->unasked};
    text_t spans = {0};
    if (effect->trace)
        trace_take(effect->trace, &batch, &spans);
    batch.now_ns = clock_now_ns();
    message_encode(MSG_trace_batch, &batch, outbox_to(outbox, effect->session));
    text_free(&spans);
}
