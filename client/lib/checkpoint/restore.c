/* Finding the newest whole checkpoint, and setting variables from it. A value is put together from the tiles that it
 * was saved in and then cut anew, so the two jobs' shardings and topologies need have nothing in common. */
#include <inttypes.h>
#include <sys/stat.h>

#include "client/lib/checkpoint/state.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/formats/checkpoint/shard_file.h"
#include "common/formats/data/safetensors.h"

void checkpoints_forget_found(shoal_checkpoints_t *self) {
    json_decref(self->found.manifest);
    VEC_EACH (content, &self->found.contents)
        blob_release(*content);
    VEC_FREE(&self->found.contents);
    map_free(&self->found.tensors);
    arena_clear(&self->found.arena);
    self->found.manifest = NULL;
    self->found.is_compared = false;
}

static uint64_t tensor_key(const char *file, const char *name) {
    return hash_checksum(file, strlen(file)).high + hash_checksum(name, strlen(name)).low;
}

static shoal_status_t open_file(shoal_checkpoints_t *self, uint64_t step, const char *name, const json_t *entry) {
    const char *path = checkpoints_path(self, step, name, &self->found.arena);
    const char *checksum = json_string_value(json_object_get(entry, "checksum"));
    json_int_t size = json_integer_value(json_object_get(entry, "size"));
    if (!checkpoint_name_is_plain(name) || !checksum)
        return status_errorf(SHOAL_DATA_LOSS, "its manifest has a bad entry for \"%s\"", label_printable(name).text);
    blob_t *content = NULL;
    TRY(file_read(path, (uint64_t)MAX(size, 0) + MAX_TENSOR_HEADER_BYTES, &content));
    VEC_PUSH(&self->found.contents, content);
    if ((json_int_t)content->size != size)
        return status_errorf(SHOAL_DATA_LOSS, "%s has %zu bytes, not %lld", path, content->size, size);
    if (strcmp(manifest_checksum_text(hash_checksum(content->data, content->size)).text, checksum) != 0)
        return status_errorf(SHOAL_DATA_LOSS, "%s does not match its checksum", path);
    tensor_view_t *views = NULL;
    size_t count = 0;
    TRY(status_context(safetensors_parse(content->data, content->size, &self->found.arena, &views, &count), "%s",
                       path));
    for (size_t i = 0; i < count; i++)
        map_put(&self->found.tensors, tensor_key(name, views[i].name), &views[i]);
    return NULL;
}

static shoal_status_t open_checkpoint(shoal_checkpoints_t *self, uint64_t step) {
    checkpoints_forget_found(self);
    shoal_status_t status =
        manifest_read(checkpoints_path(self, step, MANIFEST_NAME, &self->found.arena), &self->found.manifest);
    if (shoal_status_code(status) == SHOAL_NOT_FOUND) {
        shoal_status_free(status);
        return status_errorf(SHOAL_DATA_LOSS, "it was not finished");
    }
    TRY(status);
    if ((uint64_t)json_integer_value(json_object_get(self->found.manifest, "step")) != step)
        return status_errorf(SHOAL_DATA_LOSS, "its manifest is of another step");
    json_t *files = json_object_get(self->found.manifest, "files");
    for (void *file = json_object_iter(files); file; file = json_object_iter_next(files, file))
        TRY(open_file(self, step, json_object_iter_key(file), json_object_iter_value(file)));
    return NULL;
}

static void report_age(shoal_checkpoints_t *self) {
    struct stat info;
    if (stat(checkpoints_path(self, self->whole_step, MANIFEST_NAME, &self->found.arena), &info) != 0)
        return;
    shell_lock(&self->job->shell);
    self->job->progress.checkpoint_wall_ns = MAX(info.st_mtime, 1) * NS_PER_S;
    shell_unlock(&self->job->shell);
}

