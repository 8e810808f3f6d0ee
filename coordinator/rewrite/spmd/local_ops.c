/* An op on its operands' shards. Most ops stay as they are, with smaller types; those here need more. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/exchange.h"
#include "coordinator/rewrite/spmd/partitioner.h"

/* Maps the values that a region takes from outside to their whole forms. */
static void map_captured(partitioner_t *self, const ir_region_t *region, map_t *values) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count; i++)
            if (self->held[op->operands[i]->id].home)
                map_put(values, op->operands[i]->id, forms_get_whole(self, op->operands[i]));
        for (size_t r = 0; r < op->region_count; r++)
            map_captured(self, op->regions[r], values);
    }
}

ir_op_t *local_copy(partitioner_t *self, cut_op_t *site) {
    const ir_op_t *op = site->op;
    ir_builder_t *builder = &self->emitter.builder;
    map_t values = {0};
    for (size_t r = 0; r < op->region_count; r++)
        map_captured(self, op->regions[r], &values);
    const ir_type_t **types = ARENA_ARRAY(&self->arena, const ir_type_t *, op->result_count);
    for (size_t i = 0; i < op->result_count; i++)
        types[i] = sharding_shard_type(&site->shardings[op->operand_count + i], &self->graph->grid, builder->module,
                                       op->results[i]->type);
    ir_op_t *copy = ir_op_new(builder, op->kind, site->operands, op->operand_count, types, op->result_count);
    copy->attrs = op->attrs;
    spmd_drop_annotations(builder->module, &copy->attrs);
    for (size_t r = 0; r < op->region_count; r++)
        ir_op_add_region(builder->module, copy, ir_region_clone(builder->module, op->regions[r], &values, false));
    map_free(&values);
    site->results = arena_copy(&self->arena, copy->results, op->result_count * sizeof *copy->results);
    return copy;
}

const factor_t *local_cut_factor(const cut_op_t *site, size_t operand, int d) {
    const rule_t *rule = site->facts->rule;
    return site->shardings[operand].dims[d] ? &rule->factors[factor_list_first(rule->dims[operand][d])] : NULL;
}

void local_mask_reduced(partitioner_t *self, cut_op_t *site, size_t operand, ir_value_t *fill) {
    emitter_t *emitter = &self->emitter;
    ir_value_t **x = &site->operands[operand];
    for (int d = 0; d < (*x)->type->rank; d++) {
        const factor_t *factor = local_cut_factor(site, operand, d);
        axes_t axes = site->shardings[operand].dims[d];
        if (!factor || factor->kind != FACTOR_REDUCED || (factor->window && operand == 0) ||
            factor->size % grid_size(emitter->grid, axes) == 0)
            continue;
        fill = fill ? fill : ir_build_scalar(&emitter->builder, (*x)->type->dtype, 0);
        *x = emit_mask(emitter, *x, d, emit_offset(emitter, axes, (*x)->type->dims[d], 0), factor->size, fill);
    }
}

/* Returns a bit for each dimension of the operand that now holds just the windows of this core. */
static uint32_t exchange_halos(partitioner_t *self, cut_op_t *site, size_t operand, ir_value_t *fill) {
    uint32_t exchanged = 0;
    for (int d = 0; d < site->shardings[operand].rank; d++) {
        const factor_t *factor = local_cut_factor(site, operand, d);
        if (!factor || !factor->window)
            continue;
        site->operands[operand] =
            halo_exchange(&self->emitter, site->operands[operand], d, factor, site->shardings[operand].dims[d], fill);
        exchanged |= 1U << d;
    }
    return exchanged;
}

/* Sets the items of a list that have a bit in `chosen`. */
static void reset_items(partitioner_t *self, ir_op_t *op, const char *name, uint32_t chosen, int64_t value) {
    ir_ints_t old = ir_dict_ints(op->attrs, name);
    int64_t items[SHOAL_MAX_RANK] = {0};
    for (size_t i = 0; i < old.count; i++)
        items[i] = chosen >> i & 1 ? value : old.items[i];
    if (chosen && old.count)
        ir_with_ints(&self->emitter.builder, op->results[0], name, items, old.count);
}

