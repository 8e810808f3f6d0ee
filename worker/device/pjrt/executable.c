/* Compiling a piece with the plugin, and running it. */
#include <time.h>

#include "common/base/clock.h"
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/print.h"
#include "worker/device/pjrt/state.h"

#define MEANWHILE_PAUSE_NS 50000

typedef struct {
    PJRT_LoadedExecutable *handle;
    size_t argument_count, result_count, temporary_bytes;
    shoal_shape_t *shapes; /* of the results */
    bool *is_donor;
    /* The plugin's errors at run time name no op, so they get the one with the largest result. */
    ir_module_t *names; /* holds its location */
    ir_op_t largest;
    shoal_shape_t largest_shape;
    /* The launch's own. */
    PJRT_Buffer **handles; /* the arguments', then the results' */
    int64_t *kept;
} pjrt_executable_t;

static shoal_status_t compile_once(const pjrt_device_t *self, const ir_module_t *module,
                                   PJRT_LoadedExecutable **out_handle) {
    text_t text = {0}, options = {0};
    ir_print(module, (ir_print_options_t){.locations = true}, &text);
    plugin_compile_options(self->plugin, self->id, &options);
    PJRT_Program program =
        PJRT_ARGS(PJRT_Program, .code = text.data, .code_size = text.size, .format = "mlir", .format_size = 4);
    PJRT_Client_Compile_Args args =
        PJRT_ARGS(PJRT_Client_Compile_Args, .client = self->plugin->client, .program = &program,
                  .compile_options = options.data, .compile_options_size = options.size);
    watched_call_t watch = {.what = "a compilation"};
    watchdog_enter(self->plugin->watchdog, &watch);
    shoal_status_t status = PLUGIN_CALL(self->plugin, Client_Compile, &args);
    watchdog_leave(self->plugin->watchdog, &watch);
    *out_handle = status ? NULL : args.executable;
    text_free(&text);
    text_free(&options);
    return status;
}

/* XLA refuses an option that its version does not have, and names it. */
static shoal_status_t compile_module(const pjrt_device_t *self, const ir_module_t *module,
                                     PJRT_LoadedExecutable **out_handle) {
    shoal_status_t status = compile_once(self, module, out_handle);
    if (!status || !strstr(shoal_status_message(status), XNNPACK_SWITCH))
        return status;
    shoal_status_free(status);
    self->plugin->lacks_xnnpack = true;
    return compile_once(self, module, out_handle);
}

/* Whether the plugin takes the first `count` ops of the piece, with all their results in use. */
static bool accepts_prefix(const pjrt_device_t *self, const ir_module_t *module, size_t count) {
    ir_module_t *prefix = ir_module_clone(module);
    ir_function_t *function = ir_module_find(prefix, "main");
    VEC(ir_value_t *) results = {0};
    size_t index = 0;
    IR_EACH_OP (op, function->body) {
        if (index++ >= count) {
            ir_op_remove(op);
            continue;
        }
        for (size_t i = 0; i < op->result_count; i++)
            VEC_PUSH(&results, op->results[i]);
    }
    ir_build_return(&(ir_builder_t){.module = prefix, .region = function->body}, results.items, results.count);
    ir_function_sync_results(prefix, function);
    for (size_t i = 0; i < function->body->argument_count; i++)
        function->argument_attrs[i] = (ir_dict_t){0};
    PJRT_LoadedExecutable *handle = NULL;
    shoal_status_free(compile_module(self, prefix, &handle));
    if (handle)
        PLUGIN_TELL(self->plugin, LoadedExecutable_Destroy, .executable = handle);
    ir_module_destroy(&prefix);
    VEC_FREE(&results);
    return handle;
}

/* Finds the op by bisection, since the plugin's message speaks of its own instructions. Takes `cause`. */
static shoal_status_t locate_refusal(const pjrt_device_t *self, const ir_module_t *module, shoal_status_t cause) {
    const ir_region_t *body = ir_module_find(module, "main")->body;
    size_t accepted = 0, refused = 0;
    IR_EACH_OP (op, body)
        refused += op->kind != OP_RETURN;
    if (!refused || !accepts_prefix(self, module, 0))
        return status_context(cause, "the %s plugin compiles nothing", self->plugin->platform);
    while (refused - accepted > 1) {
        size_t middle = (accepted + refused) / 2;
        *(accepts_prefix(self, module, middle) ? &accepted : &refused) = middle;
    }
    const ir_op_t *op = body->first;
    while (accepted--)
        op = op->next;
    shoal_status_t status = ir_op_error(module, op, shoal_status_code(cause), "the %s plugin cannot compile it: %s",
                                        self->plugin->platform, shoal_status_message(cause));
    shoal_status_free(cause);
    return status;
}

