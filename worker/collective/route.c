#include "worker/collective/route.h"

#include <assert.h>

uint32_t route_peer_of(const collective_route_t *self, size_t rank) {
    assert(rank < self->group->count);
    const route_span_t *run = self->runs.items;
    while (rank >= run->first + run->count)
        run++;
    return run->peer;
}

/* The tree splits a count at the largest power of two below it. */
static void add_subtrees(collective_route_t *self, const uint32_t *peer_at, uint32_t first, uint32_t count) {
    const uint32_t *members = self->group->members + first;
    uint32_t same = 1, left = 1;
    while (same < count && peer_at[members[same]] == peer_at[members[0]])
        same++;
    if (same == count) {
        VEC_PUSH(&self->subtrees, (route_span_t){first, count, peer_at[members[0]], 0});
        return;
    }
    while (left * 2 < count)
        left *= 2;
    add_subtrees(self, peer_at, first, left);
    add_subtrees(self, peer_at, first + left, count - left);
    self->subtrees.items[self->subtrees.count - 1].merges++;
}

collective_route_t *route_new(const group_t *group, const uint32_t *peer_at, uint32_t self) {
    collective_route_t *route = NEW(collective_route_t);
    *route = (collective_route_t){.group = group, .self = self};
    map_t seen = {0};
    for (uint32_t rank = 0; rank < group->count; rank++) {
        uint32_t peer = peer_at[group->members[rank]];
        if (peer == self && route->local_count++ == 0)
            route->local_first = rank;
        if (peer == self)
            route->local_span = rank + 1 - route->local_first;
        if (!route->runs.count || route->runs.items[route->runs.count - 1].peer != peer)
            VEC_PUSH(&route->runs, (route_span_t){rank, 0, peer, 0});
        route->runs.items[route->runs.count - 1].count++;
    }
    VEC_EACH (run, &route->runs)
        if (!map_put(&seen, run->peer, route))
            VEC_PUSH(&route->peers, run->peer);
    map_free(&seen);
    add_subtrees(route, peer_at, 0, group->count);
    return route;
}

void route_destroy(collective_route_t **self) {
    if (!*self)
        return;
    VEC_FREE(&(*self)->runs);
    VEC_FREE(&(*self)->subtrees);
    VEC_FREE(&(*self)->peers);
    free(*self);
    *self = NULL;
}
