/* Reference-counted tensor bytes, and the budget they are drawn from. Every call is thread-safe.
 *
 * A blob is immutable once shared. Whoever holds the only reference may overwrite it: that is all donation is. */
#pragma once

#include <stdatomic.h>

#include "common/base/status.h"

typedef struct blob {
    atomic_size_t references;
    size_t size;
    void *data; /* NULL while the bytes are in an accelerator's memory; `owner` is then its handle */
    void (*destroy)(struct blob *self);
    void *owner;
} blob_t;

typedef struct blob_pool blob_pool_t;

typedef struct {
    uint64_t limit_bytes, used_bytes, peak_bytes;
} blob_usage_t;

/* `limit_bytes` 0 means no limit. The pages of large blocks are kept for reuse, so a steady step takes no page faults.
 */
blob_pool_t *blob_pool_new(uint64_t limit_bytes);
/* Blobs may outlive the pool. */
void blob_pool_destroy(blob_pool_t **self);
blob_usage_t blob_pool_usage(blob_pool_t *self);
/* Starts a new measurement of the peak. */
void blob_pool_reset_peak(blob_pool_t *self);
/* Gives the kept pages back to the system. */
void blob_pool_trim(blob_pool_t *self);
/* Says that this much will soon be in use. Nothing is counted against the budget, and a trim takes it back. */
void blob_pool_expect(blob_pool_t *self, uint64_t bytes);
/* Takes the page faults of what is expected and not yet there. That can take seconds; other threads need not wait. */
void blob_pool_warm(blob_pool_t *self);

/* Counts memory that is held elsewhere against the budget, until it is refunded with the same size. */
SHOAL_MUST_USE shoal_status_t blob_pool_charge(blob_pool_t *self, size_t size);
void blob_pool_refund(blob_pool_t *self, size_t size);

/* Not zeroed; aligned to 64 bytes. `pool` may be NULL. Fails with RESOURCE_EXHAUSTED. */
SHOAL_MUST_USE shoal_status_t blob_new(blob_pool_t *pool, size_t size, blob_t **out_blob);
SHOAL_MUST_USE shoal_status_t blob_copy(blob_pool_t *pool, const void *data, size_t size, blob_t **out_blob);
/* A blob over memory that is managed elsewhere. `destroy` may be NULL, and does not free the blob_t. */
blob_t *blob_wrap(void *data, size_t size, void (*destroy)(blob_t *), void *owner);

/* Both accept NULL. */
blob_t *blob_retain(blob_t *self);
void blob_release(blob_t *self);
bool blob_is_unique(const blob_t *self);

/* A hint: locks the bytes in RAM until the blob is freed, as far as the process's limit allows. It does nothing for
 * memory that is managed elsewhere. */
void blob_keep_fast(blob_t *self);
