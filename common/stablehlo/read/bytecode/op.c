/* Ops, regions and values. */
#include "common/stablehlo/read/bytecode/decoder.h"

enum {
    HAS_ATTRS = 0x01,
    HAS_RESULTS = 0x02,
    HAS_OPERANDS = 0x04,
    HAS_SUCCESSORS = 0x08,
    HAS_REGIONS = 0x10,
    HAS_USE_ORDERS = 0x20,
    HAS_PROPERTIES = 0x40,
};

/* "vhlo.gather_v2" is "stablehlo.gather". A version past these may mean something else, and is not taken for it. */
static const char *unversioned_name(bytecode_t *self, const bytecode_op_name_t *name) {
    arena_t *scratch = &self->reader->scratch;
    int length = (int)strlen(name->name) - 3;
    if (strcmp(name->dialect, "vhlo") != 0 || length <= 0 ||
        (strcmp(name->name + length, "_v1") != 0 && strcmp(name->name + length, "_v2") != 0))
        return arena_printf(scratch, "%s.%s", name->dialect, name->name);
    bool is_func = strncmp(name->name, "func_v", 6) == 0 || strncmp(name->name, "call_v", 6) == 0;
    return arena_printf(scratch, "%s.%.*s", is_func ? "func" : "stablehlo", length, name->name);
}

static const bytecode_op_name_t *op_name(bytecode_t *self) {
    bytecode_op_name_t *name =
        &self->op_names.items[bytecode_index(self, bytecode_varint(self), self->op_names.count, "name of an op")];
    if (!name->is_resolved) {
        const char *full = unversioned_name(self, name);
        name->kind = strcmp(full, "func.func") == 0        ? BYTECODE_FUNCTION
                     : strcmp(full, "sdy.mesh") == 0       ? BYTECODE_MESH
                     : strcmp(full, "builtin.module") == 0 ? BYTECODE_MODULE
                                                           : ir_reader_op_kind(self->reader, full, strlen(full));
        name->is_resolved = true;
    }
    return name;
}

void bytecode_attr_dict(bytecode_t *self, ir_draft_t *draft) {
    ir_dict_t dict = bytecode_expect(self, bytecode_attr(self), IR_ATTR_DICT, NULL)->fields;
    for (size_t i = 0; i < dict.count; i++)
        IR_PUSH(self->reader, &draft->attrs, dict.items[i]);
}

static void define(bytecode_t *self, ir_value_t *value) {
    self->values.items[bytecode_index(self, self->next_value++, self->values.count, "value")] = value;
}

static ir_value_t *operand(bytecode_t *self) {
    size_t index = bytecode_index(self, bytecode_varint(self), self->values.count - self->first_value, "value");
    ir_value_t *value = self->values.items[self->first_value + index];
    if (!value)
        IR_REFUSE(self->reader, "value %zu is not defined before this use", index);
    return value;
}

/* The order of a value's uses means nothing here. */
static void skip_use_orders(bytecode_t *self, size_t value_count) {
    for (size_t count = value_count > 1 ? bytecode_count(self) : 1; count > 0; count--) {
        bool in_pairs;
        if (value_count > 1)
            (void)bytecode_varint(self);
        for (size_t uses = bytecode_fitting(self, bytecode_flagged(self, &in_pairs)); uses > 0; uses--)
            (void)bytecode_varint(self);
    }
}

static void block_arguments(bytecode_t *self, ir_draft_t *owner, ir_region_t *region) {
    size_t count = bytecode_count(self);
    for (size_t i = 0; i < count; i++) {
        bool has_loc = true;
        uint64_t type =
            self->version >= BYTECODE_OPTIONAL_ARGUMENT_LOCS ? bytecode_flagged(self, &has_loc) : bytecode_varint(self);
        define(self, ir_region_add_argument(self->module, region, bytecode_type_at(self, type)));
        IR_PUSH(self->reader, &owner->argument_locs, has_loc ? bytecode_loc(self) : NULL);
    }
    if (self->version >= BYTECODE_USE_ORDERS && bytecode_byte(self))
        skip_use_orders(self, count);
}

static void operation(bytecode_t *self, ir_region_t *region);

/* A module's block holds declarations, and the others hold ops. */
static void block(bytecode_t *self, ir_draft_t *owner, ir_region_t *region) {
    bool has_arguments;
    size_t count = bytecode_fitting(self, bytecode_flagged(self, &has_arguments));
    ir_reader_expect_ops(self->reader, count);
    if (has_arguments)
        block_arguments(self, owner, region);
    for (; count > 0; count--)
        operation(self, owner->kind == BYTECODE_MODULE ? NULL : region);
}

