/* A launch: PJRT's shards in, and new ones out.
 *
 * PJRT has a buffer for each device, and libshoal one for all of them. So the PJRT buffers of a result share one
 * shoal buffer, and count its uses. JAX donates shard by shard, but the shoal buffer can be donated only if the
 * launch takes every one of its shards that is still alive. */
#include "client/pjrt/plugin.h"

typedef struct {
    const PJRT_Executable *executable;
    const PJRT_LoadedExecutable_Execute_Args *args;
    size_t positions;
    shoal_argument_t *arguments;
    bool *consumed; /* for each argument: its PJRT buffers are deleted by the launch */
    /* [argument][position]. The launch has a use of each. */
    shared_buffer_t **stored;
    shoal_buffer_t **shards;
    VEC(shoal_buffer_t *) split; /* arguments that were sharded for this launch */
} execute_call_t;

static shoal_status_t check_call(const PJRT_Executable *self, const PJRT_LoadedExecutable_Execute_Args *args) {
    if (self->deleted)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "the executable has been deleted");
    if (args->num_devices != self->position_count || args->num_args != self->info->argument_count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "it takes %zu arguments on %zu devices, not %zu on %zu",
                             self->info->argument_count, self->position_count, args->num_args, args->num_devices);
    if (args->execute_device && args->execute_device != self->devices[0])
        return status_errorf(SHOAL_UNIMPLEMENTED, "it runs only on the device that it was compiled for");
    return NULL;
}

static void find_consumed(execute_call_t *call) {
    const PJRT_ExecuteOptions *options = call->args->options;
    memcpy(call->consumed, call->executable->donated, call->args->num_args * sizeof(bool));
    for (size_t i = 0; options && i < options->num_non_donatable_input_indices; i++)
        if ((size_t)options->non_donatable_input_indices[i] < call->args->num_args)
            call->consumed[options->non_donatable_input_indices[i]] = false;
}

static shoal_status_t take_shard(execute_call_t *call, size_t index, size_t position, uint64_t serial) {
    PJRT_Buffer *buffer = call->args->argument_lists[position][index];
    if (!buffer->stored)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "argument %zu: the buffer has been deleted or donated", index);
    if (buffer->seen_in == serial && (call->consumed[index] || call->consumed[buffer->seen_as]))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "argument %zu: it is also passed as argument %zu, and is donated",
                             index, buffer->seen_as);
    buffer->seen_in = serial;
    buffer->seen_as = index;
    buffer->stored->uses++;
    call->stored[index * call->positions + position] = buffer->stored;
    return NULL;
}

/* Whether nothing else uses the argument's shoal buffers: each shard stands for two uses, its own and the launch's. A
 * buffer that has uses to spare is only let go, and its memory is not reused. */
static bool is_sole_user(shared_buffer_t *const *stored, size_t positions) {
    bool sole = true;
    for (size_t position = 0; position < positions; position++)
        stored[position]->uses -= 2;
    for (size_t position = 0; position < positions; position++)
        sole &= stored[position]->uses == 0;
    for (size_t position = 0; position < positions; position++)
        stored[position]->uses += 2;
    return sole;
}

/* With the client's lock. */
static shoal_status_t take_arguments(execute_call_t *call) {
    PJRT_Client *client = call->executable->client;
    uint64_t serial = ++client->serial;
    client->arrivals.count = 0;
    for (size_t a = 0; a < call->args->num_args; a++) {
        /* The stream is in order, so a token has nothing to say. JAX's own may be an empty array, or carry an old
         * error. */
        if (shoal_program_argument(call->executable->program, a)->shape.dtype == SHOAL_TOKEN) {
            call->arguments[a].buffer = client->token;
            call->consumed[a] = false;
            continue;
        }
        for (size_t position = 0; position < call->positions; position++)
            TRY(take_shard(call, a, position, serial));
        call->arguments[a].shards = &call->shards[a * call->positions];
    }
    for (size_t a = 0; a < call->args->num_args; a++)
        call->arguments[a].donate =
            call->consumed[a] && is_sole_user(&call->stored[a * call->positions], call->positions);
    return NULL;
}

static bool is_sharded_by(shared_buffer_t *const *stored, size_t positions, const resharding_t *resharding) {
    for (size_t position = 1; resharding && position < positions; position++)
        if (stored[position] != stored[0])
            return false;
    return resharding && stored[0]->resharding == resharding;
}