static void find_largest(pjrt_executable_t *self, const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->result_count; i++) {
            if (self->largest_shape.dtype &&
                ir_type_size(op->results[i]->type) < shoal_shape_size(&self->largest_shape))
                continue;
            self->largest = (ir_op_t){.kind = op->kind, .loc = op->loc};
            self->largest_shape = ir_type_shape(op->results[i]->type);
        }
        for (size_t r = 0; r < op->region_count; r++)
            find_largest(self, op->regions[r]);
    }
}

/* Optional in the API: 0 where the plugin does not say. */
static size_t temporary_bytes(const plugin_t *plugin, PJRT_LoadedExecutable *handle) {
    if (!PJRT_HAS(plugin->api, PJRT_Executable_GetCompiledMemoryStats) ||
        !plugin->api->PJRT_Executable_GetCompiledMemoryStats)
        return 0;
    PJRT_LoadedExecutable_GetExecutable_Args get =
        PJRT_ARGS(PJRT_LoadedExecutable_GetExecutable_Args, .loaded_executable = handle);
    shoal_status_free(PLUGIN_CALL(plugin, LoadedExecutable_GetExecutable, &get));
    if (!get.executable)
        return 0;
    PJRT_Executable_GetCompiledMemoryStats_Args stats =
        PJRT_ARGS(PJRT_Executable_GetCompiledMemoryStats_Args, .executable = get.executable);
    shoal_status_free(PLUGIN_CALL(plugin, Executable_GetCompiledMemoryStats, &stats));
    PLUGIN_TELL(plugin, Executable_Destroy, .executable = get.executable);
    return (size_t)MAX(stats.temp_size_in_bytes, 0);
}

static pjrt_executable_t *executable_new(const ir_function_t *function) {
    pjrt_executable_t *self = NEW(pjrt_executable_t);
    self->names = ir_module_new();
    arena_t *arena = &self->names->arena;
    self->argument_count = function->body->argument_count;
    self->result_count = function->result_count;
    self->shapes = ARENA_ARRAY(arena, shoal_shape_t, self->result_count);
    self->is_donor = ARENA_ARRAY(arena, bool, self->argument_count);
    self->handles = ARENA_ARRAY(arena, PJRT_Buffer *, self->argument_count + self->result_count + 1);
    self->kept = ARENA_ARRAY(arena, int64_t, self->argument_count);
    for (size_t r = 0; r < self->result_count; r++)
        self->shapes[r] = ir_type_shape(function->result_types[r]);
    find_largest(self, function->body);
    self->largest.loc = ir_loc_import(self->names, self->largest.loc);
    return self;
}

shoal_status_t pjrt_compile(device_t *device, ir_module_t *module, device_executable_t **out_executable) {
    const pjrt_device_t *self = (pjrt_device_t *)device;
    ir_function_t *function = ir_module_find(module, "main");
    pjrt_executable_t *executable = executable_new(function);
    pjrt_adapt(self->plugin, module, function->body);
    pjrt_alias(module, function, executable->is_donor);
    shoal_status_t status = compile_module(self, module, &executable->handle);
    if (status) {
        status = locate_refusal(self, module, canary_check((pjrt_device_t *)device, status));
        pjrt_unload(device, (device_executable_t *)executable);
    } else {
        executable->temporary_bytes = temporary_bytes(self->plugin, executable->handle);
        *out_executable = (device_executable_t *)executable;
    }
    ir_module_destroy(&module);
    return status;
}

void pjrt_unload(device_t *device, device_executable_t *handle) {
    pjrt_executable_t *executable = (pjrt_executable_t *)handle;
    if (executable->handle)
        PLUGIN_TELL(((pjrt_device_t *)device)->plugin, LoadedExecutable_Destroy, .executable = executable->handle);
    ir_module_destroy(&executable->names);
    free(executable);
}

