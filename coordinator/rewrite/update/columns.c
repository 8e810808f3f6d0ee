#include "coordinator/rewrite/update/columns.h"

#include "common/stablehlo/ir/op_attrs.h"

#include <string.h>

/* A value's column shard has all members' rows, and this member's shard of the columns. */
typedef struct {
    ir_value_t *value;
    int rows, columns;
    bool is_wanted; /* it has taken the place of an all_to_all */
} column_shard_t;

typedef struct {
    update_groups_t *update_groups;
    ir_module_t *module;
    column_shard_t *column_shards; /* by id */
    size_t value_count;
} columns_pass_t;

static column_shard_t *column_shard_of(const columns_pass_t *self, const ir_value_t *value) {
    return value->id < self->value_count && self->column_shards[value->id].value ? &self->column_shards[value->id]
                                                                                 : NULL;
}

static bool is_shared(const columns_pass_t *self, const ir_value_t *value) {
    return value->id < self->update_groups->node_count && !self->update_groups->differs[value->id];
}

/* Of a value that is the same for every row and member, as a bias is; else NULL. */
static ir_value_t *repeat(const columns_pass_t *self, ir_builder_t *builder, ir_value_t *value,
                          const column_shard_t *like) {
    const ir_type_t *shape = like->value->type, *type = ir_type_with_dtype(self->module, shape, value->type->dtype);
    const ir_attr_t *splat = rewrite_splat_of(value);
    if (value->type->rank == 0)
        return is_shared(self, value) ? value : NULL;
    if (splat)
        return rewrite_build_splat(builder, type, splat);
    if (!value->op || value->op->kind != OP_BROADCAST_IN_DIM || !is_shared(self, value))
        return NULL;
    ir_value_t *source = value->op->operands[0], *starts[SHOAL_MAX_RANK];
    ir_ints_t places = ir_broadcast_dimensions(value->op);
    shoal_shape_t shard = ir_type_shape(source->type);
    for (int d = 0; d < shard.rank; d++) {
        starts[d] = ir_build_scalar(builder, SHOAL_I64, 0);
        if (places.items[d] == like->rows && shard.dims[d] > 1)
            return NULL;
        if (places.items[d] != like->columns || shard.dims[d] == 1)
            continue;
        shard.dims[d] = shape->dims[like->columns];
        starts[d] =
            ir_build_binary(builder, OP_MULTIPLY, shard_group_build_index(&self->update_groups->shard_group, builder),
                            ir_build_splat_int(builder, starts[d]->type, shard.dims[d]));
    }
    source = shard.rank ? ir_build_dynamic_slice(builder, source, starts, shard.dims) : source;
    return ir_build_broadcast(builder, source, shape->rank, shape->dims, places.items);
}

static void follow_elementwise(columns_pass_t *self, ir_op_t *op) {
    const column_shard_t *like = NULL;
    for (size_t i = 0; !like && i < op->operand_count; i++)
        like = column_shard_of(self, op->operands[i]);
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *operands[3];
    if (!like || op->operand_count > COUNT_OF(operands) || op->results[0]->type->rank != like->value->type->rank)
        return;
    for (size_t i = 0; i < op->operand_count; i++) {
        const column_shard_t *column_shard = column_shard_of(self, op->operands[i]);
        operands[i] = column_shard ? column_shard->value : repeat(self, &builder, op->operands[i], like);
        if (!operands[i] ||
            (column_shard && (column_shard->rows != like->rows || column_shard->columns != like->columns)))
            return;
    }
    const ir_type_t *type = ir_type_with_dtype(self->module, like->value->type, op->results[0]->type->dtype);
    ir_value_t *value = ir_build(&builder, op->kind, operands, op->operand_count, type);
    value->op->attrs = op->attrs;
    self->column_shards[op->results[0]->id] = (column_shard_t){value, like->rows, like->columns, false};
}

static void follow_exchange(columns_pass_t *self, ir_op_t *op) {
    int split = (int)ir_dict_int(op->attrs, "split_dimension", 0);
    int concat = (int)ir_dict_int(op->attrs, "concat_dimension", 0);
    column_shard_t *column_shard = column_shard_of(self, op->operands[0]);
    if (column_shard && column_shard->rows == concat && column_shard->columns == split) {
        ir_replace(op->results[0], column_shard->value);
        column_shard->is_wanted = true;
    } else {
        self->column_shards[op->results[0]->id] = (column_shard_t){op->operands[0], split, concat, false};
    }
}

/* A sum for each column, as a bias's gradient is, would bring the rows home after all. Only the sums go instead. */
static void sum_columns(columns_pass_t *self, ir_op_t *op) {
    const column_shard_t *column_shard = column_shard_of(self, op->operands[0]);
    const ir_type_t *type = op->results[0]->type;
    ir_ints_t summed = ir_dimensions(op);
    if (!column_shard || !column_shard->is_wanted || op->operand_count != 2 || type->rank != 1 ||
        column_shard->rows != 0 || column_shard->value->type->rank == SHOAL_MAX_RANK ||
        type->dtype != column_shard->value->type->dtype || !is_shared(self, op->operands[1]) ||
        rewrite_combiner(op->regions[0]) != OP_ADD)
        return;
    shard_group_t *shard_group = &self->update_groups->shard_group;
    int64_t dims[SHOAL_MAX_RANK] = {shard_group->size}, shifted[SHOAL_MAX_RANK];
    memcpy(dims + 1, column_shard->value->type->dims, column_shard->value->type->rank * sizeof *dims);
    dims[1] /= shard_group->size;
    for (size_t i = 0; i < summed.count; i++) {
        if (summed.items[i] == column_shard->columns)
            return;
        shifted[i] = summed.items[i] + 1;
    }
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *by_member = ir_build_reshape(&builder, column_shard->value, column_shard->value->type->rank + 1, dims);
    ir_value_t *sums = ir_build_reduce(&builder, OP_ADD, by_member, op->operands[1], shifted, summed.count);
    ir_replace(op->results[0],
               ir_build_reshape(&builder, shard_group_all_to_all(shard_group, &builder, sums, 0, 1), 1, type->dims));
}

void columns_keep(update_groups_t *update_groups) {
    ir_module_t *module = update_groups->rewrite->module;
    columns_pass_t self = {update_groups, module, NEW_ARRAY(column_shard_t, module->value_count + 1),
                           module->value_count};
    IR_EACH_OP (op, update_groups->body) {
        if (op->kind == OP_ALL_TO_ALL && op->results[0]->id >= update_groups->node_count) /* not the program's own */
            follow_exchange(&self, op);
        else if (ir_op_traits(op->kind) & IR_ELEMENTWISE)
            follow_elementwise(&self, op);
    }
    IR_EACH_OP (op, update_groups->body)
        if (op->kind == OP_REDUCE)
            sum_columns(&self, op);
    free(self.column_shards);
}
