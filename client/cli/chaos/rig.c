#include "client/cli/chaos/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/child.h"
#include "client/cli/share.h"
#include "client/local.h"
#include "common/base/clock.h"
#include "common/base/file.h"

typedef VEC(const char *) line_t;

#define WORD(...) VEC_PUSH(line, arena_printf(&self->arena, __VA_ARGS__))

static void describe_worker(rig_t *self, const rig_process_t *process, line_t *line) {
    const shoal_local_options_t *options = &self->config->workers;
    WORD("worker");
    WORD("--name=%s", process->name);
    WORD("--domain=%s.%d", process->name, process->life);
    WORD("--listen=127.0.0.1:%u", process->port);
    WORD("--advertise=127.0.0.1:%u", process->public_port);
    WORD("--threads=%d", share_threads(options));
    uint64_t memory_bytes = share_memory_bytes(options);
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

static void describe_client(rig_t *self, line_t *line) {
    const rig_config_t *config = self->config;
    WORD(config->job ? "run" : "exec");
    if (config->snapshot_ns)
        WORD("--snapshot-interval=%.3f", (double)config->snapshot_ns / NS_PER_S);
    if (config->max_workers)
        WORD("--max-workers=%d", config->max_workers);
    if (config->copies)
        WORD(config->job ? "--set=copies=%d" : "--copies=%d", config->copies);
    if (!config->job) {
        WORD("--devices=%d", config->devices ? config->devices : config->workers.workers);
        return;
    }
    WORD("--out=%s", self->out);
    WORD("--data-dir=%s", self->data);
    if (config->quiet)
        WORD("--quiet");
    for (const char *const *setting = config->settings; setting && *setting; setting++)
        WORD("--set=%s", *setting);
}

static void describe(rig_t *self, int target, line_t *line) {
    const rig_config_t *config = self->config;
    const rig_process_t *process = rig_process(self, target);
    VEC_PUSH(line, self->program);
    if (target == TARGET_COORDINATOR) {
        WORD("coordinator");
        WORD("--listen=127.0.0.1:%u", process->port);
        WORD("--heartbeat-timeout=%.3f", (double)config->heartbeat_ns / NS_PER_S);
    } else {
        target == TARGET_CLIENT ? describe_client(self, line) : describe_worker(self, process, line);
        WORD("--coordinator=127.0.0.1:%u", process->coordinator_port);
    }
    WORD("--keys=%s", config->keys);
    if (target == TARGET_CLIENT)
        WORD("--");
    for (char *const *word = config->command; target == TARGET_CLIENT && *word; word++)
        VEC_PUSH(line, *word);
    VEC_PUSH(line, NULL);
}

shoal_status_t rig_start(rig_t *self, int target) {
    rig_process_t *process = rig_process(self, target);
    /* A command's output is one of its results. That of `shoal run` has timings. */
    const char *path = target != TARGET_CLIENT ? "/dev/null"
                       : self->config->job     ? arena_printf(&self->arena, "%s/summary.json", self->folder)
                                               : arena_printf(&self->arena, "%s/stdout", self->out);
    if (target >= 0)
        TRY(file_write(process->fault_file, "", 0, 0600));
    int output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (output < 0)
        return status_errno(errno, "%s", path);
    line_t line = {0};
    process->life++;
    describe(self, target, &line);
    shoal_status_t status = child_spawn(line.items, output, NULL, &process->pid);
    VEC_FREE(&line);
    close(output);
    return status;
}

static shoal_status_t lay_out(rig_t *self, int target) {
    rig_process_t *process = rig_process(self, target);
    process->name = target >= 0               ? arena_printf(&self->arena, "w%d", target)
                    : target == TARGET_CLIENT ? "client"
                                              : "coordinator";
    process->fault_file = arena_printf(&self->arena, "%s/%s.faults", self->folder, process->name);
    TRY(relay_reserve_port(&process->reservation, &process->port));
    process->public_port = process->port;
    process->coordinator_port = rig_process(self, TARGET_COORDINATOR)->port;
    if (self->relay && target != TARGET_COORDINATOR)
        TRY(relay_add(self->relay, process->coordinator_port, &process->weather, true, &process->coordinator_port));
    if (self->relay && target >= 0)
        TRY(relay_add(self->relay, process->port, &process->weather, false, &process->public_port));
    return NULL;
}

shoal_status_t rig_open(rig_t *self, const rig_config_t *config, const char *folder, bool with_relay) {
    int workers = config->workers.workers;
    *self = (rig_t){config, folder, .relay = with_relay ? relay_new() : NULL};
    self->processes = ARENA_ARRAY(&self->arena, rig_process_t, workers - TARGET_CLIENT);
    self->out = arena_printf(&self->arena, "%s/out", folder);
    self->data = arena_printf(&self->arena, "%s/data", folder);
    TRY(local_find_program("shoal", &self->program));
    TRY(file_make_folders(self->out, 0777));
    TRY(file_make_folders(self->data, 0777));
    setenv("SHOAL_OUT", self->out, true);
    for (int target = TARGET_COORDINATOR; target < workers; target++)
        TRY(lay_out(self, target));
    TRY(lay_out(self, TARGET_CLIENT));
    if (self->relay)
        relay_start(self->relay);
    for (int target = TARGET_COORDINATOR; target < workers; target++)
        TRY(rig_start(self, target));
    return NULL;
}

/* The whole group, since a command may have children. */
static void send_signal(const rig_process_t *process, int number) {
    if (process->pid && kill(-process->pid, number) != 0)
        kill(process->pid, number);
}

static void kill_now(rig_process_t *process) {
    send_signal(process, SIGKILL);
    if (process->pid)
        waitpid(process->pid, NULL, 0);
    process->pid = 0;
}

void rig_close(rig_t *self) {
    for (int target = TARGET_CLIENT; target < self->config->workers.workers; target++)
        send_signal(rig_process(self, target), SIGSTOP); /* so that none reports the others' end */
    for (int target = TARGET_CLIENT; target < self->config->workers.workers; target++) {
        kill_now(rig_process(self, target));
        if (rig_process(self, target)->port)
            close(rig_process(self, target)->reservation);
    }
    relay_destroy(&self->relay);
    free(self->program);
    arena_clear(&self->arena);
}

shoal_status_t rig_reap(rig_t *self) {
    for (int target = TARGET_CLIENT; target < self->config->workers.workers; target++) {
        rig_process_t *process = rig_process(self, target);
        if (!process->pid || waitpid(process->pid, &process->outcome, WNOHANG) <= 0)
            continue;
        /* SIGTERM simply ends a worker that is still starting. */
        bool drained = process->doomed && (WIFEXITED(process->outcome) || WTERMSIG(process->outcome) == SIGTERM);
        bool expected = target == TARGET_CLIENT || drained;
        process->pid = 0;
        process->doomed = false;
        if (!expected)
            return status_errorf(SHOAL_INTERNAL, "%s ended by itself, with %s %d", process->name,
                                 WIFEXITED(process->outcome) ? "status" : "signal",
                                 WIFEXITED(process->outcome) ? WEXITSTATUS(process->outcome)
                                                             : WTERMSIG(process->outcome));
    }
    return NULL;
}

bool rig_is_alive(const rig_t *self, const char *domain) {
    for (int target = 0; target < self->config->workers.workers; target++) {
        const rig_process_t *process = rig_process(self, target);
        char own[32];
        snprintf(own, sizeof own, "%s.%d", process->name, process->life);
        if (strcmp(own, domain) == 0)
            return process->pid && !process->doomed;
    }
    return false;
}

static shoal_status_t order(const rig_process_t *process, const char *line) {
    int fd = open(process->fault_file, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return status_errno(errno, "%s", process->fault_file);
    shoal_status_t status = file_write_open(fd, process->fault_file, line, strlen(line));
    close(fd);
    return status;
}

static void set_weather(rig_process_t *process, bool mute, bool deaf, bool delayed) {
    process->weather.mute = mute;
    process->weather.deaf = deaf;
    process->weather.delayed = delayed;
}

shoal_status_t rig_inflict(rig_t *self, const fault_t *fault) {
    rig_process_t *process = rig_process(self, fault->target);
    switch (fault->kind) {
    case FAULT_KILL:
    case FAULT_RESTART: kill_now(process); break;
    case FAULT_FREEZE: send_signal(process, SIGSTOP); break;
    case FAULT_DRAIN:
        process->doomed = process->pid;
        send_signal(process, SIGTERM);
        break;
    case FAULT_PARTITION: set_weather(process, true, true, false); break;
    case FAULT_MUTE: set_weather(process, true, false, false); break;
    case FAULT_DEAFEN: set_weather(process, false, true, false); break;
    case FAULT_DELAY: set_weather(process, false, false, true); break;
    case FAULT_GARBLE: process->weather.garble = true; break;
    case FAULT_CORRUPT: return order(process, "corrupt\n");
    case FAULT_FULL_DISK: return order(process, "full-disk\n");
    case FAULT_SLOW: return order(process, "slow 50ms\n");
    default: return order(process, "flip\n");
    }
    return NULL;
}

shoal_status_t rig_heal(rig_t *self, const fault_t *fault) {
    rig_process_t *process = rig_process(self, fault->target);
    if (fault->kind == FAULT_KILL || fault->kind == FAULT_RESTART || fault->kind == FAULT_DRAIN)
        return process->pid ? NULL : rig_start(self, fault->target);
    if (fault->kind == FAULT_FULL_DISK || fault->kind == FAULT_SLOW)
        return order(process, fault->kind == FAULT_SLOW ? "slow 0\n" : "free-disk\n");
    if (fault->kind == FAULT_FREEZE)
        send_signal(process, SIGCONT);
    if (fault_traits(fault->kind)->on_network)
        set_weather(process, false, false, false);
    return NULL;
}
