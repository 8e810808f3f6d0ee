/* The shell of a simulated worker, and its device. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/sim/sim.h"
#include "worker/core/state.h"

/* One launch's all-reduce, in one epoch. */
typedef struct {
    uint64_t sum;
    size_t count;
} reduction_t;

static reduction_t *reduction_of(sim_t *sim, const msg_stamp_t *stamp) {
    uint64_t key = hash_checksum(stamp, sizeof *stamp).low;
    if (!map_get(&sim->reductions, key))
        map_put(&sim->reductions, key, NEW(reduction_t));
    return map_get(&sim->reductions, key);
}

static void release_arguments(worker_task_t *task) {
    for (size_t s = 0; s < task->launch.fiber_count; s++)
        for (size_t a = 0; a < 3; a++)
            blob_release(task->launch.fibers[s].arguments[a]);
    task->launch.fiber_count = task->status ? 0 : task->launch.fiber_count;
}

static void give_back(sim_t *sim, sim_worker_t *self, worker_task_t *task) {
    for (size_t i = 0; i < self->tasks.count; i++)
        if (self->tasks.items[i] == task)
            VEC_REMOVE(&self->tasks, i, 1);
    if (task == self->running)
        self->running = NULL;
    sim_worker_step(sim, self, (worker_event_t){WORKER_TASK_DONE, .task = task});
}

/* The bit flips in what the snapshot takes, so that no result is wrong unless that snapshot is let through. */
static void flip_if_due(sim_t *sim, sim_worker_t *self, worker_task_t *task) {
    const worker_job_t *job = self->flips && task->pins ? worker_active_job(self->core, task->stamp) : NULL;
    if (!job || job->placement->peers.count < 2 || !(**(store_slot_t ***)task->subject)->replica_group)
        return;
    blob_t *flipped = tensor_new(sim, task->blob->size / sizeof(uint64_t), random_next(&sim->random));
    blob_release(task->blob);
    task->blob = flipped;
    self->flips = false;
}

static void on_task_over(sim_t *sim, action_t *action) {
    worker_task_t *task = action->task;
    flip_if_due(sim, (sim_worker_t *)action->process, task);
    if (task->checksum)
        task->digest = hash_checksum(task->blob->data, task->blob->size);
    give_back(sim, (sim_worker_t *)action->process, task);
}

static void end_run(sim_t *sim, sim_worker_t *self, shoal_status_t status) {
    self->running->status = status;
    self->run_phase = RUN_OVER;
    release_arguments(self->running);
    sim_after(sim, sim_latency_ns(sim), &self->process, on_task_over)->task = self->running;
}

/* Overwrites `argument` where the device may: a snapshot that shares it would then be wrong. It may be NULL. */
static shoal_status_t write_result(sim_worker_t *self, blob_t *argument, size_t size, uint64_t value,
                                   blob_t **out_result) {
    if (argument && blob_is_unique(argument))
        *out_result = blob_retain(argument);
    else
        TRY(blob_new(self->pool, size, out_result));
    memset((*out_result)->data, 0, size);
    memcpy((*out_result)->data, &value, sizeof value);
    return NULL;
}

static shoal_status_t write_results(sim_worker_t *self, const executor_launch_t *launch, uint64_t sum) {
    for (size_t s = 0; s < launch->fiber_count; s++) {
        blob_t **arguments = launch->fibers[s].arguments, **results = launch->fibers[s].out_results;
        uint64_t state = tensor_value(arguments[1]) + sum + launch->fibers[s].position;
        size_t size = arguments[0]->size;
        if (s)
            results[0] = blob_retain(launch->fibers[0].out_results[0]);
        else
            TRY(write_result(self, arguments[0], size, sum, &results[0]));
        TRY(write_result(self, arguments[1], size, state, &results[1]));
        TRY(write_result(self, NULL, size, hash_mix(state), &results[2]));
    }
    return NULL;
}

static void finish_run(sim_t *sim, sim_worker_t *self, uint64_t sum) {
    const executor_launch_t *launch = &self->running->launch;
    /* One replica fails after the collective, so the others complete and must not commit. */
    if (launch->step & STEP_FAILS && launch->fibers[0].position == 0) {
        end_run(sim, self, status_errorf(SHOAL_OUT_OF_RANGE, "the step fails"));
        return;
    }
    shoal_status_t status = write_results(self, launch, sum);
    for (size_t s = 0; status && s < launch->fiber_count; s++)
        for (size_t r = 0; r < 3; r++)
            blob_release(launch->fibers[s].out_results[r]);
    self->running->cost.compute_ns = sim_below(sim, 30 * NS_PER_MS);
    end_run(sim, self, status);
}

static size_t position_count(const sim_worker_t *self) {
    return ((const int64_t *)self->running->program)[0];
}

