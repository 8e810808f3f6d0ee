#include "coordinator/rewrite/update/columns.h"

#include <string.h>

/* A value's twin has all members' rows, and this member's part of the columns. */
typedef struct {
    ir_value_t *value;
    int rows, columns;
    bool is_wanted; /* it has taken the place of an all_to_all */
} twin_t;

typedef struct {
    families_t *families;
    ir_module_t *module;
    twin_t *twins; /* by id */
    size_t value_count;
} keeper_t;

static twin_t *twin_of(const keeper_t *self, const ir_value_t *value) {
    return value->id < self->value_count && self->twins[value->id].value ? &self->twins[value->id] : NULL;
}

static bool is_shared(const keeper_t *self, const ir_value_t *value) {
    return value->id < self->families->node_count && !self->families->differs[value->id];
}

/* Of a value that is the same for every row and member, as a bias is; else NULL. */
static ir_value_t *repeat(const keeper_t *self, ir_builder_t *builder, ir_value_t *value, const twin_t *like) {
    const ir_type_t *shape = like->value->type, *type = ir_type_with_dtype(self->module, shape, value->type->dtype);
    const ir_attr_t *splat = rewrite_splat_of(value);
    if (value->type->rank == 0)
        return is_shared(self, value) ? value : NULL;
    if (splat)
        return rewrite_build_splat(builder, type, splat);
    if (!value->op || value->op->kind != OP_BROADCAST_IN_DIM || !is_shared(self, value))
        return NULL;
    ir_value_t *source = value->op->operands[0], *starts[SHOAL_MAX_RANK];
    ir_ints_t places = ir_dict_ints(value->op->attrs, "broadcast_dimensions");
    shoal_shape_t part = ir_type_shape(source->type);
    for (int d = 0; d < part.rank; d++) {
        starts[d] = ir_build_scalar(builder, SHOAL_I64, 0);
        if (places.items[d] == like->rows && part.dims[d] > 1)
            return NULL;
        if (places.items[d] != like->columns || part.dims[d] == 1)
            continue;
        part.dims[d] = shape->dims[like->columns];
        starts[d] = ir_build_binary(builder, OP_MULTIPLY, team_build_index(&self->families->team, builder),
                                    ir_build_splat_int(builder, starts[d]->type, part.dims[d]));
    }
    source = part.rank ? ir_build_dynamic_slice(builder, source, starts, part.dims) : source;
    return ir_build_broadcast(builder, source, shape->rank, shape->dims, places.items);
}

static void follow_elementwise(keeper_t *self, ir_op_t *op) {
    const twin_t *like = NULL;
    for (size_t i = 0; !like && i < op->operand_count; i++)
        like = twin_of(self, op->operands[i]);
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *operands[3];
    if (!like || op->operand_count > COUNT_OF(operands) || op->results[0]->type->rank != like->value->type->rank)
        return;
    for (size_t i = 0; i < op->operand_count; i++) {
        const twin_t *twin = twin_of(self, op->operands[i]);
        operands[i] = twin ? twin->value : repeat(self, &builder, op->operands[i], like);
        if (!operands[i] || (twin && (twin->rows != like->rows || twin->columns != like->columns)))
            return;
    }
    const ir_type_t *type = ir_type_with_dtype(self->module, like->value->type, op->results[0]->type->dtype);
    ir_value_t *value = ir_build(&builder, op->kind, operands, op->operand_count, type);
    value->op->attrs = op->attrs;
    self->twins[op->results[0]->id] = (twin_t){value, like->rows, like->columns, false};
}

static void follow_exchange(keeper_t *self, ir_op_t *op) {
    int split = (int)ir_dict_int(op->attrs, "split_dimension", 0);
    int concat = (int)ir_dict_int(op->attrs, "concat_dimension", 0);
    twin_t *twin = twin_of(self, op->operands[0]);
    if (twin && twin->rows == concat && twin->columns == split) {
        ir_replace(op->results[0], twin->value);
        twin->is_wanted = true;
    } else {
        self->twins[op->results[0]->id] = (twin_t){op->operands[0], split, concat, false};
    }
}

/* A sum for each column, as a bias's gradient is, would bring the rows home after all. Only the sums go instead. */
static void sum_columns(keeper_t *self, ir_op_t *op) {
    const twin_t *twin = twin_of(self, op->operands[0]);
    const ir_type_t *type = op->results[0]->type;
    ir_ints_t summed = ir_dict_ints(op->attrs, "dimensions");
    if (!twin || !twin->is_wanted || op->operand_count != 2 || type->rank != 1 || twin->rows != 0 ||
        twin->value->type->rank == SHOAL_MAX_RANK || type->dtype != twin->value->type->dtype ||
        !is_shared(self, op->operands[1]) || rewrite_combiner(op->regions[0]) != OP_ADD)
        return;
    team_t *team = &self->families->team;
    int64_t dims[SHOAL_MAX_RANK] = {team->size}, shifted[SHOAL_MAX_RANK];
    memcpy(dims + 1, twin->value->type->dims, twin->value->type->rank * sizeof *dims);
    dims[1] /= team->size;
    for (size_t i = 0; i < summed.count; i++) {
        if (summed.items[i] == twin->columns)
            return;
        shifted[i] = summed.items[i] + 1;
    }
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *by_member = ir_build_reshape(&builder, twin->value, twin->value->type->rank + 1, dims);
    ir_value_t *sums = ir_build_reduce(&builder, OP_ADD, by_member, op->operands[1], shifted, summed.count);
    ir_replace(op->results[0], ir_build_reshape(&builder, team_all_to_all(team, &builder, sums, 0, 1), 1, type->dims));
}

void columns_keep(families_t *families) {
    ir_module_t *module = families->rewrite->module;
    keeper_t self = {families, module, NEW_ARRAY(twin_t, module->value_count + 1), module->value_count};
    IR_EACH_OP (op, families->body) {
        if (op->kind == OP_ALL_TO_ALL && op->results[0]->id >= families->node_count) /* not the program's own */
            follow_exchange(&self, op);
        else if (ir_op_traits(op->kind) & IR_ELEMENTWISE)
            follow_elementwise(&self, op);
    }
    IR_EACH_OP (op, families->body)
        if (op->kind == OP_REDUCE)
            sum_columns(&self, op);
    free(self.twins);
}
