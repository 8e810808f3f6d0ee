/* One program for each core: every op is placed on a core, and values cross between cores by sends and receives. */
#pragma once

#include "coordinator/rewrite/ops.h"
#include "coordinator/rewrite/passes.h"

/* Not a core: the value is made again on each core that needs it, or every core is given it. */
#define MPMD_ANYWHERE (-2)

/* In the module's arena. */
typedef struct {
    int32_t *core_of; /* by value id. A loop's carried value has one core, as argument and as result */
} mpmd_placement_t;

/* The core of a slot whose own sharding is maximal, checked against the replica's; else REWRITE_NONE. */
SHOAL_MUST_USE shoal_status_t mpmd_slot_core(const rewrite_t *self, const rewrite_slot_t *slot, int64_t *out_core);
bool mpmd_slot_is_annotated(const rewrite_t *self, const rewrite_slot_t *slot);
/* Likewise for an op that has a maximal sharding, or is a constraint with one. */
SHOAL_MUST_USE shoal_status_t mpmd_op_core(const rewrite_t *self, const ir_op_t *op, int64_t *out_core);
/* Whether the op only annotates its operand. */
bool mpmd_is_constraint(const ir_op_t *op);
/* Sets the layout of each slot that has a sharding of its own. The others are left without positions. */
SHOAL_MUST_USE shoal_status_t mpmd_read_layouts(rewrite_t *self);

/* A manual computation as each core runs it. The slots have a shape and a layout, and nothing else. */
typedef struct {
    const ir_region_t *body;
    rewrite_slot_t *operands, *results;
} mpmd_manual_t;

SHOAL_MUST_USE shoal_status_t mpmd_partition_manual(rewrite_t *self, const ir_op_t *op, mpmd_manual_t *out_manual);
/* Builds one core's part from its tile of each operand, and returns its tile of each result. */
ir_value_t **mpmd_build_manual(const mpmd_manual_t *manual, ir_builder_t *builder, ir_value_t *const *tiles);

/* Places every value, and gives every slot its layout. */
SHOAL_MUST_USE shoal_status_t mpmd_place(rewrite_t *self, mpmd_placement_t *out_placement);
/* Replaces "main" by "core_0", "core_1".. */
SHOAL_MUST_USE shoal_status_t mpmd_split(rewrite_t *self, const mpmd_placement_t *placement);
