/* What of StableHLO a plugin is given, and in which form. */
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "worker/device/pjrt/state.h"

/* How far back from a result its argument is looked for. */
#define ALIAS_DEPTH 6

/* Plugins differ in how they pack elements of less than a byte, so those count as lacking. */
bool pjrt_lacks_type(const plugin_t *plugin, shoal_dtype_t dtype) {
    int64_t since = dtype == SHOAL_F8E8M0FNU                         ? STABLEHLO_VERSION(1, 8)
                    : dtype == SHOAL_F8E4M3 || dtype == SHOAL_F8E3M4 ? STABLEHLO_VERSION(1, 7)
                                                                     : 0;
    return plugin->stablehlo_version < since || pjrt_type_from_dtype(dtype) == PJRT_Buffer_Type_INVALID ||
           (dtype != SHOAL_BOOL && dtype != SHOAL_TOKEN && dtype_info(dtype)->bits < 8);
}

/* The version of StableHLO that first had the op in this form. */
static int64_t version_of(const ir_op_t *op) {
    switch (op->kind) {
    /* A custom call would let a program name code, and XLA's rng does not follow the launch's seed. */
    case OP_CUSTOM_CALL:
    case OP_RNG:
    case OP_DYNAMIC_BROADCAST_IN_DIM:
    case OP_DYNAMIC_CONV:
    case OP_DYNAMIC_GATHER:
    case OP_DYNAMIC_IOTA:
    case OP_DYNAMIC_PAD:
    case OP_DYNAMIC_RESHAPE:
    case OP_REAL_DYNAMIC_SLICE:
    case OP_SET_DIMENSION_SIZE: return INT64_MAX;
    case OP_TAN: return STABLEHLO_VERSION(1, 4);
    case OP_DOT_GENERAL: return ir_dict_get(op->attrs, "algorithm") ? STABLEHLO_VERSION(1, 6) : 0;
    case OP_GATHER:
    case OP_SCATTER: return ir_indexing(op).operand_batching_dims.count ? STABLEHLO_VERSION(1, 1) : 0;
    default: return 0;
    }
}

/* Valid StableHLO that XLA refuses, crashes on, or gives another meaning than the specification does. */
static bool is_mishandled(const plugin_t *plugin, const ir_op_t *op) {
    shoal_dtype_t dtype = op->result_count ? op->results[0]->type->dtype : SHOAL_TOKEN;
    switch (op->kind) {
    case OP_ADD: return dtype == SHOAL_BOOL;
    case OP_CBRT:
    case OP_CLAMP:
    case OP_MAXIMUM:
    case OP_MINIMUM: return dtype_is_complex(dtype);
    case OP_BITCAST_CONVERT: return dtype == SHOAL_BOOL || op->operands[0]->type->dtype == SHOAL_BOOL;
    case OP_DOT_GENERAL:
        return dtype == SHOAL_F8E3M4 || dtype == SHOAL_F8E4M3 ||
               (ir_dict_get(op->attrs, "algorithm") && plugin_is_on(plugin, "cpu"));
    default: return false;
    }
}

bool pjrt_lacks(device_t *device, const ir_op_t *op) {
    const plugin_t *plugin = ((pjrt_device_t *)device)->plugin;
    bool lacks = plugin->stablehlo_version < version_of(op) || is_mishandled(plugin, op);
    for (size_t i = 0; i < op->operand_count; i++)
        lacks |= pjrt_lacks_type(plugin, op->operands[i]->type->dtype);
    for (size_t i = 0; i < op->result_count; i++)
        lacks |= pjrt_lacks_type(plugin, op->results[i]->type->dtype);
    for (size_t r = 0; r < op->region_count; r++)
        IR_EACH_OP (inner, op->regions[r])
            lacks = lacks || pjrt_lacks(device, inner);
    return lacks;
}

/* XLA folds these wrongly: a gather with its dimensions out of order, a maximum or minimum without its NaNs. */
static void keep_from_folding(ir_module_t *module, ir_op_t *op) {
    if (op->kind != OP_GATHER && op->kind != OP_MAXIMUM && op->kind != OP_MINIMUM)
        return;
    ir_builder_t builder = ir_builder_before(module, op);
    for (size_t i = 0; i < op->operand_count; i++)
        op->operands[i] = ir_build(&builder, OP_OPTIMIZATION_BARRIER, &op->operands[i], 1, op->operands[i]->type);
}

/* One number for each column of a scatter's indices, in their shape. */
static ir_value_t *by_column(ir_builder_t *builder, const ir_type_t *type, int64_t dimension, const int64_t *numbers) {
    if (dimension == type->rank)
        return ir_build_splat_int(builder, type, numbers[0]);
    const ir_type_t *row = ir_type_tensor(builder->module, type->dtype, 1, &type->dims[dimension]);
    return ir_build_broadcast(builder, ir_build_dense_ints(builder, row, numbers), type->rank, type->dims, &dimension);
}

/* A deterministic scatter on a GPU sorts its updates by their flat position in the operand, and XLA may compute that
 * without looking whether the index is in range. An update that should be dropped then merges with, or displaces, one
 * that has the same number. Sharded scatters drop the other tiles' updates in just that way. So an index that is out of
 * range becomes one whose flat position is negative, whatever its batch. */
