#include "common/base/blob.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "common/base/pages.h"
#include "common/base/text.h"

#define HEADER_BYTES 64
/* Up to here a block is aligned by hand, since posix_memalign is slow. Slack would hide overruns from a sanitizer. */
#ifdef __SANITIZE_ADDRESS__
#define SMALL_BYTES 0
#else
#define SMALL_BYTES 512
#endif
/* A pool maps its large blocks itself, since malloc's heaps of other threads never give their ends back. The
 * rest of a block's last page is outside the budget, and from this size on it is at most 3% of the block. */
#ifdef __SANITIZE_ADDRESS__
#define MAP_FROM_BYTES SIZE_MAX
#else
#define MAP_FROM_BYTES (128 * KIB)
#endif
/* Each huge page that is moved becomes a mapping of its own, and a process may have only some 65,000. */
#define MOVE_UP_TO_BYTES (32 * GIB)

/* The header of a blob that blob_new made. */
typedef struct {
    blob_t blob;
    atomic_bool is_fast;
    size_t mapped_bytes; /* 0 if it is malloc's */
} blob_header_t;

_Static_assert(sizeof(blob_header_t) <= HEADER_BYTES, "a blob's bytes follow its header");

struct blob_pool {
    pthread_mutex_t lock;
    blob_usage_t usage;
    uint64_t highest_bytes, expected_bytes;
    size_t live_blobs;
    bool closed;
    pages_t pages;
};

blob_pool_t *blob_pool_new(uint64_t limit_bytes) {
    blob_pool_t *self = NEW(blob_pool_t);
    pthread_mutex_init(&self->lock, NULL);
    self->usage.limit_bytes = limit_bytes;
    return self;
}

