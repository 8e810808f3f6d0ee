#include "coordinator/rewrite/spmd/emit.h"

#include "common/stablehlo/ir/groups.h"

/* Up to here a table of groups is no longer than the compact form, and easier to read. */
#define MAX_LISTED_POSITIONS 8

/* ---- Indices and masks ---- */

ir_value_t *emit_number(emitter_t *self, int64_t number) {
    return ir_build_splat_int(&self->builder, ir_type_tensor(self->builder.module, SHOAL_I64, 0, NULL), number);
}

static ir_value_t *with_number(emitter_t *self, ir_op_kind_t kind, ir_value_t *x, int64_t number) {
    return ir_build_binary(&self->builder, kind, x, emit_number(self, number));
}

static ir_value_t *own_core(emitter_t *self) {
    ir_builder_t *builder = &self->builder;
    ir_value_t *id = ir_build(builder, OP_PARTITION_ID, NULL, 0, ir_type_tensor(builder->module, SHOAL_U32, 0, NULL));
    return ir_build_convert(builder, id, SHOAL_I64);
}

static ir_value_t *own_position(emitter_t *self) {
    const grid_t *grid = self->grid;
    ir_builder_t *builder = &self->builder;
    if (!grid->core_at)
        return own_core(self);
    int64_t *positions = NEW_ARRAY(int64_t, grid->cores);
    for (int64_t position = 0; position < grid->cores; position++)
        positions[grid->core_at[position]] = position;
    ir_value_t *table = ir_build_dense(builder, ir_type_tensor(builder->module, SHOAL_I64, 1, &grid->cores), positions);
    free(positions);
    return ir_build_reshape(builder, emit_range_at(self, table, 0, own_core(self), 1), 0, NULL);
}

static void append_axes(ir_id_sequence_t *sequence, const grid_t *grid, axes_t axes) {
    AXES_EACH (axis, axes)
        ir_id_sequence_append(sequence, grid->sizes[axis], grid->strides[axis]);
}

static ir_value_t *index_along(emitter_t *self, axes_t axes);

static ir_value_t *compute_index(emitter_t *self, axes_t axes) {
    axes_t all = axes_of_set(grid_all(self->grid));
    if (axes == all)
        return own_position(self);
    ir_id_sequence_t runs = {0};
    append_axes(&runs, self->grid, axes);
    ir_value_t *position = index_along(self, all), *index = NULL;
    for (int i = 0; i < runs.count; i++) {
        ir_value_t *digit = runs.strides[i] > 1 ? with_number(self, OP_DIVIDE, position, runs.strides[i]) : position;
        if (runs.strides[i] * runs.sizes[i] < self->grid->cores)
            digit = with_number(self, OP_REMAINDER, digit, runs.sizes[i]);
        index =
            index ? ir_build_binary(&self->builder, OP_ADD, with_number(self, OP_MULTIPLY, index, runs.sizes[i]), digit)
                  : digit;
    }
    return index ? index : emit_number(self, 0);
}

static ir_value_t *index_along(emitter_t *self, axes_t axes) {
    ir_value_t *index = map_get(&self->indices, axes);
    if (!index) {
        ir_builder_t saved = self->builder;
        self->builder.region = self->top;
        self->builder.before = self->last_index ? self->last_index->next : self->top->first;
        index = compute_index(self, axes);
        self->last_index = index->op;
        self->builder = saved;
        map_put(&self->indices, axes, index);
    }
    return index;
}

ir_value_t *emit_offset(emitter_t *self, axes_t axes, int64_t scale, int64_t base) {
    if (!axes || !scale)
        return emit_number(self, base);
    ir_value_t *offset = index_along(self, axes);
    offset = scale == 1 ? offset : with_number(self, OP_MULTIPLY, offset, scale);
    return base ? with_number(self, OP_ADD, offset, base) : offset;
}

/* Whether the entries from `first` to `last` are base + index * scale. */
static bool lies_on_line(const int64_t *table, int64_t first, int64_t last, int64_t *out_scale, int64_t *out_base) {
    while (first < last && table[first] == EMIT_ANY)
        first++;
    while (first < last && table[last] == EMIT_ANY)
        last--;
    *out_scale = first < last ? (table[last] - table[first]) / (last - first) : 0;
    *out_base = table[first] == EMIT_ANY ? 0 : table[first] - first * *out_scale;
    for (int64_t i = first; i <= last; i++)
        if (table[i] != EMIT_ANY && table[i] != *out_base + i * *out_scale)
            return false;
    return true;
}

