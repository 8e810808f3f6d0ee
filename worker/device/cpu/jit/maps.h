/* The vector instructions for each map and fold that has machine code. */
#pragma once

#include "worker/device/cpu/jit/listing.h"
#include "worker/device/cpu/simd/isa.h"

typedef struct {
    int value;
    /* Of a comparison, if a select can use it as it is. */
    int mask;
    bool is_inverse;
} cpu_operand_t;

cpu_operand_t cpu_list_map(cpu_listing_t *self, cpu_fn_t fn, cpu_lane_t lane, const cpu_operand_t inputs[3]);
void cpu_list_narrow(cpu_listing_t *self, cpu_fn_t fn, int memory, int value);

/* A row is folded into one vector, which is kept in the pinned value `sum`. */
void cpu_list_fold_start(cpu_listing_t *self, cpu_fn_t fn, int sum);
void cpu_list_fold(cpu_listing_t *self, cpu_fn_t fn, int sum, int value);
void cpu_list_fold_end(cpu_listing_t *self, cpu_fn_t fn, int sum, int memory);
