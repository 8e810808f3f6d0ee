/* The reader of MLIR bytecode, versions 0 to 6: portable (VHLO) or plain, with Shardy's ops.
 *
 * Attributes and types stand in tables, and each is decoded when it is first used. A type is held as an attribute: a
 * TYPE, a function's STRUCT, or an OPAQUE for `none` and `tf32`. */
#pragma once

#include "common/stablehlo/read/text/parser.h"

typedef struct {
    const char *at, *end;
} bytecode_span_t;

typedef struct {
    bytecode_span_t span;
    const char *dialect;
    bool is_text, is_open;
    const ir_attr_t *attr;
    const ir_loc_t *loc;
    ir_cost_t cost;
} bytecode_entry_t;

typedef struct {
    const char *dialect, *name;
    bool is_registered, is_resolved;
    ir_op_kind_t kind;
} bytecode_op_name_t;

typedef struct {
    mlir_t text; /* for entries that are stored as text; its reader is this one's too */
    ir_reader_t *reader;
    ir_module_t *module;
    uint64_t version;
    VEC(mlir_word_t) strings;
    VEC(const char *) dialects;
    VEC(bytecode_op_name_t) op_names;
    VEC(bytecode_entry_t) entries; /* attributes, then types */
    size_t attr_count;
    VEC(bytecode_span_t) properties, resources;
    VEC(ir_value_t *) values; /* by number, from `first_value`; NULL until defined */
    size_t first_value, next_value;
} bytecode_t;

/* The versions of the format that changed it. */
enum {
    BYTECODE_DIALECT_VERSIONS = 1,
    BYTECODE_LAZY_REGIONS = 2,
    BYTECODE_USE_ORDERS = 3,
    BYTECODE_OPTIONAL_ARGUMENT_LOCS = 4,
    BYTECODE_PROPERTIES = 5,
    BYTECODE_NEWEST = 6,
};

/* stream.c: each reads at the reader's cursor, within its current span. */

/* Makes `span` the current one, and returns what is left of the one before. */
bytecode_span_t bytecode_switch(bytecode_t *self, bytecode_span_t span);
bool bytecode_at_end(const bytecode_t *self);
bytecode_span_t bytecode_bytes(bytecode_t *self, uint64_t size);
uint8_t bytecode_byte(bytecode_t *self);
uint64_t bytecode_varint(bytecode_t *self);
int64_t bytecode_signed(bytecode_t *self);
/* A varint whose lowest bit is a flag. */
uint64_t bytecode_flagged(bytecode_t *self, bool *out_flag);
/* Refuses a count of items that the rest of the span cannot hold. */
size_t bytecode_fitting(bytecode_t *self, uint64_t count);
size_t bytecode_count(bytecode_t *self);
size_t bytecode_index(bytecode_t *self, uint64_t index, size_t count, const char *what);
/* A size, then as many bytes. */
bytecode_span_t bytecode_blob(bytecode_t *self);
void bytecode_align(bytecode_t *self, uint64_t alignment);
bytecode_span_t bytecode_section(bytecode_t *self, uint8_t *out_id);
mlir_word_t bytecode_string_at(bytecode_t *self, uint64_t index);
const ir_attr_t *bytecode_string(bytecode_t *self);
ir_int_list_t bytecode_int_list(bytecode_t *self);
/* The same, with IR_DYNAMIC for MLIR's mark of an unknown size. */
ir_int_list_t bytecode_sizes(bytecode_t *self);
const ir_attr_t *bytecode_ints(bytecode_t *self);
double bytecode_double(bytecode_t *self);

/* entry.c: references to the tables. */

const ir_attr_t *bytecode_attr(bytecode_t *self);
const ir_attr_t *bytecode_optional_attr(bytecode_t *self);
/* Refuses another kind, or a STRUCT of another name. */
const ir_attr_t *bytecode_expect(bytecode_t *self, const ir_attr_t *attr, ir_attr_kind_t kind, const char *name);
/* A count, then as many attributes: any if `kind` is IR_ATTR_UNIT, else as bytecode_expect. */
const ir_attr_t *bytecode_array(bytecode_t *self, ir_attr_kind_t kind, const char *name);
const ir_attr_t *bytecode_type_attr(bytecode_t *self);
const ir_type_t *bytecode_element_type(bytecode_t *self);
const ir_type_t *bytecode_type_at(bytecode_t *self, uint64_t index);
const ir_type_t *bytecode_type(bytecode_t *self);
ir_type_list_t bytecode_types(bytecode_t *self);
/* A new location, for an op or an argument. */
ir_loc_t *bytecode_loc(bytecode_t *self);

/* type.c, attr.c and sdy.c: an entry after its code. NULL for a code that is not known. */

const ir_attr_t *bytecode_decode_type(bytecode_t *self, const char *dialect, uint64_t code);
const ir_attr_t *bytecode_decode_attr(bytecode_t *self, const char *dialect, uint64_t code);
const ir_attr_t *bytecode_decode_sdy(bytecode_t *self, uint64_t code);
/* `part` is NULL for a whole axis. */
const ir_attr_t *bytecode_sdy_axis(bytecode_t *self, const ir_attr_t *name, const ir_attr_t *part);
/* The fields of one of StableHLO's structs, up to a NULL. Two characters stand before each name. */
const char *const *bytecode_struct_fields(const char *name);

/* properties.c and vhlo.c */

/* Kinds of draft that are not ops. */
#define BYTECODE_FUNCTION ((ir_op_kind_t)(OP_KIND_COUNT + 1))
#define BYTECODE_MESH ((ir_op_kind_t)(OP_KIND_COUNT + 2))
#define BYTECODE_MODULE ((ir_op_kind_t)(OP_KIND_COUNT + 3))

/* Adds the attributes that an op stores by position. */
void bytecode_properties(bytecode_t *self, const bytecode_op_name_t *name, ir_draft_t *draft);
/* Gives a VHLO op's attributes the form that they have in StableHLO. */
void bytecode_from_vhlo(bytecode_t *self, ir_draft_t *draft);

/* op.c */

/* Adds the fields of a dictionary. */
void bytecode_attr_dict(bytecode_t *self, ir_draft_t *draft);
void bytecode_top_level(bytecode_t *self);
