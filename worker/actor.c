#include "worker/actor.h"

#include <sodium.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/wire/shell.h"
#include "worker/lane.h"

#define TICK_NS (100 * NS_PER_MS)

struct worker_actor {
    const worker_config_t *config;
    char name[MAX_NAME_BYTES + 1];
    size_t index;
    device_t *device, *host;
    device_report_t report;
    uint64_t node;
    zactor_t *thread;
    atomic_bool connected, draining;
    atomic_ullong turned_ns; /* 0 while the loop does not run */

    shell_t shell; /* its lock guards the rest */
    worker_t *worker;
    worker_effects_t effects;
    courier_t *courier;
    lane_t *lane;
    faults_t *faults; /* or NULL */
    text_t address;
    bool ended;
    shoal_status_t outcome;
    worker_vitals_t vitals;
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
    case WORKER_DO_TASK: lane_post(self->lane, effect->task); break;
    case WORKER_DO_ABORT: lane_abort(self->lane); break;
    case WORKER_DO_ANSWER: lane_answer(self->lane, blob_retain(effect->blob)); break;
    case WORKER_DO_ADMIT: courier_admit(self->courier, stamp.job, stamp.epoch, self->node, effect->secret); break;
    case WORKER_DO_FORGET:
        courier_forget(self->courier, stamp.job);
        blob_pool_trim(self->device->pool);
        break;
    case WORKER_DO_SEND:
        courier_send(self->courier, stamp.job, stamp.epoch, effect->node, effect->text, effect->key, effect->blob);
        break;
    case WORKER_DO_LOG: log_line(effect->level, self->name, "%s", effect->text); break;
    case WORKER_DO_EXIT: end(self, effect->text ? shoal_status_new(SHOAL_ABORTED, effect->text) : NULL); break;
    }
    blob_release(effect->blob);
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
    perform_all(self);
}

static void count_launch(worker_vitals_t *vitals, const worker_task_t *task) {
    vitals->launches += !task->status;
    vitals->failed_launches += task->status != NULL;
    vitals->compute_ns += task->cost.compute_ns;
    vitals->collective_ns += task->cost.collective_ns;
    vitals->collective_bytes += task->cost.collective_bytes;
}

static void step_from_thread(void *context, worker_event_t *event) {
    worker_actor_t *self = context;
    shell_lock(&self->shell);
    if (event->kind == WORKER_TASK_DONE && event->task->kind == TASK_RUN)
        count_launch(&self->vitals, event->task);
    step(self, event);
    shell_unlock(&self->shell);
}

static void on_courier(void *context, const courier_event_t *event) {
    if (event->kind != COURIER_SENT)
        step_from_thread(context, &(worker_event_t){WORKER_COURIER, .courier = event});
}

/* Splits HOST:PORT, or a HOST alone, whose port is then 0. The host keeps its brackets. */
static unsigned split_address(const char *address, text_t *out_host) {
    const char *colon = strrchr(address, ':'), *bracket = strrchr(address, ']');
    bool bare_ipv6 = !bracket && colon != strchr(address, ':');
    bool has_port = colon && !bare_ipv6 && (!bracket || colon > bracket);
    text_printf(out_host, bare_ipv6 ? "[%.*s]" : "%.*s", (int)(has_port ? (size_t)(colon - address) : strlen(address)),
                address);
    return has_port ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
}

static bool is_wildcard(const char *host) {
    return !*host || strcmp(host, "*") == 0 || strcmp(host, "0.0.0.0") == 0 || strcmp(host, "[::]") == 0;
}

/* `local_host` is our address on the way to the coordinator. */
static shoal_status_t open_tensor_port(worker_actor_t *self, const char *local_host) {
    const worker_config_t *config = self->config;
    text_t listen = {0};
    unsigned port = split_address(config->listen ? config->listen : local_host, &listen);
    const char *advertise = config->advertise ? config->advertise : is_wildcard(listen.data) ? local_host : listen.data;
    unsigned advertised_port = split_address(advertise, &self->address);
    text_printf(&listen, ":%zu", port ? port + self->index : 0);
    courier_config_t courier = {listen.data, self->device->pool, on_courier, self};
    shoal_status_t status = courier_new(&courier, &self->courier);
    text_free(&listen);
    TRY(status);
    text_printf(&self->address, ":%zu", advertised_port ? advertised_port + self->index : courier_port(self->courier));
    self->lane = lane_new(&(lane_config_t){self->device, self->host, self->courier, self->node, step_from_thread, self,
                                           config->data_folder, self->faults});
    return NULL;
}

