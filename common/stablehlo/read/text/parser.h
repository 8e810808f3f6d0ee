/* The reader of MLIR text: recursive descent over characters. Each function skips the space before what it reads. */
#pragma once

#include "common/stablehlo/read/reader.h"

typedef struct {
    const char *text;
    size_t length;
} mlir_word_t;

typedef struct mlir_binding mlir_binding_t;

typedef struct {
    ir_loc_t *loc;
    const char *at;
} mlir_pending_loc_t;

typedef struct {
    ir_reader_t reader; /* its text ends with a NUL */
    ir_module_t *module;
    mlir_binding_t *bindings; /* the values in scope, newest first */
    ir_region_t *region;      /* that is being read */
    VEC(mlir_pending_loc_t) pending_locs;
    bool sought_resources;
} mlir_t;

/* Spaces of names, for ir_reader_slot. */
enum { MLIR_VALUES = '%', MLIR_ATTRS = '#', MLIR_TYPES = '!', MLIR_LOCS = 'l', MLIR_RESOURCES = 'r' };

typedef struct {
    const void *value;
    ir_cost_t cost;
} mlir_alias_t;

/* scan.c */

/* The next character that is not space or comment; NUL at the end. */
char mlir_peek(mlir_t *self);
/* A `token` that ends in a letter matches a whole word only. */
bool mlir_accept(mlir_t *self, const char *token);
void mlir_expect(mlir_t *self, const char *token);
_Noreturn void mlir_expected(mlir_t *self, const char *what);
/* `key =`. */
void mlir_key(mlir_t *self, const char *key);
/* Drives a list with commas, up to and past `close`: `for (size_t i = 0; mlir_more(self, i, "]"); i++)`. */
bool mlir_more(mlir_t *self, size_t index, const char *close);
/* Empty if no identifier is next. */
mlir_word_t mlir_word(mlir_t *self);
mlir_word_t mlir_expect_word(mlir_t *self, const char *what);
bool mlir_is(mlir_word_t word, const char *text);
/* What follows a `%`, `^`, `#` or `!`. */
mlir_word_t mlir_sigil_name(mlir_t *self, char sigil);
/* With its escapes decoded. */
mlir_word_t mlir_string(mlir_t *self);
mlir_word_t mlir_word_or_string(mlir_t *self, const char *what);
int mlir_hex_digit(char c);
int64_t mlir_int(mlir_t *self);
/* `[1, 2]`. A `?` is IR_DYNAMIC, and true and false are 1 and 0. */
ir_int_list_t mlir_int_list(mlir_t *self, const char *open, const char *close);
const ir_attr_t *mlir_ints(mlir_t *self);
/* Stores a number as element `index`; `dtype` is not complex. */
void mlir_number(mlir_t *self, shoal_dtype_t dtype, void *data, size_t index);
double mlir_real(mlir_t *self);
/* Passes over the group that the next bracket opens. */
void mlir_skip_group(mlir_t *self);

/* type.c */

/* SHOAL_DTYPE_NONE, having read nothing, if no plain element type is next. */
shoal_dtype_t mlir_dtype(mlir_t *self);
/* A type of values or an element type, as a TYPE. */
const ir_attr_t *mlir_type_attr(mlir_t *self);
const ir_type_t *mlir_type(mlir_t *self);
/* One or more, with commas. */
ir_type_list_t mlir_types(mlir_t *self);
/* One type, or any number in parentheses. */
ir_type_list_t mlir_type_group(mlir_t *self);

/* attr.c, dense.c and sdy.c */

const ir_attr_t *mlir_attr(mlir_t *self);
const ir_attr_t *mlir_string_attr(mlir_t *self, ir_attr_kind_t kind);
const ir_attr_t *mlir_symbol(mlir_t *self);
const ir_attr_t *mlir_enum(mlir_t *self, const char *name);
/* Appends the fields of a `{..}`, if one is next. */
void mlir_optional_dict(mlir_t *self, ir_field_list_t *fields);
const ir_attr_t *mlir_struct(mlir_t *self, const char *name);
/* Reads the `>` after an attribute, and returns it. */
const ir_attr_t *mlir_closed(mlir_t *self, const ir_attr_t *attr);
const ir_attr_t *mlir_conv_dimensions(mlir_t *self);
/* The alias whose name was just read. */
const void *mlir_use_alias(mlir_t *self, char space, mlir_word_t name);
/* After their keywords. */
const ir_attr_t *mlir_dense(mlir_t *self);
const ir_attr_t *mlir_dense_resource(mlir_t *self, const char *keyword);
/* `{-# .. #-}`. */
void mlir_metadata(mlir_t *self);
const ir_attr_t *mlir_sdy_mesh(mlir_t *self);
const ir_attr_t *mlir_sdy_sharding(mlir_t *self);
const ir_attr_t *mlir_sdy_shardings(mlir_t *self);
const ir_attr_t *mlir_sdy_manual_axes(mlir_t *self);
/* StableHLO's own meshes and axes, held as Shardy's. */
const ir_attr_t *mlir_stablehlo_mesh(mlir_t *self);
const ir_attr_t *mlir_mesh_groups(mlir_t *self);

/* loc.c: aliases of locations are defined after their uses, so locations are read last. */

/* At the next character. */
ir_loc_t *mlir_new_loc(mlir_t *self);
/* Notes a `loc(..)` for `loc`, which may be NULL, if one is next. */
void mlir_optional_loc(mlir_t *self, ir_loc_t *loc);
/* After the `loc` of an alias's definition. */
void mlir_define_loc(mlir_t *self, mlir_word_t name);
void mlir_resolve_locs(mlir_t *self);

/* op.c and pretty.c */

typedef struct {
    mlir_word_t name;
    const ir_type_t *type;
    ir_loc_t *loc;
} mlir_argument_t;

typedef VEC(mlir_argument_t) mlir_arguments_t;

void mlir_operand(mlir_t *self, ir_draft_t *draft);
/* `(%a, %b)`. */
void mlir_operand_group(mlir_t *self, ir_draft_t *draft);
/* Refuses types that are not those of the operands. */
void mlir_match_operands(mlir_t *self, const ir_draft_t *draft, ir_type_list_t types, const char *at);
/* `: (operand types) -> result types`. */
void mlir_signature(mlir_t *self, ir_draft_t *draft);
/* `%name: type {attributes} loc(..)`. `attrs` is NULL where there can be none. */
mlir_argument_t mlir_argument(mlir_t *self, ir_field_list_t *attrs);
/* Adds `{..}` to the draft's regions, with these arguments or those of its block's label. */
void mlir_region(mlir_t *self, ir_draft_t *draft, mlir_arguments_t arguments);
/* What follows the name in the generic form. `region` reads one region. */
void mlir_generic(mlir_t *self, ir_draft_t *draft, void (*region)(mlir_t *, ir_draft_t *));
void mlir_labelled_region(mlir_t *self, ir_draft_t *draft);
/* What follows the name in the op's own form. */
void mlir_pretty(mlir_t *self, ir_draft_t *draft);
/* `key = value`, for the keys of the op's own form. */
void mlir_clause(mlir_t *self, ir_draft_t *draft);
