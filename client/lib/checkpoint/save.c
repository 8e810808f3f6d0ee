/* Saving a checkpoint, on the job's saver thread. The variables' values are held as buffers until it is done, and are
 * in a snapshot before any is written: so their replicas have been compared, and a lost worker costs only a retry. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "client/lib/checkpoint/state.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/formats/checkpoint/shard_file.h"

/* One logical device's file. */
typedef struct {
    int device;
    const char *name;
    VEC(size_t) variables;
    VEC(int64_t) extents; /* as in a `save` */
    uint64_t bytes;
    client_save_t save;
} device_file_t;

typedef struct {
    shoal_checkpoints_t *store;
    uint64_t step;
    arena_t arena;
    size_t count;
    const char **names;
    shoal_buffer_t **buffers;
    device_file_t *files;     /* for each logical device */
    json_t *body, *variables; /* the manifest so far, and its part of that name */
} checkpoint_saving_t;

static const char *file_name(checkpoint_saving_t *self, int device) {
    device_file_t *file = &self->files[device];
    file->device = device;
    return file->name = file->name ? file->name : arena_printf(&self->arena, "device-%d.safetensors", device);
}

/* Sets the device to save each tile of each replica from: of those that hold it, the one with least to write. */
static void choose_devices(const checkpoint_saving_t *self, const shoal_buffer_t *buffer, int64_t tiles, int *devices) {
    const shoal_program_t *program = buffer->program;
    if (!buffer->slot)
        devices[0] = (int)buffer->devices[0];
    for (size_t position = 0; buffer->slot && position < program->position_count; position++) {
        const shoal_layout_t *layout = &buffer->slot->layout;
        if (layout->tile_at[position] < 0)
            continue;
        int device = program->info.assignment[position];
        int *chosen =
            &devices[(layout->per_replica ? position / program->info.cores * tiles : 0) + layout->tile_at[position]];
        if (*chosen < 0 || self->files[device].bytes < self->files[*chosen].bytes)
            *chosen = device;
    }
}

static shoal_status_t plan_variable(checkpoint_saving_t *self, size_t index) {
    const shoal_buffer_t *buffer = self->buffers[index];
    const shoal_layout_t *layout = buffer->slot ? &buffer->slot->layout : NULL;
    int64_t tiles = layout ? layout_tile_count(layout, buffer->shape.rank) : 1;
    size_t count = tiles * (layout && layout->per_replica ? buffer->program->info.replicas : 1);
    int *devices = memset(ARENA_ARRAY(&self->arena, int, count), -1, count * sizeof(int));
    choose_devices(self, buffer, tiles, devices);
    json_t *dims = json_array(), *cuts = json_array(), *files = json_array();
    for (int d = 0; d < buffer->shape.rank; d++) {
        json_array_append_new(dims, json_integer(buffer->shape.dims[d]));
        json_array_append_new(cuts, json_integer(layout ? layout->tiles[d] : 1));
    }
    shoal_shape_t shard = shoal_buffer_shard_shape(buffer);
    for (size_t i = 0; i < count && devices[i] >= 0; i++) {
        json_array_append_new(files, json_string(file_name(self, devices[i])));
        VEC_PUSH(&self->files[devices[i]].variables, index);
        shoal_shape_t extent = buffer->shape;
        if (layout)
            layout_tile_extent(layout, &buffer->shape, &buffer->shape, (int64_t)i % tiles, extent.dims);
        for (int d = 0; d < extent.rank; d++)
            VEC_PUSH(&self->files[devices[i]].extents, extent.dims[d]);
        self->files[devices[i]].bytes += shoal_shape_size(&shard) + 1;
    }
    if (buffer->program) {
        json_object_set_new(self->body, "replicas", json_integer(buffer->program->info.replicas));
        json_object_set_new(self->body, "cores", json_integer(buffer->program->info.cores));
    }
    bool whole = json_array_size(files) == count, repeated = json_object_get(self->variables, self->names[index]);
    json_t *entry = json_pack("{ss so so so}", "dtype", shoal_dtype_name(shard.dtype), "shape", dims, "tiles", cuts,
                              "files", files);
    if (json_object_set_new(self->variables, self->names[index], entry) != 0 || repeated || !whole)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "variable \"%s\" %s", label_printable(self->names[index]).text,
                             whole ? "is named twice, or not in UTF-8" : "is not on every replica");
    return NULL;
}

static bool is_answered(const void *save) {
    return ((const client_save_t *)save)->answered;
}

