#include "worker/shell/serve.h"

#include <sodium.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/door.h"
#include "common/base/flags.h"
#include "common/base/resources.h"
#include "common/base/signals.h"
#include "common/net/os.h"
#include "worker/shell/monitor.h"

#define DEFAULT_KEEP_NS (3600 * NS_PER_S)
#define DEFAULT_SCRUB_NS (60 * NS_PER_S)
#define DEFAULT_GRACE_NS (25 * NS_PER_S)

static shoal_status_t fill_defaults(worker_config_t *config, arena_t *arena) {
    char host[HOST_NAME_MAX + 1] = "localhost";
    gethostname(host, sizeof host - 1);
    config->name = config->name ? config->name : arena_printf(arena, "%s-%d", host, (int)getpid());
    config->domain = config->domain ? config->domain : arena_strdup(arena, host);
    config->device = config->device ? config->device : "cpu";
    config->threads = config->threads ? config->threads : resources_cores();
    config->memory_bytes = config->memory_bytes ? config->memory_bytes : resources_tensor_bytes();
    config->keep_ns = config->keep_ns ? config->keep_ns : DEFAULT_KEEP_NS;
    config->grace_ns = config->grace_ns ? config->grace_ns : DEFAULT_GRACE_NS;
    config->scrub_ns = config->scrub_ns ? config->scrub_ns : DEFAULT_SCRUB_NS;
    config->max_programs = config->max_programs ? config->max_programs : DEFAULT_WORKER_PROGRAMS;
    TRY(flags_fill(arena, &(flag_t){"check-invariants", .on = &config->checks_invariants}, 1));
    size_t longest = MAX_NAME_BYTES - sizeof "/4096";
    if (strlen(config->name) > longest || strlen(config->domain) > longest)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a worker's name and domain may have up to %zu bytes", longest);
    return NULL;
}

static void log_resources(const worker_config_t *config) {
    log_worker(LOG_LEVEL_INFO, config->name, "computing with %d thread%s and %s of the host's memory", config->threads,
               config->threads == 1 ? "" : "s", label_bytes(config->memory_bytes).text);
}

typedef VEC(worker_actor_t *) actor_list_t;

/* Until every actor has ended, or SIGINT. SIGTERM drains. */
static void supervise(const actor_list_t *actors, int signals, const char *name) {
    zactor_t **threads = NEW_ARRAY(zactor_t *, actors->count);
    for (size_t i = 0; i < actors->count; i++)
        threads[i] = worker_actor_thread(actors->items[i]);
    for (size_t serving = actors->count; serving;) {
        int signal = signals_wait(signals, threads, actors->count);
        if (signal == SIGINT)
            break;
        if (signal != SIGTERM) {
            serving--;
            continue;
        }
        log_worker(LOG_LEVEL_INFO, name, "draining");
        for (size_t i = 0; i < actors->count; i++)
            zstr_send(threads[i], WORKER_ACTOR_DRAIN);
    }
    free(threads);
}

static shoal_status_t serve_devices(const worker_config_t *config, const device_list_t *devices,
                                    const device_list_t *hosts, worker_monitor_t *monitor, int signals,
                                    arena_t *arena) {
    actor_list_t actors = {0};
    shoal_status_t status = NULL;
    for (size_t i = 0; i < devices->count && !status; i++) {
        const char *name = devices->count > 1 ? arena_printf(arena, "%s/%zu", config->name, i) : config->name;
        worker_actor_t *actor = NULL;
        status = worker_actor_new(config, name, i, devices->items[i], hosts->items[i], &actor);
        if (!status)
            VEC_PUSH(&actors, actor);
    }
    worker_monitor_watch(monitor, actors.items, actors.count);
    if (!status)
        supervise(&actors, signals, config->name);
    worker_monitor_watch(monitor, NULL, 0);
    VEC_EACH (actor, &actors)
        status = status_join(status, worker_actor_destroy(actor));
    VEC_FREE(&actors);
    return status;
}

shoal_status_t worker_serve(const worker_config_t *asked) {
    door_choose(DOOR_SERVER);
    os_raise_file_limit();
    int signals = signals_capture();
    if (signals < 0 || sodium_init() < 0)
        return status_errno(errno, "starting the worker");
    arena_t arena = {0};
    worker_config_t config = *asked;
    shoal_status_t status = fill_defaults(&config, &arena);
    worker_monitor_t *monitor = NULL;
    if (!status)
        status = worker_monitor_new(&config, &monitor);
    blob_pool_t *pool = blob_pool_new(config.memory_bytes);
    device_list_t devices = {0}, hosts = {0};
    if (!status)
        status = device_open(
            &(device_config_t){config.device, config.threads, pool, config.device_options, asked->memory_bytes},
            &devices);
    bool on_host = strcmp(config.device, "cpu") == 0 || strcmp(config.device, "reference") == 0;
    /* Each device has a host device of its own, since their launches run at the same time. */
    while (!status && !on_host && hosts.count < devices.count)
        status = device_open(&(device_config_t){"cpu", config.threads, .pool = pool}, &hosts);
    if (!status)
        log_resources(&config);
    if (!status)
        status = serve_devices(&config, &devices, on_host ? &devices : &hosts, monitor, signals, &arena);
    VEC_EACH (device, &devices)
        device_destroy(device);
    VEC_EACH (device, &hosts)
        device_destroy(device);
    VEC_FREE(&devices);
    VEC_FREE(&hosts);
    worker_monitor_destroy(&monitor);
    blob_pool_destroy(&pool);
    arena_clear(&arena);
    close(signals);
    return status;
}
