#include "worker/device/cpu/steps/gemm_plan.h"

#include "worker/device/cpu/graph/view.h"

#define PACKED_B_FLOATS (72 * 1024)
#define AHEAD_FROM (64 * 1024) /* elements; a smaller operand is likely in the cache */
#define TASK_FLOPS 2000000

typedef struct {
    cpu_step_t step;
    cpu_gemm_t *gemms;
    size_t count;
} gemm_step_t;

/* The axes along which C runs on without a gap while A stays the same. */
static uint64_t column_axes(cpu_view_t a, cpu_view_t c, int64_t *out_width) {
    uint64_t axes = 0;
    *out_width = 1;
    for (int i = 0; i < c.rank; i++) {
        if (c.axes[i].size > 1 && c.axes[i].stride == *out_width && a.axes[i].stride == 0) {
            axes |= 1ULL << i;
            *out_width *= c.axes[i].size;
            i = -1;
        }
    }
    return axes;
}

int64_t cpu_gemm_width(cpu_contraction_t contraction) {
    int64_t straight, swapped;
    column_axes(contraction.left, contraction.out, &straight);
    column_axes(contraction.right, contraction.out, &swapped);
    return MAX(straight, swapped);
}

static bool continues(cpu_gemm_axis_t outer, cpu_gemm_axis_t inner, int operand) {
    return outer.strides[operand] == inner.size * inner.strides[operand];
}

/* The chosen axes, in the order that they have in the memory of operand `leader`. */
static cpu_gemm_index_t make_index(arena_t *arena, const cpu_view_t *views, uint64_t chosen, int leader) {
    cpu_gemm_index_t index = {ARENA_ARRAY(arena, cpu_gemm_axis_t, __builtin_popcountll(chosen) + 1), 0, 1};
    int64_t order[CPU_MAX_AXES];
    cpu_view_memory_order(views[leader], order);
    for (int i = 0; i < views[0].rank; i++) {
        int64_t at = order[i];
        cpu_gemm_axis_t axis = {views[0].axes[at].size,
                                {views[0].axes[at].stride, views[1].axes[at].stride, views[2].axes[at].stride}};
        if (!(chosen >> at & 1) || axis.size == 1)
            continue;
        index.count *= axis.size;
        cpu_gemm_axis_t outer = index.axes[MAX(index.rank, 1) - 1];
        if (index.rank && continues(outer, axis, GEMM_A) && continues(outer, axis, GEMM_B) &&
            continues(outer, axis, GEMM_C))
            axis.size *= index.axes[--index.rank].size;
        index.axes[index.rank++] = axis;
    }
    if (index.rank == 0)
        index.axes[index.rank++].size = 1;
    return index;
}

static void sort_axes(arena_t *arena, cpu_gemm_t *self, cpu_contraction_t contraction) {
    int64_t width;
    column_axes(contraction.right, contraction.out, &width);
    bool swap = width > 1 && width == cpu_gemm_width(contraction);
    cpu_view_t *views = self->views;
    views[GEMM_A] = swap ? contraction.right : contraction.left;
    views[GEMM_B] = swap ? contraction.left : contraction.right;
    views[GEMM_C] = contraction.out;
    uint64_t columns = column_axes(views[GEMM_A], views[GEMM_C], &width), depth = 0, rows = 0, batch = 0;
    for (int i = 0; i < views[0].rank; i++) {
        uint64_t *role = views[GEMM_C].axes[i].stride == 0   ? &depth
                         : views[GEMM_B].axes[i].stride == 0 ? &rows
                                                             : &batch;
        *role |= 1ULL << i & ~columns;
    }
    self->batch = make_index(arena, views, batch, GEMM_C);
    self->rows = make_index(arena, views, rows, GEMM_A);
    self->columns = make_index(arena, views, columns, GEMM_C);
    self->depth = make_index(arena, views, depth, GEMM_A);
}

static int64_t inner_stride(cpu_gemm_index_t index, int operand) {
    return index.axes[index.rank - 1].strides[operand];
}

static bool is_evenly_spaced(cpu_gemm_index_t index, int operand) {
    for (int i = 1; i < index.rank; i++) {
        if (!continues(index.axes[i - 1], index.axes[i], operand))
            return false;
    }
    return true;
}

/* The size of equal blocks of at most about `limit`. */
static int64_t even_block(int64_t count, int64_t limit, int64_t multiple) {
    return cpu_round_up(cpu_divide_up(MAX(count, 1), cpu_divide_up(MAX(count, 1), limit)), multiple);
}

