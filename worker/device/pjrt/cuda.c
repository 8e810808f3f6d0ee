/* What XLA's CUDA plugin takes from its surroundings: NVIDIA's compiler, its libraries, and the GPUs.
 *
 * Left alone, XLA looks for ptxas and libdevice in ./cuda_sdk_lib first, and a worker's working directory may be one
 * that clients write to. So the toolkit is found here, by absolute paths only, and XLA is told where it is. */
#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

#include "worker/device/pjrt/state.h"

#define USUAL_TOOLKIT "/usr/local/cuda"
#define USUAL_MEMORY_FRACTION 0.75F /* XLA's own */

static const char *const toolkit_files[] = {"bin/ptxas", "nvvm/libdevice/libdevice.10.bc"};

/* Where pip puts NVIDIA's packages, seen from the plugin. */
static const char *pip_folder(const char *plugin_path, arena_t *arena) {
    char *whole = realpath(plugin_path, NULL);
    const char *folder = arena_printf(arena, "%s/../../nvidia", whole ? dirname(whole) : "");
    free(whole);
    return folder;
}

static bool is_toolkit(const char *folder, arena_t *arena) {
    bool is_whole = folder && folder[0] == '/';
    for (size_t i = 0; is_whole && i < COUNT_OF(toolkit_files); i++)
        is_whole = access(arena_printf(arena, "%s/%s", folder, toolkit_files[i]), R_OK) == 0;
    return is_whole;
}

/* XLA runs a tool that the toolkit lacks from the PATH, where an empty or relative entry is the working directory. */
static void drop_relative_folders_from_path(arena_t *arena) {
    const char *path = getenv("PATH");
    text_t kept = {0};
    for (char *rest = arena_strdup(arena, path ? path : ""), *entry; (entry = strsep(&rest, ":"));)
        if (entry[0] == '/')
            text_printf(&kept, "%s%s", kept.size ? ":" : "", entry);
    setenv("PATH", kept.size ? kept.data : "/usr/bin", true);
    text_free(&kept);
}

/* A flag reaches every part of XLA, and a compile option only the compiler. It comes last, so that it counts. */
static void tell_xla(const char *toolkit) {
    const char *given = getenv("XLA_FLAGS");
    text_t flags = {0};
    text_printf(&flags, "%s --xla_gpu_cuda_data_dir=\"", given ? given : "");
    for (const char *at = toolkit; *at; at++)
        text_printf(&flags, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    text_puts(&flags, "\"");
    setenv("XLA_FLAGS", flags.data, true);
    text_free(&flags);
}

void cuda_choose_toolkit(plugin_t *self) {
    const char *pip = pip_folder(self->path, &self->arena);
    const char *candidates[] = {getenv("CUDA_ROOT"), arena_printf(&self->arena, "%s/cu13", pip),
                                arena_printf(&self->arena, "%s/cuda_nvcc", pip), getenv("CONDA_PREFIX"), USUAL_TOOLKIT};
    for (size_t i = 0; !self->toolkit && i < COUNT_OF(candidates); i++)
        self->toolkit = is_toolkit(candidates[i], &self->arena) ? arena_strdup(&self->arena, candidates[i]) : NULL;
    drop_relative_folders_from_path(&self->arena);
    tell_xla(self->toolkit ? self->toolkit : USUAL_TOOLKIT);
}

static int count_gpus(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    int (*start)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;
    int (*get_count)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDeviceGetCount") : NULL;
    int count = 0;
    return start && get_count && start(0) == 0 && get_count(&count) == 0 ? count : 0;
}

void cuda_take_share(plugin_options_t *options, arena_t *arena) {
    PJRT_NamedValue *visible = plugin_client_option(options, "visible_devices");
    int64_t gpus = visible ? (int64_t)visible->value_size : count_gpus(), workers = options->share_count;
    if (!gpus)
        return; /* the plugin says why there is none */
    /* Neighbours share a GPU, or have neighbouring ones. */
    int64_t first = options->share_index * gpus / workers;
    int64_t count = MAX(1, (options->share_index + 1) * gpus / workers - first), sharers = 0;
    for (int64_t other = 0; other < workers; other++)
        sharers += other * gpus / workers == first;
    int64_t *own = ARENA_ARRAY(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        own[i] = visible ? visible->int64_array_value[first + i] : first + i;
    plugin_set_client_option(
        options, "visible_devices",
        (PJRT_NamedValue){.type = PJRT_NamedValue_kInt64List, .int64_array_value = own, .value_size = count});
    if (sharers > 1 && !plugin_client_option(options, "memory_fraction"))
        plugin_set_client_option(options, "memory_fraction",
                                 (PJRT_NamedValue){.type = PJRT_NamedValue_kFloat,
                                                   .float_value = USUAL_MEMORY_FRACTION / (float)sharers,
                                                   .value_size = 1});
}

/* As the plugin would load it: pip's copy, or else the system's. 0 if there is neither. */
static int64_t library_version(const char *pip, const char *folder, const char *name, const char *getter,
                               arena_t *arena) {
    void *library = dlopen(arena_printf(arena, "%s/%s/lib/%s", pip, folder, name), RTLD_LAZY | RTLD_LOCAL);
    library = library ? library : dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    int (*get)(int, int *) = library ? (int (*)(int, int *))dlsym(library, getter) : NULL;
    int64_t version = 0;
    for (int property = 0, value = 0; get && property < 3 && get(property, &value) == 0;
         property++) /* major, minor, patch */
        version = version * 1000 + value;
    return version;
}

shoal_status_t cuda_add_identity(plugin_t *self) {
    /* The first three are CUDA 13's, and the last three CUDA 12's. */
    static const struct {
        const char *folder, *name, *getter;
    } libraries[] = {
        {"cu13", "libcublasLt.so.13", "cublasLtGetProperty"}, {"cu13", "libcufft.so.12", "cufftGetProperty"},
        {"cudnn", "libcudnn.so.9", "cudnnGetProperty"},       {"cublas", "libcublasLt.so.12", "cublasLtGetProperty"},
        {"cufft", "libcufft.so.11", "cufftGetProperty"},
    };
    if (!self->toolkit)
        return status_hint(status_errorf(SHOAL_FAILED_PRECONDITION, "there is no CUDA toolkit with %s and %s",
                                         toolkit_files[0], toolkit_files[1]),
                           "pip install 'jax-cuda13-plugin[with-cuda]', or set CUDA_ROOT to a toolkit's absolute path");
    for (size_t i = 0; i < COUNT_OF(toolkit_files); i++)
        TRY(plugin_identify_file(self, arena_printf(&self->arena, "%s/%s", self->toolkit, toolkit_files[i])));
    const char *pip = pip_folder(self->path, &self->arena);
    /* Not both generations: the one that is merely installed beside ours decides no bit. */
    size_t first = strstr(self->path, "cuda12") ? 2 : 0;
    for (size_t i = first; i < first + 3; i++) {
        int64_t version =
            library_version(pip, libraries[i].folder, libraries[i].name, libraries[i].getter, &self->arena);
        plugin_identify(self, &version, sizeof version);
    }
    plugin_identify_variable(self, "NVIDIA_TF32_OVERRIDE");
    plugin_identify_variable(self, "CUBLAS_WORKSPACE_CONFIG");
    return NULL;
}
