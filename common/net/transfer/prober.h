/* One end of the probes that test tensor links. A probe is an epoch of its own on the transfer engine, so it takes the
 * port, the handshake and the cipher that a job would. The dialer sends, and the other end answers each message with an
 * empty one. It does no I/O: each call is told the time, and says what the transfer engine is to do. */
#pragma once

#include "common/base/clock.h"
#include "common/net/transfer/engine.h"
#include "common/protocol/outbox.h"

/* Longer than the transfer engine takes to give up on an address and say why. */
#define PROBE_TIMEOUT_NS (15 * NS_PER_S)

#define PROBE_EPOCH 1

typedef struct prober prober_t;

/* A call of the transfer engine, for job `id` and PROBE_EPOCH. Its pointers are borrowed. */
typedef struct {
    enum {
        PROBER_DO_ADMIT, /* secret */
        PROBER_DO_SEND,  /* node, address (or NULL), key, blob */
        PROBER_DO_FORGET,
    } kind;
    uint64_t id, node, key;
    const uint8_t *secret;
    const char *address;
    blob_t *blob;
} prober_effect_t;

/* The time of a call, and where its effects go. A result goes to the session that ordered the probe. */
typedef struct {
    uint64_t now_ns;
    outbox_t *outbox;
    void (*emit)(void *context, const prober_effect_t *effect);
    void *context;
} prober_step_t;

prober_t *prober_new(uint64_t node);
void prober_destroy(prober_t **self);

void prober_on_order(prober_t *self, prober_step_t step, uint64_t session, const msg_probe_t *order);
/* For an event whose job has TRANSFER_PROBE_BIT. Takes its blob and status. */
void prober_on_transfer_event(prober_t *self, prober_step_t step, const transfer_event_t *event);
/* Ends the probes that are overdue. */
void prober_on_tick(prober_t *self, prober_step_t step);
