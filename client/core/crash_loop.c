#include "client/core/crash_loop.h"

#include <assert.h>

#include "common/base/clock.h"

#define GRACE_NS (2 * NS_PER_S) /* for a lost worker to show that it is not dead */

void crash_loop_suspect(crash_loop_t *self, uint64_t launch, uint64_t sent_end) {
    assert(launch < sent_end);
    self->suspect = launch;
    self->sent_end = sent_end;
}

void crash_loop_clear_suspect(crash_loop_t *self) {
    self->suspect = 0;
}

void crash_loop_renew_grace(crash_loop_t *self, uint64_t now_ns) {
    self->grace_end_ns = now_ns + GRACE_NS;
}

void crash_loop_on_death(crash_loop_t *self, uint64_t node, uint64_t now_ns) {
    if (!self->suspect || crash_loop_is_tripped(self))
        return;
    /* The first death may have been the doing of any launch that was then in flight. */
    bool again = self->suspect == self->culprit || (self->deaths == 1 && crash_loop_isolates(self, self->suspect));
    self->deaths = again ? self->deaths + 1 : 1;
    self->nodes[self->deaths - 1] = node;
    self->serial_end = MAX(self->serial_end, self->sent_end);
    self->culprit = self->suspect;
    crash_loop_clear_suspect(self);
    crash_loop_renew_grace(self, now_ns);
}

void crash_loop_on_placement(crash_loop_t *self, const msg_placement_t *placement) {
    VEC_EACH (peer, &placement->peers)
        for (size_t i = self->deaths; i-- > 0;)
            if (self->nodes[i] == peer->node)
                self->nodes[i] = self->nodes[--self->deaths];
    crash_loop_clear_suspect(self);
}

uint64_t crash_loop_take_culprit(crash_loop_t *self, uint64_t now_ns) {
    if (!crash_loop_is_tripped(self) || now_ns < self->grace_end_ns)
        return 0;
    self->deaths = 0;
    return self->culprit;
}
