/* The faults of one run of `shoal chaos`: written out by the user, or drawn from a seed. */
#pragma once

#include "common/base/status.h"
#include "common/base/vec.h"

typedef enum {
    FAULT_KILL,
    FAULT_RESTART,
    FAULT_FREEZE,
    FAULT_DRAIN,
    FAULT_PARTITION,
    FAULT_MUTE,
    FAULT_DEAFEN,
    FAULT_DELAY,
    FAULT_GARBLE,
    FAULT_CORRUPT,
    FAULT_FULL_DISK,
    FAULT_SLOW,
    FAULT_FLIP,
    FAULT_KIND_COUNT
} fault_kind_t;

typedef struct {
    const char *name;
    bool hits_coordinator, hits_client; /* as well as workers */
    bool on_network;
    bool destroys; /* a copy of the state */
} fault_traits_t;

/* Other targets are workers, by index. */
enum { TARGET_COORDINATOR = -1, TARGET_CLIENT = -2 };

typedef struct {
    fault_kind_t kind;
    int target;
    uint64_t at_ns, at_step; /* scripted: from the job's start. Seeded: from the fault before */
    uint64_t length_ns;      /* UINT64_MAX: it never ends */
} fault_t;

typedef struct {
    VEC(fault_t) faults;
    bool seeded;
} schedule_t;

typedef struct {
    int seed, count, workers;
    uint64_t interval_ns, heartbeat_ns;
    const char *kinds; /* with commas between; NULL for the default */
} schedule_dice_t;

const fault_traits_t *fault_traits(fault_kind_t kind);
/* Adds KIND:TARGET:WHEN[:LENGTH]. */
SHOAL_MUST_USE shoal_status_t schedule_add(schedule_t *self, const char *text, int workers);
SHOAL_MUST_USE shoal_status_t schedule_draw(schedule_t *self, const schedule_dice_t *dice);
