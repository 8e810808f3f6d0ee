/* Bringing each job to its share of the cluster: placing those that wait, and asking those that run to move.
 *
 * The scheduler keeps no plan between passes. Each pass asks shares.c which workers every job should have, compares
 * that with what it has, and takes one step towards it. A running job whose share differs is asked to move. A waiting
 * job is placed once its workers are free, and is told why it waits until then.
 *
 * Say that A runs on four workers and B arrives. The first pass gives each two, asks A to move, and leaves B waiting.
 * A takes a snapshot and opens its next epoch. The next pass places A on two, which frees the others for B. If a worker
 * dies in between, nothing has to be undone: that pass just finds other shares. */
#include <assert.h>

#include "coordinator/core/membership/membership.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/private.h"

/* Deadlines (for missing state, for quarantined workers) are looked at this often. */
#define SCHEDULE_INTERVAL_NS (250 * NS_PER_MS)
/* Workers find a restarted coordinator within this time. */
#define REJOIN_NS (2 * NS_PER_S)

/* Workers that hold copies where the job's own are too few, or in too few failure domains. */
static member_list_t choose_backups(const coordinator_t *self, const cluster_job_t *job) {
    member_list_t chosen = {0}, available = {0}, with_copies = {0};
    VEC_EACH (member, &job->schedule->share.reservations)
        VEC_PUSH(&chosen, *member);
    VEC_EACH (member, &self->members) {
        if (!members_available(self, *member, job) ||
            ((*member)->schedule->reserved_for != job && !budget_can_back_up(self, *member, job)))
            continue;
        VEC_PUSH(&available, *member);
        if (map_get(&(*member)->holds, job->id))
            VEC_PUSH(&with_copies, *member);
    }
    candidates_t candidates = domains_candidates(available, shortage_copies(job));
    domains_spread(&candidates, &with_copies, 0, &chosen);
    VEC_FREE(&candidates.workers);
    VEC_FREE(&with_copies);
    VEC_REMOVE(&chosen, 0, job->schedule->share.reservations.count);
    return chosen;
}

/* A worker keeps the place that it had, so that the shards that it holds need not move. */
static void rank_members(cluster_job_t *job) {
    size_t count = job->schedule->share.reservations.count;
    wire_INTS previous = job->schedule->share.goes_back
                             ? (wire_INTS){(const int64_t *)job->schedule->proven.nodes.items, count}
                             : job->open->previous;
    VEC_EACH (member, &job->members)
        (*member)->job = NULL;
    VEC_RESERVE(&job->members, count);
    memset(job->members.items, 0, count * sizeof(member_t *));
    job->members.count = count;
    for (int pass = 0; pass < 2; pass++) {
        size_t empty = 0;
        VEC_EACH (member, &job->schedule->share.reservations) {
            size_t rank = count;
            for (size_t i = 0; pass == 0 && i < previous.count; i++)
                if ((uint64_t)previous.items[i] == (*member)->node)
                    rank = i * count / previous.count;
            while (pass == 1 && empty < count && job->members.items[empty])
                empty++;
            rank = pass == 1 ? empty : rank;
            if ((*member)->job != job && rank < count && !job->members.items[rank]) {
                job->members.items[rank] = *member;
                (*member)->job = job;
                (*member)->index = rank;
            }
        }
    }
    VEC_EACH (member, &job->members)
        assert(*member);
}

/* Neighbours share a worker, which can then reduce whole subtrees by itself. */
static void assign_devices(cluster_job_t *job) {
    assert(job->members.count >= 1 && job->members.count <= job->open->spec.devices);
    size_t devices = job->open->spec.devices;
    job->member_of = mem_resize(job->member_of, devices, sizeof *job->member_of);
    for (size_t device = 0; device < devices; device++)
        job->member_of[device] = (int64_t)(device * job->members.count / devices);
}

