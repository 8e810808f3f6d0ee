#include "common/base/map.h"

#include <assert.h>

#include "common/base/hash.h"
#include "common/base/memory.h"

/* Each size has its own order. Otherwise one map's keys, put in turn into a smaller one, would pile up there. */
static size_t home_of(const map_t *self, uint64_t key) {
    return hash_mix(key + self->capacity) & (self->capacity - 1);
}

/* The key's entry, or the empty one where it would go. */
static map_entry_t *probe(const map_t *self, uint64_t key) {
    size_t at = home_of(self, key);
    while (self->entries[at].value && self->entries[at].key != key)
        at = (at + 1) & (self->capacity - 1);
    return &self->entries[at];
}

void *map_get(const map_t *self, uint64_t key) {
    return self->count ? probe(self, key)->value : NULL;
}

static void grow(map_t *self) {
    map_t old = *self;
    self->capacity = MAX(8, old.capacity * 2);
    self->entries = NEW_ARRAY(map_entry_t, self->capacity);
    MAP_EACH (entry, &old)
        *probe(self, entry->key) = *entry;
    free(old.entries);
}

void *map_put(map_t *self, uint64_t key, void *value) {
    assert(value);
    if (self->count * 2 >= self->capacity)
        grow(self);
    map_entry_t *entry = probe(self, key);
    void *old = entry->value;
    self->count += !old;
    *entry = (map_entry_t){key, value};
    return old;
}

void *map_remove(map_t *self, uint64_t key) {
    map_entry_t *entry = self->count ? probe(self, key) : NULL;
    if (!entry || !entry->value)
        return NULL;
    void *old = entry->value;
    size_t mask = self->capacity - 1, hole = entry - self->entries;
    for (size_t at = (hole + 1) & mask; self->entries[at].value; at = (at + 1) & mask) {
        if (((at - home_of(self, self->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            self->entries[hole] = self->entries[at];
            hole = at;
        }
    }
    self->entries[hole].value = NULL;
    self->count--;
    return old;
}

void map_free(map_t *self) {
    free(self->entries);
    *self = (map_t){0};
}

map_entry_t *map_next(const map_t *self, const map_entry_t *previous) {
    for (size_t at = previous ? previous - self->entries + 1 : 0; at < self->capacity; at++)
        if (self->entries[at].value)
            return &self->entries[at];
    return NULL;
}
