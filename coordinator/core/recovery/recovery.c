/* Starting an epoch from a snapshot. A job's first epoch is one with an empty snapshot, so starting, moving and
 * recovering are all this one path.
 *
 * The client's `open` lists the tensors of its last committed snapshot, by checksum. It does not say where they are,
 * and after a restart we do not know. So we ask:
 *
 *   client           coordinator                 workers
 *     |---- open ------->|                          |
 *     |                  |------- placement ------->|   fence: each drops the old epoch's work,
 *     |                  |<-------- held -----------|   and says which tensors it has
 *     |                  |------- replicate ------->|   restore: workers copy among themselves
 *     |                  |<-------- done -----------|   what is not where it must be
 *     |                  |----- restore, keep ----->|   tensors get their ids back; the rest is dropped
 *     |<--- placement ---|                          |
 *     |-- its log again >|
 *
 * All workers that may hold some of the state are fenced, also those that the job will no longer use. Each epoch has
 * a new secret for its tensor links, so a worker that has missed the fence cannot reach those that have not. Nothing
 * that the snapshot needs is dropped before its new copies exist, so a fault on the way only starts another epoch. */
#include <assert.h>

#include "common/net/transfer/engine.h"
#include "coordinator/core/dispatch/dispatch.h"
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/private.h"
#include "coordinator/core/schedule/schedule.h"

void recovery_reset(cluster_job_t *job) {
    snapshots_clear(job);
    copies_clear(job);
    job->recovery->fenced.count = job->recovery->awaited = job->recovery->inventory.awaited =
        job->recovery->inventory.due_ns = 0;
}

static void encode_placement(const cluster_job_t *job, const uint8_t *secret, wire_STRS with_copies,
                             text_t *out_bytes) {
    msg_peer_t *peers = NEW_ARRAY(msg_peer_t, job->members.count);
    for (size_t i = 0; i < job->members.count; i++) {
        const msg_join_t *worker = job->members.items[i]->identity;
        peers[i] = (msg_peer_t){.node = worker->node,
                                .name = worker->name,
                                .address = worker->address,
                                .kind = worker->kind,
                                .memory_limit_bytes = worker->memory_limit_bytes};
    }
    for (size_t device = job->open->spec.devices; device-- > 0;)
        peers[job->member_of[device]].first_device = device;
    msg_placement_t placement = {.stamp = job_stamp(job, 0),
                                 .link_secret = {secret, LINK_SECRET_BYTES},
                                 .peers = {peers, job->members.count},
                                 .fingerprint = jobs_fingerprint(job),
                                 .dropped_copies = job->open->spec.copies - shortage_copies(job),
                                 .copy_workers = with_copies,
                                 .traced = tracing_spans(job) != NULL};
    message_encode(MSG_placement, &placement, out_bytes);
    free(peers);
}

static void mint_link_secret(coordinator_t *self, cluster_job_t *job) {
    _Static_assert(sizeof job->recovery->link_secret == LINK_SECRET_BYTES && LINK_SECRET_BYTES == 2 * sizeof(digest_t),
                   "");
    for (size_t half = 0; half < 2; half++) {
        digest_t output = coordinator_mint(self);
        memcpy(job->recovery->link_secret + half * sizeof output, &output, sizeof output);
    }
}

/* Whichever takes a lost worker's place can take its page faults while the copies travel. */
static void warm_members(coordinator_t *self, cluster_job_t *job) {
    VEC_EACH (member, &job->members) {
        (*member)->recovery->peak_bytes = job->recovery->lost_bytes;
        if (job->recovery->lost_bytes)
            TELL(self, *member, warm, .stamp = job_stamp(job, 0), .bytes = job->recovery->lost_bytes);
    }
    job->recovery->lost_bytes = 0;
}

void recovery_start(coordinator_t *self, cluster_job_t *job) {
    assert(job->phase == JOB_WAITING && job->members.count && job->member_of);
    recovery_reset(job);
    mint_link_secret(self, job);
    text_t placement = {0};
    encode_placement(job, job->recovery->link_secret, (wire_STRS){0}, &placement);
    VEC_EACH (member, &self->members) {
        if ((*member)->job != job && !members_contain(&job->backups, *member) && !map_get(&(*member)->holds, job->id))
            continue;
        members_hold(*member, job);
        VEC_PUSH(&job->recovery->fenced, *member);
        text_append(outbox_to(self->effects->outbox, (*member)->session), placement.data, placement.size);
        tracing_on_placed(self, job, *member);
    }
    warm_members(self, job);
    text_free(&placement);
    job->recovery->linked = true;
    job->recovery->awaited = job->recovery->fenced.count;
    jobs_advance(job, JOB_FENCING);
}

void recovery_invite(coordinator_t *self, cluster_job_t *job, member_t *member) {
    assert(job->phase == JOB_RUNNING && member->job != job);
    members_hold(member, job);
    encode_placement(job, job->recovery->link_secret, (wire_STRS){0},
                     outbox_to(self->effects->outbox, member->session));
}

