/* Emptying a worker before it leaves.
 *
 * A drain only marks the worker. The scheduler then finds it unavailable and moves running jobs off it, as for any
 * change of shares, and recovery/handover.c moves the state of those that are not running.
 *
 * When an operator asks, the worker hears nothing of it until it holds nothing. So there is no deadline, and the drain
 * can be called off if a job cannot do without the worker. One that got SIGTERM leaves whatever we do. */
#include <assert.h>
#include <inttypes.h>

#include "coordinator/core/membership/private.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/schedule.h"

shoal_status_t drain_start(coordinator_t *self, const char *name) {
    bool found = false;
    size_t length = strlen(name);
    VEC_EACH (entry, &self->members) {
        member_t *member = *entry;
        const char *own = member->identity->name;
        if (strncmp(own, name, length) != 0 || (own[length] && own[length] != '/'))
            continue;
        member->membership->drain_is_revocable |= !member->membership->draining;
        member->membership->draining = found = true;
        schedule_request(self);
        free(member->membership->drain_refusal);
        member->membership->drain_refusal = NULL;
    }
    return found ? NULL
                 : status_errorf(SHOAL_INVALID_ARGUMENT, "there is no worker \"%s\"", label_printable(name).text);
}

void drain_on_signal(coordinator_t *self, member_t *member) {
    observe_log(self, LOG_LEVEL_INFO, NULL, member, "worker %s is draining", member->identity->name);
    member->membership->draining = true;
    member->membership->drain_is_revocable = false;
    schedule_request(self);
}

/* For all the devices of its process. */
static void call_off(coordinator_t *self, const member_t *member, const cluster_job_t *job, const char *objection) {
    assert(member->membership->drain_is_revocable);
    text_t reason = {0};
    text_printf(&reason, "job %016" PRIx64 " %s", job->id, objection);
    observe_log(self, LOG_LEVEL_WARNING, job, member, "worker %s stays: %s", member->identity->name, reason.data);
    VEC_EACH (other, &self->members) {
        if ((*other)->membership->drain_is_revocable && share_process(*other, member)) {
            (*other)->membership->draining = (*other)->membership->drain_is_revocable = false;
            (*other)->membership->drain_refusal = mem_strdup(reason.data);
        }
    }
    text_free(&reason);
    schedule_request(self);
}

/* NULL if the job can do without the worker. */
static const char *find_objection(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    if (leases_will_yield(self, job))
        return NULL;
    if (member->job != job && (job->phase == JOB_DETACHED || jobs_is_stuck(job)))
        return handover_find_target(self, job, member) ? NULL
                                                       : "is not running, and no other worker has room for its state";
    if (member->job != job)
        return NULL;
    if (!shares_reservations(job)->count)
        return "would have no worker left";
    return budget_fit(self, job, shares_reservations(job)) < budget_fit(self, job, &job->members)
               ? "would not fit in the memory of the other workers"
               : NULL;
}

bool drain_review(coordinator_t *self) {
    VEC_EACH (member, &self->members) {
        for (const map_entry_t *entry = NULL;
             (*member)->membership->drain_is_revocable && (entry = map_next(&(*member)->holds, entry));) {
            const char *objection = find_objection(self, *member, entry->value);
            if (objection) {
                call_off(self, *member, entry->value, objection);
                return true;
            }
        }
    }
    return false;
}

static bool is_kept_from(const member_t *member, const cluster_job_t *job) {
    return member->membership->drain_is_revocable && map_get(&member->holds, job->id);
}

bool drain_is_in_the_way(const coordinator_t *self, const cluster_job_t *job) {
    VEC_EACH (member, &self->members)
        if (is_kept_from(*member, job))
            return true;
    return false;
}

void drain_call_off_for(coordinator_t *self, const cluster_job_t *job) {
    VEC_EACH (member, &self->members)
        if (is_kept_from(*member, job))
            call_off(self, *member, job, "ran out of memory on the other workers");
}

static bool process_is_empty(const coordinator_t *self, const member_t *member) {
    VEC_EACH (other, &self->members)
        if ((*other)->membership->draining && (*other)->holds.count && share_process(*other, member))
            return false;
    return true;
}

void drain_finish(coordinator_t *self) {
    VEC_EACH (member, &self->members) {
        if ((*member)->membership->drain_is_revocable && process_is_empty(self, *member)) {
            (*member)->membership->drain_is_revocable = false;
            TELL(self, *member, drain);
        }
    }
}

const char *drain_refusal(const member_t *member) {
    return member->membership->drain_refusal;
}
