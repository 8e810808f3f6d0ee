#include "tests/unit/net/node.h"

#include "common/base/hash.h"

const uint8_t SECRET[LINK_SECRET_BYTES] = {1, 2, 3};

static void record_event(void *context, const transfer_event_t *event) {
    node_t *self = context;
    pthread_mutex_lock(&self->lock);
    VEC_PUSH(&self->events, *event);
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

node_t *node_new(const char *host, uint64_t number, blob_pool_t *pool) {
    node_t *self = NEW(node_t);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    address_text_t listen = address_format(host ? host : "", 0);
    OK(transfer_engine_new(&(transfer_engine_config_t){host ? listen.text : NULL, pool, record_event, self},
                           &self->transfer_engine));
    self->address = address_format(host ? host : "", transfer_port(self->transfer_engine));
    uint8_t client_secret[LINK_SECRET_BYTES];
    transfer_client_secret(SECRET, client_secret);
    transfer_admit(self->transfer_engine, JOB, 1, number, number == CLIENT_NODE ? client_secret : SECRET);
    return self;
}

static void forget_taken(node_t *self) {
    blob_release(self->taken.blob);
    shoal_status_free(self->taken.status);
}

void node_destroy(node_t *self) {
    transfer_engine_destroy(&self->transfer_engine);
    forget_taken(self);
    VEC_EACH (event, &self->events) {
        OK(event->status);
        blob_release(event->blob);
    }
    VEC_FREE(&self->events);
    free(self);
}

const transfer_event_t *node_expect(node_t *self, transfer_event_kind_t kind) {
    struct timespec deadline = {.tv_sec = (time_t)((clock_wall_ns() + PATIENCE_NS) / NS_PER_S)};
    forget_taken(self);
    pthread_mutex_lock(&self->lock);
    size_t i = 0;
    while (i == self->events.count || self->events.items[i].kind != kind) {
        if (i < self->events.count)
            i++;
        else
            cr_assert_eq(pthread_cond_timedwait(&self->changed, &self->lock, &deadline), 0, "no event %d", kind);
    }
    self->taken = self->events.items[i];
    VEC_REMOVE(&self->events, i, 1);
    pthread_mutex_unlock(&self->lock);
    return &self->taken;
}

blob_t *pattern_new(uint64_t seed, size_t size) {
    blob_t *blob = NULL;
    if (blob_new(NULL, size, &blob))
        abort();
    for (size_t at = 0; at < size; at += 8)
        memcpy((char *)blob->data + at, &(uint64_t){random_next(&seed)}, MIN(size - at, 8));
    return blob;
}

bool pattern_matches(uint64_t seed, const void *data, size_t size) {
    blob_t *expected = pattern_new(seed, size);
    bool same = size == 0 || memcmp(expected->data, data, size) == 0;
    blob_release(expected);
    return same;
}
