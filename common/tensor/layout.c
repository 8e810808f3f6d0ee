#include "common/tensor/layout.h"

#include <assert.h>
#include <string.h>

#include "common/base/bounds.h"
#include "common/base/memory.h"

shoal_status_t shape_from_message(const msg_shape_t *message, shoal_shape_t *out_shape) {
    if (message->dims.count > SHOAL_MAX_RANK || message->dtype >= DTYPE_COUNT)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a shape has an unknown type, or a rank above %d", SHOAL_MAX_RANK);
    *out_shape = shape_make((shoal_dtype_t)message->dtype, (int)message->dims.count, message->dims.items);
    return shape_check(out_shape);
}

shoal_status_t layout_from_message(const msg_layout_t *message, int rank, shoal_layout_t *out_layout) {
    if (message->tiles.count != (size_t)rank)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a layout of rank %zu does not suit a tensor of rank %d",
                             message->tiles.count, rank);
    *out_layout = (shoal_layout_t){message->per_replica, {0}, message->tile_at.count, message->tile_at.items};
    int64_t tiles = 1;
    for (int d = 0; d < rank; d++) {
        int64_t cuts = out_layout->tiles[d] = message->tiles.items[d];
        if (cuts < 1 || cuts > MAX_LOGICAL_DEVICES || (tiles *= cuts) > MAX_LOGICAL_DEVICES)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "a layout needs from 1 to %d tiles", MAX_LOGICAL_DEVICES);
    }
    for (size_t at = 0; at < message->tile_at.count; at++)
        if (message->tile_at.items[at] < -1 || message->tile_at.items[at] >= tiles)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "position %zu of a layout holds a tile that does not exist",
                                 at);
    return NULL;
}

msg_shape_t shape_to_message(const shoal_shape_t *shape) {
    return (msg_shape_t){.dtype = shape->dtype, .dims = {shape->dims, shape->rank}};
}

msg_layout_t layout_to_message(const shoal_layout_t *layout, int rank) {
    return (msg_layout_t){.per_replica = layout->per_replica,
                          .tiles = {layout->tiles, rank},
                          .tile_at = {layout->tile_at, layout->position_count}};
}

int64_t layout_tile_count(const shoal_layout_t *self, int rank) {
    int64_t count = 1;
    for (int d = 0; d < rank; d++)
        count *= self->tiles[d];
    return count;
}

shoal_shape_t layout_tile_shape(const int64_t *tiles, const shoal_shape_t *whole) {
    assert(whole->rank <= SHOAL_MAX_RANK);
    shoal_shape_t shard = *whole;
    for (int d = 0; d < whole->rank; d++)
        shard.dims[d] = (whole->dims[d] + tiles[d] - 1) / tiles[d];
    return shard;
}

shoal_shape_t layout_shard_shape(const shoal_layout_t *self, const shoal_shape_t *whole) {
    return layout_tile_shape(self->tiles, whole);
}

bool layout_equal(const shoal_layout_t *a, const shoal_layout_t *b, int rank) {
    return a->per_replica == b->per_replica && a->position_count == b->position_count &&
           memcmp(a->tiles, b->tiles, rank * sizeof *a->tiles) == 0 &&
           (a->tile_at == b->tile_at || memcmp(a->tile_at, b->tile_at, a->position_count * sizeof *a->tile_at) == 0);
}

/* The part of a tile that lies inside the data. Index 0 is the data's side, and 1 the shard's. */
typedef struct {
    int outer_rank; /* the dimensions after these form one run of bytes */
    int64_t counts[SHOAL_MAX_RANK];
    size_t strides[2][SHOAL_MAX_RANK], offset, run_bytes, bytes;
} tile_window_t;

static tile_window_t window_of(const shoal_layout_t *self, const shoal_shape_t *whole, const shoal_shape_t *extent,
                               int64_t tile) {
    shoal_shape_t shard = layout_shard_shape(self, whole);
    size_t size = shoal_dtype_size(whole->dtype), strides[2] = {size, size};
    tile_window_t window = {.outer_rank = whole->rank, .run_bytes = size, .bytes = size};
    for (int d = whole->rank; d-- > 0; tile /= self->tiles[d]) {
        int64_t start = tile % self->tiles[d] * shard.dims[d];
        window.counts[d] = MAX(0, MIN(shard.dims[d], extent->dims[d] - start));
        window.offset += start * strides[0];
        window.bytes *= window.counts[d];
        if (window.outer_rank == d + 1 && strides[0] == window.run_bytes && strides[1] == window.run_bytes) {
            window.outer_rank = d;
            window.run_bytes *= window.counts[d];
        }
        window.strides[0][d] = strides[0];
        window.strides[1][d] = strides[1];
        strides[0] *= extent->dims[d];
        strides[1] *= shard.dims[d];
    }
    return window;
}

void layout_tile_extent(const shoal_layout_t *self, const shoal_shape_t *whole, const shoal_shape_t *extent,
                        int64_t tile, int64_t *out_dims) {
    tile_window_t window = window_of(self, whole, extent, tile);
    memcpy(out_dims, window.counts, whole->rank * sizeof *out_dims);
}

static void copy_window(const tile_window_t *window, int d, int from_side, const char *from, char *to) {
    if (d == window->outer_rank) {
        memcpy(to, from, window->run_bytes);
        return;
    }
    for (int64_t i = 0; i < window->counts[d]; i++)
        copy_window(window, d + 1, from_side, from + i * window->strides[from_side][d],
                    to + i * window->strides[!from_side][d]);
}

void layout_extract(const shoal_layout_t *self, const shoal_shape_t *whole, const shoal_shape_t *extent, int64_t tile,
                    const void *data, void *out_shard) {
    tile_window_t window = window_of(self, whole, extent, tile);
    shoal_shape_t shard = layout_shard_shape(self, whole);
    if (window.bytes < shoal_shape_size(&shard))
        memset(out_shard, 0, shoal_shape_size(&shard));
    if (window.bytes)
        copy_window(&window, 0, 0, (const char *)data + window.offset, out_shard);
}

void layout_insert(const shoal_layout_t *self, const shoal_shape_t *whole, const shoal_shape_t *extent, int64_t tile,
                   const void *shard, void *out_data) {
    tile_window_t window = window_of(self, whole, extent, tile);
    if (window.bytes)
        copy_window(&window, 0, 1, shard, (char *)out_data + window.offset);
}
