#include "coordinator/tools/plan/report.h"

#include "common/base/json_text.h"
#include "common/stablehlo/ir/groups.h"
#include "common/stablehlo/lower/passes.h"
#include "common/stablehlo/read/read.h"
#include "common/tensor/layout.h"
#include "coordinator/rewrite/cost.h"
#include "coordinator/rewrite/ops.h"
#include "coordinator/rewrite/topology.h"

typedef struct {
    const msg_signature_t *signature;
    ir_module_t *module;
    json_t *collectives;
    int core; /* -1: every core runs this function */
    uint64_t host_ops;
} plan_survey_t;

static json_t *count_value(uint64_t count) {
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static json_t *list_value(const int64_t *items, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(items[i]));
    return list;
}

static json_t *lines_value(wire_STRS lines) {
    json_t *list = json_array();
    for (size_t i = 0; i < lines.count; i++)
        json_array_append_new(list, json_text(lines.items[i]));
    return list;
}

shoal_status_t report_new(const char *job, wire_INTS extents, const msg_signature_t *signature, json_t **out_report) {
    topology_t topology;
    TRY(topology_make(extents, signature->assignment.count, &topology));
    json_t *assignment = json_array();
    for (size_t at = 0; at < signature->assignment.count; at++) {
        int64_t device = signature->assignment.items[at], coordinates[TOPOLOGY_RANK];
        topology_coordinates(&topology, device, coordinates);
        json_array_append_new(assignment,
                              json_pack("{so so so so}", "replica", count_value(at / signature->cores), "core",
                                        count_value(at % signature->cores), "device", count_value(device),
                                        "coordinates", list_value(coordinates, TOPOLOGY_RANK)));
    }
    *out_report = json_pack("{so so so so so s[]}", "job", json_text(job), "topology",
                            list_value(topology.extents, TOPOLOGY_RANK), "replicas", count_value(signature->replicas),
                            "cores", count_value(signature->cores), "assignment", assignment, "programs");
    return NULL;
}

/* "replicated", "core 2", "tiled 2x1, 2 copies", and how the replicas differ, if they do. */
static json_t *describe_layout(const msg_signature_t *signature, const shoal_layout_t *layout, int rank) {
    size_t cores = signature->cores, holders = 0, last = 0;
    bool cut = false, first_only = false;
    for (size_t core = 0; core < cores; core++) {
        int64_t tile = layout->tile_at[core], next = signature->replicas > 1 ? layout->tile_at[cores + core] : tile;
        holders += tile >= 0;
        last = tile >= 0 ? core : last;
        cut |= next != tile && next >= 0;
        first_only |= next != tile && next < 0;
    }
    size_t tiles = layout_tile_count(layout, rank), copies = holders * (cut ? signature->replicas : 1) / tiles;
    text_t text = {0};
    for (int d = 0; tiles > 1 && d < rank; d++)
        text_printf(&text, "%s%lld", d ? "x" : "tiled ", (long long)layout->tiles[d]);
    if (cut)
        text_puts(&text, " across replicas");
    if (holders == 1 && cores > 1)
        text_printf(&text, "%score %zu", text.size ? ", " : "", last);
    else if (tiles == 1)
        text_puts(&text, cores == 1 && layout->per_replica ? "whole" : "replicated");
    else if (copies > 1)
        text_printf(&text, ", %zu copies", copies);
    if (first_only)
        text_puts(&text, ", from replica 0");
    json_t *value = json_string(text_string(&text));
    text_free(&text);
    return value;
}

