/* Compiling, and what a compiled program says of itself. */
#include <inttypes.h>
#include <stdio.h>

#include "client/lib/handles.h"
#include "client/lib/source.h"
#include "common/base/bounds.h"

static void free_data(blob_t *blob) {
    free(blob->data);
}

static shoal_status_t encode_source(const shoal_job_t *job, const shoal_compile_options_t *options,
                                    blob_t **out_source) {
    arena_t arena = {0};
    msg_source_t source;
    shoal_status_t status = source_from_options(options, job->options.topology, &arena, &source);
    if (!status) {
        size_t size = source.program.size;
        for (size_t i = 0; i < source.arguments.count; i++)
            size += source.arguments.items[i].constant.size;
        if (size > MAX_PROGRAM_BYTES)
            status =
                status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%s: the program and its constants are past the limit of %s",
                              source.name, label_bytes(MAX_PROGRAM_BYTES).text);
    }
    if (!status) {
        text_t bytes = {0};
        message_encode(MSG_source, &source, &bytes);
        *out_source = blob_wrap(bytes.data, bytes.size, free_data, NULL);
    }
    arena_clear(&arena);
    return status;
}

static shoal_status_t describe_slot(const shoal_program_t *program, const msg_slot_t *slot, size_t siblings,
                                    shoal_slot_t *out_slot) {
    const msg_signature_t *signature = program->signature;
    *out_slot = (shoal_slot_t){.name = slot->name, .kind = (shoal_kind_t)slot->kind, .updates = slot->updates};
    TRY(shape_from_message(&slot->shape, &out_slot->shape));
    bool valid = slot->layout < signature->layouts.count && slot->updates <= signature->arguments.count &&
                 signature->layouts.items[slot->layout].tile_at.count == program->position_count &&
                 slot->sizes.count <= (size_t)out_slot->shape.rank;
    for (size_t d = 0; valid && d < slot->sizes.count; d++) {
        valid = slot->sizes.items[d] < (int64_t)siblings;
        out_slot->bounded_mask |= (uint32_t)(slot->sizes.items[d] >= 0) << d;
    }
    out_slot->in_parts = slot->in_parts;
    out_slot->diverges = slot->diverges;
    out_slot->term_at = slot->term_at.count ? slot->term_at.items : NULL;
    if (!valid || (out_slot->term_at && slot->term_at.count != signature->cores))
        return status_errorf(SHOAL_INTERNAL, "the coordinator's signature is not valid");
    return layout_from_message(&signature->layouts.items[slot->layout], out_slot->shape.rank, &out_slot->layout);
}

static shoal_status_t describe_slots(shoal_program_t *program, const msg_slot_t *slots, size_t count,
                                     shoal_slot_t **out_slots, size_t *out_visible) {
    *out_slots = ARENA_ARRAY(&program->arena, shoal_slot_t, count);
    for (size_t i = 0; i < count; i++) {
        TRY(describe_slot(program, &slots[i], count, &(*out_slots)[i]));
        *out_visible += slots[i].kind != SHOAL_KIND_SIZE;
    }
    return NULL;
}

