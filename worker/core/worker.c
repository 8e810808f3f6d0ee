/* Sessions, epochs, and the dispatch of events. A job's life on a worker:
 *
 *               placement              a failure, or the session ends
 *     unknown  ----------->  active  --------------------------------->  halted
 *        ^                     |   <---------------------------------     |
 *        |                     |       the placement of a new epoch       |
 *        +---------------------+------------------------------------------+
 *          `end`, or no coordinator has come back within --keep
 *
 * A halted job has only its snapshot store, which is what the next epoch starts from. An active job is the one that
 * computes if its placement lists this worker as a peer; otherwise the worker only stores copies for it.
 *
 * Handlers record what has come. Then `advance` starts whatever that has made possible: sends, a snapshot, a launch. */
#include <assert.h>
#include <inttypes.h>

#include "common/base/clock.h"
#include "worker/core/state.h"

#define USAGE_INTERVAL_NS (100 * NS_PER_MS)
#define TRIM_AFTER_NS (500 * NS_PER_MS)

worker_t *worker_new(const worker_options_t *options) {
    worker_t *self = NEW(worker_t);
    self->options = *options;
    self->prober = prober_new(options->identity.node);
    return self;
}

static void say(worker_t *self, log_level_t level, const worker_job_t *job, const char *what) {
    text_t line = {0};
    text_printf(&line, "job %016" PRIx64 ": %s", job->id, what);
    WORKER_DO(self, WORKER_DO_LOG, .level = level, .text = text_take(&line),
              .fields = {job->id, .has_step = job->has_step, .step = job->step});
}

worker_task_t *worker_start_task(worker_t *self, worker_task_kind_t kind, msg_stamp_t stamp, void *subject) {
    worker_task_t *task = NEW(worker_task_t);
    *task = (worker_task_t){.kind = kind, .stamp = stamp, .subject = subject, .activations = self->activations};
    task->trace = trace_retain(worker_trace_of(self, stamp.job));
    WORKER_DO(self, WORKER_DO_TASK, .task = task);
    return task;
}

worker_job_t *worker_active_job(worker_t *self, msg_stamp_t stamp) {
    worker_job_t *job = map_get(&self->jobs, stamp.job);
    return job && job->active && job->epoch == stamp.epoch ? job : NULL;
}

worker_job_t *worker_job_of_task(worker_t *self, const worker_task_t *task) {
    worker_job_t *job = worker_active_job(self, task->stamp);
    return job && job->activation <= task->activations ? job : NULL;
}

/* Drops all of the job but its snapshots. */
static void halt(worker_t *self, worker_job_t *job) {
    if (self->computing == job) {
        self->computing = NULL;
        if (self->running)
            WORKER_DO(self, WORKER_DO_ABORT);
    }
    worker_launches_clear(self, job);
    worker_transfers_clear(job);
    store_clear(&job->store);
    store_clear(&job->snapshot.pinned);
    memset(&job->snapshot, 0, sizeof job->snapshot);
    memset(&job->pause, 0, sizeof job->pause);
    memset(&job->check, 0, sizeof job->check);
    arena_clear(&job->arena);
    job->placement = NULL;
    job->active = false;
}

/* Links outlive a halt, or peers would report their loss ahead of the failure that caused it. */
static void leave_epoch(worker_t *self, worker_job_t *job) {
    halt(self, job);
    if (self->communicator_job == job->id) {
        self->communicator_job = 0;
        worker_start_task(self, TASK_CONNECT, worker_stamp(job, 0), NULL);
    }
}

void worker_admit(worker_t *self, msg_stamp_t stamp, const uint8_t secret[LINK_SECRET_BYTES]) {
    worker_effect_t admit = {WORKER_DO_ADMIT, .stamp = stamp};
    memcpy(admit.secret, secret, LINK_SECRET_BYTES);
    VEC_PUSH(&self->effects->list, admit);
}

/* The job's tasks and links let go of their memory on other threads, so a second trim follows a while later. */
static void close_links(worker_t *self, const worker_job_t *job) {
    WORKER_DO(self, WORKER_DO_FORGET, .stamp = worker_stamp(job, 0));
    WORKER_DO(self, WORKER_DO_TRIM_POOL);
    self->trim_due_ns = self->now_ns + TRIM_AFTER_NS;
}

static void trim_if_due(worker_t *self) {
    if (!self->trim_due_ns || self->now_ns < self->trim_due_ns)
        return;
    self->trim_due_ns = 0;
    WORKER_DO(self, WORKER_DO_TRIM_POOL);
    WORKER_DO(self, WORKER_DO_TRIM_HEAP);
}

