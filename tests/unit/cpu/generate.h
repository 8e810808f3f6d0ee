/* Seeded random programs whose results are exact: floats meet only correctly rounded ops, and sums only small whole
 * numbers. So a device must match the reference bit for bit, in whatever order it works. */
#pragma once

#include "common/stablehlo/ir/build.h"

typedef struct {
    ir_builder_t builder;
    ir_function_t *function;
    uint64_t seed;
    int64_t most_elements;
    int depth;
    VEC(ir_value_t *) values; /* those in scope */
} generator_t;

typedef ir_value_t *generate_fn(generator_t *self, ir_value_t *x);

/* `op_count` times, applies one of `makers` to a recent value. */
ir_module_t *generate_program(uint64_t seed, int64_t most_elements, int op_count, generate_fn *const *makers,
                              size_t maker_count);

generate_fn generate_elementwise, generate_movement, generate_reduce, generate_normalise, generate_loop,
    generate_branch;
generate_fn generate_dot, generate_convolution, generate_window, generate_select_and_scatter;
generate_fn generate_dynamic_slice, generate_gather, generate_scatter;

/* From `low` to `high`, both included. */
int64_t pick(generator_t *self, int64_t low, int64_t high);
void pick_order(generator_t *self, int count, int64_t *out_order);
const ir_type_t *tensor_of(generator_t *self, shoal_dtype_t dtype, int rank, const int64_t *dims);
/* An earlier value of this type, a broadcast, an iota, a constant or a new argument. */
ir_value_t *value_of(generator_t *self, const ir_type_t *type);
/* Whole numbers from -3 to 4 that depend on `x`. */
ir_value_t *small_numbers(generator_t *self, ir_value_t *x, shoal_dtype_t dtype);
/* One in which sums of many small numbers are exact. */
shoal_dtype_t pick_sum_type(generator_t *self);
ir_region_t *comparison_region(generator_t *self, const char *direction, shoal_dtype_t dtype);
