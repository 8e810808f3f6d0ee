/* A collective's reducer, applied to whole arrays. An element's bits do not depend on where in the array it lies. */
#pragma once

#include "common/stablehlo/interpreter/eval.h"

typedef struct {
    const ir_module_t *module;
    const ir_region_t *region;
    shoal_dtype_t dtype;
    /* For a plain add, maximum or minimum; takes whole vectors. NULL: the region is interpreted. */
    void (*kernel)(const char *left, const char *right, char *out, size_t bytes);
} combine_t;

SHOAL_MUST_USE shoal_status_t combine_init(combine_t *self, const ir_module_t *module, const ir_op_t *op);
/* out[i] = region(left[i], right[i]). `out` may be `left` or `right`. */
SHOAL_MUST_USE shoal_status_t combine_apply(const combine_t *self, const atomic_bool *cancel, const void *left,
                                            const void *right, void *out, size_t bytes);
