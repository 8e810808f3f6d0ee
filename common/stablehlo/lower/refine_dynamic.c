/* Dynamic ops and JAX's dynamic custom calls become static ops, in place: their shape operands become attributes. */
#include <inttypes.h>

#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/refine.h"
#include "common/stablehlo/verify/verify.h"
#include "common/tensor/element.h"

#define MAX_LIFTED 5

/* The op's last operands, in order, become the attributes `lifted`; "" stands for the shape of the last result. */
typedef struct {
    ir_op_kind_t kind;
    const char *target; /* of a custom call */
    ir_op_kind_t static_kind;
    const char *lifted[MAX_LIFTED];
} static_form_t;

static const static_form_t forms[] = {
    {OP_DYNAMIC_BROADCAST_IN_DIM, NULL, OP_BROADCAST_IN_DIM, {""}},
    {OP_DYNAMIC_CONV, NULL, OP_CONVOLUTION, {"padding"}},
    {OP_DYNAMIC_GATHER, NULL, OP_GATHER, {"slice_sizes"}},
    {OP_DYNAMIC_IOTA, NULL, OP_IOTA, {""}},
    {OP_DYNAMIC_PAD, NULL, OP_PAD, {"edge_padding_low", "edge_padding_high", "interior_padding"}},
    {OP_DYNAMIC_RESHAPE, NULL, OP_RESHAPE, {""}},
    {OP_REAL_DYNAMIC_SLICE, NULL, OP_SLICE, {"start_indices", "limit_indices", "strides"}},
    {OP_CUSTOM_CALL,
     "stablehlo.dynamic_reduce_window",
     OP_REDUCE_WINDOW,
     {"window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding"}},
    {OP_CUSTOM_CALL, "stablehlo.dynamic_rng_bit_generator", OP_RNG_BIT_GENERATOR, {""}},
    {OP_CUSTOM_CALL, "stablehlo.dynamic_top_k", OP_CHLO_TOP_K, {"k"}},
};

typedef struct {
    int64_t items[IR_REFINE_MAX_ELEMENTS];
    size_t count;
} known_ints_t;

static bool has_target(const ir_op_t *op, const char *target) {
    return op->kind == OP_CUSTOM_CALL && strcmp(ir_call_target(op), target) == 0;
}

static const static_form_t *form_of(const ir_op_t *op) {
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i].kind == op->kind && (!forms[i].target || has_target(op, forms[i].target)))
            return &forms[i];
    return NULL;
}

bool ir_refine_applies(const ir_op_t *op) {
    if (form_of(op) || op->kind == OP_RNG)
        return true;
    if (op->kind != OP_CUSTOM_CALL)
        return false;
    return has_target(op, "shape_assertion") || ir_dict_get(op->attrs, "indices_of_shape_operands") ||
           (op->result_count && !ir_type_is_static(op->results[0]->type));
}

static bool read_numbers(const ir_refiner_t *self, const ir_value_t *value, known_ints_t *out) {
    const blob_t *blob = map_get(&self->known, value->id);
    if (!blob || (!dtype_is_integer(value->type->dtype) && value->type->dtype != SHOAL_BOOL))
        return false;
    out->count = ir_type_elements(value->type);
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = element_get_int(value->type->dtype, blob->data, i);
    return true;
}

/* Makes the result static, even where it had a bound. */
static shoal_status_t set_shape(ir_refiner_t *self, ir_op_t *op, size_t result, const known_ints_t *dims) {
    ir_type_t type = *op->results[result]->type;
    if (type.kind != IR_TYPE_TENSOR || dims->count != (size_t)type.rank)
        return ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT,
                           "the shape operand has %zu sizes, but the result is %s", dims->count,
                           ir_type_label(&type).text);
    for (int d = 0; d < type.rank; d++) {
        int64_t size = dims->items[d], bound = type.bounds ? type.bounds[d] : IR_DYNAMIC;
        if (size < 0 || (type.dims[d] != IR_DYNAMIC && type.dims[d] != size) || (bound != IR_DYNAMIC && size > bound))
            return ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT,
                               "the shape operand gives dimension %d of %s the size %" PRId64, d,
                               ir_type_label(&type).text, size);
    }
    type.dims = dims->items;
    type.bounds = NULL;
    op->results[result]->type = ir_type_intern(self->module, &type);
    return NULL;
}

