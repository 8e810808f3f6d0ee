/* What the interpreter gives the function that computes one op. Private to common/stablehlo/interpreter. */
#pragma once

#include "common/stablehlo/interpreter/eval.h"
#include "common/stablehlo/interpreter/walk.h"

typedef struct scalar_function scalar_function_t;

typedef struct {
    eval_context_t *context;
    const ir_op_t *op;
    blob_t **operands;               /* owned; a kernel that takes one leaves NULL */
    blob_t **results;                /* allocated beforehand, unless the kernel's row says that it makes its own */
    eval_program_t *const *programs; /* one for each region */
    /* Freed when the kernel returns. */
    arena_t arena;
    VEC(blob_t *) scratch;
    scalar_function_t *functions[2];
} kernel_t;

typedef shoal_status_t kernel_function_t(kernel_t *kernel);

static inline const ir_type_t *in_type(const kernel_t *kernel, size_t index) {
    return kernel->op->operands[index]->type;
}
static inline const ir_type_t *out_type(const kernel_t *kernel, size_t index) {
    return kernel->op->results[index]->type;
}
static inline const char *in_data(const kernel_t *kernel, size_t index) {
    return kernel->operands[index]->data;
}
static inline char *out_data(const kernel_t *kernel, size_t index) {
    return kernel->results[index]->data;
}
/* Signed, for use with offsets. */
static inline int64_t item_size(const ir_type_t *type) {
    return (int64_t)shoal_dtype_size(type->dtype);
}
static inline strides_t strides_of(const ir_type_t *type) {
    return walk_strides(type->rank, type->dims);
}

/* The integer at `index` as an index: an unsigned value too large for the type saturates. */
int64_t kernel_index(shoal_dtype_t dtype, const void *data, int64_t index);

/* Runs the op and releases its operands. On failure there are no results. */
SHOAL_MUST_USE shoal_status_t kernel_run(kernel_t *kernel);
SHOAL_MUST_USE shoal_status_t kernel_poll(const eval_context_t *context);
SHOAL_MUST_USE shoal_status_t kernel_error(const kernel_t *kernel, const char *format, ...) PRINTF_LIKE(2);
/* Room for `count` items from the pool, not zeroed. `out_pointer` is the address of a pointer. */
SHOAL_MUST_USE shoal_status_t kernel_scratch(kernel_t *kernel, int64_t count, size_t size, void *out_pointer);
/* An operand's elements in another type and order of dimensions (NULL: the same), copied only if need be. */
SHOAL_MUST_USE shoal_status_t kernel_operand_as(kernel_t *kernel, size_t index, shoal_dtype_t dtype,
                                                const dim_list_t *order, const char **out_elements);
/* Makes result `index` with the elements of operand `index`: the operand itself, if nobody else holds it. */
SHOAL_MUST_USE shoal_status_t kernel_result_from_operand(kernel_t *kernel, size_t index);
/* Region `index` as a function of scalars. */
scalar_function_t *kernel_function(kernel_t *kernel, size_t index);

/* program.c. As eval_program_run, but a result may point into the module. */
SHOAL_MUST_USE shoal_status_t eval_program_call(const eval_program_t *self, eval_context_t *context, blob_t **arguments,
                                                blob_t **out_results);

/* scalar.c: a region over scalars, applied to arrays of them. `program` is the region's, or NULL. */
scalar_function_t *scalar_function_new(eval_context_t *context, const ir_region_t *region,
                                       const eval_program_t *program);
void scalar_function_destroy(scalar_function_t **self);
/* An array for each argument and result of the region. A result may be an argument. */
SHOAL_MUST_USE shoal_status_t scalar_function_apply(scalar_function_t *self, const void *const *arguments,
                                                    void *const *results, size_t count);

/* movement.c. A negative edge crops. */
typedef struct {
    int64_t low[SHOAL_MAX_RANK], interior[SHOAL_MAX_RANK];
} padding_t;

void padding_apply(const padding_t *self, const shoal_shape_t *in_shape, const void *in, const void *value,
                   const int64_t *out_dims, void *out);

/* custom_call.c */
SHOAL_MUST_USE shoal_status_t custom_call_check(const ir_module_t *module, const ir_op_t *op);

kernel_function_t kernel_while, kernel_branch, kernel_forward;
kernel_function_t kernel_constant, kernel_iota, kernel_bitcast, kernel_broadcast, kernel_concatenate, kernel_pad,
    kernel_reshape, kernel_reverse, kernel_slice, kernel_transpose, kernel_dynamic_slice, kernel_dynamic_update_slice,
    kernel_dimension_size;
kernel_function_t kernel_gather, kernel_scatter;
kernel_function_t kernel_map, kernel_reduce, kernel_reduce_window, kernel_select_and_scatter, kernel_sort;
kernel_function_t kernel_dot, kernel_convolution, kernel_fft, kernel_rng, kernel_rng_bits;
kernel_function_t kernel_cholesky, kernel_triangular_solve, kernel_custom_call;
kernel_function_t kernel_qr, kernel_householder_product, kernel_lu, kernel_eigh, kernel_svd;
