/* New buffers: from the host, or copied from a device.
 *
 * A value is cut into the tiles that the program's layout asks for, before the job's lock is taken. A tile is one
 * payload however many devices hold it, so a replicated value leaves the client once. Small payloads share a
 * command. */
#include <assert.h>

#include "client/lib/handles.h"
#include "common/base/bounds.h"

/* One tensor and the devices that get it. */
typedef struct {
    blob_t *tensor;
    VEC(int64_t) devices;
} payload_t;

typedef VEC(payload_t) payload_list_t;

static void payloads_free(payload_list_t *payloads) {
    VEC_EACH (payload, payloads) {
        blob_release(payload->tensor);
        VEC_FREE(&payload->devices);
    }
    VEC_FREE(payloads);
}

size_t batch_capacity(size_t tensor_bytes) {
    if (!tensor_bytes || tensor_bytes > MAX_INLINE_TENSOR_BYTES)
        return 1;
    return MIN(MAX_BATCH_BYTES / tensor_bytes, MAX_LOGICAL_DEVICES);
}

static void free_data(blob_t *blob) {
    free(blob->data);
}

static blob_t *join_tensors(const payload_t *payloads, size_t count) {
    size_t size = payloads->tensor->size;
    char *data = NEW_ARRAY(char, count *size);
    for (size_t p = 0; p < count; p++)
        memcpy(data + p * size, payloads[p].tensor->data, size);
    return blob_wrap(data, count * size, free_data, NULL);
}

static command_entry_t *put_command(int64_t id, const shoal_shape_t *shard, const payload_t *payloads, size_t count) {
    assert(count && count <= batch_capacity(payloads->tensor->size));
    VEC(int64_t) devices = {0}, payload_of = {0};
    for (size_t p = 0; p < count; p++) {
        VEC_EACH (device, &payloads[p].devices) {
            VEC_PUSH(&devices, *device);
            if (count > 1)
                VEC_PUSH(&payload_of, (int64_t)p);
        }
    }
    msg_put_t put = {.id = id,
                     .devices = {devices.items, devices.count},
                     .shape = shape_to_message(shard),
                     .is_inline = payloads->tensor->size <= MAX_INLINE_TENSOR_BYTES,
                     .payload_of = {payload_of.items, payload_of.count}};
    command_entry_t *command = NEW(command_entry_t);
    command->message = (message_t){.kind = MSG_put, .put = *(msg_put_t *)message_clone(&command->arena, MSG_put, &put)};
    command->tensor = count > 1 ? join_tensors(payloads, count) : blob_retain(payloads->tensor);
    VEC_FREE(&devices);
    VEC_FREE(&payload_of);
    return command;
}

static shoal_buffer_t *submit_puts(shoal_job_t *job, const shoal_shape_t *shape, const shoal_shape_t *shard,
                                   const payload_list_t *payloads) {
    shoal_event_t *event = event_new(job);
    shoal_buffer_t *buffer = buffer_new(job, shape, event);
    size_t most = batch_capacity(shoal_shape_size(shard));
    for (size_t p = 0; p < payloads->count; p += most) {
        command_entry_t *command = put_command(buffer->id, shard, payloads->items + p, MIN(most, payloads->count - p));
        event->stats.client_bytes += command->tensor->size;
        event_submit(event, command);
    }
    event_seal(event, NULL);
    return buffer;
}

static shoal_status_t list_devices(const shoal_job_t *job, const int *devices, size_t count, payload_t *payload) {
    if (!devices || !count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "no device was named");
    bool listed[MAX_LOGICAL_DEVICES] = {false};
    for (size_t i = 0; i < count; i++) {
        if (devices[i] < 0 || devices[i] >= job->options.devices)
            return status_errorf(SHOAL_OUT_OF_RANGE, "the job has no device %d", devices[i]);
        if (listed[devices[i]])
            return status_errorf(SHOAL_INVALID_ARGUMENT, "device %d is named twice", devices[i]);
        listed[devices[i]] = true;
        VEC_PUSH(&payload->devices, devices[i]);
    }
    return NULL;
}

static shoal_status_t check_tensor(const shoal_shape_t *shape, const void *data) {
    if (!shape)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the shape is NULL");
    TRY(shape_check(shape));
    return data || !shoal_shape_size(shape) ? NULL : status_errorf(SHOAL_INVALID_ARGUMENT, "the data is NULL");
}

