/* The devices that divide a weight update among them: a program's replicas, or its cores if it has one replica. */
#pragma once

#include "coordinator/rewrite/passes.h"

typedef struct {
    const rewrite_t *rewrite;
    bool of_cores;
    int64_t size;
    /* Private. */
    int64_t next_channel;
} team_t;

team_t team_of(const rewrite_t *rewrite);
/* Whether a collective has one group, of all members; `in_order` asks that they count up too. */
bool team_spans(const team_t *self, const ir_op_t *op, bool in_order);

/* This member's number, as an i64. */
ir_value_t *team_build_index(const team_t *self, ir_builder_t *builder);
ir_value_t *team_all_gather(team_t *self, ir_builder_t *builder, ir_value_t *x, int dimension);
ir_value_t *team_all_to_all(team_t *self, ir_builder_t *builder, ir_value_t *x, int split, int concat);
/* Both take `combiner`. */
ir_value_t *team_all_reduce(team_t *self, ir_builder_t *builder, ir_value_t *x, ir_region_t *combiner);
ir_value_t *team_reduce_scatter(team_t *self, ir_builder_t *builder, ir_value_t *x, int dimension,
                                ir_region_t *combiner);
