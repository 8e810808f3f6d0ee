/* Elementwise ops, as maps on lanes. A result in a narrow type is rounded or wrapped after every op. */
#include <math.h>

#include "common/stablehlo/ir/op_attrs.h"
#include "worker/device/cpu/lower/lower.h"

static cpu_lane_t lane_of(cpu_view_t view) {
    return view.node ? cpu_lane_of(view.node->dtype) : LANE_COUNT;
}

static bool is_float(cpu_lane_t lane) {
    return lane == LANE_F32 || lane == LANE_F64;
}

static cpu_lane_t unsigned_lane(cpu_lane_t lane) {
    return lane == LANE_COUNT ? lane : lane < LANE_F64 ? LANE_U32 : LANE_U64;
}

/* The same bits in the lane, under another type. */
static cpu_view_t retype(cpu_graph_t *graph, cpu_view_t view, shoal_dtype_t dtype) {
    if (!view.node || view.node->dtype == dtype)
        return view;
    return cpu_map(graph, FN_MOVE, unsigned_lane(lane_of(view)), dtype, 1, &view);
}

cpu_view_t cpu_widen(cpu_graph_t *graph, cpu_view_t view) {
    return lane_of(view) == LANE_COUNT ? CPU_NO_VIEW : retype(graph, view, cpu_lane_dtype(lane_of(view)));
}

static cpu_view_t unary(cpu_graph_t *graph, cpu_fn_t fn, cpu_view_t a) {
    return a.node ? cpu_map(graph, fn, lane_of(a), cpu_lane_dtype(lane_of(a)), 1, &a) : a;
}

/* On the bits of the lanes, whatever they hold. */
static cpu_view_t bitwise(cpu_graph_t *graph, cpu_fn_t fn, shoal_dtype_t dtype, cpu_view_t a, cpu_view_t b) {
    return cpu_map(graph, fn, unsigned_lane(lane_of(a)), dtype, 2, (cpu_view_t[]){a, b});
}

static cpu_view_t with_bits(cpu_graph_t *graph, cpu_fn_t fn, shoal_dtype_t dtype, cpu_view_t a, uint64_t bits) {
    if (!a.node)
        return a;
    return bitwise(graph, fn, dtype, a, cpu_integer(graph, cpu_lane_dtype(unsigned_lane(lane_of(a))), (int64_t)bits));
}

cpu_view_t cpu_binary(cpu_graph_t *graph, cpu_fn_t fn, cpu_view_t a, cpu_view_t b) {
    cpu_lane_t lane = lane_of(a);
    if (lane == LANE_COUNT)
        return CPU_NO_VIEW;
    return cpu_map(graph, fn, lane, fn >= FN_EQ && fn <= FN_LE ? SHOAL_BOOL : cpu_lane_dtype(lane), 2,
                   (cpu_view_t[]){a, b});
}

cpu_view_t cpu_select(cpu_graph_t *graph, cpu_view_t condition, cpu_view_t yes, cpu_view_t no) {
    if (!yes.node)
        return yes;
    return cpu_map(graph, FN_SELECT, unsigned_lane(lane_of(yes)), yes.node->dtype, 3,
                   (cpu_view_t[]){condition, yes, no});
}

/* A constant in the lane of `like`. */
static cpu_view_t number(cpu_graph_t *graph, cpu_view_t like, double value) {
    return like.node ? cpu_real(graph, cpu_lane_dtype(lane_of(like)), value) : like;
}

static uint64_t low_bits(int count) {
    return count == 64 ? UINT64_MAX : (1ULL << count) - 1;
}

static uint64_t sign_bit(cpu_view_t view) {
    return 1ULL << (8 * cpu_lane_size(lane_of(view)) - 1);
}

