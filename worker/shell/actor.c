/* The shell around one device's core. It turns what happens into events, and performs the effects that come back.
 *
 * There is no queue of events. Whichever thread has one takes the lock, steps the core, and performs the effects:
 *
 *     the actor's loop      messages, ticks, commands from its pipe  --+
 *     the task runner       a task is done, a host transfer          --+-->  lock, worker_step, perform, unlock
 *     the transfer engine   a tensor has come or left                --+
 *
 * So the device's thread, having ended one launch, finds the next already in its own queue, and a run of short launches
 * wakes nobody. In return no effect may block, and whatever takes time is a task. */
#include "worker/shell/actor.h"

#include <malloc.h>
#include <sodium.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/runner.h"
#include "common/net/address.h"
#include "common/net/control/shell.h"
#include "worker/shell/spans.h"
#include "worker/shell/task_runner.h"

#define PAUSE_FROM_BYTES (256 * MIB) /* a smaller snapshot's pause is much of it a wait for messages */

struct worker_actor {
    const worker_config_t *config;
    char name[MAX_NAME_BYTES + 1];
    size_t index;
    device_t *device, *host;
    device_report_t report;
    uint64_t node;
    zactor_t *thread;
    atomic_bool connected, draining, ended;
    atomic_ullong turned_ns;          /* 0 while the loop does not run */
    atomic_ullong watched_sends_from; /* the core's WORKER_DO_WATCH_SENDS */

    shell_t shell; /* its lock guards the rest */
    worker_t *worker;
    worker_effects_t effects;
    transfer_engine_t *transfer_engine;
    task_runner_t *task_runner;
    runner_t *warmer;
    faults_t *faults; /* or NULL */
    address_t listening, advertised;
    text_t address;
    shoal_status_t outcome;
    worker_metrics_t metrics;
};

/* Takes `outcome`. */
static void end(worker_actor_t *self, shoal_status_t outcome) {
    if (self->ended)
        shoal_status_free(outcome);
    else
        self->outcome = outcome;
    self->ended = true;
    shell_wake(&self->shell);
}

static void perform(worker_actor_t *self, worker_effect_t *effect) {
    msg_stamp_t stamp = effect->stamp;
    switch (effect->kind) {
    case WORKER_DO_TASK: task_runner_post(self->task_runner, effect->task, !self->shell.is_turning); break;
    case WORKER_DO_ABORT: task_runner_abort(self->task_runner); break;
    case WORKER_DO_HOLD: task_runner_hold(self->task_runner); break;
    case WORKER_DO_ANSWER: task_runner_answer(self->task_runner, blob_retain(effect->blob)); break;
    case WORKER_DO_ADMIT:
        transfer_admit(self->transfer_engine, stamp.job, stamp.epoch, self->node, effect->secret);
        break;
    case WORKER_DO_FORGET: transfer_forget(self->transfer_engine, stamp.job); break;
    case WORKER_DO_SEND:
        transfer_send(self->transfer_engine, stamp.job, stamp.epoch, effect->node, effect->text, effect->key,
                      effect->blob);
        break;
    case WORKER_DO_UNSEND: transfer_hang_up(self->transfer_engine, stamp.job, stamp.epoch, effect->node); break;
    case WORKER_DO_WATCH_SENDS: self->watched_sends_from = effect->key; break;
    case WORKER_DO_SEND_SPANS: spans_send(effect, &self->shell.outbox); break;
    case WORKER_DO_TRIM_POOL: blob_pool_trim(self->device->pool); break;
    case WORKER_DO_TRIM_HEAP: malloc_trim(0); break;
    case WORKER_DO_WARM:
        blob_pool_expect(self->device->pool, effect->bytes);
        runner_post(self->warmer, self->device->pool);
        break;
    case WORKER_DO_LOG:
        effect->fields.worker = self->name;
        log_about(effect->level, self->name, effect->fields, "%s", effect->text);
        break;
    case WORKER_DO_EXIT: end(self, effect->text ? shoal_status_new(effect->code, effect->text) : NULL); break;
    }
    blob_release(effect->blob);
    trace_release(effect->trace);
    free(effect->text);
}

