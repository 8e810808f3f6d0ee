/* Allocation for bookkeeping, whose sizes are bounded beforehand: failure aborts. Tensors use blob.h, which can fail.
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>

/* Zeroed. */
void *mem_alloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *mem_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_copy(const void *data, size_t size) __attribute__((returns_nonnull, malloc));
char *mem_strdup(const char *text) __attribute__((returns_nonnull, malloc));

#define NEW(type) ((type *)mem_alloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)mem_alloc(count, sizeof(type)))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
