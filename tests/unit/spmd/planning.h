/* Plans and runs programs for the partitioner's tests. A failure ends the test, unless a status is returned. */
#pragma once

#include "common/stablehlo/ir/ir.h"
#include "schemas/messages.h"
#include "tests/support/plan_run.h"

/* Everything that one test allocates; free it with planning_clear. */
typedef struct {
    arena_t arena;
    VEC(ir_module_t *) modules;
} planning_t;

typedef struct {
    msg_plan_t plan;
    ir_module_t *module; /* verified, with its groups as tables */
} planned_t;

void planning_clear(planning_t *self);
msg_source_t planning_source(const char *program, size_t cores);
SHOAL_MUST_USE shoal_status_t planning_try(planning_t *self, const msg_source_t *source, planned_t *out_planned);
planned_t planning_plan(planning_t *self, const msg_source_t *source);
/* Seeded whole numbers from -3 to 12 for every argument and replica. */
plan_value_t *planning_arguments(planning_t *self, const msg_plan_t *plan, uint64_t seed);
/* Runs both plans on the same arguments, and fails unless their results have the same bits. */
SHOAL_MUST_USE shoal_status_t planning_compare(planning_t *self, const planned_t *a, const planned_t *b, uint64_t seed);

size_t planned_count(const planned_t *self, ir_op_kind_t kind);
size_t planned_collectives(const planned_t *self);
/* "2x1 0,0,1,1": the tiles of a slot, then the tile at each position. `index` counts arguments, then results. */
label_t planned_layout(const planned_t *self, size_t index);
