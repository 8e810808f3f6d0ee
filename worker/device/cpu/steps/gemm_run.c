/* Packs the blocks of a planned contraction, and calls the kernel on each tile. */
#include "worker/device/cpu/graph/view.h"
#include "worker/device/cpu/steps/gemm_plan.h"

#define MAX_AHEAD_PERIOD 24
#define LINE_FLOATS 16
#define PACK_DEPTH 8 /* rows that are read side by side */

typedef struct {
    const cpu_gemm_t *gemm;
    const cpu_frame_t *frame;
} run_t;

/* Where a task starts. */
typedef struct {
    float *data[3];
    int64_t first_row, end_row, first_column, width;
} place_t;

/* Cache lines that will be needed soon. */
typedef struct {
    const float **lines;
    int64_t count;
} ahead_t;

/* One block of the columns and one of the depth. */
typedef struct {
    const cpu_gemm_t *gemm;
    const cpu_isa_t *isa;
    const float *a, *b;
    float *c, *packed_a, *packed_b;
    int64_t *a_steps, *b_steps, *b_columns;
    int64_t width, depth;
    bool accumulate;
    ahead_t ahead;
} block_t;

typedef struct {
    int64_t start, count;
} range_t;

static int64_t offset_at(cpu_gemm_index_t index, int operand, int64_t position) {
    int64_t offset = 0;
    for (int i = index.rank - 1; i > 0; position /= index.axes[i--].size)
        offset += position % index.axes[i].size * index.axes[i].strides[operand];
    return offset + position * index.axes[0].strides[operand];
}

/* Lists `count` offsets, and repeats the last up to `padded`. */
static void list_offsets(cpu_gemm_index_t index, int operand, int64_t start, int64_t count, int64_t padded,
                         int64_t *out) {
    cpu_gemm_axis_t inner = index.axes[index.rank - 1];
    for (int64_t i = 0; i < count;) {
        int64_t offset = offset_at(index, operand, start + i),
                end = MIN(count, i + inner.size - (start + i) % inner.size);
        for (; i < end; i++, offset += inner.strides[operand])
            out[i] = offset;
    }
    for (int64_t i = count; i < padded; i++)
        out[i] = out[count - 1];
}

/* How many of the offsets, from the first on, are neighbours. */
static int64_t run_length(const int64_t *offsets, int64_t count) {
    int64_t length = 1;
    while (length < count && offsets[length] == offsets[0] + length)
        length++;
    return length;
}

/* Packs the columns of one vector, however they lie. */
static void pack_vector(const block_t *block, float *out, const int64_t *columns) {
    int64_t lanes = block->isa->vector_floats, stride = block->gemm->panel_width;
    if (run_length(columns, lanes) == lanes) {
        block->isa->pack(out, stride, block->b + columns[0], block->b_steps, block->depth, lanes);
        return;
    }
    const cpu_gemm_index_t *depth = &block->gemm->depth;
    bool is_one_run = depth->rank == 1 && depth->axes[0].strides[GEMM_B] == 1;
    for (int64_t k = 0, length; k < block->depth; k += length) {
        length = is_one_run ? block->depth : run_length(block->b_steps + k, block->depth - k);
        block->isa->transpose(out + k * stride, stride, block->b + block->b_steps[k], columns, length);
    }
}

/* Into panels of [depth, panel_width]. */
static void pack_b(const block_t *block) {
    int64_t panel = block->gemm->panel_width, lanes = block->isa->vector_floats, depth = block->depth;
    int64_t plain = run_length(block->b_columns, block->width) / lanes * lanes;
    for (int64_t k = 0; k < depth && plain; k += PACK_DEPTH) {
        for (int64_t j = 0; j < plain; j += panel)
            block->isa->pack(block->packed_b + j * depth + k * panel, panel, block->b + block->b_columns[j],
                             block->b_steps + k, MIN(PACK_DEPTH, depth - k), MIN(panel, plain - j));
    }
    for (int64_t j = plain; j < block->width; j += lanes)
        pack_vector(block, block->packed_b + (j - j % panel) * depth + j % panel, block->b_columns + j);
}

