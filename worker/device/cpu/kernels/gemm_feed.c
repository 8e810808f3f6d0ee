#include "worker/device/cpu/kernels/gemm_feed.h"

#define PACK_DEPTH 8 /* rows that are read side by side */

int64_t cpu_gemm_offset(cpu_gemm_index_t index, int operand, int64_t position) {
    int64_t offset = 0;
    for (int i = index.rank - 1; i > 0; position /= index.axes[i--].size)
        offset += position % index.axes[i].size * index.axes[i].strides[operand];
    return offset + position * index.axes[0].strides[operand];
}

void cpu_gemm_offsets(cpu_gemm_index_t index, int operand, cpu_range_t range, int64_t padded, int64_t *out) {
    int64_t size = index.axes[index.rank - 1].size, stride = cpu_gemm_inner_stride(index, operand);
    for (int64_t i = 0; i < range.count;) {
        int64_t offset = cpu_gemm_offset(index, operand, range.start + i);
        int64_t end = index.rank == 1 ? range.count : MIN(range.count, i + size - (range.start + i) % size);
        for (; i < end; i++, offset += stride)
            out[i] = offset;
    }
    for (int64_t i = range.count; i < padded; i++)
        out[i] = out[range.count - 1];
}

/* How many of the offsets, from the first on, are neighbours. */
static int64_t run_length(const int64_t *offsets, int64_t count) {
    int64_t length = 1;
    while (length < count && offsets[length] == offsets[0] + length)
        length++;
    return length;
}

/* The same for the offsets of a range of an index. */
static int64_t index_run(cpu_gemm_index_t index, int operand, const int64_t *offsets, int64_t count) {
    return index.rank == 1 && index.axes[0].strides[operand] == 1 ? count : run_length(offsets, count);
}

static int64_t across_entries(const cpu_gemm_t *gemm, int operand) {
    return gemm->supplies[operand].breadth + CPU_TILE_ROWS;
}

static size_t table_bytes(const cpu_gemm_t *gemm, int operand) {
    int64_t across = across_entries(gemm, operand), lines = MAX(across, gemm->depth_block) / GEMM_LINE_FLOATS + 2;
    return cpu_align((across + gemm->depth_block + lines) * sizeof(int64_t));
}

size_t cpu_feed_bytes(const cpu_gemm_t *gemm, int operand) {
    return table_bytes(gemm, operand) + cpu_align(gemm->supplies[operand].packed_bytes);
}

cpu_feed_t cpu_feed_make(const cpu_gemm_t *gemm, const cpu_isa_t *isa, int operand, char *memory) {
    int64_t *across = (int64_t *)memory, *depths = across + across_entries(gemm, operand);
    return (cpu_feed_t){gemm,
                        isa,
                        operand,
                        across,
                        depths,
                        depths + gemm->depth_block,
                        (float *)(memory + table_bytes(gemm, operand)),
                        .depth_start = -1};
}

static void find_lines(cpu_feed_t *self, const int64_t *outer, const int64_t *inner, int64_t count) {
    self->line_count = 0;
    for (int64_t i = 0; i < count; i += GEMM_LINE_FLOATS)
        self->lines[self->line_count++] = inner[i];
    uintptr_t first = (uintptr_t)(self->data + outer[0] + inner[0]);
    uintptr_t second = (uintptr_t)(self->data + outer[self->total > 1] + inner[0]);
    if ((first | second) % (GEMM_LINE_FLOATS * sizeof(float)))
        self->lines[self->line_count++] = inner[count - 1];
}

void cpu_feed_start(cpu_feed_t *self, const float *data, cpu_range_t across, cpu_range_t depth, int64_t shares) {
    const cpu_gemm_t *gemm = self->gemm;
    const cpu_gemm_supply_t *supply = &gemm->supplies[self->operand];
    bool is_b = self->operand == GEMM_B;
    cpu_gemm_index_t index = is_b ? gemm->columns : gemm->rows;
    int64_t padded = is_b ? cpu_round_up(across.count, self->isa->vector_floats) : across.count + CPU_TILE_ROWS;
    cpu_gemm_offsets(index, self->operand, across, padded, self->across);
    if (depth.start != self->depth_start)
        cpu_gemm_offsets(gemm->depth, self->operand, depth, 0, self->depths);
    self->data = data;
    self->breadth = across.count;
    self->depth = depth.count;
    self->depth_start = depth.start;
    self->done = self->total = 0;
    if (depth.count == 0 || !(supply->is_packed || supply->is_fetched_ahead))
        return;
    self->plain = index_run(index, self->operand, self->across, across.count);
    self->total = supply->runs_along_depth ? across.count : depth.count;
    int64_t unit = !supply->runs_along_depth ? 4 : is_b ? self->isa->vector_floats : 1;
    self->share = cpu_round_up(cpu_divide_up(self->total, shares), unit);
    if (supply->is_fetched_ahead && supply->runs_along_depth)
        find_lines(self, self->across, self->depths, depth.count);
    else if (supply->is_fetched_ahead)
        find_lines(self, self->depths, self->across, across.count);
}

