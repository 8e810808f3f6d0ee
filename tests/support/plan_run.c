#include "tests/support/plan_run.h"

#include "common/tensor/layout.h"
#include "worker/execute/executor.h"

typedef struct {
    const msg_signature_t *signature;
    size_t positions;
    executor_fiber_t *fibers;
    arena_t *arena;
} runner_t;

static shoal_status_t describe(const runner_t *self, const msg_slot_t *slot, shoal_shape_t *shape,
                               shoal_layout_t *layout) {
    TRY(shape_from_message(&slot->shape, shape));
    return layout_from_message(&self->signature->layouts.items[slot->layout], shape->rank, layout);
}

/* `value` at the front of a tensor of `shape`, with ones in all other bits. */
static void *spoil_padding(arena_t *arena, const shoal_shape_t *shape, const plan_value_t *value) {
    shoal_layout_t whole = {0};
    for (int d = 0; d < shape->rank; d++)
        whole.tiles[d] = 1;
    size_t size = shoal_shape_size(shape), real_size = shoal_shape_size(&value->shape);
    unsigned char *data = arena_alloc(arena, 2, size + 1), *real = data + size;
    layout_extract(&whole, shape, &value->shape, 0, value->data, data);
    layout_extract(&whole, shape, &value->shape, 0, memset(arena_alloc(arena, 1, real_size + 1), 0xff, real_size),
                   real);
    for (size_t i = 0; shape->dtype != SHOAL_BOOL && i < size; i++)
        data[i] |= ~real[i];
    return data;
}

static shoal_status_t give_argument(runner_t *self, size_t index, const plan_value_t *values) {
    const msg_slot_t *slot = &self->signature->arguments.items[index];
    shoal_shape_t shape;
    shoal_layout_t layout;
    TRY(describe(self, slot, &shape, &layout));
    shoal_shape_t shard = layout_shard_shape(&layout, &shape);
    for (size_t at = 0; at < self->positions; at++) {
        const plan_value_t *value = &values[layout.per_replica ? at / self->signature->cores : 0];
        blob_t **blobs = self->fibers[at].arguments;
        for (size_t d = 0; d < slot->sizes.count; d++)
            if (slot->sizes.items[d] >= 0)
                TRY(blob_copy(NULL, &(int32_t){(int32_t)value->shape.dims[d]}, sizeof(int32_t),
                              &blobs[slot->sizes.items[d]]));
        if (layout.tile_at[at] < 0)
            continue;
        TRY(blob_new(NULL, shoal_shape_size(&shard), &blobs[index]));
        layout_extract(&layout, &shape, &shape, layout.tile_at[at], spoil_padding(self->arena, &shape, value),
                       blobs[index]->data);
    }
    return NULL;
}

static shoal_status_t take_result(runner_t *self, size_t index, size_t replica, plan_value_t *out_value) {
    const msg_slot_t *slot = &self->signature->results.items[index];
    shoal_shape_t shape;
    shoal_layout_t layout;
    TRY(describe(self, slot, &shape, &layout));
    size_t cores = self->signature->cores, first = layout.per_replica ? replica * cores : 0;
    size_t end = layout.per_replica ? first + cores : self->positions;
    out_value->shape = shape;
    for (size_t d = 0; d < slot->sizes.count; d++)
        if (slot->sizes.items[d] >= 0)
            out_value->shape.dims[d] = *(int32_t *)self->fibers[first].out_results[slot->sizes.items[d]]->data;
    size_t size = shoal_shape_size(&out_value->shape);
    out_value->data = arena_alloc(self->arena, 1, size + 1);
    for (size_t at = first; size && at < end; at++)
        if (layout.tile_at[at] >= 0)
            layout_insert(&layout, &shape, &out_value->shape, layout.tile_at[at],
                          self->fibers[at].out_results[index]->data, out_value->data);
    for (size_t at = first; size && at < end; at++) {
        void *copy = arena_copy(self->arena, out_value->data, size);
        if (layout.tile_at[at] >= 0)
            layout_insert(&layout, &shape, &out_value->shape, layout.tile_at[at],
                          self->fibers[at].out_results[index]->data, copy);
        if (memcmp(copy, out_value->data, size) != 0)
            return status_errorf(SHOAL_INTERNAL, "position %zu disagrees on result %zu", at, index);
    }
    return NULL;
}

static shoal_status_t run_loaded(runner_t *self, executor_program_t *program, const plan_value_t *arguments,
                                 plan_value_t *results) {
    const msg_signature_t *signature = self->signature;
    for (size_t i = 0; i < signature->arguments.count; i++)
        if (signature->arguments.items[i].kind <= SHOAL_KIND_VARIABLE &&
            signature->arguments.items[i].shape.dtype != SHOAL_TOKEN)
            TRY(give_argument(self, i, arguments + i * signature->replicas));
    executor_launch_t launch = {.id = 1,
                                .fibers = self->fibers,
                                .fiber_count = self->positions,
                                .peer_at = ARENA_ARRAY(self->arena, uint32_t, self->positions)};
    TRY(executor_run(program, &launch, &(executor_stats_t){0}));
    shoal_status_t status = NULL;
    for (size_t i = 0; !status && i < signature->results.count * signature->replicas; i++)
        status = take_result(self, i / signature->replicas, i % signature->replicas, &results[i]);
    for (size_t i = 0; i < signature->results.count * self->positions; i++)
        blob_release(self->fibers[i % self->positions].out_results[i / self->positions]);
    return status;
}

shoal_status_t plan_run(const msg_plan_t *plan, const plan_value_t *arguments, arena_t *arena,
                        plan_value_t **out_results) {
    const msg_signature_t *signature = &plan->signature;
    runner_t runner = {signature, signature->replicas * signature->cores, NULL, arena};
    runner.fibers = ARENA_ARRAY(arena, executor_fiber_t, runner.positions);
    for (size_t at = 0; at < runner.positions; at++)
        runner.fibers[at] = (executor_fiber_t){at, ARENA_ARRAY(arena, blob_t *, signature->arguments.count),
                                               ARENA_ARRAY(arena, blob_t *, signature->results.count)};
    *out_results = ARENA_ARRAY(arena, plan_value_t, signature->results.count * signature->replicas);
    device_list_t devices = {0};
    TRY(device_open(&(device_config_t){.kind = "reference"}, &devices));
    executor_program_t *program = NULL;
    shoal_status_t status = executor_load(devices.items[0], devices.items[0], plan, &program);
    if (!status)
        status = run_loaded(&runner, program, arguments, *out_results);
    executor_unload(&program);
    device_destroy(&devices.items[0]);
    VEC_FREE(&devices);
    return status;
}
