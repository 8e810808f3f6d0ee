/* Weights that stay in shards through the whole step.
 *
 * A matrix that is large beside the rows that it multiplies is not gathered, and its gradient is not scattered. The
 * rows travel instead: each member multiplies all members' rows by its own shard, and computes its own shard of the
 * gradient from all of them. The arithmetic is the same in amount, and sums are added in another order. */
#pragma once

#include "coordinator/rewrite/update/update_groups.h"

/* Set the first field and zero the rest. */
typedef struct {
    update_groups_t *update_groups;
    map_t weights, gradients; /* by a dot's result: its weight; by an all_reduce's result: the same */
    map_t forms;              /* of rows that have travelled */
} stationary_t;

void stationary_free(stationary_t *self);
/* Decides for a variable. If it is to stay, that also fixes the dimension along which its update group is cut. */
void stationary_consider(stationary_t *self, ir_value_t *weight);
/* Once the variables have their shards: replaces `op` if it multiplies a weight that stays. */
void stationary_multiply(stationary_t *self, ir_op_t *op);
/* This member's shard of what the all_reduce gives, if that is the gradient of a weight that stays; else NULL. */
ir_value_t *stationary_gradient(stationary_t *self, ir_op_t *reduction, int dimension);
