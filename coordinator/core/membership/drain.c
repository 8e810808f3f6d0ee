/* An operator's drain. The worker hears nothing of it until it holds nothing, so there is no deadline, and the drain
 * can be called off if a job cannot do without the worker. One that got SIGTERM leaves whatever we do. */
#include <inttypes.h>

#include "coordinator/core/state.h"

shoal_status_t drain_start(coordinator_t *self, const char *name) {
    bool found = false;
    size_t length = strlen(name);
    VEC_EACH (entry, &self->members) {
        member_t *member = *entry;
        const char *own = member->identity->name;
        if (strncmp(own, name, length) != 0 || (own[length] && own[length] != '/'))
            continue;
        member->drain_is_revocable |= !member->draining;
        member->draining = self->changed = found = true;
        free(member->drain_refusal);
        member->drain_refusal = NULL;
    }
    return found ? NULL
                 : status_errorf(SHOAL_INVALID_ARGUMENT, "there is no worker \"%s\"", label_printable(name).text);
}

/* For all the devices of its process. */
static void call_off(coordinator_t *self, const member_t *member, const cluster_job_t *job, const char *objection) {
    text_t reason = {0};
    text_printf(&reason, "job %016" PRIx64 " %s", job->id, objection);
    coordinator_log(self, LOG_LEVEL_WARNING, job, member, "worker %s stays: %s", member->identity->name, reason.data);
    VEC_EACH (other, &self->members) {
        if ((*other)->drain_is_revocable && share_process(*other, member)) {
            (*other)->draining = (*other)->drain_is_revocable = false;
            (*other)->drain_refusal = mem_strdup(reason.data);
        }
    }
    text_free(&reason);
    self->changed = true;
}

/* NULL if the job can do without the worker. */
static const char *find_objection(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    if (leases_will_yield(self, job))
        return NULL;
    if (member->job != job && (job->phase == JOB_DETACHED || job->is_stuck))
        return handover_find_heir(self, job, member) ? NULL
                                                     : "is not running, and no other worker has room for its state";
    if (member->job != job)
        return NULL;
    if (!job->share.reservations.count)
        return "would have no worker left";
    return budget_fit(self, job, &job->share.reservations) < budget_fit(self, job, &job->members)
               ? "would not fit in the memory of the other workers"
               : NULL;
}

bool drain_review(coordinator_t *self) {
    VEC_EACH (member, &self->members) {
        for (const map_entry_t *entry = NULL;
             (*member)->drain_is_revocable && (entry = map_next(&(*member)->holds, entry));) {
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
    return member->drain_is_revocable && map_get(&member->holds, job->id);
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
        if ((*other)->draining && (*other)->holds.count && share_process(*other, member))
            return false;
    return true;
}

void drain_finish(coordinator_t *self) {
    VEC_EACH (member, &self->members) {
        if ((*member)->drain_is_revocable && process_is_empty(self, *member)) {
            (*member)->drain_is_revocable = false;
            TELL(self, *member, drain);
        }
    }
}
