/* The shells of the coordinator and of a worker. The job has the shape of the scale benchmark's: a replicated weight, a
 * state and a row for each device, one small all-reduce, and a number from each device. */
#include <math.h>
#include <stdio.h>

#include "tests/sim/projection/projection.h"

blob_t *tensor_of(size_t elements, uint32_t value) {
    blob_t *tensor = NULL;
    if (blob_new(NULL, elements * sizeof value, &tensor))
        abort();
    memset(tensor->data, 0, tensor->size);
    memcpy(tensor->data, &value, sizeof value);
    return tensor;
}

static void compile(const world_t *self, compile_task_t *task) {
    size_t devices = self->devices;
    int64_t *assignment = ARENA_ARRAY(&task->arena, int64_t, devices), one = 1, elements = ELEMENTS;
    for (size_t device = 0; device < devices; device++)
        assignment[device] = (int64_t)device;
    wire_INTS tile_at = {ARENA_ARRAY(&task->arena, int64_t, devices), devices};
    msg_layout_t layouts[] = {{.per_replica = false, .tiles = {&one, 1}, .tile_at = tile_at},
                              {.per_replica = true, .tiles = {&one, 1}, .tile_at = tile_at}};
    msg_slot_t slots[3];
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        slots[i] = (msg_slot_t){.shape = {.dtype = SHOAL_U32, .dims = {i < 2 ? &elements : &one, 1}}, .layout = i > 0};
    msg_plan_t plan = {.signature = {.replicas = devices,
                                     .cores = 1,
                                     .assignment = {assignment, devices},
                                     .layouts = {layouts, 2},
                                     .arguments = {slots, 3},
                                     .results = {slots, 3}}};
    task->plan = *(msg_plan_t *)message_clone(&task->arena, MSG_plan, &plan);
    task->sealed = (wire_BYTES){"sealed", 6};
    task->plan_key = hash_checksum(task->sealed.data, task->sealed.size);
}

void coordinator_take(world_t *self, const host_input_t *input, const message_t *message) {
    host_t *host = &self->hosts[HOST_COORDINATOR];
    coordinator_event_t event = {COORDINATOR_TICK, self->now_ns, .text = "simulated", .message = message};
    if (input) {
        event.kind = input->kind == INPUT_FRAME    ? COORDINATOR_MESSAGE
                     : input->kind == INPUT_OPENED ? COORDINATOR_OPENED
                     : input->kind == INPUT_CLOSED ? COORDINATOR_CLOSED
                                                   : COORDINATOR_COMPILED;
        event.session = input->session;
        event.role = input->session == self->hosts[HOST_CLIENT].number ? KEY_ROLE_CLIENT : KEY_ROLE_WORKER;
        event.task = input->task;
    }
    coordinator_effects_t effects = {.outbox = &host->outbox};
    coordinator_step(self->coordinator, &event, &effects);
    VEC_EACH (effect, &effects.list) {
        if (effect->kind == COORDINATOR_DO_CLOSE)
            world_fail(effect->text);
        if (effect->kind == COORDINATOR_DO_COMPILE) {
            compile(self, effect->task);
            world_plan(self, 0, (host_input_t){.kind = INPUT_TASK_DONE, .host = host, .task = effect->task});
        }
        free(effect->text);
    }
    VEC_FREE(&effects.list);
}

void worker_create(host_t *host) {
    snprintf(host->name, sizeof host->name, "w%d", (int)host->number);
    host->worker = worker_new(&(worker_options_t){
        .identity =
            {.node = host->number, .name = host->name, .domain = host->name, .kind = "cpu", .fingerprint = "same"},
        .host_memory = true,
        .keep_ns = UINT64_MAX,
        .max_programs = 1});
}

