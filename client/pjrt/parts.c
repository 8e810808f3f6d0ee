/* Arrays that JAX holds as replicated, and that a sharded update keeps in parts from one step to the next.
 *
 * An array is cut as it first goes into such a step, and joined when anything else uses it. */
#include "client/pjrt/plugin.h"
#include "common/tensor/layout.h"

struct cut {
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
static shoal_status_t compile_cut(const PJRT_Executable *executable, const shoal_slot_t *slot, cut_t *cut) {
    text_t tiles = {0};
    for (int d = 0; d < slot->shape.rank; d++)
        text_printf(&tiles, "%s%lld", d ? "," : "{devices=[", (long long)slot->layout.tiles[d]);
    text_printf(&tiles, "]<=[%zu]}", cut->position_count);
    shoal_status_t status = compile_identity(executable, &slot->shape, "replicated", tiles.data, &cut->split);
    if (!status)
        status = compile_identity(executable, &slot->shape, tiles.data, "replicated", &cut->join);
    text_free(&tiles);
    return status;
}

static void free_cut(cut_t *cut) {
    shoal_program_release(cut->split);
    shoal_program_release(cut->join);
    free(cut);
}

static const cut_t *find_cut(PJRT_Client *client, const cut_t *wanted, const int *assignment) {
    const cut_t *found = NULL;
    pthread_mutex_lock(&client->lock);
    for (size_t i = 0; !found && i < client->cuts.count; i++) {
        const cut_t *cut = client->cuts.items[i];
        if (shape_equal(&cut->shape, &wanted->shape) && cut->dimension == wanted->dimension &&
            cut->position_count == wanted->position_count &&
            memcmp(shoal_program_info(cut->join)->assignment, assignment, cut->position_count * sizeof(int)) == 0)
            found = cut;
    }
    pthread_mutex_unlock(&client->lock);
    return found;
}

shoal_status_t plugin_cut_of(const PJRT_Executable *executable, const shoal_slot_t *slot, const cut_t **out_cut) {
    PJRT_Client *client = executable->client;
    *out_cut = NULL;
    if (!slot->in_parts)
        return NULL;
    cut_t wanted = {.shape = slot->shape, .position_count = slot->layout.position_count};
    while (wanted.dimension + 1 < slot->shape.rank && slot->layout.tiles[wanted.dimension] == 1)
        wanted.dimension++;
    if ((*out_cut = find_cut(client, &wanted, executable->info->assignment)))
        return NULL;
    cut_t *cut = mem_copy(&wanted, sizeof wanted);
    shoal_status_t status = compile_cut(executable, slot, cut);
    if (status) {
        free_cut(cut);
        return status;
    }
    pthread_mutex_lock(&client->lock);
    VEC_PUSH(&client->cuts, cut);
    pthread_mutex_unlock(&client->lock);
    *out_cut = cut;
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

shoal_status_t plugin_split(const cut_t *cut, shoal_argument_t whole, shoal_buffer_t **out_parts) {
    return convert(cut->split, whole, out_parts);
}

shoal_status_t plugin_stored_whole(shared_buffer_t *stored, shoal_buffer_t **out_whole) {
    if ((*out_whole = stored->whole))
        return NULL;
    shoal_buffer_t *joined = NULL;
    TRY(convert(stored->cut->join, (shoal_argument_t){.buffer = stored->parts}, &joined));
    if (atomic_compare_exchange_strong(&stored->whole, out_whole, joined))
        *out_whole = joined;
    else
        shoal_buffer_release(joined);
    return NULL;
}
