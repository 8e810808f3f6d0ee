/* A contraction as a batch of C[rows, columns] = A[rows, depth] * B[depth, columns], cut into blocks.
 *
 * A block of B is packed into panels and stays in the second cache while strips of A, a few rows each, pass by. Only
 * the blocks of the depth change the order of a sum, and they depend on the shape alone. */
#pragma once

#include "worker/device/cpu/kernels/gemm.h"

#define GEMM_MAX_GROUP 96   /* rows */
#define GEMM_MAX_AHEAD 1024 /* cache lines that one band fetches of one operand */
#define GEMM_LINE_FLOATS 16
#define GEMM_CARRY_BLOCKS 32

enum { GEMM_A, GEMM_B, GEMM_C };

typedef struct {
    int64_t size, strides[3];
} cpu_gemm_axis_t;

/* Axes that count as one index. There is at least one. */
typedef struct {
    cpu_gemm_axis_t *axes;
    int rank;
    int64_t count;
} cpu_gemm_index_t;

/* How A or B reaches the kernel. */
typedef struct {
    bool is_packed, is_fetched_ahead;
    bool runs_along_depth; /* in memory */
    int64_t breadth;       /* the most rows of a group of A, or columns of a block of B */
    size_t packed_bytes;
} cpu_gemm_supply_t;

typedef struct {
    cpu_view_t views[3];
    cpu_gemm_index_t batch, rows, columns, depth; /* the columns are neighbours in C */
    cpu_gemm_supply_t supplies[2];
    bool accumulates;
    int64_t depth_block;
    bool carries; /* a part's sums, into totals of its thread's, after each GEMM_CARRY_BLOCKS of the depth */
    /* A part is one batch's block of columns and range of rows, through all the depth. A task is a run of parts. */
    int64_t part_rows, part_count, task_count;
    int tile_rows, panel_width;
    int band_rows; /* for one call of the kernel */
} cpu_gemm_t;

/* For each thread. */
size_t cpu_gemm_scratch_bytes(const cpu_gemm_t *self);
void cpu_gemm_run(const cpu_gemm_t *self, cpu_frame_t *frame);

static inline int64_t cpu_gemm_inner_stride(cpu_gemm_index_t index, int operand) {
    return index.axes[index.rank - 1].strides[operand];
}

/* Floats from one packed panel of B to the next. The odd line keeps them from falling on the same cache sets. */
static inline int64_t cpu_gemm_panel_floats(const cpu_gemm_t *self) {
    return self->depth_block * self->panel_width + GEMM_LINE_FLOATS;
}

/* The same for the strips of A. */
static inline int64_t cpu_gemm_strip_floats(const cpu_gemm_t *self) {
    return self->depth_block * CPU_TILE_ROWS + GEMM_LINE_FLOATS;
}

/* The rows of the next strip. Two strips of four are faster than one of six and one of two. */
static inline int cpu_gemm_strip_rows(const cpu_gemm_t *self, int64_t rows_left) {
    return rows_left == 8 && self->tile_rows == 6 ? 4 : (int)MIN(rows_left, self->tile_rows);
}
