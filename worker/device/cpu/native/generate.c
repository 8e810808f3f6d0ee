/* Turns maps into vector instructions. With AVX-512 each is given twice, on two banks of 16 registers, so that two
 * chains of dependent instructions are under way. */
#include <math.h>

#include "worker/device/cpu/native/assemble.h"
#include "worker/device/cpu/native/native.h"

/* An operand that is in memory is brought to A, B or C. */
enum { A = CPU_NATIVE_REGISTERS, B, C, TEMPORARY, MASK };

/* clang-format off */
#define CONSTANTS(BITS, REAL) \
    BITS(ZERO, 0) BITS(BIT_0, 1) BITS(SIXTEEN, 16) BITS(MANTISSA_BITS, 23) BITS(LOW_8, 0xff) BITS(LOW_15, 0x7fff) \
    BITS(LOW_16, 0xffff) BITS(HIGH_16, 0xffff0000) BITS(HIGH_9, 0xff800000) BITS(QUIET, 0x400000) \
    BITS(SIGN, 0x80000000) BITS(MAGNITUDE, 0x7fffffff) \
    REAL(ONE, 1) REAL(TWO, 2) REAL(EXP_LEAST, -104) REAL(EXP_MOST, 89) REAL(TANH_MOST, 10) REAL(LOG2_E, M_LOG2E) \
    REAL(ROUNDER, 0x1.8p23) REAL(LN2_HIGH, -0x1.62ep-1) REAL(LN2_LOW, 0x1.62ep-1 - M_LN2) \
    REAL(TAYLOR_7, 1 / 5040.0) REAL(TAYLOR_6, 1 / 720.0) REAL(TAYLOR_5, 1 / 120.0) REAL(TAYLOR_4, 1 / 24.0) \
    REAL(TAYLOR_3, 1 / 6.0) REAL(TAYLOR_2, 0.5)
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

typedef struct {
    text_t *code;
    const cpu_loop_t *loop;
    bool is_avx512;
    int *registers; /* by instruction */
    int first;
} generator_t;

const void *cpu_native_constants(void) {
    return constants;
}

static x86_operand_t in_register(int number) {
    return (x86_operand_t){.number = number};
}

static x86_operand_t constant(constant_t name) {
    return (x86_operand_t){true, X86_RDX, .offset = (int32_t)(name * sizeof *constants)};
}

/* The operand holds until the next call. */
static x86_operand_t in_memory(generator_t *self, int value) {
    const cpu_instruction_t *at = &self->loop->instructions[value];
    x86_load_pointer(self->code, value);
    return (x86_operand_t){true, X86_RCX, .scale = at->is_uniform ? 0 : at->element_size};
}

/* `first` is -1 for none. A comparison's target, and a blend's mask, are mask registers with AVX-512. */
static void put(generator_t *self, x86_instruction_t at) {
    bool compares = at.opcode == X86_COMPARE || at.opcode == X86_EQUAL_I32 || at.opcode == X86_GREATER_I32;
    for (int bank = 0; bank <= self->is_avx512; bank++) {
        x86_instruction_t copy = at;
        copy.target = compares && self->is_avx512 ? 1 + bank : at.target + 16 * bank;
        copy.first = at.first < 0 ? 0 : at.first + 16 * bank;
        copy.second.number += at.second.is_memory ? 0 : 16 * bank;
        copy.second.offset += 16 * bank * at.second.scale;
        copy.mask = at.opcode == X86_BLEND_MASKED ? 1 + bank : 0;
        x86_vector(self->code, self->is_avx512, copy);
    }
}

static int op(generator_t *self, x86_opcode_t opcode, int target, int first, x86_operand_t second) {
    put(self, (x86_instruction_t){opcode, target, first, .second = second});
    return target;
}

static void op_with(generator_t *self, x86_opcode_t opcode, int target, int first, x86_operand_t second,
                    int immediate) {
    put(self, (x86_instruction_t){opcode, target, first, second, true, .immediate = immediate});
}

static int load(generator_t *self, int target, constant_t name) {
    return op(self, X86_LOAD, target, -1, constant(name));
}

/* By the last comparison. */
static void blend(generator_t *self, int target, int no, x86_operand_t yes) {
    if (self->is_avx512)
        op(self, X86_BLEND_MASKED, target, no, yes);
    else
        op_with(self, X86_BLEND, target, no, yes, MASK << 4);
}

