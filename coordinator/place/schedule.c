/* Which workers each job gets.
 *
 * Jobs claim workers in rounds: first the least that each can run on, those that have it before those that wait, then
 * one at a time for whoever has fewest. A job claims its own workers first, so a settled cluster stays as it is. */
#include <inttypes.h>

#include "coordinator/core/state.h"

/* Workers find a restarted coordinator within this time. */
#define REJOIN_NS (2 * NS_PER_S)

static size_t most_workers(const cluster_job_t *job) {
    return MIN(job->open->spec.devices, job->open->spec.max_workers);
}

static size_t fewest_workers(const cluster_job_t *job) {
    return MIN(job->open->spec.min_workers, most_workers(job));
}

/* `fingerprint` may be NULL, for any. */
static bool suits(const coordinator_t *self, const cluster_job_t *job, const member_t *member, const char *fingerprint,
                  uint64_t bytes) {
    const msg_join_t *identity = member->identity;
    const char *kind = job->open->spec.kind;
    return members_available(self, member, job) && (!*kind || strcmp(kind, identity->kind) == 0) &&
           (!fingerprint || strcmp(fingerprint, identity->fingerprint) == 0) &&
           (!identity->memory_limit_bytes || identity->memory_limit_bytes >= bytes);
}

static size_t count_suited(const coordinator_t *self, const cluster_job_t *job, const char *fingerprint,
                           uint64_t bytes) {
    size_t count = 0;
    VEC_EACH (member, &self->members)
        count += suits(self, job, *member, fingerprint, bytes);
    return count;
}

/* The numerics that the job has run with, or else those that most workers have; idle ones count double. */
static const char *fingerprint_for(const coordinator_t *self, const cluster_job_t *job) {
    if (job->open->spec.mixed_numerics)
        return NULL;
    const char *best = job->fingerprint;
    size_t best_score = 0;
    for (size_t i = 0; !job->fingerprint && i < self->members.count; i++) {
        const char *fingerprint = self->members.items[i]->identity->fingerprint;
        if (best && strcmp(best, fingerprint) == 0)
            continue;
        size_t score = 0;
        VEC_EACH (member, &self->members)
            score += suits(self, job, *member, fingerprint, 0) ? 1 + !(*member)->job : 0;
        if (score > best_score) {
            best = fingerprint;
            best_score = score;
        }
    }
    return best;
}

/* The fewest workers that the job fits on, or 0 if the cluster has no such share. */
static size_t least_share(const coordinator_t *self, const cluster_job_t *job, const char *fingerprint,
                          msg_need_t need) {
    size_t most = MIN(most_workers(job), self->members.count);
    for (size_t workers = fewest_workers(job); workers <= most; workers++)
        if (count_suited(self, job, fingerprint, room_to_compute(job, need, workers)) >= workers)
            return workers;
    return 0;
}

static void describe_memory(const coordinator_t *self, const cluster_job_t *job, msg_need_t need, text_t *out_text) {
    const char *fingerprint = fingerprint_for(self, job);
    size_t workers = MAX(1, MIN(most_workers(job), count_suited(self, job, fingerprint, 0)));
    uint64_t largest = 0;
    VEC_EACH (member, &self->members)
        if (suits(self, job, *member, fingerprint, 0))
            largest = MAX(largest, (*member)->identity->memory_limit_bytes);
    text_printf(out_text,
                "the job needs %s on each of %zu worker%s, with its snapshots and `copies: %" PRIu64
                "`, and the largest has %s free",
                label_bytes(room_to_compute(job, need, workers)).text, workers, workers == 1 ? "" : "s",
                job->open->spec.copies, label_bytes(largest).text);
}

shoal_status_t schedule_check_need(const coordinator_t *self, const cluster_job_t *job, msg_need_t need) {
    const char *fingerprint = fingerprint_for(self, job);
    if (job->phase != JOB_RUNNING || least_share(self, job, fingerprint, need) ||
        count_suited(self, job, fingerprint, 0) < fewest_workers(job))
        return NULL;
    text_t text = {0};
    describe_memory(self, job, need, &text);
    shoal_status_t status = shoal_status_new(SHOAL_RESOURCE_EXHAUSTED, text.data);
    text_free(&text);
    return status;
}

member_t *schedule_find_spare(const coordinator_t *self, const member_t *member) {
    const cluster_job_t *job = member->job;
    const char *fingerprint = fingerprint_for(self, job);
    uint64_t bytes = room_to_compute(job, job->need, job->members.count);
    member_t *best = NULL;
    VEC_EACH (spare, &self->members)
        if (!(*spare)->job && !(*spare)->is_quiet && !(*spare)->holds.count &&
            suits(self, job, *spare, fingerprint, bytes) &&
            (!best || (share_domain(best, member) && !share_domain(*spare, member))))
            best = *spare;
    return best;
}

typedef enum { PREFER_OWN, PREFER_HOLDER, PREFER_IDLE, PREFER_QUIET, PREFER_ANY, PREFERENCES } preference_t;

