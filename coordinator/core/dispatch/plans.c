/* The coordinator's bounded cache of plans, by the content hash of their source.
 *
 * Commands and workers name a plan by its own content hash, since another version may rewrite the same source
 * otherwise. A sealed plan that a client hands back is a source whose two content hashes are the same.
 *
 * Each user has entries of their own, here and on the workers. Otherwise a program's key would be enough to read it,
 * constants and all, or to take its place in the cache. */
#include <assert.h>

#include "common/protocol/cycle.h"
#include "coordinator/core/dispatch/private.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/schedule/schedule.h"

/* Stands for a plan's bookkeeping, so that many tiny ones are bounded too. */
#define PLAN_OVERHEAD_BYTES (16 * KIB)
#define LEAST_COMPILE_BYTES MIB

uint64_t plans_size(const cached_plan_t *plan) {
    return plan->state == PLAN_COMPILED ? plan->arena.reserved_bytes + PLAN_OVERHEAD_BYTES : 0;
}

static void evict(coordinator_t *self, cached_plan_t *plan) {
    assert(self->dispatch->plan_bytes >= plans_size(plan));
    self->dispatch->plan_bytes -= plans_size(plan);
    lru_remove(&self->dispatch->idle_plans, &plan->idle);
    map_remove(&self->dispatch->plans, plan->cache_key.low);
    if (map_get(&self->dispatch->plan_aliases, plan->alias_key.low) == plan)
        map_remove(&self->dispatch->plan_aliases, plan->alias_key.low);
    arena_clear(&plan->arena);
    VEC_FREE(&plan->waiters);
    free(plan);
}

void plans_clear(coordinator_t *self) {
    while (self->dispatch->plans.count)
        evict(self, map_next(&self->dispatch->plans, NULL)->value);
    map_free(&self->dispatch->plans);
    map_free(&self->dispatch->plan_aliases);
}

void plans_release(coordinator_t *self, cached_plan_t *plan) {
    assert(!plan || plan->users);
    if (!plan || --plan->users)
        return;
    lru_add(&self->dispatch->idle_plans, &plan->idle, plan);
    if (plan->state != PLAN_COMPILED)
        evict(self, plan);
    while (self->dispatch->plan_bytes > self->options.cache_bytes && lru_oldest(&self->dispatch->idle_plans))
        evict(self, lru_oldest(&self->dispatch->idle_plans));
}

static cached_plan_t *find(const coordinator_t *self, digest_t key) {
    cached_plan_t *plan = map_get(&self->dispatch->plans, key.low);
    return plan ? plan : map_get(&self->dispatch->plan_aliases, key.low);
}

static bool has_key(const cached_plan_t *plan, digest_t key) {
    return digest_equal(plan->cache_key, key) || (plan->state == PLAN_COMPILED && digest_equal(plan->alias_key, key));
}

static digest_t user_of(const cluster_job_t *job) {
    return hash_content(job->user, strlen(job->user));
}

static digest_t key_for_user(digest_t user, digest_t key) {
    const digest_t both[] = {user, key};
    return hash_content(both, sizeof both);
}

static cached_plan_t *acquire(coordinator_t *self, cluster_job_t *job, digest_t key) {
    /* Most launches are of the same program as the last. */
    if (!digest_equal(job->dispatch->last_plan.key, key) || !job->dispatch->last_plan.cache_key.low) {
        job->dispatch->last_plan.key = key;
        job->dispatch->last_plan.cache_key = key_for_user(user_of(job), key);
    }
    digest_t cache_key = job->dispatch->last_plan.cache_key;
    cached_plan_t *plan = find(self, cache_key);
    if (plan && !has_key(plan, cache_key))
        return NULL;
    if (!plan) {
        plan = NEW(cached_plan_t);
        plan->key = key;
        plan->cache_key = cache_key;
        plan->user = user_of(job);
        map_put(&self->dispatch->plans, cache_key.low, plan);
    }
    plan->users++;
    lru_remove(&self->dispatch->idle_plans, &plan->idle);
    return plan;
}

cached_plan_t *plans_acquire(coordinator_t *self, cluster_job_t *job, digest_t key) {
    cached_plan_t *plan = acquire(self, job, key);
    if (plan && plan->state == PLAN_NO_SOURCE)
        TELL(self, job, missing, .key = key);
    return plan;
}

