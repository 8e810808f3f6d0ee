/* `shoal local`: starts a coordinator and workers on loopback with throw-away keys, and removes them all at its end. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/cluster.h"
#include "client/cli/commands.h"
#include "client/cli/inquiry.h"
#include "client/cli/local/child.h"
#include "client/cli/local/share.h"
#include "client/lib/local.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/observe/http/http.h"

#define START_NS (120 * NS_PER_S)
#define STOP_NS (5 * NS_PER_S)
#define MAX_RESTARTS 16

typedef struct {
    shoal_local_options_t options;
    http_options_t http; /* the coordinator's */
    bool attached, stopping;
    arena_t *arena;
    pid_t parent;
    int signals;
    char *coordinator_program, *worker_program;
    const char *keys, *address;
    pid_t *children; /* the coordinator, then the workers; 0 once reaped */
} supervisor_t;

/* Listens on the address that it had before, if any. */
static shoal_status_t start_coordinator(supervisor_t *self) {
    /* A client that starts a cluster for itself has not asked for HTTP, whatever its environment holds. */
    const char *http = self->attached ? NULL : self->http.address, *token_file = self->http.token_file;
    const char *line[] = {self->coordinator_program,
                          "coordinator",
                          "--keys",
                          self->keys,
                          "--listen",
                          self->address,
                          "--shortcuts",
                          http ? "--http" : NULL,
                          http,
                          token_file ? "--http-token-file" : NULL,
                          token_file,
                          NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return status_errno(errno, "starting the coordinator");
    shoal_status_t status = child_spawn(line, ends[1], STDERR_FILENO, NULL, &self->children[0]);
    close(ends[1]);
    char address[64] = {0};
    struct pollfd ready = {ends[0], POLLIN, 0};
    if (!status && (poll(&ready, 1, START_NS / NS_PER_MS) != 1 || read(ends[0], address, sizeof address - 1) <= 0))
        status = status_errorf(SHOAL_UNAVAILABLE, "the local coordinator did not start");
    close(ends[0]);
    self->address = arena_strndup(self->arena, address, strcspn(address, "\n"));
    return status;
}

/* The worker's share of the cores that we may use. Where there are too few, workers share. */
static cpu_set_t cores_for(int worker, int workers) {
    cpu_set_t allowed, share;
    CPU_ZERO(&share);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return share;
    int count = CPU_COUNT(&allowed), each = MAX(1, count / workers), first = worker * each % count;
    for (int core = 0, seen = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &allowed) && seen >= first && seen < first + each)
            CPU_SET(core, &share);
        seen += CPU_ISSET(core, &allowed) != 0;
    }
    return share;
}

static shoal_status_t start_worker(supervisor_t *self, int index) {
    const shoal_local_options_t *options = &self->options;
    arena_t *arena = self->arena;
    cpu_set_t cores = cores_for(index, options->workers);
    uint64_t memory_bytes = share_memory_bytes(options);
    VEC(const char *) line = {0};
    VEC_PUSH(&line, self->worker_program);
    VEC_PUSH(&line, "worker");
    VEC_PUSH(&line, arena_printf(arena, "--name=local-%d", index));
    VEC_PUSH(&line, arena_printf(arena, "--domain=local-%d", index));
    VEC_PUSH(&line, arena_printf(arena, "--coordinator=%s", self->address));
    VEC_PUSH(&line, arena_printf(arena, "--keys=%s", self->keys));
    VEC_PUSH(&line, arena_printf(arena, "--threads=%d", share_threads(options)));
    VEC_PUSH(&line, "--listen=127.0.0.1:0");
    if (options->device)
        VEC_PUSH(&line, arena_printf(arena, "--device=%s", options->device));
    if (options->device && strcmp(options->device, "cuda") == 0)
        VEC_PUSH(&line, arena_printf(arena, "--device-option=share=%d/%d", index + 1, options->workers));
    for (const char *const *option = options->device_options; option && *option; option++)
        VEC_PUSH(&line, arena_printf(arena, "--device-option=%s", *option));
    if (memory_bytes)
        VEC_PUSH(&line, arena_printf(arena, "--memory=%" PRIu64, memory_bytes));
    VEC_PUSH(&line, NULL);
    shoal_status_t status =
        child_spawn(line.items, STDERR_FILENO, STDERR_FILENO, options->pin ? &cores : NULL, &self->children[1 + index]);
    VEC_FREE(&line);
    return status;
}

/* Sleeps until something happens, and notes whether it is time to stop. The parent is checked as well as its socket,
 * which a fork of it may hold open. */
