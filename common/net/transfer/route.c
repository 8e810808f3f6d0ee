/* Epochs and their routes: what each order does, and when a node is dialled or given up on. */
#include <inttypes.h>

#include "common/net/transfer/private.h"

#define GIVE_UP_AFTER_NS (30 * NS_PER_S)

courier_route_t *courier_route(courier_epoch_t *epoch, link_purpose_t purpose, uint64_t node) {
    courier_route_t *route = map_get(&epoch->routes[purpose], node);
    if (!route) {
        route = NEW(courier_route_t);
        *route = (courier_route_t){.epoch = epoch, .node = node, .purpose = purpose};
        map_put(&epoch->routes[purpose], node, route);
    }
    return route;
}

static void emit(courier_t *self, const courier_event_t *event) {
    if (self->config.handler && !self->stopping) {
        self->config.handler(self->config.context, event);
    } else {
        blob_release(event->blob);
        shoal_status_free(event->status);
    }
}

void courier_emit(courier_t *self, const courier_route_t *route, courier_event_t event) {
    event.job = route->epoch->job;
    event.epoch = route->epoch->number;
    event.node = route->node;
    emit(self, &event);
}

void courier_route_deliver(courier_route_t *route, link_t *link) {
    if (route->delivered)
        link_destroy(&link);
    else if (route->epoch->dock)
        dock_put(route->epoch->dock, (dock_arrival_t){.node = route->node, .link = link});
    else
        route->undocked = link;
    route->delivered = true;
}

void courier_route_fail(courier_t *self, courier_route_t *route, shoal_status_t status) {
    if (route->connections > 0 || route->delivered) {
        shoal_status_free(status);
        return;
    }
    bool had_tensors = route->small.first || route->large.first;
    parcel_clear(&route->small);
    parcel_clear(&route->large);
    route->wanted = false;
    route->give_up_ns = 0;
    if (route->purpose == LINK_FOR_FABRIC && route->epoch->dock)
        dock_put(route->epoch->dock, (dock_arrival_t){.node = route->node, .status = status});
    else if (route->purpose == LINK_FOR_COURIER && (had_tensors || shoal_status_code(status) != SHOAL_ABORTED))
        courier_emit(self, route, (courier_event_t){.kind = COURIER_UNREACHABLE, .status = status});
    else /* a node that is an epoch ahead will send us nothing in this one, so no link is missed */
        shoal_status_free(status);
}

bool courier_route_tend(courier_t *self, courier_route_t *route) {
    if (route->connections > 0 || route->delivered || !(route->wanted || route->small.first || route->large.first))
        return false;
    if (!route->give_up_ns)
        route->give_up_ns = self->awake_ns + GIVE_UP_AFTER_NS;
    if (self->awake_ns > route->give_up_ns)
        courier_route_fail(
            self, route,
            status_errorf(SHOAL_UNAVAILABLE, "it %s for %llu s",
                          route->address ? "was too busy to take a tensor link" : "made no tensor link to us",
                          GIVE_UP_AFTER_NS / NS_PER_S));
    else if (route->address && self->awake_ns >= route->redial_ns)
        courier_dial(self, route);
    return route->connections == 0;
}

/* It has no connections left. */
static void free_route(courier_route_t *route) {
    parcel_clear(&route->small);
    parcel_clear(&route->large);
    link_destroy(&route->undocked);
    free(route->address);
    free(route);
}

static void free_routes(courier_t *self, courier_epoch_t *epoch, link_purpose_t purpose) {
    VEC_EACH (connection, &self->connections) {
        const courier_route_t *route = (*connection)->route;
        if (route && route->epoch == epoch && route->purpose == purpose)
            courier_disconnect(*connection);
    }
    MAP_EACH (entry, &epoch->routes[purpose])
        free_route(entry->value);
    map_free(&epoch->routes[purpose]);
}

static void hang_up(courier_t *self, courier_epoch_t *epoch, uint64_t node) {
    courier_route_t *route = map_remove(&epoch->routes[LINK_FOR_COURIER], node);
    if (!route)
        return;
    VEC_EACH (connection, &self->connections)
        if ((*connection)->route == route)
            courier_disconnect(*connection);
    free_route(route);
}