/* Keeps the low `bits` of a 32-bit lane, and fills the rest with their sign or with zeros. */
static cpu_view_t extend(cpu_graph_t *graph, cpu_view_t view, int bits, bool is_signed, shoal_dtype_t dtype) {
    if (bits >= 32)
        return retype(graph, view, dtype);
    if (!is_signed)
        return with_bits(graph, FN_AND, dtype, view, low_bits(bits));
    return with_bits(graph, FN_SAR, dtype, with_bits(graph, FN_SHL, SHOAL_U32, view, 32 - bits), 32 - bits);
}

/* From any value of the type's lane to one of the type. */
static cpu_view_t narrow(cpu_graph_t *graph, cpu_view_t view, shoal_dtype_t dtype) {
    if (dtype == SHOAL_BF16 || dtype == SHOAL_F16)
        return cpu_map(graph, dtype == SHOAL_BF16 ? FN_ROUND_BF16 : FN_ROUND_F16, LANE_U32, dtype, 1, &view);
    return extend(graph, view, dtype_info(dtype)->bits, dtype_info(dtype)->class == DTYPE_SIGNED, dtype);
}

cpu_view_t cpu_convert(cpu_graph_t *graph, cpu_view_t view, shoal_dtype_t dtype) {
    if (!view.node || view.node->dtype == dtype)
        return view;
    cpu_lane_t from = lane_of(view), to = cpu_lane_of(dtype);
    const dtype_info_t *info = dtype_info(dtype);
    /* From 64 bits to a half by way of f32 would round twice. */
    if (from == LANE_COUNT || to == LANE_COUNT || (from >= LANE_F64 && to == LANE_F32 && dtype != SHOAL_F32))
        return CPU_NO_VIEW;
    if (dtype == SHOAL_BOOL)
        return cpu_binary(graph, FN_NE, view, number(graph, view, 0));
    bool is_exact = view.node->dtype == SHOAL_BOOL;
    bool keeps_bits = from == to || (!is_float(from) && !is_float(to) && unsigned_lane(from) == unsigned_lane(to));
    if (!keeps_bits)
        view = cpu_map(graph, FN_TO_F32 + to, is_exact ? LANE_I32 : from, cpu_lane_dtype(to), 1, &view);
    if (is_float(from) && !is_float(to) && info->bits < 32) {
        int value_bits = info->bits - (to == LANE_I32);
        view = cpu_binary(graph, FN_MIN, view, number(graph, view, (double)low_bits(value_bits)));
        view = cpu_binary(graph, FN_MAX, view, number(graph, view, to == LANE_I32 ? -(double)(1U << value_bits) : 0));
        is_exact = true;
    }
    return is_exact ? retype(graph, view, dtype) : narrow(graph, view, dtype);
}

/* An integer that sorts as the float does in the total order. */
static cpu_view_t order_key(cpu_graph_t *graph, cpu_view_t view) {
    shoal_dtype_t dtype = lane_of(view) == LANE_F32 ? SHOAL_I32 : SHOAL_I64;
    cpu_view_t flip = with_bits(graph, FN_SHR, dtype, with_bits(graph, FN_SAR, dtype, view, 63), 1);
    return bitwise(graph, FN_XOR, dtype, view, flip);
}

static cpu_view_t lower_compare(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t a, cpu_view_t b) {
    const char *direction = ir_dict_text(op->attrs, "comparison_direction", "EQ");
    if (is_float(lane_of(a)) && strcmp(ir_dict_text(op->attrs, "compare_type", ""), "TOTALORDER") == 0) {
        a = order_key(graph, a);
        b = order_key(graph, b);
    }
    cpu_fn_t fn = direction[0] == 'E' ? FN_EQ : direction[0] == 'N' ? FN_NE : direction[1] == 'T' ? FN_LT : FN_LE;
    return direction[0] == 'G' ? cpu_binary(graph, fn, b, a) : cpu_binary(graph, fn, a, b);
}

