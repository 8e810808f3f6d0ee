/* From JAX's module to an executable. The coordinator compiles; the plugin reads the module only for its name and
 * for what a slot does not say: donation and memory kinds.
 *
 * A serialized executable is SERIAL_MAGIC, the size of the compile options, those options, then the module. */
#include "client/pjrt/options.h"
#include "client/pjrt/plugin.h"
#include "common/stablehlo/read/read.h"

#define SERIAL_MAGIC "shoal executable 1"

typedef struct {
    const char *data;
    size_t size;
} byte_span_t;

static int find_memory_kind(const char *name) {
    for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++)
        if (strcmp(name, plugin_memory_kind_name(kind)) == 0)
            return kind;
    return MEMORY_DEVICE;
}

/* As on XLA, an argument that is only offered stays alive unless a result of its size is left to take its place. */
static void find_donated(PJRT_Executable *self, const ir_function_t *entry) {
    size_t arguments = self->info->argument_count, results = self->info->result_count;
    bool *taken = NEW_ARRAY(bool, results);
    self->donated = ARENA_ARRAY(&self->arena, bool, arguments);
    for (size_t a = 0; a < arguments; a++) {
        size_t result = (size_t)ir_dict_int(entry->argument_attrs[a], "tf.aliasing_output", -1);
        if (result < results)
            self->donated[a] = taken[result] = true;
    }
    for (size_t a = 0; a < arguments; a++) {
        if (!ir_dict_int(entry->argument_attrs[a], "jax.buffer_donor", 0))
            continue;
        const shoal_slot_t *slot = shoal_program_argument(self->program, a);
        shoal_shape_t shard = plugin_shard_shape(slot);
        for (size_t r = 0; r < results && !self->donated[a]; r++)
            if (!taken[r] && shoal_shape_size(&self->shards[r]) == shoal_shape_size(&shard))
                self->donated[a] = taken[r] = true;
    }
    free(taken);
}

static shoal_status_t describe_slots(PJRT_Executable *self, const ir_function_t *entry) {
    size_t arguments = self->info->argument_count, results = self->info->result_count;
    if (!entry || entry->body->argument_count != arguments || entry->result_count != results)
        return status_errorf(SHOAL_UNIMPLEMENTED, "%s: main must take and return tensors, not tuples", self->name);
    self->shards = ARENA_ARRAY(&self->arena, shoal_shape_t, results);
    self->memory_kinds = ARENA_ARRAY(&self->arena, int, results);
    for (size_t r = 0; r < results; r++) {
        const shoal_slot_t *slot = shoal_program_result(self->program, r);
        if (slot->bounded_mask || !pjrt_type_from_dtype(slot->shape.dtype))
            return status_errorf(SHOAL_UNIMPLEMENTED,
                                 "%s: result %zu, %s, has a type or a dynamic size that PJRT lacks", self->name, r,
                                 shape_label(&slot->shape).text);
        self->shards[r] = plugin_shard_shape(slot);
        self->memory_kinds[r] = find_memory_kind(ir_dict_text(entry->result_attrs[r], "mhlo.memory_kind", ""));
    }
    find_donated(self, entry);
    return NULL;
}

static shoal_status_t find_cuts(PJRT_Executable *self) {
    self->argument_reshardings = ARENA_ARRAY(&self->arena, const resharding_t *, self->info->argument_count);
    self->result_reshardings = ARENA_ARRAY(&self->arena, const resharding_t *, self->info->result_count);
    for (size_t a = 0; a < self->info->argument_count; a++)
        TRY(plugin_resharding_of(self, shoal_program_argument(self->program, a), &self->argument_reshardings[a]));
    for (size_t r = 0; r < self->info->result_count; r++)
        TRY(plugin_resharding_of(self, shoal_program_result(self->program, r), &self->result_reshardings[r]));
    return NULL;
}

