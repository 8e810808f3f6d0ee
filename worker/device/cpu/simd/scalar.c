/* Every map and fold in plain C: for any processor, and the only form of those that are too rare for vector code. */
#include <math.h>
#include <string.h>

#include "common/stablehlo/interpreter/sum.h"
#include "common/tensor/element.h"
#include "worker/device/cpu/simd/isa.h"

#define SIDE_BY_SIDE 8 /* a fixed count lets the compiler use vector instructions */

typedef float F32;
typedef int32_t I32;
typedef uint32_t U32;
typedef double F64;
typedef int64_t I64;
typedef uint64_t U64;

static inline uint32_t round_bf16(uint32_t bits) {
    bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MAP(name, OUT, FIRST, REST, expression) \
    static void name(void *out_block, const void *a_block, const void *b_block, const void *c_block, size_t blocks, \
                     unsigned uniform) { \
        for (size_t at = 0; at < blocks * CPU_BLOCK; at += CPU_BLOCK) { \
            OUT *out = (OUT *)out_block + at; \
            const FIRST *as = (const FIRST *)a_block + (uniform & 1 ? 0 : at); \
            const REST *bs = (const REST *)b_block + (uniform & 2 ? 0 : at); \
            const REST *cs = (const REST *)c_block + (uniform & 4 ? 0 : at); \
            _Pragma("GCC ivdep") for (int i = 0; i < CPU_BLOCK; i++) { \
                FIRST a = as[i]; \
                REST b = bs[i], c = cs[i]; \
                (void)b, (void)c; \
                out[i] = (OUT)(expression); \
            } \
        } \
    }

#define FOLDS(name, T, is_sum, expression) \
    static void name##_rows(void *out, const void *in, int64_t rows, int64_t width) { \
        for (int64_t i = 0; i < rows; i++) { \
            const T *row = (const T *)in + i * width; \
            T a = (is_sum) ? row[0] + 0 : row[0]; \
            for (int64_t j = 1; j < width; j++) { \
                T b = row[j]; \
                a = (T)(expression); \
            } \
            ((T *)out)[i] = a; \
        } \
    } \
    static void name##_columns(void *out, const void *in, int64_t rows, int64_t width) { \
        for (const T *row = in, *end = row + rows * width; row < end; row += width) { \
            int64_t first = 0; \
            for (; first + SIDE_BY_SIDE <= width; first += SIDE_BY_SIDE) { \
                _Pragma("GCC ivdep") for (int j = 0; j < SIDE_BY_SIDE; j++) { \
                    T a = ((T *)out)[first + j], b = row[first + j]; \
                    ((T *)out)[first + j] = (T)(expression); \
                } \
            } \
            for (int64_t j = first; j < width; j++) { \
                T a = ((T *)out)[j], b = row[j]; \
                ((T *)out)[j] = (T)(expression); \
            } \
        } \
    }

#define BITS(T) (8 * sizeof(T))
#define SATURATE(x, T, low, high) \
    (isnan(x) ? 0 : x <= (double)(low) ? (T)(low) : x >= (double)(high) ? (T)(high) : (T)x)

/* clang-format off */
/* F(fn, lane, expression) can fold; X(fn, lane, result type, expression) cannot. */
#define ANY_LANE(F, X, T) \
    X(EQ, T, U32, a == b) X(NE, T, U32, a != b) X(LT, T, U32, a < b) X(LE, T, U32, a <= b) \
    X(TO_F32, T, F32, a) X(TO_F64, T, F64, a)