static void refuse(coordinator_t *self, cluster_job_t *job, digest_t key, shoal_status_t status) {
    TELL(self, job, compiled, .key = key, .error_code = shoal_status_code(status),
         .error = shoal_status_message(status));
}

/* Admits the program's memory, which may move the job to more workers, and answers. */
static void answer(coordinator_t *self, cluster_job_t *job, const cached_plan_t *plan) {
    assert(plan->state == PLAN_COMPILED);
    const msg_signature_t *signature = &plan->plan.signature;
    shoal_status_t status = shares_admit(self, job,
                                         (msg_requirement_t){.shared_bytes = signature->shared_bytes,
                                                             .device_bytes = signature->device_bytes,
                                                             .temporary_bytes = signature->temporary_bytes});
    if (status) {
        for (size_t i = 0; i < signature->largest.count; i++)
            status = status_hint(status, "%s%s", i ? "         " : "largest: ", signature->largest.items[i]);
        status = job->open->spec.copies > 1
                     ? status_hint(status, "add workers or memory, shard the model, or set ${copies=1}")
                     : status_hint(status, "add workers or memory, or shard the model");
        refuse(self, job, plan->key, status);
        shoal_status_free(status);
        return;
    }
    if (!digest_equal(plan->key, plan->plan_key))
        TELL(self, job, compiled, .key = plan->key, .signature = *signature, .requirement = jobs_requirement(job),
             .sealed_plan = plan->sealed, .plan_key = plan->plan_key);
}

/* The answer holds the whole plan, so questions that come together get one between them. */
static void answer_once(coordinator_t *self, cluster_job_t *job, cached_plan_t *plan) {
    if (plan->asked_session != job->session || plan->asked_turn != self->turn)
        answer(self, job, plan);
    plan->asked_session = job->session;
    plan->asked_turn = self->turn;
}

static uint64_t compile_weight(const compile_task_t *task) {
    return MAX(task->source ? task->source->size : 0, LEAST_COMPILE_BYTES);
}

/* The job that has filled the queue ends. For any other, only this compile fails. */
static void reject_compile(coordinator_t *self, cluster_job_t *job, digest_t key) {
    shoal_status_t status =
        status_errorf(SHOAL_RESOURCE_EXHAUSTED, "programs that wait for the rewrite are past the limit of %s",
                      label_bytes(MAX_COMPILING_BYTES).text);
    if (job->dispatch->compiling_bytes > MAX_COMPILING_BYTES / 2) {
        jobs_end(self, job, status);
        return;
    }
    refuse(self, job, key, status);
    shoal_status_free(status);
}

static void start_compile(coordinator_t *self, cluster_job_t *job, cached_plan_t *plan, wire_BYTES source) {
    assert(plan->state == PLAN_NO_SOURCE && plan->users);
    compile_task_t *task = NEW(compile_task_t);
    *task = (compile_task_t){.key = plan->key, .cache_key = plan->cache_key, .job = job->id};
    task->status = blob_copy(NULL, source.data, source.size, &task->source);
    self->dispatch->compiling_bytes += compile_weight(task);
    job->dispatch->compiling_bytes += compile_weight(task);
    plan->state = PLAN_COMPILING;
    plan->users++;
    self->dispatch->compiles++;
    VEC_PUSH(&self->effects->list, (coordinator_effect_t){COORDINATOR_DO_COMPILE, .task = task});
}

void plans_on_compile(coordinator_t *self, cluster_job_t *job, const msg_compile_t *compile) {
    cached_plan_t *plan = acquire(self, job, compile->key);
    if (!plan) {
        TELL(self, job, compiled, .key = compile->key, .error_code = SHOAL_INTERNAL,
             .error = "two programs have almost the same key");
        return;
    }
    self->dispatch->cache_hits += plan->state != PLAN_NO_SOURCE;
    bool starts = plan->state == PLAN_NO_SOURCE && compile->source.size;
    /* A job's stream stalls on one plan at most, and cannot go on without it. */
    if (starts && job->dispatch->stalled_on != plan &&
        self->dispatch->compiling_bytes + MAX(compile->source.size, LEAST_COMPILE_BYTES) > MAX_COMPILING_BYTES) {
        plans_release(self, plan);
        reject_compile(self, job, compile->key);
        return;
    }
    if (starts)
        start_compile(self, job, plan, compile->source);
    if (plan->state == PLAN_COMPILED)
        answer_once(self, job, plan);
    else if (plan->state == PLAN_NO_SOURCE)
        TELL(self, job, missing, .key = compile->key);
    else if (!nodes_contain(&plan->waiters, job->id))
        VEC_PUSH(&plan->waiters, job->id);
    plans_release(self, plan);
}

