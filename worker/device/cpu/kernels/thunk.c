#include "worker/device/cpu/kernels/thunk.h"

void cpu_thunk_connect(cpu_graph_t *graph, cpu_thunk_t *thunk, cpu_nodes_t inputs, cpu_nodes_t outputs) {
    thunk->inputs.items = arena_copy(graph->arena, inputs.items, inputs.count * sizeof *inputs.items);
    thunk->inputs.count = inputs.count;
    thunk->outputs = ARENA_ARRAY(graph->arena, cpu_output_t, outputs.count);
    thunk->output_count = outputs.count;
    for (size_t i = 0; i < outputs.count; i++) {
        thunk->outputs[i].node = outputs.items[i];
        outputs.items[i]->thunk = thunk;
    }
}

void cpu_thunk_use_blobs(cpu_graph_t *graph, cpu_thunk_t *thunk) {
    thunk->input_blobs = ARENA_ARRAY(graph->arena, blob_t *, thunk->inputs.count);
    thunk->output_blobs = ARENA_ARRAY(graph->arena, blob_t *, thunk->output_count);
}

void cpu_thunk_needs_threads(cpu_graph_t *graph, int64_t task_count, size_t thread_bytes) {
    graph->unit->is_parallel |= task_count > 1;
    graph->unit->thread_bytes = MAX(graph->unit->thread_bytes, cpu_align(thread_bytes));
}
