/* Tagged messages between the workers of one epoch of a job, for collectives.
 *
 * A fabric has tensor links of its own, made on first use and accepted through the courier's port. It has no thread:
 * the executor moves the bytes by calling fabric_progress, so a small message costs no hand-over. */
#pragma once

#include "common/net/transfer/courier.h"

typedef struct fabric fabric_t;

typedef struct {
    uint64_t node;
    const char *name, *address;
} fabric_peer_t;

/* A send and a receive match by peer and tag, and in order among equal tags. */
typedef struct {
    uint64_t launch, operation;
} fabric_tag_t;

/* `peers` is copied. It is the same list on every worker, and includes this one. An epoch has one fabric, made after
 * courier_admit; when the courier leaves the epoch, the fabric is aborted. */
fabric_t *fabric_new(courier_t *courier, uint64_t job, uint64_t epoch, const fabric_peer_t *peers, size_t peer_count,
                     size_t self_index);
void fabric_destroy(fabric_t **self);

/* Both add one to `*pending`, and take it off when the bytes have left or arrived. `data` and `pending` stay valid
 * until then, or until fabric_progress fails. Nothing leaves before fabric_progress, which batches small sends. What
 * arrives before its receive is posted is kept. */
void fabric_send(fabric_t *self, size_t peer, fabric_tag_t tag, const void *data, size_t size, size_t *pending);
void fabric_receive(fabric_t *self, size_t peer, fabric_tag_t tag, void *data, size_t size, size_t *pending);

/* From now on `on_complete` hears the tag of each send and receive that completes. NULL ends that. */
void fabric_watch(fabric_t *self, void (*on_complete)(void *context, fabric_tag_t tag), void *context);

/* Moves what can be moved. With `wait`, it goes on (a short spin, then sleep) until a send or receive completes.
 * Fails with UNAVAILABLE, naming the peer, when a link that is needed is lost, and with CANCELLED after fabric_abort.
 * A failure is sticky, and drops every posted send and receive. */
SHOAL_MUST_USE shoal_status_t fabric_progress(fabric_t *self, bool wait);
/* Like fabric_progress without waiting, for a caller that is in the middle of other work. It leaves in the socket what
 * has no receive yet, which saves keeping a copy. */
SHOAL_MUST_USE shoal_status_t fabric_nudge(fabric_t *self, bool *out_moved);
/* The node whose link failed, or 0. */
uint64_t fabric_lost_node(const fabric_t *self);
/* From any thread. */
void fabric_abort(fabric_t *self);
