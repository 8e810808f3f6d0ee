/* How the worker's structures must agree between two steps. Launches and transfers check what only they can see. */
#include <assert.h>

#include "worker/core/state.h"

static void check_store(const store_t *store) {
    MAP_EACH (entry, &store->ids) {
        const bindings_t *bindings = entry->value;
        for (size_t i = 0; i < bindings->count; i++) {
            const store_slot_t *slot = bindings->items[i].slot;
            assert(slot->references);
            assert(!i || bindings->items[i - 1].device < bindings->items[i].device);
        }
    }
}

static void check_snapshots(const worker_job_t *job) {
    uint64_t bytes = 0;
    MAP_EACH (entry, &job->snapshot_store) {
        const snapshot_tensor_t *tensor = entry->value;
        assert(entry->key == tensor->digest.low);
        assert(tensor->host->data || !tensor->host->size);
        bytes += tensor->host->size;
    }
    assert(bytes == job->snapshot_bytes);
    assert(job->snapshot.under_way || (!job->snapshot.hashing && !job->snapshot.pinned.ids.count));
    assert(job->snapshot.hashing || !job->snapshot.tasks);
    assert(job->check.tasks || !job->check.reports_held);
    check_store(&job->snapshot.pinned);
}

/* A job that has halted holds nothing but its snapshot store, and waits for nothing. */
static void check_halted(const worker_job_t *job) {
    assert(!job->placement && !job->store.ids.count && !job->launches.count);
    assert(!job->sends.count && !job->receives.count && !job->standbys.count);
    assert(!job->snapshot.under_way && job->pause.phase == PAUSE_NONE && !job->check.tasks);
}

static void check_job(const worker_t *self, const worker_job_t *job) {
    if (job->active)
        assert(self->session && job->placement && job->placement->stamp.epoch == job->epoch);
    else
        check_halted(job);
    check_store(&job->store);
    check_snapshots(job);
    worker_launches_check(self, job);
    worker_transfers_check(job);
}

/* A plan's users are the `launches` that are queued or running, and its own load. One without users can be evicted. */
static void check_plans(const worker_t *self, size_t launches) {
    size_t users = 0, loading = 0, idle = 0;
    MAP_EACH (entry, &self->plans) {
        const loaded_plan_t *plan = entry->value;
        assert(entry->key == plan->key.low);
        assert(plan->users ? !plan->idle.entry : plan->idle.entry == plan && plan->state == PLAN_READY);
        assert((plan->state == PLAN_ASKED) == !plan->signature);
        assert((plan->state == PLAN_FAILED) == (plan->failure != NULL));
        users += plan->users;
        loading += plan->state == PLAN_LOADING;
        idle += !plan->users;
    }
    assert(users == launches + loading);
    for (const lru_link_t *link = self->idle_plans.oldest; link; link = link->newer)
        idle--;
    assert(idle == 0);
}

void worker_check_invariants(const worker_t *self) {
    size_t launches = self->running != NULL;
    MAP_EACH (entry, &self->jobs) {
        const worker_job_t *job = entry->value;
        assert(entry->key == job->id);
        check_job(self, job);
        launches += job->launches.count;
    }
    check_plans(self, launches);
    const worker_job_t *computing = self->computing;
    if (computing)
        assert(map_get(&self->jobs, computing->id) == computing && computing->active &&
               self->communicator_job == computing->id);
    assert(!self->communicator_job || map_get(&self->jobs, self->communicator_job));
    assert(!self->running || self->running->kind == TASK_RUN);
    assert(!self->traces.count || !self->watched_sends_from);
    assert(!self->stopped || (!self->session && !self->jobs.count && !self->traces.count && !self->marks.count));
}