static shoal_status_t describe(shoal_program_t *program) {
    const msg_signature_t *signature = program->signature = program->source->signature;
    int devices = program->job->options.devices;
    int *assignment = ARENA_ARRAY(&program->arena, int, signature->assignment.count);
    program->position_count = signature->assignment.count;
    program->position_of = memset(ARENA_ARRAY(&program->arena, int, devices), 0xff, devices * sizeof(int));
    for (size_t position = 0; position < program->position_count; position++) {
        int64_t device = signature->assignment.items[position];
        if (device < 0 || device >= devices || signature->replicas * signature->cores != program->position_count)
            return status_errorf(SHOAL_INTERNAL, "the coordinator's assignment is not valid");
        assignment[position] = (int)device;
        program->position_of[device] = (int)position;
    }
    shoal_program_info_t *info = &program->info;
    *info = (shoal_program_info_t){(int)signature->replicas,
                                   (int)signature->cores,
                                   assignment,
                                   .argument_bytes = signature->shared_bytes + signature->device_bytes,
                                   .temporary_bytes = signature->temporary_bytes,
                                   .operations = signature->operations,
                                   .collectives = signature->collectives.items,
                                   .collective_count = signature->collectives.count};
    snprintf(info->fingerprint, sizeof info->fingerprint, "%016" PRIx64 "%016" PRIx64, program->source->key.high,
             program->source->key.low);
    TRY(describe_slots(program, signature->arguments.items, signature->arguments.count, &program->arguments,
                       &info->argument_count));
    return describe_slots(program, signature->results.items, signature->results.count, &program->results,
                          &info->result_count);
}

static bool is_answered(const void *subject) {
    const client_program_t *source = subject;
    return source->signature || source->failure;
}

static shoal_status_t prepare(shoal_program_t *program) {
    TRY(job_wait_for_room(program->job));
    command_entry_t *command = NEW(command_entry_t);
    command->message = (message_t){.kind = MSG_prepare, .prepare = {.key = program->source->plan_key}};
    command->program = program->source;
    program->source->references++;
    shoal_event_t *event = event_new(program->job), *prepared = NULL;
    event_submit(event, command);
    event_seal(event, &prepared);
    shoal_status_t status = event_wait(prepared);
    event_unref(prepared);
    return status;
}

static shoal_status_t compile(shoal_program_t *program) {
    job_step(program->job, (client_event_t){CLIENT_COMPILE, .program = program->source});
    TRY(job_wait(program->job, is_answered, program->source));
    TRY(status_clone(program->source->failure));
    TRY(describe(program));
    /* So that what a device cannot compile is an error now, and not at the first launch. */
    return prepare(program);
}

shoal_status_t shoal_compile(shoal_job_t *job, const shoal_compile_options_t *options, shoal_program_t **out_program) {
    if (!job)
        return job_lock(job);
    blob_t *source = NULL;
    TRY(encode_source(job, options, &source));
    digest_t key = hash_content(source->data, source->size);
    shoal_status_t status = job_lock(job);
    if (status) {
        blob_release(source);
        return status;
    }
    shoal_program_t *program = NEW(shoal_program_t);
    *program = (shoal_program_t){job, 1, .source = client_program_acquire(job->client, key, source)};
    job->references++;
    if (job->tracing && !program->source->name && options->name)
        program->source->name = arena_strdup(&program->source->arena, options->name);
    status = compile(program);
    if (status)
        program_unref(program);
    else
        *out_program = program;
    job_unlock(job);
    return status;
}

void program_unref(shoal_program_t *program) {
    if (!program || --program->references)
        return;
    client_program_release(program->job->client, program->source);
    program->job->references--;
    arena_clear(&program->arena);
    free(program);
}

void shoal_program_release(shoal_program_t *program) {
    shoal_job_t *job = program ? program->job : NULL;
    if (!job || !job_try_lock(job))
        return;
    program_unref(program);
    job_unlock(job);
}

const shoal_program_info_t *shoal_program_info(const shoal_program_t *program) {
    return &program->info;
}

const shoal_slot_t *shoal_program_argument(const shoal_program_t *program, size_t index) {
    return index < program->info.argument_count ? &program->arguments[index] : NULL;
}

const shoal_slot_t *shoal_program_result(const shoal_program_t *program, size_t index) {
    return index < program->info.result_count ? &program->results[index] : NULL;
}

label_t program_argument_label(const shoal_program_t *program, size_t index) {
    label_t label;
    const char *name = program->arguments[index].name;
    if (*name)
        snprintf(label.text, sizeof label.text, "argument \"%.128s\"", name);
    else
        snprintf(label.text, sizeof label.text, "argument %zu", index);
    return label;
}