/* Into panels of [depth, CPU_PANEL_ROWS], one for each two tiles. `rows` then holds the offsets there. */
static void pack_a(const block_t *block, int64_t *rows, int64_t height) {
    int64_t pair = 2 * block->gemm->tile_rows, panel = block->depth * CPU_PANEL_ROWS, starts[GEMM_ROW_BLOCK];
    /* A panel is copied whole, with some of its neighbours' rows, if there are enough in one run. */
    for (int64_t i = 0; i < height; i += pair) {
        int64_t end = i + run_length(rows + i, MIN(CPU_PANEL_ROWS, height - i)), start = end - CPU_PANEL_ROWS;
        bool is_run =
            end >= MIN(i + pair, height) && start >= 0 && run_length(rows + start, CPU_PANEL_ROWS) == CPU_PANEL_ROWS;
        starts[i] = is_run ? start : -1;
    }
    for (int64_t first = 0; first < block->depth; first += PACK_DEPTH) {
        int64_t count = MIN(PACK_DEPTH, block->depth - first);
        const int64_t *steps = block->a_steps + first;
        float *out = block->packed_a + first * CPU_PANEL_ROWS;
        for (int64_t i = 0; i < height; i += pair, out += panel) {
            if (starts[i] >= 0)
                block->isa->pack(out, CPU_PANEL_ROWS, block->a + rows[starts[i]], steps, count, CPU_PANEL_ROWS);
            for (int64_t k = 0; k < count && starts[i] < 0; k++) {
                for (int64_t row = 0; row < MIN(pair, height - i); row++)
                    out[k * CPU_PANEL_ROWS + row] = block->a[rows[i + row] + steps[k]];
            }
        }
    }
    for (int64_t i = 0, offset = 0; i < height; i += pair, offset += panel) {
        for (int64_t row = i; row < i + pair; row++)
            rows[row] = offset + MIN(row, height - 1) - (starts[i] < 0 ? i : starts[i]);
    }
}

/* Blocks of the depth start at multiples of four. */
static cpu_pace_t choose_pace(const block_t *block) {
    cpu_gemm_axis_t inner = block->gemm->depth.axes[block->gemm->depth.rank - 1];
    if (block->depth % 4)
        return PACE_SINGLE;
    if (block->gemm->packs_a)
        return PACE_PACKED;
    return inner.strides[GEMM_A] == 1 && inner.size % 4 == 0 ? PACE_NEIGHBOURS : PACE_QUADS;
}

static void multiply_rows(const block_t *block, int64_t first, int64_t height) {
    const cpu_gemm_t *gemm = block->gemm;
    int64_t a_rows[GEMM_ROW_BLOCK], c_rows[GEMM_ROW_BLOCK], padded = cpu_round_up(height, gemm->tile_rows);
    list_offsets(gemm->rows, GEMM_A, first, height, padded, a_rows);
    list_offsets(gemm->rows, GEMM_C, first, height, padded, c_rows);
    cpu_tile_t tile = {.a = block->a,
                       .a_steps = block->a_steps,
                       .depth = block->depth,
                       .accumulate = block->accumulate,
                       .b_stride =
                           gemm->packs_b ? gemm->panel_width : gemm->depth.axes[gemm->depth.rank - 1].strides[GEMM_B]};
    if (gemm->packs_a) {
        pack_a(block, a_rows, height);
        tile.a = block->packed_a;
        tile.a_steps = block->b_steps;
    }
    int lane_shift = __builtin_ctz(block->isa->vector_floats);
    int64_t steps = padded / gemm->tile_rows * cpu_divide_up(block->width, gemm->panel_width) * block->depth,
            fetched = 0;
    int64_t period = MIN(MAX(steps / MAX(block->ahead.count, 1) / 2, 1) * 4, MAX_AHEAD_PERIOD);
    int64_t per_tile = 2 * cpu_divide_up(block->depth, period);
    cpu_pace_t pace = choose_pace(block);
    for (int64_t i = 0; i < per_tile && block->ahead.count; i++)
        block->ahead.lines[block->ahead.count + i] = block->ahead.lines[block->ahead.count - 1];
    for (int64_t i = 0; i < height; i += gemm->tile_rows) {
        tile.a_rows = a_rows + i;
        tile.c_rows = c_rows + i;
        tile.height = (int)MIN(gemm->tile_rows, height - i);
        for (int64_t j = 0; j < block->width; j += gemm->panel_width) {
            tile.b = gemm->packs_b ? block->packed_b + j * block->depth : block->b + j;
            tile.c = block->c + j;
            tile.ahead_period = fetched < block->ahead.count ? period : 0;
            tile.ahead = block->ahead.lines + MIN(fetched, block->ahead.count);
            fetched += per_tile;
            tile.width = (int)MIN(gemm->panel_width, block->width - j);
            cpu_tile_fn *const *paces = block->isa->tile[(tile.height - 1) / 2][(tile.width - 1) >> lane_shift];
            paces[paces[pace] ? pace : PACE_SINGLE](&tile);
        }
    }
}

