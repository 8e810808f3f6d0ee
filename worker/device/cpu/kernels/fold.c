#include "worker/device/cpu/kernels/fold.h"

#include <assert.h>

#include "common/stablehlo/interpreter/sum.h"
#include "worker/device/cpu/kernels/thunk.h"

#define CHUNK 2048 /* of a long row; a kernel adds SUM_CHAIN terms to each of its sums for it */
#define MAX_PARTIAL_SUMS 512

void cpu_fold_rows(const cpu_isa_t *isa, cpu_fn_t fn, cpu_lane_t lane, char *out, const char *in, int64_t rows,
                   int64_t width) {
    cpu_fold_fn *fold = isa->fold_rows[fn][lane];
    if (width <= CHUNK || !cpu_is_float_sum(fn, lane)) {
        fold(out, in, rows, width);
        return;
    }
    int64_t size = (int64_t)cpu_lane_size(lane), chunks = width / CHUNK, rest = width % CHUNK;
    _Alignas(CPU_ALIGNMENT) char partial[MAX_PARTIAL_SUMS * sizeof(double)];
    assert(chunks < MAX_PARTIAL_SUMS);
    for (int64_t i = 0; i < rows; i++, in += width * size) {
        fold(partial, in, chunks, CHUNK);
        if (rest)
            fold(partial + chunks * size, in + (width - rest) * size, 1, rest);
        fold(out + i * size, partial, 1, chunks + (rest > 0));
    }
}

/* Many narrow rows are taken as a few wide ones, each made of `group` of them. A kernel takes four
 * rows at a time. */
void cpu_fold_columns(const cpu_isa_t *isa, cpu_fn_t fn, cpu_lane_t lane, char *out, const char *in, int64_t rows,
                      int64_t width) {
    cpu_fold_fn *fold = isa->fold_columns[fn][lane];
    if (rows <= 4 * SUM_CHAIN || 2 * width > MAX_PARTIAL_SUMS || !cpu_is_float_sum(fn, lane)) {
        fold(out, in, rows, width);
        return;
    }
    int64_t size = (int64_t)cpu_lane_size(lane), group = MIN(cpu_divide_up(rows, SUM_CHAIN), MAX_PARTIAL_SUMS / width);
    _Alignas(CPU_ALIGNMENT) char partial[MAX_PARTIAL_SUMS * sizeof(double)];
    memset(partial, 0, group * width * size);
    fold(partial, in, rows / group, group * width);
    if (rows % group)
        fold(partial, in + (rows - rows % group) * width * size, 1, rows % group * width);
    cpu_fold_columns_in_place(isa, fn, lane, out, partial, group, width);
}

void cpu_fold_columns_in_place(const cpu_isa_t *isa, cpu_fn_t fn, cpu_lane_t lane, char *out, char *in, int64_t rows,
                               int64_t width) {
    cpu_fold_fn *fold = isa->fold_columns[fn][lane];
    assert(rows > 0);
    for (; rows > 4; rows -= rows / 2)
        fold(in, in + (rows - rows / 2) * width * cpu_lane_size(lane), 1, rows / 2 * width);
    fold(out, in, rows, width);
}
