/* Schedules in which workers pass on what they receive, so that each talks to few peers and the depth is logarithmic.
 * A message to every peer is quickest for a few workers; for many, those messages are most of a small collective's
 * time.
 *
 * A broadcast goes down a binary tree. An all-gather is Bruck's, in which each round doubles what a worker has. A small
 * all-reduce goes up the reduction tree itself, so its bits are those of reduce.c, and comes back as a broadcast.
 *
 * A worker's part is a list of hops. Every receive is posted at the start, and the hops are then taken in order. */
#include "common/base/bounds.h"
#include "worker/collective/state.h"

#define CHUNK_BYTES (256 * KIB) /* of a broadcast: one is passed on while the next arrives */

static void add_hop(collective_t *self, collective_hop_kind_t kind, uint32_t peer, collective_phase_t phase, char *data,
                    size_t size) {
    VEC_PUSH(&self->hops, (collective_hop_t){.kind = kind, .peer = peer, .phase = phase, .data = data, .size = size});
}

static size_t index_of(const collective_route_t *route, uint32_t peer) {
    size_t index = 0;
    while (route->peers.items[index] != peer)
        index++;
    return index;
}

void collective_relay_broadcast(collective_t *self, uint32_t source, char *data, size_t size) {
    const collective_route_t *route = self->route;
    size_t count = route->peers.count, first = index_of(route, source);
    size_t node = (index_of(route, route->self) + count - first) % count; /* in a binary heap */
    for (size_t at = 0; at < size; at += CHUNK_BYTES) {
        size_t chunk = MIN(CHUNK_BYTES, size - at);
        if (node)
            add_hop(self, HOP_RECEIVE, route->peers.items[(first + (node - 1) / 2) % count], PHASE_RESULTS, data + at,
                    chunk);
        for (size_t child = 2 * node + 1; child <= 2 * node + 2 && child < count; child++)
            VEC_PUSH(&self->hops,
                     (collective_hop_t){HOP_SEND, route->peers.items[(first + child) % count], PHASE_RESULTS, data + at,
                                        chunk, .needed_bytes = node ? 0 : at + chunk});
    }
}

/* The parts of `count` runs from run `first` on, which may wrap around to the first run. */
static void add_runs(collective_t *self, collective_hop_kind_t kind, size_t partner, size_t first, size_t count,
                     char *parts, size_t part_bytes) {
    const route_span_t *runs = self->route->runs.items;
    size_t total = self->route->runs.count;
    for (size_t span; count; first += span, count -= span) {
        first %= total;
        span = MIN(count, total - first);
        const route_span_t *last = &runs[first + span - 1];
        add_hop(self, kind, runs[partner % total].peer, PHASE_OPERANDS, parts + runs[first].first * part_bytes,
                (last->first + last->count - runs[first].first) * part_bytes);
    }
}

/* In each round a worker doubles the runs that it has, which start at its own. */
void collective_relay_gather(collective_t *self, char *parts, size_t part_bytes) {
    size_t count = self->route->runs.count, own = index_of(self->route, self->route->self);
    for (size_t held = 1; held < count; held *= 2) {
        size_t moved = MIN(held, count - held);
        add_runs(self, HOP_SEND, own + count - held, own, moved, parts, part_bytes);
        add_runs(self, HOP_RECEIVE, own + held, own + held, moved, parts, part_bytes);
    }
}

/* A node of the reduction tree. The worker of its first rank computes it, and only there does it have bytes. */
typedef struct {
    uint32_t peer;
    char *data;
} tree_node_t;

static shoal_status_t join_nodes(collective_t *self, tree_node_t *left, tree_node_t right, size_t size) {
    uint32_t own = self->route->self;
    if (left->peer != own) {
        if (right.peer == own)
            add_hop(self, HOP_SEND, left->peer, PHASE_OPERANDS, right.data, size);
        return NULL;
    }
    blob_t *joined;
    TRY(collective_scratch(self, size, &joined));
    if (right.peer != own)
        add_hop(self, HOP_RECEIVE, right.peer, PHASE_OPERANDS, right.data = joined->data, size);
    VEC_PUSH(&self->hops, (collective_hop_t){HOP_COMBINE, .data = joined->data, .size = size, .left = left->data,
                                             .right = right.data});
    left->data = joined->data;
    return NULL;
}

shoal_status_t collective_relay_all_reduce(collective_t *self, size_t size) {
    const collective_route_t *route = self->route;
    tree_node_t stack[TREE_DEPTH + 1] = {0};
    size_t depth = 0;
    VEC_EACH (subtree, &route->subtrees) {
        stack[depth++] = (tree_node_t){subtree->peer, subtree->peer == route->self
                                                          ? collective_local_rank(self, subtree->first)->operand->data
                                                          : NULL};
        for (size_t m = 0; m < subtree->merges && depth > 1; m++, depth--)
            TRY(join_nodes(self, &stack[depth - 2], stack[depth - 1], size));
    }
    assert(depth == 1);
    if (stack[0].peer == route->self)
        self->shared_result = blob_retain(self->scratch.items[self->scratch.count - 1]);
    else
        TRY(blob_new(self->context.pool, size, &self->shared_result));
    collective_relay_broadcast(self, stack[0].peer, self->shared_result->data, size);
    return NULL;
}

shoal_status_t collective_relay_start(collective_t *self) {
    VEC_EACH (hop, &self->hops)
        if (hop->kind == HOP_RECEIVE)
            collective_receive(self, hop->peer, hop->phase, hop->data, hop->size, &hop->pending);
    return collective_relay_advance(self);
}

shoal_status_t collective_relay_advance(collective_t *self) {
    for (; self->hops_taken < self->hops.count; self->hops_taken++) {
        const collective_hop_t *hop = &self->hops.items[self->hops_taken];
        if (hop->pending || hop->needed_bytes > self->ready_bytes)
            break;
        if (hop->kind == HOP_SEND)
            collective_send(self, hop->peer, hop->phase, hop->data, hop->size);
        else if (hop->kind == HOP_COPY)
            memcpy(hop->data, hop->left, hop->size);
        else if (hop->kind == HOP_COMBINE)
            TRY(combine_apply(&self->spec->combine, self->context.cancel, hop->left, hop->right, hop->data, hop->size));
    }
    return NULL;
}
