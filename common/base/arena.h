/* Memory that is freed all at once. A zeroed arena_t is empty and ready. */
#pragma once

#include "common/base/status.h"

typedef struct {
    struct arena_block *blocks;
    size_t reserved_bytes;
} arena_t;

/* Zeroed and aligned to 16 bytes. */
void *arena_alloc(arena_t *self, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(arena_t *self, const void *data, size_t size) __attribute__((returns_nonnull));
/* A copy of `length` bytes, with a NUL after them. */
char *arena_strndup(arena_t *self, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_strdup(arena_t *self, const char *text) __attribute__((returns_nonnull));
char *arena_printf(arena_t *self, const char *format, ...) PRINTF_LIKE(2) __attribute__((returns_nonnull));
/* Frees everything; the arena can be used again. */
void arena_clear(arena_t *self);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
