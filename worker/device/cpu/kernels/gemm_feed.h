/* The next group of rows of A, or the next block of B, on its way to the kernel.
 *
 * It comes in shares. The kernel fetches a share's cache lines while it multiplies a band of what came before, and
 * the share is packed right afterwards. So the arithmetic hides the wait for memory. */
#pragma once

#include "worker/device/cpu/kernels/gemm_plan.h"

typedef struct {
    int64_t start, count;
} cpu_range_t;

/* Element (i, k) is data[across[i] + depths[k]]. */
typedef struct {
    const cpu_gemm_t *gemm;
    const cpu_isa_t *isa;
    int operand;
    int64_t *across, *depths, *lines; /* the last has an offset for each cache line along the memory's order */
    float *packed;

    const float *data;
    int64_t breadth, depth, depth_start, line_count;
    int64_t plain;              /* how many of `across`, from the first on, are neighbours */
    int64_t total, done, share; /* along the index that does not run in memory */
} cpu_feed_t;

int64_t cpu_gemm_offset(cpu_gemm_index_t index, int operand, int64_t position);
/* Lists the offsets of the range, and repeats the last up to `padded`. */
void cpu_gemm_offsets(cpu_gemm_index_t index, int operand, cpu_range_t range, int64_t padded, int64_t *out);

size_t cpu_feed_bytes(const cpu_gemm_t *gemm, int operand);
cpu_feed_t cpu_feed_make(const cpu_gemm_t *gemm, const cpu_isa_t *isa, int operand, char *memory);
/* Turns to these rows or columns of the matrix at `data`, to bring them in at most `shares` shares. */
void cpu_feed_start(cpu_feed_t *self, const float *data, cpu_range_t across, cpu_range_t depth, int64_t shares);
/* Lists the cache lines of the next share, and returns how many there are. */
int64_t cpu_feed_list(const cpu_feed_t *self, const float **out_lines);
/* Packs the next share, or all that is left. B becomes panels of [depth, panel_width], A strips of [depth, 8]. */
void cpu_feed_advance(cpu_feed_t *self);
void cpu_feed_finish(cpu_feed_t *self);
