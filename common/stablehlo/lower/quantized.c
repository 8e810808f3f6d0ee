/* Quantized types, by dequantize, compute, quantize. Ops that only move elements work on the storage type. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/formula.h"
#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/rule.h"
#include "common/tensor/element.h"

/* One for the tensor, or one for each index along the quantized axis. */
static term_t parameters(ir_builder_t *b, const ir_quant_t *quant, term_t like, bool scales) {
    shoal_dtype_t dtype = like->type->dtype;
    void *data = mem_alloc(quant->count, shoal_dtype_size(dtype));
    for (size_t i = 0; i < quant->count; i++)
        element_set_double(dtype, data, i, scales ? quant->scales[i] : (double)quant->zero_points[i]);
    int64_t count = (int64_t)quant->count;
    term_t values = ir_build_dense(b, ir_type_tensor(b->module, dtype, quant->axis >= 0, &count), data);
    free(data);
    return lower_along(b, values, quant->axis, like->type);
}

/* `x` holds the stored values of `type`. The difference is taken in a type where it cannot wrap. */
static term_t dequantize(ir_builder_t *b, term_t x, const ir_type_t *type) {
    shoal_dtype_t wide = dtype_info(type->dtype)->bits < 32 ? SHOAL_I32 : SHOAL_I64, expressed = type->quant->expressed;
    term_t stored = ir_build_convert(b, lower_padded(b, x), wide);
    term_t levels = ir_build_convert(b, SUB(stored, parameters(b, type->quant, stored, false)), expressed);
    return lower_trimmed(b, MUL(levels, parameters(b, type->quant, levels, true)), x);
}

/* The limits are applied to integers, since the expressed type may not hold them exactly. */
static term_t quantize(ir_builder_t *b, term_t x, const ir_type_t *type) {
    term_t real = ir_build_convert(b, lower_padded(b, x), type->quant->expressed);
    term_t levels = DIV(real, parameters(b, type->quant, real, true));
    term_t rounded = UNARY(ROUND_NEAREST_EVEN, ADD(levels, parameters(b, type->quant, levels, false)));
    term_t stored = ir_build_convert(b, rounded, type->dtype);
    stored = BINARY(MAXIMUM, stored, ir_build_splat_int(b, stored->type, type->quant->storage_min));
    return lower_trimmed(b, BINARY(MINIMUM, stored, ir_build_splat_int(b, stored->type, type->quant->storage_max)), x);
}

static bool computes(ir_op_kind_t kind) {
    switch (kind) {
    case OP_DOT_GENERAL:
    case OP_CONVOLUTION:
    case OP_DYNAMIC_CONV:
    case OP_CHOLESKY:
    case OP_TRIANGULAR_SOLVE:
    case OP_BATCH_NORM_GRAD:
    case OP_BATCH_NORM_INFERENCE:
    case OP_BATCH_NORM_TRAINING:
    case OP_IOTA:
    case OP_DYNAMIC_IOTA: return true;
    default: return ir_op_traits(kind) & IR_ELEMENTWISE;
    }
}

static bool any_quantized(ir_value_t *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i]->type->quant)
            return true;
    return false;
}

static void compute_in_floats(ir_builder_t *b, ir_op_t *op) {
    term_t operands[5] = {0};
    const ir_type_t *types[3] = {0};
    for (size_t i = 0; i < op->operand_count; i++)
        operands[i] =
            op->operands[i]->type->quant ? dequantize(b, op->operands[i], op->operands[i]->type) : op->operands[i];
    for (size_t i = 0; i < op->result_count; i++) {
        const ir_type_t *type = op->results[i]->type;
        types[i] = type->quant ? ir_type_with_dtype(b->module, type, type->quant->expressed) : type;
    }
    term_t *results = operands;
    if (op->kind != OP_UNIFORM_QUANTIZE && op->kind != OP_UNIFORM_DEQUANTIZE) {
        ir_op_t *plain = ir_op_new(b, op->kind, operands, op->operand_count, types, op->result_count);
        plain->attrs = op->attrs;
        if (op->kind == OP_COMPARE)
            ir_dict_set(b->module, &plain->attrs, "compare_type", NULL);
        results = plain->results;
    }
    for (size_t i = 0; i < op->result_count; i++) {
        const ir_type_t *type = op->results[i]->type;
        ir_replace(op->results[i], type->quant ? quantize(b, results[i], type) : results[i]);
    }
}