int64_t cpu_feed_list(const cpu_feed_t *self, const float **out_lines) {
    const int64_t *outer = self->gemm->supplies[self->operand].runs_along_depth ? self->across : self->depths;
    const int64_t *lines = self->lines;
    int64_t count = 0, end = MIN(self->done + self->share, self->total), each = self->line_count;
    for (int64_t i = self->done; i < end && each && count + each <= GEMM_MAX_AHEAD; i++, count += each) {
        const float *start = self->data + outer[i];
        _Pragma("GCC unroll 4") for (int64_t j = 0; j < each; j++) out_lines[count + j] = start + lines[j];
    }
    return count;
}

/* Packs the columns of one vector, however they lie. */
static void pack_vector(const cpu_feed_t *self, int64_t column, cpu_range_t depth) {
    int64_t lanes = self->isa->vector_floats, panel = self->gemm->panel_width;
    const int64_t *columns = self->across + column, *depths = self->depths + depth.start;
    float *out =
        self->packed + column / panel * cpu_gemm_panel_floats(self->gemm) + depth.start * panel + column % panel;
    if (run_length(columns, lanes) == lanes) {
        self->isa->pack(out, panel, self->data + columns[0], depths, depth.count, lanes);
        return;
    }
    for (int64_t k = 0, length; k < depth.count; k += length) {
        length = index_run(self->gemm->depth, GEMM_B, depths + k, depth.count - k);
        self->isa->transpose(out + k * panel, panel, self->data + depths[k], columns, length);
    }
}

static void pack_b_depths(const cpu_feed_t *self, cpu_range_t depth) {
    int64_t panel = self->gemm->panel_width, lanes = self->isa->vector_floats, end = depth.start + depth.count;
    int64_t plain = self->plain & -lanes;
    for (int64_t k = depth.start; k < end; k += PACK_DEPTH) {
        float *out = self->packed + k * panel;
        for (int64_t j = 0; j < plain; j += panel, out += cpu_gemm_panel_floats(self->gemm))
            self->isa->pack(out, panel, self->data + self->across[j], self->depths + k, MIN(PACK_DEPTH, end - k),
                            MIN(panel, plain - j));
    }
    for (int64_t j = plain; j < self->breadth; j += lanes)
        pack_vector(self, j, depth);
}

/* A strip is copied eight rows wide if that reads nothing past the end of A. */
static void pack_a_depths(const cpu_feed_t *self, cpu_range_t depth) {
    const cpu_node_t *node = self->gemm->views[GEMM_A].node;
    const int64_t *depths = self->depths + depth.start;
    int64_t furthest = depths[0];
    for (int64_t k = 1; k < depth.count; k++)
        furthest = MAX(furthest, depths[k]);
    int64_t room = (const float *)node->data + node->count - self->data - furthest;
    float *out = self->packed + depth.start * CPU_TILE_ROWS;
    int64_t stride = cpu_gemm_strip_floats(self->gemm), strips;
    for (int64_t i = 0, height; i < self->breadth; i += strips * height, out += strips * stride) {
        const int64_t *rows = self->across + i, left = self->breadth - i;
        int64_t run = MIN(i < self->plain ? self->plain - i : run_length(rows, left), left);
        height = cpu_gemm_strip_rows(self->gemm, left);
        strips = MIN(run, room - rows[0] - CPU_TILE_ROWS + height) / height;
        strips -= strips > 1 && cpu_gemm_strip_rows(self->gemm, left - (strips - 1) * height) != height;
        if (strips > 0) {
            self->isa->pack_strips(out, stride, self->data + rows[0], depths, depth.count, strips, height);
            continue;
        }
        strips = 1;
        for (int64_t k = 0; k < depth.count; k++) {
            for (int row = 0; row < CPU_TILE_ROWS; row++)
                out[k * CPU_TILE_ROWS + row] = self->data[rows[row] + depths[k]];
        }
    }
}

static void advance_by(cpu_feed_t *self, int64_t count) {
    const cpu_gemm_supply_t *supply = &self->gemm->supplies[self->operand];
    cpu_range_t range = {self->done, MIN(count, self->total - self->done)};
    self->done += range.count;
    if (!supply->is_packed || range.count == 0)
        return;
    if (self->operand == GEMM_A) {
        pack_a_depths(self, range);
    } else if (!supply->runs_along_depth) {
        pack_b_depths(self, range);
    } else {
        for (int64_t j = range.start; j < self->done; j += self->isa->vector_floats)
            pack_vector(self, j, (cpu_range_t){0, self->depth});
    }
}

void cpu_feed_advance(cpu_feed_t *self) {
    advance_by(self, self->share);
}

void cpu_feed_finish(cpu_feed_t *self) {
    advance_by(self, self->total);
}
