/* Which workers each job should have.
 *
 * Jobs reserve workers in rounds, the older job first in each:
 *   1. A job that has workers keeps the least that it needs of them. One that has run out of memory may take any.
 *   2. Jobs that have started, and lack something, take the best that is left. No estimate turns them away.
 *   3. New jobs take the least that they can start on.
 *   4. The rest go one at a time to whoever has fewest.
 * A job reserves its own workers first, so a settled cluster stays as it is. */
#include <assert.h>
#include <inttypes.h>

#include "coordinator/core/membership/membership.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/private.h"

static size_t most_workers(const cluster_job_t *job) {
    return MIN(job->open->spec.devices, job->open->spec.max_workers);
}

size_t shares_fewest_workers(const cluster_job_t *job) {
    return MIN(job->open->spec.min_workers, most_workers(job));
}

bool shares_suits(const coordinator_t *self, const cluster_job_t *job, const member_t *member,
                  const char *fingerprint) {
    const msg_join_t *identity = member->identity;
    const char *kind = job->open->spec.kind;
    return members_available(self, member, job) && (!*kind || strcmp(kind, identity->kind) == 0) &&
           (!fingerprint || strcmp(fingerprint, identity->fingerprint) == 0);
}

size_t shares_count_suited(const coordinator_t *self, const cluster_job_t *job, const char *fingerprint) {
    size_t count = 0;
    VEC_EACH (member, &self->members)
        count += shares_suits(self, job, *member, fingerprint);
    return count;
}

/* The numerics that the job has run with. A new one takes those that most workers have; idle ones count double. */
static const char *choose_fingerprint(const coordinator_t *self, const cluster_job_t *job) {
    if (job->open->spec.mixed_numerics)
        return NULL;
    const char *best = job->schedule->fingerprint;
    size_t best_score = 0;
    for (size_t i = 0; !job->schedule->fingerprint && i < self->members.count; i++) {
        const char *fingerprint = self->members.items[i]->identity->fingerprint;
        if (best && strcmp(best, fingerprint) == 0)
            continue;
        size_t score = 0;
        VEC_EACH (member, &self->members)
            score += shares_suits(self, job, *member, fingerprint) ? 1 + !(*member)->job : 0;
        if (score > best_score) {
            best = fingerprint;
            best_score = score;
        }
    }
    return best;
}

/* What each of some workers offers a job, the most first, and no more of them than it can use. So the job fits on n
 * workers if items[n - 1] is enough. */
typedef VEC(uint64_t) offers_t;

typedef enum { AMONG_OWN, AMONG_UNRESERVED, AMONG_ALL, AMONG_ALL_IF_EMPTY } among_t;

/* `except` may be NULL. */
static offers_t collect_offers(const coordinator_t *self, const cluster_job_t *job, among_t among,
                               const member_t *except) {
    const char *fingerprint = choose_fingerprint(self, job);
    offers_t offers = {0};
    VEC_EACH (entry, among == AMONG_OWN ? &job->members : &self->members) {
        const member_t *member = *entry;
        bool is_taken =
            among <= AMONG_UNRESERVED && member->schedule->reserved_for && member->schedule->reserved_for != job;
        if (member != except && !is_taken && shares_suits(self, job, member, fingerprint))
            VEC_PUSH(&offers, among == AMONG_ALL_IF_EMPTY ? budget_of(member) : budget_offered(self, member, job));
    }
    bytes_sort_falling(offers.items, offers.count);
    offers.count = MIN(offers.count, most_workers(job));
    return offers;
}

static bool fits(const cluster_job_t *job, const offers_t *offers, size_t workers) {
    assert(workers >= 1 && workers <= offers->count);
    return offers->items[workers - 1] >= budget_required_to_compute(job, workers);
}

static bool meets_floor(const cluster_job_t *job, const offers_t *offers, size_t workers) {
    assert(workers >= 1 && workers <= offers->count);
    return offers->items[workers - 1] >= budget_required_for_floor(job, workers);
}

/* These three return a number of workers, or 0 if there is none. */
static size_t fewest_that_fit(const cluster_job_t *job, const offers_t *offers, size_t from) {
    for (size_t workers = MAX(from, 1); workers <= offers->count; workers++)
        if (fits(job, offers, workers))
            return workers;
    return 0;
}

static size_t most_that_fit(const cluster_job_t *job, const offers_t *offers) {
    size_t workers = offers->count;
    while (workers && !fits(job, offers, workers))
        workers--;
    return workers;
}

