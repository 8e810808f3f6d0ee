#include "client/cli/run/stage.h"

#include <inttypes.h>

#include "client/cli/run/json.h"
#include "client/cli/run/recorder.h"
#include "common/formats/job/value.h"
#include "common/tensor/layout.h"

static shoal_status_t convert_slots(arena_t *arena, const msg_slot_options_t *messages, size_t count,
                                    const shoal_slot_options_t **out_slots) {
    shoal_slot_options_t *slots = ARENA_ARRAY(arena, shoal_slot_options_t, count);
    *out_slots = slots;
    for (size_t i = 0; i < count; i++) {
        const msg_slot_options_t *message = &messages[i];
        slots[i] = (shoal_slot_options_t){.struct_size = sizeof *slots,
                                          .name = *message->name ? message->name : NULL,
                                          .kind = (shoal_kind_t)message->kind,
                                          .sharding = *message->sharding ? message->sharding : NULL,
                                          .constant = message->constant.data,
                                          .updates = message->updates,
                                          .mirrored = message->mirrored,
                                          .may_diverge = message->may_diverge,
                                          .fast_memory = message->fast_memory,
                                          .bounded_mask = (uint32_t)message->bounded_mask};
        if (message->shape.dtype)
            TRY(shape_from_message(&message->shape, &slots[i].shape));
        if (message->layout.tile_at.count) {
            shoal_layout_t *layout = ARENA_NEW(arena, shoal_layout_t);
            TRY(layout_from_message(&message->layout, slots[i].shape.rank, layout));
            slots[i].layout = layout;
        }
    }
    return NULL;
}

shoal_status_t stage_compile(stage_t *self, job_t *job, const job_program_t *program, shoal_job_t *cluster,
                             data_checksums_t *checksums) {
    *self = (stage_t){job, program, cluster, checksums,
                      .resident = ARENA_ARRAY(&job->arena, shoal_buffer_t *, program->args.count)};
    msg_source_t source;
    TRY(job_source(job, program, &source));
    int *assignment = ARENA_ARRAY(&job->arena, int, source.assignment.count);
    for (size_t i = 0; i < source.assignment.count; i++)
        assignment[i] = (int)source.assignment.items[i];
    shoal_compile_options_t options = {.struct_size = sizeof options,
                                       .name = source.name,
                                       .program = source.program.data,
                                       .program_size = source.program.size,
                                       .replicas = (int)source.replicas,
                                       .cores = (int)source.cores,
                                       .assignment = source.assignment.count ? assignment : NULL,
                                       .argument_count = source.arguments.count,
                                       .result_count = source.results.count,
                                       .options = source.options.items};
    TRY(convert_slots(&job->arena, source.arguments.items, source.arguments.count, &options.arguments));
    TRY(convert_slots(&job->arena, source.results.items, source.results.count, &options.results));
    TRY(job_locate(program, shoal_compile(cluster, &options, &self->program)));
    for (size_t i = 0; i < options.argument_count + options.result_count; i++) {
        const shoal_slot_t *slot = i < options.argument_count
                                       ? shoal_program_argument(self->program, i)
                                       : shoal_program_result(self->program, i - options.argument_count);
        if (slot->term_at)
            return job_locate(
                program,
                status_errorf(SHOAL_INVALID_ARGUMENT,
                              "\"%s\" is unreduced, and a job holds only whole values; reduce it in the program",
                              label_printable(slot->name).text));
        if (slot->diverges)
            TRY(job_check_divergent(job, program, i - options.argument_count));
        msg_layout_t layout = layout_to_message(&slot->layout, slot->shape.rank);
        job_adopt_layout(job, program, i, &layout);
    }
    return NULL;
}

void stage_free(stage_t *self) {
    for (size_t i = 0; self->source && i < self->source->args.count; i++)
        shoal_buffer_release(self->resident[i]);
    shoal_program_release(self->program);
    *self = (stage_t){0};
}

