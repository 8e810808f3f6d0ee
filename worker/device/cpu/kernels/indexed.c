#include "worker/device/cpu/kernels/indexed.h"

#include "common/stablehlo/interpreter/sum.h"
#include "worker/device/cpu/kernels/copy.h"
#include "worker/device/cpu/kernels/fold.h"
#include "worker/device/cpu/lower/view.h"

#define TASK_BYTES (128 * 1024)

typedef struct {
    cpu_thunk_t thunk;
    cpu_view_t window;
    const cpu_node_t *offsets, *slices;
    cpu_copy_t copy;
    int64_t slice_bytes, task_slices;
    cpu_fold_fn *combine; /* NULL to replace */
    bool adds_floats;
    int64_t carry_period; /* in slices, if the sums are carried into totals in the scratch */
} indexed_thunk_t;

static inline int64_t offset_at(const cpu_node_t *offsets, int64_t index) {
    return offsets->element_size == 4 ? ((const int32_t *)offsets->data)[index]
                                      : ((const int64_t *)offsets->data)[index];
}

static void gather_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const indexed_thunk_t *self = context;
    const char *from = cpu_view_data(self->window);
    int64_t size = (int64_t)self->copy.element_size, end = MIN((task + 1) * self->task_slices, self->offsets->count);
    for (int64_t i = task * self->task_slices; i < end; i++) {
        if (self->slice_bytes == 4 && size == 4)
            memcpy(self->slices->data + i * 4, from + offset_at(self->offsets, i) * 4, 4);
        else
            cpu_copy_run(&self->copy, self->slices->data + i * self->slice_bytes,
                         from + offset_at(self->offsets, i) * size);
    }
}

static shoal_status_t run_gather(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    (void)scratch;
    const indexed_thunk_t *self = (const indexed_thunk_t *)thunk;
    cpu_threads_run(frame->unit->threads, cpu_divide_up(self->offsets->count, self->task_slices), gather_task, self);
    return NULL;
}

static void combine_slice(const indexed_thunk_t *self, char *to, const char *from) {
    const cpu_copy_t *copy = &self->copy;
    cpu_copy_axis_t rows = copy->axes[copy->rank - 2], run = copy->axes[copy->rank - 1];
    int64_t size = (int64_t)copy->element_size, length = run.to == 1 && run.from == 1 ? run.size : 1;
    for (int64_t plane = 0; plane < copy->plane_count; plane++) {
        cpu_copy_axis_t at = cpu_copy_locate(copy, plane);
        for (int64_t i = 0; i < rows.size; i++) {
            for (int64_t j = 0; j < run.size; j += length)
                self->combine(to + (at.to + i * rows.to + j * run.to) * size,
                              from + (at.from + i * rows.from + j * run.from) * size, 1, length);
        }
    }
}

/* A segment sum or a histogram: each slice is one f32. */
static void add_floats(const indexed_thunk_t *self, float *sums, int64_t first, int64_t end) {
    const cpu_node_t offsets = *self->offsets;
    const float *terms = (const float *)self->slices->data;
    for (int64_t i = first; i < end; i++) {
        int64_t offset = offset_at(&offsets, i);
        if (offset >= 0)
            sums[offset] += terms[i];
    }
}

static void scatter_slices(const indexed_thunk_t *self, int64_t first, int64_t end) {
    const cpu_node_t *output = self->thunk.outputs->node;
    if (self->adds_floats && self->slice_bytes == sizeof(float)) {
        add_floats(self, (float *)output->data, first, end);
        return;
    }
    for (int64_t i = first; i < end; i++) {
        int64_t offset = offset_at(self->offsets, i);
        if (offset < 0)
            continue;
        char *to = output->data + offset * output->element_size;
        const char *from = self->slices->data + i * self->slice_bytes;
        if (self->combine)
            combine_slice(self, to, from);
        else
            cpu_copy_run(&self->copy, to, from);
    }
}

