/* Chooses between one program for all cores (SPMD) and one for each (MPMD), and gives every slot its layout. */
#include <assert.h>

#include "coordinator/rewrite/mpmd/mpmd.h"
#include "coordinator/rewrite/spmd/spmd.h"

static const spmd_slot_t *spmd_slots(rewrite_t *self, const rewrite_slots_t *slots) {
    spmd_slot_t *converted = ARENA_ARRAY(&self->module->arena, spmd_slot_t, slots->count);
    VEC_EACH (slot, slots)
        converted[slot->index] = (spmd_slot_t){*slot->name ? slot->name : NULL, slot->sharding,
                                               slot->fixed ? &slot->layout : NULL, slot->updates};
    return converted;
}

static void adopt(rewrite_t *self, rewrite_slots_t *slots, const spmd_layout_t *layouts) {
    VEC_EACH (slot, slots) {
        slot->term_at = layouts[slot->index].term_at;
        if (slot->kind == SHOAL_KIND_CONSTANT)
            rewrite_place_whole(self, slot, REWRITE_NONE);
        else if (!slot->fixed)
            slot->layout = layouts[slot->index].layout;
    }
}

static shoal_status_t run_spmd(rewrite_t *self) {
    spmd_options_t options = {.replicas = self->replicas,
                              .cores = self->cores,
                              .arguments = spmd_slots(self, &self->arguments),
                              .results = spmd_slots(self, &self->results),
                              .mesh = self->switches.mesh,
                              .automatic = self->switches.sharding == SHARDING_AUTO,
                              .whole_axes = self->switches.whole_axes,
                              .memory_bytes = self->switches.memory,
                              .observer = self->observer};
    spmd_outcome_t outcome = {0};
    if (self->cores > 1)
        rewrite_keep_host_compute_whole(self);
    TRY(spmd_partition(self->module, &options, self->arena, &outcome));
    adopt(self, &self->arguments, outcome.arguments);
    adopt(self, &self->results, outcome.results);
    for (size_t i = 0; i < outcome.notice_count; i++)
        VEC_PUSH(&self->notices, outcome.notices[i]);
    return NULL;
}

static bool leaves_a_core_out(const rewrite_slot_t *slot) {
    for (size_t core = 0; slot->fixed && core < slot->layout.position_count; core++)
        if (slot->layout.tile_at[core] == REWRITE_NONE)
            return true;
    return false;
}

/* Sets `reason` if it is NULL and one of the slots calls for MPMD. */
static shoal_status_t find_reason(rewrite_t *self, const rewrite_slots_t *slots, const char **reason) {
    VEC_EACH (slot, slots) {
        int64_t core;
        TRY(mpmd_slot_core(self, slot, &core));
        bool unplaced = !self->switches.replicate_by_default && !slot->is_result && !slot->fixed &&
                        slot->kind != SHOAL_KIND_CONSTANT && !mpmd_slot_is_annotated(self, slot);
        if (!*reason && (core != REWRITE_NONE || leaves_a_core_out(slot) || unplaced))
            *reason = arena_printf(self->arena, "%s %s", rewrite_slot_label(slot).text,
                                   unplaced ? "has no sharding, and replicate_by_default is off" : "is on one core");
    }
    return NULL;
}

shoal_status_t rewrite_partition(rewrite_t *self, bool *out_changed) {
    assert(self->module->functions.count == 1 && !self->mpmd);
    const char *reason = self->switches.spmd ? NULL : "spmd is off";
    TRY(find_reason(self, &self->arguments, &reason));
    TRY(find_reason(self, &self->results, &reason));
    if (self->switches.host_core >= self->cores)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "host_core is %llu, and a replica has cores 0 to %zu",
                             (unsigned long long)self->switches.host_core, self->cores - 1);
    *out_changed = true;
    if (!reason || self->cores == 1)
        return run_spmd(self);
    VEC_PUSH(&self->notices, arena_printf(self->arena, "%s, so each core runs its own program (MPMD)", reason));
    if (self->switches.sharding == SHARDING_AUTO)
        VEC_PUSH(&self->notices, "automatic sharding has no effect under MPMD");
    mpmd_placement_t placement;
    TRY(mpmd_place(self, &placement));
    self->mpmd = true;
    return mpmd_split(self, &placement);
}
