/* Telling state that is lost from state that is only out of reach.
 *
 * A job that waits for workers has no epoch under way, so no fence would show that its last copy is gone, and it would
 * wait in vain. So the workers that may hold some of it are asked for an inventory now and then. Inventories are
 * numbered, and one starts over when such a worker joins or leaves.
 *
 * A tensor that no worker lists may still exist, and a job that is ended cannot be brought back. What we do depends on
 * how the missing workers went:
 *
 *   the connection closed     it has probably died; the job ends after a short grace
 *   it fell silent            it may be frozen or cut off; it is "absent", and the job waits for it by name
 *   we are new ourselves      the client names the workers that had copies, and those not yet here are absent */
#include <assert.h>

#include "coordinator/core/recovery/private.h"
#include "coordinator/core/schedule/schedule.h"

/* How long a job waits for a worker whose connection closed to come back with state that no other has; and longer after
 * our own restart. One that has only fallen silent is waited for as long as the job's client waits. */
#define MISSING_STATE_NS (2 * NS_PER_S)
#define MISSING_STATE_AT_START_NS (10 * NS_PER_S)
/* The pause after an inventory, and how long one waits for a worker that may have left since it was asked. */
#define INVENTORY_INTERVAL_NS (500 * NS_PER_MS)
#define INVENTORY_PATIENCE_NS (5 * NS_PER_S)

static void note_present(cluster_job_t *job, const char *name) {
    job->recovery->awaits_copies = false;
    for (size_t i = job->recovery->absent.count; i-- > 0;) {
        if (strcmp(job->recovery->absent.items[i], name) == 0) {
            free(job->recovery->absent.items[i]);
            VEC_REMOVE(&job->recovery->absent, i, 1);
        }
    }
}

/* The job waits for a worker of this name before it takes any state for lost, until one joins. */
static void note_absent(const coordinator_t *self, cluster_job_t *job, const char *name) {
    job->recovery->absent_ns = self->now_ns;
    if (job->recovery->absent.count < MAX_WORKERS)
        VEC_PUSH(&job->recovery->absent, mem_strdup(name));
}

void inventory_forget_absent(cluster_job_t *job) {
    VEC_EACH (name, &job->recovery->absent)
        free(*name);
    VEC_FREE(&job->recovery->absent);
}

/* One that is under way has not asked this worker, or has counted on it. */
static void restart_inventory(cluster_job_t *job) {
    job->recovery->inventory.awaited = job->recovery->inventory.due_ns = 0;
}

void recovery_on_join(cluster_job_t *job, const member_t *member) {
    if (map_get(&member->holds, job->id))
        restart_inventory(job);
    note_present(job, member->identity->name);
}

void recovery_on_leave(const coordinator_t *self, cluster_job_t *job, const member_t *member, bool is_silent) {
    if (member->job == job)
        job->recovery->lost_bytes = member->recovery->peak_bytes;
    members_drop(&job->recovery->fenced, member);
    if (!map_get(&member->holds, job->id))
        return;
    restart_inventory(job);
    if (is_silent)
        note_absent(self, job, member->identity->name);
}

/* Its snapshot is from another coordinator's time, and may be on workers that have not found us yet. */
static void adopt(const coordinator_t *self, cluster_job_t *job) {
    job->recovery->is_adopted = true;
    VEC_EACH (name, &job->open->copy_workers)
        note_absent(self, job, *name);
    VEC_EACH (member, &self->members)
        note_present(job, (*member)->identity->name);
}

void recovery_on_open(const coordinator_t *self, cluster_job_t *job, bool is_new) {
    if (is_new && job->open->shards.count)
        adopt(self, job);
    job->recovery->missing_since_ns = job->recovery->handover.from = 0;
    job->recovery->awaits_copies = job->recovery->handover.has_linked = false;
}

bool recovery_awaits_copies(const cluster_job_t *job) {
    return job->recovery->awaits_copies;
}

/* Until any worker joins. */
static void await_copies(coordinator_t *self, cluster_job_t *job) {
    text_t reason = {0};
    text_puts(&reason, "some of the job's state is only on workers that do not answer");
    for (size_t i = 0; i < MIN(job->recovery->absent.count, 16); i++)
        text_printf(&reason, "%s%s", i ? ", " : ": ", label_printable(job->recovery->absent.items[i]).text);
    job->recovery->awaits_copies = true;
    job->recovery->missing_since_ns = 0;
    jobs_wait(self, job, (msg_waiting_t){.reason = reason.data, .lacks_state = true});
    text_free(&reason);
}

bool inventory_give_up(coordinator_t *self, cluster_job_t *job) {
    assert(job->phase == JOB_WAITING || job->phase == JOB_FENCING);
    if (job->recovery->absent.count) {
        await_copies(self, job);
        return false;
    }
    if (!job->recovery->missing_since_ns)
        job->recovery->missing_since_ns = self->now_ns;
    if (self->now_ns - job->recovery->missing_since_ns < MISSING_STATE_NS ||
        (job->recovery->is_adopted && self->now_ns - self->options.started_ns < MISSING_STATE_AT_START_NS))
        return false;
    jobs_end(self, job, status_errorf(SHOAL_DATA_LOSS, "the last copy of some of the job's state is gone"));
    return true;
}

static void finish_inventory(coordinator_t *self, cluster_job_t *job) {
    assert(job->phase == JOB_DETACHED || job->phase == JOB_WAITING);
    bool whole = job->phase == JOB_DETACHED || copies_exist(job, job->open->shards.items, job->open->shards.count);
    handover_advance(self, job);
    copies_clear(job);
    job->recovery->inventory.due_ns = self->now_ns + (handover_find_source(self, job) ? 0 : INVENTORY_INTERVAL_NS);
    if (whole)
        job->recovery->missing_since_ns = 0;
    else
        inventory_give_up(self, job);
}

void inventory_take(coordinator_t *self, cluster_job_t *job) {
    bool may_wait_in_vain = job->phase == JOB_WAITING && job->open->shards.count && !job->recovery->awaits_copies;
    if (self->now_ns < job->recovery->inventory.due_ns || !(may_wait_in_vain || handover_find_source(self, job)))
        return;
    recovery_reset(job);
    job->recovery->inventory.number++;
    job->recovery->inventory.due_ns = self->now_ns + INVENTORY_PATIENCE_NS;
    VEC_EACH (member, &self->members) {
        if (map_get(&(*member)->holds, job->id)) {
            TELL(self, *member, inventory, .stamp = job_stamp(job, job->recovery->inventory.number));
            job->recovery->inventory.awaited++;
        }
    }
    if (!job->recovery->inventory.awaited)
        finish_inventory(self, job);
}

void inventory_on_answer(coordinator_t *self, const member_t *member, const msg_inventory_t *inventory) {
    cluster_job_t *job = map_get(&member->holds, inventory->stamp.job);
    if (!job || !job->recovery->inventory.awaited || inventory->stamp.sequence != job->recovery->inventory.number)
        return;
    copies_note_all(job, member, inventory->digests);
    job->recovery->handover.epoch = job->open ? job->epoch : MAX(job->recovery->handover.epoch, inventory->stamp.epoch);
    if (!--job->recovery->inventory.awaited)
        finish_inventory(self, job);
}