static shoal_status_t run_scatter(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    (void)frame;
    const indexed_thunk_t *self = (const indexed_thunk_t *)thunk;
    const cpu_node_t *output = thunk->outputs->node;
    int64_t count = self->offsets->count, period = self->carry_period, done = 0;
    if (output->data != self->window.node->data)
        memcpy(output->data, self->window.node->data, cpu_node_bytes(output));
    if (period)
        sum_clear(output->dtype, scratch, output->count);
    for (; period && done + period <= count; done += period) {
        scatter_slices(self, done, done + period);
        sum_carry(output->dtype, scratch, output->data, output->count);
    }
    scatter_slices(self, done, count);
    if (period)
        sum_finish(output->dtype, scratch, output->data, output->count);
    return NULL;
}

static indexed_thunk_t *new_thunk(cpu_graph_t *graph, cpu_view_t window, cpu_view_t offsets, bool is_gather) {
    indexed_thunk_t *self = ARENA_NEW(graph->arena, indexed_thunk_t);
    int64_t sizes[CPU_MAX_AXES];
    cpu_view_sizes(window, sizes);
    cpu_view_t dense = cpu_view_dense(graph->arena, window.node, window.rank, sizes);
    self->thunk = (cpu_thunk_t){.name = is_gather ? "gather" : "scatter", .run = is_gather ? run_gather : run_scatter};
    self->window = window;
    self->offsets = offsets.node;
    self->copy = cpu_copy_plan(graph, window.node->element_size,
                               is_gather ? (cpu_patch_t){window, dense} : (cpu_patch_t){dense, window});
    self->slice_bytes = cpu_view_count(window) * (int64_t)window.node->element_size;
    self->task_slices = cpu_divide_up(TASK_BYTES, self->slice_bytes);
    return self;
}

cpu_view_t cpu_gather(cpu_graph_t *graph, cpu_view_t slice, cpu_view_t offsets) {
    offsets = cpu_whole(graph, offsets);
    indexed_thunk_t *self = new_thunk(graph, slice, offsets, true);
    cpu_node_t *output =
        cpu_node_new(graph, NODE_OUTPUT, slice.node->dtype, offsets.node->count * cpu_view_count(slice));
    cpu_node_t *inputs[] = {slice.node, offsets.node};
    self->slices = output;
    cpu_thunk_connect(graph, &self->thunk, (cpu_nodes_t){inputs, 2}, (cpu_nodes_t){&output, 1});
    int64_t sizes[CPU_MAX_AXES];
    cpu_view_sizes(offsets, sizes);
    cpu_view_sizes(slice, sizes + offsets.rank);
    return cpu_view_dense(graph->arena, output, offsets.rank + slice.rank, sizes);
}

cpu_node_t *cpu_scatter(cpu_graph_t *graph, cpu_view_t window, cpu_view_t offsets, cpu_view_t updates, cpu_fn_t fn,
                        shoal_dtype_t dtype) {
    offsets = cpu_whole(graph, offsets);
    cpu_node_t *inputs[] = {window.node, offsets.node, cpu_whole(graph, updates).node};
    indexed_thunk_t *self = new_thunk(graph, window, offsets, false);
    cpu_node_t *output = cpu_node_new(graph, NODE_OUTPUT, window.node->dtype, window.node->count);
    self->slices = inputs[2];
    self->combine = fn == FN_MOVE ? NULL : graph->unit->isa->fold_columns[fn][cpu_lane_of(output->dtype)];
    if (fn == FN_ADD && (dtype == SHOAL_BF16 || dtype == SHOAL_F16))
        self->combine = dtype == SHOAL_BF16 ? graph->unit->isa->add_as_bf16 : graph->unit->isa->add_as_f16;
    self->adds_floats = fn == FN_ADD && dtype == SHOAL_F32;
    int64_t period = sum_scatter_period(output->count, cpu_view_count(window));
    if (cpu_is_float_sum(fn, cpu_lane_of(dtype)) && dtype == output->dtype && offsets.node->count > period) {
        self->carry_period = period;
        self->thunk.scratch_bytes = cpu_node_bytes(output);
    }
    cpu_thunk_connect(graph, &self->thunk, (cpu_nodes_t){inputs, 3}, (cpu_nodes_t){&output, 1});
    self->thunk.updates_donor = true;
    if (inputs[0] != inputs[1] && inputs[0] != inputs[2])
        self->thunk.outputs->donors = (cpu_nodes_t){arena_copy(graph->arena, inputs, sizeof *inputs), 1};
    return output;
}
