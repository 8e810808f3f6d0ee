#include "worker/shell/task_runner.h"

#include <assert.h>
#include <signal.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/runner.h"
#include "common/formats/checkpoint/folder_mark.h"
#include "common/tensor/layout.h"
#include "worker/diagnose/energy.h"
#include "worker/diagnose/scan.h"
#include "worker/shell/save.h"
#include "worker/shell/spans.h"

struct task_runner {
    task_runner_config_t config;
    runner_t *driver, *mover, *checker, *saver;
    runner_t *marker; /* started when the doctor first needs it */
    atomic_bool cancel;

    pthread_mutex_t lock; /* for the fields below, and for changing `communicator` */
    pthread_cond_t changed;
    communicator_t *communicator;
    blob_t *answer;
    size_t tasks_out;

    /* The driver's own. */
    energy_meter_t *meter; /* may be NULL */
    msg_stamp_t running;
    bool is_held;
};

static void connect_communicator(task_runner_t *self, const worker_task_t *task) {
    communicator_t *communicator = NULL;
    if (task->placement && task->placement->peers.count > 1) {
        size_t count = task->placement->peers.count;
        communicator_peer_t *peers = NEW_ARRAY(communicator_peer_t, count);
        for (size_t i = 0; i < count; i++) {
            const msg_peer_t *peer = &task->placement->peers.items[i];
            peers[i] = (communicator_peer_t){peer->node, peer->name, peer->address};
        }
        communicator = communicator_new(self->config.transfer_engine, task->stamp.job, task->stamp.epoch, peers, count,
                                        task->self_index);
        free(peers);
    }
    pthread_mutex_lock(&self->lock);
    communicator_t *old = self->communicator;
    self->communicator = communicator;
    pthread_mutex_unlock(&self->lock);
    communicator_destroy(&old);
}

static shoal_status_t await_answer(task_runner_t *self, blob_t **out_blob) {
    pthread_mutex_lock(&self->lock);
    while (!self->answer && !self->cancel)
        pthread_cond_wait(&self->changed, &self->lock);
    *out_blob = self->answer;
    self->answer = NULL;
    pthread_mutex_unlock(&self->lock);
    self->is_held = false;
    return *out_blob ? NULL : status_errorf(SHOAL_CANCELLED, "the launch was stopped");
}

static shoal_status_t ask_host(task_runner_t *self, const executor_transfer_t *transfer, const blob_t *sent) {
    if (shoal_shape_size(&transfer->shape) > MAX_HOST_TRANSFER_BYTES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%s is past the limit of %s for a transfer with the host",
                             shape_label(&transfer->shape).text, label_bytes(MAX_HOST_TRANSFER_BYTES).text);
    message_t message = {.kind = MSG_host_transfer,
                         .host_transfer = {.stamp = self->running,
                                           .node = self->config.node,
                                           .position = transfer->position,
                                           .channel = transfer->channel,
                                           .occurrence = transfer->occurrence,
                                           .is_receive = !sent,
                                           .shape = shape_to_message(&transfer->shape),
                                           .data = {sent ? sent->data : NULL, sent ? sent->size : 0}}};
    self->config.step(self->config.context, &(worker_event_t){WORKER_HOST_TRANSFER, .message = &message});
    return NULL;
}

static shoal_status_t host_send(void *context, const executor_transfer_t *transfer, blob_t *host) {
    task_runner_t *self = context;
    TRY(ask_host(self, transfer, host));
    blob_t *answer = NULL;
    if (self->is_held)
        TRY(await_answer(self, &answer));
    blob_release(answer);
    return NULL;
}

static shoal_status_t host_receive(void *context, const executor_transfer_t *transfer, blob_t **out_host) {
    TRY(ask_host(context, transfer, NULL));
    blob_t *answer = NULL;
    assert(((task_runner_t *)context)->is_held);
    TRY(await_answer(context, &answer));
    if (answer->size == shoal_shape_size(&transfer->shape)) {
        *out_host = answer;
        return NULL;
    }
    blob_release(answer);
    return status_errorf(SHOAL_INVALID_ARGUMENT, "the host's answer is not %s", shape_label(&transfer->shape).text);
}