#define FLOAT_LANE(F, X, T, f) \
    ANY_LANE(F, X, T) \
    F(ADD, T, a + b) F(MUL, T, a * b) \
    F(MAX, T, a > b || isnan(a) || (a == b && signbit(b)) ? a : b) \
    F(MIN, T, a < b || isnan(a) || (a == b && signbit(a)) ? a : b) \
    X(SUB, T, T, a - b) X(DIV, T, T, a / b) X(REM, T, T, fmod##f(a, b)) X(POW, T, T, pow##f(a, b)) \
    X(ATAN2, T, T, atan2##f(a, b)) X(SQRT, T, T, sqrt##f(a)) X(CBRT, T, T, cbrt##f(a)) X(EXP, T, T, exp##f(a)) \
    X(EXPM1, T, T, expm1##f(a)) X(LOG, T, T, log##f(a)) X(LOG1P, T, T, log1p##f(a)) X(TANH, T, T, tanh##f(a)) \
    X(SIN, T, T, sin##f(a)) X(COS, T, T, cos##f(a)) X(TAN, T, T, tan##f(a)) X(FLOOR, T, T, floor##f(a)) \
    X(CEIL, T, T, ceil##f(a)) X(ROUND, T, T, round##f(a)) X(RINT, T, T, rint##f(a)) \
    X(TO_I32, T, I32, SATURATE(a, I32, INT32_MIN, INT32_MAX)) X(TO_U32, T, U32, SATURATE(a, U32, 0, UINT32_MAX)) \
    X(TO_I64, T, I64, SATURATE(a, I64, INT64_MIN, INT64_MAX)) X(TO_U64, T, U64, SATURATE(a, U64, 0, UINT64_MAX))
#define INTEGER_LANE(F, X, T, U) \
    ANY_LANE(F, X, T) \
    F(ADD, T, (U)a + (U)b) F(MUL, T, (U)a * (U)b) F(MAX, T, a > b ? a : b) F(MIN, T, a < b ? a : b) \
    F(AND, T, a & b) F(OR, T, a | b) F(XOR, T, a ^ b) X(SUB, T, T, (U)a - (U)b) \
    X(TO_I32, T, I32, a) X(TO_U32, T, U32, a) X(TO_I64, T, I64, a) X(TO_U64, T, U64, a)
#define WORD(F, X, S, U) \
    INTEGER_LANE(F, X, S, U) INTEGER_LANE(F, X, U, U) \
    X(DIV, S, S, b == 0 ? -1 : b == -1 ? (S)(0 - (U)a) : a / b) X(REM, S, S, b == 0 ? a : b == -1 ? 0 : a % b) \
    X(DIV, U, U, b == 0 ? (U)-1 : a / b) X(REM, U, U, b == 0 ? a : a % b) \
    X(SHL, U, U, b < BITS(U) ? a << b : 0) X(SHR, U, U, b < BITS(U) ? a >> b : 0) \
    X(SAR, U, U, (S)a >> (b < BITS(U) ? b : BITS(U) - 1)) X(POPCNT, U, U, __builtin_popcountll(a)) \
    X(CLZ, U, U, a ? __builtin_clzll(a) - (64 - BITS(U)) : BITS(U)) X(MOVE, U, U, a)
#define ALL_LANES(F, X) FLOAT_LANE(F, X, F32, f) FLOAT_LANE(F, X, F64, ) WORD(F, X, I32, U32) WORD(F, X, I64, U64)

/* X(fn, result type, operand type, expression) */
#define NARROW_TYPES(X) \
    X(ROUND_BF16, U32, U32, round_bf16(a)) \
    X(ROUND_F16, F32, F32, float_decode(SHOAL_F16, float_encode(SHOAL_F16, a))) \
    X(WIDEN_I8, I32, int8_t, a) X(WIDEN_U8, U32, uint8_t, a) X(WIDEN_I16, I32, int16_t, a) \
    X(WIDEN_U16, U32, uint16_t, a) X(WIDEN_BF16, U32, uint16_t, (U32)a << 16) \
    X(WIDEN_F16, F32, uint16_t, float_decode(SHOAL_F16, a)) X(NARROW_8, uint8_t, U32, a) \
    X(NARROW_16, uint16_t, U32, a) X(NARROW_BF16, uint16_t, U32, a >> 16) \
    X(NARROW_F16, uint16_t, F32, float_encode(SHOAL_F16, a))
/* clang-format on */

#define DEFINE_MAP(fn, T, OUT, expression) MAP(fn##_##T, OUT, T, T, expression)
#define DEFINE_FOLD(fn, T, expression) \
    MAP(fn##_##T, T, T, T, expression) FOLDS(fn##_##T, T, FN_##fn == FN_ADD, expression)
#define DEFINE_NARROW(fn, OUT, T, expression) MAP(fn##_any, OUT, T, T, expression)
#define LIST_MAP(fn, T, ...) isa->map[FN_##fn][LANE_##T] = fn##_##T;
#define LIST_FOLD(fn, T, ...) \
    isa->map[FN_##fn][LANE_##T] = fn##_##T; \
    isa->fold_rows[FN_##fn][LANE_##T] = fn##_##T##_rows; \
    isa->fold_columns[FN_##fn][LANE_##T] = fn##_##T##_columns;
#define LIST_NARROW(fn, ...) isa->map[FN_##fn][LANE_U32] = fn##_any;
/* NOLINTEND(bugprone-macro-parentheses) */

ALL_LANES(DEFINE_FOLD, DEFINE_MAP)
NARROW_TYPES(DEFINE_NARROW)
MAP(select_32, U32, U32, U32, a ? b : c)
MAP(select_64, U64, U32, U64, a ? b : c)

static void add_as_bf16(void *out, const void *in, int64_t rows, int64_t width) {
    for (int64_t i = 0; i < rows; i++) {
        ADD_F32_columns(out, (const float *)in + i * width, 1, width);
        for (int64_t j = 0; j < width; j++) {
            uint32_t bits;
            memcpy(&bits, (float *)out + j, sizeof bits);
            bits = round_bf16(bits);
            memcpy((float *)out + j, &bits, sizeof bits);
        }
    }
}

static void add_as_f16(void *out, const void *in, int64_t rows, int64_t width) {
    for (int64_t i = 0; i < rows * width; i++) {
        float *sum = (float *)out + i % width;
        *sum = (float)float_decode(SHOAL_F16, float_encode(SHOAL_F16, *sum + ((const float *)in)[i]));
    }
}

/* A long row of floats has several totals side by side, as in vector code. A row over `longest` is halved first. */
#define DEFINE_LONG_ROWS(fn, T, op, identity, longest) /* NOLINTBEGIN(bugprone-macro-parentheses) */ \
    static T fn##_##T##_row(const T *row, int64_t width) { \
        if (width > (longest)) \
            return fn##_##T##_row(row, width / 2) op fn##_##T##_row(row + width / 2, width - width / 2); \
        T totals[SIDE_BY_SIDE], rest = identity; \
        _Pragma("GCC unroll 8") for (int k = 0; k < SIDE_BY_SIDE; k++) totals[k] = row[k]; \
        int64_t j = SIDE_BY_SIDE; \
        for (; j + SIDE_BY_SIDE <= width; j += SIDE_BY_SIDE) \
            _Pragma("GCC unroll 8") for (int k = 0; k < SIDE_BY_SIDE; k++) totals[k] = totals[k] op row[j + k]; \
        for (; j < width; j++) \
            rest = rest op row[j]; \
        _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) totals[k] = totals[k] op totals[k + 4]; \
        return (totals[0] op totals[2])op(totals[1] op totals[3]) op rest; \
    } \
    static void fn##_##T##_long_rows(void *out, const void *in, int64_t rows, int64_t width) { \
        if (width <= SUM_SHORT) \
            fn##_##T##_rows(out, in, rows, width); \
        for (int64_t i = 0; i < rows && width > SUM_SHORT; i++) \
            ((T *)out)[i] = fn##_##T##_row((const T *)in + i * width, width); \
    } /* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_LONG_ROWS(ADD, F32, +, 0, SIDE_BY_SIDE *SUM_CHAIN)
DEFINE_LONG_ROWS(ADD, F64, +, 0, SIDE_BY_SIDE *SUM_CHAIN)
DEFINE_LONG_ROWS(MUL, F64, *, 1, INT64_MAX)

/* Likewise, the rows of a column of floats are summed four at a time before they meet what is there. */
#define DEFINE_TALL_COLUMNS(T) /* NOLINTBEGIN(bugprone-macro-parentheses) */ \
    static inline void add_##T##_fours(T *out, const T *in, int64_t rows, int64_t width, int count) { \
        T totals[SIDE_BY_SIDE] = {0}; \
        for (const T *row = in; row < in + rows * width; row += 4 * width) { \
            _Pragma("GCC unroll 8") for (int k = 0; k < count; k++) totals[k] += \
                (row[k] + row[width + k]) + (row[2 * width + k] + row[3 * width + k]); \
        } \
        _Pragma("GCC unroll 8") for (int k = 0; k < count; k++) out[k] += totals[k]; \
    } \
    static void ADD_##T##_tall_columns(void *out, const void *in, int64_t rows, int64_t width) { \
        int64_t whole = rows - rows % 4, j = 0; \
        for (; whole && j + SIDE_BY_SIDE <= width; j += SIDE_BY_SIDE) \
            add_##T##_fours((T *)out + j, (const T *)in + j, whole, width, SIDE_BY_SIDE); \
        for (; whole && j < width; j++) \
            add_##T##_fours((T *)out + j, (const T *)in + j, whole, width, 1); \
        ADD_##T##_columns(out, (const T *)in + whole * width, rows - whole, width); \
    } /* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_TALL_COLUMNS(F32)
DEFINE_TALL_COLUMNS(F64)

void cpu_isa_add_scalar(cpu_isa_t *isa) {
    isa->add_as_bf16 = add_as_bf16;
    isa->add_as_f16 = add_as_f16;
    ALL_LANES(LIST_FOLD, LIST_MAP)
    NARROW_TYPES(LIST_NARROW)
    isa->fold_rows[FN_ADD][LANE_F32] = ADD_F32_long_rows;
    isa->fold_rows[FN_ADD][LANE_F64] = ADD_F64_long_rows;
    isa->fold_columns[FN_ADD][LANE_F32] = ADD_F32_tall_columns;
    isa->fold_columns[FN_ADD][LANE_F64] = ADD_F64_tall_columns;
    isa->fold_rows[FN_MUL][LANE_F64] = MUL_F64_long_rows;
    isa->map[FN_SELECT][LANE_U32] = select_32;
    isa->map[FN_SELECT][LANE_U64] = select_64;
}