/* Where none fits: what comes nearest, and among equals the number that the job has. */
static size_t roomiest(const cluster_job_t *job, const offers_t *offers) {
    size_t best = 0;
    double best_score = 0;
    for (size_t workers = 1; workers <= offers->count; workers++) {
        double score = meets_floor(job, offers, workers) +
                       (double)offers->items[workers - 1] / (double)budget_required_to_compute(job, workers);
        if (!best || score > best_score || (score == best_score && best != job->members.count)) {
            best = workers;
            best_score = score;
        }
    }
    return best;
}

typedef enum { PREFER_OWN, PREFER_WITH_COPIES, PREFER_IDLE, PREFER_QUIET, PREFER_ANY, PREFERENCES } worker_preference_t;

static worker_preference_t preference(const cluster_job_t *job, const member_t *member) {
    if (member->job)
        return member->job == job ? PREFER_OWN : PREFER_ANY;
    if (members_is_quiet(member))
        return PREFER_QUIET;
    return map_get(&member->holds, job->id) ? PREFER_WITH_COPIES : PREFER_IDLE;
}

/* The search goes through the workers once for each preference, and resumes where it stopped: what it has passed is
 * taken or unsuited. */
static bool reserve_one(coordinator_t *self, cluster_job_t *job) {
    share_t *share = &job->schedule->share;
    size_t count = self->members.count;
    for (; share->cursor < PREFERENCES * count; share->cursor++) {
        member_t *member = self->members.items[share->cursor % count];
        if (!member->schedule->reserved_for && preference(job, member) == share->cursor / count &&
            shares_suits(self, job, member, share->fingerprint) && budget_offered(self, member, job) >= share->bytes) {
            member->schedule->reserved_for = job;
            VEC_PUSH(&share->reservations, member);
            return true;
        }
    }
    return false;
}

static void drop_reservations(cluster_job_t *job) {
    share_t *share = &job->schedule->share;
    VEC_EACH (member, &share->reservations)
        (*member)->schedule->reserved_for = NULL;
    share->reservations.count = share->cursor = share->least = 0;
    share->goes_back = false;
}

/* In place of the reservations that it had. */
static void reserve(coordinator_t *self, cluster_job_t *job, const offers_t *offers, size_t workers) {
    share_t *share = &job->schedule->share;
    drop_reservations(job);
    share->is_full = !workers || !fits(job, offers, workers);
    share->bytes = workers ? MIN(budget_required_to_compute(job, workers), offers->items[workers - 1]) : 0;
    share->least = workers;
    while (share->reservations.count < workers && reserve_one(self, job))
        ;
    assert(share->reservations.count == workers);
}

/* For every other try after a wait. Estimates and floors take all of a job's devices to be alike, and this placement is
 * known to do. */
static bool reserve_proven(coordinator_t *self, cluster_job_t *job) {
    drop_reservations(job);
    VEC_EACH (node, &job->schedule->proven.nodes) {
        member_t *member = map_get(&self->members_by_node, *node);
        if (!member || member->schedule->reserved_for ||
            !shares_suits(self, job, member, job->schedule->share.fingerprint))
            return false;
        member->schedule->reserved_for = job;
        VEC_PUSH(&job->schedule->share.reservations, member);
    }
    job->schedule->share.least = job->schedule->share.reservations.count;
    return job->schedule->share.goes_back = job->schedule->share.is_full = job->schedule->share.least;
}

/* `min_workers` is what a job that has started would like, and the best that is left may be fewer. */
static bool reserve_best(coordinator_t *self, cluster_job_t *job) {
    offers_t offers = collect_offers(self, job, AMONG_UNRESERVED, NULL);
    size_t workers = fewest_that_fit(job, &offers, shares_fewest_workers(job));
    workers = workers ? workers : most_that_fit(job, &offers);
    workers = workers ? workers : roomiest(job, &offers);
    bool is_enough = workers && meets_floor(job, &offers, workers);
    bool may_try = is_enough || self->now_ns >= job->schedule->shortage.retry_ns;
    bool goes_back =
        may_try && job->schedule->shortage.waits % 2 && (!is_enough || job->schedule->shortage.failure.repeats);
    if (!goes_back || !reserve_proven(self, job))
        reserve(self, job, &offers, may_try ? workers : 0);
    VEC_FREE(&offers);
    return is_enough;
}

static void reserve_own(coordinator_t *self, cluster_job_t *job) {
    if (job->schedule->shortage.floor_bytes && (job->schedule->share.is_settled = reserve_best(self, job)))
        return;
    offers_t offers = collect_offers(self, job, AMONG_OWN, NULL);
    size_t workers = fewest_that_fit(job, &offers, shares_fewest_workers(job));
    job->schedule->share.is_settled = workers;
    reserve(self, job, &offers, workers ? workers : offers.count);
    VEC_FREE(&offers);
}

