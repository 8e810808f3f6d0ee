/* The traces of a worker's jobs: one for each, so that a client sees only its own.
 *
 * A trace is a buffer of spans that any thread may add to. The core decides which jobs have one and for how long, and
 * hands it to each task of such a job, whose thread records what the task did. What has no task, the core records
 * itself: tensors that come and go, and a launch's wait for its inputs. A trace outlives the job's other state, since
 * the spans that lead up to a failure are the ones that the user wants. */
#include "worker/core/state.h"

/* A client that is alive may be silent for a while, however short --keep is. */
#define LEAST_KEEP_NS (600 * NS_PER_S)

typedef struct {
    trace_t *trace;
    uint64_t epoch, heard_ns;
    map_t sends; /* msg_span_t, by node and key: the tensors that are leaving */
} traced_job_t;

trace_t *worker_trace_of(const worker_t *self, uint64_t id) {
    const traced_job_t *job = self->traces.count ? map_get(&self->traces, id) : NULL;
    return job ? job->trace : NULL;
}

static void forget_sends(traced_job_t *job) {
    MAP_EACH (entry, &job->sends)
        free(entry->value);
    map_free(&job->sends);
}

static void forget(worker_t *self, uint64_t id) {
    traced_job_t *job = map_remove(&self->traces, id);
    forget_sends(job);
    trace_release(job->trace);
    free(job);
    worker_watch_sends(self);
}

void worker_traces_clear(worker_t *self) {
    while (self->traces.count)
        forget(self, map_next(&self->traces, NULL)->key);
}

void worker_traces_expire(worker_t *self) {
    MAP_EACH (entry, &self->traces) {
        if (self->now_ns - ((traced_job_t *)entry->value)->heard_ns > self->options.keep_ns + LEAST_KEEP_NS) {
            forget(self, entry->key);
            return; /* the map has changed; the next tick goes on */
        }
    }
}

void worker_trace_begin(worker_t *self, msg_stamp_t stamp) {
    traced_job_t *job = map_get(&self->traces, stamp.job);
    if (!job) {
        map_put(&self->traces, stamp.job, job = NEW(traced_job_t));
        job->trace = trace_new();
        worker_watch_sends(self);
    }
    forget_sends(job);
    job->epoch = MAX(job->epoch, stamp.epoch);
    job->heard_ns = self->now_ns;
}

void worker_trace_end(worker_t *self, msg_stamp_t stamp) {
    traced_job_t *job = map_get(&self->traces, stamp.job);
    if (!job || (stamp.epoch && stamp.epoch < job->epoch))
        return;
    if (stamp.epoch) /* else the whole job is over, and nobody listens */
        WORKER_DO(self, WORKER_DO_SEND_SPANS, .stamp = stamp, .session = self->session,
                  .trace = trace_retain(job->trace), .unasked = true);
    forget(self, stamp.job);
}

/* Round 0 asks only for the time. */
void worker_on_trace_pull(worker_t *self, const msg_trace_pull_t *pull) {
    traced_job_t *job = map_get(&self->traces, pull->job);
    if (job)
        job->heard_ns = self->now_ns;
    WORKER_DO(self, WORKER_DO_SEND_SPANS, .stamp = {.job = pull->job}, .session = self->session,
              .trace = job && pull->round ? trace_retain(job->trace) : NULL, .round = pull->round);
}

static msg_span_t transfer_span(const worker_t *self, bool is_send, uint64_t epoch, uint64_t node, uint64_t key,
                                const blob_t *tensor) {
    static const char *const names[][2] = {{"received from the client", "send to the client"},
                                           {"received from a worker", "send to a worker"},
                                           {"received a snapshot's copy", "send a snapshot's copy"}};
    bool is_copy = key >= REPLICATION_KEYS;
    return (msg_span_t){.kind = SPAN_TRANSFER,
                        .name = names[is_copy ? 2 : node != CLIENT_NODE][is_send],
                        .start_ns = self->now_ns,
                        .epoch = epoch,
                        .sequence = is_copy ? 0 : key,
                        .bytes = tensor->size};
}

void worker_trace_send(worker_t *self, msg_stamp_t stamp, uint64_t node, uint64_t key, const blob_t *tensor) {
    traced_job_t *job = map_get(&self->traces, stamp.job);
    if (!job)
        return;
    msg_span_t span = transfer_span(self, true, stamp.epoch, node, key, tensor);
    free(map_put(&job->sends, hash_mix(node) + key, mem_copy(&span, sizeof span)));
}

void worker_trace_transfer_event(worker_t *self, const transfer_event_t *event) {
    traced_job_t *job = map_get(&self->traces, event->job);
    if (job && event->kind == TRANSFER_RECEIVED) {
        msg_span_t span = transfer_span(self, false, event->epoch, event->node, event->key, event->blob);
        trace_add(job->trace, &span);
    } else if (job && event->kind == TRANSFER_SENT && event->epoch == job->epoch) {
        msg_span_t *span = map_remove(&job->sends, hash_mix(event->node) + event->key);
        if (!span)
            return;
        span->duration_ns = self->now_ns - span->start_ns;
        trace_add(job->trace, span);
        free(span);
    }
}
