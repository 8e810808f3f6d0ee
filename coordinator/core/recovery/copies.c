/* Where a snapshot's tensors are, and where they must be: on the workers that use them, and in enough failure domains.
 *
 * A tensor is known by its digest, and has two sets of workers: `held_by`, that have it, and `wanted`, that must. A
 * restore and a snapshot both go the same way. copies_note fills the first set from the workers' answers, copies_plan
 * the second, copies_make orders the difference, and copies_prune, once that has arrived, makes the two equal.
 *
 * With two copies, on workers A, B and C:
 *
 *   a weight that all devices share    used on A, B, C    wanted on A, B, C    nothing to send
 *   a shard of device 0                used on A          wanted on A, B       A sends it to B
 *
 * So data-parallel training is protected for no traffic at all. The tensors never pass through the coordinator. */
#include <assert.h>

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

static void copy_set_free(copy_set_t *set) {
    VEC_FREE(&set->held_by);
    VEC_FREE(&set->wanted);
    free(set);
}

void copies_clear(cluster_job_t *job) {
    MAP_EACH (entry, &job->recovery->copy_sets)
        copy_set_free(entry->value);
    map_free(&job->recovery->copy_sets);
}

void copies_note(cluster_job_t *job, digest_t digest, uint64_t node) {
    copy_set_t *set = map_get(&job->recovery->copy_sets, digest.low);
    if (!set) {
        set = NEW(copy_set_t);
        set->digest = digest;
        map_put(&job->recovery->copy_sets, digest.low, set);
    }
    nodes_add(&set->held_by, node);
}

void copies_note_all(cluster_job_t *job, const member_t *member, wire_INTS digests) {
    for (size_t i = 1; i < digests.count; i += 2)
        copies_note(job, (digest_t){digests.items[i - 1], digests.items[i]}, member->node);
}

bool copies_exist(const cluster_job_t *job, const msg_shard_t *shards, size_t count) {
    for (size_t s = 0; s < count; s++)
        if (!map_get(&job->recovery->copy_sets, shards[s].digest.low))
            return false;
    return true;
}

/* Adds the job's other workers to `set->wanted` until it has its copies. The search starts a domain's length
 * further on, so that the workers of one host do not all pick the same one of the next. */
static void choose_copies(const coordinator_t *self, const cluster_job_t *job, const candidates_t *candidates,
                          copy_set_t *set) {
    member_list_t chosen = {0}, held_by = {0};
    VEC_EACH (node, &set->wanted)
        VEC_PUSH(&chosen, map_get(&self->members_by_node, *node));
    VEC_EACH (node, &set->held_by) {
        member_t *member = map_get(&self->members_by_node, *node);
        if (member && (member->job == job || members_contain(&job->backups, member)))
            VEC_PUSH(&held_by, member);
    }
    domains_spread(candidates, &held_by, chosen.count ? chosen.items[0]->index + candidates->stride : 0, &chosen);
    for (size_t i = set->wanted.count; i < chosen.count; i++)
        nodes_add(&set->wanted, chosen.items[i]->node);
    VEC_FREE(&chosen);
    VEC_FREE(&held_by);
}

static void replicate(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const copy_set_t *set,
                      const member_t *from, const member_t *to, bool for_standby) {
    assert(from && to && from != to);
    msg_replicate_t order = {.stamp = {.job = job->id, .epoch = epoch, .sequence = 0},
                             .digest = set->digest,
                             .key = REPLICATION_KEYS + job->recovery->replication_count++,
                             .from = from->node,
                             .to = to->node,
                             .to_address = to->identity->address,
                             .for_standby = for_standby};
    FORWARD(self, to, replicate, &order);
    FORWARD(self, from, replicate, &order);
}

static size_t start_replications(coordinator_t *self, cluster_job_t *job, const copy_set_t *set) {
    size_t started = 0;
    VEC_EACH (node, &set->wanted) {
        if (has_node(&set->held_by, *node))
            continue;
        /* The choice of source moves with the epoch, so that a bad copy or link is not tried for ever. */
        uint64_t source = set->held_by.items[(job->recovery->replication_count + job->epoch) % set->held_by.count];
        replicate(self, job, job->epoch, set, map_get(&self->members_by_node, source),
                  map_get(&self->members_by_node, *node), false);
        started++;
    }
    return started;
}