shoal_status_t shoal_checkpoints_find(shoal_checkpoints_t *self, uint64_t *out_step) {
    shoal_status_free(shoal_checkpoints_wait(self));
    TRY(job_lock(self ? self->job : NULL));
    bool saving = self->saving;
    job_unlock(self->job);
    if (saving)
        return status_errorf(SHOAL_CANCELLED, "the wait for a save was cut short");
    step_list_t steps = checkpoints_list(self);
    self->has_whole = false;
    shoal_status_t failure = NULL;
    for (size_t i = 0; i < steps.count && !self->has_whole; i++) {
        shoal_status_t status = open_checkpoint(self, steps.items[i]);
        if (status && !checkpoint_is_damaged(status)) {
            failure = checkpoint_unreadable(steps.items[i], status);
            break;
        }
        if (status)
            checkpoints_notice(self, "skipping the checkpoint of step %" PRIu64 ": %s", steps.items[i],
                               shoal_status_message(status));
        self->has_whole = !status;
        *out_step = self->whole_step = steps.items[i];
        shoal_status_free(status);
    }
    VEC_FREE(&steps);
    checkpoints_await_notices(self);
    if (self->has_whole) {
        report_age(self);
        return NULL;
    }
    checkpoints_forget_found(self);
    return failure ? failure : status_errorf(SHOAL_NOT_FOUND, "%s has no whole checkpoint", self->options.folder);
}

const char *shoal_checkpoints_note(const shoal_checkpoints_t *self, const char *key) {
    return self && key ? json_string_value(json_object_get(json_object_get(self->found.manifest, "notes"), key)) : NULL;
}

/* Says so if the job will not give the bits of the run that saved the checkpoint. */
static void compare_jobs(shoal_checkpoints_t *self, const shoal_program_t *program) {
    const json_t *manifest = self->found.manifest;
    const char *numerics = json_string_value(json_object_get(manifest, "numerics"));
    json_int_t replicas = json_integer_value(json_object_get(manifest, "replicas"));
    json_int_t cores = json_integer_value(json_object_get(manifest, "cores"));
    shell_lock(&self->job->shell);
    const char *now = arena_strdup(&self->found.arena, client_placement(self->job->client)->fingerprint);
    shell_unlock(&self->job->shell);
    if (!numerics)
        checkpoints_notice(self, "the checkpoint is of an earlier release, whose numerics differ: sums may round "
                                 "differently from here on. It does not say how many replicas saved it");
    else if (strcmp(numerics, now) != 0)
        checkpoints_notice(self,
                           "the checkpoint was saved with the numerics \"%s\", and the job now has \"%s\": results may "
                           "round differently from here on",
                           numerics, now);
    if (replicas && replicas != program->info.replicas)
        checkpoints_notice(self,
                           "the checkpoint was saved with %lld replica%s, and the job now has %d: a step takes another "
                           "number of rows, so some will be skipped or repeated",
                           replicas, replicas == 1 ? "" : "s", program->info.replicas);
    if (cores && cores != program->info.cores)
        checkpoints_notice(
            self,
            "the checkpoint was saved with %lld core%s for each replica, and the job now has %d: sums may "
            "round differently from here on",
            cores, cores == 1 ? "" : "s", program->info.cores);
    checkpoints_await_notices(self);
    self->found.is_compared = true;
}