static size_t fewest_to_start(const coordinator_t *self, const cluster_job_t *job, among_t among,
                              offers_t *out_offers) {
    *out_offers = collect_offers(self, job, among, NULL);
    return fewest_that_fit(job, out_offers, shares_fewest_workers(job));
}

/* A job that the cluster could hold is not overtaken by later ones that want the same workers. Nor is one that waits
 * for the room that it has just lost. */
static void reserve_for_new_jobs(coordinator_t *self) {
    const share_t *blocked = NULL;
    VEC_EACH (entry, &self->jobs) {
        cluster_job_t *job = *entry;
        if (job->phase == JOB_DETACHED || job->schedule->share.reservations.count)
            continue;
        const char *fingerprint = job->schedule->share.fingerprint;
        if (blocked && (!blocked->fingerprint || !fingerprint || strcmp(blocked->fingerprint, fingerprint) == 0))
            continue;
        bool blocks = shortage_may_pass(self, job);
        if (!job_has_started(job)) {
            offers_t offers;
            size_t workers = fewest_to_start(self, job, AMONG_UNRESERVED, &offers);
            reserve(self, job, &offers, workers);
            VEC_FREE(&offers);
            blocks = !workers && fewest_to_start(self, job, AMONG_ALL, &offers);
            VEC_FREE(&offers);
        }
        blocked = blocked || !blocks ? blocked : &job->schedule->share;
    }
}

/* Small workers are of use only if there are enough of them, which shows once the others have had their turns. */
static void drop_reservations_that_do_not_fit(const coordinator_t *self, cluster_job_t *job) {
    member_list_t *reservations = &job->schedule->share.reservations;
    while (reservations->count > job->schedule->share.least && budget_fit(self, job, reservations) < 1) {
        size_t smallest = job->schedule->share.least;
        for (size_t i = smallest; i < reservations->count; i++)
            if (budget_offered(self, reservations->items[i], job) <=
                budget_offered(self, reservations->items[smallest], job))
                smallest = i;
        reservations->items[smallest]->schedule->reserved_for = NULL;
        VEC_REMOVE(reservations, smallest, 1);
    }
}

static void reserve_remaining(coordinator_t *self) {
    VEC_EACH (job, &self->jobs) {
        share_t *share = &(*job)->schedule->share;
        if (!share->reservations.count || share->is_full)
            continue;
        offers_t offers = collect_offers(self, *job, AMONG_UNRESERVED, NULL);
        share->bytes = budget_required_to_compute(*job, most_that_fit(*job, &offers));
        share->cursor = 0;
        VEC_FREE(&offers);
    }
    for (;;) {
        cluster_job_t *poorest = NULL;
        VEC_EACH (job, &self->jobs) {
            size_t count = (*job)->schedule->share.reservations.count;
            if (count && !(*job)->schedule->share.is_full && count < most_workers(*job) &&
                (!poorest || count < poorest->schedule->share.reservations.count))
                poorest = *job;
        }
        if (!poorest)
            break;
        poorest->schedule->share.is_full = !reserve_one(self, poorest);
    }
    VEC_EACH (job, &self->jobs)
        drop_reservations_that_do_not_fit(self, *job);
}

static void reserve_in_rounds(coordinator_t *self) {
    VEC_EACH (entry, &self->jobs) {
        cluster_job_t *job = *entry;
        job->schedule->share.is_settled = job->phase == JOB_DETACHED || !job_has_started(job);
        if (job->phase == JOB_DETACHED)
            continue;
        job->schedule->takes_any = false;
        job->schedule->takes_any =
            job_has_started(job) &&
            (job->schedule->shortage.waits || !shares_count_suited(self, job, choose_fingerprint(self, job)));
        job->schedule->share.fingerprint = choose_fingerprint(self, job);
        if (job_has_started(job))
            reserve_own(self, job);
    }
    for (int has_some = 0; has_some < 2; has_some++) {
        VEC_EACH (job, &self->jobs) {
            share_t *share = &(*job)->schedule->share;
            if (!share->is_settled && (has_some || !share->reservations.count)) {
                reserve_best(self, *job);
                share->is_settled = true;
            }
        }
    }
    reserve_for_new_jobs(self);
    reserve_remaining(self);
}

/* A job that gets no workers leaves its copies where they are. Others must not count on that room, or they would take
 * its workers, find them too full, and give them back. */