static void on_opened(worker_actor_t *self, const control_event_t *event) {
    shoal_status_t status = self->courier ? NULL : open_tensor_port(self, event->local_host);
    if (status) {
        end(self, status);
        return;
    }
    log_line(LOG_LEVEL_INFO, self->name, "joined %s with a %s device; tensors on %s", self->config->coordinator,
             self->report.kind, self->address.data);
    step(self, &(worker_event_t){WORKER_CONNECTED, .session = event->session, .address = self->address.data});
}

static void on_link(void *context, const control_event_t *event) {
    worker_actor_t *self = context;
    const char *cause = shoal_status_message(event->status);
    if (event->kind == CONTROL_OPENED) {
        on_opened(self, event);
    } else if (event->kind == CONTROL_CLOSED) {
        log_line(LOG_LEVEL_WARNING, self->name, "lost the coordinator: %s", cause);
        step(self, &(worker_event_t){.kind = WORKER_DISCONNECTED});
    } else if (event->kind == CONTROL_REFUSED) {
        end(self, status_clone(event->status));
    } else {
        log_line(LOG_LEVEL_WARNING, self->name, "%s; trying again", cause);
    }
}

static void on_message(void *context, uint64_t session, const message_t *message) {
    worker_actor_t *self = context;
    (void)session;
    if (self->courier)
        step(self, &(worker_event_t){WORKER_MESSAGE, .message = message});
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
    self->vitals.memory = report.memory;
    atomic_store_explicit(&self->connected, worker_is_connected(self->worker), memory_order_relaxed);
    atomic_store_explicit(&self->draining, worker_is_draining(self->worker), memory_order_relaxed);
    atomic_store_explicit(&self->turned_ns, tick.now_ns, memory_order_relaxed);
}

static void actor_main(zsock_t *pipe, void *argument) {
    static const shell_handlers_t handlers = {on_link, on_message, on_tick};
    worker_actor_t *self = argument;
    zsock_signal(pipe, 0);
    while (!worker_actor_has_ended(self))
        shell_turn(&self->shell, TICK_NS, &handlers, self);
    self->connected = false;
    self->turned_ns = 0;
    shell_close(&self->shell);
    zsock_signal(pipe, 0);
    char *terminate = zstr_recv(pipe);
    zstr_free(&terminate);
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
    self->worker = worker_new(&(worker_options_t){.identity = {self->node, self->name, config->domain,
                                                               .kind = report->kind, .fingerprint = report->fingerprint,
                                                               .memory_limit_bytes = report->memory.limit_bytes},
                                                  .host_memory = device == host,
                                                  .pool = device->pool,
                                                  .keep_ns = config->keep_ns,
                                                  .grace_ns = config->grace_ns,
                                                  .scrub_ns = config->scrub_ns,
                                                  .max_programs = config->max_programs});
    self->effects.outbox = &self->shell.outbox;
    self->thread = zactor_new(actor_main, self);
    *out_actor = self;
    return NULL;
}

shoal_status_t worker_actor_destroy(worker_actor_t **self) {
    worker_actor_t *actor = *self;
    shell_lock(&actor->shell);
    end(actor, NULL);
    shell_unlock(&actor->shell);
    zactor_destroy(&actor->thread);
    shell_lock(&actor->shell);
    worker_stop(actor->worker, &actor->effects);
    perform_all(actor);
    shell_unlock(&actor->shell);
    lane_destroy(&actor->lane);
    faults_close(&actor->faults);
    courier_destroy(&actor->courier);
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

bool worker_actor_has_ended(worker_actor_t *self) {
    shell_lock(&self->shell);
    bool ended = self->ended;
    shell_unlock(&self->shell);
    return ended;
}

void worker_actor_drain(worker_actor_t *self) {
    shell_lock(&self->shell);
    step(self, &(worker_event_t){.kind = WORKER_DRAIN});
    shell_wake(&self->shell);
    shell_unlock(&self->shell);
}

const char *worker_actor_why_unhealthy(worker_actor_t *self) {
    uint64_t turned_ns = self->turned_ns;
    return turned_ns && clock_now_ns() - turned_ns > MAX_STALL_SECONDS * NS_PER_S ? "stuck" : NULL;
}

const char *worker_actor_why_unready(worker_actor_t *self) {
    return self->draining ? "draining" : self->connected ? worker_actor_why_unhealthy(self) : "disconnected";
}

worker_vitals_t worker_actor_vitals(worker_actor_t *self) {
    shell_lock(&self->shell);
    worker_vitals_t vitals = self->vitals;
    shell_unlock(&self->shell);
    vitals.name = self->name;
    vitals.connected = self->connected;
    return vitals;
}
