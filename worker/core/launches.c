/* The queue of launches. One runs at a time, in stream order, once its plan is loaded and its inputs are defined.
 *
 * The client sends launches far ahead, so one usually names results that the launch before it has yet to compute. When
 * it arrives it takes its arguments' slots from the store, binds new, empty slots for its results, and frees what it is
 * the last to use. The store thus always shows the state after the newest command, whatever has run:
 *
 *     launch 7: w2 = f(w1), frees w1      holds the slot of w1, and binds an empty one to w2
 *     launch 8: w3 = f(w2), frees w2      holds that empty slot; no id names it any longer
 *
 * Donation needs no more. When launch 8 starts it lets go of its slots, and unless a fetch or a snapshot holds one too,
 * the run has the only reference to the buffer and may overwrite it. */
#include <assert.h>

#include "common/protocol/placement.h"
#include "common/tensor/layout.h"
#include "worker/core/state.h"

struct queued_launch {
    uint64_t sequence, seed, step;
    uint64_t arrived_ns, first_ns; /* when it came, and when only its inputs held it up */
    loaded_plan_t *plan;
    bool scans;
    size_t fiber_count; /* 0 for a prepare */
    size_t argument_count, result_count;
    size_t *positions;
    store_slot_t **arguments, **results; /* [fiber][index] */
    size_t defined;                      /* this many of the arguments are known to be */
};

static void release_slots(store_slot_t **slots, size_t count) {
    for (size_t i = 0; i < count; i++) {
        slot_release(slots[i]);
        slots[i] = NULL;
    }
}

static void launch_free(worker_t *self, queued_launch_t *launch) {
    release_slots(launch->arguments, launch->fiber_count * launch->argument_count);
    release_slots(launch->results, launch->fiber_count * launch->result_count);
    worker_plan_release(self, launch->plan);
    free(launch->positions);
    free(launch->arguments);
    free(launch->results);
    free(launch);
}

void worker_launches_clear(worker_t *self, worker_job_t *job) {
    VEC_EACH (launch, &job->launches)
        launch_free(self, *launch);
    VEC_FREE(&job->launches);
}

static queued_launch_t *enqueue(worker_t *self, worker_job_t *job, uint64_t sequence, digest_t key) {
    loaded_plan_t *plan = worker_plan_acquire(self, key);
    if (!plan) {
        worker_fail(self, job, sequence, status_errorf(SHOAL_INTERNAL, "two programs have almost the same key"));
        return NULL;
    }
    queued_launch_t *launch = NEW(queued_launch_t);
    *launch = (queued_launch_t){.sequence = sequence, .arrived_ns = self->now_ns, .plan = plan};
    VEC_PUSH(&job->launches, launch);
    return launch;
}

void worker_on_prepare(worker_t *self, worker_job_t *job, const msg_prepare_t *prepare) {
    enqueue(self, job, prepare->stamp.sequence, prepare->key);
}

/* Takes one replica's arguments from the store, and binds its results there. */
static void admit(worker_job_t *job, queued_launch_t *launch, const msg_launch_t *message,
                  const msg_execute_t *execute) {
    size_t shard = 0;
    for (size_t i = 0; i < execute->positions.count && i < execute->devices.count; i++) {
        size_t fiber = launch->fiber_count++;
        int64_t device = execute->devices.items[i];
        launch->positions[fiber] = execute->positions.items[i];
        for (size_t a = 0; a < launch->argument_count; a++) {
            int64_t id = message->arguments.items[a];
            if (id < 0 && shard < execute->shards.count)
                id = execute->shards.items[shard++];
            launch->arguments[fiber * launch->argument_count + a] = slot_retain(store_find(&job->store, id, device));
        }
        for (size_t r = 0; r < launch->result_count; r++) {
            store_slot_t *slot = launch->results[fiber * launch->result_count + r] = slot_new();
            store_bind(&job->store, message->results.items[r], device, slot);
        }
    }
}

void worker_on_launch(worker_t *self, worker_job_t *job, const msg_launch_t *message) {
    queued_launch_t *launch = enqueue(self, job, message->stamp.sequence, message->key);
    if (!launch)
        return;
    size_t fibers = 0;
    for (size_t e = 0; e < message->executes.count; e++)
        fibers += message->executes.items[e].positions.count;
    launch->seed = message->seed;
    launch->step = message->step;
    launch->scans = message->scans;
    launch->argument_count = message->arguments.count;
    launch->result_count = message->results.count;
    launch->positions = NEW_ARRAY(size_t, fibers);
    launch->arguments = NEW_ARRAY(store_slot_t *, fibers * launch->argument_count);
    launch->results = NEW_ARRAY(store_slot_t *, fibers * launch->result_count);
    for (size_t e = 0; e < message->executes.count; e++)
        admit(job, launch, message, &message->executes.items[e]);
    for (size_t i = 0; i < message->frees.count; i++)
        store_remove(&job->store, message->frees.items[i]);
}

