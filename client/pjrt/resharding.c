/* Arrays that JAX holds as replicated, and that weight-update sharding (ZeRO) keeps sharded from one step to the
 * next.
 *
 * JAX must not notice, and gathering such an array after every step would undo the saving. So a result stays
 * sharded, and goes into the next step as it is. It is split only as it first goes in, and joined only when
 * something else uses it. Both are launches of an identity program, whose argument and result differ in their
 * sharding. */
#include <assert.h>

#include "client/pjrt/plugin.h"
#include "common/tensor/layout.h"

struct resharding {
    shoal_shape_t shape;
    int dimension;
    size_t position_count;
    shoal_program_t *split, *join;
};

shoal_shape_t plugin_shard_shape(const shoal_slot_t *slot) {
    return slot->in_parts ? slot->shape : layout_shard_shape(&slot->layout, &slot->shape);
}

static shoal_status_t compile_identity(const PJRT_Executable *executable, const shoal_shape_t *shape, const char *from,
                                       const char *to, shoal_program_t **out_program) {
    text_t text = {0};
    text_puts(&text, "!t = ");
    plugin_write_type(shape, &text);
    text_puts(&text, "\nfunc.func @main(%x: !t) -> !t { return %x : !t }\n");
    shoal_slot_options_t argument = {.struct_size = sizeof argument, .sharding = from};
    shoal_slot_options_t result = {.struct_size = sizeof result, .sharding = to};
    shoal_compile_options_t options = {.struct_size = sizeof options,
                                       .name = "reshard",
                                       .program = text.data,
                                       .program_size = text.size,
                                       .replicas = 1,
                                       .cores = executable->info->cores,
                                       .assignment = executable->info->assignment,
                                       .arguments = &argument,
                                       .results = &result,
                                       .argument_count = 1,
                                       .result_count = 1};
    shoal_status_t status = shoal_compile(executable->client->job, &options, out_program);
    text_free(&text);
    return status;
}

/* Both programs are compiled now: a read that needs one may come from a thread that must not wait. */
static shoal_status_t compile_resharding(const PJRT_Executable *executable, const shoal_slot_t *slot,
                                         resharding_t *resharding) {
    text_t tiles = {0};
    for (int d = 0; d < slot->shape.rank; d++)
        text_printf(&tiles, "%s%lld", d ? "," : "{devices=[", (long long)slot->layout.tiles[d]);
    text_printf(&tiles, "]<=[%zu]}", resharding->position_count);
    shoal_status_t status = compile_identity(executable, &slot->shape, "replicated", tiles.data, &resharding->split);
    if (!status)
        status = compile_identity(executable, &slot->shape, tiles.data, "replicated", &resharding->join);
    text_free(&tiles);
    return status;
}

static void free_resharding(resharding_t *resharding) {
    shoal_program_release(resharding->split);
    shoal_program_release(resharding->join);
    free(resharding);
}

static const resharding_t *find_resharding(PJRT_Client *client, const resharding_t *wanted, const int *assignment) {
    const resharding_t *found = NULL;
    pthread_mutex_lock(&client->lock);
    for (size_t i = 0; !found && i < client->reshardings.count; i++) {
        const resharding_t *resharding = client->reshardings.items[i];
        if (shape_equal(&resharding->shape, &wanted->shape) && resharding->dimension == wanted->dimension &&
            resharding->position_count == wanted->position_count &&
            memcmp(shoal_program_info(resharding->join)->assignment, assignment,
                   resharding->position_count * sizeof(int)) == 0)
            found = resharding;
    }
    pthread_mutex_unlock(&client->lock);
    return found;
}

shoal_status_t plugin_resharding_of(const PJRT_Executable *executable, const shoal_slot_t *slot,
                                    const resharding_t **out_resharding) {
    PJRT_Client *client = executable->client;
    *out_resharding = NULL;
    if (!slot->in_parts)
        return NULL;
    resharding_t wanted = {.shape = slot->shape, .position_count = slot->layout.position_count};
    while (wanted.dimension + 1 < slot->shape.rank && slot->layout.tiles[wanted.dimension] == 1)
        wanted.dimension++;
    if ((*out_resharding = find_resharding(client, &wanted, executable->info->assignment)))
        return NULL;
    resharding_t *resharding = mem_copy(&wanted, sizeof wanted);
    shoal_status_t status = compile_resharding(executable, slot, resharding);
    if (status) {
        free_resharding(resharding);
        return status;
    }
    pthread_mutex_lock(&client->lock);
    VEC_PUSH(&client->reshardings, resharding);
    pthread_mutex_unlock(&client->lock);
    *out_resharding = resharding;
    return NULL;
}

static shoal_status_t convert(shoal_program_t *program, shoal_argument_t argument, shoal_buffer_t **out_buffer) {
    shoal_launch_t launch = {.struct_size = sizeof launch,
                             .arguments = &argument,
                             .argument_count = 1,
                             .out_results = out_buffer,
                             .result_count = 1};
    return shoal_execute(program, &launch, NULL);
}

shoal_status_t plugin_split(const resharding_t *resharding, shoal_argument_t whole, shoal_buffer_t **out_sharded) {
    assert(resharding && resharding->split);
    return convert(resharding->split, whole, out_sharded);
}

shoal_status_t plugin_stored_whole(shared_buffer_t *stored, shoal_buffer_t **out_whole) {
    if ((*out_whole = stored->whole))
        return NULL;
    assert(stored->resharding && stored->sharded);
    shoal_buffer_t *joined = NULL;
    TRY(convert(stored->resharding->join, (shoal_argument_t){.buffer = stored->sharded}, &joined));
    if (atomic_compare_exchange_strong(&stored->whole, out_whole, joined))
        *out_whole = joined;
    else
        shoal_buffer_release(joined);
    return NULL;
}
