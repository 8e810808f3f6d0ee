/* A source, its plan and a run of it, for the tests of the rewrite. Any failure fails the test. */
#pragma once

#include <criterion/criterion.h>

#include "common/base/text.h"
#include "coordinator/rewrite/rewrite.h"
#include "tests/support/plan_run.h"

enum { TRIAL_SLOTS = 12 };

/* Set the fields before `arena`. */
typedef struct {
    const char *program;
    size_t replicas, cores;
    size_t argument_count, result_count; /* 0: the source lists none */
    msg_slot_options_t arguments[TRIAL_SLOTS], results[TRIAL_SLOTS];
    const char *options[4];
    arena_t arena;
    msg_plan_t plan;
    plan_value_t *inputs, *outputs; /* as plan_run has them */
} trial_t;

#define SUM_REGION(type) \
    "({ ^bb0(%left: tensor<" type ">, %right: tensor<" type ">):\n %both = stablehlo.add %left, %right : tensor<" type \
    ">\n stablehlo.return %both : tensor<" type "> })"
/* The sum of `value`, of f32, over all replicas. */
#define ALL_SUM(value, type) \
    "\"stablehlo.all_reduce\"(" value ") " SUM_REGION("f32") " {replica_groups = dense<> : tensor<0x0xi64>} : (" type \
                                                             ") -> " type "\n"

shoal_status_t trial_try(trial_t *self);
void trial_plan(trial_t *self);
/* Asserts that the rewrite fails with a message that has `expected` in it. */
void trial_refused(trial_t *self, const char *expected);
/* Plans if need be, and makes inputs from `seed`: floats in [-1, 1), integers from 0 to 4. Bounded dimensions get
 * `size`. */
void trial_fill(trial_t *self, uint64_t seed, int64_t size);
/* Fills if need be, and runs. */
void trial_run(trial_t *self);
void trial_free(trial_t *self);

/* How often `text` occurs in the plan's module. */
size_t trial_count(const trial_t *self, const char *text);
double trial_input(const trial_t *self, size_t slot, size_t replica, size_t index);
double trial_output(const trial_t *self, size_t slot, size_t replica, size_t index);
/* The cores of replica 0 that hold a tile of the slot, a bit each. */
unsigned trial_holders(const trial_t *self, const msg_slot_t *slot);
/* Asserts that the two runs gave the same shapes, and values within `tolerance`; 0 asks for the same bits. */
void trial_assert_same(const trial_t *a, const trial_t *b, double tolerance);
