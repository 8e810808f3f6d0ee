/* `sharding: auto`.
 *
 * Dimensions that ops tie together are one kind: the batch, the model's width, one layer's heads. Kinds that look alike
 * in the arguments, as those of repeated layers do, form a class. A layout gives axes to some classes: to the batch
 * for data parallelism, to the batch and the width for full sharding, to heads and hidden units for tensor parallelism.
 * The search fixes the share of the class that gains most, then changes one other at a time while that helps. */
#include <math.h>

#include "common/base/bounds.h"
#include "common/base/hash.h"
#include "coordinator/rewrite/spmd/search.h"

#define MAX_DIM_CLASSES 12
#define MAX_SPLITS 4 /* of the grid, between the leading class and the others */

typedef struct {
    axis_set_t axes[MAX_DIM_CLASSES];
    uint32_t regathers;
} candidate_layout_t;

typedef struct {
    uint64_t signature;
    double bytes;
} dim_class_t;

typedef struct {
    spmd_graph_t *graph;
    arena_t arena;
    uint64_t budget;
    size_t *first_dim, *parent; /* dimension d of node n is first_dim[n] + d, in a forest of kinds */
    uint64_t *signatures;       /* by a kind's root; 0 if no free argument has it */
    bool *is_free;              /* by argument */
    dim_class_t dim_classes[MAX_DIM_CLASSES];
    int dim_class_count;
    map_t measured; /* search_needs_t, by the hash of the arguments' shardings */
    int64_t trials_left;
    candidate_layout_t best;
    search_needs_t best_needs;
} chooser_t;

/* ---- Classes ---- */

static size_t root_of(chooser_t *self, size_t at) {
    while (self->parent[at] != at)
        at = self->parent[at] = self->parent[self->parent[at]];
    return at;
}

static size_t kind_of(chooser_t *self, uint32_t node, int d) {
    return root_of(self, self->first_dim[node] + d);
}

static void tie_dimensions(chooser_t *self, const spmd_link_t *link) {
    size_t first[RULE_MAX_FACTORS] = {0}; /* 1 + a dimension that starts with the factor */
    for (uint32_t tensor = 0; tensor < link->count; tensor++) {
        uint32_t index = link->nodes[tensor];
        const spmd_node_t *node = &self->graph->nodes.items[index];
        for (int d = 0; !node->inert && d < node->type->rank; d++) {
            int factor = factor_list_first(link->rule->dims[tensor][d]);
            if (factor < 0 || node->type->dims[d] == 1)
                continue;
            size_t kind = kind_of(self, index, d);
            first[factor] = first[factor] ? first[factor] : kind + 1;
            self->parent[kind] = root_of(self, first[factor] - 1);
        }
    }
}

static size_t find_kinds(chooser_t *self) {
    const spmd_graph_t *graph = self->graph;
    size_t count = 0;
    self->first_dim = ARENA_ARRAY(&self->arena, size_t, graph->nodes.count);
    for (size_t node = 0; node < graph->nodes.count; count += graph->nodes.items[node++].type->rank)
        self->first_dim[node] = count;
    self->parent = ARENA_ARRAY(&self->arena, size_t, count);
    for (size_t at = 0; at < count; at++)
        self->parent[at] = at;
    VEC_EACH (link, &graph->links)
        tie_dimensions(self, link);
    return count;
}

static void rank_dim_class(chooser_t *self, dim_class_t dim_class) {
    int at = MIN(self->dim_class_count, MAX_DIM_CLASSES - 1);
    if (self->dim_class_count == MAX_DIM_CLASSES && self->dim_classes[at].bytes >= dim_class.bytes)
        return;
    self->dim_class_count = at + 1;
    for (; at && self->dim_classes[at - 1].bytes < dim_class.bytes; at--)
        self->dim_classes[at] = self->dim_classes[at - 1];
    self->dim_classes[at] = dim_class;
}

/* Keeps the classes that run through the most bytes, largest first. */
static void find_dim_classes(chooser_t *self) {
    const spmd_graph_t *graph = self->graph;
    self->signatures = ARENA_ARRAY(&self->arena, uint64_t, find_kinds(self));
    for (size_t i = 0; i < graph->main->body->argument_count; i++) {
        const ir_type_t *type = graph->main->body->arguments[i]->type;
        for (int d = 0; self->is_free[i] && d < type->rank; d++)
            if (grid_gcd(type->dims[d], graph->grid.cores) > 1)
                self->signatures[kind_of(self, graph->arguments[i].node, d)] +=
                    hash_mix(hash_checksum(type->dims, type->rank * sizeof *type->dims).low + d);
    }
    map_t dim_classes = {0};
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        for (int d = 0; d < graph->nodes.items[node].type->rank; d++) {
            uint64_t signature = self->signatures[kind_of(self, node, d)];
            if (!signature)
                continue;
            if (!map_get(&dim_classes, signature))
                map_put(&dim_classes, signature,
                        arena_copy(&self->arena, &(dim_class_t){signature, 0}, sizeof(dim_class_t)));
            ((dim_class_t *)map_get(&dim_classes, signature))->bytes +=
                (double)ir_type_size(graph->nodes.items[node].type);
        }
    MAP_EACH (entry, &dim_classes)
        rank_dim_class(self, *(dim_class_t *)entry->value);
    map_free(&dim_classes);
}

/* ---- Trying a layout ---- */

/* Where two of an argument's classes want an axis, the smaller gets it, since fewer values then share the choice.
 * Returns a hash of the shardings. */
