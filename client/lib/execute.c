/* From shoal_execute's arguments to a launch in the stream.
 *
 * The client chooses the ids of the results, so it hands out their buffers at once, and the next launch can use them
 * before this one has run. All arguments are checked first, into a draft, and only then is anything donated: a call
 * that is refused leaves the caller's buffers as they were. */
#include "client/lib/handles.h"
#include "common/base/clock.h"

typedef struct {
    shoal_program_t *program;
    const shoal_launch_t *launch;
    command_entry_t *command;
    uint64_t serial;            /* marks the buffers that this launch has seen */
    int64_t *arguments;         /* as in the message */
    shoal_buffer_t **variables; /* for each argument, or NULL */
    VEC(shoal_buffer_t *) donated, temporary;
} launch_draft_t;

/* A buffer that is donated may be passed as one argument only, and so may a variable that is updated. */
static shoal_status_t note_use(launch_draft_t *draft, shoal_buffer_t *buffer, size_t index, bool consumes) {
    bool seen = buffer->seen_in == draft->serial;
    if (seen && buffer->seen_as == index)
        return NULL;
    bool is_variable = id_is_variable(buffer->id);
    if (seen && (is_variable ? consumes && buffer->seen_donated : consumes || buffer->seen_donated))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "it is also passed as %s, and %s",
                             program_argument_label(draft->program, buffer->seen_as).text,
                             is_variable ? "both are updated" : "is donated");
    buffer->seen_donated = consumes || (seen && buffer->seen_donated);
    buffer->seen_in = draft->serial;
    buffer->seen_as = index;
    if (consumes && !is_variable)
        VEC_PUSH(&draft->donated, buffer);
    return NULL;
}

static shoal_status_t take_shards(launch_draft_t *draft, size_t index) {
    const shoal_argument_t *argument = &draft->launch->arguments[index];
    const shoal_slot_t *slot = &draft->program->arguments[index];
    for (size_t position = 0; position < draft->program->position_count; position++) {
        shoal_buffer_t *buffer = argument->shards[position];
        if (slot->layout.tile_at[position] < 0)
            continue;
        TRY(buffer_check_usable(draft->program->job, buffer));
        TRY(argument_check_shard(draft->program, slot, position, buffer));
        TRY(note_use(draft, buffer, index, argument->donate));
        if (buffer->sizes)
            return status_errorf(SHOAL_INVALID_ARGUMENT,
                                 "a value with a bounded dimension is passed whole, not in shards");
        int64_t *id = &draft->arguments[index];
        *id = *id == 0 || *id == buffer->id ? buffer->id : -1;
    }
    return NULL;
}

static shoal_status_t take_sizes(launch_draft_t *draft, size_t index, const shoal_buffer_t *buffer) {
    shoal_program_t *program = draft->program;
    wire_INTS slots = program->signature->arguments.items[index].sizes;
    for (int d = 0; d < program->arguments[index].shape.rank; d++) {
        shoal_buffer_t *size = buffer && buffer->sizes ? buffer->sizes[d] : NULL;
        bool bounded = program->arguments[index].bounded_mask >> d & 1;
        if (size && !bounded)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "dimension %d is bounded in the value, but not in the program",
                                 d);
        if (!bounded)
            continue;
        if (!size) {
            int32_t full = (int32_t)program->arguments[index].shape.dims[d];
            TRY(put_sizes(program, slots.items[d], &full, 1, &size));
            VEC_PUSH(&draft->temporary, size);
        }
        TRY(argument_check_whole(program, &program->arguments[slots.items[d]], size));
        draft->arguments[slots.items[d]] = size->id;
    }
    return NULL;
}

