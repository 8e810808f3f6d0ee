/* `shoal exec`: turns its flags into the variables that JAX and the plugin read, and becomes the command. So signals,
 * output and the exit status are the command's own, and a local cluster lives as long as the process that uses it. */
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/cluster.h"
#include "client/cli/commands.h"
#include "client/local.h"
#include "common/base/clock.h"
#include "common/base/text.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static void export_flag(const flag_t *flag) {
    text_t name = {0}, value = {0};
    text_printf(&name, "SHOAL_%s", flag->name);
    for (char *c = name.data + strlen("SHOAL_"); *c; c++)
        *c = *c == '-' ? '_' : *c - 'a' + 'A';
    if (flag->on && *flag->on)
        text_puts(&value, "true");
    if (flag->string && *flag->string)
        text_puts(&value, *flag->string);
    for (const char *const *item = flag->list ? *flag->list : NULL; item && *item; item++)
        text_printf(&value, "%s%s", value.size ? " " : "", *item);
    if (flag->count && *flag->count)
        text_printf(&value, "%d", *flag->count);
    if (flag->bytes && *flag->bytes)
        text_printf(&value, "%" PRIu64, *flag->bytes);
    if (flag->duration_ns && *flag->duration_ns)
        text_printf(&value, "%.3f", (double)*flag->duration_ns / NS_PER_S);
    if (value.size)
        setenv(name.data, value.data, true);
    else
        unsetenv(name.data);
    text_free(&name);
    text_free(&value);
}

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
static shoal_status_t begin_trace(cluster_t *cluster, arena_t *arena) {
    shoal_trace_t *trace = NULL;
    if (cluster->trace)
        TRY(shoal_trace_open(cluster->trace, 0, &trace));
    cluster->trace = absolute(cluster->trace, arena);
    return shoal_trace_close(trace);
}

int exec_command(invocation_t *call) {
    cluster_t cluster = {0};
    int devices = 0, copies = 0;
    const char *topology = NULL, *name = NULL, *const *switches = NULL;
    const flag_t flags[] = {
        CLUSTER_FLAGS(&cluster),
        {"devices", "N", "how many JAX sees; default: --local, or --min-workers", .count = &devices, .least = 1,
         .most = MAX_LOGICAL_DEVICES},
        {"topology", "XxYxZxCORES", "the devices' coordinates; default: a line", .string = &topology},
        {"copies", "N", "of the arrays, on different hosts; default 2", .count = &copies, .least = 1,
         .most = MAX_WORKERS},
        {"option", "KEY=VALUE", "a switch of the rewrite; may be repeated", .list = &switches},
        {"job-name", "NAME", "shown by `shoal status`; default: the command", .string = &name},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    cluster_check(&cluster, call);
    cluster.coordinator = cluster.local_options.workers ? NULL : cluster.coordinator;
    cluster.keys = absolute(cluster.keys, &call->arena);
    if (cluster.local_options.device && strchr(cluster.local_options.device, '/'))
        cluster.local_options.device = absolute(cluster.local_options.device, &call->arena);
    shoal_status_t status = begin_trace(&cluster, &call->arena);
    if (status)
        return command_reject(status);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        export_flag(&flags[i]);
    status = export_shim(&call->arena);
    if (status)
        return command_finish(status);
    execvp(call->operands[0], call->operands);
    int error = errno;
    command_finish(status_errno(error, "starting %s", call->operands[0]));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
