/* Shape refinement: makes a shape-polymorphic function static, given its arguments' shapes. */
#pragma once

#include "common/base/blob.h"
#include "common/stablehlo/ir/ir.h"

/* `function` is verified, and has no calls or tuples. `shapes` is NULL, or has one for each argument
 * (SHOAL_DTYPE_NONE: as declared). Bounded dimensions stay, and so does what depends on them. */
SHOAL_MUST_USE shoal_status_t ir_refine(ir_module_t *module, ir_function_t *function, const shoal_shape_t *shapes,
                                        size_t shape_count);

/* Likewise, but where bit d of an argument's mask is set, its shape gives the bound of dimension d. Every dimension
 * that depends on those gets a bound too. */
SHOAL_MUST_USE shoal_status_t ir_refine_to_bounds(ir_module_t *module, ir_function_t *function,
                                                  const shoal_shape_t *shapes, const uint32_t *bounded_masks,
                                                  size_t count);

/* Shape arithmetic is on tensors no larger than a padding table. */
#define IR_REFINE_MAX_ELEMENTS (4 * SHOAL_MAX_RANK)

typedef struct {
    ir_module_t *module;
    map_t known; /* by value id: the blob of a small value that does not depend on data */
} ir_refiner_t;

/* The elements, borrowed, of a small value that a few ops make from constants; else NULL. */
const blob_t *ir_refine_constant(ir_refiner_t *self, const ir_value_t *value);
void ir_refiner_free(ir_refiner_t *self);

/* The rest is between the files of this pass. */

/* Whether the op is one that the next function may change. */
bool ir_refine_applies(const ir_op_t *op);
/* Turns a dynamic op or custom call into its static form, or checks and drops a shape assertion, if the operands
 * that it needs are known. */
SHOAL_MUST_USE shoal_status_t ir_refine_dynamic_op(ir_refiner_t *self, ir_op_t *op);