static void forget(worker_t *self, worker_job_t *job) {
    leave_epoch(self, job);
    worker_keep_only(job, (wire_INTS){0});
    worker_report_stored(self, job);
    close_links(self, job);
    map_remove(&self->jobs, job->id);
    free(job);
}

static void forget_all(worker_t *self) {
    while (self->jobs.count)
        forget(self, map_next(&self->jobs, NULL)->value);
}

/* Takes `status`. */
static void fail(worker_t *self, worker_job_t *job, msg_failed_t failed, shoal_status_t status) {
    assert(status && job->active);
    say(self, LOG_LEVEL_DEBUG, job, shoal_status_message(status));
    failed.error_code = shoal_status_code(status);
    failed.error = shoal_status_message(status);
    message_encode(MSG_failed, &failed, outbox_to(self->effects->outbox, self->session));
    shoal_status_free(status);
    halt(self, job);
}

void worker_fail(worker_t *self, worker_job_t *job, uint64_t sequence, shoal_status_t status) {
    fail(self, job, (msg_failed_t){.stamp = worker_stamp(job, sequence)}, status);
}

void worker_fail_link(worker_t *self, worker_job_t *job, uint64_t node, shoal_status_t status) {
    fail(self, job, (msg_failed_t){.stamp = worker_stamp(job, 0), .link = true, .node = node}, status);
}

void worker_fail_job(worker_t *self, worker_job_t *job, shoal_status_t status) {
    fail(self, job, (msg_failed_t){.stamp = worker_stamp(job, 0), .is_fatal = true}, status);
}

static void start_computing(worker_t *self, worker_job_t *job, size_t self_index) {
    if (self->computing)
        halt(self, self->computing);
    self->computing = job;
    self->placements++;
    self->communicator_job = job->id;
    worker_task_t *task = worker_start_task(self, TASK_CONNECT, worker_stamp(job, 0), NULL);
    task->placement = message_clone(&task->arena, MSG_placement, job->placement);
    task->self_index = self_index;
}

static void on_placement(worker_t *self, const msg_placement_t *placement) {
    if (placement->traced)
        worker_trace_begin(self, placement->stamp);
    worker_job_t *job = map_get(&self->jobs, placement->stamp.job);
    if (job && placement->stamp.epoch < job->epoch)
        return;
    if (!job) {
        job = NEW(worker_job_t);
        job->id = placement->stamp.job;
        map_put(&self->jobs, job->id, job);
    }
    leave_epoch(self, job);
    job->epoch = placement->stamp.epoch;
    if (placement->link_secret.size != LINK_SECRET_BYTES) {
        close_links(self, job);
        return;
    }
    job->active = true;
    job->activation = ++self->activations;
    job->placement = message_clone(&job->arena, MSG_placement, placement);
    worker_admit(self, placement->stamp, placement->link_secret.data);
    for (size_t i = 0; i < placement->peers.count; i++)
        if (placement->peers.items[i].node == self->options.identity.node)
            start_computing(self, job, i);
    worker_report_held(self, job);
}

static void on_end(worker_t *self, const msg_end_t *end) {
    worker_trace_end(self, end->stamp);
    worker_job_t *job = map_get(&self->jobs, end->stamp.job);
    if (job && (end->stamp.epoch == 0 || end->stamp.epoch >= job->epoch))
        forget(self, job);
}

static void on_release(worker_t *self, worker_job_t *job, const msg_release_t *release) {
    (void)self;
    for (size_t i = 0; i < release->ids.count; i++)
        store_remove(&job->store, release->ids.items[i]);
}

static void on_keep(worker_t *self, worker_job_t *job, const msg_keep_t *keep) {
    worker_keep_only(job, keep->digests);
    /* A new snapshot ends the duty of spares, and what is queued for them would hold on to the old one. */
    MAP_EACH (standby, &job->standbys)
        WORKER_DO(self, WORKER_DO_UNSEND, .stamp = keep->stamp, .node = standby->key);
    worker_pause_end(self, job);
}

/* Another device's buffers are not the pool's. */
static void on_warm(worker_t *self, worker_job_t *job, const msg_warm_t *warm) {
    (void)job;
    if (self->options.host_memory)
        WORKER_DO(self, WORKER_DO_WARM, .bytes = warm->bytes);
}

static void on_drain(worker_t *self) {
    if (self->draining)
        return;
    self->draining = true;
    self->drain_deadline_ns = self->now_ns + self->options.grace_ns;
    if (self->session)
        WORKER_SEND(self, drain);
}

