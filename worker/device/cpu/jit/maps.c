#include "worker/device/cpu/jit/maps.h"

#include <math.h>

#include "worker/device/cpu/jit/jit.h"

/* A rounder, added to a small number, leaves the nearest integer and a bias in the low bits. The polynomials are those
 * of least relative error on the reduced ranges. */
/* clang-format off */
#define CONSTANTS(BITS, REAL) \
    BITS(ZERO, 0) BITS(BIT_0, 1) BITS(SIXTEEN, 16) BITS(TWENTY_TWO, 22) BITS(MANTISSA_BITS, 23) BITS(LOW_8, 0xff) \
    BITS(LOW_15, 0x7fff) BITS(LOW_16, 0xffff) BITS(HIGH_16, 0xffff0000) BITS(EXPONENT, 0x7f800000) \
    BITS(QUIET, 0x400000) BITS(SIGN, 0x80000000) BITS(MAGNITUDE, 0x7fffffff) REAL(ONE, 1) REAL(TWO, 2) \
    REAL(EXP_LEAST, -104) REAL(EXP_MOST, 89) REAL(EXP_SCALE, M_LOG2E) REAL(EXP_ROUNDER, 0x1.8p23 + 254) \
    REAL(LN2_HIGH, -0x1.62ep-1) REAL(LN2_LOW, 0x1.62ep-1 - M_LN2) \
    REAL(EXP_6, 0x1.6a2352p-10) REAL(EXP_5, 0x1.123a6cp-7) REAL(EXP_4, 0x1.5558f4p-5) REAL(EXP_3, 0x1.55549p-3) \
    REAL(EXP_2, 0x1.fffffcp-2) REAL(EXP_1, 1) REAL(EXP_0, 1) \
    REAL(TANH_MOST, 10) REAL(TANH_SCALE, 2 * M_LOG2E) REAL(TANH_ROUNDER, 0x1.8p23 + 127) REAL(HALF_LN2, -M_LN2 / 2) \
    REAL(TANH_6, 0x1.6bebf2p-4) REAL(TANH_5, 0x1.1227f6p-2) REAL(TANH_4, 0x1.555674p-1) REAL(TANH_3, 0x1.5554bp0) \
    REAL(TANH_2, 0x1.fffffep0) REAL(TANH_1, 2)
#define SIXTEEN_OF(x) {x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x}
#define NAME_OF(name, value) name,
#define BITS_OF(name, value) {.bits = SIXTEEN_OF(value)},
#define REAL_OF(name, value) {.reals = SIXTEEN_OF((float)(value))},
/* clang-format on */

typedef enum { CONSTANTS(NAME_OF, NAME_OF) } constant_t;

static const union {
    _Alignas(64) uint32_t bits[16];
    float reals[16];
} constants[] = {CONSTANTS(BITS_OF, REAL_OF)};

const void *cpu_jit_constants(void) {
    return constants;
}

static bool is_avx512(const cpu_listing_t *self) {
    return self->lanes == 16;
}

static int constant(cpu_listing_t *self, constant_t name) {
    return cpu_listing_value(self, HOME_CONSTANT, name, sizeof *constants);
}

static int op(cpu_listing_t *self, x86_opcode_t opcode, int first, int second) {
    return cpu_listing_compute(self, (cpu_op_t){opcode, .sources = {first, second}});
}

static int with(cpu_listing_t *self, x86_opcode_t opcode, int first, constant_t name) {
    return op(self, opcode, first, constant(self, name));
}

static int multiply_add(cpu_listing_t *self, int a, int b, int c) {
    return cpu_listing_compute(self, (cpu_op_t){X86_ADD_PRODUCT, .sources = {a, b, c}});
}

/* With AVX-512 the mask goes to mask registers and is no value, so it holds only until the next. */
static int make_mask(cpu_listing_t *self, x86_opcode_t opcode, int a, int b, int predicate) {
    cpu_op_t comparison = {opcode, .sources = {a, b}, .has_immediate = opcode == X86_COMPARE, .immediate = predicate};
    if (!is_avx512(self))
        return cpu_listing_compute(self, comparison);
    cpu_listing_add(self, comparison);
    return 0;
}

