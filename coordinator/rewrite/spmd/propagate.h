/* Spreads shardings along a graph's links, both ways, until nothing changes. */
#pragma once

#include "coordinator/rewrite/spmd/graph.h"

/* Which of an op's factors gets an axis that several of them are offered. */
typedef enum {
    PREFER_LARGEST, /* the one offered by the largest tensor, which would cost the most to move */
    PREFER_LEADING, /* the one that comes first in the result, which is a batch more often than not */
} factor_preference_t;

/* `shardings` has one for each node, and starts as their own. Returns whether the preference decided anything.
 * Arguments and results without a sharding of their own end up cut evenly, and keep their tied axes together. */
bool propagate_shardings(const spmd_graph_t *graph, factor_preference_t preference, sharding_t *shardings);