static void write_row_marker(const job_slot_t *slot, int64_t real_rows, void *out_data) {
    int64_t elements = shape_elements(&slot->shape), ones = elements / slot->dataset->batch_rows * real_rows;
    for (int64_t i = 0; i < elements; i++)
        tensor_store_integer(slot->shape.dtype, out_data, i, false, slot->kind == JOB_COUNT ? real_rows : i < ones);
}

/* Fills one replica's tensor, whose shape may shrink to the real rows. */
static shoal_status_t write_value(const stage_t *self, const job_slot_t *slot, int64_t batch, int64_t replica,
                                  shoal_shape_t *shape, void *out_data) {
    if (!slot->dataset)
        return value_read(slot->variable ? slot->variable->value : slot->value, replica, out_data);
    order_t order = order_of(self->job, self->source, slot->dataset);
    int64_t real_rows = order_real_rows(&order, batch, replica);
    if (slot->bounded_batch && slot->kind != JOB_COUNT)
        shape->dims[0] = real_rows;
    if (slot->value)
        return value_read_batch(slot->value, &order, batch, replica, out_data);
    write_row_marker(slot, real_rows, out_data);
    return NULL;
}

static shoal_status_t put_argument(const stage_t *self, size_t index, int64_t batch, shoal_buffer_t **out_buffer) {
    const job_slot_t *slot = &self->source->args.items[index];
    const shoal_shape_t *shape = slot->value ? &slot->value->shape : &slot->shape;
    size_t count = slot->dataset || slot->kind == JOB_DISTRIBUTED ? self->job->replicas : 1;
    size_t size = shoal_shape_size(shape);
    blob_t *bytes = NULL;
    TRY(blob_new(NULL, count * size, &bytes));
    shoal_tensor_t *values = NEW_ARRAY(shoal_tensor_t, count);
    shoal_status_t status = NULL;
    for (size_t replica = 0; replica < count && !status; replica++) {
        char *data = (char *)bytes->data + replica * size;
        values[replica] = (shoal_tensor_t){*shape, data};
        status = write_value(self, slot, batch, (int64_t)replica, &values[replica].shape, data);
    }
    if (slot->value)
        status = status_join(data_checksums_verify(self->checksums), status);
    if (!status)
        status = shoal_put_argument(self->program, index, values, count, out_buffer);
    free(values);
    blob_release(bytes);
    return status;
}

shoal_status_t stage_set_variables(stage_t *self) {
    for (size_t i = 0; i < self->source->args.count; i++) {
        const job_slot_t *slot = &self->source->args.items[i];
        if (!slot->variable || slot->variable->first != slot || !slot->variable->value)
            continue;
        shoal_buffer_t *buffer = NULL;
        shoal_status_t status = put_argument(self, i, 0, &buffer);
        if (!status)
            status = shoal_variable_set(self->cluster, slot->name, buffer);
        shoal_buffer_release(buffer);
        TRY(status_context(status, "variable \"%s\"", slot->name));
    }
    return NULL;
}

/* A mask or a count is the same for every full batch. */
static bool is_resident(const stage_t *self, const job_slot_t *slot, int64_t batch) {
    if (!slot->dataset || slot->value)
        return slot->kind == JOB_BROADCAST;
    order_t order = order_of(self->job, self->source, slot->dataset);
    return order_real_rows(&order, batch, order.replicas - 1) == order.batch_rows;
}

/* The caller releases each argument's buffer. */
static shoal_status_t gather_arguments(stage_t *self, launch_t *launch, shoal_argument_t *arguments) {
    int64_t batch = launch->number;
    for (size_t i = 0; i < self->source->args.count; i++) {
        const job_slot_t *slot = &self->source->args.items[i];
        if (slot->variable) {
            arguments[i].variable = slot->name;
        } else if (is_resident(self, slot, batch)) {
            if (!self->resident[i])
                TRY(put_argument(self, i, batch, &self->resident[i]));
            arguments[i].buffer = shoal_buffer_retain(self->resident[i]);
        } else if (slot->dataset) {
            TRY(put_argument(self, i, batch, &arguments[i].buffer));
            launch->batch_bytes += self->job->replicas * shoal_shape_size(&slot->shape);
        }
    }
    return NULL;
}

