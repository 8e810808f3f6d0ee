/* `shoal exec`: turns its flags into the variables that JAX and the plugin read, and becomes the command. So signals,
 * output and the exit status are the command's own, and a local cluster lives as long as the process that uses it. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/cluster.h"
#include "client/cli/commands.h"
#include "client/lib/local.h"
#include "common/base/door.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* The folder has nothing but the namespace package jax_plugins, so it hides no module of the user's. */
static shoal_status_t export_shim(arena_t *arena) {
    char *program = NULL;
    TRY(local_find_program("shoal", &program));
    const char *folder = arena_printf(arena, "%s/lib/shoal/python", dirname(dirname(program)));
    free(program);
    if (access(folder, R_OK) != 0)
        return status_errno(errno, "looking for the JAX plugin in %s", folder);
    const char *rest = getenv("PYTHONPATH");
    setenv("PYTHONPATH", rest && *rest ? arena_printf(arena, "%s:%s", folder, rest) : folder, true);
    setenv("JAX_PLATFORMS", "shoal", true);
    setenv(DOOR_VARIABLE, "exec", true);
    return NULL;
}

/* The command may change its directory before JAX starts. */
static const char *absolute(const char *path, arena_t *arena) {
    char *resolved = path ? realpath(path, NULL) : NULL;
    const char *copy = resolved ? arena_strdup(arena, resolved) : path;
    free(resolved);
    return copy;
}

/* The plugin writes it anew, but a path that will not do is better refused now. */
static shoal_status_t begin_trace(settings_t *settings, arena_t *arena) {
    shoal_trace_t *trace = NULL;
    if (settings->trace)
        TRY(shoal_trace_open(settings->trace, 0, &trace));
    settings->trace = absolute(settings->trace, arena);
    return shoal_trace_close(trace);
}

int exec_command(invocation_t *call) {
    cluster_t cluster = {0};
    settings_t *settings = &cluster.settings;
    const flag_t flags[] = {JAX_FLAGS(settings), LOG_FORMAT_FLAG(&cluster.log_format)};
    flags_parse(call, flags, COUNT_OF(flags));
    cluster_check(&cluster, call);
    settings->job.coordinator = settings->local.workers ? NULL : settings->job.coordinator;
    settings->job.keys = absolute(settings->job.keys, &call->arena);
    if (settings->local.device && strchr(settings->local.device, '/'))
        settings->local.device = absolute(settings->local.device, &call->arena);
    shoal_status_t status = begin_trace(settings, &call->arena);
    if (status)
        return command_reject(status);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        flag_export(&flags[i]);
    status = export_shim(&call->arena);
    if (status)
        return command_finish(status);
    execvp(call->operands[0], call->operands);
    int error = errno;
    command_finish(status_errno(error, "starting %s", call->operands[0]));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
