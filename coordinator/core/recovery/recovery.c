/* Starting an epoch from a snapshot, and taking the next snapshot. A job's first epoch is one with an empty snapshot.
 */
#include "common/net/transfer/engine.h"
#include "coordinator/core/state.h"

/* How long a job waits for a worker whose connection closed to come back with state that no other has; and longer after
 * our own restart. One that has only fallen silent is waited for as long as the job's client waits. */
#define MISSING_STATE_NS (2 * NS_PER_S)
#define MISSING_STATE_AT_START_NS (10 * NS_PER_S)
/* The pause after an inventory, and how long one waits for a worker that may have left since it was asked. */
#define INVENTORY_INTERVAL_NS (500 * NS_PER_MS)
#define INVENTORY_PATIENCE_NS (5 * NS_PER_S)

static void clear_snapshot(cluster_job_t *job) {
    job->snapshot.phase = SNAPSHOT_NONE;
    arena_clear(&job->snapshot.arena);
    VEC_FREE(&job->snapshot.shards);
}

void recovery_reset(cluster_job_t *job) {
    clear_snapshot(job);
    copies_clear(job);
    job->fenced.count = job->awaited = job->inventory.awaited = job->inventory.due_ns = 0;
}

static void encode_placement(const cluster_job_t *job, const uint8_t *secret, wire_STRS replicas, text_t *out_bytes) {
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
                                 .fingerprint = job->fingerprint,
                                 .dropped_copies = job->open->spec.copies - job_copies(job),
                                 .replica_workers = replicas,
                                 .traced = job->trace != NULL};
    message_encode(MSG_placement, &placement, out_bytes);
    free(peers);
}

static void mint_link_secret(coordinator_t *self, cluster_job_t *job) {
    _Static_assert(sizeof job->link_secret == LINK_SECRET_BYTES && LINK_SECRET_BYTES == 2 * sizeof(digest_t), "");
    for (size_t half = 0; half < 2; half++) {
        digest_t output = coordinator_mint(self);
        memcpy(job->link_secret + half * sizeof output, &output, sizeof output);
    }
}

/* Whichever takes a lost worker's place can take its page faults while the copies travel. */
static void warm_members(coordinator_t *self, cluster_job_t *job) {
    VEC_EACH (member, &job->members) {
        (*member)->peak_bytes = job->lost_bytes;
        if (job->lost_bytes)
            TELL(self, *member, warm, .stamp = job_stamp(job, 0), .bytes = job->lost_bytes);
    }
    job->lost_bytes = 0;
}

void recovery_start(coordinator_t *self, cluster_job_t *job) {
    size_t devices = job->open->spec.devices;
    /* Neighbours share a worker, which can then reduce whole subtrees by itself. */
    job->member_of = mem_resize(job->member_of, devices, sizeof *job->member_of);
    for (size_t device = 0; device < devices; device++)
        job->member_of[device] = (int64_t)(device * job->members.count / devices);
    recovery_reset(job);
    mint_link_secret(self, job);
    text_t placement = {0};
    encode_placement(job, job->link_secret, (wire_STRS){0}, &placement);
    VEC_EACH (member, &self->members) {
        if ((*member)->job != job && !members_contain(&job->backups, *member) && !map_get(&(*member)->holds, job->id))
            continue;
        map_put(&(*member)->holds, job->id, job);
        VEC_PUSH(&job->fenced, *member);
        text_append(outbox_to(self->effects->outbox, (*member)->session), placement.data, placement.size);
        tracing_on_placed(self, job, *member);
    }
    warm_members(self, job);
    text_free(&placement);
    job->linked = true;
    job->awaited = job->fenced.count;
    job->phase = JOB_FENCING;
}

void recovery_invite(coordinator_t *self, cluster_job_t *job, member_t *member) {
    map_put(&member->holds, job->id, job);
    encode_placement(job, job->link_secret, (wire_STRS){0}, outbox_to(self->effects->outbox, member->session));
}

