#include "worker/device/cpu/kernels/copy.h"

#include "worker/device/cpu/lower/view.h"

#define TASK_BYTES (256 * 1024)
#define TRANSPOSE_BLOCK 64
#define SHORT_RUN_BYTES 32

static inline __attribute__((always_inline)) void copy_elements(char *to, const char *from, cpu_copy_axis_t axis,
                                                                int64_t size) {
    for (int64_t i = 0; i < axis.size; i++)
        memcpy(to + i * axis.to * size, from + i * axis.from * size, size);
}

static inline void copy_run(const cpu_isa_t *isa, size_t size, char *to, const char *from, cpu_copy_axis_t axis) {
    bool is_long = axis.to == 1 && axis.size * size >= SHORT_RUN_BYTES;
    if (is_long && axis.from == 1)
        memcpy(to, from, axis.size * size);
    else if (is_long && axis.from == 0 && size == 4)
        isa->spread(to, from, 0, 1, axis.size);
    else if (is_long && axis.from == 0 && size == 1)
        memset(to, *from, axis.size);
    else if (size == 4)
        copy_elements(to, from, axis, 4);
    else if (size == 2)
        copy_elements(to, from, axis, 2);
    else if (size == 1)
        copy_elements(to, from, axis, 1);
    else if (size == 8)
        copy_elements(to, from, axis, 8);
    else
        copy_elements(to, from, axis, 16);
}

void cpu_copy_spread(const cpu_isa_t *isa, size_t element_size, char *out, const char *in, int64_t rows,
                     int64_t width) {
    if (element_size == 4) {
        isa->spread(out, in, 1, rows, width);
        return;
    }
    for (int64_t i = 0; i < rows; i++)
        copy_run(isa, element_size, out + i * width * element_size, in + i * element_size,
                 (cpu_copy_axis_t){width, 0, 1});
}

void cpu_copy_range(const cpu_isa_t *isa, char *out, cpu_view_t view, int64_t start, int64_t count) {
    int64_t size = (int64_t)view.node->element_size, index[CPU_MAX_AXES], offset = 0;
    const char *data = cpu_view_data(view);
    if (view.rank <= 1) {
        int64_t stride = view.rank ? view.axes[0].stride : 0;
        copy_run(isa, size, out, data + start * stride * size, (cpu_copy_axis_t){count, stride, 1});
        return;
    }
    for (int axis = view.rank; axis-- > 0; start /= view.axes[axis].size) {
        index[axis] = start % view.axes[axis].size;
        offset += index[axis] * view.axes[axis].stride;
    }
    int last = view.rank - 1;
    while (count > 0) {
        cpu_copy_axis_t run = {MIN(count, view.axes[last].size - index[last]), view.axes[last].stride, 1};
        copy_run(isa, size, out, data + offset * size, run);
        out += run.size * size;
        count -= run.size;
        offset -= index[last] * run.from;
        index[last] = 0;
        for (int axis = last; axis-- > 0;) {
            offset += view.axes[axis].stride;
            if (++index[axis] < view.axes[axis].size)
                break;
            offset -= index[axis] * view.axes[axis].stride;
            index[axis] = 0;
        }
    }
}

/* Sorts by the stride written, and merges neighbours. Returns how many axes are left. */
static int arrange_axes(cpu_patch_t patch, cpu_copy_axis_t *axes) {
    int64_t order[CPU_MAX_AXES];
    int rank = 0;
    cpu_view_memory_order(patch.to, order);
    for (int i = 0; i < patch.to.rank; i++) {
        cpu_axis_t to = patch.to.axes[order[i]];
        cpu_copy_axis_t axis = {to.size, patch.from.axes[order[i]].stride, to.stride};
        if (axis.size == 1)
            continue;
        if (rank > 0 && axes[rank - 1].from == axis.size * axis.from && axes[rank - 1].to == axis.size * axis.to)
            axis.size *= axes[--rank].size;
        axes[rank++] = axis;
    }
    return rank;
}

cpu_copy_t cpu_copy_plan(cpu_graph_t *graph, size_t element_size, cpu_patch_t patch) {
    cpu_copy_axis_t padded[CPU_MAX_AXES + 2] = {{1, 0, 0}, {1, 1, 1}};
    int found = arrange_axes(patch, padded + 2), rank = MAX(found, 2);
    cpu_copy_axis_t *axes = arena_copy(graph->arena, padded + 2 + found - rank, rank * sizeof *axes);
    cpu_copy_t self = {graph->unit->isa, element_size, rank, axes, .plane_count = 1};
    bool reads_across = axes[rank - 1].to == 1 && llabs(axes[rank - 1].from) > 1;
    for (int i = 0; i < rank - 1 && reads_across && !self.is_transpose; i++) {
        cpu_copy_axis_t along = axes[i];
        if (along.from != 1 || along.size == 1)
            continue;
        memmove(axes + i, axes + i + 1, (rank - 2 - i) * sizeof *axes);
        axes[rank - 2] = along;
        self.is_transpose = true;
    }
    for (int i = 0; i < rank - 2; i++)
        self.plane_count *= axes[i].size;
    return self;
}

cpu_copy_axis_t cpu_copy_locate(const cpu_copy_t *self, int64_t plane) {
    cpu_copy_axis_t at = {0};
    for (int i = self->rank - 2; i-- > 0; plane /= self->axes[i].size) {
        at.from += plane % self->axes[i].size * self->axes[i].from;
        at.to += plane % self->axes[i].size * self->axes[i].to;
    }
    return at;
}

