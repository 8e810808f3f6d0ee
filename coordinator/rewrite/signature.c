/* The plan's signature: slots, their layouts without repeats, and what a launch needs. */
#include "common/base/bounds.h"
#include "common/tensor/layout.h"
#include "coordinator/rewrite/cost.h"
#include "coordinator/rewrite/layouts.h"

enum { LARGEST_LISTED = 5 };

typedef struct {
    rewrite_t *rewrite;
    msg_layout_t *layouts;
    const rewrite_slot_t **first_user; /* of each layout */
    size_t layout_count;
} layout_table_t;

static bool lie_alike(const rewrite_slot_t *a, const rewrite_slot_t *b) {
    return a->shape.rank == b->shape.rank && a->per_replica == b->per_replica &&
           a->replica_dimension == b->replica_dimension && a->first_replica_only == b->first_replica_only &&
           layout_equal(&a->layout, &b->layout, a->shape.rank);
}

static size_t layout_index(layout_table_t *table, const rewrite_slot_t *slot) {
    for (size_t i = 0; i < table->layout_count; i++)
        if (lie_alike(slot, table->first_user[i]))
            return i;
    arena_t *arena = table->rewrite->arena;
    shoal_layout_t spread = rewrite_spread_layout(table->rewrite, slot, arena);
    table->layouts[table->layout_count] =
        layout_to_message(arena_copy(arena, &spread, sizeof spread), slot->shape.rank);
    table->first_user[table->layout_count] = slot;
    return table->layout_count++;
}

static msg_slot_t *make_slots(layout_table_t *table, const rewrite_slots_t *slots) {
    arena_t *arena = table->rewrite->arena;
    msg_slot_t *messages = ARENA_ARRAY(arena, msg_slot_t, slots->count);
    VEC_EACH (slot, slots) {
        size_t rank = slot->shape.rank;
        messages[slot->index] = (msg_slot_t){
            .name = slot->name,
            .kind = slot->kind,
            .shape = {.dtype = slot->shape.dtype,
                      .dims = {arena_copy(arena, slot->shape.dims, rank * sizeof(int64_t)), rank}},
            .layout = layout_index(table, slot),
            .updates = slot->updates,
            .sizes = {slot->sizes, slot->sizes ? rank : 0},
            .fast_memory = slot->fast_memory,
            .in_parts = slot->in_parts,
            .diverges = slot->diverges,
            .term_at = {slot->term_at, slot->term_at ? slot->layout.position_count : 0},
        };
    }
    return messages;
}

static bool is_shared(const rewrite_t *self, const rewrite_slot_t *slot) {
    for (size_t core = 0; core < self->cores; core++)
        if (slot->layout.tile_at[core] != 0 || slot->term_at)
            return false;
    return (!slot->per_replica || self->replicas == 1) && slot->replica_dimension == REWRITE_NONE &&
           !slot->first_replica_only;
}

typedef struct {
    const char *name;
    shoal_shape_t shape;
} named_shape_t;

/* Keeps `largest` sorted. An unused entry has no name. */
static void consider(named_shape_t largest[LARGEST_LISTED], named_shape_t buffer) {
    for (size_t i = 0; i < LARGEST_LISTED && buffer.name; i++) {
        if (largest[i].name && shoal_shape_size(&largest[i].shape) >= shoal_shape_size(&buffer.shape))
            continue;
        named_shape_t smaller = largest[i];
        largest[i] = buffer;
        buffer = smaller;
    }
}

static wire_STRS list_largest(rewrite_t *self, named_shape_t largest[LARGEST_LISTED]) {
    VEC_EACH (slot, &self->arguments)
        if (slot->kind != SHOAL_KIND_CONSTANT && slot->shape.dtype != SHOAL_TOKEN)
            consider(largest,
                     (named_shape_t){*slot->name ? slot->name : "an argument", rewrite_shard_shape(self, slot)});
    const char **lines = ARENA_ARRAY(self->arena, const char *, LARGEST_LISTED);
    size_t count = 0;
    for (; count < LARGEST_LISTED && largest[count].name; count++)
        lines[count] =
            arena_printf(self->arena, "%s %s %s", largest[count].name, shape_label(&largest[count].shape).text,
                         label_bytes(shoal_shape_size(&largest[count].shape)).text);
    return (wire_STRS){lines, count};
}

