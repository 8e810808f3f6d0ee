#include "common/base/memory.h"

#include <string.h>

#include "common/base/vec.h"

/* Up to here malloc takes no lock, as it has a cache for each thread. Before glibc 2.41, calloc does not use that. */
enum { CACHED_BYTES = 1024 };

static void *checked(void *memory) {
    if (!memory)
        abort();
    return memory;
}

void *mem_alloc(size_t count, size_t size) {
    if (count > CACHED_BYTES || size > CACHED_BYTES || count * size > CACHED_BYTES)
        return checked(calloc(MAX(count, 1), MAX(size, 1)));
    void *memory = checked(malloc(MAX(count * size, 1)));
    explicit_bzero(memory, MAX(count * size, 1)); /* the compiler would turn a memset back into calloc */
    return memory;
}

void *mem_resize(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

void *mem_copy(const void *data, size_t size) {
    void *copy = checked(malloc(MAX(size, 1)));
    return size ? memcpy(copy, data, size) : copy;
}

char *mem_strdup(const char *text) {
    return mem_copy(text, strlen(text) + 1);
}

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(MAX(needed, 4), *capacity * 2);
    return mem_resize(items, *capacity, item_size);
}
