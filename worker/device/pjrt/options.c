/* The user's options for a plugin, and the protobuf that its compiler takes. */

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/flags.h"
#include "worker/device/pjrt/state.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2 };

static void put_varint(text_t *out, uint64_t value) {
    do {
        text_append(out, &(uint8_t){(value & 0x7f) | (value > 0x7f ? 0x80 : 0)}, 1);
    } while (value >>= 7);
}

static void put_number(text_t *out, unsigned field, int64_t value) {
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, (uint64_t)value);
}

static void put_bytes(text_t *out, unsigned field, const void *data, size_t size) {
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, size);
    text_append(out, data, size);
}

/* Takes `message`. */
static void put_message(text_t *out, unsigned field, text_t *message) {
    put_bytes(out, field, message->data, message->size);
    text_free(message);
}

/* An entry of CompileOptionsProto.env_option_overrides. Of two with one name, the later counts. */
static void put_override(text_t *out, const PJRT_NamedValue *option) {
    text_t entry = {0}, value = {0};
    if (option->type == PJRT_NamedValue_kString) {
        put_bytes(&value, 1, option->string_value, option->value_size);
    } else if (option->type == PJRT_NamedValue_kBool) {
        put_number(&value, 2, option->bool_value);
    } else if (option->type == PJRT_NamedValue_kInt64) {
        put_number(&value, 3, option->int64_value);
    } else {
        put_varint(&value, 4 << 3 | WIRE_FIXED64);
        text_append(&value, &(double){option->float_value}, sizeof(double));
    }
    put_bytes(&entry, 1, option->name, option->name_size);
    put_message(&entry, 2, &value);
    put_message(out, 7, &entry);
}

static void put_switch(text_t *out, const char *name, bool on) {
    put_override(out, &(PJRT_NamedValue){
                          .name = name, .name_size = strlen(name), .type = PJRT_NamedValue_kBool, .bool_value = on});
}

/* The text decides the type: true and false, 3, 0.5, a list such as [0,1], or else a string. */
static PJRT_NamedValue typed(const char *name, size_t name_size, const char *text, arena_t *arena) {
    PJRT_NamedValue value = PJRT_ARGS(PJRT_NamedValue, .name = name, .name_size = name_size, .value_size = 1);
    char *end = NULL;
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        value.type = PJRT_NamedValue_kBool;
        value.bool_value = *text == 't';
        return value;
    }
    value.type = PJRT_NamedValue_kInt64;
    value.int64_value = strtoll(text, &end, 10);
    if (*text && !*end)
        return value;
    value.type = PJRT_NamedValue_kFloat;
    value.float_value = strtof(text, &end);
    if (*text && !*end)
        return value;
    int64_t *items = ARENA_ARRAY(arena, int64_t, strlen(text));
    value.type = PJRT_NamedValue_kInt64List;
    value.int64_array_value = items;
    value.value_size = 0;
    for (end = (char *)text; *end == (value.value_size ? ',' : '[');)
        items[value.value_size++] = strtoll(end + 1, &end, 10);
    if (value.value_size && strcmp(end, "]") == 0)
        return value;
    value.type = PJRT_NamedValue_kString;
    value.string_value = text;
    value.value_size = strlen(text);
    return value;
}

static bool has_key(const char *option, const char *key) {
    return strncmp(option, key, strlen(key)) == 0;
}

static shoal_status_t read_timeout(const char *option, uint64_t *out_ns) {
    if (flags_read_duration(strchr(option, '=') + 1, out_ns) && *out_ns)
        return NULL;
    return status_errorf(SHOAL_INVALID_ARGUMENT, "device option \"%s\" needs a time, such as 30s or 10m",
                         label_printable(option).text);
}

shoal_status_t plugin_read_options(plugin_t *self, const char *const *options, plugin_options_t *out) {
    /* A recovery cancels the launch on every healthy worker. If they all exited over a long piece, no copy would be
     * left. */
    *out =
        (plugin_options_t){.call_timeout_ns = DEFAULT_PLUGIN_CALL_SECONDS * NS_PER_S, .cancel_timeout_ns = UINT64_MAX};
    for (; options && *options; options++) {
        const char *option = *options, *equals = strchr(option, '=');
        if (!equals || equals == option)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "device option \"%s\" is not KEY=VALUE",
                                 label_printable(option).text);
        if (has_key(option, "call_timeout=") || has_key(option, "cancel_timeout=")) {
            TRY(read_timeout(option, has_key(option, "call") ? &out->call_timeout_ns : &out->cancel_timeout_ns));
            continue;
        }
        PJRT_NamedValue value = typed(option, equals - option, equals + 1, &self->arena);
        if (!has_key(option, "xla_"))
            VEC_PUSH(&out->client, value);
        else if (value.type == PJRT_NamedValue_kInt64List)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "device option \"%s\": the compiler takes no list",
                                 label_printable(option).text);
        else
            put_override(&self->compiler_options, &value);
    }
    return NULL;
}

void plugin_compile_options(const plugin_t *self, int device_id, text_t *out_bytes) {
    text_t build = {0}, assignment = {0}, computation = {0};
    put_number(&computation, 1, device_id);    /* replica_device_ids */
    put_number(&assignment, 1, 1);             /* replica_count */
    put_number(&assignment, 2, 1);             /* computation_count */
    put_message(&assignment, 3, &computation); /* computation_devices */
    put_number(&build, 1, -1);                 /* device_ordinal: from the assignment */
    put_number(&build, 4, 1);                  /* num_replicas */
    put_number(&build, 5, 1);                  /* num_partitions */
    put_message(&build, 9, &assignment);       /* device_assignment */
    put_message(out_bytes, 3, &build);         /* executable_build_options */
    if (plugin_is_on(self, "cuda") || plugin_is_on(self, "rocm"))
        put_switch(out_bytes, "xla_gpu_deterministic_ops", true);
    if (plugin_is_on(self, "cpu"))
        put_switch(out_bytes, "xla_cpu_enable_fast_min_max", false); /* it would drop NaNs */
    if (plugin_is_on(self, "cpu") && !self->lacks_xnnpack)
        put_switch(out_bytes, XNNPACK_SWITCH, false);
    text_append(out_bytes, text_string(&self->compiler_options), self->compiler_options.size);
}