static void exit_with(worker_t *self, shoal_code_t code, const char *reason) {
    WORKER_DO(self, WORKER_DO_EXIT, .code = code, .text = mem_strdup(reason));
}

/* A command of another epoch, or one after a failure, is dropped. */
#define COMMAND(name, handler) \
    case MSG_##name: \
        if ((job = worker_active_job(self, message->name.stamp))) \
            handler(self, job, &message->name); \
        break

static void on_message(worker_t *self, const message_t *message, uint64_t wall_ns) {
    worker_job_t *job;
    switch (message->kind) {
        COMMAND(prepare, worker_on_prepare);
        COMMAND(launch, worker_on_launch);
        COMMAND(put, worker_on_put);
        COMMAND(copy, worker_on_copy);
        COMMAND(fetch, worker_on_fetch);
        COMMAND(release, on_release);
        COMMAND(chunk, worker_on_chunk);
        COMMAND(host_transfer, worker_on_host_answer);
        COMMAND(snapshot, worker_on_snapshot);
        COMMAND(replicate, worker_on_replicate);
        COMMAND(warm, on_warm);
        COMMAND(restore, worker_on_restore);
        COMMAND(keep, on_keep);
        COMMAND(save, worker_on_save);
    case MSG_drain: on_drain(self); break;
    case MSG_placement: on_placement(self, &message->placement); break;
    case MSG_inventory: worker_on_inventory(self, &message->inventory); break;
    case MSG_end: on_end(self, &message->end); break;
    case MSG_load: worker_on_load(self, &message->load); break;
    case MSG_dismiss: exit_with(self, SHOAL_ABORTED, message->dismiss.reason); break;
    case MSG_trace_pull: worker_on_trace_pull(self, &message->trace_pull); break;
    case MSG_examine: worker_on_examine(self, &message->examine, wall_ns); break;
    case MSG_probe: prober_on_order(self->prober, worker_prober_step(self), self->session, &message->probe); break;
    case MSG_advice:
        WORKER_DO(self, WORKER_DO_LOG, .level = LOG_LEVEL_WARNING, .text = mem_strdup(message->advice.text));
        break;
    default: break;
    }
}

static void on_connected(worker_t *self, const worker_event_t *event) {
    VEC(int64_t) jobs = {0};
    MAP_EACH (entry, &self->jobs) {
        VEC_PUSH(&jobs, (int64_t)entry->key);
        ((worker_job_t *)entry->value)->reported_bytes = 0;
        /* The last session's links end here: a key may have been revoked while we were away. */
        leave_epoch(self, entry->value);
        close_links(self, entry->value);
    }
    msg_join_t join = self->options.identity;
    join.address = event->address;
    join.jobs = (wire_INTS){jobs.items, jobs.count};
    join.draining = self->draining;
    self->session = event->session;
    self->cipher = event->cipher;
    self->has_joined = true;
    worker_watch_sends(self);
    self->reported = (msg_usage_t){};
    message_encode(MSG_join, &join, outbox_to(self->effects->outbox, self->session));
    VEC_FREE(&jobs);
}

static void on_disconnected(worker_t *self) {
    self->session = 0;
    self->disconnected_ns = self->now_ns;
    MAP_EACH (entry, &self->jobs)
        halt(self, entry->value);
}

/* One that has joined before may hold state, so it outwaits a coordinator of the wrong version. */
static void on_refused(worker_t *self, const worker_event_t *event) {
    const char *reason = shoal_status_message(event->status);
    if (!event->for_version || !self->has_joined) {
        exit_with(self, shoal_status_code(event->status), reason);
        return;
    }
    text_t line = {0};
    text_printf(&line, "%s; trying again", reason);
    WORKER_DO(self, WORKER_DO_LOG, .level = LOG_LEVEL_WARNING, .text = text_take(&line));
}

static void on_task_done(worker_t *self, worker_task_t *task) {
    if (task->kind == TASK_LOAD)
        worker_on_loaded(self, task);
    else if (task->kind == TASK_RUN)
        worker_on_ran(self, task);
    else if (task->kind == TASK_SAVE)
        worker_on_saved(self, task);
    else if (task->kind == TASK_MARK || task->kind == TASK_UNMARK)
        worker_on_marked(self, task);
    else if (task->checks)
        worker_on_checked(self, task);
    else if (task->pins)
        worker_on_hashed(self, task);
    else if (task->kind == TASK_UPLOAD || task->kind == TASK_DOWNLOAD)
        worker_on_moved(self, task);
    shoal_status_free(task->status);
    trace_release(task->trace);
    blob_release(task->blob);
    arena_clear(&task->arena);
    free(task);
}

