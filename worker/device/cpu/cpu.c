#include "worker/device/cpu/cpu.h"

#include <gnu/libc-version.h>
#include <sleef.h>
#include <stdio.h>

#include "common/base/flags.h"
#include "worker/device/cpu/executable.h"
#include "worker/device/cpu/jit/jit.h"
#include "worker/device/cpu/overlap.h"
#include "worker/device/cpu/profile.h"
#include "worker/device/numerics.h"

typedef struct {
    device_t device;
    cpu_isa_t isa;
    cpu_threads_t *threads;
    bool is_profiled;
    device_report_t identity; /* made once, since every launch asks for a report */
} cpu_device_t;

static void print_profile(const device_executable_t *executable) {
    text_t text = {0};
    for (size_t i = executable->compiler.programs.count; i-- > 0;)
        cpu_profile_describe(executable->compiler.programs.items[i], &text);
    fputs(text_string(&text), stderr);
    text_free(&text);
}

static void unload(device_t *device, device_executable_t *executable) {
    if (!executable)
        return;
    if (((cpu_device_t *)device)->is_profiled)
        print_profile(executable);
    VEC_EACH (blob, &executable->unit.constants) {
        blob_release(*blob);
    }
    VEC_FREE(&executable->unit.constants);
    text_free(&executable->unit.code);
    blob_release(executable->unit.mapped_code);
    VEC_FREE(&executable->compiler.fallbacks);
    VEC_FREE(&executable->compiler.programs);
    arena_clear(&executable->unit.arena);
    ir_module_destroy(&executable->module);
    free(executable);
}

static shoal_status_t compile(device_t *device, ir_module_t *module, device_executable_t **out_executable) {
    cpu_device_t *self = (cpu_device_t *)device;
    device_executable_t *executable = NEW(device_executable_t);
    executable->unit = (cpu_unit_t){.isa = &self->isa, .threads = self->threads, .pool = device->pool};
    executable->compiler = (cpu_compiler_t){.unit = &executable->unit, .module = module};
    executable->module = module;
    const ir_function_t *entry = ir_module_find(module, "main");
    if (entry)
        executable->program = cpu_lower_function(&executable->compiler, entry->body);
    shoal_status_t status = entry ? executable->compiler.status
                                  : status_errorf(SHOAL_INVALID_ARGUMENT, "the program has no function \"main\"");
    if (!status && executable->unit.code.size)
        status = cpu_jit_map(&executable->unit.code, &executable->unit.mapped_code);
    text_free(&executable->unit.code);
    if (status) {
        unload(device, executable);
        return status;
    }
    if (executable->compiler.fallbacks.count == 0)
        ir_module_destroy(&executable->module);
    *out_executable = executable;
    return NULL;
}

static shoal_status_t check_arguments(cpu_nodes_t parameters, const device_launch_t *request) {
    blob_t *const *arguments = request->arguments;
    for (size_t i = 0; i < parameters.count; i++) {
        size_t given = arguments[i] ? arguments[i]->size : 0, needed = cpu_node_bytes(parameters.items[i]);
        if (given != needed && (arguments[i] || !request->overlap))
            return status_errorf(SHOAL_INVALID_ARGUMENT, "argument %zu has %zu bytes, but the program takes %zu", i,
                                 given, needed);
    }
    return NULL;
}

/* One block holds the scratch of each thread, and then the values. */
static shoal_status_t launch(device_t *device, device_executable_t *executable, const device_launch_t *request) {
    const cpu_device_t *self = (cpu_device_t *)device;
    const cpu_program_t *program = executable->program;
    const cpu_unit_t *unit = &executable->unit;
    size_t scratch_bytes = unit->thread_bytes * (unit->is_parallel ? cpu_threads_count(self->threads) : 1);
    blob_t *memory = NULL;
    shoal_status_t status = check_arguments(program->parameters, request);
    if (!status)
        status = status_context(blob_new(device->pool, scratch_bytes + program->arena_bytes, &memory),
                                "the program's intermediate values");
    if (status || !memory) {
        for (size_t i = 0; i < program->parameters.count; i++)
            blob_release(request->arguments[i]);
        return status;
    }
    cpu_frame_t frame = {unit,
                         {executable->module, device->pool, request->cancel, .seed = request->seed},
                         memory->data,
                         cpu_float_mode_flush(),
                         self->is_profiled,
                         request->trace,
                         request->overlap};
    cpu_overlap_begin(program, request);
    status = cpu_program_run(program, &frame, frame.thread_scratch + scratch_bytes, request->arguments,
                             request->out_results);
    cpu_float_mode_restore(frame.float_mode);
    blob_release(memory);
    return status;
}

static device_report_t describe(const cpu_isa_t *isa) {
    device_report_t identity = {.kind = "cpu"};
    snprintf(identity.fingerprint, sizeof identity.fingerprint, "cpu %s%s numerics-%d sleef-%d.%d.%d glibc-%s",
             isa->name, isa->uses_jit ? "+native" : "", NUMERICS_REVISION, SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR,
             SLEEF_VERSION_PATCHLEVEL, gnu_get_libc_version());
    return identity;
}

static void report(device_t *device, device_report_t *out_report) {
    *out_report = ((cpu_device_t *)device)->identity;
    if (device->pool)
        out_report->memory = blob_pool_usage(device->pool);
}

static void destroy(device_t *device) {
    cpu_threads_destroy(&((cpu_device_t *)device)->threads);
    free(device);
}

static const device_vtable_t vtable = {compile, launch, unload, device_host_upload, device_host_download,
                                       report,  destroy};

/* Some systems forbid executable memory. */
static bool may_generate_code(void) {
    blob_t *mapped = NULL;
    shoal_status_free(cpu_jit_map(&(text_t){.data = "", .size = 1}, &mapped));
    bool is_allowed = mapped != NULL;
    blob_release(mapped);
    return is_allowed;
}

shoal_status_t cpu_device_open(const device_config_t *config, device_list_t *out_devices) {
    cpu_isa_t isa;
    TRY(cpu_isa_choose(&isa));
    bool native = true, profile = false;
    TRY(flag_set_from_variable(NULL, &(flag_t){"cpu-native", .on = &native}));
    TRY(flag_set_from_variable(NULL, &(flag_t){"cpu-profile", .on = &profile}));
    isa.uses_jit = isa.uses_jit && native && may_generate_code();
    cpu_device_t *self = NEW(cpu_device_t);
    *self = (cpu_device_t){{&vtable, .pool = config->pool, .overlaps = true},
                           isa,
                           cpu_threads_new(config->threads),
                           profile,
                           describe(&isa)};
    VEC_PUSH(out_devices, &self->device);
    return NULL;
}
