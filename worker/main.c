#include "common/base/flags.h"
#include "common/base/log.h"
#include "worker/shell/serve.h"
#include "worker/tools/check/check.h"
#include "worker/tools/replay/replay.h"

static int worker_command(invocation_t *call) {
    worker_config_t config = {0};
    const char *key_folder = NULL, *log_format = NULL;
    const flag_t flags[] = {
        {"coordinator", "HOST:PORT", "the cluster to join", .string = &config.coordinator, .required = true},
        {"keys", "DIR", "what `shoal keygen` made, or the workers' folder in it", .string = &key_folder,
         .required = true},
        {"name", "NAME", "unique in the cluster", .string = &config.name},
        {"device", "D", "cpu (the default), reference, xla, cuda, or the path of a PJRT plugin",
         .string = &config.device},
        {"device-option", "KEY=VALUE", "a setting for the device; may be repeated", .list = &config.device_options},
        {"threads", "N", "for computing; default: one for each core, within the cgroup's quota",
         .count = &config.threads, .least = 1, .most = 4096},
        {"listen", "HOST:PORT", "for tensors; default: the address that reaches the coordinator",
         .string = &config.listen},
        {"advertise", "HOST:PORT", "how peers reach --listen, where that differs", .string = &config.advertise},
        {"memory", "BYTES", "the device's budget; default: from the cgroup or the machine",
         .bytes = &config.memory_bytes},
        {"domain", "D", "workers that can fail together share one; default: the host", .string = &config.domain},
        {"max-programs", "N", "how many programs stay loaded; default 1024", .count = &config.max_programs, .least = 1},
        {"data-dir", "DIR", "where the worker may write checkpoints; shared with clients",
         .string = &config.data_folder},
        {"keep", "TIME", "how long state is kept without a coordinator; default 1h", .duration_ns = &config.keep_ns},
        {"grace", "TIME", "how long SIGTERM may take to hand state over", .duration_ns = &config.grace_ns},
        {"scrub", "TIME", "how often copies are checked against their checksums; default 1m",
         .duration_ns = &config.scrub_ns},
        HTTP_FLAGS(config.http),
        {"fault-file", "FILE", "for testing: suffer the faults that are appended to this file",
         .string = &config.fault_file},
        LOG_FORMAT_FLAG(&log_format),
    };
    flags_parse(call, flags, COUNT_OF(flags));
    log_choose_format(log_format);
    log_choose_source("worker");
    keys_t *keys = NULL;
    shoal_status_t status = keys_load(key_folder, KEY_ROLE_WORKER, &keys);
    if (status)
        return command_reject(status);
    config.keys = keys;
    status = worker_serve(&config);
    keys_destroy(&keys);
    return command_judge(status);
}

int main(int argc, char **argv) {
    static const command_t commands[] = {
        {"worker", NULL, "Serve as one of a cluster's workers.", worker_command},
        {"check", "FILE...", "Run self-checking StableHLO files on a device.", check_command},
        {"replay", "FILE", "Run a recorded launch again, and name the op at fault.", replay_command},
    };
    return command_dispatch(commands, COUNT_OF(commands), commands, argc, argv);
}
