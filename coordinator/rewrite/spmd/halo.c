/* Halo exchange. Every core runs the same ops, so each fetches the same range relative to its own tile: one that covers
 * the windows of all of them. It then takes its own windows out of that range. */
#include "coordinator/rewrite/spmd/emit.h"

#define MAX_HALO_TILES 4        /* beyond this a gather is the smaller program */
#define MAX_HALO_STEP (1 << 20) /* of a stride or a dilation, which keeps the sums below from overflowing */

typedef struct {
    int64_t tile;            /* of the operand, once dilated */
    int64_t advance;         /* from one core's first window to the next core's */
    int64_t length;          /* of all of a core's windows */
    int64_t low, high;       /* the range to fetch */
    int64_t nearest, beyond; /* the tiles that it touches, counted from a core's own */
} halo_t;

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static halo_t plan_halo(const grid_t *grid, const factor_t *factor, axes_t axes) {
    const rule_window_t *window = factor->window;
    int64_t steps = grid_tile(grid, factor->size, axes), last_core = (factor->size - 1) / steps;
    halo_t halo = {.tile = grid_tile(grid, window->size, axes) * window->dilation,
                   .advance = steps * window->stride,
                   .length = (steps - 1) * window->stride + window->extent};
    int64_t drift = (halo.advance - halo.tile) * last_core;
    halo.low = window->start + MIN(drift, 0);
    halo.high = window->start + MAX(drift, 0) + halo.length;
    halo.nearest = floor_divide(halo.low, halo.tile);
    halo.beyond = floor_divide(halo.high - 1, halo.tile) + 1;
    return halo;
}

double halo_tiles_moved(const grid_t *grid, const factor_t *factor, axes_t axes) {
    if (factor->window->stride > MAX_HALO_STEP || factor->window->dilation > MAX_HALO_STEP)
        return -1;
    halo_t halo = plan_halo(grid, factor, axes);
    int64_t own = MAX(0, MIN(halo.high, halo.tile) - MAX(halo.low, 0));
    if (halo.beyond - halo.nearest > MAX_HALO_TILES)
        return -1;
    return (double)(halo.high - halo.low - own) * (double)factor->window->dilation / (double)halo.tile;
}

ir_value_t *halo_exchange(emitter_t *emitter, ir_value_t *x, int d, const factor_t *factor, axes_t axes,
                          ir_value_t *fill) {
    const rule_window_t *window = factor->window;
    halo_t halo = plan_halo(emitter->grid, factor, axes);
    if (window->dilation > 1) {
        int64_t holes[SHOAL_MAX_RANK] = {0};
        holes[d] = window->dilation - 1;
        x = ir_build_pad(&emitter->builder, x, fill, NULL, holes, holes);
    }
    ir_value_t *parts[MAX_HALO_TILES] = {0};
    size_t count = 0;
    for (int64_t distance = halo.nearest; distance < halo.beyond; distance++) {
        int64_t start = MAX(halo.low - distance * halo.tile, 0), end = MIN(halo.high - distance * halo.tile, halo.tile);
        parts[count++] = emit_from_neighbour(emitter, emit_range(emitter, x, d, start, end - start), axes, distance);
    }
    x = count > 1 ? ir_build_concatenate(&emitter->builder, parts, count, d) : parts[0];
    if (halo.high - halo.low > halo.length)
        x = emit_range_at(emitter, x, d, emit_offset(emitter, axes, halo.advance - halo.tile, window->start - halo.low),
                          halo.length);
    int64_t size = (window->size - 1) * window->dilation + 1;
    int64_t end = window->start + (grid_size(emitter->grid, axes) - 1) * halo.advance + halo.length;
    if (!fill || (window->start >= 0 && end <= size))
        return x;
    return emit_mask(emitter, x, d, emit_offset(emitter, axes, halo.advance, window->start), size, fill);
}
