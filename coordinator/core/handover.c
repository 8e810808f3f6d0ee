/* Emptying a draining worker of a job that cannot move, since it has no client or no workers.
 *
 * Only the client knows which snapshot counts, so another worker, the heir, is sent all that the leaver holds of the
 * job. No epoch is under way to which answers could be tied. Instead each census shows what has arrived, and the leaver
 * is released once that is everything. */
#include "coordinator/core/state.h"

/* Copies that have made no progress for this long are ordered again. A link fails sooner. */
#define STALLED_NS (30 * NS_PER_S)

member_t *handover_find_leaver(const coordinator_t *self, const cluster_job_t *job) {
    if ((job->phase != JOB_DETACHED && !(job->phase == JOB_WAITING && job->is_stuck)) || leases_will_yield(self, job))
        return NULL;
    VEC_EACH (member, &self->members)
        if ((*member)->draining && map_get(&(*member)->holds, job->id))
            return *member;
    return NULL;
}

/* A worker that holds none of the job's copies is best, since the two that it would otherwise hold become one. One that
 * holds some may have much of the leaver's already, so it is tried even if the sum would not fit. */
member_t *handover_find_heir(const coordinator_t *self, const cluster_job_t *job, const member_t *leaver) {
    member_t *best = NULL;
    uint64_t bytes = room_stored(leaver, job);
    int best_rank = 0;
    VEC_EACH (entry, &self->members) {
        member_t *member = *entry;
        uint64_t spare = room_to_spare(self, member, job), held = room_stored(member, job);
        if (member->draining || spare < bytes)
            continue;
        int rank = 1 + 4 * (spare - bytes >= held) + 2 * (!member->is_quiet && members_available(self, member, job)) +
                   !map_get(&member->holds, job->id);
        if (rank > best_rank) {
            best = member;
            best_rank = rank;
        }
    }
    return best;
}

void handover_advance(coordinator_t *self, cluster_job_t *job) {
    member_t *leaver = handover_find_leaver(self, job), *heir = map_get(&self->members_by_node, job->handover.to);
    if (!leaver)
        return;
    bool goes_on = leaver->node == job->handover.from && heir && !heir->draining && self->now_ns < job->handover.due_ns;
    heir = goes_on ? heir : handover_find_heir(self, job, leaver);
    size_t lacking = copies_hand_over(self, job, 0, leaver, heir);
    if (!lacking) {
        members_release(self, leaver, job, job->handover.epoch);
        if (goes_on) /* the secret of its links leaves with the worker */
            TELL(self, heir, placement, {.job = job->id, .epoch = job->handover.epoch});
        job->handover.from = 0;
    }
    if (!lacking || !heir)
        return;
    if (!goes_on) {
        recovery_link(self, job, job->handover.epoch, leaver, heir);
        copies_hand_over(self, job, job->handover.epoch, leaver, heir);
    }
    if (!goes_on || lacking < job->handover.lacking)
        job->handover.due_ns = self->now_ns + STALLED_NS;
    job->handover.from = leaver->node;
    job->handover.to = heir->node;
    job->handover.lacking = lacking;
}
