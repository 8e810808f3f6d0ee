/* Sharding propagation, as a worklist algorithm.
 *
 * A link joins the operands and results of an op, and its rule names their dimensions as an einsum would. To apply a
 * link is to ask, for each factor, which axes the tensors that have it are cut over, and to offer those to the others:
 *
 *   dot: ik,kj->ij     x[i: data, k]   w[k, j: model]   y[i, j]     gives     y[i: data, j: model]
 *
 * This works backwards, from a result to its operands, just as well. A value that gains an axis puts all its links back
 * in the queue. Axes are only ever appended, and a value has each at most once, so the process ends.
 *
 * Since nothing is taken back, the first offer wins, and the order is what makes the outcome good. Annotations spread
 * in the order of their priorities. Within one, links wait in a queue for each stage (rule.h), and a later stage gets a
 * turn only when the earlier ones are empty. Where tensors disagree about a factor, only the prefix that they share
 * spreads at first. The last stage settles the rest in favour of the largest tensor, which would cost the most to move.
 */
#include "coordinator/rewrite/spmd/propagate.h"

#include <assert.h>

/* A ring of links, in which each is at most once. */
typedef struct {
    uint32_t *items;
    bool *holds;
    size_t first, count;
} link_ring_t;

typedef struct {
    const spmd_graph_t *graph;
    sharding_t *shardings;
    factor_preference_t preference;
    int priority; /* dimensions with a larger number wait for a later round */
    bool contested;
    uint32_t *first_link, *links; /* the links of node n are links[first_link[n]] up to those of n + 1 */
    link_ring_t queues[STAGE_COUNT];
} propagation_t;

/* What a link's tensors offer to one factor. */
typedef struct {
    axes_t agreed, strongest;
    bool has_conflict;
    int64_t weight; /* the elements of the largest tensor that offers anything */
} offer_t;

static void enqueue(propagation_t *spread, rule_stage_t stage, uint32_t link) {
    assert(link < spread->graph->links.count);
    link_ring_t *queue = &spread->queues[stage];
    if (!queue->holds[link])
        queue->items[(queue->first + queue->count++) % spread->graph->links.count] = link;
    queue->holds[link] = true;
}

static void add_offer(offer_t *offer, axes_t axes, int64_t weight) {
    if (!axes)
        return;
    if (weight > offer->weight || axes_start_with(axes, offer->strongest))
        offer->strongest = axes_start_with(offer->strongest, axes) ? offer->strongest : axes;
    offer->weight = MAX(offer->weight, weight);
    if (axes_start_with(axes, offer->agreed)) {
        offer->agreed = offer->has_conflict ? offer->agreed : axes;
    } else if (!axes_start_with(offer->agreed, axes)) {
        offer->agreed = axes_common(offer->agreed, axes);
        offer->has_conflict = true;
    }
}

static void collect_offers(const propagation_t *spread, const spmd_link_t *link, offer_t *offers) {
    axes_t projected[RULE_MAX_FACTORS];
    for (uint32_t tensor = 0; tensor < link->count; tensor++) {
        const spmd_node_t *node = &spread->graph->nodes.items[link->nodes[tensor]];
        const sharding_t *sharding = &spread->shardings[link->nodes[tensor]];
        for (int d = 0; d < sharding->rank; d++) {
            if (!sharding->dims[d] || node->priorities[d] > spread->priority)
                continue;
            factor_list_t list = link->rule->dims[tensor][d];
            rule_project(link->rule, &spread->graph->grid, list, sharding->dims[d], projected);
            for (; list; list >>= 8)
                add_offer(&offers[factor_list_first(list)], projected[factor_list_first(list)],
                          ir_type_elements(node->type));
        }
    }
}

/* The axes that `factor` has in a dimension, if more can follow them there. */
static bool can_extend(const propagation_t *spread, const rule_t *rule, factor_list_t list, axes_t axes, int factor,
                       axes_t *out_held) {
    const grid_t *grid = &spread->graph->grid;
    axes_t projected[RULE_MAX_FACTORS];
    if (rule_project(rule, grid, list, axes, projected))
        return false;
    for (; list && factor_list_first(list) != factor; list >>= 8)
        if (grid_size(grid, projected[factor_list_first(list)]) != rule->factors[factor_list_first(list)].size)
            return false;
    *out_held = list ? projected[factor] : 0;
    return list;
}

static void extend(propagation_t *spread, const spmd_link_t *link, uint32_t tensor, int factor, axes_t offered) {
    uint32_t index = link->nodes[tensor];
    const spmd_node_t *node = &spread->graph->nodes.items[index];
    sharding_t *sharding = &spread->shardings[index];
    const factor_t *kind = &link->rule->factors[factor];
    if (kind->moved && tensor && tensor == link->rule->update)
        return;
    for (int d = 0; d < sharding->rank && !node->inert; d++) {
        axes_t held = 0;
        if (!(node->open >> d & 1) || node->priorities[d] > spread->priority ||
            !can_extend(spread, link->rule, link->rule->dims[tensor][d], sharding->dims[d], factor, &held) ||
            !axes_start_with(offered, held))
            continue;
        axes_t more = axes_within(axes_tail(offered, axes_length(held)), ~sharding_used(sharding) & ~node->banned);
        while (more && (kind->window || kind->moved) &&
               grid_size(&spread->graph->grid, axes_join(held, more)) > node->type->dims[d])
            more = axes_head(more, axes_length(more) - 1);
        if (!more)
            continue;
        sharding->dims[d] = axes_join(sharding->dims[d], more);
        for (uint32_t at = spread->first_link[index]; at < spread->first_link[index + 1]; at++)
            enqueue(spread, spread->graph->links.items[spread->links[at]].stage, spread->links[at]);
    }
}

