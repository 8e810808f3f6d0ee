/* CHLO ops, as StableHLO ones. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/formula.h"
#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/rule.h"
#include "common/tensor/element.h"

static term_t conjugate(ir_builder_t *b, term_t x) {
    return dtype_is_complex(x->type->dtype) ? BINARY(COMPLEX, UNARY(REAL, x), NEG(UNARY(IMAG, x))) : x;
}

static term_t square(ir_builder_t *b, term_t x) {
    if (!dtype_is_complex(x->type->dtype))
        return MUL(x, x);
    term_t re = UNARY(REAL, x), im = UNARY(IMAG, x);
    term_t cancels = BINARY(AND, UNARY(IS_FINITE, re), COMPARE(ABS(re), EQ, ABS(im))); /* even if a sum overflows */
    return BINARY(COMPLEX, UNLESS(cancels, 0, MUL(SUB(re, im), ADD(re, im))), TIMES(MUL(re, im), 2));
}

static term_t tangent(ir_builder_t *b, term_t x) {
    return UNARY(TAN, x);
}

static term_t is_inf(ir_builder_t *b, term_t x) {
    return IS(ABS(x), EQ, INFINITY);
}

static term_t is_pos_inf(ir_builder_t *b, term_t x) {
    return IS(x, EQ, INFINITY);
}

static term_t is_neg_inf(ir_builder_t *b, term_t x) {
    return IS(x, EQ, -INFINITY);
}

