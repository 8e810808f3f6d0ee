/* One end of the probes that test tensor links. A probe is an epoch of its own on the transfer engine, so it takes the
 * port, the handshake and the cipher that a job would. The dialer sends, and the other end answers each message with an
 * empty one. The caller makes one call at a time. */
#pragma once

#include "common/base/clock.h"
#include "common/net/transfer/engine.h"
#include "common/protocol/outbox.h"

/* Longer than the transfer engine takes to give up on an address and say why. */
#define PROBE_TIMEOUT_NS (15 * NS_PER_S)

typedef struct prober prober_t;

/* Results go to `outbox`, for the session that ordered them. */
prober_t *prober_new(transfer_engine_t *transfer_engine, uint64_t node, outbox_t *outbox);
/* After the transfer engine is destroyed. */
void prober_destroy(prober_t **self);

void prober_on_order(prober_t *self, uint64_t session, const msg_probe_t *order);
/* For an event whose job has TRANSFER_PROBE_BIT. Takes its blob and status. */
void prober_on_transfer_event(prober_t *self, const transfer_event_t *event);
/* Ends the probes that are overdue. */
void prober_on_tick(prober_t *self);
