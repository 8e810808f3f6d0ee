/* Events: the outcome of commands, awaited, polled or called back.
 *
 * One call may take several commands, such as a fetch for each tile. An event counts them down, and is done with the
 * last. Its count starts at one, which event_seal takes away, so that it cannot be done while commands are still
 * being added.
 *
 * A failed launch blocks the variables that it would have updated (client/core/log.c). They are freed here, as soon
 * as the user has been told of the failure, or has let go of the event and never will be. */
#include <assert.h>

#include "client/lib/handles.h"

shoal_event_t *event_new(shoal_job_t *job) {
    shoal_event_t *event = NEW(shoal_event_t);
    *event = (shoal_event_t){.job = job, .references = 1, .remaining = 1};
    job->references++;
    return event;
}

static void drop_tensors(shoal_event_t *event) {
    for (size_t i = 0; event->tensors && i < event->count; i++)
        blob_release(event->tensors[i]);
    free(event->tensors);
    free(event->delivery);
    event->tensors = NULL;
    event->delivery = NULL;
}

void event_unref(shoal_event_t *event) {
    if (!event || --event->references)
        return;
    event->job->references--;
    drop_tensors(event);
    shoal_status_free(event->status);
    free(event);
}

/* The user has been told of the failure, or never will be. */
static void acknowledge(const shoal_event_t *event) {
    if (event->status)
        job_step(event->job, (client_event_t){CLIENT_ACKNOWLEDGE, .sequence = event->root});
}

static bool is_own_failure(const shoal_event_t *event) {
    return event->root >= event->first && event->root < event->first + event->count;
}

static void add_stats(shoal_stats_t *total, const shoal_stats_t *stats) {
    total->launches += stats->launches;
    total->queue_ns += stats->queue_ns;
    total->transfer_ns += stats->transfer_ns;
    total->compute_ns += stats->compute_ns;
    total->collective_ns += stats->collective_ns;
    total->collective_bytes += stats->collective_bytes;
    total->client_bytes += stats->client_bytes;
    total->operations += stats->operations;
    total->energy_joules += stats->energy_joules;
    total->energy_is_estimate |= stats->energy_is_estimate;
    total->peak_memory_bytes = MAX(total->peak_memory_bytes, stats->peak_memory_bytes);
}

static void count_down(shoal_event_t *event) {
    assert(event->remaining);
    if (--event->remaining)
        return;
    if (!event->status && event->deliver)
        event->status = event->deliver(event->delivery, event->tensors);
    if (!event->job->options.takes_corrections)
        drop_tensors(event);
    if (event->status)
        event->stats = (shoal_stats_t){0};
    add_stats(&event->job->stats, &event->stats);
    VEC_EACH (callback, &event->callbacks)
        callbacks_post_done(event->job, *callback, status_clone(event->status));
    if (event->callbacks.count || (!event->watchers && is_own_failure(event)))
        acknowledge(event);
    VEC_FREE(&event->callbacks);
}

void event_submit(shoal_event_t *event, command_entry_t *command) {
    assert(!event->count || event->first + event->count == client_next_sequence(event->job->client));
    command->ticket = event;
    event->count++;
    event->remaining++;
    event->references++;
    if (!event->first)
        event->first = client_next_sequence(event->job->client);
    job_step(event->job, (client_event_t){CLIENT_SUBMIT, .command = command});
}

void event_seal(shoal_event_t *event, shoal_event_t **out_event) {
    if (out_event) {
        event->references++;
        event->watchers++;
        *out_event = event;
    }
    count_down(event);
    event_unref(event);
}

void event_on_finish(client_effect_t *effect) {
    shoal_event_t *event = effect->ticket;
    if (!event) {
        shoal_status_free(effect->status);
        return;
    }
    assert(effect->sequence - event->first < event->count);
    if (!event->status)
        event->root = effect->root;
    event->status = status_join(event->status, effect->status);
    if (effect->blob)
        event->tensors[effect->sequence - event->first] = effect->blob;
    if (event->stats.launches && !event->status)
        event->job->step = (int64_t)event->launch.step;
    const msg_cost_t *cost = &effect->cost;
    event->has_nan |= cost->has_nan;
    double estimate = (double)(event->held_bytes + cost->collective_bytes) * event->job->options.joules_per_byte;
    add_stats(&event->stats,
              &(shoal_stats_t){.energy_joules = cost->unmetered ? estimate : (double)cost->energy_uj / 1e6,
                               .energy_is_estimate = cost->unmetered,
                               .queue_ns = cost->queue_ns,
                               .transfer_ns = cost->transfer_ns,
                               .compute_ns = cost->compute_ns,
                               .collective_ns = cost->collective_ns,
                               .collective_bytes = cost->collective_bytes,
                               .client_bytes = effect->blob ? effect->blob->size : 0,
                               .peak_memory_bytes = cost->peak_memory_bytes});
    count_down(event);
    event_unref(event);
}

static bool is_done(const void *event) {
    return ((const shoal_event_t *)event)->remaining == 0;
}

shoal_status_t event_wait(shoal_event_t *event) {
    TRY(job_wait(event->job, is_done, event));
    acknowledge(event);
    return status_clone(event->status);
}

shoal_status_t shoal_event_wait(shoal_event_t *event) {
    TRY(job_lock(event ? event->job : NULL));
    shoal_status_t status = event_wait(event);
    job_unlock(event->job);
    return status;
}

bool shoal_event_is_done(shoal_event_t *event) {
    if (!job_try_lock(event->job))
        return true;
    bool done = is_done(event);
    job_unlock(event->job);
    return done;
}

void shoal_event_on_done(shoal_event_t *event, void (*callback)(void *context, shoal_status_t status), void *context) {
    shoal_status_t status = job_lock(event->job);
    if (!status) {
        bool done = is_done(event);
        /* A cancel or a deadline ends the launch under a host callback, whose context this callback may free. */
        bool at_once = done && !event->transfers;
        if (at_once)
            status = event_wait(event);
        else if (done)
            callbacks_post_done(event->job, (event_callback_t){callback, context}, event_wait(event));
        else
            VEC_PUSH(&event->callbacks, (event_callback_t){callback, context});
        job_unlock(event->job);
        if (!at_once)
            return;
    }
    callback(context, status);
}

void shoal_event_cancel(shoal_event_t *event) {
    if (!job_try_lock(event->job))
        return;
    for (uint64_t i = 0; i < event->count && !is_done(event); i++)
        job_step(event->job, (client_event_t){CLIENT_CANCEL, .sequence = event->first + i});
    job_unlock(event->job);
}

uint64_t shoal_event_id(const shoal_event_t *event) {
    return event->first;
}

void shoal_event_stats(shoal_event_t *event, shoal_stats_t *out_stats) {
    shoal_stats_t stats = {0};
    if (job_try_lock(event->job)) {
        if (is_done(event))
            stats = event->stats;
        job_unlock(event->job);
    }
    sized_write(out_stats, &stats, sizeof stats);
}

void shoal_event_release(shoal_event_t *event) {
    shoal_job_t *job = event ? event->job : NULL;
    if (!job || !job_try_lock(job))
        return;
    if (--event->watchers == 0 && is_done(event) && is_own_failure(event))
        acknowledge(event);
    if (!event->watchers)
        record_destroy(&event->record);
    event_unref(event);
    job_unlock(job);
}
