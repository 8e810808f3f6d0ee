/* Workers that join, leave, and fall under suspicion.
 *
 * A worker has a name, which its operator chose, and a node, which is new for each process. A join with a known node is
 * the same process on a new connection, and one with only a known name is its successor. Either displaces the old
 * member at once, since a half-open connection would otherwise hold the name until its heartbeats ran out.
 *
 * When a member leaves, each job that it had a part in ends its epoch. No more is decided here: the scheduler places
 * the job again, and recovery finds what is left of its state.
 *
 * A worker that is here can be kept from jobs for a while:
 *
 *   quarantined   from all jobs: peers cannot reach it, it keeps dying, or an operator's job found wrong bits on it
 *   denied        from one job, which it has failed, or whose client found wrong bits on it
 *
 * Such evidence can be wrong, so a job that has state and no other worker takes the suspect all the same. */
#include <assert.h>

#include "coordinator/core/membership/private.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/schedule.h"

#define REPLACED_REMEMBERED 256
/* A worker that peers fail to reach twice in this time is left out for as long. */
#define SUSPICION_NS (30 * NS_PER_S)
#define FAULT_QUARANTINE_NS (600 * NS_PER_S)

/* With no other worker to take its state, a job whose client can save stays for as long as its workers do. */
static bool is_last_resort(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    VEC_EACH (other, &self->members)
        if (!(*other)->membership->draining || (*other)->membership->drain_is_revocable)
            return false;
    return job->open && job->open->spec.hears_cancel && map_get(&member->holds, job->id);
}

bool members_is_draining(const member_t *member) {
    return member->membership->draining;
}

bool members_is_quiet(const member_t *member) {
    return member->membership->is_quiet;
}

void members_on_quiet(member_t *member, bool is_quiet) {
    member->membership->is_quiet = is_quiet;
}

bool members_is_quarantined(const coordinator_t *self, const member_t *member) {
    return self->now_ns < MAX(member->membership->quarantined_until_ns, member->membership->crash_loop_until_ns);
}

bool members_available(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    bool is_denied =
        self->now_ns < job->membership->denied_until_ns && nodes_contain(&job->membership->denied, member->node);
    bool is_suspect = is_denied || members_is_quarantined(self, member);
    return (!member->membership->draining || jobs_is_cancelled(job) || is_last_resort(self, member, job)) &&
           (!is_suspect || shares_takes_any(job));
}

void members_hold(member_t *member, cluster_job_t *job) {
    map_put(&member->holds, job->id, job);
}

void members_forget_job(coordinator_t *self, const cluster_job_t *job) {
    VEC_EACH (member, &self->members)
        map_remove(&(*member)->holds, job->id);
}

void members_release(coordinator_t *self, member_t *member, cluster_job_t *job, uint64_t epoch) {
    if (map_remove(&member->holds, job->id))
        TELL(self, member, end, .stamp = {.job = job->id, .epoch = epoch});
    if (member->membership->draining)
        schedule_request(self);
}

static bool has_part_in(const member_t *member, const cluster_job_t *job) {
    return member->job == job || members_contain(&job->backups, member) || recovery_has_fenced(job, member);
}

