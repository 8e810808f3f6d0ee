/* References to the tables of attributes, types and locations. */
#include <assert.h>
#include <inttypes.h>

#include "common/stablehlo/read/bytecode/decoder.h"

/* About what a node takes when it is printed or copied. */
enum { NODE_BYTES = 16 };

static bytecode_span_t open_entry(bytecode_t *self, bytecode_entry_t *entry) {
    if (entry->is_open)
        IR_REFUSE(self->reader, "an attribute or type contains itself\n  the file is damaged");
    entry->is_open = true;
    ir_reader_enter(self->reader);
    return bytecode_switch(self, entry->span);
}

static void close_entry(bytecode_t *self, bytecode_entry_t *entry, bytecode_span_t resume) {
    assert(entry->is_open);
    entry->is_open = false;
    ir_reader_leave(self->reader);
    (void)bytecode_switch(self, resume);
}

static const ir_attr_t *decode(bytecode_t *self, const bytecode_entry_t *entry, bool is_type) {
    if (entry->is_text) {
        if (bytecode_at_end(self) || *--self->reader->end != '\0')
            IR_REFUSE(self->reader, "an entry in text does not end with a NUL\n  the file is damaged");
        return mlir_attr(&self->text);
    }
    uint64_t code = bytecode_varint(self);
    const ir_attr_t *attr = (is_type ? bytecode_decode_type : bytecode_decode_attr)(self, entry->dialect, code);
    if (!attr)
        ir_reader_fail(self->reader, SHOAL_UNIMPLEMENTED, "%s %" PRIu64 " of the dialect \"%s\" is not supported",
                       is_type ? "type" : "attribute", code, label_printable(entry->dialect).text);
    return attr;
}

static const ir_attr_t *use_entry(bytecode_t *self, bytecode_entry_t *entry, bool is_type) {
    if (!entry->attr) {
        ir_cost_t begun = ir_reader_measure_begin(self->reader);
        bytecode_span_t resume = open_entry(self, entry);
        entry->attr = decode(self, entry, is_type);
        close_entry(self, entry, resume);
        entry->cost = ir_reader_measure_end(self->reader, begun, NODE_BYTES + (entry->span.end - entry->span.at));
    }
    ir_reader_charge(self->reader, entry->cost);
    return entry->attr;
}

static bytecode_entry_t *attr_entry(bytecode_t *self, uint64_t index) {
    return &self->entries.items[bytecode_index(self, index, self->attr_count, "attribute")];
}

static const ir_attr_t *bytecode_attr_at(bytecode_t *self, uint64_t index) {
    return use_entry(self, attr_entry(self, index), false);
}

const ir_attr_t *bytecode_attr(bytecode_t *self) {
    return bytecode_attr_at(self, bytecode_varint(self));
}

const ir_attr_t *bytecode_optional_attr(bytecode_t *self) {
    bool present;
    uint64_t index = bytecode_flagged(self, &present);
    return present ? bytecode_attr_at(self, index) : NULL;
}

const ir_attr_t *bytecode_expect(bytecode_t *self, const ir_attr_t *attr, ir_attr_kind_t kind, const char *name) {
    if (!attr || attr->kind != kind || (name && strcmp(attr->name, name) != 0))
        IR_REFUSE(self->reader, "an attribute or type is not of the kind that its place needs\n  the file is damaged");
    return attr;
}

const ir_attr_t *bytecode_array(bytecode_t *self, ir_attr_kind_t kind, const char *name) {
    ir_attr_list_t items = {0};
    for (size_t count = bytecode_count(self); items.count < count;) {
        const ir_attr_t *item = bytecode_attr(self);
        IR_PUSH(self->reader, &items, kind == IR_ATTR_UNIT ? item : bytecode_expect(self, item, kind, name));
    }
    return ir_attr_array(self->module, items.items, items.count);
}

static const ir_attr_t *type_attr_at(bytecode_t *self, uint64_t index) {
    index = bytecode_index(self, index, self->entries.count - self->attr_count, "type");
    return use_entry(self, &self->entries.items[self->attr_count + index], true);
}

const ir_attr_t *bytecode_type_attr(bytecode_t *self) {
    return type_attr_at(self, bytecode_varint(self));
}

const ir_type_t *bytecode_element_type(bytecode_t *self) {
    const ir_attr_t *attr = bytecode_type_attr(self);
    if (attr->kind != IR_ATTR_TYPE || !attr->dtype)
        IR_REFUSE(self->reader, "expected an element type of StableHLO");
    return attr->type;
}

const ir_type_t *bytecode_type_at(bytecode_t *self, uint64_t index) {
    const ir_attr_t *attr = type_attr_at(self, index);
    if (attr->kind != IR_ATTR_TYPE || attr->dtype)
        IR_REFUSE(self->reader, "expected a tensor, tuple or token type");
    return attr->type;
}

const ir_type_t *bytecode_type(bytecode_t *self) {
    return bytecode_type_at(self, bytecode_varint(self));
}

ir_type_list_t bytecode_types(bytecode_t *self) {
    ir_type_list_t types = {0};
    for (size_t count = bytecode_count(self); types.count < count;)
        IR_PUSH(self->reader, &types, bytecode_type(self));
    return types;
}

static const ir_loc_t *shared_loc(bytecode_t *self);

static const char *loc_text(bytecode_t *self) {
    const ir_attr_t *string = bytecode_expect(self, bytecode_attr(self), IR_ATTR_STRING, NULL);
    return ir_reader_loc_text(self->reader, string->text, string->count);
}

/* As in text: the outermost name and the innermost frame. */
static ir_loc_t decode_loc(bytecode_t *self) {
    enum { CALL_SITE = 10, FILE_LINE_COLUMN, FUSED, FUSED_WITH_METADATA, NAME, FILE_RANGE = 22 };
    ir_loc_t loc = {0};
    uint64_t code = bytecode_varint(self);
    if (code == CALL_SITE)
        return *shared_loc(self);
    if (code == FILE_LINE_COLUMN || code == FILE_RANGE) {
        loc.source.file = loc_text(self);
        size_t count = code == FILE_RANGE ? bytecode_count(self) : 2;
        loc.source.line = count > 0 ? (uint32_t)bytecode_varint(self) : 0;
        loc.source.column = count > 1 ? (uint32_t)bytecode_varint(self) : 0;
    } else if (code == FUSED || code == FUSED_WITH_METADATA) {
        for (size_t count = bytecode_count(self); count > 0; count--)
            ir_loc_fuse(&loc, *shared_loc(self));
    } else if (code == NAME) {
        loc.name = loc_text(self);
        ir_loc_fuse(&loc, *shared_loc(self));
    }
    return loc;
}

static const ir_loc_t *shared_loc(bytecode_t *self) {
    bytecode_entry_t *entry = attr_entry(self, bytecode_varint(self));
    if (!entry->loc) {
        ir_loc_t *loc = ir_reader_alloc(self->reader, 1, sizeof *loc);
        bytecode_span_t resume = open_entry(self, entry);
        if (!entry->is_text && strcmp(entry->dialect, "builtin") == 0)
            *loc = decode_loc(self);
        close_entry(self, entry, resume);
        entry->loc = loc;
    }
    return entry->loc;
}

ir_loc_t *bytecode_loc(bytecode_t *self) {
    ir_loc_t *loc = arena_copy(&self->module->arena, shared_loc(self), sizeof *loc);
    loc->text.file = self->reader->file;
    return loc;
}
