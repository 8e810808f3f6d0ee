#include "worker/tools/check/trial.h"

#include "common/base/bounds.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/normalize.h"
#include "worker/execute/program.h"
#include "worker/tools/check/compare.h"
#include "worker/tools/check/site.h"

#define MAX_SHOWN_FAILURES 10

typedef struct {
    shoal_shape_t shape;
    blob_t *host;
} tensor_t;

typedef struct {
    VEC(tensor_t) tensors;
    size_t taken;
} tensor_queue_t;

/* One launch: a function on each position of a grid. */
typedef struct {
    trial_devices_t devices;
    const ir_module_t *source;
    size_t replicas, cores, depth;
    const char **names; /* by position */
    tensor_queue_t *infeed;
    arena_t arena;
    site_list_t sites;
    map_t queues;
    text_t failures;
    size_t failure_count;
} check_trial_t;

static shoal_status_t run_grid(check_trial_t *self, tensor_queue_t *arguments, tensor_queue_t *out_results);

static void queue_clear(tensor_queue_t *self) {
    VEC_EACH (tensor, &self->tensors)
        blob_release(tensor->host);
    VEC_FREE(&self->tensors);
    self->taken = 0;
}

/* Gives a new reference. */
static shoal_status_t queue_take(tensor_queue_t *self, const shoal_shape_t *shape, blob_t **out_host) {
    if (!self || self->taken == self->tensors.count)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "%s is wanted, and no tensor is left to give",
                             shape_label(shape).text);
    const tensor_t *tensor = &self->tensors.items[self->taken++];
    if (!shape_equal(shape, &tensor->shape))
        return status_errorf(SHOAL_FAILED_PRECONDITION, "%s is wanted, and %s is given", shape_label(shape).text,
                             shape_label(&tensor->shape).text);
    *out_host = blob_retain(tensor->host);
    return NULL;
}

static const check_site_t *site_of(const check_trial_t *self, const executor_transfer_t *transfer) {
    uint64_t index = (uint64_t)transfer->channel - SITE_FIRST_CHANNEL;
    return index < self->sites.count ? &self->sites.items[index] : NULL;
}

/* A program's own channel joins all positions. A site has two queues at each: its operands, then its results. */
static tensor_queue_t *queue_of(check_trial_t *self, const executor_transfer_t *transfer, bool for_results) {
    uint64_t key = hash_mix(transfer->channel) + (site_of(self, transfer) ? 2 * transfer->position + for_results : 0);
    tensor_queue_t *queue = map_get(&self->queues, key);
    if (!queue)
        map_put(&self->queues, key, queue = ARENA_NEW(&self->arena, tensor_queue_t));
    return queue;
}

static void note_failure(check_trial_t *self, const check_site_t *site, shoal_status_t cause) {
    if (self->failure_count++ < MAX_SHOWN_FAILURES) {
        const char *target = ir_dict_text(site->op->attrs, "call_target_name", NULL);
        shoal_status_t placed = ir_op_error(site->module, site->op, SHOAL_FAILED_PRECONDITION, "%s%s%s",
                                            target ? target : "", target ? ": " : "", shoal_status_message(cause));
        text_printf(&self->failures, "%s%s", self->failures.size ? "\n" : "", shoal_status_message(placed));
        shoal_status_free(placed);
    }
    shoal_status_free(cause);
}

static shoal_status_t judge(check_trial_t *self, const check_site_t *site, const check_rule_t *rule,
                            const tensor_t *operands) {
    blob_t *expected;
    if (site->op->operand_count == 2) {
        expected = blob_retain(operands[1].host);
    } else {
        TRY(blob_new(NULL, operands[0].host->size, &expected));
        ir_dense_expand(ir_literal(site->op), expected->data);
    }
    shoal_status_t verdict = check_compare(rule, &operands[0].shape, operands[0].host->data, expected->data);
    if (verdict)
        note_failure(self, site, verdict);
    blob_release(expected);
    return NULL;
}

static shoal_status_t on_send(void *context, const executor_transfer_t *transfer, blob_t *host) {
    check_trial_t *self = context;
    const check_site_t *site = site_of(self, transfer);
    tensor_queue_t *queue = queue_of(self, transfer, false);
    VEC_PUSH(&queue->tensors, (tensor_t){transfer->shape, blob_retain(host)});
    check_rule_t rule;
    if (!site || !check_rule_of(site->op, &rule) || queue->tensors.count < site->op->operand_count)
        return NULL;
    shoal_status_t status = judge(self, site, &rule, queue->tensors.items);
    queue_clear(queue);
    return status;
}

