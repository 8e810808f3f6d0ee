/* Tiles of a tensor, as shoal_layout_t cuts it. */
#pragma once

#include "common/protocol/cycle.h"
#include "common/tensor/shape.h"

/* Both check what a peer sent. The layout points into `message`. */
SHOAL_MUST_USE shoal_status_t shape_from_message(const msg_shape_t *message, shoal_shape_t *out_shape);
SHOAL_MUST_USE shoal_status_t layout_from_message(const msg_layout_t *message, int rank, shoal_layout_t *out_layout);
/* The messages point into their arguments. */
msg_shape_t shape_to_message(const shoal_shape_t *shape);
msg_layout_t layout_to_message(const shoal_layout_t *layout, int rank);

/* Also for a layout whose table is a cycle. */
static inline int64_t layout_tile_at(const msg_layout_t *message, size_t position) {
    return cycle_at(message->tile_at, message->tile_rise, position);
}

int64_t layout_tile_count(const shoal_layout_t *self, int rank);
/* Of `whole` cut into tiles[d] along each dimension d. All tiles have one shape, so the last may end in padding. */
shoal_shape_t layout_tile_shape(const int64_t *tiles, const shoal_shape_t *whole);
shoal_shape_t layout_shard_shape(const shoal_layout_t *self, const shoal_shape_t *whole);
bool layout_equal(const shoal_layout_t *a, const shoal_layout_t *b, int rank);

/* Sets how much of each of a tile's dimensions is not padding. `extent` is as below. */
void layout_tile_extent(const shoal_layout_t *self, const shoal_shape_t *whole, const shoal_shape_t *extent,
                        int64_t tile, int64_t *out_dims);
/* Copies a tile out of `data`, padding it with zeros, and back in. `extent` is the shape of `data`: `whole`, or less
 * where a bounded dimension is not full. */
void layout_extract(const shoal_layout_t *self, const shoal_shape_t *whole, const shoal_shape_t *extent, int64_t tile,
                    const void *data, void *out_shard);
void layout_insert(const shoal_layout_t *self, const shoal_shape_t *whole, const shoal_shape_t *extent, int64_t tile,
                   const void *shard, void *out_data);
