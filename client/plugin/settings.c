#include "client/plugin/settings.h"

#include <errno.h>
#include <string.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/flags.h"
#include "common/base/memory.h"
#include "common/base/text.h"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static shoal_status_t refuse(const char *name, const char *wanted) {
    return status_errorf(SHOAL_INVALID_ARGUMENT, "%s takes %s, not \"%s\"", name, wanted,
                         label_printable(variable(name)).text);
}

static shoal_status_t read_count(const char *name, int most, int *out_count) {
    const char *text = variable(name);
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : 0;
    if (text && (*end || count < 1 || count > most))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s takes a number from 1 to %d, not \"%s\"", name, most,
                             label_printable(text).text);
    *out_count = (int)count;
    return NULL;
}

static shoal_status_t read_seconds(const char *name, double *out_seconds) {
    uint64_t duration_ns = 0;
    if (variable(name) && !flags_read_duration(variable(name), &duration_ns))
        return refuse(name, "a time, such as 30s");
    *out_seconds = (double)duration_ns / NS_PER_S;
    return NULL;
}

static const char *const *read_list(const char *name, arena_t *arena) {
    char *text = arena_strdup(arena, variable(name) ? variable(name) : ""), *rest = NULL;
    const char **words = ARENA_ARRAY(arena, const char *, strlen(text) / 2 + 2);
    for (size_t count = 0; (words[count] = strtok_r(count ? NULL : text, " ", &rest));)
        count++;
    return words;
}

static shoal_status_t read_topology(int out_topology[4]) {
    char *next = (char *)variable("SHOAL_TOPOLOGY");
    for (int axis = 0; next && axis < 4; axis++) {
        long size = *next ? strtol(next + (axis > 0 && *next == 'x'), &next, 10) : 1;
        if (size < 1 || size > MAX_LOGICAL_DEVICES || (*next && (*next != 'x' || axis == 3)))
            return refuse("SHOAL_TOPOLOGY", "up to four sizes, such as 4x2");
        out_topology[axis] = (int)size;
    }
    return NULL;
}

static bool is_on(const char *name) {
    const char *value = variable(name);
    return value && (strcmp(value, "true") == 0 || strcmp(value, "1") == 0);
}

static shoal_status_t read_local(arena_t *arena, shoal_local_options_t *local) {
    const char *memory = variable("SHOAL_MEMORY");
    *local = (shoal_local_options_t){.struct_size = sizeof *local,
                                     .device = variable("SHOAL_DEVICE"),
                                     .device_options = read_list("SHOAL_DEVICE_OPTION", arena),
                                     .pin = is_on("SHOAL_PIN")};
    if (memory && !flags_read_bytes(memory, &local->memory_bytes))
        return refuse("SHOAL_MEMORY", "a size, such as 512MiB");
    TRY(read_count("SHOAL_THREADS", 4096, &local->threads));
    return read_count("SHOAL_LOCAL", MAX_LOCAL_WORKERS, &local->workers);
}

static shoal_status_t read_job(shoal_job_options_t *job) {
    const char *name = variable("SHOAL_JOB_NAME");
    *job = (shoal_job_options_t){.struct_size = sizeof *job,
                                 .coordinator = variable("SHOAL_COORDINATOR"),
                                 .keys = variable("SHOAL_KEYS"),
                                 .name = name ? name : program_invocation_short_name,
                                 .device_kind = variable("SHOAL_DEVICE_KIND"),
                                 .mixed_numerics = is_on("SHOAL_MIXED_NUMERICS")};
    TRY(read_seconds("SHOAL_WAIT", &job->wait_seconds));
    TRY(read_seconds("SHOAL_LEASE", &job->lease_seconds));
    TRY(read_seconds("SHOAL_SNAPSHOT_INTERVAL", &job->snapshot_seconds));
    TRY(read_count("SHOAL_DEVICES", MAX_LOGICAL_DEVICES, &job->devices));
    TRY(read_count("SHOAL_MIN_WORKERS", MAX_WORKERS, &job->min_workers));
    TRY(read_count("SHOAL_MAX_WORKERS", MAX_WORKERS, &job->max_workers));
    TRY(read_count("SHOAL_COPIES", MAX_WORKERS, &job->copies));
    return read_topology(job->topology);
}

shoal_status_t settings_read(arena_t *arena, settings_t *out_settings) {
    shoal_job_options_t *job = &out_settings->job;
    shoal_local_options_t *local = &out_settings->local;
    out_settings->switches = read_list("SHOAL_OPTION", arena);
    TRY(read_job(job));
    TRY(read_local(arena, local));
    if (job->coordinator && local->workers)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "set SHOAL_COORDINATOR or SHOAL_LOCAL, not both");
    if (job->coordinator && !job->keys)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "SHOAL_COORDINATOR needs SHOAL_KEYS, the folder of its keys");
    if (!job->coordinator && !local->workers)
        local->workers = MIN(MAX(job->min_workers, 1), MAX_LOCAL_WORKERS);
    if (!job->coordinator && job->min_workers > local->workers)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "SHOAL_MIN_WORKERS is %d, and the local cluster has %d workers",
                             job->min_workers, local->workers);
    if (!job->devices && !job->topology[0])
        job->devices = MAX(local->workers, job->min_workers);
    return NULL;
}
