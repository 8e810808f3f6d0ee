#include <stdio.h>
#include <string.h>

#include "common/base/flags.h"
#include "common/base/log.h"
#include "coordinator/shell/serve.h"
#include "coordinator/tools/plan/command.h"

/* For whoever asked for port 0. */
static void print_address(void *context, uint16_t port) {
    const char *listen = context, *colon = strrchr(listen, ':');
    printf("%.*s:%u\n", (int)(colon ? (size_t)(colon - listen) : strlen(listen)), listen, port);
    fflush(stdout);
}

static int coordinator_command(invocation_t *call) {
    coordinator_config_t config = {.on_listening = print_address};
    const char *key_folder = NULL, *log_format = NULL;
    const flag_t flags[] = {
        {"listen", "HOST:PORT", "the only address to bind; port 0 picks one", .string = &config.listen,
         .required = true},
        {"keys", "DIR", "what `shoal keygen` made, or the coordinator's folder in it", .string = &key_folder,
         .required = true},
        {"heartbeat-timeout", "TIME", "the silence after which a peer counts as lost",
         .duration_ns = &config.heartbeat_timeout_ns},
        {"cache-size", "BYTES", "memory for compiled plans", .bytes = &config.cache_bytes},
        {"cache-dir", "DIR", "keep compiled plans here across restarts", .string = &config.cache_folder},
        {"shortcuts", NULL, "give busy peers a faster connection, on further ports that the system picks",
         .on = &config.shortcuts},
        HTTP_FLAGS(config.http),
        LOG_FORMAT_FLAG(&log_format),
    };
    flags_parse(call, flags, COUNT_OF(flags));
    log_choose_format(log_format);
    log_choose_source("coordinator");
    keys_t *keys = NULL;
    shoal_status_t status = keys_load(key_folder, KEY_ROLE_COORDINATOR, &keys);
    if (status)
        return command_reject(status);
    config.keys = keys;
    config.context = (void *)config.listen;
    status = coordinator_serve(&config);
    keys_destroy(&keys);
    return command_judge(status);
}

int main(int argc, char **argv) {
    static const command_t commands[] = {
        {"coordinator", NULL, "Serve as a cluster's coordinator. Prints its address once it listens.",
         coordinator_command},
        {"plan", "JOB.yaml", "Show a job's shardings, collectives, assignment and memory. Needs no cluster.",
         plan_command},
    };
    return command_dispatch(commands, COUNT_OF(commands), commands, argc, argv);
}
