/* What the text and bytecode readers share: errors, limits, and making ops, functions and constants from their parts.
 *
 * A reader owns all that it allocates, so an error leaves by longjmp, straight to ir_reader_run. */
#pragma once

#include <setjmp.h>

#include "common/stablehlo/ir/ir.h"

typedef struct {
    ir_module_t *module;
    const char *file;
    const char *start, *at, *end; /* errors point at `at` */
    arena_t scratch;
    map_t names;
    struct {
        ir_field_t *items;
        size_t count, capacity;
    } meshes;
    const char *line_start, *counted; /* the last place that was asked for */
    uint32_t lines_counted;
    int depth, deepest;
    uint64_t op_count, constant_bytes, expanded_bytes, expansion_limit;
    shoal_status_t status;
    jmp_buf escape;
} ir_reader_t;

/* Calls `read` with a new module. `self` must have `file`, `start` and `end` set. */
SHOAL_MUST_USE shoal_status_t ir_reader_run(ir_reader_t *self, void (*read)(void *), void *context,
                                            ir_module_t **out_module);
_Noreturn void ir_reader_fail(ir_reader_t *self, shoal_code_t code, const char *format, ...) PRINTF_LIKE(3);
#define IR_REFUSE(reader, ...) ir_reader_fail(reader, SHOAL_INVALID_ARGUMENT, __VA_ARGS__)
/* Of `at`, in text. Cheap while the places asked for move forward. */
ir_place_t ir_reader_place(ir_reader_t *self);
/* Bytes of the program, made fit for a message. */
label_t ir_reader_quote(const char *text, size_t length);

/* Zeroed memory that lasts until the reading ends. */
void *ir_reader_alloc(ir_reader_t *self, size_t count, size_t size) __attribute__((returns_nonnull));
void *ir_reader_grow(ir_reader_t *self, void *items, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));
/* VEC_PUSH, in the reader's memory. */
#define IR_PUSH(reader, vec, ...) \
    do { \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
        if ((vec)->count == (vec)->capacity) \
            (vec)->items = ir_reader_grow(reader, (vec)->items, &(vec)->capacity, sizeof pushed_); \
        (vec)->items[(vec)->count++] = pushed_; \
    } while (0)

typedef VEC(int64_t) ir_int_list_t;
typedef VEC(const ir_type_t *) ir_type_list_t;
typedef VEC(const ir_attr_t *) ir_attr_list_t;
typedef VEC(const ir_loc_t *) ir_loc_list_t;
typedef VEC(ir_field_t) ir_field_list_t;

enum { IR_MESH_NAMES = '@' };
/* Where the reader keeps what a name stands for; NULL at first. `name` must outlive the reading. */
void **ir_reader_slot(ir_reader_t *self, char space, const char *name, size_t length);

/* Around each level of nesting. */
void ir_reader_enter(ir_reader_t *self);
void ir_reader_leave(ir_reader_t *self);

/* What an attribute or type that is defined once would take if it were written out where it is used. Passes walk
 * attributes as trees, so sharing must not hide depth or size from the limits. */
typedef struct {
    uint64_t bytes;
    int depth;
} ir_cost_t;

ir_cost_t ir_reader_measure_begin(ir_reader_t *self);
ir_cost_t ir_reader_measure_end(ir_reader_t *self, ir_cost_t begun, size_t own_bytes);
void ir_reader_charge(ir_reader_t *self, ir_cost_t cost);

/* Checks and interns a tensor type. `encoding` may be NULL. */
const ir_type_t *ir_reader_tensor(ir_reader_t *self, const ir_type_t *element, const int64_t *dims, size_t rank,
                                  const ir_attr_t *encoding);
/* A tuple, or the one value that a future stands for. */
const ir_type_t *ir_reader_tuple(ir_reader_t *self, ir_type_list_t members, bool is_future);
/* A quantized element, as a rank-0 tensor. */
const ir_type_t *ir_reader_quantized(ir_reader_t *self, shoal_dtype_t storage, const ir_quant_t *quant);
/* SHOAL_DTYPE_NONE if there is no integer of that width. */
shoal_dtype_t ir_integer_dtype(uint64_t bits, bool is_unsigned);

