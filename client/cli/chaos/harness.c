#include "client/cli/chaos/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/local/child.h"
#include "client/cli/local/share.h"
#include "client/lib/local.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/file.h"

#define LEAST_PEAK_BYTES (64 * KIB) /* a short run may never be seen to use any */

typedef VEC(const char *) command_line_t;

#define WORD(...) VEC_PUSH(line, arena_printf(&self->arena, __VA_ARGS__))

static void describe_worker(harness_t *self, const harness_process_t *process, command_line_t *line) {
    const shoal_local_options_t *options = &self->config->workers;
    WORD("worker");
    WORD("--name=%s", process->alias);
    WORD("--domain=%s", process->domain);
    WORD("--listen=127.0.0.1:%u", process->port);
    WORD("--advertise=127.0.0.1:%u", process->public_port);
    WORD("--threads=%d", share_threads(options));
    uint64_t memory_bytes = process->memory_bytes ? process->memory_bytes : share_memory_bytes(options);
    if (memory_bytes)
        WORD("--memory=%" PRIu64, memory_bytes);
    WORD("--data-dir=%s", self->data);
    WORD("--fault-file=%s", process->fault_file);
    WORD("--scrub=%.3f", (double)self->config->heartbeat_ns / 2 / NS_PER_S);
    if (options->device)
        WORD("--device=%s", options->device);
    for (const char *const *option = options->device_options; option && *option; option++)
        WORD("--device-option=%s", *option);
}

static void describe_client(harness_t *self, command_line_t *line) {
    const harness_config_t *config = self->config;
    WORD(config->job ? "run" : "exec");
    if (config->options.snapshot_seconds > 0)
        WORD("--snapshot-interval=%.3f", config->options.snapshot_seconds);
    if (config->options.max_workers)
        WORD("--max-workers=%d", config->options.max_workers);
    if (config->options.copies)
        WORD(config->job ? "--set=copies=%d" : "--copies=%d", config->options.copies);
    if (!config->job) {
        WORD("--devices=%d", config->options.devices ? config->options.devices : config->workers.workers);
        return;
    }
    WORD("--out=%s", self->out);
    WORD("--data-dir=%s", self->data);
    if (config->quiet)
        WORD("--quiet");
    for (const char *const *setting = config->settings; setting && *setting; setting++)
        WORD("--set=%s", *setting);
}

static const char *rival_folder(harness_t *self) {
    return arena_printf(&self->arena, "%s/rivals/%d", self->folder, harness_process(self, TARGET_RIVAL)->life);
}

static void describe_rival(harness_t *self, command_line_t *line) {
    WORD("run");
    WORD("%s/job.yaml", rival_folder(self));
    WORD("--out=%s/out", rival_folder(self));
    WORD("--snapshot-interval=100ms"); /* so that even a short visit leaves state */
    WORD("--quiet");
}

static bool is_worker(int target) {
    return target >= 0 || target == TARGET_NEWCOMER;
}

static void describe(harness_t *self, int target, command_line_t *line) {
    const harness_config_t *config = self->config;
    const harness_process_t *process = harness_process(self, target);
    VEC_PUSH(line, self->program);
    if (target == TARGET_COORDINATOR) {
        WORD("coordinator");
        WORD("--listen=127.0.0.1:%u", process->port);
        WORD("--heartbeat-timeout=%.3f", (double)config->heartbeat_ns / NS_PER_S);
    } else {
        if (is_worker(target))
            describe_worker(self, process, line);
        else
            (target == TARGET_CLIENT ? describe_client : describe_rival)(self, line);
        WORD("--coordinator=127.0.0.1:%u", process->coordinator_port);
    }
    WORD("--keys=%s", config->keys);
    if (target == TARGET_CLIENT)
        WORD("--");
    for (char *const *word = config->command; target == TARGET_CLIENT && *word; word++)
        VEC_PUSH(line, *word);
    VEC_PUSH(line, NULL);
}

static const char *pace_order(harness_t *self) {
    return arena_printf(&self->arena, "slow %.6f\n", (double)self->config->pace_ns / NS_PER_S);
}

/* Each life of a worker has a failure domain of its own, or the coordinator would hold every one back as a crash loop.
 * One that flaps is meant to be, so its lives differ by name. */
static shoal_status_t begin_life(harness_t *self, int target) {
    harness_process_t *process = harness_process(self, target);
    const char *numbered =
        arena_printf(&self->arena, "%s.%d", target == TARGET_RIVAL ? RIVAL_NAME : process->name, ++process->life);
    process->alias = process->flaps || target == TARGET_RIVAL ? numbered : process->name;
    process->domain = process->flaps ? process->domain : numbered;
    process->presence = PRESENCE_UNKNOWN;
    if (target == TARGET_RIVAL) /* a job needs about eight times its state */
        return rival_write_job(rival_folder(self), process->alias, self->config->workers.workers,
                               process->memory_bytes / 8);
    const char *orders = self->config->pace_ns ? pace_order(self) : "";
    return is_worker(target) ? file_write(process->fault_file, orders, strlen(orders), 0600) : NULL;
}

