/* A contraction as a batch of C[rows, columns] = A[rows, depth] * B[depth, columns], cut into blocks.
 *
 * A block of B is packed into panels and stays in the second cache while the rows of A pass by. Only the blocks of
 * the depth change the order of a sum, and they depend on the shape alone. */
#pragma once

#include "worker/device/cpu/steps/gemm.h"

#define GEMM_ROW_BLOCK 96 /* a multiple of twice every kernel's rows */

#define GEMM_MAX_DEPTH 1024
#define GEMM_MAX_COLUMNS 1024
#define GEMM_MAX_AHEAD 8192 /* cache lines */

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

typedef struct {
    cpu_view_t views[3];
    cpu_gemm_index_t batch, rows, columns, depth; /* the columns are neighbours in C */
    int64_t depth_block, column_block, task_rows, task_count;
    int tile_rows, panel_width;
    bool packs_a, packs_b, fetches_ahead[2];
    size_t ahead_offset, packed_b_offset, packed_a_offset; /* in the thread's scratch, after the tables */
} cpu_gemm_t;

void cpu_gemm_run(const cpu_gemm_t *self, cpu_frame_t *frame);
