/* The coordinator actor: the sockets, threads and clock around its state machine. It decides nothing.
 *
 * Three threads reach the core, each under the shell's lock:
 *
 *   the actor         turns what arrives into events, and ends each batch with a tick
 *   the rewrite       does compile tasks, which can take seconds, and gives each back as an event
 *   the HTTP server   only asks for a description
 *
 * The main thread waits for a signal. */
#include "coordinator/shell/serve.h"

#include <sodium.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/door.h"
#include "common/base/file.h"
#include "common/base/flags.h"
#include "common/base/runner.h"
#include "common/base/signals.h"
#include "common/net/control/shell.h"
#include "common/net/os.h"
#include "coordinator/shell/compile.h"
#include "coordinator/shell/monitor/monitor.h"

#define TICK_NS (100 * NS_PER_MS)

typedef struct {
    const coordinator_config_t *config;
    uint64_t cache_bytes;
    bool checks_invariants;
    runner_t *compiler;
    atomic_bool serving, stopping;
    atomic_ullong turned_ns;

    shell_t shell; /* its lock guards the rest */
    coordinator_t *coordinator;
    coordinator_effects_t effects;
    VEC(coordinator_effect_t) closes; /* done at the next turn, when what was said before them has left */
} actor_t;

static void step(actor_t *self, coordinator_event_t *event) {
    event->now_ns = clock_now_ns();
    coordinator_step(self->coordinator, event, &self->effects);
    if (self->checks_invariants)
        coordinator_check_invariants(self->coordinator);
    VEC_EACH (effect, &self->effects.list) {
        if (effect->kind == COORDINATOR_DO_COMPILE) {
            runner_post(self->compiler, effect->task);
        } else if (effect->kind == COORDINATOR_DO_CLOSE) {
            VEC_PUSH(&self->closes, *effect);
        } else {
            log_about(effect->level, "coordinator", effect->fields, "%s", effect->text);
            free(effect->text);
        }
    }
    self->effects.list.count = 0;
}

static void compile(void *context, void *argument) {
    actor_t *self = context;
    compile_task_t *task = argument;
    if (self->stopping)
        task->status = status_join(task->status, status_errorf(SHOAL_UNAVAILABLE, "the coordinator is stopping"));
    task->start_ns = clock_now_ns();
    compile_run(task, self->config->keys, self->config->cache_folder, self->cache_bytes);
    shell_lock(&self->shell);
    step(self, &(coordinator_event_t){COORDINATOR_COMPILED, .task = task});
    shell_unlock(&self->shell);
}

static void on_link(void *context, const control_event_t *event) {
    const char *cause = shoal_status_message(event->status);
    if (event->kind == CONTROL_OPENED)
        step(context, &(coordinator_event_t){COORDINATOR_OPENED, .session = event->session, .role = event->role,
                                             .is_operator = event->is_operator, .text = event->user});
    else if (event->kind == CONTROL_CLOSED)
        step(context, &(coordinator_event_t){COORDINATOR_CLOSED, .session = event->session, .text = cause,
                                             .revoked = shoal_status_code(event->status) == SHOAL_UNAUTHENTICATED,
                                             .silent = shoal_status_code(event->status) == SHOAL_DEADLINE_EXCEEDED});
    else if (event->kind == CONTROL_HUNG_UP)
        step(context, &(coordinator_event_t){COORDINATOR_HUNG_UP, .session = event->session});
    else if (event->kind == CONTROL_QUIET || event->kind == CONTROL_HEARD)
        step(context, &(coordinator_event_t){COORDINATOR_QUIET, .session = event->session,
                                             .silent = event->kind == CONTROL_QUIET});
    else if (event->kind == CONTROL_WORKER_REVOKED)
        step(context, &(coordinator_event_t){.kind = COORDINATOR_WORKER_REVOKED});
    else
        step(context, &(coordinator_event_t){COORDINATOR_COMPLAINT, .text = cause});
}

static void on_message(void *context, uint64_t session, const message_t *message) {
    step(context, &(coordinator_event_t){COORDINATOR_MESSAGE, .session = session, .message = message,
                                         .wall_ns = message->kind == MSG_roster_query ? clock_wall_ns() : 0});
}

static void on_tick(void *context) {
    step(context, &(coordinator_event_t){.kind = COORDINATOR_TICK});
}

