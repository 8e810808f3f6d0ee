/* A large all_gather or all_to_all with one rank on each worker. Its operand is sent a chunk at a time, so its front
 * can be on the network while the rest is still leaving the device. */
#include "worker/collective/state.h"

bool collective_is_chunked(const collective_t *self) {
    const collective_spec_t *spec = self->spec;
    size_t peers = self->route->peers.count;
    if (shoal_shape_size(&spec->operand) <= DEVICE_CHUNK_BYTES || peers == 1 || peers != self->route->group->count)
        return false;
    if (spec->kind == OP_ALL_TO_ALL)
        return collective_rows(&spec->operand, spec->split_dimension) == 1;
    return spec->kind == OP_ALL_GATHER && peers <= FEW_PEERS;
}

/* The `size` bytes of the operand at `offset` go to `target`. This worker's own go to `own_place`. */
static void add_chunk(collective_t *self, const route_span_t *target, char *operand, size_t offset, size_t size,
                      char *own_place) {
    collective_hop_t hop = {HOP_SEND,         target->peer, PHASE_OPERANDS,
                            operand + offset, size,         .needed_bytes = offset + size};
    if (target->peer == self->route->self) {
        hop.kind = HOP_COPY;
        hop.left = hop.data;
        hop.data = own_place;
    }
    VEC_PUSH(&self->hops, hop);
}

void collective_chunked_start(collective_t *self, char *parts) {
    const collective_route_t *route = self->route;
    size_t part = shoal_shape_size(&self->spec->result) / route->group->count, own = 0;
    VEC_EACH (run, &route->runs) {
        own = run->peer == route->self ? run->first : own;
        for (size_t at = 0; run->peer != route->self && at < part; at += DEVICE_CHUNK_BYTES)
            collective_receive(self, run->peer, PHASE_OPERANDS, parts + run->first * part + at,
                               MIN(DEVICE_CHUNK_BYTES, part - at), &self->pending);
    }
    /* Hops are taken in order, so they follow the operand's. */
    bool gathers = self->spec->kind == OP_ALL_GATHER;
    for (size_t index = 0; index < (gathers ? 1 : route->runs.count); index++)
        for (size_t at = 0; at < part; at += DEVICE_CHUNK_BYTES)
            for (size_t rank = index; rank < (gathers ? route->runs.count : index + 1); rank++)
                add_chunk(self, &route->runs.items[rank], collective_local_rank(self, own)->operand->data,
                          index * part + at, MIN(DEVICE_CHUNK_BYTES, part - at), parts + own * part + at);
}