static void on_reduced(sim_t *sim, action_t *action) {
    sim_worker_t *self = (sim_worker_t *)action->process;
    if (!self->running || self->run_phase != RUN_REDUCING)
        return;
    const reduction_t *reduction = reduction_of(sim, &self->running->stamp);
    if (reduction->count == position_count(self))
        finish_run(sim, self, reduction->sum);
}

static void ask_host(sim_t *sim, sim_worker_t *self) {
    message_t message = {.kind = MSG_host_transfer,
                         .host_transfer = {.stamp = self->running->stamp,
                                           .node = self->node,
                                           .position = self->running->launch.fibers[self->answers].position,
                                           .is_receive = true,
                                           .wants_answer = true}};
    self->run_phase = RUN_ASKING;
    sim_worker_step(sim, self, (worker_event_t){WORKER_HOST_TRANSFER, .message = &message});
}

static void on_run(sim_t *sim, action_t *action) {
    sim_worker_t *self = (sim_worker_t *)action->process;
    if (!self->running || self->run_phase != RUN_STARTING)
        return;
    const executor_launch_t *launch = &self->running->launch;
    if (launch->step & STEP_ASKS_HOST && self->answers < launch->fiber_count) {
        ask_host(sim, self);
        return;
    }
    reduction_t *reduction = reduction_of(sim, &self->running->stamp);
    for (size_t s = 0; s < launch->fiber_count; s++, reduction->count++) {
        blob_t **arguments = launch->fibers[s].arguments;
        reduction->sum += model_contribution(tensor_value(arguments[0]), tensor_value(arguments[1]),
                                             tensor_value(arguments[2]), self->host_value);
    }
    if (reduction->count > position_count(self))
        sim_fail(sim, "a launch ran twice in one epoch");
    self->run_phase = RUN_REDUCING;
    for (size_t i = 0; reduction->count == position_count(self) && i < sim->worker_count; i++)
        sim_after(sim, sim_latency_ns(sim), &sim->workers[i].process, on_reduced);
}

static void on_ended(sim_t *sim, action_t *action) {
    sim_worker_kill(sim, action->task);
}

static void on_flap(sim_t *sim, action_t *action) {
    sim_worker_t *self = action->task;
    sim_worker_kill(sim, self);
    self->flaps -= self->flaps != 0;
}

static void start_run(sim_t *sim, sim_worker_t *self, worker_task_t *task) {
    const msg_stamp_t *last = &self->last_started;
    if (self->running)
        sim_fail(sim, "worker %s runs two launches at once", self->name);
    if (last->job == task->stamp.job && (task->stamp.epoch < last->epoch ||
                                         (task->stamp.epoch == last->epoch && task->stamp.sequence <= last->sequence)))
        sim_fail(sim, "worker %s starts launches out of order", self->name);
    self->last_started = task->stamp;
    self->running = task;
    self->run_phase = RUN_STARTING;
    self->host_value = self->answers = 0;
    sim_after(sim, sim_latency_ns(sim), &self->process, self->flaps ? on_flap : on_run)->task = self;
}

static void start_task(sim_t *sim, sim_worker_t *self, worker_task_t *task) {
    VEC_PUSH(&self->tasks, task);
    if (task->kind == TASK_LOAD)
        task->program = mem_copy(&task->plan.signature.replicas, sizeof(int64_t));
    if (task->kind == TASK_UNLOAD)
        free(task->program);
    if (!self->process.alive)
        return;
    if (task->kind == TASK_RUN)
        start_run(sim, self, task);
    else
        sim_after(sim, sim_latency_ns(sim), &self->process, on_task_over)->task = task;
}

static void restart(sim_t *sim, action_t *action) {
    sim_worker_start(sim, action->task);
}

static void perform(sim_t *sim, sim_worker_t *self, worker_effects_t *effects) {
    VEC_EACH (effect, &effects->list) {
        msg_stamp_t stamp = {.job = effect->stamp.job, .epoch = effect->stamp.epoch, .sequence = effect->key};
        if (effect->kind == WORKER_DO_TASK) {
            start_task(sim, self, effect->task);
        } else if (effect->kind == WORKER_DO_ABORT && self->running && self->run_phase != RUN_OVER) {
            end_run(sim, self, status_errorf(SHOAL_CANCELLED, "aborted"));
        } else if (effect->kind == WORKER_DO_ANSWER && self->run_phase == RUN_ASKING) {
            self->host_value = tensor_value(effect->blob);
            self->answers++;
            self->run_phase = RUN_STARTING;
            sim_after(sim, 0, &self->process, on_run);
        } else if (effect->kind == WORKER_DO_SEND) {
            network_send_tensor(sim, &self->process, self->node, stamp, effect->node,
                                tensor_new(sim, effect->blob->size / 8, tensor_value(effect->blob)));
        } else if (effect->kind == WORKER_DO_LOG) {
            sim_trace(sim, "worker %s: %s", self->name, effect->text);
        } else if (effect->kind == WORKER_DO_EXIT) {
            sim_trace(sim, "worker %s exits: %s", self->name, effect->text ? effect->text : "drained");
            if (effect->text && !self->got_sigterm && worker_is_draining(self->core) && self->core->jobs.count)
                sim_fail(sim, "worker %s was drained by an operator, and left with state", self->name);
            sim_after(sim, 0, &self->process, on_ended)->task = self;
        }
        blob_release(effect->blob);
        free(effect->text);
    }
    VEC_FREE(&effects->list);
}

