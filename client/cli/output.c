#include "client/cli/output.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/tensor/safetensors.h"

#define READ_BYTES (16 * MIB) /* of a distributed variable, at once */

static shoal_status_t check_writable(const char *path, bool is_folder, arena_t *arena) {
    struct stat info;
    if (stat(path, &info) != 0) {
        int error = errno;
        const char *parent = dirname(arena_strdup(arena, path));
        return error == ENOENT && strcmp(parent, path) != 0 ? check_writable(parent, true, arena)
                                                            : status_errno(error, "%s", path);
    }
    if (is_folder != !!S_ISDIR(info.st_mode))
        return status_errno(is_folder ? ENOTDIR : EISDIR, "%s", path);
    return access(path, W_OK) == 0 ? NULL : status_errno(errno, "%s", path);
}

shoal_status_t output_prepare(output_t *self, const char *folder, arena_t *arena) {
    static const char *const names[] = {"results.jsonl", "evaluation.jsonl", "accounting.jsonl",
                                        "variables.safetensors"};
    *self = (output_t){.folder = folder};
    shoal_status_t status = check_writable(folder, true, arena);
    for (size_t i = 0; i < OUTPUT_FILE_COUNT && !status; i++) {
        self->paths[i] = arena_printf(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", names[i]);
        status = check_writable(self->paths[i], false, arena);
    }
    return status_hint(status, "give --out a folder that you can write");
}

static shoal_status_t open_log(output_t *self, output_file_t file) {
    if (!self->logs[file])
        self->logs[file] = fopen(self->paths[file], "we");
    return self->logs[file] ? NULL : status_errno(errno, "%s", self->paths[file]);
}

/* An earlier run's lines go together, so that the files never tell of different runs. */
static shoal_status_t begin(output_t *self) {
    if (self->logs[OUTPUT_RESULTS])
        return NULL;
    TRY(file_make_folders(self->folder, 0777));
    unlink(self->paths[OUTPUT_EVALUATION]);
    unlink(self->paths[OUTPUT_ACCOUNTING]);
    return open_log(self, OUTPUT_RESULTS);
}

shoal_status_t output_append(output_t *self, output_file_t file, const char *line) {
    TRY(begin(self));
    TRY(open_log(self, file));
    if (fprintf(self->logs[file], "%s\n", line) < 0 || fflush(self->logs[file]) != 0)
        return status_errno(errno, "%s", self->paths[file]);
    return NULL;
}

shoal_status_t output_sync(output_t *self) {
    for (size_t i = 0; i < COUNT_OF(self->logs); i++)
        if (self->logs[i] && fdatasync(fileno(self->logs[i])) != 0 && errno != EINVAL)
            return status_errno(errno, "%s", self->paths[i]);
    return NULL;
}

/* A line that a crash cut short goes too. */
static shoal_status_t resume_log(output_t *self, output_file_t file, int64_t step, int64_t *out_bytes) {
    static const char start[] = "{\"step\": ";
    FILE *log = self->logs[file] = fopen(self->paths[file], "a+e");
    if (!log)
        return status_errno(errno, "%s", self->paths[file]);
    char *line = NULL;
    size_t capacity = 0;
    *out_bytes = 0;
    for (ssize_t length; (length = getline(&line, &capacity, log)) > 0; *out_bytes += length)
        if (line[length - 1] != '\n' || strncmp(line, start, strlen(start)) != 0 ||
            strtoll(line + strlen(start), NULL, 10) >= step)
            break;
    free(line);
    if (ferror(log) || ftruncate(fileno(log), *out_bytes) != 0 || fseek(log, 0, SEEK_END) != 0)
        return status_errno(errno, "%s", self->paths[file]);
    return NULL;
}

shoal_status_t output_resume(output_t *self, int64_t step, int64_t *out_result_bytes) {
    TRY(file_make_folders(self->folder, 0777));
    for (output_file_t file = OUTPUT_EVALUATION; file < OUTPUT_VARIABLES; file++)
        if (access(self->paths[file], F_OK) == 0)
            TRY(resume_log(self, file, step, out_result_bytes));
    return resume_log(self, OUTPUT_RESULTS, step, out_result_bytes);
}

static shoal_status_t write_header(file_writer_t *writer, const job_t *job) {
    tensor_view_t *views = NEW_ARRAY(tensor_view_t, job->variables.count);
    for (size_t i = 0; i < job->variables.count; i++) {
        const job_variable_t *variable = job->variables.items[i];
        shoal_shape_t *shape = &views[i].shape;
        views[i].name = variable->name;
        *shape = variable->shape;
        if (variable->distributed) {
            memmove(shape->dims + 1, shape->dims, shape->rank++ * sizeof *shape->dims);
            shape->dims[0] = job->replicas;
        }
    }
    text_t header = {0};
    shoal_status_t status = safetensors_header(views, job->variables.count, &header);
    if (!status)
        status = file_writer_append(writer, header.data, header.size);
    text_free(&header);
    free(views);
    return status;
}

static void release_when_done(void *blob, shoal_status_t status) {
    shoal_status_free(status);
    blob_release(blob);
}

static shoal_status_t write_values(file_writer_t *writer, shoal_buffer_t *buffer, int first, size_t count,
                                   size_t size) {
    blob_t *bytes = NULL;
    shoal_event_t *event = NULL;
    TRY(blob_new(NULL, size, &bytes));
    shoal_status_t status = shoal_read_replicas(buffer, first, count, bytes->data, size, NULL, &event);
    if (!status) {
        /* Ctrl-C can end the wait while the read goes on. */
        shoal_event_on_done(event, release_when_done, blob_retain(bytes));
        status = shoal_event_wait(event);
    }
    if (!status)
        status = file_writer_append(writer, bytes->data, size);
    shoal_event_release(event);
    blob_release(bytes);
    return status;
}

static shoal_status_t write_variable(file_writer_t *writer, const job_t *job, const job_variable_t *variable,
                                     shoal_job_t *cluster) {
    shoal_buffer_t *buffer = NULL;
    shoal_status_t status = shoal_variable_get(cluster, variable->name, &buffer);
    size_t size = shoal_shape_size(&variable->shape), replicas = variable->distributed ? job->replicas : 1;
    size_t at_once = MAX(1, READ_BYTES / MAX(1, size));
    for (size_t first = 0; first < replicas && !status; first += at_once) {
        size_t count = MIN(at_once, replicas - first);
        status = write_values(writer, buffer, (int)first, count, count * size);
    }
    shoal_buffer_release(buffer);
    return status_context(status, "saving variable \"%s\"", variable->name);
}

shoal_status_t output_save_variables(output_t *self, const job_t *job, shoal_job_t *cluster) {
    file_writer_t *writer = NULL;
    TRY(begin(self));
    TRY(file_writer_open(self->paths[OUTPUT_VARIABLES], 0666, &writer));
    shoal_status_t status = write_header(writer, job);
    for (size_t i = 0; i < job->variables.count && !status; i++)
        status = write_variable(writer, job, job->variables.items[i], cluster);
    return file_writer_close(&writer, status);
}

shoal_status_t output_close(output_t *self, shoal_status_t status) {
    for (size_t i = 0; i < COUNT_OF(self->logs); i++)
        if (self->logs[i] && fclose(self->logs[i]) != 0)
            status = status_join(status, status_errno(errno, "%s", self->paths[i]));
    memset(self->logs, 0, sizeof self->logs);
    return status;
}
