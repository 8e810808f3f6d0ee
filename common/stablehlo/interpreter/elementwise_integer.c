/* Elementwise ops on bools and integers. Arithmetic wraps; what the specification leaves open is as XLA has it. */
#include "common/stablehlo/interpreter/elementwise.h"

static uint64_t divide(bool is_signed, uint64_t a, uint64_t b) {
    if (b == 0)
        return UINT64_MAX;
    if (!is_signed)
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t power(bool is_signed, uint64_t base, uint64_t exponent) {
    if (is_signed && (int64_t)exponent < 0 && base != 1 && base != UINT64_MAX)
        return 0;
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1)
            result *= base;
    return result;
}

/* The top bit is the sign, in unsigned types too. */
static uint64_t shift_arithmetic(int bits, uint64_t a, uint64_t b) {
    int64_t extended = (int64_t)(a << (64 - bits)) >> (64 - bits);
    return (uint64_t)(extended >> MIN(b, 63));
}

#define EACH(result) EACH_LANE(uint64_t, bits, bits, result)

void elementwise_integers(const elementwise_t *self, ir_op_kind_t kind, lanes_t *x, const lanes_t *y, size_t count) {
    bool is_signed = self->class == DTYPE_SIGNED;
    uint64_t bits = self->bits, mask = UINT64_MAX >> (64 - bits);
    uint64_t sign = is_signed ? 1ULL << 63 : 0; /* flipping it orders signed values as unsigned ones */
    switch (kind) {
    case OP_ABS: EACH(a & sign ? -a : a);
    case OP_NEGATE: EACH(-a);
    case OP_SIGN: EACH(a & sign ? UINT64_MAX : a != 0);
    case OP_NOT: EACH(a ^ mask);
    case OP_POPCNT: EACH(__builtin_popcountll(a & mask));
    case OP_COUNT_LEADING_ZEROS: EACH(a & mask ? __builtin_clzll(a & mask) - (64 - bits) : bits);
    case OP_ADD: EACH(a + b);
    case OP_SUBTRACT: EACH(a - b);
    case OP_MULTIPLY: EACH(a * b);
    case OP_DIVIDE: EACH(divide(is_signed, a, b));
    case OP_REMAINDER: EACH(a - divide(is_signed, a, b) * b);
    case OP_POWER: EACH(power(is_signed, a, b));
    case OP_AND: EACH(a & b);
    case OP_OR: EACH(a | b);
    case OP_XOR: EACH(a ^ b);
    case OP_MAXIMUM: EACH((a ^ sign) > (b ^ sign) ? a : b);
    case OP_MINIMUM: EACH((a ^ sign) < (b ^ sign) ? a : b);
    case OP_SHIFT_LEFT: EACH(b < bits ? a << b : 0);
    case OP_SHIFT_RIGHT_LOGICAL: EACH(b < bits ? (a & mask) >> b : 0);
    case OP_SHIFT_RIGHT_ARITHMETIC: EACH(shift_arithmetic(self->bits, a, b));
    case OP_COMPARE: EACH(self->true_for & ORDER_OF(a ^ sign, b ^ sign));
    default: break;
    }
}