static int blend(cpu_listing_t *self, int mask, int no, int yes) {
    return cpu_listing_compute(self, (cpu_op_t){mask ? X86_BLEND : X86_BLEND_MASKED, .sources = {no, yes, mask}});
}

static cpu_operand_t compare(cpu_listing_t *self, cpu_fn_t fn, cpu_lane_t lane, int a, int b) {
    cpu_operand_t result = {.is_inverse = lane != LANE_F32 && (fn == FN_NE || fn == FN_LE)};
    if (lane == LANE_F32) {
        static const int predicates[] = {X86_EQ, X86_NE, X86_LT, X86_LE};
        result.mask = make_mask(self, X86_COMPARE, a, b, predicates[fn - FN_EQ]);
    } else if (fn == FN_EQ || fn == FN_NE) {
        result.mask = make_mask(self, X86_EQUAL_I32, a, b, 0);
    } else {
        a = lane == LANE_U32 ? with(self, X86_XOR, a, SIGN) : a;
        b = lane == LANE_U32 ? with(self, X86_XOR, b, SIGN) : b;
        result.mask = make_mask(self, X86_GREATER_I32, result.is_inverse ? a : b, result.is_inverse ? b : a, 0);
    }
    int zero = constant(self, ZERO), one = constant(self, BIT_0);
    result.value = result.is_inverse ? blend(self, result.mask, one, zero) : blend(self, result.mask, zero, one);
    return result;
}

static int choose(cpu_listing_t *self, cpu_operand_t condition, int yes, int no) {
    if (!condition.mask)
        return blend(self, make_mask(self, X86_EQUAL_I32, condition.value, constant(self, ZERO), 0), yes, no);
    return condition.is_inverse ? blend(self, condition.mask, yes, no) : blend(self, condition.mask, no, yes);
}

/* NaN wins, and +0 is above -0. */
static int extremum(cpu_listing_t *self, bool is_max, int a, int b) {
    int one_way = op(self, is_max ? X86_MAX : X86_MIN, a, b), other_way = op(self, is_max ? X86_MAX : X86_MIN, b, a);
    int both = op(self, is_max ? X86_AND : X86_OR, one_way, other_way);
    if (!is_max)
        return both;
    int mask = make_mask(self, X86_COMPARE, a, b, X86_UNORDERED);
    return blend(self, mask, both, op(self, X86_ADD, a, b));
}

static int round_bf16(cpu_listing_t *self, int a) {
    int odd = with(self, X86_AND, with(self, X86_SHR, a, SIXTEEN), BIT_0);
    int rounded = op(self, X86_ADD_I32, with(self, X86_ADD_I32, odd, LOW_15), a);
    int mask = make_mask(self, X86_COMPARE, a, a, X86_UNORDERED);
    return with(self, X86_AND, blend(self, mask, rounded, with(self, X86_OR, a, QUIET)), HIGH_16);
}

static int polynomial(cpu_listing_t *self, int x, constant_t highest, constant_t lowest) {
    int sum = constant(self, highest);
    for (constant_t term = highest + 1; term <= lowest; term++)
        sum = multiply_add(self, x, sum, constant(self, term));
    return sum;
}

/* exp(n ln 2 + r) = exp(r) 2^n. The power is applied in two halves, each of which is a normal number. */
static int exponential(cpu_listing_t *self, int a) {
    int below = op(self, X86_MIN, constant(self, EXP_MOST), a), x = op(self, X86_MAX, constant(self, EXP_LEAST), below);
    int rounder = constant(self, EXP_ROUNDER), biased = multiply_add(self, x, constant(self, EXP_SCALE), rounder);
    int n = op(self, X86_SUB, biased, rounder), coarse = multiply_add(self, n, constant(self, LN2_HIGH), x);
    int power = polynomial(self, multiply_add(self, n, constant(self, LN2_LOW), coarse), EXP_6, EXP_0);
    int half = with(self, X86_AND, with(self, X86_SHL, biased, TWENTY_TWO), EXPONENT);
    int rest = op(self, X86_SUB_I32, with(self, X86_SHL, biased, MANTISSA_BITS), half);
    return op(self, X86_MUL, op(self, X86_MUL, power, half), rest);
}

