/* The ops that only move elements: slices, pads, concatenations, reversals and the writing of blocks.
 *
 * The result of each is made of blocks, and each block is a strided box of some value. Where such ops follow each
 * other, as the slices and the concatenation of a roll do, the blocks come from the first one's operand, so that an
 * element travels once, from the core that holds it to the core that needs it. */
#pragma once

#include "coordinator/rewrite/spmd/exchange.h"
#include "coordinator/rewrite/spmd/partitioner.h"

/* A block along one dimension: `count` elements, from `start` and `stride` apart, go to `at` and on, `spacing` apart.
 */
typedef struct {
    int64_t start, stride, count, at, spacing;
} block_span_t;

typedef struct {
    const ir_value_t *source; /* a scalar fills the block */
    block_span_t spans[SHOAL_MAX_RANK];
    sharding_t sharding; /* the form of the source to start from */
    uint32_t broadcasts; /* a bit for each dimension along which the cores that hold the block send it to all */
} block_t;

typedef struct {
    const partitioner_t *partitioner;
    const cut_op_t *site;
    const ir_type_t *type; /* of the result */
    sharding_t sharding;
    /* A start index that only the running program knows moves every block on, by up to this much. */
    int64_t slack[SHOAL_MAX_RANK];
    VEC(block_t) blocks; /* later ones overwrite earlier ones */
} movement_t;

/* Whether the site's op moves elements along a dimension that is cut. */
bool movement_applies(const partitioner_t *self, const cut_op_t *site);
/* The bytes that a core sends to get its shard of the result. */
double movement_price(const partitioner_t *self, const cut_op_t *site);
void movement_build(partitioner_t *self, const cut_op_t *site);

/* ---- Between the files ---- */

/* Lists the blocks, without their forms. Free `blocks` afterwards. */
movement_t movement_find_blocks(const partitioner_t *self, const cut_op_t *site);

static inline bool movement_is_write(const ir_op_t *op) {
    return op->kind == OP_DYNAMIC_UPDATE_SLICE || op->kind == OP_SCATTER;
}
