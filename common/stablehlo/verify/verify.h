/* The specification's constraints on every op. Passes and devices trust a verified module.
 *
 * An op's rule also infers its result types, so the same rules narrow dynamic shapes. Time is linear in the program. */
#pragma once

#include "common/stablehlo/ir/ir.h"

SHOAL_MUST_USE shoal_status_t ir_verify(const ir_module_t *module);
/* Verifies one op, without the ops inside it, and gives its results the sizes and bounds that its operands imply.
 * A dimension that has a bound keeps it. */
SHOAL_MUST_USE shoal_status_t ir_verify_and_narrow(ir_module_t *module, ir_op_t *op);
/* `type`, with each unbounded dynamic dimension as in `known`. The two have one rank. */
const ir_type_t *ir_type_narrow(ir_module_t *module, const ir_type_t *type, const ir_type_t *known);
