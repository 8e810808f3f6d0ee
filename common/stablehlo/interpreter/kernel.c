/* The table of kernels, and what they share. */
#include "common/stablehlo/interpreter/kernel.h"

#include "common/stablehlo/interpreter/elementwise.h"

static shoal_status_t kernel_elementwise(kernel_t *kernel) {
    elementwise_t op = elementwise_prepare(kernel->op);
    const void *operands[3] = {0};
    size_t size = ir_type_size(out_type(kernel, 0));
    for (size_t i = 0; i < op.operand_count; i++) {
        blob_t *operand = kernel->operands[i];
        operands[i] = operand->data;
        if (!kernel->results[0] && op.sizes[i] == op.result_size && !op.repeats[i] && blob_is_unique(operand))
            kernel->results[0] = blob_retain(operand);
    }
    if (!kernel->results[0])
        TRY(blob_new(kernel->context->pool, size, &kernel->results[0]));
    elementwise_apply(&op, operands, out_data(kernel, 0), size / op.result_size);
    return NULL;
}

typedef struct {
    kernel_function_t *function;
    bool makes_results;
} kernel_row_t;

static const kernel_row_t rows[OP_KIND_COUNT] = {
    [OP_CONSTANT] = {kernel_constant, false},
    [OP_IOTA] = {kernel_iota, false},
    [OP_DYNAMIC_IOTA] = {kernel_iota, false},
    [OP_BITCAST_CONVERT] = {kernel_bitcast, true},
    [OP_BROADCAST_IN_DIM] = {kernel_broadcast, false},
    [OP_DYNAMIC_BROADCAST_IN_DIM] = {kernel_broadcast, false},
    [OP_CONCATENATE] = {kernel_concatenate, false},
    [OP_DYNAMIC_SLICE] = {kernel_dynamic_slice, false},
    [OP_DYNAMIC_UPDATE_SLICE] = {kernel_dynamic_update_slice, true},
    [OP_GATHER] = {kernel_gather, false},
    [OP_DYNAMIC_GATHER] = {kernel_gather, false},
    [OP_PAD] = {kernel_pad, false},
    [OP_DYNAMIC_PAD] = {kernel_pad, false},
    [OP_RESHAPE] = {kernel_reshape, true},
    [OP_DYNAMIC_RESHAPE] = {kernel_reshape, true},
    [OP_REVERSE] = {kernel_reverse, false},
    [OP_SLICE] = {kernel_slice, false},
    [OP_REAL_DYNAMIC_SLICE] = {kernel_slice, false},
    [OP_TRANSPOSE] = {kernel_transpose, false},
    [OP_DOT_GENERAL] = {kernel_dot, false},
    [OP_CONVOLUTION] = {kernel_convolution, false},
    [OP_DYNAMIC_CONV] = {kernel_convolution, false},
    [OP_CHOLESKY] = {kernel_cholesky, false},
    [OP_TRIANGULAR_SOLVE] = {kernel_triangular_solve, false},
    [OP_FFT] = {kernel_fft, false},
    [OP_MAP] = {kernel_map, false},
    [OP_REDUCE] = {kernel_reduce, false},
    [OP_REDUCE_WINDOW] = {kernel_reduce_window, false},
    [OP_SCATTER] = {kernel_scatter, true},
    [OP_SELECT_AND_SCATTER] = {kernel_select_and_scatter, false},
    [OP_SORT] = {kernel_sort, false},
    [OP_RNG] = {kernel_rng, false},
    [OP_RNG_BIT_GENERATOR] = {kernel_rng_bits, false},
    [OP_CASE] = {kernel_branch, true},
    [OP_IF] = {kernel_branch, true},
    [OP_WHILE] = {kernel_while, true},
    [OP_OPTIMIZATION_BARRIER] = {kernel_forward, true},
    [OP_SET_DIMENSION_SIZE] = {kernel_forward, true},
    [OP_AFTER_ALL] = {kernel_forward, true},
    [OP_GET_DIMENSION_SIZE] = {kernel_dimension_size, false},
    [OP_CUSTOM_CALL] = {kernel_custom_call, false},
};

static kernel_row_t row_of(ir_op_kind_t kind) {
    return rows[kind].function || !elementwise_supports(kind) ? rows[kind] : (kernel_row_t){kernel_elementwise, true};
}

static shoal_status_t no_kernel(const ir_module_t *module, const ir_op_t *op) {
    return ir_op_error(module, op, SHOAL_UNIMPLEMENTED, "a device cannot run this op");
}

static shoal_status_t check_values(const ir_module_t *module, const ir_op_t *op, ir_value_t *const *values,
                                   size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ir_type_t *type = values[i]->type;
        if (type->kind == IR_TYPE_TUPLE || type->quant || !ir_type_is_static(type))
            return ir_op_error(module, op, SHOAL_UNIMPLEMENTED, "a device needs plain tensors of known size, not %s",
                               ir_type_label(type).text);
    }
    return NULL;
}