void shares_reserve(coordinator_t *self) {
    VEC_EACH (job, &self->jobs)
        (*job)->schedule->share.is_immovable = recovery_awaits_copies(*job) || (*job)->schedule->shortage.waits;
    for (bool finds_more = true; finds_more;) {
        shares_clear(self);
        reserve_in_rounds(self);
        finds_more = false;
        VEC_EACH (entry, &self->jobs) {
            cluster_job_t *job = *entry;
            if (job->phase != JOB_DETACHED && job_has_started(job) && !job->schedule->share.reservations.count &&
                !job->schedule->share.is_immovable)
                finds_more = job->schedule->share.is_immovable = true;
        }
    }
}

void shares_clear(coordinator_t *self) {
    VEC_EACH (job, &self->jobs)
        drop_reservations(*job);
}

bool shares_would_meet_floor(coordinator_t *self, cluster_job_t *job) {
    shares_reserve(self);
    const member_list_t *reservations = &job->schedule->share.reservations;
    bool is_met = reservations->count;
    VEC_EACH (member, reservations)
        is_met &= budget_offered(self, *member, job) >= budget_required_for_floor(job, reservations->count);
    shares_clear(self);
    return is_met;
}

bool shares_could_meet_floor(const coordinator_t *self, const cluster_job_t *job) {
    offers_t offers = collect_offers(self, job, AMONG_ALL, NULL);
    bool is_met = false;
    for (size_t workers = 1; workers <= offers.count; workers++)
        is_met |= meets_floor(job, &offers, workers);
    VEC_FREE(&offers);
    return is_met;
}

double shares_available_bytes(const coordinator_t *self, const cluster_job_t *job) {
    offers_t offers = collect_offers(self, job, AMONG_UNRESERVED, NULL);
    double bytes = 0;
    VEC_EACH (offer, &offers)
        bytes += (double)*offer;
    VEC_FREE(&offers);
    return bytes;
}

bool shares_can_spare(const coordinator_t *self, const cluster_job_t *job, const member_t *member) {
    offers_t offers = collect_offers(self, job, AMONG_ALL, member);
    bool can = most_that_fit(job, &offers);
    VEC_FREE(&offers);
    return can;
}

member_t *shares_find_spare(const coordinator_t *self, const member_t *member) {
    assert(member->job);
    const cluster_job_t *job = member->job;
    const char *fingerprint = choose_fingerprint(self, job);
    uint64_t bytes = budget_required_to_compute(job, job->members.count);
    member_t *best = NULL;
    VEC_EACH (spare, &self->members)
        if (!(*spare)->job && !members_is_quiet(*spare) && !(*spare)->holds.count &&
            shares_suits(self, job, *spare, fingerprint) && budget_of(*spare) >= bytes &&
            (!best || (share_domain(best, member) && !share_domain(*spare, member))))
            best = *spare;
    return best;
}

/* Refuses a requirement that no share of the workers here could meet. */
static shoal_status_t check_requirement(const coordinator_t *self, const cluster_job_t *job,
                                        msg_requirement_t requirement) {
    if (job->phase != JOB_RUNNING || shortage_may_pass(self, job))
        return NULL;
    offers_t offers = collect_offers(self, job, AMONG_ALL_IF_EMPTY, NULL);
    size_t count = offers.count;
    bool is_met = !count;
    for (size_t workers = 1; workers <= count; workers++)
        is_met |= offers.items[workers - 1] >= budget_required_for_programs(job, requirement, workers);
    shoal_status_t status =
        is_met ? NULL
               : status_errorf(SHOAL_RESOURCE_EXHAUSTED,
                               "the job needs %s on each of %zu worker%s, with its snapshots and ${copies=%" PRIu64
                               "}, and the largest has %s free",
                               label_bytes(budget_required_for_programs(job, requirement, count)).text, count,
                               count == 1 ? "" : "s", job->open->spec.copies, label_bytes(offers.items[0]).text);
    VEC_FREE(&offers);
    return status;
}

shoal_status_t shares_admit(coordinator_t *self, cluster_job_t *job, msg_requirement_t program) {
    msg_requirement_t requirement = budget_cover(job->schedule->requirement, program);
    if (memcmp(&requirement, &job->schedule->requirement, sizeof requirement) == 0)
        return NULL;
    TRY(check_requirement(self, job, requirement));
    job->schedule->requirement = requirement;
    schedule_jobs(self);
    return NULL;
}

const member_list_t *shares_reservations(const cluster_job_t *job) {
    return &job->schedule->share.reservations;
}

bool shares_takes_any(const cluster_job_t *job) {
    return job->schedule->takes_any;
}
