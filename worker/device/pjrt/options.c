/* The user's options for a plugin, and the protobuf that its compiler takes. */

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/flags.h"
#include "common/pjrt/compile_options.h"
#include "worker/device/pjrt/state.h"

/* An entry of CompileOptionsProto.env_option_overrides. Of two with one name, the later counts. XLA reads a string as
 * whatever type the option has, but for `true` and `false`. */
static void put_override(text_t *out, const char *name, size_t name_size, const char *text) {
    text_t entry = {0}, value = {0};
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        protobuf_put_number(&value, OVERRIDE_VALUE_BOOL, *text == 't');
    else
        protobuf_put_bytes(&value, OVERRIDE_VALUE_STRING, text, strlen(text));
    protobuf_put_bytes(&entry, OVERRIDE_KEY, name, name_size);
    protobuf_put_message(&entry, OVERRIDE_VALUE, &value);
    protobuf_put_message(out, COMPILE_OVERRIDE, &entry);
}

static void put_switch(text_t *out, const char *name, bool on) {
    put_override(out, name, strlen(name), on ? "true" : "false");
}

static bool read_as(PJRT_NamedValue_Type type, const char *text, arena_t *arena, PJRT_NamedValue *out_value) {
    char *end = (char *)text;
    *out_value = (PJRT_NamedValue){.type = type, .value_size = 1};
    switch (type) {
    case PJRT_NamedValue_kBool:
        return (out_value->bool_value = strcmp(text, "true") == 0) || strcmp(text, "false") == 0;
    case PJRT_NamedValue_kInt64: out_value->int64_value = strtoll(text, &end, 10); return *text && !*end;
    case PJRT_NamedValue_kFloat: out_value->float_value = strtof(text, &end); return *text && !*end;
    case PJRT_NamedValue_kString:
        out_value->string_value = text;
        out_value->value_size = strlen(text);
        return true;
    case PJRT_NamedValue_kInt64List: break;
    }
    int64_t *items = ARENA_ARRAY(arena, int64_t, strlen(text) + 1);
    out_value->int64_array_value = items;
    out_value->value_size = 0;
    for (const char *at = text + (*text == '['); at == end + 1 || !out_value->value_size; at = end + (*end == ',')) {
        items[out_value->value_size++] = strtoll(at, &end, 10);
        if (end == at)
            return false;
    }
    return strcmp(end, *text == '[' ? "]" : "") == 0;
}

/* A client refuses a value of another type than it wants, so `memory_fraction=1` must not go as an integer. Where the
 * name does not say, the first type that the text fits is meant. */
static shoal_status_t read_client_option(const char *name, const char *text, arena_t *arena, plugin_options_t *out) {
    static const struct {
        const char *name, *example;
        PJRT_NamedValue_Type type;
    } rules[] = {
        {"memory_fraction", "a number, such as 0.9", PJRT_NamedValue_kFloat},
        {"visible_devices", "a list of numbers, such as 0,1", PJRT_NamedValue_kInt64List},
        {"memory_fraction_policy", "text", PJRT_NamedValue_kString},
        {.type = PJRT_NamedValue_kBool},
        {.type = PJRT_NamedValue_kInt64},
        {.type = PJRT_NamedValue_kFloat},
        {.type = PJRT_NamedValue_kInt64List},
        {.type = PJRT_NamedValue_kString},
    };
    PJRT_NamedValue value;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].name && strcmp(rules[i].name, name) != 0)
            continue;
        if (read_as(rules[i].type, text, arena, &value))
            break;
        if (rules[i].name)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "device option \"%s\" needs %s, not \"%s\"", name,
                                 rules[i].example, label_printable(text).text);
    }
    plugin_set_client_option(out, name, value);
    return NULL;
}

PJRT_NamedValue *plugin_client_option(const plugin_options_t *options, const char *name) {
    VEC_EACH (option, &options->client)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

void plugin_set_client_option(plugin_options_t *options, const char *name, PJRT_NamedValue value) {
    value.struct_size = sizeof value;
    value.name = name;
    value.name_size = strlen(name);
    PJRT_NamedValue *old = plugin_client_option(options, name);
    if (old)
        *old = value;
    else
        VEC_PUSH(&options->client, value);
}

/* "2/4": the second of four. */
static shoal_status_t read_share(const char *text, plugin_options_t *out) {
    char *end = NULL;
    out->share_index = strtoll(text, &end, 10) - 1;
    out->share_count = *end == '/' ? strtoll(end + 1, &end, 10) : 0;
    if (!*end && out->share_index >= 0 && out->share_index < out->share_count && out->share_count <= MAX_LOCAL_WORKERS)
        return NULL;
    return status_errorf(SHOAL_INVALID_ARGUMENT, "device option \"share\" needs a part such as 2/4, not \"%s\"",
                         label_printable(text).text);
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
        if (has_key(option, "call_timeout=") || has_key(option, "cancel_timeout="))
            TRY(read_timeout(option, has_key(option, "call") ? &out->call_timeout_ns : &out->cancel_timeout_ns));
        else if (has_key(option, "share="))
            TRY(read_share(equals + 1, out));
        else if (has_key(option, "xla_"))
            put_override(&self->compiler_options, option, equals - option, equals + 1);
        else
            TRY(read_client_option(arena_strndup(&self->arena, option, equals - option), equals + 1, &self->arena,
                                   out));
    }
    return NULL;
}

void plugin_compile_options(const plugin_t *self, int device_id, text_t *out_bytes) {
    text_t build = {0}, assignment = {0};
    device_assignment_write(1, 1, &device_id, &assignment);
    protobuf_put_number(&build, BUILD_DEVICE_ORDINAL, -1); /* from the assignment */
    protobuf_put_number(&build, BUILD_REPLICAS, 1);
    protobuf_put_number(&build, BUILD_PARTITIONS, 1);
    protobuf_put_message(&build, BUILD_ASSIGNMENT, &assignment);
    protobuf_put_message(out_bytes, COMPILE_BUILD, &build);
    if (plugin_is_on_gpu(self)) {
        put_switch(out_bytes, "xla_gpu_deterministic_ops", true);
        /* Nothing is tuned then, and Triton's first tiling of a product is far slower than cuBLASLt's. */
        put_switch(out_bytes, "xla_gpu_enable_triton_gemm", false);
    }
    if (plugin_is_on(self, "cpu"))
        put_switch(out_bytes, "xla_cpu_enable_fast_min_max", false); /* it would drop NaNs */
    if (plugin_is_on(self, "cpu") && !self->lacks_xnnpack)
        put_switch(out_bytes, XNNPACK_SWITCH, false);
    text_append(out_bytes, text_string(&self->compiler_options), self->compiler_options.size);
}
