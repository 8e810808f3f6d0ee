/* Who takes part in a collective: the specification's process groups, over a grid of replicas and cores. */
#pragma once

#include "common/stablehlo/ir/ir.h"

#define GROUPS_NONE UINT32_MAX

typedef struct {
    size_t index; /* among the grid's distinct groups */
    uint64_t key; /* the same on every worker for the same members */
    size_t count;
    const uint32_t *members; /* the position of each rank */
} group_t;

/* Small, since every worker has one for each of the job's devices. */
typedef struct {
    uint16_t group, rank;
} group_rank_t;

/* The groups of one op. */
typedef struct {
    group_rank_t *rank_at; /* by position */
    const group_t **list;  /* by a rank's `group`; the first is NULL, for a position in no group */
    size_t count, smallest, largest;
} groups_t;

static inline const group_t *groups_at(const groups_t *self, size_t position) {
    return self->list[self->rank_at[position].group];
}

/* The pairs of a collective_permute, send or recv, by position; GROUPS_NONE where there is no partner. */
typedef struct {
    uint32_t *target_of, *source_of;
} pairs_t;

/* Holds each distinct group once. Set the first two fields and zero the rest. */
typedef struct {
    size_t replicas, cores;
    size_t group_count;
    arena_t arena;
    map_t groups, tables;
} launch_grid_t;

void grid_free(launch_grid_t *self);
/* Both check the op's ids against the grid. What they give lives as long as the grid. */
SHOAL_MUST_USE shoal_status_t grid_groups(launch_grid_t *self, const ir_module_t *module, const ir_op_t *op,
                                          const groups_t **out_groups);
SHOAL_MUST_USE shoal_status_t grid_pairs(launch_grid_t *self, const ir_module_t *module, const ir_op_t *op,
                                         const pairs_t **out_pairs);
