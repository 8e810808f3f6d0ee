#include "worker/tools/check/check.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/printable.h"
#include "common/stablehlo/read/read.h"
#include "worker/tools/check/trial.h"

typedef VEC(const char *) path_list_t;

typedef struct {
    trial_devices_t devices;
    const char *path;
    size_t functions_run;
    bool failed;
} file_run_t;

static void report(file_run_t *self, shoal_status_t status) {
    if (!status)
        return;
    text_t text = {0};
    if (!self->failed) {
        text_puts(&text, "FAIL ");
        printable_append(&text, self->path);
        text_puts(&text, "\n");
    }
    self->failed = true;
    char *message = mem_strdup(shoal_status_message(status));
    for (char *rest = message, *line; (line = strsep(&rest, "\n"));) {
        text_puts(&text, "  ");
        printable_append(&text, line);
        text_puts(&text, "\n");
    }
    fputs(text.data, stdout);
    free(message);
    text_free(&text);
    fflush(stdout);
    shoal_status_free(status);
}

/* Takes the module, or the error that stands in its place. */
static void run_module(file_run_t *self, shoal_status_t read_status, ir_module_t **module) {
    report(self, read_status);
    if (read_status)
        return;
    const ir_function_t *main = ir_module_find(*module, "main");
    VEC_EACH (function, &(*module)->functions) {
        if (main ? *function != main : (*function)->body->argument_count != 0)
            continue;
        self->functions_run++;
        report(self, trial_run(self->devices, *module, (*function)->name));
    }
    ir_module_destroy(module);
}

static bool is_separator(const char *line, const char *end) {
    while (line < end && (*line == ' ' || *line == '\t'))
        line++;
    while (end > line && (end[-1] == '\n' || end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return end - line == 8 && memcmp(line, "// -----", 8) == 0;
}

static void run_text(file_run_t *self, const char *text, size_t size) {
    const char *start = text, *end = text + size;
    uint32_t first_line = 1, number = 1;
    ir_module_t *module;
    for (const char *line = text, *next; line < end; line = next, number++) {
        next = memchr(line, '\n', end - line);
        next = next ? next + 1 : end;
        if (!is_separator(line, next))
            continue;
        run_module(self, ir_read_text(self->path, start, line - start, first_line, &module), &module);
        start = next;
        first_line = number + 1;
    }
    /* A file of one module may be in any form that ir_read knows. */
    run_module(self,
               start == text ? ir_read(self->path, text, size, &module)
                             : ir_read_text(self->path, start, end - start, first_line, &module),
               &module);
}

static bool file_passes(trial_devices_t devices, const char *path) {
    file_run_t run = {.devices = devices, .path = path};
    blob_t *file = NULL;
    ir_module_t *module;
    report(&run, file_read(path, MAX_PROGRAM_BYTES, &file));
    if (run.failed)
        return false;
    if (file->size >= 4 && memcmp(file->data, "ML\xefR", 4) == 0)
        run_module(&run, ir_read(path, file->data, file->size, &module), &module);
    else
        run_text(&run, file->data, file->size);
    blob_release(file);
    if (!run.failed && !run.functions_run)
        report(&run,
               status_errorf(SHOAL_INVALID_ARGUMENT, "nothing to run: no @main, and no function without arguments"));
    return !run.failed;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_program_name(const char *name) {
    const char *suffix = strrchr(name, '.');
    return name[0] != '.' && suffix &&
           (!strcmp(suffix, ".mlir") || !strcmp(suffix, ".mlirbc") || !strcmp(suffix, ".bc"));
}

/* A file that is named is taken whatever its name; a folder gives its programs, at any depth. */
static shoal_status_t list_files(char *operand, arena_t *arena, path_list_t *out_paths) {
    FTS *walk = fts_open((char *[]){operand, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return status_errno(errno, "%s", operand);
    size_t before = out_paths->count;
    shoal_status_t status = NULL;
    for (const FTSENT *entry; !status && (entry = fts_read(walk));) {
        int info = entry->fts_info;
        if (info == FTS_NS || info == FTS_DNR || info == FTS_ERR)
            status = status_errno(entry->fts_errno, "%s", entry->fts_path);
        else if (info != FTS_D && info != FTS_DP && info != FTS_DC &&
                 (!entry->fts_level || is_program_name(entry->fts_name)))
            VEC_PUSH(out_paths, arena_strdup(arena, entry->fts_path));
    }
    fts_close(walk);
    if (!status && out_paths->count == before)
        return status_errorf(SHOAL_NOT_FOUND, "%s: no .mlir, .mlirbc or .bc file is in this folder", operand);
    return status;
}

static int check_files(trial_devices_t devices, const path_list_t *paths) {
    size_t passed = 0;
    VEC_EACH (path, paths)
        passed += file_passes(devices, *path);
    printf("%zu passed, %zu failed\n", passed, paths->count - passed);
    return passed == paths->count ? EXIT_DONE : EXIT_FAILED;
}

int check_command(invocation_t *call) {
    device_config_t config = {.kind = "cpu"};
    const flag_t flags[] = {
        {"device", "D", "cpu (default), reference, xla, cuda, or a PJRT plugin", .string = &config.kind},
        {"device-option", "KEY=VALUE", "an option for the plugin", .list = &config.options},
        {"threads", "N", "for the device; default: one for each core", .count = &config.threads, .least = 1},
        {"memory", "BYTES", "the most that tensors may take; default: no limit", .bytes = &config.most_bytes},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    path_list_t paths = {0};
    device_list_t devices = {0};
    shoal_status_t status = NULL;
    for (size_t i = 0; i < call->operand_count && !status; i++)
        status = list_files(call->operands[i], &call->arena, &paths);
    config.pool = blob_pool_new(config.most_bytes);
    if (!status)
        status = device_open(&config, &devices);
    bool runs_on_host = strcmp(config.kind, "cpu") == 0 || strcmp(config.kind, "reference") == 0;
    if (!status && !runs_on_host)
        status = device_open(&(device_config_t){"cpu", config.threads, .pool = config.pool}, &devices);
    int exit_status = status
                          ? command_reject(status)
                          : check_files((trial_devices_t){devices.items[0], devices.items[devices.count - 1]}, &paths);
    VEC_EACH (device, &devices)
        device_destroy(device);
    VEC_FREE(&devices);
    VEC_FREE(&paths);
    blob_pool_destroy(&config.pool);
    return exit_status;
}
