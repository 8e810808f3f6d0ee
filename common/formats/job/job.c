#include "common/formats/job/job.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/map.h"
#include "common/formats/data/tensor_file.h"
#include "common/formats/job/load.h"
#include "common/formats/job/value.h"
#include "common/tensor/layout.h"

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *job_resolve_path(job_t *job, const char *path) {
    const char *home = getenv("HOME");
    if (home && strncmp(path, "~/", 2) == 0)
        return arena_printf(&job->arena, "%s%s", home, path + 1);
    int folder_length = *path == '/' ? 0 : (int)(file_name(job->path) - job->path);
    char *resolved = arena_printf(&job->arena, "%.*s%s", folder_length, job->path, path);
    if (access(resolved, F_OK) != 0) /* it may have been written on Windows */
        for (char *c = strchr(resolved + folder_length, '\\'); c; c = strchr(c, '\\'))
            *c = '/';
    return resolved;
}

shoal_status_t job_explain_path(const job_t *job, shoal_status_t status) {
    if (!status || strchr(shoal_status_message(status), '\n'))
        return status;
    if (shoal_status_code(status) == SHOAL_NOT_FOUND)
        return status_hint(status, "check the name; a relative path starts at the folder of %s", file_name(job->path));
    return status_hint(status, "name a file that you can read");
}

static label_t slot_label(const job_slot_t *slot) {
    text_t text = {0};
    if (slot->name || slot->updates)
        text_printf(&text, "%s %s\"%s\"", slot->noun, slot->name ? "" : "for ",
                    slot->name ? slot->name : slot->updates);
    else
        text_printf(&text, "a %s", slot->noun);
    label_t label = label_printable(text.data);
    text_free(&text);
    return label;
}

shoal_status_t slot_locate(const job_slot_t *slot, shoal_status_t status) {
    return status ? node_locate(slot->node, status_context(status, "%s", slot_label(slot).text)) : NULL;
}

/* The slot that the message names first, or NULL. */
static const job_slot_t *named_in(const char *message, const job_program_t *program) {
    const job_slots_t *sides[] = {&program->args, &program->results};
    const job_slot_t *first = NULL;
    const char *first_at = strchrnul(message, '\n');
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        VEC_EACH (slot, sides[side]) {
            const char *name = slot->name ? slot->name : slot->updates;
            text_t label = {0};
            text_printf(&label, ": %s \"%s\": ", side ? "result" : "argument", name ? name : "");
            const char *at = strstr(message, label.data);
            if (at && at < first_at)
                first = slot, first_at = at;
            text_free(&label);
        }
    }
    return first;
}

shoal_status_t job_locate(const job_program_t *program, shoal_status_t status) {
    const job_slot_t *slot = status ? named_in(shoal_status_message(status), program) : NULL;
    return node_locate(slot ? slot->node : node_get(program->node, "program"), status);
}

static shoal_status_t load(job_t *self, const job_load_options_t *options) {
    blob_t *content = NULL;
    document_node_t *root = NULL;
    TRY(status_hint(file_read(self->path, MAX_JOB_FILE_BYTES, &content),
                    "name a job file: YAML text that you can read"));
    shoal_status_t status = document_parse(self->path, content->data, content->size, &self->arena, &root);
    blob_release(content);
    TRY(status);
    for (const char *const *setting = options->settings; setting && *setting && root->kind == NODE_MAP; setting++)
        TRY(document_set(root, *setting, &self->arena));
    TRY(job_parse(self, root));
    if (!self->name) {
        const char *name = file_name(self->path), *dot = strrchr(name, '.');
        size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
        while (length > MAX_NAME_BYTES || (length && (name[length] & 0xc0) == 0x80))
            length--;
        self->name = arena_strndup(&self->arena, name, length);
    }
    return job_bind(self, root, options->without_data);
}

shoal_status_t job_load(const char *path, const job_load_options_t *options, job_t **out_job) {
    job_t *self = NEW(job_t);
    self->path = arena_strdup(&self->arena, path);
    shoal_status_t status = load(self, options ? options : &(job_load_options_t){0});
    if (status)
        job_destroy(&self);
    *out_job = self;
    return status;
}

void job_destroy(job_t **self) {
    job_t *job = *self;
    if (!job)
        return;
    VEC_EACH (blob, &job->blobs)
        blob_release(*blob);
    VEC_EACH (file, &job->files)
        tensor_file_close(file);
    VEC_FREE(&job->blobs);
    VEC_FREE(&job->files);
    VEC_FREE(&job->programs);
    VEC_FREE(&job->variables);
    arena_clear(&job->arena);
    free(job);
    *self = NULL;
}

static msg_slot_options_t slot_options(const job_slot_t *slot, shoal_kind_t kind) {
    msg_slot_options_t options = {.name = slot->name ? slot->name : slot->updates,
                                  .kind = kind,
                                  .sharding = slot->sharding,
                                  .mirrored = slot->mirrored,
                                  .fast_memory = slot->fast_memory,
                                  .bounded_mask = slot->refined && slot->bounded_batch};
    options.name = options.name ? options.name : "";
    options.sharding = options.sharding ? options.sharding : "";
    if (slot->variable)
        options.layout = slot->variable->layout;
    if (slot->refined || kind == SHOAL_KIND_CONSTANT || options.layout.tile_at.count)
        options.shape = shape_to_message(&slot->shape);
    return options;
}