/* A region's values are numbered after all those of the regions around it. */
static void read_region(bytecode_t *self, ir_draft_t *owner) {
    ir_region_t *region = ir_region_new(self->module, NULL, 0);
    IR_PUSH(self->reader, &owner->regions, region);
    uint64_t block_count = bytecode_varint(self);
    if (block_count > 1)
        IR_REFUSE(self->reader, "a region of StableHLO has one block");
    if (block_count == 0)
        return;
    size_t outer_count = self->values.count, outer_next = self->next_value, value_count = bytecode_count(self);
    ir_reader_charge(self->reader, (ir_cost_t){.bytes = value_count * sizeof(ir_value_t *)});
    self->next_value = outer_count;
    for (; value_count > 0; value_count--)
        IR_PUSH(self->reader, &self->values, NULL);
    block(self, owner, region);
    self->values.count = outer_count;
    self->next_value = outer_next;
}

/* Regions that use no value from outside number theirs from 0, and stand in a section of their own. */
static void read_regions(bytecode_t *self, ir_draft_t *draft) {
    bool is_isolated;
    size_t count = bytecode_fitting(self, bytecode_flagged(self, &is_isolated)), outer_first = self->first_value;
    bool in_section = count > 0 && is_isolated && self->version >= BYTECODE_LAZY_REGIONS;
    uint8_t id;
    bytecode_span_t resume = in_section ? bytecode_switch(self, bytecode_section(self, &id)) : (bytecode_span_t){0};
    if (is_isolated || draft->kind >= OP_KIND_COUNT)
        self->first_value = self->values.count;
    ir_reader_enter(self->reader);
    for (; count > 0; count--)
        read_region(self, draft);
    ir_reader_leave(self->reader);
    self->first_value = outer_first;
    if (in_section)
        (void)bytecode_switch(self, resume);
}

static void read_parts(bytecode_t *self, const bytecode_op_name_t *name, ir_draft_t *draft) {
    uint8_t parts = bytecode_byte(self);
    draft->loc = bytecode_loc(self);
    if (parts & HAS_ATTRS)
        bytecode_attr_dict(self, draft);
    if (parts & HAS_PROPERTIES)
        bytecode_properties(self, name, draft);
    if (parts & HAS_RESULTS)
        draft->result_types = bytecode_types(self);
    for (size_t count = parts & HAS_OPERANDS ? bytecode_count(self) : 0; count > 0; count--)
        IR_PUSH(self->reader, &draft->operands, operand(self));
    if (parts & HAS_SUCCESSORS)
        IR_REFUSE(self->reader, "a region of StableHLO has one block");
    if (parts & HAS_USE_ORDERS)
        skip_use_orders(self, draft->result_types.count);
    if (parts & HAS_REGIONS)
        read_regions(self, draft);
}

/* Casts stand between VHLO's types and Shardy's ops, and the types are the same here. */
static bool changes_nothing(const ir_draft_t *draft) {
    return draft->kind == OP_CAST && draft->operands.count == 1 && draft->result_types.count == 1 &&
           draft->operands.items[0]->type == draft->result_types.items[0];
}

/* `region` is NULL within a module. */
static void operation(bytecode_t *self, ir_region_t *region) {
    ir_draft_t draft = {.at = self->reader->at};
    const bytecode_op_name_t *name = op_name(self);
    draft.kind = name->kind;
    if ((draft.kind < OP_KIND_COUNT) != (region != NULL))
        IR_REFUSE(self->reader, "%s.%s cannot stand %s a function", name->dialect, label_printable(name->name).text,
                  region ? "inside" : "outside");
    read_parts(self, name, &draft);
    if (region && strcmp(name->dialect, "vhlo") == 0)
        bytecode_from_vhlo(self, &draft);
    if (draft.kind == BYTECODE_FUNCTION) {
        ir_reader_add_function(self->reader, &draft);
    } else if (draft.kind == BYTECODE_MESH) {
        ir_reader_add_mesh(self->reader, &draft);
    } else if (draft.kind == BYTECODE_MODULE) {
        ir_reader_name_module(self->reader, &draft);
    } else {
        ir_value_t **results =
            changes_nothing(&draft) ? draft.operands.items : ir_reader_add_op(self->reader, region, &draft);
        for (size_t i = 0; i < draft.result_types.count; i++)
            define(self, results[i]);
    }
}

void bytecode_top_level(bytecode_t *self) {
    block(self, &(ir_draft_t){.kind = BYTECODE_MODULE}, ir_region_new(self->module, NULL, 0));
}
