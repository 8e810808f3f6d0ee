/* A hash map from 64-bit keys to non-null pointers. A zeroed map_t is empty and ready. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    void *value;
} map_entry_t;

typedef struct {
    map_entry_t *entries;
    size_t count, capacity;
} map_t;

void *map_get(const map_t *self, uint64_t key);
/* Both return the value that was there, or NULL. */
void *map_put(map_t *self, uint64_t key, void *value);
void *map_remove(map_t *self, uint64_t key);
void map_free(map_t *self);

/* The entry after `previous`, or the first for NULL. The order depends only on the calls made. */
map_entry_t *map_next(const map_t *self, const map_entry_t *previous);
/* The body must not put or remove. */
#define MAP_EACH(entry, map) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (map_entry_t *entry = map_next(map, NULL); entry; (entry) = map_next(map, entry))
