/* Where the ranks of one group lie under one placement. Every worker derives the same lists. */
#pragma once

#include "worker/collective/groups.h"

/* Consecutive ranks on one worker. */
typedef struct {
    uint32_t first, count, peer;
    uint32_t merges; /* of a subtree: the combines that follow it when the tree is walked left to right with a stack */
} route_span_t;

typedef struct {
    const group_t *group;
    uint32_t self;                  /* this worker's peer */
    size_t local_count;             /* of ranks */
    size_t local_first, local_span; /* from the first local rank to the last */
    VEC(route_span_t) runs;         /* the longest such spans */
    VEC(route_span_t) subtrees;     /* the largest whole subtrees of the reduction tree that lie on one worker */
    VEC(uint32_t) peers;            /* by their first rank */
} collective_route_t;

/* `peer_at` is indexed by position. */
collective_route_t *route_new(const group_t *group, const uint32_t *peer_at, uint32_t self);
void route_destroy(collective_route_t **self);
uint32_t route_peer_of(const collective_route_t *self, size_t rank);
