/* The answer to `shoal status` and `shoal cancel`. */
#include <inttypes.h>

#include "coordinator/core/state.h"

static const char *member_state(const coordinator_t *self, const member_t *member) {
    if (member->draining)
        return "draining";
    if (self->now_ns < member->set_aside_until_ns)
        return "set aside";
    return !member->job ? "idle" : member->usage.busy ? "busy" : "assigned";
}

static msg_worker_status_t describe_member(const coordinator_t *self, const member_t *member, arena_t *arena) {
    const msg_join_t *identity = member->identity;
    const cluster_job_t *job = member->job;
    size_t devices = job && job->phase >= JOB_FENCING && job->phase <= JOB_RUNNING ? job->open->spec.devices : 0;
    size_t first = 0, count = 0;
    for (size_t device = 0; device < devices; device++)
        if ((size_t)job->member_of[device] == member->index && count++ == 0)
            first = device;
    int64_t *carried = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        carried[i] = (int64_t)(first + i);
    return (msg_worker_status_t){.name = identity->name,
                                 .address = identity->address,
                                 .domain = identity->domain,
                                 .device = identity->kind,
                                 .fingerprint = identity->fingerprint,
                                 .state = member_state(self, member),
                                 .job = job ? job->id : 0,
                                 .logical_devices = {carried, count},
                                 .memory_limit_bytes = identity->memory_limit_bytes,
                                 .memory_used_bytes = member->usage.used_bytes,
                                 .launches = member->launches,
                                 .compute_ns = member->compute_ns,
                                 .collective_ns = member->collective_ns};
}

/* What a running job's owner should know of its copies. */
static const char *describe_copies(const cluster_job_t *job, arena_t *arena) {
    size_t copies = job->open->spec.copies, count = 0;
    member_t **all = ARENA_ARRAY(arena, member_t *, job->members.count + job->keepers.count);
    VEC_EACH (member, &job->members)
        all[count++] = *member;
    VEC_EACH (member, &job->keepers)
        all[count++] = *member;
    size_t domains = copies_count_domains(all, count, copies);
    if (count < copies)
        return arena_printf(arena, "its state has %zu of %zu copies, for lack of workers", count, copies);
    return domains < copies ? arena_printf(arena, "its %zu copies span only %zu failure domain%s", copies, domains,
                                           domains == 1 ? "" : "s")
                            : "";
}

static msg_job_status_t describe_job(const cluster_job_t *job, arena_t *arena) {
    static const char *const states[] = {"detached", "waiting", "restoring", "restoring", "running", "restoring"};
    const char **workers = ARENA_ARRAY(arena, const char *, job->members.count);
    for (size_t i = 0; i < job->members.count; i++)
        workers[i] = job->members.items[i]->identity->name;
    msg_job_spec_t spec = job->open ? job->open->spec : (msg_job_spec_t){0};
    return (msg_job_status_t){.job = job->id,
                              .name = spec.name,
                              .state = states[job->phase],
                              .reason =
                                  job->open && job->phase == JOB_RUNNING ? describe_copies(job, arena) : job->reason,
                              .epoch = job->epoch,
                              .devices = spec.devices,
                              .workers = {workers, job->members.count},
                              .min_workers = spec.min_workers,
                              .launches = job->launches,
                              .newest_launch = job->newest_launch,
                              .step = job->step,
                              .user = job->user};
}

/* All that a user is told of another's job: what explains a wait for workers. */
static msg_job_status_t outline_job(msg_job_status_t whole) {
    return (msg_job_status_t){.job = whole.job,
                              .state = whole.state,
                              .devices = whole.devices,
                              .workers = whole.workers,
                              .min_workers = whole.min_workers};
}

static shoal_status_t drain(coordinator_t *self, const session_t *session, const char *name) {
    if (session->is_operator)
        return members_drain(self, name);
    return status_hint(status_errorf(SHOAL_PERMISSION_DENIED,
                                     "draining a worker needs an operator's key, and \"%s\" is not one",
                                     label_printable(session->user).text),
                       "`shoal keys add NAME FOLDER --role operator` makes one");
}

static shoal_status_t cancel(coordinator_t *self, const session_t *session, uint64_t id) {
    cluster_job_t *job = map_get(&self->jobs_by_id, id);
    if (!job)
        return status_errorf(SHOAL_NOT_FOUND, "there is no job %016" PRIx64, id);
    if (!session_commands(session, job))
        return status_errorf(SHOAL_PERMISSION_DENIED, "job %016" PRIx64 " was not opened with this key", id);
    jobs_end(self, job, status_errorf(SHOAL_CANCELLED, "the job was cancelled"));
    return NULL;
}

void status_on_query(coordinator_t *self, uint64_t session, const msg_status_query_t *query) {
    session_t *asker = map_get(&self->sessions, session);
    /* An answer is far larger than its question. */
    asker->queries = asker->queries_turn == self->turn ? asker->queries + 1 : 1;
    asker->queries_turn = self->turn;
    if (asker->queries > MAX_QUERIES_AT_ONCE) {
        coordinator_close(self, session, "status queries are past the limit; wait for each answer");
        return;
    }
    shoal_status_t status = query->cancel_job ? cancel(self, asker, query->cancel_job) : NULL;
    if (!status && *query->drain_worker)
        status = drain(self, asker, query->drain_worker);
    arena_t arena = {0};
    msg_worker_status_t *workers = ARENA_ARRAY(&arena, msg_worker_status_t, self->members.count);
    msg_job_status_t *jobs = ARENA_ARRAY(&arena, msg_job_status_t, self->jobs.count);
    for (size_t i = 0; i < self->members.count; i++)
        workers[i] = describe_member(self, self->members.items[i], &arena);
    for (size_t i = 0; i < self->jobs.count; i++) {
        jobs[i] = describe_job(self->jobs.items[i], &arena);
        if (!session_commands(asker, self->jobs.items[i]))
            jobs[i] = outline_job(jobs[i]);
    }
    SEND(self->effects->outbox, session, cluster_status, SHOAL_VERSION, {workers, self->members.count},
         {jobs, self->jobs.count}, self->compiles, self->cache_hits, shoal_status_code(status),
         shoal_status_message(status));
    shoal_status_free(status);
    arena_clear(&arena);
}
