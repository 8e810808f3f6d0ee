/* While a worker is quiet, a spare is sent the copies that it holds, and readies as much memory as it uses. If it is
 * then lost, the job need not wait for either.
 *
 * The job does not depend on any of this: what the spare says is ignored until a new epoch asks what it holds. */
#include <assert.h>

#include "coordinator/core/membership/membership.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/private.h"
#include "coordinator/core/schedule/schedule.h"

static void call_standby(coordinator_t *self, cluster_job_t *job, member_t *quiet) {
    assert(quiet->job == job && members_is_quiet(quiet));
    member_t *spare =
        job->phase == JOB_RUNNING && job->recovery->copy_sets.count ? shares_find_spare(self, quiet) : NULL;
    if (!spare)
        return;
    observe_log(self, LOG_LEVEL_INFO, job, quiet, "worker %s is quiet; worker %s stands by for it",
                quiet->identity->name, spare->identity->name);
    quiet->recovery->standby = (standby_t){spare->node, job->id, job->epoch};
    recovery_invite(self, job, spare);
    copies_duplicate(self, job, quiet, spare);
    TELL(self, spare, warm, .stamp = job_stamp(job, 0), .bytes = quiet->recovery->peak_bytes);
}

/* NULL once the spare has left, or a snapshot or an epoch has ended its duty. */
static member_t *spare_on_duty(const coordinator_t *self, standby_t standby) {
    member_t *spare = map_get(&self->members_by_node, standby.node);
    const cluster_job_t *job = spare ? map_get(&spare->holds, standby.job) : NULL;
    return job && job->epoch == standby.epoch ? spare : NULL;
}

/* A job that the spare computes or keeps copies for has counted on all of its memory. */
static bool can_stand_by(const member_t *spare) {
    return !members_is_quiet(spare) && !members_is_draining(spare) && spare->holds.count == 1;
}

void standby_review(coordinator_t *self) {
    VEC_EACH (entry, &self->members) {
        member_t *member = *entry, *spare = spare_on_duty(self, member->recovery->standby);
        if (spare && members_is_quiet(member) && can_stand_by(spare))
            continue;
        if (spare)
            members_release(self, spare, map_get(&spare->holds, member->recovery->standby.job),
                            member->recovery->standby.epoch);
        member->recovery->standby = (standby_t){0};
        if (members_is_quiet(member) && member->job)
            call_standby(self, member->job, member);
    }
}