static preference_t preference(const cluster_job_t *job, const member_t *member) {
    if (member->job)
        return member->job == job ? PREFER_OWN : PREFER_ANY;
    if (member->is_quiet)
        return PREFER_QUIET;
    return map_get(&member->holds, job->id) ? PREFER_HOLDER : PREFER_IDLE;
}

/* The search goes through the workers once for each preference, and resumes where it stopped: what it has passed is
 * taken or unsuited. */
static bool claim_one(coordinator_t *self, cluster_job_t *job, const char *fingerprint) {
    uint64_t bytes = room_to_compute(job, job->need, job->least_claims);
    size_t count = self->members.count;
    for (; job->claim_cursor < PREFERENCES * count; job->claim_cursor++) {
        member_t *member = self->members.items[job->claim_cursor % count];
        if (!member->claim && preference(job, member) == job->claim_cursor / count &&
            suits(self, job, member, fingerprint, bytes)) {
            member->claim = job;
            VEC_PUSH(&job->claims, member);
            return true;
        }
    }
    return false;
}

static void drop_claims(cluster_job_t *job) {
    VEC_EACH (member, &job->claims)
        (*member)->claim = NULL;
    job->claims.count = job->claim_cursor = 0;
}

typedef struct {
    cluster_job_t *job;
    const char *fingerprint;
    bool full;
} bid_t;

typedef VEC(bid_t) bid_list_t;

static bool claim_least(coordinator_t *self, const bid_t *bid) {
    cluster_job_t *job = bid->job;
    while (job->claims.count < job->least_claims && claim_one(self, job, bid->fingerprint))
        ;
    if (job->claims.count < job->least_claims)
        drop_claims(job);
    return job->claims.count;
}

static void claim_all(coordinator_t *self, bid_list_t *bids) {
    VEC_EACH (bid, bids)
        if (bid->job->members.count >= bid->job->least_claims)
            claim_least(self, bid);
    /* A job that the cluster could hold is not overtaken by later ones that want the same workers. */
    const bid_t *blocked = NULL;
    VEC_EACH (bid, bids) {
        bool behind =
            blocked && !bid->job->members.count &&
            (!blocked->fingerprint || !bid->fingerprint || strcmp(blocked->fingerprint, bid->fingerprint) == 0);
        if (!behind && bid->job->least_claims && !claim_least(self, bid) && !blocked)
            blocked = bid;
    }
    for (;;) {
        bid_t *poorest = NULL;
        VEC_EACH (bid, bids) {
            size_t count = bid->job->claims.count;
            if (count && !bid->full && count < most_workers(bid->job) &&
                (!poorest || count < poorest->job->claims.count))
                poorest = bid;
        }
        if (!poorest)
            return;
        poorest->full = !claim_one(self, poorest->job, poorest->fingerprint);
    }
}

/* Workers that hold copies where the job's own are too few, or in too few failure domains. */
static member_list_t choose_keepers(const coordinator_t *self, const cluster_job_t *job) {
    member_list_t chosen = {0}, available = {0}, holders = {0};
    VEC_EACH (member, &job->claims)
        VEC_PUSH(&chosen, *member);
    VEC_EACH (member, &self->members) {
        if (!members_available(self, *member, job) || ((*member)->claim != job && !room_can_keep(*member, job)))
            continue;
        VEC_PUSH(&available, *member);
        if (map_get(&(*member)->holds, job->id))
            VEC_PUSH(&holders, *member);
    }
    candidates_t candidates = domains_survey(available, job->open->spec.copies);
    domains_spread(&candidates, &holders, 0, &chosen);
    VEC_FREE(&candidates.workers);
    VEC_FREE(&holders);
    VEC_REMOVE(&chosen, 0, job->claims.count);
    return chosen;
}

/* A worker keeps the place that it had, so that the shards that it holds need not move. */
static void seat_members(cluster_job_t *job) {
    size_t count = job->claims.count;
    wire_INTS previous = job->open->previous;
    VEC_EACH (member, &job->members)
        (*member)->job = NULL;
    VEC_RESERVE(&job->members, count);
    memset(job->members.items, 0, count * sizeof(member_t *));
    job->members.count = count;
    for (int pass = 0; pass < 2; pass++) {
        size_t empty = 0;
        VEC_EACH (member, &job->claims) {
            size_t seat = count;
            for (size_t i = 0; pass == 0 && i < previous.count; i++)
                if ((uint64_t)previous.items[i] == (*member)->node)
                    seat = i * count / previous.count;
            while (pass == 1 && empty < count && job->members.items[empty])
                empty++;
            seat = pass == 1 ? empty : seat;
            if ((*member)->job != job && seat < count && !job->members.items[seat]) {
                job->members.items[seat] = *member;
                (*member)->job = job;
                (*member)->index = seat;
            }
        }
    }
}

