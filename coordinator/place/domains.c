/* Spreading copies over failure domains: the one choice behind a job's keepers and a tensor's holders. */
#include "coordinator/core/state.h"

static bool share_domain(const member_t *a, const member_t *b) {
    return strcmp(a->identity->domain, b->identity->domain) == 0;
}

/* `envoys` has one worker of each domain so far. Returns whether this one's was new. */
static bool add_domain(member_list_t *envoys, member_t *member) {
    VEC_EACH (envoy, envoys)
        if (share_domain(*envoy, member))
            return false;
    VEC_PUSH(envoys, member);
    return true;
}

static member_list_t list_envoys(const member_list_t *workers, size_t most) {
    member_list_t envoys = {0};
    for (size_t i = 0; i < workers->count && envoys.count < most; i++)
        add_domain(&envoys, workers->items[i]);
    return envoys;
}

size_t domains_count(const member_list_t *workers, size_t most) {
    member_list_t envoys = list_envoys(workers, most);
    free(envoys.items);
    return envoys.count;
}

candidates_t domains_survey(member_list_t workers, size_t copies) {
    candidates_t candidates = {workers, copies, domains_count(&workers, copies), 1};
    for (size_t i = 1, run = 1; i < workers.count; i++) {
        run = share_domain(workers.items[i - 1], workers.items[i]) ? run + 1 : 1;
        candidates.stride = MAX(candidates.stride, run);
    }
    return candidates;
}

void domains_spread(const candidates_t *candidates, const member_list_t *holders, size_t start, member_list_t *chosen) {
    member_list_t envoys = list_envoys(chosen, candidates->domains);
    /* Passes 0 and 1 look for a new domain, 2 and 3 for any worker; the even ones among the holders. */
    for (int pass = 0; pass < 4; pass++) {
        const member_list_t *list = pass % 2 ? &candidates->workers : holders;
        for (size_t i = 0; i < list->count; i++) {
            if (pass < 2 ? envoys.count >= candidates->domains : chosen->count >= candidates->copies)
                break;
            member_t *member = list->items[(pass % 2 ? start + i : i) % list->count];
            if (pass < 2 ? add_domain(&envoys, member) : !members_contain(chosen, member))
                VEC_PUSH(chosen, member);
        }
    }
    VEC_FREE(&envoys);
}
