/* Walks through the blocks of a planned contraction, and calls the kernel on each band of rows. */
#include "common/stablehlo/interpreter/sum.h"
#include "worker/device/cpu/kernels/gemm_feed.h"
#include "worker/device/cpu/lower/view.h"

#define FEEDING_ROWS 384 /* only a block's last rows bring the next, or it would leave the cache again */
#define MAX_AHEAD_PERIOD 128
#define AHEAD_ENTRIES (4 * GEMM_MAX_AHEAD)

typedef struct {
    const cpu_gemm_t *gemm;
    const cpu_frame_t *frame;
} gemm_run_t;

/* One block of the depth, of one part. */
typedef struct {
    int64_t part;
    float *data[3];
    cpu_range_t rows, columns, depth;
} depth_block_t;

/* Of each pair of feeds, the first is being multiplied and the second is on its way. */
typedef struct {
    const cpu_gemm_t *gemm;
    const cpu_frame_t *frame;
    cpu_feed_t *a[2], *b[2];
    const float **ahead;
    int64_t *packed_rows, *packed_depths; /* offsets in a packed A */
} gemm_task_t;

static cpu_range_t depth_from(const cpu_gemm_t *gemm, int64_t start) {
    return (cpu_range_t){start, MIN(gemm->depth_block, gemm->depth.count - start)};
}

static depth_block_t first_block(const cpu_gemm_t *gemm, int64_t part) {
    int64_t breadth = gemm->supplies[GEMM_B].breadth, blocks = cpu_divide_up(gemm->columns.count, breadth);
    int64_t splits = cpu_divide_up(gemm->rows.count, gemm->part_rows);
    int64_t row = part % splits * gemm->part_rows, column = part / splits % blocks * breadth;
    depth_block_t block = {part, .rows = {row, MIN(gemm->part_rows, gemm->rows.count - row)},
                           .columns = {column, MIN(breadth, gemm->columns.count - column)},
                           .depth = depth_from(gemm, 0)};
    for (int i = 0; i < 3; i++)
        block.data[i] =
            (float *)cpu_view_data(gemm->views[i]) + cpu_gemm_offset(gemm->batch, i, part / splits / blocks);
    return block;
}

/* False if the task ends with this block. */
static bool find_next_block(const cpu_gemm_t *gemm, const depth_block_t *block, int64_t end_part,
                            depth_block_t *out_next) {
    *out_next = *block;
    if (block->depth.start + gemm->depth_block < gemm->depth.count)
        out_next->depth = depth_from(gemm, block->depth.start + gemm->depth_block);
    else if (block->part + 1 < end_part)
        *out_next = first_block(gemm, block->part + 1);
    else
        return false;
    return true;
}

/* A group leaves no two rows alone at the end. */
static void start_group(const gemm_task_t *task, const depth_block_t *block, int64_t row, int64_t shares) {
    int64_t left = block->rows.start + block->rows.count - row, height = task->gemm->supplies[GEMM_A].breadth;
    height = left == height + 2 ? height - task->gemm->tile_rows : MIN(height, left);
    cpu_feed_start(task->a[1], block->data[GEMM_A], (cpu_range_t){row, height}, block->depth, shares);
}

static void take_delivery(cpu_feed_t **pair) {
    cpu_feed_t *arrived = pair[1];
    cpu_feed_finish(arrived);
    pair[1] = pair[0];
    pair[0] = arrived;
}

/* Blocks of the depth start at multiples of four. */
static cpu_pace_t choose_pace(const cpu_gemm_t *gemm, int64_t depth) {
    cpu_gemm_axis_t inner = gemm->depth.axes[gemm->depth.rank - 1];
    if (depth % 4)
        return PACE_SINGLE;
    if (gemm->supplies[GEMM_A].is_packed)
        return PACE_PACKED;
    return inner.strides[GEMM_A] == 1 && inner.size % 4 == 0 ? PACE_NEIGHBOURS : PACE_QUADS;
}

/* All but what changes from band to band. */
static cpu_band_t describe_bands(const gemm_task_t *task, const depth_block_t *block) {
    const cpu_gemm_t *gemm = task->gemm;
    const cpu_feed_t *a = task->a[0], *b = task->b[0];
    cpu_band_t band = {.a = gemm->supplies[GEMM_A].is_packed ? a->packed : a->data,
                       .b = b->packed,
                       .c = block->data[GEMM_C] + block->columns.start,
                       .a_depths = gemm->supplies[GEMM_A].is_packed ? task->packed_depths : a->depths,
                       .b_stride = gemm->panel_width,
                       .panel_stride = cpu_gemm_panel_floats(gemm),
                       .depth = block->depth.count,
                       .width = block->columns.count,
                       .accumulate = gemm->accumulates || block->depth.start > 0,
                       .ahead = task->ahead};
    if (!gemm->supplies[GEMM_B].is_packed) {
        band.b = b->data + (band.depth ? b->across[0] + b->depths[0] : 0);
        band.b_stride = cpu_gemm_inner_stride(gemm->depth, GEMM_B);
        band.panel_stride = gemm->panel_width;
    }
    return band;
}

