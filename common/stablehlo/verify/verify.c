/* The verifier: a table with one row for each op, and the walk that applies it.
 *
 * Passes and kernels index arrays with an op's attributes, and never check them. They can, because each program is held
 * to the constraints of the StableHLO specification here first. A row gives the counts of operands, results and
 * regions, the element types of the first operand, and a rule for the rest.
 *
 * A rule works out what the result must be from the operands and attributes, and joins that with what the program
 * declares. For a transpose with the permutation [1, 0]:
 *
 *   operand   implied   declared   outcome
 *   2x3       3x2       3x2        valid
 *   2x3       3x2       2x3        an error
 *   2x3       3x2       ?x2        valid, and ir_verify_and_narrow makes it 3x2
 *
 * The last line is all the shape inference there is: refinement (lower/refine.c) runs the same rules once the
 * arguments' sizes are known, so the two cannot disagree.
 *
 * Rules read attributes by name (attributes.c), since they must refuse one that is missing or of the wrong kind, and
 * say which. Code that runs after them uses ir/op_attrs.h. */
#include "common/stablehlo/verify/verify.h"

#include <assert.h>

#include "common/stablehlo/verify/rule.h"

enum {
    ANY = -1,
    REAL = KIND_FLOAT | KIND_QUANTIZED,
    INEXACT = REAL | KIND_COMPLEX,
    SIGNED = INEXACT | KIND_SIGNED,
    NUMBER = INEXACT | KIND_INTEGER,
    BITS = KIND_BOOL | KIND_INTEGER,
};

typedef struct {
    verify_rule_t *rule;
    int operands, results, regions;
    unsigned kinds; /* of the first operand, and then all operands and results are tensors; 0: any types */
} verify_row_t;

