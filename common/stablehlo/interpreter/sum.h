/* Long sums whose rounding error does not grow with their length, for the interpreter and the cpu device.
 *
 * The arrays are of f32, f64, c64 or c128. */
#pragma once

#include "common/tensor/dtype.h"

/* So many terms, or sums of terms, are added one after another before they move up a level. */
#define SUM_CHAIN 16

/* Up to so many terms are combined from left to right in the op's own type, which is what XLA does and what StableHLO's
 * suite has recorded. For a scan the limit is SUM_CHAIN. */
#define SUM_SHORT 32

/* A scan with any other body than a plain sum or product is a tree in which a node has this many children. */
#define SCAN_FAN_IN 8

/* Compensated summation, in blocks: a kernel adds terms to its `sums` as usual, and now and then moves them into
 * `totals`. What that addition rounds away stays behind in `sums`, and so is not lost. */
void sum_clear(shoal_dtype_t dtype, void *totals, int64_t count);
void sum_carry(shoal_dtype_t dtype, void *totals, void *sums, int64_t count);
/* Leaves the results in `sums`. */
static inline void sum_finish(shoal_dtype_t dtype, void *totals, void *sums, int64_t count) {
    sum_carry(dtype, sums, totals, count); /* NOLINT(readability-suspicious-call-argument) */
}

/* The windows that a scatter adds between two carries of its whole result, which then cost little beside them. */
int64_t sum_scatter_period(int64_t result_count, int64_t window_count);

/* Multiplies each of `products` by its row of `factors`, which are f64 or c128. A complex product has two parts. */
void sum_multiply_rows(shoal_dtype_t dtype, const void *factors, int64_t rows, int64_t length, long double *products);

/* Along the middle axis of [outer, length, inner]. */
typedef struct {
    int64_t outer, length, inner;
    bool is_reversed;
} scan_shape_t;

/* Running sums from +0, or running products. `out` may be `in`. */
void sum_scan(shoal_dtype_t dtype, bool multiplies, scan_shape_t shape, const void *in, void *out);