/* Returns the peak of the fullest device. */
static uint64_t measure(rewrite_t *self, msg_signature_t *signature) {
    uint64_t peak = 0;
    size_t count = self->arguments.count;
    bool *reusable = NEW_ARRAY(bool, count + 1), *shared = NEW_ARRAY(bool, count + 1);
    VEC_EACH (slot, &self->results)
        if (slot->updates)
            reusable[slot->updates - 1] = true;
    VEC_EACH (slot, &self->arguments)
        shared[slot->index] = is_shared(self, slot);
    named_shape_t largest[LARGEST_LISTED] = {0};
    VEC_EACH (function, &self->module->functions) {
        uint64_t bytes[2] = {0};
        for (size_t i = 0; i < count; i++)
            bytes[shared[i]] += ir_type_size((*function)->body->arguments[i]->type);
        cost_t cost = cost_of(self->module, *function, reusable);
        peak = MAX(peak, cost.peak_bytes);
        signature->shared_bytes = bytes[true];
        signature->device_bytes = MAX(signature->device_bytes, bytes[false]);
        signature->temporary_bytes = MAX(signature->temporary_bytes, cost.peak_bytes - bytes[false] - bytes[true]);
        signature->operations = MAX(signature->operations, cost.operations);
        if (cost.largest && cost.largest->type->kind == IR_TYPE_TENSOR)
            consider(largest, (named_shape_t){ir_op_name(cost.largest->op->kind), ir_type_shape(cost.largest->type)});
    }
    signature->largest = list_largest(self, largest);
    free(reusable);
    free(shared);
    return peak;
}

typedef VEC(const char *) lines_t;

static void write_shapes(ir_value_t *const *values, size_t count, text_t *text) {
    for (size_t i = 0; i < count; i++) {
        shoal_shape_t shape = ir_type_shape(values[i]->type);
        text_printf(text, "%s%s", i ? ", " : "", shape_label(&shape).text);
    }
}

static const char *describe_collective(const ir_op_t *op, arena_t *arena) {
    text_t text = {0};
    write_shapes(op->results, op->result_count, &text);
    text_printf(&text, " %s(", strchr(ir_op_name(op->kind), '.') + 1);
    write_shapes(op->operands, op->operand_count, &text);
    char *line = arena_printf(arena, "%s)", text.data);
    text_free(&text);
    for (char *c = line; (c = strchr(c, '_'));)
        *c = '-';
    return line;
}

static void list_collectives(const ir_region_t *region, arena_t *arena, lines_t *lines) {
    IR_EACH_OP (op, region) {
        if (ir_op_traits(op->kind) & IR_COLLECTIVE && lines->count < MAX_LISTED_COLLECTIVES)
            VEC_PUSH(lines, describe_collective(op, arena));
        for (size_t r = 0; r < op->region_count; r++)
            list_collectives(op->regions[r], arena, lines);
    }
}

void rewrite_make_signature(rewrite_t *self, msg_signature_t *out_signature) {
    size_t slot_count = self->arguments.count + self->results.count;
    layout_table_t table = {.rewrite = self,
                            .layouts = ARENA_ARRAY(self->arena, msg_layout_t, slot_count),
                            .first_user = NEW_ARRAY(const rewrite_slot_t *, slot_count + 1)};
    *out_signature =
        (msg_signature_t){.replicas = self->replicas, .cores = self->cores, .assignment = self->assignment};
    out_signature->arguments.items = make_slots(&table, &self->arguments);
    out_signature->arguments.count = self->arguments.count;
    out_signature->results.items = make_slots(&table, &self->results);
    out_signature->results.count = self->results.count;
    out_signature->layouts.items = table.layouts;
    out_signature->layouts.count = table.layout_count;
    uint64_t peak = measure(self, out_signature);
    if (self->switches.memory && peak > self->switches.memory)
        VEC_PUSH(&self->notices, arena_printf(self->arena, "a device needs about %s, and the option `memory` is %s",
                                              label_bytes(peak).text, label_bytes(self->switches.memory).text));
    out_signature->notices = (wire_STRS){
        arena_copy(self->arena, self->notices.items, self->notices.count * sizeof(char *)), self->notices.count};
    lines_t lines = {0};
    list_collectives(rewrite_main(self)->body, self->arena, &lines);
    out_signature->collectives =
        (wire_STRS){arena_copy(self->arena, lines.items, lines.count * sizeof(char *)), lines.count};
    VEC_FREE(&lines);
    free(table.first_user);
}
