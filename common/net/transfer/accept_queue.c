#include "common/net/transfer/accept_queue.h"

#include "common/net/os.h"

struct accept_queue {
    atomic_int references;
    atomic_bool closed, has_arrivals;
    int bell;
    pthread_mutex_t lock;
    VEC(accepted_link_t) arrivals;
};

shoal_status_t accept_queue_new(accept_queue_t **out_accept_queue) {
    int bell = -1;
    TRY(os_bell_new(&bell));
    accept_queue_t *self = *out_accept_queue = NEW(accept_queue_t);
    self->references = 1;
    self->bell = bell;
    pthread_mutex_init(&self->lock, NULL);
    return NULL;
}

accept_queue_t *accept_queue_retain(accept_queue_t *self) {
    self->references++;
    return self;
}

void accept_queue_close(accept_queue_t *self) {
    self->closed = true;
    os_bell_ring(self->bell);
}

void accept_queue_release(accept_queue_t *self) {
    if (!self)
        return;
    accept_queue_close(self);
    if (atomic_fetch_sub(&self->references, 1) > 1)
        return;
    VEC_EACH (arrival, &self->arrivals) {
        link_destroy(&arrival->link);
        shoal_status_free(arrival->status);
    }
    VEC_FREE(&self->arrivals);
    pthread_mutex_destroy(&self->lock);
    os_close(&self->bell);
    free(self);
}

bool accept_queue_is_closed(const accept_queue_t *self) {
    return self->closed;
}

int accept_queue_bell(const accept_queue_t *self) {
    return self->bell;
}

void accept_queue_put(accept_queue_t *self, accepted_link_t arrival) {
    pthread_mutex_lock(&self->lock);
    VEC_PUSH(&self->arrivals, arrival);
    self->has_arrivals = true;
    pthread_mutex_unlock(&self->lock);
    os_bell_ring(self->bell);
}

bool accept_queue_take(accept_queue_t *self, accepted_link_t *out_arrival) {
    if (!self->has_arrivals)
        return false;
    pthread_mutex_lock(&self->lock);
    *out_arrival = self->arrivals.items[0];
    VEC_REMOVE(&self->arrivals, 0, 1);
    self->has_arrivals = self->arrivals.count > 0;
    pthread_mutex_unlock(&self->lock);
    return true;
}