static shoal_status_t run_alone(trial_devices_t devices, const ir_module_t *source, size_t depth, const char *name,
                                tensor_queue_t *out_results) {
    check_trial_t trial = {devices, source, 1, 1, depth, .names = &name};
    return run_grid(&trial, NULL, out_results);
}

static const char *symbol_at(const ir_attr_t *list, size_t index) {
    return list->items[index]->kind == IR_ATTR_SYMBOL ? list->items[index]->text : "";
}

static shoal_status_t read_grid(check_trial_t *self, const ir_op_t *op, check_trial_t *grid) {
    const ir_attr_t *rows = ir_dict_get(op->attrs, "programs"), *infeed = ir_dict_get(op->attrs, "infeed");
    bool valid = rows && rows->kind == IR_ATTR_ARRAY && rows->count && (!infeed || infeed->kind == IR_ATTR_ARRAY);
    for (size_t r = 0; valid && r < rows->count; r++)
        valid = rows->items[r]->kind == IR_ATTR_ARRAY && rows->items[r]->count &&
                rows->items[r]->count == rows->items[0]->count;
    if (!valid || rows->count * rows->items[0]->count > MAX_LOGICAL_DEVICES)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "programs must be a grid of 1 to %d functions, and infeed a list",
                             MAX_LOGICAL_DEVICES);
    if (grid->depth > MAX_GRID_NESTING)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "grids are nested more than %d deep", MAX_GRID_NESTING);
    grid->replicas = rows->count;
    grid->cores = rows->items[0]->count;
    grid->names = ARENA_ARRAY(&self->arena, const char *, grid->replicas * grid->cores);
    for (size_t position = 0; position < grid->replicas * grid->cores; position++)
        grid->names[position] = symbol_at(rows->items[position / grid->cores], position % grid->cores);
    for (size_t i = 0; infeed && i < infeed->count; i++)
        TRY(run_alone(self->devices, self->source, grid->depth, symbol_at(infeed, i), grid->infeed));
    return NULL;
}

static shoal_status_t run_parallel(check_trial_t *self, const ir_op_t *op, tensor_queue_t *arguments,
                                   tensor_queue_t *out_results) {
    tensor_queue_t infeed = {0};
    check_trial_t grid = {self->devices, self->source, .depth = self->depth + 1, .infeed = &infeed};
    shoal_status_t status = read_grid(self, op, &grid);
    if (!status)
        status = run_grid(&grid, arguments, out_results);
    queue_clear(&infeed);
    queue_clear(arguments);
    return status;
}

static shoal_status_t on_receive(void *context, const executor_transfer_t *transfer, blob_t **out_host) {
    check_trial_t *self = context;
    const check_site_t *site = site_of(self, transfer);
    if (transfer->channel == EXECUTOR_INFEED_CHANNEL)
        return queue_take(self->infeed, &transfer->shape, out_host);
    tensor_queue_t *queue = queue_of(self, transfer, true);
    size_t receives = 1;
    for (size_t i = 0; site && i < site->op->result_count; i++)
        receives += site->op->results[i]->type->kind != IR_TYPE_TOKEN;
    if (!site || transfer->occurrence % receives)
        return queue_take(queue, &transfer->shape, out_host);
    queue_clear(queue);
    TRY(run_parallel(self, site->op, queue_of(self, transfer, false), queue));
    return blob_copy(NULL, &(bool){true}, 1, out_host);
}

static shoal_status_t prepare_entry(check_trial_t *self, const char *name, program_entry_t *out_entry) {
    ir_module_t *module = out_entry->module = ir_module_clone(self->source);
    VEC_EACH (function, &module->functions)
        site_protect(module, (*function)->body);
    TRY(ir_normalize(module, &(ir_normalize_options_t){.entry = name}));
    out_entry->function = ir_module_find(module, "main");
    return site_rewrite(module, out_entry->function->body, &self->sites);
}

