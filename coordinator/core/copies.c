/* Where a snapshot's tensors are, and where they must be: on the workers that use them, and in enough failure domains.
 */
#include "coordinator/core/state.h"

static void nodes_add(node_list_t *nodes, uint64_t node) {
    if (!nodes_contain(nodes, node))
        VEC_PUSH(nodes, node);
}

static void holding_free(holding_t *holding) {
    VEC_FREE(&holding->holders);
    VEC_FREE(&holding->wanted);
    free(holding);
}

void copies_clear(cluster_job_t *job) {
    MAP_EACH (entry, &job->holdings)
        holding_free(entry->value);
    map_free(&job->holdings);
}

void copies_note(cluster_job_t *job, digest_t digest, uint64_t node) {
    holding_t *holding = map_get(&job->holdings, digest.low);
    if (!holding) {
        holding = NEW(holding_t);
        holding->digest = digest;
        map_put(&job->holdings, digest.low, holding);
    }
    nodes_add(&holding->holders, node);
}

bool copies_exist(const cluster_job_t *job, const msg_shard_t *shards, size_t count) {
    for (size_t s = 0; s < count; s++)
        if (!map_get(&job->holdings, shards[s].digest.low))
            return false;
    return true;
}

size_t copies_count_domains(member_t *const *members, size_t count, size_t most) {
    size_t domains = 0;
    for (size_t i = 0; i < count && domains < most; i++) {
        size_t first = 0;
        while (strcmp(members[first]->identity->domain, members[i]->identity->domain) != 0)
            first++;
        domains += first == i;
    }
    return domains;
}

/* Adds the job's other workers to `holding->wanted` until it has its copies. */
static void choose_holders(const coordinator_t *self, const cluster_job_t *job, holding_t *holding) {
    size_t copies = job->open->spec.copies, total = job->members.count + job->keepers.count;
    member_list_t chosen = {0};
    VEC_EACH (node, &holding->wanted)
        VEC_PUSH(&chosen, map_get(&self->members_by_node, *node));
    size_t start = chosen.count ? chosen.items[0]->index : 0;
    size_t domains = copies_count_domains(chosen.items, chosen.count, copies);
    /* Passes 0 and 1 look for a new domain, 2 and 3 for any worker; the even ones among those that have it already. */
    for (int pass = 0; pass < 4; pass++) {
        for (size_t step = 1; step <= total && (pass < 2 ? domains : chosen.count) < copies; step++) {
            size_t at = (start + step) % total;
            member_t *member =
                at < job->members.count ? job->members.items[at] : job->keepers.items[at - job->members.count];
            if ((pass % 2 == 0 && !nodes_contain(&holding->holders, member->node)) || members_contain(&chosen, member))
                continue;
            VEC_PUSH(&chosen, member);
            size_t spanned = copies_count_domains(chosen.items, chosen.count, copies);
            if (pass < 2 && spanned == domains)
                chosen.count--;
            else
                VEC_PUSH(&holding->wanted, member->node);
            domains = spanned;
        }
    }
    VEC_FREE(&chosen);
}

static size_t start_mirrors(coordinator_t *self, cluster_job_t *job, const holding_t *holding) {
    size_t started = 0;
    VEC_EACH (node, &holding->wanted) {
        if (nodes_contain(&holding->holders, *node))
            continue;
        /* The choice of source moves with the epoch, so that a bad copy or link is not tried for ever. */
        uint64_t source = holding->holders.items[(job->mirror_count + job->epoch) % holding->holders.count];
        const member_t *from = map_get(&self->members_by_node, source), *to = map_get(&self->members_by_node, *node);
        msg_mirror_t mirror = {job_stamp(job, 0), holding->digest, MIRROR_KEYS + job->mirror_count++,
                               from->node,        to->node,        to->identity->address};
        FORWARD(self, to, mirror, &mirror);
        FORWARD(self, from, mirror, &mirror);
        started++;
    }
    return started;
}

size_t copies_make(coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count) {
    MAP_EACH (entry, &job->holdings)
        ((holding_t *)entry->value)->wanted.count = 0;
    for (size_t s = 0; s < count; s++) {
        holding_t *holding = map_get(&job->holdings, shards[s].digest.low);
        for (size_t d = 0; d < shards[s].devices.count; d++)
            nodes_add(&holding->wanted, job->members.items[job->member_of[shards[s].devices.items[d]]]->node);
    }
    size_t started = 0;
    MAP_EACH (entry, &job->holdings) {
        holding_t *holding = entry->value;
        if (!holding->wanted.count)
            continue;
        choose_holders(self, job, holding);
        started += start_mirrors(self, job, holding);
    }
    return started;
}

typedef VEC(int64_t) digest_list_t;

/* Makes each holding's wanted workers its holders, and returns every worker's digests, by node. */
static map_t settle_holdings(cluster_job_t *job) {
    map_t lists = {0}, staying = {0};
    MAP_EACH (entry, &job->holdings) {
        holding_t *holding = entry->value;
        holding->holders.count = 0;
        VEC_EACH (node, &holding->wanted) {
            digest_list_t *list = map_get(&lists, *node);
            if (!list)
                map_put(&lists, *node, list = NEW(digest_list_t));
            VEC_PUSH(list, (int64_t)holding->digest.high);
            VEC_PUSH(list, (int64_t)holding->digest.low);
            VEC_PUSH(&holding->holders, *node);
        }
        if (holding->wanted.count)
            map_put(&staying, entry->key, holding);
        else
            holding_free(holding);
    }
    map_free(&job->holdings);
    job->holdings = staying;
    return lists;
}

void copies_prune(coordinator_t *self, cluster_job_t *job) {
    map_t lists = settle_holdings(job);
    VEC_EACH (entry, &self->members) {
        member_t *member = *entry;
        const digest_list_t *list = map_get(&lists, member->node);
        if (member->job == job || members_contain(&job->keepers, member))
            TELL(self, member, keep, job_stamp(job, 0), {list ? list->items : NULL, list ? list->count : 0});
        else if (map_remove(&member->holds, job->id))
            TELL(self, member, end, job_stamp(job, 0));
    }
    MAP_EACH (entry, &lists) {
        VEC_FREE((digest_list_t *)entry->value);
        free(entry->value);
    }
    map_free(&lists);
}
