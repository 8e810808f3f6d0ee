/* A slot's layout: over one replica's cores inside the rewrite, and over all positions outside it. */
#include "coordinator/rewrite/layouts.h"

#include "common/tensor/layout.h"

void rewrite_place_whole(rewrite_t *self, rewrite_slot_t *slot, int64_t core) {
    int64_t *tile_at = ARENA_ARRAY(self->arena, int64_t, self->cores);
    for (size_t at = 0; core != REWRITE_NONE && at < self->cores; at++)
        tile_at[at] = at == (size_t)core ? 0 : REWRITE_NONE;
    slot->layout = (shoal_layout_t){.position_count = self->cores, .tile_at = tile_at};
    for (int d = 0; d < SHOAL_MAX_RANK; d++)
        slot->layout.tiles[d] = 1;
}

shoal_shape_t rewrite_shard_shape(const rewrite_t *self, const rewrite_slot_t *slot) {
    shoal_layout_t layout = slot->layout;
    if (slot->replica_dimension != REWRITE_NONE)
        layout.tiles[slot->replica_dimension] *= (int64_t)self->replicas;
    return layout_shard_shape(&layout, &slot->shape);
}

/* The number of tiles from one to the next along `dimension`. */
static int64_t tile_stride(const shoal_layout_t *layout, int rank, int dimension) {
    int64_t stride = 1;
    for (int d = dimension + 1; d < rank; d++)
        stride *= layout->tiles[d];
    return stride;
}

shoal_layout_t rewrite_spread_layout(const rewrite_t *self, const rewrite_slot_t *slot, arena_t *arena) {
    shoal_layout_t layout = slot->layout;
    int64_t replicas = (int64_t)self->replicas, stride = 0;
    int64_t *tile_at = ARENA_ARRAY(arena, int64_t, self->replicas * self->cores);
    if (slot->replica_dimension != REWRITE_NONE) {
        layout.tiles[slot->replica_dimension] *= replicas;
        stride = tile_stride(&layout, slot->shape.rank, slot->replica_dimension);
    }
    for (int64_t replica = 0; replica < replicas; replica++) {
        for (size_t core = 0; core < self->cores; core++) {
            int64_t tile = replica > 0 && slot->first_replica_only ? REWRITE_NONE : slot->layout.tile_at[core];
            if (stride && tile != REWRITE_NONE)
                tile = (tile / stride * replicas + replica) * stride + tile % stride;
            tile_at[replica * self->cores + core] = tile;
        }
    }
    layout.per_replica = slot->per_replica;
    layout.position_count = self->replicas * self->cores;
    layout.tile_at = tile_at;
    return layout;
}

bool rewrite_can_cut(const rewrite_t *self, const rewrite_slot_t *slot, int dimension) {
    int64_t size = layout_shard_shape(&slot->layout, &slot->shape).dims[dimension];
    return slot->layout.tiles[dimension] == 1 || size % (int64_t)self->replicas == 0;
}

/* Sets the slot's fields from replica 0's part of `whole`, and says whether they give all of it. */
static bool explains(rewrite_t *self, rewrite_slot_t *slot, const shoal_layout_t *whole, int dimension) {
    int64_t replicas = (int64_t)self->replicas;
    int64_t *tile_at = arena_copy(self->arena, whole->tile_at, self->cores * sizeof *tile_at);
    slot->replica_dimension = dimension;
    slot->layout = *whole;
    slot->layout.per_replica = false;
    slot->layout.position_count = self->cores;
    slot->layout.tile_at = tile_at;
    if (dimension != REWRITE_NONE) {
        if (whole->per_replica || whole->tiles[dimension] % replicas)
            return false;
        int64_t stride = tile_stride(whole, slot->shape.rank, dimension);
        slot->layout.tiles[dimension] /= replicas;
        for (size_t core = 0; core < self->cores; core++)
            if (tile_at[core] != REWRITE_NONE)
                tile_at[core] = tile_at[core] / stride / replicas * stride + tile_at[core] % stride;
        if (!rewrite_can_cut(self, slot, dimension))
            return false;
    }
    arena_t scratch = {0};
    shoal_layout_t spread = rewrite_spread_layout(self, slot, &scratch);
    bool same = layout_equal(&spread, whole, slot->shape.rank);
    arena_clear(&scratch);
    return same;
}

static shoal_status_t check_tiles_held(const rewrite_slot_t *slot) {
    int64_t count = layout_tile_count(&slot->layout, slot->shape.rank), tile = 0;
    bool *held = NEW_ARRAY(bool, count);
    for (size_t core = 0; core < slot->layout.position_count; core++)
        if (slot->layout.tile_at[core] != REWRITE_NONE)
            held[slot->layout.tile_at[core]] = true;
    while (tile < count && held[tile])
        tile++;
    free(held);
    return tile == count ? NULL : rewrite_slot_error(slot, "no core holds tile %lld of its layout", (long long)tile);
}

shoal_status_t rewrite_fix_layout(rewrite_t *self, rewrite_slot_t *slot, const msg_layout_t *message) {
    shoal_layout_t whole;
    TRY(status_context(layout_from_message(message, slot->shape.rank, &whole), "%s", rewrite_slot_label(slot).text));
    if (whole.position_count != self->replicas * self->cores)
        return rewrite_slot_error(slot, "its layout has %zu positions, and the program %zu replicas of %zu cores",
                                  whole.position_count, self->replicas, self->cores);
    if (whole.per_replica != slot->per_replica)
        return rewrite_slot_error(slot, "its layout has %s, which does not suit its kind",
                                  whole.per_replica ? "a value for each replica" : "one value for all replicas");
    slot->fixed = true;
    slot->sharding = NULL;
    for (int dimension = REWRITE_NONE; dimension < slot->shape.rank; dimension++)
        if (explains(self, slot, &whole, dimension))
            return check_tiles_held(slot);
    slot->first_replica_only = !slot->per_replica && !slot->is_result;
    if (explains(self, slot, &whole, REWRITE_NONE))
        return check_tiles_held(slot);
    return status_hint(rewrite_slot_error(slot, "its layout differs between replicas in a way that no plan does"),
                       "pass the layout of a program with the same replicas and cores");
}
