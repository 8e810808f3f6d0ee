/* From a slot's layout over one replica's cores to its layout over all positions. */
#pragma once

#include "coordinator/rewrite/passes.h"

shoal_layout_t rewrite_spread_layout(const rewrite_t *self, const rewrite_slot_t *slot, arena_t *arena);
/* Whether cutting each core's tile along `dimension`, a part for each replica, gives the tiles of a layout. */
bool rewrite_can_cut(const rewrite_t *self, const rewrite_slot_t *slot, int dimension);
