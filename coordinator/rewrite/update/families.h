/* Which values of a function belong to a weight update, and whether it can be done in parts.
 *
 * The values that one update ties together form a family, which is cut along one dimension or not at all. */
#pragma once

#include "coordinator/rewrite/ops.h"
#include "coordinator/rewrite/team.h"

typedef struct update_node {
    struct update_node *parent; /* towards the family's root; NULL at the root */
    bool in_part;               /* a user wants it so */
    ops_t whole_users;
    ir_value_t *part;
    /* At a root. */
    const ir_op_t *gradient; /* one of its all_reduces */
    bool has_variable, refused;
    unsigned bad_dimensions; /* a bit for each that some variable of the family cannot be cut along */
} update_node_t;

typedef struct {
    rewrite_t *rewrite;
    team_t team;
    bool *differs;
    size_t *updates;      /* by result: 1 + the argument whose next value it is, or 0 */
    update_node_t *nodes; /* by id, for the values that were there before the pass */
    size_t node_count;
    ir_region_t *body; /* the latest that families_find has studied */
} families_t;

/* Across cores only donated arguments are cut. */
bool families_has_donors(const rewrite_t *rewrite);
families_t families_new(rewrite_t *rewrite);
void families_free(families_t *self);
void families_find(families_t *self, ir_region_t *body);

static inline update_node_t *families_node(const families_t *self, const ir_value_t *value) {
    return &self->nodes[value->id];
}
update_node_t *families_root(const families_t *self, const ir_value_t *value);
/* The dimension along which the value's family is cut, or REWRITE_NONE. */
int families_dimension(const families_t *self, const ir_value_t *value);

/* The same at every element, so any part of it is made where it is needed. */
bool families_is_uniform(const ir_value_t *value);
bool families_is_gradient(const families_t *self, const ir_op_t *op);
bool families_is_update_step(const families_t *self, const ir_op_t *op);
/* A sum, maximum or minimum of all elements, as in clipping by the gradients' norm. */
bool families_is_total(const families_t *self, const ir_op_t *op);
bool families_may_shard(const families_t *self, const rewrite_slot_t *result);
