/* Variables: names for the ids that may be written more than once. */
#include <assert.h>

#include "client/lib/handles.h"

static uint64_t key_of(const char *name) {
    return hash_checksum(name, strlen(name)).low;
}

shoal_buffer_t *variable_find(const shoal_job_t *job, const char *name) {
    return map_get(&job->variables, key_of(name));
}

void variables_clear(shoal_job_t *job) {
    MAP_EACH (entry, &job->variables)
        buffer_unref(entry->value);
    map_free(&job->variables);
}

static void submit_copy(shoal_event_t *event, const shoal_buffer_t *to, const shoal_buffer_t *from, bool overwrites) {
    command_entry_t *command = NEW(command_entry_t);
    command->message = (message_t){.kind = MSG_copy, .copy = {.id = to->id, .from = from->id}};
    command->overwrites = overwrites;
    event_submit(event, command);
    event_seal(event, NULL);
}

/* A buffer, or a variable, that names what `source` does. */
static shoal_buffer_t *alias(const shoal_buffer_t *source, bool as_variable) {
    shoal_event_t *event = event_new(source->job);
    shoal_buffer_t *buffer = buffer_new(source->job, &source->shape, as_variable ? NULL : event);
    if (source->slot)
        buffer_set_slot(buffer, source->program, source->slot);
    else
        buffer_set_devices(buffer, source->devices, source->device_count);
    submit_copy(event, buffer, source, false);
    return buffer;
}

static shoal_status_t set(shoal_job_t *job, const char *name, const shoal_buffer_t *buffer) {
    TRY(job_wait_for_room(job));
    TRY(buffer_check_usable(job, buffer));
    if (buffer->sizes)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "variable \"%s\" cannot hold a value with a bounded dimension",
                             name);
    const shoal_buffer_t *old = job->commits_in_order ? variable_find(job, name) : NULL;
    assert(!old || shape_equal(&old->shape, &buffer->shape));
    if (old)
        submit_copy(event_new(job), old, buffer, true);
    else
        buffer_unref(map_put(&job->variables, key_of(name), alias(buffer, true)));
    return NULL;
}

static shoal_status_t lock_for(shoal_job_t *job, const char *name) {
    return name && *name ? job_lock(job) : status_errorf(SHOAL_INVALID_ARGUMENT, "a variable needs a name");
}

static shoal_status_t not_found(const char *name) {
    return status_errorf(SHOAL_NOT_FOUND, "there is no variable \"%s\"", name);
}

shoal_status_t shoal_variable_set(shoal_job_t *job, const char *name, shoal_buffer_t *buffer) {
    TRY(lock_for(job, name));
    shoal_status_t status = set(job, name, buffer);
    job_unlock(job);
    return status;
}

shoal_status_t shoal_variable_get(shoal_job_t *job, const char *name, shoal_buffer_t **out_buffer) {
    TRY(lock_for(job, name));
    shoal_status_t status = job_wait_for_room(job);
    const shoal_buffer_t *variable = variable_find(job, name);
    if (!status && variable)
        *out_buffer = alias(variable, false);
    job_unlock(job);
    return status || variable ? status : not_found(name);
}

shoal_status_t shoal_variable_delete(shoal_job_t *job, const char *name) {
    TRY(lock_for(job, name));
    shoal_buffer_t *variable = map_remove(&job->variables, key_of(name));
    bool found = variable;
    buffer_unref(variable);
    job_unlock(job);
    return found ? NULL : not_found(name);
}