static const verify_row_t rows[OP_KIND_COUNT] = {
    [OP_CBRT] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_COSINE] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_EXPONENTIAL] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_EXPONENTIAL_MINUS_ONE] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_LOG] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_LOG_PLUS_ONE] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_LOGISTIC] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_RSQRT] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_SINE] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_SQRT] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_TAN] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_TANH] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CEIL] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_FLOOR] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_ROUND_NEAREST_AFZ] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_ROUND_NEAREST_EVEN] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_COUNT_LEADING_ZEROS] = {verify_rule_elementwise, 1, 1, 0, KIND_INTEGER},
    [OP_POPCNT] = {verify_rule_elementwise, 1, 1, 0, KIND_INTEGER},
    [OP_NOT] = {verify_rule_elementwise, 1, 1, 0, BITS},
    [OP_NEGATE] = {verify_rule_elementwise, 1, 1, 0, NUMBER},
    [OP_SIGN] = {verify_rule_elementwise, 1, 1, 0, SIGNED},
    [OP_ABS] = {verify_rule_part, 1, 1, 0, SIGNED},
    [OP_REAL] = {verify_rule_part, 1, 1, 0, INEXACT},
    [OP_IMAG] = {verify_rule_part, 1, 1, 0, INEXACT},
    [OP_IS_FINITE] = {verify_rule_predicate, 1, 1, 0, REAL},
    [OP_CONVERT] = {verify_rule_convert, 1, 1, 0, KIND_ANY},
    [OP_REDUCE_PRECISION] = {verify_rule_reduce_precision, 1, 1, 0, REAL},
    [OP_UNIFORM_DEQUANTIZE] = {verify_rule_dequantize, 1, 1, 0, KIND_QUANTIZED},
    [OP_UNIFORM_QUANTIZE] = {verify_rule_quantize, 1, 1, 0, REAL},
    [OP_ADD] = {verify_rule_elementwise, 2, 1, 0, KIND_ANY},
    [OP_MAXIMUM] = {verify_rule_elementwise, 2, 1, 0, KIND_ANY},
    [OP_MINIMUM] = {verify_rule_elementwise, 2, 1, 0, KIND_ANY},
    [OP_MULTIPLY] = {verify_rule_elementwise, 2, 1, 0, KIND_ANY},
    [OP_DIVIDE] = {verify_rule_elementwise, 2, 1, 0, NUMBER},
    [OP_POWER] = {verify_rule_elementwise, 2, 1, 0, NUMBER},
    [OP_REMAINDER] = {verify_rule_elementwise, 2, 1, 0, NUMBER},
    [OP_SUBTRACT] = {verify_rule_elementwise, 2, 1, 0, NUMBER},
    [OP_AND] = {verify_rule_elementwise, 2, 1, 0, BITS},
    [OP_OR] = {verify_rule_elementwise, 2, 1, 0, BITS},
    [OP_XOR] = {verify_rule_elementwise, 2, 1, 0, BITS},
    [OP_ATAN2] = {verify_rule_elementwise, 2, 1, 0, INEXACT},
    [OP_SHIFT_LEFT] = {verify_rule_elementwise, 2, 1, 0, KIND_INTEGER},
    [OP_SHIFT_RIGHT_ARITHMETIC] = {verify_rule_elementwise, 2, 1, 0, KIND_INTEGER},
    [OP_SHIFT_RIGHT_LOGICAL] = {verify_rule_elementwise, 2, 1, 0, KIND_INTEGER},
    [OP_COMPLEX] = {verify_rule_complex, 2, 1, 0, KIND_FLOAT},
    [OP_COMPARE] = {verify_rule_compare, 2, 1, 0, KIND_ANY},
    [OP_CLAMP] = {verify_rule_clamp, 3, 1, 0, KIND_ANY},
    [OP_SELECT] = {verify_rule_select, 3, 1, 0, KIND_ANY},

    [OP_CONSTANT] = {verify_rule_constant, 0, 1, 0, KIND_ANY},
    [OP_CHLO_CONSTANT] = {verify_rule_constant, 0, 1, 0, KIND_ANY},
    [OP_SDY_CONSTANT] = {verify_rule_constant, 0, 1, 0, KIND_ANY},
    [OP_IOTA] = {verify_rule_iota, 0, 1, 0, KIND_ANY},
    [OP_DYNAMIC_IOTA] = {verify_rule_iota, 1, 1, 0, KIND_ANY},
    [OP_BITCAST_CONVERT] = {verify_rule_bitcast, 1, 1, 0, KIND_ANY},
    [OP_BROADCAST] = {verify_rule_broadcast, 1, 1, 0, KIND_ANY},
    [OP_BROADCAST_IN_DIM] = {verify_rule_broadcast_in_dim, 1, 1, 0, KIND_ANY},
    [OP_DYNAMIC_BROADCAST_IN_DIM] = {verify_rule_broadcast_in_dim, 2, 1, 0, KIND_ANY},
    [OP_CONCATENATE] = {verify_rule_concatenate, ANY, 1, 0, KIND_ANY},
    [OP_DYNAMIC_SLICE] = {verify_rule_dynamic_slice, ANY, 1, 0, KIND_ANY},
    [OP_DYNAMIC_UPDATE_SLICE] = {verify_rule_dynamic_update_slice, ANY, 1, 0, KIND_ANY},
    [OP_PAD] = {verify_rule_pad, 2, 1, 0, KIND_ANY},
    [OP_DYNAMIC_PAD] = {verify_rule_dynamic_window, 5, 1, 0, KIND_ANY},
    [OP_RESHAPE] = {verify_rule_reshape, 1, 1, 0, KIND_ANY},
    [OP_DYNAMIC_RESHAPE] = {verify_rule_reshape, 2, 1, 0, KIND_ANY},
    [OP_REVERSE] = {verify_rule_reverse, 1, 1, 0, KIND_ANY},
    [OP_SLICE] = {verify_rule_slice, 1, 1, 0, KIND_ANY},
    [OP_REAL_DYNAMIC_SLICE] = {verify_rule_dynamic_window, 4, 1, 0, KIND_ANY},
    [OP_TRANSPOSE] = {verify_rule_transpose, 1, 1, 0, KIND_ANY},
    [OP_GET_DIMENSION_SIZE] = {verify_rule_dimension_size, 1, 1, 0, KIND_ANY},
    [OP_SET_DIMENSION_SIZE] = {verify_rule_dimension_size, 2, 1, 0, KIND_ANY},
    [OP_GATHER] = {verify_rule_gather, 2, 1, 0, KIND_ANY},
    [OP_DYNAMIC_GATHER] = {verify_rule_gather, 3, 1, 0, KIND_ANY},
    [OP_SCATTER] = {verify_rule_scatter, ANY, ANY, 1, KIND_ANY},
    [OP_TORCH_INDEX_SELECT] = {verify_rule_index_select, 2, 1, 0, KIND_ANY},

    [OP_DOT_GENERAL] = {verify_rule_dot_general, 2, 1, 0, KIND_ANY},
    [OP_DOT] = {verify_rule_dot, 2, 1, 0, KIND_ANY},
    [OP_EINSUM] = {verify_rule_einsum, 2, 1, 0, KIND_ANY},
    [OP_UNARY_EINSUM] = {verify_rule_einsum, 1, 1, 0, KIND_ANY},
    [OP_CONVOLUTION] = {verify_rule_convolution, 2, 1, 0, KIND_ANY},
    [OP_DYNAMIC_CONV] = {verify_rule_convolution, 3, 1, 0, KIND_ANY},
    [OP_CHOLESKY] = {verify_rule_cholesky, 1, 1, 0, INEXACT},
    [OP_TRIANGULAR_SOLVE] = {verify_rule_triangular_solve, 2, 1, 0, INEXACT},
    [OP_FFT] = {verify_rule_fft, 1, 1, 0, KIND_FLOAT | KIND_COMPLEX},
    [OP_BATCH_NORM_GRAD] = {verify_rule_batch_norm, 5, 3, 0, REAL},
    [OP_BATCH_NORM_INFERENCE] = {verify_rule_batch_norm, 5, 1, 0, REAL},
    [OP_BATCH_NORM_TRAINING] = {verify_rule_batch_norm, 3, 3, 0, REAL},
    [OP_RNG] = {verify_rule_rng, 3, 1, 0, KIND_ANY},
    [OP_RNG_BIT_GENERATOR] = {verify_rule_rng_bits, 1, 2, 0, KIND_INTEGER | KIND_FLOAT},
    [OP_MAP] = {verify_rule_map, ANY, 1, 1, KIND_ANY},
    [OP_REDUCE] = {verify_rule_reduce, ANY, ANY, 1, KIND_ANY},
    [OP_REDUCE_WINDOW] = {verify_rule_reduce_window, ANY, ANY, 1, KIND_ANY},
    [OP_SELECT_AND_SCATTER] = {verify_rule_select_and_scatter, 3, 1, 2, KIND_ANY},
    [OP_SORT] = {verify_rule_sort, ANY, ANY, 1, KIND_ANY},

    [OP_CASE] = {verify_rule_branches, 1, ANY, ANY, 0},
    [OP_IF] = {verify_rule_branches, 1, ANY, 2, 0},
    [OP_WHILE] = {verify_rule_while, ANY, ANY, 2, 0},
    [OP_OPTIMIZATION_BARRIER] = {verify_rule_forward, ANY, ANY, 0, 0},
    [OP_TUPLE] = {verify_rule_tuple, ANY, 1, 0, 0},
    [OP_GET_TUPLE_ELEMENT] = {verify_rule_tuple_element, 1, 1, 0, 0},
    [OP_AFTER_ALL] = {verify_rule_tokens, ANY, 1, 0, 0},
    [OP_CREATE_TOKEN] = {verify_rule_tokens, 0, 1, 0, 0},
    [OP_CALL] = {verify_rule_call, ANY, ANY, 0, 0},
    [OP_COMPOSITE] = {verify_rule_call, ANY, ANY, ANY, 0},
    [OP_CUSTOM_CALL] = {verify_rule_custom_call, ANY, ANY, ANY, 0},
    [OP_CAST] = {NULL, ANY, ANY, 0, 0},
    [OP_RETURN] = {NULL, ANY, 0, 0, 0},

    [OP_ALL_GATHER] = {verify_rule_collective, ANY, ANY, 0, KIND_ANY},
    [OP_ALL_TO_ALL] = {verify_rule_collective, ANY, ANY, 0, KIND_ANY},
    [OP_COLLECTIVE_BROADCAST] = {verify_rule_collective, ANY, ANY, 0, KIND_ANY},
    [OP_ALL_REDUCE] = {verify_rule_collective, ANY, ANY, 1, KIND_ANY},
    [OP_COLLECTIVE_REDUCE] = {verify_rule_collective, ANY, ANY, 1, KIND_ANY},
    [OP_REDUCE_SCATTER] = {verify_rule_collective, 1, 1, 1, KIND_ANY},
    [OP_CROSS_REPLICA_SUM] = {verify_rule_collective, 1, 1, 0, KIND_ANY},
    [OP_COLLECTIVE_PERMUTE] = {verify_rule_permute, 1, 1, 0, KIND_ANY},
    [OP_PARTITION_ID] = {verify_rule_id, 0, 1, 0, KIND_ANY},
    [OP_REPLICA_ID] = {verify_rule_id, 0, 1, 0, KIND_ANY},
    [OP_INFEED] = {verify_rule_receive, 1, ANY, 0, 0},
    [OP_RECV] = {verify_rule_receive, 1, ANY, 0, 0},
    [OP_OUTFEED] = {verify_rule_send, ANY, 1, 0, 0},
    [OP_SEND] = {verify_rule_send, ANY, 1, 0, 0},

    [OP_CHLO_ACOS] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_ACOSH] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_ASIN] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_ASINH] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_ATAN] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_ATANH] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_CONJ] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_COSH] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_SINH] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_TAN] = {verify_rule_elementwise, 1, 1, 0, INEXACT},
    [OP_CHLO_BESSEL_I1E] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_CHLO_DIGAMMA] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_CHLO_ERF] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_CHLO_ERF_INV] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_CHLO_ERFC] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_CHLO_LGAMMA] = {verify_rule_elementwise, 1, 1, 0, REAL},
    [OP_CHLO_MULHI] = {verify_rule_elementwise, 2, 1, 0, KIND_INTEGER},
    [OP_CHLO_SQUARE] = {verify_rule_elementwise, 1, 1, 0, NUMBER},
    [OP_CHLO_IS_INF] = {verify_rule_predicate, 1, 1, 0, REAL},
    [OP_CHLO_IS_NEG_INF] = {verify_rule_predicate, 1, 1, 0, REAL},
    [OP_CHLO_IS_POS_INF] = {verify_rule_predicate, 1, 1, 0, REAL},
    [OP_CHLO_NEXT_AFTER] = {verify_rule_elementwise, 2, 1, 0, REAL},
    [OP_CHLO_POLYGAMMA] = {verify_rule_elementwise, 2, 1, 0, REAL},
    [OP_CHLO_ZETA] = {verify_rule_elementwise, 2, 1, 0, REAL},
    [OP_CHLO_BROADCAST_ADD... OP_CHLO_BROADCAST_ZETA] = {verify_rule_broadcasting, ANY, 1, 0, KIND_ANY},
    [OP_CHLO_CONSTANT_LIKE] = {verify_rule_constant_like, 1, 1, 0, KIND_ANY},
    [OP_CHLO_RAGGED_DOT] = {verify_rule_ragged_dot, 3, 1, 0, KIND_ANY},
    [OP_CHLO_TOP_K] = {verify_rule_top_k, 1, 2, 0, KIND_ANY},

    [OP_SDY_MANUAL_COMPUTATION] = {verify_rule_computation, ANY, ANY, 1, 0},
    [OP_SDY_NAMED_COMPUTATION] = {verify_rule_computation, ANY, ANY, 1, 0},
    [OP_SDY_PROPAGATION_BARRIER] = {verify_rule_annotation, 1, 1, 0, 0},
    [OP_SDY_RESHARD] = {verify_rule_annotation, 1, 1, 0, 0},
    [OP_SDY_SHARDING_CONSTRAINT] = {verify_rule_annotation, 1, 1, 0, 0},
    [OP_SDY_SHARDING_GROUP] = {verify_rule_annotation, 1, 0, 0, KIND_ANY},
    [OP_CHECK_EXPECT_ALMOST_EQ] = {verify_rule_check, 2, 0, 0, KIND_ANY},
    [OP_CHECK_EXPECT_CLOSE] = {verify_rule_check, 2, 0, 0, KIND_ANY},
    [OP_CHECK_EXPECT_EQ] = {verify_rule_check, 2, 0, 0, KIND_ANY},
    [OP_CHECK_EXPECT_ALMOST_EQ_CONST] = {verify_rule_check, 1, 0, 0, KIND_ANY},
    [OP_CHECK_EXPECT_EQ_CONST] = {verify_rule_check, 1, 0, 0, KIND_ANY},
    [OP_RUN_PARALLEL] = {verify_rule_run_parallel, ANY, ANY, 0, 0},
};