void courier_end_epoch(courier_t *self, uint64_t job) {
    courier_epoch_t *epoch = map_remove(&self->epochs, job);
    if (!epoch)
        return;
    dock_leave(epoch->dock);
    free_routes(self, epoch, LINK_FOR_COURIER);
    free_routes(self, epoch, LINK_FOR_FABRIC);
    sodium_memzero(epoch, sizeof *epoch);
    free(epoch);
}

static void admit(courier_t *self, const courier_order_t *order) {
    courier_epoch_t *epoch = map_get(&self->epochs, order->job);
    if (epoch && epoch->number == order->epoch && epoch->self_node == order->node &&
        sodium_memcmp(epoch->secret, order->secret, LINK_SECRET_BYTES) == 0)
        return;
    courier_end_epoch(self, order->job);
    epoch = NEW(courier_epoch_t);
    *epoch = (courier_epoch_t){.job = order->job, .number = order->epoch, .self_node = order->node};
    memcpy(epoch->secret, order->secret, LINK_SECRET_BYTES);
    memcpy(epoch->client_secret, order->secret, LINK_SECRET_BYTES);
    if (order->node != COURIER_CLIENT)
        courier_client_secret(epoch->secret, epoch->client_secret);
    map_put(&self->epochs, order->job, epoch);
}

static void attach(courier_t *self, courier_epoch_t *epoch, dock_t *dock) {
    if (epoch->dock) { /* the last fabric took its links with it */
        dock_leave(epoch->dock);
        free_routes(self, epoch, LINK_FOR_FABRIC);
    }
    epoch->dock = dock;
    MAP_EACH (entry, &epoch->routes[LINK_FOR_FABRIC]) {
        courier_route_t *route = entry->value;
        if (route->undocked)
            dock_put(dock, (dock_arrival_t){.node = route->node, .link = route->undocked});
        route->undocked = NULL;
    }
}

static void reach(courier_t *self, courier_epoch_t *epoch, courier_order_t *order) {
    courier_route_t *route = courier_route(epoch, order->purpose, order->node);
    parcel_t *parcel = order->parcel;
    if (order->node == epoch->self_node) {
        if (!parcel)
            return;
        courier_emit(self, route, (courier_event_t){.kind = COURIER_SENT, .key = parcel->label[0]});
        courier_emit(
            self, route,
            (courier_event_t){.kind = COURIER_RECEIVED, .key = parcel->label[0], .blob = blob_retain(parcel->blob)});
        return;
    }
    if (order->address) {
        free(route->address);
        route->address = order->address;
    }
    if (parcel)
        parcel_push(parcel->size > TENSOR_RECORD_BYTES ? &route->large : &route->small, parcel);
    else
        route->wanted = true;
    order->address = NULL;
    order->parcel = NULL;
}

void courier_obey(courier_t *self, courier_order_t *order) {
    courier_epoch_t *epoch = map_get(&self->epochs, order->job);
    bool current = epoch && epoch->number == order->epoch;
    switch (order->kind) {
    case ORDER_ADMIT: admit(self, order); break;
    case ORDER_FORGET: courier_end_epoch(self, order->job); break;
    case ORDER_STOP: self->stopping = true; break;
    case ORDER_ATTACH:
        if (current)
            attach(self, epoch, order->dock);
        else
            dock_leave(order->dock);
        break;
    case ORDER_HANG_UP:
        if (current)
            hang_up(self, epoch, order->node);
        break;
    case ORDER_REACH:
        if (current)
            reach(self, epoch, order);
        else if (order->purpose == LINK_FOR_COURIER && (!epoch || epoch->number < order->epoch))
            emit(self, &(courier_event_t){COURIER_UNREACHABLE, order->job, order->epoch, order->node,
                                          .status = status_errorf(SHOAL_FAILED_PRECONDITION,
                                                                  "we are not in epoch %" PRIu64 " of the job",
                                                                  order->epoch)});
    }
    sodium_memzero(order->secret, sizeof order->secret);
    parcel_free(order->parcel);
    free(order->address);
}
