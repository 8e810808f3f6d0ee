/* Turns a graph, with a sharding for each node, into the function that every core runs.
 *
 * A value is held in the form in which its op makes it, and gains others as its uses ask for them. Each form is made
 * once, in the value's own region, from whichever of the forms so far is the cheapest to start from. */
#pragma once

#include "coordinator/rewrite/spmd/emit.h"
#include "coordinator/rewrite/spmd/graph.h"

typedef struct sharded_form {
    sharding_t sharding;
    ir_value_t *shard;
    struct sharded_form *next;
} sharded_form_t;

typedef struct {
    sharded_form_t *forms; /* the first is the one that its op made */
    ir_region_t *home;     /* NULL until its op is reached */
    bool on_demand;        /* its op is repeated for each form: a broadcast, or an op on constants */
} held_t;

typedef struct {
    const spmd_graph_t *graph;
    const sharding_t *shardings; /* by node */
    bool regathers;              /* saves memory: what was gathered for one use is not kept for the next */
    arena_t arena;
    emitter_t emitter;
    held_t *held;                  /* by id */
    VEC(const ir_op_t *) gathered; /* ops without a rule, whose operands had to be put together */
} partitioner_t;

/* One op, cut in one way. */
typedef struct {
    const ir_op_t *op;
    const op_facts_t *facts;
    axes_t axes[RULE_MAX_FACTORS]; /* by factor */
    axis_set_t carried;            /* partial in the results, and in the operands that are terms */
    sharding_t *shardings;         /* of the operands, then the results */
    ir_value_t **operands, **results;
} cut_op_t;

/* Builds the body, in `target`, which may be the graph's module. Free the partitioner afterwards. */
ir_region_t *partitioner_run(partitioner_t *self, ir_module_t *target);
void partitioner_free(partitioner_t *self);

/* ---- forms.c ---- */

static inline const sharding_t *partitioner_assigned(const partitioner_t *self, const ir_value_t *value) {
    return &self->shardings[graph_node_of(self->graph, value)];
}
void forms_add(partitioner_t *self, const ir_value_t *value, const sharding_t *sharding, ir_value_t *shard);
/* This core's shard of `value` in that form. */
ir_value_t *forms_get(partitioner_t *self, const ir_value_t *value, const sharding_t *wanted);
ir_value_t *forms_get_whole(partitioner_t *self, const ir_value_t *value);
/* The bytes that forms_get would send. */
double forms_price(const partitioner_t *self, const ir_value_t *value, const sharding_t *wanted);

/* ---- strategy.c ---- */

/* Sets the site's axes to those that move the fewest bytes. */
void strategy_choose(const partitioner_t *self, cut_op_t *site);
/* Sets them to give the result this sharding, as far as the op can. */
void strategy_follow(const partitioner_t *self, cut_op_t *site, const sharding_t *result);
/* How the site's axes cut an operand or a result. */
sharding_t strategy_sharding(const partitioner_t *self, const cut_op_t *site, size_t tensor);
/* The axes of the reduced factors. */
axes_t strategy_reduced(const cut_op_t *site);

/* ---- local_ops.c, local_indexing.c: an op on shards ---- */

/* Gets the operands as the site's axes cut them, builds the op, and adds the forms of its results. */
void local_build(partitioner_t *self, cut_op_t *site);
/* The site's op on the site's operands, with the types of its results' shards. Sets the site's results. */
ir_op_t *local_copy(partitioner_t *self, cut_op_t *site);
/* The first factor of a dimension of an operand, if that dimension is cut; else NULL. */
const factor_t *local_cut_factor(const cut_op_t *site, size_t operand, int d);
/* Sets the padding of an operand's reduced dimensions to the scalar `fill`, or to zero for NULL. */
void local_mask_reduced(partitioner_t *self, cut_op_t *site, size_t operand, ir_value_t *fill);

void local_gather(partitioner_t *self, cut_op_t *site);
void local_scatter(partitioner_t *self, cut_op_t *site);
void local_dynamic_slice(partitioner_t *self, cut_op_t *site);
