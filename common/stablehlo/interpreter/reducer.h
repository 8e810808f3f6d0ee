/* The region by which an op combines elements. One that only adds or multiplies floats can work in a wider type. */
#pragma once

#include "common/stablehlo/interpreter/elementwise.h"
#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/interpreter/sum.h"

typedef struct {
    kernel_t *kernel;
    size_t region;
    ir_op_kind_t plain; /* OP_ADD or OP_MULTIPLY of real or complex floats; else OP_KIND_COUNT */
    bool is_widened;
    elementwise_t widened;
} reducer_t;

reducer_t reducer_make(kernel_t *kernel, size_t region);
/* Makes a plain one work on floats with at least the precision of `component`, which is f32 or f64. */
void reducer_widen(reducer_t *self, shoal_dtype_t component);
/* The same to f64, if a result has more than SUM_SHORT terms. */
void reducer_widen_for(reducer_t *self, int64_t terms);
/* Whether it multiplies over SUM_SHORT factors of f64 or c128. No dtype is wider, and in a tree equal factors repeat
 * one rounding in every node. */
bool reducer_needs_long_double(const reducer_t *self, int64_t terms);
/* The type in which it computes the op's result `index`. */
shoal_dtype_t reducer_dtype(const reducer_t *self, size_t index);
/* As scalar_function_apply, on arrays of those types. */
SHOAL_MUST_USE shoal_status_t reducer_apply(const reducer_t *self, const void *const *arguments, void *const *results,
                                            size_t count);
/* Room for result `index` in its type here, which is the result itself unless that is narrower. */
SHOAL_MUST_USE shoal_status_t reducer_totals(const reducer_t *self, size_t index, char **out_totals);
/* Rounds what that room holds into the result. */
void reducer_store(const reducer_t *self, size_t index, const char *totals);
