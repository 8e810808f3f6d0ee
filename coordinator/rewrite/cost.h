/* Estimates of what a function of a plan needs, from its ops alone. */
#pragma once

#include "common/stablehlo/ir/ir.h"

typedef struct {
    uint64_t peak_bytes;       /* the arguments included */
    uint64_t operations;       /* a loop whose trip count is not plain counts once */
    const ir_value_t *largest; /* of the values that take memory of their own; may be NULL */
} cost_t;

/* `reusable` says for each argument whether its memory is free after its last use. */
cost_t cost_of(const ir_module_t *module, const ir_function_t *function, const bool *reusable);
/* How often a stablehlo.while runs its body, if it counts from a constant to a constant; else 1. */
uint64_t cost_trip_count(const ir_op_t *loop);

static inline uint64_t cost_add(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}
static inline uint64_t cost_multiply(uint64_t a, uint64_t b) {
    return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}
