/* The inside of a collective, for the files that implement one. */
#pragma once

#include "worker/collective/collective.h"

/* A reduction sends operands towards their owners, and results back. */
typedef enum { PHASE_OPERANDS, PHASE_RESULTS } collective_phase_t;

/* Bytes of the reduced tensor that this worker computes. */
typedef struct {
    size_t offset, size;
    size_t pending;
    char *received; /* `size` bytes from each remote subtree, in order */
} collective_slice_t;

/* Bytes of the local operand that go to their owner once they are ready. */
typedef struct {
    uint32_t owner;
    const char *operand;
    size_t offset, size;
} collective_part_t;

struct collective {
    const collective_spec_t *spec;
    const route_t *route;
    collective_context_t context;
    size_t contributed;
    size_t pending;
    blob_t **operands, **results; /* by rank */
    blob_t *shared_result;        /* for every rank, where they all have the same */
    VEC(blob_t *) scratch;

    /* Reductions: operands[rank] stands for covered[rank] ranks, a subtree that is already reduced. */
    uint32_t *covered;
    VEC(collective_slice_t) slices;
    size_t slices_reduced;
    size_t ready_bytes; /* of the operand; SIZE_MAX unless it is streamed */
    VEC(collective_part_t) unsent;
    size_t parts_sent;
    bool returns_slices;
    const char **sources; /* by subtree */
};

void collective_send(collective_t *self, uint32_t peer, collective_phase_t phase, const void *data, size_t size);
void collective_receive(collective_t *self, uint32_t peer, collective_phase_t phase, void *data, size_t size,
                        size_t *pending);
/* Lives as long as the collective. */
SHOAL_MUST_USE shoal_status_t collective_scratch(collective_t *self, size_t size, blob_t **out_blob);
/* The product of the dimensions before `dimension`. */
size_t collective_rows(const shoal_shape_t *shape, int dimension);
/* Rearranges `*blob` so that its parts along the split dimension, one for each rank, follow one another. */
SHOAL_MUST_USE shoal_status_t collective_split(collective_t *self, blob_t **blob);

/* all_reduce, reduce_scatter and collective_reduce. */
SHOAL_MUST_USE shoal_status_t collective_reduce_add(collective_t *self, size_t rank);
SHOAL_MUST_USE shoal_status_t collective_reduce_start(collective_t *self);
SHOAL_MUST_USE shoal_status_t collective_reduce_step(collective_t *self);
SHOAL_MUST_USE shoal_status_t collective_reduce_finish(collective_t *self);

/* all_gather, all_to_all and collective_broadcast. */
SHOAL_MUST_USE shoal_status_t collective_move_start(collective_t *self);
SHOAL_MUST_USE shoal_status_t collective_move_finish(collective_t *self);
