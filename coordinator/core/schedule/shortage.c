/* What follows when a worker fails a job, above all for lack of memory. The job's last snapshot is intact, so it goes
 * back to that and is placed otherwise.
 *
 * Running out of memory proves that the job needs more than that worker offered. That becomes its floor, which rules
 * the placement out and so undoes the move that led to it. The remedies, the cheapest first:
 *   1. a share that meets the floor, even if younger jobs have to give up workers for it;
 *   2. a worker whose drain can be called off;
 *   3. one copy fewer of the state;
 *   4. waiting for room, with another try now and then, if possible on the very workers where it last made progress.
 * A new command gets the last two only if the job has had more room before. Otherwise it simply is too large, and
 * fails alone. */
#include <assert.h>
#include <inttypes.h>

#include "coordinator/core/dispatch/dispatch.h"
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/private.h"

#define FLOOR_NS (600 * NS_PER_S)
#define RETRY_NS (5 * NS_PER_S)
/* Dropped copies are tried again after a second, and after twice as long each time that they do not fit. */
#define MOST_DOUBLINGS 9
/* A share that should have met the floor may be full of copies that have yet to move away, or never will. */
#define MOST_REPEATS 4

size_t shortage_copies(const cluster_job_t *job) {
    return job->open->spec.copies - MIN(job->schedule->shortage.dropped_copies, job->open->spec.copies - 1);
}

bool shortage_may_pass(const coordinator_t *self, const cluster_job_t *job) {
    return job->schedule->reduced_ns && self->now_ns - job->schedule->reduced_ns < job->open->spec.wait_ns / 2;
}

static bool has_roomier_share(coordinator_t *self, cluster_job_t *job, uint64_t floor_bytes) {
    uint64_t before = job->schedule->shortage.floor_bytes;
    job->schedule->shortage.floor_bytes = floor_bytes;
    bool has = shares_would_meet_floor(self, job);
    job->schedule->shortage.floor_bytes = before;
    return has && floor_bytes < UINT64_MAX && job->schedule->shortage.failure.repeats < MOST_REPEATS;
}

bool shortage_note_failure(coordinator_t *self, cluster_job_t *job, const member_t *member,
                           const msg_failed_t *failed) {
    assert(job_is_under_way(job));
    shortage_t *shortage = &job->schedule->shortage;
    bool lacks_memory = failed->error_code == SHOAL_RESOURCE_EXHAUSTED;
    uint64_t sequence = failed->stamp.sequence;
    if (!sequence || sequence != shortage->failure.sequence)
        shortage->failure.floor_before = shortage->floor_bytes;
    shortage->failure.node = member->node;
    shortage->failure.sequence = sequence;
    shortage->failure.floor_bytes = lacks_memory ? MAX(shortage->floor_bytes, budget_floor_above(member, job)) : 0;
    shortage->failure.repeats =
        shortage->failure.floor_bytes > shortage->floor_bytes ? 0 : shortage->failure.repeats + 1;
    return lacks_memory && (shortage_may_pass(self, job) || (job->schedule->reduced_ns && shortage_copies(job) > 1) ||
                            drain_is_in_the_way(self, job) || leases_may_yield_later(member) ||
                            has_roomier_share(self, job, shortage->failure.floor_bytes));
}

static void drop_a_copy(coordinator_t *self, cluster_job_t *job) {
    assert(shortage_copies(job) > 1);
    shortage_t *shortage = &job->schedule->shortage;
    shortage->dropped_copies++;
    shortage->drops = self->now_ns - shortage->dropped_ns < 2 * FLOOR_NS ? shortage->drops + 1 : 1;
    shortage->dropped_ns = self->now_ns;
    shortage->dropped_at_bytes = job->schedule->placed_bytes;
    observe_log(self, LOG_LEVEL_WARNING, job, NULL, "job %016" PRIx64 " keeps %zu of its copies, for lack of memory",
                job->id, shortage_copies(job));
}

