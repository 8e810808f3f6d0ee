/* How the dimensions of an op's operands and results correspond, which is all that propagation needs to know of it
 * and most of what partitioning does.
 *
 * As in an einsum, the op is a nest of loops, its factors. A dimension is the product of some factors, major first,
 * and perhaps of a minor rest that is never cut. */
#pragma once

#include "coordinator/rewrite/spmd/grid.h"

#define RULE_MAX_FACTORS (3 * SHOAL_MAX_RANK)

/* Rough ratios of a core's speed to a link's. They only have to rank the ways of computing one thing. */
#define RULE_MULTIPLY_ADDS_PER_BYTE 32.0
#define RULE_ELEMENTS_PER_BYTE 16.0

typedef enum {
    FACTOR_PARALLEL,
    FACTOR_REDUCED, /* in no result: cutting it leaves partial results to combine */
    FACTOR_WHOLE,   /* shardings spread along it, but the op is computed on all of it */
} factor_kind_t;

/* Iteration i of a factor reads `extent` elements of the first operand from start + i * stride, counted after spreading
 * its `size` elements `dilation` apart. */
typedef struct {
    int64_t size, dilation, start, stride, extent;
} rule_window_t;

typedef struct {
    int64_t size;
    factor_kind_t kind;
    bool exact;    /* is only part of some dimension, so it must be cut evenly */
    bool moved;    /* elements change their place along it, as in movement.h; it is then factor d of dimension d */
    axes_t pinned; /* always cut over these */
    const rule_window_t *window;
} factor_t;

/* A dimension's factors: a byte each, from the lowest, holding the factor + 1. */
typedef uint64_t factor_list_t;

/* When propagation looks at an op: a stage waits until those before it have nothing left to do. */
typedef enum { STAGE_DIRECT, STAGE_MIXING, STAGE_WIDENING, STAGE_CONFLICTS, STAGE_COUNT } rule_stage_t;

typedef struct {
    int factor_count;
    factor_t *factors;
    factor_list_t **dims; /* for each operand, then each result: one for each dimension */
    rule_stage_t stage;
    size_t update; /* 0, or the operand that is a block to write: it offers axes along moved factors, and takes none */
    double work;   /* the time that the whole op takes, as the bytes that a link carries in that time */
} rule_t;

static inline int factor_list_first(factor_list_t list) {
    return (int)(list & 255) - 1;
}

/* NULL if the op has none. */
const rule_t *rule_for_op(const ir_op_t *op, arena_t *arena);
/* `count` tensors that are sharded alike. */
const rule_t *rule_for_copies(const ir_type_t *type, size_t count, arena_t *arena);
/* For the op at the edge of a manual computation, whose `manual` axes cut the whole value's dimensions. */
const rule_t *rule_for_manual_edge(const ir_op_t *op, bool entering, const sharding_t *manual, const grid_t *grid,
                                   arena_t *arena);

/* Shares out a dimension's axes among its factors, in `out_axes` by factor, and returns those that none takes. */
axes_t rule_project(const rule_t *self, const grid_t *grid, factor_list_t list, axes_t axes, axes_t *out_axes);

/* The op that a region of two arguments applies, if it is add, multiply, maximum, minimum, and, or; else OP_RETURN. */
ir_op_kind_t rule_combiner(const ir_region_t *region);
/* Where `value` is in `list`, or -1. */
int rule_find(ir_ints_t list, int64_t value);
/* The `index`th number that is not in `skipped`. */
int rule_nth_outside(ir_ints_t skipped, int index);
