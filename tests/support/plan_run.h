/* Runs a plan in one process, every position on one `reference` device, with whole values in and out. */
#pragma once

#include "common/base/arena.h"
#include "schemas/messages.h"
#include "shoal_types.h"

typedef struct {
    shoal_shape_t shape; /* may be smaller than the slot's in a bounded dimension */
    void *data;
} plan_value_t;

/* Both lists have an item for each of the program's own slots and each replica: [slot * replicas + replica]. An
 * argument that is one value is taken from replica 0. Padding is filled with NaNs or -1, so that a plan which counts it
 * shows. Fails if two positions that should hold the same tile of a result differ. The results are in `arena`. */
SHOAL_MUST_USE shoal_status_t plan_run(const msg_plan_t *plan, const plan_value_t *arguments, arena_t *arena,
                                       plan_value_t **out_results);
