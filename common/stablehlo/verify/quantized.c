/* The constraints that apply only to quantized types. Each op has met its own rule by now. */
#include <math.h>

#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/verify/rule.h"
#include "common/tensor/element.h"

void verify_quantized_type(verifier_t *self, const ir_type_t *type) {
    const ir_quant_t *quant = type->quant;
    REQUIRE(self, dtype_is_integer(type->dtype) && dtype_is_float(quant->expressed),
            "%s must store integers and express floats", TYPE_TEXT(type));
    REQUIRE(self, quant->storage_min < quant->storage_max, "%s has an empty storage range", TYPE_TEXT(type));
    REQUIRE(self, quant->axis >= -1 && quant->axis < type->rank, "%s has no dimension %d to quantize along",
            TYPE_TEXT(type), quant->axis);
    REQUIRE(self, quant->count && verify_sizes_fit(quant->axis < 0 ? 1 : type->dims[quant->axis], quant->count),
            "%s needs one scale for each index of its quantized dimension", TYPE_TEXT(type));
    for (size_t i = 0; i < quant->count; i++) {
        double scale = float_decode(quant->expressed, float_encode(quant->expressed, quant->scales[i]));
        REQUIRE(self, scale > 0 && isfinite(scale),
                "the scales of %s must be positive and finite in its expressed type", TYPE_TEXT(type));
        REQUIRE(self, quant->zero_points[i] >= quant->storage_min && quant->zero_points[i] <= quant->storage_max,
                "the zero points of %s must lie in its storage range", TYPE_TEXT(type));
    }
}

/* -1 unless it is quantized per axis. */
static int axis_of(const ir_type_t *type) {
    return type->quant ? type->quant->axis : -1;
}

/* The elements keep their stored values, so each must keep its scale and zero point. */
static void verify_moved(verifier_t *self) {
    const ir_op_t *op = self->op;
    const ir_type_t *from = operand_type(self, 0), *to = result_type(self, 0);
    int axis = axis_of(from), new_axis = axis_of(to);
    if (axis < 0)
        return;
    bool follows = true;
    if (op->kind == OP_TRANSPOSE)
        follows = ir_permutation(op).items[new_axis] == axis;
    else if (op->kind != OP_RESHAPE && op->kind != OP_DYNAMIC_RESHAPE)
        follows = ir_broadcast_dimensions(op).items[axis] == new_axis;
    else if (ir_type_is_static(from) && ir_type_is_static(to))
        follows = ir_type_elements(&(ir_type_t){.dtype = from->dtype, .rank = axis, .dims = from->dims}) ==
                      ir_type_elements(&(ir_type_t){.dtype = to->dtype, .rank = new_axis, .dims = to->dims}) &&
                  from->dims[axis] == to->dims[new_axis];
    REQUIRE(self, follows, "the result must be quantized along the dimension that the operand's dimension %d becomes",
            axis);
    for (size_t i = 0; i < to->quant->count; i++) {
        size_t source = MIN(i, from->quant->count - 1);
        REQUIRE(self,
                to->quant->scales[i] == from->quant->scales[source] &&
                    to->quant->zero_points[i] == from->quant->zero_points[source],
                "the result must keep the operand's scales and zero points");
    }
}

static void verify_product(verifier_t *self) {
    const ir_type_t *lhs = operand_type(self, 0), *rhs = operand_type(self, 1), *result = result_type(self, 0);
    REQUIRE(self, axis_of(lhs) < 0, "lhs cannot be quantized per axis");
    REQUIRE(self, !lhs->quant || lhs->dtype == rhs->dtype, "lhs and rhs must have one storage type");
    REQUIRE(self, axis_of(rhs) >= 0 || axis_of(result) < 0, "the result can be quantized per axis only if rhs is");
    if (self->op->kind != OP_DOT_GENERAL) {
        ir_convolution_t conv = ir_convolution(self->op);
        REQUIRE(self,
                (axis_of(rhs) < 0 || axis_of(rhs) == conv.kernel_output_feature) &&
                    (axis_of(result) < 0 || axis_of(result) == conv.output_feature),
                "rhs and the result can be quantized per axis only along their output features");
        return;
    }
    ir_ints_t contracted = ir_dot_dimensions(self->op).contracting[IR_RHS];
    for (size_t i = 0; i < contracted.count; i++)
        REQUIRE(self, contracted.items[i] != axis_of(rhs), "rhs cannot be quantized along a contracting dimension");
    for (size_t i = 0; rhs->quant && i < rhs->quant->count; i++)
        REQUIRE(self, rhs->quant->zero_points[i] == 0, "the zero points of rhs must be 0");
}

static void verify_sum(verifier_t *self) {
    int lhs = axis_of(operand_type(self, 0)), rhs = axis_of(operand_type(self, 1)),
        result = axis_of(result_type(self, 0));
    REQUIRE(self, result == MAX(lhs, rhs) && (lhs < 0 || rhs < 0 || lhs == rhs),
            "the result must be quantized per axis if an operand is, and along the same dimension");
}

void verify_quantized_op(verifier_t *self) {
    const ir_op_t *op = self->op;
    switch (op->kind) {
    case OP_ADD: verify_sum(self); return;
    case OP_BROADCAST_IN_DIM:
    case OP_DYNAMIC_BROADCAST_IN_DIM:
    case OP_DYNAMIC_RESHAPE:
    case OP_RESHAPE:
    case OP_TRANSPOSE: verify_moved(self); return;
    case OP_CONVOLUTION:
    case OP_DOT_GENERAL:
    case OP_DYNAMIC_CONV: verify_product(self); return;
    case OP_BITCAST_CONVERT:
    case OP_CHECK_EXPECT_ALMOST_EQ:
    case OP_CHECK_EXPECT_ALMOST_EQ_CONST:
    case OP_CHECK_EXPECT_CLOSE:
    case OP_CHECK_EXPECT_EQ:
    case OP_CHECK_EXPECT_EQ_CONST:
    case OP_CONSTANT:
    case OP_DOT:
    case OP_GET_DIMENSION_SIZE:
    case OP_SDY_CONSTANT:
    case OP_SDY_SHARDING_GROUP:
    case OP_UNIFORM_DEQUANTIZE:
    case OP_UNIFORM_QUANTIZE: return;
    default: break;
    }
    for (size_t i = 0; i < op->operand_count + op->result_count; i++) {
        const ir_type_t *type =
            i < op->operand_count ? operand_type(self, i) : result_type(self, i - op->operand_count);
        REQUIRE(self, axis_of(type) < 0, "this op takes no tensor that is quantized per axis, as %s is",
                TYPE_TEXT(type));
    }
}
