#include "common/stablehlo/interpreter/elementwise.h"

#include "common/stablehlo/interpreter/eval.h"
#include "common/stablehlo/interpreter/walk.h"

bool elementwise_supports(ir_op_kind_t kind) {
    return (ir_op_traits(kind) & IR_ELEMENTWISE) && kind != OP_UNIFORM_QUANTIZE && kind != OP_UNIFORM_DEQUANTIZE &&
           strncmp(ir_op_name(kind), "stablehlo.", strlen("stablehlo.")) == 0;
}

static unsigned outcomes_of(const char *direction) {
    if (direction[0] == 'N')
        return ORDER_LESS | ORDER_GREATER | ORDER_NONE;
    if (direction[0] == 'E')
        return ORDER_EQUAL;
    return (direction[0] == 'L' ? ORDER_LESS : ORDER_GREATER) | (direction[1] == 'E' ? ORDER_EQUAL : 0);
}

elementwise_t elementwise_prepare(const ir_op_t *op) {
    const ir_type_t *result = op->results[0]->type;
    elementwise_t self = {.kind = op->kind, .operand_count = op->operand_count, .result_dtype = result->dtype};
    for (size_t i = 0; i < op->operand_count; i++) {
        self.dtype = op->operands[i]->type->dtype;
        self.sizes[i] = shoal_dtype_size(self.dtype);
        self.repeats[i] = op->operands[i]->type->rank < result->rank;
    }
    self.class = dtype_info(self.dtype)->class;
    self.bits = dtype_info(self.dtype)->bits;
    self.result_size = shoal_dtype_size(result->dtype);
    if (op->kind == OP_COMPARE) {
        self.true_for = outcomes_of(ir_dict_text(op->attrs, "comparison_direction", "EQ"));
        self.total_order = strcmp(ir_dict_text(op->attrs, "compare_type", ""), "TOTALORDER") == 0;
    } else if (op->kind == OP_REDUCE_PRECISION) {
        self.exponent_bits = (int)MIN(ir_dict_int(op->attrs, "exponent_bits", 64), 64);
        self.mantissa_bits = (int)MIN(ir_dict_int(op->attrs, "mantissa_bits", 64), 64);
    }
    return self;
}

static void compute(const elementwise_t *self, ir_op_kind_t kind, lanes_t *x, const lanes_t *y, size_t count) {
    if (self->class == DTYPE_FLOAT)
        elementwise_reals(self, kind, x, y, count);
    else if (self->class == DTYPE_COMPLEX)
        elementwise_numbers(self, kind, x, y, count);
    else
        elementwise_integers(self, kind, x, y, count);
}

/* Elements are moved, so that a NaN keeps its bits. */
static void select_lanes(const elementwise_t *self, const void *const *operands, void *out, size_t count) {
    const uint8_t *predicate = operands[0];
    lanes_t both; /* on_false, then on_true */
    int64_t offsets[LANE_COUNT / 2];
    size_t size = self->result_size;
    for (size_t done = 0; done < count; done += LANE_COUNT / 2) {
        size_t run = MIN(count - done, LANE_COUNT / 2);
        memcpy(&both, (const char *)operands[2] + done * size, run * size);
        memcpy((char *)&both + run * size, (const char *)operands[1] + done * size, run * size);
        for (size_t i = 0; i < run; i++)
            offsets[i] = i + (predicate[self->repeats[0] ? 0 : done + i] != 0) * run;
        walk_pick(size, (char *)out + done * size, &both, offsets, run);
    }
}

static void load(const elementwise_t *self, const void *const *operands, size_t index, size_t first, size_t count,
                 lanes_t *out_lanes) {
    if (!self->repeats[index]) {
        lanes_load(self->dtype, (const char *)operands[index] + first * self->sizes[index], count, out_lanes);
        return;
    }
    size_t size = self->class == DTYPE_COMPLEX ? sizeof(double complex) : sizeof(double);
    lanes_load(self->dtype, operands[index], 1, out_lanes);
    walk_copy_line(size, (char *)out_lanes + size, 1, out_lanes, 0, count - 1);
}

void elementwise_apply(const elementwise_t *self, const void *const *operands, void *out, size_t count) {
    if (self->kind == OP_SELECT) {
        select_lanes(self, operands, out, count);
        return;
    }
    if (self->kind == OP_CONVERT) {
        if (self->dtype != self->result_dtype || out != operands[0])
            eval_convert(self->dtype, operands[0], self->result_dtype, out, count);
        return;
    }
    lanes_t x, y;
    for (size_t done = 0; done < count; done += LANE_COUNT) {
        size_t run = MIN(count - done, LANE_COUNT);
        load(self, operands, 0, done, run, &x);
        if (self->operand_count > 1)
            load(self, operands, 1, done, run, &y);
        compute(self, self->kind == OP_CLAMP ? OP_MAXIMUM : self->kind, &x, self->operand_count > 1 ? &y : &x, run);
        if (self->kind == OP_CLAMP) {
            load(self, operands, 2, done, run, &y);
            compute(self, OP_MINIMUM, &x, &y, run);
        }
        lanes_store(self->result_dtype, &x, run, (char *)out + done * self->result_size);
    }
}
