/* The transfer engine's calls, which only queue orders, and the loop of the thread that obeys them. */
#include <assert.h>

#include "common/net/address.h"
#include "common/net/transfer/private.h"

#define TIMER_TICK_NS (250 * NS_PER_MS)

typedef VEC(struct pollfd) polls_t;

static void order(transfer_engine_t *self, transfer_order_t order) {
    pthread_mutex_lock(&self->lock);
    VEC_PUSH(&self->orders, order);
    bool first = self->orders.count == 1;
    pthread_mutex_unlock(&self->lock);
    if (first)
        os_bell_ring(self->bell);
}

static void obey_orders(transfer_engine_t *self) {
    os_bell_clear(self->bell);
    pthread_mutex_lock(&self->lock);
    transfer_orders_t orders = self->orders;
    self->orders = (transfer_orders_t){0};
    pthread_mutex_unlock(&self->lock);
    VEC_EACH (next, &orders)
        transfer_obey(self, next);
    VEC_FREE(&orders);
}

/* Returns how long the loop may sleep. */
static uint64_t tend_routes(transfer_engine_t *self) {
    bool soon = self->accept_again_ns > self->awake_ns;
    MAP_EACH (job, &self->epochs)
        for (int purpose = 0; purpose < LINK_PURPOSES; purpose++)
            MAP_EACH (route, &((transfer_epoch_t *)job->value)->routes[purpose])
                soon |= transfer_route_tend(self, route->value);
    return soon ? REDIAL_PAUSE_NS : UINT64_MAX;
}

static void free_closed_connections(transfer_engine_t *self) {
    size_t kept = 0;
    VEC_EACH (connection, &self->connections) {
        if ((*connection)->state == CONNECTION_CLOSED)
            free(*connection);
        else
            self->connections.items[kept++] = *connection;
    }
    self->connections.count = kept;
}

static struct pollfd interest(const transfer_connection_t *connection) {
    if (connection->connector)
        return connector_poll(connection->connector);
    if (!connection->link)
        return (struct pollfd){connection->fd, POLLIN, 0};
    bool writing = connection->state == CONNECTION_OPEN && transfer_has_output(connection);
    return (struct pollfd){link_fd(connection->link), POLLIN | (writing ? POLLOUT : 0), 0};
}

static void turn(transfer_engine_t *self, polls_t *polls) {
    uint64_t timeout_ns = tend_routes(self), before_ns = clock_now_ns();
    free_closed_connections(self);
    size_t count = self->connections.count;
    VEC_RESERVE(polls, count + 2);
    struct pollfd *fds = polls->items;
    for (size_t i = 0; i < count; i++) {
        fds[i] = interest(self->connections.items[i]);
        if (self->connections.items[i]->state != CONNECTION_OPEN)
            timeout_ns = MIN(timeout_ns, TIMER_TICK_NS);
    }
    fds[count] = (struct pollfd){self->bell, POLLIN, 0};
    fds[count + 1] = (struct pollfd){self->accept_again_ns > self->awake_ns ? -1 : self->listener, POLLIN, 0};
    os_poll(fds, count + 2, timeout_ns);
    if (fds[count].revents)
        obey_orders(self);
    for (size_t i = 0; i < count; i++) {
        transfer_connection_t *connection = self->connections.items[i];
        bool was_open = connection->state == CONNECTION_OPEN;
        if (!was_open && connection->state != CONNECTION_CLOSED)
            transfer_shake_hands(self, connection, fds[i].revents != 0);
        if (connection->state == CONNECTION_OPEN && (fds[i].revents || fds[count].revents))
            transfer_tensors(self, connection, fds[i].revents & ~POLLOUT);
    }
    if (fds[count + 1].revents)
        transfer_accept(self);
    uint64_t elapsed_ns = clock_now_ns() - before_ns;
    self->awake_ns += MIN(elapsed_ns, 2 * TIMER_TICK_NS);
}

static void *run(void *argument) {
    transfer_engine_t *self = argument;
    polls_t polls = {0};
    while (!self->stopping)
        turn(self, &polls);
    VEC_FREE(&polls);
    return NULL;
}

