/* Emptying a draining worker of a job that cannot move, since it has no client or no workers.
 *
 * Only the client knows which snapshot counts, so another worker, the heir, is sent all that the leaver holds of the
 * job. No epoch is under way to which answers could be tied. Instead each inventory shows what has arrived, and the
 * leaver is released once that is everything. */
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/recovery/private.h"
#include "coordinator/core/schedule/schedule.h"

/* Copies that have made no progress for this long are ordered again. A link fails sooner. */
#define STALLED_NS (30 * NS_PER_S)

member_t *handover_find_leaver(const coordinator_t *self, const cluster_job_t *job) {
    if ((job->phase != JOB_DETACHED && !(job->phase == JOB_WAITING && jobs_is_stuck(job))) ||
        leases_will_yield(self, job))
        return NULL;
    VEC_EACH (member, &self->members)
        if (members_is_draining(*member) && map_get(&(*member)->holds, job->id))
            return *member;
    return NULL;
}

/* A worker that holds none of the job's copies is best, since the two that it would otherwise hold become one. One that
 * holds some may have much of the leaver's already, so it is tried even if the sum would not fit. */
member_t *handover_find_heir(const coordinator_t *self, const cluster_job_t *job, const member_t *leaver) {
    member_t *best = NULL;
    uint64_t bytes = budget_stored(leaver, job);
    int best_rank = 0;
    VEC_EACH (entry, &self->members) {
        member_t *member = *entry;
        uint64_t spare = budget_to_spare(self, member, job), held = budget_stored(member, job);
        if (members_is_draining(member) || spare < bytes)
            continue;
        int rank = 1 + 4 * (spare - bytes >= held) +
                   2 * (!members_is_quiet(member) && members_available(self, member, job)) +
                   !map_get(&member->holds, job->id);
        if (rank > best_rank) {
            best = member;
            best_rank = rank;
        }
    }
    return best;
}

/* Linking has both check their copies, and they answer the next inventory only after that. */
static void start(coordinator_t *self, cluster_job_t *job, member_t *leaver) {
    member_t *heir = handover_find_heir(self, job, leaver);
    job->recovery->handover.from = heir ? leaver->node : 0;
    if (!heir)
        return;
    job->recovery->handover.to = heir->node;
    job->recovery->handover.lacking = SIZE_MAX;
    job->recovery->handover.due_ns = self->now_ns + STALLED_NS;
    recovery_link(self, job, job->recovery->handover.epoch, leaver, heir);
}

void handover_advance(coordinator_t *self, cluster_job_t *job) {
    member_t *leaver = handover_find_leaver(self, job),
             *heir = map_get(&self->members_by_node, job->recovery->handover.to);
    if (!leaver)
        return;
    bool goes_on = leaver->node == job->recovery->handover.from && heir && !members_is_draining(heir) &&
                   self->now_ns < job->recovery->handover.due_ns;
    uint64_t epoch = job->recovery->handover.epoch;
    size_t lacking = copies_hand_over(self, job, goes_on && job->recovery->handover.lacking == SIZE_MAX ? epoch : 0,
                                      leaver, goes_on ? heir : NULL);
    if (!lacking) {
        members_release(self, leaver, job, epoch);
        if (goes_on) /* the secret of its links leaves with the worker */
            TELL(self, heir, placement, .stamp = {.job = job->id, .epoch = epoch});
        job->recovery->handover.from = 0;
    } else if (!goes_on) {
        start(self, job, leaver);
    } else if (lacking < job->recovery->handover.lacking) {
        job->recovery->handover.lacking = lacking;
        job->recovery->handover.due_ns = self->now_ns + STALLED_NS;
    }
}

void handover_on_failed(const member_t *member, const msg_failed_t *failed) {
    cluster_job_t *job = map_get(&member->holds, failed->stamp.job);
    if (job && (member->node == job->recovery->handover.from || member->node == job->recovery->handover.to))
        job->recovery->handover.from = 0;
}

bool handover_has_linked(const cluster_job_t *job) {
    return job->recovery->handover.has_linked;
}
