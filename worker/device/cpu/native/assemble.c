#include "worker/device/cpu/native/assemble.h"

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
    int index = second.scale ? __builtin_ctz(second.scale) << 6 | X86_RAX << 3 : 4 << 3;
    BYTES(code, 0x84 | (target & 7) << 3, index | second.number);
    put_i32(code, second.offset);
}

/* The bit, inverted as the prefixes hold it, moved to `place`. */
static int inverted(int number, int bit, int place) {
    return (~number >> bit & 1) << place;
}

void x86_vector(text_t *code, bool is_avx512, x86_instruction_t at) {
    int second = at.second.is_memory ? 0 : at.second.number;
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

size_t x86_begin_loop(text_t *code) {
    BYTES(code, 0xf3, 0x0f, 0x1e, 0xfa); /* endbr64 */
    BYTES(code, 0x31, 0xc0);             /* xor eax, eax */
    return code->size;
}

void x86_end_loop(text_t *code, size_t body, int step) {
    BYTES(code, 0x48, 0x83, 0xc0, step); /* add rax, step */
    BYTES(code, 0x48, 0x39, 0xf0);       /* cmp rax, rsi */
    BYTES(code, 0x0f, 0x82);             /* jb body */
    put_i32(code, (int32_t)body - (int32_t)(code->size + 4));
    BYTES(code, 0xc5, 0xf8, 0x77, 0xc3); /* vzeroupper; ret */
}
