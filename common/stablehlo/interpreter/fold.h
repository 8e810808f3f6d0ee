/* The state of a reduction over several arrays at once, for many results side by side. */
#pragma once

#include "common/stablehlo/interpreter/reducer.h"

/* More than SUM_SHORT terms are combined in a tree, in which a node has this many children. */
#define FOLD_FAN_IN 8

/* An array for each input, in the type that the reducer has for it. */
typedef char **arrays_t;

typedef struct {
    kernel_t *kernel;
    reducer_t reducer;
    size_t count; /* of inputs */
    int64_t *sizes;
    arrays_t initial; /* one element each */
    const void **arguments;
    void **totals;
} fold_t;

/* For an op whose operands are its inputs and then their initial values. */
SHOAL_MUST_USE shoal_status_t fold_begin(fold_t *self, reducer_t reducer);
/* These have the types of the op's results, not yet the reducer's. */
SHOAL_MUST_USE shoal_status_t fold_inputs(const fold_t *self, const dim_list_t *order, arrays_t *out_arrays);
/* Totals for all the results, which fold_end delivers. */
SHOAL_MUST_USE shoal_status_t fold_results(const fold_t *self, arrays_t *out_arrays);
void fold_end(const fold_t *self, arrays_t results);
/* The same pair for a reducer that needs long double. The products start at the initial value. */
SHOAL_MUST_USE shoal_status_t fold_products(const fold_t *self, long double **out_products);
void fold_end_products(const fold_t *self, const long double *products);
SHOAL_MUST_USE shoal_status_t fold_scratch(const fold_t *self, int64_t length, arrays_t *out_arrays);
/* Sets `length` elements to the initial values. */
void fold_reset(const fold_t *self, arrays_t totals, int64_t length);
/* totals[first + i] = body(totals[first + i], values[i]) for i below `length`. */
SHOAL_MUST_USE shoal_status_t fold_step(const fold_t *self, arrays_t totals, int64_t first, arrays_t values,
                                        int64_t length);