void recovery_link(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *first, member_t *second) {
    mint_link_secret(self, job);
    job->handover.has_linked = true;
    map_put(&second->holds, job->id, job);
    TELL(self, first, placement, .stamp = {.job = job->id, .epoch = epoch, .sequence = 0},
         .link_secret = {job->link_secret, LINK_SECRET_BYTES});
    TELL(self, second, placement, .stamp = {.job = job->id, .epoch = epoch, .sequence = 0},
         .link_secret = {job->link_secret, LINK_SECRET_BYTES});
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
    send_restores(self, job);
    copies_prune(self, job);
    job->fenced.count = 0;
    job->phase = JOB_RUNNING;
    timeline_on_running(self, job);
    job->is_adopted = false;
    job->last_sequence = 0;
    free(job->reason);
    job->reason = NULL;
    uint8_t secret[LINK_SECRET_BYTES];
    transfer_client_secret(job->link_secret, secret);
    VEC(const char *) replicas = {0};
    VEC_EACH (member, &self->members)
        if (map_get(&(*member)->holds, job->id))
            VEC_PUSH(&replicas, (*member)->identity->name);
    encode_placement(job, secret, (wire_STRS){replicas.items, replicas.count},
                     outbox_to(self->effects->outbox, job->session));
    VEC_FREE(&replicas);
    self->changed = true;
}

void recovery_on_join(cluster_job_t *job, const char *name) {
    job->awaits_replicas = false;
    for (size_t i = job->absent.count; i-- > 0;) {
        if (strcmp(job->absent.items[i], name) == 0) {
            free(job->absent.items[i]);
            VEC_REMOVE(&job->absent, i, 1);
        }
    }
}

void recovery_note_absent(const coordinator_t *self, cluster_job_t *job, const char *name) {
    job->absent_ns = self->now_ns;
    if (job->absent.count < MAX_WORKERS)
        VEC_PUSH(&job->absent, mem_strdup(name));
}

void recovery_forget_absent(cluster_job_t *job) {
    VEC_EACH (name, &job->absent)
        free(*name);
    VEC_FREE(&job->absent);
}

/* Until any worker joins. */
static void await_replicas(coordinator_t *self, cluster_job_t *job) {
    text_t reason = {0};
    text_puts(&reason, "some of the job's state is only on workers that do not answer");
    for (size_t i = 0; i < MIN(job->absent.count, 16); i++)
        text_printf(&reason, "%s%s", i ? ", " : ": ", label_printable(job->absent.items[i]).text);
    job->awaits_replicas = true;
    job->missing_since_ns = 0;
    jobs_wait(self, job, (msg_waiting_t){.reason = reason.data, .lacks_state = true});
    text_free(&reason);
}

/* Returns whether the state has been missing for so long that the job has been ended. */
static bool give_up_on_state(coordinator_t *self, cluster_job_t *job) {
    if (job->absent.count) {
        await_replicas(self, job);
        return false;
    }
    if (!job->missing_since_ns)
        job->missing_since_ns = self->now_ns;
    if (self->now_ns - job->missing_since_ns < MISSING_STATE_NS ||
        (job->is_adopted && self->now_ns - self->options.started_ns < MISSING_STATE_AT_START_NS))
        return false;
    jobs_end(self, job, status_errorf(SHOAL_DATA_LOSS, "the last copy of some of the job's state is gone"));
    return true;
}

static void note_digests(cluster_job_t *job, const member_t *member, wire_INTS digests) {
    for (size_t i = 1; i < digests.count; i += 2)
        copies_note(job, (digest_t){digests.items[i - 1], digests.items[i]}, member->node);
}

static void finish_inventory(coordinator_t *self, cluster_job_t *job) {
    bool whole = job->phase == JOB_DETACHED || copies_exist(job, job->open->shards.items, job->open->shards.count);
    handover_advance(self, job);
    copies_clear(job);
    job->inventory.due_ns = self->now_ns + (handover_find_leaver(self, job) ? 0 : INVENTORY_INTERVAL_NS);
    if (whole)
        job->missing_since_ns = 0;
    else
        give_up_on_state(self, job);
}

void recovery_take_inventory(coordinator_t *self, cluster_job_t *job) {
    bool may_wait_in_vain = job->phase == JOB_WAITING && job->open->shards.count && !job->awaits_replicas;
    if (self->now_ns < job->inventory.due_ns || !(may_wait_in_vain || handover_find_leaver(self, job)))
        return;
    recovery_reset(job);
    job->inventory.number++;
    job->inventory.due_ns = self->now_ns + INVENTORY_PATIENCE_NS;
    VEC_EACH (member, &self->members) {
        if (map_get(&(*member)->holds, job->id)) {
            TELL(self, *member, inventory, .stamp = job_stamp(job, job->inventory.number));
            job->inventory.awaited++;
        }
    }
    if (!job->inventory.awaited)
        finish_inventory(self, job);
}

