/* The error, gamma, zeta and Bessel functions, as polynomials and series in elementwise ops. */
#include "common/stablehlo/lower/coefficients.h"
#include "common/stablehlo/lower/formula.h"

/* Series are summed term by term until the argument is this large, and asymptotically from there. */
enum { FAR = 10 };

/* B2, B4, .. */
static const double bernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,     5.0 / 66,
                                   -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798, -174611.0 / 330};

static term_t polynomial(ir_builder_t *b, term_t x, const double *coefficients, size_t count) {
    term_t sum = LIKE(x, coefficients[0]);
    for (size_t i = 1; i < count; i++)
        sum = PLUS(MUL(sum, x), coefficients[i]);
    return sum;
}

#define POLYNOMIAL(x, coefficients) polynomial(b, x, coefficients, COUNT_OF(coefficients))

static bool is_single(term_t x) {
    return x->type->dtype == SHOAL_F32;
}

/* For a >= 0. The square is split in two, since exp would magnify its rounding error. */
static term_t erfc_of_magnitude(ir_builder_t *b, term_t a) {
    double centre = is_single(a) ? 2 : 4;
    a = AT_MOST(a, is_single(a) ? 11 : 28);
    term_t q = DIV(PLUS(a, -centre), PLUS(a, centre));
    term_t excess = is_single(a) ? POLYNOMIAL(q, erfc_single) : POLYNOMIAL(q, erfc_double);
    term_t high = TIMES(UNARY(FLOOR, TIMES(a, 256)), 1.0 / 256), exact = MUL(high, high);
    term_t rest = MUL(SUB(a, high), ADD(a, high)), square = ADD(exact, rest), lost = ADD(SUB(exact, square), rest);
    term_t scaled = PLUS(SUB(excess, MUL(lost, PLUS(excess, 1))), 1);
    return MUL(EXP(NEG(square)), DIV(scaled, PLUS(ADD(a, a), 1)));
}

term_t formula_erfc(ir_builder_t *b, term_t x) {
    term_t tail = erfc_of_magnitude(b, ABS(x));
    return SELECT(IS(x, LT, 0), FROM(2, tail), tail);
}

term_t formula_erf(ir_builder_t *b, term_t x) {
    term_t a = ABS(x), square = MUL(a, a), near, tail;
    if (is_single(x)) {
        term_t bounded = AT_MOST(a, 4);
        near = POLYNOMIAL(square, erf_single);
        tail = EXP(MUL(bounded, POLYNOMIAL(PLUS(bounded, -1), erf_tail_single)));
    } else {
        near = POLYNOMIAL(square, erf_double);
        tail = erfc_of_magnitude(b, a);
    }
    return formula_odd(b, x, SELECT(IS(a, LT, 1), ADD(a, MUL(a, near)), FROM(1, tail)));
}

/* After Giles, "Approximating the erfinv function". In f32 the coefficients are his, as XLA's are, so that normal
 * samples agree with XLA's. */
term_t formula_erf_inv(ir_builder_t *b, term_t x) {
    static const double centre[] = {2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087,
                                    -0.00125372503, -0.00417768164, 0.246640727,    1.50140941};
    static const double tail[] = {-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773,
                                  -0.0076224613,   0.00943887047,  1.00167406,    2.83297682};
    term_t w = NEG(LOG1P(NEG(MUL(x, x)))), root = SQRT(w), ratio;
    if (is_single(x)) {
        ratio = SELECT(IS(w, LT, 5), POLYNOMIAL(PLUS(w, -2.5), centre), POLYNOMIAL(PLUS(root, -3), tail));
    } else {
        ratio =
            SELECT(IS(w, LT, 16), POLYNOMIAL(PLUS(root, -3), erf_inv_middle), POLYNOMIAL(PLUS(root, -5), erf_inv_tail));
        ratio = SELECT(IS(w, LT, 6), POLYNOMIAL(PLUS(w, -3), erf_inv_centre), ratio);
    }
    return MUL(x, UNLESS(IS(ABS(x), EQ, 1), INFINITY, ratio));
}

/* The sum over k of B(2k) / (2k) / x^(2k - 2), each term also over 2k - 1 if `integrated`. */
static term_t stirling_series(ir_builder_t *b, term_t x, bool integrated) {
    double coefficients[COUNT_OF(bernoulli)];
    for (size_t k = 1; k <= COUNT_OF(bernoulli); k++)
        coefficients[COUNT_OF(bernoulli) - k] = bernoulli[k - 1] / (double)(2 * k * (integrated ? 2 * k - 1 : 1));
    return POLYNOMIAL(OVER(1, MUL(x, x)), coefficients);
}