static shoal_status_t take_argument(launch_draft_t *draft, size_t index, bool updated) {
    const shoal_argument_t *argument = &draft->launch->arguments[index];
    const shoal_slot_t *slot = &draft->program->arguments[index];
    int given = !!argument->buffer + !!argument->shards + !!argument->variable;
    if (slot->kind == SHOAL_KIND_CONSTANT || slot->kind == SHOAL_KIND_SEED || slot->kind == SHOAL_KIND_STEP)
        return given ? status_errorf(SHOAL_INVALID_ARGUMENT, "a constant, a seed or a step is not passed") : NULL;
    if (given != 1)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "pass one of a buffer, shards and a variable");
    if (argument->shards) {
        TRY(take_shards(draft, index));
        return take_sizes(draft, index, NULL);
    }
    shoal_buffer_t *buffer = argument->buffer;
    if (argument->variable &&
        !(buffer = draft->variables[index] = variable_find(draft->program->job, argument->variable)))
        return status_errorf(SHOAL_NOT_FOUND, "there is no variable \"%s\"", argument->variable);
    TRY(buffer_check_usable(draft->program->job, buffer));
    TRY(argument_check_whole(draft->program, slot, buffer));
    TRY(note_use(draft, buffer, index, argument->variable ? updated : argument->donate));
    draft->arguments[index] = buffer->id;
    return take_sizes(draft, index, buffer);
}

static shoal_status_t take_arguments(launch_draft_t *draft) {
    const shoal_program_t *program = draft->program;
    const shoal_launch_t *launch = draft->launch;
    if (launch->argument_count != program->info.argument_count || (launch->argument_count && !launch->arguments))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the program takes %zu arguments, and %zu were passed",
                             program->info.argument_count, launch->arguments ? launch->argument_count : 0);
    if (launch->out_results && launch->result_count != program->info.result_count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the program has %zu results, and there is room for %zu",
                             program->info.result_count, launch->result_count);
    if (!(launch->timeout_seconds >= 0))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the timeout is negative");
    bool *updated = NEW_ARRAY(bool, program->signature->arguments.count + 1);
    for (size_t r = 0; r < program->info.result_count; r++)
        updated[program->results[r].updates] = true;
    shoal_status_t status = NULL;
    for (size_t a = 0; a < launch->argument_count && !status; a++)
        if ((status = take_argument(draft, a, updated[a + 1])))
            status = status_context(status, "%s", program_argument_label(program, a).text);
    free(updated);
    return status;
}

static wire_INTS list_shards(const launch_draft_t *draft) {
    const shoal_program_t *program = draft->program;
    size_t width = 0, next = 0;
    for (size_t a = 0; a < draft->launch->argument_count; a++)
        width += draft->arguments[a] < 0;
    int64_t *ids = ARENA_ARRAY(&draft->command->arena, int64_t, width * program->position_count);
    for (size_t position = 0; width && position < program->position_count; position++)
        for (size_t a = 0; a < draft->launch->argument_count; a++)
            if (draft->arguments[a] < 0)
                ids[next++] = program->arguments[a].layout.tile_at[position] < 0
                                  ? 0
                                  : draft->launch->arguments[a].shards[position]->id;
    return (wire_INTS){ids, next};
}

static wire_INTS list_donations(const launch_draft_t *draft) {
    int64_t *ids = ARENA_ARRAY(&draft->command->arena, int64_t, draft->donated.count);
    for (size_t i = 0; i < draft->donated.count; i++) {
        ids[i] = draft->donated.items[i]->id;
        draft->donated.items[i]->donated = true;
    }
    return (wire_INTS){ids, draft->donated.count};
}

