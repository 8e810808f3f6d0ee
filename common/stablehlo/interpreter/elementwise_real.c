/* Elementwise ops on floats of every width. */
#include <math.h>

#include "common/stablehlo/interpreter/elementwise.h"

/* NaN wins, and -0 is below +0. */
static double maximum(double a, double b) {
    if (a == b)
        return signbit(a) ? b : a;
    return a > b || isnan(a) ? a : b;
}

static double minimum(double a, double b) {
    if (a == b)
        return signbit(a) ? a : b;
    return a < b || isnan(a) ? a : b;
}

/* Orders as IEEE 754's totalOrder does. */
static uint64_t total_key(uint64_t bits) {
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

static double logistic(double a) {
    double small = exp(-fabs(a));
    return (a < 0 ? small : 1) / (1 + small);
}

/* Rounds the mantissa to nearest even, then sends what the exponent cannot hold to infinity or zero. */
static double reduce_precision(const elementwise_t *self, double a) {
    if (isnan(a))
        return self->mantissa_bits > 0 ? a : INFINITY;
    shoal_dtype_t carrier = self->bits >= 16 ? self->dtype : SHOAL_F16; /* an IEEE format that holds the value */
    if (self->dtype == SHOAL_F8E8M0FNU)
        carrier = SHOAL_F32;
    int dropped = dtype_info(carrier)->mantissa_bits - self->mantissa_bits;
    if (dropped > 0) {
        uint64_t bits = float_encode(carrier, a);
        bits += (1ULL << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
        a = float_decode(carrier, bits >> dropped << dropped);
    }
    if (self->exponent_bits >= dtype_info(carrier)->exponent_bits)
        return a;
    int bias = (1 << (self->exponent_bits - 1)) - 1;
    if (fabs(a) >= ldexp(1, bias + 1))
        return copysign(INFINITY, a);
    return fabs(a) < ldexp(1, 1 - bias) ? copysign(0, a) : a;
}

#define EACH(result) EACH_LANE(double, reals, reals, result)

void elementwise_reals(const elementwise_t *self, ir_op_kind_t kind, lanes_t *x, const lanes_t *y, size_t count) {
    switch (kind) {
    case OP_ABS: EACH(fabs(a));
    case OP_NEGATE: EACH(-a);
    case OP_SIGN: EACH(a == 0 || isnan(a) ? a : copysign(1, a));
    case OP_IMAG: EACH(0);
    case OP_CEIL: EACH(ceil(a));
    case OP_FLOOR: EACH(floor(a));
    case OP_ROUND_NEAREST_AFZ: EACH(round(a));
    case OP_ROUND_NEAREST_EVEN: EACH(rint(a));
    case OP_REDUCE_PRECISION: EACH(reduce_precision(self, a));
    case OP_SQRT: EACH(sqrt(a));
    case OP_RSQRT: EACH(1 / sqrt(a));
    case OP_CBRT: EACH(cbrt(a));
    case OP_EXPONENTIAL: EACH(exp(a));
    case OP_EXPONENTIAL_MINUS_ONE: EACH(expm1(a));
    case OP_LOG: EACH(log(a));
    case OP_LOG_PLUS_ONE: EACH(log1p(a));
    case OP_LOGISTIC: EACH(logistic(a));
    case OP_SINE: EACH(sin(a));
    case OP_COSINE: EACH(cos(a));
    case OP_TAN: EACH(tan(a));
    case OP_TANH: EACH(tanh(a));
    case OP_ADD: EACH(a + b);
    case OP_SUBTRACT: EACH(a - b);
    case OP_MULTIPLY: EACH(a * b);
    case OP_DIVIDE: EACH(a / b);
    case OP_REMAINDER: EACH(fmod(a, b));
    case OP_POWER: EACH(pow(a, b));
    case OP_ATAN2: EACH(atan2(a, b));
    case OP_MAXIMUM: EACH(maximum(a, b));
    case OP_MINIMUM: EACH(minimum(a, b));
    case OP_IS_FINITE: EACH_LANE(double, reals, bits, isfinite(a));
    case OP_COMPARE:
        if (self->total_order) {
            EACH_LANE(uint64_t, bits, bits, self->true_for & ORDER_OF(total_key(a), total_key(b)));
        }
        EACH_LANE(double, reals, bits, self->true_for &ORDER_OF(a, b));
    case OP_COMPLEX:
        for (size_t i = count; i-- > 0;) /* backwards, since the results are wider */
            x->numbers[i] = CMPLX(x->reals[i], y->reals[i]);
        break;
    default: break; /* the real part */
    }
}