static shoal_status_t argument_options(job_t *self, const job_slot_t *slot, msg_slot_options_t *out_options) {
    static const shoal_kind_t kinds[JOB_COUNT + 1] = {[JOB_BROADCAST] = SHOAL_KIND_BROADCAST,
                                                      [JOB_VARIABLE] = SHOAL_KIND_VARIABLE,
                                                      [JOB_CONSTANT] = SHOAL_KIND_CONSTANT,
                                                      [JOB_SEED] = SHOAL_KIND_SEED,
                                                      [JOB_STEP] = SHOAL_KIND_STEP};
    *out_options = slot_options(slot, kinds[slot->kind]);
    if (slot->kind != JOB_CONSTANT)
        return NULL;
    blob_t *blob = NULL;
    size_t size = shoal_shape_size(&slot->shape);
    if (size > MAX_CONSTANT_BYTES)
        return slot_error(slot, "make it `kind: broadcast`", "a constant of %s is past the limit of %s",
                          label_bytes(size).text, label_bytes(MAX_CONSTANT_BYTES).text);
    TRY(slot_locate(slot, blob_new(NULL, size, &blob)));
    VEC_PUSH(&self->blobs, blob);
    out_options->constant = (wire_BYTES){blob->data, size};
    return slot_locate(slot, value_read(slot->value, 0, blob->data));
}

/* Each result gets 1 + the argument that a launch replaces with it, or 0 if the caller must set the variable, if any.
 */
static void link_updates(const job_program_t *program, msg_slot_options_t *results) {
    map_t takers = {0}; /* by variable, the first argument that is it */
    for (size_t i = program->args.count; i-- > 0;)
        if (program->args.items[i].variable)
            map_put(&takers, (uintptr_t)program->args.items[i].variable, &program->args.items[i]);
    for (size_t i = 0; i < program->results.count; i++) {
        const job_slot_t *taker = map_get(&takers, (uintptr_t)program->results.items[i].variable);
        results[i].updates = taker ? taker - program->args.items + 1 : 0;
    }
    map_free(&takers);
}

shoal_status_t job_source(job_t *self, const job_program_t *program, msg_source_t *out_source) {
    msg_slot_options_t *arguments = ARENA_ARRAY(&self->arena, msg_slot_options_t, program->args.count);
    msg_slot_options_t *results = ARENA_ARRAY(&self->arena, msg_slot_options_t, program->results.count);
    for (size_t i = 0; i < program->args.count; i++)
        TRY(argument_options(self, &program->args.items[i], &arguments[i]));
    for (size_t i = 0; i < program->results.count; i++) {
        const job_slot_t *slot = &program->results.items[i];
        bool shared = slot->variable && !slot->variable->distributed;
        results[i] = slot_options(slot, shared ? SHOAL_KIND_BROADCAST : SHOAL_KIND_PER_REPLICA);
        results[i].may_diverge = true; /* job_check_divergent judges that, in the job file's terms */
    }
    link_updates(program, results);
    *out_source = (msg_source_t){.name = program->path,
                                 .program = program->bytes,
                                 .topology = {self->topology, COUNT_OF(self->topology)},
                                 .replicas = self->replicas,
                                 .cores = self->cores,
                                 .assignment = self->assignment,
                                 .arguments = {arguments, program->args.count},
                                 .results = {results, program->results.count},
                                 .options = program->options};
    return NULL;
}

shoal_status_t job_check_divergent(const job_t *self, const job_program_t *program, size_t result) {
    const job_slot_t *slot = &program->results.items[result];
    /* Any one replica's random numbers make a good first value. */
    if (!slot->variable || slot->variable->from_replica_0 || program->role == JOB_ROLE_INIT)
        return NULL;
    return slot_error(slot,
                      "reduce the update across replicas in the program, as with an all_reduce; or, if replica 0's "
                      "value is meant, give the variable `from_replica_0: true`\n  (`mirrored: true` promises that "
                      "all compute the same value, and `kind: distributed` keeps each one's)",
                      "the %" PRId64 " replicas may compute different values for the variable, and the work of all "
                      "but replica 0 would be thrown away",
                      self->replicas);
}

static wire_INTS copy_ints(arena_t *arena, wire_INTS ints) {
    return (wire_INTS){arena_copy(arena, ints.items, ints.count * sizeof *ints.items), ints.count};
}

void job_adopt_layout(job_t *self, const job_program_t *program, size_t index, const msg_layout_t *layout) {
    size_t count = program->args.count;
    job_variable_t *variable =
        index < count ? program->args.items[index].variable : program->results.items[index - count].variable;
    if (variable && !variable->layout.tile_at.count)
        variable->layout = (msg_layout_t){.per_replica = layout->per_replica,
                                          .tiles = copy_ints(&self->arena, layout->tiles),
                                          .tile_at = copy_ints(&self->arena, layout->tile_at)};
}
