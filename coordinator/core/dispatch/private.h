/* The state of dispatch.h, and what its files share. Only this folder includes it. */
#pragma once

#include "common/base/lru.h"
#include "coordinator/core/dispatch/dispatch.h"

typedef struct {
    digest_t key;
    digest_t cache_key, alias_key; /* `key` and `plan_key`, each joined with the user. Workers know the second */
    enum { PLAN_NO_SOURCE, PLAN_COMPILING, PLAN_COMPILED } state;
    arena_t arena;
    msg_plan_t plan, workers_plan;
    wire_BYTES sealed;
    digest_t plan_key;
    digest_t user;
    uint64_t asked_session, asked_turn; /* when it was last found compiled */
    node_list_t waiters;                /* jobs */
    size_t users;
    lru_link_t idle;
} cached_plan_t;

/* A command that workers have yet to complete. */
typedef struct {
    size_t awaited;
    cached_plan_t *plan;
    bool is_launch, on_all;
    uint64_t step;
    msg_cost_t cost;
    shoal_status_t failure;
} pending_t;

struct dispatch {
    map_t plans;        /* by cache_key.low */
    map_t plan_aliases; /* those that were rewritten here, by alias_key.low */
    lru_t idle_plans;
    uint64_t plan_bytes, compiling_bytes, compiles, cache_hits;
};

struct dispatch_job {
    uint64_t compiling_bytes; /* its part of the coordinator's */
    uint64_t last_sequence;
    map_t pending;  /* by sequence */
    text_t stalled; /* commands behind one whose plan is not here */
    cached_plan_t *stalled_on;
    struct {
        digest_t key, cache_key;
    } last_plan;
};

/* plans.c */
/* What it counts for in the cache. */
uint64_t plans_size(const cached_plan_t *plan);
void plans_release(coordinator_t *self, cached_plan_t *plan);
/* Finds the plan, or asks the job's client for its source. It is not evicted until released. */
cached_plan_t *plans_acquire(coordinator_t *self, cluster_job_t *job, digest_t key);

/* stream.c */
/* Goes on after the plan that it has stalled on has been compiled. */
void stream_resume(coordinator_t *self, cluster_job_t *job);
