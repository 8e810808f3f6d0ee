#include "common/protocol/outbox.h"

#include <assert.h>

#include "common/base/bounds.h"

/* Long frames would hold up heartbeats. */
#define CHUNK_BYTES (1 * MIB)

text_t *outbox_to(outbox_t *self, uint64_t session) {
    outbox_frame_t *frame = map_get(&self->newest, session);
    if (!frame || frame->bytes.size >= CHUNK_BYTES) {
        frame = NEW(outbox_frame_t);
        frame->session = session;
        VEC_PUSH(&self->frames, frame);
        map_put(&self->newest, session, frame);
    }
    return &frame->bytes;
}

void outbox_clear(outbox_t *self) {
    VEC_EACH (frame, &self->frames) {
        map_remove(&self->newest, (*frame)->session);
        text_free(&(*frame)->bytes);
        free(*frame);
    }
    self->frames.count = 0;
}

void outbox_free(outbox_t *self) {
    outbox_clear(self);
    VEC_FREE(&self->frames);
    map_free(&self->newest);
}

void outbox_chunks(outbox_t *self, uint64_t session, msg_stamp_t stamp, uint64_t node, const blob_t *tensor) {
    size_t offset = 0;
    do {
        wire_BYTES part = {(const char *)tensor->data + offset, MIN(tensor->size - offset, CHUNK_BYTES)};
        SEND(self, session, chunk, .stamp = stamp, .node = node, .offset = offset, .total = tensor->size, .data = part);
        offset += part.size;
    } while (offset < tensor->size);
}

shoal_status_t chunk_place(const msg_chunk_t *chunk, size_t total, blob_pool_t *pool, partial_tensor_t *partial,
                           blob_t **out_whole) {
    *out_whole = NULL;
    if (!partial->blob)
        TRY(blob_new(pool, total, &partial->blob));
    assert(partial->blob->size == total);
    size_t size = chunk->data.size;
    if ((total && !size) || size > total - partial->filled_bytes || chunk->offset > total - size)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a chunk does not fit its tensor");
    if (size)
        memcpy((char *)partial->blob->data + chunk->offset, chunk->data.data, size);
    partial->filled_bytes += size;
    if (partial->filled_bytes == total) {
        *out_whole = partial->blob;
        *partial = (partial_tensor_t){0};
    }
    return NULL;
}

shoal_status_t chunk_gather(const msg_chunk_t *chunk, blob_pool_t *pool, partial_tensor_t *partial,
                            blob_t **out_whole) {
    *out_whole = NULL;
    if (chunk->offset != partial->filled_bytes || (partial->blob && partial->blob->size != chunk->total))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a chunk is out of order, or does not fit its tensor");
    return chunk_place(chunk, chunk->total, pool, partial, out_whole);
}

uint64_t job_id_of(digest_t secret) {
    return hash_content(&secret, sizeof secret).low >> 1 | 1;
}