void recovery_link(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *first, member_t *second) {
    assert(!job_is_under_way(job) && first != second);
    mint_link_secret(self, job);
    job->recovery->handover.has_linked = true;
    members_hold(second, job);
    TELL(self, first, placement, .stamp = {.job = job->id, .epoch = epoch, .sequence = 0},
         .link_secret = {job->recovery->link_secret, LINK_SECRET_BYTES});
    TELL(self, second, placement, .stamp = {.job = job->id, .epoch = epoch, .sequence = 0},
         .link_secret = {job->recovery->link_secret, LINK_SECRET_BYTES});
}

/* A worker gets a shard for each run of its own devices. */
static void send_restores(coordinator_t *self, const cluster_job_t *job) {
    typedef VEC(msg_shard_t) shard_list_t;
    shard_list_t *lists = NEW_ARRAY(shard_list_t, job->members.count);
    VEC_EACH (shard, &job->open->shards) {
        const int64_t *devices = shard->devices.items;
        for (size_t first = 0, end; first < shard->devices.count; first = end) {
            end = job_run_end(job, shard->devices, first);
            msg_shard_t own = *shard;
            own.devices = (wire_INTS){devices + first, end - first};
            VEC_PUSH(&lists[job->member_of[devices[first]]], own);
        }
    }
    for (size_t m = 0; m < job->members.count; m++) {
        if (lists[m].count)
            TELL(self, job->members.items[m], restore, .stamp = job_stamp(job, 0),
                 .shards = {lists[m].items, lists[m].count});
        VEC_FREE(&lists[m]);
    }
    free(lists);
}

static void finish_restore(coordinator_t *self, cluster_job_t *job) {
    assert(!job->recovery->awaited);
    send_restores(self, job);
    copies_prune(self, job);
    job->recovery->fenced.count = 0;
    jobs_advance(job, JOB_RUNNING);
    timeline_on_running(self, job);
    job->recovery->is_adopted = false;
    stream_start(job);
    uint8_t secret[LINK_SECRET_BYTES];
    transfer_client_secret(job->recovery->link_secret, secret);
    VEC(const char *) with_copies = {0};
    VEC_EACH (member, &self->members)
        if (map_get(&(*member)->holds, job->id))
            VEC_PUSH(&with_copies, (*member)->identity->name);
    encode_placement(job, secret, (wire_STRS){with_copies.items, with_copies.count},
                     outbox_to(self->effects->outbox, job->session));
    VEC_FREE(&with_copies);
    schedule_request(self);
}

/* The scheduler places the job again at its next pass, with whichever workers have come back by then. */
static void on_state_missing(coordinator_t *self, cluster_job_t *job) {
    if (inventory_give_up(self, job))
        return;
    recovery_reset(job);
    jobs_advance(job, JOB_WAITING);
    if (!job->recovery->awaits_copies)
        jobs_wait(
            self, job,
            (msg_waiting_t){.reason = "some of the job's state is on no worker that is here", .lacks_state = true});
}

void recovery_on_held(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_held_t *held) {
    if (job->phase != JOB_FENCING || !members_contain(&job->recovery->fenced, member))
        return;
    copies_note_all(job, member, held->digests);
    if (--job->recovery->awaited)
        return;
    if (!copies_exist(job, job->open->shards.items, job->open->shards.count)) {
        on_state_missing(self, job);
        return;
    }
    jobs_advance(job, JOB_RESTORING);
    copies_plan(self, job, job->open->shards.items, job->open->shards.count);
    copies_drop_surplus(self, job);
    job->recovery->awaited = copies_make(self, job);
    if (job->recovery->awaited)
        jobs_wait(self, job, (msg_waiting_t){.reason = "", .is_untimed = true});
    else
        finish_restore(self, job);
}

void recovery_on_replicated(coordinator_t *self, cluster_job_t *job) {
    if (job->phase == JOB_RESTORING && --job->recovery->awaited == 0)
        finish_restore(self, job);
    else
        snapshots_on_replicated(self, job);
}

void recovery_close_links(coordinator_t *self, cluster_job_t *job) {
    for (size_t i = 0; job->recovery->linked && i < self->members.count; i++)
        if (map_get(&self->members.items[i]->holds, job->id))
            TELL(self, self->members.items[i], placement,
                 .stamp = {.job = job->id, .epoch = MAX(job->epoch, job->recovery->handover.epoch)});
    job->recovery->linked = false;
}

/* Not a planned move: that waits for a snapshot, which the key's holder could still delay or tamper with. */
void recovery_change_secrets(coordinator_t *self) {
    VEC_EACH (job, &self->jobs) {
        if ((*job)->recovery->linked && (*job)->phase != JOB_WAITING)
            jobs_restart(self, *job, "a worker's key was revoked, so its links get new secrets");
        (*job)->recovery->linked |= (*job)->recovery->handover.has_linked;
        (*job)->recovery->handover.from = 0;
        recovery_close_links(self, *job);
    }
}

bool recovery_has_fenced(const cluster_job_t *job, const member_t *member) {
    return members_contain(&job->recovery->fenced, member);
}

void recovery_on_done(member_t *member, const msg_cost_t *cost) {
    member->recovery->peak_bytes = MAX(member->recovery->peak_bytes, cost->peak_memory_bytes);
}
