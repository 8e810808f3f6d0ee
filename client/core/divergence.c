/* Silent corruption: a worker that computes a wrong value, and does not know it.
 *
 * Data-parallel replicas hold what should be the same bits, and a snapshot takes a checksum of every shard anyway.
 * So the shards of each replica group are compared in each manifest, for free. If they differ, two replicas cannot
 * outvote each other; but results are deterministic, so the job goes back to the snapshot before and takes this one
 * again:
 *
 *     the replay agrees              it is right, and the worker that differed from it is reported as faulty
 *     it differs in the same way     the program does that: an error for a variable, and else the end of comparing
 *     it differs in another way      it is tried again, up to MAX_DIVERGENCE_REPLAYS times
 *
 * deliveries.c deals with the values that the user was given in the meantime. */
#include "client/core/state.h"
#include "common/protocol/placement.h"

/* The launch that last wrote an id, and which of its results that is. */
typedef struct {
    const command_entry_t *launch; /* NULL if the log has none */
    const msg_slot_t *slot;
} origin_t;

static origin_t origin_of(const client_t *self, uint64_t id) {
    for (uint64_t sequence = self->snapshot.sequence; sequence > self->base; sequence--) {
        const command_entry_t *command = log_at(self, sequence);
        if (command->message.kind != MSG_launch || command->outcome != COMMAND_COMMITTED)
            continue;
        wire_INTS results = command->message.launch.results;
        for (size_t r = 0; r < results.count; r++)
            if ((uint64_t)results.items[r] == id)
                return (origin_t){command, &command->program->signature->results.items[r]};
    }
    return (origin_t){0};
}

/* NULL unless the id is a variable that a launch updated. */
static const char *variable_name(const client_t *self, uint64_t id) {
    origin_t origin = origin_of(self, id);
    if (!origin.launch || !origin.slot->updates)
        return NULL;
    return origin.launch->program->signature->arguments.items[origin.slot->updates - 1].name;
}

/* A shard that differs from the rest of its replica group: a variable's, if one does. */
static const msg_shard_t *find_disagreement(const msg_manifest_t *manifest) {
    map_t firsts = {0};
    const msg_shard_t *found = NULL;
    VEC_EACH (shard, &manifest->shards) {
        const msg_shard_t *first = shard->replica_group ? map_put(&firsts, shard->replica_group, (void *)shard) : NULL;
        if (first && !digest_equal(first->digest, shard->digest) && (!found || id_is_variable((int64_t)shard->id)))
            found = shard;
    }
    map_free(&firsts);
    return found;
}

/* The same for the same bits on the same devices, however the job is placed. */
static uint64_t summarize(const msg_manifest_t *manifest) {
    uint64_t sum = 0;
    VEC_EACH (shard, &manifest->shards)
        for (size_t d = 0; d < shard->devices.count; d++)
            sum += hash_mix(hash_mix(shard->id + shard->digest.low) + (uint64_t)shard->devices.items[d]);
    return sum;
}

static const msg_peer_t *worker_of(const client_t *self, const msg_shard_t *shard) {
    const msg_placement_t *placement = self->divergence.placement;
    uint64_t device = shard->devices.count ? (uint64_t)shard->devices.items[0] : 0;
    return &placement->peers.items[placement_peer_of(placement, device)];
}

/* The one worker that differed from the replay. A collective may have spread the error, so that all did: then the
 * one that differed from all the others. NULL if there is no such worker. */
static const msg_peer_t *find_culprit(const client_t *self, uint64_t replica_group) {
    const msg_manifest_t *diverged = self->divergence.manifest;
    digest_t references[3] = {0};
    size_t count = 1;
    VEC_EACH (shard, &self->snapshot.offered->shards)
        if (shard->replica_group == replica_group)
            references[0] = shard->digest;
    VEC_EACH (shard, &diverged->shards)
        if (shard->replica_group == replica_group && count < 3 &&
            (count == 1 || !digest_equal(references[1], shard->digest)))
            references[count++] = shard->digest;
    for (size_t r = 0; r < count; r++) {
        const msg_peer_t *differing = NULL, *agreeing = NULL;
        bool several_differ = false, several_agree = false;
        VEC_EACH (shard, &diverged->shards) {
            if (shard->replica_group != replica_group)
                continue;
            const msg_peer_t *worker = worker_of(self, shard);
            bool agrees = digest_equal(shard->digest, references[r]);
            const msg_peer_t **last = agrees ? &agreeing : &differing;
            *(agrees ? &several_agree : &several_differ) |= *last && *last != worker;
            *last = worker;
        }
        if (differing && !several_differ && (r == 0 || several_agree))
            return differing;
    }
    return NULL;
}