static void reset_padding(partitioner_t *self, ir_op_t *op, uint32_t chosen) {
    ir_module_t *module = self->emitter.builder.module;
    const ir_attr_t *old = ir_dict_get(op->attrs, "padding");
    if (!chosen || !old || old->kind != IR_ATTR_DENSE)
        return;
    int64_t items[2 * SHOAL_MAX_RANK] = {0}, rows = ir_type_elements(old->type) / 2;
    for (int64_t i = 0; i < 2 * rows; i++)
        items[i] = chosen >> i / 2 & 1 ? 0 : ir_dense_int(old, i);
    ir_dict_set(module, &op->attrs, "padding",
                ir_attr_dense(module, ir_type_tensor(module, SHOAL_I64, 2, (int64_t[]){rows, 2}), items, false));
}

static void local_constant(partitioner_t *self, cut_op_t *site) {
    ir_module_t *module = self->emitter.builder.module;
    ir_op_t *op = local_copy(self, site);
    const void *element = ir_literal(op)->data;
    ir_dict_set(module, &op->attrs, "value", ir_attr_dense(module, op->results[0]->type, element, true));
}

static void local_iota(partitioner_t *self, cut_op_t *site) {
    emitter_t *emitter = &self->emitter;
    ir_builder_t *builder = &emitter->builder;
    int64_t d = ir_iota_dimension(site->op);
    axes_t axes = site->shardings[0].dims[d];
    if (!axes) {
        local_copy(self, site);
        return;
    }
    const ir_type_t *type =
        sharding_shard_type(site->shardings, emitter->grid, builder->module, site->op->results[0]->type);
    const ir_type_t *line = ir_type_tensor(builder->module, SHOAL_I64, 1, &type->dims[d]);
    ir_value_t *offset = emit_spread(emitter, emit_offset(emitter, axes, type->dims[d], 0), line);
    ir_value_t *numbers = ir_build_binary(builder, OP_ADD, ir_build_iota(builder, line, 0), offset);
    site->results[0] =
        ir_build_broadcast(builder, ir_build_convert(builder, numbers, type->dtype), type->rank, type->dims, &d);
}

static void local_slice(partitioner_t *self, cut_op_t *site) {
    ir_op_t *op = local_copy(self, site);
    for (int d = 0; d < site->shardings[0].rank; d++)
        if (site->shardings[0].dims[d])
            reset_items(self, op, "limit_indices", 1U << d, site->operands[0]->type->dims[d]);
}

static void local_dot(partitioner_t *self, cut_op_t *site) {
    local_mask_reduced(self, site, 0, NULL);
    local_mask_reduced(self, site, 1, NULL);
    local_copy(self, site);
}

static void local_convolution(partitioner_t *self, cut_op_t *site) {
    ir_builder_t *builder = &self->emitter.builder;
    ir_convolution_t conv = ir_convolution(site->op);
    uint32_t exchanged = exchange_halos(self, site, 0, ir_build_scalar(builder, site->operands[0]->type->dtype, 0));
    local_dot(self, site);
    ir_op_t *op = site->results[0]->op;
    ir_ints_t spatial = conv.input_spatial;
    uint32_t chosen = 0;
    for (size_t i = 0; i < spatial.count; i++)
        chosen |= (exchanged >> spatial.items[i] & 1) << i;
    reset_padding(self, op, chosen);
    reset_items(self, op, "lhs_dilation", chosen, 1);
    axes_t features = site->shardings[2].dims[conv.output_feature];
    static const char *const counts[] = {"feature_group_count", "batch_group_count"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int64_t groups = ir_dict_int(op->attrs, counts[i], 1);
        if (groups > 1)
            ir_with_attr(builder, op->results[0], counts[i],
                         ir_attr_int(builder->module, groups / grid_size(self->emitter.grid, features)));
    }
}

static void local_reduce_window(partitioner_t *self, cut_op_t *site) {
    size_t count = site->op->result_count;
    uint32_t exchanged = 0;
    for (size_t i = 0; i < count; i++)
        exchanged = exchange_halos(self, site, i, site->operands[count + i]);
    ir_op_t *op = local_copy(self, site);
    reset_padding(self, op, exchanged);
    reset_items(self, op, "base_dilations", exchanged, 1);
}

static bool is_constant(const ir_value_t *scalar, double number) {
    const ir_attr_t *value = scalar->op && scalar->op->kind == OP_CONSTANT ? ir_literal(scalar->op) : NULL;
    return value && !dtype_is_complex(scalar->type->dtype) && ir_dense_double(value, 0) == number;
}