/* Which result an operand of a reducing op is accumulated into; -1 for none. */
static int accumulated_into(const ir_op_t *op, size_t operand) {
    size_t count = op->result_count;
    switch (op->kind) {
    case OP_REDUCE:
    case OP_REDUCE_WINDOW:
    case OP_ALL_REDUCE:
    case OP_REDUCE_SCATTER: return (int)(operand % count);
    case OP_SCATTER: return operand == count ? -1 : (int)(operand % (count + 1));
    case OP_SELECT_AND_SCATTER: return operand == 0 ? -1 : 0;
    default: return -1;
    }
}

/* A reduction may work in a wider quantized type than its operands have. */
static void promote_operands(ir_builder_t *b, ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count; i++) {
        int result = accumulated_into(op, i);
        const ir_type_t *from = op->operands[i]->type;
        if (result < 0 || !from->quant || !op->results[result]->type->quant)
            continue;
        ir_type_t wanted = *from;
        wanted.dtype = op->results[result]->type->dtype;
        wanted.quant = op->results[result]->type->quant;
        if (ir_type_intern(b->module, &wanted) != from)
            op->operands[i] = quantize(b, dequantize(b, op->operands[i], from), &wanted);
    }
}

/* There is a scale for each index along it, so its size cannot vary. */
static bool has_open_quantized_axis(const ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count + op->result_count; i++) {
        const ir_type_t *type = (i < op->operand_count ? op->operands[i] : op->results[i - op->operand_count])->type;
        if (type->quant && type->quant->axis >= 0 && type->dims[type->quant->axis] == IR_DYNAMIC)
            return true;
    }
    const ir_quant_t *quant = op->kind == OP_UNIFORM_QUANTIZE ? op->results[0]->type->quant : NULL;
    return quant && quant->axis >= 0 && op->operands[0]->type->dims[quant->axis] == IR_DYNAMIC;
}

static shoal_status_t rule(ir_builder_t *b, ir_op_t *op) {
    if (!any_quantized(op->operands, op->operand_count) && !any_quantized(op->results, op->result_count))
        return NULL;
    TRY(has_open_quantized_axis(op) ? lower_needs_static(b->module, op) : lower_needs_bounds(b->module, op));
    if (computes(op->kind))
        compute_in_floats(b, op);
    else
        promote_operands(b, op);
    return NULL;
}

static const ir_type_t *storage_of(ir_module_t *module, const ir_type_t *type) {
    return type->quant ? ir_type_with_dtype(module, type, type->dtype) : type;
}

static void use_storage_types(ir_module_t *module, ir_region_t *region) {
    for (size_t i = 0; i < region->argument_count; i++)
        region->arguments[i]->type = storage_of(module, region->arguments[i]->type);
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->result_count; i++)
            op->results[i]->type = storage_of(module, op->results[i]->type);
        for (size_t i = 0; i < op->region_count; i++)
            use_storage_types(module, op->regions[i]);
        const ir_attr_t *value = ir_literal(op);
        if (value && value->kind == IR_ATTR_DENSE && value->type->quant)
            ir_dict_set(module, &op->attrs, "value",
                        ir_attr_dense(module, storage_of(module, value->type), value->data, value->count == 1));
    }
}

shoal_status_t ir_lower_quantized(ir_module_t *module) {
    TRY(lower_apply(module, rule));
    VEC_EACH (function, &module->functions) {
        use_storage_types(module, (*function)->body);
        ir_function_sync_results(module, *function);
    }
    return NULL;
}