void sim_worker_step(sim_t *sim, sim_worker_t *self, worker_event_t event) {
    worker_effects_t effects = {.outbox = &self->process.outbox};
    event.now_ns = sim->now_ns;
    worker_step(self->core, &event, &effects);
    worker_check_invariants(self->core);
    perform(sim, self, &effects);
}

void sim_worker_receive(sim_t *sim, sim_worker_t *self, transfer_event_t event) {
    blob_t *sent = event.blob;
    if (sent) {
        event.blob = NULL;
        event.status = blob_copy(self->pool, sent->data, sent->size, &event.blob);
        event.kind = event.status ? TRANSFER_BROKEN : event.kind;
        blob_release(sent);
    }
    sim_worker_step(sim, self, (worker_event_t){WORKER_TRANSFER_EVENT, .transfer_event = &event});
}

void worker_handle(sim_t *sim, sim_worker_t *self, const session_t *session, const message_t *message) {
    worker_event_t event = {WORKER_TICK, .address = self->name, .message = message};
    if (session) {
        event.kind = message ? WORKER_MESSAGE : session->closed[0] ? WORKER_DISCONNECTED : WORKER_CONNECTED;
        event.session = session->id;
    }
    if (message && (message->kind == MSG_keep || message->kind == MSG_end))
        sim->pruned_epoch = message->keep.stamp.epoch;
    sim_worker_step(sim, self, event);
}

void sim_worker_start(sim_t *sim, sim_worker_t *self) {
    size_t index = self - sim->workers;
    snprintf(self->name, sizeof self->name, "w%d", (int)(index % SIM_WORKERS));
    snprintf(self->domain, sizeof self->domain, "d%d", (int)(index % 3));
    self->process.role = ROLE_WORKER;
    self->node = random_next(&sim->random) >> 1 | 1;
    self->last_started = (msg_stamp_t){};
    self->got_sigterm = false;
    self->core =
        worker_new(&(worker_options_t){.identity = {.node = self->node,
                                                    .name = self->name,
                                                    .domain = self->domain,
                                                    .kind = "cpu",
                                                    .fingerprint = "same",
                                                    .memory_limit_bytes = blob_pool_usage(self->pool).limit_bytes},
                                       .host_memory = sim->elements || sim_below(sim, 2),
                                       .pool = self->pool,
                                       .keep_ns = 3600 * NS_PER_S,
                                       .grace_ns = 2 * NS_PER_S,
                                       .scrub_ns = sim_below(sim, 2) * 50 * NS_PER_MS,
                                       .pause_from_bytes = sim_below(sim, 2) * GIB,
                                       .max_programs = sim_below(sim, 3)});
    sim_trace(sim, "worker %s starts, with a budget of %" PRIu64, self->name, blob_pool_usage(self->pool).limit_bytes);
    process_start(sim, &self->process);
}

/* As a supervisor would, this starts it again. */
void sim_worker_kill(sim_t *sim, sim_worker_t *self) {
    if (!self->process.alive)
        return;
    sim->kills++;
    network_break_all(sim, &self->process);
    worker_effects_t effects = {.outbox = &self->process.outbox};
    worker_stop(self->core, &effects);
    self->process.alive = false;
    perform(sim, self, &effects);
    while (self->tasks.count)
        give_back(sim, self, self->tasks.items[0]);
    worker_destroy(&self->core);
    VEC_FREE(&self->tasks);
    outbox_free(&self->process.outbox);
    if (!self->is_retired)
        sim_after(sim, self->flaps ? 0 : sim_below(sim, 150 * NS_PER_MS), NULL, restart)->task = self;
}

bool sim_worker_has_copy(const sim_worker_t *self, uint64_t job, digest_t digest) {
    const worker_job_t *state = self->process.alive ? map_get(&self->core->jobs, job) : NULL;
    const blob_t *copy = state ? snapshot_store_find(state, digest) : NULL;
    return copy && (!self->damaged || digest_equal(hash_checksum(copy->data, copy->size), digest));
}
