/* Decides where a function is cut: which ops form each piece, and the order of pieces, collectives and transfers.
 *
 * The decision depends on the plan alone, never on the placement, since a device may round differently across a cut. */
#pragma once

#include "worker/collective/groups.h"

/* A BOOL on control flow that the executor is to drive, whatever is inside it. */
#define SCHEDULE_DRIVEN_ATTR "shoal.driven"

/* Within a level, tasks run in this order. */
typedef enum {
    CATEGORY_SHARED, /* compute that is expected to have the same inputs on many fibers */
    CATEGORY_OWN,    /* other compute on the device */
    CATEGORY_HOST,
    CATEGORY_DRIVEN, /* the executor's own: a collective, a transfer, or control flow that contains them */
    CATEGORY_RETURN,
} task_category_t;

typedef VEC(ir_value_t *) value_list_t;

/* One op of a region. Neighbours in one compute category and at one level form a piece. */
typedef struct schedule_task {
    ir_op_t *op;
    task_category_t category;
    size_t level;
    ir_value_t **uses; /* its operands, and what its regions take from outside */
    size_t use_count;
    /* Private. */
    size_t order, latest, last_user;
    bool from_arguments, feeds_shared;
} schedule_task_t;

typedef struct {
    schedule_task_t *items;
    size_t count;
} schedule_task_list_t;

/* Set the first three fields and zero the rest. */
typedef struct {
    ir_module_t *module;
    launch_grid_t *grid;
    bool overlaps; /* as the device does */
    arena_t arena;
    bool keeps_order, has_device_transfers;
    /* By value id. */
    bool *varies;  /* is expected to differ between the fibers that could share work */
    bool *escapes; /* is used outside the piece that makes it */
    schedule_task_t **maker;
} schedule_t;

/* Turns the function's ids into two more arguments, and analyses it. Collectives may change their order only if
 * `is_only_function`, so that all positions change it alike. */
SHOAL_MUST_USE shoal_status_t schedule_prepare(schedule_t *self, ir_function_t *function, const bool *is_replicated,
                                               bool is_only_function, bool out_uses_ids[2]);
void schedule_free(schedule_t *self);
/* The tasks of the function's body, or of a driven op's region, in running order. */
schedule_task_list_t schedule_region(schedule_t *self, const ir_region_t *region);

/* Whether the value's op has no task, because each piece that needs it gets a copy. */
bool schedule_is_copied(const ir_value_t *value);
/* What a use needs at run time: the value itself, or what its copied op needs, or nothing (NULL). */
ir_value_t *schedule_source(ir_value_t *value);
bool schedule_is_driven(const ir_op_t *op);
bool schedule_is_for_host(const ir_op_t *op);
bool schedule_is_device_transfer(const ir_op_t *op);
/* Appends the op's operands, and what its regions take from outside. */
void schedule_collect_uses(const ir_op_t *op, value_list_t *out_uses);