static void unlock_or_free(blob_pool_t *self) {
    bool last = self->closed && self->live_blobs == 0;
    pthread_mutex_unlock(&self->lock);
    if (!last)
        return;
    pages_clear(&self->pages);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

void blob_pool_destroy(blob_pool_t **self) {
    if (!*self)
        return;
    pthread_mutex_lock(&(*self)->lock);
    (*self)->closed = true;
    unlock_or_free(*self);
    *self = NULL;
}

blob_usage_t blob_pool_usage(blob_pool_t *self) {
    pthread_mutex_lock(&self->lock);
    blob_usage_t usage = self->usage;
    pthread_mutex_unlock(&self->lock);
    return usage;
}

void blob_pool_reset_peak(blob_pool_t *self) {
    pthread_mutex_lock(&self->lock);
    self->usage.peak_bytes = self->usage.used_bytes;
    pthread_mutex_unlock(&self->lock);
}

void blob_pool_trim(blob_pool_t *self) {
    pthread_mutex_lock(&self->lock);
    pages_clear(&self->pages);
    self->highest_bytes = self->usage.used_bytes;
    self->expected_bytes = 0;
    pthread_mutex_unlock(&self->lock);
}

/* Idle pages never raise the footprint past the limit, nor far past what was once in use. */
static uint64_t most_idle_bytes(const blob_pool_t *self) {
    uint64_t highest = self->highest_bytes, limit = self->usage.limit_bytes ? self->usage.limit_bytes : UINT64_MAX;
    uint64_t slack = highest > MOVE_UP_TO_BYTES ? highest / 2 : MAX(highest / 16, 8 * MIB);
    return MIN(highest + slack, limit) - self->usage.used_bytes;
}

void blob_pool_expect(blob_pool_t *self, uint64_t bytes) {
    pthread_mutex_lock(&self->lock);
    self->expected_bytes = MIN(bytes, self->usage.limit_bytes ? self->usage.limit_bytes : MAX_TENSOR_BYTES);
    self->highest_bytes = MAX(self->highest_bytes, self->expected_bytes);
    pthread_mutex_unlock(&self->lock);
}

void blob_pool_warm(blob_pool_t *self) {
    size_t page_bytes = pages_round_up(1);
    pthread_mutex_lock(&self->lock);
    while (self->usage.used_bytes + self->pages.idle_bytes + HUGE_PAGE_BYTES <= self->expected_bytes) {
        char *run = pages_map(&self->pages, HUGE_PAGE_BYTES, false);
        if (!run)
            break;
        pthread_mutex_unlock(&self->lock);
        for (size_t at = 0; at < HUGE_PAGE_BYTES; at += page_bytes)
            ((volatile char *)run)[at] = 0;
        pthread_mutex_lock(&self->lock);
        pages_give(&self->pages, run, HUGE_PAGE_BYTES);
        pages_trim(&self->pages, self->expected_bytes ? most_idle_bytes(self) : 0);
    }
    self->expected_bytes = 0;
    pthread_mutex_unlock(&self->lock);
}

static blob_t *start_block(blob_header_t *block, size_t mapped_bytes) {
    if (!block)
        return NULL;
    atomic_init(&block->is_fast, false);
    block->mapped_bytes = mapped_bytes;
    return &block->blob;
}

static blob_t *map_block(blob_pool_t *self, size_t size) {
    size_t bytes = pages_round_up(HEADER_BYTES + size);
    void *start = pages_reuse(&self->pages, bytes);
    bool moves = self->pages.idle_bytes > most_idle_bytes(self) && self->highest_bytes <= MOVE_UP_TO_BYTES;
    return start_block(start ? start : pages_map(&self->pages, bytes, moves), bytes);
}

/* Counts `size` against the budget. If a block is wanted, finds one, unless that is malloc's to do. */
static shoal_status_t pool_take(blob_pool_t *self, size_t size, blob_t **out_block) {
    pthread_mutex_lock(&self->lock);
    blob_usage_t *usage = &self->usage, before = *usage;
    if (usage->limit_bytes && usage->used_bytes + size > usage->limit_bytes) {
        pthread_mutex_unlock(&self->lock);
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "out of memory: %s needed, but only %s of %s is free",
                             label_bytes(size).text, label_bytes(before.limit_bytes - before.used_bytes).text,
                             label_bytes(before.limit_bytes).text);
    }
    self->live_blobs++;
    usage->used_bytes += size;
    usage->peak_bytes = MAX(usage->peak_bytes, usage->used_bytes);
    self->highest_bytes = MAX(self->highest_bytes, usage->used_bytes);
    if (out_block && size >= MAP_FROM_BYTES)
        *out_block = map_block(self, size);
    pages_trim(&self->pages, most_idle_bytes(self));
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* Takes the block's pages, if it has the pool's. `block` may be NULL. */
static void pool_return(blob_pool_t *self, size_t size, blob_header_t *block) {
    pthread_mutex_lock(&self->lock);
    self->live_blobs--;
    self->usage.used_bytes -= size;
    if (block && block->mapped_bytes)
        pages_give(&self->pages, block, block->mapped_bytes);
    unlock_or_free(self);
}

shoal_status_t blob_pool_charge(blob_pool_t *self, size_t size) {
    return pool_take(self, size, NULL);
}

void blob_pool_refund(blob_pool_t *self, size_t size) {
    pool_return(self, size, NULL);
}

static void destroy_block(blob_t *self) {
    blob_header_t *block = (blob_header_t *)self;
    bool is_mapped = block->mapped_bytes;
    if (atomic_load(&block->is_fast))
        munlock(self->data, self->size);
    if (self->owner)
        pool_return(self->owner, self->size, block);
    if (!is_mapped)
        free(block);
}

/* A huge page is worth a quarter of it unused. */
static blob_t *allocate_block(size_t size) {
    size_t huge_bytes = (size + HUGE_PAGE_BYTES / 4) & ~(HUGE_PAGE_BYTES - 1);
    size_t bytes = MAX(HEADER_BYTES + size, huge_bytes);
    void *block = NULL;
    if (size <= SMALL_BYTES)
        block = malloc(sizeof(blob_header_t) + HEADER_BYTES + size);
    else if (posix_memalign(&block, huge_bytes ? HUGE_PAGE_BYTES : HEADER_BYTES, bytes) != 0)
        return NULL;
    if (huge_bytes)
        madvise(block, huge_bytes, MADV_HUGEPAGE);
    return start_block(block, 0);
}

shoal_status_t blob_new(blob_pool_t *pool, size_t size, blob_t **out_blob) {
    if (size > MAX_TENSOR_BYTES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "a tensor of %s is past the limit of %s", label_bytes(size).text,
                             label_bytes(MAX_TENSOR_BYTES).text);
    blob_t *block = NULL;
    if (pool)
        TRY(pool_take(pool, size, &block));
    if (!block)
        block = allocate_block(size);
    if (!block) {
        if (pool)
            pool_return(pool, size, NULL);
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "out of memory: the system refused %s", label_bytes(size).text);
    }
    char *after_header = (char *)block + sizeof(blob_header_t);
    *block = (blob_t){1, size, after_header + -(uintptr_t)after_header % HEADER_BYTES, destroy_block, pool};
    *out_blob = block;
    return NULL;
}

shoal_status_t blob_copy(blob_pool_t *pool, const void *data, size_t size, blob_t **out_blob) {
    TRY(blob_new(pool, size, out_blob));
    if (size)
        memcpy((*out_blob)->data, data, size);
    return NULL;
}

blob_t *blob_wrap(void *data, size_t size, void (*destroy)(blob_t *), void *owner) {
    blob_t *self = NEW(blob_t);
    *self = (blob_t){1, size, data, destroy, owner};
    return self;
}

blob_t *blob_retain(blob_t *self) {
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void blob_release(blob_t *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    bool wrapped = self->destroy != destroy_block;
    if (self->destroy)
        self->destroy(self);
    if (wrapped)
        free(self); /* NOLINT(clang-analyzer-unix.Malloc): only destroy_block frees the header */
}

bool blob_is_unique(const blob_t *self) {
    return atomic_load_explicit(&self->references, memory_order_acquire) == 1;
}

void blob_keep_fast(blob_t *self) {
    if (self->destroy == destroy_block && !atomic_exchange(&((blob_header_t *)self)->is_fast, true))
        mlock(self->data, self->size);
}