/* By arithmetic if the entries lie on a line, with or without zeros around it. */
ir_value_t *emit_look_up(emitter_t *self, axes_t axes, const int64_t *table) {
    ir_builder_t *builder = &self->builder;
    int64_t count = grid_size(self->grid, axes), first = 0, last = count - 1, scale = 0, base = 0;
    if (lies_on_line(table, first, last, &scale, &base))
        return emit_offset(self, axes, scale, base);
    while (!table[first] || table[first] == EMIT_ANY)
        first++;
    while (!table[last] || table[last] == EMIT_ANY)
        last--;
    ir_value_t *index = emit_offset(self, axes, 1, 0);
    if (lies_on_line(table, first, last, &scale, &base)) {
        ir_value_t *along_line = with_number(self, OP_SUBTRACT, index, first);
        ir_value_t *clamped = emit_clamp(self, along_line, emit_number(self, last - first));
        ir_value_t *is_on = ir_build_compare(builder, "EQ", along_line, clamped), *zero = emit_number(self, 0);
        return ir_build_select(builder, is_on, emit_offset(self, axes, scale, base), zero);
    }
    int64_t *entries = NEW_ARRAY(int64_t, count);
    for (int64_t i = 0; i < count; i++)
        entries[i] = table[i] == EMIT_ANY ? 0 : table[i];
    ir_value_t *all = ir_build_dense(builder, ir_type_tensor(builder->module, SHOAL_I64, 1, &count), entries);
    free(entries);
    return ir_build_reshape(builder, emit_range_at(self, all, 0, index, 1), 0, NULL);
}

ir_value_t *emit_is_first(emitter_t *self, axes_t axes) {
    ir_value_t *index = index_along(self, axes);
    return ir_build_compare(&self->builder, "EQ", index, emit_number(self, 0));
}

ir_value_t *emit_is_core(emitter_t *self, int64_t core) {
    ir_value_t *own = own_core(self);
    return ir_build_compare(&self->builder, "EQ", own, emit_number(self, core));
}

ir_value_t *emit_widen(emitter_t *self, ir_value_t *indices) {
    ir_builder_t *builder = &self->builder;
    if (indices->type->dtype == SHOAL_U64)
        indices = ir_build_binary(builder, OP_MINIMUM, indices, ir_build_splat_int(builder, indices->type, INT64_MAX));
    return ir_build_convert(builder, indices, SHOAL_I64);
}

ir_value_t *emit_clamp(emitter_t *self, ir_value_t *x, ir_value_t *most) {
    ir_builder_t *builder = &self->builder;
    return ir_build(builder, OP_CLAMP, (ir_value_t *[]){ir_build_splat_int(builder, x->type, 0), x, most}, 3, x->type);
}

ir_value_t *emit_both(emitter_t *self, ir_value_t *so_far, ir_value_t *next) {
    return so_far ? ir_build_binary(&self->builder, OP_AND, so_far, next) : next;
}

ir_value_t *emit_spread(emitter_t *self, ir_value_t *scalar, const ir_type_t *like) {
    return ir_build_broadcast(&self->builder, scalar, like->rank, like->dims, NULL);
}

ir_value_t *emit_keep_if(emitter_t *self, ir_value_t *condition, ir_value_t *x, ir_value_t *fill) {
    ir_value_t *everywhere = emit_spread(self, condition, x->type);
    return ir_build_select(&self->builder, everywhere, x, emit_spread(self, fill, x->type));
}

ir_value_t *emit_inside(emitter_t *self, const ir_type_t *like, int d, ir_value_t *offset, ir_value_t *limit) {
    ir_builder_t *builder = &self->builder;
    const ir_type_t *line = ir_type_tensor(builder->module, SHOAL_I64, 1, &like->dims[d]);
    ir_value_t *iota = ir_build_iota(builder, line, 0);
    ir_value_t *index = ir_build_binary(builder, OP_ADD, iota, emit_spread(self, offset, line));
    ir_value_t *above = ir_build_compare(builder, "GE", index, ir_build_splat_int(builder, line, 0));
    ir_value_t *below = ir_build_compare(builder, "LT", index, emit_spread(self, limit, line));
    ir_value_t *inside = ir_build_binary(builder, OP_AND, above, below);
    return ir_build_broadcast(builder, inside, like->rank, like->dims, (int64_t[]){d});
}

ir_value_t *emit_mask(emitter_t *self, ir_value_t *x, int d, ir_value_t *offset, int64_t limit, ir_value_t *fill) {
    ir_value_t *inside = emit_inside(self, x->type, d, offset, emit_number(self, limit));
    return ir_build_select(&self->builder, inside, x, emit_spread(self, fill, x->type));
}

