/* The walk, control flow and the signature. */
#include "coordinator/rewrite/pad/pad.h"

#include <assert.h>

#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/passes.h"

pad_sizes_t pad_sizes(const padder_t *self, const ir_value_t *value) {
    const pad_sizes_t *sizes = map_get(&self->sizes, value->id);
    return sizes ? *sizes : (pad_sizes_t){0};
}

static void pad_set_sizes(padder_t *self, const ir_value_t *value, const pad_sizes_t *sizes) {
    map_remove(&self->sizes, value->id);
    for (int d = 0; d < value->type->rank && !map_get(&self->sizes, value->id); d++)
        if (sizes->at[d])
            map_put(&self->sizes, value->id, arena_copy(&self->module->arena, sizes, sizeof *sizes));
}

ir_value_t *pad_size(padder_t *self, const ir_value_t *value, int64_t dimension) {
    assert(dimension >= 0 && dimension < value->type->rank);
    ir_value_t *size = pad_sizes(self, value).at[dimension];
    return size ? size : ir_build_scalar(&self->builder, SHOAL_I32, (double)value->type->dims[dimension]);
}

ir_value_t *pad_arithmetic(padder_t *self, ir_op_kind_t kind, ir_value_t *size, int64_t number) {
    return ir_build_binary(&self->builder, kind, size, ir_build_splat_int(&self->builder, size->type, number));
}

ir_value_t *pad_is_real(padder_t *self, const ir_type_t *type, const pad_sizes_t *sizes, unsigned dimensions) {
    ir_builder_t *builder = &self->builder;
    ir_value_t *real = NULL;
    for (int64_t d = 0; d < type->rank; d++) {
        if (!sizes->at[d] || !(dimensions >> d & 1))
            continue;
        ir_value_t *index = ir_build_iota(builder, ir_type_tensor(self->module, SHOAL_I32, 1, &type->dims[d]), 0);
        ir_value_t *inside =
            ir_build_compare(builder, "LT", index, ir_build_broadcast(builder, sizes->at[d], 1, &type->dims[d], NULL));
        inside = ir_build_broadcast(builder, inside, type->rank, type->dims, &d);
        real = real ? ir_build_binary(builder, OP_AND, real, inside) : inside;
    }
    return real;
}

ir_value_t *pad_mask(padder_t *self, ir_value_t *x, unsigned dimensions, ir_value_t *fill) {
    ir_builder_t *builder = &self->builder;
    pad_sizes_t sizes = pad_sizes(self, x);
    ir_value_t *real = pad_is_real(self, x->type, &sizes, dimensions);
    if (!real)
        return x;
    fill = fill ? ir_build_convert(builder, fill, x->type->dtype) : ir_build_scalar(builder, x->type->dtype, 0);
    ir_value_t *masked =
        ir_build_select(builder, real, x, ir_build_broadcast(builder, fill, x->type->rank, x->type->dims, NULL));
    pad_set_sizes(self, masked, &sizes);
    return masked;
}

ir_value_t *pad_fit(padder_t *self, ir_value_t *x, const int64_t *dims) {
    int64_t high[SHOAL_MAX_RANK];
    bool differs = false;
    for (int d = 0; d < x->type->rank; d++)
        differs |= (high[d] = dims[d] - x->type->dims[d]) != 0;
    if (!differs)
        return x;
    pad_sizes_t sizes = pad_sizes(self, x);
    for (int d = 0; d < x->type->rank; d++)
        sizes.at[d] = high[d] > 0 ? pad_size(self, x, d) : sizes.at[d];
    ir_value_t *fitted =
        ir_build_pad(&self->builder, x, ir_build_scalar(&self->builder, x->type->dtype, 0), NULL, high, NULL);
    pad_set_sizes(self, fitted, &sizes);
    return fitted;
}

shoal_status_t pad_refuse(const padder_t *self, const ir_op_t *op, const char *what) {
    return status_hint(ir_op_error(self->module, op, SHOAL_UNIMPLEMENTED, "%s", what),
                       "use static shapes, with a mask for the rows that do not count");
}

