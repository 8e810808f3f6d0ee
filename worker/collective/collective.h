/* One collective, on one tensor, within one group, as one worker sees it. It works on host bytes.
 *
 * The local ranks contribute in any order, and the last starts the exchange. Whoever drives the communicator then polls
 * until it is done. Reductions follow one tree, whatever the placement: the ranks, in the group's order, are split at
 * the largest power of two below their count, and left is combined with right. */
#pragma once

#include "worker/collective/combine.h"
#include "worker/collective/communicator.h"
#include "worker/collective/route.h"

/* What is known at load time. */
typedef struct {
    ir_op_kind_t kind;
    shoal_shape_t operand, result;
    int split_dimension, concat_dimension;
    combine_t combine;
    uint64_t signature; /* equal for ops that may be one collective */
} collective_spec_t;

typedef struct {
    communicator_t *communicator; /* may be NULL if every rank is local */
    communicator_tag_t tag;       /* the lowest bit of its operation is the collective's to use */
    blob_pool_t *pool;
    const atomic_bool *cancel;
    uint64_t *sent_bytes; /* is added to */
    size_t root;          /* the rank that a broadcast comes from, or a reduce goes to */
} collective_context_t;

typedef struct collective collective_t;

/* For operand `index` of any collective but collective_permute. Checks the op's shapes against its groups. */
SHOAL_MUST_USE shoal_status_t collective_spec_init(collective_spec_t *self, const ir_module_t *module,
                                                   const ir_op_t *op, size_t index, const groups_t *groups);

/* `spec` and `route` outlive it. */
collective_t *collective_new(const collective_spec_t *spec, const collective_route_t *route,
                             const collective_context_t *context);
/* It must be done, or not started, or its communicator must have failed. */
void collective_destroy(collective_t **self);

/* Takes `operand`, and may overwrite it if that is its only reference. A broadcast needs only the root's. */
SHOAL_MUST_USE shoal_status_t collective_contribute(collective_t *self, size_t rank, blob_t *operand);
/* Whether the one local operand that is needed may be contributed before its bytes are there, so that its front can be
 * on the network while the rest is still leaving the device. If so, say before contributing, and as they come, how many
 * are. */
bool collective_can_stream(const collective_t *self);
void collective_set_ready(collective_t *self, size_t bytes);
/* Goes on with what has arrived. If a started collective is not done, it has something posted on the communicator, or
 * lacks bytes. */
SHOAL_MUST_USE shoal_status_t collective_poll(collective_t *self, bool *out_done);
/* A local rank's result, borrowed; NULL stands for zeros. Ranks with the same result have the same blob. */
blob_t *collective_result(const collective_t *self, size_t rank);