ir_value_t *emit_range(emitter_t *self, ir_value_t *x, int d, int64_t start, int64_t length) {
    ir_builder_t *builder = &self->builder;
    shoal_shape_t shape = ir_type_shape(x->type);
    int64_t starts[SHOAL_MAX_RANK] = {0}, low[SHOAL_MAX_RANK] = {0}, high[SHOAL_MAX_RANK] = {0};
    starts[d] = MAX(start, 0);
    shape.dims[d] = MIN(start + length, shape.dims[d]);
    if (starts[d] >= shape.dims[d]) {
        shape.dims[d] = length;
        return ir_build_splat(builder, ir_type_tensor(builder->module, shape.dtype, shape.rank, shape.dims), 0);
    }
    if (shape.dims[d] - starts[d] < x->type->dims[d])
        x = ir_build_slice(builder, x, starts, shape.dims, NULL);
    low[d] = starts[d] - start;
    high[d] = start + length - shape.dims[d];
    return low[d] || high[d] ? ir_build_pad(builder, x, ir_build_scalar(builder, shape.dtype, 0), low, high, NULL) : x;
}

ir_value_t *emit_range_at(emitter_t *self, ir_value_t *x, int d, ir_value_t *start, int64_t length) {
    shoal_shape_t sizes = ir_type_shape(x->type);
    ir_value_t *starts[SHOAL_MAX_RANK], *zero = sizes.rank > 1 ? emit_number(self, 0) : NULL;
    for (int i = 0; i < sizes.rank; i++)
        starts[i] = i == d ? start : zero;
    sizes.dims[d] = length;
    return ir_build_dynamic_slice(&self->builder, x, starts, sizes.dims);
}

ir_value_t *emit_write(emitter_t *self, ir_value_t *x, ir_value_t *block, ir_value_t *const *starts, ir_value_t *mask,
                       ir_op_kind_t combiner) {
    ir_builder_t *builder = &self->builder;
    bool covers = block->type == x->type;
    ir_value_t *at[SHOAL_MAX_RANK], *zero = covers ? NULL : emit_number(self, 0);
    for (int d = 0; d < x->type->rank; d++)
        at[d] = starts[d] ? starts[d] : zero;
    if (mask || combiner != OP_RETURN) {
        ir_value_t *old = covers ? x : ir_build_dynamic_slice(builder, x, at, block->type->dims);
        block = combiner == OP_RETURN ? block : ir_build_binary(builder, combiner, old, block);
        block = mask ? ir_build_select(builder, mask, block, old) : block;
    }
    return covers ? block : ir_build_dynamic_update_slice(builder, x, block, at);
}

/* ---- Collectives ---- */

/* Positions in groups along `axes`, for each of `replicas`. */
static ir_id_sequence_t grouped(const grid_t *grid, int64_t replicas, axes_t axes) {
    ir_id_sequence_t sequence = {0};
    ir_id_sequence_append(&sequence, replicas, grid->cores);
    append_axes(&sequence, grid, axes_join(axes_of_set(grid_all(grid) & ~axes_set(axes)), axes));
    return sequence;
}

/* From positions of the grid to its cores. */
static const ir_attr_t *on_cores(emitter_t *self, const ir_attr_t *groups) {
    const grid_t *grid = self->grid;
    ir_module_t *module = self->builder.module;
    if (!grid->core_at && self->replicas * grid->cores > MAX_LISTED_POSITIONS)
        return groups;
    const ir_attr_t *table = ir_groups_table(module, groups);
    int64_t count = ir_type_elements(table->type), *ids = NEW_ARRAY(int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t id = ir_dense_int(table, i);
        ids[i] = id - id % grid->cores + grid_core(grid, id % grid->cores);
    }
    table = ir_attr_dense(module, table->type, ids, false);
    free(ids);
    return table;
}

static ir_value_t *with_channel(emitter_t *self, ir_op_kind_t kind, ir_value_t *x, const ir_type_t *type,
                                const ir_attr_t *groups) {
    ir_builder_t *builder = &self->builder;
    ir_field_t handle[] = {{"handle", ir_attr_int(builder->module, ++self->last_channel)},
                           {"type", ir_attr_int(builder->module, 1)}};
    ir_value_t *result = ir_build(builder, kind, &x, 1, type);
    ir_with_attr(builder, result, "channel_handle",
                 ir_attr_struct(builder->module, "stablehlo.channel_handle", handle, COUNT_OF(handle)));
    return ir_with_attr(builder, result, kind == OP_COLLECTIVE_PERMUTE ? "source_target_pairs" : "replica_groups",
                        groups);
}

