/* The matrix-multiply kernel and the copies that feed it, written once for each instruction set that includes this.
 *
 * The including file gives VECTOR_FLOATS, TILE_VECTORS, the type vf, and the vector_ functions that are used here. */
#pragma once

#include "worker/device/cpu/simd/isa.h"

#define UNROLLED _Pragma("GCC unroll 16")
/* The widest tile takes four cache lines of B for each k, which the first cache does not foresee by itself. */
#define B_AHEAD_FLOATS 512

typedef vf vf_unaligned __attribute__((aligned(1), may_alias));

static inline vf vector_load(const float *at) {
    return *(const vf_unaligned *)at;
}

static inline void vector_store(float *at, vf value) {
    *(vf_unaligned *)at = value;
}

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE void multiply_once(vf sums[][CPU_TILE_VECTORS], const float *const *a, int64_t offset, const float *b,
                                 int rows, int vectors) {
    vf right[CPU_TILE_VECTORS];
    UNROLLED for (int j = 0; j < vectors; j++) right[j] = vector_load(b + j * VECTOR_FLOATS);
    UNROLLED for (int i = 0; i < rows; i++) {
        vf left = vector_splat(a[i][offset]);
        UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = vector_fma(left, right[j], sums[i][j]);
    }
}

/* For a tile at the edge of C, whose sums are [rows, vectors] here. */
static __attribute__((noinline)) void store_edge(const cpu_band_t *band, const vf *sums, int64_t row, int64_t column,
                                                 int rows, int vectors) {
    for (int i = 0; i < MIN(rows, band->height); i++) {
        for (int j = 0; j < vectors; j++) {
            int64_t at = column + j * VECTOR_FLOATS;
            float *c = band->c + band->c_rows[row + i] + at;
            vf sum = sums[i * vectors + j];
            vector_store_part(c, band->width - at,
                              band->accumulate ? vector_load_part(c, band->width - at, sum) + sum : sum);
        }
    }
}

ALWAYS_INLINE void store_tile(const cpu_band_t *band, vf sums[][CPU_TILE_VECTORS], int64_t row, int64_t column,
                              int rows, int vectors) {
    if (band->height < rows || column + vectors * VECTOR_FLOATS > band->width) {
        vf edge[CPU_TILE_ROWS * CPU_TILE_VECTORS];
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) edge[i * vectors + j] = sums[i][j];
        }
        store_edge(band, edge, row, column, rows, vectors);
        return;
    }
    const int64_t *c_rows = band->c_rows + row;
    float *corner = band->c + column;
    if (band->accumulate) {
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] +=
                vector_load(corner + c_rows[i] + j * VECTOR_FLOATS);
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        float *c = corner + c_rows[i];
        UNROLLED for (int j = 0; j < vectors; j++) vector_store(c + j * VECTOR_FLOATS, sums[i][j]);
    }
}

