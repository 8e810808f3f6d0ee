/* Packs the blocks of a planned contraction, and calls the kernel on each tile. */
#include "worker/device/cpu/graph/view.h"
#include "worker/device/cpu/steps/gemm_plan.h"

#define PACK_DEPTH 16 /* rows of B that are read side by side */

typedef struct {
    const cpu_gemm_t *gemm;
    const cpu_frame_t *frame;
} run_t;

/* One block of the columns and one of the depth. */
typedef struct {
    const cpu_gemm_t *gemm;
    const cpu_isa_t *isa;
    const float *a, *b;
    float *c, *packed_a, *packed_b;
    int64_t *a_steps, *b_steps, *b_columns;
    int64_t width, depth;
    bool accumulate;
} block_t;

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

/* Into panels of [depth, CPU_TILE_ROWS], one for each tile. `rows` then holds the offsets there. */
static void pack_a(const block_t *block, int64_t *rows, int64_t height) {
    int64_t tile = block->gemm->tile_rows, panel = block->depth * CPU_TILE_ROWS;
    for (int64_t first = 0; first < block->depth; first += PACK_DEPTH) {
        int64_t count = MIN(PACK_DEPTH, block->depth - first);
        const int64_t *steps = block->a_steps + first;
        for (int64_t i = 0; i < height; i += tile) {
            float *out = block->packed_a + i / tile * panel + first * CPU_TILE_ROWS;
            bool is_run = i + CPU_TILE_ROWS <= height && run_length(rows + i, CPU_TILE_ROWS) == CPU_TILE_ROWS;
            for (int64_t k = 0; k < count && is_run; k++)
                memcpy(out + k * CPU_TILE_ROWS, block->a + rows[i] + steps[k], CPU_TILE_ROWS * sizeof *out);
            for (int64_t k = 0; k < count && !is_run; k++) {
                for (int64_t row = 0; row < tile; row++)
                    out[k * CPU_TILE_ROWS + row] = block->a[rows[i + row] + steps[k]];
            }
        }
    }
    for (int64_t i = 0; i < cpu_round_up(height, tile); i++)
        rows[i] = i / tile * panel + i % tile;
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
    for (int64_t i = 0; i < height; i += gemm->tile_rows) {
        tile.a_rows = a_rows + i;
        tile.c_rows = c_rows + i;
        tile.height = (int)MIN(gemm->tile_rows, height - i);
        for (int64_t j = 0; j < block->width; j += gemm->panel_width) {
            tile.b = gemm->packs_b ? block->packed_b + j * block->depth : block->b + j;
            tile.c = block->c + j;
            tile.width = (int)MIN(gemm->panel_width, block->width - j);
            block->isa->tile[(tile.height - 1) / 2][(tile.width - 1) >> lane_shift](&tile);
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
        block->b_steps[k] = k * CPU_TILE_ROWS;
}

static void run_task(const void *context, int64_t task, int thread) {
    const run_t *run = context;
    const cpu_gemm_t *gemm = run->gemm;
    int64_t splits = cpu_divide_up(gemm->rows.count, gemm->task_rows);
    int64_t blocks = cpu_divide_up(gemm->columns.count, gemm->column_block), batch = task / splits / blocks;
    int64_t first_row = task % splits * gemm->task_rows, end_row = MIN(first_row + gemm->task_rows, gemm->rows.count);
    int64_t first_column = task / splits % blocks * gemm->column_block;
    float *data[3];
    for (int i = 0; i < 3; i++)
        data[i] = (float *)cpu_view_data(gemm->views[i]) + offset_at(gemm->batch, i, batch);
    char *scratch = cpu_frame_scratch(run->frame, thread);
    int64_t *tables = (int64_t *)scratch;
    block_t block = {gemm,
                     run->frame->unit->isa,
                     .a = data[GEMM_A],
                     .c = data[GEMM_C] + first_column,
                     .packed_a = (float *)(scratch + gemm->packed_a_offset),
                     .packed_b = (float *)(scratch + gemm->packed_b_offset),
                     .a_steps = tables,
                     .b_steps = tables + gemm->depth_block,
                     .b_columns = tables + 2 * gemm->depth_block,
                     .width = MIN(gemm->column_block, gemm->columns.count - first_column)};
    list_offsets(gemm->columns, GEMM_B, first_column, block.width, gemm->column_block, block.b_columns);
    for (int64_t start = 0; start < MAX(gemm->depth.count, 1); start += gemm->depth_block) {
        block.b = data[GEMM_B];
        prepare_depth(&block, start);
        for (int64_t row = first_row; row < end_row && !cpu_frame_is_cancelled(run->frame); row += GEMM_ROW_BLOCK)
            multiply_rows(&block, row, MIN(GEMM_ROW_BLOCK, end_row - row));
    }
}

void cpu_gemm_run(const cpu_gemm_t *self, cpu_frame_t *frame) {
    cpu_threads_run(frame->unit->threads, self->task_count, run_task, &(run_t){self, frame});
}