/* NULL if a dimension has no bound. */
static const ir_type_t *padded_type(ir_module_t *module, const ir_type_t *type) {
    int64_t dims[SHOAL_MAX_RANK];
    if (ir_type_is_static(type))
        return type;
    for (int d = 0; d < type->rank; d++) {
        dims[d] = type->dims[d] != IR_DYNAMIC ? type->dims[d] : type->bounds ? type->bounds[d] : IR_DYNAMIC;
        if (dims[d] == IR_DYNAMIC)
            return NULL;
    }
    return ir_type_tensor(module, type->dtype, type->rank, dims);
}

static const ir_type_t *size_type(const padder_t *self) {
    return ir_type_tensor(self->module, SHOAL_I32, 0, NULL);
}

/* Pads each argument, and adds one for each of its bounded dimensions. `function` is NULL for an op's region. */
static void pad_arguments(padder_t *self, ir_region_t *region, ir_function_t *function) {
    for (size_t i = 0, count = region->argument_count; i < count; i++) {
        ir_value_t *argument = region->arguments[i];
        pad_sizes_t sizes = {0};
        for (int d = 0; d < argument->type->rank; d++)
            if (argument->type->dims[d] == IR_DYNAMIC)
                sizes.at[d] = function ? ir_function_add_argument(self->module, function, size_type(self))
                                       : ir_region_add_argument(self->module, region, size_type(self));
        argument->type = padded_type(self->module, argument->type);
        for (int d = 0; function && d < argument->type->rank; d++)
            if (sizes.at[d])
                map_put(&self->limits, sizes.at[d]->id, (void *)&argument->type->dims[d]);
        pad_set_sizes(self, argument, &sizes);
    }
}

/* Fits the op's operands to the `declared` types, and appends the sizes of the dimensions that are bounded there. */
static void pass_sizes(padder_t *self, ir_op_t *op, const ir_type_t *const *declared) {
    values_t operands = {0};
    self->builder = ir_builder_before(self->module, op);
    for (size_t i = 0; i < op->operand_count; i++) {
        ir_value_t *fitted = pad_fit(self, op->operands[i], padded_type(self->module, declared[i])->dims);
        VEC_PUSH(&operands, fitted);
    }
    for (size_t i = 0; i < op->operand_count; i++) {
        for (int d = 0; d < declared[i]->rank; d++) {
            ir_value_t *size = declared[i]->dims[d] == IR_DYNAMIC ? pad_size(self, operands.items[i], d) : NULL;
            if (size)
                VEC_PUSH(&operands, size);
        }
    }
    op->operands = arena_copy(&self->module->arena, operands.items, operands.count * sizeof *operands.items);
    op->operand_count = operands.count;
    VEC_FREE(&operands);
}

static shoal_status_t pad_region(padder_t *self, ir_region_t *region);

static shoal_status_t pad_control(padder_t *self, ir_op_t *op) {
    const ir_type_t **declared = ARENA_ARRAY(&self->module->arena, const ir_type_t *, op->result_count);
    for (size_t i = 0; i < op->result_count; i++)
        declared[i] = op->results[i]->type;
    if (op->kind == OP_WHILE)
        pass_sizes(self, op, declared);
    for (size_t r = 0; r < op->region_count; r++) {
        ir_region_t *region = op->regions[r];
        for (size_t i = 0; i < region->argument_count; i++)
            region->arguments[i]->type = declared[i];
        pad_arguments(self, region, NULL);
        TRY(pad_region(self, region));
        if (op->kind != OP_WHILE || r == 1)
            pass_sizes(self, region->last, declared);
    }
    /* The results are made as a region's arguments are, then handed to the op. */
    ir_region_t *holder = ir_region_new(self->module, declared, op->result_count);
    pad_arguments(self, holder, NULL);
    for (size_t i = 0; i < holder->argument_count; i++) {
        holder->arguments[i]->region = NULL;
        holder->arguments[i]->op = op;
        if (i < op->result_count)
            ir_replace(op->results[i], holder->arguments[i]);
    }
    op->results = holder->arguments;
    op->result_count = holder->argument_count;
    return NULL;
}

static shoal_status_t pad_barrier(padder_t *self, ir_op_t *op) {
    for (size_t i = 0; i < op->result_count; i++) {
        pad_sizes_t sizes = pad_sizes(self, op->operands[i]);
        op->results[i]->type = op->operands[i]->type;
        pad_set_sizes(self, op->results[i], &sizes);
    }
    return NULL;
}