static cpu_view_t lower_reduce_precision(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t a) {
    const dtype_info_t *info = dtype_info(a.node->dtype);
    int64_t exponent = ir_dict_int(op->attrs, "exponent_bits", 0),
            mantissa = ir_dict_int(op->attrs, "mantissa_bits", 0);
    if (exponent >= info->exponent_bits && mantissa >= info->mantissa_bits)
        return a;
    if (a.node->dtype == SHOAL_F32 && exponent == 8 && mantissa == 7)
        return cpu_widen(graph, narrow(graph, a, SHOAL_BF16));
    return CPU_NO_VIEW;
}

/* Ops on floats that are not one function of the table. */
static cpu_view_t lower_float(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t a) {
    shoal_dtype_t dtype = a.node->dtype, wide = cpu_lane_dtype(lane_of(a));
    cpu_view_t one = number(graph, a, 1), size = with_bits(graph, FN_AND, dtype, a, sign_bit(a) - 1);
    switch (op->kind) {
    case OP_ABS: return size;
    case OP_NEGATE: return with_bits(graph, FN_XOR, dtype, a, sign_bit(a));
    case OP_IS_FINITE: return cpu_binary(graph, FN_LT, size, number(graph, a, INFINITY));
    case OP_RSQRT: return narrow(graph, cpu_binary(graph, FN_DIV, one, unary(graph, FN_SQRT, a)), dtype);
    case OP_SIGN:
        return cpu_select(graph, cpu_binary(graph, FN_LT, number(graph, a, 0), size),
                          bitwise(graph, FN_OR, dtype, with_bits(graph, FN_AND, wide, a, sign_bit(a)), one), a);
    case OP_LOGISTIC: {
        cpu_view_t decay = unary(graph, FN_EXP, with_bits(graph, FN_XOR, wide, a, sign_bit(a)));
        return narrow(graph, cpu_binary(graph, FN_DIV, one, cpu_binary(graph, FN_ADD, decay, one)), dtype);
    }
    case OP_REDUCE_PRECISION: return lower_reduce_precision(graph, op, a);
    case OP_REAL: return a;
    default: return CPU_NO_VIEW;
    }
}

/* By squaring. A negative exponent gives 0 unless the base is 1 or -1. */
static cpu_view_t integer_power(cpu_graph_t *graph, cpu_view_t base, cpu_view_t exponent) {
    shoal_dtype_t dtype = base.node->dtype, wide = cpu_lane_dtype(lane_of(base));
    cpu_view_t zero = number(graph, base, 0), one = number(graph, base, 1), result = one, square = base;
    for (int bit = 0; bit < dtype_info(dtype)->bits; bit++) {
        cpu_view_t is_set = cpu_binary(graph, FN_NE, with_bits(graph, FN_AND, wide, exponent, 1ULL << bit), zero);
        result = cpu_select(graph, is_set, cpu_binary(graph, FN_MUL, result, square), result);
        square = cpu_binary(graph, FN_MUL, square, square);
    }
    if (dtype_info(dtype)->class == DTYPE_SIGNED) {
        cpu_view_t is_unit = bitwise(graph, FN_OR, SHOAL_BOOL, cpu_binary(graph, FN_EQ, base, one),
                                     cpu_binary(graph, FN_EQ, base, number(graph, base, -1)));
        result = cpu_select(graph, cpu_binary(graph, FN_LT, exponent, zero), cpu_select(graph, is_unit, result, zero),
                            result);
    }
    return narrow(graph, result, dtype);
}