/* The shape that `slot` of the signature has at `position`: a token where it holds no tile. */
static shoal_shape_t shard_shape(const msg_signature_t *signature, const msg_slot_t *slot, size_t position) {
    const msg_layout_t *layout = &signature->layouts.items[slot->layout];
    if (layout_tile_at(layout, position) < 0)
        return (shoal_shape_t){.dtype = SHOAL_TOKEN};
    shoal_shape_t shape =
        shape_make((shoal_dtype_t)slot->shape.dtype, (int)slot->shape.dims.count, slot->shape.dims.items);
    return layout_tile_shape(layout->tiles.items, &shape);
}

static bool is_passed(const msg_signature_t *signature, const msg_slot_t *slot, size_t position) {
    return slot->kind != SHOAL_KIND_CONSTANT && slot->kind != SHOAL_KIND_SEED && slot->kind != SHOAL_KIND_STEP &&
           layout_tile_at(&signature->layouts.items[slot->layout], position) >= 0;
}

/* libshoal has checked all this, but kernels trust their shapes, and a client need not be libshoal. */
static shoal_status_t check_arguments(const queued_launch_t *launch) {
    const msg_signature_t *signature = launch->plan->signature;
    for (size_t fiber = 0; fiber < launch->fiber_count; fiber++) {
        for (size_t a = 0; a < launch->argument_count; a++) {
            const msg_slot_t *declared = &signature->arguments.items[a];
            const store_slot_t *slot = launch->arguments[fiber * launch->argument_count + a];
            size_t position = launch->positions[fiber];
            if (!is_passed(signature, declared, position))
                continue;
            shoal_shape_t wanted = shard_shape(signature, declared, position);
            if (!slot || !shape_equal(&slot->shape, &wanted))
                return status_errorf(SHOAL_INVALID_ARGUMENT, "argument %zu at position %zu is %s, not %s", a, position,
                                     slot ? shape_label(&slot->shape).text : "missing", shape_label(&wanted).text);
        }
    }
    return NULL;
}

/* The peer at each position. No launch is running, so none still reads the last placement's. */
static const uint32_t *place(const worker_t *self, const worker_job_t *job, loaded_plan_t *plan) {
    const msg_signature_t *signature = plan->signature;
    size_t peer = 0;
    for (size_t at = 0; plan->placement != self->placements && at < signature->replicas * signature->cores; at++) {
        uint64_t device = cycle_at(signature->assignment, signature->assignment_rise, at);
        peer = placement_is_on(job->placement, peer, device) ? peer : placement_peer_of(job->placement, device);
        plan->peer_at[at] = peer;
    }
    plan->placement = self->placements;
    return plan->peer_at;
}

static void start(worker_t *self, worker_job_t *job, queued_launch_t *launch) {
    assert(!self->running && launch->plan->state == PLAN_READY);
    const msg_signature_t *signature = launch->plan->signature;
    worker_task_t *task = self->running =
        worker_start_task(self, TASK_RUN, worker_stamp(job, launch->sequence), launch);
    executor_fiber_t *fibers = ARENA_ARRAY(&task->arena, executor_fiber_t, launch->fiber_count);
    for (size_t s = 0; s < launch->fiber_count; s++) {
        fibers[s] =
            (executor_fiber_t){launch->positions[s], ARENA_ARRAY(&task->arena, blob_t *, launch->argument_count),
                               ARENA_ARRAY(&task->arena, blob_t *, launch->result_count)};
        for (size_t a = 0; a < launch->argument_count; a++)
            if (is_passed(signature, &signature->arguments.items[a], fibers[s].position))
                fibers[s].arguments[a] = blob_retain(launch->arguments[s * launch->argument_count + a]->buffer);
    }
    /* From here the run holds the only reference to whatever was donated. */
    release_slots(launch->arguments, launch->fiber_count * launch->argument_count);
    job->has_step = true;
    job->step = launch->step;
    task->program = launch->plan->program;
    task->scanned = launch->scans ? signature : NULL;
    task->launch = (executor_launch_t){launch->sequence,
                                       launch->seed,
                                       launch->step,
                                       fibers,
                                       launch->fiber_count,
                                       .peer_at = place(self, job, launch->plan),
                                       .placement = self->placements};
    task->result_count = launch->result_count;
    task->cost.queue_ns = launch->first_ns - launch->arrived_ns;
    task->cost.transfer_ns = self->now_ns - launch->first_ns;
    task->launch.trace = task->trace;
    if (task->cost.transfer_ns)
        TRACE_SPAN(task->trace, SPAN_INPUTS, "wait for inputs", launch->first_ns, self->now_ns, .epoch = job->epoch,
                   .sequence = launch->sequence, .step = launch->step + 1);
}

