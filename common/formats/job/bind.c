#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/formats/job/load.h"
#include "common/formats/job/value.h"
#include "common/stablehlo/lower/normalize.h"
#include "common/stablehlo/read/read.h"

typedef VEC(const ir_type_t *) slot_types_t;

typedef struct {
    job_t *job;
    bool without_data;
    ir_module_t **modules; /* one for each program */
    map_t variables;       /* by name */
    /* For one program at a time. */
    job_program_t *program;
    slot_types_t types;
    map_t names, datasets;
} binder_t;

static shoal_status_t read_program(job_t *job, job_program_t *program, ir_module_t **out_module) {
    blob_t *mapped = NULL, *content = NULL;
    const document_node_t *node = node_get(program->node, "program");
    TRY(node_locate(node, job_explain_path(job, file_read(program->path, MAX_PROGRAM_BYTES, &mapped))));
    /* A run may compile it again much later, and the file may have been edited by then. */
    shoal_status_t status = blob_copy(NULL, mapped->data, mapped->size, &content);
    blob_release(mapped);
    TRY(status);
    VEC_PUSH(&job->blobs, content);
    program->bytes = (wire_BYTES){content->data, content->size};
    TRY(ir_read(program->path, content->data, content->size, out_module));
    if (!ir_module_find(*out_module, "main"))
        return node_error(node, "name its entry @main", "%s has no function @main", program->path);
    return NULL;
}

static int64_t cores_of(const ir_module_t *module) {
    int64_t cores = ir_dict_int(module->attrs, "mhlo.num_partitions", 1);
    for (size_t m = 0; m < module->meshes.count; m++) {
        const ir_attr_t *axes = ir_dict_get(module->meshes.items[m].value->fields, "axes");
        int64_t size = 1;
        for (size_t i = 0; axes && i < axes->count && size <= MAX_LOGICAL_DEVICES; i++)
            size *= MAX(1, MIN(ir_dict_int(axes->items[i]->fields, "size", 1), INT32_MAX));
        cores = MAX(cores, size);
    }
    return cores;
}

static void count_devices(binder_t *self) {
    job_t *job = self->job;
    int64_t replicas = 1, cores = 1;
    for (size_t i = 0; i < job->programs.count; i++) {
        replicas = MAX(replicas, ir_dict_int(self->modules[i]->attrs, "mhlo.num_replicas", 1));
        cores = MAX(cores, cores_of(self->modules[i]));
    }
    job->replicas = job->replicas ? job->replicas : MIN(replicas, INT32_MAX);
    job->cores = job->cores ? job->cores : MIN(cores, INT32_MAX);
}

static void flatten(const ir_type_t *type, slot_types_t *types) {
    if (type->kind != IR_TYPE_TUPLE && types->count <= MAX_JOB_ITEMS)
        VEC_PUSH(types, type);
    for (size_t i = 0; i < type->member_count && types->count <= MAX_JOB_ITEMS; i++)
        flatten(type->members[i], types);
}

/* Gives the slot its type's shape, with the bounds for sizes and -1 where a size is open. Returns the bounded ones. */
static uint32_t take_type(job_slot_t *slot, const ir_type_t *type) {
    uint32_t bounded_mask = 0;
    slot->shape = shape_make(type->dtype, type->rank, type->dims);
    for (int d = 0; d < type->rank; d++) {
        if (type->dims[d] == IR_DYNAMIC && type->bounds && type->bounds[d] != IR_DYNAMIC) {
            slot->shape.dims[d] = type->bounds[d];
            bounded_mask |= 1U << d;
        }
        slot->refined |= slot->shape.dims[d] == IR_DYNAMIC;
    }
    slot->open_batch = type->rank && slot->shape.dims[0] == IR_DYNAMIC;
    slot->bounded_batch = bounded_mask & 1;
    return bounded_mask;
}

static shoal_status_t check_count(const binder_t *self, const char *key, const job_slots_t *slots) {
    if (slots->count == self->types.count)
        return NULL;
    text_t remedy = {0};
    text_puts(&remedy, self->types.count ? "list one for each, in order:" : "remove them");
    for (size_t i = 0; i < self->types.count && i < 12; i++)
        text_printf(&remedy, "%s %s", i ? "," : "", ir_type_label(self->types.items[i]).text);
    text_puts(&remedy, self->types.count > 12 ? ", ..." : "");
    const document_node_t *node = node_get(self->program->node, key);
    shoal_status_t status = node_error(node ? node : self->program->node, remedy.data, "`%s` lists %zu, but %s has %zu",
                                       key, slots->count, self->program->path, self->types.count);
    text_free(&remedy);
    return status;
}

