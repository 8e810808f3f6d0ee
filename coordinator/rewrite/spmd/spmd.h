/* One program for all the cores of a replica: shardings are read, spread to every value, and turned into per-core ops
 * and collectives. docs/guide/sharding.md is the manual. */
#pragma once

#include "common/stablehlo/ir/ir.h"
#include "coordinator/rewrite/rewrite.h"

#define SPMD_NOT_MAXIMAL (-1)

/* What the job says of one argument or result. */
typedef struct {
    const char *name;             /* for errors; may be NULL */
    const char *sharding;         /* NULL or "": as the program says. An mhlo.sharding string, or the job file's form */
    const shoal_layout_t *layout; /* NULL, or exactly this one, with a position for each core */
    size_t updates;               /* of a result: 1 + the argument whose layout it must have, or 0 */
} spmd_slot_t;

typedef struct {
    size_t replicas, cores;
    const spmd_slot_t *arguments, *results; /* NULL, or one for each of main's */
    const char *mesh;                       /* NULL, or the axes that the slots' shardings name: "data=2, model=4" */
    bool automatic;                         /* `sharding: auto`: chooses for the arguments that have no sharding */
    bool whole_axes;                        /* a slot gets no part of a mesh axis, unless its own sharding has one */
    uint64_t memory_bytes;                  /* the budget of one core; 0: no limit */
    const rewrite_observer_t *observer;     /* may be NULL */
} spmd_options_t;

typedef struct {
    shoal_layout_t layout;  /* with a position for each core, and `per_replica` false */
    const int64_t *term_at; /* NULL, or for each core its term of a sum that is left unreduced */
} spmd_layout_t;

typedef struct {
    spmd_layout_t *arguments, *results; /* one for each of main's */
    const char **notices;
    size_t notice_count;
} spmd_outcome_t;

/* The core that a sharding names if it is maximal, else SPMD_NOT_MAXIMAL. The core is not checked against a count.
 * `attrs` are an argument's, a result's (index 0) or an op's (`index` is the result; 0 for an op without results). */
SHOAL_MUST_USE shoal_status_t spmd_maximal_core(const ir_module_t *module, ir_dict_t attrs, size_t index,
                                                int64_t *out_core);
/* Likewise for a slot's sharding ("core 2", "{maximal device=2}"). Accepts NULL. */
SHOAL_MUST_USE shoal_status_t spmd_text_maximal_core(const char *sharding, int64_t *out_core);

/* Takes the core form with static shapes, and leaves main as what each core runs: it takes and returns one shard for
 * each slot, and has no shardings and none of Shardy's ops. Other attributes stay. The program's own collectives
 * across replicas keep their meaning. Those that are added stay within a replica, have channels that the program does
 * not use, and may give their groups in the compact form of common/stablehlo/ir/groups.h.
 *
 * With one core it only strips annotations. The outcome is in `arena`. */
SHOAL_MUST_USE shoal_status_t spmd_partition(ir_module_t *module, const spmd_options_t *options, arena_t *arena,
                                             spmd_outcome_t *out_outcome);