/* Names a worker that only its numerics keep from the job. */
static void explain_numerics(const coordinator_t *self, const cluster_job_t *job, text_t *reason) {
    const char *fingerprint = job->schedule->share.fingerprint;
    VEC_EACH (member, &self->members) {
        if (shares_suits(self, job, *member, NULL) && !shares_suits(self, job, *member, fingerprint)) {
            text_printf(reason, "; the job computes with \"%s\", and worker %s with \"%s\", which gives other bits",
                        label_printable(fingerprint).text, (*member)->identity->name,
                        label_printable((*member)->identity->fingerprint).text);
            return;
        }
    }
}

static void explain_too_few(const coordinator_t *self, const cluster_job_t *job, size_t suited, text_t *reason) {
    text_printf(reason, "%zu of %zu workers have joined", suited,
                job_has_started(job) ? 1 : shares_fewest_workers(job));
    size_t listed = 0;
    VEC_EACH (member, &self->members)
        if (shares_suits(self, job, *member, job->schedule->share.fingerprint) && listed++ < 16)
            text_printf(reason, "%s%s", listed == 1 ? ": " : ", ", (*member)->identity->name);
    if (suited < self->members.count)
        text_printf(reason, "; %zu more are draining, quarantined, or have other devices than the job's",
                    self->members.count - suited);
    explain_numerics(self, job, reason);
}

/* A job that has started is never timed out by other jobs: it waits until they make way. */
static void explain_wait(coordinator_t *self, cluster_job_t *job) {
    size_t suited = shares_count_suited(self, job, job->schedule->share.fingerprint);
    size_t needed = job_has_started(job) ? 1 : shares_fewest_workers(job);
    msg_waiting_t waiting = {};
    text_t reason = {0};
    if (suited < needed) {
        explain_too_few(self, job, suited, &reason);
    } else if (!job->schedule->share.reservations.count && !shares_could_meet_floor(self, job)) {
        text_printf(&reason, "the job has %s of state, and has run out of memory on the %zu worker%s that it can use",
                    label_bytes(job->schedule->footprint.total_bytes).text, suited, suited == 1 ? "" : "s");
    } else {
        needed = MAX(needed, job->schedule->share.least);
        text_printf(&reason, "the job needs %zu worker%s, and other jobs are using them", needed,
                    needed == 1 ? "" : "s");
        waiting.is_untimed = job_has_started(job);
    }
    waiting.reason = reason.data;
    jobs_wait(self, job, waiting);
    text_free(&reason);
}

/* Once we have placed a job, one of its workers that is absent has left, and is not late. */
static bool awaits_rejoin(const coordinator_t *self, const cluster_job_t *job) {
    if (job->member_of)
        return false;
    for (size_t i = 0; self->now_ns - self->options.started_ns < REJOIN_NS && i < job->open->previous.count; i++)
        if (!map_get(&self->members_by_node, job->open->previous.items[i]))
            return true;
    return false;
}

static void place_waiting(coordinator_t *self, cluster_job_t *job) {
    assert(job->phase == JOB_WAITING);
    const member_list_t *reservations = &job->schedule->share.reservations;
    job->schedule->is_stuck = !reservations->count || recovery_awaits_copies(job);
    bool explains = !awaits_rejoin(self, job) && !recovery_awaits_copies(job), ready = reservations->count && explains;
    VEC_EACH (member, reservations)
        ready &= (!(*member)->job || (*member)->job == job) && budget_is_clear(self, *member, job);
    if (!ready) {
        jobs_release(self, job);
        if (explains)
            explain_wait(self, job);
        return;
    }
    /* Answers to the handover may still come, and would pass for those of the restore. */
    if (handover_has_linked(job)) {
        jobs_restart(self, job, "its state was handed over");
        return;
    }
    self->schedule->changed |= job->members.count > reservations->count;
    shortage_on_placed(self, job);
    VEC_FREE(&job->backups);
    job->backups = choose_backups(self, job);
    rank_members(job);
    assign_devices(job);
    /* It had no others. They stay when the quarantine of one of them ends before that of the rest. */
    VEC_EACH (member, &job->members)
        quarantine_lift(*member);
    if (job->schedule->share.fingerprint && !job->schedule->fingerprint)
        job->schedule->fingerprint = mem_strdup(job->schedule->share.fingerprint);
    recovery_start(self, job);
}

