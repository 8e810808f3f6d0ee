/* The devices that divide a weight update among them: a program's replicas, or its cores if it has one replica. */
#pragma once

#include "coordinator/rewrite/passes.h"

typedef struct {
    const rewrite_t *rewrite;
    bool of_cores;
    int64_t size;
    /* Private. */
    int64_t next_channel;
} shard_group_t;

shard_group_t shard_group_of(const rewrite_t *rewrite);
/* Whether a collective has one group, of all members; `in_order` asks that they count up too. */
bool shard_group_spans(const shard_group_t *self, const ir_op_t *op, bool in_order);

/* This member's number, as an i64. */
ir_value_t *shard_group_build_index(const shard_group_t *self, ir_builder_t *builder);
ir_value_t *shard_group_all_gather(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, int dimension);
ir_value_t *shard_group_all_to_all(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, int split, int concat);
/* Both take `combiner`. */
ir_value_t *shard_group_all_reduce(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, ir_region_t *combiner);
ir_value_t *shard_group_reduce_scatter(shard_group_t *self, ir_builder_t *builder, ir_value_t *x, int dimension,
                                       ir_region_t *combiner);