/* Ops on integers and bools that are not one function of the table. */
static cpu_view_t lower_integer(cpu_graph_t *graph, const ir_op_t *op, const cpu_view_t *in) {
    cpu_view_t a = in[0], zero = number(graph, a, 0);
    shoal_dtype_t dtype = a.node->dtype, raw = cpu_lane_dtype(unsigned_lane(lane_of(a)));
    int bits = dtype_info(dtype)->bits;
    bool is_signed = dtype_info(dtype)->class == DTYPE_SIGNED;
    cpu_view_t plain = is_signed && bits < 32 ? extend(graph, a, bits, false, raw) : a, result;
    switch (op->kind) {
    case OP_NOT: return with_bits(graph, FN_XOR, dtype, a, is_signed ? UINT64_MAX : low_bits(bits));
    case OP_POWER: return integer_power(graph, a, in[1]);
    case OP_NEGATE: result = cpu_binary(graph, FN_SUB, zero, a); break;
    case OP_ABS: result = is_signed ? cpu_binary(graph, FN_MAX, a, cpu_binary(graph, FN_SUB, zero, a)) : a; break;
    case OP_SIGN:
        result = cpu_binary(graph, FN_MAX, cpu_binary(graph, FN_MIN, a, number(graph, a, 1)), number(graph, a, -1));
        break;
    case OP_SHIFT_LEFT: result = bitwise(graph, FN_SHL, raw, a, in[1]); break;
    case OP_SHIFT_RIGHT_LOGICAL: result = bitwise(graph, FN_SHR, raw, plain, in[1]); break;
    case OP_SHIFT_RIGHT_ARITHMETIC:
        result = bitwise(graph, FN_SAR, raw, extend(graph, a, bits, true, raw), in[1]);
        break;
    case OP_POPCNT: result = unary(graph, FN_POPCNT, retype(graph, plain, raw)); break;
    case OP_COUNT_LEADING_ZEROS:
        result = with_bits(graph, FN_SUB, raw, unary(graph, FN_CLZ, retype(graph, plain, raw)), MAX(32 - bits, 0));
        break;
    default: return CPU_NO_VIEW;
    }
    return narrow(graph, result, dtype);
}

static const struct {
    ir_op_kind_t op;
    cpu_fn_t fn, on_bools;
    bool is_exact; /* gives a value of the operands' type without rounding or wrapping */
} functions[] = {
    {OP_ADD, FN_ADD, FN_OR, false},
    {OP_MULTIPLY, FN_MUL, FN_AND, false},
    {OP_MAXIMUM, FN_MAX, FN_OR, true},
    {OP_MINIMUM, FN_MIN, FN_AND, true},
    {OP_AND, FN_AND, FN_AND, true},
    {OP_OR, FN_OR, FN_OR, true},
    {OP_XOR, FN_XOR, FN_XOR, true},
    {OP_FLOOR, FN_FLOOR, .is_exact = true},
    {OP_CEIL, FN_CEIL, .is_exact = true},
    {OP_ROUND_NEAREST_AFZ, FN_ROUND, .is_exact = true},
    {OP_ROUND_NEAREST_EVEN, FN_RINT, .is_exact = true},
    {OP_SUBTRACT, .fn = FN_SUB},
    {OP_DIVIDE, .fn = FN_DIV},
    {OP_REMAINDER, .fn = FN_REM},
    {OP_POWER, .fn = FN_POW},
    {OP_ATAN2, .fn = FN_ATAN2},
    {OP_SQRT, .fn = FN_SQRT},
    {OP_CBRT, .fn = FN_CBRT},
    {OP_EXPONENTIAL, .fn = FN_EXP},
    {OP_EXPONENTIAL_MINUS_ONE, .fn = FN_EXPM1},
    {OP_LOG, .fn = FN_LOG},
    {OP_LOG_PLUS_ONE, .fn = FN_LOG1P},
    {OP_TANH, .fn = FN_TANH},
    {OP_SINE, .fn = FN_SIN},
    {OP_COSINE, .fn = FN_COS},
    {OP_TAN, .fn = FN_TAN},
};

/* FN_COUNT if the op is not in the table, or not for this type. */
static cpu_fn_t find_function(const cpu_isa_t *isa, ir_op_kind_t kind, shoal_dtype_t dtype, bool *out_is_exact) {
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (functions[i].op != kind || (isa && !isa->map[functions[i].fn][cpu_lane_of(dtype)]))
            continue;
        *out_is_exact = functions[i].is_exact || dtype == SHOAL_BOOL;
        return dtype == SHOAL_BOOL ? functions[i].on_bools : functions[i].fn;
    }
    return FN_COUNT;
}

