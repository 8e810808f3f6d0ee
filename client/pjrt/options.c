#include "client/pjrt/options.h"

#include <string.h>

#include "common/base/bounds.h"
#include "common/pjrt/compile_options.h"

#define SWITCH_PREFIX "shoal_"

static shoal_status_t read_assignment(protobuf_t message, arena_t *arena, shoal_compile_options_t *options) {
    int *assignment = ARENA_ARRAY(arena, int, (size_t)options->replicas * options->cores);
    for (int core = 0; core < options->cores; core++) {
        protobuf_t devices = protobuf_find(protobuf_next(&message, ASSIGNMENT_COLUMN).bytes, COLUMN_DEVICES).bytes;
        for (int replica = 0; replica < options->replicas; replica++) {
            uint64_t device = 0;
            if (!protobuf_read_varint(&devices, &device))
                return status_errorf(SHOAL_INVALID_ARGUMENT, "replica %d, partition %d is assigned no device", replica,
                                     core);
            assignment[replica * options->cores + core] = (int)device;
        }
    }
    options->assignment = assignment;
    return NULL;
}

static const char *read_text(protobuf_t bytes, arena_t *arena) {
    return bytes.at ? arena_strndup(arena, (const char *)bytes.at, bytes.end - bytes.at) : "";
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static shoal_status_t read_switches(protobuf_t message, const char *const *first, arena_t *arena,
                                    const char *const **out_switches) {
    size_t count = 0, overrides = 0;
    while (first[count])
        count++;
    for (protobuf_t rest = message; protobuf_next(&rest, COMPILE_OVERRIDE).number;)
        overrides++;
    /* The user's own settings come later, and win. A PartitionSpec cannot name a part of a mesh axis. */
    static const char *const defaults[] = {"shard_updates=true", "whole_axes=true"};
    const char **switches = ARENA_ARRAY(arena, const char *, COUNT_OF(defaults) + count + overrides + 1);
    memcpy(switches, defaults, sizeof defaults);
    memcpy(switches + COUNT_OF(defaults), first, count * sizeof *first);
    count += COUNT_OF(defaults);
    for (protobuf_field_t entry; (entry = protobuf_next(&message, COMPILE_OVERRIDE)).number;) {
        const char *key = read_text(protobuf_find(entry.bytes, OVERRIDE_KEY).bytes, arena);
        protobuf_t oneof = protobuf_find(entry.bytes, OVERRIDE_VALUE).bytes;
        protobuf_field_t value = {0};
        (void)protobuf_read_field(&oneof, &value); /* one that is unset reads as 0 */
        if (starts_with(key, "xla_"))
            continue;
        if (!starts_with(key, SWITCH_PREFIX))
            return status_hint(
                status_errorf(SHOAL_INVALID_ARGUMENT, "No such compile option: '%s'", label_printable(key).text),
                "Shoal's begin with " SWITCH_PREFIX ", and XLA's, which it ignores, with xla_");
        key += strlen(SWITCH_PREFIX);
        switches[count++] = value.bytes.at ? arena_printf(arena, "%s=%s", key, read_text(value.bytes, arena))
                                           : arena_printf(arena, "%s=%lld", key, (long long)value.value);
    }
    *out_switches = switches;
    return NULL;
}

shoal_status_t options_read(const void *data, size_t size, const char *const *switches, arena_t *arena,
                            shoal_compile_options_t *out_options) {
    protobuf_t message = {data, (const uint8_t *)data + size}, build = protobuf_find(message, COMPILE_BUILD).bytes;
    uint64_t replicas = protobuf_find(build, BUILD_REPLICAS).value,
             cores = protobuf_find(build, BUILD_PARTITIONS).value;
    if (replicas > MAX_LOGICAL_DEVICES || cores > MAX_LOGICAL_DEVICES)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "replicas and partitions go from 1 to %d", MAX_LOGICAL_DEVICES);
    out_options->replicas = replicas ? (int)replicas : 1;
    out_options->cores = cores ? (int)cores : 1;
    TRY(read_switches(message, switches, arena, &out_options->options));
    protobuf_field_t assignment = protobuf_find(build, BUILD_ASSIGNMENT);
    return assignment.number ? read_assignment(assignment.bytes, arena, out_options) : NULL;
}
