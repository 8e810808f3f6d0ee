#include "coordinator/rewrite/mpmd/graph.h"

#include "common/base/map.h"

/* Edges that all the cuts of one program may look at. Past it, nodes stay with their nearest annotation. */
#define CUT_BUDGET 200000000
#define UNCUTTABLE (UINT64_MAX / 2)
#define MESSAGE_BYTES 1024 /* what a transfer costs besides its bytes */

static void offer(mpmd_graph_t *self, uint32_t node, int32_t core, uint32_t level, uint32_t *levels, indices_t *next) {
    graph_node_t *target = &self->nodes.items[node];
    if (target->core == GRAPH_NO_CORE) {
        VEC_PUSH(next, node);
        levels[node] = level;
        target->core = core;
    } else if (levels[node] == level) {
        target->core = MIN(target->core, core);
    }
}

/* Breadth first, from `front`. A maker's neighbours are its users, and a user's neighbour is the maker. */
static void spread_from(mpmd_graph_t *self, indices_t front, bool through_scalars) {
    uint32_t *levels = NEW_ARRAY(uint32_t, self->nodes.count + 1);
    for (uint32_t level = 1; front.count; level++) {
        indices_t next = {0};
        VEC_EACH (node, &front) {
            const graph_node_t *from = &self->nodes.items[*node];
            VEC_EACH (index, &from->nets) {
                const graph_net_t *net = &self->nets.items[*index];
                size_t count = net->is_scalar && !through_scalars ? 0
                               : net->pins.items[0] == *node      ? net->pins.count
                                                                  : 1;
                for (size_t i = 0; i < count; i++) {
                    bool first = self->nodes.items[net->pins.items[i]].core == GRAPH_NO_CORE;
                    offer(self, net->pins.items[i], from->core, level, levels, &next);
                    self->nodes.items[net->pins.items[i]].settled |= first && from->annotated;
                }
            }
        }
        VEC_FREE(&front);
        front = next;
    }
    VEC_FREE(&front);
    free(levels);
}

void graph_spread(mpmd_graph_t *self) {
    for (int through_scalars = 0; through_scalars < 2; through_scalars++) {
        indices_t front = {0};
        for (uint32_t i = 0; i < self->nodes.count; i++) {
            const graph_node_t *node = &self->nodes.items[i];
            if (node->annotated || (through_scalars && node->core != GRAPH_NO_CORE))
                VEC_PUSH(&front, i);
        }
        spread_from(self, front, through_scalars);
    }
}

/* A flow network. Edges 2k and 2k + 1 are each other's reverse, and edge 0 ends a list. */
typedef struct {
    uint32_t to, next;
    uint64_t room;
} flow_edge_t;

enum { SOURCE, SINK, FIRST_NODE };

typedef struct {
    VEC(flow_edge_t) edges;
    indices_t first_edge; /* of each vertex */
    uint32_t *toward;     /* by vertex: the edge that leads on to the sink, or 0 */
    indices_t queue;
} network_t;

static uint32_t add_vertex(network_t *self) {
    VEC_PUSH(&self->first_edge, 0);
    return self->first_edge.count - 1;
}

static void add_edge(network_t *self, uint32_t from, uint32_t to, uint64_t room) {
    VEC_PUSH(&self->edges, (flow_edge_t){to, self->first_edge.items[from], room});
    VEC_PUSH(&self->edges, (flow_edge_t){from, self->first_edge.items[to], 0});
    self->first_edge.items[from] = self->edges.count - 2;
    self->first_edge.items[to] = self->edges.count - 1;
}

/* Searches back from the sink, and says whether the source can still reach it. */
static bool find_path(network_t *self) {
    memset(self->toward, 0, self->first_edge.count * sizeof *self->toward);
    self->queue.count = 0;
    VEC_PUSH(&self->queue, SINK);
    for (size_t at = 0; at < self->queue.count && !self->toward[SOURCE]; at++) {
        for (uint32_t e = self->first_edge.items[self->queue.items[at]]; e; e = self->edges.items[e].next) {
            uint32_t vertex = self->edges.items[e].to;
            if (vertex != SINK && !self->toward[vertex] && self->edges.items[e ^ 1].room) {
                self->toward[vertex] = e ^ 1;
                VEC_PUSH(&self->queue, vertex);
            }
        }
    }
    return self->toward[SOURCE];
}

