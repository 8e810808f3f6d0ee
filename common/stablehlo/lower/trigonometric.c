/* Inverse trigonometric and hyperbolic functions. The complex ones follow Kahan, "Branch cuts for complex elementary
 * functions", so that the sign of a zero picks the side of a cut. */
#include "common/stablehlo/lower/formula.h"

#define RE(z) UNARY(REAL, z)
#define IM(z) UNARY(IMAG, z)
#define COMPLEX(re, im) BINARY(COMPLEX, re, im)

/* Past it, 1 is nothing beside a square. */
#define LARGE 0x1p28

static bool is_complex(term_t x) {
    return dtype_is_complex(x->type->dtype);
}

/* i f(-i z): between a function and its hyperbolic counterpart. */
static term_t turned(ir_builder_t *b, formula_t *function, term_t z) {
    term_t w = function(b, COMPLEX(IM(z), NEG(RE(z))));
    return COMPLEX(NEG(IM(w)), RE(w));
}

/* sqrt(offset + z) and sqrt(1 - z). A complex sum would lose the sign of an imaginary zero. */
static term_t root_above(ir_builder_t *b, term_t z, double offset) {
    return SQRT(COMPLEX(PLUS(RE(z), offset), IM(z)));
}

static term_t root_below(ir_builder_t *b, term_t z) {
    return SQRT(COMPLEX(FROM(1, RE(z)), NEG(IM(z))));
}

/* The imaginary part of conj(p) q. */
static term_t cross(ir_builder_t *b, term_t p, term_t q) {
    return SUB(MUL(RE(p), IM(q)), MUL(IM(p), RE(q)));
}

/* Where Kahan's products would overflow, the functions are their asymptotes. */
static term_t is_far(ir_builder_t *b, term_t z) {
    return IS(ABS(z), GT, LARGE * LARGE);
}

static term_t log_of_twice(ir_builder_t *b, term_t z) {
    return PLUS(RE(LOG(z)), M_LN2);
}

/* 1 or -1, for a zero too. */
static term_t side_of(ir_builder_t *b, term_t x) {
    return UNARY(SIGN, BINARY(ATAN2, x, LIKE(x, -1)));
}

static term_t one_minus_square(ir_builder_t *b, term_t x) {
    return MUL(FROM(1, x), PLUS(x, 1));
}

term_t formula_asin(ir_builder_t *b, term_t x) {
    if (!is_complex(x))
        return BINARY(ATAN2, x, SQRT(one_minus_square(b, x)));
    term_t p = root_below(b, x), q = root_above(b, x, 1);
    term_t re = BINARY(ATAN2, RE(x), SUB(MUL(RE(p), RE(q)), MUL(IM(p), IM(q))));
    term_t far = COMPLEX(BINARY(ATAN2, RE(x), ABS(IM(x))), MUL(side_of(b, IM(x)), log_of_twice(b, x)));
    return SELECT(is_far(b, x), far, COMPLEX(re, formula_asinh(b, cross(b, p, q))));
}

term_t formula_acos(ir_builder_t *b, term_t x) {
    if (!is_complex(x))
        return BINARY(ATAN2, SQRT(one_minus_square(b, x)), x);
    term_t p = root_below(b, x), q = root_above(b, x, 1);
    term_t far = COMPLEX(BINARY(ATAN2, ABS(IM(x)), RE(x)), NEG(MUL(side_of(b, IM(x)), log_of_twice(b, x))));
    return SELECT(is_far(b, x), far, COMPLEX(TIMES(BINARY(ATAN2, RE(p), RE(q)), 2), formula_asinh(b, cross(b, q, p))));
}

term_t formula_atan(ir_builder_t *b, term_t x) {
    return is_complex(x) ? turned(b, formula_atanh, x) : BINARY(ATAN2, x, LIKE(x, 1));
}

term_t formula_asinh(ir_builder_t *b, term_t x) {
    if (is_complex(x))
        return turned(b, formula_asin, x);
    term_t a = ABS(x), square = MUL(a, a);
    term_t usual = LOG1P(ADD(a, DIV(square, PLUS(SQRT(PLUS(square, 1)), 1))));
    return formula_odd(b, x, SELECT(IS(a, GT, LARGE), PLUS(LOG(a), M_LN2), usual));
}

term_t formula_acosh(ir_builder_t *b, term_t x) {
    if (is_complex(x)) {
        term_t p = root_above(b, x, -1), q = root_above(b, x, 1);
        term_t re = formula_asinh(b, ADD(MUL(RE(p), RE(q)), MUL(IM(p), IM(q))));
        term_t far = COMPLEX(log_of_twice(b, x), BINARY(ATAN2, IM(x), RE(x)));
        return SELECT(is_far(b, x), far, COMPLEX(re, TIMES(BINARY(ATAN2, IM(p), RE(q)), 2)));
    }
    term_t excess = PLUS(x, -1), usual = LOG1P(ADD(excess, SQRT(MUL(excess, PLUS(x, 1)))));
    return UNLESS(IS(x, LT, 1), NAN, SELECT(IS(x, GT, LARGE), PLUS(LOG(x), M_LN2), usual));
}

term_t formula_atanh(ir_builder_t *b, term_t x) {
    if (!is_complex(x))
        return TIMES(SUB(LOG1P(x), LOG1P(NEG(x))), 0.5);
    term_t re = RE(x), im = IM(x), a = ABS(re);
    term_t distance = ABS(COMPLEX(FROM(1, a), im)); /* from the nearer pole */
    term_t magnitude = TIMES(LOG1P(TIMES(DIV(DIV(a, distance), distance), 4)), 0.25);
    term_t angle = BINARY(ATAN2, im, TIMES(SUB(one_minus_square(b, a), MUL(im, im)), 0.5));
    term_t half = ABS(COMPLEX(TIMES(re, 0.5), TIMES(im, 0.5))); /* finite if `x` is */
    term_t inverse = SELECT(IS(half, EQ, INFINITY), TIMES(UNARY(SIGN, re), 0), DIV(TIMES(DIV(re, half), 0.25), half));
    term_t far = COMPLEX(inverse, TIMES(side_of(b, im), M_PI_2));
    return SELECT(is_far(b, x), far, COMPLEX(formula_odd(b, re, magnitude), TIMES(angle, 0.5)));
}

/* e^a / 2, which is finite a little longer than e^a is. Rounding the sum costs about |a| ULP, exactly as in XLA. */
static term_t half_exp(ir_builder_t *b, term_t a) {
    return EXP(PLUS(a, -M_LN2));
}

term_t formula_sinh(ir_builder_t *b, term_t x) {
    if (is_complex(x))
        return COMPLEX(MUL(formula_sinh(b, RE(x)), UNARY(COSINE, IM(x))),
                       MUL(formula_cosh(b, RE(x)), UNARY(SINE, IM(x))));
    term_t a = ABS(x), grown = UNARY(EXPONENTIAL_MINUS_ONE, a);
    term_t small = TIMES(ADD(grown, DIV(grown, PLUS(grown, 1))), 0.5);
    return formula_odd(b, x, SELECT(IS(a, LT, 1), small, SUB(half_exp(b, a), half_exp(b, NEG(a)))));
}

term_t formula_cosh(ir_builder_t *b, term_t x) {
    if (is_complex(x))
        return COMPLEX(MUL(formula_cosh(b, RE(x)), UNARY(COSINE, IM(x))),
                       MUL(formula_sinh(b, RE(x)), UNARY(SINE, IM(x))));
    return formula_with(b, OP_MAXIMUM, ADD(half_exp(b, x), half_exp(b, NEG(x))), 1);
}