static void report_usage(worker_t *self, blob_usage_t usage) {
    bool busy = self->computing && (self->running || self->computing->launches.count);
    bool changed = usage.used_bytes != self->reported.used_bytes || busy != self->reported.busy;
    if (!self->session || !changed || self->now_ns - self->reported_ns < USAGE_INTERVAL_NS)
        return;
    self->reported = (msg_usage_t){.node = self->options.identity.node,
                                   .used_bytes = usage.used_bytes,
                                   .peak_bytes = MAX(usage.peak_bytes, self->reported.peak_bytes),
                                   .busy = busy};
    self->reported_ns = self->now_ns;
    message_encode(MSG_usage, &self->reported, outbox_to(self->effects->outbox, self->session));
}

static void on_tick(worker_t *self, blob_usage_t usage) {
    worker_traces_expire(self);
    worker_diagnostics_tick(self);
    report_usage(self, usage);
    MAP_EACH (entry, &self->jobs) {
        worker_report_stored(self, entry->value);
        worker_scrub(self, entry->value);
    }
    if (!self->session && self->jobs.count && self->now_ns - self->disconnected_ns >= self->options.keep_ns) {
        MAP_EACH (entry, &self->jobs)
            say(self, LOG_LEVEL_WARNING, entry->value, "no coordinator has come back for it, so its state is dropped");
        forget_all(self);
    }
    trim_if_due(self);
    if (self->draining && !self->jobs.count)
        WORKER_DO(self, WORKER_DO_EXIT);
    else if (self->draining && self->now_ns >= self->drain_deadline_ns)
        exit_with(self, SHOAL_ABORTED, "the grace period ended before all state was handed over");
}

static void advance(worker_t *self) {
    worker_job_t *job = self->computing;
    if (job)
        worker_sends_advance(self, job);
    if (job && job->active)
        worker_snapshot_advance(self, job);
    if (job && job->active)
        worker_launches_advance(self, job);
}

void worker_step(worker_t *self, const worker_event_t *event, worker_effects_t *out_effects) {
    if (event->now_ns - self->now_ns <= 2 * WORKER_TICK_NS)
        self->awake_ns += event->now_ns - self->now_ns;
    self->now_ns = event->now_ns;
    self->effects = out_effects;
    out_effects->may_batch = false;
    bool ends_launch = event->kind == WORKER_TASK_DONE && event->task == self->running;
    switch (event->kind) {
    case WORKER_TICK: on_tick(self, event->usage); break;
    case WORKER_CONNECTED: on_connected(self, event); break;
    case WORKER_DISCONNECTED: on_disconnected(self); break;
    case WORKER_REFUSED: on_refused(self, event); break;
    case WORKER_MESSAGE: on_message(self, event->message, event->wall_ns); return;
    case WORKER_TRANSFER_EVENT: worker_on_transfer_event(self, event->transfer_event); break;
    case WORKER_TASK_DONE: on_task_done(self, event->task); break;
    case WORKER_HOST_TRANSFER: worker_on_host_transfer(self, &event->message->host_transfer); break;
    case WORKER_DRAIN: on_drain(self); break;
    case WORKER_CORRUPT:
        MAP_EACH (entry, &self->jobs)
            snapshot_store_corrupt(self, entry->value);
        break;
    }
    advance(self);
    /* Short launches in a row report together. Nobody is idle meanwhile, since the next has already started. */
    out_effects->may_batch = ends_launch && self->running;
}

bool worker_is_connected(const worker_t *self) {
    return self->session != 0;
}

bool worker_is_draining(const worker_t *self) {
    return self->draining;
}

void worker_stop(worker_t *self, worker_effects_t *out_effects) {
    self->effects = out_effects;
    self->stopped = true;
    self->session = 0;
    forget_all(self);
    worker_plans_evict(self, 0);
    worker_traces_clear(self);
    worker_marks_clear(self);
}

void worker_destroy(worker_t **self) {
    if (!*self)
        return;
    assert((*self)->stopped && !(*self)->running && !(*self)->plans.count && !(*self)->mark_tasks);
    map_free(&(*self)->jobs);
    map_free(&(*self)->plans);
    map_free(&(*self)->traces);
    prober_destroy(&(*self)->prober);
    VEC_FREE(&(*self)->marks);
    free(*self);
    *self = NULL;
}