static void describe_value(const client_t *self, const msg_shard_t *shard, text_t *out_text) {
    const char *name = variable_name(self, shard->id);
    if (name)
        text_printf(out_text, "the replicas of variable \"%s\"", label_printable(name).text);
    else
        text_puts(out_text, "the replicas of a value");
}

/* Takes `finding`. */
static void conclude(client_t *self, text_t finding) {
    notices_add_cause(&self->notices, finding.data, true, self->now_ns);
    text_free(&self->divergence.finding);
    self->divergence.finding = finding;
    divergence_clear(self);
}

static void attribute_fault(client_t *self) {
    assert(self->divergence.sequence);
    const msg_shard_t *shard = find_disagreement(self->divergence.manifest);
    const msg_peer_t *culprit = shard ? find_culprit(self, shard->replica_group) : NULL;
    text_t line = {0};
    if (shard)
        describe_value(self, shard, &line);
    text_puts(&line, " disagreed, and a replay has repaired them: ");
    if (culprit)
        text_printf(&line, "worker %s was wrong", culprit->name);
    else
        text_puts(&line, "the error had spread, so no one worker can be named");
    if (culprit)
        CLIENT_SEND(self, fault_report, .stamp = client_stamp(self, 0), .node = culprit->node);
    conclude(self, line);
}

/* The replay disagrees too. If it does so in the same way, that is an error only for a variable: JAX lets a program say
 * "replicated" of what is not. */
static bool give_up(client_t *self, const msg_shard_t *shard, bool is_repeated) {
    text_t line = {0};
    describe_value(self, shard, &line);
    if (is_repeated && !variable_name(self, shard->id)) {
        text_puts(
            &line,
            " differ, and do so again when they are computed again, so this job's replicas are no longer compared");
        conclude(self, line);
        self->divergence.gave_up = true;
        return true;
    }
    if (is_repeated)
        client_end(self,
                   status_hint(status_errorf(SHOAL_FAILED_PRECONDITION,
                                             "%s differ, and do so again when they are computed again", line.data),
                               "if it is `mirrored`, that promise is false: remove it, or all-reduce the update; "
                               "otherwise a worker computes wrongly every time"));
    else
        client_end(
            self,
            status_hint(status_errorf(SHOAL_DATA_LOSS, "%s disagreed in each of %d replays, and never in the same way",
                                      line.data, MAX_DIVERGENCE_REPLAYS),
                        "a worker's hardware is faulty, or its device does not compute deterministically"));
    text_free(&line);
    return false;
}

void divergence_clear(client_t *self) {
    arena_clear(&self->divergence.arena);
    self->divergence.sequence = self->divergence.tries = 0;
}

bool divergence_judge(client_t *self) {
    assert(self->snapshot.offered);
    const msg_manifest_t *offered = self->snapshot.offered;
    if (self->options.spec.mixed_numerics || self->divergence.gave_up)
        return true;
    const msg_shard_t *shard = find_disagreement(offered);
    bool again = self->divergence.sequence == self->snapshot.sequence;
    if (!shard && again)
        attribute_fault(self);
    if (!shard)
        return true;
    bool is_repeated = again && summarize(offered) == summarize(self->divergence.manifest);
    if (++self->divergence.tries > MAX_DIVERGENCE_REPLAYS || is_repeated)
        return give_up(self, shard, is_repeated);
    arena_clear(&self->divergence.arena);
    self->divergence.sequence = self->snapshot.sequence;
    self->divergence.manifest = message_clone(&self->divergence.arena, MSG_manifest, offered);
    self->divergence.placement = message_clone(&self->divergence.arena, MSG_placement, self->placement);
    epoch_recover(self, "replicas disagreed");
    deliveries_doubt(self);
    return false;
}