static void perform_all(worker_actor_t *self) {
    VEC_EACH (effect, &self->effects.list)
        perform(self, effect);
    self->effects.list.count = 0;
}

static void step(worker_actor_t *self, worker_event_t *event) {
    event->now_ns = clock_now_ns();
    worker_step(self->worker, event, &self->effects);
    if (self->config->checks_invariants)
        worker_check_invariants(self->worker);
    perform_all(self);
}

static void count_launch(worker_metrics_t *metrics, const worker_task_t *task) {
    metrics->launches += !task->status;
    metrics->failed_launches += task->status != NULL;
    metrics->compute_ns += task->cost.compute_ns;
    metrics->collective_ns += task->cost.collective_ns;
    metrics->collective_bytes += task->cost.collective_bytes;
}

static void step_from_thread(void *context, worker_event_t *event) {
    worker_actor_t *self = context;
    shell_lock(&self->shell);
    if (event->kind == WORKER_TASK_DONE && event->task->kind == TASK_RUN)
        count_launch(&self->metrics, event->task);
    step(self, event);
    if (self->effects.may_batch)
        shell_unlock_batching(&self->shell);
    else
        shell_unlock(&self->shell);
}

static void on_transfer_event(void *context, const transfer_event_t *event) {
    worker_actor_t *self = context;
    if (event->kind != TRANSFER_SENT || event->key >= self->watched_sends_from)
        step_from_thread(self, &(worker_event_t){WORKER_TRANSFER_EVENT, .transfer_event = event});
}

/* Each of a process's devices has the next port. */
static shoal_status_t own_address(const worker_actor_t *self, const char *text, address_t *out_address) {
    TRY(address_parse_host(text, out_address));
    if (out_address->port && out_address->port + self->index > UINT16_MAX)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "there is no port %zu above %u for the next device", self->index,
                             out_address->port);
    out_address->port += out_address->port ? self->index : 0;
    return NULL;
}

static shoal_status_t open_tensor_port(worker_actor_t *self, const char *text) {
    TRY(own_address(self, text, &self->listening));
    address_text_t listen = address_format(self->listening.host, self->listening.port);
    return transfer_engine_new(&(transfer_engine_config_t){listen.text, self->device->pool, on_transfer_event, self},
                               &self->transfer_engine);
}

/* This may look a name up, so it comes before there are heartbeats to send. */
static shoal_status_t apply_address_flags(worker_actor_t *self) {
    const worker_config_t *config = self->config;
    if (config->advertise) {
        TRY(status_context(own_address(self, config->advertise, &self->advertised), "--advertise"));
        if (address_is_wildcard(&self->advertised))
            return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "--advertise %s names no host",
                                             label_printable(config->advertise).text),
                               "give the name or address at which peers reach this worker");
    }
    return config->listen ? status_context(open_tensor_port(self, config->listen), "--listen") : NULL;
}

static void warm_pool(void *context, void *pool) {
    (void)context;
    blob_pool_warm(pool);
}

/* `local_host` is our address on the way to the coordinator. */
static shoal_status_t start_serving(worker_actor_t *self, const char *local_host) {
    const worker_config_t *config = self->config;
    if (!self->transfer_engine)
        TRY(open_tensor_port(self, local_host));
    const char *own_host = address_is_wildcard(&self->listening) ? local_host : self->listening.host;
    uint16_t port = self->advertised.port ? self->advertised.port : transfer_port(self->transfer_engine);
    text_puts(&self->address, address_format(config->advertise ? self->advertised.host : own_host, port).text);
    self->task_runner =
        task_runner_new(&(task_runner_config_t){self->device, self->host, self->transfer_engine, self->node,
                                                step_from_thread, self, config->data_folder, self->faults});
    self->warmer = runner_new("shoal-warmer", warm_pool, NULL);
    return NULL;
}

