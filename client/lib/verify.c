/* Values that proved wrong after they were delivered: the error that says so, or their correction. */
#include "client/lib/handles.h"
#include "client/lib/pace.h"

void verify_on_alert(shoal_job_t *job, shoal_status_t status) {
    shoal_status_free(job->alert.status);
    job->alert.status = status;
    job->alert.is_untold = true;
    job->alert.count++;
}

void verify_on_correction(shoal_job_t *job, const client_effect_t *effect) {
    const msg_host_transfer_t *message = &effect->transfer;
    correction_t correction = {effect->blob,
                               {effect->sequence, (int)message->position, message->channel, .data = effect->blob->data,
                                .size = effect->blob->size, .occurrence = message->occurrence}};
    if (message->shape.dtype)
        shoal_status_free(shape_from_message(&message->shape, &correction.transfer.shape));
    VEC_PUSH(&job->corrections, correction);
}

/* The library's own threads cannot tell the user. */
shoal_status_t verify_take_alert(shoal_job_t *job) {
    if (!job->alert.is_untold || runner_is_current(job->callbacks) || runner_is_current(job->saver))
        return NULL;
    job->alert.is_untold = false;
    return status_clone(job->alert.status);
}

void verify_clear(shoal_job_t *job) {
    VEC_EACH (correction, &job->corrections)
        blob_release(correction->blob);
    VEC_FREE(&job->corrections);
    shoal_status_free(job->alert.status);
}

shoal_status_t job_check_values(shoal_job_t *job) {
    TRY(job_lock(job));
    shoal_status_t status = verify_take_alert(job);
    job_unlock(job);
    return status;
}

static bool is_beyond_doubt(const void *client) {
    return !client_is_in_doubt(client);
}

shoal_status_t shoal_job_verify(shoal_job_t *job) {
    TRY(job_lock(job));
    shoal_status_t status = status_context(job_wait(job, is_beyond_doubt, job->client),
                                           "replicas disagreed, and what the program was given could not be checked");
    if (!status)
        status = verify_take_alert(job);
    job_unlock(job);
    return status;
}

static shoal_status_t apply(shoal_event_t *event, correction_t correction) {
    if (event->deliver) {
        blob_t **tensor = &event->tensors[correction.transfer.launch - event->first];
        blob_release(*tensor);
        *tensor = correction.blob;
        return NULL;
    }
    shell_unlock(&event->job->shell);
    shoal_status_t status =
        correction.transfer.size == shoal_shape_size(&correction.transfer.shape) && event->launch.on_send
            ? event->launch.on_send(event->launch.context, &correction.transfer)
            : status_errorf(SHOAL_INTERNAL, "a corrected tensor does not fit its shape");
    blob_release(correction.blob);
    shell_lock(&event->job->shell);
    return status;
}

static shoal_status_t correct(shoal_event_t *event, shoal_verdict_t *out_verdict) {
    shoal_job_t *job = event->job;
    *out_verdict = SHOAL_VERIFIED;
    for (size_t i = 0; i < job->corrections.count;) {
        correction_t correction = job->corrections.items[i++];
        if (correction.transfer.launch - event->first >= event->count)
            continue;
        VEC_REMOVE(&job->corrections, i - 1, 1);
        *out_verdict = SHOAL_CORRECTED;
        TRY(apply(event, correction));
        i = 0; /* the lock was let go */
    }
    return *out_verdict == SHOAL_CORRECTED && event->deliver ? event->deliver(event->delivery, event->tensors) : NULL;
}

shoal_status_t shoal_event_verify(shoal_event_t *event, shoal_verdict_t *out_verdict) {
    TRY(job_lock(event ? event->job : NULL));
    const msg_manifest_t *manifest = client_manifest(event->job->client);
    bool is_in_snapshot = (manifest ? manifest->stamp.sequence : 0) + 1 >= event->first + event->count;
    *out_verdict = SHOAL_UNVERIFIED;
    shoal_status_t status = event->remaining ? NULL : status_clone(event->status);
    if (!status && !event->remaining && (is_in_snapshot || !event->count))
        status = correct(event, out_verdict);
    job_unlock(event->job);
    return status;
}
