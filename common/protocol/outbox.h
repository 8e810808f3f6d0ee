/* What a state machine says: frames of encoded messages, in order for each session. A zeroed outbox_t is ready. */
#pragma once

#include "common/base/blob.h"
#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/protocol/codec.h"

typedef struct {
    uint64_t session;
    text_t bytes;
} outbox_frame_t;

typedef struct {
    VEC(outbox_frame_t *) frames;
    map_t newest; /* by session */
} outbox_t;

/* The frame to append a message to. Messages share a frame until it is large. */
text_t *outbox_to(outbox_t *self, uint64_t session);
void outbox_clear(outbox_t *self);
void outbox_free(outbox_t *self);

/* SEND(outbox, session, missing, .key = key) */
#define SEND(outbox, session, name, ...) ENCODE(outbox_to(outbox, session), name, __VA_ARGS__)

/* Sends a tensor in chunks, for the coordinator to relay. */
void outbox_chunks(outbox_t *self, uint64_t session, msg_stamp_t stamp, uint64_t node, const blob_t *tensor);

/* Zeroed before the first chunk. */
typedef struct {
    blob_t *blob;
    size_t filled_bytes;
} partial_tensor_t;

/* Copies a chunk into a tensor of `total` bytes, and sets `*out_whole` once that many have come, in any order. */
SHOAL_MUST_USE shoal_status_t chunk_place(const msg_chunk_t *chunk, size_t total, blob_pool_t *pool,
                                          partial_tensor_t *partial, blob_t **out_whole);
/* The same for those of outbox_chunks, which must come in order: a gap would hand the sender whatever the memory held
 * before. */
SHOAL_MUST_USE shoal_status_t chunk_gather(const msg_chunk_t *chunk, blob_pool_t *pool, partial_tensor_t *partial,
                                           blob_t **out_whole);

/* A command's tensor travels with its sequence number as the key. The copies of snapshots have keys from here up. */
#define REPLICATION_KEYS (1ULL << 62)

/* A job's id, which only the holder of its secret can claim. It is positive as an int64_t. */
uint64_t job_id_of(digest_t secret);
