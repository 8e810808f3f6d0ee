/* The inside of a collective, for the files that implement one. */
#pragma once

#include <assert.h>

#include "common/base/bounds.h"
#include "worker/collective/collective.h"

#define FEW_PEERS 8 /* up to here, a message to every peer is quicker than several rounds */
#define TREE_DEPTH 13

_Static_assert(MAX_LOGICAL_DEVICES < 1 << TREE_DEPTH, "the stack of partial results holds a whole tree");

/* A reduction sends operands towards their owners, and results back. */
typedef enum { PHASE_OPERANDS, PHASE_RESULTS } collective_phase_t;

/* Bytes of the reduced tensor that this worker computes. */
typedef struct {
    size_t offset, size;
    size_t pending;
    char *received; /* `size` bytes from each remote subtree, in order; set when their receives are posted */
} collective_slice_t;

/* Bytes of a local operand that go to their owner once they are ready, and their round has come. */
typedef struct {
    uint32_t owner;
    size_t round; /* the slice's index among its owner's */
    const char *operand;
    size_t offset, size;
} collective_part_t;

typedef enum { HOP_RECEIVE, HOP_SEND, HOP_COMBINE, HOP_COPY } collective_hop_kind_t;

/* One move in a relayed schedule. */
typedef struct {
    collective_hop_kind_t kind;
    uint32_t peer;
    collective_phase_t phase;
    char *data;
    size_t size, pending;
    const char *left, *right; /* what is combined into `data`; `left` alone is copied */
    size_t needed_bytes;      /* of a streamed operand */
} collective_hop_t;

/* What a local rank brings and gets. In a reduction its operand stands for `covered` ranks, a subtree that is already
 * reduced. */
typedef struct {
    blob_t *operand, *result;
    uint32_t covered;
} collective_rank_t;

struct collective {
    const collective_spec_t *spec;
    const collective_route_t *route;
    collective_context_t context;
    size_t contributed;
    size_t pending;
    collective_rank_t *local_ranks; /* for the route's local span */
    blob_t *shared_result;          /* for every rank, where they all have the same */
    VEC(blob_t *) scratch;
    VEC(collective_hop_t) hops;
    size_t hops_taken;

    /* Reductions. */
    VEC(collective_slice_t) slices;
    size_t slices_posted, slices_reduced;
    size_t window; /* how many rounds may be sent beyond the slices that are reduced here */
    char *inbox;   /* a ring of places for what the slices receive */
    size_t places, place_bytes;
    size_t ready_bytes; /* of the operand; SIZE_MAX unless it is streamed */
    VEC(collective_part_t) unsent;
    size_t parts_sent;
    bool returns_slices;
    const char **sources; /* by subtree */
};

static inline collective_rank_t *collective_local_rank(const collective_t *self, size_t rank) {
    assert(rank - self->route->local_first < self->route->local_span);
    return &self->local_ranks[rank - self->route->local_first];
}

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
SHOAL_MUST_USE shoal_status_t collective_reduce_advance(collective_t *self);
SHOAL_MUST_USE shoal_status_t collective_reduce_finish(collective_t *self);

/* all_gather, all_to_all and collective_broadcast. */
SHOAL_MUST_USE shoal_status_t collective_move_start(collective_t *self);
SHOAL_MUST_USE shoal_status_t collective_move_finish(collective_t *self);

/* Whether a large all_gather or all_to_all goes in chunks, straight from the operand. Every worker finds the same. */
bool collective_is_chunked(const collective_t *self);
/* Posts its receives into `parts`, which has one for each rank, and adds hops for the rest. */
void collective_chunked_start(collective_t *self, char *parts);

/* Relayed schedules. The first three add hops. */
/* Down a binary tree, in chunks, so that no worker sends the bytes more than twice. */
void collective_relay_broadcast(collective_t *self, uint32_t source, char *data, size_t size);
/* Fills in `parts`, which has one for each rank. Each worker holds one run of ranks. */
void collective_relay_gather(collective_t *self, char *parts, size_t part_bytes);
/* Up the reduction tree, and back as a broadcast. */
SHOAL_MUST_USE shoal_status_t collective_relay_all_reduce(collective_t *self, size_t size);
SHOAL_MUST_USE shoal_status_t collective_relay_start(collective_t *self);
SHOAL_MUST_USE shoal_status_t collective_relay_advance(collective_t *self);
