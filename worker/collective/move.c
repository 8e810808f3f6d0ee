/* The collectives that only move bytes. A message carries the parts of a whole run of ranks. */
#include "worker/collective/state.h"

static bool is_local(const collective_t *self, const route_span_t *run) {
    return run->peer == self->route->self;
}

static void send_to_others(collective_t *self, const void *data, size_t size) {
    VEC_EACH (peer, &self->route->peers)
        if (*peer != self->route->self)
            collective_send(self, *peer, PHASE_OPERANDS, data, size);
}

/* Concatenates one part for each rank. `parts` is [ranks][stride][part], and `index` picks along the stride. */
static shoal_status_t concatenate(collective_t *self, blob_t *parts, size_t stride, size_t index, blob_t **out_result) {
    const collective_spec_t *spec = self->spec;
    size_t ranks = self->route->group->count, size = shoal_shape_size(&spec->result);
    size_t rows = collective_rows(&spec->result, spec->concat_dimension);
    if (size == 0 || (rows == 1 && stride == 1)) {
        *out_result = blob_retain(parts);
        return NULL;
    }
    TRY(blob_new(self->context.pool, size, out_result));
    size_t width = size / ranks / rows;
    for (size_t row = 0; row < rows; row++)
        for (size_t rank = 0; rank < ranks; rank++)
            memcpy((char *)(*out_result)->data + (row * ranks + rank) * width,
                   (char *)parts->data + ((rank * stride + index) * rows + row) * width, width);
    return NULL;
}

static shoal_status_t start_all_gather(collective_t *self) {
    size_t part = shoal_shape_size(&self->spec->operand);
    blob_t *parts;
    TRY(collective_scratch(self, part * self->route->group->count, &parts));
    bool relays = self->route->peers.count > FEW_PEERS && self->route->runs.count == self->route->peers.count;
    VEC_EACH (run, &self->route->runs) {
        char *at = (char *)parts->data + run->first * part;
        for (size_t i = 0; is_local(self, run) && part && i < run->count; i++)
            memcpy(at + i * part, collective_local_rank(self, run->first + i)->operand->data, part);
        if (!relays && is_local(self, run))
            send_to_others(self, at, run->count * part);
        else if (!relays)
            collective_receive(self, run->peer, PHASE_OPERANDS, at, run->count * part, &self->pending);
    }
    if (relays)
        collective_relay_gather(self, parts->data, part);
    return NULL;
}

/* Each local run of targets has a scratch blob, [source rank][target in the run][part]. */
static shoal_status_t start_all_to_all(collective_t *self) {
    const collective_route_t *route = self->route;
    size_t ranks = route->group->count, part = shoal_shape_size(&self->spec->operand) / ranks;
    VEC_EACH (run, &route->runs) {
        blob_t *parts;
        if (is_local(self, run))
            TRY(collective_scratch(self, ranks * run->count * part, &parts));
    }
    VEC_EACH (sources, &route->runs) {
        for (size_t source = sources->first; part && source < sources->first + sources->count; source++) {
            if (is_local(self, sources))
                TRY(collective_split(self, &collective_local_rank(self, source)->operand));
            const char *from = is_local(self, sources) ? collective_local_rank(self, source)->operand->data : NULL;
            blob_t **parts = self->scratch.items;
            VEC_EACH (targets, &route->runs) {
                size_t size = targets->count * part;
                char *to = is_local(self, targets) ? (char *)(*parts++)->data + source * size : NULL;
                if (from && to)
                    memcpy(to, from + targets->first * part, size);
                else if (from)
                    collective_send(self, targets->peer, PHASE_OPERANDS, from + targets->first * part, size);
                else if (to)
                    collective_receive(self, sources->peer, PHASE_OPERANDS, to, size, &self->pending);
            }
        }
    }
    return NULL;
}

static shoal_status_t start_broadcast(collective_t *self) {
    uint32_t source = route_peer_of(self->route, self->context.root);
    size_t size = shoal_shape_size(&self->spec->operand);
    if (source == self->route->self)
        self->shared_result = blob_retain(collective_local_rank(self, self->context.root)->operand);
    else
        TRY(blob_new(self->context.pool, size, &self->shared_result));
    if (self->route->peers.count > 1)
        collective_relay_broadcast(self, source, self->shared_result->data, size);
    return NULL;
}

shoal_status_t collective_move_start(collective_t *self) {
    if (collective_is_chunked(self)) {
        blob_t *parts;
        TRY(collective_scratch(self, shoal_shape_size(&self->spec->result), &parts));
        collective_chunked_start(self, parts->data);
        return NULL;
    }
    switch (self->spec->kind) {
    case OP_ALL_GATHER: return start_all_gather(self);
    case OP_ALL_TO_ALL: return start_all_to_all(self);
    default: return start_broadcast(self);
    }
}

shoal_status_t collective_move_finish(collective_t *self) {
    blob_t **parts = self->scratch.items;
    if (self->spec->kind == OP_ALL_GATHER)
        return concatenate(self, *parts, 1, 0, &self->shared_result);
    VEC_EACH (run, &self->route->runs) {
        if (self->spec->kind != OP_ALL_TO_ALL || !is_local(self, run))
            continue;
        for (size_t i = 0; i < run->count; i++)
            TRY(concatenate(self, *parts, run->count, i, &collective_local_rank(self, run->first + i)->result));
        parts++;
    }
    return NULL;
}
