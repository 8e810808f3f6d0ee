/* What jobs need of a worker's memory. A worker computes for one job, and may hold the copies of others in what is
 * left:
 *
 *   | the job that it computes for | copies of running jobs | copies of jobs that are not running | to spare |
 *
 * Copies of a running job can make way, since that job can be moved. The others cannot, and may be the last there are.
 * So a worker offers a job its budget less those, and the job waits for the movable ones to leave.
 *
 * What a job needs comes from its programs' signatures and from the size of its recent snapshots. These are estimates:
 * shortage.c corrects them when a worker runs out all the same. */
#include <assert.h>

#include "coordinator/core/schedule/private.h"

static uint64_t saturate(double bytes) {
    return bytes <= 0 ? 0 : bytes < 0x1p63 ? (uint64_t)bytes : UINT64_MAX;
}

static size_t most_carried(const cluster_job_t *job, size_t workers) {
    assert(workers > 0);
    return (job->open->spec.devices + workers - 1) / workers;
}

msg_requirement_t budget_cover(msg_requirement_t a, msg_requirement_t b) {
    return (msg_requirement_t){.shared_bytes = MAX(a.shared_bytes, b.shared_bytes),
                               .device_bytes = MAX(a.device_bytes, b.device_bytes),
                               .temporary_bytes = MAX(a.temporary_bytes, b.temporary_bytes)};
}

/* The state is there live and pinned. With copies the next snapshot is pinned while the stream goes on, and other
 * workers' shards are kept for both snapshots. */
uint64_t budget_required_for_programs(const cluster_job_t *job, msg_requirement_t requirement, size_t workers) {
    const msg_job_spec_t *spec = &job->open->spec;
    double pins = spec->copies > 1 ? 3 : 2, held_copies = 2.0 * (double)(MIN(spec->copies, workers) - 1);
    return saturate((double)requirement.shared_bytes * pins +
                    (double)most_carried(job, workers) * ((double)requirement.device_bytes * (pins + held_copies) +
                                                          (double)requirement.temporary_bytes));
}

/* The part of the state that is beyond the largest program's arguments, on the fullest `devices`. It is taken to be at
 * rest, so that the live buffer and every snapshot share one block. */
static double resting_bytes(const cluster_job_t *job, size_t devices) {
    const footprint_t *state = &job->schedule->recent_peak;
    assert(devices >= 1 && state->fullest.count == job->open->spec.devices);
    double own = (double)state->fullest.items[MIN(devices, state->fullest.count) - 1];
    double arguments = (double)MIN(devices, state->fullest.count) * (double)job->schedule->requirement.device_bytes;
    return MAX(0, (double)state->shared_bytes + own - (double)job->schedule->requirement.shared_bytes - arguments);
}

uint64_t budget_required_for_floor(const cluster_job_t *job, size_t workers) {
    uint64_t carried = most_carried(job, workers), floor = job->schedule->shortage.floor_bytes;
    return floor > UINT64_MAX / carried ? UINT64_MAX : floor * carried;
}

uint64_t budget_required_to_compute(const cluster_job_t *job, size_t workers) {
    size_t held_devices = most_carried(job, workers) * MIN(job->open->spec.copies, workers);
    uint64_t estimate = saturate((double)budget_required_for_programs(job, job->schedule->requirement, workers) +
                                 resting_bytes(job, held_devices));
    return MAX(estimate, budget_required_for_floor(job, workers));
}

uint64_t budget_of(const member_t *member) {
    return member->identity->memory_limit_bytes ? member->identity->memory_limit_bytes : UINT64_MAX;
}

void budget_on_stored(member_t *member, const msg_stored_t *stored) {
    for (size_t i = member->schedule->stored.count; i-- > 0;)
        if (member->schedule->stored.items[i].job == stored->job ||
            !map_get(&member->holds, member->schedule->stored.items[i].job))
            VEC_REMOVE(&member->schedule->stored, i, 1);
    if (map_get(&member->holds, stored->job))
        VEC_PUSH(&member->schedule->stored, (stored_bytes_t){stored->job, stored->bytes});
}

