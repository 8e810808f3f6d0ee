/* Ops that index into a cut dimension. Each core shifts the indices to its own tile. When reading, it gives a negative
 * zero for what it does not hold, which leaves every other number as it is in the sum that follows. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/canonical.h"
#include "coordinator/rewrite/spmd/partitioner.h"

static ir_value_t *nothing(emitter_t *emitter, shoal_dtype_t dtype) {
    ir_builder_t *builder = &emitter->builder;
    if (!dtype_is_complex(dtype))
        return ir_build_scalar(builder, dtype, -0.0);
    ir_value_t *part = ir_build_scalar(builder, dtype == SHOAL_C64 ? SHOAL_F32 : SHOAL_F64, -0.0);
    return ir_build_binary(builder, OP_COMPLEX, part, part);
}

static ir_value_t *tile_start(partitioner_t *self, const cut_op_t *site, int64_t d) {
    return emit_offset(&self->emitter, site->shardings[0].dims[d], site->operands[0]->type->dims[d], 0);
}

/* ---- Gather and scatter ---- */

/* Indices as i64, with the dimension that holds their vectors made explicit. */
static ir_value_t *index_vectors(emitter_t *emitter, ir_value_t *indices, int64_t vector_dim) {
    shoal_shape_t shape = ir_type_shape(indices->type);
    if (vector_dim == shape.rank)
        shape.dims[shape.rank++] = 1;
    return ir_build_reshape(&emitter->builder, emit_widen(emitter, indices), shape.rank, shape.dims);
}

/* One scalar for each component, in every vector of `like`. */
static ir_value_t *per_component(emitter_t *emitter, ir_value_t **scalars, const ir_type_t *like, int64_t vector_dim) {
    ir_builder_t *builder = &emitter->builder;
    int64_t count = like->dims[vector_dim];
    for (int64_t i = 0; i < count; i++)
        scalars[i] = ir_build_reshape(builder, scalars[i], 1, (int64_t[]){1});
    ir_value_t *vector = count > 1 ? ir_build_concatenate(builder, scalars, count, 0) : scalars[0];
    return ir_build_broadcast(builder, vector, like->rank, like->dims, &vector_dim);
}

/* Subtracts the start of this core's tile from the components with a bit in `shifted`. */
static ir_value_t *shift_vectors(partitioner_t *self, const cut_op_t *site, ir_value_t *indices, ir_ints_t map,
                                 uint32_t shifted, int64_t vector_dim) {
    emitter_t *emitter = &self->emitter;
    ir_value_t *starts[SHOAL_MAX_RANK] = {0};
    for (size_t i = 0; i < map.count; i++)
        starts[i] = shifted >> i & 1 ? tile_start(self, site, map.items[i]) : emit_number(emitter, 0);
    return ir_build_binary(&emitter->builder, OP_SUBTRACT, indices,
                           per_component(emitter, starts, indices->type, vector_dim));
}

/* Moves the indices into this core's tile, and returns which of the vectors were there. */
static ir_value_t *localize_gather(partitioner_t *self, cut_op_t *site, ir_indexing_t numbers, uint32_t picked) {
    emitter_t *emitter = &self->emitter;
    ir_builder_t *builder = &emitter->builder;
    ir_ints_t map = numbers.index_map, sizes = ir_slice_sizes(site->op);
    int64_t vector_dim = numbers.index_vector_dim;
    ir_value_t *indices = index_vectors(emitter, site->operands[1], vector_dim);
    ir_value_t *last[SHOAL_MAX_RANK] = {0}, *last_here[SHOAL_MAX_RANK] = {0};
    for (size_t i = 0; i < map.count; i++) {
        int64_t d = map.items[i];
        last[i] = emit_number(emitter, site->op->operands[0]->type->dims[d] - sizes.items[d]);
        last_here[i] = picked >> i & 1 ? emit_number(emitter, site->operands[0]->type->dims[d] - 1) : last[i];
    }
    indices = emit_clamp(emitter, indices, per_component(emitter, last, indices->type, vector_dim));
    indices = shift_vectors(self, site, indices, map, picked, vector_dim);
    site->operands[1] = emit_clamp(emitter, indices, per_component(emitter, last_here, indices->type, vector_dim));
    ir_value_t *inside = ir_build_compare(builder, "EQ", indices, site->operands[1]);
    return ir_build_reduce(builder, OP_AND, inside, ir_build_scalar(builder, SHOAL_BOOL, 1), &vector_dim, 1);
}

