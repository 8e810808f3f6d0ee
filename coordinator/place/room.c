/* What jobs need of a worker's memory. A worker computes for one job, and may keep the copies of others in what is
 * left.
 */
#include "coordinator/core/state.h"

static uint64_t saturate(double bytes) {
    return bytes < 0x1p63 ? (uint64_t)bytes : UINT64_MAX;
}

/* The state is there live and pinned. With copies the next snapshot is pinned while the stream goes on, and other
 * workers' shards are kept for both snapshots. */
uint64_t room_to_compute(const cluster_job_t *job, msg_need_t need, size_t workers) {
    const msg_job_spec_t *spec = &job->open->spec;
    size_t carried = (spec->devices + workers - 1) / workers;
    double pins = spec->copies > 1 ? 3 : 2, mirrors = workers > 1 ? 2.0 * (double)(MIN(spec->copies, workers) - 1) : 0;
    return saturate((double)need.shared_bytes * pins +
                    (double)carried * ((double)need.device_bytes * (pins + mirrors) + (double)need.temporary_bytes));
}

/* A keeper may be sent all of a snapshot, and all of the next before it drops that. */
static double bytes_to_keep(const cluster_job_t *job) {
    return 2 * ((double)job->need.shared_bytes + (double)job->open->spec.devices * (double)job->need.device_bytes);
}

static double bytes_kept_for_others(const member_t *member, const cluster_job_t *job) {
    double bytes = 0;
    MAP_EACH (entry, &member->holds) {
        const cluster_job_t *other = entry->value;
        bytes += other != job && members_contain(&other->keepers, member) ? bytes_to_keep(other) : 0;
    }
    return bytes;
}

/* For the job that has claimed the worker, or the one that has yet to leave it. */
static uint64_t bytes_computed_for_others(const member_t *member, const cluster_job_t *job) {
    const cluster_job_t *coming = member->claim, *present = member->job;
    uint64_t bytes = coming && coming != job ? room_to_compute(coming, coming->need, coming->claims.count) : 0;
    return present && present != job ? MAX(bytes, room_to_compute(present, present->need, present->members.count))
                                     : bytes;
}

bool room_can_keep(const member_t *member, const cluster_job_t *job) {
    uint64_t limit = member->identity->memory_limit_bytes;
    return !limit || saturate(bytes_to_keep(job) + bytes_kept_for_others(member, job) +
                              (double)bytes_computed_for_others(member, job)) <= limit;
}

bool room_is_clear(const member_t *member, const cluster_job_t *job) {
    uint64_t limit = member->identity->memory_limit_bytes;
    double kept = bytes_kept_for_others(member, job);
    return !limit || kept == 0 || saturate((double)room_to_compute(job, job->need, job->claims.count) + kept) <= limit;
}
