#include "client/pjrt/options.h"

#include <string.h>

#include "common/base/bounds.h"

#define SWITCH_PREFIX "shoal_"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
/* Field numbers, by message. */
enum { COMPILE_BUILD = 3, COMPILE_OVERRIDE = 7 };
enum { BUILD_REPLICAS = 4, BUILD_PARTITIONS = 5, BUILD_ASSIGNMENT = 9 };
enum { ASSIGNMENT_REPLICAS = 1, ASSIGNMENT_PARTITIONS = 2, ASSIGNMENT_COLUMN = 3, COLUMN_DEVICES = 1 };
enum { OVERRIDE_KEY = 1, OVERRIDE_VALUE = 2 };

typedef struct {
    const uint8_t *at, *end;
} bytes_t;

typedef struct {
    uint64_t number, value; /* number 0: there is no such field */
    bytes_t bytes;
} field_t;

static uint64_t read_varint(bytes_t *bytes) {
    uint64_t value = 0;
    for (int shift = 0; bytes->at < bytes->end && shift < 64; shift += 7) {
        value |= (uint64_t)(*bytes->at & 0x7f) << shift;
        if (*bytes->at++ < 0x80)
            break;
    }
    return value;
}

/* The next field of that number, or of any if it is 0. */
static field_t next_field(bytes_t *bytes, uint64_t number) {
    while (bytes->at < bytes->end) {
        uint64_t tag = read_varint(bytes), wire = tag & 7;
        field_t field = {.number = tag >> 3};
        if (wire == WIRE_VARINT || wire == WIRE_BYTES)
            field.value = read_varint(bytes);
        uint64_t size = wire == WIRE_BYTES ? field.value : wire == WIRE_FIXED64 ? 8 : wire == WIRE_FIXED32 ? 4 : 0;
        if (size > (uint64_t)(bytes->end - bytes->at))
            break;
        field.bytes = (bytes_t){wire == WIRE_VARINT ? NULL : bytes->at, wire == WIRE_VARINT ? NULL : bytes->at + size};
        bytes->at += size;
        if (!number || field.number == number)
            return field;
    }
    return (field_t){0};
}

static field_t find_field(bytes_t bytes, uint64_t number) {
    return next_field(&bytes, number);
}

/* The message has a column for each partition, with the device of each replica. */
static shoal_status_t read_assignment(bytes_t message, arena_t *arena, shoal_compile_options_t *options) {
    int *assignment = ARENA_ARRAY(arena, int, (size_t)options->replicas * options->cores);
    for (int core = 0; core < options->cores; core++) {
        bytes_t devices = find_field(next_field(&message, ASSIGNMENT_COLUMN).bytes, COLUMN_DEVICES).bytes;
        for (int replica = 0; replica < options->replicas; replica++) {
            if (devices.at == devices.end)
                return status_errorf(SHOAL_INVALID_ARGUMENT, "replica %d, partition %d is assigned no device", replica,
                                     core);
            assignment[replica * options->cores + core] = (int)read_varint(&devices);
        }
    }
    options->assignment = assignment;
    return NULL;
}

static const char *read_text(bytes_t bytes, arena_t *arena) {
    return bytes.at ? arena_strndup(arena, (const char *)bytes.at, bytes.end - bytes.at) : "";
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static shoal_status_t read_switches(bytes_t message, const char *const *first, arena_t *arena,
                                    const char *const **out_switches) {
    size_t count = 0, overrides = 0;
    while (first[count])
        count++;
    for (bytes_t rest = message; next_field(&rest, COMPILE_OVERRIDE).number;)
        overrides++;
    /* The user's own settings come later, and win. A PartitionSpec cannot name a part of a mesh axis. */
    static const char *const defaults[] = {"shard_updates=true", "whole_axes=true"};
    const char **switches = ARENA_ARRAY(arena, const char *, COUNT_OF(defaults) + count + overrides + 1);
    memcpy(switches, defaults, sizeof defaults);
    memcpy(switches + COUNT_OF(defaults), first, count * sizeof *first);
    count += COUNT_OF(defaults);
    for (field_t entry; (entry = next_field(&message, COMPILE_OVERRIDE)).number;) {
        const char *key = read_text(find_field(entry.bytes, OVERRIDE_KEY).bytes, arena);
        field_t value = find_field(find_field(entry.bytes, OVERRIDE_VALUE).bytes, 0);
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
    bytes_t message = {data, (const uint8_t *)data + size}, build = find_field(message, COMPILE_BUILD).bytes;
    uint64_t replicas = find_field(build, BUILD_REPLICAS).value, cores = find_field(build, BUILD_PARTITIONS).value;
    if (replicas > MAX_LOGICAL_DEVICES || cores > MAX_LOGICAL_DEVICES)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "replicas and partitions go from 1 to %d", MAX_LOGICAL_DEVICES);
    out_options->replicas = replicas ? (int)replicas : 1;
    out_options->cores = cores ? (int)cores : 1;
    TRY(read_switches(message, switches, arena, &out_options->options));
    field_t assignment = find_field(build, BUILD_ASSIGNMENT);
    return assignment.number ? read_assignment(assignment.bytes, arena, out_options) : NULL;
}

static void write_varint(text_t *bytes, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        text_append(bytes, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    text_append(bytes, &(uint8_t){(uint8_t)value}, 1);
}

static void write_field(text_t *bytes, int number, int wire, uint64_t value) {
    write_varint(bytes, number << 3 | wire);
    write_varint(bytes, value);
}

void options_write_assignment(const shoal_program_info_t *info, text_t *out_bytes) {
    write_field(out_bytes, ASSIGNMENT_REPLICAS, WIRE_VARINT, info->replicas);
    write_field(out_bytes, ASSIGNMENT_PARTITIONS, WIRE_VARINT, info->cores);
    for (int core = 0; core < info->cores; core++) {
        text_t column = {0};
        for (int replica = 0; replica < info->replicas; replica++)
            write_field(&column, COLUMN_DEVICES, WIRE_VARINT, info->assignment[replica * info->cores + core]);
        write_field(out_bytes, ASSIGNMENT_COLUMN, WIRE_BYTES, column.size);
        text_append(out_bytes, column.data, column.size);
        text_free(&column);
    }
}
