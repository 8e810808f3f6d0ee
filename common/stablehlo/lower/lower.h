/* Passes that rewrite ops outside the core form (normalize.h) into ops inside it. Each takes a verified module, covers
 * all its functions, and leaves dead code. */
#pragma once

#include "common/stablehlo/ir/ir.h"

/* Before inlining, which keeps only one function: gives ApproxTopK and a dynamic reduce_window the function that
 * they name, as a region. */
SHOAL_MUST_USE shoal_status_t ir_attach_comparators(ir_module_t *module);

/* The rest come after shape refinement, in this order. */

/* In a module that was made for XLA, gives each scatter IR_WHOLE_WINDOWS_ATTR. */
SHOAL_MUST_USE shoal_status_t ir_mark_scatters(ir_module_t *module);
SHOAL_MUST_USE shoal_status_t ir_lower_broadcasting(ir_module_t *module);
/* Ops that the specification has deprecated. */
SHOAL_MUST_USE shoal_status_t ir_lower_deprecated(ir_module_t *module);
/* ApproxTopK becomes an exact sort, a call that stands for one op becomes that op, and annotations are dropped. */
SHOAL_MUST_USE shoal_status_t ir_lower_custom_calls(ir_module_t *module);
/* Values get their storage type, and an op that computes dequantizes, computes and quantizes. */
SHOAL_MUST_USE shoal_status_t ir_lower_quantized(ir_module_t *module);
SHOAL_MUST_USE shoal_status_t ir_lower_batch_norm(ir_module_t *module);
SHOAL_MUST_USE shoal_status_t ir_lower_chlo(ir_module_t *module);