void verify_fail(verifier_t *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    self->status =
        ir_op_locate_error(self->module, self->op, status_verrorf(SHOAL_INVALID_ARGUMENT, format, arguments));
    va_end(arguments);
    longjmp(self->escape, 1);
}

static bool is_quantized(const ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->quant)
            return true;
    return op->result_count && op->results[0]->type->quant;
}

static void verify_op(verifier_t *self, const ir_op_t *op) {
    assert(op->kind < OP_KIND_COUNT);
    const verify_row_t *row = &rows[op->kind];
    self->op = op;
    if (row->operands != ANY)
        verify_count(self, op->operand_count, row->operands, "operands");
    if (row->results != ANY)
        verify_count(self, op->result_count, row->results, "results");
    if (row->regions != ANY)
        verify_count(self, op->region_count, row->regions, "regions");
    for (size_t i = 0; row->kinds && i < op->operand_count; i++)
        verify_kind(self, operand_type(self, i), i ? KIND_ANY : row->kinds, "an operand");
    for (size_t i = 0; i < op->result_count; i++) {
        if (row->kinds)
            verify_kind(self, result_type(self, i), KIND_ANY, "a result");
        verify_type(self, result_type(self, i));
    }
    for (size_t r = 0; r < op->region_count; r++)
        for (size_t i = 0; i < op->regions[r]->argument_count; i++)
            verify_type(self, op->regions[r]->arguments[i]->type);
    if (row->rule)
        row->rule(self);
    if (row->kinds && is_quantized(op))
        verify_quantized_op(self);
}