/* A worker that comes back has what it held before. An idle job takes no snapshot that would clear it away. */
static void release_stale_copies(coordinator_t *self, cluster_job_t *job) {
    VEC_EACH (entry, &self->members) {
        member_t *member = *entry;
        bool is_in_the_way =
            members_is_draining(member) || (member->schedule->reserved_for && member->schedule->reserved_for != job);
        if (is_in_the_way && member->job != job && map_get(&member->holds, job->id) &&
            !members_contain(&job->backups, member))
            members_release(self, member, job, job->epoch);
    }
}

static size_t protection(const cluster_job_t *job, const member_list_t *backups) {
    size_t copies = shortage_copies(job);
    member_list_t all = members_concatenate(&job->members, backups);
    size_t score = domains_protection(&all, copies);
    VEC_FREE(&all);
    return score;
}

static void warn_of_leaving(coordinator_t *self, cluster_job_t *job) {
    const member_t *member = job->members.items[0];
    bool is_leaving =
        members_is_draining(member) && members_available(self, member, job) && !job->schedule->is_cancelled;
    if (is_leaving && !job->schedule->has_sent_last_call)
        TELL(self, job, last_call);
    job->schedule->has_sent_last_call = is_leaving;
}

static void review_running(coordinator_t *self, cluster_job_t *job) {
    assert(job->phase == JOB_RUNNING && job->members.count);
    warn_of_leaving(self, job);
    release_stale_copies(self, job);
    text_t reason = {0};
    bool same = job->schedule->share.reservations.count == job->members.count;
    VEC_EACH (member, &job->members)
        same &= (*member)->schedule->reserved_for == job;
    VEC_EACH (member, &self->members)
        if (members_is_draining(*member) && !members_available(self, *member, job) && !reason.size &&
            ((*member)->job == job || members_contain(&job->backups, *member)))
            text_printf(&reason, "worker %s is draining", (*member)->identity->name);
    VEC_EACH (member, &job->members)
        if (!reason.size && !members_available(self, *member, job))
            text_printf(&reason, "worker %s is quarantined", (*member)->identity->name);
    if (!reason.size && !same)
        text_printf(&reason, "its share of the cluster goes from %zu to %zu workers", job->members.count,
                    job->schedule->share.reservations.count);
    VEC_EACH (backup, &job->backups)
        if (!reason.size && !budget_can_back_up(self, *backup, job))
            text_printf(&reason, "worker %s has no room for a copy of its state", (*backup)->identity->name);
    if (!reason.size) {
        member_list_t backups = choose_backups(self, job);
        if (protection(job, &backups) > protection(job, &job->backups))
            text_puts(&reason, "a new worker can hold a copy of its state");
        VEC_FREE(&backups);
    }
    if (reason.size)
        jobs_move(self, job, reason.data);
    text_free(&reason);
}

void schedule_request(coordinator_t *self) {
    self->schedule->changed = true;
}

bool schedule_on_tick(coordinator_t *self) {
    bool is_due = self->schedule->changed || self->now_ns - self->schedule->scheduled_ns >= SCHEDULE_INTERVAL_NS;
    if (is_due)
        self->schedule->scheduled_ns = self->now_ns;
    return is_due;
}

void schedule_jobs(coordinator_t *self) {
    VEC_EACH (job, &self->jobs) {
        if ((*job)->phase != JOB_DETACHED) {
            footprint_review(self, *job);
            shortage_review(self, *job);
        }
    }
    do {
        shares_reserve(self);
        bool is_outdated = self->schedule->changed = drain_review(self);
        VEC_EACH (job, &self->jobs) {
            if (!is_outdated && (*job)->phase == JOB_WAITING)
                place_waiting(self, *job);
            else if (!is_outdated && (*job)->phase == JOB_RUNNING)
                review_running(self, *job);
        }
        shares_clear(self);
    } while (self->schedule->changed);
    standby_review(self);
    drain_finish(self);
}
