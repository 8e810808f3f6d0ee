/* Carries tensors between the nodes of a job over encrypted tensor links, on a thread of its own.
 *
 * A node is a worker (a number that the coordinator gives) or the job's client (CLIENT_NODE). A link belongs to one
 * epoch of one job, and only those who know that epoch's secret can open one. Every call is thread-safe and returns at
 * once. */
#pragma once

#include "common/base/blob.h"

#define CLIENT_NODE 0
#define LINK_SECRET_BYTES 32
/* In the id of every probe (see prober.h), and of no job. A probe's messages fit a record, and are not in the pool. */
#define TRANSFER_PROBE_BIT (1ULL << 63)

typedef struct transfer_engine transfer_engine_t;

typedef enum {
    TRANSFER_RECEIVED,    /* key, blob */
    TRANSFER_SENT,        /* key: its last byte has left */
    TRANSFER_UNREACHABLE, /* status: no link to `node` could be made; all that waited for one is dropped */
    TRANSFER_BROKEN,      /* status: a link to `node` failed with a tensor under way, or there was no memory for one */
} transfer_event_kind_t;

typedef struct {
    transfer_event_kind_t kind;
    uint64_t job, epoch, node, key;
    blob_t *blob;          /* the handler takes it */
    shoal_status_t status; /* likewise */
    uint64_t work_ns;      /* processor time spent on the link since its last tensor was received or sent */
} transfer_event_t;

typedef struct {
    const char *listen; /* HOST:PORT (port 0 picks one), or NULL to only dial */
    blob_pool_t *pool;  /* for what arrives; may be NULL */
    /* Called on the transfer engine's thread, with no lock held. */
    void (*handler)(void *context, const transfer_event_t *event);
    void *context;
} transfer_engine_config_t;

SHOAL_MUST_USE shoal_status_t transfer_engine_new(const transfer_engine_config_t *config,
                                                  transfer_engine_t **out_engine);
void transfer_engine_destroy(transfer_engine_t **self);
uint16_t transfer_port(const transfer_engine_t *self);
/* The best cipher that this process has. */
const char *transfer_cipher(const transfer_engine_t *self);

/* What the job's client is given in place of the epoch's secret. It opens links only as CLIENT_NODE. */
void transfer_client_secret(const uint8_t secret[LINK_SECRET_BYTES], uint8_t out_secret[LINK_SECRET_BYTES]);

/* Joins an epoch as `self_node`. The job's other epochs are refused from now on; their links close, without events. */
void transfer_admit(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t self_node,
                    const uint8_t secret[LINK_SECRET_BYTES]);
void transfer_forget(transfer_engine_t *self, uint64_t job);

/* Makes sure of a link to `node`, so that it can send to us without dialling. */
void transfer_connect(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node, const char *address);
/* Retains `blob` until it is sent. With a NULL `address` it waits for `node` to connect. A large tensor does not hold
 * up a small one behind it, and tensors may arrive in any order. After TRANSFER_BROKEN, those not yet begun go on over
 * a new link. */
void transfer_send(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node, const char *address,
                   uint64_t key, blob_t *blob);
/* Closes the links to `node` and drops what waits for them, without events. A later call makes a new link. */
void transfer_hang_up(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node);
