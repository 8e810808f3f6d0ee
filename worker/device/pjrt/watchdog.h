/* Ends the process when a call into a plugin does not return. PJRT cannot interrupt one, and the worker's heartbeats
 * would go on, so this is what lets the job recover elsewhere. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct watchdog watchdog_t;

/* Lives on the caller's stack. Set the first two fields. */
typedef struct watched_call {
    const char *what;          /* "a launch" */
    const atomic_bool *cancel; /* may be NULL */
    uint64_t started_ns, cancelled_ns;
    struct watched_call *next;
} watched_call_t;

watchdog_t *watchdog_new(uint64_t call_timeout_ns, uint64_t cancel_timeout_ns);
void watchdog_destroy(watchdog_t **self);
void watchdog_enter(watchdog_t *self, watched_call_t *watch);
void watchdog_leave(watchdog_t *self, const watched_call_t *watch);
