/* Rules of constants, conversions and the ops that work element by element. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/verify/rule.h"

static extent_t alike_operands(verifier_t *self) {
    for (size_t i = 1; i < self->op->operand_count; i++)
        verify_like_element(self, operand_type(self, i), operand_type(self, 0), "an operand");
    return verify_common_extent(self, 0, self->op->operand_count);
}

void verify_rule_elementwise(verifier_t *self) {
    extent_t extent = alike_operands(self);
    verify_like_element(self, result_type(self, 0), operand_type(self, 0), "the result");
    verify_result_extent(self, 0, &extent);
}

/* abs, real and imag. */
void verify_rule_part(verifier_t *self) {
    const ir_type_t *type = operand_type(self, 0);
    if (!dtype_is_complex(type->dtype)) {
        verify_rule_elementwise(self);
        return;
    }
    verify_dtype(self, result_type(self, 0), dtype_info(type->dtype)->component, "the result");
    verify_rule_convert(self);
}

void verify_rule_predicate(verifier_t *self) {
    extent_t extent = alike_operands(self);
    verify_dtype(self, result_type(self, 0), SHOAL_BOOL, "the result");
    verify_result_extent(self, 0, &extent);
}

void verify_rule_convert(verifier_t *self) {
    extent_t extent = verify_extent(operand_type(self, 0));
    verify_result_extent(self, 0, &extent);
}

void verify_rule_complex(verifier_t *self) {
    extent_t extent = alike_operands(self);
    shoal_dtype_t part = operand_type(self, 0)->dtype;
    REQUIRE(self, part == SHOAL_F32 || part == SHOAL_F64, "the parts must be f32 or f64, not %s",
            shoal_dtype_name(part));
    verify_dtype(self, result_type(self, 0), part == SHOAL_F32 ? SHOAL_C64 : SHOAL_C128, "the result");
    verify_result_extent(self, 0, &extent);
}

void verify_rule_compare(verifier_t *self) {
    static const unsigned kinds[] = {KIND_ANY, KIND_FLOAT | KIND_COMPLEX, KIND_FLOAT, KIND_SIGNED,
                                     KIND_UNSIGNED | KIND_BOOL};
    (void)verify_choice(self, "comparison_direction", "EQ NE GE GT LE LT", -1);
    int type = verify_choice(self, "compare_type", "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED", 0);
    verify_kind(self, operand_type(self, 0), kinds[type] | KIND_QUANTIZED, "for this compare_type, an operand");
    verify_rule_predicate(self);
}

void verify_rule_select(verifier_t *self) {
    verify_dtype(self, operand_type(self, 0), SHOAL_BOOL, "the predicate");
    extent_t extent = verify_common_extent(self, 1, 2);
    if (operand_type(self, 0)->rank)
        verify_join(self, &extent, operand_type(self, 0), "a predicate that is not a scalar");
    verify_like_element(self, operand_type(self, 2), operand_type(self, 1), "on_false");
    verify_like_element(self, result_type(self, 0), operand_type(self, 1), "the result");
    verify_result_extent(self, 0, &extent);
}

void verify_rule_clamp(verifier_t *self) {
    extent_t extent = verify_extent(operand_type(self, 1));
    for (size_t i = 0; i < 3; i += 2) {
        verify_like_element(self, operand_type(self, i), operand_type(self, 1), i ? "max" : "min");
        if (operand_type(self, i)->rank)
            verify_join(self, &extent, operand_type(self, i), "a limit that is not a scalar");
    }
    verify_like_element(self, result_type(self, 0), operand_type(self, 1), "the result");
    verify_result_extent(self, 0, &extent);
}

void verify_rule_reduce_precision(verifier_t *self) {
    int64_t exponent = verify_int(self, "exponent_bits"), mantissa = verify_int(self, "mantissa_bits");
    REQUIRE(self, exponent >= 1 && exponent <= INT32_MAX, "exponent_bits must be a positive i32, not %" PRId64,
            exponent);
    REQUIRE(self, mantissa >= 0 && mantissa <= INT32_MAX, "mantissa_bits must be an i32 of 0 or more, not %" PRId64,
            mantissa);
    verify_rule_elementwise(self);
}