static shoal_status_t load_grid(check_trial_t *self, executor_program_t **out_program) {
    size_t positions = self->replicas * self->cores;
    program_entry_t *entries = ARENA_ARRAY(&self->arena, program_entry_t, positions);
    VEC(size_t) distinct = {0};
    shoal_status_t status = NULL;
    for (size_t position = 0; position < positions && !status; position++) {
        VEC_EACH (other, &distinct)
            if (strcmp(self->names[*other], self->names[position]) == 0)
                entries[position] = entries[*other];
        if (!entries[position].module) {
            VEC_PUSH(&distinct, position);
            status = prepare_entry(self, self->names[position], &entries[position]);
        }
    }
    for (size_t i = 0; status && i < distinct.count; i++)
        ir_module_destroy(&entries[distinct.items[i]].module);
    VEC_FREE(&distinct);
    TRY(status);
    return program_load(self->devices.device, self->devices.host, self->replicas, self->cores, entries,
                        self->replicas * self->cores, NULL, out_program);
}

static shoal_status_t upload_argument(device_t *device, const ir_type_t *type, tensor_queue_t *arguments,
                                      blob_t **out_buffer) {
    shoal_shape_t shape = ir_type_shape(type);
    blob_t *host = NULL;
    TRY(queue_take(arguments, &shape, &host));
    shoal_status_t status = device->vtable->upload(device, &shape, host, out_buffer);
    blob_release(host);
    return status;
}

static shoal_status_t collect_results(device_t *device, const ir_function_t *function, blob_t **buffers,
                                      tensor_queue_t *out) {
    shoal_status_t status = NULL;
    for (size_t i = 0; i < function->result_count; i++) {
        tensor_t tensor = {ir_type_shape(function->result_types[i]), NULL};
        if (out && !status && tensor.shape.dtype != SHOAL_TOKEN &&
            !(status = device->vtable->download(device, buffers[i], &tensor.host)))
            VEC_PUSH(&out->tensors, tensor);
        blob_release(buffers[i]);
    }
    return status;
}

static shoal_status_t launch_grid(check_trial_t *self, executor_program_t *program, tensor_queue_t *arguments,
                                  tensor_queue_t *out_results) {
    size_t positions = self->replicas * self->cores;
    executor_fiber_t *fibers = ARENA_ARRAY(&self->arena, executor_fiber_t, positions);
    shoal_status_t status = NULL;
    for (size_t p = 0; p < positions; p++) {
        const routine_t *routine = program_routine_at(program, p);
        fibers[p] = (executor_fiber_t){p, ARENA_ARRAY(&self->arena, blob_t *, routine->argument_count),
                                       ARENA_ARRAY(&self->arena, blob_t *, routine->function->result_count)};
        for (size_t i = 0; i < routine->argument_count && !status; i++) {
            const ir_type_t *type = routine->function->body->arguments[i]->type;
            if (type->kind != IR_TYPE_TOKEN)
                status = status_context(upload_argument(self->devices.device, type, arguments, &fibers[p].arguments[i]),
                                        "argument %zu of @%s", i, self->names[p]);
        }
    }
    for (size_t p = 0; status && p < positions; p++)
        for (size_t i = 0; i < program_routine_at(program, p)->argument_count; i++)
            blob_release(fibers[p].arguments[i]);
    TRY(status);
    executor_launch_t launch = {.fibers = fibers, .fiber_count = positions, .host = {on_send, on_receive, self}};
    TRY(executor_run(program, &launch, NULL));
    for (size_t p = 0; p < positions; p++)
        status = status_join(status, collect_results(self->devices.device, program_routine_at(program, p)->function,
                                                     fibers[p].out_results, out_results));
    return status;
}

/* Both queues may be NULL. Leaves nothing of the trial to free. */
static shoal_status_t run_grid(check_trial_t *self, tensor_queue_t *arguments, tensor_queue_t *out_results) {
    executor_program_t *program = NULL;
    shoal_status_t status = load_grid(self, &program);
    if (!status)
        status = launch_grid(self, program, arguments, out_results);
    if (self->failure_count > MAX_SHOWN_FAILURES)
        text_printf(&self->failures, "\nand %zu more", self->failure_count - MAX_SHOWN_FAILURES);
    if (self->failure_count)
        status = status_join(status_errorf(SHOAL_FAILED_PRECONDITION, "%s", text_string(&self->failures)), status);
    executor_unload(&program);
    MAP_EACH (entry, &self->queues)
        queue_clear(entry->value);
    map_free(&self->queues);
    VEC_FREE(&self->sites);
    text_free(&self->failures);
    arena_clear(&self->arena);
    return status;
}

shoal_status_t trial_run(trial_devices_t devices, const ir_module_t *source, const char *function) {
    return run_alone(devices, source, 0, function, NULL);
}