/* With 2 |x| = n ln 2 + 2 r: tanh |x| = e / (e + 2), where e = exp(2 |x|) - 1 = 2^n (exp(2 r) - 1) + 2^n - 1. */
static int hyperbolic_tangent(cpu_listing_t *self, int a) {
    int size = with(self, X86_AND, a, MAGNITUDE), x = op(self, X86_MIN, constant(self, TANH_MOST), size);
    int rounder = constant(self, TANH_ROUNDER), biased = multiply_add(self, x, constant(self, TANH_SCALE), rounder);
    int n = op(self, X86_SUB, biased, rounder), r = multiply_add(self, n, constant(self, HALF_LN2), x);
    int small = op(self, X86_MUL, polynomial(self, r, TANH_6, TANH_1), r);
    int scale = with(self, X86_SHL, biased, MANTISSA_BITS);
    int e = multiply_add(self, small, scale, with(self, X86_SUB, scale, ONE));
    int quotient = op(self, X86_DIV, e, with(self, X86_ADD, e, TWO));
    return op(self, X86_OR, quotient, with(self, X86_AND, a, SIGN));
}

static cpu_op_t to_f16(int a) {
    return (cpu_op_t){X86_F32_TO_F16, .sources = {a}, .is_reversed = true, .has_immediate = true};
}

void cpu_list_narrow(cpu_listing_t *self, cpu_fn_t fn, int memory, int value) {
    int a = fn == FN_NARROW_BF16 ? with(self, X86_SHR, value, SIXTEEN) : value;
    cpu_op_t store = {fn == FN_NARROW_8 ? X86_NARROW_8 : X86_NARROW_16, .sources = {a}, .is_reversed = true};
    if (fn == FN_NARROW_F16) {
        store = to_f16(a);
    } else if (!is_avx512(self)) {
        a = with(self, X86_AND, a, fn == FN_NARROW_8 ? LOW_8 : LOW_16);
        a = cpu_listing_compute(self, (cpu_op_t){X86_PERMUTE_64, .sources = {0, op(self, X86_PACK_32_TO_16, a, a)},
                                                 .has_immediate = true, .immediate = 0x08});
        a = fn == FN_NARROW_8 ? op(self, X86_PACK_16_TO_8, a, a) : a;
        store = (cpu_op_t){fn == FN_NARROW_8 ? X86_STORE_64 : X86_STORE, .sources = {a}, .is_reversed = true,
                           .is_128_bits = true};
    }
    store.target = memory;
    cpu_listing_add(self, store);
}

/* Maps that are one instruction, by the lanes f32, i32 and u32. */
static const x86_opcode_t simple[FN_COUNT][3] = {
    [FN_ADD] = {X86_ADD, X86_ADD_I32, X86_ADD_I32},
    [FN_SUB] = {X86_SUB, X86_SUB_I32, X86_SUB_I32},
    [FN_MUL] = {X86_MUL, X86_MUL_I32, X86_MUL_I32},
    [FN_MAX] = {X86_NONE, X86_MAX_I32, X86_MAX_U32},
    [FN_MIN] = {X86_NONE, X86_MIN_I32, X86_MIN_U32},
    [FN_AND] = {X86_NONE, X86_AND, X86_AND},
    [FN_OR] = {X86_NONE, X86_OR, X86_OR},
    [FN_XOR] = {X86_NONE, X86_XOR, X86_XOR},
    [FN_DIV] = {[LANE_F32] = X86_DIV},
    [FN_SQRT] = {[LANE_F32] = X86_SQRT},
    [FN_TO_F32] = {[LANE_I32] = X86_I32_TO_F32},
    [FN_SHL] = {[LANE_U32] = X86_SHL},
    [FN_SHR] = {[LANE_U32] = X86_SHR},
    [FN_SAR] = {[LANE_U32] = X86_SAR},
    [FN_WIDEN_I8] = {[LANE_U32] = X86_WIDEN_I8},
    [FN_WIDEN_U8] = {[LANE_U32] = X86_WIDEN_U8},
    [FN_WIDEN_I16] = {[LANE_U32] = X86_WIDEN_I16},
    [FN_WIDEN_U16] = {[LANE_U32] = X86_WIDEN_U16},
    [FN_WIDEN_BF16] = {[LANE_U32] = X86_WIDEN_U16},
    [FN_WIDEN_F16] = {[LANE_U32] = X86_F16_TO_F32},
};

