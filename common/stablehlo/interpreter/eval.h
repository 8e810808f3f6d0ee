/* The plain-loop interpreter: every op of the core form (normalize.h) and every element type, on host blobs.
 *
 * It is the `reference` device, the fallback of the `cpu` device and the constant folder. Ops are verified and their
 * types static. A token is a blob of no bytes, or NULL. The module is only read, so threads may share it. */
#pragma once

#include "common/base/blob.h"
#include "common/stablehlo/ir/ir.h"

/* One for each launch, used by one thread. All but `module` may be zero. */
typedef struct {
    const ir_module_t *module;
    blob_pool_t *pool;
    const atomic_bool *cancel; /* polled between ops and in long loops; gives CANCELLED */
    uint64_t seed;             /* advanced by each stablehlo.rng */
    /* The blob, borrowed, of a value that a region uses from outside what is being evaluated.
     * Never asked for the result of a stablehlo.constant. */
    blob_t *(*captured)(void *user, const ir_value_t *value);
    void *user;
} eval_context_t;

/* Success if the op and every op inside it can be evaluated; else an error that names the op or the custom call. */
SHOAL_MUST_USE shoal_status_t eval_check_op(const ir_module_t *module, const ir_op_t *op);
SHOAL_MUST_USE shoal_status_t eval_check_region(const ir_module_t *module, const ir_region_t *region);

/* Operands are borrowed and never overwritten. Results are new references, set on success; one may be an operand or a
 * captured blob, retained. No result points into the module. */
SHOAL_MUST_USE shoal_status_t eval_op(eval_context_t *context, const ir_op_t *op, blob_t *const *operands,
                                      blob_t **out_results);
/* Takes the arguments, whatever the outcome, and may overwrite one whose only reference it holds. */
SHOAL_MUST_USE shoal_status_t eval_region(eval_context_t *context, const ir_region_t *region, blob_t **arguments,
                                          blob_t **out_results);

/* A region with its values numbered and their lifetimes known, to run many times. The module must outlive it. */
typedef struct eval_program eval_program_t;

eval_program_t *eval_program_new(const ir_region_t *region);
void eval_program_destroy(eval_program_t **self);
/* As eval_region. Threads may share a program. */
SHOAL_MUST_USE shoal_status_t eval_program_run(const eval_program_t *self, eval_context_t *context, blob_t **arguments,
                                               blob_t **out_results);

/* out[i] = region(left[i], right[i]), for a region from two scalars to one. The arrays have the element type of the
 * region's arguments, and `out` may be `left` or `right`. */
SHOAL_MUST_USE shoal_status_t eval_combine(eval_context_t *context, const ir_region_t *region, const void *left,
                                           const void *right, void *out, size_t count);
/* Converts `count` elements as stablehlo.convert does. The arrays do not overlap. */
void eval_convert(shoal_dtype_t from, const void *in, shoal_dtype_t to, void *out, size_t count);
