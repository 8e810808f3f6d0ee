#include "common/net/transfer/dock.h"

#include "common/net/os.h"

struct dock {
    atomic_int references;
    atomic_bool closed, has_arrivals;
    int bell;
    pthread_mutex_t lock;
    VEC(dock_arrival_t) arrivals;
};

shoal_status_t dock_new(dock_t **out_dock) {
    int bell = -1;
    TRY(os_bell_new(&bell));
    dock_t *self = *out_dock = NEW(dock_t);
    self->references = 1;
    self->bell = bell;
    pthread_mutex_init(&self->lock, NULL);
    return NULL;
}

dock_t *dock_retain(dock_t *self) {
    self->references++;
    return self;
}

void dock_close(dock_t *self) {
    self->closed = true;
    os_bell_ring(self->bell);
}

void dock_leave(dock_t *self) {
    if (!self)
        return;
    dock_close(self);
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

bool dock_is_closed(const dock_t *self) {
    return self->closed;
}

int dock_bell(const dock_t *self) {
    return self->bell;
}

void dock_put(dock_t *self, dock_arrival_t arrival) {
    pthread_mutex_lock(&self->lock);
    VEC_PUSH(&self->arrivals, arrival);
    self->has_arrivals = true;
    pthread_mutex_unlock(&self->lock);
    os_bell_ring(self->bell);
}

bool dock_take(dock_t *self, dock_arrival_t *out_arrival) {
    if (!self->has_arrivals)
        return false;
    pthread_mutex_lock(&self->lock);
    *out_arrival = self->arrivals.items[0];
    VEC_REMOVE(&self->arrivals, 0, 1);
    self->has_arrivals = self->arrivals.count > 0;
    pthread_mutex_unlock(&self->lock);
    return true;
}