/* A NULL `reason` is for shutting down. */
void members_remove(coordinator_t *self, member_t *member, const char *reason, bool is_silent) {
    assert(map_get(&self->members_by_node, member->node) == member);
    const char *name = member->identity->name;
    if (reason)
        observe_log(self, member->membership->draining ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, NULL, member,
                    "worker %s left: %s", name, reason);
    const char *line = arena_printf(&member->arena, "worker %s was lost (%s)", name, reason ? reason : "");
    if (reason && member->membership->draining && !member->holds.count)
        timeline_add(self, TIMELINE_worker_left, NULL, member, "worker %s has drained and left", name);
    else if (reason)
        timeline_add(self, TIMELINE_worker_lost, NULL, member, "%s", line);
    bool interrupts = false;
    VEC_EACH (job, &self->jobs)
        interrupts |= has_part_in(member, *job);
    bool is_flapping = interrupts && quarantine_on_loss(self, member);
    VEC_EACH (entry, &self->jobs) {
        cluster_job_t *job = *entry;
        if (member->job == job)
            jobs_restart_without(self, job, member, line, is_flapping || is_silent);
        else if (has_part_in(member, job))
            jobs_restart(self, job, line);
        recovery_on_leave(self, job, member, is_silent);
        jobs_on_leave(job, member);
        tracing_forget(job, member);
    }
    members_drop(&self->members, member);
    map_remove(&self->members_by_node, member->node);
    map_free(&member->holds);
    membership_worker_destroy(&member->membership);
    schedule_worker_destroy(&member->schedule);
    recovery_worker_destroy(&member->recovery);
    observe_worker_destroy(&member->observe);
    arena_clear(&member->arena);
    free(member);
    schedule_request(self);
}

void members_clear(coordinator_t *self) {
    assert(!self->jobs.count);
    while (self->members.count)
        members_remove(self, self->members.items[0], NULL, false);
    VEC_FREE(&self->members);
    map_free(&self->members_by_node);
}

void members_dismiss(coordinator_t *self, uint64_t session, const char *reason) {
    SEND(self->effects->outbox, session, dismiss, .reason = reason);
    coordinator_close(self, session, reason);
}

static const char *key_name(const coordinator_t *self, uint64_t session) {
    return ((const session_t *)map_get(&self->sessions, session))->user;
}

static const char *check_join(const coordinator_t *self, uint64_t session, const msg_join_t *join) {
    VEC_EACH (old, &self->members)
        if (((*old)->node == join->node || strcmp((*old)->identity->name, join->name) == 0) &&
            strcmp(key_name(self, (*old)->session), key_name(self, session)) != 0)
            return "a worker with another key has this name; stop it first, or choose another --name";
    VEC_EACH (node, &self->membership->replaced)
        if (*node == join->node)
            return "a newer worker has taken this name; give each worker its own with --name";
    if (self->members.count >= MAX_WORKERS)
        return "the cluster has as many workers as it can have";
    const char *const texts[] = {join->name, join->domain, join->kind};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strlen(texts[i]) > MAX_NAME_BYTES)
            return "a worker's name, domain or device kind is too long";
    return !join->node || !*join->name || join->jobs.count > MAX_JOBS ? "the worker's introduction is not valid" : NULL;
}

/* The same process on a new connection, or a new process under an old name whose link is half open. */
static void displace(coordinator_t *self, const msg_join_t *join) {
    for (size_t i = self->members.count; i-- > 0;) {
        member_t *old = self->members.items[i];
        if (old->node == join->node) {
            coordinator_close(self, old->session, "it connected again");
        } else if (strcmp(old->identity->name, join->name) == 0) {
            if (self->membership->replaced.count == REPLACED_REMEMBERED)
                VEC_REMOVE(&self->membership->replaced, 0, 1);
            VEC_PUSH(&self->membership->replaced, old->node);
            members_dismiss(self, old->session,
                            "a newer worker has taken this name; give each worker its own with --name");
        }
    }
}