static uint64_t shard_key(uint64_t id, int64_t device) {
    return hash_mix(id) + (uint64_t)device;
}

static map_t index_manifest(const msg_manifest_t *manifest) {
    map_t shards = {0};
    for (size_t s = 0; manifest && s < manifest->shards.count; s++) {
        const msg_shard_t *shard = &manifest->shards.items[s];
        VEC_EACH (device, &shard->devices)
            map_put(&shards, shard_key(shard->id, *device), (void *)shard);
    }
    return shards;
}

static void ask_worker(checkpoint_saving_t *self, device_file_t *file, const map_t *in_snapshot,
                       const char *checkpoint) {
    size_t count = file->variables.count;
    msg_shard_t *shards = ARENA_ARRAY(&self->arena, msg_shard_t, count);
    const char **names = ARENA_ARRAY(&self->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const msg_shard_t *shard =
            map_get(in_snapshot, shard_key(self->buffers[file->variables.items[i]]->id, file->device));
        if (shard)
            shards[i] = *(msg_shard_t *)message_clone(&self->arena, MSG_shard,
                                                      &(msg_shard_t){.shape = shard->shape, .digest = shard->digest});
        names[i] = self->names[file->variables.items[i]];
    }
    file->save.request = (msg_save_t){.device = file->device,
                                      .folder = self->store->shared_name,
                                      .checkpoint = checkpoint,
                                      .file = file->name,
                                      .shards = {shards, count},
                                      .names = {names, count},
                                      .extents = {file->extents.items, file->extents.count}};
    file->save.finiteness = ARENA_ARRAY(&self->arena, int64_t, count);
    job_step(self->store->job, (client_event_t){CLIENT_SAVE, .save = &file->save});
}

/* The job's end answers them all. */
static void write_by_workers(checkpoint_saving_t *self, const char *checkpoint) {
    assert(runner_is_current(self->store->job->saver));
    shoal_job_t *job = self->store->job;
    shell_lock(&job->shell);
    map_t in_snapshot = index_manifest(client_manifest(job->client));
    for (int device = 0; device < job->options.devices; device++)
        if (self->files[device].name)
            ask_worker(self, &self->files[device], &in_snapshot, checkpoint);
    map_free(&in_snapshot);
    for (int device = 0; device < job->options.devices; device++)
        if (self->files[device].name)
            shoal_status_free(job_wait(job, is_answered, &self->files[device].save));
    shell_unlock(&job->shell);
}

static shoal_status_t stream_tensor(shoal_buffer_t *buffer, int device, const int64_t *extent, shard_file_t *file,
                                    int64_t *out_finiteness) {
    shoal_shape_t shard = shoal_buffer_shard_shape(buffer);
    size_t size = shoal_shape_size(&shard);
    blob_t *bytes = NULL;
    shoal_event_t *event = NULL;
    TRY(blob_new(NULL, size, &bytes));
    shoal_status_t status = shoal_fetch(buffer, device, bytes->data, size, &event);
    if (!status)
        status = shoal_event_wait(event);
    if (!status) {
        *out_finiteness = finiteness_within(&shard, extent, bytes->data);
        status = shard_file_append(file, bytes->data, size);
    }
    shoal_event_release(event);
    blob_release(bytes);
    return status;
}

/* One tensor is in the client's memory at a time. */
static shoal_status_t write_here(checkpoint_saving_t *self, int folder, device_file_t *device_file) {
    size_t count = device_file->variables.count;
    tensor_view_t *views = ARENA_ARRAY(&self->arena, tensor_view_t, count);
    for (size_t i = 0; i < count; i++)
        views[i] = (tensor_view_t){self->names[device_file->variables.items[i]],
                                   .shape = shoal_buffer_shard_shape(self->buffers[device_file->variables.items[i]])};
    shard_file_t *file = NULL;
    TRY(shard_file_open(folder, device_file->name, views, count, &file));
    shoal_status_t status = NULL;
    device_file->save.finiteness = ARENA_ARRAY(&self->arena, int64_t, count);
    for (size_t i = 0, next = 0; i < count && !status; next += views[i++].shape.rank)
        status = stream_tensor(self->buffers[device_file->variables.items[i]], device_file->device,
                               device_file->extents.items + next, file, &device_file->save.finiteness[i]);
    return shard_file_close(&file, status, &device_file->save.checksum, &device_file->save.size);
}

/* A worker that joined after the job's start may lack the shared folder, or run as an account that the folder was not
 * made for. Its files come through the client. */
