#include "worker/device/cpu/kernels/gemm_plan.h"

#include "worker/device/cpu/lower/view.h"

#define PACKED_B_FLOATS (72 * 1024)
#define GROUP_FLOATS 6144 /* of A, where it is fetched a group ahead but not packed */
#define BAND_DEPTH 4096   /* of a tile, for one call of the kernel */
#define MAX_DEPTH 1024
#define LONG_SUM 8192
#define LONG_SUM_DEPTH 256 /* of the blocks of a longer sum: a block's error grows with its depth */
#define MAX_COLUMNS 1024
#define LEAST_COLUMNS 256      /* of a block of B, where it has so many */
#define WIDE_COLUMNS 640       /* the same where A is packed; the speed is flat from about 256 */
#define AHEAD_FROM (64 * 1024) /* elements; a smaller operand is likely in the cache */
#define MAX_CARRIED_ROWS 1536  /* of a part, to bound the memory of its totals */
#define TASK_FLOPS 2000000

typedef struct {
    cpu_thunk_t thunk;
    cpu_gemm_t *gemms;
    size_t count;
} gemm_thunk_t;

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

static void choose_tile(cpu_gemm_t *self, const cpu_isa_t *isa) {
    int64_t columns = self->columns.count, lanes = isa->vector_floats;
    int vectors = (int)MIN(cpu_divide_up(columns, lanes), isa->tile_vectors);
    if (vectors == 4 && cpu_divide_up(columns, lanes) <= 6 && columns > 4 * lanes)
        vectors = 3;
    self->panel_width = vectors * (int)lanes;
    self->tile_rows = vectors == isa->tile_vectors ? 6 : 8;
}

/* Overlapping windows would list each line many times, and the processor foresees them anyway. */
static bool is_worth_fetching(const cpu_gemm_t *self, int operand) {
    int64_t count = self->batch.count * (operand == GEMM_A ? self->rows : self->columns).count;
    count = MIN(count, INT32_MAX) * MIN(self->depth.count, INT32_MAX);
    return count >= AHEAD_FROM && count <= 2 * self->views[operand].node->count;
}

/* A transposed A is packed unless its strides are short and few panels would share the cost. */
static void choose_supplies(cpu_gemm_t *self, const cpu_isa_t *isa) {
    int64_t columns = self->columns.count, panel = self->panel_width;
    int64_t a_stride = llabs(cpu_gemm_inner_stride(self->depth, GEMM_A));
    int64_t b_stride = llabs(cpu_gemm_inner_stride(self->depth, GEMM_B));
    bool b_is_plain = columns % isa->vector_floats == 0 && cpu_gemm_inner_stride(self->columns, GEMM_B) == 1 &&
                      is_evenly_spaced(self->columns, GEMM_B) && is_evenly_spaced(self->depth, GEMM_B);
    self->supplies[GEMM_A].is_packed = a_stride > 1 && cpu_gemm_inner_stride(self->rows, GEMM_A) == 1 &&
                                       (a_stride > 64 || columns > MAX(2 * panel, 64));
    self->supplies[GEMM_B].is_packed = !b_is_plain || (b_stride > panel && self->rows.count > 12);
    for (int i = GEMM_A; i <= GEMM_B; i++) {
        self->supplies[i].runs_along_depth = cpu_gemm_inner_stride(self->depth, i) == 1;
        self->supplies[i].is_fetched_ahead = is_worth_fetching(self, i);
    }
}

/* A is packed again for each block of columns, so those are then wide. Each stride through a transposed A that is not
 * packed takes a cache line of its own. */
