/* The reader of MLIR bytecode starts here, at ir_read_bytecode, with a whole file. This is the form that JAX sends.
 *
 * Bytecode says each string, attribute and type once, in a table, and refers to it by index after that:
 *
 *   "ML\xefR", the format's version, the producer's name, and then sections, in any order:
 *
 *   STRINGS       every name and text
 *   DIALECTS      the dialects, and the names of their ops
 *   ENTRY_SIZES   the dialect and the size of each attribute and type ...
 *   ENTRIES       ... and their bytes, which each dialect encodes in its own way
 *   PROPERTIES    the attributes that ops store by position
 *   RESOURCES     large constants, with RESOURCE_SIZES
 *   OPS           the module, as nested ops and regions that hold only indices
 *
 * This file finds the sections and cuts the tables into spans, without decoding them. op.c then walks the ops, and
 * entry.c decodes an entry when an op first refers to it. The reader has one cursor, which bytecode_switch points at
 * another span and back.
 *
 * The file may come from anyone. A count is checked against the bytes that are left before anything is allocated for
 * it, and an entry is charged at every use for what it would take written out, since a few bytes of shared references
 * can stand for a tree of any size. */
#include <inttypes.h>

#include "common/stablehlo/read/bytecode/decoder.h"
#include "common/stablehlo/read/read.h"

enum {
    STRINGS,
    DIALECTS,
    ENTRIES,
    ENTRY_SIZES,
    OPS,
    RESOURCES,
    RESOURCE_SIZES,
    DIALECT_VERSIONS,
    PROPERTIES,
    SECTION_COUNT
};

/* The sizes come first, last string first; each counts a closing NUL. */
static void read_strings(bytecode_t *self) {
    size_t count = bytecode_count(self);
    self->strings.items = ir_reader_alloc(self->reader, count, sizeof *self->strings.items);
    for (size_t i = count; i-- > 0;) {
        size_t size = bytecode_count(self);
        if (size == 0 || self->reader->end[-1] != '\0')
            IR_REFUSE(self->reader, "string %zu does not end with a NUL\n  the file is damaged", i);
        self->reader->end -= size;
        self->strings.items[i] = (mlir_word_t){self->reader->end, size - 1};
    }
    self->strings.count = count;
}

static const char *dialect(bytecode_t *self) {
    return self->dialects.items[bytecode_index(self, bytecode_varint(self), self->dialects.count, "dialect")];
}

static const char *flagged_string(bytecode_t *self, uint64_t since_version, bool *out_flag) {
    *out_flag = false;
    uint64_t index = self->version >= since_version ? bytecode_flagged(self, out_flag) : bytecode_varint(self);
    return bytecode_string_at(self, index).text;
}

static void read_dialects(bytecode_t *self) {
    for (size_t count = bytecode_count(self); count > 0; count--) {
        bool has_version;
        uint8_t id;
        IR_PUSH(self->reader, &self->dialects, flagged_string(self, BYTECODE_DIALECT_VERSIONS, &has_version));
        if (has_version)
            (void)bytecode_section(self, &id);
    }
    if (self->version >= BYTECODE_OPTIONAL_ARGUMENT_LOCS)
        (void)bytecode_varint(self); /* the number of names */
    while (!bytecode_at_end(self)) {
        bytecode_op_name_t name = {.dialect = dialect(self)};
        for (size_t count = bytecode_count(self); count > 0; count--) {
            name.name = flagged_string(self, BYTECODE_PROPERTIES, &name.is_registered);
            IR_PUSH(self->reader, &self->op_names, name);
        }
    }
}

/* Cuts `size` bytes from the front of `data`. */
static bytecode_span_t cut(bytecode_t *self, bytecode_span_t *data, uint64_t size) {
    bytecode_span_t sizes = bytecode_switch(self, *data), part = bytecode_bytes(self, size);
    *data = bytecode_switch(self, sizes);
    return part;
}