/* Returns how long it delayed the launch. */
static uint64_t fault_before_run(task_runner_t *self, const worker_task_t *task) {
    faults_t *faults = self->config.faults;
    if (faults->crash_step >= 0 && (uint64_t)faults->crash_step == task->launch.step)
        raise(SIGKILL);
    uint64_t start_ns = clock_now_ns();
    while (!self->cancel && clock_now_ns() - start_ns < faults->slow_ns)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    return clock_now_ns() - start_ns;
}

/* In an f32 it is the mantissa's highest bit, which no rounding hides. */
static void fault_after_run(faults_t *faults, const worker_task_t *task) {
    blob_t *result = task->status || !task->result_count ? NULL : task->launch.fibers[0].out_results[0];
    if (result && result->data && result->size && atomic_exchange(&faults->flip, false))
        ((uint8_t *)result->data)[MIN(2, result->size - 1)] ^= 0x40;
}

static void run_launch(task_runner_t *self, worker_task_t *task) {
    assert(task->program && !self->is_held);
    device_t *device = self->config.device;
    self->running = task->stamp;
    task->launch.communicator = self->communicator;
    task->launch.host = (executor_host_t){host_send, host_receive, self};
    task->launch.cancel = &self->cancel;
    task->launch.on_step = task->trace ? spans_on_step : NULL;
    task->launch.step_context = task;
    if (self->cancel && self->communicator)
        communicator_abort(self->communicator); /* the abort may have reached the communicator before this one */
    executor_stats_t stats = {0};
    blob_pool_reset_peak(device->budget ? device->budget : device->pool);
    if (self->meter)
        energy_meter_lap(self->meter);
    uint64_t delay_ns = self->config.faults ? fault_before_run(self, task) : 0;
    task->status = executor_run(task->program, &task->launch, &stats);
    stats.compute_ns += delay_ns;
    if (self->config.faults)
        fault_after_run(self->config.faults, task);
    task->cost.energy_uj = self->meter ? energy_meter_lap(self->meter) : 0;
    task->cost.unmetered = !self->meter;
    if (task->status && self->communicator)
        task->lost_node = communicator_lost_node(self->communicator);
    if (task->scanned && !task->status)
        task->status = scan_results(device, task->scanned, &task->launch, &task->cost.has_nan);
    device_report_t report;
    device->vtable->report(device, &report);
    task->cost.compute_ns = stats.compute_ns;
    task->cost.collective_ns = stats.collective_ns;
    task->cost.collective_bytes = stats.sent_bytes;
    task->cost.peak_memory_bytes = report.memory.peak_bytes;
}

static void move_tensor(device_t *device, worker_task_t *task) {
    blob_t *moved = NULL;
    uint64_t start_ns = clock_now_ns();
    if (task->kind == TASK_UPLOAD)
        task->status = device->vtable->upload(device, &task->shape, task->blob, &moved);
    else if (task->blob->data)
        moved = blob_retain(task->blob);
    else
        task->status = device->vtable->download(device, task->blob, &moved);
    if (task->status)
        return;
    blob_release(task->blob);
    task->blob = moved;
    task->cost.transfer_ns = clock_now_ns() - start_ns;
    if (!task->checksum)
        return;
    start_ns = clock_thread_ns();
    task->digest = hash_checksum(moved->data, moved->size);
    task->cost.compute_ns = clock_thread_ns() - start_ns;
}

