/* The instruction set's folds, with long sums of floats added in a tree so that their error stays small. */
#pragma once

#include "worker/device/cpu/simd/isa.h"

static inline bool cpu_is_float_sum(cpu_fn_t fn, cpu_lane_t lane) {
    return fn == FN_ADD && (lane == LANE_F32 || lane == LANE_F64);
}

/* `in` is [rows, width], as for the members of cpu_isa_t that have these names. */
void cpu_fold_rows(const cpu_isa_t *isa, cpu_fn_t fn, cpu_lane_t lane, char *out, const char *in, int64_t rows,
                   int64_t width);
void cpu_fold_columns(const cpu_isa_t *isa, cpu_fn_t fn, cpu_lane_t lane, char *out, const char *in, int64_t rows,
                      int64_t width);
/* As cpu_fold_columns, pairwise, for rows that it may overwrite. */
void cpu_fold_columns_in_place(const cpu_isa_t *isa, cpu_fn_t fn, cpu_lane_t lane, char *out, char *in, int64_t rows,
                               int64_t width);
