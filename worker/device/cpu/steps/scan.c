#include "worker/device/cpu/steps/scan.h"

#include "worker/device/cpu/graph/view.h"

/* The array is [.., length, inner]. */
typedef struct {
    cpu_step_t step;
    cpu_fold_fn *combine;
    int64_t length, inner;
    bool is_reversed;
} scan_step_t;

static shoal_status_t run_scan(const cpu_step_t *step, cpu_frame_t *frame, char *scratch) {
    (void)frame, (void)scratch;
    const scan_step_t *self = (const scan_step_t *)step;
    const cpu_node_t *input = step->inputs.items[0], *output = step->outputs->node;
    if (output->data != input->data)
        memcpy(output->data, input->data, cpu_node_bytes(output));
    int64_t row_bytes = self->inner * (int64_t)output->element_size,
            advance = self->is_reversed ? -row_bytes : row_bytes;
    for (size_t start = 0; start < cpu_node_bytes(output); start += self->length * row_bytes) {
        char *row = output->data + start + (self->is_reversed ? (self->length - 1) * row_bytes : 0);
        for (int64_t i = 1; i < self->length; i++, row += advance)
            self->combine(row + advance, row, 1, self->inner);
    }
    return NULL;
}

cpu_view_t cpu_scan(cpu_graph_t *graph, cpu_fn_t fn, cpu_view_t input, int axis, bool is_reversed) {
    int64_t sizes[CPU_MAX_AXES];
    cpu_view_sizes(input, sizes);
    cpu_node_t *whole = cpu_whole(graph, input).node,
               *output = cpu_node_new(graph, NODE_OUTPUT, whole->dtype, whole->count);
    cpu_view_t result = cpu_view_dense(graph->arena, output, input.rank, sizes);
    scan_step_t *self = ARENA_NEW(graph->arena, scan_step_t);
    *self = (scan_step_t){{.name = "scan", .run = run_scan},
                          graph->unit->isa->fold_columns[fn][cpu_lane_of(whole->dtype)],
                          sizes[axis],
                          result.axes[axis].stride,
                          is_reversed};
    cpu_step_connect(graph, &self->step, (cpu_nodes_t){&whole, 1}, (cpu_nodes_t){&output, 1});
    self->step.outputs->donors = (cpu_nodes_t){arena_copy(graph->arena, &whole, sizeof whole), 1};
    return result;
}
