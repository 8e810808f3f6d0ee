/* The operands that hold shapes: their items, and the checks on sizes that a program computes. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/pad/pad.h"

static bool keeps_items(const ir_op_t *op) {
    shoal_dtype_t from = op->operand_count ? op->operands[0]->type->dtype : SHOAL_DTYPE_NONE,
                  to = op->results[0]->type->dtype;
    return op->kind == OP_RESHAPE || (op->kind == OP_CONVERT && from == SHOAL_I32 && to == SHOAL_I64);
}

/* Follows item `*index` of `list` back to the value that it was first in. */
static ir_value_t *origin(ir_value_t *list, int64_t *index) {
    for (;;) {
        const ir_op_t *op = list->op;
        if (op && keeps_items(op)) {
            list = op->operands[0];
        } else if (op && op->kind == OP_CONCATENATE && list->type->rank == 1) {
            ir_value_t *const *part = op->operands;
            for (; *index >= (*part)->type->dims[0]; part++)
                *index -= (*part)->type->dims[0];
            list = *part;
        } else if (op && op->kind == OP_BROADCAST_IN_DIM && op->operands[0]->type->rank == 0) {
            list = op->operands[0];
            *index = 0;
        } else {
            return list;
        }
    }
}

bool pad_known_item(ir_value_t *list, int64_t index, int64_t *out_item) {
    const ir_op_t *op = origin(list, &index)->op;
    bool known = op && op->kind == OP_CONSTANT;
    if (known)
        *out_item = ir_dense_int(ir_literal(op), index);
    return known;
}

static ir_value_t *pad_item(padder_t *self, ir_value_t *list, int64_t index) {
    ir_builder_t *builder = &self->builder;
    list = origin(list, &index);
    if (list->type->rank == 0)
        return list;
    list = ir_build_reshape(builder, list, 1, (int64_t[]){ir_type_elements(list->type)});
    return ir_build_reshape(builder, ir_build_slice(builder, list, &index, &(int64_t){index + 1}, NULL), 0, NULL);
}

ir_value_t *pad_wide_item(padder_t *self, ir_value_t *list, int64_t index) {
    return ir_build_convert(&self->builder, pad_item(self, list, index), SHOAL_I64);
}

ir_value_t *pad_checked(padder_t *self, ir_value_t *size, int64_t dimension, int64_t bound) {
    ir_builder_t *builder = &self->builder;
    const int64_t *limit = map_get(&self->limits, size->id);
    if (limit && *limit <= bound)
        return size;
    ir_value_t *wide = ir_build_convert(builder, size, SHOAL_I64);
    ir_value_t *clamped = pad_arithmetic(self, OP_MINIMUM, pad_arithmetic(self, OP_MAXIMUM, wide, 0), bound);
    rewrite_build_assertion(builder, (ir_value_t *[]){ir_build_compare(builder, "EQ", wide, clamped), wide}, 2,
                            arena_printf(&self->module->arena, "dimension %lld has size {0}, and its bound is %lld",
                                         (long long)dimension, (long long)bound));
    return ir_build_convert(builder, clamped, SHOAL_I32);
}

ir_value_t *pad_checked_item(padder_t *self, ir_value_t *list, int64_t index, int64_t dimension, int64_t bound) {
    int64_t known;
    if (pad_known_item(list, index, &known) && known >= 0 && known <= bound)
        return ir_build_scalar(&self->builder, SHOAL_I32, (double)known);
    return pad_checked(self, pad_item(self, list, index), dimension, bound);
}

ir_value_t *pad_spread_size(padder_t *self, const ir_value_t *x, int64_t dimension, int64_t interior) {
    ir_value_t *size = pad_size(self, x, dimension);
    ir_value_t *gaps = pad_arithmetic(self, OP_MAXIMUM, pad_arithmetic(self, OP_SUBTRACT, size, 1), 0);
    return ir_build_binary(&self->builder, OP_ADD, size, pad_arithmetic(self, OP_MULTIPLY, gaps, interior));
}

shoal_status_t pad_replace(padder_t *self, ir_op_t *op, ir_value_t *value) {
    const ir_type_t *type = op->results[0]->type;
    value = pad_fit(self, value, type->dims);
    ir_replace(op->results[0], ir_build(&self->builder, OP_RESHAPE, &value, 1, type));
    return NULL;
}
