/* The matrix-multiply kernel and the copies that feed it, written once for each instruction set that includes this.
 *
 * The including file gives VECTOR_FLOATS, TILE_VECTORS, the type vf, and the vector_ functions that are used here. */
#pragma once

#include "worker/device/cpu/lanes/isa.h"

#define UNROLLED _Pragma("GCC unroll 16")

typedef vf vf_unaligned __attribute__((aligned(1), may_alias));

static inline vf vector_load(const float *at) {
    return *(const vf_unaligned *)at;
}

static inline void vector_store(float *at, vf value) {
    *(vf_unaligned *)at = value;
}

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE void multiply_step(vf sums[][CPU_TILE_VECTORS], const float *const *a, int64_t step, const float *b,
                                 int rows, int vectors) {
    vf right[CPU_TILE_VECTORS];
    UNROLLED for (int j = 0; j < vectors; j++) right[j] = vector_load(b + j * VECTOR_FLOATS);
    UNROLLED for (int i = 0; i < rows; i++) {
        vf left = vector_splat(a[i][step]);
        UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = vector_fma(left, right[j], sums[i][j]);
    }
}

/* The last four are constants, so that the sums stay in registers. Steps are taken `together` at a time; within such a
 * group they are `spacing` apart, if that is not 0. */
ALWAYS_INLINE void multiply_tile(const cpu_tile_t *tile, int rows, int vectors, int together, int spacing) {
    vf sums[CPU_TILE_ROWS][CPU_TILE_VECTORS];
    const float *a[CPU_TILE_ROWS], *b = tile->b;
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = tile->a + tile->a_rows[i];
        __asm__("" : "+r"(a[i])); /* else the sum is made again at each step */
        UNROLLED for (int j = 0; j < vectors; j++) {
            sums[i][j] = vector_splat(0);
            __builtin_prefetch(tile->c + tile->c_rows[i] + j * VECTOR_FLOATS, 1, 2);
        }
    }
    int64_t b_stride = tile->b_stride;
    const float *const *ahead = tile->ahead;
    const int64_t *fetch_at = tile->ahead_period ? tile->a_steps : NULL;
    for (const int64_t *step = tile->a_steps, *end = step + tile->depth; step < end; step += together) {
        if (step == fetch_at) {
            __builtin_prefetch(*ahead++, 0, 2);
            __builtin_prefetch(*ahead++, 0, 2);
            fetch_at += tile->ahead_period;
        }
        UNROLLED for (int k = 0; k < together; k++, b += b_stride)
            multiply_step(sums, a, spacing ? step[0] + k * spacing : step[k], b, rows, vectors);
    }
    int height = tile->height, last = tile->width - (vectors - 1) * VECTOR_FLOATS;
    bool accumulate = tile->accumulate;
    UNROLLED for (int i = 0; i < rows; i++) {
        float *c = tile->c + tile->c_rows[i];
        UNROLLED for (int j = 0; j < vectors; j++, c += VECTOR_FLOATS) {
            if (i == rows - 1 && height < rows)
                break;
            if (j < vectors - 1)
                vector_store(c, accumulate ? vector_load(c) + sums[i][j] : sums[i][j]);
            else
                vector_store_part(c, last,
                                  accumulate ? vector_load_part(c, last, sums[i][j]) + sums[i][j] : sums[i][j]);
        }
    }
}

/* X(rows, vectors, pace, together, spacing). The tiles that do nearly all the work have every pace. */
/* clang-format off */
#define EDGE(X, rows, vectors) X(rows, vectors, PACE_SINGLE, 1, 0)
#define EDGES(X, vectors) EDGE(X, 2, vectors) EDGE(X, 4, vectors) EDGE(X, 6, vectors)
#define PACED(X, rows, vectors) X(rows, vectors, PACE_QUADS, 4, 0) X(rows, vectors, PACE_NEIGHBOURS, 4, 1) \
    X(rows, vectors, PACE_PACKED, 4, CPU_PANEL_ROWS)
#if TILE_VECTORS == 4
#define TILES(X) EDGES(X, 1) EDGES(X, 2) EDGES(X, 3) EDGES(X, 4) EDGE(X, 8, 1) EDGE(X, 8, 2) EDGE(X, 8, 3) \
    PACED(X, 6, 4) PACED(X, 8, 2) PACED(X, 8, 1)
#else
#define TILES(X) EDGES(X, 1) EDGES(X, 2) EDGE(X, 8, 1) PACED(X, 6, 2)
#endif
/* clang-format on */
#define DEFINE_TILE(rows, vectors, pace, together, spacing) \
    static void tile_##rows##_##vectors##_##pace(const cpu_tile_t *tile) { \
        multiply_tile(tile, rows, vectors, together, spacing); \
    }
#define LIST_TILE(rows, vectors, pace, ...) \
    isa->tile[(rows) / 2 - 1][(vectors)-1][pace] = tile_##rows##_##vectors##_##pace;

TILES(DEFINE_TILE)

static void spread(void *out, const void *in, int64_t stride, int64_t rows, int64_t width) {
    for (int64_t i = 0; i < rows; i++) {
        float *row = (float *)out + i * width;
        vf value = vector_splat(((const float *)in)[i * stride]);
        int64_t j = 0;
        for (; j + VECTOR_FLOATS <= width; j += VECTOR_FLOATS)
            vector_store(row + j, value);
        if (j < width)
            vector_store_part(row + j, width - j, value);
    }
}

/* Loads bring four elements of every fourth row side by side, and 4x4 transposes within them do the rest. */
static void transpose(float *out, int64_t out_stride, const float *in, const int64_t *rows, int64_t length) {
    int64_t k = 0;
    for (; k + 4 <= length; k += 4) {
        vf quads[4];
        UNROLLED for (int i = 0; i < 4; i++) quads[i] = vector_load_quads(in + k, rows + i);
        vector_transpose_quads(quads);
        UNROLLED for (int i = 0; i < 4; i++) vector_store(out + (k + i) * out_stride, quads[i]);
    }
    for (; k < length; k++) {
        for (int i = 0; i < VECTOR_FLOATS; i++)
            out[k * out_stride + i] = in[rows[i] + k];
    }
}

ALWAYS_INLINE void pack_rows(float *out, int64_t out_stride, const float *in, const int64_t *rows, int64_t count,
                             int64_t width) {
    for (int64_t k = 0; k < count; k++, out += out_stride) {
        const float *row = in + rows[k];
        _Pragma("GCC unroll 4") for (int64_t j = 0; j < width; j += VECTOR_FLOATS)
            vector_store(out + j, vector_load(row + j));
    }
}

/* The usual widths get loops of their own. */
static void pack(float *out, int64_t out_stride, const float *in, const int64_t *rows, int64_t count, int64_t width) {
    if (width == 16)
        pack_rows(out, out_stride, in, rows, count, 16);
    else if (width == 64)
        pack_rows(out, out_stride, in, rows, count, 64);
    else
        pack_rows(out, out_stride, in, rows, count, width);
}

static void add_tiles(cpu_isa_t *isa) {
    isa->vector_floats = VECTOR_FLOATS;
    isa->tile_vectors = TILE_VECTORS;
    isa->spread = spread;
    isa->transpose = transpose;
    isa->pack = pack;
    TILES(LIST_TILE)
}
