/* A job's live tensors on one device: ids, bound for each logical device to slots.
 *
 * A slot is a buffer that may not be defined yet. Commands take their slots when they arrive, which fixes their place
 * in the stream, and run when those are defined. A buffer that no slot holds any longer can be overwritten. */
#pragma once

#include "common/base/blob.h"
#include "common/base/hash.h"
#include "common/base/map.h"
#include "common/base/vec.h"

typedef struct {
    size_t references;
    blob_t *buffer; /* NULL until defined */
    shoal_shape_t shape;
    bool has_digest;
    digest_t digest;
    uint64_t replica_group; /* as in a snapshot's shard */
} store_slot_t;

typedef struct {
    int64_t device;
    store_slot_t *slot;
} binding_t;

/* By rising device. */
typedef VEC(binding_t) bindings_t;

typedef struct {
    map_t ids; /* bindings_t */
} store_t;

store_slot_t *slot_new(void);
/* Both accept NULL. */
store_slot_t *slot_retain(store_slot_t *self);
void slot_release(store_slot_t *self);

/* Not retained; NULL if there is none. */
store_slot_t *store_find(const store_t *self, uint64_t id, int64_t device);
/* Retains `slot`, in place of the one that was there. */
void store_bind(store_t *self, uint64_t id, int64_t device, store_slot_t *slot);
/* Makes `id` name exactly what `from` names. */
void store_alias(store_t *self, uint64_t id, uint64_t from);
void store_remove(store_t *self, uint64_t id);
void store_clear(store_t *self);
/* Shares every slot. */
store_t store_clone(const store_t *self);
