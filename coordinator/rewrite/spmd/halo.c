/* Halo exchange: each core gets the range of the operand that its own windows cover. */
#include <assert.h>
#include <math.h>

#include "coordinator/rewrite/spmd/exchange.h"

#define MAX_HALO_TILES 3          /* that one window spans; beyond this a gather costs little more */
#define MAX_HALO_STRIDE (1 << 20) /* of a stride or a dilation, which keeps the sums below from overflowing */

static exchange_t plan_halo(const grid_t *grid, const factor_t *factor, axes_t axes) {
    assert(factor->window);
    const rule_window_t *window = factor->window;
    int64_t windows = grid_tile(grid, factor->size, axes);
    int64_t reach = window->start + (factor->size - 1) * window->stride + window->extent;
    return (exchange_t){.axes = axes,
                        .tile = grid_tile(grid, window->size, axes),
                        .stride = 1,
                        .count = MAX(1, MIN(window->size, grid_ceil_divide(reach, window->dilation))),
                        .spacing = window->dilation,
                        .base = window->start,
                        .advance = windows * window->stride,
                        .length = (windows - 1) * window->stride + window->extent};
}

double halo_tiles_moved(const grid_t *grid, const factor_t *factor, axes_t axes) {
    const rule_window_t *window = factor->window;
    if (window->stride > MAX_HALO_STRIDE || window->dilation > MAX_HALO_STRIDE)
        return INFINITY;
    exchange_t halo = plan_halo(grid, factor, axes);
    /* A device runs a scan in linear time, which it could not do for the overlapping windows of one tile. */
    bool is_scan = factor->kind == FACTOR_PARALLEL && factor->size == window->size && window->extent == window->size;
    if (is_scan || window->extent > MAX_HALO_TILES * halo.tile * window->dilation)
        return INFINITY;
    return exchange_price(grid, &halo) / (double)halo.tile;
}

ir_value_t *halo_exchange(emitter_t *emitter, ir_value_t *x, int d, const factor_t *factor, axes_t axes,
                          ir_value_t *fill) {
    exchange_t halo = plan_halo(emitter->grid, factor, axes);
    x = exchange_build(emitter, &halo, x, d, fill);
    int64_t size = (halo.count - 1) * halo.spacing + 1;
    int64_t end = halo.base + (grid_size(emitter->grid, axes) - 1) * halo.advance + halo.length;
    if (halo.base >= 0 && end <= size)
        return x;
    return emit_mask(emitter, x, d, emit_offset(emitter, axes, halo.advance, halo.base), size, fill);
}
