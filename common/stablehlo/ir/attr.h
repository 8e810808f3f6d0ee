/* Attributes: immutable trees in their module's arena.
 *
 * However a program was written, an op carries the attributes of its generic form, under those names, as:
 *
 *   array<i64: ..>, array<i1: ..>, and the 1-D dense<..> of older programs in their place     INTS
 *   padding, replica_groups, source_target_pairs, value                                       DENSE
 *   #stablehlo<comparison_direction LT>, #stablehlo<fft_type FFT>, ..      ENUM, name "stablehlo.fft_type", text "FFT"
 *   #stablehlo.dot<..>, .gather<..>, .scatter<..>, .channel_handle<..>     STRUCT "stablehlo.dot", of INT and INTS
 *   #stablehlo.conv<[b, 0, 1, f]x..>      STRUCT "stablehlo.conv", with its raw form's fields (input_batch_dimension..)
 *
 * An absent attribute or field has its default, and an absent list is empty. Shardy's attributes are STRUCTs:
 *
 *   "sdy.mesh"                {axes: ARRAY of "sdy.mesh_axis" {name: STRING, size: INT}, device_ids: INTS}
 *   "sdy.axis"                {name: STRING, and for a sub-axis pre_size: INT, size: INT}
 *   "sdy.dimension"           {axes: ARRAY of "sdy.axis", closed: BOOL, priority: INT if given}
 *   "sdy.sharding"            {mesh: SYMBOL or "sdy.mesh", dimensions: ARRAY of "sdy.dimension",
 *                              replicated: ARRAY of "sdy.axis", unreduced: ARRAY of "sdy.axis"}
 *   "sdy.sharding_per_value"  {shardings: ARRAY of "sdy.sharding"}
 *   "sdy.manual_axes"         {axes: ARRAY of STRING} */
#pragma once

#include "common/stablehlo/ir/type.h"

typedef enum {
    IR_ATTR_UNIT,
    IR_ATTR_BOOL,   /* integer */
    IR_ATTR_INT,    /* integer, dtype */
    IR_ATTR_FLOAT,  /* real, dtype */
    IR_ATTR_STRING, /* text, count bytes */
    IR_ATTR_SYMBOL, /* text, without the @ */
    IR_ATTR_ENUM,   /* name, text */
    IR_ATTR_TYPE,   /* type; a bare element type is a rank-0 tensor, with dtype set too */
    IR_ATTR_INTS,   /* ints[count], dtype */
    IR_ATTR_DENSE,  /* type, data, count elements: 1 for a splat, else all of them */
    IR_ATTR_ARRAY,  /* items[count] */
    IR_ATTR_DICT,   /* fields */
    IR_ATTR_STRUCT, /* name, fields */
    IR_ATTR_OPAQUE, /* text: another dialect's attribute, as it was written */
} ir_attr_kind_t;

typedef struct ir_attr ir_attr_t;

typedef struct {
    const char *name;
    const ir_attr_t *value;
} ir_field_t;

typedef struct {
    ir_field_t *items;
    size_t count;
} ir_dict_t;

struct ir_attr {
    ir_attr_kind_t kind;
    shoal_dtype_t dtype;
    size_t count;
    const char *name;
    const ir_type_t *type;
    union {
        int64_t integer;
        double real;
        const char *text;
        const int64_t *ints;
        const void *data; /* laid out as shoal_types.h says */
        const ir_attr_t *const *items;
        ir_dict_t fields;
    };
};

typedef struct {
    const int64_t *items;
    size_t count;
} ir_ints_t;

/* Constructors copy the strings, arrays and bytes that they are given. */
const ir_attr_t *ir_attr_unit(ir_module_t *module);
const ir_attr_t *ir_attr_bool(ir_module_t *module, bool value);
const ir_attr_t *ir_attr_int(ir_module_t *module, int64_t value);
const ir_attr_t *ir_attr_typed_int(ir_module_t *module, shoal_dtype_t dtype, int64_t value);
const ir_attr_t *ir_attr_float(ir_module_t *module, shoal_dtype_t dtype, double value);
const ir_attr_t *ir_attr_string(ir_module_t *module, const char *text);
const ir_attr_t *ir_attr_symbol(ir_module_t *module, const char *text);
/* A STRING, SYMBOL or OPAQUE. */
const ir_attr_t *ir_attr_text(ir_module_t *module, ir_attr_kind_t kind, const char *text, size_t length);
const ir_attr_t *ir_attr_enum(ir_module_t *module, const char *name, const char *text);
const ir_attr_t *ir_attr_ints(ir_module_t *module, const int64_t *values, size_t count);
const ir_attr_t *ir_attr_typed_ints(ir_module_t *module, shoal_dtype_t dtype, const int64_t *values, size_t count);
const ir_attr_t *ir_attr_dense(ir_module_t *module, const ir_type_t *type, const void *data, bool splat);
const ir_attr_t *ir_attr_array(ir_module_t *module, const ir_attr_t *const *items, size_t count);
/* A DICT if `name` is NULL. Fields without a value are left out. */
const ir_attr_t *ir_attr_struct(ir_module_t *module, const char *name, const ir_field_t *fields, size_t count);
/* A deep copy, from any module. */
ir_dict_t ir_dict_import(ir_module_t *module, ir_dict_t dict);
/* By content, also across modules. */
bool ir_dict_equal(ir_dict_t a, ir_dict_t b);
bool ir_attr_equal(const ir_attr_t *a, const ir_attr_t *b);

/* The getters give NULL, the fallback or an empty list for a field that is absent or of another kind. */
const ir_attr_t *ir_dict_get(ir_dict_t dict, const char *name);
/* An INT or BOOL. */
int64_t ir_dict_int(ir_dict_t dict, const char *name, int64_t fallback);
double ir_dict_float(ir_dict_t dict, const char *name, double fallback);
/* A STRING, SYMBOL or ENUM. */
const char *ir_dict_text(ir_dict_t dict, const char *name, const char *fallback);
ir_ints_t ir_dict_ints(ir_dict_t dict, const char *name);
/* The fields of a DICT or STRUCT. */
ir_dict_t ir_dict_fields(ir_dict_t dict, const char *name);
/* Adds, replaces or (for NULL) removes a field. Other copies of `*dict` are not changed. */
void ir_dict_set(ir_module_t *module, ir_dict_t *dict, const char *name, const ir_attr_t *value);
/* By name, in place: only for a dictionary that nothing else shares. */
void ir_dict_sort(ir_dict_t dict);

/* Element `index` of a DENSE, splat or not. */
int64_t ir_dense_int(const ir_attr_t *dense, size_t index);
double ir_dense_double(const ir_attr_t *dense, size_t index);
/* Writes all its elements. */
void ir_dense_expand(const ir_attr_t *dense, void *out_data);