static void compare(generator_t *self, const cpu_instruction_t *at, int out, int a, int b) {
    bool is_inverse = at->lane != LANE_F32 && (at->fn == FN_NE || at->fn == FN_LE);
    if (at->lane == LANE_F32) {
        static const int predicates[] = {X86_EQ, X86_NE, X86_LT, X86_LE};
        op_with(self, X86_COMPARE, MASK, a, in_register(b), predicates[at->fn - FN_EQ]);
    } else if (at->fn == FN_EQ || at->fn == FN_NE) {
        op(self, X86_EQUAL_I32, MASK, a, in_register(b));
    } else {
        a = at->lane == LANE_U32 ? op(self, X86_XOR, A, a, constant(SIGN)) : a;
        b = at->lane == LANE_U32 ? op(self, X86_XOR, B, b, constant(SIGN)) : b;
        op(self, X86_GREATER_I32, MASK, is_inverse ? a : b, in_register(is_inverse ? b : a));
    }
    blend(self, out, load(self, TEMPORARY, is_inverse ? BIT_0 : ZERO), constant(is_inverse ? ZERO : BIT_0));
}

/* NaN wins, and +0 is above -0. */
static void extremum(generator_t *self, bool is_max, int out, int a, int b) {
    op(self, is_max ? X86_MAX : X86_MIN, TEMPORARY, a, in_register(b));
    op(self, is_max ? X86_MAX : X86_MIN, C, b, in_register(a));
    op(self, is_max ? X86_AND : X86_OR, is_max ? TEMPORARY : out, TEMPORARY, in_register(C));
    if (!is_max)
        return;
    op_with(self, X86_COMPARE, MASK, a, in_register(b), X86_UNORDERED);
    blend(self, out, TEMPORARY, in_register(op(self, X86_ADD, C, a, in_register(b))));
}

static void round_bf16(generator_t *self, int out, int a) {
    op(self, X86_AND, B, op(self, X86_SHR, B, a, constant(SIXTEEN)), constant(BIT_0));
    op(self, X86_ADD_I32, B, op(self, X86_ADD_I32, B, B, constant(LOW_15)), in_register(a));
    op_with(self, X86_COMPARE, MASK, a, in_register(a), X86_UNORDERED);
    blend(self, B, B, in_register(op(self, X86_OR, C, a, constant(QUIET))));
    op(self, X86_AND, out, B, constant(HIGH_16));
}

/* For x in B, with x = n ln 2 + r: leaves exp(r) - 1 in B, and n shifted to the exponent's place in C. */
static void split_exponential(generator_t *self) {
    op(self, X86_ADD_PRODUCT, load(self, C, ROUNDER), B, constant(LOG2_E));
    op(self, X86_SUB, TEMPORARY, C, constant(ROUNDER));
    op(self, X86_ADD_PRODUCT, B, TEMPORARY, constant(LN2_HIGH));
    op(self, X86_ADD_PRODUCT, B, TEMPORARY, constant(LN2_LOW));
    op(self, X86_SHL, C, C, constant(MANTISSA_BITS));
    load(self, TEMPORARY, TAYLOR_7);
    for (constant_t term = TAYLOR_6; term <= TAYLOR_2; term++)
        op(self, X86_SCALE_THEN_ADD, TEMPORARY, B, constant(term));
    op(self, X86_ADD_PRODUCT, B, TEMPORARY, in_register(op(self, X86_MUL, MASK, B, in_register(B))));
}

/* 2^n is applied in two halves, each of which is a normal number. */
static void exponential(generator_t *self, int out, int a) {
    op(self, X86_MIN, B, load(self, B, EXP_MOST), in_register(a));
    op(self, X86_MAX, B, load(self, C, EXP_LEAST), in_register(B));
    split_exponential(self);
    op(self, X86_ADD, B, B, constant(ONE));
    op(self, X86_AND, TEMPORARY, op(self, X86_SAR, TEMPORARY, C, constant(BIT_0)), constant(HIGH_9));
    op(self, X86_SUB_I32, C, C, in_register(TEMPORARY));
    op(self, X86_MUL, B, B, in_register(op(self, X86_ADD_I32, TEMPORARY, TEMPORARY, constant(ONE))));
    op(self, X86_MUL, out, B, in_register(op(self, X86_ADD_I32, C, C, constant(ONE))));
}

/* tanh |x| = e / (e + 2), where e = exp(2 |x|) - 1 = 2^n (exp(r) - 1) + 2^n - 1. */
static void hyperbolic_tangent(generator_t *self, int out, int a) {
    op(self, X86_MIN, B, load(self, C, TANH_MOST), in_register(op(self, X86_AND, B, a, constant(MAGNITUDE))));
    op(self, X86_ADD, B, B, in_register(B));
    split_exponential(self);
    op(self, X86_ADD_I32, C, C, constant(ONE));
    op(self, X86_SCALE_THEN_ADD, B, C, in_register(op(self, X86_SUB, TEMPORARY, C, constant(ONE))));
    op(self, X86_DIV, B, B, in_register(op(self, X86_ADD, C, B, constant(TWO))));
    op(self, X86_OR, out, B, in_register(op(self, X86_AND, C, a, constant(SIGN))));
}

