/* The rewrite's switches, from "key=value". docs/reference/rewrite.md describes each. */
#pragma once

#include "common/base/status.h"
#include "schemas/messages.h"

typedef enum { SHARDING_AS_WRITTEN, SHARDING_AUTO } sharding_mode_t;
typedef enum { MARKER_ENTRY, MARKER_OUTER_LOOP, MARKER_SECOND_LOOP, MARKER_NONE } step_marker_t;

typedef struct {
    bool spmd, replicate_by_default, distribute_variables, shard_updates, stationary_weights, broadcast_by_collective;
    bool whole_axes;
    int sharding;    /* sharding_mode_t */
    int step_marker; /* step_marker_t */
    uint64_t memory, bucket_bytes, shard_updates_from, host_core;
    const char *mesh; /* points into the options; may be NULL */
} switches_t;

/* A later setting of a key wins. */
SHOAL_MUST_USE shoal_status_t switches_read(wire_STRS options, switches_t *out_switches);
