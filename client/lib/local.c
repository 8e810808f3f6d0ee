/* A cluster on this machine. A `shoal local` process owns it and ends it when our socket closes or we die, so that
 * nothing is left behind even after SIGKILL. */
#include "client/lib/local.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/lib/handles.h"
#include "client/lib/settings.h"
#include "common/base/arena.h"
#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/flags.h"
#include "common/base/text.h"
#include "common/base/vec.h"

struct shoal_local {
    pid_t owner, supervisor;
    int socket;
    const char *coordinator, *keys;
    arena_t arena;
};

static void add_folders_near(const char *file, text_t *folders) {
    char *path = realpath(file, NULL);
    if (path) {
        const char *folder = dirname(path);
        text_printf(folders, "%s%c%s/../bin%c", folder, 0, folder, 0);
    }
    free(path);
}

shoal_status_t local_find_program(const char *name, char **out_path) {
    text_t folders = {0}; /* each ends with a NUL */
    Dl_info library;
    if (dladdr((void *)local_find_program, &library) && library.dli_fname && strstr(library.dli_fname, ".so"))
        add_folders_near(library.dli_fname, &folders);
    add_folders_near("/proc/self/exe", &folders);
    for (const char *path = getenv("PATH"); path && *path; path += strspn(path, ":")) {
        int length = (int)strcspn(path, ":");
        text_printf(&folders, "%.*s%c", length, path, 0);
        path += length;
    }
    *out_path = NULL;
    for (size_t at = 0; at < folders.size && !*out_path; at += strlen(folders.data + at) + 1) {
        text_t candidate = {0};
        text_printf(&candidate, "%s/%s", folders.data + at, name);
        struct stat info;
        if (access(candidate.data, X_OK) == 0 && stat(candidate.data, &info) == 0 && S_ISREG(info.st_mode))
            *out_path = text_take(&candidate);
        text_free(&candidate);
    }
    text_free(&folders);
    if (*out_path)
        return NULL;
    return status_hint(status_errorf(SHOAL_NOT_FOUND, "cannot find the program %s", name),
                       "build it with `make`, and put its folder on the PATH");
}

static char **command_line(shoal_local_t *self, const shoal_local_options_t *options, const char *program) {
    arena_t *arena = &self->arena;
    VEC(char *) words = {0};
    VEC_PUSH(&words, arena_strdup(arena, program));
    VEC_PUSH(&words, "local");
    VEC_PUSH(&words, "--attached");
    VEC_PUSH(&words, arena_printf(arena, "--workers=%d", options->workers ? options->workers : 1));
    if (options->device && *options->device)
        VEC_PUSH(&words, arena_printf(arena, "--device=%s", options->device));
    for (const char *const *option = options->device_options; option && *option; option++)
        VEC_PUSH(&words, arena_printf(arena, "--device-option=%s", *option));
    if (options->threads)
        VEC_PUSH(&words, arena_printf(arena, "--threads=%d", options->threads));
    if (options->memory_bytes)
        VEC_PUSH(&words, arena_printf(arena, "--memory=%" PRIu64, options->memory_bytes));
    if (options->pin)
        VEC_PUSH(&words, "--pin");
    VEC_PUSH(&words, NULL);
    char **line = arena_copy(arena, words.items, words.count * sizeof *words.items);
    VEC_FREE(&words);
    return line;
}

/* In a session of its own, so that Ctrl-C reaches only the client, which can then stop in order. */
static shoal_status_t spawn(shoal_local_t *self, char **line) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return status_errno(errno, "starting a local cluster");
    self->socket = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t supervisor = 0;
    int error = posix_spawn(&supervisor, line[0], &actions, &attributes, line, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    self->supervisor = error ? 0 : supervisor;
    return error ? status_errno(error, "starting %s", line[0]) : NULL;
}

/* The value of the supervisor's next line, NAME=VALUE; NULL if it has ended. */
static const char *read_setting(shoal_local_t *self) {
    text_t line = {0};
    char byte = 0;
    for (ssize_t got; (got = read(self->socket, &byte, 1)) != 0 && byte != '\n' && (got > 0 || errno == EINTR);)
        text_append(&line, &byte, got > 0);
    const char *equals = byte == '\n' ? strchr(text_string(&line), '=') : NULL;
    const char *value = equals ? arena_strdup(&self->arena, equals + 1) : NULL;
    text_free(&line);
    return value;
}

static int await_supervisor(shoal_local_t *self) {
    int outcome = 0;
    shutdown(self->socket, SHUT_RDWR);
    while (self->supervisor && waitpid(self->supervisor, &outcome, 0) < 0 && errno == EINTR)
        continue;
    self->supervisor = 0;
    return outcome;
}

static shoal_status_t start(shoal_local_t *self, shoal_local_options_t *options) {
    const flag_t flags[] = {LOCAL_CLUSTER_FLAGS(options)};
    TRY(flags_fill(&self->arena, flags, COUNT_OF(flags)));
    char *program = NULL;
    TRY(local_find_program("shoal", &program));
    char **line = command_line(self, options, program);
    free(program);
    TRY(spawn(self, line));
    self->coordinator = read_setting(self);
    self->keys = read_setting(self);
    if (self->keys)
        return NULL;
    int outcome = await_supervisor(self);
    bool refused = WIFEXITED(outcome) && WEXITSTATUS(outcome) == EXIT_BAD_INPUT;
    return status_errorf(refused ? SHOAL_INVALID_ARGUMENT : SHOAL_UNAVAILABLE,
                         "the local cluster did not start; its processes said why on standard error");
}

shoal_status_t shoal_local_start(const shoal_local_options_t *given, shoal_local_t **out_local) {
    shoal_local_options_t options = {0};
    *out_local = NULL;
    if (given)
        TRY(sized_read(&options, sizeof options, given, "shoal_local_options_t"));
    shoal_local_t *self = NEW(shoal_local_t);
    *self = (shoal_local_t){.owner = getpid(), .socket = -1};
    shoal_status_t status = start(self, &options);
    if (status)
        shoal_local_stop(self);
    *out_local = status ? NULL : self;
    return status;
}

const char *shoal_local_coordinator(const shoal_local_t *local) {
    return local->coordinator;
}

const char *shoal_local_keys(const shoal_local_t *local) {
    return local->keys;
}

bool shoal_local_stop(shoal_local_t *local) {
    if (!local)
        return true;
    bool clean = true;
    if (local->owner == getpid()) {
        clean = await_supervisor(local) == 0;
        if (local->keys)
            file_remove_tree(local->keys);
    }
    if (local->socket >= 0)
        close(local->socket);
    arena_clear(&local->arena);
    free(local);
    return clean;
}