static void verify_region(verifier_t *self, const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        verify_op(self, op);
        for (size_t r = 0; r < op->region_count; r++)
            verify_region(self, op->regions[r]);
    }
}

static void verify_function(verifier_t *self, const ir_function_t *function) {
    assert(function->body->last && function->body->last->kind == OP_RETURN);
    const ir_region_t *body = function->body;
    self->op = body->last;
    for (size_t i = 0; i < body->argument_count; i++)
        verify_type(self, body->arguments[i]->type);
    verify_region(self, body);
    self->op = body->last;
    verify_count(self, body->last->operand_count, function->result_count, "values that the function returns");
    for (size_t i = 0; i < function->result_count; i++)
        verify_same_type(self, operand_type(self, i), function->result_types[i], "the function's result", i);
}

/* One op, or if that is NULL the whole module. */
static shoal_status_t run(verifier_t *self, const ir_op_t *op) {
    if (setjmp(self->escape))
        return self->status;
    if (op) {
        verify_op(self, op);
        return NULL;
    }
    for (size_t i = 0; i < self->module->functions.count; i++)
        verify_function(self, self->module->functions.items[i]);
    return NULL;
}

shoal_status_t ir_verify(const ir_module_t *module) {
    return run(&(verifier_t){.module = module}, NULL);
}

shoal_status_t ir_verify_and_narrow(ir_module_t *module, ir_op_t *op) {
    return run(&(verifier_t){.module = module, .narrowed = module}, op);
}