static shoal_status_t add_slots(const msg_signature_t *signature, const msg_slot_t *slots, size_t count, json_t *list) {
    static const char *const kinds[] = {"per_replica", "broadcast", "variable", "constant", "seed", "step", "size"};
    for (const msg_slot_t *slot = slots; slot < slots + count; slot++) {
        shoal_shape_t shape;
        shoal_layout_t layout;
        TRY(shape_from_message(&slot->shape, &shape));
        TRY(layout_from_message(&signature->layouts.items[slot->layout], shape.rank, &layout));
        shoal_shape_t shard = layout_shard_shape(&layout, &shape);
        bool folded = slot->kind == SHOAL_KIND_CONSTANT;
        json_t *item = json_pack("{so ss ss so so ss so}", "name", json_text(slot->name), "kind", kinds[slot->kind],
                                 "shape", shape_label(&shape).text, "sharding",
                                 folded ? json_string("folded in") : describe_layout(signature, &layout, shape.rank),
                                 "tiles", list_value(layout.tiles, shape.rank), "shard", shape_label(&shard).text,
                                 "bytes", count_value(folded ? 0 : shoal_shape_size(&shard)));
        if (slot->updates)
            json_object_set_new(item, "updates", count_value(slot->updates - 1));
        if (slot->sizes.count)
            json_object_set_new(item, "sizes", list_value(slot->sizes.items, slot->sizes.count));
        if (slot->fast_memory)
            json_object_set_new(item, "fast_memory", json_true());
        json_array_append_new(list, item);
    }
    return NULL;
}

/* What the members of the op's groups differ in, and how many each group has. */
static const char *span_of(const plan_survey_t *self, const ir_op_t *op, uint64_t *out_members) {
    uint64_t replicas = self->signature->replicas, cores = self->signature->cores, listed = ir_groups_size(op);
    bool pairs = op->kind == OP_COLLECTIVE_PERMUTE || op->kind == OP_SEND;
    bool reduces = op->kind == OP_ALL_REDUCE || op->kind == OP_ALL_GATHER || op->kind == OP_REDUCE_SCATTER;
    bool channel = rewrite_channel(op), global = ir_dict_get(op->attrs, "use_global_device_ids");
    *out_members = pairs      ? 2
                   : listed   ? listed
                   : !channel ? replicas
                   : global   ? replicas * cores
                   : reduces  ? replicas
                              : cores;
    if (!channel || (cores == 1 && (reduces || op->kind == OP_SEND)))
        return "replicas";
    *out_members *= reduces && !global ? cores : 1;
    return replicas == 1 || !reduces || (global && *out_members <= cores) ? "cores" : "devices";
}

/* What one member sends when each byte takes the shortest way, as in a ring. */
static uint64_t sent_by_each(ir_op_kind_t kind, uint64_t bytes, uint64_t members) {
    uint64_t others = bytes - bytes / MAX(members, 1);
    if (kind == OP_SEND || kind == OP_COLLECTIVE_PERMUTE)
        return bytes;
    return kind == OP_ALL_REDUCE ? 2 * others : others;
}

/* The devices that send in the op: in a permute, only those that it lists. */
static uint64_t senders_of(const plan_survey_t *self, const ir_op_t *op) {
    uint64_t replicas = self->signature->replicas, cores = self->core >= 0 ? 1 : self->signature->cores;
    const ir_attr_t *pairs = ir_dict_get(op->attrs, "source_target_pairs");
    if (op->kind != OP_COLLECTIVE_PERMUTE || (self->core >= 0 && rewrite_channel(op)))
        return replicas * cores;
    pairs = ir_groups_table(self->module, pairs);
    return (pairs ? ir_type_elements(pairs->type) / 2 : 0) * (rewrite_channel(op) ? replicas : cores);
}

/* Returns the bytes that all devices send. */
static uint64_t add_collective(plan_survey_t *self, const ir_op_t *op, uint64_t times) {
    size_t count = op->kind == OP_SEND ? op->operand_count - 1 : op->result_count;
    uint64_t bytes = 0, members;
    json_t *shapes = json_array();
    for (size_t i = 0; i < count; i++) {
        shoal_shape_t whole = ir_type_shape((op->kind == OP_ALL_GATHER ? op->results : op->operands)[i]->type);
        json_array_append_new(shapes, json_string(shape_label(&whole).text));
        bytes += shoal_shape_size(&whole);
    }
    const char *across = span_of(self, op, &members);
    uint64_t sent = cost_multiply(sent_by_each(op->kind, bytes, members), times);
    json_t *item = json_pack("{ss ss so so so so so}", "op", strchr(ir_op_name(op->kind), '.') + 1, "across", across,
                             "members", count_value(members), "shapes", shapes, "bytes", count_value(bytes), "times",
                             count_value(times), "sent_bytes", count_value(sent));
    const ir_attr_t *pairs = ir_dict_get(op->attrs, "source_target_pairs");
    if (self->core >= 0)
        json_object_set_new(item, "core", json_integer(self->core));
    if (op->kind == OP_SEND && pairs && pairs->kind == IR_ATTR_DENSE && pairs->count == 2)
        json_object_set_new(item, "to", json_integer(ir_dense_int(pairs, 1)));
    json_array_append_new(self->collectives, item);
    return cost_multiply(sent, senders_of(self, op));
}

