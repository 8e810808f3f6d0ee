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
    FAULT_SHRINK,
    FAULT_JOIN,
    FAULT_RIVAL,
    FAULT_FLAP,
    FAULT_SILENCE, /* a burst has none of the kinds from here on, unless they are asked for */
    FAULT_BURST,   /* only drawn: it stands for several faults of other kinds */
    FAULT_FLIP,
    FAULT_KIND_COUNT
} fault_kind_t;

typedef struct {
    const char *name;
    bool hits_coordinator, hits_client; /* as well as workers */
    bool on_network;
    bool destroys;  /* a copy of the state */
    bool arrives;   /* it starts a process, which is dismissed at its end */
    int own_target; /* 0, or the only one that it has */
} fault_traits_t;

/* Other targets are workers, by index. */
enum {
    TARGET_COORDINATOR = -1,
    TARGET_CLIENT = -2,
    TARGET_NEWCOMER = -3,
    TARGET_RIVAL = -4,
    TARGET_FIRST = TARGET_RIVAL
};

typedef struct {
    fault_kind_t kind;
    int target;
    uint64_t at_ns, at_step; /* scripted: from the job's start. Seeded: from the fault before */
    uint64_t length_ns;      /* UINT64_MAX: it never ends */
    unsigned percent;   /* of the most memory that a worker used in the clean run: a small worker's, or a rival's */
    bool ends_abruptly; /* a rival is killed, and leaves its state behind */
    bool is_together;   /* with the fault before */
    bool opens_burst;
} fault_t;

typedef struct {
    VEC(fault_t) faults;
    bool seeded;
} fault_schedule_t;

typedef struct {
    int seed, count, workers;
    uint64_t interval_ns, heartbeat_ns;
    const char *kinds; /* with commas between; NULL for the default */
} draw_options_t;

const fault_traits_t *fault_traits(fault_kind_t kind);
bool fault_destroys_copy(const fault_t *fault);
SHOAL_MUST_USE shoal_status_t fault_read_kind(const char *word, fault_kind_t *out_kind);
/* Adds KIND:TARGET:WHEN[:LENGTH]. */
SHOAL_MUST_USE shoal_status_t schedule_add(fault_schedule_t *self, const char *text, int workers);
SHOAL_MUST_USE shoal_status_t schedule_draw(fault_schedule_t *self, const draw_options_t *options);