static void free_engine(transfer_engine_t *self) {
    os_close(&self->listener);
    os_close(&self->bell);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static shoal_status_t start(transfer_engine_t *self) {
    TRY(cipher_find_suite(&self->ciphers));
    TRY(os_bell_new(&self->bell));
    if (self->config.listen) {
        TRY(address_listen(self->config.listen, &self->listener));
        self->port = address_of_socket(self->listener, false).port;
    }
    return os_start_thread(&self->thread, "shoal-transfer", run, self);
}

shoal_status_t transfer_engine_new(const transfer_engine_config_t *config, transfer_engine_t **out_engine) {
    transfer_engine_t *self = NEW(transfer_engine_t);
    self->config = *config;
    self->listener = self->bell = -1;
    pthread_mutex_init(&self->lock, NULL);
    *out_engine = self; /* before the thread starts, so that a handler may read it */
    shoal_status_t status = start(self);
    if (status) {
        free_engine(self);
        *out_engine = NULL;
    }
    return status;
}

void transfer_engine_destroy(transfer_engine_t **self) {
    transfer_engine_t *engine = *self;
    if (!engine)
        return;
    order(engine, (transfer_order_t){.kind = ORDER_STOP});
    pthread_join(engine->thread, NULL);
    obey_orders(engine); /* those that a handler gave at the last moment */
    while (engine->epochs.count)
        transfer_end_epoch(engine, map_next(&engine->epochs, NULL)->key);
    VEC_EACH (connection, &engine->connections)
        transfer_disconnect(*connection);
    free_closed_connections(engine);
    VEC_FREE(&engine->connections);
    map_free(&engine->epochs);
    free_engine(engine);
    *self = NULL;
}

uint16_t transfer_port(const transfer_engine_t *self) {
    return self->port;
}

const char *transfer_cipher(const transfer_engine_t *self) {
    return cipher_name(cipher_best(self->ciphers.kinds));
}

void transfer_admit(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t self_node,
                    const uint8_t secret[LINK_SECRET_BYTES]) {
    transfer_order_t admit = {.kind = ORDER_ADMIT, .job = job, .epoch = epoch, .node = self_node};
    memcpy(admit.secret, secret, LINK_SECRET_BYTES);
    order(self, admit);
}

void transfer_forget(transfer_engine_t *self, uint64_t job) {
    order(self, (transfer_order_t){.kind = ORDER_FORGET, .job = job});
}

static transfer_order_t reach(uint64_t job, uint64_t epoch, uint64_t node, const char *address) {
    return (transfer_order_t){.kind = ORDER_REACH,
                              .job = job,
                              .epoch = epoch,
                              .node = node,
                              .address = address && *address ? mem_strdup(address) : NULL};
}

void transfer_connect(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node, const char *address) {
    order(self, reach(job, epoch, node, address));
}

void transfer_send(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node, const char *address,
                   uint64_t key, blob_t *blob) {
    assert(blob->data || blob->size == 0);
    transfer_order_t send = reach(job, epoch, node, address);
    send.message = link_message_new(
        (link_message_t){.label = {key}, .data = blob->data, .size = blob->size, .blob = blob_retain(blob)});
    order(self, send);
}

void transfer_hang_up(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node) {
    order(self, (transfer_order_t){.kind = ORDER_HANG_UP, .job = job, .epoch = epoch, .node = node});
}

void transfer_order_link(transfer_engine_t *self, uint64_t job, uint64_t epoch, uint64_t node, const char *address) {
    transfer_order_t link = reach(job, epoch, node, address);
    link.purpose = LINK_FOR_COMMUNICATOR;
    order(self, link);
}

void transfer_attach_accept_queue(transfer_engine_t *self, uint64_t job, uint64_t epoch, accept_queue_t *accept_queue) {
    order(self,
          (transfer_order_t){
              .kind = ORDER_ATTACH, .job = job, .epoch = epoch, .accept_queue = accept_queue_retain(accept_queue)});
}
