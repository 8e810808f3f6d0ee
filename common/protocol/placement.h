/* Which worker has a logical device. */
#pragma once

#include "schemas/messages.h"

/* An index into the placement's peers, of which there is at least one. */
static inline size_t placement_peer_of(const msg_placement_t *self, uint64_t device) {
    size_t low = 0;
    for (size_t count = self->peers.count; count > 1; count -= count / 2)
        low += self->peers.items[low + count / 2].first_device <= device ? count / 2 : 0;
    return low;
}

static inline bool placement_is_on(const msg_placement_t *self, size_t peer, uint64_t device) {
    return self->peers.items[peer].first_device <= device &&
           (peer + 1 == self->peers.count || device < self->peers.items[peer + 1].first_device);
}