/* Names a worker that only its numerics keep from the job. */
static void explain_numerics(const coordinator_t *self, const bid_t *bid, text_t *reason) {
    VEC_EACH (member, &self->members) {
        if (suits(self, bid->job, *member, NULL, 0) && !suits(self, bid->job, *member, bid->fingerprint, 0)) {
            text_printf(reason, "; the job computes with \"%s\", and worker %s with \"%s\", which gives other bits",
                        label_printable(bid->fingerprint).text, (*member)->identity->name,
                        label_printable((*member)->identity->fingerprint).text);
            return;
        }
    }
}

static void explain_wait(coordinator_t *self, const bid_t *bid) {
    cluster_job_t *job = bid->job;
    size_t suited = count_suited(self, job, bid->fingerprint, 0);
    text_t reason = {0};
    if (suited < fewest_workers(job)) {
        text_printf(&reason, "%zu of %zu workers have joined", suited, fewest_workers(job));
        size_t listed = 0;
        VEC_EACH (member, &self->members)
            if (suits(self, job, *member, bid->fingerprint, 0) && listed++ < 16)
                text_printf(&reason, "%s%s", listed == 1 ? ": " : ", ", (*member)->identity->name);
        if (suited < self->members.count)
            text_printf(&reason, "; %zu more are draining, set aside, or have other devices than the job's",
                        self->members.count - suited);
        explain_numerics(self, bid, &reason);
    } else if (!job->least_claims) {
        describe_memory(self, job, job->need, &reason);
    } else {
        text_printf(&reason, "the job needs %zu worker%s, and other jobs are using them", job->least_claims,
                    job->least_claims == 1 ? "" : "s");
    }
    jobs_wait(self, job, reason.data);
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

static void place_waiting(coordinator_t *self, const bid_t *bid) {
    cluster_job_t *job = bid->job;
    bool ready = job->claims.count && !awaits_rejoin(self, job);
    VEC_EACH (member, &job->claims)
        ready &= (!(*member)->job || (*member)->job == job) && room_is_clear(*member, job);
    if (!ready) {
        jobs_release(self, job);
        if (!awaits_rejoin(self, job))
            explain_wait(self, bid);
        return;
    }
    self->changed |= job->members.count > job->claims.count;
    VEC_FREE(&job->keepers);
    job->keepers = choose_keepers(self, job);
    seat_members(job);
    if (bid->fingerprint && !job->fingerprint)
        job->fingerprint = mem_strdup(bid->fingerprint);
    recovery_start(self, job);
}

static size_t protection(const cluster_job_t *job, const member_list_t *keepers) {
    size_t copies = job->open->spec.copies;
    member_list_t all = members_concatenate(&job->members, keepers);
    size_t score = domains_protection(&all, copies);
    VEC_FREE(&all);
    return score;
}

static void review_running(coordinator_t *self, cluster_job_t *job) {
    text_t reason = {0};
    bool same = job->claims.count == job->members.count;
    VEC_EACH (member, &job->members)
        same &= (*member)->claim == job;
    VEC_EACH (member, &self->members)
        if ((*member)->draining && !reason.size && ((*member)->job == job || members_contain(&job->keepers, *member)))
            text_printf(&reason, "worker %s is draining", (*member)->identity->name);
    VEC_EACH (member, &job->members)
        if (!reason.size && !members_available(self, *member, job))
            text_printf(&reason, "worker %s is set aside", (*member)->identity->name);
    if (!reason.size && !same)
        text_printf(&reason, "its share of the cluster goes from %zu to %zu workers", job->members.count,
                    job->claims.count);
    VEC_EACH (keeper, &job->keepers)
        if (!reason.size && !room_can_keep(*keeper, job))
            text_printf(&reason, "worker %s has no room for a copy of its state", (*keeper)->identity->name);
    if (!reason.size) {
        member_list_t keepers = choose_keepers(self, job);
        if (protection(job, &keepers) > protection(job, &job->keepers))
            text_puts(&reason, "a new worker can hold a copy of its state");
        VEC_FREE(&keepers);
    }
    if (reason.size)
        jobs_move(self, job, reason.data);
    text_free(&reason);
}

void schedule_jobs(coordinator_t *self) {
    do {
        self->changed = false;
        bid_list_t bids = {0};
        VEC_EACH (job, &self->jobs) {
            if ((*job)->phase == JOB_DETACHED)
                continue;
            const char *fingerprint = fingerprint_for(self, *job);
            (*job)->least_claims = least_share(self, *job, fingerprint, (*job)->need);
            VEC_PUSH(&bids, (bid_t){*job, fingerprint, false});
        }
        claim_all(self, &bids);
        VEC_EACH (bid, &bids) {
            if (bid->job->phase == JOB_WAITING)
                place_waiting(self, bid);
            else if (bid->job->phase == JOB_RUNNING)
                review_running(self, bid->job);
        }
        VEC_EACH (bid, &bids)
            drop_claims(bid->job);
        VEC_FREE(&bids);
    } while (self->changed);
    standby_review(self);
}
