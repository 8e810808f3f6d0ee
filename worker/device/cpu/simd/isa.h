/* The innermost loops, as a table that is filled for the instruction set in use.
 *
 * Arithmetic happens in six lane types. Narrower elements are widened into them: a bool is 0 or 1 in a u32. */
#pragma once

#include "common/base/memory.h"
#include "common/base/status.h"

#define CPU_BLOCK 32 /* a map works on whole blocks of this many elements */
#define CPU_TILE_ROWS 8
#define CPU_TILE_VECTORS 4

typedef enum { LANE_F32, LANE_I32, LANE_U32, LANE_F64, LANE_I64, LANE_U64, LANE_COUNT } cpu_lane_t;

typedef enum {
    /* These seven can also reduce. */
    FN_ADD,
    FN_MUL,
    FN_MAX,
    FN_MIN,
    FN_AND,
    FN_OR,
    FN_XOR,
    FN_SUB,
    FN_DIV,
    FN_REM,
    FN_POW,
    FN_ATAN2,
    FN_SHL,
    FN_SHR,
    FN_SAR,
    FN_EQ,
    FN_NE,
    FN_LT,
    FN_LE,
    FN_SELECT,
    FN_SQRT,
    FN_CBRT,
    FN_EXP,
    FN_EXPM1,
    FN_LOG,
    FN_LOG1P,
    FN_TANH,
    FN_SIN,
    FN_COS,
    FN_TAN,
    FN_FLOOR,
    FN_CEIL,
    FN_ROUND,
    FN_RINT,
    FN_POPCNT,
    FN_CLZ,
    FN_MOVE, /* the same bits under another type */
    /* In the order of the lanes. From a float to an integer they saturate, and NaN gives 0. */
    FN_TO_F32,
    FN_TO_I32,
    FN_TO_U32,
    FN_TO_F64,
    FN_TO_I64,
    FN_TO_U64,
    /* The rest are listed under LANE_U32, whatever their operand. */
    FN_ROUND_BF16,
    FN_ROUND_F16,
    FN_WIDEN_I8,
    FN_WIDEN_U8,
    FN_WIDEN_I16,
    FN_WIDEN_U16,
    FN_WIDEN_BF16,
    FN_WIDEN_F16,
    FN_NARROW_8,
    FN_NARROW_16,
    FN_NARROW_BF16,
    FN_NARROW_F16,
    FN_COUNT,
    FN_FOLD_COUNT = FN_XOR + 1,
} cpu_fn_t;

/* Bit i of `uniform` says that operand i is one block, to be used again and again. `out` may be an operand whose
 * elements have its size. */
typedef void cpu_map_fn(void *out, const void *a, const void *b, const void *c, size_t blocks, unsigned uniform);
/* `in` is [rows, width]. */
typedef void cpu_fold_fn(void *out, const void *in, int64_t rows, int64_t width);

/* c[c_rows[i] + j] (+)= sum over k of a[a_rows[i] + a_depths[k]] * B(k, j), for i < height and j < width.
 *
 * B is a row of panels, each as wide as the kernel's tile: `panel_stride` from one to the next, and `b_stride` from one
 * k to the next. Only the last vector of the last panel may be partial, and it too can be read whole. The height is
 * a multiple of the tile's, or one less than it; `a_rows` and `c_rows` then have an entry more. */
typedef struct {
    const float *a, *b;
    float *c;
    const int64_t *a_rows, *a_depths, *c_rows;
    int64_t b_stride, panel_stride, depth, height, width;
    bool accumulate;
    /* Every `ahead_period` values of k (a multiple of 4), two of these lines are fetched. The count is checked only
     * between tiles, so the list must be longer by one tile's worth. */
    const float *const *ahead;
    int64_t ahead_count, ahead_period;
} cpu_band_t;
typedef void cpu_band_fn(const cpu_band_t *band);

/* What a kernel may assume: nothing; a depth of whole fours, and panels without gaps; and besides, strides of 1 within
 * each four, or strides of CPU_TILE_ROWS through rows that are neighbours. */
typedef enum { PACE_SINGLE, PACE_QUADS, PACE_NEIGHBOURS, PACE_PACKED, PACE_COUNT } cpu_pace_t;

typedef struct {
    const char *name;
    int vector_floats, tile_vectors;
    bool uses_jit;                                        /* whether loops get machine code */
    cpu_map_fn *map[FN_COUNT][LANE_COUNT];                /* by the lane of the last operand; NULL if there is none */
    cpu_fold_fn *fold_rows[FN_FOLD_COUNT][LANE_COUNT];    /* sets out[rows] */
    cpu_fold_fn *fold_columns[FN_FOLD_COUNT][LANE_COUNT]; /* updates out[width] */
    cpu_fold_fn *add_as_bf16, *add_as_f16;                /* as fold_columns on f32, but each sum is rounded */
    /* By the tile: [rows / 2 - 1][vectors - 1]. It may lack a pace. */
    cpu_band_fn *band[CPU_TILE_ROWS / 2][CPU_TILE_VECTORS][PACE_COUNT];
    /* out[i * width + j] = in[i * stride], for 32-bit elements. */
    void (*spread)(void *out, const void *in, int64_t stride, int64_t rows, int64_t width);
    /* out[k * out_stride + i] = in[rows[i] + k], for i < vector_floats and k < length. */
    void (*transpose)(float *out, int64_t out_stride, const float *in, const int64_t *rows, int64_t length);
    /* out[k * out_stride + j] = in[rows[k] + j], for k < count and a width of whole vectors. */
    void (*pack)(float *out, int64_t out_stride, const float *in, const int64_t *rows, int64_t count, int64_t width);
    /* out[s * strip_stride + k * 8 + i] = in[depths[k] + s * height + i], for s < strips, k < count and i < 8. An odd
     * count writes one k more. */
    void (*pack_strips)(float *out, int64_t strip_stride, const float *in, const int64_t *depths, int64_t count,
                        int64_t strips, int64_t height);
} cpu_isa_t;

/* The best set that the processor has, or the one that SHOAL_CPU_ISA names. */
SHOAL_MUST_USE shoal_status_t cpu_isa_choose(cpu_isa_t *out_isa);

/* Each fills in what it has, over the one before. */
void cpu_isa_add_scalar(cpu_isa_t *isa);
void cpu_isa_add_portable(cpu_isa_t *isa);
void cpu_isa_add_avx2(cpu_isa_t *isa);
void cpu_isa_add_avx512(cpu_isa_t *isa);

/* LANE_COUNT for a type that no lane holds. */
cpu_lane_t cpu_lane_of(shoal_dtype_t dtype);
shoal_dtype_t cpu_lane_dtype(cpu_lane_t lane);
/* The bits of the x for which fn(x, y) is y. */
uint64_t cpu_fold_identity(cpu_fn_t fn, cpu_lane_t lane);

static inline size_t cpu_lane_size(cpu_lane_t lane) {
    return lane < LANE_F64 ? 4 : 8;
}

/* Makes results too small to be normal zero, as XLA does, since each costs a hundred cycles. Returns the old mode. */
uint64_t cpu_float_mode_flush(void);
void cpu_float_mode_restore(uint64_t mode);