/* The last three are constants, so that the sums stay in registers. Returns the next line to fetch. */
ALWAYS_INLINE const float *const *multiply_strip(const cpu_band_t *band, int64_t row, const float *const *ahead,
                                                 int rows, int vectors, cpu_pace_t pace) {
    const int together = pace == PACE_SINGLE ? 1 : 4, tile_width = vectors * VECTOR_FLOATS;
    const int spacing = pace == PACE_NEIGHBOURS ? 1 : pace == PACE_PACKED ? CPU_TILE_ROWS : 0;
    const int64_t b_stride = pace == PACE_SINGLE ? band->b_stride : tile_width;
    const float *a[CPU_TILE_ROWS], *panel = band->b;
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = band->a + (pace == PACE_PACKED ? band->a_rows[row] + i : band->a_rows[row + i]);
        if (pace != PACE_PACKED)
            __asm__("" : "+r"(a[i])); /* else the sum is made again for each k */
    }
    for (int64_t column = 0; column < band->width; column += tile_width, panel += band->panel_stride) {
        vf sums[CPU_TILE_ROWS][CPU_TILE_VECTORS];
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) {
                sums[i][j] = vector_splat(0);
                if (j * VECTOR_FLOATS % 16 == 0)
                    __builtin_prefetch(band->c + band->c_rows[row + i] + column + j * VECTOR_FLOATS, 1, 2);
            }
        }
        const float *b = panel;
        const int64_t *fetch_at = ahead < band->ahead + band->ahead_count ? band->a_depths : NULL;
        for (const int64_t *offset = band->a_depths, *end = offset + band->depth; offset < end; offset += together) {
            if (__builtin_expect(offset == fetch_at, 0)) {
                __builtin_prefetch(*ahead++, 0, 2);
                __builtin_prefetch(*ahead++, 0, 2);
                fetch_at += band->ahead_period;
            }
            UNROLLED for (int k = 0; k < together; k++, b += b_stride) {
                multiply_once(sums, a, spacing ? offset[0] + k * spacing : offset[k], b, rows, vectors);
                if (VECTOR_FLOATS == 16 && vectors == TILE_VECTORS && pace != PACE_SINGLE)
                    UNROLLED for (int j = 0; j < vectors; j++) __builtin_prefetch(b + B_AHEAD_FLOATS + 16 * j);
            }
        }
        store_tile(band, sums, row, column, rows, vectors);
    }
    return ahead;
}

/* X(rows, vectors, pace). The tiles that do nearly all the work have every pace. */
/* clang-format off */
#define EDGE(X, rows, vectors) X(rows, vectors, PACE_SINGLE)
#define EDGES(X, vectors) EDGE(X, 2, vectors) EDGE(X, 4, vectors) EDGE(X, 6, vectors)
#define PACED(X, rows, vectors) X(rows, vectors, PACE_QUADS) X(rows, vectors, PACE_NEIGHBOURS) \
    X(rows, vectors, PACE_PACKED)
#if TILE_VECTORS == 4
#define TILES(X) EDGES(X, 1) EDGES(X, 2) EDGES(X, 3) EDGES(X, 4) EDGE(X, 8, 1) EDGE(X, 8, 2) EDGE(X, 8, 3) \
    PACED(X, 6, 4) PACED(X, 4, 4) PACED(X, 8, 2) PACED(X, 8, 1)
#else
#define TILES(X) EDGES(X, 1) EDGES(X, 2) EDGE(X, 8, 1) PACED(X, 6, 2) PACED(X, 4, 2)
#endif
/* clang-format on */
#define DEFINE_TILE(rows, vectors, pace) \
    static void band_##rows##_##vectors##_##pace(const cpu_band_t *band) { \
        const float *const *ahead = band->ahead; \
        for (int64_t row = 0; row < band->height; row += (rows)) \
            ahead = multiply_strip(band, row, ahead, rows, vectors, pace); \
    }
#define LIST_TILE(rows, vectors, pace) isa->band[(rows) / 2 - 1][(vectors)-1][pace] = band_##rows##_##vectors##_##pace;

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

/* Two values of k fill a cache line of a strip. */
static void pack_strips(float *out, int64_t strip_stride, const float *in, const int64_t *depths, int64_t count,
                        int64_t strips, int64_t height) {
    typedef float row_t __attribute__((vector_size(CPU_TILE_ROWS * sizeof(float)), aligned(1), may_alias));
    for (int64_t k = 0; k < count; k += 2) {
        const float *first = in + depths[k], *second = in + depths[MIN(k + 1, count - 1)];
        float *to = out + k * CPU_TILE_ROWS;
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < strips * height; i += height, to += strip_stride) {
            ((row_t *)to)[0] = *(const row_t *)(first + i);
            ((row_t *)to)[1] = *(const row_t *)(second + i);
        }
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
    isa->pack_strips = pack_strips;
    TILES(LIST_TILE)
}
