/* Buffer handles: an id, and where its shards lie. */
#include <assert.h>

#include "client/lib/handles.h"

shoal_buffer_t *buffer_new(shoal_job_t *job, const shoal_shape_t *shape, shoal_event_t *defined) {
    shoal_buffer_t *buffer = NEW(shoal_buffer_t);
    job->last_id += 2;
    job->references++;
    *buffer = (shoal_buffer_t){job, 1, job->last_id + !defined, .defined = defined, .shape = *shape};
    if (defined)
        defined->references++;
    return buffer;
}

void buffer_set_slot(shoal_buffer_t *buffer, shoal_program_t *program, const shoal_slot_t *slot) {
    assert(!buffer->slot && !buffer->devices);
    program->references++;
    buffer->program = program;
    buffer->slot = slot;
}

static int compare_devices(const void *a, const void *b) {
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

void buffer_set_devices(shoal_buffer_t *buffer, const int64_t *devices, size_t count) {
    assert(!buffer->slot && !buffer->devices);
    buffer->devices = mem_copy(devices, count * sizeof *devices);
    buffer->device_count = count;
    qsort(buffer->devices, count, sizeof *devices, compare_devices);
}

void buffer_unref(shoal_buffer_t *buffer) {
    if (!buffer || --buffer->references)
        return;
    shoal_job_t *job = buffer->job;
    if (!buffer->donated && !client_failure(job->client))
        VEC_PUSH(&job->released, buffer->id);
    for (int d = 0; buffer->sizes && d < buffer->shape.rank; d++)
        buffer_unref(buffer->sizes[d]);
    event_unref(buffer->defined);
    program_unref(buffer->program);
    job->references--;
    free(buffer->sizes);
    free(buffer->devices);
    free(buffer);
}

int64_t buffer_tile_on(const shoal_buffer_t *buffer, int64_t device) {
    if (device < 0 || device >= buffer->job->options.devices)
        return -1;
    if (!buffer->slot)
        return bsearch(&device, buffer->devices, buffer->device_count, sizeof device, compare_devices) ? 0 : -1;
    int position = buffer->program->position_of[device];
    return position < 0 ? -1 : buffer->slot->layout.tile_at[position];
}

shoal_status_t buffer_check_usable(const shoal_job_t *job, const shoal_buffer_t *buffer) {
    if (!buffer)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "no buffer was given");
    if (buffer->job != job)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the buffer belongs to another job");
    if (buffer->donated)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "the buffer was donated to an earlier launch");
    return NULL;
}

shoal_shape_t shoal_buffer_shape(const shoal_buffer_t *buffer) {
    return buffer->shape;
}

shoal_shape_t shoal_buffer_shard_shape(const shoal_buffer_t *buffer) {
    return buffer->slot ? layout_shard_shape(&buffer->slot->layout, &buffer->shape) : buffer->shape;
}

shoal_event_t *shoal_buffer_event(shoal_buffer_t *buffer) {
    if (job_try_lock(buffer->job)) {
        buffer->defined->references++;
        buffer->defined->watchers++;
        job_unlock(buffer->job);
    }
    return buffer->defined;
}

shoal_buffer_t *shoal_buffer_retain(shoal_buffer_t *buffer) {
    if (job_try_lock(buffer->job)) {
        buffer->references++;
        job_unlock(buffer->job);
    }
    return buffer;
}

void shoal_buffer_release(shoal_buffer_t *buffer) {
    shoal_job_t *job = buffer ? buffer->job : NULL;
    if (!job || !job_try_lock(job))
        return;
    buffer_unref(buffer);
    job_unlock(job);
}
