/* A program made ready for propagation and partitioning: its annotations lie on one grid and in side tables, its manual
 * computations are inlined, and links join the values whose shardings bear on each other. */
#pragma once

#include "coordinator/rewrite/spmd/rule.h"
#include "coordinator/rewrite/spmd/spec.h"
#include "coordinator/rewrite/spmd/spmd.h"

/* What has one sharding: a value, the values that a loop carries in one place, or a result of main. */
typedef struct {
    const ir_type_t *type;
    sharding_t sharding; /* before propagation */
    uint32_t open;       /* a bit for each dimension that may take more axes */
    axis_set_t banned;   /* replicated by request, or manual */
    uint8_t priorities[SHOAL_MAX_RANK];
    bool annotated;
    bool inert; /* made from constants alone, so each use gets a copy of its own and nothing spreads through it */
} spmd_node_t;

typedef struct {
    uint32_t node, uses;
    axis_set_t manual; /* the value differs along these axes, and its type is that of one core's */
    axis_set_t tied;   /* by the mesh that it is on, as in graph_slot_t; none if it is on no one mesh */
    uint8_t depth;     /* of an inert value: the ops between it and its constants */
} value_facts_t;

typedef enum { EDGE_NONE, EDGE_ENTER, EDGE_EXIT } spmd_edge_t;

typedef struct {
    const rule_t *rule; /* may be NULL */
    axis_set_t manual;
    spmd_edge_t edge; /* of a manual computation */
    int64_t core;     /* if maximal, else SPMD_NOT_MAXIMAL */
    /* The op is linear in its operands from `first_term` up to `end_term`, and the program leaves those unreduced. */
    axis_set_t unreduced;
    size_t first_term, end_term;
} op_facts_t;

/* The nodes are the rule's tensors. Those from `first_target` up to `end_target` may be changed. */
typedef struct {
    const rule_t *rule;
    const uint32_t *nodes;
    uint32_t count, first_target, end_target;
    rule_stage_t stage;
} spmd_link_t;

typedef struct {
    uint32_t node;
    const int64_t *core_at; /* as in spec_placed_t */
    axis_set_t tied;        /* the axes that may only cut it right after the axis before them in the grid */
} graph_slot_t;

typedef struct {
    arena_t arena;
    ir_module_t *module;
    ir_function_t *main;
    grid_t grid;
    int64_t replicas, last_channel;
    VEC(spmd_node_t) nodes;
    VEC(value_facts_t) values; /* by id */
    VEC(spmd_link_t) links;
    map_t ops; /* op_facts_t, by the op's address */
    graph_slot_t *arguments, *results;
} spmd_graph_t;

/* Rewrites the module's main. Free the graph whatever the outcome. */
SHOAL_MUST_USE shoal_status_t spmd_import(spmd_graph_t *out_graph, ir_module_t *module, const spmd_options_t *options);
void spmd_graph_free(spmd_graph_t *self);

static inline const op_facts_t *graph_op(const spmd_graph_t *self, const ir_op_t *op) {
    return map_get(&self->ops, (uintptr_t)op);
}
static inline uint32_t graph_node_of(const spmd_graph_t *self, const ir_value_t *value) {
    return self->values.items[value->id].node;
}

/* ---- Parts of the import ---- */

/* A slot's layout, else its sharding, else the program's. `index` counts the arguments, then the results. */
SHOAL_MUST_USE shoal_status_t spmd_slot_spec(const ir_module_t *module, const spmd_options_t *options, size_t index,
                                             arena_t *arena, spec_t *out_spec);
/* Adds `argument "w"` or `result 2` to an error. */
SHOAL_MUST_USE shoal_status_t spmd_slot_context(shoal_status_t status, const ir_module_t *module,
                                                const spmd_options_t *options, size_t index);
/* Adds the op's place to an error. */
SHOAL_MUST_USE shoal_status_t spmd_op_context(shoal_status_t status, const ir_module_t *module, const ir_op_t *op);
/* The grid on which the most shardings lie as they were written. Those that are malformed are passed over. */
grid_t spmd_choose_grid(const ir_module_t *module, const spmd_options_t *options, arena_t *arena);

/* Which of the custom calls that carry shardings an op is. */
spmd_edge_t spmd_edge_of(const ir_op_t *op);
bool spmd_is_constraint_call(const ir_op_t *op);
/* The axes of an sdy.manual_computation. */
SHOAL_MUST_USE shoal_status_t spmd_manual_spec(const ir_module_t *module, const ir_op_t *op, int64_t cores,
                                               spec_t *out_spec);
void spmd_drop_annotations(ir_module_t *module, ir_dict_t *attrs);
/* All that one core needs: takes every annotation out of main's body. */
SHOAL_MUST_USE shoal_status_t spmd_strip(ir_module_t *module, int64_t replicas);

/* Keeps the meaning of one of the program's own collectives, or of its partition_id, once each replica has several
 * cores. `core_at` is as in spec_placed_t, for the manual computation around it. */
void spmd_adapt_op(ir_module_t *module, ir_op_t *op, const grid_t *grid, int64_t replicas, bool is_manual,
                   const int64_t *core_at);
