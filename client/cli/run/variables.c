#include "client/cli/run/variables.h"

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/formats/data/safetensors.h"
#include "common/tensor/finite.h"

#define READ_BYTES (16 * MIB) /* of a distributed variable, at once */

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

typedef struct {
    shoal_job_t *cluster;
    nan_guard_t *guard;
    file_writer_t *writer; /* or NULL */
} variable_reader_t;

static shoal_status_t read_values(const variable_reader_t *self, const job_variable_t *variable, shoal_buffer_t *buffer,
                                  int first, size_t count) {
    size_t size = count * shoal_shape_size(&variable->shape);
    blob_t *bytes = NULL;
    shoal_event_t *event = NULL;
    TRY(blob_new(NULL, size, &bytes));
    shoal_status_t status = shoal_read_replicas(buffer, first, count, bytes->data, size, NULL, &event);
    if (!status) {
        /* Ctrl-C can end the wait while the read goes on. */
        shoal_event_on_done(event, release_when_done, blob_retain(bytes));
        status = shoal_event_wait(event);
    }
    if (!status &&
        finiteness_of(variable->shape.dtype, bytes->data, count * shape_elements(&variable->shape)) == HAS_NAN)
        status = nan_guard_judge(self->guard, variable);
    if (!status && self->writer)
        status = file_writer_append(self->writer, bytes->data, size);
    shoal_event_release(event);
    blob_release(bytes);
    return status;
}

static shoal_status_t read_variable(const variable_reader_t *self, const job_variable_t *variable) {
    shoal_buffer_t *buffer = NULL;
    shoal_status_t status = shoal_variable_get(self->cluster, variable->name, &buffer);
    size_t replicas = variable->distributed ? self->guard->job->replicas : 1;
    size_t at_once = MAX(1, READ_BYTES / MAX(1, shoal_shape_size(&variable->shape)));
    for (size_t first = 0; first < replicas && !status; first += at_once)
        status = read_values(self, variable, buffer, (int)first, MIN(at_once, replicas - first));
    shoal_buffer_release(buffer);
    return status_context(status, "%s variable \"%s\"", self->writer ? "saving" : "reading", variable->name);
}

shoal_status_t variables_save(shoal_job_t *cluster, nan_guard_t *guard, const char *path) {
    const job_t *job = guard->job;
    variable_reader_t reader = {cluster, guard, NULL};
    TRY(file_writer_open(path, 0600, &reader.writer));
    shoal_status_t status = write_header(reader.writer, job);
    for (size_t i = 0; i < job->variables.count && !status; i++)
        status = read_variable(&reader, job->variables.items[i]);
    return file_writer_close(&reader.writer, status);
}

shoal_status_t variables_examine(shoal_job_t *cluster, nan_guard_t *guard) {
    VEC_EACH (variable, &guard->job->variables)
        if (dtype_has_floats((*variable)->shape.dtype))
            TRY(read_variable(&(variable_reader_t){cluster, guard, NULL}, *variable));
    return NULL;
}
