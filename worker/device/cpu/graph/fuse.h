/* Gathers maps and folds into loops, and puts all the steps of a graph in order. */
#pragma once

#include "worker/device/cpu/steps/step.h"

/* Nodes that one loop computes. Each has `count` elements, or one for each row of `width`, or is a fold of `count`. */
struct cpu_group {
    size_t position; /* among steps: the id of a node */
    int64_t count, width;
    bool accumulates;          /* has a fold whose result is known only when the loop ends */
    VEC(cpu_node_t *) members; /* by id */
};

typedef VEC(cpu_step_t *) cpu_steps_t;

/* The steps that the nodes marked `is_live` need. */
cpu_steps_t cpu_fuse(cpu_graph_t *graph);