shoal_status_t shoal_put(shoal_job_t *job, const shoal_shape_t *shape, const void *data, const int *devices,
                         size_t device_count, shoal_buffer_t **out_buffer) {
    TRY(job_lock(job));
    job_unlock(job);
    TRY(check_tensor(shape, data));
    payload_list_t payloads = {0};
    VEC_PUSH(&payloads, (payload_t){0});
    payload_t *payload = payloads.items;
    shoal_status_t status = list_devices(job, devices, device_count, payload);
    if (!status)
        status = blob_copy(job->pool, data, shoal_shape_size(shape), &payload->tensor);
    if (!status) {
        shell_lock(&job->shell);
        status = job_wait_for_room(job);
        if (!status) {
            *out_buffer = submit_puts(job, shape, shape, &payloads);
            buffer_set_devices(*out_buffer, payload->devices.items, device_count);
        }
        job_unlock(job);
    }
    payloads_free(&payloads);
    return status;
}

static bool fits(const shoal_slot_t *slot, const shoal_shape_t *shape) {
    bool fit = shape->dtype == slot->shape.dtype && shape->rank == slot->shape.rank;
    for (int d = 0; fit && d < shape->rank; d++)
        fit = shape->dims[d] == slot->shape.dims[d] ||
              (slot->bounded_mask >> d & 1 && shape->dims[d] < slot->shape.dims[d]);
    return fit;
}

static shoal_status_t check_values(const shoal_program_t *program, const shoal_slot_t *slot,
                                   const shoal_tensor_t *values, size_t count) {
    size_t replicas = slot->layout.per_replica ? (size_t)program->info.replicas : 1, fitting = 0;
    if (!values || (count != 1 && count != replicas))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%zu values were given, not %zu", values ? count : 0, replicas);
    for (size_t r = 0; r < count; r++) {
        TRY(check_tensor(&values[r].shape, values[r].data));
        fitting += fits(slot, &values[r].shape);
    }
    for (size_t r = 0; r < count; r++) {
        if (fits(slot, &values[r].shape))
            continue;
        text_t who = {0};
        if (count > 1)
            text_printf(&who, "replica %zu", r);
        shoal_status_t status =
            argument_mismatch(count > 1 ? who.data : "the value", &values[r].shape,
                              fitting && fitting == count - 1 ? "the others" : "the program takes", &slot->shape);
        text_free(&who);
        return status;
    }
    return NULL;
}

/* One payload for each (value, tile) that some position holds. */
static shoal_status_t cut(const shoal_program_t *program, const shoal_slot_t *slot, const shoal_tensor_t *values,
                          size_t count, payload_list_t *out_payloads) {
    const shoal_layout_t *layout = &slot->layout;
    shoal_shape_t shard = layout_shard_shape(layout, &slot->shape);
    size_t tiles = layout_tile_count(layout, slot->shape.rank);
    size_t *payload_of = NEW_ARRAY(size_t, count * tiles);
    shoal_status_t status = NULL;
    for (size_t position = 0; position < program->position_count && !status; position++) {
        int64_t tile = layout->tile_at[position];
        size_t value = count > 1 ? position / program->info.cores : 0;
        if (tile < 0)
            continue;
        size_t *index = &payload_of[value * tiles + tile];
        if (!*index) {
            VEC_PUSH(out_payloads, (payload_t){0});
            *index = out_payloads->count;
            blob_t **tensor = &out_payloads->items[*index - 1].tensor;
            status = blob_new(program->job->pool, shoal_shape_size(&shard), tensor);
            if (!status)
                layout_extract(layout, &slot->shape, &values[value].shape, tile, values[value].data, (*tensor)->data);
        }
        VEC_PUSH(&out_payloads->items[*index - 1].devices, program->info.assignment[position]);
    }
    free(payload_of);
    return status;
}

static shoal_buffer_t *submit_slot(shoal_program_t *program, const shoal_slot_t *slot, const payload_list_t *payloads) {
    shoal_shape_t shard = layout_shard_shape(&slot->layout, &slot->shape);
    shoal_buffer_t *buffer = submit_puts(program->job, &slot->shape, &shard, payloads);
    buffer_set_slot(buffer, program, slot);
    return buffer;
}