static void find_memory(coordinator_t *self, cluster_job_t *job, uint64_t floor_bytes) {
    shortage_t *shortage = &job->schedule->shortage;
    bool is_met = has_roomier_share(self, job, floor_bytes);
    if (!is_met && drain_is_in_the_way(self, job)) {
        drain_call_off_for(self, job);
    } else if (!is_met && shortage_copies(job) > 1) {
        drop_a_copy(self, job);
        return;
    } else if (!is_met) {
        shortage->retry_ns = self->now_ns + MIN(RETRY_NS, job->open->spec.wait_ns / 8);
        shortage->waits++;
    }
    shortage->floor_bytes = floor_bytes;
}

void shortage_resolve(coordinator_t *self, cluster_job_t *job, bool retries) {
    shortage_t *shortage = &job->schedule->shortage;
    uint64_t node = shortage->failure.node;
    const member_t *member = map_get(&self->members_by_node, node);
    shortage->failure.node = 0;
    if (node && !retries) {
        shortage->floor_bytes = shortage->failure.floor_before;
        shortage->waits = 0;
    }
    if (!member || !retries)
        return;
    shortage->learned_ns = self->now_ns;
    shortage->state_bytes = job->schedule->recent_peak.total_bytes;
    if (!shortage->failure.floor_bytes)
        members_deny(self, job, node);
    else if (member->job == job)
        find_memory(self, job, shortage->failure.floor_bytes);
    else if (!nodes_contain(&shortage->full_backups, node))
        VEC_PUSH(&shortage->full_backups, node);
}

void shortage_on_done(cluster_job_t *job, uint64_t sequence) {
    if (sequence <= job->schedule->proven.sequence)
        return;
    if (job->schedule->proven.epoch == job->epoch) {
        job->schedule->proven.sequence = sequence;
        return;
    }
    if (stream_has_pending_before(job, sequence))
        return;
    job->schedule->proven.sequence = sequence;
    job->schedule->proven.epoch = job->epoch;
    job->schedule->proven.nodes.count = 0;
    VEC_EACH (member, &job->members)
        VEC_PUSH(&job->schedule->proven.nodes, (*member)->node);
}

void shortage_on_placed(const coordinator_t *self, cluster_job_t *job) {
    assert(job->schedule->share.reservations.count);
    double bytes = shares_available_bytes(self, job);
    if (bytes > job->schedule->shortage.dropped_at_bytes)
        job->schedule->shortage.dropped_copies = 0;
    /* Another coordinator knew the budgets. */
    if (!job->schedule->best_bytes)
        job->schedule->best_bytes =
            bytes * MAX(1, (double)job->open->previous.count / (double)job->schedule->share.reservations.count);
    if (bytes >= job->schedule->best_bytes)
        job->schedule->reduced_ns = 0;
    else if (!job->schedule->reduced_ns || bytes < job->schedule->placed_bytes)
        job->schedule->reduced_ns = self->now_ns;
    job->schedule->best_bytes = MAX(job->schedule->best_bytes, bytes);
    job->schedule->placed_bytes = bytes;
}

void shortage_review(coordinator_t *self, cluster_job_t *job) {
    shortage_t *shortage = &job->schedule->shortage;
    if (job->phase != JOB_RUNNING)
        return;
    if (self->now_ns - shortage->learned_ns >= FLOOR_NS ||
        job->schedule->recent_peak.total_bytes < shortage->state_bytes / 2) {
        shortage->floor_bytes = shortage->full_backups.count = 0;
        shortage->waits = 0;
    }
    if (shortage->dropped_copies && !job->schedule->moving && snapshots_phase(job) == SNAPSHOT_NONE &&
        self->now_ns - shortage->dropped_ns >= NS_PER_S << MIN(shortage->drops - 1, MOST_DOUBLINGS) &&
        budget_fit(self, job, &job->members) >= 1) {
        shortage->dropped_at_bytes = 0;
        jobs_move(self, job, "the workers have room for all copies of its state again");
    }
}