/* Every argument that may be overwritten is declared so when compiling. Those that others still hold are excepted
 * here, and the plugin copies them. */
static shoal_status_t gather_arguments(pjrt_executable_t *executable, blob_t *const *arguments,
                                       size_t *out_kept_count) {
    for (size_t i = 0; i < executable->argument_count; i++) {
        if (!(executable->handles[i] = pjrt_buffer_handle(arguments[i])))
            return status_errorf(SHOAL_INVALID_ARGUMENT, "argument %zu is not on the device", i);
        if (executable->is_donor[i] && blob_is_unique(arguments[i]))
            pjrt_buffer_refund(arguments[i]);
        else if (executable->is_donor[i])
            executable->kept[(*out_kept_count)++] = (int64_t)i;
    }
    return NULL;
}

/* Leaves the results' handles, or NULLs, for the caller. */
static shoal_status_t execute(const pjrt_device_t *self, pjrt_executable_t *executable, const device_launch_t *launch,
                              size_t kept_count) {
    PJRT_Buffer **results = executable->handles + executable->argument_count;
    PJRT_Buffer *const *arguments = executable->handles;
    PJRT_Event *done = NULL;
    PJRT_ExecuteOptions options = PJRT_ARGS(PJRT_ExecuteOptions, .non_donatable_input_indices = executable->kept,
                                            .num_non_donatable_input_indices = kept_count);
    PJRT_LoadedExecutable_Execute_Args args =
        PJRT_ARGS(PJRT_LoadedExecutable_Execute_Args, .executable = executable->handle, .options = &options,
                  .argument_lists = &arguments, .num_devices = 1, .num_args = executable->argument_count,
                  .output_lists = &results, .device_complete_events = &done);
    TRY(PLUGIN_CALL(self->plugin, LoadedExecutable_Execute, &args));
    while (launch->meanwhile && !plugin_is_ready(self->plugin, done) && launch->meanwhile(launch->context))
        nanosleep(&(struct timespec){.tv_nsec = MEANWHILE_PAUSE_NS}, NULL);
    return plugin_await(self->plugin, done);
}

static size_t charge_size(const pjrt_executable_t *executable, size_t index) {
    return index < executable->result_count ? shoal_shape_size(&executable->shapes[index])
                                            : executable->temporary_bytes;
}

static shoal_status_t run(pjrt_device_t *self, pjrt_executable_t *executable, const device_launch_t *launch) {
    size_t kept_count = 0, charged = 0, count = executable->result_count;
    PJRT_Buffer **results = memset(executable->handles + executable->argument_count, 0, count * sizeof(PJRT_Buffer *));
    shoal_status_t status = gather_arguments(executable, launch->arguments, &kept_count);
    while (!status && charged <= count)
        charged += !(status = blob_pool_charge(self->device.budget, charge_size(executable, charged)));
    if (!status)
        status = execute(self, executable, launch, kept_count);
    for (size_t i = 0; i < charged; i++) {
        if (i < count && !status) {
            launch->out_results[i] = pjrt_buffer_wrap(self, results[i], &executable->shapes[i]);
            continue;
        }
        if (i < count && results[i])
            PLUGIN_TELL(self->plugin, Buffer_Destroy, .buffer = results[i]);
        blob_pool_refund(self->device.budget, charge_size(executable, i));
    }
    return status;
}

shoal_status_t pjrt_launch(device_t *device, device_executable_t *handle, const device_launch_t *launch) {
    pjrt_device_t *self = (pjrt_device_t *)device;
    pjrt_executable_t *executable = (pjrt_executable_t *)handle;
    watched_call_t watch = {.what = "a launch", .cancel = launch->cancel};
    watchdog_enter(self->plugin->watchdog, &watch);
    shoal_status_t cause = run(self, executable, launch);
    for (size_t i = 0; i < executable->argument_count; i++)
        blob_release(launch->arguments[i]);
    watchdog_leave(self->plugin->watchdog, &watch);
    if (!cause)
        return NULL;
    cause = canary_check(self, cause);
    shoal_status_t status = ir_op_error(executable->names, &executable->largest, shoal_status_code(cause),
                                        "the piece in which this makes the largest tensor, %s, failed: %s",
                                        shape_label(&executable->largest_shape).text, shoal_status_message(cause));
    shoal_status_free(cause);
    return status;
}
