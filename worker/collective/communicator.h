/* Tagged messages between the workers of one epoch of a job, for collectives.
 *
 * A communicator has tensor links of its own, made on first use and accepted through the transfer engine's port. It has
 * no thread: the executor moves the bytes by calling communicator_progress, so a small message costs no hand-over. */
#pragma once

#include "common/net/transfer/engine.h"

typedef struct communicator communicator_t;

typedef struct {
    uint64_t node;
    const char *name, *address;
} communicator_peer_t;

/* A send and a receive match by peer and tag, and in order among equal tags. */
typedef struct {
    uint64_t launch, operation;
} communicator_tag_t;

/* `peers` is copied. It is the same list on every worker, and includes this one. An epoch has one communicator, made
 * after transfer_admit; when the transfer engine leaves the epoch, the communicator is aborted. */
communicator_t *communicator_new(transfer_engine_t *transfer_engine, uint64_t job, uint64_t epoch,
                                 const communicator_peer_t *peers, size_t peer_count, size_t self_index);
void communicator_destroy(communicator_t **self);

/* Both add one to `*pending`, and take it off when the bytes have left or arrived. `data` and `pending` stay valid
 * until then, or until communicator_progress fails. Nothing leaves before communicator_progress, which batches small
 * sends. What arrives before its receive is posted is kept. */
void communicator_send(communicator_t *self, size_t peer, communicator_tag_t tag, const void *data, size_t size,
                       size_t *pending);
void communicator_receive(communicator_t *self, size_t peer, communicator_tag_t tag, void *data, size_t size,
                          size_t *pending);

/* From now on `on_complete` hears the tag of each send and receive that completes. NULL ends that. */
void communicator_watch(communicator_t *self, void (*on_complete)(void *context, communicator_tag_t tag),
                        void *context);

/* Moves what can be moved. With `wait`, it goes on (a short spin, then sleep) until a send or receive completes.
 * Fails with UNAVAILABLE, naming the peer, when a link that is needed is lost, and with CANCELLED after
 * communicator_abort. A failure is sticky, and drops every posted send and receive. */
SHOAL_MUST_USE shoal_status_t communicator_progress(communicator_t *self, bool wait);
/* Like communicator_progress without waiting, for a caller that is in the middle of other work. It leaves in the socket
 * what has no receive yet, which saves keeping a copy. */
SHOAL_MUST_USE shoal_status_t communicator_nudge(communicator_t *self, bool *out_moved);
/* The node whose link failed, or 0. */
uint64_t communicator_lost_node(const communicator_t *self);
/* From any thread. */
void communicator_abort(communicator_t *self);
