#include "worker/core/store.h"

#include <assert.h>

store_slot_t *slot_new(void) {
    return slot_retain(NEW(store_slot_t));
}

store_slot_t *slot_retain(store_slot_t *self) {
    if (self)
        self->references++;
    return self;
}

void slot_release(store_slot_t *self) {
    if (!self || --self->references)
        return;
    blob_release(self->buffer);
    free(self);
}

/* The index of `device`, or where it would go. */
static size_t search(const bindings_t *bindings, int64_t device) {
    size_t low = 0, high = bindings->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (bindings->items[middle].device < device)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

store_slot_t *store_find(const store_t *self, uint64_t id, int64_t device) {
    const bindings_t *bindings = map_get(&self->ids, id);
    if (!bindings)
        return NULL;
    size_t at = search(bindings, device);
    return at < bindings->count && bindings->items[at].device == device ? bindings->items[at].slot : NULL;
}

void store_bind(store_t *self, uint64_t id, int64_t device, store_slot_t *slot) {
    assert(slot && slot->references);
    bindings_t *bindings = map_get(&self->ids, id);
    if (!bindings)
        map_put(&self->ids, id, bindings = NEW(bindings_t));
    size_t at = search(bindings, device);
    slot_retain(slot);
    if (at < bindings->count && bindings->items[at].device == device) {
        slot_release(bindings->items[at].slot);
    } else {
        VEC_RESERVE(bindings, bindings->count + 1);
        memmove(bindings->items + at + 1, bindings->items + at, (bindings->count++ - at) * sizeof(binding_t));
    }
    bindings->items[at] = (binding_t){device, slot};
}

static void bindings_free(bindings_t *bindings) {
    if (!bindings)
        return;
    VEC_EACH (binding, bindings)
        slot_release(binding->slot);
    VEC_FREE(bindings);
    free(bindings);
}

static bindings_t *bindings_clone(const bindings_t *bindings) {
    bindings_t *clone = NEW(bindings_t);
    VEC_EACH (binding, bindings)
        VEC_PUSH(clone, (binding_t){binding->device, slot_retain(binding->slot)});
    return clone;
}

void store_alias(store_t *self, uint64_t id, uint64_t from) {
    const bindings_t *source = map_get(&self->ids, from);
    bindings_free(source ? map_put(&self->ids, id, bindings_clone(source)) : map_remove(&self->ids, id));
}

void store_remove(store_t *self, uint64_t id) {
    bindings_free(map_remove(&self->ids, id));
}

void store_clear(store_t *self) {
    MAP_EACH (entry, &self->ids)
        bindings_free(entry->value);
    map_free(&self->ids);
}

store_t store_clone(const store_t *self) {
    store_t clone = {0};
    MAP_EACH (entry, &self->ids)
        map_put(&clone.ids, entry->key, bindings_clone(entry->value));
    return clone;
}