void members_on_join(coordinator_t *self, uint64_t session, const msg_join_t *join) {
    const char *refusal = check_join(self, session, join);
    if (refusal) {
        members_dismiss(self, session, refusal);
        return;
    }
    displace(self, join);
    assert(!map_get(&self->members_by_node, join->node));
    member_t *member = NEW(member_t);
    member->node = join->node;
    member->session = session;
    member->membership = membership_worker_new();
    member->schedule = schedule_worker_new();
    member->recovery = recovery_worker_new();
    member->observe = observe_worker_new();
    member->membership->draining = join->draining;
    member->membership->joined_ns = self->now_ns;
    member->identity = message_clone(&member->arena, MSG_join, join);
    for (size_t i = 0; i < join->jobs.count; i++) {
        cluster_job_t *job = jobs_find_or_add(self, join->jobs.items[i]);
        if (job)
            members_hold(member, job);
    }
    VEC_EACH (job, &self->jobs)
        recovery_on_join(*job, member);
    ((session_t *)map_get(&self->sessions, session))->member = member;
    reach_on_join(self, member);
    VEC_PUSH(&self->members, member);
    map_put(&self->members_by_node, member->node, member);
    timeline_add(self, TIMELINE_worker_joined, NULL, member, "worker %s joined", join->name);
    schedule_request(self);
    observe_log(self, LOG_LEVEL_INFO, NULL, member, "worker %s joined: %s at %s", join->name, join->kind,
                join->address);
    quarantine_on_join(self, member);
}

void members_on_link_failure(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_failed_t *failed) {
    assert(job_is_under_way(job));
    member_t *suspect = map_get(&self->members_by_node, failed->node);
    text_t reason = {0};
    text_printf(&reason, "worker %s lost its link to ", member->identity->name);
    if (suspect)
        text_printf(&reason, "worker %s at %s", suspect->identity->name, suspect->identity->address);
    else
        text_puts(&reason, failed->node ? "a worker that has left" : "the client");
    text_printf(&reason, " (%s)", failed->error);
    if (suspect && suspect->membership->suspected_ns &&
        self->now_ns - suspect->membership->suspected_ns < SUSPICION_NS) {
        suspect->membership->quarantined_until_ns = self->now_ns + SUSPICION_NS;
        text_printf(&reason, "; %s is quarantined: check its --advertise", suspect->identity->name);
        timeline_add(self, TIMELINE_worker_set_aside, NULL, suspect, "worker %s is quarantined: peers cannot reach it",
                     suspect->identity->name);
    }
    if (suspect)
        suspect->membership->suspected_ns = self->now_ns;
    jobs_restart(self, job, reason.data);
    text_free(&reason);
}

void members_on_damage(coordinator_t *self, const member_t *member, cluster_job_t *job) {
    text_t reason = {0};
    text_printf(&reason, "a copy on worker %s no longer matched its checksum", member->identity->name);
    timeline_add(self, TIMELINE_copy_damaged, job, member, "%s", reason.data);
    TELL(self, job, damage, .stamp = job_stamp(job, 0), .reason = reason.data);
    jobs_restart(self, job, reason.data);
    text_free(&reason);
}

void members_deny(coordinator_t *self, cluster_job_t *job, uint64_t node) {
    if (self->now_ns >= job->membership->denied_until_ns)
        job->membership->denied.count = 0;
    if (!nodes_contain(&job->membership->denied, node))
        VEC_PUSH(&job->membership->denied, node);
    job->membership->denied_until_ns = self->now_ns + FAULT_QUARANTINE_NS;
}

/* We have only the client's word, so it counts for a while, and only against a worker of its own job. Only an
 * operator's word keeps other jobs off that worker too. */
void members_on_fault_report(coordinator_t *self, cluster_job_t *job, uint64_t node) {
    member_t *member = map_get(&self->members_by_node, node);
    if (!member || member->job != job || !members_available(self, member, job) || !shares_can_spare(self, job, member))
        return;
    bool for_all = ((const session_t *)map_get(&self->sessions, job->session))->is_operator;
    observe_log(self, LOG_LEVEL_WARNING, NULL, member, "worker %s had wrong bits, and is quarantined%s",
                member->identity->name, for_all ? "" : " for the job that found them");
    timeline_add(self, TIMELINE_wrong_bits, for_all ? NULL : job, member,
                 "worker %s had wrong bits, and is quarantined", member->identity->name);
    members_deny(self, job, node);
    if (for_all)
        member->membership->quarantined_until_ns = job->membership->denied_until_ns;
    schedule_request(self);
}
