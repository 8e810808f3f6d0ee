/* A StableHLO module in memory: functions, single-block regions, ops and values, all in the module's arena.
 *
 * There are no use lists. A pass builds new ops, calls ir_replace for each value that they stand in for, and ends
 * with ir_resolve, so that it stays linear. A module that is no longer changed may be read by many threads. */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/stablehlo/ir/attr.h"

enum {
    IR_ELEMENTWISE = 1 << 0,
    IR_COLLECTIVE = 1 << 1,
    IR_SIDE_EFFECT = 1 << 2,
    IR_PER_DEVICE = 1 << 3, /* equal operands do not give equal results on two devices */
    IR_TERMINATOR = 1 << 4,
};

typedef enum {
#define IR_OP(kind, ...) OP_##kind,
#include "common/stablehlo/ir/ops.def"
#undef IR_OP
    OP_KIND_COUNT
} ir_op_kind_t;

typedef struct {
    const char *file; /* NULL if unknown */
    uint32_t line, column;
} ir_place_t;

typedef struct {
    ir_place_t text;   /* in the program that was read */
    ir_place_t source; /* in the user's code, from loc(..): the innermost frame */
    const char *name;  /* from loc("name"), or NULL */
} ir_loc_t;

typedef struct ir_op ir_op_t;
typedef struct ir_region ir_region_t;

typedef struct ir_value {
    const ir_type_t *type;
    ir_op_t *op;                  /* NULL for a region's argument */
    ir_region_t *region;          /* of an argument */
    uint32_t index;               /* among the op's results or the region's arguments */
    uint32_t id;                  /* below module->value_count: the index for side tables */
    struct ir_value *replacement; /* until ir_resolve */
} ir_value_t;

struct ir_op {
    ir_op_kind_t kind;
    size_t operand_count, result_count, region_count;
    ir_value_t **operands, **results;
    ir_region_t **regions;
    ir_dict_t attrs;
    const ir_loc_t *loc; /* may be NULL */
    ir_region_t *parent;
    ir_op_t *previous, *next;
};

/* Ends with OP_RETURN. May use the values of the regions around it. */
struct ir_region {
    size_t argument_count;
    ir_value_t **arguments;
    ir_op_t *first, *last;
    ir_op_t *owner; /* NULL for a function's body */
};

typedef struct {
    const char *name;
    bool is_private;
    ir_region_t *body;
    size_t result_count;
    const ir_type_t **result_types;
    ir_dict_t attrs;
    ir_dict_t *argument_attrs, *result_attrs; /* one each */
    const ir_loc_t **argument_locs;           /* one each, which may be NULL */
    const ir_loc_t *loc;
} ir_function_t;

struct ir_module {
    arena_t arena;
    const char *name; /* may be NULL */
    ir_dict_t attrs;
    ir_dict_t meshes; /* the sdy.mesh declarations, by name */
    VEC(ir_function_t *) functions;
    uint32_t value_count;
    const char *text; /* a copy of the text that was read, for carets; may be NULL */
    size_t text_size;
    uint32_t lines_before;                 /* in the file, before `text` */
    map_t types, symbols, strings, arrays; /* private */
};

const char *ir_op_name(ir_op_kind_t kind);
unsigned ir_op_traits(ir_op_kind_t kind);
/* The traits of the op and of every op inside it. A custom call has IR_SIDE_EFFECT if it says so. */
unsigned ir_op_deep_traits(const ir_op_t *op);

/* OP_KIND_COUNT if no op has that name. */
ir_op_kind_t ir_op_find(const char *name, size_t length);

/* The module's one copy of these bytes, with a NUL after them. */
const char *ir_string(ir_module_t *module, const char *text, size_t length);
/* A copy of a location from any module. Accepts NULL. */
const ir_loc_t *ir_loc_import(ir_module_t *module, const ir_loc_t *loc);

ir_module_t *ir_module_new(void);
void ir_module_destroy(ir_module_t **self);
ir_module_t *ir_module_clone(const ir_module_t *self);
ir_function_t *ir_module_find(const ir_module_t *self, const char *name);
/* Adds a function with an empty body and no results. The name must be free. */
ir_function_t *ir_function_new(ir_module_t *module, const char *name, const ir_type_t *const *argument_types,
                               size_t argument_count);
void ir_function_rename(ir_module_t *module, ir_function_t *function, const char *name);
void ir_function_remove(ir_module_t *module, ir_function_t *function);
ir_value_t *ir_function_add_argument(ir_module_t *module, ir_function_t *function, const ir_type_t *type);
/* Takes the result types from the body's OP_RETURN. Results that were there keep their attributes. */
void ir_function_sync_results(ir_module_t *module, ir_function_t *function);

ir_region_t *ir_region_new(ir_module_t *module, const ir_type_t *const *argument_types, size_t argument_count);
ir_value_t *ir_region_add_argument(ir_module_t *module, ir_region_t *region, const ir_type_t *type);

/* Where new ops go: before `before`, or at the end of `region` if that is NULL. */
typedef struct {
    ir_module_t *module;
    ir_region_t *region;
    ir_op_t *before;
    const ir_loc_t *loc;
} ir_builder_t;

/* Builds just before `op`, with its location. */
ir_builder_t ir_builder_before(ir_module_t *module, ir_op_t *op);
ir_op_t *ir_op_new(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *const *operands, size_t operand_count,
                   const ir_type_t *const *result_types, size_t result_count);
void ir_op_add_region(ir_module_t *module, ir_op_t *op, ir_region_t *region);
/* Unlinks the op. Its `next` stays valid, so IR_EACH_OP may go on. */
void ir_op_remove(ir_op_t *op);
void ir_op_move(ir_builder_t *builder, ir_op_t *op);

/* Copies an op with its regions, within a module or from another (`foreign`). `values` maps the id of an old value to
 * the new one and gains the results; within a module, an operand that it lacks stays as it is. */
ir_op_t *ir_op_clone(ir_builder_t *builder, const ir_op_t *op, map_t *values, bool foreign);
ir_region_t *ir_region_clone(ir_module_t *module, const ir_region_t *region, map_t *values, bool foreign);

/* Marks `value` to be replaced in all its uses. */
void ir_replace(ir_value_t *value, ir_value_t *replacement);
/* What `value` stands for, after the replacements so far. */
ir_value_t *ir_current(ir_value_t *value);
/* Applies the replacements to every operand in the region, at any depth. */
void ir_resolve(ir_region_t *region);

#define IR_EACH_OP(op, region) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (ir_op_t *op = (region)->first; op; (op) = (op)->next)

/* "file:line:column: stablehlo.add: <format>", then the line with a caret and the user's source line, where known. */
SHOAL_MUST_USE shoal_status_t ir_op_error(const ir_module_t *module, const ir_op_t *op, shoal_code_t code,
                                          const char *format, ...) PRINTF_LIKE(4) __attribute__((returns_nonnull));
/* The same for an error that is already made, which it takes. */
SHOAL_MUST_USE shoal_status_t ir_op_locate_error(const ir_module_t *module, const ir_op_t *op, shoal_status_t cause)
    __attribute__((returns_nonnull));
/* "add" for stablehlo.add. */
const char *ir_op_short_name(ir_op_kind_t kind);
/* Where the user wrote the op, which may be NULL: "train.py:12" or nothing; and with path, column and name, or NULL. */
label_t ir_op_line(const ir_op_t *op);
const char *ir_op_source(const ir_op_t *op, arena_t *arena);
/* Appends the line of module->text at `place`, and a caret under its column, if there is such a line. */
void ir_append_caret(const ir_module_t *module, ir_place_t place, text_t *out_text);
