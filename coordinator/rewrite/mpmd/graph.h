/* What MPMD placement works on: nodes that each need a core, joined by the values that pass between them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vec.h"

#define GRAPH_NO_CORE (-1)

typedef VEC(uint32_t) indices_t;

typedef struct {
    int32_t core;
    bool annotated; /* its neighbours take its core */
    bool settled;   /* a cut may not move it */
    indices_t nets;
} graph_node_t;

/* One value: its maker first, then its users. It costs its bytes once if they are on two cores. */
typedef struct {
    uint64_t bytes;
    bool is_scalar;
    indices_t pins;
} graph_net_t;

typedef struct {
    VEC(graph_node_t) nodes;
    VEC(graph_net_t) nets;
} mpmd_graph_t;

/* Gives each node without a core that of the nearest annotated node, the lowest among equals. Those next to one are
 * settled. Scalars, such as a learning rate, reach everywhere, so they only lead where no tensor does. */
void graph_spread(mpmd_graph_t *self);
/* For each two cores that exchange a value, moves the unsettled nodes of both so that the fewest bytes cross. */
void graph_cut(mpmd_graph_t *self);
void graph_free(mpmd_graph_t *self);
