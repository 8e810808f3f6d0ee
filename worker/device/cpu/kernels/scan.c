#include "worker/device/cpu/kernels/scan.h"

#include "common/stablehlo/interpreter/sum.h"
#include "worker/device/cpu/lower/view.h"

typedef struct {
    cpu_thunk_t thunk;
    cpu_fn_t fn;
    scan_shape_t shape;
} scan_thunk_t;

static shoal_status_t run_scan(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    (void)scratch;
    const scan_thunk_t *self = (const scan_thunk_t *)thunk;
    const cpu_node_t *input = thunk->inputs.items[0], *output = thunk->outputs->node;
    scan_shape_t shape = self->shape;
    if (dtype_is_float(output->dtype) && (self->fn == FN_ADD || self->fn == FN_MUL)) {
        sum_scan(output->dtype, self->fn == FN_MUL, shape, input->data, output->data);
        return NULL;
    }
    /* The other folds are exact. */
    cpu_fold_fn *combine = frame->unit->isa->fold_columns[self->fn][cpu_lane_of(output->dtype)];
    if (output->data != input->data)
        memcpy(output->data, input->data, cpu_node_bytes(output));
    int64_t row_bytes = shape.inner * (int64_t)output->element_size,
            advance = shape.is_reversed ? -row_bytes : row_bytes;
    for (size_t start = 0; start < cpu_node_bytes(output); start += shape.length * row_bytes) {
        char *row = output->data + start + (shape.is_reversed ? (shape.length - 1) * row_bytes : 0);
        for (int64_t i = 1; i < shape.length; i++, row += advance)
            combine(row + advance, row, 1, shape.inner);
    }
    return NULL;
}

cpu_view_t cpu_scan(cpu_graph_t *graph, cpu_fn_t fn, cpu_view_t input, int axis, bool is_reversed) {
    int64_t sizes[CPU_MAX_AXES];
    cpu_view_sizes(input, sizes);
    cpu_node_t *whole = cpu_whole(graph, input).node,
               *output = cpu_node_new(graph, NODE_OUTPUT, whole->dtype, whole->count);
    cpu_view_t result = cpu_view_dense(graph->arena, output, input.rank, sizes);
    scan_thunk_t *self = ARENA_NEW(graph->arena, scan_thunk_t);
    int64_t length = sizes[axis], inner = result.axes[axis].stride;
    *self = (scan_thunk_t){
        {.name = "scan", .run = run_scan}, fn, {whole->count / (length * inner), length, inner, is_reversed}};
    cpu_thunk_connect(graph, &self->thunk, (cpu_nodes_t){&whole, 1}, (cpu_nodes_t){&output, 1});
    self->thunk.outputs->donors = (cpu_nodes_t){arena_copy(graph->arena, &whole, sizeof whole), 1};
    return result;
}