/* Makes a buffer for each result that does not go to a variable. Those that the user does not get are temporary. */
static wire_INTS make_results(launch_draft_t *draft, shoal_event_t *event) {
    shoal_program_t *program = draft->program;
    size_t count = program->signature->results.count;
    int64_t *ids = ARENA_ARRAY(&draft->command->arena, int64_t, count);
    shoal_buffer_t **buffers = NEW_ARRAY(shoal_buffer_t *, count);
    for (size_t r = count; r-- > 0;) {
        const shoal_slot_t *slot = &program->results[r];
        const shoal_buffer_t *variable = slot->updates ? draft->variables[slot->updates - 1] : NULL;
        bool returned = draft->launch->out_results && r < program->info.result_count;
        if (!variable) {
            buffers[r] = buffer_new(program->job, &slot->shape, event);
            buffer_set_slot(buffers[r], program, slot);
        }
        ids[r] = variable ? variable->id : buffers[r]->id;
        if (returned)
            draft->launch->out_results[r] = buffers[r];
        else
            VEC_PUSH(&draft->temporary, buffers[r]);
        if (variable || !slot->bounded_mask)
            continue;
        wire_INTS sizes = program->signature->results.items[r].sizes;
        buffers[r]->sizes = NEW_ARRAY(shoal_buffer_t *, slot->shape.rank);
        for (size_t d = 0; d < sizes.count; d++)
            if (sizes.items[d] >= 0 && (buffers[r]->sizes[d] = buffers[sizes.items[d]]))
                buffers[r]->sizes[d]->references++;
    }
    free(buffers);
    return (wire_INTS){ids, count};
}

static void submit(launch_draft_t *draft, shoal_event_t **out_event) {
    shoal_program_t *program = draft->program;
    const shoal_launch_t *launch = draft->launch;
    command_entry_t *command = draft->command;
    shoal_event_t *event = event_new(program->job);
    event->launch = (shoal_launch_t){
        .on_send = launch->on_send, .on_receive = launch->on_receive, .context = launch->context, .step = launch->step};
    event->stats = (shoal_stats_t){.launches = 1, .operations = program->info.operations * program->position_count};
    event->held_bytes = (program->info.argument_bytes + program->info.temporary_bytes) * program->position_count;
    command->message = (message_t){.kind = MSG_launch,
                                   .launch = {.key = program->source->plan_key,
                                              .arguments = {draft->arguments, program->signature->arguments.count},
                                              .results = make_results(draft, event),
                                              .frees = list_donations(draft),
                                              .seed = hash_mix(hash_mix(program->job->options.seed + 1) + launch->step),
                                              .step = launch->step,
                                              .shards = list_shards(draft),
                                              .scans = launch->scan}};
    command->is_in_order = program->job->commits_in_order;
    command->program = program->source;
    program->source->references++;
    if (launch->timeout_seconds > 0)
        command->deadline_ns = clock_now_ns() + (uint64_t)(MIN(launch->timeout_seconds, 1e9) * NS_PER_S);
    if (launch->record && out_event)
        record_submit(event, program, command);
    else
        event_submit(event, command);
    event_seal(event, out_event);
}

static shoal_status_t execute(shoal_program_t *program, const shoal_launch_t *launch, shoal_event_t **out_event) {
    shoal_job_t *job = program->job;
    if (runner_is_current(job->callbacks) && job->in_transfer)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "a host callback cannot launch");
    TRY(job_wait_for_room(job));
    size_t count = program->signature->arguments.count;
    launch_draft_t draft = {program, launch, NEW(command_entry_t), ++job->launch_serial,
                            .variables = NEW_ARRAY(shoal_buffer_t *, count)};
    draft.arguments = ARENA_ARRAY(&draft.command->arena, int64_t, count);
    shoal_status_t status = take_arguments(&draft);
    if (status) {
        arena_clear(&draft.command->arena);
        free(draft.command);
    } else {
        submit(&draft, out_event);
    }
    VEC_EACH (buffer, &draft.temporary)
        buffer_unref(*buffer);
    VEC_FREE(&draft.temporary);
    VEC_FREE(&draft.donated);
    free(draft.variables);
    return status;
}

shoal_status_t shoal_execute(shoal_program_t *program, const shoal_launch_t *asked, shoal_event_t **out_event) {
    shoal_launch_t launch;
    TRY(sized_read(&launch, sizeof launch, asked, "shoal_launch_t"));
    TRY(job_lock(program ? program->job : NULL));
    shoal_status_t status = execute(program, &launch, out_event);
    job_unlock(program->job);
    return status;
}