static void watch(supervisor_t *self, int timeout_ms) {
    struct pollfd sources[] = {{self->signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    poll(sources, self->attached && !self->stopping ? 2 : 1, timeout_ms);
    for (struct signalfd_siginfo info; read(self->signals, &info, sizeof info) == sizeof info;)
        self->stopping |= info.ssi_signo != SIGCHLD;
    self->stopping |= self->attached && (sources[1].revents || getppid() != self->parent);
}

/* Reaps one child that has ended, and says how. Success if none has. */
static shoal_status_t reap(supervisor_t *self) {
    for (int i = 0, outcome = 0; i <= self->options.workers; i++) {
        if (!self->children[i] || waitpid(self->children[i], &outcome, WNOHANG) <= 0)
            continue;
        self->children[i] = 0;
        const char *who = i ? arena_printf(self->arena, "worker local-%d", i - 1) : "the local coordinator";
        if (WIFSIGNALED(outcome))
            return status_errorf(SHOAL_UNAVAILABLE, "%s was ended by signal %d (%s)", who, WTERMSIG(outcome),
                                 strsignal(WTERMSIG(outcome)));
        return status_errorf(WEXITSTATUS(outcome) == EXIT_BAD_INPUT ? SHOAL_INVALID_ARGUMENT : SHOAL_UNAVAILABLE,
                             "%s exited with status %d", who, WEXITSTATUS(outcome));
    }
    return NULL;
}

static shoal_status_t await_workers(supervisor_t *self, inquiry_t *inquiry) {
    TRY(inquiry_open(inquiry, self->address, self->keys));
    uint64_t deadline_ns = clock_now_ns() + START_NS;
    for (size_t joined = 0; !self->stopping; watch(self, 5)) {
        TRY(reap(self));
        arena_t arena = {0};
        msg_cluster_status_t answer = {};
        shoal_status_free(inquiry_ask(inquiry, 0, NS_PER_S, &arena, &answer));
        /* A worker with several devices is listed once for each, in one domain. */
        joined = 0;
        for (size_t i = 0; i < answer.workers.count; i++) {
            size_t first = 0;
            while (strcmp(answer.workers.items[first].domain, answer.workers.items[i].domain) != 0)
                first++;
            joined += first == i;
        }
        arena_clear(&arena);
        if (joined >= (size_t)self->options.workers)
            break;
        if (clock_now_ns() > deadline_ns)
            return status_errorf(SHOAL_DEADLINE_EXCEEDED, "only %zu of %d local workers joined", joined,
                                 self->options.workers);
    }
    return NULL;
}

static shoal_status_t make_keys(supervisor_t *self) {
    const char *parent = getenv("TMPDIR");
    char *folder = arena_printf(self->arena, "%s/shoal-keys-XXXXXX", parent && *parent ? parent : "/tmp");
    self->keys = mkdtemp(folder);
    if (!self->keys)
        return status_hint(status_errno(errno, "%s", folder), "set TMPDIR to a folder that you can write");
    return keys_generate(self->keys);
}

static shoal_status_t start(supervisor_t *self) {
    TRY(local_find_program("shoal-coordinator", &self->coordinator_program));
    TRY(local_find_program("shoal-worker", &self->worker_program));
    TRY(make_keys(self));
    TRY(start_coordinator(self));
    for (int i = 0; i < self->options.workers; i++)
        TRY(start_worker(self, i));
    inquiry_t inquiry = {0};
    shoal_status_t status = await_workers(self, &inquiry);
    inquiry_close(&inquiry);
    return status;
}

/* A lost worker stays lost, as on any cluster. A lost coordinator is started again, as an init system would. */
static shoal_status_t serve(supervisor_t *self) {
    if (!self->stopping)
        dprintf(STDOUT_FILENO, "SHOAL_COORDINATOR=%s\nSHOAL_KEYS=%s\n", self->address, self->keys);
    for (int restarts = 0; !self->stopping; watch(self, 250)) {
        while (command_finish(reap(self)))
            continue;
        if (!self->children[0] && restarts++ == MAX_RESTARTS)
            return status_errorf(SHOAL_UNAVAILABLE, "the local coordinator keeps ending");
        if (!self->children[0])
            TRY(start_coordinator(self));
    }
    return NULL;
}

/* SIGINT, since SIGTERM would drain a worker. False if a process did not end cleanly. */
static bool stop_children(supervisor_t *self, int first, int last) {
    bool clean = true;
    for (int i = first; i <= last; i++) {
        if (self->children[i]) {
            kill(self->children[i], SIGINT);
            kill(self->children[i], SIGCONT);
        }
    }
    uint64_t deadline_ns = clock_now_ns() + STOP_NS;
    for (int i = first; i <= last; i++) {
        int outcome = 0;
        while (self->children[i] && waitpid(self->children[i], &outcome, WNOHANG) == 0) {
            if (clock_now_ns() > deadline_ns)
                kill(self->children[i], SIGKILL);
            watch(self, 100);
        }
        clean &= !outcome || (WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGINT);
    }
    return clean;
}

static void take_over_process(supervisor_t *self) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGCHLD, 0}; *number; number++)
        sigaddset(&signals, *number);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    if (self->attached)
        closefrom(STDERR_FILENO + 1);
    self->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    self->parent = getppid();
    /* These would make the children reach beyond loopback. */
    unsetenv("SHOAL_ADVERTISE");
    unsetenv("SHOAL_HTTP");
    setenv("SHOAL_LOG", self->attached ? "error" : "info", 0);
}

int local_command(invocation_t *call) {
    supervisor_t self = {.options.workers = 1, .arena = &call->arena, .address = "127.0.0.1:0"};
    const flag_t flags[] = {
        LOCAL_WORKERS_FLAG(&self.options, "workers", "N", "default 1"),
        LOCAL_FLAGS(&self.options),
        HTTP_FLAGS(self.http),
        {"attached", NULL, "also end when standard input closes, or the parent dies", .on = &self.attached},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    self.children = ARENA_ARRAY(self.arena, pid_t, 1 + self.options.workers);
    take_over_process(&self);
    shoal_status_t status = start(&self);
    if (!status)
        status = serve(&self);
    self.stopping = true;
    bool clean = stop_children(&self, 1, self.options.workers);
    clean &= stop_children(&self, 0, 0);
    if (!clean && !status)
        status = status_errorf(SHOAL_INTERNAL, "a process of the local cluster did not end cleanly");
    if (self.keys)
        file_remove_tree(self.keys);
    free(self.coordinator_program);
    free(self.worker_program);
    return command_judge(status);
}