static bool must_stream(shoal_checkpoints_t *store, const client_save_t *save, size_t known_accounts) {
    if (!save->answered)
        return true;
    if (save->status && shoal_status_code(save->status) != SHOAL_FAILED_PRECONDITION)
        return false;
    checkpoints_learn_account(store, (uint32_t)save->account);
    return store->accounts.count > known_accounts || save->status;
}

static shoal_status_t finish_files(checkpoint_saving_t *self, int folder) {
    json_t *files = json_object();
    json_object_set_new(self->body, "files", files);
    size_t known_accounts = self->store->accounts.count;
    for (int device = 0; device < self->store->job->options.devices; device++) {
        device_file_t *file = &self->files[device];
        if (!file->name)
            continue;
        TRY(must_stream(self->store, &file->save, known_accounts) ? write_here(self, folder, file)
                                                                  : status_clone(file->save.status));
        json_object_set_new(files, file->name,
                            json_pack("{sI ss}", "size", (json_int_t)file->save.size, "checksum",
                                      manifest_checksum_text(file->save.checksum).text));
        for (size_t i = 0; i < file->variables.count; i++)
            manifest_note_finiteness(json_object_get(self->variables, self->names[file->variables.items[i]]),
                                     (finiteness_t)file->save.finiteness[i]);
    }
    return NULL;
}

static shoal_status_t judge_nans(const checkpoint_saving_t *self) {
    const shoal_checkpoints_options_t *options = &self->store->options;
    for (size_t i = 0; options->on_nan && i < self->count; i++)
        if (manifest_finiteness(json_object_get(self->variables, self->names[i])) == HAS_NAN)
            TRY(options->on_nan(options->context, self->names[i]));
    return NULL;
}

static shoal_status_t write_checkpoint(checkpoint_saving_t *self) {
    shoal_checkpoints_t *store = self->store;
    const char *path = checkpoints_path(store, self->step, NULL, &self->arena);
    const char *manifest = checkpoints_path(store, self->step, MANIFEST_NAME, &self->arena);
    TRY(shoal_job_snapshot(store->job));
    for (size_t i = 0; i < self->count; i++) {
        shoal_event_t *defined = shoal_buffer_event(self->buffers[i]);
        shoal_status_t status = shoal_event_wait(defined);
        shoal_event_release(defined);
        TRY(status);
    }
    unlink(manifest);
    file_remove_tree(path);
    TRY(file_make_folders(path, 0700));
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return status_errno(errno, "%s", path);
    if (store->options.by_workers)
        checkpoints_restrict(store, store->folder);
    checkpoints_restrict(store, folder);
    if (store->options.by_workers)
        write_by_workers(self, strrchr(path, '/') + 1);
    shoal_status_t status = finish_files(self, folder);
    if (!status)
        status = judge_nans(self);
    if (!status && fsync(store->folder) != 0 && errno != EINVAL)
        status = status_errno(errno, "%s", store->options.folder);
    if (!status)
        status = manifest_write(manifest, self->body, checkpoint_file_mode(folder));
    close(folder);
    if (status)
        file_remove_tree(path);
    return status;
}

static void saving_free(checkpoint_saving_t *self) {
    for (size_t i = 0; i < self->count; i++)
        shoal_buffer_release(self->buffers[i]);
    for (int device = 0; device < self->store->job->options.devices; device++) {
        VEC_FREE(&self->files[device].variables);
        VEC_FREE(&self->files[device].extents);
        shoal_status_free(self->files[device].save.status);
    }
    json_decref(self->variables);
    json_decref(self->body);
    arena_clear(&self->arena);
    free(self);
}

static void save_in_background(void *context, void *task) {
    shoal_job_t *job = context;
    shoal_checkpoints_t *store = ((checkpoint_saving_t *)task)->store;
    uint64_t step = ((checkpoint_saving_t *)task)->step;
    shoal_status_t status =
        status_context(write_checkpoint(task), "the checkpoint of step %" PRIu64 " was not saved", step);
    json_t *variables = json_incref(((checkpoint_saving_t *)task)->variables);
    saving_free(task);
    if (status)
        checkpoints_notice(store, "%s", shoal_status_message(status));
    else
        checkpoints_prune(store, step, variables);
    json_decref(variables);
    shell_lock(&job->shell);
    job->progress.checkpoint_failures = status ? job->progress.checkpoint_failures + 1 : 0;
    job->progress.checkpoint_wall_ns = status ? job->progress.checkpoint_wall_ns : clock_wall_ns();
    progress_send(job);
    shoal_status_free(store->outcome);
    store->outcome = status;
    store->has_whole |= !status;
    store->whole_step = status ? store->whole_step : step;
    store->saving = false;
    pthread_cond_broadcast(&job->changed);
    shell_unlock(&job->shell);
}

