/* Forwards TCP connections on loopback, on a thread of its own, and can hold, delay or garble them. So a network fault
 * needs no privileges, and no code in the processes that suffer it. */
#pragma once

#include <stdatomic.h>

#include "common/base/status.h"

typedef struct relay relay_t;

/* What one host's links suffer. Any thread may change it. */
typedef struct {
    atomic_bool mute, deaf, delayed;
    atomic_bool garble; /* flips a bit in the next bytes that pass, and is cleared */
} relay_impairment_t;

relay_t *relay_new(void);
void relay_destroy(relay_t **self);
/* Before relay_start. Opens a port that leads to `to_port`. `host_dials`: the host of `impairment` is the end that
 * dials.
 */
SHOAL_MUST_USE shoal_status_t relay_add(relay_t *self, uint16_t to_port, relay_impairment_t *impairment,
                                        bool host_dials, uint16_t *out_port);
void relay_start(relay_t *self);

/* Binds a free port on loopback without listening, which keeps it for a server that comes and goes. */
SHOAL_MUST_USE shoal_status_t relay_reserve_port(int *out_fd, uint16_t *out_port);
