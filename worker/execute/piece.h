/* Copies a run of compute tasks into a module of their own, for a device. */
#pragma once

#include "worker/execute/schedule.h"

typedef struct {
    ir_module_t *module;          /* borrows the text of the plan's module, for carets */
    value_list_t inputs, outputs; /* the plan's values that are its arguments and results; never tokens */
    unsigned traits;              /* of all its ops */
} piece_source_t;

piece_source_t piece_extract(const schedule_t *schedule, schedule_task_list_t tasks);