static const ir_attr_t *to_attribute(ir_module_t *module, const char *name, const ir_type_t *type,
                                     const known_ints_t *numbers) {
    if (strcmp(name, "padding") == 0)
        return ir_attr_dense(module, ir_type_with_dtype(module, type, SHOAL_I64), numbers->items, false);
    return type->rank ? ir_attr_ints(module, numbers->items, numbers->count) : ir_attr_int(module, numbers->items[0]);
}

static void become(ir_module_t *module, ir_op_t *op, ir_op_kind_t kind) {
    static const char *const dropped[] = {"api_version",
                                          "backend_config",
                                          "call_target_name",
                                          "called_computations",
                                          "has_side_effect",
                                          "known_expanding_dimensions",
                                          "known_nonexpanding_dimensions",
                                          "output_operand_aliases"};
    op->kind = kind;
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        ir_dict_set(module, &op->attrs, dropped[i], NULL);
}

/* JAX writes a dynamic_slice of polymorphic size as a real_dynamic_slice from `start` to `start + size`. */
static void to_dynamic_slice(ir_refiner_t *self, ir_op_t *op) {
    ir_value_t *start = op->operands[1];
    const ir_op_t *sum = op->operands[2]->op;
    known_ints_t sizes, strides;
    if (!sum || sum->kind != OP_ADD || (sum->operands[0] != start && sum->operands[1] != start) ||
        !read_numbers(self, sum->operands[sum->operands[0] == start], &sizes) ||
        !read_numbers(self, op->operands[3], &strides))
        return;
    int rank = op->operands[0]->type->rank;
    for (size_t d = 0; d < strides.count; d++)
        if (strides.items[d] != 1)
            return;
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *operands[1 + SHOAL_MAX_RANK] = {op->operands[0]};
    for (int64_t d = 0; d < rank; d++)
        operands[1 + d] =
            ir_build_reshape(&builder, ir_build_slice(&builder, start, &d, &(int64_t){d + 1}, NULL), 0, NULL);
    op->kind = OP_DYNAMIC_SLICE;
    op->operand_count = 1 + rank;
    op->operands = arena_copy(&self->module->arena, operands, op->operand_count * sizeof *operands);
    ir_dict_set(self->module, &op->attrs, "slice_sizes", ir_attr_ints(self->module, sizes.items, sizes.count));
}

static shoal_status_t lift(ir_refiner_t *self, ir_op_t *op, const static_form_t *form) {
    size_t count = 0;
    while (count < MAX_LIFTED && form->lifted[count])
        count++;
    if (op->operand_count < count || !op->result_count)
        return ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT, "needs a result, and at least %zu operands",
                           count);
    known_ints_t numbers[MAX_LIFTED];
    ir_value_t **lifted = op->operands + op->operand_count - count;
    for (size_t i = 0; i < count; i++) {
        if (read_numbers(self, lifted[i], &numbers[i]))
            continue;
        TRY(ir_verify_and_narrow(self->module, op));
        if (op->kind == OP_REAL_DYNAMIC_SLICE && ir_type_is_static(op->operands[1]->type))
            to_dynamic_slice(self, op);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = form->lifted[i];
        if (*name)
            ir_dict_set(self->module, &op->attrs, name, to_attribute(self->module, name, lifted[i]->type, &numbers[i]));
        else
            TRY(set_shape(self, op, op->result_count - 1, &numbers[i]));
    }
    op->operand_count -= count;
    become(self->module, op, form->static_kind);
    return NULL;
}

