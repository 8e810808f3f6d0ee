/* A compact form of `replica_groups` and `source_target_pairs`, whose size does not depend on the device count.
 *
 * A sequence of ids is an odometer: it counts through `sizes`, the last fastest, and an id is the sum of each digit
 * times its stride. The attribute is a DICT in the place of the table:
 *
 *   replica_groups       {sizes, strides, group_size, shift}: the sequence cut into groups, each of which starts at its
 *                        member `shift` and wraps
 *   source_target_pairs  the same and {target_sizes, target_strides}: member i of a group sends to member i + shift of
 *                        that group of the second sequence, if there is one */
#pragma once

#include "common/stablehlo/ir/ir.h"

#define IR_MAX_ID_DIGITS 16

typedef struct {
    int count;
    int64_t sizes[IR_MAX_ID_DIGITS], strides[IR_MAX_ID_DIGITS];
} ir_id_sequence_t;

/* Adds a digit that turns faster than those before it. */
void ir_id_sequence_append(ir_id_sequence_t *self, int64_t size, int64_t stride);

/* `targets` is NULL for groups. */
const ir_attr_t *ir_groups_compact(ir_module_t *module, const ir_id_sequence_t *ids, const ir_id_sequence_t *targets,
                                   int64_t group_size, int64_t shift);
/* The DENSE table of either form, or NULL if `groups` is neither. */
const ir_attr_t *ir_groups_table(ir_module_t *module, const ir_attr_t *groups);
/* Turns every compact attribute in the module into its table. One that is malformed stays, for the verifier. */
void ir_groups_expand(ir_module_t *module);
/* The members in each of the op's `replica_groups`, in either form; 0 if it lists none. */
int64_t ir_groups_size(const ir_op_t *op);