static void close_sessions(actor_t *self) {
    shell_lock(&self->shell);
    VEC_EACH (effect, &self->closes) {
        control_close(self->shell.control, effect->session, effect->text);
        free(effect->text);
    }
    self->closes.count = 0;
    shell_unlock(&self->shell);
}

/* The only command that comes down the pipe is zactor_destroy's $TERM. */
static void actor_main(zsock_t *pipe, void *argument) {
    static const shell_handlers_t handlers = {on_link, on_message, on_tick};
    actor_t *self = argument;
    self->shell.pipe_fd = zsock_fd(pipe);
    zsock_signal(pipe, 0);
    for (bool has_command = true; !has_command || !(zsock_events(pipe) & ZMQ_POLLIN);) {
        has_command = shell_turn(&self->shell, TICK_NS, &handlers, self);
        close_sessions(self);
        self->turned_ns = clock_now_ns();
    }
    shell_close(&self->shell);
}

static const char *why_unhealthy(void *context) {
    actor_t *self = context;
    uint64_t turned_ns = self->turned_ns;
    return turned_ns && clock_now_ns() - turned_ns > MAX_STALL_SECONDS * NS_PER_S ? "stuck" : NULL;
}

static const char *why_unready(void *context) {
    actor_t *self = context;
    return self->stopping ? "stopping" : self->serving ? why_unhealthy(self) : "starting";
}

static const msg_cluster_status_t *describe(void *context, bool history, arena_t *arena) {
    actor_t *self = context;
    shell_lock(&self->shell);
    const msg_cluster_status_t *status = coordinator_describe(self->coordinator, history, arena);
    shell_unlock(&self->shell);
    return status;
}

static void serve_until_signal(actor_t *self, int signals) {
    uint16_t port = control_port(self->shell.control);
    zactor_t *thread = zactor_new(actor_main, self);
    self->serving = true;
    log_line(LOG_LEVEL_INFO, "coordinator", "listening on %s, port %u", self->config->listen, port);
    if (self->config->on_listening)
        self->config->on_listening(self->config->context, port);

    signals_wait(signals, NULL, 0);

    self->stopping = true;
    zactor_destroy(&thread);
}

static shoal_status_t run(actor_t *self, int signals) {
    coordinator_options_t options = {.started_ns = clock_now_ns(),
                                     .checks_addresses = true,
                                     .cache_bytes = self->cache_bytes,
                                     .started_wall_ns = clock_wall_ns()};
    randombytes_buf(&options.entropy, sizeof options.entropy);
    self->coordinator = coordinator_new(&options);
    self->effects.outbox = &self->shell.outbox;
    self->compiler = runner_new("shoal-rewrite", compile, self);
    monitor_t *monitor = NULL;
    shoal_status_t status =
        monitor_new(&self->config->http, &(monitor_subject_t){why_unhealthy, why_unready, describe, self}, &monitor);
    if (!status)
        serve_until_signal(self, signals);
    monitor_destroy(&monitor);
    runner_destroy(&self->compiler);
    shell_lock(&self->shell); /* zactor_destroy has waited for the thread, but in a way that TSan cannot see */
    coordinator_destroy(&self->coordinator);
    VEC_FREE(&self->effects.list);
    VEC_FREE(&self->closes);
    shell_unlock(&self->shell);
    shell_free(&self->shell);
    return status;
}

shoal_status_t coordinator_serve(const coordinator_config_t *config) {
    door_choose(DOOR_SERVER);
    bool checks_invariants = false;
    TRY(flag_set_from_variable(NULL, &(flag_t){"check-invariants", .on = &checks_invariants}));
    if (config->cache_folder)
        TRY(file_make_folders(config->cache_folder, 0700));
    os_raise_file_limit();
    int signals = signals_capture();
    if (signals < 0 || sodium_init() < 0)
        return status_errno(errno, "starting the coordinator");
    actor_t actor = {.config = config,
                     .checks_invariants = checks_invariants,
                     .cache_bytes = config->cache_bytes ? config->cache_bytes : DEFAULT_PLAN_CACHE_BYTES};
    control_t *control = NULL;
    shoal_status_t status = control_listen(config->listen, config->keys, config->heartbeat_timeout_ns, &control);
    if (!status && config->shortcuts)
        control_offer_shortcuts(control);
    if (!status) {
        control_report_quiet(control);
        status = shell_init(&actor.shell, control);
    }
    if (!status)
        status = run(&actor, signals);
    close(signals);
    return status;
}