static void tell_waiters(coordinator_t *self, cached_plan_t *plan, const compile_task_t *task) {
    VEC_EACH (id, &plan->waiters) {
        cluster_job_t *job = map_get(&self->jobs_by_id, *id);
        if (!job || !job->session)
            continue;
        if (task->wrong_key && job->id != task->job)
            TELL(self, job, missing, .key = plan->key);
        else if (task->status)
            refuse(self, job, plan->key, task->status);
        else
            answer(self, job, plan);
    }
    VEC_FREE(&plan->waiters);
}

static msg_plan_t shorten_tables(msg_plan_t plan, arena_t *arena) {
    msg_signature_t *signature = &plan.signature;
    msg_layout_t *layouts = arena_copy(arena, signature->layouts.items, signature->layouts.count * sizeof *layouts);
    for (size_t i = 0; i < signature->layouts.count; i++)
        layouts[i].tile_at = cycle_find(layouts[i].tile_at, &layouts[i].tile_rise);
    signature->layouts.items = layouts;
    signature->assignment = cycle_find(signature->assignment, &signature->assignment_rise);
    return plan;
}

void plans_on_compiled(coordinator_t *self, compile_task_t *task) {
    cached_plan_t *plan = map_get(&self->dispatch->plans, task->cache_key.low);
    assert(plan && plan->state == PLAN_COMPILING);
    self->dispatch->compiling_bytes -= compile_weight(task);
    plan->state = task->status ? PLAN_NO_SOURCE : PLAN_COMPILED;
    if (task->status) {
        arena_clear(&task->arena);
    } else {
        plan->arena = task->arena;
        plan->plan = task->plan;
        plan->workers_plan = shorten_tables(task->plan, &plan->arena);
        plan->sealed = task->sealed;
        plan->plan_key = task->plan_key;
        plan->alias_key = key_for_user(plan->user, plan->plan_key);
        if (!digest_equal(plan->key, plan->plan_key))
            map_put(&self->dispatch->plan_aliases, plan->alias_key.low, plan);
        self->dispatch->plan_bytes += plans_size(plan);
    }
    cluster_job_t *sender = map_get(&self->jobs_by_id, task->job);
    if (sender) {
        sender->dispatch->compiling_bytes -= MIN(sender->dispatch->compiling_bytes, compile_weight(task));
        TRACE_SPAN(tracing_spans(sender), SPAN_COMPILE, "rewrite", task->start_ns, self->now_ns,
                   .error = shoal_status_message(task->status));
    }
    tell_waiters(self, plan, task);
    for (size_t i = self->jobs.count; i-- > 0;) {
        cluster_job_t *job = self->jobs.items[i];
        if (job->dispatch->stalled_on != plan)
            continue;
        if (!task->status || (task->wrong_key && job->id != task->job))
            stream_resume(self, job);
        else
            jobs_end(self, job, status_context(status_clone(task->status), "compiling a program again"));
    }
    plans_release(self, plan);
    shoal_status_free(task->status);
    blob_release(task->source);
    free(task);
}

/* A command that is pending holds its plan. If the plan is gone, so is the command that the worker asks for. */
void plans_on_missing(coordinator_t *self, member_t *member, const msg_missing_t *missing) {
    const cached_plan_t *plan = find(self, missing->key);
    if (plan && plan->state == PLAN_COMPILED && has_key(plan, missing->key))
        TELL(self, member, load, .key = missing->key, .plan = plan->workers_plan);
}

uint64_t plans_compiles(const coordinator_t *self) {
    return self->dispatch->compiles;
}

uint64_t plans_cache_hits(const coordinator_t *self) {
    return self->dispatch->cache_hits;
}