/* Any other reducer, as of an argmax: gathers each core's results and reduces those. */
static void reduce_twice(partitioner_t *self, cut_op_t *site, axes_t axes) {
    ir_builder_t *builder = &self->emitter.builder;
    size_t count = site->op->result_count;
    for (size_t i = 0; i < count; i++)
        local_mask_reduced(self, site, i, site->operands[count + i]);
    local_copy(self, site);
    for (size_t i = 0; i < count; i++) {
        const ir_type_t *type = site->results[i]->type;
        int64_t dims[SHOAL_MAX_RANK + 1] = {1};
        for (int d = 0; d < type->rank; d++)
            dims[d + 1] = type->dims[d];
        ir_value_t *stacked = ir_build_reshape(builder, site->results[i], type->rank + 1, dims);
        site->operands[i] = emit_all_gather(&self->emitter, stacked, 0, axes);
        site->operands[count + i] = ir_build_convert(builder, site->operands[count + i], type->dtype);
        site->shardings[2 * count + i].partial = 0;
    }
    ir_with_ints(builder, local_copy(self, site)->results[0], "dimensions", (int64_t[]){0}, 1);
}

/* A sum or a product takes its initial value on one core only. A sum is left for its uses to finish. */
static void local_reduce(partitioner_t *self, cut_op_t *site) {
    emitter_t *emitter = &self->emitter;
    axes_t axes = strategy_reduced(site);
    ir_op_kind_t combiner = rule_combiner(site->op->regions[0]);
    if (axes && combiner == OP_RETURN) {
        reduce_twice(self, site, axes);
        return;
    }
    ir_value_t *neutral = site->operands[1];
    if (axes && (combiner == OP_ADD || combiner == OP_MULTIPLY) && !is_constant(neutral, combiner == OP_MULTIPLY)) {
        neutral = ir_build_scalar(&emitter->builder, neutral->type->dtype, combiner == OP_MULTIPLY);
        site->operands[1] = emit_keep_if(emitter, emit_is_first(emitter, axes), site->operands[1], neutral);
    }
    local_mask_reduced(self, site, 0, neutral);
    local_copy(self, site);
    if (axes && combiner != OP_ADD) {
        site->results[0] = emit_all_reduce(emitter, combiner, site->results[0], axes);
        site->shardings[2].partial = 0;
    }
}

static void (*const builders[OP_KIND_COUNT])(partitioner_t *, cut_op_t *) = {
    [OP_CONSTANT] = local_constant,
    [OP_IOTA] = local_iota,
    [OP_SLICE] = local_slice,
    [OP_DOT_GENERAL] = local_dot,
    [OP_CONVOLUTION] = local_convolution,
    [OP_REDUCE] = local_reduce,
    [OP_REDUCE_WINDOW] = local_reduce_window,
    [OP_GATHER] = local_gather,
    [OP_SCATTER] = local_scatter,
    [OP_DYNAMIC_SLICE] = local_dynamic_slice,
};

void local_build(partitioner_t *self, cut_op_t *site) {
    const ir_op_t *op = site->op;
    size_t count = op->operand_count + op->result_count;
    site->shardings = NEW_ARRAY(sharding_t, count);
    site->operands = ARENA_ARRAY(&self->arena, ir_value_t *, op->operand_count);
    site->results = ARENA_ARRAY(&self->arena, ir_value_t *, op->result_count);
    bool is_cut = false;
    for (size_t tensor = 0; tensor < count; tensor++) {
        site->shardings[tensor] = strategy_sharding(self, site, tensor);
        is_cut |= sharding_axes(&site->shardings[tensor]) != 0;
        if (tensor < op->operand_count)
            site->operands[tensor] = forms_get(self, op->operands[tensor], &site->shardings[tensor]);
    }
    if (site->facts->edge)
        site->results[0] = site->operands[0];
    else if (is_cut && builders[op->kind])
        builders[op->kind](self, site);
    else
        local_copy(self, site);
    for (size_t i = 0; i < op->result_count; i++)
        forms_add(self, op->results[i], &site->shardings[op->operand_count + i], site->results[i]);
    free(site->shardings);
}
