/* Finds a plugin where pip put it, without running Python. */
#include <glob.h>

#include "worker/device/pjrt/state.h"

static const struct {
    const char *kind, *package, *file;
} packages[] = {
    {"xla", "xla-cpu-pjrt", "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"},
    {"cuda", "jax-cuda13-pjrt", "jax_plugins/xla_cuda[0-9]*/xla_cuda_plugin.so"},
};

#define SITE "/lib*/python3*/*-packages"

/* In order: a variable that lists folders, and the way from each to the packages. */
static const struct {
    const char *variable, *way;
} places[] = {
    {"PYTHONPATH", ""}, {"VIRTUAL_ENV", SITE}, {"CONDA_PREFIX", SITE}, {"PATH", "/.." SITE}, {"HOME", "/.local" SITE},
};

/* The last match, which is the newest version. */
static const char *look_in(const char *folder, size_t length, const char *way, const char *file, arena_t *arena) {
    text_t pattern = {0};
    for (size_t i = 0; i < length; i++)
        text_printf(&pattern, "%s%c", strchr("*?[\\", folder[i]) ? "\\" : "", folder[i]);
    text_printf(&pattern, "%s/%s", way, file);
    glob_t found = {0};
    const char *path = NULL;
    if (glob(pattern.data, 0, NULL, &found) == 0)
        path = arena_strdup(arena, found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    text_free(&pattern);
    return path;
}

static const char *search(const char *file, arena_t *arena) {
    const char *path = NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        for (const char *list = getenv(places[i].variable); list && *list && !path; list += *list == ':') {
            size_t length = strcspn(list, ":");
            path = length ? look_in(list, length, places[i].way, file, arena) : NULL;
            list += length;
        }
    }
    return path;
}

shoal_status_t plugin_find(const char *kind, arena_t *arena, const char **out_path) {
    for (size_t i = 0; i < COUNT_OF(packages); i++) {
        if (strcmp(kind, packages[i].kind) != 0)
            continue;
        if ((*out_path = search(packages[i].file, arena)))
            return NULL;
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "device \"%s\" needs the Python package %s", kind,
                                         packages[i].package),
                           "install it and activate its environment, or name the device by its plugin's path");
    }
    *out_path = strchr(kind, '/') ? kind : arena_printf(arena, "./%s", kind);
    return NULL;
}
