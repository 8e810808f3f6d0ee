/* A transfer engine on loopback whose events a test can wait for. */
#pragma once

#include "common/net/address.h"
#include "common/net/transfer/private.h"
#include "tests/unit/net/support.h"

enum { JOB = 7 };

extern const uint8_t SECRET[LINK_SECRET_BYTES];

typedef struct {
    transfer_engine_t *transfer_engine;
    address_text_t address;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    VEC(transfer_event_t) events;
    transfer_event_t taken;
} node_t;

/* `host` NULL only dials. The node joins epoch 1 as `number`. */
node_t *node_new(const char *host, uint64_t number, blob_pool_t *pool);
/* Fails the test if an error was reported and never looked at. */
void node_destroy(node_t *self);
/* The oldest event of this kind, valid until the next call. */
const transfer_event_t *node_expect(node_t *self, transfer_event_kind_t kind);

/* Bytes that depend on `seed`. */
blob_t *pattern_new(uint64_t seed, size_t size);
bool pattern_matches(uint64_t seed, const void *data, size_t size);