void recovery_on_inventory(coordinator_t *self, const member_t *member, const msg_inventory_t *inventory) {
    cluster_job_t *job = map_get(&member->holds, inventory->stamp.job);
    if (!job || !job->inventory.awaited || inventory->stamp.sequence != job->inventory.number)
        return;
    note_digests(job, member, inventory->digests);
    job->handover.epoch = job->open ? job->epoch : MAX(job->handover.epoch, inventory->stamp.epoch);
    if (!--job->inventory.awaited)
        finish_inventory(self, job);
}

/* The scheduler places the job again at its next look, with whichever workers have come back by then. */
static void on_state_missing(coordinator_t *self, cluster_job_t *job) {
    if (give_up_on_state(self, job))
        return;
    recovery_reset(job);
    job->phase = JOB_WAITING;
    if (!job->awaits_replicas)
        jobs_wait(
            self, job,
            (msg_waiting_t){.reason = "some of the job's state is on no worker that is here", .lacks_state = true});
}

void recovery_on_held(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_held_t *held) {
    if (job->phase != JOB_FENCING || !members_contain(&job->fenced, member))
        return;
    note_digests(job, member, held->digests);
    if (--job->awaited)
        return;
    if (!copies_exist(job, job->open->shards.items, job->open->shards.count)) {
        on_state_missing(self, job);
        return;
    }
    job->phase = JOB_RESTORING;
    copies_plan(self, job, job->open->shards.items, job->open->shards.count);
    copies_drop_surplus(self, job);
    job->awaited = copies_make(self, job);
    if (job->awaited)
        jobs_wait(self, job, (msg_waiting_t){.reason = "", .is_untimed = true});
    else
        finish_restore(self, job);
}

void recovery_on_snapshot(coordinator_t *self, cluster_job_t *job, const msg_snapshot_t *snapshot) {
    if (job->snapshot.phase != SNAPSHOT_NONE)
        return;
    job->snapshot.phase = SNAPSHOT_PINNING;
    job->snapshot.sequence = snapshot->stamp.sequence;
    job->snapshot.cost_ns = 0;
    job->awaited = job->members.count;
    VEC_EACH (member, &job->members)
        FORWARD(self, *member, snapshot, snapshot);
}

static void offer_snapshot(coordinator_t *self, cluster_job_t *job) {
    TELL(self, job, manifest, .stamp = job_stamp(job, job->snapshot.sequence),
         .shards = {job->snapshot.shards.items, job->snapshot.shards.count}, .cost_ns = job->snapshot.cost_ns);
    clear_snapshot(job);
    job->snapshot.phase = SNAPSHOT_OFFERED;
}

void recovery_on_manifest(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_manifest_t *manifest) {
    if (job->snapshot.phase != SNAPSHOT_PINNING)
        return;
    job->snapshot.cost_ns = MAX(job->snapshot.cost_ns, manifest->cost_ns);
    const msg_manifest_t *own = message_clone(&job->snapshot.arena, MSG_manifest, manifest);
    for (size_t s = 0; s < own->shards.count; s++) {
        const msg_shard_t *shard = &own->shards.items[s];
        for (size_t d = 0; d < shard->devices.count; d++) {
            if ((uint64_t)shard->devices.items[d] >= job->open->spec.devices) {
                coordinator_close(self, member->session, "its snapshot names a device that the job does not have");
                return;
            }
        }
        VEC_PUSH(&job->snapshot.shards, *shard);
        copies_note(job, shard->digest, member->node);
    }
    if (--job->awaited)
        return;
    job->snapshot.phase = SNAPSHOT_COPYING;
    footprint_measure(self, job, job->snapshot.shards.items, job->snapshot.shards.count);
    copies_plan(self, job, job->snapshot.shards.items, job->snapshot.shards.count);
    job->awaited = copies_make(self, job);
    if (!job->awaited)
        offer_snapshot(self, job);
}

void recovery_on_replicated(coordinator_t *self, cluster_job_t *job) {
    if (job->phase == JOB_RESTORING && --job->awaited == 0)
        finish_restore(self, job);
    else if (job->snapshot.phase == SNAPSHOT_COPYING && --job->awaited == 0)
        offer_snapshot(self, job);
}

void recovery_on_keep(coordinator_t *self, cluster_job_t *job) {
    if (job->snapshot.phase != SNAPSHOT_OFFERED)
        return;
    job->snapshot.phase = SNAPSHOT_NONE;
    if (self->now_ns - job->absent_ns >= job->open->spec.wait_ns) /* tensors that have not changed are still there */
        recovery_forget_absent(job);
    copies_prune(self, job);
}
