#include "common/observe/trace/asker.h"

#include "common/base/memory.h"

#define FIRST_PROBES 8
/* What earlier answers said loosens by 1 ns in this many, since clocks drift apart. */
#define NS_PER_DRIFT_NS 10000
/* Clocks count from boot. Leaving out the rest keeps a peer's number from overflowing a sum. */
#define CLOCK_MASK (UINT64_MAX >> 4)

bool asker_next(asker_t *self, uint64_t now_ns, uint64_t *out_round) {
    bool is_new = self->answers < FIRST_PROBES;
    if (self->asked_ns || (!is_new && self->answered >= self->wanted))
        return false;
    *out_round = is_new || !self->is_timed ? 0 : self->wanted;
    self->asked_ns = MAX(now_ns, 1);
    return true;
}

bool asker_on_answer(asker_t *self, const msg_trace_batch_t *answer, uint64_t now_ns) {
    if (!self->asked_ns)
        return false;
    int64_t peer_ns = (int64_t)(answer->now_ns & CLOCK_MASK);
    int64_t least_ns = peer_ns - (int64_t)now_ns, most_ns = peer_ns - (int64_t)self->asked_ns;
    int64_t drift_ns = (int64_t)((now_ns - self->heard_ns) / NS_PER_DRIFT_NS) + 1;
    self->least_ns = MAX(least_ns, self->least_ns - drift_ns);
    self->most_ns = MIN(most_ns, self->most_ns + drift_ns);
    if (!self->answers++ || self->least_ns > self->most_ns) { /* a clock may have jumped */
        self->least_ns = least_ns;
        self->most_ns = most_ns;
    }
    self->asked_ns = 0;
    self->heard_ns = now_ns;
    self->is_timed = !answer->round;
    self->answered = MAX(self->answered, answer->round);
    return true;
}

int64_t asker_offset_ns(const asker_t *self) {
    return self->least_ns + (self->most_ns - self->least_ns) / 2;
}

uint64_t asker_error_ns(const asker_t *self) {
    return (uint64_t)(self->most_ns - self->least_ns + 1) / 2;
}