static shoal_status_t apply_given_shape(job_slot_t *slot) {
    const document_node_t *node = node_get(slot->node, "shape");
    shoal_shape_t *shape = &slot->shape, declared = *shape;
    bool agrees = !node || (node->kind == NODE_LIST && (int)node->count == shape->rank);
    for (int d = 0; node && agrees && d < shape->rank; d++) {
        TRY(node_int(node->items[d], "a dimension", 0, MAX_TENSOR_BYTES, &shape->dims[d]));
        agrees = declared.dims[d] < 0 || declared.dims[d] == shape->dims[d];
    }
    if (slot->batch_rows && shape->rank && shape->dims[0] < 0)
        shape->dims[0] = slot->batch_rows;
    if (!agrees || (slot->batch_rows && slot->batch_rows != (shape->rank ? shape->dims[0] : 1)))
        return slot_error(slot, "`shape` and `batch` size only what the program leaves open", "the program takes %s",
                          shape_label(&declared).text);
    return NULL;
}

static bool is_open(const shoal_shape_t *shape) {
    for (int d = 0; d < shape->rank; d++)
        if (shape->dims[d] < 0)
            return true;
    return false;
}

static shoal_status_t bind_value(binder_t *self, job_slot_t *slot, uint32_t bounded_mask) {
    if (!slot->value || (self->without_data && slot->kind != JOB_CONSTANT && !is_open(&slot->shape)))
        return NULL;
    TRY(value_open(self->job, slot));
    return value_bind(self->job, slot, bounded_mask);
}

static shoal_status_t bind_rows(binder_t *self, job_slot_t *slot, uint32_t bounded_mask) {
    job_dataset_t *dataset = map_get(&self->datasets, job_name_key(slot->dataset_name));
    if (dataset && slot->shape.rank && slot->shape.dims[0] < 0)
        slot->shape.dims[0] = dataset->batch_rows;
    int64_t batch_rows = slot->shape.rank ? slot->shape.dims[0] : 1;
    if (batch_rows <= 0 || batch_rows > INT32_MAX)
        return slot_error(slot, "if the program leaves it open, add `batch: N`: the rows for one replica at each step",
                          "the first dimension of %s gives no usable batch size", shape_label(&slot->shape).text);
    TRY(bind_value(self, slot, bounded_mask));
    int64_t rows = slot->value->rows_before ? slot->value->rows_before[slot->value->view_count] : 0;
    if (!dataset) {
        dataset = ARENA_NEW(&self->job->arena, job_dataset_t);
        *dataset = (job_dataset_t){slot->dataset_name, rows, batch_rows, .first = slot, .all_bounded = true};
        map_put(&self->datasets, job_name_key(dataset->name), dataset);
    }
    const char *remedy = "rows are drawn together; if these are not related, give one of them `dataset: NAME`";
    if (!self->without_data && rows != dataset->rows)
        return slot_error(slot, remedy, "it has %" PRId64 " rows, but \"%s\" has %" PRId64, rows, dataset->first->name,
                          dataset->rows);
    if (batch_rows != dataset->batch_rows || slot->per_step != dataset->first->per_step)
        return slot_error(slot, remedy, "it takes %" PRId64 " rows a step, but \"%s\" takes %" PRId64,
                          batch_rows * slot->per_step, dataset->first->name,
                          dataset->batch_rows * dataset->first->per_step);
    dataset->all_bounded &= slot->bounded_batch || slot->open_batch;
    slot->dataset = dataset;
    self->program->dataset = self->program->dataset ? self->program->dataset : dataset;
    return NULL;
}

