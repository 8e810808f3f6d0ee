/* One end of the probes that test tensor links. A probe is an epoch of its own on the courier, so it takes the port,
 * the handshake and the cipher that a job would. The dialer sends, and the other end answers each message with an empty
 * one. The caller makes one call at a time. */
#pragma once

#include "common/base/clock.h"
#include "common/net/transfer/courier.h"
#include "common/protocol/outbox.h"

/* Longer than the courier takes to give up on an address and say why. */
#define PROBE_TIMEOUT_NS (15 * NS_PER_S)

typedef struct prober prober_t;

/* Results go to `outbox`, for the session that ordered them. */
prober_t *prober_new(courier_t *courier, uint64_t node, outbox_t *outbox);
/* After the courier is destroyed. */
void prober_destroy(prober_t **self);

void prober_on_order(prober_t *self, uint64_t session, const msg_probe_t *order);
/* For an event whose job has COURIER_PROBE_BIT. Takes its blob and status. */
void prober_on_courier(prober_t *self, const courier_event_t *event);
/* Ends the probes that are overdue. */
void prober_on_tick(prober_t *self);