/* Once B is packed its table is free, and takes the steps through a packed A. */
static void prepare_depth(block_t *block, int64_t start) {
    const cpu_gemm_t *gemm = block->gemm;
    block->depth = MIN(gemm->depth_block, gemm->depth.count - start);
    block->accumulate = start > 0;
    list_offsets(gemm->depth, GEMM_A, start, block->depth, 0, block->a_steps);
    if (gemm->packs_b) {
        list_offsets(gemm->depth, GEMM_B, start, block->depth, 0, block->b_steps);
        pack_b(block);
    } else if (block->depth) {
        block->b += block->b_columns[0] + offset_at(gemm->depth, GEMM_B, start);
    }
    for (int64_t k = 0; k < block->depth && gemm->packs_a; k++)
        block->b_steps[k] = k * CPU_PANEL_ROWS;
}

/* Adds the lines of a block of A or B, whose other index is the rows or the columns. */
static void list_lines(const cpu_gemm_t *gemm, int operand, const place_t *place, range_t other, range_t depth,
                       ahead_t *ahead) {
    cpu_gemm_index_t indices[] = {operand == GEMM_A ? gemm->rows : gemm->columns, gemm->depth};
    range_t ranges[] = {other, depth};
    int inner = gemm->depth.axes[gemm->depth.rank - 1].strides[operand] == 1;
    int64_t offsets[2][GEMM_MAX_COLUMNS], count = 0;
    list_offsets(indices[!inner], operand, ranges[!inner].start, ranges[!inner].count, 0, offsets[!inner]);
    for (int64_t i = 0; i < ranges[inner].count; i += LINE_FLOATS)
        offsets[inner][count++] = offset_at(indices[inner], operand, ranges[inner].start + i);
    for (int64_t i = 0; i < ranges[!inner].count && ahead->count + count <= GEMM_MAX_AHEAD; i++) {
        const float *start = place->data[operand] + offsets[!inner][i], **out = ahead->lines + ahead->count;
        for (int64_t j = 0; j < count; j++)
            out[j] = start + offsets[inner][j];
        ahead->count += count;
    }
}

static range_t depth_at(const cpu_gemm_t *gemm, int64_t start) {
    return (range_t){start, MIN(gemm->depth_block, gemm->depth.count - start)};
}

static range_t rows_at(const place_t *place, int64_t row) {
    return (range_t){row, MIN(GEMM_ROW_BLOCK, place->end_row - row)};
}