/* Passes the argument whole or sharded, as the program takes it. */
static shoal_status_t fit_argument(execute_call_t *call, size_t index) {
    shoal_argument_t *argument = &call->arguments[index];
    shared_buffer_t **stored = &call->stored[index * call->positions];
    shoal_buffer_t **shards = &call->shards[index * call->positions];
    const resharding_t *resharding = call->executable->argument_reshardings[index];
    shoal_buffer_t *sharded = is_sharded_by(stored, call->positions, resharding) ? stored[0]->sharded : NULL;
    for (size_t position = 0; !sharded && position < call->positions; position++)
        TRY(plugin_stored_whole(stored[position], &shards[position]));
    if (resharding && !sharded) {
        TRY(plugin_split(resharding, *argument, &sharded));
        VEC_PUSH(&call->split, sharded);
        argument->donate = true;
    }
    for (size_t position = 0; sharded && position < call->positions; position++)
        shards[position] = sharded;
    return NULL;
}

static void hand_out(const execute_call_t *call, shoal_buffer_t *const *results, shoal_event_t *event) {
    const PJRT_Executable *self = call->executable;
    const PJRT_LoadedExecutable_Execute_Args *args = call->args;
    for (size_t r = 0; r < self->info->result_count; r++) {
        shared_buffer_t *stored =
            plugin_stored_new(self->client, results[r], self->result_reshardings[r], call->positions);
        for (size_t position = 0; position < call->positions; position++)
            args->output_lists[position][r] =
                plugin_buffer_new(stored, self->devices[position]->memories[self->memory_kinds[r]], &self->shards[r]);
    }
    for (size_t a = 0; a < args->num_args; a++)
        for (size_t position = 0; call->consumed[a] && position < call->positions; position++)
            plugin_buffer_delete(args->argument_lists[position][a]);
    if (!args->device_complete_events) {
        shoal_event_release(event);
        return;
    }
    PJRT_Event *shared = plugin_event_new(event, NULL, call->positions);
    for (size_t position = 0; position < call->positions; position++)
        args->device_complete_events[position] = shared;
}

static shoal_status_t launch(execute_call_t *call) {
    const PJRT_Executable *self = call->executable;
    find_consumed(call);
    pthread_mutex_lock(&self->client->lock);
    shoal_status_t status = take_arguments(call);
    pthread_mutex_unlock(&self->client->lock);
    TRY(status);
    for (size_t a = 0; a < call->args->num_args; a++)
        if (call->arguments[a].shards)
            TRY(fit_argument(call, a));
    shoal_launch_t request = {.struct_size = sizeof request,
                              .arguments = call->arguments,
                              .argument_count = call->args->num_args,
                              .out_results = NEW_ARRAY(shoal_buffer_t *, self->info->result_count),
                              .result_count = self->info->result_count,
                              .step = self->client->launches++};
    shoal_event_t *event = NULL;
    plugin_host_attach(self, call->args->options, &request);
    status = shoal_execute(self->program, &request, &event);
    plugin_host_detach(&request, event);
    if (!status)
        hand_out(call, request.out_results, event);
    free(request.out_results);
    return status;
}

static PJRT_Error *execute(PJRT_LoadedExecutable_Execute_Args *args) {
    const PJRT_Executable *self = (const PJRT_Executable *)args->executable;
    PLUGIN_TRY(status_context(check_call(self, args), "%s", self->name));
    PLUGIN_TRY(job_pace(self->client->job));
    size_t shards = args->num_args * self->position_count;
    execute_call_t call = {self,
                           args,
                           self->position_count,
                           NEW_ARRAY(shoal_argument_t, args->num_args),
                           NEW_ARRAY(bool, args->num_args),
                           NEW_ARRAY(shared_buffer_t *, shards),
                           NEW_ARRAY(shoal_buffer_t *, shards),
                           {0}};
    shoal_status_t status = launch(&call);
    for (size_t i = 0; i < shards; i++)
        plugin_stored_release(self->client, call.stored[i]);
    VEC_EACH (sharded, &call.split)
        shoal_buffer_release(*sharded);
    VEC_FREE(&call.split);
    free(call.arguments);
    free(call.consumed);
    free(call.stored);
    free(call.shards);
    return plugin_error(status_context(status, "%s", self->name));
}

void plugin_install_execution(PJRT_Api *api) {
    api->PJRT_LoadedExecutable_Execute = execute;
}