static void saturate_path(network_t *self) {
    flow_edge_t *edges = self->edges.items;
    uint64_t flow = UNCUTTABLE;
    for (uint32_t at = SOURCE; at != SINK; at = edges[self->toward[at]].to)
        flow = MIN(flow, edges[self->toward[at]].room);
    for (uint32_t at = SOURCE; at != SINK; at = edges[self->toward[at]].to) {
        edges[self->toward[at]].room -= flow;
        edges[self->toward[at] ^ 1].room += flow;
    }
}

static bool is_between(const graph_node_t *node, int32_t low, int32_t high) {
    return node->core == low || node->core == high;
}

/* A net is an edge of its bytes, which every pin can enter and leave freely. */
static void add_net(network_t *network, const mpmd_graph_t *graph, const graph_net_t *net, int32_t low, int32_t high) {
    bool movable = false;
    VEC_EACH (pin, &net->pins)
        movable |= is_between(&graph->nodes.items[*pin], low, high) && !graph->nodes.items[*pin].settled;
    if (!movable)
        return;
    uint32_t in = add_vertex(network), out = add_vertex(network);
    add_edge(network, in, out, net->bytes + MESSAGE_BYTES);
    VEC_EACH (pin, &net->pins) {
        const graph_node_t *node = &graph->nodes.items[*pin];
        if (!is_between(node, low, high))
            continue;
        uint32_t vertex = !node->settled ? FIRST_NODE + *pin : node->core == low ? SOURCE : SINK;
        add_edge(network, vertex, in, UNCUTTABLE);
        add_edge(network, out, vertex, UNCUTTABLE);
    }
}

static void cut_pair(mpmd_graph_t *self, int32_t low, int32_t high, int64_t *budget) {
    network_t network = {0};
    while (network.first_edge.count < FIRST_NODE + self->nodes.count)
        add_vertex(&network);
    for (int unused = 0; unused < 2; unused++)
        VEC_PUSH(&network.edges, (flow_edge_t){0});
    VEC_EACH (net, &self->nets)
        add_net(&network, self, net, low, high);
    network.toward = NEW_ARRAY(uint32_t, network.first_edge.count);
    while ((*budget -= (int64_t)(network.edges.count + self->nodes.count)) > 0 && find_path(&network))
        saturate_path(&network);
    /* What cannot reach the sink goes to the lower core, which so wins every tie. */
    for (uint32_t i = 0; *budget > 0 && i < self->nodes.count; i++)
        if (is_between(&self->nodes.items[i], low, high) && !self->nodes.items[i].settled)
            self->nodes.items[i].core = network.toward[FIRST_NODE + i] ? high : low;
    free(network.toward);
    VEC_FREE(&network.edges);
    VEC_FREE(&network.first_edge);
    VEC_FREE(&network.queue);
}

void graph_cut(mpmd_graph_t *self) {
    map_t done = {0};
    int64_t budget = CUT_BUDGET;
    VEC_EACH (net, &self->nets) {
        for (size_t i = 1; !net->is_scalar && budget > 0 && i < net->pins.count; i++) {
            int32_t maker = self->nodes.items[net->pins.items[0]].core,
                    user = self->nodes.items[net->pins.items[i]].core;
            int32_t low = MIN(maker, user), high = MAX(maker, user);
            if (low != high && !map_put(&done, (uint64_t)low << 32 | (uint32_t)high, self))
                cut_pair(self, low, high, &budget);
        }
    }
    map_free(&done);
}

void graph_free(mpmd_graph_t *self) {
    VEC_EACH (node, &self->nodes)
        VEC_FREE(&node->nets);
    VEC_EACH (net, &self->nets)
        VEC_FREE(&net->pins);
    VEC_FREE(&self->nodes);
    VEC_FREE(&self->nets);
}