/* SHOAL_DTYPE_NONE if there is none. */
static shoal_dtype_t integer_of(dtype_class_t class, int bits) {
    for (shoal_dtype_t dtype = SHOAL_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (dtype_info(dtype)->class == class && dtype_info(dtype)->bits == bits)
            return dtype;
    return SHOAL_DTYPE_NONE;
}

static term_t bitcast(ir_builder_t *b, term_t x, shoal_dtype_t dtype) {
    return ir_build(b, OP_BITCAST_CONVERT, &x, 1, ir_type_with_dtype(b->module, x->type, dtype));
}

/* No integer type has 6 bits, so these step in f32. They have no infinity and no NaN. */
static term_t next_after_of_6_bits(ir_builder_t *b, term_t narrow_x, term_t narrow_y) {
    const dtype_info_t *info = dtype_info(narrow_x->type->dtype);
    term_t x = ir_build_convert(b, narrow_x, SHOAL_F32), y = ir_build_convert(b, narrow_y, SHOAL_F32);
    term_t sign = UNARY(SIGN, SELECT(IS(x, EQ, 0), y, x)), size = ABS(x), grows = COMPARE(MUL(sign, y), GT, size);
    term_t within_step = bitcast(b, SELECT(grows, size, TIMES(size, 0.99)), SHOAL_U32);
    term_t binade = bitcast(b, formula_with(b, OP_AND, within_step, 0x7f800000), SHOAL_F32);
    double least_normal = ldexp(1, 2 - (1 << (info->exponent_bits - 1)));
    term_t ulp = TIMES(formula_with(b, OP_MAXIMUM, binade, least_normal), ldexp(1, -info->mantissa_bits));
    term_t next = MUL(sign, SELECT(grows, ADD(size, ulp), SUB(size, ulp)));
    return ir_build_convert(b, SELECT(COMPARE(x, EQ, y), y, next), narrow_x->type->dtype);
}

/* The codes of floats of one sign are in the order of their magnitudes. */
static term_t next_after(ir_builder_t *b, term_t x, term_t y) {
    shoal_dtype_t dtype = x->type->dtype;
    int width = dtype_info(dtype)->bits;
    if (width == 6)
        return next_after_of_6_bits(b, x, y);
    term_t bits = bitcast(b, x, integer_of(DTYPE_UNSIGNED, width)), one = LIKE(bits, 1), rises = COMPARE(x, LT, y);
    term_t stepped = SELECT(BINARY(XOR, rises, IS(x, GT, 0)), SUB(bits, one), ADD(bits, one));
    term_t least = SELECT(rises, one, ir_build_splat_int(b, bits->type, (int64_t)(1ULL << (width - 1) | 1)));
    term_t next = bitcast(b, SELECT(IS(x, EQ, 0), least, stepped), dtype);
    if (width == 8) /* some of these spend the code of -0 on NaN */
        next = UNLESS(COMPARE(next, NE, next), 0, next);
    term_t unordered = BINARY(OR, COMPARE(x, NE, x), COMPARE(y, NE, y));
    return UNLESS(unordered, NAN, SELECT(COMPARE(x, EQ, y), y, next));
}

static term_t shifted_right(ir_builder_t *b, term_t x, int bits) {
    bool is_signed = dtype_info(x->type->dtype)->class == DTYPE_SIGNED;
    return formula_with(b, is_signed ? OP_SHIFT_RIGHT_ARITHMETIC : OP_SHIFT_RIGHT_LOGICAL, x, bits);
}

/* The high half of the product: in a type twice as wide or, for 64 bits, from the products of halves. */
static term_t multiply_high(ir_builder_t *b, term_t x, term_t y) {
    const dtype_info_t *info = dtype_info(x->type->dtype);
    if (info->bits < 64) {
        shoal_dtype_t wide = integer_of(info->class, 2 * info->bits);
        term_t product = MUL(ir_build_convert(b, x, wide), ir_build_convert(b, y, wide));
        return ir_build_convert(b, shifted_right(b, product, info->bits), x->type->dtype);
    }
    term_t mask = LIKE(x, UINT32_MAX), x_low = BINARY(AND, x, mask), y_low = BINARY(AND, y, mask);
    term_t x_high = shifted_right(b, x, 32), y_high = shifted_right(b, y, 32);
    term_t first = ADD(MUL(x_high, y_low), formula_with(b, OP_SHIFT_RIGHT_LOGICAL, MUL(x_low, y_low), 32));
    term_t second = ADD(MUL(x_low, y_high), BINARY(AND, first, mask));
    return ADD(MUL(x_high, y_high), ADD(shifted_right(b, first, 32), shifted_right(b, second, 32)));
}

typedef enum { IN_OWN_TYPE, IN_SINGLE_AT_LEAST, IN_DOUBLE } precision_t;

typedef struct {
    precision_t precision;
    formula_t *unary;
    term_t (*binary)(ir_builder_t *b, term_t x, term_t y);
} expansion_t;

static const expansion_t expansions[OP_KIND_COUNT] = {
    [OP_CHLO_ACOS] = {IN_DOUBLE, formula_acos, NULL},
    [OP_CHLO_ACOSH] = {IN_DOUBLE, formula_acosh, NULL},
    [OP_CHLO_ASIN] = {IN_DOUBLE, formula_asin, NULL},
    [OP_CHLO_ASINH] = {IN_DOUBLE, formula_asinh, NULL},
    [OP_CHLO_ATAN] = {IN_DOUBLE, formula_atan, NULL},
    [OP_CHLO_ATANH] = {IN_DOUBLE, formula_atanh, NULL},
    [OP_CHLO_BESSEL_I1E] = {IN_DOUBLE, formula_bessel_i1e, NULL},
    [OP_CHLO_CONJ] = {IN_OWN_TYPE, conjugate, NULL},
    [OP_CHLO_COSH] = {IN_SINGLE_AT_LEAST, formula_cosh, NULL},
    [OP_CHLO_DIGAMMA] = {IN_DOUBLE, formula_digamma, NULL},
    [OP_CHLO_ERF] = {IN_SINGLE_AT_LEAST, formula_erf, NULL},
    [OP_CHLO_ERF_INV] = {IN_SINGLE_AT_LEAST, formula_erf_inv, NULL},
    [OP_CHLO_ERFC] = {IN_SINGLE_AT_LEAST, formula_erfc, NULL},
    [OP_CHLO_IS_INF] = {IN_SINGLE_AT_LEAST, is_inf, NULL},
    [OP_CHLO_IS_NEG_INF] = {IN_SINGLE_AT_LEAST, is_neg_inf, NULL},
    [OP_CHLO_IS_POS_INF] = {IN_SINGLE_AT_LEAST, is_pos_inf, NULL},
    [OP_CHLO_LGAMMA] = {IN_DOUBLE, formula_lgamma, NULL},
    [OP_CHLO_MULHI] = {IN_OWN_TYPE, NULL, multiply_high},
    [OP_CHLO_NEXT_AFTER] = {IN_OWN_TYPE, NULL, next_after},
    [OP_CHLO_POLYGAMMA] = {IN_DOUBLE, NULL, formula_polygamma},
    [OP_CHLO_SINH] = {IN_SINGLE_AT_LEAST, formula_sinh, NULL},
    [OP_CHLO_SQUARE] = {IN_OWN_TYPE, square, NULL},
    [OP_CHLO_TAN] = {IN_OWN_TYPE, tangent, NULL},
    [OP_CHLO_ZETA] = {IN_DOUBLE, NULL, formula_zeta},
};

static shoal_dtype_t working_type(shoal_dtype_t dtype, precision_t precision) {
    if (precision == IN_DOUBLE)
        return dtype_is_complex(dtype) ? SHOAL_C128 : SHOAL_F64;
    return precision == IN_SINGLE_AT_LEAST && dtype_info(dtype)->bits < 32 ? SHOAL_F32 : dtype;
}

static shoal_status_t expand(ir_builder_t *b, ir_op_t *op) {
    const expansion_t *expansion = &expansions[op->kind];
    shoal_dtype_t dtype = op->operands[0]->type->dtype;
    dtype = working_type(dtype, expansion->precision);
    term_t x = ir_build_convert(b, op->operands[0], dtype);
    term_t result = expansion->unary ? expansion->unary(b, x)
                                     : expansion->binary(b, x, ir_build_convert(b, op->operands[1], dtype));
    ir_replace(op->results[0], ir_build_convert(b, result, op->results[0]->type->dtype));
    return NULL;
}

static shoal_status_t top_k(ir_builder_t *b, ir_op_t *op) {
    ir_module_t *module = b->module;
    term_t x = op->operands[0];
    const ir_type_t *value = ir_type_tensor(module, x->type->dtype, 0, NULL);
    const ir_type_t *index = ir_type_tensor(module, op->results[1]->type->dtype, 0, NULL);
    ir_region_t *comparator = ir_region_new(module, (const ir_type_t *[]){value, value, index, index}, 4);
    ir_builder_t inside = {.module = module, .region = comparator, .loc = b->loc};
    term_t greater = ir_build_compare(&inside, "GT", comparator->arguments[0], comparator->arguments[1]);
    if (dtype_is_float(value->dtype))
        ir_with_attr(b, greater, "compare_type", ir_attr_enum(module, "stablehlo.comparison_type", "TOTALORDER"));
    ir_build_return(&inside, &greater, 1);
    int axis = x->type->rank - 1;
    const ir_type_t *padded = ir_type_with_dtype(module, lower_padded(b, x)->type, index->dtype);
    int64_t k = ir_dict_int(op->attrs, "k", 0);
    if (k > padded->dims[axis])
        return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "k is past the bound of the last dimension");
    term_t indices = lower_trimmed(b, ir_build_iota(b, padded, axis), x);
    lower_sorted_prefix(b, op, (term_t[]){x, indices}, comparator, axis, k);
    return NULL;
}

