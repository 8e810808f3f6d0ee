/* Brings chosen ops of a region next to each other, by delaying the earlier ones and what depends on them. */
#pragma once

#include "coordinator/rewrite/ops.h"

typedef struct {
    bool (*is_member)(const ir_op_t *op);
    bool chained;       /* a member may use the result of another in its cluster */
    uint64_t max_bytes; /* of a cluster's first operands, unless it has one member; 0: no limit */
    /* Gets each cluster, adjacent and in order. It may replace the members. */
    void (*on_cluster)(void *context, const ops_t *members);
    void *context;
} cluster_rule_t;

/* Also in the regions of control flow that is not a member. Side effects keep their order. */
void rewrite_cluster(ir_module_t *module, const cluster_rule_t *rule);