static shoal_status_t refuse_channel(const shoal_transfer_t *transfer) {
    return status_hint(
        status_errorf(SHOAL_INVALID_ARGUMENT, "the program uses host channel %" PRId64, transfer->channel),
        "a job file serves only the infeed and the outfeed; callbacks need `shoal exec` or libshoal");
}

static shoal_status_t serve_infeed(void *context, const shoal_transfer_t *transfer) {
    launch_t *self = context;
    const stage_t *stage = self->stage;
    const job_slots_t *slots = &stage->source->infeed;
    if (transfer->channel != SHOAL_INFEED_CHANNEL || !slots->count)
        return refuse_channel(transfer);
    size_t ordinal = transfer->occurrence;
    const job_slot_t *slot = &slots->items[ordinal % slots->count];
    int64_t occurrence = (int64_t)(ordinal / slots->count);
    if (!shape_equal(&transfer->shape, &slot->value->shape))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "infeed \"%s\" has %s, but the program asks for %s", slot->name,
                             shape_label(&slot->value->shape).text, shape_label(&transfer->shape).text);
    if (occurrence >= slot->per_step)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "the program reads infeed \"%s\" more than %" PRId64 " times a step",
                                         slot->name, slot->per_step),
                           "raise its `per_step`");
    order_t order = order_of(stage->job, stage->source, slot->dataset);
    shoal_status_t status = value_read_batch(slot->value, &order, self->number * slot->per_step + occurrence,
                                             transfer->position / stage->job->cores, transfer->data);
    return status_join(data_checksums_verify(stage->checksums), status);
}

static shoal_status_t take_outfeed(void *context, const shoal_transfer_t *transfer) {
    launch_t *self = context;
    size_t count = self->stage->source->outfeed.count;
    if (transfer->channel != SHOAL_OUTFEED_CHANNEL || !count)
        return refuse_channel(transfer);
    outfeed_t *sent = &self->outfeed[transfer->position];
    if (transfer->occurrence > sent->count)
        return status_errorf(SHOAL_INTERNAL, "a tensor of the outfeed came out of turn");
    if (transfer->occurrence == sent->count) /* else it is a correction */
        VEC_PUSH(sent, (text_t){0});
    text_free(&sent->items[transfer->occurrence]);
    json_append_tensor(&sent->items[transfer->occurrence], &transfer->shape, transfer->data);
    return NULL;
}

static shoal_status_t read_result(launch_t *self, const job_slot_t *slot, shoal_buffer_t *buffer) {
    size_t replicas = self->stage->job->replicas, size = replicas * shoal_shape_size(&slot->shape);
    VEC_PUSH(&self->readings, (reading_t){slot, .shapes = NEW_ARRAY(shoal_shape_t, replicas)});
    reading_t *reading = &self->readings.items[self->readings.count - 1];
    self->reading_bytes += size;
    TRY(blob_new(NULL, size, &reading->data));
    return shoal_read_replicas(buffer, 0, replicas, reading->data->data, size, reading->shapes, &reading->event);
}

static shoal_status_t route_results(launch_t *self, shoal_buffer_t **results) {
    const stage_t *stage = self->stage;
    const job_slots_t *slots = &stage->source->results;
    for (size_t i = 0; i < slots->count; i++) {
        const job_slot_t *slot = &slots->items[i];
        if (slot->variable && results[i])
            TRY(shoal_variable_set(stage->cluster, slot->updates, results[i]));
        if (slot->name && !results[i])
            TRY(shoal_variable_get(stage->cluster, slot->updates, &results[i]));
        if (slot->name)
            TRY(read_result(self, slot, results[i]));
    }
    return NULL;
}

