#include "worker/device/cpu/jit/assemble.h"

#include <string.h>

#define BYTES(code, ...) text_append(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_i32(text_t *code, int32_t value) {
    text_append(code, &value, sizeof value);
}

/* Memory always takes a SIB byte and a 32-bit offset, which EVEX does not scale. */
static void put_operands(text_t *code, int target, x86_operand_t second) {
    if (!second.is_memory) {
        BYTES(code, 0xc0 | (target & 7) << 3 | (second.number & 7));
        return;
    }
    int index = second.scale ? __builtin_ctz(second.scale) << 6 | (second.index & 7) << 3 : 4 << 3;
    BYTES(code, 0x84 | (target & 7) << 3, index | second.number);
    put_i32(code, second.offset);
}

/* The bit, inverted as the prefixes hold it, moved to `place`. */
static int inverted(int number, int bit, int place) {
    return (~number >> bit & 1) << place;
}

void x86_vector(text_t *code, bool is_avx512, x86_instruction_t at) {
    /* The bit that extends a register to 32 extends the index of a memory operand to 16. */
    int second = at.second.is_memory ? (at.second.index & 8) << 1 : at.second.number;
    int registers = inverted(at.target, 3, 7) | inverted(second, 4, 6) | inverted(second, 3, 5) | (at.opcode >> 8 & 3);
    int source = (at.opcode >> 24) << 7 | (~at.first & 15) << 3 | (at.opcode >> 16 & 3);
    if (is_avx512)
        BYTES(code, 0x62, registers | inverted(at.target, 4, 4), source | 4, 0x40 | inverted(at.first, 4, 3) | at.mask);
    else
        BYTES(code, 0xc4, registers, source | !at.is_128_bits << 2);
    BYTES(code, at.opcode & 0xff);
    put_operands(code, at.target, at.second);
    if (at.has_immediate)
        BYTES(code, at.immediate);
}

void x86_load_pointer(text_t *code, int index) {
    BYTES(code, 0x48, 0x8b, 0x8f); /* mov rcx, [rdi + i32] */
    put_i32(code, index * 8);
}

void x86_prefetch(text_t *code, x86_operand_t memory) {
    BYTES(code, 0x0f, 0x18); /* prefetcht1 */
    put_operands(code, 2, memory);
}

static void jump_if_below(text_t *code, size_t target) {
    BYTES(code, 0x0f, 0x82);
    put_i32(code, (int32_t)target - (int32_t)(code->size + 4));
}

size_t x86_begin_function(text_t *code) {
    BYTES(code, 0xf3, 0x0f, 0x1e, 0xfa); /* endbr64 */
    BYTES(code, 0x55, 0x48, 0x89, 0xe5); /* push rbp; mov rbp, rsp */
    BYTES(code, 0x48, 0x81, 0xec);       /* sub rsp, i32 */
    size_t stack_bytes = code->size;
    put_i32(code, 0);
    BYTES(code, 0x48, 0x83, 0xe4, 0xc0);                         /* and rsp, -64 */
    BYTES(code, 0x31, 0xc0, 0x45, 0x31, 0xc0, 0x45, 0x31, 0xc9); /* xor eax, eax; xor r8d, r8d; xor r9d, r9d */
    return stack_bytes;
}

size_t x86_begin_row(text_t *code, int32_t width) {
    size_t start = code->size;
    BYTES(code, 0x4c, 0x8d, 0x90); /* lea r10, [rax + i32] */
    put_i32(code, width);
    BYTES(code, 0x49, 0x39, 0xf2, 0x4c, 0x0f, 0x47, 0xd6); /* cmp r10, rsi; cmova r10, rsi */
    return start;
}

void x86_end_turn(text_t *code, size_t turn_start, int stride, bool is_in_row) {
    BYTES(code, 0x48, 0x83, 0xc0, stride); /* add rax, stride */
    if (is_in_row)
        BYTES(code, 0x4c, 0x39, 0xd0); /* cmp rax, r10 */
    else
        BYTES(code, 0x48, 0x39, 0xf0); /* cmp rax, rsi */
    jump_if_below(code, turn_start);
}

void x86_end_row(text_t *code, size_t row, int lanes, bool is_chunk) {
    if (!is_chunk)
        BYTES(code, 0x49, 0xff, 0xc0);    /* inc r8 */
    BYTES(code, 0x49, 0x83, 0xc1, lanes); /* add r9, lanes */
    BYTES(code, 0x48, 0x39, 0xf0);        /* cmp rax, rsi */
    jump_if_below(code, row);
}

void x86_end_function(text_t *code, size_t function, int32_t stack_bytes) {
    memcpy(code->data + function, &stack_bytes, sizeof stack_bytes);
    BYTES(code, 0xc5, 0xf8, 0x77, 0xc9, 0xc3); /* vzeroupper; leave; ret */
}
