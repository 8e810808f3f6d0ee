/* Where a snapshot's tensors are, and where they must be: on the workers that use them, and in enough failure domains.
 */
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/recovery/private.h"
#include "coordinator/core/schedule/schedule.h"

/* The index of `node`, or where it would go. */
static size_t search(const node_list_t *nodes, uint64_t node) {
    size_t low = 0, high = nodes->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (nodes->items[middle] < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_node(const node_list_t *nodes, uint64_t node) {
    size_t at = search(nodes, node);
    return at < nodes->count && nodes->items[at] == node;
}

static void nodes_add(node_list_t *nodes, uint64_t node) {
    size_t at = search(nodes, node);
    if (at < nodes->count && nodes->items[at] == node)
        return;
    VEC_RESERVE(nodes, nodes->count + 1);
    memmove(nodes->items + at + 1, nodes->items + at, (nodes->count++ - at) * sizeof node);
    nodes->items[at] = node;
}

static void holding_free(holding_t *holding) {
    VEC_FREE(&holding->replicas);
    VEC_FREE(&holding->wanted);
    free(holding);
}

void copies_clear(cluster_job_t *job) {
    MAP_EACH (entry, &job->recovery->holdings)
        holding_free(entry->value);
    map_free(&job->recovery->holdings);
}

void copies_note(cluster_job_t *job, digest_t digest, uint64_t node) {
    holding_t *holding = map_get(&job->recovery->holdings, digest.low);
    if (!holding) {
        holding = NEW(holding_t);
        holding->digest = digest;
        map_put(&job->recovery->holdings, digest.low, holding);
    }
    nodes_add(&holding->replicas, node);
}

void copies_note_all(cluster_job_t *job, const member_t *member, wire_INTS digests) {
    for (size_t i = 1; i < digests.count; i += 2)
        copies_note(job, (digest_t){digests.items[i - 1], digests.items[i]}, member->node);
}

bool copies_exist(const cluster_job_t *job, const msg_shard_t *shards, size_t count) {
    for (size_t s = 0; s < count; s++)
        if (!map_get(&job->recovery->holdings, shards[s].digest.low))
            return false;
    return true;
}

/* Adds the job's other workers to `holding->wanted` until it has its copies. The search starts a domain's length
 * further on, so that the workers of one host do not all pick the same one of the next. */
static void choose_replicas(const coordinator_t *self, const cluster_job_t *job, const candidates_t *candidates,
                            holding_t *holding) {
    member_list_t chosen = {0}, replicas = {0};
    VEC_EACH (node, &holding->wanted)
        VEC_PUSH(&chosen, map_get(&self->members_by_node, *node));
    VEC_EACH (node, &holding->replicas) {
        member_t *member = map_get(&self->members_by_node, *node);
        if (member && (member->job == job || members_contain(&job->backups, member)))
            VEC_PUSH(&replicas, member);
    }
    domains_spread(candidates, &replicas, chosen.count ? chosen.items[0]->index + candidates->stride : 0, &chosen);
    for (size_t i = holding->wanted.count; i < chosen.count; i++)
        nodes_add(&holding->wanted, chosen.items[i]->node);
    VEC_FREE(&chosen);
    VEC_FREE(&replicas);
}

static void replicate(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const holding_t *holding,
                      const member_t *from, const member_t *to, bool for_standby) {
    msg_replicate_t order = {.stamp = {.job = job->id, .epoch = epoch, .sequence = 0},
                             .digest = holding->digest,
                             .key = REPLICATION_KEYS + job->recovery->replication_count++,
                             .from = from->node,
                             .to = to->node,
                             .to_address = to->identity->address,
                             .for_standby = for_standby};
    FORWARD(self, to, replicate, &order);
    FORWARD(self, from, replicate, &order);
}

static size_t start_replications(coordinator_t *self, cluster_job_t *job, const holding_t *holding) {
    size_t started = 0;
    VEC_EACH (node, &holding->wanted) {
        if (has_node(&holding->replicas, *node))
            continue;
        /* The choice of source moves with the epoch, so that a bad copy or link is not tried for ever. */
        uint64_t source =
            holding->replicas.items[(job->recovery->replication_count + job->epoch) % holding->replicas.count];
        replicate(self, job, job->epoch, holding, map_get(&self->members_by_node, source),
                  map_get(&self->members_by_node, *node), false);
        started++;
    }
    return started;
}

void copies_plan(const coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count) {
    MAP_EACH (entry, &job->recovery->holdings)
        ((holding_t *)entry->value)->wanted.count = 0;
    for (size_t s = 0; s < count; s++) {
        holding_t *holding = map_get(&job->recovery->holdings, shards[s].digest.low);
        wire_INTS devices = shards[s].devices;
        for (size_t d = 0; d < devices.count; d = job_run_end(job, devices, d))
            nodes_add(&holding->wanted, job->members.items[job->member_of[devices.items[d]]]->node);
    }
    candidates_t candidates = domains_survey(members_concatenate(&job->members, &job->backups), shortage_copies(job));
    MAP_EACH (entry, &job->recovery->holdings) {
        holding_t *holding = entry->value;
        if (holding->wanted.count)
            choose_replicas(self, job, &candidates, holding);
    }
    VEC_FREE(&candidates.workers);
}

size_t copies_make(coordinator_t *self, cluster_job_t *job) {
    size_t started = 0;
    MAP_EACH (entry, &job->recovery->holdings)
        started += start_replications(self, job, entry->value);
    return started;
}

size_t copies_hand_over(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *from,
                        const member_t *to) {
    size_t lacking = 0;
    MAP_EACH (entry, &job->recovery->holdings) {
        const holding_t *holding = entry->value;
        if (!has_node(&holding->replicas, from->node) || (to && has_node(&holding->replicas, to->node)))
            continue;
        if (epoch && to)
            replicate(self, job, epoch, holding, from, to, false);
        lacking++;
    }
    return lacking;
}

void copies_duplicate(coordinator_t *self, cluster_job_t *job, const member_t *quiet, const member_t *spare) {
    MAP_EACH (entry, &job->recovery->holdings) {
        const holding_t *holding = entry->value;
        const node_list_t *replicas = &holding->replicas;
        for (size_t i = 0; holding->is_committed && has_node(replicas, quiet->node) && i < replicas->count; i++) {
            const member_t *from = map_get(&self->members_by_node,
                                           replicas->items[(job->recovery->replication_count + i) % replicas->count]);
            if (!members_is_quiet(from)) {
                replicate(self, job, job->epoch, holding, from, spare, true);
                break;
            }
        }
    }
}

typedef VEC(int64_t) digest_list_t;

/* Every worker's digests, by node. */
static map_t list_by_node(const cluster_job_t *job) {
    map_t lists = {0};
    MAP_EACH (entry, &job->recovery->holdings) {
        const holding_t *holding = entry->value;
        VEC_EACH (node, &holding->replicas) {
            digest_list_t *list = map_get(&lists, *node);
            if (!list)
                map_put(&lists, *node, list = NEW(digest_list_t));
            VEC_PUSH(list, (int64_t)holding->digest.high);
            VEC_PUSH(list, (int64_t)holding->digest.low);
        }
    }
    return lists;
}

/* Has each of `workers` drop the replicas that it no longer has to hold. */
static void send_keeps(coordinator_t *self, const cluster_job_t *job, const member_list_t *workers) {
    map_t lists = list_by_node(job);
    VEC_EACH (member, workers) {
        const digest_list_t *list = map_get(&lists, (*member)->node);
        TELL(self, *member, keep, .stamp = job_stamp(job, 0),
             .digests = {list ? list->items : NULL, list ? list->count : 0});
    }
    MAP_EACH (entry, &lists) {
        VEC_FREE((digest_list_t *)entry->value);
        free(entry->value);
    }
    map_free(&lists);
}

static void keep_only_wanted(holding_t *holding) {
    holding->replicas.count = 0;
    VEC_EACH (node, &holding->wanted)
        VEC_PUSH(&holding->replicas, *node);
}

void copies_drop_surplus(coordinator_t *self, cluster_job_t *job) {
    bool has_surplus = false;
    MAP_EACH (entry, &job->recovery->holdings) {
        holding_t *holding = entry->value;
        bool is_in_place = true;
        VEC_EACH (node, &holding->wanted)
            is_in_place &= has_node(&holding->replicas, *node);
        if (is_in_place) {
            has_surplus |= holding->replicas.count > holding->wanted.count;
            keep_only_wanted(holding);
        }
    }
    if (has_surplus)
        send_keeps(self, job, &job->recovery->fenced);
}

void copies_prune(coordinator_t *self, cluster_job_t *job) {
    map_t staying = {0};
    MAP_EACH (entry, &job->recovery->holdings) {
        holding_t *holding = entry->value;
        holding->is_committed = true;
        keep_only_wanted(holding);
        if (holding->wanted.count)
            map_put(&staying, entry->key, holding);
        else
            holding_free(holding);
    }
    map_free(&job->recovery->holdings);
    job->recovery->holdings = staying;
    member_list_t replicas = members_concatenate(&job->members, &job->backups);
    send_keeps(self, job, &replicas);
    VEC_FREE(&replicas);
    VEC_EACH (member, &self->members)
        if ((*member)->job != job && !members_contain(&job->backups, *member))
            members_release(self, *member, job, job->epoch);
}
