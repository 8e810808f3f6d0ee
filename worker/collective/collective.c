/* What all collectives share: their checks, their life cycle and their messages. */

#include <assert.h>

#include "common/base/bounds.h"
#include "common/base/hash.h"
#include "worker/collective/state.h"

/* Whether groups of `count` ranks turn the operand's shape into the result's. */
static bool shapes_fit(const collective_spec_t *self, int64_t count) {
    shoal_shape_t shape = self->operand;
    if (self->kind == OP_REDUCE_SCATTER || self->kind == OP_ALL_TO_ALL) {
        if (shape.dims[self->split_dimension] % count)
            return false;
        shape.dims[self->split_dimension] /= count;
    }
    int64_t *joined = &shape.dims[self->concat_dimension];
    if ((self->kind == OP_ALL_GATHER || self->kind == OP_ALL_TO_ALL) && __builtin_mul_overflow(*joined, count, joined))
        return false;
    shape.dtype = self->result.dtype;
    return shape_equal(&shape, &self->result);
}

shoal_status_t collective_spec_init(collective_spec_t *self, const ir_module_t *module, const ir_op_t *op, size_t index,
                                    const groups_t *groups) {
    *self = (collective_spec_t){.kind = op->kind,
                                .operand = ir_type_shape(op->operands[index]->type),
                                .result = ir_type_shape(op->results[index]->type)};
    if (op->kind == OP_REDUCE_SCATTER || op->kind == OP_ALL_TO_ALL)
        self->split_dimension =
            ir_dict_int(op->attrs, op->kind == OP_ALL_TO_ALL ? "split_dimension" : "scatter_dimension", 0);
    if (op->kind == OP_ALL_GATHER || op->kind == OP_ALL_TO_ALL)
        self->concat_dimension =
            ir_dict_int(op->attrs, op->kind == OP_ALL_TO_ALL ? "concat_dimension" : "all_gather_dim", 0);
    if (op->region_count)
        TRY(combine_init(&self->combine, module, op));
    size_t sizes[] = {groups->smallest, groups->largest};
    for (size_t i = 0; groups->largest && i < COUNT_OF(sizes); i++)
        if (!shapes_fit(self, sizes[i]))
            return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "a group of %zu devices does not make %s from %s",
                               sizes[i], shape_label(&self->result).text, shape_label(&self->operand).text);
    int64_t traits[] = {
        op->kind,          self->split_dimension, self->concat_dimension, self->operand.dtype, self->combine.dtype,
        self->result.dtype};
    self->signature = hash_checksum(traits, sizeof traits).low ^
                      hash_checksum(self->operand.dims, self->operand.rank * sizeof(int64_t)).high;
    return NULL;
}

collective_t *collective_new(const collective_spec_t *spec, const collective_route_t *route,
                             const collective_context_t *context) {
    size_t local_rank_bytes = route->local_span * sizeof(collective_rank_t);
    collective_t *self = mem_alloc(1, sizeof *self + local_rank_bytes + route->subtrees.count * sizeof *self->sources);
    *self = (collective_t){
        .spec = spec, .route = route, .context = *context, .local_ranks = (collective_rank_t *)(self + 1)};
    self->ready_bytes = SIZE_MAX;
    self->sources = (const char **)(self->local_ranks + route->local_span);
    return self;
}

void collective_destroy(collective_t **self) {
    collective_t *collective = *self;
    if (!collective)
        return;
    for (size_t i = 0; i < collective->route->local_span; i++) {
        blob_release(collective->local_ranks[i].operand);
        blob_release(collective->local_ranks[i].result);
    }
    blob_release(collective->shared_result);
    VEC_EACH (blob, &collective->scratch)
        blob_release(*blob);
    VEC_FREE(&collective->scratch);
    VEC_FREE(&collective->hops);
    VEC_FREE(&collective->slices);
    VEC_FREE(&collective->unsent);
    free(collective);
    *self = NULL;
}