shoal_status_t harness_start(harness_t *self, int target) {
    TRY(begin_life(self, target));
    /* A command's output is one of its results. That of `shoal run` has timings. */
    const char *path = target == TARGET_RIVAL    ? arena_printf(&self->arena, "%s/log", rival_folder(self))
                       : target != TARGET_CLIENT ? "/dev/null"
                       : self->config->job       ? arena_printf(&self->arena, "%s/summary.json", self->folder)
                                                 : arena_printf(&self->arena, "%s/stdout", self->out);
    int output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (output < 0)
        return status_errno(errno, "%s", path);
    command_line_t line = {0};
    describe(self, target, &line);
    shoal_status_t status = child_spawn(line.items, output, target == TARGET_RIVAL ? output : STDERR_FILENO, NULL,
                                        &harness_process(self, target)->pid);
    VEC_FREE(&line);
    close(output);
    return status;
}

shoal_status_t harness_start_small(harness_t *self, const fault_t *fault) {
    harness_process_t *process = harness_process(self, fault->target);
    process->memory_bytes = MAX(self->config->peak_bytes, LEAST_PEAK_BYTES) * fault->percent / 100;
    return process->pid ? NULL : harness_start(self, fault->target);
}

static shoal_status_t lay_out(harness_t *self, int target) {
    harness_process_t *process = harness_process(self, target);
    static const char *const names[] = {[-TARGET_COORDINATOR] = "coordinator",
                                        [-TARGET_CLIENT] = "client",
                                        [-TARGET_NEWCOMER] = "newcomer",
                                        [-TARGET_RIVAL] = "job"};
    process->name = target >= 0 ? arena_printf(&self->arena, "w%d", target) : names[-target];
    process->alias = process->domain = "";
    process->fault_file = arena_printf(&self->arena, "%s/%s.faults", self->folder, process->name);
    TRY(relay_reserve_port(&process->reservation, &process->port));
    process->public_port = process->port;
    process->coordinator_port = harness_process(self, TARGET_COORDINATOR)->port;
    if (self->relay && (target >= 0 || target == TARGET_CLIENT))
        TRY(relay_add(self->relay, process->coordinator_port, &process->impairment, true, &process->coordinator_port));
    if (self->relay && target >= 0)
        TRY(relay_add(self->relay, process->port, &process->impairment, false, &process->public_port));
    return NULL;
}

shoal_status_t harness_open(harness_t *self, const harness_config_t *config, const char *folder, bool with_relay) {
    int workers = config->workers.workers;
    *self = (harness_t){config, folder, .relay = with_relay ? relay_new() : NULL};
    self->processes = ARENA_ARRAY(&self->arena, harness_process_t, workers - TARGET_FIRST);
    self->out = arena_printf(&self->arena, "%s/out", folder);
    self->data = arena_printf(&self->arena, "%s/data", folder);
    TRY(local_find_program("shoal", &self->program));
    TRY(file_make_folders(self->out, 0777));
    TRY(file_make_folders(self->data, 0777));
    setenv("SHOAL_OUT", self->out, true);
    for (int target = TARGET_COORDINATOR; target < workers; target++)
        TRY(lay_out(self, target));
    for (int target = TARGET_FIRST; target < TARGET_COORDINATOR; target++)
        TRY(lay_out(self, target));
    if (self->relay)
        relay_start(self->relay);
    for (int target = TARGET_COORDINATOR; target < workers; target++)
        TRY(harness_start(self, target));
    return NULL;
}

/* The whole group, since a command may have children. */
static void send_signal(const harness_process_t *process, int number) {
    if (process->pid && kill(-process->pid, number) != 0)
        kill(process->pid, number);
}

static void kill_now(harness_process_t *process) {
    send_signal(process, SIGKILL);
    if (process->pid)
        waitpid(process->pid, NULL, 0);
    process->pid = 0;
    process->is_ending = false;
}

void harness_close(harness_t *self) {
    for (int target = TARGET_FIRST; target < self->config->workers.workers; target++)
        send_signal(harness_process(self, target), SIGSTOP); /* so that none reports the others' end */
    for (int target = TARGET_FIRST; target < self->config->workers.workers; target++) {
        kill_now(harness_process(self, target));
        if (harness_process(self, target)->port)
            close(harness_process(self, target)->reservation);
    }
    relay_destroy(&self->relay);
    free(self->program);
    arena_clear(&self->arena);
}