shoal_status_t eval_check_op(const ir_module_t *module, const ir_op_t *op) {
    if (!row_of(op->kind).function && op->kind != OP_RETURN)
        return no_kernel(module, op);
    TRY(check_values(module, op, op->operands, op->operand_count));
    TRY(check_values(module, op, op->results, op->result_count));
    for (size_t i = 0; i < op->region_count; i++)
        TRY(eval_check_region(module, op->regions[i]));
    return op->kind == OP_CUSTOM_CALL ? custom_call_check(module, op) : NULL;
}

shoal_status_t eval_check_region(const ir_module_t *module, const ir_region_t *region) {
    IR_EACH_OP (op, region)
        TRY(eval_check_op(module, op));
    return NULL;
}

static shoal_status_t dispatch(kernel_t *kernel) {
    const ir_op_t *op = kernel->op;
    kernel_row_t row = row_of(op->kind);
    if (!row.function)
        return no_kernel(kernel->context->module, op);
    TRY(kernel_poll(kernel->context));
    bool empty = op->result_count && op->kind != OP_WHILE && op->kind != OP_CASE && op->kind != OP_IF;
    for (size_t i = 0; i < op->result_count; i++)
        empty = empty && ir_type_size(out_type(kernel, i)) == 0;
    for (size_t i = 0; i < op->result_count && (empty || !row.makes_results); i++)
        TRY(blob_new(kernel->context->pool, ir_type_size(out_type(kernel, i)), &kernel->results[i]));
    return empty ? NULL : row.function(kernel);
}

shoal_status_t kernel_run(kernel_t *kernel) {
    for (size_t i = 0; i < kernel->op->result_count; i++)
        kernel->results[i] = NULL;
    shoal_status_t status = dispatch(kernel);
    for (size_t i = 0; i < COUNT_OF(kernel->functions); i++)
        scalar_function_destroy(&kernel->functions[i]);
    VEC_EACH (blob, &kernel->scratch)
        blob_release(*blob);
    VEC_FREE(&kernel->scratch);
    arena_clear(&kernel->arena);
    for (size_t i = 0; i < kernel->op->operand_count; i++)
        blob_release(kernel->operands[i]);
    for (size_t i = 0; i < kernel->op->result_count && status; i++) {
        blob_release(kernel->results[i]);
        kernel->results[i] = NULL;
    }
    return status;
}

shoal_status_t kernel_poll(const eval_context_t *context) {
    if (context->cancel && atomic_load_explicit(context->cancel, memory_order_relaxed))
        return status_errorf(SHOAL_CANCELLED, "the launch was cancelled");
    return NULL;
}

shoal_status_t kernel_error(const kernel_t *kernel, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    shoal_status_t cause = status_verrorf(SHOAL_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    return ir_op_locate_error(kernel->context->module, kernel->op, cause);
}

int64_t kernel_index(shoal_dtype_t dtype, const void *data, int64_t index) {
    int64_t value = element_get_int(dtype, data, index);
    return dtype == SHOAL_U64 && value < 0 ? INT64_MAX : value;
}

shoal_status_t kernel_scratch(kernel_t *kernel, int64_t count, size_t size, void *out_pointer) {
    blob_t *blob;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return ir_op_error(kernel->context->module, kernel->op, SHOAL_RESOURCE_EXHAUSTED, "needs too much memory");
    TRY(blob_new(kernel->context->pool, MAX(bytes, 1), &blob));
    VEC_PUSH(&kernel->scratch, blob);
    memcpy(out_pointer, &blob->data, sizeof blob->data);
    return NULL;
}

shoal_status_t kernel_operand_as(kernel_t *kernel, size_t index, shoal_dtype_t dtype, const dim_list_t *order,
                                 const char **out_elements) {
    const ir_type_t *type = in_type(kernel, index);
    int64_t count = ir_type_elements(type);
    bool reordered = false;
    char *copy;
    for (int d = 0; order && d < order->count; d++)
        reordered |= order->items[d] != d;
    *out_elements = in_data(kernel, index);
    if (reordered) {
        TRY(kernel_scratch(kernel, count, item_size(type), &copy));
        walk_transpose(order, type->dims, item_size(type), copy, *out_elements);
        *out_elements = copy;
    }
    if (dtype != type->dtype) {
        TRY(kernel_scratch(kernel, count, shoal_dtype_size(dtype), &copy));
        eval_convert(type->dtype, *out_elements, dtype, copy, count);
        *out_elements = copy;
    }
    return NULL;
}

shoal_status_t kernel_result_from_operand(kernel_t *kernel, size_t index) {
    const ir_type_t *from = in_type(kernel, index), *to = out_type(kernel, index);
    if (from->dtype == to->dtype && blob_is_unique(kernel->operands[index])) {
        kernel->results[index] = blob_retain(kernel->operands[index]);
        return NULL;
    }
    TRY(blob_new(kernel->context->pool, ir_type_size(to), &kernel->results[index]));
    eval_convert(from->dtype, in_data(kernel, index), to->dtype, out_data(kernel, index), ir_type_elements(to));
    return NULL;
}

scalar_function_t *kernel_function(kernel_t *kernel, size_t index) {
    if (!kernel->functions[index])
        kernel->functions[index] =
            scalar_function_new(kernel->context, kernel->op->regions[index], kernel->programs[index]);
    return kernel->functions[index];
}
