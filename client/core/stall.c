#include "client/core/stall.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#define PROMPT_ATTEMPTS 4
#define LONGEST_BACKOFF_NS NS_PER_S
#define LASTING_EPOCH_NS (30 * NS_PER_S) /* one that ran this long counts as progress */

void stall_on_leave(stall_t *self, uint64_t ran_ns, uint64_t now_ns) {
    if (ran_ns >= LASTING_EPOCH_NS)
        stall_on_progress(self);
    self->since_ns = self->attempts ? self->since_ns + ran_ns : now_ns;
}

uint64_t stall_back_off(stall_t *self) {
    uint64_t attempts = ++self->attempts;
    return attempts <= PROMPT_ATTEMPTS ? 0 : MIN(NS_PER_MS << MIN(attempts, 20), LONGEST_BACKOFF_NS);
}

void stall_discount(stall_t *self, uint64_t length_ns, uint64_t now_ns) {
    self->since_ns = MIN(self->since_ns + length_ns, now_ns);
}

void stall_tick(stall_t *self, bool counts, uint64_t now_ns) {
    if (!counts)
        stall_discount(self, now_ns - self->ticked_ns, now_ns);
    self->ticked_ns = now_ns;
}

bool stall_has_expired(const stall_t *self, uint64_t now_ns) {
    return now_ns - self->since_ns >= self->limit_ns;
}

bool stall_was_long_at(const stall_t *self, uint64_t time_ns) {
    return self->attempts && time_ns >= self->since_ns + self->limit_ns / 2;
}
