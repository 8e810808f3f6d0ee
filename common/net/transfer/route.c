/* Epochs and their routes: what each order does, and when a node is dialled or given up on. */
#include <assert.h>
#include <inttypes.h>

#include "common/net/transfer/private.h"

#define GIVE_UP_AFTER_NS (30 * NS_PER_S)

transfer_route_t *transfer_route(transfer_epoch_t *epoch, link_purpose_t purpose, uint64_t node) {
    assert(purpose < LINK_PURPOSES);
    transfer_route_t *route = map_get(&epoch->routes[purpose], node);
    if (!route) {
        route = NEW(transfer_route_t);
        *route = (transfer_route_t){.epoch = epoch, .node = node, .purpose = purpose};
        map_put(&epoch->routes[purpose], node, route);
    }
    return route;
}

static void emit(transfer_engine_t *self, const transfer_event_t *event) {
    if (self->config.handler && !self->stopping) {
        self->config.handler(self->config.context, event);
    } else {
        blob_release(event->blob);
        shoal_status_free(event->status);
    }
}

void transfer_emit(transfer_engine_t *self, const transfer_route_t *route, transfer_event_t event) {
    event.job = route->epoch->job;
    event.epoch = route->epoch->number;
    event.node = route->node;
    emit(self, &event);
}

void transfer_route_deliver(transfer_route_t *route, link_t *link) {
    assert(route->purpose == LINK_FOR_COMMUNICATOR && link);
    if (route->delivered)
        link_destroy(&link);
    else if (route->epoch->accept_queue)
        accept_queue_put(route->epoch->accept_queue, (accepted_link_t){.node = route->node, .link = link});
    else
        route->unqueued = link;
    route->delivered = true;
}

void transfer_route_fail(transfer_engine_t *self, transfer_route_t *route, shoal_status_t status) {
    if (route->connections > 0 || route->delivered) {
        shoal_status_free(status);
        return;
    }
    bool had_tensors = route->small.first || route->large.first;
    link_message_clear(&route->small);
    link_message_clear(&route->large);
    route->wanted = false;
    route->give_up_ns = 0;
    if (route->purpose == LINK_FOR_COMMUNICATOR && route->epoch->accept_queue)
        accept_queue_put(route->epoch->accept_queue, (accepted_link_t){.node = route->node, .status = status});
    else if (route->purpose == LINK_FOR_TRANSFER && (had_tensors || shoal_status_code(status) != SHOAL_ABORTED))
        transfer_emit(self, route, (transfer_event_t){.kind = TRANSFER_UNREACHABLE, .status = status});
    else /* a node that is an epoch ahead will send us nothing in this one, so no link is missed */
        shoal_status_free(status);
}

bool transfer_route_tend(transfer_engine_t *self, transfer_route_t *route) {
    if (route->connections > 0 || route->delivered || !(route->wanted || route->small.first || route->large.first))
        return false;
    if (!route->give_up_ns)
        route->give_up_ns = self->awake_ns + GIVE_UP_AFTER_NS;
    if (self->awake_ns > route->give_up_ns)
        transfer_route_fail(
            self, route,
            status_errorf(SHOAL_UNAVAILABLE, "it %s for %llu s",
                          route->address ? "was too busy to take a tensor link" : "made no tensor link to us",
                          GIVE_UP_AFTER_NS / NS_PER_S));
    else if (route->address && self->awake_ns >= route->redial_ns)
        transfer_dial(self, route);
    return route->connections == 0;
}

static void free_route(transfer_route_t *route) {
    assert(route->connections == 0);
    link_message_clear(&route->small);
    link_message_clear(&route->large);
    link_destroy(&route->unqueued);
    free(route->address);
    free(route);
}

static void free_routes(transfer_engine_t *self, transfer_epoch_t *epoch, link_purpose_t purpose) {
    VEC_EACH (connection, &self->connections) {
        const transfer_route_t *route = (*connection)->route;
        if (route && route->epoch == epoch && route->purpose == purpose)
            transfer_disconnect(*connection);
    }
    MAP_EACH (entry, &epoch->routes[purpose])
        free_route(entry->value);
    map_free(&epoch->routes[purpose]);
}

static void hang_up(transfer_engine_t *self, transfer_epoch_t *epoch, uint64_t node) {
    transfer_route_t *route = map_remove(&epoch->routes[LINK_FOR_TRANSFER], node);
    if (!route)
        return;
    VEC_EACH (connection, &self->connections)
        if ((*connection)->route == route)
            transfer_disconnect(*connection);
    free_route(route);
}