/* Likewise. Of several branches, the one that sends most counts. */
static uint64_t survey_region(plan_survey_t *self, const ir_region_t *region, uint64_t times) {
    uint64_t sent = 0;
    IR_EACH_OP (op, region) {
        if ((ir_op_traits(op->kind) & IR_COLLECTIVE) ||
            (op->kind == OP_SEND && !ir_dict_int(op->attrs, "is_host_transfer", 0)))
            sent = cost_add(sent, add_collective(self, op, times));
        self->host_ops += ir_dict_int(op->attrs, IR_HOST_ATTR, 0);
        uint64_t inner = 0;
        for (size_t r = 0; rewrite_is_control(op) && r < op->region_count; r++) {
            bool loops = op->kind == OP_WHILE;
            uint64_t own =
                survey_region(self, op->regions[r], loops ? cost_multiply(times, cost_trip_count(op)) : times);
            inner = loops ? cost_add(inner, own) : MAX(inner, own);
        }
        sent = cost_add(sent, inner);
    }
    return sent;
}

static void survey_module(plan_survey_t *self, json_t *program) {
    const msg_signature_t *signature = self->signature;
    bool mpmd = !ir_module_find(self->module, "main"), *reusable = NEW_ARRAY(bool, signature->arguments.count + 1);
    for (size_t i = 0; i < signature->results.count; i++)
        if (signature->results.items[i].updates)
            reusable[signature->results.items[i].updates - 1] = true;
    json_t *peaks = json_array();
    uint64_t peak = 0, all_sent = 0;
    for (size_t f = 0; f < self->module->functions.count; f++) {
        const ir_function_t *function = self->module->functions.items[f];
        self->core = mpmd ? (int)f : -1;
        all_sent = cost_add(all_sent, survey_region(self, function->body, 1));
        uint64_t bytes = cost_of(self->module, function, reusable).peak_bytes;
        json_array_append_new(peaks, count_value(bytes));
        peak = MAX(peak, bytes);
    }
    free(reusable);
    json_object_update_new(program,
                           json_pack("{sb so so s{so so so so so}}", "mpmd", mpmd, "sent_bytes", count_value(all_sent),
                                     "host_ops", count_value(self->host_ops), "memory", "peak_bytes", count_value(peak),
                                     "peak_bytes_by_core", peaks, "shared_bytes", count_value(signature->shared_bytes),
                                     "device_bytes", count_value(signature->device_bytes), "temporary_bytes",
                                     count_value(signature->temporary_bytes)));
}

shoal_status_t report_add_program(json_t *report, const char *path, const char *role, const msg_plan_t *plan) {
    const msg_signature_t *signature = &plan->signature;
    json_t *arguments = json_array(), *results = json_array();
    plan_survey_t survey = {.signature = signature, .collectives = json_array()};
    json_t *program = json_pack("{so ss so so so so so so so}", "path", json_text(path), "role", role, "arguments",
                                arguments, "results", results, "collectives", survey.collectives, "operations",
                                count_value(signature->operations), "plan_bytes", count_value(plan->module.size),
                                "notices", lines_value(signature->notices), "largest", lines_value(signature->largest));
    json_array_append_new(json_object_get(report, "programs"), program);
    TRY(add_slots(signature, signature->arguments.items, signature->arguments.count, arguments));
    TRY(add_slots(signature, signature->results.items, signature->results.count, results));
    TRY(ir_read("plan", plan->module.data, plan->module.size, &survey.module));
    survey_module(&survey, program);
    ir_module_destroy(&survey.module);
    return NULL;
}