const ir_attr_t *ir_reader_type_attr(ir_reader_t *self, const ir_type_t *type, bool bare);
/* A STRUCT "function" {inputs, results: ARRAY of TYPE}. */
const ir_attr_t *ir_reader_function_type(ir_reader_t *self, ir_type_list_t inputs, ir_type_list_t results);
/* Sorted by name, in the module. Refuses a name that comes twice. */
ir_dict_t ir_reader_dict(ir_reader_t *self, ir_field_list_t fields);
const ir_attr_t *ir_reader_dict_attr(ir_reader_t *self, ir_dict_t dict);
/* Sorted by name, without the empty lists and zeros that are defaults. */
const ir_attr_t *ir_reader_struct(ir_reader_t *self, const char *name, ir_field_list_t fields);
/* A BOOL, INT or FLOAT, from one element in the low bytes of `*element`. */
const ir_attr_t *ir_reader_number(ir_reader_t *self, shoal_dtype_t dtype, const uint64_t *element);
/* A DENSE of zeros for the caller to fill in, through `*out_data`. */
const ir_attr_t *ir_reader_new_dense(ir_reader_t *self, const ir_type_t *type, bool splat, void **out_data);
/* From MLIR's raw layout: a splat or every element, and bools as bits or as bytes. */
const ir_attr_t *ir_reader_raw_dense(ir_reader_t *self, const ir_type_t *type, const void *data, size_t size);
/* Stands for a constant whose data was left out of the program: an OPAQUE, which no op takes as its value. */
const ir_attr_t *ir_reader_elided(ir_reader_t *self, const ir_type_t *type);
bool ir_attr_is_elided(const ir_attr_t *attr);
/* A DENSE of integers with at most one dimension, as INTS. Anything else passes through. */
const ir_attr_t *ir_reader_dense_to_ints(ir_reader_t *self, const ir_attr_t *attr);

/* A location's name or file, in the module. Every op may repeat it, so a very long one is cut. */
const char *ir_reader_loc_text(ir_reader_t *self, const char *text, size_t length);
/* Fills in the source and the name, where `loc` lacks them. */
void ir_loc_fuse(ir_loc_t *loc, ir_loc_t other);

/* An op whose parts have been read. */
typedef struct {
    const char *at; /* for errors */
    ir_op_kind_t kind;
    VEC(ir_value_t *) operands;
    ir_type_list_t result_types;
    VEC(ir_region_t *) regions;
    ir_field_list_t attrs;
    ir_loc_list_t argument_locs; /* of the first region */
    ir_loc_t *loc;
} ir_draft_t;

/* Refuses a name that is not in ops.def. */
ir_op_kind_t ir_reader_op_kind(ir_reader_t *self, const char *name, size_t length);
/* Does nothing for a NULL value. `name` must outlive the module. */
void ir_draft_set(ir_reader_t *self, ir_draft_t *draft, const char *name, const ir_attr_t *value);
/* Removes an attribute and returns it, or NULL. */
const ir_attr_t *ir_draft_take(ir_draft_t *draft, const char *name);
/* Refuses the program if so many more ops would take it past the limit. */
void ir_reader_expect_ops(ir_reader_t *self, uint64_t count);
/* Returns the values of its results. */
ir_value_t **ir_reader_add_op(ir_reader_t *self, ir_region_t *region, ir_draft_t *draft);
/* For an op that is read as other ops: builds those, and returns its results. NULL for any other op. */
ir_value_t **ir_reader_expand(ir_reader_t *self, ir_builder_t *builder, const ir_draft_t *draft);
/* The DENSE list of the groups that an ir_sdy_mesh_groups stands for. */
const ir_attr_t *ir_reader_mesh_groups(ir_reader_t *self, const ir_attr_t *groups);
/* These take the attributes of the generic func.func, sdy.mesh and builtin.module. */
void ir_reader_add_function(ir_reader_t *self, ir_draft_t *draft);
void ir_reader_add_mesh(ir_reader_t *self, ir_draft_t *draft);
void ir_reader_name_module(ir_reader_t *self, ir_draft_t *draft);
