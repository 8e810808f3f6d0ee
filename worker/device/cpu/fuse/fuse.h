/* Gathers maps and folds into loops, and puts all the thunks of a graph in order. */
#pragma once

#include "worker/device/cpu/kernels/thunk.h"

#define CPU_MAX_MEMBERS 256

/* Nodes that one loop computes. Each has `count` elements, or one for each row of `width`, or is a fold of `count`. */
struct cpu_group {
    size_t order; /* among thunks: the id of a node */
    int64_t count, width;
    bool accumulates;          /* has a fold whose result is known only when the loop ends */
    VEC(cpu_node_t *) members; /* by id */
};

typedef VEC(cpu_thunk_t *) cpu_thunks_t;

/* Adds nodes of other groups that are cheaper to compute again than to load, and sorts the members. */
void cpu_group_recompute(cpu_group_t *group);
/* Once the later groups are settled: drops the members that nothing needs, and marks what the rest load as stored. */
void cpu_group_settle(cpu_group_t *group);
/* The index of the member that a member's input comes from, or -1 if it is loaded. */
int cpu_group_find(const cpu_group_t *group, cpu_view_t input);

/* The thunks that the nodes marked `is_live` need. */
cpu_thunks_t cpu_fuse(cpu_graph_t *graph);