/* Lists the next rows of A, and these rows' share of the next block of B. `next` is that block's task, or NULL. */
static void look_ahead(block_t *block, const place_t *place, const place_t *next, int64_t row, int64_t start) {
    const cpu_gemm_t *gemm = block->gemm;
    range_t next_depth = depth_at(gemm, next == place ? start + gemm->depth_block : 0);
    block->ahead.count = 0;
    if (gemm->fetches_ahead[GEMM_A] && row + GEMM_ROW_BLOCK < place->end_row)
        list_lines(gemm, GEMM_A, place, rows_at(place, row + GEMM_ROW_BLOCK), depth_at(gemm, start), &block->ahead);
    else if (gemm->fetches_ahead[GEMM_A] && next)
        list_lines(gemm, GEMM_A, next, rows_at(next, next->first_row), next_depth, &block->ahead);
    /* Only the last rows fetch it, or it would be gone again. */
    int64_t first = MAX(place->first_row, place->end_row - 3 * GEMM_ROW_BLOCK), span = place->end_row - first;
    int64_t from = MAX(row - first, 0) * next_depth.count / span;
    int64_t to = MAX(row + rows_at(place, row).count - first, 0) * next_depth.count / span;
    if (gemm->fetches_ahead[GEMM_B] && next && to > from)
        list_lines(gemm, GEMM_B, next, (range_t){next->first_column, next->width},
                   (range_t){next_depth.start + from, to - from}, &block->ahead);
}

static place_t find_place(const cpu_gemm_t *gemm, int64_t task) {
    int64_t splits = cpu_divide_up(gemm->rows.count, gemm->task_rows),
            blocks = cpu_divide_up(gemm->columns.count, gemm->column_block);
    place_t place = {.first_row = task % splits * gemm->task_rows,
                     .first_column = task / splits % blocks * gemm->column_block};
    place.end_row = MIN(place.first_row + gemm->task_rows, gemm->rows.count);
    place.width = MIN(gemm->column_block, gemm->columns.count - place.first_column);
    for (int i = 0; i < 3; i++)
        place.data[i] = (float *)cpu_view_data(gemm->views[i]) + offset_at(gemm->batch, i, task / splits / blocks);
    return place;
}

static void run_task(const void *context, int64_t task, int thread) {
    const run_t *run = context;
    const cpu_gemm_t *gemm = run->gemm;
    int64_t likely_next = task + cpu_threads_count(run->frame->unit->threads);
    place_t place = find_place(gemm, task), next_task = find_place(gemm, MIN(likely_next, gemm->task_count - 1));
    char *scratch = cpu_frame_scratch(run->frame, thread);
    int64_t *tables = (int64_t *)scratch;
    block_t block = {gemm,
                     run->frame->unit->isa,
                     .a = place.data[GEMM_A],
                     .c = place.data[GEMM_C] + place.first_column,
                     .packed_a = (float *)(scratch + gemm->packed_a_offset),
                     .packed_b = (float *)(scratch + gemm->packed_b_offset),
                     .a_steps = tables,
                     .b_steps = tables + gemm->depth_block,
                     .b_columns = tables + 2 * gemm->depth_block,
                     .width = place.width,
                     .ahead = {.lines = (const float **)(scratch + gemm->ahead_offset)}};
    list_offsets(gemm->columns, GEMM_B, place.first_column, block.width, gemm->column_block, block.b_columns);
    for (int64_t start = 0; start < MAX(gemm->depth.count, 1); start += gemm->depth_block) {
        const place_t *next = start + gemm->depth_block < gemm->depth.count ? &place
                              : likely_next < gemm->task_count              ? &next_task
                                                                            : NULL;
        block.b = place.data[GEMM_B];
        prepare_depth(&block, start);
        for (int64_t row = place.first_row; row < place.end_row && !cpu_frame_is_cancelled(run->frame);
             row += GEMM_ROW_BLOCK) {
            look_ahead(&block, &place, next, row, start);
            multiply_rows(&block, row, rows_at(&place, row).count);
        }
    }
}

void cpu_gemm_run(const cpu_gemm_t *self, cpu_frame_t *frame) {
    cpu_threads_run(frame->unit->threads, self->task_count, run_task, &(run_t){self, frame});
}