static shoal_status_t bind_variable(binder_t *self, job_slot_t *slot, uint32_t bounded_mask) {
    job_variable_t *variable = map_get(&self->variables, job_name_key(slot->name));
    if (bounded_mask)
        return slot_error(slot, "give it a fixed shape in the program", "a variable cannot have a bounded dimension");
    for (int d = 0; variable && variable->shape.rank == slot->shape.rank && d < slot->shape.rank; d++)
        if (slot->shape.dims[d] < 0)
            slot->shape.dims[d] = variable->shape.dims[d];
    if (slot->kind == JOB_DISTRIBUTED && slot->shape.rank == SHOAL_MAX_RANK)
        return slot_error(slot, "merge two of its dimensions",
                          "with one for the replicas, its rank is past the limit of %d", SHOAL_MAX_RANK);
    TRY(bind_value(self, slot, 0));
    if (!variable) {
        variable = ARENA_NEW(&self->job->arena, job_variable_t);
        *variable = (job_variable_t){slot->name, slot->kind == JOB_DISTRIBUTED, slot->shape, .first = slot};
        map_put(&self->variables, job_name_key(slot->name), variable);
        VEC_PUSH(&self->job->variables, variable);
    }
    int line = variable->first->node->line;
    if (slot->kind != variable->first->kind)
        return slot_error(slot, "give it one kind in all programs", "it has another kind on line %d", line);
    if (!shape_equal(&slot->shape, &variable->shape))
        return slot_error(slot, "programs that share a variable must agree on its type",
                          "it is %s here, but %s on line %d", shape_label(&slot->shape).text,
                          shape_label(&variable->shape).text, line);
    /* Programs may share one entry through an alias. */
    const job_value_t *earlier = variable->value;
    if (slot->value && earlier && (slot->value->from != earlier->from || slot->value->literal != earlier->literal))
        return slot_error(slot, "give a variable's first value once", "it already has a first value");
    variable->value = slot->value ? slot->value : variable->value;
    variable->from_replica_0 |= slot->from_replica_0;
    slot->variable = variable;
    return NULL;
}

static shoal_status_t bind_row_marker(binder_t *self, job_slot_t *slot) {
    job_dataset_t *dataset = map_get(&self->datasets, job_name_key(slot->dataset_name));
    if (!dataset)
        return slot_error(slot, "add an argument of kind per_replica, with the same `dataset` if any",
                          "there are no rows for it to describe");
    shoal_shape_t *shape = &slot->shape;
    if (shape->rank && shape->dims[0] < 0)
        shape->dims[0] = dataset->batch_rows;
    if (slot->kind == JOB_MASK && (shape->rank ? shape->dims[0] : 1) != dataset->batch_rows)
        return slot_error(slot, "a mask's first dimension is the batch's",
                          "the program takes %s, but a batch has %" PRId64 " rows", shape_label(shape).text,
                          dataset->batch_rows);
    double element[2];
    uint64_t largest = slot->kind == JOB_COUNT ? dataset->batch_rows : 1;
    if ((slot->kind == JOB_COUNT && shape_elements(shape) != 1) ||
        !tensor_store_integer(shape->dtype, element, 0, false, largest))
        return slot_error(slot, "a count is one number, and a mask is ones and zeros", "%s cannot hold it",
                          shape_label(shape).text);
    dataset->marks_padding = true;
    slot->dataset = dataset;
    return NULL;
}

static shoal_status_t claim_name(binder_t *self, const job_slot_t *slot, const char *name, const char *problem) {
    const job_slot_t *earlier = map_put(&self->names, job_name_key(name), (void *)slot);
    return earlier ? slot_error(slot, "change one of them", "%s on line %d too", problem, earlier->node->line) : NULL;
}

static shoal_status_t bind_argument(binder_t *self, job_slot_t *slot, const ir_type_t *type) {
    uint32_t bounded_mask = take_type(slot, type);
    TRY(claim_name(self, slot, slot->name, "that name is given"));
    TRY(apply_given_shape(slot));
    if (slot->kind == JOB_PER_REPLICA)
        return bind_rows(self, slot, bounded_mask);
    if (slot->kind == JOB_VARIABLE || slot->kind == JOB_DISTRIBUTED)
        return bind_variable(self, slot, bounded_mask);
    return bind_value(self, slot, slot->kind == JOB_CONSTANT ? 0 : bounded_mask);
}

static bool pads(const binder_t *self, const job_dataset_t *dataset) {
    if (self->program->role == JOB_ROLE_EVALUATE)
        return dataset->rows % (dataset->batch_rows * self->job->replicas) != 0;
    return self->job->remainder == JOB_PAD;
}

/* Where nothing else tells a shape-polymorphic program its real rows, the batch size is a bound. */
static const uint32_t *bound_open_batches(binder_t *self) {
    job_slots_t *args = &self->program->args;
    uint32_t *masks = ARENA_ARRAY(&self->job->arena, uint32_t, args->count);
    for (size_t i = 0; i < args->count; i++) {
        job_slot_t *slot = &args->items[i];
        masks[i] = slot->open_batch && slot->dataset && !slot->dataset->marks_padding && pads(self, slot->dataset);
        slot->bounded_batch |= masks[i];
    }
    return masks;
}

