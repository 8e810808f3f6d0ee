/* Spreading copies over failure domains: the one choice behind a job's backups and a tensor's copies.
 *
 * Two copies that fail together are worth one. So workers are chosen in three rounds: from domains that have no copy
 * yet, then from such processes, then any other device. Each round stops when the copies span as many as the cluster
 * allows. A cluster of one host still gets its copies, only less safe ones.
 *
 * Within a round, a worker that has a copy already comes first, which saves a transfer. */
#include "coordinator/core/schedule/private.h"

static bool fail_together(const member_t *a, const member_t *b, separation_t level) {
    return level == APART_DOMAINS ? share_domain(a, b) : level == APART_PROCESSES ? share_process(a, b) : a == b;
}

/* `representatives` has one worker of each domain, or process, so far. Returns whether this one's was new. */
static bool add_representative(member_list_t *representatives, member_t *member, separation_t level) {
    VEC_EACH (representative, representatives)
        if (fail_together(*representative, member, level))
            return false;
    VEC_PUSH(representatives, member);
    return true;
}

static member_list_t list_representatives(const member_list_t *workers, size_t most, separation_t level) {
    member_list_t representatives = {0};
    for (size_t i = 0; i < workers->count && representatives.count < most; i++)
        add_representative(&representatives, workers->items[i], level);
    return representatives;
}

static size_t count_apart(const member_list_t *workers, size_t most, separation_t level) {
    member_list_t representatives = list_representatives(workers, most, level);
    free(representatives.items);
    return representatives.count;
}

size_t domains_count(const member_list_t *workers, size_t most) {
    return count_apart(workers, most, APART_DOMAINS);
}

size_t domains_protection(const member_list_t *workers, size_t copies) {
    size_t score = 0;
    for (separation_t level = 0; level < SEPARATIONS; level++)
        score += count_apart(workers, copies, level);
    return score;
}

candidates_t domains_candidates(member_list_t workers, size_t copies) {
    candidates_t candidates = {workers, .stride = 1};
    for (separation_t level = 0; level < SEPARATIONS; level++)
        candidates.apart[level] = count_apart(&workers, copies, level);
    for (size_t i = 1, run = 1; i < workers.count; i++) {
        run = share_domain(workers.items[i - 1], workers.items[i]) ? run + 1 : 1;
        candidates.stride = MAX(candidates.stride, run);
    }
    return candidates;
}

void domains_spread(const candidates_t *candidates, const member_list_t *with_copies, size_t start,
                    member_list_t *chosen) {
    for (separation_t level = 0; level < SEPARATIONS; level++) {
        size_t wanted = candidates->apart[level];
        member_list_t representatives = list_representatives(chosen, wanted, level);
        for (int among_all = 0; among_all < 2; among_all++) {
            const member_list_t *list = among_all ? &candidates->workers : with_copies;
            for (size_t i = 0; i < list->count && representatives.count < wanted; i++) {
                member_t *member = list->items[(among_all ? start + i : i) % list->count];
                if (add_representative(&representatives, member, level))
                    VEC_PUSH(chosen, member);
            }
        }
        VEC_FREE(&representatives);
    }
}
