#include "worker/device/cpu/kernels/step.h"

void cpu_step_connect(cpu_graph_t *graph, cpu_step_t *step, cpu_nodes_t inputs, cpu_nodes_t outputs) {
    step->inputs.items = arena_copy(graph->arena, inputs.items, inputs.count * sizeof *inputs.items);
    step->inputs.count = inputs.count;
    step->outputs = ARENA_ARRAY(graph->arena, cpu_output_t, outputs.count);
    step->output_count = outputs.count;
    for (size_t i = 0; i < outputs.count; i++) {
        step->outputs[i].node = outputs.items[i];
        outputs.items[i]->step = step;
    }
}

void cpu_step_use_blobs(cpu_graph_t *graph, cpu_step_t *step) {
    step->input_blobs = ARENA_ARRAY(graph->arena, blob_t *, step->inputs.count);
    step->output_blobs = ARENA_ARRAY(graph->arena, blob_t *, step->output_count);
}

void cpu_step_needs_threads(cpu_graph_t *graph, int64_t task_count, size_t thread_bytes) {
    graph->unit->is_parallel |= task_count > 1;
    graph->unit->thread_bytes = MAX(graph->unit->thread_bytes, cpu_align(thread_bytes));
}