/* In the message, "{2}" stands for the value of the third operand after the condition. */
static shoal_status_t check_assertion(ir_refiner_t *self, ir_op_t *op) {
    known_ints_t numbers;
    if (!op->operand_count || op->result_count || op->operands[0]->type->rank != 0)
        return ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT, "shape_assertion needs one condition");
    if (!read_numbers(self, op->operands[0], &numbers) || numbers.count != 1)
        return NULL; /* it depends on data, so the device checks it */
    if (numbers.items[0]) {
        ir_op_remove(op);
        return NULL;
    }
    text_t text = {0};
    for (const char *at = ir_dict_text(op->attrs, "error_message", "a shape assertion does not hold"); *at; at++) {
        char *end = NULL;
        size_t index = at[0] == '{' && at[1] >= '0' && at[1] <= '9' ? strtoul(at + 1, &end, 10) : SIZE_MAX;
        if (index < op->operand_count - 1 && *end == '}' && read_numbers(self, op->operands[index + 1], &numbers) &&
            numbers.count) {
            text_printf(&text, "%" PRId64, numbers.items[0]);
            at = end;
        } else {
            text_append(&text, (unsigned char)*at < ' ' ? " " : at, 1);
        }
    }
    shoal_status_t status = status_errorf(SHOAL_INVALID_ARGUMENT, "%s", text_string(&text));
    text_free(&text);
    return status;
}

/* The call's last operands are the shapes of its results. */
static shoal_status_t apply_shape_operands(ir_refiner_t *self, ir_op_t *op, const ir_attr_t *indices) {
    size_t count = op->result_count, first = op->operand_count - count;
    bool is_dense = indices->kind == IR_ATTR_DENSE && dtype_is_integer(indices->type->dtype);
    bool valid = count <= op->operand_count && (is_dense ? (size_t)ir_type_elements(indices->type) == count
                                                         : indices->kind == IR_ATTR_INTS && indices->count == count);
    for (size_t i = 0; valid && i < count; i++)
        valid = (size_t)(is_dense ? ir_dense_int(indices, i) : indices->ints[i]) == first + i;
    if (!valid)
        return ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT,
                           "indices_of_shape_operands must name the last operands, one for each result");
    for (size_t i = 0; i < count; i++) {
        known_ints_t dims;
        if (!read_numbers(self, op->operands[first + i], &dims))
            return ir_op_error(self->module, op, SHOAL_UNIMPLEMENTED,
                               "the shape of result %zu does not follow from static shapes", i);
        TRY(set_shape(self, op, i, &dims));
    }
    op->operand_count = first;
    ir_dict_set(self->module, &op->attrs, "indices_of_shape_operands", NULL);
    const ir_attr_t *layouts = ir_dict_get(op->attrs, "operand_layouts");
    if (layouts && layouts->kind == IR_ATTR_ARRAY && layouts->count > first)
        ir_dict_set(self->module, &op->attrs, "operand_layouts", ir_attr_array(self->module, layouts->items, first));
    return NULL;
}

static bool keeps_shape(const ir_op_t *op) {
    static const char *const targets[] = {"Sharding",
                                          "LayoutConstraint",
                                          "annotate_device_placement",
                                          "xla.sdy.FuncResultSharding",
                                          "mhlo.acos",
                                          "mhlo.acosh",
                                          "mhlo.asin",
                                          "mhlo.asinh",
                                          "mhlo.atanh",
                                          "mhlo.cosh",
                                          "mhlo.erf",
                                          "mhlo.sinh",
                                          "mhlo.tan"};
    for (size_t i = 0; op->operand_count == 1 && op->result_count == 1 && i < COUNT_OF(targets); i++)
        if (has_target(op, targets[i]))
            return op->operands[0]->type->rank == op->results[0]->type->rank;
    return false;
}

shoal_status_t ir_refine_dynamic_op(ir_refiner_t *self, ir_op_t *op) {
    const ir_attr_t *indices = op->kind == OP_CUSTOM_CALL ? ir_dict_get(op->attrs, "indices_of_shape_operands") : NULL;
    const static_form_t *form = form_of(op);
    known_ints_t dims;
    if (indices)
        TRY(apply_shape_operands(self, op, indices));
    if (form)
        return lift(self, op, form);
    if (has_target(op, "shape_assertion"))
        return check_assertion(self, op);
    if (op->kind == OP_RNG && read_numbers(self, op->operands[2], &dims))
        return set_shape(self, op, 0, &dims);
    if (keeps_shape(op))
        op->results[0]->type = ir_type_narrow(self->module, op->results[0]->type, op->operands[0]->type);
    return NULL;
}