static void call_kernel(const gemm_task_t *task, const cpu_band_t *band, int64_t tile_width, cpu_pace_t pace) {
    const cpu_isa_t *isa = task->frame->unit->isa;
    int64_t more_vectors = (tile_width - 1) >> __builtin_ctz(isa->vector_floats);
    cpu_band_fn *const *paces = isa->band[(MIN(band->height, task->gemm->tile_rows) - 1) / 2][more_vectors];
    bool is_dense = band->b_stride == (more_vectors + 1) * isa->vector_floats;
    paces[is_dense && paces[pace] ? pace : PACE_SINGLE](band);
}

/* The columns past the last panel that has all its vectors get a narrower kernel. */
static void multiply_band(const gemm_task_t *task, const cpu_band_t *band, int64_t panels, cpu_pace_t pace) {
    int64_t whole = panels * task->gemm->panel_width;
    if (whole >= band->width) {
        call_kernel(task, band, task->gemm->panel_width, pace);
        return;
    }
    cpu_band_t part = *band;
    part.width = whole;
    call_kernel(task, &part, task->gemm->panel_width, pace);
    part.b += panels * band->panel_stride;
    part.c += whole;
    part.width = band->width - whole;
    part.ahead_count = 0;
    call_kernel(task, &part, part.width, pace);
}

/* Spreads the lines over the first three quarters of the band. */
static void plan_fetching(const gemm_task_t *task, cpu_band_t *band, int64_t tiles, bool feeds_b) {
    int64_t count = cpu_feed_list(task->a[1], task->ahead);
    count += feeds_b ? cpu_feed_list(task->b[1], task->ahead + count) : 0;
    band->ahead_count = count;
    if (count == 0)
        return;
    band->ahead_period = MIN(MAX(3 * tiles * band->depth / (8 * count), 1) * 4, MAX_AHEAD_PERIOD);
    for (int64_t i = 2 * cpu_divide_up(band->depth, band->ahead_period); i-- > 0;)
        task->ahead[count + i] = task->ahead[count - 1];
}

/* Whole strips, or else one that is lower. */
static int64_t band_rows(const cpu_gemm_t *gemm, int64_t left) {
    int64_t rows = MIN(left / gemm->tile_rows * gemm->tile_rows, gemm->band_rows);
    if (rows && cpu_gemm_strip_rows(gemm, left - rows + gemm->tile_rows) < gemm->tile_rows)
        rows -= gemm->tile_rows;
    return rows ? rows : cpu_gemm_strip_rows(gemm, left);
}

static void multiply_group(const gemm_task_t *task, const depth_block_t *block, int64_t row) {
    const cpu_gemm_t *gemm = task->gemm;
    const cpu_feed_t *a = task->a[0];
    int64_t c_rows[GEMM_MAX_GROUP + 1], feeding_from = block->rows.start + block->rows.count - FEEDING_ROWS;
    cpu_gemm_offsets(gemm->rows, GEMM_C, (cpu_range_t){row, a->breadth}, a->breadth + 1, c_rows);
    cpu_band_t band = describe_bands(task, block);
    cpu_pace_t pace = choose_pace(gemm, band.depth);
    int64_t panels = (band.width + a->isa->vector_floats - 1) / gemm->panel_width;
    for (int64_t i = 0; i < a->breadth; i += band.height) {
        band.height = band_rows(gemm, a->breadth - i);
        band.a_rows =
            gemm->supplies[GEMM_A].is_packed ? task->packed_rows + cpu_round_up(i, gemm->tile_rows) : a->across + i;
        band.c_rows = c_rows + i;
        bool feeds_b = row + i + band.height > feeding_from;
        plan_fetching(task, &band, panels * cpu_divide_up(band.height, gemm->tile_rows), feeds_b);
        multiply_band(task, &band, panels, pace);
        cpu_feed_advance(task->a[1]);
        if (feeds_b)
            cpu_feed_advance(task->b[1]);
    }
}

