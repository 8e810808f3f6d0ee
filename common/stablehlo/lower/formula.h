/* Elementwise formulas in short. Each macro builds with the builder `b` of the function that uses it. */
#pragma once

#include <math.h>

#include "common/stablehlo/ir/build.h"

typedef ir_value_t *term_t;

/* A constant with the type of `like`. */
#define LIKE(like, value) ir_build_splat(b, (like)->type, value)

#define UNARY(kind, x) ir_build_unary(b, OP_##kind, x)
#define BINARY(kind, x, y) ir_build_binary(b, OP_##kind, x, y)
#define ABS(x) UNARY(ABS, x)
#define NEG(x) UNARY(NEGATE, x)
#define EXP(x) UNARY(EXPONENTIAL, x)
#define LOG(x) UNARY(LOG, x)
#define LOG1P(x) UNARY(LOG_PLUS_ONE, x)
#define SQRT(x) UNARY(SQRT, x)
#define ADD(x, y) BINARY(ADD, x, y)
#define SUB(x, y) BINARY(SUBTRACT, x, y)
#define MUL(x, y) BINARY(MULTIPLY, x, y)
#define DIV(x, y) BINARY(DIVIDE, x, y)
#define COMPARE(x, direction, y) ir_build_compare(b, #direction, x, y)
#define SELECT(predicate, x, y) ir_build_select(b, predicate, x, y)

/* With a plain number for one operand. */
#define PLUS(x, value) formula_with(b, OP_ADD, x, value)
#define TIMES(x, value) formula_with(b, OP_MULTIPLY, x, value)
#define AT_MOST(x, value) formula_with(b, OP_MINIMUM, x, value)
#define FROM(value, x) formula_onto(b, OP_SUBTRACT, value, x)
#define OVER(value, x) formula_onto(b, OP_DIVIDE, value, x)
#define IS(x, direction, value) formula_compare(b, x, #direction, value)
#define UNLESS(predicate, value, otherwise) formula_unless(b, predicate, value, otherwise)

static inline term_t formula_with(ir_builder_t *b, ir_op_kind_t kind, term_t x, double value) {
    return ir_build_binary(b, kind, x, LIKE(x, value));
}
static inline term_t formula_onto(ir_builder_t *b, ir_op_kind_t kind, double value, term_t x) {
    return ir_build_binary(b, kind, LIKE(x, value), x);
}
static inline term_t formula_compare(ir_builder_t *b, term_t x, const char *direction, double value) {
    return ir_build_compare(b, direction, x, LIKE(x, value));
}
static inline term_t formula_unless(ir_builder_t *b, term_t predicate, double value, term_t otherwise) {
    return SELECT(predicate, LIKE(otherwise, value), otherwise);
}
/* A magnitude, zero where `x` is, with the sign of `x`. */
static inline term_t formula_odd(ir_builder_t *b, term_t x, term_t magnitude) {
    return MUL(UNARY(SIGN, x), magnitude);
}

typedef term_t formula_t(ir_builder_t *b, term_t x);

/* special.c, for f32 and f64. */
formula_t formula_erf, formula_erfc, formula_erf_inv;
/* special.c, for f64. */
formula_t formula_lgamma, formula_digamma, formula_bessel_i1e;
term_t formula_zeta(ir_builder_t *b, term_t x, term_t q);
term_t formula_polygamma(ir_builder_t *b, term_t n, term_t x);
/* trigonometric.c, for f32, f64 and their complex types. */
formula_t formula_asin, formula_acos, formula_atan, formula_sinh, formula_cosh, formula_asinh, formula_acosh,
    formula_atanh;