/* Three of the collectives can only stay within a replica by naming the devices of all replicas. */
static ir_value_t *along(emitter_t *self, ir_op_kind_t kind, ir_value_t *x, const shoal_shape_t *shape, axes_t axes) {
    ir_module_t *module = self->builder.module;
    bool flattened = kind == OP_ALL_REDUCE || kind == OP_ALL_GATHER || kind == OP_REDUCE_SCATTER;
    ir_id_sequence_t ids = grouped(self->grid, flattened ? self->replicas : 1, axes);
    const ir_attr_t *groups = on_cores(self, ir_groups_compact(module, &ids, NULL, grid_size(self->grid, axes), 0));
    const ir_type_t *type = shape ? ir_type_tensor(module, shape->dtype, shape->rank, shape->dims) : x->type;
    ir_value_t *result = with_channel(self, kind, x, type, groups);
    return flattened ? ir_with_attr(&self->builder, result, "use_global_device_ids", ir_attr_unit(module)) : result;
}

static ir_value_t *with_int(emitter_t *self, ir_value_t *value, const char *name, int64_t number) {
    return ir_with_attr(&self->builder, value, name, ir_attr_int(self->builder.module, number));
}

static ir_value_t *with_combiner(emitter_t *self, ir_value_t *value, ir_op_kind_t combiner) {
    ir_op_add_region(self->builder.module, value->op,
                     ir_build_binary_region(&self->builder, combiner, value->type->dtype));
    return value;
}

ir_value_t *emit_all_reduce(emitter_t *self, ir_op_kind_t combiner, ir_value_t *x, axes_t axes) {
    return with_combiner(self, along(self, OP_ALL_REDUCE, x, NULL, axes), combiner);
}

ir_value_t *emit_all_gather(emitter_t *self, ir_value_t *x, int d, axes_t axes) {
    shoal_shape_t shape = ir_type_shape(x->type);
    shape.dims[d] *= grid_size(self->grid, axes);
    return with_int(self, along(self, OP_ALL_GATHER, x, &shape, axes), "all_gather_dim", d);
}

static ir_value_t *reduce_scatter(emitter_t *self, ir_value_t *x, int d, axes_t axes) {
    shoal_shape_t shape = ir_type_shape(x->type);
    shape.dims[d] /= grid_size(self->grid, axes);
    ir_value_t *result = along(self, OP_REDUCE_SCATTER, x, &shape, axes);
    return with_combiner(self, with_int(self, result, "scatter_dimension", d), OP_ADD);
}

static ir_value_t *all_to_all(emitter_t *self, ir_value_t *x, const move_t *move) {
    shoal_shape_t shape = ir_type_shape(x->type);
    int64_t count = grid_size(self->grid, move->axes);
    shape.dims[move->to] /= count;
    shape.dims[move->from] *= count;
    ir_value_t *result = along(self, OP_ALL_TO_ALL, x, &shape, move->axes);
    with_int(self, result, "concat_dimension", move->from);
    with_int(self, result, "split_count", count);
    return with_int(self, result, "split_dimension", move->to);
}

ir_value_t *emit_broadcast(emitter_t *self, ir_value_t *x, axes_t axes, int64_t root) {
    ir_id_sequence_t ids = grouped(self->grid, 1, axes);
    const ir_attr_t *groups = ir_groups_compact(self->builder.module, &ids, NULL, grid_size(self->grid, axes), root);
    return with_channel(self, OP_COLLECTIVE_BROADCAST, x, x->type, on_cores(self, groups));
}

static ir_value_t *permute(emitter_t *self, ir_value_t *x, axes_t from, axes_t to, int64_t shift) {
    ir_id_sequence_t sources = grouped(self->grid, 1, from), targets = grouped(self->grid, 1, to);
    const ir_attr_t *pairs =
        ir_groups_compact(self->builder.module, &sources, &targets, grid_size(self->grid, from), shift);
    return with_channel(self, OP_COLLECTIVE_PERMUTE, x, x->type, on_cores(self, pairs));
}