/* `next` may be NULL. */
static void multiply_block(gemm_task_t *task, const depth_block_t *block, const depth_block_t *next) {
    const cpu_gemm_t *gemm = task->gemm;
    take_delivery(task->b);
    if (next)
        cpu_feed_start(task->b[1], next->data[GEMM_B], next->columns, next->depth,
                       cpu_divide_up(MIN(block->rows.count, FEEDING_ROWS), gemm->band_rows));
    int64_t end = block->rows.start + block->rows.count;
    for (int64_t row = block->rows.start; row < end && !cpu_frame_is_cancelled(task->frame);) {
        take_delivery(task->a);
        int64_t height = task->a[0]->breadth, bands = cpu_divide_up(height, gemm->band_rows);
        if (row + height < end)
            start_group(task, block, row + height, bands);
        else if (next)
            start_group(task, next, next->rows.start, bands);
        multiply_group(task, block, row);
        row += height;
    }
}

/* After a block has been multiplied. `totals` has a row for each of the part's. */
static void carry_part(const cpu_gemm_t *gemm, const depth_block_t *block, float *totals) {
    int64_t width = block->columns.count, blocks = block->depth.start / gemm->depth_block + 1;
    bool is_last = block->depth.start + block->depth.count == gemm->depth.count;
    if (blocks == 1)
        sum_clear(SHOAL_F32, totals, block->rows.count * width);
    for (int64_t i = 0; i < block->rows.count && (is_last || blocks % GEMM_CARRY_BLOCKS == 0); i++) {
        float *sums = block->data[GEMM_C] + cpu_gemm_offset(gemm->rows, GEMM_C, block->rows.start + i);
        (is_last ? sum_finish : sum_carry)(SHOAL_F32, totals + i * width, sums + block->columns.start, width);
    }
}

static size_t table_bytes(const cpu_gemm_t *self) {
    return cpu_align(AHEAD_ENTRIES * sizeof(float *) + (GEMM_MAX_GROUP + self->depth_block) * sizeof(int64_t));
}

size_t cpu_gemm_scratch_bytes(const cpu_gemm_t *self) {
    size_t totals_bytes = self->carries * self->part_rows * self->supplies[GEMM_B].breadth * sizeof(float);
    return table_bytes(self) + 2 * (cpu_feed_bytes(self, GEMM_A) + cpu_feed_bytes(self, GEMM_B)) + totals_bytes;
}

static void list_packed_offsets(const gemm_task_t *task) {
    const cpu_gemm_t *gemm = task->gemm;
    for (int i = 0; i < GEMM_MAX_GROUP; i++)
        task->packed_rows[i] = i / gemm->tile_rows * cpu_gemm_strip_floats(gemm) + i % gemm->tile_rows;
    for (int64_t k = 0; k < gemm->depth_block; k++)
        task->packed_depths[k] = k * CPU_TILE_ROWS;
}

static void run_task(const void *context, int64_t index, int thread) {
    const gemm_run_t *run = context;
    const cpu_gemm_t *gemm = run->gemm;
    char *scratch = cpu_frame_scratch(run->frame, thread), *memory = scratch + table_bytes(gemm);
    int64_t *tables = (int64_t *)(scratch + AHEAD_ENTRIES * sizeof(float *));
    cpu_feed_t feeds[4];
    for (int i = 0; i < 4; memory += cpu_feed_bytes(gemm, i++ / 2))
        feeds[i] = cpu_feed_make(gemm, run->frame->unit->isa, i / 2, memory);
    gemm_task_t task = {gemm,
                        run->frame,
                        {feeds, feeds + 1},
                        {feeds + 2, feeds + 3},
                        (const float **)scratch,
                        tables,
                        tables + GEMM_MAX_GROUP};
    if (gemm->supplies[GEMM_A].is_packed)
        list_packed_offsets(&task);

    int64_t end_part = (index + 1) * gemm->part_count / gemm->task_count;
    depth_block_t block = first_block(gemm, index * gemm->part_count / gemm->task_count), next;
    cpu_feed_start(task.b[1], block.data[GEMM_B], block.columns, block.depth, 1);
    start_group(&task, &block, block.rows.start, 1);
    for (bool has_next = true; has_next && !cpu_frame_is_cancelled(run->frame); block = next) {
        has_next = find_next_block(gemm, &block, end_part, &next);
        multiply_block(&task, &block, has_next ? &next : NULL);
        if (gemm->carries)
            carry_part(gemm, &block, (float *)memory);
    }
}

void cpu_gemm_run(const cpu_gemm_t *self, cpu_frame_t *frame) {
    cpu_threads_run(frame->unit->threads, self->task_count, run_task, &(gemm_run_t){self, frame});
}
