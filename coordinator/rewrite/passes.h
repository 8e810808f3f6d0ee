/* What the passes of the rewrite share, and the passes, in their order. */
#pragma once

#include "common/base/text.h"
#include "common/stablehlo/ir/build.h"
#include "coordinator/rewrite/rewrite.h"
#include "coordinator/rewrite/switches.h"

#define REWRITE_NONE (-1)

/* One argument or result. */
typedef struct {
    bool is_result;
    size_t index;
    const char *name; /* never NULL */
    shoal_kind_t kind;
    shoal_shape_t shape; /* one replica's whole value; a bounded dimension has its bound */
    size_t updates;      /* of a result: 1 + the argument whose next value it is, or 0 */
    bool mirrored, may_diverge, fast_memory;
    const char *sharding; /* NULL: as the program says */
    wire_BYTES constant;
    int64_t *sizes; /* NULL, or per dimension: the slot with its true size, or REWRITE_NONE */

    /* The layout is over one replica's cores. The other fields say how the replicas differ. */
    bool per_replica;
    bool fixed; /* the caller chose all of this; else the partitioner sets `layout` */
    shoal_layout_t layout;
    const int64_t *term_at; /* as in shoal_slot_t */
    int replica_dimension;  /* along which each core's tile is cut again, a part for each replica; or REWRITE_NONE */
    bool first_replica_only;
    bool in_parts; /* as in shoal_slot_t */
    bool diverges; /* a result that must be one value, and that replicas may compute differently */
} rewrite_slot_t;

typedef VEC(rewrite_slot_t) rewrite_slots_t;

typedef struct {
    const msg_source_t *source;
    const rewrite_observer_t *observer;
    arena_t *arena;
    switches_t switches;
    ir_module_t *module;
    size_t replicas, cores;
    wire_INTS assignment;
    rewrite_slots_t arguments, results;
    map_t own_channels; /* of the collectives that the program came with */
    bool mpmd;          /* the module has a function for each core, in order, or will have */
    VEC(const char *) notices;
} rewrite_t;

/* Until the program is partitioned, the only function. */
static inline ir_function_t *rewrite_main(const rewrite_t *self) {
    return self->module->functions.items[0];
}

/* `argument "w"`, or `result 2` for one without a name. */
label_t rewrite_slot_label(const rewrite_slot_t *slot);
SHOAL_MUST_USE shoal_status_t rewrite_slot_error(const rewrite_slot_t *slot, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((returns_nonnull));
/* Appends a slot of SHOAL_KIND_SIZE for a dimension of slot `owner`. */
void rewrite_add_size_slot(rewrite_t *self, rewrite_slots_t *slots, size_t owner, int dimension);
/* The shape of what one position holds. */
shoal_shape_t rewrite_shard_shape(const rewrite_t *self, const rewrite_slot_t *slot);
/* Gives the slot one tile, on `core`, or on every core for REWRITE_NONE. */
void rewrite_place_whole(rewrite_t *self, rewrite_slot_t *slot, int64_t core);

/* Puts the program in the core form, refined by the shapes that the source gives. */
SHOAL_MUST_USE shoal_status_t rewrite_normalize(rewrite_t *self);
/* Checks what the source says of the arguments and results against the program. */
SHOAL_MUST_USE shoal_status_t rewrite_read_slots(rewrite_t *self);
/* Splits a layout over all positions into the slot's fields. */
SHOAL_MUST_USE shoal_status_t rewrite_fix_layout(rewrite_t *self, rewrite_slot_t *slot, const msg_layout_t *message);

/* The passes. Each says whether it changed the module. */
SHOAL_MUST_USE shoal_status_t rewrite_replicate(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_pad(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_find_divergence(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_partition(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_place_host_compute(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_broadcast(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_shard_updates(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_bucket(rewrite_t *self, bool *out_changed);
SHOAL_MUST_USE shoal_status_t rewrite_annotate(rewrite_t *self, bool *out_changed);

/* Before the SPMD partitioner: makes it leave the ops that are marked for the host whole. */
void rewrite_keep_host_compute_whole(rewrite_t *self);

void rewrite_make_signature(rewrite_t *self, msg_signature_t *out_signature);