shoal_status_t put_sizes(shoal_program_t *program, size_t index, const int32_t *sizes, size_t count,
                         shoal_buffer_t **out_buffer) {
    const shoal_slot_t *slot = &program->arguments[index];
    shoal_tensor_t *values = NEW_ARRAY(shoal_tensor_t, count);
    for (size_t r = 0; r < count; r++)
        values[r] = (shoal_tensor_t){{.dtype = SHOAL_I32}, &sizes[r]};
    payload_list_t payloads = {0};
    shoal_status_t status = check_values(program, slot, values, count);
    if (!status)
        status = cut(program, slot, values, count, &payloads);
    if (!status)
        *out_buffer = submit_slot(program, slot, &payloads);
    payloads_free(&payloads);
    free(values);
    return status;
}

static shoal_status_t attach_sizes(shoal_program_t *program, size_t index, const shoal_tensor_t *values, size_t count,
                                   shoal_buffer_t *buffer) {
    wire_INTS slots = program->signature->arguments.items[index].sizes;
    if (!program->arguments[index].bounded_mask)
        return NULL;
    buffer->sizes = NEW_ARRAY(shoal_buffer_t *, buffer->shape.rank);
    int32_t *sizes = NEW_ARRAY(int32_t, count);
    shoal_status_t status = NULL;
    for (size_t d = 0; d < slots.count && !status; d++) {
        for (size_t r = 0; r < count; r++)
            sizes[r] = (int32_t)values[r].shape.dims[d];
        if (slots.items[d] >= 0)
            status = put_sizes(program, slots.items[d], sizes, count, &buffer->sizes[d]);
    }
    free(sizes);
    return status;
}

static shoal_status_t submit_argument(shoal_program_t *program, size_t index, const shoal_tensor_t *values,
                                      size_t count, const payload_list_t *payloads, shoal_buffer_t **out_buffer) {
    TRY(job_wait_for_room(program->job));
    shoal_buffer_t *buffer = submit_slot(program, &program->arguments[index], payloads);
    shoal_status_t status = attach_sizes(program, index, values, count, buffer);
    if (status)
        buffer_unref(buffer);
    else
        *out_buffer = buffer;
    return status;
}

shoal_status_t shoal_put_argument(shoal_program_t *program, size_t index, const shoal_tensor_t *values,
                                  size_t value_count, shoal_buffer_t **out_buffer) {
    TRY(job_lock(program ? program->job : NULL));
    job_unlock(program->job);
    const shoal_slot_t *slot = shoal_program_argument(program, index);
    if (!slot)
        return status_errorf(SHOAL_OUT_OF_RANGE, "the program has no argument %zu", index);
    payload_list_t payloads = {0};
    shoal_status_t status = check_values(program, slot, values, value_count);
    if (!status)
        status = cut(program, slot, values, value_count, &payloads);
    if (status) {
        status = status_context(status, "%s", program_argument_label(program, index).text);
    } else {
        shell_lock(&program->job->shell);
        status = submit_argument(program, index, values, value_count, &payloads, out_buffer);
        job_unlock(program->job);
    }
    payloads_free(&payloads);
    return status;
}

static shoal_status_t submit_copy(shoal_buffer_t *source, int device, const payload_t *payload,
                                  shoal_buffer_t **out_buffer) {
    shoal_job_t *job = source->job;
    TRY(job_wait_for_room(job));
    TRY(buffer_check_usable(job, source));
    if (buffer_tile_on(source, device) < 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the buffer has no shard on device %d", device);
    shoal_shape_t shape = shoal_buffer_shard_shape(source);
    shoal_event_t *event = event_new(job);
    shoal_buffer_t *buffer = *out_buffer = buffer_new(job, &shape, event);
    buffer_set_devices(buffer, payload->devices.items, payload->devices.count);
    msg_copy_t copy = {.id = buffer->id,
                       .devices = {payload->devices.items, payload->devices.count},
                       .shape = shape_to_message(&shape),
                       .from = source->id,
                       .from_device = device};
    command_entry_t *command = NEW(command_entry_t);
    command->message =
        (message_t){.kind = MSG_copy, .copy = *(msg_copy_t *)message_clone(&command->arena, MSG_copy, &copy)};
    event_submit(event, command);
    event_seal(event, NULL);
    return NULL;
}

shoal_status_t shoal_copy(shoal_buffer_t *buffer, int device, const int *devices, size_t device_count,
                          shoal_buffer_t **out_buffer) {
    TRY(job_lock(buffer ? buffer->job : NULL));
    payload_t payload = {0};
    shoal_status_t status = list_devices(buffer->job, devices, device_count, &payload);
    if (!status)
        status = submit_copy(buffer, device, &payload, out_buffer);
    job_unlock(buffer->job);
    VEC_FREE(&payload.devices);
    return status;
}