/* Reads the part that follows `mark` in "#complex.number<:f32 1.5, 0x7F800000>". Hexadecimal digits are its bits. */
static term_t complex_part(ir_builder_t *b, const ir_type_t *type, const char *text, char mark) {
    const char *start = strchr(text, mark);
    if (!start)
        return NULL;
    start += 1 + strspn(start + 1, " ");
    char *end;
    double value = strtod(start, &end);
    if (strncmp(start, "0x", 2) == 0)
        value = float_decode(type->dtype, strtoull(start, &end, 16));
    return end == start ? NULL : ir_build_splat(b, type, value);
}

/* NULL unless `value` is a number. */
static term_t splat_of(ir_builder_t *b, const ir_type_t *type, const ir_attr_t *value) {
    static const char opening[] = "#complex.number<:";
    if (value->kind == IR_ATTR_FLOAT)
        return ir_build_splat(b, type, value->real);
    if (value->kind == IR_ATTR_INT || value->kind == IR_ATTR_BOOL)
        return ir_build_splat_int(b, type, value->integer);
    if (value->kind != IR_ATTR_OPAQUE || !dtype_is_complex(type->dtype) ||
        strncmp(value->text, opening, strlen(opening)) != 0)
        return NULL;
    type = ir_type_with_dtype(b->module, type, dtype_info(type->dtype)->component);
    term_t re = complex_part(b, type, value->text, ' '), im = complex_part(b, type, value->text, ',');
    return re && im ? BINARY(COMPLEX, re, im) : NULL;
}

static shoal_status_t constant_like(ir_builder_t *b, ir_op_t *op) {
    const ir_type_t *type =
        ir_type_with_dtype(b->module, lower_padded(b, op->operands[0])->type, op->results[0]->type->dtype);
    term_t splat = splat_of(b, type, ir_literal(op));
    if (!splat)
        return ir_op_error(b->module, op, SHOAL_INVALID_ARGUMENT, "its value must be a number of the result's type");
    ir_replace(op->results[0], lower_trimmed(b, splat, op->operands[0]));
    return NULL;
}

static shoal_status_t rule(ir_builder_t *b, ir_op_t *op) {
    if (op->kind == OP_CHLO_CONSTANT)
        op->kind = OP_CONSTANT;
    lower_rule_t *chosen = op->kind == OP_CHLO_TOP_K           ? top_k
                           : op->kind == OP_CHLO_RAGGED_DOT    ? lower_ragged_dot
                           : op->kind == OP_CHLO_CONSTANT_LIKE ? constant_like
                                                               : NULL;
    if (expansions[op->kind].unary || expansions[op->kind].binary)
        chosen = expand;
    /* The rewrite pads these, and lowers them then. */
    bool waits = chosen == expand && op->operands[0]->type->bounds;
    if (!chosen || waits)
        return NULL;
    bool takes_bounds = chosen == top_k || chosen == constant_like;
    TRY(takes_bounds ? lower_needs_bounds(b->module, op) : lower_needs_static(b->module, op));
    return chosen(b, op);
}

shoal_status_t ir_lower_chlo(ir_module_t *module) {
    return lower_apply(module, rule);
}
