#include "common/base/blob.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/lru.h"
#include "common/base/map.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#define HEADER_BYTES 64
/* Up to here a block is aligned by hand, since posix_memalign is slow. Slack would hide overruns from a sanitizer. */
#ifdef __SANITIZE_ADDRESS__
#define SMALL_BYTES 0
#else
#define SMALL_BYTES 512
#endif
#define KEEP_FROM_BYTES (32 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
/* A pool maps its large blocks itself, since malloc's heaps of other threads never give their ends back. */
#ifdef __SANITIZE_ADDRESS__
#define MAP_FROM_BYTES SIZE_MAX
#else
#define MAP_FROM_BYTES (128 * KIB)
#endif

/* The header of a blob that blob_new made. */
typedef struct {
    blob_t blob;
    atomic_bool is_fast;
    size_t mapped_bytes; /* 0 if it is malloc's */
} block_t;

_Static_assert(sizeof(block_t) <= HEADER_BYTES, "a blob's bytes follow its header");

/* The first bytes of a block that is kept for reuse. */
typedef struct {
    lru_link_t among_all, among_equals;
} kept_t;

struct blob_pool {
    pthread_mutex_t lock;
    blob_usage_t usage;
    uint64_t kept_bytes, highest_bytes;
    size_t live_blobs;
    bool closed;
    lru_t kept;
    map_t kept_by_size; /* an lru_t for each size that has a block */
};

blob_pool_t *blob_pool_new(uint64_t limit_bytes) {
    blob_pool_t *self = NEW(blob_pool_t);
    pthread_mutex_init(&self->lock, NULL);
    self->usage.limit_bytes = limit_bytes;
    return self;
}

static void free_block(blob_t *block) {
    if (block && atomic_load(&((block_t *)block)->is_fast))
        munlock(block->data, block->size);
    if (block && ((block_t *)block)->mapped_bytes)
        munmap(block, ((block_t *)block)->mapped_bytes);
    else
        free(block);
}

static void keep(blob_pool_t *self, blob_t *block) {
    kept_t *links = memset(block->data, 0, sizeof *links);
    lru_t *equals = map_get(&self->kept_by_size, block->size);
    if (!equals)
        map_put(&self->kept_by_size, block->size, equals = NEW(lru_t));
    lru_add(equals, &links->among_equals, block);
    lru_add(&self->kept, &links->among_all, block);
    self->kept_bytes += block->size;
}

static blob_t *stop_keeping(blob_pool_t *self, blob_t *block) {
    kept_t *links = block->data;
    lru_t *equals = map_get(&self->kept_by_size, block->size);
    lru_remove(equals, &links->among_equals);
    lru_remove(&self->kept, &links->among_all);
    if (!lru_oldest(equals))
        free(map_remove(&self->kept_by_size, block->size));
    self->kept_bytes -= block->size;
    return block;
}

static void keep_at_most(blob_pool_t *self, uint64_t bytes) {
    while (self->kept_bytes > bytes)
        free_block(stop_keeping(self, lru_oldest(&self->kept)));
}

static void unlock_or_free(blob_pool_t *self) {
    bool last = self->closed && self->live_blobs == 0;
    pthread_mutex_unlock(&self->lock);
    if (!last)
        return;
    keep_at_most(self, 0);
    map_free(&self->kept_by_size);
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
    keep_at_most(self, 0);
    self->highest_bytes = self->usage.used_bytes;
    pthread_mutex_unlock(&self->lock);
}

/* Counts `size` against the budget, and finds a kept block of that size if there is one and it is wanted. */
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
    const lru_t *equals = out_block && size >= KEEP_FROM_BYTES ? map_get(&self->kept_by_size, size) : NULL;
    if (equals)
        *out_block = stop_keeping(self, lru_newest(equals));
    /* Kept blocks never raise the footprint past the limit, nor far past what was once in use. */
    uint64_t ceiling = self->highest_bytes + self->highest_bytes / 2;
    if (usage->limit_bytes)
        ceiling = MIN(ceiling, usage->limit_bytes);
    keep_at_most(self, ceiling - usage->used_bytes);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void pool_return(blob_pool_t *self, size_t size, blob_t *block) {
    pthread_mutex_lock(&self->lock);
    self->live_blobs--;
    self->usage.used_bytes -= size;
    if (block && size >= KEEP_FROM_BYTES) {
        keep(self, block);
        block = NULL;
    }
    unlock_or_free(self);
    free_block(block);
}

shoal_status_t blob_pool_charge(blob_pool_t *self, size_t size) {
    return pool_take(self, size, NULL);
}

void blob_pool_refund(blob_pool_t *self, size_t size) {
    pool_return(self, size, NULL);
}

static void destroy_block(blob_t *self) {
    if (self->owner)
        pool_return(self->owner, self->size, self);
    else
        free_block(self);
}

static void *map_block(size_t bytes, bool huge) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), slack = huge ? HUGE_PAGE_BYTES : 0;
    bytes = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t before = huge ? -(uintptr_t)start % HUGE_PAGE_BYTES : 0;
    if (before)
        munmap(start, before);
    if (slack > before)
        munmap(start + before + bytes, slack - before);
    return start + before;
}

/* A huge page is worth a quarter of it unused: it spares a matrix multiply some 3% of its time. */
static blob_t *allocate_block(size_t size, bool is_pooled) {
    size_t huge_bytes = (size + HUGE_PAGE_BYTES / 4) & ~(HUGE_PAGE_BYTES - 1);
    size_t bytes = MAX(HEADER_BYTES + size, huge_bytes);
    void *block = is_pooled && size >= MAP_FROM_BYTES ? map_block(bytes, huge_bytes > 0) : NULL;
    size_t mapped_bytes = block ? bytes : 0;
    if (size <= SMALL_BYTES)
        block = malloc(sizeof(block_t) + HEADER_BYTES + size);
    else if (!block && posix_memalign(&block, huge_bytes ? HUGE_PAGE_BYTES : HEADER_BYTES, bytes) != 0)
        block = NULL;
    if (!block)
        return NULL;
    if (huge_bytes)
        madvise(block, huge_bytes, MADV_HUGEPAGE);
    atomic_init(&((block_t *)block)->is_fast, false);
    ((block_t *)block)->mapped_bytes = mapped_bytes;
    return block;
}

shoal_status_t blob_new(blob_pool_t *pool, size_t size, blob_t **out_blob) {
    if (size > MAX_TENSOR_BYTES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "a tensor of %s is past the limit of %s", label_bytes(size).text,
                             label_bytes(MAX_TENSOR_BYTES).text);
    blob_t *block = NULL;
    if (pool)
        TRY(pool_take(pool, size, &block));
    if (!block)
        block = allocate_block(size, pool != NULL);
    if (!block) {
        if (pool)
            pool_return(pool, size, NULL);
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "out of memory: the system refused %s", label_bytes(size).text);
    }
    char *after_header = (char *)block + sizeof(block_t);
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
    if (self->destroy == destroy_block && !atomic_exchange(&((block_t *)self)->is_fast, true))
        mlock(self->data, self->size);
}

bool blob_is_fast(const blob_t *self) {
    return self->destroy == destroy_block && atomic_load(&((const block_t *)self)->is_fast);
}
