/* From one logical program to a plan. A pure function of its input, which may come from anyone; any thread may call it.
 */
#pragma once

#include "common/base/arena.h"
#include "schemas/messages.h"

/* Watches the passes. */
typedef struct {
    void (*dump)(void *context, const char *pass, const char *module_text);
    void *context;
} rewrite_observer_t;

/* `observer` may be NULL. The plan is in `arena`. */
SHOAL_MUST_USE shoal_status_t rewrite_program(const msg_source_t *source, const rewrite_observer_t *observer,
                                              arena_t *arena, msg_plan_t *out_plan);