bool collective_can_stream(const collective_t *self) {
    const collective_spec_t *spec = self->spec;
    if (spec->kind == OP_COLLECTIVE_BROADCAST)
        return self->route->peers.count > 1 && shoal_shape_size(&spec->operand) > DEVICE_CHUNK_BYTES;
    if (!spec->combine.region)
        return collective_is_chunked(self);
    bool keeps_order = spec->kind == OP_ALL_REDUCE ||
                       (spec->kind == OP_REDUCE_SCATTER && collective_rows(&spec->operand, spec->split_dimension) == 1);
    return keeps_order && self->route->local_count == 1 && self->route->peers.count > 1 &&
           spec->operand.dtype == spec->combine.dtype && shoal_shape_size(&spec->operand) > DEVICE_CHUNK_BYTES;
}

void collective_set_ready(collective_t *self, size_t bytes) {
    self->ready_bytes = bytes;
}

static bool is_started(const collective_t *self) {
    return self->contributed == self->route->local_count;
}

shoal_status_t collective_contribute(collective_t *self, size_t rank, blob_t *operand) {
    assert(!is_started(self));
    bool reduces = self->spec->combine.region;
    collective_local_rank(self, rank)->operand = operand;
    self->contributed++;
    if (reduces)
        TRY(collective_reduce_add(self, rank));
    if (!is_started(self))
        return NULL;
    TRY(reduces ? collective_reduce_start(self) : collective_move_start(self));
    return collective_relay_start(self);
}

shoal_status_t collective_poll(collective_t *self, bool *out_done) {
    bool reduces = self->spec->combine.region;
    *out_done = false;
    if (!is_started(self))
        return NULL;
    if (reduces)
        TRY(collective_reduce_advance(self));
    TRY(collective_relay_advance(self));
    if (self->pending || self->hops_taken < self->hops.count || self->parts_sent < self->unsent.count ||
        self->slices_reduced < self->slices.count)
        return NULL;
    *out_done = true;
    return reduces ? collective_reduce_finish(self) : collective_move_finish(self);
}

blob_t *collective_result(const collective_t *self, size_t rank) {
    return self->shared_result ? self->shared_result : collective_local_rank(self, rank)->result;
}

static communicator_tag_t tag_of(const collective_t *self, collective_phase_t phase) {
    return (communicator_tag_t){self->context.tag.launch, (self->context.tag.operation & ~1ULL) | phase};
}

void collective_send(collective_t *self, uint32_t peer, collective_phase_t phase, const void *data, size_t size) {
    *self->context.sent_bytes += size;
    if (size)
        communicator_send(self->context.communicator, peer, tag_of(self, phase), data, size, &self->pending);
}

void collective_receive(collective_t *self, uint32_t peer, collective_phase_t phase, void *data, size_t size,
                        size_t *pending) {
    if (size)
        communicator_receive(self->context.communicator, peer, tag_of(self, phase), data, size, pending);
}

shoal_status_t collective_scratch(collective_t *self, size_t size, blob_t **out_blob) {
    TRY(blob_new(self->context.pool, size, out_blob));
    VEC_PUSH(&self->scratch, *out_blob);
    return NULL;
}

size_t collective_rows(const shoal_shape_t *shape, int dimension) {
    size_t rows = 1;
    for (int d = 0; d < dimension; d++)
        rows *= shape->dims[d];
    return rows;
}

shoal_status_t collective_split(collective_t *self, blob_t **blob) {
    size_t rows = collective_rows(&self->spec->operand, self->spec->split_dimension), ranks = self->route->group->count;
    if (rows == 1 || ranks == 1 || (*blob)->size == 0)
        return NULL;
    blob_t *parts;
    TRY(blob_new(self->context.pool, (*blob)->size, &parts));
    size_t width = parts->size / rows / ranks;
    for (size_t row = 0; row < rows; row++)
        for (size_t rank = 0; rank < ranks; rank++)
            memcpy((char *)parts->data + (rank * rows + row) * width,
                   (char *)(*blob)->data + (row * ranks + rank) * width, width);
    blob_release(*blob);
    *blob = parts;
    return NULL;
}