ir_value_t *emit_permute(emitter_t *self, ir_value_t *x, axes_t axes, const int64_t *sources) {
    ir_module_t *module = self->builder.module;
    int64_t size = grid_size(self->grid, axes), count = 0, scale = 0, base = 0;
    for (int64_t i = 0; i < size; i++)
        count += sources[i] != EMIT_ANY;
    if (lies_on_line(sources, 0, size - 1, &scale, &base) && scale == 1 && count == size - llabs(base))
        return permute(self, x, axes, axes, -base);
    ir_id_sequence_t ids = grouped(self->grid, 1, axes);
    const ir_attr_t *members = ir_groups_table(module, ir_groups_compact(module, &ids, NULL, size, 0));
    int64_t *pairs = NEW_ARRAY(int64_t, 2 * self->grid->cores), pair_count = 0;
    for (int64_t i = 0; i < self->grid->cores; i++)
        if (sources[i % size] != EMIT_ANY) {
            pairs[2 * pair_count] = ir_dense_int(members, i - i % size + sources[i % size]);
            pairs[2 * pair_count++ + 1] = ir_dense_int(members, i);
        }
    const ir_attr_t *table =
        ir_attr_dense(module, ir_type_tensor(module, SHOAL_I64, 2, (int64_t[]){pair_count, 2}), pairs, false);
    free(pairs);
    return with_channel(self, OP_COLLECTIVE_PERMUTE, x, x->type, on_cores(self, table));
}

ir_value_t *emit_reorder(emitter_t *self, ir_value_t *x, const int64_t *core_at, bool to_grid) {
    ir_module_t *module = self->builder.module;
    int64_t cores = self->grid->cores, *pairs = NEW_ARRAY(int64_t, 2 * cores);
    for (int64_t position = 0; position < cores; position++) {
        pairs[2 * position + !to_grid] = core_at[position];
        pairs[2 * position + to_grid] = grid_core(self->grid, position);
    }
    const ir_attr_t *table =
        ir_attr_dense(module, ir_type_tensor(module, SHOAL_I64, 2, (int64_t[]){cores, 2}), pairs, false);
    free(pairs);
    return with_channel(self, OP_COLLECTIVE_PERMUTE, x, x->type, table);
}

/* Only the axes that either sharding uses take part, so partial and manual ones keep their shards apart. */
static ir_value_t *permute_tiles(emitter_t *self, ir_value_t *x, const sharding_t *before, const sharding_t *after) {
    axes_t from = sharding_axes(before), to = sharding_axes(after);
    axis_set_t both = axes_set(from) | axes_set(to);
    return permute(self, x, axes_join(from, axes_of_set(both & ~axes_set(from))),
                   axes_join(to, axes_of_set(both & ~axes_set(to))), 0);
}

static ir_value_t *embed(emitter_t *self, ir_value_t *x, int d, axes_t axes) {
    shoal_shape_t shape = ir_type_shape(x->type);
    ir_value_t *starts[SHOAL_MAX_RANK];
    for (int i = 0; i < shape.rank; i++)
        starts[i] = i == d ? emit_offset(self, axes, shape.dims[d], 0) : emit_number(self, 0);
    shape.dims[d] *= grid_size(self->grid, axes);
    const ir_type_t *type = ir_type_tensor(self->builder.module, shape.dtype, shape.rank, shape.dims);
    return ir_build_dynamic_update_slice(&self->builder, ir_build_splat(&self->builder, type, 0), x, starts);
}

ir_value_t *emit_move(emitter_t *self, ir_value_t *x, const ir_type_t *whole, const sharding_t *before,
                      const reshard_route_t *route, int index) {
    const move_t *move = &route->moves[index];
    sharding_t after = *before;
    route_apply(route, index, &after);
    int64_t tile = 0;
    if (move->kind == MOVE_SLICE || move->kind == MOVE_ALL_TO_ALL || move->kind == MOVE_REDUCE_SCATTER) {
        tile = grid_tile(self->grid, whole->dims[move->to], after.dims[move->to]);
        x = emit_range(self, x, move->to, 0, tile * grid_size(self->grid, move->axes));
    }
    switch (move->kind) {
    case MOVE_SLICE: return emit_range_at(self, x, move->to, emit_offset(self, move->axes, tile, 0), tile);
    case MOVE_REDUCE_SCATTER: return reduce_scatter(self, x, move->to, move->axes);
    case MOVE_ALL_REDUCE: return emit_all_reduce(self, OP_ADD, x, move->axes);
    case MOVE_PERMUTE: return permute_tiles(self, x, before, &after);
    case MOVE_UNREDUCE: {
        ir_value_t *is_first = emit_is_first(self, move->axes);
        return emit_keep_if(self, is_first, x, ir_build_scalar(&self->builder, x->type->dtype, 0));
    }
    case MOVE_EMBED: x = embed(self, x, move->from, move->axes); break;
    case MOVE_ALL_TO_ALL: x = all_to_all(self, x, move); break;
    case MOVE_ALL_GATHER: x = emit_all_gather(self, x, move->from, move->axes); break;
    }
    return emit_range(self, x, move->from, 0, grid_tile(self->grid, whole->dims[move->from], after.dims[move->from]));
}
