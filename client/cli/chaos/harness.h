/* The processes of one run of `shoal chaos`, and how each fault is done to them. */
#pragma once

#include <sys/types.h>

#include "client/cli/chaos/relay.h"
#include "client/cli/chaos/rival.h"
#include "client/cli/chaos/schedule.h"
#include "client/shoal.h"
#include "common/base/arena.h"

typedef struct {
    const char *job;               /* a job file, or NULL for `command` */
    char *const *command;          /* ended by NULL */
    const char *const *settings;   /* for the job file */
    shoal_local_options_t workers; /* what each worker is */
    shoal_job_options_t options;   /* those that `shoal chaos` has flags for */
    uint64_t heartbeat_ns;
    uint64_t pace_ns;    /* added to each launch */
    uint64_t peak_bytes; /* what faults measure memory by */
    const char *keys;
    bool quiet;
} harness_config_t;

typedef struct {
    const char *name;
    const char *alias, *domain; /* by which the coordinator knows this life of it, and no other */
    enum { PRESENCE_UNKNOWN, PRESENCE_JOINED, PRESENCE_QUARANTINED } presence;
    uint64_t memory_bytes; /* 0: as the others */
    bool flaps;            /* so its next life is in the same failure domain */
    pid_t pid;             /* 0: it is not running */
    int life;
    bool is_ending; /* it has been told to end */
    int outcome;
    int reservation;
    uint16_t port, public_port, coordinator_port; /* where it listens, where others reach it, and where it dials */
    const char *fault_file;
    relay_impairment_t impairment;
} harness_process_t;

typedef struct {
    const harness_config_t *config;
    const char *folder, *out, *data; /* the last two are in the first */
    arena_t arena;
    char *program;
    relay_t *relay;
    harness_process_t *processes; /* by target */
} harness_t;

/* Starts the coordinator and the workers. `folder` is made. Close the harness whatever the outcome. */
SHOAL_MUST_USE shoal_status_t harness_open(harness_t *self, const harness_config_t *config, const char *folder,
                                           bool with_relay);
void harness_close(harness_t *self);

static inline harness_process_t *harness_process(const harness_t *self, int target) {
    return &self->processes[target - TARGET_FIRST];
}

SHOAL_MUST_USE shoal_status_t harness_start(harness_t *self, int target);
/* Notes the processes that have ended. A server that did so by itself is an error. */
SHOAL_MUST_USE shoal_status_t harness_reap(harness_t *self);
/* NULL for one of an earlier life. */
harness_process_t *harness_find_worker(const harness_t *self, const char *name, const char *domain);

SHOAL_MUST_USE shoal_status_t harness_inflict(harness_t *self, const fault_t *fault);
/* Starts the fault's target, with the memory that the fault gives it. */
SHOAL_MUST_USE shoal_status_t harness_start_small(harness_t *self, const fault_t *fault);
/* Tells the process that the fault started, if any, to end. Only a rival ends `abruptly`. */
void harness_dismiss(harness_t *self, const fault_t *fault, bool abruptly);
/* After that, and not while the process is ending. */
SHOAL_MUST_USE shoal_status_t harness_heal(harness_t *self, const fault_t *fault);