static void copy_rows(const cpu_copy_t *self, char *to, const char *from, cpu_copy_axis_t rows, cpu_copy_axis_t run) {
    int64_t size = (int64_t)self->element_size;
    for (int64_t i = 0; i < rows.size; i++)
        copy_run(self->isa, size, to + i * rows.to * size, from + i * rows.from * size, run);
}

static void transpose_block(const cpu_copy_t *self, char *to, const char *from, cpu_copy_axis_t rows,
                            cpu_copy_axis_t run) {
    int width = self->isa->vector_floats;
    if (self->element_size == 4) {
        int64_t offsets[CPU_BLOCK];
        for (int i = 0; i < width; i++)
            offsets[i] = i * run.from;
        for (; run.size >= width; run.size -= width, to += width * 4, from += width * run.from * 4)
            self->isa->transpose((float *)to, rows.to, (const float *)from, offsets, rows.size);
    }
    if (run.size)
        copy_rows(self, to, from, rows, run);
}

static void copy_plane(const cpu_copy_t *self, char *to, const char *from, cpu_copy_axis_t rows, cpu_copy_axis_t run) {
    if (!self->is_transpose) {
        copy_rows(self, to, from, rows, run);
        return;
    }
    int64_t size = (int64_t)self->element_size;
    for (int64_t i = 0; i < rows.size; i += TRANSPOSE_BLOCK) {
        for (int64_t j = 0; j < run.size; j += TRANSPOSE_BLOCK)
            transpose_block(self, to + (i * rows.to + j) * size, from + (i + j * run.from) * size,
                            (cpu_copy_axis_t){MIN(TRANSPOSE_BLOCK, rows.size - i), 1, rows.to},
                            (cpu_copy_axis_t){MIN(TRANSPOSE_BLOCK, run.size - j), run.from, 1});
    }
}

/* Rows are numbered through all the planes. */
static void copy_some_rows(const cpu_copy_t *self, char *to, const char *from, int64_t first, int64_t end) {
    cpu_copy_axis_t rows = self->axes[self->rank - 2];
    int64_t size = (int64_t)self->element_size, per_plane = rows.size;
    for (; first < end; first += rows.size) {
        cpu_copy_axis_t at = cpu_copy_locate(self, first / per_plane);
        int64_t row = first % per_plane;
        rows.size = MIN(per_plane - row, end - first);
        copy_plane(self, to + (at.to + row * rows.to) * size, from + (at.from + row * rows.from) * size, rows,
                   self->axes[self->rank - 1]);
    }
}

void cpu_copy_run(const cpu_copy_t *self, char *to, const char *from) {
    if (self->rank == 2)
        copy_plane(self, to, from, self->axes[0], self->axes[1]);
    else
        copy_some_rows(self, to, from, 0, self->plane_count * self->axes[self->rank - 2].size);
}

typedef struct {
    cpu_patch_t patch;
    cpu_copy_t copy;
    int64_t rows, task_rows;
} planned_patch_t;

typedef struct {
    cpu_thunk_t thunk;
    planned_patch_t *patches;
} copy_thunk_t;

static void copy_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const planned_patch_t *planned = context;
    copy_some_rows(&planned->copy, cpu_view_data(planned->patch.to), cpu_view_data(planned->patch.from),
                   task * planned->task_rows, MIN((task + 1) * planned->task_rows, planned->rows));
}

static shoal_status_t run_copies(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    (void)scratch;
    const planned_patch_t *planned = ((const copy_thunk_t *)thunk)->patches;
    for (size_t i = 0; i < thunk->inputs.count; i++, planned++)
        cpu_threads_run(frame->unit->threads, cpu_divide_up(planned->rows, planned->task_rows), copy_task, planned);
    return NULL;
}

void cpu_copy_thunk(cpu_graph_t *graph, cpu_node_t *output, const cpu_patch_t *patches, size_t count) {
    copy_thunk_t *self = ARENA_NEW(graph->arena, copy_thunk_t);
    *self = (copy_thunk_t){{.name = "copy", .run = run_copies}, ARENA_ARRAY(graph->arena, planned_patch_t, count)};
    cpu_nodes_t inputs = {ARENA_ARRAY(graph->arena, cpu_node_t *, count), 0};
    for (size_t i = 0; i < count; i++) {
        if (cpu_view_count(patches[i].to) == 0)
            continue;
        cpu_copy_t copy = cpu_copy_plan(graph, patches[i].from.node->element_size, patches[i]);
        int64_t task_rows = cpu_divide_up(TASK_BYTES, copy.axes[copy.rank - 1].size * (int64_t)copy.element_size);
        self->patches[inputs.count] =
            (planned_patch_t){patches[i], copy, copy.plane_count * copy.axes[copy.rank - 2].size,
                              cpu_round_up(task_rows, copy.is_transpose ? TRANSPOSE_BLOCK : 1)};
        inputs.items[inputs.count++] = patches[i].from.node;
        self->thunk.name = copy.is_transpose ? "transpose" : self->thunk.name;
    }
    cpu_thunk_connect(graph, &self->thunk, inputs, (cpu_nodes_t){&output, 1});
}
