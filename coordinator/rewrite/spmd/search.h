/* Chooses every node's sharding, by partitioning the program in several ways and measuring what each needs. */
#pragma once

#include "coordinator/rewrite/spmd/graph.h"

typedef struct {
    sharding_t *shardings; /* by node, for free() */
    bool regathers;        /* as in partitioner_t */
} search_result_t;

/* What one core needs for one run. */
typedef struct {
    double time; /* as bytes on a link: those that it sends, and the worth of its arithmetic */
    uint64_t peak_bytes;
} search_needs_t;

/* By propagation from the nodes' own shardings. `out_needs` may be NULL, which is quicker. */
search_result_t search_propagate(const spmd_graph_t *graph, bool regathers, search_needs_t *out_needs);
/* Likewise, but regathers if the peak is otherwise above `memory_bytes` (0: any). */
search_result_t search_annotated(const spmd_graph_t *graph, uint64_t memory_bytes);
/* First gives a sharding to each argument that has none: the fastest found within `memory_bytes` (0: any). */
SHOAL_MUST_USE shoal_status_t search_automatic(spmd_graph_t *graph, uint64_t memory_bytes, search_result_t *out_result);