shoal_status_t stage_launch(stage_t *self, int64_t step, int64_t number, bool scans, launch_t **out_launch) {
    const job_program_t *source = self->source;
    size_t positions = self->job->replicas * self->job->cores;
    launch_t *launch = *out_launch = NEW(launch_t);
    *launch = (launch_t){self, step, number, .outfeed = source->outfeed.count ? NEW_ARRAY(outfeed_t, positions) : NULL};
    shoal_argument_t *arguments = NEW_ARRAY(shoal_argument_t, source->args.count);
    shoal_launch_t request = {.struct_size = sizeof request,
                              .arguments = arguments,
                              .argument_count = source->args.count,
                              .out_results = NEW_ARRAY(shoal_buffer_t *, source->results.count),
                              .result_count = source->results.count,
                              .step = (uint64_t)step,
                              .on_send = take_outfeed,
                              .on_receive = serve_infeed,
                              .context = launch,
                              .record = recorder_wants(self->job, source, step),
                              .scan = scans};
    shoal_status_t status = gather_arguments(self, launch, arguments);
    if (!status)
        status = shoal_execute(self->program, &request, &launch->event);
    if (!status)
        status = route_results(launch, request.out_results);
    for (size_t i = 0; i < request.argument_count; i++)
        shoal_buffer_release(arguments[i].buffer);
    for (size_t i = 0; i < request.result_count; i++)
        shoal_buffer_release(request.out_results[i]);
    free(arguments);
    free(request.out_results);
    return status;
}

shoal_status_t launch_wait(launch_t *self) {
    TRY(shoal_event_wait(self->event));
    VEC_EACH (reading, &self->readings)
        TRY(shoal_event_wait(reading->event));
    return NULL;
}

shoal_status_t launch_verify(launch_t *self, shoal_verdict_t *out_verdict) {
    *out_verdict = SHOAL_VERIFIED;
    for (size_t i = 0; i <= self->readings.count && *out_verdict != SHOAL_UNVERIFIED; i++) {
        TRY(shoal_event_verify(i ? self->readings.items[i - 1].event : self->event, out_verdict));
        self->is_corrected |= *out_verdict == SHOAL_CORRECTED;
    }
    if (*out_verdict != SHOAL_UNVERIFIED && self->is_corrected)
        *out_verdict = SHOAL_CORRECTED;
    return NULL;
}

void launch_append_json(const launch_t *self, text_t *line) {
    const job_t *job = self->stage->job;
    VEC_EACH (reading, &self->readings) {
        json_append_key(line, reading->slot->name);
        for (int64_t replica = 0; replica < job->replicas; replica++) {
            text_puts(line, replica ? ", " : "[");
            json_append_tensor(line, &reading->shapes[replica], reading_data(reading, replica));
        }
        text_puts(line, "]");
    }
    const job_slots_t *slots = &self->stage->source->outfeed;
    for (size_t i = 0; i < slots->count; i++) {
        json_append_key(line, slots->items[i].name);
        for (int64_t replica = 0; replica < job->replicas; replica++) {
            int64_t position = replica * job->cores; /* the first of its cores that sent anything */
            while (!self->outfeed[position].count && (position + 1) % job->cores)
                position++;
            text_puts(line, replica ? ", [" : "[[");
            for (size_t k = i; k < self->outfeed[position].count; k += slots->count)
                text_printf(line, "%s%s", k > i ? ", " : "", text_string(&self->outfeed[position].items[k]));
            text_puts(line, "]");
        }
        text_puts(line, "]");
    }
}

void launch_destroy(launch_t **self) {
    launch_t *launch = *self;
    const job_t *job = launch->stage->job;
    shoal_event_release(launch->event);
    VEC_EACH (reading, &launch->readings) {
        shoal_event_release(reading->event);
        blob_release(reading->data);
        free(reading->shapes);
    }
    for (int64_t position = 0; launch->outfeed && position < job->replicas * job->cores; position++) {
        VEC_EACH (item, &launch->outfeed[position])
            text_free(item);
        VEC_FREE(&launch->outfeed[position]);
    }
    VEC_FREE(&launch->readings);
    free(launch->outfeed);
    free(launch);
    *self = NULL;
}
