#include "client/core/recovery.h"

#include <assert.h>

#define TO(state) (1U << RECOVERY_##state)

static const unsigned successors[] = {
    [RECOVERY_OFFLINE] = TO(OPENING) | TO(OFFLINE) | TO(ENDED),
    [RECOVERY_BACKING_OFF] = TO(OPENING) | TO(OFFLINE) | TO(ENDED),
    [RECOVERY_OPENING] = TO(REPLAYING) | TO(BACKING_OFF) | TO(OFFLINE) | TO(ENDED),
    [RECOVERY_REPLAYING] = TO(RUNNING) | TO(OPENING) | TO(BACKING_OFF) | TO(OFFLINE) | TO(ENDED),
    [RECOVERY_RUNNING] = TO(OPENING) | TO(BACKING_OFF) | TO(OFFLINE) | TO(ENDED),
    [RECOVERY_ENDED] = 0,
};

void recovery_enter(recovery_t *self, recovery_t next) {
    assert(successors[self->state] & 1U << next.state);
    *self = next;
}