static uint64_t impose(chooser_t *self, const candidate_layout_t *layout) {
    spmd_graph_t *graph = self->graph;
    uint64_t hash = layout->regathers;
    for (size_t i = 0; i < graph->main->body->argument_count; i++) {
        if (!self->is_free[i])
            continue;
        spmd_node_t *node = &graph->nodes.items[graph->arguments[i].node];
        node->sharding = (sharding_t){.rank = node->type->rank};
        node->open = 0;
        for (int dim_class = self->dim_class_count; dim_class-- > 0;)
            for (int d = 0; d < node->type->rank; d++)
                if (self->signatures[kind_of(self, graph->arguments[i].node, d)] ==
                    self->dim_classes[dim_class].signature)
                    node->sharding.dims[d] = grid_dividing_in_runs(
                        &graph->grid, axes_of_set(layout->axes[dim_class] & ~sharding_used(&node->sharding)),
                        node->type->dims[d], graph->arguments[i].tied);
        hash = hash_mix(hash + hash_checksum(node->sharding.dims, sizeof node->sharding.dims).low);
    }
    return hash;
}

static double excess(const chooser_t *self, search_needs_t needs) {
    return self->budget && needs.peak_bytes > self->budget ? (double)(needs.peak_bytes - self->budget) : 0;
}

/* The time, plus `penalty` for each byte over the budget; infinite once the trials have run out. */
static double score(chooser_t *self, const candidate_layout_t *layout, double penalty) {
    uint64_t hash = impose(self, layout);
    search_needs_t *needs = map_get(&self->measured, hash);
    if (!needs && self->trials_left-- <= 0)
        return INFINITY;
    if (!needs) {
        needs = ARENA_NEW(&self->arena, search_needs_t);
        free(search_propagate(self->graph, layout->regathers, needs).shardings);
        map_put(&self->measured, hash, needs);
    }
    double over = excess(self, *needs), best_over = excess(self, self->best_needs);
    if (self->measured.count == 1 || over < best_over || (over == best_over && needs->time < self->best_needs.time)) {
        self->best = *layout;
        self->best_needs = *needs;
    }
    return needs->time + penalty * over;
}

static bool try_change(chooser_t *self, candidate_layout_t *layout, candidate_layout_t changed, double penalty,
                       double *lowest) {
    double value = score(self, &changed, penalty);
    if (value >= *lowest)
        return false;
    *lowest = value;
    *layout = changed;
    return true;
}

/* The other classes may take the leader's axes, the rest, or all. */
static void climb(chooser_t *self, candidate_layout_t *layout, int leader, double penalty) {
    axis_set_t all = grid_all(&self->graph->grid), led = layout->axes[leader];
    const axis_set_t choices[] = {0, all & ~led, led, all};
    double lowest = score(self, layout, penalty);
    for (bool improved = true; improved;) {
        improved = false;
        for (int dim_class = self->dim_class_count; dim_class-- > 0;)
            for (size_t i = 0; dim_class != leader && i < COUNT_OF(choices); i++) {
                candidate_layout_t changed = *layout;
                changed.axes[dim_class] = choices[i];
                improved |= try_change(self, layout, changed, penalty, &lowest);
                changed.regathers = !changed.regathers;
                if (score(self, layout, 1) > score(self, layout, 0) || layout->regathers)
                    improved |= try_change(self, layout, changed, penalty, &lowest);
            }
    }
}

static int find_leader(chooser_t *self) {
    int leader = 0;
    double lowest = INFINITY;
    for (int dim_class = 0; dim_class < self->dim_class_count; dim_class++) {
        candidate_layout_t layout = {0};
        layout.axes[dim_class] = grid_all(&self->graph->grid);
        double time = score(self, &layout, 0);
        leader = time < lowest ? dim_class : leader;
        lowest = MIN(time, lowest);
    }
    return leader;
}

static void explore(chooser_t *self) {
    score(self, &(candidate_layout_t){0}, 0);
    int leader = find_leader(self), axes = self->graph->grid.count, splits = MIN(axes, MAX_SPLITS);
    for (int split = 0; self->dim_class_count && split <= splits; split++) {
        int share = split < 2 ? axes * !split : axes * (split - 1) / splits; /* all, none, then those between */
        candidate_layout_t layout = {0};
        layout.axes[leader] = (1U << share) - 1;
        climb(self, &layout, leader, 1);
        climb(self, &layout, leader, 1e9);
    }
}

shoal_status_t search_automatic(spmd_graph_t *graph, uint64_t memory_bytes, search_result_t *out_result) {
    chooser_t self = {.graph = graph, .budget = memory_bytes};
    self.trials_left = MAX(MAX_AUTO_SHARDING_WORK / (int64_t)(graph->nodes.count + 1), 4 * MAX_DIM_CLASSES);
    self.is_free = ARENA_ARRAY(&self.arena, bool, graph->main->body->argument_count);
    for (size_t i = 0; i < graph->main->body->argument_count; i++)
        self.is_free[i] = !graph->nodes.items[graph->arguments[i].node].annotated;
    find_dim_classes(&self);
    explore(&self);
    impose(&self, &self.best);
    map_free(&self.measured);
    arena_clear(&self.arena);
    if (excess(&self, self.best_needs) > 0)
        return status_hint(
            status_errorf(SHOAL_RESOURCE_EXHAUSTED,
                          "automatic sharding found no layout that fits %s on each core; the smallest takes %s",
                          label_bytes(memory_bytes).text, label_bytes(self.best_needs.peak_bytes).text),
            "${use-more-cores}, use a smaller batch, or allow more with ${option=memory=BYTES}");
    *out_result = search_propagate(graph, self.best.regathers, NULL);
    return NULL;
}
