/* A traced job: the coordinator's own spans, and those of the workers on their way to the client.
 *
 * Every process records spans by its own clock. The client pulls them in rounds, and we pass each pull on to the
 * job's workers. The time that an answer takes bounds how far that worker's clock is from ours, and goes to the client
 * with the spans, so that it can put them all on one axis.
 *
 * A job's phases need no calls in other parts: after each event, a phase that has changed ends one span and begins
 * the next. */
#include "common/observe/trace/asker.h"
#include "coordinator/core/observe/private.h"
#include "coordinator/core/recovery/recovery.h"

/* A stretch of the job's life that has a name. */
typedef struct {
    const char *name; /* or NULL */
    uint64_t start_ns, epoch, sequence;
} open_span_t;

typedef struct {
    asker_t asker;
    uint64_t unasked_allowed; /* the batches that it may send unasked: one for each epoch that it was told of */
} traced_worker_t;

struct job_tracing {
    map_t workers; /* traced_worker_t, by node */
    open_span_t phase, snapshot;
};

void tracing_on_open(coordinator_t *self, cluster_job_t *job) {
    if (!job->open->spec.traced || job->observe->trace)
        return;
    job->observe->trace = trace_new();
    job->observe->tracing = NEW(struct job_tracing);
    self->observe->traced_jobs++;
}

trace_t *tracing_spans(const cluster_job_t *job) {
    return job->observe->trace;
}

static void send_own(coordinator_t *self, cluster_job_t *job, msg_trace_batch_t batch) {
    text_t spans = {0};
    batch.job = job->id;
    batch.now_ns = self->now_ns;
    batch.node = self->options.started_ns;
    if (batch.round || batch.unasked)
        trace_take(job->observe->trace, &batch, &spans);
    FORWARD(self, job, trace_batch, &batch);
    text_free(&spans);
}

void tracing_on_end(coordinator_t *self, cluster_job_t *job) {
    if (job->observe->trace && job->session)
        send_own(self, job, (msg_trace_batch_t){.unasked = true});
}

void tracing_free(coordinator_t *self, cluster_job_t *job) {
    if (!job->observe->trace)
        return;
    MAP_EACH (entry, &job->observe->tracing->workers)
        free(entry->value);
    map_free(&job->observe->tracing->workers);
    free(job->observe->tracing);
    trace_release(job->observe->trace);
    self->observe->traced_jobs--;
}

static traced_worker_t *ask(coordinator_t *self, cluster_job_t *job, const member_t *member, uint64_t wanted) {
    traced_worker_t *worker = map_get(&job->observe->tracing->workers, member->node);
    if (!worker)
        map_put(&job->observe->tracing->workers, member->node, worker = NEW(traced_worker_t));
    worker->asker.wanted = MAX(worker->asker.wanted, wanted);
    uint64_t round;
    if (asker_next(&worker->asker, self->now_ns, &round))
        TELL(self, member, trace_pull, .job = job->id, .round = round);
    return worker;
}

void tracing_on_placed(coordinator_t *self, cluster_job_t *job, const member_t *member) {
    if (job->observe->trace)
        ask(self, job, member, 0)->unasked_allowed++;
}

void tracing_forget(cluster_job_t *job, const member_t *member) {
    if (job->observe->trace)
        free(map_remove(&job->observe->tracing->workers, member->node));
}

void tracing_on_pull(coordinator_t *self, cluster_job_t *job, const msg_trace_pull_t *pull) {
    if (!job->observe->trace)
        return;
    msg_trace_batch_t own = {.round = pull->round};
    for (size_t i = 0; pull->round && i < self->members.count; i++) {
        if (map_get(&self->members.items[i]->holds, job->id)) {
            ask(self, job, self->members.items[i], pull->round);
            own.workers++;
        }
    }
    send_own(self, job, own);
}

void tracing_on_batch(coordinator_t *self, const member_t *member, const msg_trace_batch_t *batch) {
    cluster_job_t *job = map_get(&self->jobs_by_id, batch->job);
    traced_worker_t *worker =
        job && job->observe->trace ? map_get(&job->observe->tracing->workers, member->node) : NULL;
    if (!worker || batch->spans.size > MAX_TRACE_BUFFER_BYTES)
        return;
    asker_t *asker = &worker->asker;
    if (batch->unasked ? !asker->answers || !worker->unasked_allowed : !asker_on_answer(asker, batch, self->now_ns))
        return;
    worker->unasked_allowed -= batch->unasked;
    if ((batch->round || batch->unasked) && job->session) {
        msg_trace_batch_t passed = *batch;
        passed.node = member->node;
        passed.worker = member->identity->name;
        passed.offset_ns = asker_offset_ns(asker);
        passed.error_ns = asker_error_ns(asker);
        FORWARD(self, job, trace_batch, &passed);
    }
    ask(self, job, member, 0);
}

static void enter(cluster_job_t *job, open_span_t *current, span_kind_t kind, open_span_t next) {
    if (current->name == next.name && current->epoch == next.epoch)
        return;
    if (current->name)
        TRACE_SPAN(job->observe->trace, kind, current->name, current->start_ns, next.start_ns, .epoch = current->epoch,
                   .sequence = current->sequence);
    *current = next;
}

void tracing_after_event(coordinator_t *self) {
    static const char *const phases[JOB_BROKEN + 1] = {[JOB_DETACHED] = "wait for the client",
                                                       [JOB_WAITING] = "wait for workers",
                                                       [JOB_FENCING] = "fence",
                                                       [JOB_RESTORING] = "restore"};
    static const char *const snapshots[SNAPSHOT_OFFERED + 1] = {
        [SNAPSHOT_PINNING] = "pin", [SNAPSHOT_COPYING] = "make copies"};
    for (size_t i = 0; self->observe->traced_jobs && i < self->jobs.count; i++) {
        cluster_job_t *job = self->jobs.items[i];
        if (!job->observe->trace)
            continue;
        enter(job, &job->observe->tracing->phase, SPAN_RECOVERY,
              (open_span_t){phases[job->phase], self->now_ns, job->epoch, 0});
        enter(job, &job->observe->tracing->snapshot, SPAN_SNAPSHOT,
              (open_span_t){snapshots[snapshots_phase(job)], self->now_ns, job->epoch, snapshots_sequence(job)});
    }
}
