/* Emptying a draining worker of a job that cannot move, since it has no client or no workers.
 *
 * Only the client knows which snapshot counts, so another worker, the target, is sent all that the source holds of the
 * job. No epoch is under way to which answers could be tied. Instead each inventory shows what has arrived, and the
 * source is released once that is everything. */
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/recovery/private.h"
#include "coordinator/core/schedule/schedule.h"

/* Copies that have made no progress for this long are ordered again. A link fails sooner. */
#define STALLED_NS (30 * NS_PER_S)

member_t *handover_find_source(const coordinator_t *self, const cluster_job_t *job) {
    if (job->phase != JOB_DETACHED && !(job->phase == JOB_WAITING && jobs_is_stuck(job)))
        return NULL;
    VEC_EACH (member, &self->members)
        if (members_is_draining(*member) && map_get(&(*member)->holds, job->id))
            return *member;
    return NULL;
}

/* A worker that holds none of the job's copies is best, since the two that it would otherwise hold become one. One that
 * holds some may have much of the source's already, so it is tried even if the sum would not fit. */
member_t *handover_find_target(const coordinator_t *self, const cluster_job_t *job, const member_t *source) {
    member_t *best = NULL;
    uint64_t bytes = budget_stored(source, job);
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
static void start(coordinator_t *self, cluster_job_t *job, member_t *source) {
    member_t *target = handover_find_target(self, job, source);
    job->recovery->handover.from = target ? source->node : 0;
    if (!target)
        return;
    job->recovery->handover.to = target->node;
    job->recovery->handover.lacking = SIZE_MAX;
    job->recovery->handover.due_ns = self->now_ns + STALLED_NS;
    recovery_link(self, job, job->recovery->handover.epoch, source, target);
}

void handover_advance(coordinator_t *self, cluster_job_t *job) {
    member_t *source = handover_find_source(self, job),
             *target = map_get(&self->members_by_node, job->recovery->handover.to);
    if (!source)
        return;
    bool goes_on = source->node == job->recovery->handover.from && target && !members_is_draining(target) &&
                   self->now_ns < job->recovery->handover.due_ns;
    uint64_t epoch = job->recovery->handover.epoch;
    size_t lacking = copies_hand_over(self, job, goes_on && job->recovery->handover.lacking == SIZE_MAX ? epoch : 0,
                                      source, goes_on ? target : NULL);
    if (!lacking) {
        members_release(self, source, job, epoch);
        if (goes_on) /* the secret of its links leaves with the worker */
            TELL(self, target, placement, .stamp = {.job = job->id, .epoch = epoch});
        job->recovery->handover.from = 0;
    } else if (!goes_on) {
        start(self, job, source);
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
