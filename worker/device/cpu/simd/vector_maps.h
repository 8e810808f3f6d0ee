/* Maps and folds of 32-bit lanes, written once for each x86 instruction set that includes this file.
 *
 * The including file gives what vector_tiles.h asks for, and: vi and vu (vectors of i32 and u32), INTRINSIC(name),
 * SLEEF(name, accuracy), and the vector_ functions that are used here. */
#pragma once

#include <math.h>

#include "worker/device/cpu/simd/vector_tiles.h"

/* NaN wins, and +0 is above -0. */
static inline vf vector_max(vf a, vf b) {
    vf larger = (vf)((vu)INTRINSIC(max_ps)(a, b) & (vu)INTRINSIC(max_ps)(b, a));
    return vector_nan_if_unordered(larger, a, b);
}

static inline vf vector_min(vf a, vf b) {
    return (vf)((vu)INTRINSIC(min_ps)(a, b) | (vu)INTRINSIC(min_ps)(b, a));
}

static inline vu vector_round_bf16(vu bits) {
    vu rounded = bits + 0x7fff + (bits >> 16 & 1);
    return vector_select((vu)((vi)(bits & 0x7fffffff) > 0x7f800000), bits | 0x400000, rounded) & 0xffff0000;
}

/* The instruction gives INT32_MIN for whatever does not fit. */
static inline vi vector_to_i32(vf a) {
    return ((vi)INTRINSIC(cvttps_epi32)(a) ^ (a >= 0x1p31F)) & (a >= -INFINITY);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LOAD_LANES(T, at) (*(const T##_unaligned *)(at))
#define STORE_LANES(at, value) (*(vu_unaligned *)(at) = (vu)(value))
typedef vi vi_unaligned __attribute__((aligned(1), may_alias));
typedef vu vu_unaligned __attribute__((aligned(1), may_alias));

/* `statement` reads at `as`, `bs` and `cs`, and writes at `out`. */
#define MAP_BYTES(name, out_size, in_size, statement) \
    static void name(void *out_block, const void *a_block, const void *b_block, const void *c_block, size_t blocks, \
                     unsigned uniform) { \
        size_t a_stride = uniform & 1 ? 0 : CPU_BLOCK * in_size, b_stride = uniform & 2 ? 0 : CPU_BLOCK * in_size; \
        size_t c_stride = uniform & 4 ? 0 : CPU_BLOCK * in_size; \
        for (size_t block = 0; block < blocks; block++) { \
            UNROLLED for (size_t i = 0; i < CPU_BLOCK; i += VECTOR_FLOATS) { \
                char *out = (char *)out_block + (block * CPU_BLOCK + i) * out_size; \
                const char *as = (const char *)a_block + block * a_stride + i * in_size; \
                const char *bs = (const char *)b_block + block * b_stride + i * in_size; \
                const char *cs = (const char *)c_block + block * c_stride + i * in_size; \
                (void)bs, (void)cs; \
                statement; \
            } \
        } \
    }
#define DEFINE_MAP(fn, lane, T, expression) \
    MAP_BYTES(fn##_##lane, 4, 4, T a = LOAD_LANES(T, as); T b = LOAD_LANES(T, bs); T c = LOAD_LANES(T, cs); (void)b; \
              (void)c; STORE_LANES(out, expression))
#define DEFINE_RESIZE(fn, out_size, in_size, statement) MAP_BYTES(fn##_U32, out_size, in_size, statement)
#define LIST_MAP(fn, lane, ...) isa->map[FN_##fn][LANE_##lane] = fn##_##lane;
#define LIST_RESIZE(fn, ...) isa->map[FN_##fn][LANE_U32] = fn##_U32;
#define ON_INTEGERS(name, a, b) INTRINSIC(name)((intrinsic_t)(a), (intrinsic_t)(b))

/* clang-format off */
#define INTEGER_MAPS(X, lane, T, sign) \
    X(ADD, lane, vu, a + b) X(SUB, lane, vu, a - b) X(MUL, lane, vu, a * b) X(AND, lane, vu, a & b) \
    X(OR, lane, vu, a | b) X(XOR, lane, vu, a ^ b) X(EQ, lane, vu, -(a == b)) X(NE, lane, vu, -(a != b)) \
    X(LT, lane, T, -(a < b)) X(LE, lane, T, -(a <= b)) X(TO_F32, lane, T, __builtin_convertvector(a, vf)) \
    X(MAX, lane, T, ON_INTEGERS(max_ep##sign##32, a, b)) X(MIN, lane, T, ON_INTEGERS(min_ep##sign##32, a, b))
#define MAPS(X) \
    INTEGER_MAPS(X, I32, vi, i) INTEGER_MAPS(X, U32, vu, u) \
    X(SHL, U32, vu, ON_INTEGERS(sllv_epi32, a, b)) X(SHR, U32, vu, ON_INTEGERS(srlv_epi32, a, b)) \
    X(SAR, U32, vu, ON_INTEGERS(srav_epi32, a, b)) X(SELECT, U32, vu, vector_select(a, b, c)) X(MOVE, U32, vu, a) \
    X(ROUND_BF16, U32, vu, vector_round_bf16(a)) \
    X(ROUND_F16, U32, vf, INTRINSIC(cvtph_ps)(INTRINSIC(cvtps_ph)(a, _MM_FROUND_TO_NEAREST_INT))) \
    X(ADD, F32, vf, a + b) X(SUB, F32, vf, a - b) X(MUL, F32, vf, a * b) X(DIV, F32, vf, a / b) \
    X(MAX, F32, vf, vector_max(a, b)) X(MIN, F32, vf, vector_min(a, b)) X(SQRT, F32, vf, INTRINSIC(sqrt_ps)(a)) \
    X(EQ, F32, vf, -(a == b)) X(NE, F32, vf, -(a != b)) X(LT, F32, vf, -(a < b)) X(LE, F32, vf, -(a <= b)) \
    X(FLOOR, F32, vf, INTRINSIC(floor_ps)(a)) X(CEIL, F32, vf, INTRINSIC(ceil_ps)(a)) \
    X(RINT, F32, vf, SLEEF(rint, )(a)) X(ROUND, F32, vf, SLEEF(round, )(a)) X(TO_I32, F32, vf, vector_to_i32(a)) \
    X(EXP, F32, vf, SLEEF(exp, u10)(a)) X(EXPM1, F32, vf, SLEEF(expm1, u10)(a)) X(LOG, F32, vf, SLEEF(log, u10)(a)) \
    X(TANH, F32, vf, SLEEF(tanh, u35)(a)) X(CBRT, F32, vf, SLEEF(cbrt, u10)(a)) X(SIN, F32, vf, SLEEF(sin, u10)(a)) \
    X(COS, F32, vf, SLEEF(cos, u10)(a)) X(TAN, F32, vf, SLEEF(tan, u10)(a)) X(POW, F32, vf, SLEEF(pow, u10)(a, b)) \
    X(ATAN2, F32, vf, SLEEF(atan2, u10)(a, b)) X(LOG1P, F32, vf, vector_log1p(a))
#define RESIZES(X) \
    X(WIDEN_I8, 4, 1, STORE_LANES(out, INTRINSIC(cvtepi8_epi32)(vector_load_8(as)))) \
    X(WIDEN_U8, 4, 1, STORE_LANES(out, INTRINSIC(cvtepu8_epi32)(vector_load_8(as)))) \
    X(WIDEN_I16, 4, 2, STORE_LANES(out, INTRINSIC(cvtepi16_epi32)(vector_load_16(as)))) \
    X(WIDEN_U16, 4, 2, STORE_LANES(out, INTRINSIC(cvtepu16_epi32)(vector_load_16(as)))) \
    X(WIDEN_BF16, 4, 2, STORE_LANES(out, (vu)INTRINSIC(cvtepu16_epi32)(vector_load_16(as)) << 16)) \
    X(WIDEN_F16, 4, 2, STORE_LANES(out, INTRINSIC(cvtph_ps)(vector_load_16(as)))) \
    X(NARROW_8, 1, 4, vector_store_8(out, LOAD_LANES(vu, as))) \
    X(NARROW_16, 2, 4, vector_store_16(out, vector_narrow_16(LOAD_LANES(vu, as)))) \
    X(NARROW_BF16, 2, 4, vector_store_16(out, vector_narrow_16(LOAD_LANES(vu, as) >> 16))) \
    X(NARROW_F16, 2, 4, vector_store_16(out, INTRINSIC(cvtps_ph)(LOAD_LANES(vf, as), _MM_FROUND_TO_NEAREST_INT)))
/* clang-format on */

/* Several sums run side by side, and take four terms at a time, which hides the latency and keeps the error small.
 * The order of the operations depends on the shape alone. */
#define DEFINE_FOLDS(fn, combine, identity) \
    static inline vf fn##_four(const float *at, int64_t stride, int64_t count) { \
        const vf none = vector_splat(identity); \
        return combine( \
            combine(vector_load_part(at, count, none), vector_load_part(at + stride, count, none)), \
            combine(vector_load_part(at + 2 * stride, count, none), vector_load_part(at + 3 * stride, count, none))); \
    } \
    ALWAYS_INLINE float fn##_row(const float *row, int64_t width, bool is_long) { \
        const vf none = vector_splat(identity); \
        vf sums[4] = {none, none, none, none}; \
        int64_t j = 0; \
        for (; is_long && j + 16 * VECTOR_FLOATS <= width; j += 16 * VECTOR_FLOATS) { \
            UNROLLED for (int k = 0; k < 4; k++) sums[k] = \
                combine(sums[k], fn##_four(row + j + 4 * k * VECTOR_FLOATS, VECTOR_FLOATS, VECTOR_FLOATS)); \
        } \
        for (; j + 4 * VECTOR_FLOATS <= width; j += 4 * VECTOR_FLOATS) { \
            UNROLLED for (int k = 0; k < 4; k++) sums[k] = combine(sums[k], vector_load(row + j + k * VECTOR_FLOATS)); \
        } \
        vf sum = j ? combine(combine(sums[0], sums[1]), combine(sums[2], sums[3])) : none; \
        for (; j < width; j += VECTOR_FLOATS) \
            sum = combine(sum, vector_load_part(row + j, width - j, none)); \
        UNROLLED for (int half = VECTOR_FLOATS / 2; half; half /= 2) sum = combine(sum, vector_swap(sum, half)); \
        return sum[0]; \
    } \
    static void fn##_rows(void *out, const void *in, int64_t rows, int64_t width) { \
        for (int64_t i = 0; i < rows && width >= 16 * VECTOR_FLOATS; i++) \
            ((float *)out)[i] = fn##_row((const float *)in + i * width, width, true); \
        for (int64_t i = 0; i < rows && width < 16 * VECTOR_FLOATS; i++) \
            ((float *)out)[i] = fn##_row((const float *)in + i * width, width, false); \
    } \
    /* A vector of columns, of which only the first `count` need exist. */ \
    ALWAYS_INLINE void fn##_column(float *out, const float *column, int64_t rows, int64_t width, int64_t count) { \
        const vf none = vector_splat(identity); \
        vf even = vector_load_part(column, count, none), odd = none; \
        int64_t i = 1; \
        for (; i + 8 <= rows; i += 8) { \
            odd = combine(odd, fn##_four(column + i * width, width, count)); \
            even = combine(even, fn##_four(column + (i + 4) * width, width, count)); \
        } \
        for (; i + 1 < rows; i += 2) { \
            odd = combine(odd, vector_load_part(column + i * width, count, none)); \
            even = combine(even, vector_load_part(column + (i + 1) * width, count, none)); \
        } \
        if (i < rows) \
            odd = combine(odd, vector_load_part(column + i * width, count, none)); \
        vf before = vector_load_part(out, count, none); \
        vector_store_part(out, count, combine(before, rows > 1 ? combine(even, odd) : even)); \
    } \
    /* The usual counts of rows get loops of their own. */ \
    static void fn##_columns(void *out, const void *in, int64_t rows, int64_t width) { \
        int64_t j = 0; \
        EACH_WHOLE_VECTOR(fn, 1) \
        EACH_WHOLE_VECTOR(fn, 2) \
        EACH_WHOLE_VECTOR(fn, 4) \
        EACH_WHOLE_VECTOR(fn, 8) \
        EACH_WHOLE_VECTOR(fn, rows) \
        if (j < width) \
            fn##_column((float *)out + j, (const float *)in + j, rows, width, width - j); \
    }
#define EACH_WHOLE_VECTOR(fn, wanted) \
    for (bool suits = rows - (wanted) == 0; suits && j + VECTOR_FLOATS <= width; j += VECTOR_FLOATS) \
        fn##_column((float *)out + j, (const float *)in + j, wanted, width, VECTOR_FLOATS);
#define LIST_FOLDS(fn) \
    isa->fold_rows[FN_##fn][LANE_F32] = fn##_rows, isa->fold_columns[FN_##fn][LANE_F32] = fn##_columns
#define PLUS(a, b) ((a) + (b))
/* NOLINTEND(bugprone-macro-parentheses) */

/* SLEEF's log1p overflows above 1e38, and loses subnormal numbers. */
static inline vf vector_log1p(vf a) {
    vu result = vector_select((vu)((vf)((vu)a & 0x7fffffff) < 0x1p-30F), (vu)a, (vu)SLEEF(log1p, u10)(a));
    return (vf)vector_select((vu)(a > 0x1p100F), (vu)SLEEF(log, u10)(a), result);
}

MAPS(DEFINE_MAP)
RESIZES(DEFINE_RESIZE)
DEFINE_FOLDS(ADD, PLUS, 0.0F)
DEFINE_FOLDS(MAX, vector_max, -INFINITY)
DEFINE_FOLDS(MIN, vector_min, INFINITY)

/* SLEEF's atan2, log and pow pass through subnormal numbers on their way to a normal result. */
#define DEFINE_UNFLUSHED(fn) \
    static void fn##_unflushed(void *out, const void *a, const void *b, const void *c, size_t blocks, \
                               unsigned uniform) { \
        unsigned mode = _mm_getcsr(); \
        _mm_setcsr(mode & ~(unsigned)_MM_FLUSH_ZERO_ON); \
        fn##_F32(out, a, b, c, blocks, uniform); \
        _mm_setcsr(mode); \
    }
DEFINE_UNFLUSHED(ATAN2)
DEFINE_UNFLUSHED(LOG)
DEFINE_UNFLUSHED(POW)

static void add_maps(cpu_isa_t *isa) {
    isa->uses_jit = true;
    MAPS(LIST_MAP)
    RESIZES(LIST_RESIZE)
    isa->map[FN_ATAN2][LANE_F32] = ATAN2_unflushed;
    isa->map[FN_LOG][LANE_F32] = LOG_unflushed;
    isa->map[FN_POW][LANE_F32] = POW_unflushed;
    LIST_FOLDS(ADD);
    LIST_FOLDS(MAX);
    LIST_FOLDS(MIN);
}