static void describe_for_abi(PJRT_Executable *self) {
    arena_t *arena = &self->arena;
    size_t results = self->info->result_count, dims = 0;
    self->output_types = ARENA_ARRAY(arena, PJRT_Buffer_Type, results);
    self->output_dims = ARENA_ARRAY(arena, int64_t, results * SHOAL_MAX_RANK);
    self->output_ranks = ARENA_ARRAY(arena, size_t, results);
    self->output_kinds = ARENA_ARRAY(arena, const char *, results);
    self->output_kind_sizes = ARENA_ARRAY(arena, size_t, results);
    uint64_t bytes = self->info->argument_bytes;
    for (size_t r = 0; r < results; r++) {
        const shoal_shape_t *shard = &self->shards[r];
        self->output_types[r] = pjrt_type_from_dtype(shard->dtype);
        self->output_ranks[r] = shard->rank;
        for (int d = 0; d < shard->rank; d++)
            self->output_dims[dims++] = shard->dims[d];
        self->output_kinds[r] = plugin_memory_kind_name(self->memory_kinds[r]);
        self->output_kind_sizes[r] = strlen(self->output_kinds[r]);
        bytes += shoal_shape_size(shard);
    }
    self->costs[0] = PLUGIN_VALUE("flops", Float, 1, .float_value = (float)self->info->operations);
    self->costs[1] = PLUGIN_VALUE("bytes accessed", Float, 1, .float_value = (float)bytes);
    self->position_count = (size_t)self->info->replicas * self->info->cores;
    self->devices = ARENA_ARRAY(arena, PJRT_Device *, self->position_count);
    for (size_t position = 0; position < self->position_count; position++)
        self->devices[position] = self->client->devices[self->info->assignment[position]];
}

static shoal_status_t build(PJRT_Executable *self, const ir_module_t *module, byte_span_t code, byte_span_t settings) {
    self->name = arena_strdup(&self->arena, module->name ? module->name : "main");
    shoal_compile_options_t options = {
        .struct_size = sizeof options, .name = self->name, .program = code.data, .program_size = code.size};
    TRY(options_read(settings.data, settings.size, self->client->switches, &self->arena, &options));
    TRY(shoal_compile(self->client->job, &options, &self->program));
    self->info = shoal_program_info(self->program);
    TRY(describe_slots(self, ir_module_find(module, "main")));
    TRY(find_cuts(self));
    describe_for_abi(self);
    text_append(&self->serialized, SERIAL_MAGIC, sizeof SERIAL_MAGIC);
    text_append(&self->serialized, &settings.size, sizeof settings.size);
    text_append(&self->serialized, settings.data, settings.size);
    text_append(&self->serialized, code.data, code.size);
    return NULL;
}

static PJRT_Error *load(PJRT_Client *client, byte_span_t code, byte_span_t settings,
                        PJRT_LoadedExecutable **out_executable) {
    ir_module_t *module = NULL;
    PLUGIN_TRY(ir_read("the program from JAX", code.data, code.size, &module));
    PJRT_Executable *self = NEW(PJRT_Executable);
    self->references = 1;
    self->client = client;
    shoal_status_t status = build(self, module, code, settings);
    ir_module_destroy(&module);
    if (status)
        plugin_executable_release(self);
    else
        *out_executable = (PJRT_LoadedExecutable *)self;
    return plugin_error(status);
}

static PJRT_Error *compile(PJRT_Client_Compile_Args *args) {
    const PJRT_Program *program = args->program;
    if (program->format_size != strlen("mlir") || memcmp(program->format, "mlir", program->format_size) != 0)
        return plugin_error(status_errorf(SHOAL_UNIMPLEMENTED, "Shoal compiles StableHLO, not the format \"%.*s\"",
                                          (int)program->format_size, program->format));
    return load(args->client, (byte_span_t){program->code, program->code_size},
                (byte_span_t){args->compile_options, args->compile_options_size}, &args->executable);
}

static PJRT_Error *deserialize(PJRT_Executable_DeserializeAndLoad_Args *args) {
    const char *data = args->serialized_executable;
    size_t size = args->serialized_executable_size, head = sizeof SERIAL_MAGIC + sizeof(size_t);
    byte_span_t settings = {.size = SIZE_MAX};
    if (size >= head && memcmp(data, SERIAL_MAGIC, sizeof SERIAL_MAGIC) == 0)
        memcpy(&settings.size, data + sizeof SERIAL_MAGIC, sizeof settings.size);
    if (size < head || settings.size > size - head)
        return plugin_error(status_errorf(SHOAL_INVALID_ARGUMENT, "this is not an executable that Shoal serialized"));
    settings.data = data + head;
    byte_span_t code = {settings.data + settings.size, size - head - settings.size};
    if (args->overridden_serialized_compile_options_size)
        settings = (byte_span_t){args->overridden_serialized_compile_options,
                                 args->overridden_serialized_compile_options_size};
    return load(args->client, code, settings, &args->loaded_executable);
}

void plugin_install_compiler(PJRT_Api *api) {
    api->PJRT_Client_Compile = compile;
    api->PJRT_Executable_DeserializeAndLoad = deserialize;
}