static void choose_blocks(cpu_gemm_t *self) {
    cpu_gemm_supply_t *a = &self->supplies[GEMM_A], *b = &self->supplies[GEMM_B];
    int64_t columns = self->columns.count, panel = self->panel_width;
    int64_t wanted_columns = MIN(cpu_round_up(columns, panel), a->is_packed ? WIDE_COLUMNS : LEAST_COLUMNS);
    int64_t deepest = MIN(PACKED_B_FLOATS / wanted_columns, a->runs_along_depth ? MAX_DEPTH : a->is_packed ? 256 : 128);
    deepest = self->depth.count > LONG_SUM ? MIN(deepest, LONG_SUM_DEPTH) : deepest;
    self->depth_block = even_block(self->depth.count, deepest, 4);
    self->carries = self->depth.count > 2 * GEMM_CARRY_BLOCKS * self->depth_block;
    b->breadth = even_block(columns, MIN(PACKED_B_FLOATS / self->depth_block / panel * panel, MAX_COLUMNS), panel);
    int64_t strips = GEMM_MAX_GROUP / self->tile_rows, panels = b->breadth / panel;
    if (a->runs_along_depth && a->is_fetched_ahead)
        strips = MIN(MAX(GROUP_FLOATS / (self->depth_block * self->tile_rows), 2), strips);
    a->breadth = strips * self->tile_rows;
    self->band_rows = (int)MIN(MAX(BAND_DEPTH / (panels * self->depth_block), 1), strips) * self->tile_rows;
    a->packed_bytes = a->is_packed * strips * cpu_gemm_strip_floats(self) * sizeof(float);
    b->packed_bytes = b->is_packed * panels * cpu_gemm_panel_floats(self) * sizeof(float);
}

/* Each part packs its own blocks of B, so the rows are split only if there are too few blocks for the threads. */
static void choose_tasks(cpu_gemm_t *self, int64_t threads, double work) {
    int64_t blocks = self->batch.count * cpu_divide_up(self->columns.count, self->supplies[GEMM_B].breadth);
    int64_t splits = blocks >= 4 * threads || work < 2 * TASK_FLOPS ? 1 : threads / cpu_gcd(blocks, threads);
    splits *= self->carries ? cpu_divide_up(self->rows.count, splits * MAX_CARRIED_ROWS) : 1;
    self->part_rows = cpu_round_up(cpu_divide_up(self->rows.count, splits), self->tile_rows);
    self->part_count = blocks * cpu_divide_up(self->rows.count, self->part_rows);
    self->task_count = threads == 1 ? 1 : MIN(self->part_count, 4 * threads);
}

static double count_work(const cpu_gemm_t *self) {
    return 2.0 * (double)self->batch.count * (double)self->rows.count * (double)self->columns.count *
           (double)self->depth.count;
}

static cpu_gemm_t plan_gemm(cpu_graph_t *graph, cpu_contraction_t contraction, int64_t *flops) {
    cpu_gemm_t self = {.accumulates = contraction.accumulates};
    sort_axes(graph->arena, &self, contraction);
    choose_tile(&self, graph->unit->isa);
    choose_supplies(&self, graph->unit->isa);
    choose_blocks(&self);
    double work = count_work(&self);
    *flops += (int64_t)MIN(work, 1e15);
    choose_tasks(&self, cpu_threads_count(graph->unit->threads), work);
    cpu_thunk_needs_threads(graph, self.task_count, cpu_gemm_scratch_bytes(&self));
    return self;
}

static shoal_status_t run_gemms(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    (void)scratch;
    const gemm_thunk_t *self = (const gemm_thunk_t *)thunk;
    for (size_t i = 0; i < self->count; i++)
        cpu_gemm_run(&self->gemms[i], frame);
    return NULL;
}

void cpu_gemm_thunk(cpu_graph_t *graph, const cpu_contraction_t *contractions, size_t count) {
    gemm_thunk_t *self = ARENA_NEW(graph->arena, gemm_thunk_t);
    *self = (gemm_thunk_t){{.run = run_gemms}, ARENA_ARRAY(graph->arena, cpu_gemm_t, count), count};
    for (size_t i = 0; i < count; i++)
        self->gemms[i] = plan_gemm(graph, contractions[i], &self->thunk.flops);
    const cpu_gemm_t *largest = self->gemms;
    for (size_t i = 1; i < count; i++)
        largest = count_work(&self->gemms[i]) > count_work(largest) ? &self->gemms[i] : largest;
    self->thunk.name =
        arena_printf(graph->arena, "gemm %lldx%lldx%lldx%lld %c%c", (long long)largest->batch.count,
                     (long long)largest->rows.count, (long long)largest->columns.count, (long long)largest->depth.count,
                     cpu_gemm_inner_stride(largest->depth, GEMM_A) == 1 ? 'N' : 'T',
                     cpu_gemm_inner_stride(largest->columns, GEMM_B) == 1 ? 'N' : 'T');
    cpu_node_t *inputs[] = {contractions->left.node, contractions->right.node}, *output = contractions->out.node;
    cpu_thunk_connect(graph, &self->thunk, (cpu_nodes_t){inputs, 2}, (cpu_nodes_t){&output, 1});
}
