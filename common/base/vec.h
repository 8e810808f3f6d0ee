/* Growable arrays: `VEC(int) numbers = {0}; VEC_PUSH(&numbers, 4); VEC_FREE(&numbers);` */
#pragma once

#include <string.h>

#include "common/base/memory.h"

#define VEC(type) \
    struct { \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity; \
    }

/* Returns `items` with room for `needed`. */
void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size) __attribute__((returns_nonnull));

#define VEC_RESERVE(vec, needed) ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, needed, sizeof *(vec)->items))
/* The value is evaluated after the array may have moved, and must not use `vec` itself. */
#define VEC_PUSH(vec, ...) (VEC_RESERVE(vec, (vec)->count + 1), (vec)->items[(vec)->count++] = (__VA_ARGS__))
/* Keeps the order. */
#define VEC_REMOVE(vec, index, removed) \
    ((vec)->count -= (removed), memmove((vec)->items + (index), (vec)->items + (index) + (removed), \
                                        ((vec)->count - (index)) * sizeof *(vec)->items))
#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
/* `item` points at each element in turn. */
#define VEC_EACH(item, vec) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (__typeof__(*(vec)->items) *item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)
