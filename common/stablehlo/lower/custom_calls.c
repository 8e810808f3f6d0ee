/* Custom calls that are other ops under another name. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/rule.h"

static const char *target_of(const ir_op_t *op) {
    return op->kind == OP_CUSTOM_CALL ? ir_call_target(op) : "";
}

static bool is_approx_top_k(const ir_op_t *op) {
    return strcmp(target_of(op), "ApproxTopK") == 0 || strcmp(target_of(op), "stablehlo.dynamic_approx_top_k") == 0;
}

static shoal_status_t unsuited(const ir_builder_t *b, const ir_op_t *op, const char *wanted) {
    return ir_op_error(b->module, op, SHOAL_INVALID_ARGUMENT, "custom call \"%s\" takes %s", target_of(op), wanted);
}

/* The region only calls the comparator, and inlining does the rest. */
static shoal_status_t attach_comparator(ir_builder_t *b, ir_op_t *op) {
    bool has_function = is_approx_top_k(op) || strcmp(target_of(op), "stablehlo.dynamic_reduce_window") == 0;
    if (!has_function || op->region_count > 0)
        return NULL;
    const ir_attr_t *called = ir_dict_get(op->attrs, "called_computations");
    bool named =
        called && called->kind == IR_ATTR_ARRAY && called->count == 1 && called->items[0]->kind == IR_ATTR_SYMBOL;
    const ir_function_t *function = named ? ir_module_find(b->module, called->items[0]->text) : NULL;
    if (!function)
        return unsuited(b, op, "one function in called_computations");
    ir_region_t *region = ir_region_new(b->module, NULL, 0);
    for (size_t i = 0; i < function->body->argument_count; i++)
        ir_region_add_argument(b->module, region, function->body->arguments[i]->type);
    ir_builder_t inside = {.module = b->module, .region = region, .loc = b->loc};
    ir_op_t *call = ir_op_new(&inside, OP_CALL, region->arguments, region->argument_count, function->result_types,
                              function->result_count);
    ir_dict_set(b->module, &call->attrs, "callee", called->items[0]);
    ir_build_return(&inside, call->results, call->result_count);
    ir_op_add_region(b->module, op, region);
    ir_dict_set(b->module, &op->attrs, "called_computations", NULL);
    return NULL;
}

shoal_status_t ir_attach_comparators(ir_module_t *module) {
    return lower_apply(module, attach_comparator);
}

/* Whether `result` has the shape of `input`, but for `count` elements along `axis`. */
static bool is_prefix(const ir_type_t *result, const ir_type_t *input, int64_t axis, int64_t count) {
    if (axis < 0 || axis >= input->rank || result->rank != input->rank ||
        (input->dims[axis] != IR_DYNAMIC && count > input->dims[axis]))
        return false;
    for (int d = 0; d < input->rank; d++)
        if (result->dims[d] != (d == axis ? count : input->dims[d]))
            return false;
    return true;
}

static bool is_scalar(const ir_value_t *value, shoal_dtype_t dtype) {
    return value->type->kind == IR_TYPE_TENSOR && value->type->rank == 0 && value->type->dtype == dtype;
}

static bool suits_sort(const ir_op_t *op, int64_t axis) {
    size_t count = op->result_count;
    const ir_region_t *comparator = op->region_count == 1 ? op->regions[0] : NULL;
    if (!comparator || count == 0 || op->operand_count < 2 * count || comparator->argument_count != 2 * count ||
        comparator->last->operand_count != 1 || !is_scalar(comparator->last->operands[0], SHOAL_BOOL) || axis < 0 ||
        axis >= MIN(op->results[0]->type->rank, op->operands[0]->type->rank))
        return false;
    const ir_type_t *first = op->operands[0]->type;
    for (size_t i = 0; i < count; i++) {
        const ir_type_t *input = op->operands[i]->type, *result = op->results[i]->type;
        if (!is_prefix(input, first, axis, first->dims[axis]) || result->dtype != input->dtype ||
            !is_prefix(result, input, axis, op->results[0]->type->dims[axis]) ||
            !is_scalar(comparator->arguments[2 * i], input->dtype) ||
            !is_scalar(comparator->arguments[2 * i + 1], input->dtype))
            return false;
    }
    return true;
}