static bool is_idle(const void *store) {
    return !((const shoal_checkpoints_t *)store)->saving;
}

static shoal_status_t await_idle(shoal_checkpoints_t *self) {
    TRY(job_lock(self ? self->job : NULL));
    shoal_status_t status = job_wait(self->job, is_idle, self);
    job_unlock(self->job);
    return status;
}

shoal_status_t shoal_checkpoints_wait(shoal_checkpoints_t *self) {
    TRY(await_idle(self));
    if (self->outcome)
        checkpoints_await_notices(self);
    return status_clone(self->outcome);
}

shoal_status_t shoal_checkpoints_set_note(shoal_checkpoints_t *self, const char *key, const char *text) {
    if (self && key && !text)
        json_object_del(self->notes, key);
    else if (!self || json_object_set_new(self->notes, key, json_string(text)) != 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a checkpoint's note needs a key and a text in UTF-8");
    return NULL;
}

static shoal_status_t hand_over(checkpoint_saving_t *saving) {
    shoal_job_t *job = saving->store->job;
    TRY(job_lock(job));
    shoal_status_t status = status_clone(client_failure(job->client));
    if (!status) {
        json_object_set_new(saving->body, "numerics", json_string(client_placement(job->client)->fingerprint));
        job->saver = job->saver ? job->saver : runner_new("shoal-saver", save_in_background, job);
        saving->store->saving = true;
        runner_post(job->saver, saving);
    }
    job_unlock(job);
    return status;
}

shoal_status_t shoal_checkpoints_save(shoal_checkpoints_t *self, uint64_t step, const char *const *variables,
                                      size_t count) {
    TRY(await_idle(self));
    if (step > INT64_MAX || (count && !variables))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a checkpoint needs a step below 2^63, and its variables' names");
    if (self->has_whole && step == self->whole_step)
        return status_errorf(SHOAL_ALREADY_EXISTS, "there is a checkpoint of step %" PRIu64 " already", step);
    TRY(checkpoints_lock(self));
    checkpoint_saving_t *saving = NEW(checkpoint_saving_t);
    *saving = (checkpoint_saving_t){self, step, .count = count, .variables = json_object()};
    saving->body = json_pack("{ss sI sO so}", "identity", self->options.identity, "step", (json_int_t)step, "variables",
                             saving->variables, "notes", json_deep_copy(self->notes));
    saving->names = ARENA_ARRAY(&saving->arena, const char *, count);
    saving->buffers = ARENA_ARRAY(&saving->arena, shoal_buffer_t *, count);
    saving->files = ARENA_ARRAY(&saving->arena, device_file_t, self->job->options.devices);
    shoal_status_t status = NULL;
    for (size_t i = 0; i < count && !status; i++) {
        if ((status = shoal_variable_get(self->job, variables[i], &saving->buffers[i])))
            break;
        saving->names[i] = arena_strdup(&saving->arena, variables[i]);
        status = plan_variable(saving, i);
    }
    if (!status)
        status = hand_over(saving);
    if (status)
        saving_free(saving);
    return status;
}

shoal_status_t checkpoints_probe_workers(shoal_checkpoints_t *self) {
    shoal_job_t *job = self->job;
    shell_lock(&job->shell);
    const msg_placement_t *placement = client_placement(job->client);
    size_t count = placement->peers.count;
    client_save_t *probes = NEW_ARRAY(client_save_t, count);
    for (size_t i = 0; i < count; i++) {
        probes[i].request = (msg_save_t){.device = placement->peers.items[i].first_device, .folder = self->shared_name};
        job_step(job, (client_event_t){CLIENT_SAVE, .save = &probes[i]});
    }
    shoal_status_t status = NULL;
    for (size_t i = 0; i < count && !status; i++)
        status = job_wait(job, is_answered, &probes[i]);
    for (size_t i = 0; i < count; i++) {
        client_withdraw_save(job->client, &probes[i]);
        status = status_join(status, probes[i].status);
        if (probes[i].answered && !client_failure(job->client))
            checkpoints_learn_account(self, (uint32_t)probes[i].account);
    }
    shell_unlock(&job->shell);
    free(probes);
    return status;
}
