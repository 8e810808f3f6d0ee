#include "worker/device/reference/reference.h"

#include <assert.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "common/stablehlo/interpreter/eval.h"
#include "worker/device/numerics.h"

typedef struct {
    ir_module_t *module;
    eval_program_t *program;
} reference_executable_t;

static shoal_status_t compile(device_t *self, ir_module_t *module, device_executable_t **out_executable) {
    (void)self;
    const ir_function_t *function = ir_module_find(module, "main");
    assert(function);
    shoal_status_t status = eval_check_region(module, function->body);
    if (status) {
        ir_module_destroy(&module);
        return status;
    }
    reference_executable_t *executable = NEW(reference_executable_t);
    *executable = (reference_executable_t){module, eval_program_new(function->body)};
    *out_executable = (device_executable_t *)executable;
    return NULL;
}

static shoal_status_t run(device_t *self, device_executable_t *handle, const device_launch_t *launch) {
    const reference_executable_t *executable = (const reference_executable_t *)handle;
    eval_context_t context = {
        .module = executable->module, .pool = self->pool, .cancel = launch->cancel, .seed = launch->seed};
    return eval_program_run(executable->program, &context, launch->arguments, launch->out_results);
}

static void unload(device_t *self, device_executable_t *handle) {
    (void)self;
    reference_executable_t *executable = (reference_executable_t *)handle;
    eval_program_destroy(&executable->program);
    ir_module_destroy(&executable->module);
    free(executable);
}

/* The C library picks its transcendental functions by whether the processor fuses multiply and add. */
static bool has_fma(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2");
#else
    return true;
#endif
}

static void report(device_t *self, device_report_t *out_report) {
    struct utsname system = {0};
    uname(&system);
    *out_report = (device_report_t){.kind = "reference"};
    snprintf(out_report->fingerprint, sizeof out_report->fingerprint, "reference %s%s numerics-%d glibc-%s",
             system.machine, has_fma() ? "+fma" : "", NUMERICS_REVISION, gnu_get_libc_version());
    if (self->pool)
        out_report->memory = blob_pool_usage(self->pool);
}

static void destroy(device_t *self) {
    free(self);
}

shoal_status_t reference_open(const device_config_t *config, device_list_t *out_devices) {
    static const device_vtable_t vtable = {compile, run,    unload, device_host_upload, device_host_download,
                                           report,  destroy};
    device_t *self = NEW(device_t);
    *self = (device_t){&vtable, .pool = config->pool};
    VEC_PUSH(out_devices, self);
    return NULL;
}
