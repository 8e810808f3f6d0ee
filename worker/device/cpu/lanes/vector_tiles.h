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

/* `rows` and `vectors` are constants, so that the sums stay in registers. */
static inline __attribute__((always_inline)) void multiply_tile(const cpu_tile_t *tile, int rows, int vectors) {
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
    for (const int64_t *step = tile->a_steps, *end = step + tile->depth; step < end; step++, b += b_stride) {
        if (step == fetch_at) {
            __builtin_prefetch(*ahead++, 0, 2);
            fetch_at += tile->ahead_period;
        }
        vf right[CPU_TILE_VECTORS];
        UNROLLED for (int j = 0; j < vectors; j++) right[j] = vector_load(b + j * VECTOR_FLOATS);
        UNROLLED for (int i = 0; i < rows; i++) {
            vf left = vector_splat(a[i][*step]);
            UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = vector_fma(left, right[j], sums[i][j]);
        }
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

#define TILES_OF(X, vectors) X(2, vectors) X(4, vectors) X(6, vectors)
#if TILE_VECTORS == 4
#define TILES(X) TILES_OF(X, 1) TILES_OF(X, 2) TILES_OF(X, 3) TILES_OF(X, 4) X(8, 1) X(8, 2) X(8, 3)
#else
#define TILES(X) TILES_OF(X, 1) TILES_OF(X, 2) X(8, 1)
#endif
#define DEFINE_TILE(rows, vectors) \
    static void tile_##rows##_##vectors(const cpu_tile_t *tile) { \
        multiply_tile(tile, rows, vectors); \
    }
#define LIST_TILE(rows, vectors) isa->tile[(rows) / 2 - 1][(vectors)-1] = tile_##rows##_##vectors;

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

static inline __attribute__((always_inline)) void pack_rows(float *out, int64_t out_stride, const float *in,
                                                            const int64_t *rows, int64_t count, int64_t width) {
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