void transfer_end_epoch(transfer_engine_t *self, uint64_t job) {
    transfer_epoch_t *epoch = map_remove(&self->epochs, job);
    if (!epoch)
        return;
    accept_queue_release(epoch->accept_queue);
    free_routes(self, epoch, LINK_FOR_TRANSFER);
    free_routes(self, epoch, LINK_FOR_COMMUNICATOR);
    sodium_memzero(epoch, sizeof *epoch);
    free(epoch);
}

static void admit(transfer_engine_t *self, const transfer_order_t *order) {
    transfer_epoch_t *epoch = map_get(&self->epochs, order->job);
    if (epoch && epoch->number == order->epoch && epoch->self_node == order->node &&
        sodium_memcmp(epoch->secret, order->secret, LINK_SECRET_BYTES) == 0)
        return;
    transfer_end_epoch(self, order->job);
    epoch = NEW(transfer_epoch_t);
    *epoch = (transfer_epoch_t){.job = order->job, .number = order->epoch, .self_node = order->node};
    memcpy(epoch->secret, order->secret, LINK_SECRET_BYTES);
    memcpy(epoch->client_secret, order->secret, LINK_SECRET_BYTES);
    if (order->node != CLIENT_NODE)
        transfer_client_secret(epoch->secret, epoch->client_secret);
    map_put(&self->epochs, order->job, epoch);
}

static void attach(transfer_engine_t *self, transfer_epoch_t *epoch, accept_queue_t *accept_queue) {
    if (epoch->accept_queue) { /* the last communicator took its links with it */
        accept_queue_release(epoch->accept_queue);
        free_routes(self, epoch, LINK_FOR_COMMUNICATOR);
    }
    epoch->accept_queue = accept_queue;
    MAP_EACH (entry, &epoch->routes[LINK_FOR_COMMUNICATOR]) {
        transfer_route_t *route = entry->value;
        if (route->unqueued)
            accept_queue_put(accept_queue, (accepted_link_t){.node = route->node, .link = route->unqueued});
        route->unqueued = NULL;
    }
}

static void reach(transfer_engine_t *self, transfer_epoch_t *epoch, transfer_order_t *order) {
    transfer_route_t *route = transfer_route(epoch, order->purpose, order->node);
    link_message_t *message = order->message;
    if (order->node == epoch->self_node) {
        if (!message)
            return;
        transfer_emit(self, route, (transfer_event_t){.kind = TRANSFER_SENT, .key = message->label[0]});
        transfer_emit(self, route,
                      (transfer_event_t){
                          .kind = TRANSFER_RECEIVED, .key = message->label[0], .blob = blob_retain(message->blob)});
        return;
    }
    if (order->address) {
        free(route->address);
        route->address = order->address;
    }
    if (message)
        link_message_push(message->size > TENSOR_RECORD_BYTES ? &route->large : &route->small, message);
    else
        route->wanted = true;
    order->address = NULL;
    order->message = NULL;
}

void transfer_obey(transfer_engine_t *self, transfer_order_t *order) {
    transfer_epoch_t *epoch = map_get(&self->epochs, order->job);
    bool current = epoch && epoch->number == order->epoch;
    switch (order->kind) {
    case ORDER_ADMIT: admit(self, order); break;
    case ORDER_FORGET: transfer_end_epoch(self, order->job); break;
    case ORDER_STOP: self->stopping = true; break;
    case ORDER_ATTACH:
        if (current)
            attach(self, epoch, order->accept_queue);
        else
            accept_queue_release(order->accept_queue);
        break;
    case ORDER_HANG_UP:
        if (current)
            hang_up(self, epoch, order->node);
        break;
    case ORDER_REACH:
        if (current)
            reach(self, epoch, order);
        else if (order->purpose == LINK_FOR_TRANSFER && (!epoch || epoch->number < order->epoch))
            emit(self, &(transfer_event_t){TRANSFER_UNREACHABLE, order->job, order->epoch, order->node,
                                           .status = status_errorf(SHOAL_FAILED_PRECONDITION,
                                                                   "we are not in epoch %" PRIu64 " of the job",
                                                                   order->epoch)});
    }
    sodium_memzero(order->secret, sizeof order->secret);
    link_message_free(order->message);
    free(order->address);
}