uint64_t budget_stored(const member_t *member, const cluster_job_t *job) {
    VEC_EACH (stored, &member->schedule->stored)
        if (stored->job == job->id)
            return map_get(&member->holds, job->id) ? stored->bytes : 0;
    return 0;
}

/* A backup may be sent all of a snapshot, and what has changed in the next before it drops that. */
static double bytes_to_back_up(const member_t *member, const cluster_job_t *job) {
    size_t devices = job->open->spec.devices;
    double changing = (double)job->schedule->requirement.shared_bytes +
                      (double)devices * (double)job->schedule->requirement.device_bytes;
    return MAX(2 * changing + resting_bytes(job, devices), (double)budget_stored(member, job));
}

/* Other jobs' copies on a worker, by what can be done about them. */
typedef struct {
    double fixed;   /* of jobs that have no client or no workers */
    double movable; /* of jobs that are running, or starting to */
    double pending; /* of jobs that are about to be placed anew */
} others_t;

static others_t bytes_of_others(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    others_t others = {0};
    MAP_EACH (entry, &member->holds) {
        const cluster_job_t *other = entry->value;
        bool is_fixed = other->phase == JOB_DETACHED || other->schedule->share.is_immovable;
        if (other == job || (other == member->job && !is_fixed) || leases_will_yield(self, other))
            continue;
        double bytes = !is_fixed && members_contain(&other->backups, member) ? bytes_to_back_up(member, other)
                                                                             : (double)budget_stored(member, other);
        *(is_fixed ? &others.fixed : other->phase == JOB_WAITING ? &others.pending : &others.movable) += bytes;
    }
    return others;
}

static uint64_t budget_less(const member_t *member, double bytes) {
    uint64_t budget = budget_of(member);
    return budget == UINT64_MAX ? budget : budget - MIN(budget, saturate(bytes));
}

uint64_t budget_offered(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    return budget_less(member, bytes_of_others(self, member, job).fixed);
}

uint64_t budget_floor_above(const member_t *member, const cluster_job_t *job) {
    double taken = 0;
    MAP_EACH (entry, &member->holds)
        taken += entry->value == job ? 0 : (double)budget_stored(member, entry->value);
    return MIN(budget_less(member, taken) / most_carried(job, job->members.count), UINT64_MAX - 1) + 1;
}

double budget_fit(const coordinator_t *self, const cluster_job_t *job, const member_list_t *workers) {
    double fit = workers->count ? 1 : 0;
    VEC_EACH (member, workers) {
        uint64_t offered = budget_offered(self, *member, job), needed = budget_required_to_compute(job, workers->count);
        fit = offered < needed ? MIN(fit, (double)offered / (double)needed) : fit;
    }
    return fit;
}

/* For the job that has reserved the worker, or the one that has yet to leave it. */
static uint64_t bytes_computed_for_others(const member_t *member, const cluster_job_t *job) {
    const cluster_job_t *coming = member->schedule->reserved_for, *present = member->job;
    uint64_t bytes =
        coming && coming != job ? budget_required_to_compute(coming, coming->schedule->share.reservations.count) : 0;
    return present && present != job ? MAX(bytes, budget_required_to_compute(present, present->members.count)) : bytes;
}

uint64_t budget_to_spare(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    others_t others = bytes_of_others(self, member, job);
    return budget_less(member,
                       others.fixed + others.movable + others.pending + (double)bytes_computed_for_others(member, job));
}

bool budget_can_back_up(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    return !nodes_contain(&job->schedule->shortage.full_backups, member->node) &&
           saturate(bytes_to_back_up(member, job)) <= budget_to_spare(self, member, job);
}

/* Two jobs that are both to be placed would each wait for the other's copies, so those do not count. */
bool budget_is_clear(const coordinator_t *self, const member_t *member, const cluster_job_t *job) {
    others_t others = bytes_of_others(self, member, job);
    return others.movable == 0 || budget_required_to_compute(job, job->schedule->share.reservations.count) <=
                                      budget_less(member, others.fixed + others.movable);
}
