/* Encodes the x86-64 vector instructions that JIT-compiled loops use, for AVX2 (VEX) or AVX-512 (EVEX). */
#pragma once

#include "common/base/text.h"

/* prefix << 16 | opcode map << 8 | opcode, as the manuals list them. */
typedef enum {
    X86_NONE = 0,
    X86_LOAD = 0x00110,
    X86_STORE = 0x00111,
    X86_SQRT = 0x00151,
    X86_AND = 0x00154,
    X86_OR = 0x00156,
    X86_XOR = 0x00157,
    X86_ADD = 0x00158,
    X86_MUL = 0x00159,
    X86_I32_TO_F32 = 0x0015b,
    X86_SUB = 0x0015c,
    X86_MIN = 0x0015d, /* both give their second source if either is NaN */
    X86_DIV = 0x0015e,
    X86_MAX = 0x0015f,
    X86_COMPARE = 0x001c2,
    X86_GREATER_I32 = 0x10166,
    X86_PACK_16_TO_8 = 0x10167,
    X86_EQUAL_I32 = 0x10176,
    X86_STORE_64 = 0x101d6,
    X86_SUB_I32 = 0x101fa,
    X86_ADD_I32 = 0x101fe,
    X86_F16_TO_F32 = 0x10213,
    X86_BROADCAST = 0x10218,
    X86_WIDEN_I8 = 0x10221,
    X86_WIDEN_I16 = 0x10223,
    X86_PACK_32_TO_16 = 0x1022b,
    X86_WIDEN_U8 = 0x10231,
    X86_WIDEN_U16 = 0x10233,
    X86_MIN_I32 = 0x10239,
    X86_MIN_U32 = 0x1023b,
    X86_MAX_I32 = 0x1023d,
    X86_MAX_U32 = 0x1023f,
    X86_MUL_I32 = 0x10240,
    X86_SHR = 0x10245,
    X86_SAR = 0x10246,
    X86_SHL = 0x10247,
    X86_BLEND_MASKED = 0x10265,
    X86_SCALE_THEN_ADD = 0x102a8, /* target = first * target + second */
    X86_ADD_PRODUCT = 0x102b8,    /* target += first * second */
    X86_PERMUTE_64 = 0x1010300,   /* the top bit is W */
    X86_F32_TO_F16 = 0x1031d,
    X86_BLEND = 0x1034a,
    X86_NARROW_8 = 0x20231,
    X86_NARROW_16 = 0x20233,
} x86_opcode_t;

/* Predicates of X86_COMPARE. */
enum { X86_EQ = 0, X86_LT = 1, X86_LE = 2, X86_UNORDERED = 3, X86_NE = 4 };

/* The general registers of a loop. */
enum {
    X86_ELEMENT = 0,   /* rax: the index of the first element of this turn */
    X86_POINTER = 1,   /* rcx: see x86_load_pointer */
    X86_CONSTANTS = 2, /* rdx: the third argument */
    X86_STACK = 4,
    X86_ROW = 8,       /* r8: the index of the row */
    X86_ROW_LANES = 9, /* r9: that times the lanes of a vector */
};

/* A vector register, or memory at base + index * scale + offset. */
typedef struct {
    bool is_memory;
    int number;       /* of the register or the base */
    int index, scale; /* the scale is 0 for no index */
    int32_t offset;
} x86_operand_t;

typedef struct {
    x86_opcode_t opcode;
    int target, first; /* `first` is 0 where the instruction has none; a store's `target` is its source */
    x86_operand_t second;
    bool has_immediate, is_128_bits;
    int immediate, mask;
} x86_instruction_t;

void x86_vector(text_t *code, bool is_avx512, x86_instruction_t at);
/* rcx = ((char **)rdi)[index] */
void x86_load_pointer(text_t *code, int index);
/* Into the second cache. */
void x86_prefetch(text_t *code, x86_operand_t memory);

/* A function (rdi, rsi, rdx) is these calls in this order, with its own code between them. It loops over rsi elements;
 * without the calls for rows they are one row. Each `begin` returns what its `end` needs. The same calls cut a lone
 * row into chunks, of which the last may be short; X86_ROW then stays 0 while X86_ROW_LANES goes on. */
size_t x86_begin_function(text_t *code);
size_t x86_begin_row(text_t *code, int32_t width);
void x86_end_turn(text_t *code, size_t turn_start, int stride, bool is_in_row);
void x86_end_row(text_t *code, size_t row, int lanes, bool is_chunk);
/* The stack has that many bytes from X86_STACK on, aligned to 64. */
void x86_end_function(text_t *code, size_t function, int32_t stack_bytes);