static void keep_dropped_updates_apart(ir_module_t *module, ir_op_t *op) {
    ir_indexing_t numbers = ir_indexing(op);
    ir_ints_t map = numbers.index_map;
    if (!map.count || map.count + numbers.operand_batching_dims.count < 2 ||
        ir_dict_int(op->attrs, "unique_indices", 0))
        return;
    const ir_type_t *operand = op->operands[0]->type;
    int64_t limits[SHOAL_MAX_RANK], nowhere[SHOAL_MAX_RANK] = {0}, vector = numbers.index_vector_dim;
    size_t major = 0;
    for (size_t i = 0; i < map.count; i++) {
        limits[i] = operand->dims[map.items[i]];
        major = map.items[i] < map.items[major] ? i : major;
    }
    nowhere[major] = -1;
    for (int64_t d = 0; d <= map.items[major]; d++)
        nowhere[major] *= operand->dims[d];

    ir_builder_t builder = ir_builder_before(module, op), *b = &builder;
    ir_value_t **slot = &op->operands[op->result_count];
    bool is_narrow = dtype_info((*slot)->type->dtype)->bits <= 32 && ir_type_elements(operand) <= INT32_MAX;
    ir_value_t *indices = ir_build_convert(b, *slot, is_narrow ? SHOAL_I32 : SHOAL_I64);
    const ir_type_t *type = indices->type;
    ir_value_t *fits = ir_build_binary(b, OP_AND, ir_build_compare(b, "GE", indices, ir_build_splat_int(b, type, 0)),
                                       ir_build_compare(b, "LT", indices, by_column(b, type, vector, limits)));
    if (map.count > 1) {
        int64_t others[SHOAL_MAX_RANK];
        for (int d = 0; d + 1 < type->rank; d++)
            others[d] = d + (d >= vector);
        fits = ir_build_reduce(b, OP_AND, fits, ir_build_scalar(b, SHOAL_BOOL, 1), &vector, 1);
        fits = ir_build_broadcast(b, fits, type->rank, type->dims, others);
    }
    *slot = ir_build_select(b, fits, indices, by_column(b, type, vector, nowhere));
    ir_dict_set(module, &op->attrs, "indices_are_sorted", NULL);
}

/* `is_constant` is by value id. */
static void adapt_region(const plugin_t *plugin, ir_module_t *module, ir_region_t *region, bool *is_constant) {
    IR_EACH_OP (op, region) {
        ir_dict_t attrs = op->attrs;
        for (size_t i = 0; i < attrs.count; i++) {
            const char *name = attrs.items[i].name;
            if (strchr(name, '.') || name[0] == '_' || strcmp(name, "result_accuracy") == 0)
                ir_dict_set(module, &op->attrs, name, NULL);
        }
        bool folds = true;
        for (size_t i = 0; i < op->operand_count; i++)
            folds &= is_constant[op->operands[i]->id];
        for (size_t i = 0; i < op->result_count; i++)
            is_constant[op->results[i]->id] = folds;
        if (folds)
            keep_from_folding(module, op);
        if (op->kind == OP_SCATTER && plugin_is_on_gpu(plugin))
            keep_dropped_updates_apart(module, op);
        for (size_t r = 0; r < op->region_count; r++)
            adapt_region(plugin, module, op->regions[r], is_constant);
    }
}

void pjrt_adapt(const plugin_t *plugin, ir_module_t *module, ir_region_t *region) {
    bool *is_constant = NEW_ARRAY(bool, module->value_count);
    adapt_region(plugin, module, region, is_constant);
    free(is_constant);
}

/* A free argument of that type, from which `value` comes by at most `depth` ops that can work in place. */
static const ir_value_t *find_donor(const ir_function_t *function, const bool *is_taken, const ir_value_t *value,
                                    const ir_type_t *type, int depth) {
    const ir_op_t *op = value->op;
    if (!op)
        return value->type == type && !is_taken[value->index] &&
                       ir_dict_int(function->argument_attrs[value->index], DEVICE_LAST_USE_ATTR, 0)
                   ? value
                   : NULL;
    bool by_index = op->kind == OP_WHILE || op->kind == OP_SCATTER || op->kind == OP_DYNAMIC_UPDATE_SLICE ||
                    op->kind == OP_OPTIMIZATION_BARRIER || op->kind == OP_RESHAPE;
    const ir_value_t *found = NULL;
    for (size_t i = 0; depth && !found && i < op->operand_count; i++)
        if (by_index ? i == value->index : (ir_op_traits(op->kind) & IR_ELEMENTWISE) != 0)
            found = find_donor(function, is_taken, op->operands[i], type, depth - 1);
    return found;
}

/* The nearest pairs come first, so that a weight goes to its own update and not to its momentum's. */
void pjrt_alias(ir_module_t *module, ir_function_t *function, bool *out_is_donor) {
    const ir_op_t *last = function->body->last;
    bool *has_donor = NEW_ARRAY(bool, last->operand_count);
    for (int depth = 1; depth <= ALIAS_DEPTH; depth++) {
        for (size_t r = 0; r < last->operand_count; r++) {
            const ir_value_t *result = last->operands[r];
            const ir_value_t *donor =
                has_donor[r] ? NULL : find_donor(function, out_is_donor, result, result->type, depth);
            if (!donor)
                continue;
            has_donor[r] = out_is_donor[donor->index] = true;
            ir_dict_set(module, &function->argument_attrs[donor->index], "tf.aliasing_output",
                        ir_attr_typed_int(module, SHOAL_I32, (int64_t)r));
        }
    }
    for (size_t i = 0; i < function->body->argument_count; i++)
        ir_dict_set(module, &function->argument_attrs[i], DEVICE_LAST_USE_ATTR, NULL);
    free(has_donor);
}
