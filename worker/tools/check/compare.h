/* The checks of self-checking programs: what each asks for, and whether two tensors meet it. */
#pragma once

#include "common/stablehlo/ir/ir.h"

typedef enum { CHECK_EQUAL, CHECK_WITHIN_TOLERANCE, CHECK_WITHIN_ULPS } check_kind_t;

typedef struct {
    check_kind_t kind;
    double tolerance;
    uint64_t min_ulps, max_ulps; /* of the largest difference */
} check_rule_t;

/* False if the op is no check, neither as an op nor as a custom call. */
bool check_rule_of(const ir_op_t *op, check_rule_t *out_rule);
/* An error names the first element that differs, and counts them. Two NaNs are equal. */
SHOAL_MUST_USE shoal_status_t check_compare(const check_rule_t *rule, const shoal_shape_t *shape, const void *actual,
                                            const void *expected);
