/* The answer to `shoal status` and `shoal cancel`. */
#include <inttypes.h>

#include "coordinator/core/dispatch/dispatch.h"
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/observe/private.h"
#include "coordinator/core/schedule/schedule.h"

static const char *member_state(const coordinator_t *self, const member_t *member) {
    if (members_is_draining(member))
        return "draining";
    if (members_is_quarantined(self, member))
        return "set aside";
    return !member->job ? "idle" : member->observe->usage.busy ? "busy" : "assigned";
}

/* That is carried by the worker of this rank or a later one. Ranks rise with the devices. */
static size_t first_device(const cluster_job_t *job, size_t devices, size_t rank) {
    size_t low = 0;
    for (size_t high = devices; low < high;) {
        size_t middle = (low + high) / 2;
        if ((size_t)job->member_of[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static msg_worker_status_t describe_member(const coordinator_t *self, const member_t *member, arena_t *arena) {
    const msg_join_t *identity = member->identity;
    const cluster_job_t *job = member->job;
    size_t devices = job && job_is_under_way(job) ? job->open->spec.devices : 0;
    size_t first = first_device(job, devices, member->index);
    size_t count = first_device(job, devices, member->index + 1) - first;
    int64_t *carried = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        carried[i] = (int64_t)(first + i);
    bool paced = job && job->phase == JOB_RUNNING;
    return (msg_worker_status_t){.name = identity->name,
                                 .address = identity->address,
                                 .domain = identity->domain,
                                 .device = identity->kind,
                                 .fingerprint = identity->fingerprint,
                                 .state = member_state(self, member),
                                 .problem = reach_problem(member),
                                 .job = job ? job->id : 0,
                                 .logical_devices = {carried, count},
                                 .memory_limit_bytes = identity->memory_limit_bytes,
                                 .memory_used_bytes = member->observe->usage.used_bytes,
                                 .launches = member->observe->launches,
                                 .compute_ns = member->observe->compute_ns,
                                 .collective_ns = member->observe->collective_ns,
                                 .pace = paced ? member->observe->timing.pace : (msg_pace_t){},
                                 .lag_ns = paced ? member->observe->timing.lag_ns : 0};
}

/* What a running job's owner should know of its copies. */
static const char *describe_copies(const cluster_job_t *job, arena_t *arena, uint64_t *out_missing) {
    member_list_t all = members_concatenate(&job->members, &job->backups);
    size_t copies = job->open->spec.copies, count = MIN(all.count, shortage_copies(job));
    size_t domains = domains_count(&all, shortage_copies(job));
    VEC_FREE(&all);
    *out_missing = copies - domains;
    if (count < copies)
        return arena_printf(arena, "its state has %zu of %zu copies, for lack of workers with room", count, copies);
    return domains < copies ? arena_printf(arena, "its %zu copies span only %zu failure domain%s", copies, domains,
                                           domains == 1 ? "" : "s")
                            : "";
}

static void add_history(const coordinator_t *self, const cluster_job_t *job, bool curves, msg_job_status_t *status) {
    const job_history_t *history = &job->observe->history;
    bool running = job->phase == JOB_RUNNING;
    status->pace = running ? history->pace : (msg_pace_t){};
    status->state_ns = job->open ? self->now_ns - history->since_ns : 0;
    status->stalled_ns = running && stream_is_busy(job) ? self->now_ns - history->completed_ns : 0;
    status->recoveries = history->recoveries;
    status->recovering_ns = history->recovering_ns;
    status->total_steps = history->total_steps;
    status->loss_name = history->loss_name;
    status->loss = history->loss;
    if (history->checkpoint_age_ns)
        status->checkpoint_age_ns = history->checkpoint_age_ns + (self->now_ns - history->reported_ns);
    status->checkpoint_failures = history->checkpoint_failures;
    if (!curves)
        return;
    status->step_seconds.items = history->step_seconds.points.items;
    status->step_seconds.count = history->step_seconds.points.count;
    status->losses.items = history->losses.points.items;
    status->losses.count = history->losses.points.count;
}

msg_job_status_t status_of_job(const coordinator_t *self, const cluster_job_t *job, bool curves, arena_t *arena) {
    static const char *const states[] = {"detached", "waiting", "restoring", "restoring", "running", "restoring"};
    const char **workers = ARENA_ARRAY(arena, const char *, job->members.count);
    for (size_t i = 0; i < job->members.count; i++)
        workers[i] = job->members.items[i]->identity->name;
    msg_job_spec_t spec = job->open ? job->open->spec : (msg_job_spec_t){};
    msg_job_status_t status = {.job = job->id,
                               .name = spec.name,
                               .state = states[job->phase],
                               .reason = jobs_wait_reason(job),
                               .epoch = job->epoch,
                               .devices = spec.devices,
                               .workers = {workers, job->members.count},
                               .min_workers = spec.min_workers,
                               .launches = job->observe->launches,
                               .newest_launch = job->observe->newest_launch,
                               .step = job->observe->dispatched_step,
                               .user = job->user};
    if (job->open && job->phase == JOB_RUNNING)
        status.reason = describe_copies(job, arena, &status.missing_copies);
    add_history(self, job, curves, &status);
    return status;
}

/* All that a user is told of another's job: what explains a wait for workers. */
static msg_job_status_t outline_job(msg_job_status_t whole) {
    return (msg_job_status_t){.job = whole.job,
                              .state = whole.state,
                              .devices = whole.devices,
                              .workers = whole.workers,
                              .min_workers = whole.min_workers};
}

/* A NULL `asker` may see all. */
static bool may_see(const session_t *asker, const char *owner) {
    return !asker || asker->is_operator || (owner && strcmp(owner, asker->user) == 0);
}

static void add_timeline(const timeline_t *timeline, const session_t *asker, arena_t *arena,
                         msg_cluster_status_t *status) {
    msg_event_t *events = ARENA_ARRAY(arena, msg_event_t, timeline->events.count);
    msg_job_status_t *ended = ARENA_ARRAY(arena, msg_job_status_t, timeline->ended.count);
    status->events.items = events;
    status->ended_jobs.items = ended;
    VEC_EACH (event, &timeline->events)
        if (!event->job || may_see(asker, event->user))
            events[status->events.count++] = *event;
    VEC_EACH (job, &timeline->ended)
        if (may_see(asker, job->status->user))
            ended[status->ended_jobs.count++] = *job->status;
}

/* It points into the coordinator. */
static msg_cluster_status_t describe_cluster(const coordinator_t *self, const session_t *asker, bool history,
                                             arena_t *arena) {
    msg_worker_status_t *workers = ARENA_ARRAY(arena, msg_worker_status_t, self->members.count);
    msg_job_status_t *jobs = ARENA_ARRAY(arena, msg_job_status_t, self->jobs.count);
    for (size_t i = 0; i < self->members.count; i++) {
        workers[i] = describe_member(self, self->members.items[i], arena);
        workers[i].drain_refusal = may_see(asker, NULL) ? drain_refusal(self->members.items[i]) : NULL;
    }
    for (size_t i = 0, charted = 0; i < self->jobs.count; i++) {
        jobs[i] = status_of_job(self, self->jobs.items[i], history && charted < MAX_CHARTED_JOBS, arena);
        if (!may_see(asker, jobs[i].user))
            jobs[i] = outline_job(jobs[i]);
        charted += jobs[i].step_seconds.count || jobs[i].losses.count;
    }
    msg_cluster_status_t status = {
        .version = SHOAL_VERSION,
        .workers = {workers, self->members.count},
        .jobs = {jobs, self->jobs.count},
        .compiles = plans_compiles(self),
        .cache_hits = plans_cache_hits(self),
        .time_ms = coordinator_wall_ms(self),
        .started_ms = self->options.started_wall_ns / NS_PER_MS,
        .event_counts = {timeline_counts(&self->observe->timeline, arena), TIMELINE_KIND_COUNT}};
    if (history)
        add_timeline(&self->observe->timeline, asker, arena, &status);
    return status;
}

const msg_cluster_status_t *coordinator_describe(const coordinator_t *self, bool history, arena_t *arena) {
    msg_cluster_status_t status = describe_cluster(self, NULL, history, arena);
    return message_clone(arena, MSG_cluster_status, &status);
}

static shoal_status_t drain(coordinator_t *self, const session_t *session, const char *name) {
    if (session->is_operator)
        return drain_start(self, name);
    return status_hint(status_errorf(SHOAL_PERMISSION_DENIED,
                                     "draining a worker needs an operator's key, and \"%s\" is not one",
                                     label_printable(session->user).text),
                       "`shoal keys add NAME FOLDER --role operator` makes one");
}

static shoal_status_t cancel(coordinator_t *self, const session_t *session, uint64_t id, bool force) {
    cluster_job_t *job = map_get(&self->jobs_by_id, id);
    if (!job)
        return status_errorf(SHOAL_NOT_FOUND, "there is no job %016" PRIx64, id);
    if (!may_see(session, job->user))
        return status_errorf(SHOAL_PERMISSION_DENIED, "job %016" PRIx64 " was not opened with this key", id);
    jobs_cancel(self, job, force);
    return NULL;
}

void status_on_query(coordinator_t *self, uint64_t session, const msg_status_query_t *query) {
    const session_t *asker = map_get(&self->sessions, session);
    shoal_status_t status = query->cancel_job ? cancel(self, asker, query->cancel_job, query->force) : NULL;
    if (!status && *query->drain_worker)
        status = drain(self, asker, query->drain_worker);
    arena_t arena = {0};
    msg_cluster_status_t answer = describe_cluster(self, asker, query->history, &arena);
    answer.error_code = shoal_status_code(status);
    answer.error = shoal_status_message(status);
    message_encode(MSG_cluster_status, &answer, outbox_to(self->effects->outbox, session));
    shoal_status_free(status);
    arena_clear(&arena);
}