static bool inputs_defined(queued_launch_t *launch) {
    for (; launch->defined < launch->fiber_count * launch->argument_count; launch->defined++)
        if (launch->arguments[launch->defined] && !launch->arguments[launch->defined]->buffer)
            return false;
    return true;
}

void worker_launches_advance(worker_t *self, worker_job_t *job) {
    while (job->launches.count && !self->running) {
        queued_launch_t *launch = job->launches.items[0];
        const loaded_plan_t *plan = launch->plan;
        if (plan->state != PLAN_READY && plan->state != PLAN_FAILED)
            return;
        if (launch->fiber_count && worker_pause_holds(self, job, launch->sequence))
            return;
        if (!launch->first_ns)
            launch->first_ns = MAX(self->now_ns, launch->arrived_ns);
        if (!inputs_defined(launch))
            return;
        VEC_REMOVE(&job->launches, 0, 1);
        if (!launch->fiber_count) {
            WORKER_SEND(self, done, .stamp = worker_stamp(job, launch->sequence),
                        .error_code = shoal_status_code(plan->failure), .error = shoal_status_message(plan->failure));
            launch_free(self, launch);
            continue;
        }
        shoal_status_t status = plan->failure ? status_clone(plan->failure) : check_arguments(launch);
        if (status) {
            worker_fail(self, job, launch->sequence, status);
            launch_free(self, launch);
            return;
        }
        start(self, job, launch);
    }
}

/* The same number at each position that should get the same value; 0 where no other should. */
static uint64_t replica_group_of(const queued_launch_t *launch, size_t result, size_t position) {
    const msg_signature_t *signature = launch->plan->signature;
    const msg_layout_t *layout = &signature->layouts.items[signature->results.items[result].layout];
    int64_t tile = layout_tile_at(layout, position);
    if (tile < 0 || (layout->per_replica && signature->cores == 1))
        return 0;
    uint64_t replica = layout->per_replica ? position / signature->cores : 0;
    wire_INTS terms = signature->results.items[result].term_at;
    uint64_t term = terms.count ? (uint64_t)terms.items[position % terms.count] : 0;
    return hash_mix(hash_mix(hash_mix(launch->sequence) + result) + (replica << 40) + (term << 20) + (uint64_t)tile);
}

static void define_results(const queued_launch_t *launch, const executor_fiber_t *fibers) {
    const msg_signature_t *signature = launch->plan->signature;
    for (size_t s = 0; s < launch->fiber_count; s++) {
        for (size_t r = 0; r < launch->result_count; r++) {
            store_slot_t *slot = launch->results[s * launch->result_count + r];
            slot->buffer = fibers[s].out_results[r];
            slot->shape = shard_shape(signature, &signature->results.items[r], fibers[s].position);
            slot->replica_group = replica_group_of(launch, r, fibers[s].position);
            if (!slot->buffer)
                slot->buffer = blob_wrap("", 0, NULL, NULL);
        }
    }
}

void worker_on_ran(worker_t *self, worker_task_t *task) {
    assert(task == self->running);
    queued_launch_t *launch = task->subject;
    worker_job_t *job = worker_job_of_task(self, task);
    self->running = NULL;
    if (!task->status)
        define_results(launch, task->launch.fibers);
    launch_free(self, launch);
    self->reported.peak_bytes = MAX(self->reported.peak_bytes, task->cost.peak_memory_bytes);
    if (!job)
        return;
    if (!task->status)
        WORKER_SEND(self, done, .stamp = task->stamp, .cost = task->cost);
    else if (task->lost_node)
        worker_fail_link(self, job, task->lost_node, status_clone(task->status));
    else
        worker_fail(self, job, task->stamp.sequence, status_clone(task->status));
}

void worker_launches_check(const worker_t *self, const worker_job_t *job) {
    VEC_EACH (entry, &job->launches) {
        const queued_launch_t *launch = *entry;
        assert(map_get(&self->plans, launch->plan->key.low) == launch->plan && launch->plan->users);
        assert(!self->running || self->running->subject != launch);
        assert(entry == job->launches.items || !launch->defined); /* only the first is looked at */
        for (size_t i = 0; i < launch->defined; i++)
            assert(!launch->arguments[i] || launch->arguments[i]->buffer);
        for (size_t i = 0; i < launch->fiber_count * launch->result_count; i++)
            assert(!launch->results[i]->buffer);
    }
}
