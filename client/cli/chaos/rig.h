/* The processes of one run of `shoal chaos`, and how each fault is done to them. */
#pragma once

#include <sys/types.h>

#include "client/cli/chaos/relay.h"
#include "client/cli/chaos/schedule.h"
#include "client/shoal.h"
#include "common/base/arena.h"

typedef struct {
    const char *job;               /* a job file, or NULL for `command` */
    char *const *command;          /* ended by NULL */
    const char *const *settings;   /* for the job file */
    shoal_local_options_t workers; /* what each worker is */
    int devices, copies, max_workers;
    uint64_t heartbeat_ns, snapshot_ns;
    const char *keys;
    bool quiet;
} rig_config_t;

typedef struct {
    const char *name;
    pid_t pid; /* 0: it is not running */
    int life;
    bool doomed; /* it has been told to end */
    int outcome;
    int reservation;
    uint16_t port, public_port, coordinator_port; /* where it listens, where others reach it, and where it dials */
    const char *fault_file;
    relay_weather_t weather;
} rig_process_t;

typedef struct {
    const rig_config_t *config;
    const char *folder, *out, *data; /* the last two are in the first */
    arena_t arena;
    char *program;
    relay_t *relay;
    rig_process_t *processes; /* the client, the coordinator, then the workers */
} rig_t;

/* Starts all but the client. `folder` is made. Close the rig whatever the outcome. */
SHOAL_MUST_USE shoal_status_t rig_open(rig_t *self, const rig_config_t *config, const char *folder, bool with_relay);
void rig_close(rig_t *self);

static inline rig_process_t *rig_process(const rig_t *self, int target) {
    return &self->processes[target - TARGET_CLIENT];
}

SHOAL_MUST_USE shoal_status_t rig_start(rig_t *self, int target);
/* Notes the processes that have ended. A server that did so by itself is an error. */
SHOAL_MUST_USE shoal_status_t rig_reap(rig_t *self);
/* A worker's failure domain names its life too, which tells it from the one that it replaces. */
bool rig_is_alive(const rig_t *self, const char *domain);

SHOAL_MUST_USE shoal_status_t rig_inflict(rig_t *self, const fault_t *fault);
/* Not while the process is doomed. */
SHOAL_MUST_USE shoal_status_t rig_heal(rig_t *self, const fault_t *fault);
