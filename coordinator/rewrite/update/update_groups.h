/* Which values of a function belong to a weight update, and whether it can be done in shards.
 *
 * The values that one update ties together form an update group, which is cut along one dimension or not at all. */
#pragma once

#include "coordinator/rewrite/ops.h"
#include "coordinator/rewrite/shard_group.h"

typedef struct update_node {
    struct update_node *parent; /* towards the update group's root; NULL at the root */
    bool in_shard;              /* a user wants it so */
    ops_t whole_users;
    ir_value_t *shard;
    /* At a root. */
    const ir_op_t *gradient; /* one of its all_reduces */
    bool has_variable, refused;
    unsigned bad_dimensions; /* a bit for each that some variable of the update group cannot be cut along */
} update_node_t;

typedef struct {
    rewrite_t *rewrite;
    shard_group_t shard_group;
    bool *differs;
    size_t *updates;      /* by result: 1 + the argument whose next value it is, or 0 */
    update_node_t *nodes; /* by id, for the values that were there before the pass */
    size_t node_count;
    ir_region_t *body; /* the latest that update_groups_find has studied */
} update_groups_t;

/* Across cores only donated arguments are cut. */
bool update_groups_has_donors(const rewrite_t *rewrite);
update_groups_t update_groups_new(rewrite_t *rewrite);
void update_groups_free(update_groups_t *self);
void update_groups_find(update_groups_t *self, ir_region_t *body);

static inline update_node_t *update_groups_node(const update_groups_t *self, const ir_value_t *value) {
    return &self->nodes[value->id];
}
update_node_t *update_groups_root(const update_groups_t *self, const ir_value_t *value);
/* The dimension along which the value's update group is cut, or REWRITE_NONE. */
int update_groups_dimension(const update_groups_t *self, const ir_value_t *value);

/* The same at every element, so any shard of it is made where it is needed. */
bool update_groups_is_uniform(const ir_value_t *value);
bool update_groups_is_gradient(const update_groups_t *self, const ir_op_t *op);
bool update_groups_is_update_op(const update_groups_t *self, const ir_op_t *op);
/* A sum, maximum or minimum of all elements, as in clipping by the gradients' norm. */
bool update_groups_is_total(const update_groups_t *self, const ir_op_t *op);
bool update_groups_may_shard(const update_groups_t *self, const rewrite_slot_t *result);
