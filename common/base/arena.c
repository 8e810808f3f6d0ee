#include "common/base/arena.h"

#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

enum { FIRST_BLOCK_BYTES = 960, LARGEST_BLOCK_BYTES = 1 << 20 };

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    _Alignas(16) unsigned char bytes[];
};

void *arena_alloc(arena_t *self, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        abort();
    bytes = (bytes + 15) & ~(size_t)15;
    struct arena_block *block = self->blocks;
    if (!block || block->size - block->used < bytes) {
        size_t usual = MIN(MAX(self->reserved_bytes, FIRST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
        block = mem_alloc(1, sizeof *block + MAX(usual, bytes));
        block->size = MAX(usual, bytes);
        self->reserved_bytes += block->size;
        /* A block that is full at once goes second, so that the first can still be filled. */
        struct arena_block **link = bytes >= usual && self->blocks ? &self->blocks->next : &self->blocks;
        block->next = *link;
        *link = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *arena_copy(arena_t *self, const void *data, size_t size) {
    void *copy = arena_alloc(self, 1, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(arena_t *self, const char *text, size_t length) {
    char *copy = arena_alloc(self, 1, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(arena_t *self, const char *text) {
    return arena_strndup(self, text, strlen(text));
}

char *arena_printf(arena_t *self, const char *format, ...) {
    text_t text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = arena_strdup(self, text_string(&text));
    text_free(&text);
    return copy;
}

void arena_clear(arena_t *self) {
    while (self->blocks) {
        struct arena_block *next = self->blocks->next;
        free(self->blocks);
        self->blocks = next;
    }
    self->reserved_bytes = 0;
}