cpu_fn_t cpu_body_fold(const ir_region_t *body) {
    if (body->argument_count != 2)
        return FN_COUNT;
    const ir_value_t *result = body->last->operands[0], *a = body->arguments[0], *b = body->arguments[1];
    const ir_op_t *op = result->op;
    if (result == b)
        return FN_MOVE;
    if (!op || op->operand_count != 2 ||
        !((op->operands[0] == a && op->operands[1] == b) || (op->operands[0] == b && op->operands[1] == a)))
        return FN_COUNT;
    bool is_exact;
    cpu_fn_t fn = find_function(NULL, op->kind, result->type->dtype, &is_exact);
    return fn < FN_FOLD_COUNT ? fn : FN_COUNT;
}

static cpu_view_t lower_op(cpu_graph_t *graph, const ir_op_t *op, const cpu_view_t *in) {
    shoal_dtype_t dtype = op->results[0]->type->dtype;
    cpu_lane_t lane = lane_of(in[0]);
    switch (op->kind) {
    case OP_CONVERT: return cpu_convert(graph, in[0], dtype);
    case OP_COMPARE: return lower_compare(graph, op, in[0], in[1]);
    case OP_SELECT: return cpu_select(graph, in[0], in[1], in[2]);
    case OP_CLAMP:
        return retype(graph, cpu_binary(graph, FN_MIN, cpu_binary(graph, FN_MAX, in[1], in[0]), in[2]), dtype);
    default: break;
    }
    bool is_exact;
    cpu_fn_t fn = find_function(graph->unit->isa, op->kind, dtype, &is_exact);
    if (fn == FN_COUNT)
        return is_float(lane) ? lower_float(graph, op, in[0]) : lower_integer(graph, op, in);
    cpu_view_t result = cpu_map(graph, fn, lane, is_exact ? dtype : cpu_lane_dtype(lane), (int)op->operand_count, in);
    return is_exact ? result : narrow(graph, result, dtype);
}

void cpu_lower_elementwise(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    bool has_lanes = cpu_lane_of(op->results[0]->type->dtype) != LANE_COUNT;
    for (size_t i = 0; i < op->operand_count; i++)
        has_lanes &= lane_of(in[i]) != LANE_COUNT;
    if (has_lanes)
        *out = lower_op(self->graph, op, in);
}

void cpu_lower_bitcast(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    cpu_graph_t *graph = self->graph;
    shoal_dtype_t from = in->node->dtype, to = op->results[0]->type->dtype;
    int bits = dtype_info(from)->bits;
    if (bits != dtype_info(to)->bits || cpu_lane_of(from) == LANE_COUNT || cpu_lane_of(to) == LANE_COUNT)
        return;
    if (from == to || bits >= 32)
        *out = retype(graph, *in, to);
    else if (from == SHOAL_BF16 && to != SHOAL_F16)
        *out = with_bits(graph, to == SHOAL_I16 ? FN_SAR : FN_SHR, to, *in, 16);
    else if (to == SHOAL_BF16 && from != SHOAL_F16)
        *out = with_bits(graph, FN_SHL, to, *in, 16);
    else if (dtype_is_integer(from) && dtype_is_integer(to))
        *out = narrow(graph, *in, to);
}

void cpu_lower_iota(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    (void)in;
    const ir_type_t *type = op->results[0]->type;
    int axis = (int)ir_iota_dimension(op);
    bool is_wide = type->dims[axis] > INT32_MAX || type->dtype == SHOAL_I64 || type->dtype == SHOAL_U64;
    *out = cpu_convert(
        self->graph, cpu_iota(self->graph, is_wide ? SHOAL_I64 : SHOAL_I32, type->rank, type->dims, axis), type->dtype);
}