static shoal_status_t bind_arguments(binder_t *self, ir_module_t *module) {
    const ir_region_t *body = ir_module_find(module, "main")->body;
    job_slots_t *args = &self->program->args;
    self->types.count = 0;
    for (size_t i = 0; i < body->argument_count; i++)
        flatten(body->arguments[i]->type, &self->types);
    TRY(check_count(self, "args", args));
    TRY(job_check_names(self->program, module));
    for (size_t i = 0; i < args->count; i++)
        TRY(bind_argument(self, &args->items[i], self->types.items[i]));
    shoal_shape_t *shapes = ARENA_ARRAY(&self->job->arena, shoal_shape_t, args->count);
    bool refined = false;
    for (size_t i = 0; i < args->count; i++) {
        job_slot_t *slot = &args->items[i];
        if (slot->kind == JOB_MASK || slot->kind == JOB_COUNT)
            TRY(bind_row_marker(self, slot));
        if (is_open(&slot->shape))
            return slot_error(slot, "give its sizes with `shape: [..]`", "the program leaves %s open",
                              shape_label(&slot->shape).text);
        TRY(slot_locate(slot, shape_check(&slot->shape)));
        shapes[i] = slot->refined ? slot->shape : shapes[i];
        refined |= slot->refined;
    }
    return ir_normalize(module, &(ir_normalize_options_t){NULL, refined ? shapes : NULL, refined ? args->count : 0,
                                                          bound_open_batches(self)});
}

static const ir_op_t *find_op(const ir_region_t *region, ir_op_kind_t kind) {
    IR_EACH_OP (op, region) {
        const ir_op_t *found = op->kind == kind ? op : NULL;
        for (size_t i = 0; !found && i < op->region_count; i++)
            found = find_op(op->regions[i], kind);
        if (found)
            return found;
    }
    return NULL;
}

/* The job lists the tensors of one infeed and one outfeed; the program may run each many times. */
static shoal_status_t bind_feeds(binder_t *self, const ir_function_t *main) {
    job_program_t *program = self->program;
    const ir_op_t *infeed = find_op(main->body, OP_INFEED), *outfeed = find_op(main->body, OP_OUTFEED);
    self->types.count = 0;
    for (size_t i = 0; infeed && i + 1 < infeed->result_count; i++)
        flatten(infeed->results[i]->type, &self->types);
    TRY(check_count(self, "infeed", &program->infeed));
    for (size_t i = 0; i < program->infeed.count; i++)
        TRY(bind_rows(self, &program->infeed.items[i], take_type(&program->infeed.items[i], self->types.items[i])));
    self->types.count = 0;
    for (size_t i = 0; outfeed && i + 1 < outfeed->operand_count; i++)
        flatten(outfeed->operands[i]->type, &self->types);
    return check_count(self, "outfeed", &program->outfeed);
}

static shoal_status_t check_remainder(const binder_t *self, const job_dataset_t *dataset) {
    const job_t *job = self->job;
    int64_t full = dataset->batch_rows * job->replicas;
    bool evaluates = self->program->role == JOB_ROLE_EVALUATE;
    if (pads(self, dataset) && !dataset->all_bounded && !dataset->marks_padding)
        return slot_error(dataset->first,
                          "bound the batch dimension or leave it open, or give the program an argument of `kind: mask` "
                          "or `kind: count`",
                          "%s pads the last batch, but %s cannot tell the padding from real rows",
                          evaluates ? "an evaluation" : "`remainder: pad`", self->program->path);
    if (!evaluates && job->remainder == JOB_DROP && dataset->rows < full && !self->without_data)
        return slot_error(dataset->first, "use `remainder: pad` or `wrap`, or a smaller batch",
                          "`remainder: drop` leaves nothing of %" PRId64 " rows, since a step takes %" PRId64,
                          dataset->rows, full);
    if (evaluates && dataset != self->program->dataset)
        return slot_error(dataset->first, "remove `dataset`", "an evaluation goes through one data set");
    return NULL;
}

static shoal_status_t bind_program(binder_t *self, ir_module_t *module) {
    job_slots_t *results = &self->program->results;
    TRY(bind_arguments(self, module));
    const ir_function_t *main = ir_module_find(module, "main");
    TRY(bind_feeds(self, main));
    MAP_EACH (entry, &self->datasets)
        TRY(check_remainder(self, entry->value));
    self->types.count = 0;
    for (size_t i = 0; i < main->result_count; i++)
        flatten(main->result_types[i], &self->types);
    TRY(check_count(self, "results", results));
    for (size_t i = 0; i < results->count; i++)
        take_type(&results->items[i], self->types.items[i]);
    return NULL;
}

