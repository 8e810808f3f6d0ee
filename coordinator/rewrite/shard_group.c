#include "coordinator/rewrite/shard_group.h"

#include "common/stablehlo/ir/groups.h"
#include "coordinator/rewrite/ops.h"

shard_group_t shard_group_of(const rewrite_t *rewrite) {
    bool of_cores = rewrite->replicas == 1;
    return (shard_group_t){rewrite, of_cores, .size = (int64_t)(of_cores ? rewrite->cores : rewrite->replicas)};
}

static bool counts_up(const ir_attr_t *groups) {
    bool in_order = true;
    if (groups->kind == IR_ATTR_DENSE) {
        for (int64_t i = 0; i < ir_type_elements(groups->type); i++)
            in_order &= ir_dense_int(groups, i) == i;
        return in_order;
    }
    ir_ints_t sizes = ir_dict_ints(groups->fields, "sizes"), strides = ir_dict_ints(groups->fields, "strides");
    in_order = sizes.count == strides.count && !ir_dict_int(groups->fields, "shift", 0);
    for (size_t i = sizes.count; in_order && i-- > 0;) {
        int64_t stride = 1;
        in_order = i + 1 == sizes.count || !__builtin_mul_overflow(sizes.items[i + 1], strides.items[i + 1], &stride);
        in_order &= strides.items[i] == stride;
    }
    return in_order;
}

bool shard_group_spans(const shard_group_t *self, const ir_op_t *op, bool in_order) {
    if (!self->of_cores)
        return rewrite_spans_replicas(op, self->size, in_order);
    return rewrite_channel(op) && ir_groups_size(op) == self->size &&
           (!in_order || counts_up(ir_dict_get(op->attrs, "replica_groups")));
}

ir_value_t *shard_group_build_index(const shard_group_t *self, ir_builder_t *builder) {
    const ir_type_t *type = ir_type_tensor(builder->module, SHOAL_U32, 0, NULL);
    ir_value_t *id = ir_build(builder, self->of_cores ? OP_PARTITION_ID : OP_REPLICA_ID, NULL, 0, type);
    return ir_build_convert(builder, id, SHOAL_I64);
}

static ir_value_t *collective(shard_group_t *self, ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x,
                              const shoal_shape_t *shape) {
    ir_module_t *module = builder->module;
    const ir_type_t *type = ir_type_tensor(module, shape->dtype, shape->rank, shape->dims);
    if (!self->of_cores)
        return rewrite_across_replicas(builder, kind, x, type);
    ir_value_t *result = ir_build(builder, kind, &x, 1, type);
    ir_id_sequence_t cores = {0};
    ir_id_sequence_append(&cores, self->size, 1);
    ir_with_attr(builder, result, "replica_groups", ir_groups_compact(module, &cores, NULL, self->size, 0));
    self->next_channel = self->next_channel ? self->next_channel : rewrite_free_channel(module);
    rewrite_set_channel(module, result->op, self->next_channel++);
    return kind == OP_ALL_TO_ALL ? result
                                 : ir_with_attr(builder, result, "use_global_device_ids", ir_attr_unit(module));
}

static ir_value_t *with_int(ir_builder_t *builder, ir_value_t *value, const char *name, int64_t number) {
    return ir_with_attr(builder, value, name, ir_attr_int(builder->module, number));
}

ir_value_t *shard_group_all_gather(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, int dimension) {
    shoal_shape_t shape = ir_type_shape(x->type);
    shape.dims[dimension] *= self->size;
    return with_int(builder, collective(self, builder, OP_ALL_GATHER, x, &shape), "all_gather_dim", dimension);
}

ir_value_t *shard_group_all_to_all(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, int split, int concat) {
    shoal_shape_t shape = ir_type_shape(x->type);
    shape.dims[split] /= self->size;
    shape.dims[concat] *= self->size;
    ir_value_t *result = collective(self, builder, OP_ALL_TO_ALL, x, &shape);
    with_int(builder, result, "concat_dimension", concat);
    with_int(builder, result, "split_count", self->size);
    return with_int(builder, result, "split_dimension", split);
}

ir_value_t *shard_group_all_reduce(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, ir_region_t *combiner) {
    shoal_shape_t shape = ir_type_shape(x->type);
    ir_value_t *result = collective(self, builder, OP_ALL_REDUCE, x, &shape);
    ir_op_add_region(builder->module, result->op, combiner);
    return result;
}

ir_value_t *shard_group_reduce_scatter(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, int dimension,
                                       ir_region_t *combiner) {
    shoal_shape_t shape = ir_type_shape(x->type);
    shape.dims[dimension] /= self->size;
    shape.dtype = combiner->last->operands[0]->type->dtype;
    ir_value_t *result = collective(self, builder, OP_REDUCE_SCATTER, x, &shape);
    ir_op_add_region(builder->module, result->op, combiner);
    return with_int(builder, result, "scatter_dimension", dimension);
}
