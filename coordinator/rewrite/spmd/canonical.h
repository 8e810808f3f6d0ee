/* Puts the ops that move elements into the forms that the rules know. Frameworks write a slice as a gather, and an
 * update of one as a scatter. They compute constant start indices with ops, and leave empty operands in. */
#pragma once

#include "common/stablehlo/ir/ir.h"

/* On a dynamic slice, a dynamic update and a scatter of one block: the start in each dimension, where that is known.
 * Such a scatter has an update of its operand's rank, and a vector with an index for each dimension. */
#define SPMD_STARTS_ATTR "shoal.starts"
#define SPMD_UNKNOWN_START (-1)

/* Whether a block is large enough, in one dimension, to stay cut as the value that it is a part of. */
static inline bool spmd_is_large_block(int64_t size, int64_t whole) {
    return size > 1 && size >= whole / 4;
}

void spmd_canonicalize(ir_module_t *module, ir_region_t *body);
/* The binary op that a scatter applies to an old element and its update: OP_RETURN if it takes the update as it is,
 * and OP_KIND_COUNT if it does anything else. */
ir_op_kind_t spmd_block_combiner(const ir_op_t *scatter);