static void on_opened(worker_actor_t *self, const control_event_t *event) {
    shoal_status_t status = self->task_runner ? NULL : start_serving(self, event->local_host);
    if (status) {
        end(self, status);
        return;
    }
    log_worker(LOG_LEVEL_INFO, self->name, "joined %s with a %s device; tensors on %s", self->config->coordinator,
               self->report.kind, self->address.data);
    step(self, &(worker_event_t){WORKER_CONNECTED, .session = event->session, .address = self->address.data,
                                 .cipher = transfer_cipher(self->transfer_engine)});
}

static void on_link(void *context, const control_event_t *event) {
    worker_actor_t *self = context;
    const char *cause = shoal_status_message(event->status);
    if (event->kind == CONTROL_OPENED) {
        on_opened(self, event);
    } else if (event->kind == CONTROL_CLOSED) {
        log_worker(LOG_LEVEL_WARNING, self->name, "lost the coordinator: %s", cause);
        step(self, &(worker_event_t){.kind = WORKER_DISCONNECTED});
    } else if (event->kind == CONTROL_REFUSED) {
        step(self,
             &(worker_event_t){WORKER_REFUSED, .status = event->status, .for_version = control_refused_version(event)});
    } else {
        log_worker(LOG_LEVEL_WARNING, self->name, "%s; trying again", cause);
    }
}

static void on_message(void *context, uint64_t session, const message_t *message) {
    worker_actor_t *self = context;
    if (self->task_runner) /* else it could not start to serve, and has ended */
        step(self, &(worker_event_t){WORKER_MESSAGE, .session = session, .message = message,
                                     .wall_ns = message->kind == MSG_examine ? clock_wall_ns() : 0});
}

static void on_tick(void *context) {
    worker_actor_t *self = context;
    if (self->faults)
        faults_read(self->faults, self->name);
    if (self->faults && self->faults->corrupt) {
        self->faults->corrupt = false;
        step(self, &(worker_event_t){.kind = WORKER_CORRUPT});
    }
    device_report_t report;
    self->device->vtable->report(self->device, &report);
    worker_event_t tick = {WORKER_TICK, .usage = report.memory};
    step(self, &tick);
    self->metrics.memory = report.memory;
    atomic_store_explicit(&self->connected, worker_is_connected(self->worker), memory_order_relaxed);
    atomic_store_explicit(&self->draining, worker_is_draining(self->worker), memory_order_relaxed);
    atomic_store_explicit(&self->turned_ns, tick.now_ns, memory_order_relaxed);
}

/* Waits for a command. True for WORKER_ACTOR_DRAIN; the only other is zactor_destroy's $TERM. */
static bool receive_drain(zsock_t *pipe) {
    char *command = zstr_recv(pipe);
    bool drains = command && streq(command, WORKER_ACTOR_DRAIN);
    zstr_free(&command);
    return drains;
}

static void drain(worker_actor_t *self) {
    shell_lock(&self->shell);
    step(self, &(worker_event_t){.kind = WORKER_DRAIN});
    shell_wake(&self->shell); /* for the tick at which a worker with no state leaves */
    shell_unlock(&self->shell);
}

/* The pipe's descriptor tells only of changes, so each time it does, every command is taken. */
static void actor_main(zsock_t *pipe, void *argument) {
    static const shell_handlers_t handlers = {on_link, on_message, on_tick};
    worker_actor_t *self = argument;
    self->shell.pipe_fd = zsock_fd(pipe);
    zsock_signal(pipe, 0);
    bool is_wanted = true;
    for (bool has_command = true; is_wanted && !self->ended;) {
        if (has_command && (zsock_events(pipe) & ZMQ_POLLIN)) {
            if ((is_wanted = receive_drain(pipe)))
                drain(self);
            continue;
        }
        has_command = shell_turn(&self->shell, WORKER_TICK_NS, &handlers, self);
        if (self->task_runner)
            task_runner_wake(self->task_runner);
    }
    self->connected = false;
    self->turned_ns = 0;
    shell_close(&self->shell);
    if (!is_wanted)
        return;
    /* From this signal on, `self` may be freed. Returning would close the pipe under zactor_destroy. */
    zsock_signal(pipe, 0);
    while (receive_drain(pipe))
        continue;
}