static void read_entries(bytecode_t *self, bytecode_span_t data) {
    self->attr_count = bytecode_count(self);
    size_t total = self->attr_count + bytecode_count(self);
    self->entries.items = ir_reader_alloc(self->reader, total, sizeof *self->entries.items);
    while (self->entries.count < total) {
        bytecode_entry_t entry = {.dialect = dialect(self)};
        for (size_t count = bytecode_count(self); count > 0; count--) {
            bool is_encoded;
            entry.span = cut(self, &data, bytecode_flagged(self, &is_encoded));
            entry.is_text = !is_encoded;
            self->entries.items[bytecode_index(self, self->entries.count++, total, "attribute or type")] = entry;
        }
    }
}

static void read_resource_group(bytecode_t *self, bytecode_span_t *data, bool of_dialect) {
    for (size_t count = bytecode_count(self); count > 0; count--) {
        (void)bytecode_varint(self); /* its name */
        bytecode_span_t resource = cut(self, data, bytecode_varint(self));
        (void)bytecode_byte(self); /* its kind */
        if (of_dialect)
            IR_PUSH(self->reader, &self->resources, resource);
    }
}

static void read_resources(bytecode_t *self, bytecode_span_t data) {
    for (size_t count = bytecode_count(self); count > 0; count--) {
        (void)bytecode_varint(self); /* the name of a group that no op refers to */
        read_resource_group(self, &data, false);
    }
    while (!bytecode_at_end(self)) {
        (void)dialect(self);
        read_resource_group(self, &data, true);
    }
}

static void read_header(bytecode_t *self) {
    (void)bytecode_bytes(self, strlen(IR_BYTECODE_MAGIC));
    self->version = bytecode_varint(self);
    if (self->version > BYTECODE_NEWEST)
        ir_reader_fail(self->reader, SHOAL_UNIMPLEMENTED,
                       "the format's version %" PRIu64 " is newer than %d\n  export for an older version of StableHLO",
                       self->version, BYTECODE_NEWEST);
    while (bytecode_byte(self) != 0) /* the producer's name */
        continue;
}

static void read_file(void *context) {
    bytecode_t *self = context;
    self->module = self->text.module = self->reader->module;
    read_header(self);
    bytecode_span_t sections[SECTION_COUNT] = {0};
    while (!bytecode_at_end(self)) {
        uint8_t id;
        bytecode_span_t section = bytecode_section(self, &id);
        sections[bytecode_index(self, id, SECTION_COUNT, "kind of section")] = section;
    }
    for (int id = 0; id < SECTION_COUNT; id++)
        if (!sections[id].at && (id <= OPS || (id == RESOURCES && sections[RESOURCE_SIZES].at)))
            IR_REFUSE(self->reader, "section %d is missing\n  the file is cut short or damaged", id);

    (void)bytecode_switch(self, sections[STRINGS]);
    read_strings(self);
    (void)bytecode_switch(self, sections[DIALECTS]);
    read_dialects(self);
    (void)bytecode_switch(self, sections[ENTRY_SIZES]);
    read_entries(self, sections[ENTRIES]);
    if (sections[RESOURCE_SIZES].at) {
        (void)bytecode_switch(self, sections[RESOURCE_SIZES]);
        read_resources(self, sections[RESOURCES]);
    }
    if (sections[PROPERTIES].at != sections[PROPERTIES].end) {
        (void)bytecode_switch(self, sections[PROPERTIES]);
        for (size_t count = bytecode_count(self); count > 0; count--)
            IR_PUSH(self->reader, &self->properties, bytecode_blob(self));
    }
    (void)bytecode_switch(self, sections[OPS]);
    bytecode_top_level(self);
}

shoal_status_t ir_read_bytecode(const char *name, const void *data, size_t size, ir_module_t **out_module) {
    bytecode_t self = {
        .text = {.reader = {.file = name, .start = data, .end = (const char *)data + size}, .sought_resources = true},
        .reader = &self.text.reader};
    return ir_reader_run(self.reader, read_file, &self, out_module);
}