/* The all-reduce goes up a binary tree and down again, once the last worker has computed. */
static void start_run(world_t *self, host_t *host, worker_task_t *task) {
    host->running = task;
    if (task->stamp.epoch < self->reduction.stamp.epoch)
        return;
    if (memcmp(&task->stamp, &self->reduction.stamp, sizeof task->stamp) != 0)
        self->reduction.hosts.count = 0;
    self->reduction.stamp = task->stamp;
    VEC_PUSH(&self->reduction.hosts, host);
    task->cost.compute_ns = (uint64_t)(self->costs.launch_ns * (double)task->launch.fiber_count);
    self->spent[HOST_WORKERS].cpu_ns += (double)task->cost.compute_ns;
    if (self->reduction.hosts.count < self->workers)
        return;
    double hop_ns = self->costs.latency_ns + 2 * self->costs.message_ns;
    uint64_t reduce_ns = (uint64_t)(2 * ceil(log2((double)self->workers)) * hop_ns);
    VEC_EACH (entry, &self->reduction.hosts) {
        if (!(*entry)->running)
            continue;
        (*entry)->running->cost.collective_ns = reduce_ns;
        world_plan(self, task->cost.compute_ns + reduce_ns,
                   (host_input_t){.kind = INPUT_REDUCED, .host = *entry, .session = (*entry)->runs});
    }
}

static uint32_t first_of(const blob_t *tensor) {
    return *(const uint32_t *)tensor->data;
}

/* Takes `status`. The weight counts the steps, and a state sums its rows. */
static void end_run(world_t *self, host_t *host, shoal_status_t status) {
    const executor_launch_t *launch = &host->running->launch;
    for (size_t s = 0; s < launch->fiber_count; s++) {
        blob_t **arguments = launch->fibers[s].arguments, **results = launch->fibers[s].out_results;
        uint32_t state = first_of(arguments[1]) + first_of(arguments[2]);
        if (!status) {
            results[0] =
                s ? blob_retain(launch->fibers[0].out_results[0]) : tensor_of(ELEMENTS, first_of(arguments[0]) + 1);
            results[1] = tensor_of(ELEMENTS, state);
            results[2] = tensor_of(1, state);
        }
        for (size_t a = 0; a < 3; a++)
            blob_release(arguments[a]);
    }
    host->running->status = status;
    world_plan(self, 0, (host_input_t){.kind = INPUT_TASK_DONE, .host = host, .task = host->running});
    host->running = NULL;
    host->runs++;
}

static void perform(world_t *self, host_t *host, const worker_effect_t *effect) {
    worker_task_t *task = effect->task;
    if (effect->kind == WORKER_DO_TASK && task->kind == TASK_RUN) {
        start_run(self, host, task);
    } else if (effect->kind == WORKER_DO_TASK) {
        if (task->checksum)
            task->digest = hash_checksum(task->blob->data, task->blob->size);
        world_plan(self, 0, (host_input_t){.kind = INPUT_TASK_DONE, .host = host, .task = task});
    } else if (effect->kind == WORKER_DO_ABORT && host->running) {
        end_run(self, host, status_errorf(SHOAL_CANCELLED, "aborted"));
    } else if (effect->kind == WORKER_DO_SEND) {
        host_input_t input = {.kind = INPUT_TENSOR,
                              .host = &self->hosts[effect->node - 1],
                              .tensor = {TRANSFER_RECEIVED, effect->stamp.job, effect->stamp.epoch, host->number,
                                         .key = effect->key, .blob = blob_retain(effect->blob)}};
        VEC_PUSH(&host->outgoing, mem_copy(&input, sizeof input));
    } else if (effect->kind == WORKER_DO_EXIT) {
        world_fail("a worker has exited");
    }
}

void worker_take(world_t *self, host_t *host, const host_input_t *input, const message_t *message) {
    if (input && input->kind == INPUT_REDUCED) {
        if (input->session == host->runs)
            end_run(self, host, NULL);
        return;
    }
    worker_event_t event = {WORKER_TICK, self->now_ns, host->number, "10.100.100.100:40000", .message = message};
    if (input) {
        event.kind = input->kind == INPUT_FRAME    ? WORKER_MESSAGE
                     : input->kind == INPUT_OPENED ? WORKER_CONNECTED
                     : input->kind == INPUT_TENSOR ? WORKER_TRANSFER_EVENT
                                                   : WORKER_TASK_DONE;
        event.transfer_event = &input->tensor;
        event.task = input->task;
    }
    worker_effects_t effects = {.outbox = &host->outbox};
    worker_step(host->worker, &event, &effects);
    VEC_EACH (effect, &effects.list) {
        perform(self, host, effect);
        blob_release(effect->blob);
        free(effect->text);
    }
    VEC_FREE(&effects.list);
}
