/* From any valid program to the core form that the rewrite, the executor and the devices take. */
#pragma once

#include "common/stablehlo/ir/ir.h"

typedef struct {
    const char *entry; /* NULL: "main" */
    /* To refine a shape-polymorphic program: NULL, or one for each argument (SHOAL_DTYPE_NONE: as declared). */
    const shoal_shape_t *argument_shapes;
    size_t argument_count;
    const uint32_t *bounded_masks; /* NULL, or for each of the shapes: bit d makes dimension d a bound */
} ir_normalize_options_t;

/* Verifies the module, then leaves one function, "main", with:
 *   - no calls, composites, casts, tuples (flattened in order, the signature too), CHLO or deprecated ops;
 *   - no quantized types: values have their storage type, and ops dequantize, compute and quantize;
 *   - static shapes, except for bounded dimensions. A dynamic op stays only where its shape operands depend on data,
 *     and an elementwise CHLO op where its operand is bounded;
 *   - no argument for the index of a platform (`argument_shapes` has none for it);
 *   - no dead code.
 * Shardings, Shardy's ops, collectives, transfers, checks and unknown custom calls stay. */
SHOAL_MUST_USE shoal_status_t ir_normalize(ir_module_t *module, const ir_normalize_options_t *options);
