/* A thunk of a program: one kernel, the nodes that it reads and those that it writes. */
#pragma once

#include "common/stablehlo/interpreter/eval.h"
#include "worker/device/cpu/lower/graph.h"
#include "worker/device/device.h"

#define CPU_ALIGNMENT 64

/* One launch. */
typedef struct {
    const cpu_unit_t *unit;
    eval_context_t eval;
    char *thread_scratch;
    uint64_t float_mode; /* the caller's */
    bool is_profiled;
    struct trace *trace;             /* may be NULL */
    const device_overlap_t *overlap; /* likewise */
} cpu_frame_t;

typedef struct {
    cpu_node_t *node;
    cpu_nodes_t donors; /* inputs of its size whose memory it can take over, the best first */
} cpu_output_t;

/* The first member of each kind of thunk. */
struct cpu_thunk {
    const char *name;
    shoal_status_t (*run)(const cpu_thunk_t *self, cpu_frame_t *frame, char *scratch);
    cpu_nodes_t inputs;
    cpu_output_t *outputs;
    size_t output_count;
    size_t scratch_bytes;
    /* If set, `run` takes a reference to each input from here, and leaves one to each output in `output_blobs`. */
    blob_t **input_blobs, **output_blobs;
    bool updates_donor; /* the output starts as a copy of its donor, so sharing their memory saves a pass */
    int64_t flops;

    const char *label, *source; /* for traces */
    cpu_nodes_t released;       /* the blobs whose last use this is */
    size_t scratch_offset;
    uint64_t run_count, best_ns, total_ns; /* if profiled */
};

/* Makes `thunk` the producer of `outputs`. The lists are copied. */
void cpu_thunk_connect(cpu_graph_t *graph, cpu_thunk_t *thunk, cpu_nodes_t inputs, cpu_nodes_t outputs);
/* Makes it a thunk that trades in blobs. */
void cpu_thunk_use_blobs(cpu_graph_t *graph, cpu_thunk_t *thunk);
void cpu_thunk_needs_threads(cpu_graph_t *graph, int64_t task_count, size_t thread_bytes);

static inline size_t cpu_align(size_t bytes) {
    return (bytes + CPU_ALIGNMENT - 1) / CPU_ALIGNMENT * CPU_ALIGNMENT;
}

static inline int64_t cpu_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t cpu_round_up(int64_t a, int64_t b) {
    return cpu_divide_up(a, b) * b;
}

static inline int64_t cpu_gcd(int64_t a, int64_t b) {
    return b ? cpu_gcd(b, a % b) : a;
}

static inline char *cpu_frame_scratch(const cpu_frame_t *frame, int thread) {
    return frame->thread_scratch + thread * frame->unit->thread_bytes;
}

static inline bool cpu_frame_is_cancelled(const cpu_frame_t *frame) {
    return frame->eval.cancel && atomic_load_explicit(frame->eval.cancel, memory_order_relaxed);
}