/* Below FAR, the recurrence moves the argument to within a half of 2. */
static term_t lgamma_of_magnitude(ir_builder_t *b, term_t a) {
    term_t whole = UNARY(ROUND_NEAREST_AFZ, a), t = SUB(a, whole), product = LIKE(a, 1);
    for (int i = 1; i <= FAR - 2; i++)
        product = MUL(product, UNLESS(IS(whole, LT, i + 2), 1, PLUS(a, -i)));
    term_t below = NEG(ADD(LOG(a), UNLESS(IS(whole, GT, 0), 0, LOG1P(a))));
    term_t near = ADD(MUL(t, POLYNOMIAL(t, lgamma_near_two)), SELECT(IS(whole, LT, 2), below, LOG(product)));
    term_t far =
        ADD(MUL(PLUS(a, -0.5), PLUS(LOG(a), -1)), PLUS(DIV(stirling_series(b, a, true), a), (log(2 * M_PI) - 1) / 2));
    return SELECT(IS(a, LT, FAR), near, far);
}

/* pi x, less the nearest multiple of pi. */
static term_t reduced_angle(ir_builder_t *b, term_t x) {
    return TIMES(SUB(x, UNARY(ROUND_NEAREST_EVEN, x)), M_PI);
}

term_t formula_lgamma(ir_builder_t *b, term_t x) {
    term_t a = ABS(x), direct = lgamma_of_magnitude(b, a);
    term_t sine = TIMES(ABS(UNARY(SINE, reduced_angle(b, a))), M_1_PI);
    term_t reflected = NEG(ADD(ADD(LOG(sine), LOG(a)), direct));
    return UNLESS(IS(a, EQ, INFINITY), INFINITY, SELECT(IS(x, LT, 0), reflected, direct));
}

static term_t is_whole(ir_builder_t *b, term_t x) {
    return COMPARE(x, EQ, UNARY(FLOOR, x));
}

/* 0, -1, -2, .. */
static term_t is_pole(ir_builder_t *b, term_t x) {
    return BINARY(AND, IS(x, LE, 0), is_whole(b, x));
}

term_t formula_digamma(ir_builder_t *b, term_t x) {
    term_t negative = IS(x, LT, 0), a = SELECT(negative, FROM(1, x), x), far = PLUS(a, FAR);
    term_t sum = DIV(PLUS(DIV(stirling_series(b, far, false), far), 0.5), far);
    for (int i = FAR - 1; i >= 0; i--)
        sum = ADD(sum, OVER(1, PLUS(a, i)));
    term_t direct = SUB(LOG(far), sum), reflected = SUB(direct, OVER(M_PI, UNARY(TAN, reduced_angle(b, x))));
    return UNLESS(is_pole(b, x), NAN, SELECT(negative, reflected, direct));
}

static term_t is_even(ir_builder_t *b, term_t x) {
    return is_whole(b, TIMES(x, 0.5));
}

/* Hurwitz's: the sum of (q + i)^-x, by Euler and Maclaurin. */
term_t formula_zeta(ir_builder_t *b, term_t x, term_t q) {
    term_t far = PLUS(q, FAR), power = NEG(x), inverse_square = OVER(1, MUL(far, far)), series = LIKE(x, 0);
    for (int k = COUNT_OF(bernoulli); k > 0; k--) {
        term_t growth =
            MUL(MUL(PLUS(x, 2 * k - 1), PLUS(x, 2 * k)), TIMES(inverse_square, 1.0 / ((2 * k + 1) * (2 * k + 2))));
        series = PLUS(MUL(series, growth), bernoulli[k - 1]);
    }
    term_t last = BINARY(POWER, far, power), correction = TIMES(PLUS(MUL(DIV(x, far), series), 1), 0.5);
    term_t sum =
        ADD(DIV(BINARY(POWER, far, FROM(1, x)), PLUS(x, -1)), UNLESS(IS(last, EQ, 0), 0, MUL(last, correction)));
    for (int i = FAR - 1; i >= 0; i--)
        sum = ADD(sum, BINARY(POWER, PLUS(q, i), power));
    sum = SELECT(is_pole(b, q), UNLESS(is_even(b, x), INFINITY, LIKE(x, NAN)), sum);
    return UNLESS(IS(x, EQ, 1), INFINITY, UNLESS(IS(x, LT, 1), NAN, sum));
}

term_t formula_polygamma(ir_builder_t *b, term_t n, term_t x) {
    term_t order = PLUS(n, 1), size = MUL(EXP(formula_lgamma(b, order)), formula_zeta(b, order, x));
    term_t value = SELECT(IS(n, EQ, 0), formula_digamma(b, x), SELECT(is_even(b, n), NEG(size), size));
    return SELECT(is_pole(b, NEG(n)), value, LIKE(x, NAN));
}

term_t formula_bessel_i1e(ir_builder_t *b, term_t x) {
    double taylor[22]; /* of I1(x) / x, in x^2 */
    taylor[COUNT_OF(taylor) - 1] = 0.5;
    for (size_t k = 1; k < COUNT_OF(taylor); k++)
        taylor[COUNT_OF(taylor) - 1 - k] = taylor[COUNT_OF(taylor) - k] / (double)(4 * k * (k + 1));
    term_t a = ABS(x), near = MUL(MUL(a, POLYNOMIAL(MUL(a, a), taylor)), EXP(NEG(a)));
    term_t far = DIV(POLYNOMIAL(PLUS(OVER(16, a), -1), bessel_i1e_tail), SQRT(a));
    return formula_odd(b, x, SELECT(IS(a, LE, 8), near, far));
}
