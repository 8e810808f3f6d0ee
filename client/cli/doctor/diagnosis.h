/* One run of `shoal doctor`: what it measured, and what it makes of that. */
#pragma once

#include "common/base/vec.h"
#include "common/net/control/shell.h"
#include "common/net/keys/keys.h"
#include "common/net/transfer/prober.h"

typedef struct {
    const char *coordinator, *key_folder;
    const char *data_folder; /* or NULL */
    uint64_t wait_ns, time_limit_ns;
    int max_links;
    bool quick;
} diagnosis_options_t;

typedef struct {
    const msg_join_t *identity;
    const char *key;
    const msg_examined_t *process, *folder; /* NULL without an answer */
    /* How far its clock is ahead of the coordinator's, give or take the second. */
    int64_t clock_ahead_ns;
    uint64_t clock_error_ns;
    size_t probes; /* under way */
} checked_worker_t;

/* One direction between two workers, or from this host to a worker. */
typedef struct {
    checked_worker_t *from, *to; /* `from` is NULL for this host */
    bool answered;
    uint64_t round_trip_ns, bytes_per_second; /* 0 if not measured */
    shoal_code_t code;
    const char *error;
} checked_link_t;

typedef enum { FINDING_OK, FINDING_NOTE, FINDING_WARNING, FINDING_ERROR, FINDING_LEVELS } finding_level_t;

typedef struct {
    finding_level_t level;
    const char *topic, *text;
    const char *remedy; /* or NULL */
} finding_t;

typedef struct {
    diagnosis_options_t options;
    arena_t arena;
    keys_t *keys;
    key_role_t role;

    const msg_roster_t *roster; /* NULL if the coordinator gave none */
    uint64_t round_trip_ns;
    int64_t own_clock_ahead_ns;
    VEC(checked_worker_t) workers;
    map_t workers_by_node;
    VEC(checked_link_t) links;
    uint64_t own_mark; /* in options.data_folder, or 0 */
    VEC(finding_t) findings;

    /* While it talks to the cluster. */
    shell_t shell;
    uint64_t session, token, asked_ns;
    size_t awaited;
    shoal_status_t session_error; /* the newest reason that there is no session */
    bool refused, lost;
    transfer_engine_t *transfer_engine;
    prober_t *prober;
    VEC(checked_link_t *) under_way;
} diagnosis_t;

/* inspect.c: measures all that can be reached. Fails only for an address that is not one. */
SHOAL_MUST_USE shoal_status_t diagnosis_inspect(diagnosis_t *self);
/* Handles what comes for up to `timeout_ns`. */
void diagnosis_turn(diagnosis_t *self, uint64_t timeout_ns);

/* probe_links.c */
void diagnosis_probe_links(diagnosis_t *self);
prober_step_t diagnosis_prober_step(diagnosis_t *self);
void diagnosis_on_probed(diagnosis_t *self, const msg_probed_t *result);

/* findings.c */
void diagnosis_find(diagnosis_t *self, finding_level_t level, const char *topic, const char *remedy, const char *format,
                    ...) PRINTF_LIKE(5);
/* Takes `status`. Its hint, if it has one, is the remedy. */
void diagnosis_find_status(diagnosis_t *self, const char *topic, const char *remedy, shoal_status_t status);
size_t diagnosis_count(const diagnosis_t *self, finding_level_t level);

/* The first few of some names, and a count of the rest. A zeroed one is empty. */
typedef struct {
    const char *first[4];
    size_t count;
} name_sample_t;
void names_add(name_sample_t *self, const char *name);
const char *names_text(const name_sample_t *self, arena_t *arena);

/* judge_workers.c, judge_links.c */
void diagnosis_judge_workers(diagnosis_t *self);
void diagnosis_judge_links(diagnosis_t *self);

static inline bool link_works(const checked_link_t *link) {
    return link->answered && link->code == SHOAL_OK;
}

static inline bool link_fails(const checked_link_t *link) {
    return link->answered && link->code != SHOAL_OK && link->code != SHOAL_ABORTED;
}

/* report.c */
void diagnosis_print_text(diagnosis_t *self);
void diagnosis_print_json(const diagnosis_t *self);