static shoal_status_t bind_update(binder_t *self, job_slot_t *slot) {
    job_t *job = self->job;
    slot->variable = map_get(&self->variables, job_name_key(slot->updates));
    if (!slot->variable) {
        const char **names = ARENA_ARRAY(&job->arena, const char *, job->variables.count);
        for (size_t i = 0; i < job->variables.count; i++)
            names[i] = job->variables.items[i]->name;
        return node_unknown(slot->node, "variable", slot->updates, names, job->variables.count);
    }
    TRY(claim_name(self, slot, slot->updates, "that variable is updated"));
    if (!shape_equal(&slot->shape, &slot->variable->shape))
        return slot_error(slot, "is the order of `results` the program's?",
                          "the program returns %s, but the variable is %s", shape_label(&slot->shape).text,
                          shape_label(&slot->variable->shape).text);
    slot->variable->set_by_init |= self->program->role == JOB_ROLE_INIT;
    return NULL;
}

static shoal_status_t bind_updates(binder_t *self) {
    VEC_EACH (program, &self->job->programs) {
        self->program = *program;
        map_free(&self->names);
        VEC_EACH (slot, &self->program->results)
            TRY(slot->updates ? bind_update(self, slot) : NULL);
    }
    VEC_EACH (program, &self->job->programs) {
        VEC_EACH (slot, &(*program)->args)
            if (slot->variable && !slot->variable->value &&
                (!slot->variable->set_by_init || *program == self->job->init))
                return slot_error(slot, "add `from: FILE` or `value: NUMBER`, or let an `init` program update it first",
                                  "the variable has no first value");
    }
    return NULL;
}

static shoal_status_t check_reported(binder_t *self, const job_slots_t *slots) {
    VEC_EACH (slot, slots) {
        bool reserved =
            slot->name && (strcmp(slot->name, "step") == 0 || (slot->reduce && strcmp(slot->name, "rows") == 0));
        if (reserved)
            return slot_error(slot, "choose another", "every line of results already has that name");
        if (slot->name && self->program->role == JOB_ROLE_INIT)
            return slot_error(slot, "write `updates: VARIABLE`, or {} to drop it",
                              "what `init` returns is not reported");
        if (slot->reduce && dtype_is_complex(slot->shape.dtype))
            return slot_error(slot, "return its two parts", "an evaluation's results must be real");
        TRY(slot->name ? claim_name(self, slot, slot->name, "that name is given") : NULL);
    }
    return NULL;
}

static shoal_status_t count_steps(job_t *job, const document_node_t *root) {
    VEC_EACH (program, &job->programs) {
        const job_dataset_t *dataset = (*program)->dataset;
        if ((*program)->role != JOB_ROLE_STEP || !dataset)
            continue;
        order_t order = order_of(job, *program, dataset);
        int64_t per_step = dataset->first->per_step,
                launches = (order_batches(&order, job->epochs) + per_step - 1) / per_step;
        if (launches > MAX_JOB_STEPS / (*program)->every)
            return node_error(node_get(root, "epochs"), "use fewer", "these epochs are past the limit of %lld steps",
                              MAX_JOB_STEPS);
        job->steps = launches * (*program)->every;
        return NULL;
    }
    return node_error(node_get(root, "epochs"), "use `steps`", "epochs need an argument of kind per_replica");
}

static shoal_status_t bind(binder_t *self, const document_node_t *root) {
    job_t *job = self->job;
    for (size_t i = 0; i < job->programs.count; i++)
        TRY(read_program(job, job->programs.items[i], &self->modules[i]));
    count_devices(self);
    TRY(job_place(job, root));
    for (size_t i = 0; i < job->programs.count; i++) {
        self->program = job->programs.items[i];
        map_free(&self->names);
        map_free(&self->datasets);
        TRY(bind_program(self, self->modules[i]));
        if (self->program->role != JOB_ROLE_EVALUATE) /* which is the last */
            job->training_file_count = job->files.count;
    }
    TRY(bind_updates(self));
    map_free(&self->names);
    VEC_EACH (program, &job->programs) {
        self->program = *program;
        if (self->program->role != JOB_ROLE_STEP) /* a step's programs share one line of results */
            map_free(&self->names);
        TRY(check_reported(self, &self->program->results));
        TRY(check_reported(self, &self->program->outfeed));
    }
    return job->epochs > 0 ? count_steps(job, root) : NULL;
}

shoal_status_t job_bind(job_t *job, const document_node_t *root, bool without_data) {
    binder_t self = {.job = job, .without_data = without_data};
    self.modules = ARENA_ARRAY(&job->arena, ir_module_t *, job->programs.count);
    shoal_status_t status = bind(&self, root);
    for (size_t i = 0; i < job->programs.count; i++)
        ir_module_destroy(&self.modules[i]);
    map_free(&self.variables);
    map_free(&self.names);
    map_free(&self.datasets);
    VEC_FREE(&self.types);
    return status;
}