static shoal_status_t apply_rule(padder_t *self, ir_op_t *op) {
    pad_rule_t *rule = pad_movement_rule(op)   ? pad_movement_rule(op)
                       : pad_indexing_rule(op) ? pad_indexing_rule(op)
                                               : pad_reduction_rule(op);
    if (!rule)
        return pad_refuse(self, op, "this op cannot take or give a tensor with a bounded dimension");
    self->open_dimensions = 0;
    for (int d = 0; d < op->results[0]->type->rank; d++)
        self->open_dimensions |= (unsigned)(op->results[0]->type->dims[d] == IR_DYNAMIC) << d;
    for (size_t i = 0; i < op->result_count; i++)
        op->results[i]->type = padded_type(self->module, op->results[i]->type);
    pad_sizes_t sizes = {0};
    self->builder = ir_builder_before(self->module, op);
    TRY(rule(self, op, &sizes));
    for (int d = 0; d < SHOAL_MAX_RANK; d++)
        sizes.at[d] = self->open_dimensions >> d & 1 ? sizes.at[d] : NULL;
    for (size_t i = 0; i < op->result_count; i++)
        pad_set_sizes(self, ir_current(op->results[i]), &sizes);
    if (op->results[0]->replacement)
        ir_op_remove(op);
    return NULL;
}

static shoal_status_t pad_region(padder_t *self, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        bool bounded = op->kind == OP_GET_DIMENSION_SIZE || op->kind == OP_SET_DIMENSION_SIZE;
        for (size_t i = 0; i < op->operand_count; i++) {
            op->operands[i] = ir_current(op->operands[i]);
            bounded |= map_get(&self->sizes, op->operands[i]->id) != NULL;
        }
        for (size_t i = 0; i < op->result_count; i++) {
            bounded |= !ir_type_is_static(op->results[i]->type);
            if (!padded_type(self->module, op->results[i]->type))
                return status_hint(ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT,
                                               "a dimension of %s has no size and no bound",
                                               ir_type_label(op->results[i]->type).text),
                                   "bound it with #stablehlo.bounds");
        }
        if (rewrite_is_control(op))
            TRY(pad_control(self, op));
        else if (bounded && op != region->last)
            TRY(op->kind == OP_OPTIMIZATION_BARRIER ? pad_barrier(self, op) : apply_rule(self, op));
    }
    return NULL;
}

static bool has_bounded_value(const ir_region_t *region) {
    for (size_t i = 0; i < region->argument_count; i++)
        if (!ir_type_is_static(region->arguments[i]->type))
            return true;
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->result_count; i++)
            if (!ir_type_is_static(op->results[i]->type))
                return true;
        for (size_t r = 0; r < op->region_count; r++)
            if (has_bounded_value(op->regions[r]))
                return true;
    }
    return false;
}

static const ir_type_t **add_size_slots(rewrite_t *self, rewrite_slots_t *slots, ir_value_t *const *values) {
    size_t count = slots->count;
    const ir_type_t **declared = ARENA_ARRAY(&self->module->arena, const ir_type_t *, count);
    for (size_t i = 0; i < count; i++) {
        declared[i] = values[i]->type;
        for (int d = 0; d < declared[i]->rank; d++)
            if (declared[i]->dims[d] == IR_DYNAMIC)
                rewrite_add_size_slot(self, slots, i, d);
    }
    return declared;
}

shoal_status_t rewrite_pad(rewrite_t *self, bool *out_changed) {
    ir_function_t *function = rewrite_main(self);
    ir_region_t *body = function->body;
    if (!has_bounded_value(body))
        return NULL;
    add_size_slots(self, &self->arguments, body->arguments);
    const ir_type_t **declared = add_size_slots(self, &self->results, body->last->operands);
    padder_t padder = {.module = self->module};
    pad_arguments(&padder, body, function);
    shoal_status_t status = pad_region(&padder, body);
    if (!status)
        pass_sizes(&padder, body->last, declared);
    map_free(&padder.sizes);
    map_free(&padder.limits);
    *out_changed = true;
    TRY(status);
    TRY(ir_lower_chlo(self->module));
    ir_simplify(self->module, function);
    return NULL;
}