bool cpu_jit_supports(cpu_fn_t fn, cpu_lane_t lane) {
    return lane <= LANE_U32 && (simple[fn][lane] || fn == FN_MAX || fn == FN_MIN || (fn >= FN_EQ && fn <= FN_SELECT) ||
                                fn == FN_EXP || fn == FN_TANH || fn >= FN_ROUND_BF16);
}

static int map_value(cpu_listing_t *self, cpu_fn_t fn, cpu_lane_t lane, const cpu_operand_t *inputs) {
    int a = inputs[0].value, b = inputs[1].value;
    if (simple[fn][lane]) {
        int result = b ? op(self, simple[fn][lane], a, b) : op(self, simple[fn][lane], 0, a);
        return fn == FN_WIDEN_BF16 ? with(self, X86_SHL, result, SIXTEEN) : result;
    }
    switch (fn) {
    case FN_SELECT: return choose(self, inputs[0], b, inputs[2].value);
    case FN_EXP: return exponential(self, a);
    case FN_TANH: return hyperbolic_tangent(self, a);
    case FN_ROUND_BF16: return round_bf16(self, a);
    case FN_ROUND_F16: return op(self, X86_F16_TO_F32, 0, cpu_listing_compute(self, to_f16(a)));
    default: return extremum(self, fn == FN_MAX, a, b);
    }
}

cpu_operand_t cpu_list_map(cpu_listing_t *self, cpu_fn_t fn, cpu_lane_t lane, const cpu_operand_t inputs[3]) {
    if (fn >= FN_EQ && fn <= FN_LE)
        return compare(self, fn, lane, inputs[0].value, inputs[1].value);
    return (cpu_operand_t){.value = map_value(self, fn, lane, inputs)};
}

bool cpu_jit_folds(cpu_fn_t fn, cpu_lane_t lane) {
    return lane == LANE_F32 && (fn == FN_ADD || fn == FN_MAX || fn == FN_MIN);
}

void cpu_list_fold_start(cpu_listing_t *self, cpu_fn_t fn, int sum) {
    cpu_listing_add(self, (cpu_op_t){X86_LOAD, sum, .sources = {0, constant(self, fn == FN_ADD ? ZERO : EXPONENT)}});
}

/* `target` is 0 for a new value. */
static int combine(cpu_listing_t *self, cpu_fn_t fn, int target, int a, int b) {
    cpu_op_t last = {X86_ADD, target, .sources = {a, b}};
    if (fn != FN_ADD)
        last = (cpu_op_t){X86_OR, target, .sources = {op(self, X86_MIN, a, b), op(self, X86_MIN, b, a)}};
    if (!target)
        return cpu_listing_compute(self, last);
    cpu_listing_add(self, last);
    return target;
}

/* A maximum is found as the minimum of the negated values, which takes fewer instructions. */
void cpu_list_fold(cpu_listing_t *self, cpu_fn_t fn, int sum, int value) {
    int banks = self->banks, parts[CPU_MAX_BANKS] = {0};
    value = fn == FN_MAX ? with(self, X86_XOR, value, SIGN) : value;
    for (int bank = 0; bank < banks; bank++)
        parts[bank] = cpu_listing_in_bank(self, value, bank);
    self->banks = 1;
    for (int half = banks / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; i++)
            parts[i] = combine(self, fn, 0, parts[i], parts[i + half]);
    }
    combine(self, fn, sum, sum, parts[0]);
    self->banks = banks;
}

void cpu_list_fold_end(cpu_listing_t *self, cpu_fn_t fn, int sum, int memory) {
    if (fn == FN_MAX)
        cpu_listing_add(self, (cpu_op_t){X86_XOR, sum, .sources = {sum, constant(self, SIGN)}});
    cpu_listing_store(self, memory, sum);
}
