/* A compiled region: its thunks in order, and the place of each value in memory. */
#pragma once

#include "common/base/text.h"
#include "worker/device/cpu/kernels/thunk.h"

/* Values are kept in the nodes, so one thread runs a program at a time. */
typedef struct {
    cpu_thunk_t **thunks;
    size_t thunk_count;
    cpu_nodes_t parameters, results;
    size_t arena_bytes;
} cpu_program_t;

/* Fuses the graph and plans its memory. The lists are copied. */
cpu_program_t *cpu_program_plan(cpu_graph_t *graph, cpu_nodes_t parameters, cpu_nodes_t results);
/* Takes the arguments, whatever the outcome. `out_results` may be `arguments`. */
SHOAL_MUST_USE shoal_status_t cpu_program_run(const cpu_program_t *self, cpu_frame_t *frame, char *arena,
                                              blob_t **arguments, blob_t **out_results);
