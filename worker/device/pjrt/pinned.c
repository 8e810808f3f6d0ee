/* Chunks of host memory that a device can write to directly. Pinning is slow, so it is done once. */
#include <assert.h>
#include <pthread.h>
#include <sys/mman.h>

#include "common/base/bounds.h"
#include "worker/device/pjrt/state.h"

#define CHUNK_COUNT 64
#define PINNED_BYTES (CHUNK_COUNT * DEVICE_CHUNK_BYTES)

struct pinned {
    char *start;
    pthread_mutex_t lock;
    void *idle[CHUNK_COUNT]; /* the one used last is taken first, while it is in the cache */
    size_t idle_count;
};

pinned_t *pinned_new(const plugin_t *plugin) {
    if (plugin_is_on(plugin, "cpu") || !PJRT_HAS(plugin->api, PJRT_Client_DmaUnmap) || !plugin->api->PJRT_Client_DmaMap)
        return NULL;
    char *start = mmap(NULL, PINNED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    shoal_status_t refusal =
        PLUGIN_CALL(plugin, Client_DmaMap,
                    &PJRT_ARGS(PJRT_Client_DmaMap_Args, .client = plugin->client, .data = start, .size = PINNED_BYTES));
    if (refusal) {
        shoal_status_free(refusal);
        munmap(start, PINNED_BYTES);
        return NULL;
    }
    pinned_t *self = NEW(pinned_t);
    self->start = start;
    pthread_mutex_init(&self->lock, NULL);
    for (; self->idle_count < CHUNK_COUNT; self->idle_count++)
        self->idle[self->idle_count] = start + self->idle_count * DEVICE_CHUNK_BYTES;
    return self;
}

void pinned_destroy(plugin_t *plugin) {
    pinned_t *self = plugin->pinned;
    if (!self)
        return;
    PLUGIN_TELL(plugin, Client_DmaUnmap, .client = plugin->client, .data = self->start);
    munmap(self->start, PINNED_BYTES);
    pthread_mutex_destroy(&self->lock);
    free(self);
    plugin->pinned = NULL;
}

void *pinned_take(pinned_t *self) {
    if (!self)
        return NULL;
    pthread_mutex_lock(&self->lock);
    void *chunk = self->idle_count ? self->idle[--self->idle_count] : NULL;
    pthread_mutex_unlock(&self->lock);
    return chunk;
}

void pinned_give(pinned_t *self, void *chunk) {
    if (!chunk)
        return;
    pthread_mutex_lock(&self->lock);
    assert(self->idle_count < CHUNK_COUNT);
    self->idle[self->idle_count++] = chunk;
    pthread_mutex_unlock(&self->lock);
}