static shoal_status_t approx_top_k(ir_builder_t *b, ir_op_t *op) {
    ir_dict_t config = ir_dict_fields(op->attrs, "mhlo.backend_config");
    int64_t axis =
        ir_dict_int(config.count ? config : ir_dict_fields(op->attrs, "backend_config"), "reduction_dim", -1);
    if (!suits_sort(op, axis))
        return unsuited(b, op, "inputs of one shape, their initial values, a comparator and a reduction_dim");
    op->region_count = 0;
    lower_sorted_prefix(b, op, op->operands, op->regions[0], axis, op->results[0]->type->dims[axis]);
    return NULL;
}

static void become(ir_builder_t *b, ir_op_t *op, ir_op_kind_t kind) {
    static const char *const names[] = {"call_target_name",    "api_version",     "backend_config", "has_side_effect",
                                        "called_computations", "mhlo.attributes", "mhlo.version"};
    op->kind = kind;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ir_dict_set(b->module, &op->attrs, names[i], NULL);
}

static shoal_status_t top_k(ir_builder_t *b, ir_op_t *op) {
    ir_dict_t attributes = ir_dict_fields(op->attrs, "mhlo.attributes");
    int64_t k = ir_dict_int(attributes, "k", -1);
    const ir_type_t *input = op->operand_count == 1 ? op->operands[0]->type : NULL;
    if (!input || k < 0 || op->result_count != 2 || !ir_dict_int(attributes, "largest", true) ||
        op->results[0]->type->dtype != input->dtype || op->results[1]->type->dtype != SHOAL_I32 ||
        !is_prefix(op->results[0]->type, input, input->rank - 1, k) ||
        !is_prefix(op->results[1]->type, input, input->rank - 1, k))
        return unsuited(b, op, "one tensor, and gives its k largest values and their i32 indices");
    become(b, op, OP_CHLO_TOP_K);
    ir_dict_set(b->module, &op->attrs, "k", ir_attr_int(b->module, k));
    return NULL;
}

static bool keeps_type(const ir_op_t *op) {
    return op->operand_count == 1 && op->result_count == 1 && op->operands[0]->type == op->results[0]->type;
}

static shoal_status_t function_of_floats(ir_builder_t *b, ir_op_t *op, ir_op_kind_t kind) {
    shoal_dtype_t dtype = keeps_type(op) ? op->operands[0]->type->dtype : SHOAL_DTYPE_NONE;
    if (!dtype_is_float(dtype) && (!dtype_is_complex(dtype) || kind == OP_CHLO_ERF))
        return unsuited(b, op, "one tensor of floats, and gives one of the same type");
    become(b, op, kind);
    return NULL;
}

static shoal_status_t rule(ir_builder_t *b, ir_op_t *op) {
    static const struct {
        const char *target;
        ir_op_kind_t kind;
    } functions[] = {{"mhlo.acos", OP_CHLO_ACOS},   {"mhlo.acosh", OP_CHLO_ACOSH}, {"mhlo.asin", OP_CHLO_ASIN},
                     {"mhlo.asinh", OP_CHLO_ASINH}, {"mhlo.atanh", OP_CHLO_ATANH}, {"mhlo.cosh", OP_CHLO_COSH},
                     {"mhlo.erf", OP_CHLO_ERF},     {"mhlo.sinh", OP_CHLO_SINH},   {"mhlo.tan", OP_TAN}};
    /* A device has one memory and one layout. */
    static const char *const annotations[] = {"annotate_device_placement", "LayoutConstraint"};
    if (op->kind != OP_CUSTOM_CALL)
        return NULL;
    const char *target = target_of(op);
    if (is_approx_top_k(op) || strcmp(target, "mhlo.topk") == 0) {
        TRY(is_approx_top_k(op) ? lower_needs_static(b->module, op) : lower_needs_bounds(b->module, op));
        return is_approx_top_k(op) ? approx_top_k(b, op) : top_k(b, op);
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(target, functions[i].target) == 0)
            return function_of_floats(b, op, functions[i].kind);
    for (size_t i = 0; i < COUNT_OF(annotations); i++)
        if (strcmp(target, annotations[i]) == 0 && keeps_type(op))
            ir_replace(op->results[0], op->operands[0]);
    return NULL;
}

shoal_status_t ir_lower_custom_calls(ir_module_t *module) {
    return lower_apply(module, rule);
}