static void choose_blocks(cpu_gemm_t *self, const cpu_isa_t *isa) {
    int64_t columns = self->columns.count, lanes = isa->vector_floats;
    int vectors = (int)MIN(cpu_divide_up(columns, lanes), isa->tile_vectors);
    if (vectors == 4 && cpu_divide_up(columns, lanes) <= 6 && columns > 4 * lanes)
        vectors = 3;
    self->panel_width = vectors * (int)lanes;
    self->tile_rows = vectors == isa->tile_vectors ? 6 : 8;
    /* Each step through a transposed A takes a cache line of its own. */
    int64_t deepest = MIN(PACKED_B_FLOATS / MIN(cpu_round_up(columns, self->panel_width), 256), GEMM_MAX_DEPTH);
    self->depth_block = even_block(self->depth.count, inner_stride(self->depth, GEMM_A) == 1 ? deepest : 128, 4);
    self->column_block = even_block(
        columns, MIN(PACKED_B_FLOATS / self->depth_block / self->panel_width * self->panel_width, GEMM_MAX_COLUMNS / 2),
        self->panel_width);

    bool b_is_plain = columns % lanes == 0 && inner_stride(self->columns, GEMM_B) == 1 &&
                      is_evenly_spaced(self->columns, GEMM_B) && is_evenly_spaced(self->depth, GEMM_B);
    self->packs_b =
        !b_is_plain || (llabs(inner_stride(self->depth, GEMM_B)) > self->panel_width && self->rows.count > 12);
    int64_t a_step = llabs(inner_stride(self->depth, GEMM_A));
    self->packs_a =
        a_step > 1 && inner_stride(self->rows, GEMM_A) == 1 && (a_step > 64 || columns > 2 * self->panel_width);
}

static cpu_gemm_t plan_gemm(cpu_graph_t *graph, cpu_contraction_t contraction, int64_t *flops) {
    cpu_gemm_t self = {0};
    sort_axes(graph->arena, &self, contraction);
    choose_blocks(&self, graph->unit->isa);
    double work = 2.0 * (double)self.batch.count * (double)self.rows.count * (double)self.columns.count *
                  (double)self.depth.count;
    *flops += (int64_t)MIN(work, 1e15);
    /* Each task packs its own block of B, so the rows are split only if there are too few blocks for the threads. */
    int64_t threads = cpu_threads_count(graph->unit->threads);
    int64_t blocks = self.batch.count * cpu_divide_up(self.columns.count, self.column_block);
    int64_t splits = blocks >= 4 * threads || work < 2 * TASK_FLOPS ? 1 : threads / cpu_gcd(blocks, threads);
    self.task_rows = cpu_round_up(cpu_divide_up(self.rows.count, splits), self.tile_rows);
    self.task_count = blocks * cpu_divide_up(self.rows.count, self.task_rows);

    /* Overlapping windows would list each line many times, and the processor foresees them anyway. */
    for (int i = GEMM_A; i <= GEMM_B; i++) {
        int64_t count = self.batch.count * (i == GEMM_A ? self.rows : self.columns).count;
        count = MIN(count, INT32_MAX) * MIN(self.depth.count, INT32_MAX);
        self.fetches_ahead[i] = count >= AHEAD_FROM && count <= 2 * self.views[i].node->count;
    }
    size_t ahead_bytes = self.fetches_ahead[GEMM_A] || self.fetches_ahead[GEMM_B]
                             ? (GEMM_MAX_AHEAD + GEMM_MAX_DEPTH) * sizeof(float *)
                             : 0;
    self.ahead_offset = cpu_align((2 * self.depth_block + self.column_block) * sizeof(int64_t));
    self.packed_b_offset = self.ahead_offset + ahead_bytes;
    self.packed_a_offset = self.packed_b_offset + self.packs_b * self.depth_block * self.column_block * sizeof(float);
    int64_t packed_rows = cpu_divide_up(MIN(GEMM_ROW_BLOCK, self.rows.count), 2 * self.tile_rows) * CPU_PANEL_ROWS;
    cpu_step_needs_threads(graph, self.task_count,
                           self.packed_a_offset + self.packs_a * packed_rows * self.depth_block * sizeof(float));
    return self;
}

static shoal_status_t run_gemms(const cpu_step_t *step, cpu_frame_t *frame, char *scratch) {
    (void)scratch;
    const gemm_step_t *self = (const gemm_step_t *)step;
    for (size_t i = 0; i < self->count; i++)
        cpu_gemm_run(&self->gemms[i], frame);
    return NULL;
}

void cpu_gemm_step(cpu_graph_t *graph, const cpu_contraction_t *contractions, size_t count) {
    gemm_step_t *self = ARENA_NEW(graph->arena, gemm_step_t);
    *self = (gemm_step_t){{.run = run_gemms}, ARENA_ARRAY(graph->arena, cpu_gemm_t, count), count};
    for (size_t i = 0; i < count; i++)
        self->gemms[i] = plan_gemm(graph, contractions[i], &self->step.flops);
    const cpu_gemm_t *first = self->gemms;
    self->step.name = arena_printf(graph->arena, "gemm %lldx%lldx%lldx%lld %c%c", (long long)first->batch.count,
                                   (long long)first->rows.count, (long long)first->columns.count,
                                   (long long)first->depth.count, inner_stride(first->depth, GEMM_A) == 1 ? 'N' : 'T',
                                   inner_stride(first->columns, GEMM_B) == 1 ? 'N' : 'T');
    cpu_node_t *inputs[] = {contractions->left.node, contractions->right.node}, *output = contractions->out.node;
    cpu_step_connect(graph, &self->step, (cpu_nodes_t){inputs, 2}, (cpu_nodes_t){&output, 1});
}
