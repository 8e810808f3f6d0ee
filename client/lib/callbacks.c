/* The user's callbacks, which run on a thread of their own so that they cannot hold up the job's links. */
#include "client/lib/handles.h"
#include "common/base/door.h"

typedef struct {
    enum { CALL_NOTICE, CALL_DONE, CALL_TRANSFER } kind;
    char *line, *worker;
    int64_t step;
    event_callback_t callback;
    shoal_status_t status;
    shoal_event_t *event;
    uint64_t key;
    bool is_receive;
    shoal_transfer_t transfer;
    blob_t *blob;
} callback_call_t;

static void post(shoal_job_t *job, callback_call_t call) {
    (job->shell.is_turning ? runner_add : runner_post)(job->callbacks, mem_copy(&call, sizeof call));
}

void callbacks_post_notice(shoal_job_t *job, char *untranslated) {
    text_t text = {0};
    text_puts(&text, untranslated);
    free(untranslated);
    door_translate(&text);
    char *line = text_take(&text);
    if (job->tracing) {
        uint64_t now_ns = clock_now_ns();
        TRACE_SPAN(job->tracing->observer.trace, SPAN_NOTICE, line, now_ns, now_ns, .step = (uint64_t)job->step + 1);
    }
    post(job, (callback_call_t){CALL_NOTICE, line, job->lost_worker.size ? mem_strdup(job->lost_worker.data) : NULL,
                                .step = job->step});
}

void callbacks_post_done(shoal_job_t *job, event_callback_t callback, shoal_status_t status) {
    post(job, (callback_call_t){CALL_DONE, .callback = callback, .status = status});
}

void callbacks_post_transfer(shoal_job_t *job, client_effect_t *effect) {
    const msg_host_transfer_t *message = &effect->transfer;
    callback_call_t call = {
        CALL_TRANSFER,
        .event = effect->ticket,
        .key = effect->key,
        .is_receive = message->is_receive,
        .transfer = {effect->sequence, (int)message->position, message->channel, .occurrence = message->occurrence},
        .blob = effect->blob};
    call.status = shape_from_message(&message->shape, &call.transfer.shape);
    call.event->references++;
    call.event->transfers++;
    post(job, call);
}

static shoal_status_t call_user(shoal_job_t *job, callback_call_t *call) {
    const shoal_launch_t *launch = &call->event->launch;
    shoal_transfer_t *transfer = &call->transfer;
    transfer->size = shoal_shape_size(&transfer->shape);
    if (!(call->is_receive ? launch->on_receive : launch->on_send))
        return status_errorf(SHOAL_FAILED_PRECONDITION,
                             "the program %s the host on channel %lld, but the launch has no %s",
                             call->is_receive ? "receives from" : "sends to", (long long)transfer->channel,
                             call->is_receive ? "on_receive" : "on_send");
    if (call->is_receive) {
        TRY(blob_new(NULL, transfer->size, &call->blob));
        memset(call->blob->data, 0, transfer->size);
    }
    if (call->blob->size != transfer->size)
        return status_errorf(SHOAL_INTERNAL, "a worker sent %zu bytes for %s", call->blob->size,
                             shape_label(&transfer->shape).text);
    transfer->data = call->blob->data;
    job->in_transfer = true;
    shoal_status_t status = (call->is_receive ? launch->on_receive : launch->on_send)(launch->context, transfer);
    job->in_transfer = false;
    return status;
}

static void run_transfer(shoal_job_t *job, callback_call_t *call) {
    shell_lock(&job->shell);
    bool over = call->event->status;
    shell_unlock(&job->shell);
    if (!call->status)
        call->status = over ? status_errorf(SHOAL_ABORTED, "the launch has failed") : call_user(job, call);
    if (!call->is_receive) {
        blob_release(call->blob);
        call->blob = NULL;
    }
    shell_lock(&job->shell);
    if (call->event->record && call->blob && !call->status)
        record_receipt(call->event->record, &call->transfer, call->blob);
    job_step(job, (client_event_t){CLIENT_HOST_RETURNED, .sequence = call->transfer.launch, .key = call->key,
                                   .blob = call->blob, .status = call->status});
    call->event->transfers--;
    event_unref(call->event);
    job_unlock(job);
}

void callbacks_run(void *context, void *task) {
    shoal_job_t *job = context;
    callback_call_t *call = task;
    if (call->kind == CALL_TRANSFER)
        run_transfer(job, call);
    else if (call->kind == CALL_DONE)
        call->callback.function(call->callback.context, call->status);
    else if (job->options.on_notice)
        job->options.on_notice(job->options.context, &(shoal_notice_t){sizeof(shoal_notice_t), call->line, job->id,
                                                                       call->step, call->worker});
    free(call->worker);
    free(call->line);
    free(call);
}