static void run_task(void *context, void *argument) {
    task_runner_t *self = context;
    worker_task_t *task = argument;
    uint64_t start_ns = trace_now_ns(task->trace);
    switch (task->kind) {
    case TASK_CONNECT: connect_communicator(self, task); break;
    case TASK_LOAD:
        task->status = executor_load(self->config.device, self->config.host, &task->plan, &task->program);
        break;
    case TASK_UNLOAD: executor_unload(&task->program); break;
    case TASK_RUN: run_launch(self, task); break;
    case TASK_UPLOAD:
    case TASK_DOWNLOAD: move_tensor(self->config.device, task); break;
    case TASK_SAVE: task->status = save_run(self->config.data_folder, self->config.faults, task); break;
    case TASK_MARK:
        task->status = folder_mark(self->config.data_folder, task->token, self->config.node, &task->first_node);
        break;
    case TASK_UNMARK: folder_unmark(self->config.data_folder, task->token); break;
    }
    if (task->trace)
        spans_on_task_done(task, start_ns);
    self->config.step(self->config.context, &(worker_event_t){WORKER_TASK_DONE, .task = task});
    pthread_mutex_lock(&self->lock);
    if (--self->tasks_out == 0)
        pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

task_runner_t *task_runner_new(const task_runner_config_t *config) {
    task_runner_t *self = NEW(task_runner_t);
    self->config = *config;
    self->meter = energy_meter_open();
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->driver = runner_new("shoal-device", run_task, self);
    self->mover = runner_new("shoal-mover", run_task, self);
    self->checker = runner_new("shoal-checker", run_task, self);
    self->saver = runner_new("shoal-saver", run_task, self);
    return self;
}

void task_runner_destroy(task_runner_t **self) {
    task_runner_t *task_runner = *self;
    if (!task_runner)
        return;
    pthread_mutex_lock(&task_runner->lock);
    while (task_runner->tasks_out)
        pthread_cond_wait(&task_runner->changed, &task_runner->lock);
    pthread_mutex_unlock(&task_runner->lock);
    runner_destroy(&task_runner->marker);
    runner_destroy(&task_runner->saver);
    runner_destroy(&task_runner->checker);
    runner_destroy(&task_runner->mover);
    runner_destroy(&task_runner->driver);
    communicator_destroy(&task_runner->communicator);
    energy_meter_close(&task_runner->meter);
    blob_release(task_runner->answer);
    pthread_cond_destroy(&task_runner->changed);
    pthread_mutex_destroy(&task_runner->lock);
    free(task_runner);
    *self = NULL;
}

/* A snapshot is seconds of checksums, behind which a step's batch and its loss must not wait. */
static runner_t *runner_for(const task_runner_t *self, const worker_task_t *task) {
    switch (task->kind) {
    case TASK_UPLOAD: return self->mover;
    case TASK_DOWNLOAD: return task->checksum ? self->checker : self->mover;
    case TASK_SAVE: return self->saver;
    default: return self->driver;
    }
}

void task_runner_post(task_runner_t *self, worker_task_t *task, bool wakes) {
    pthread_mutex_lock(&self->lock);
    self->tasks_out++;
    if (task->kind == TASK_RUN) {
        self->cancel = false;
        blob_release(self->answer);
        self->answer = NULL;
    }
    pthread_mutex_unlock(&self->lock);
    if (task->kind == TASK_MARK || task->kind == TASK_UNMARK) {
        self->marker = self->marker ? self->marker : runner_new("shoal-examine", run_task, self);
        runner_post(self->marker, task);
    } else {
        (wakes ? runner_post : runner_add)(runner_for(self, task), task);
    }
}

void task_runner_wake(task_runner_t *self) {
    runner_wake(self->mover);
    runner_wake(self->checker);
    runner_wake(self->saver);
    runner_wake(self->driver);
}

void task_runner_abort(task_runner_t *self) {
    pthread_mutex_lock(&self->lock);
    self->cancel = true;
    if (self->communicator)
        communicator_abort(self->communicator);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void task_runner_hold(task_runner_t *self) {
    assert(runner_is_current(self->driver));
    self->is_held = true;
}

void task_runner_answer(task_runner_t *self, blob_t *blob) {
    pthread_mutex_lock(&self->lock);
    blob_release(self->answer);
    self->answer = blob;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}