void local_gather(partitioner_t *self, cut_op_t *site) {
    emitter_t *emitter = &self->emitter;
    ir_builder_t *builder = &emitter->builder;
    ir_indexing_t numbers = ir_indexing(site->op);
    ir_ints_t map = numbers.index_map, old = ir_slice_sizes(site->op);
    uint32_t picked = 0;
    for (size_t i = 0; i < map.count; i++) {
        const factor_t *factor = local_cut_factor(site, 0, (int)map.items[i]);
        picked |= (uint32_t)(factor && factor->kind == FACTOR_REDUCED) << i;
    }
    ir_value_t *held = picked ? localize_gather(self, site, numbers, picked) : NULL;
    ir_value_t *result = local_copy(self, site)->results[0];
    int64_t sizes[SHOAL_MAX_RANK] = {0}, batch[SHOAL_MAX_RANK] = {0};
    for (size_t d = 0; d < old.count; d++)
        sizes[d] = MIN(old.items[d], site->operands[0]->type->dims[d]);
    ir_with_ints(builder, result, "slice_sizes", sizes, old.count);
    ir_with_attr(builder, result, "indices_are_sorted", NULL); /* padding is in no order */
    if (!held)
        return;
    for (int d = 0, count = 0; d < result->type->rank; d++)
        if (rule_find(numbers.window_dims, d) < 0)
            batch[count++] = d;
    held = ir_build_broadcast(builder, held, result->type->rank, result->type->dims, batch);
    site->results[0] = ir_build_select(builder, held, result,
                                       emit_spread(emitter, nothing(emitter, result->type->dtype), result->type));
}

/* A scatter drops the updates that fall outside its operand, which here are those for other cores. */
void local_scatter(partitioner_t *self, cut_op_t *site) {
    ir_indexing_t numbers = ir_indexing(site->op);
    ir_ints_t map = numbers.index_map;
    int64_t vector_dim = numbers.index_vector_dim;
    size_t count = site->op->result_count;
    uint32_t shifted = 0;
    bool is_block = ir_dict_get(site->op->attrs, SPMD_STARTS_ATTR); /* which fills each dimension that is cut */
    for (size_t i = 0; i < map.count && !is_block; i++)
        shifted |= (uint32_t)(site->shardings[0].dims[map.items[i]] != 0) << i;
    if (shifted)
        site->operands[count] = shift_vectors(
            self, site, index_vectors(&self->emitter, site->operands[count], vector_dim), map, shifted, vector_dim);
    local_mask_reduced(self, site, count + 1, NULL);
    ir_value_t *result = local_copy(self, site)->results[0];
    ir_with_attr(&self->emitter.builder, result, "indices_are_sorted", NULL);
    ir_with_attr(&self->emitter.builder, result, "unique_indices", NULL);
}

/* ---- Dynamic slices ---- */

/* A window that is one element thick is in this core's tile or not. For a thicker one the tile gets a margin on both
 * sides, where the parts outside the tile fall. */
void local_dynamic_slice(partitioner_t *self, cut_op_t *site) {
    emitter_t *emitter = &self->emitter;
    ir_builder_t *builder = &emitter->builder;
    const ir_type_t *whole = site->op->operands[0]->type, *window = site->op->results[0]->type;
    ir_value_t *inside = NULL;
    int64_t margins[SHOAL_MAX_RANK] = {0};
    bool has_margin = false;
    for (int d = 0; d < whole->rank; d++) {
        ir_value_t **start = &site->operands[1 + d];
        *start = emit_widen(emitter, *start);
        if (!site->shardings[0].dims[d] || window->dims[d] == whole->dims[d])
            continue;
        *start = emit_clamp(emitter, *start, emit_number(emitter, whole->dims[d] - window->dims[d]));
        *start = ir_build_binary(builder, OP_SUBTRACT, *start, tile_start(self, site, d));
        if (window->dims[d] > 1) {
            margins[d] = window->dims[d];
            has_margin = true;
            *start = ir_build_binary(builder, OP_ADD, *start, emit_number(emitter, window->dims[d]));
            continue;
        }
        ir_value_t *here = emit_clamp(emitter, *start, emit_number(emitter, site->operands[0]->type->dims[d] - 1));
        inside = emit_both(emitter, inside, ir_build_compare(builder, "EQ", *start, here));
    }
    if (has_margin)
        site->operands[0] =
            ir_build_pad(builder, site->operands[0], nothing(emitter, whole->dtype), margins, margins, NULL);
    ir_value_t *result = local_copy(self, site)->results[0];
    ir_with_ints(builder, result, "slice_sizes", result->type->dims, result->type->rank);
    if (inside)
        site->results[0] = emit_keep_if(emitter, inside, result, nothing(emitter, result->type->dtype));
}