static void apply(propagation_t *spread, uint32_t index, bool settles_conflicts) {
    assert(spread->graph->links.items[index].rule->factor_count <= RULE_MAX_FACTORS);
    const spmd_link_t *link = &spread->graph->links.items[index];
    offer_t offers[RULE_MAX_FACTORS];
    memset(offers, 0, link->rule->factor_count * sizeof *offers);
    collect_offers(spread, link, offers);
    int order[RULE_MAX_FACTORS], count = 0;
    axis_set_t offered = 0;
    for (int factor = 0; factor < link->rule->factor_count; factor++) {
        if (!offers[factor].weight)
            continue;
        if (offers[factor].has_conflict && !settles_conflicts)
            enqueue(spread, STAGE_CONFLICTS, index);
        spread->contested |= (offered & axes_set(offers[factor].strongest)) != 0;
        offered |= axes_set(offers[factor].strongest);
        int at = count++;
        for (; at && spread->preference == PREFER_LARGEST && offers[order[at - 1]].weight < offers[factor].weight; at--)
            order[at] = order[at - 1];
        order[at] = factor;
    }
    for (int i = 0; i < count; i++)
        for (uint32_t tensor = link->first_target; tensor < link->end_target; tensor++)
            extend(spread, link, tensor, order[i],
                   settles_conflicts ? offers[order[i]].strongest : offers[order[i]].agreed);
}

static void run_round(propagation_t *spread) {
    size_t link_count = spread->graph->links.count;
    for (uint32_t link = 0; link < link_count; link++)
        enqueue(spread, spread->graph->links.items[link].stage, link);
    for (int stage = 0; link_count && stage < STAGE_COUNT;) {
        link_ring_t *queue = &spread->queues[stage];
        if (!queue->count) {
            stage++;
            continue;
        }
        uint32_t link = queue->items[queue->first];
        queue->first = (queue->first + 1) % link_count;
        queue->count--;
        queue->holds[link] = false;
        apply(spread, link, stage == STAGE_CONFLICTS);
        stage = 0;
    }
}

static void index_links(propagation_t *spread, arena_t *arena) {
    const spmd_graph_t *graph = spread->graph;
    uint32_t *first = spread->first_link = ARENA_ARRAY(arena, uint32_t, graph->nodes.count + 2);
    VEC_EACH (link, &graph->links)
        for (uint32_t tensor = 0; tensor < link->count; tensor++)
            first[link->nodes[tensor] + 2]++;
    for (size_t node = 2; node < graph->nodes.count + 2; node++)
        first[node] += first[node - 1];
    spread->links = ARENA_ARRAY(arena, uint32_t, first[graph->nodes.count + 1]);
    VEC_EACH (link, &graph->links)
        for (uint32_t tensor = 0; tensor < link->count; tensor++)
            spread->links[first[link->nodes[tensor] + 1]++] = link - graph->links.items;
}

static void cut_evenly(const spmd_graph_t *graph, const graph_slot_t *slots, size_t count, sharding_t *shardings) {
    for (size_t i = 0; i < count; i++) {
        const spmd_node_t *node = &graph->nodes.items[slots[i].node];
        sharding_t *sharding = &shardings[slots[i].node];
        for (int d = 0; d < sharding->rank; d++) {
            axes_t even = grid_dividing_in_runs(&graph->grid, sharding->dims[d], node->type->dims[d], slots[i].tied);
            sharding->dims[d] = axes_start_with(even, node->sharding.dims[d]) ? even : node->sharding.dims[d];
        }
    }
}

bool propagate_shardings(const spmd_graph_t *graph, factor_preference_t preference, sharding_t *shardings) {
    arena_t arena = {0};
    propagation_t spread = {.graph = graph, .shardings = shardings, .preference = preference};
    index_links(&spread, &arena);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        spread.queues[stage] = (link_ring_t){.items = ARENA_ARRAY(&arena, uint32_t, graph->links.count),
                                             .holds = ARENA_ARRAY(&arena, bool, graph->links.count)};
    bool occurs[UINT8_MAX + 1] = {true};
    VEC_EACH (node, &graph->nodes)
        for (int d = 0; node->annotated && d < node->sharding.rank; d++)
            occurs[node->priorities[d]] = true;
    for (spread.priority = 0; spread.priority <= UINT8_MAX; spread.priority++)
        if (occurs[spread.priority])
            run_round(&spread);
    cut_evenly(graph, graph->arguments, graph->main->body->argument_count, shardings);
    cut_evenly(graph, graph->results, graph->main->result_count, shardings);
    arena_clear(&arena);
    return spread.contested;
}