shoal_status_t harness_reap(harness_t *self) {
    for (int target = TARGET_FIRST; target < self->config->workers.workers; target++) {
        harness_process_t *process = harness_process(self, target);
        if (!process->pid || waitpid(process->pid, &process->outcome, WNOHANG) <= 0)
            continue;
        /* SIGTERM simply ends a worker that is still starting. */
        bool drained = process->is_ending && (WIFEXITED(process->outcome) || WTERMSIG(process->outcome) == SIGTERM);
        bool expected = target == TARGET_CLIENT || target == TARGET_RIVAL || drained;
        process->pid = 0;
        process->is_ending = false;
        if (!expected)
            return status_errorf(SHOAL_INTERNAL, "%s ended by itself, with %s %d", process->name,
                                 WIFEXITED(process->outcome) ? "status" : "signal",
                                 WIFEXITED(process->outcome) ? WEXITSTATUS(process->outcome)
                                                             : WTERMSIG(process->outcome));
    }
    return NULL;
}

harness_process_t *harness_find_worker(const harness_t *self, const char *name, const char *domain) {
    for (int target = TARGET_FIRST; target < self->config->workers.workers; target++) {
        harness_process_t *process = harness_process(self, target);
        size_t length = strlen(process->alias); /* a worker with several devices is NAME/0, NAME/1.. */
        if (is_worker(target) && strcmp(process->domain, domain) == 0 && strncmp(process->alias, name, length) == 0 &&
            (!name[length] || name[length] == '/'))
            return process;
    }
    return NULL;
}

static void ask_to_end(harness_process_t *process) {
    process->is_ending = process->pid;
    send_signal(process, SIGTERM);
}

static shoal_status_t order(const harness_process_t *process, const char *line) {
    int fd = open(process->fault_file, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return status_errno(errno, "%s", process->fault_file);
    shoal_status_t status = file_write_open(fd, process->fault_file, line, strlen(line));
    close(fd);
    return status;
}

static void set_impairment(harness_process_t *process, bool mute, bool deaf, bool delayed) {
    process->impairment.mute = mute;
    process->impairment.deaf = deaf;
    process->impairment.delayed = delayed;
}

shoal_status_t harness_inflict(harness_t *self, const fault_t *fault) {
    harness_process_t *process = harness_process(self, fault->target);
    switch (fault->kind) {
    case FAULT_KILL:
    case FAULT_RESTART: kill_now(process); break;
    case FAULT_FREEZE:
    case FAULT_SILENCE: send_signal(process, SIGSTOP); break;
    case FAULT_DRAIN:
    case FAULT_SHRINK: ask_to_end(process); break;
    case FAULT_JOIN:
    case FAULT_RIVAL: return harness_start_small(self, fault);
    case FAULT_FLAP:
        kill_now(process);
        process->flaps = true;
        return harness_start(self, fault->target);
    case FAULT_PARTITION: set_impairment(process, true, true, false); break;
    case FAULT_MUTE: set_impairment(process, true, false, false); break;
    case FAULT_DEAFEN: set_impairment(process, false, true, false); break;
    case FAULT_DELAY: set_impairment(process, false, false, true); break;
    case FAULT_GARBLE: process->impairment.garble = true; break;
    case FAULT_CORRUPT: return order(process, "corrupt\n");
    case FAULT_FULL_DISK: return order(process, "full-disk\n");
    case FAULT_SLOW: return order(process, "slow 50ms\n");
    default: return order(process, "flip\n");
    }
    return NULL;
}

void harness_dismiss(harness_t *self, const fault_t *fault, bool abruptly) {
    if (fault->kind == FAULT_RIVAL && abruptly)
        kill_now(harness_process(self, fault->target));
    else if (fault_traits(fault->kind)->arrives)
        ask_to_end(harness_process(self, fault->target));
}

shoal_status_t harness_heal(harness_t *self, const fault_t *fault) {
    harness_process_t *process = harness_process(self, fault->target);
    process->flaps &= fault->kind != FAULT_FLAP;
    process->memory_bytes = fault->kind == FAULT_SHRINK ? 0 : process->memory_bytes;
    if (fault->kind == FAULT_KILL || fault->kind == FAULT_RESTART || fault->kind == FAULT_DRAIN ||
        fault->kind == FAULT_SHRINK)
        return process->pid ? NULL : harness_start(self, fault->target);
    if (fault->kind == FAULT_FULL_DISK || fault->kind == FAULT_SLOW)
        return order(process, fault->kind == FAULT_SLOW ? pace_order(self) : "free-disk\n");
    if (fault->kind == FAULT_FREEZE || fault->kind == FAULT_SILENCE)
        send_signal(process, SIGCONT);
    if (fault_traits(fault->kind)->on_network)
        set_impairment(process, false, false, false);
    return NULL;
}
