/* The worker's bounded cache of loaded plans. A launch names its plan by key, and the first that needs one asks for it:
 *
 *     ASKED  --`load`-->  LOADING  --TASK_LOAD is done-->  READY or FAILED
 *
 * So the coordinator need not know what a worker has, and the worker may evict any plan that no launch is using. */
#include <assert.h>

#include "worker/core/state.h"

static void evict(worker_t *self, loaded_plan_t *plan) {
    assert(!plan->users);
    if (plan->program)
        worker_start_task(self, TASK_UNLOAD, (msg_stamp_t){}, NULL)->program = plan->program;
    map_remove(&self->plans, plan->key.low);
    lru_remove(&self->idle_plans, &plan->idle);
    shoal_status_free(plan->failure);
    arena_clear(&plan->arena);
    free(plan);
}

void worker_plans_evict(worker_t *self, size_t keep) {
    while (self->plans.count > keep && lru_oldest(&self->idle_plans))
        evict(self, lru_oldest(&self->idle_plans));
}

loaded_plan_t *worker_plan_acquire(worker_t *self, digest_t key) {
    loaded_plan_t *plan = map_get(&self->plans, key.low);
    if (plan && !digest_equal(plan->key, key))
        return NULL;
    if (!plan) {
        plan = NEW(loaded_plan_t);
        plan->key = key;
        map_put(&self->plans, key.low, plan);
        WORKER_SEND(self, missing, .key = key);
    }
    plan->users++;
    lru_remove(&self->idle_plans, &plan->idle);
    return plan;
}

void worker_plan_release(worker_t *self, loaded_plan_t *plan) {
    assert(plan->users);
    if (--plan->users)
        return;
    lru_add(&self->idle_plans, &plan->idle, plan);
    /* A request may have died with its session, and a failure may have been for lack of memory. */
    if (plan->state != PLAN_READY || self->stopped)
        evict(self, plan);
    worker_plans_evict(self, self->options.max_programs);
}

void worker_on_load(worker_t *self, const msg_load_t *load) {
    loaded_plan_t *plan = map_get(&self->plans, load->key.low);
    if (!plan || plan->state != PLAN_ASKED || !digest_equal(plan->key, load->key))
        return;
    plan->state = PLAN_LOADING;
    plan->users++;
    plan->signature = message_clone(&plan->arena, MSG_signature, &load->plan.signature);
    plan->peer_at = ARENA_ARRAY(&plan->arena, uint32_t, plan->signature->replicas * plan->signature->cores);
    msg_stamp_t stamp = self->computing ? worker_stamp(self->computing, 0) : (msg_stamp_t){};
    worker_task_t *task = worker_start_task(self, TASK_LOAD, stamp, plan);
    wire_BYTES module = load->plan.module;
    task->plan = (msg_plan_t){.signature = *plan->signature,
                              .module = {arena_copy(&task->arena, module.data, module.size), module.size}};
}

void worker_on_loaded(worker_t *self, worker_task_t *task) {
    loaded_plan_t *plan = task->subject;
    assert(plan->state == PLAN_LOADING);
    plan->state = task->status ? PLAN_FAILED : PLAN_READY;
    plan->failure = status_clone(task->status);
    plan->program = task->program;
    worker_plan_release(self, plan);
}
