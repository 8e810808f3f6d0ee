/* Elementwise ops on complex numbers. */
#include <math.h>

#include "common/stablehlo/interpreter/elementwise.h"

/* The textbook product, with each step rounded to the component's type, as XLA computes it. */
static double complex multiply(bool single, double complex a, double complex b) {
    if (!single)
        return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
    float p = (float)creal(a), q = (float)cimag(a), r = (float)creal(b), s = (float)cimag(b);
    return CMPLX(p * r - q * s, p * s + q * r);
}

/* e^x cos y - 1 = expm1(x) cos y - 2 sin²(y/2), which does not cancel near zero. */
static double complex exponential_minus_one(double complex a) {
    double x = creal(a), y = cimag(a), half = sin(y / 2);
    if (!(fabs(x) < 1))
        return cexp(a) - 1;
    return CMPLX(expm1(x) * cos(y) - 2 * half * half, exp(x) * sin(y));
}

static double complex log_plus_one(double complex a) {
    double x = creal(a), y = cimag(a);
    if (!(fabs(x) < 0.5 && fabs(y) < 1))
        return clog(a + 1);
    return CMPLX(log1p(fma(y, y, fma(x, x, 2 * x))) / 2, atan2(y, 1 + x));
}

static double complex power(double complex a, double complex b) {
    if (b == 0 || a == 1)
        return 1;
    return a == 0 && creal(b) > 0 ? 0 : cpow(a, b);
}

static double complex sign(double complex a) {
    if (isnan(creal(a)) || isnan(cimag(a)))
        return CMPLX(NAN, NAN);
    return a == 0 ? 0 : a / cabs(a);
}

static double complex angle(double complex y, double complex x) {
    double complex turned = clog((x + CMPLX(-cimag(y), creal(y))) / csqrt(x * x + y * y));
    return CMPLX(cimag(turned), -creal(turned));
}

/* By real part, then by imaginary part. */
static unsigned order(double complex a, double complex b) {
    return creal(a) == creal(b) ? ORDER_OF(cimag(a), cimag(b)) : ORDER_OF(creal(a), creal(b));
}

#define EACH(result) EACH_LANE(double complex, numbers, numbers, result)

void elementwise_numbers(const elementwise_t *self, ir_op_kind_t kind, lanes_t *x, const lanes_t *y, size_t count) {
    switch (kind) {
    case OP_ABS: EACH_LANE(double complex, numbers, reals, cabs(a));
    case OP_REAL: EACH_LANE(double complex, numbers, reals, creal(a));
    case OP_IMAG: EACH_LANE(double complex, numbers, reals, cimag(a));
    case OP_COMPARE: EACH_LANE(double complex, numbers, bits, self->true_for &order(a, b));
    case OP_NEGATE: EACH(-a);
    case OP_SIGN: EACH(sign(a));
    case OP_SQRT: EACH(csqrt(a));
    case OP_RSQRT: EACH(1 / csqrt(a));
    case OP_CBRT: EACH(cbrt(cabs(a)) * cexp(CMPLX(0, carg(a) / 3)));
    case OP_EXPONENTIAL: EACH(cexp(a));
    case OP_EXPONENTIAL_MINUS_ONE: EACH(exponential_minus_one(a));
    case OP_LOG: EACH(clog(a));
    case OP_LOG_PLUS_ONE: EACH(log_plus_one(a));
    case OP_LOGISTIC: EACH(1 / (1 + cexp(-a)));
    case OP_SINE: EACH(csin(a));
    case OP_COSINE: EACH(ccos(a));
    case OP_TAN: EACH(ctan(a));
    case OP_TANH: EACH(ctanh(a));
    case OP_ADD: EACH(a + b);
    case OP_SUBTRACT: EACH(a - b);
    case OP_MULTIPLY: EACH(multiply(self->dtype == SHOAL_C64, a, b));
    case OP_DIVIDE: EACH(a / b);
    case OP_POWER: EACH(power(a, b));
    case OP_ATAN2: EACH(angle(a, b));
    case OP_MAXIMUM: EACH(order(a, b) == ORDER_LESS ? b : a);
    case OP_MINIMUM: EACH(order(a, b) == ORDER_GREATER ? b : a);
    default: break;
    }
}
