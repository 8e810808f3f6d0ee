/* Taking the next snapshot, while the job runs on. It is a two-phase commit that the client decides:
 *
 *   NONE      The client sends `snapshot` among its commands, so every member meets it at the same point.
 *   PINNING   Each member pins its variables there, and answers with a manifest of their digests.
 *   COPYING   Tensors that lack copies get them. One that has not changed has its digest, and so its copies.
 *   OFFERED   The client gets the whole manifest. It compares what should be equal, and commits with `keep`.
 *
 * Workers hold the old snapshot too until that `keep`. If the epoch ends on the way, we cannot know which of the two
 * the client has chosen, and need not: its next `open` names one, and both are there. */
#include <assert.h>

#include "coordinator/core/recovery/private.h"
#include "coordinator/core/schedule/schedule.h"

void snapshots_clear(cluster_job_t *job) {
    job->recovery->snapshot.phase = SNAPSHOT_NONE;
    arena_clear(&job->recovery->snapshot.arena);
    VEC_FREE(&job->recovery->snapshot.shards);
}

void snapshots_start(coordinator_t *self, cluster_job_t *job, const msg_snapshot_t *snapshot) {
    assert(job->phase == JOB_RUNNING);
    if (job->recovery->snapshot.phase != SNAPSHOT_NONE)
        return;
    job->recovery->snapshot.phase = SNAPSHOT_PINNING;
    job->recovery->snapshot.sequence = snapshot->stamp.sequence;
    job->recovery->snapshot.cost_ns = 0;
    job->recovery->awaited = job->members.count;
    VEC_EACH (member, &job->members)
        FORWARD(self, *member, snapshot, snapshot);
}

static void offer_snapshot(coordinator_t *self, cluster_job_t *job) {
    assert(job->recovery->snapshot.phase == SNAPSHOT_COPYING && !job->recovery->awaited);
    TELL(self, job, manifest, .stamp = job_stamp(job, job->recovery->snapshot.sequence),
         .shards = {job->recovery->snapshot.shards.items, job->recovery->snapshot.shards.count},
         .cost_ns = job->recovery->snapshot.cost_ns);
    snapshots_clear(job);
    job->recovery->snapshot.phase = SNAPSHOT_OFFERED;
}

void snapshots_on_manifest(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_manifest_t *manifest) {
    if (job->recovery->snapshot.phase != SNAPSHOT_PINNING)
        return;
    job->recovery->snapshot.cost_ns = MAX(job->recovery->snapshot.cost_ns, manifest->cost_ns);
    const msg_manifest_t *own = message_clone(&job->recovery->snapshot.arena, MSG_manifest, manifest);
    for (size_t s = 0; s < own->shards.count; s++) {
        const msg_shard_t *shard = &own->shards.items[s];
        for (size_t d = 0; d < shard->devices.count; d++) {
            if ((uint64_t)shard->devices.items[d] >= job->open->spec.devices) {
                coordinator_close(self, member->session, "its snapshot names a device that the job does not have");
                return;
            }
        }
        VEC_PUSH(&job->recovery->snapshot.shards, *shard);
        copies_note(job, shard->digest, member->node);
    }
    if (--job->recovery->awaited)
        return;
    job->recovery->snapshot.phase = SNAPSHOT_COPYING;
    footprint_measure(self, job, job->recovery->snapshot.shards.items, job->recovery->snapshot.shards.count);
    copies_plan(self, job, job->recovery->snapshot.shards.items, job->recovery->snapshot.shards.count);
    job->recovery->awaited = copies_make(self, job);
    if (!job->recovery->awaited)
        offer_snapshot(self, job);
}

void snapshots_on_replicated(coordinator_t *self, cluster_job_t *job) {
    if (job->recovery->snapshot.phase == SNAPSHOT_COPYING && --job->recovery->awaited == 0)
        offer_snapshot(self, job);
}

void snapshots_commit(coordinator_t *self, cluster_job_t *job) {
    if (job->recovery->snapshot.phase != SNAPSHOT_OFFERED)
        return;
    job->recovery->snapshot.phase = SNAPSHOT_NONE;
    if (self->now_ns - job->recovery->absent_ns >=
        job->open->spec.wait_ns) /* tensors that have not changed are still there */
        inventory_forget_absent(job);
    copies_prune(self, job);
}

snapshot_phase_t snapshots_phase(const cluster_job_t *job) {
    return job->recovery->snapshot.phase;
}

uint64_t snapshots_sequence(const cluster_job_t *job) {
    return job->recovery->snapshot.sequence;
}
