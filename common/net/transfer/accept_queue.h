/* Where the transfer engine's thread leaves finished links for a communicator. Either may let go of it first. */
#pragma once

#include "common/base/vec.h"
#include "common/net/link/link.h"
#include "common/net/transfer/engine.h"

typedef struct accept_queue accept_queue_t;

/* A link to `node`, or why there is none. */
typedef struct {
    uint64_t node;
    link_t *link;
    shoal_status_t status;
} accepted_link_t;

SHOAL_MUST_USE shoal_status_t accept_queue_new(accept_queue_t **out_accept_queue);
accept_queue_t *accept_queue_retain(accept_queue_t *self);
/* Closes the accept queue and lets go of it. Accepts NULL. */
void accept_queue_release(accept_queue_t *self);
void accept_queue_close(accept_queue_t *self);
bool accept_queue_is_closed(const accept_queue_t *self);
/* Rings on an arrival and on closing. */
int accept_queue_bell(const accept_queue_t *self);

/* Takes what `arrival` holds. */
void accept_queue_put(accept_queue_t *self, accepted_link_t arrival);
bool accept_queue_take(accept_queue_t *self, accepted_link_t *out_arrival);

/* Sends this epoch's communicator links to `accept_queue`, which is closed when the epoch ends. */
void transfer_attach_accept_queue(transfer_engine_t *self, uint64_t job, uint64_t epoch, accept_queue_t *accept_queue);
/* Brings about an arrival for `node`, unless there has been one. */
void transfer_order_link(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node, const char *address);