shoal_status_t worker_actor_new(const worker_config_t *config, const char *name, size_t index, device_t *device,
                                device_t *host, worker_actor_t **out_actor) {
    control_t *control = NULL;
    TRY(control_dial(config->coordinator, config->keys, &control));
    worker_actor_t *self = NEW(worker_actor_t);
    *self = (worker_actor_t){.config = config, .index = index, .device = device, .host = host};
    shoal_status_t status = shell_init(&self->shell, control);
    if (!status && (status = faults_open(config->fault_file, &self->faults)))
        shell_free(&self->shell);
    if (status) {
        free(self);
        return status;
    }
    snprintf(self->name, sizeof self->name, "%s", name);
    randombytes_buf(&self->node, sizeof self->node);
    self->node = self->node >> 1 | 1;
    device_report_t *report = &self->report;
    device->vtable->report(device, report);
    self->worker = worker_new(&(worker_options_t){.identity = {.node = self->node,
                                                               .name = self->name,
                                                               .domain = config->domain,
                                                               .kind = report->kind,
                                                               .fingerprint = report->fingerprint,
                                                               .memory_limit_bytes = report->memory.limit_bytes},
                                                  .accelerator = device->is_accelerator,
                                                  .host_memory = device == host,
                                                  .pool = device->pool,
                                                  .data_folder = config->data_folder,
                                                  .keep_ns = config->keep_ns,
                                                  .grace_ns = config->grace_ns,
                                                  .scrub_ns = config->scrub_ns,
                                                  .pause_from_bytes = PAUSE_FROM_BYTES,
                                                  .max_programs = config->max_programs});
    self->effects.outbox = &self->shell.outbox;
    if ((status = apply_address_flags(self)))
        end(self, status);
    self->thread = zactor_new(actor_main, self);
    *out_actor = self;
    return NULL;
}

shoal_status_t worker_actor_destroy(worker_actor_t **self) {
    worker_actor_t *actor = *self;
    zactor_destroy(&actor->thread);
    shell_lock(&actor->shell);
    worker_stop(actor->worker, &actor->effects);
    perform_all(actor);
    shell_unlock(&actor->shell);
    task_runner_destroy(&actor->task_runner);
    runner_destroy(&actor->warmer);
    faults_close(&actor->faults);
    transfer_engine_destroy(&actor->transfer_engine);
    worker_destroy(&actor->worker);
    shell_free(&actor->shell);
    VEC_FREE(&actor->effects.list);
    text_free(&actor->address);
    shoal_status_t outcome = actor->outcome;
    free(actor);
    *self = NULL;
    return outcome;
}

zactor_t *worker_actor_thread(worker_actor_t *self) {
    return self->thread;
}

const char *worker_actor_why_unhealthy(worker_actor_t *self) {
    uint64_t turned_ns = self->turned_ns;
    return turned_ns && clock_now_ns() - turned_ns > MAX_STALL_SECONDS * NS_PER_S ? "stuck" : NULL;
}

const char *worker_actor_why_unready(worker_actor_t *self) {
    return self->draining ? "draining" : self->connected ? worker_actor_why_unhealthy(self) : "disconnected";
}

worker_metrics_t worker_actor_metrics(worker_actor_t *self) {
    shell_lock(&self->shell);
    worker_metrics_t metrics = self->metrics;
    shell_unlock(&self->shell);
    metrics.name = self->name;
    metrics.connected = self->connected;
    return metrics;
}