/* Checks a manifest's entry against the shape that is wanted. Gives how it was cut, and for how many replicas. */
static shoal_status_t read_entry(const json_t *entry, const shoal_shape_t *wanted, shoal_layout_t *out_layout,
                                 size_t *out_replicas) {
    const json_t *dims = json_object_get(entry, "shape"), *tiles = json_object_get(entry, "tiles");
    const char *dtype = json_string_value(json_object_get(entry, "dtype"));
    if (!dtype)
        return status_errorf(SHOAL_NOT_FOUND, "the checkpoint does not have it");
    shoal_shape_t saved = {dtype_find(dtype, strlen(dtype)), .rank = (int)MIN(json_array_size(dims), SHOAL_MAX_RANK)};
    json_int_t count = 1;
    for (int d = 0; d < saved.rank; d++) {
        saved.dims[d] = json_integer_value(json_array_get(dims, d));
        out_layout->tiles[d] = MIN(MAX(json_integer_value(json_array_get(tiles, d)), 1), MAX_LOGICAL_DEVICES);
        count = MIN(count * out_layout->tiles[d], MAX_LOGICAL_DEVICES + 1);
    }
    if (!shape_equal(&saved, wanted))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the checkpoint has %s, but the program takes %s",
                             shape_label(&saved).text, shape_label(wanted).text);
    size_t files = json_array_size(json_object_get(entry, "files"));
    *out_replicas = files / count;
    return files && files <= MAX_LOGICAL_DEVICES && files % count == 0
               ? NULL
               : status_errorf(SHOAL_DATA_LOSS, "the manifest does not list a file for each tile");
}

static shoal_status_t assemble(const shoal_checkpoints_t *self, const char *name, const json_t *files,
                               const shoal_layout_t *layout, const shoal_shape_t *shape, char *out_values) {
    size_t tiles = layout_tile_count(layout, shape->rank);
    shoal_shape_t shard = layout_shard_shape(layout, shape);
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        const tensor_view_t *view = file ? map_get(&self->found.tensors, tensor_key(file, name)) : NULL;
        if (!view || !shape_equal(&view->shape, &shard))
            return status_errorf(SHOAL_DATA_LOSS, "the checkpoint's files lack one of its tiles");
        layout_insert(layout, shape, shape, (int64_t)(i % tiles), view->data,
                      out_values + i / tiles * shoal_shape_size(shape));
    }
    return NULL;
}

static shoal_status_t restore(shoal_checkpoints_t *self, const char *name, shoal_program_t *program, size_t index) {
    const shoal_slot_t *slot = shoal_program_argument(program, index);
    if (!slot)
        return status_errorf(SHOAL_OUT_OF_RANGE, "the program has no argument %zu", index);
    const json_t *entry = json_object_get(json_object_get(self->found.manifest, "variables"), name);
    shoal_layout_t layout = {0};
    size_t replicas = 0, size = shoal_shape_size(&slot->shape);
    size_t wanted = slot->layout.per_replica ? program->info.replicas : 1;
    TRY(read_entry(entry, &slot->shape, &layout, &replicas));
    if (self->options.on_nan && manifest_finiteness(entry) == HAS_NAN)
        TRY(self->options.on_nan(self->options.context, name));
    if (replicas != 1 && replicas != wanted)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "the checkpoint has a value for each of %zu replicas, but the program takes %zu", replicas,
                             wanted);
    blob_t *bytes = NULL;
    TRY(blob_new(NULL, replicas * size, &bytes));
    shoal_tensor_t *values = NEW_ARRAY(shoal_tensor_t, replicas);
    for (size_t r = 0; r < replicas; r++)
        values[r] = (shoal_tensor_t){slot->shape, (char *)bytes->data + r * size};
    shoal_buffer_t *buffer = NULL;
    shoal_status_t status = assemble(self, name, json_object_get(entry, "files"), &layout, &slot->shape, bytes->data);
    if (!status)
        status = shoal_put_argument(program, index, values, replicas, &buffer);
    if (!status)
        status = shoal_variable_set(self->job, name, buffer);
    shoal_buffer_release(buffer);
    blob_release(bytes);
    free(values);
    return status;
}

shoal_status_t shoal_checkpoints_restore(shoal_checkpoints_t *self, const char *variable, shoal_program_t *program,
                                         size_t index) {
    if (!self || !variable || !program || !self->found.manifest)
        return status_errorf(SHOAL_FAILED_PRECONDITION,
                             "restoring takes a variable, a program, and a checkpoint that has been found");
    if (!self->found.is_compared)
        compare_jobs(self, program);
    return status_context(restore(self, variable, program, index), "restoring variable \"%s\"",
                          label_printable(variable).text);
}