void copies_plan(const coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count) {
    MAP_EACH (entry, &job->recovery->copy_sets)
        ((copy_set_t *)entry->value)->wanted.count = 0;
    for (size_t s = 0; s < count; s++) {
        copy_set_t *set = map_get(&job->recovery->copy_sets, shards[s].digest.low);
        assert(set);
        wire_INTS devices = shards[s].devices;
        for (size_t d = 0; d < devices.count; d = job_run_end(job, devices, d))
            nodes_add(&set->wanted, job->members.items[job->member_of[devices.items[d]]]->node);
    }
    candidates_t candidates =
        domains_candidates(members_concatenate(&job->members, &job->backups), shortage_copies(job));
    MAP_EACH (entry, &job->recovery->copy_sets) {
        copy_set_t *set = entry->value;
        if (set->wanted.count)
            choose_copies(self, job, &candidates, set);
    }
    VEC_FREE(&candidates.workers);
}

size_t copies_make(coordinator_t *self, cluster_job_t *job) {
    size_t started = 0;
    MAP_EACH (entry, &job->recovery->copy_sets)
        started += start_replications(self, job, entry->value);
    return started;
}

size_t copies_hand_over(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *from,
                        const member_t *to) {
    size_t lacking = 0;
    MAP_EACH (entry, &job->recovery->copy_sets) {
        const copy_set_t *set = entry->value;
        if (!has_node(&set->held_by, from->node) || (to && has_node(&set->held_by, to->node)))
            continue;
        if (epoch && to)
            replicate(self, job, epoch, set, from, to, false);
        lacking++;
    }
    return lacking;
}

void copies_duplicate(coordinator_t *self, cluster_job_t *job, const member_t *quiet, const member_t *spare) {
    MAP_EACH (entry, &job->recovery->copy_sets) {
        const copy_set_t *set = entry->value;
        const node_list_t *held_by = &set->held_by;
        for (size_t i = 0; set->is_committed && has_node(held_by, quiet->node) && i < held_by->count; i++) {
            const member_t *from = map_get(&self->members_by_node,
                                           held_by->items[(job->recovery->replication_count + i) % held_by->count]);
            if (!members_is_quiet(from)) {
                replicate(self, job, job->epoch, set, from, spare, true);
                break;
            }
        }
    }
}

typedef VEC(int64_t) digest_list_t;

/* Every worker's digests, by node. */
static map_t list_by_node(const cluster_job_t *job) {
    map_t lists = {0};
    MAP_EACH (entry, &job->recovery->copy_sets) {
        const copy_set_t *set = entry->value;
        VEC_EACH (node, &set->held_by) {
            digest_list_t *list = map_get(&lists, *node);
            if (!list)
                map_put(&lists, *node, list = NEW(digest_list_t));
            VEC_PUSH(list, (int64_t)set->digest.high);
            VEC_PUSH(list, (int64_t)set->digest.low);
        }
    }
    return lists;
}

/* Has each of `workers` drop the copies that it no longer has to hold. */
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

static void keep_only_wanted(copy_set_t *set) {
    set->held_by.count = 0;
    VEC_EACH (node, &set->wanted)
        VEC_PUSH(&set->held_by, *node);
}

void copies_drop_surplus(coordinator_t *self, cluster_job_t *job) {
    bool has_surplus = false;
    MAP_EACH (entry, &job->recovery->copy_sets) {
        copy_set_t *set = entry->value;
        bool is_in_place = true;
        VEC_EACH (node, &set->wanted)
            is_in_place &= has_node(&set->held_by, *node);
        if (is_in_place) {
            has_surplus |= set->held_by.count > set->wanted.count;
            keep_only_wanted(set);
        }
    }
    if (has_surplus)
        send_keeps(self, job, &job->recovery->fenced);
}

void copies_prune(coordinator_t *self, cluster_job_t *job) {
    assert(job->phase == JOB_RESTORING || job->phase == JOB_RUNNING);
    map_t staying = {0};
    MAP_EACH (entry, &job->recovery->copy_sets) {
        copy_set_t *set = entry->value;
        set->is_committed = true;
        keep_only_wanted(set);
        if (set->wanted.count)
            map_put(&staying, entry->key, set);
        else
            copy_set_free(set);
    }
    map_free(&job->recovery->copy_sets);
    job->recovery->copy_sets = staying;
    member_list_t held_by = members_concatenate(&job->members, &job->backups);
    send_keeps(self, job, &held_by);
    VEC_FREE(&held_by);
    VEC_EACH (member, &self->members)
        if ((*member)->job != job && !members_contain(&job->backups, *member))
            members_release(self, *member, job, job->epoch);
}