static void store_narrow(generator_t *self, cpu_fn_t fn, int a, x86_operand_t memory) {
    if (fn == FN_NARROW_F16) {
        op_with(self, X86_F32_TO_F16, a, -1, memory, 0);
        return;
    }
    a = fn == FN_NARROW_BF16 ? op(self, X86_SHR, A, a, constant(SIXTEEN)) : a;
    if (self->is_avx512) {
        op(self, fn == FN_NARROW_8 ? X86_NARROW_8 : X86_NARROW_16, a, -1, memory);
        return;
    }
    op(self, X86_AND, A, a, constant(fn == FN_NARROW_8 ? LOW_8 : LOW_16));
    op_with(self, X86_PERMUTE_64, A, -1, in_register(op(self, X86_PACK_32_TO_16, A, A, in_register(A))), 0x08);
    if (fn == FN_NARROW_8)
        op(self, X86_PACK_16_TO_8, A, A, in_register(A));
    put(self, (x86_instruction_t){fn == FN_NARROW_8 ? X86_STORE_64 : X86_STORE, A, -1, memory, .is_128_bits = true});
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

bool cpu_native_supports(cpu_fn_t fn, cpu_lane_t lane) {
    return lane <= LANE_U32 && (simple[fn][lane] || fn == FN_MAX || fn == FN_MIN || (fn >= FN_EQ && fn <= FN_SELECT) ||
                                fn == FN_EXP || fn == FN_TANH || fn >= FN_ROUND_BF16);
}

static x86_operand_t operand(generator_t *self, int value) {
    return value >= self->first ? in_register(self->registers[value - self->first]) : in_memory(self, value);
}

static int fetch(generator_t *self, int value, int temporary) {
    x86_operand_t where = operand(self, value);
    return where.is_memory ? op(self, X86_LOAD, temporary, -1, where) : where.number;
}

/* `out` may be the register of an input, so it is written last. */
static void generate_map(generator_t *self, int index, int out) {
    const cpu_instruction_t *at = &self->loop->instructions[index];
    if (simple[at->fn][at->lane]) {
        int first = at->input_count == 2 ? fetch(self, at->inputs[0], A) : -1;
        op(self, simple[at->fn][at->lane], out, first, operand(self, at->inputs[at->input_count - 1]));
        if (at->fn == FN_WIDEN_BF16)
            op(self, X86_SHL, out, out, constant(SIXTEEN));
        return;
    }
    int a = fetch(self, at->inputs[0], A), b = at->input_count > 1 ? fetch(self, at->inputs[1], B) : a;
    switch (at->fn) {
    case FN_MAX:
    case FN_MIN: extremum(self, at->fn == FN_MAX, out, a, b); break;
    case FN_SELECT:
        op(self, X86_EQUAL_I32, MASK, a, constant(ZERO));
        blend(self, out, b, operand(self, at->inputs[2]));
        break;
    case FN_EXP: exponential(self, out, a); break;
    case FN_TANH: hyperbolic_tangent(self, out, a); break;
    case FN_ROUND_BF16: round_bf16(self, out, a); break;
    case FN_ROUND_F16:
        op_with(self, X86_F32_TO_F16, a, -1, in_register(B), 0);
        op(self, X86_F16_TO_F32, out, -1, in_register(B));
        break;
    default:
        if (at->fn <= FN_LE)
            compare(self, at, out, a, b);
        else
            store_narrow(self, at->fn, a, in_memory(self, index));
    }
}

/* A loop of several runs would otherwise wait for memory in the first and leave it idle in the rest. A pointer that is
 * set after this run is still that of the tile before. */
static void fetch_ahead(generator_t *self, int last) {
    const cpu_loop_t *loop = self->loop;
    for (int i = 0; i < loop->instruction_count; i++) {
        const cpu_instruction_t *at = &loop->instructions[i];
        if (!at->is_fetched_ahead || at->fetched_by != self->first)
            continue;
        x86_operand_t memory = in_memory(self, i);
        memory.offset = (int32_t)(loop->tile_size * at->element_size * (i > last ? 2 : 1));
        for (int done = 0; done < (self->is_avx512 ? 32 : 8) * at->element_size; done += 64, memory.offset += 64)
            x86_prefetch(self->code, memory);
    }
}

size_t cpu_native_generate(cpu_unit_t *unit, const cpu_loop_t *loop, int first, int last) {
    generator_t self = {&unit->code, loop, unit->isa->vector_floats == 16, NEW_ARRAY(int, last - first + 1), first};
    int busy_until[CPU_NATIVE_REGISTERS] = {0};
    size_t start = unit->code.size, body = x86_begin_loop(self.code);
    fetch_ahead(&self, last);
    for (int index = first; index <= last; index++) {
        const cpu_instruction_t *at = &loop->instructions[index];
        int out = 0;
        while (busy_until[out] > index)
            out++;
        busy_until[out] = at->last_native_use;
        generate_map(&self, index, self.registers[index - first] = out);
        if (!at->stays_in_register && at->element_size == 4)
            op(&self, X86_STORE, out, -1, in_memory(&self, index));
    }
    x86_end_loop(self.code, body, self.is_avx512 ? 32 : 8);
    free(self.registers);
    return start;
}
