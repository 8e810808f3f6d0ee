/* Recognises a gather that reads, or a scatter that writes, one strided box of its operand, as `x[2:9:3, i]` does. */
#pragma once

#include "common/stablehlo/lower/refine.h"

/* By dimension of the operand. The elements of the gather's result, or of the scatter's update, are in this order. */
typedef struct {
    ir_value_t *starts[SHOAL_MAX_RANK]; /* scalars: the lowest index */
    int64_t counts[SHOAL_MAX_RANK], strides[SHOAL_MAX_RANK];
    int64_t extents[SHOAL_MAX_RANK]; /* from the lowest index to past the highest */
} box_t;

/* False for any other, and for one that the rule of its op cuts as well: single elements of indexed dimensions, and
 * all of the others. The starts are built before the op. */
bool box_find(ir_refiner_t *folder, ir_op_t *op, box_t *out_box);
/* Whether a tensor of one element is constant. A double holds any index that is in range exactly, and any other on the
 * right side of the range. */
bool box_is_known(ir_refiner_t *folder, const ir_value_t *index, double *out_index);
