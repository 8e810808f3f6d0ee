/* How long a job has gone without progress, which `--wait` bounds, and how soon it tries again.
 *
 * A timer for each outage would let a job hang for ever if it were placed, and lost its workers again, every few
 * seconds. So the waits between epochs add up until there is progress: a command settles, or an epoch lasts. The time
 * that an epoch ran does not count, and is taken out by moving the start of the stall forward:
 *
 *     waits 3 s | runs 20 s, and nothing settles | waits 7 s     is a stall of 10 s */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t limit_ns;
    uint64_t since_ns; /* later than it began, by the time that does not count */
    uint64_t ticked_ns;
    uint64_t attempts; /* epochs left for a fault, since the last progress */
} stall_t;

static inline void stall_on_progress(stall_t *self) {
    self->attempts = 0;
}

/* The job leaves an epoch that was placed `ran_ns` ago. */
void stall_on_leave(stall_t *self, uint64_t ran_ns, uint64_t now_ns);
/* Counts an attempt, and returns the pause before it. The first few have none. */
uint64_t stall_back_off(stall_t *self);
/* So much of the time up to now does not count. */
void stall_discount(stall_t *self, uint64_t length_ns, uint64_t now_ns);
/* `counts` is about the time since the last tick. */
void stall_tick(stall_t *self, bool counts, uint64_t now_ns);
bool stall_has_expired(const stall_t *self, uint64_t now_ns);
/* Whether half of the limit had gone by at that time, with no progress since. */
bool stall_was_long_at(const stall_t *self, uint64_t time_ns);