void verify_rule_quantize(verifier_t *self) {
    const ir_type_t *from = operand_type(self, 0), *to = result_type(self, 0);
    verify_kind(self, to, KIND_QUANTIZED, "the result");
    shoal_dtype_t expressed = from->quant ? from->quant->expressed : from->dtype;
    REQUIRE(self, to->quant->expressed == expressed, "the result must express %s", shoal_dtype_name(expressed));
    verify_rule_convert(self);
}

void verify_rule_dequantize(verifier_t *self) {
    verify_dtype(self, result_type(self, 0), operand_type(self, 0)->quant->expressed, "the result");
    verify_rule_convert(self);
}

void verify_rule_bitcast(verifier_t *self) {
    const ir_type_t *from = operand_type(self, 0), *to = result_type(self, 0);
    REQUIRE(self, dtype_is_complex(from->dtype) == dtype_is_complex(to->dtype),
            "cannot cast between complex and real types");
    int from_bits = dtype_info(from->dtype)->bits, to_bits = dtype_info(to->dtype)->bits;
    int wide = MAX(from_bits, to_bits), thin = MIN(from_bits, to_bits);
    REQUIRE(self, wide % thin == 0, "%d bits are no whole number of %d-bit elements", wide, thin);
    extent_t extent = verify_extent(from);
    if (to_bits < from_bits)
        verify_append(self, &extent, wide / thin);
    if (to_bits > from_bits) {
        REQUIRE(self, extent.rank && verify_sizes_fit(extent.sizes[extent.rank - 1], wide / thin),
                "the operand's last dimension must have size %d", wide / thin);
        extent.rank--;
    }
    verify_result_extent(self, 0, &extent);
}

void verify_rule_constant(verifier_t *self) {
    const ir_type_t *value = verify_required(self, "value", IR_ATTR_DENSE)->type, *type = result_type(self, 0);
    REQUIRE(self, ir_type_is_static(type), "a constant must have a static shape, not %s", TYPE_TEXT(type));
    if (!type->quant || value->dtype != type->dtype) /* a quantized constant holds its stored values */
        verify_same_element(self, type, value, "the result");
    extent_t extent = verify_extent(value);
    verify_result_extent(self, 0, &extent);
}

void verify_rule_constant_like(verifier_t *self) {
    const ir_attr_t *value = ir_literal(self->op);
    REQUIRE(self, value, "needs the attribute value");
    verify_rule_convert(self);
}

/* Of two sizes that are broadcast together. */
static int64_t broadcast_size(verifier_t *self, int64_t a, int64_t b) {
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    REQUIRE(self, a < 0 || b < 0 || a == b, "sizes %" PRId64 " and %" PRId64 " cannot be broadcast together", a, b);
    return MAX(MAX(a, b), IR_DYNAMIC);
}

/* The element types are checked on the op that it becomes. */
void verify_rule_broadcasting(verifier_t *self) {
    const ir_op_t *op = self->op;
    verify_count(self, op->operand_count, op->kind == OP_CHLO_BROADCAST_SELECT ? 3 : 2, "operands");
    ir_ints_t given = verify_list(self, op->attrs, "broadcast_dimensions");
    extent_t extent = {0};
    for (size_t i = 0; i < op->operand_count; i++)
        while (extent.rank < operand_type(self, i)->rank)
            verify_append(self, &extent, 1);
    (void)verify_axes(self, given, extent.rank, 0, "broadcast_dimensions");
    for (size_t i = 0; i < op->operand_count; i++) {
        const ir_type_t *type = operand_type(self, i);
        bool is_mapped = given.count && type->rank && type->rank < extent.rank;
        if (is_mapped)
            verify_count(self, given.count, type->rank, "broadcast_dimensions");
        for (int d = 0; d < type->rank; d++) {
            int64_t *size = &extent.sizes[is_mapped ? given.items[d] : extent.rank - type->rank + d];
            *size = broadcast_size(self, *size, type->dims[d]);
        }
    }
    verify_result_extent(self, 0, &extent);
}
