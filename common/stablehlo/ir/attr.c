#include "common/stablehlo/ir/attr.h"

#include <assert.h>

#include "common/stablehlo/ir/ir.h"
#include "common/tensor/element.h"

static const ir_attr_t *make(ir_module_t *module, ir_attr_t attr) {
    return arena_copy(&module->arena, &attr, sizeof attr);
}

static const char *intern(ir_module_t *module, const char *text) {
    return text ? ir_string(module, text, strlen(text)) : NULL;
}

const ir_attr_t *ir_attr_unit(ir_module_t *module) {
    return make(module, (ir_attr_t){.kind = IR_ATTR_UNIT});
}

const ir_attr_t *ir_attr_bool(ir_module_t *module, bool value) {
    return make(module, (ir_attr_t){.kind = IR_ATTR_BOOL, .dtype = SHOAL_BOOL, .integer = value});
}

const ir_attr_t *ir_attr_typed_int(ir_module_t *module, shoal_dtype_t dtype, int64_t value) {
    return make(module, (ir_attr_t){.kind = IR_ATTR_INT, .dtype = dtype, .integer = value});
}

const ir_attr_t *ir_attr_int(ir_module_t *module, int64_t value) {
    return ir_attr_typed_int(module, SHOAL_I64, value);
}

const ir_attr_t *ir_attr_float(ir_module_t *module, shoal_dtype_t dtype, double value) {
    return make(module, (ir_attr_t){.kind = IR_ATTR_FLOAT, .dtype = dtype, .real = value});
}

const ir_attr_t *ir_attr_text(ir_module_t *module, ir_attr_kind_t kind, const char *text, size_t length) {
    assert(kind == IR_ATTR_STRING || kind == IR_ATTR_SYMBOL || kind == IR_ATTR_OPAQUE);
    return make(module, (ir_attr_t){.kind = kind, .text = ir_string(module, text, length), .count = length});
}

const ir_attr_t *ir_attr_string(ir_module_t *module, const char *text) {
    return ir_attr_text(module, IR_ATTR_STRING, text, strlen(text));
}

const ir_attr_t *ir_attr_symbol(ir_module_t *module, const char *text) {
    return ir_attr_text(module, IR_ATTR_SYMBOL, text, strlen(text));
}

const ir_attr_t *ir_attr_enum(ir_module_t *module, const char *name, const char *text) {
    return make(module, (ir_attr_t){.kind = IR_ATTR_ENUM,
                                    .name = intern(module, name),
                                    .text = intern(module, text),
                                    .count = strlen(text)});
}

const ir_attr_t *ir_attr_typed_ints(ir_module_t *module, shoal_dtype_t dtype, const int64_t *values, size_t count) {
    const int64_t *copy = arena_copy(&module->arena, values, count * sizeof *values);
    return make(module, (ir_attr_t){.kind = IR_ATTR_INTS, .dtype = dtype, .ints = copy, .count = count});
}

const ir_attr_t *ir_attr_ints(ir_module_t *module, const int64_t *values, size_t count) {
    return ir_attr_typed_ints(module, SHOAL_I64, values, count);
}

const ir_attr_t *ir_attr_dense(ir_module_t *module, const ir_type_t *type, const void *data, bool splat) {
    size_t count = splat ? 1 : (size_t)ir_type_elements(type);
    const void *copy = arena_copy(&module->arena, data, count * shoal_dtype_size(type->dtype));
    return make(module,
                (ir_attr_t){.kind = IR_ATTR_DENSE, .dtype = type->dtype, .type = type, .data = copy, .count = count});
}

const ir_attr_t *ir_attr_array(ir_module_t *module, const ir_attr_t *const *items, size_t count) {
    const ir_attr_t *const *copy = arena_copy(&module->arena, items, count * sizeof *items);
    return make(module, (ir_attr_t){.kind = IR_ATTR_ARRAY, .items = copy, .count = count});
}

const ir_attr_t *ir_attr_struct(ir_module_t *module, const char *name, const ir_field_t *fields, size_t count) {
    ir_dict_t dict = {ARENA_ARRAY(&module->arena, ir_field_t, count), 0};
    for (size_t i = 0; i < count; i++)
        if (fields[i].value)
            dict.items[dict.count++] = (ir_field_t){intern(module, fields[i].name), fields[i].value};
    return make(
        module,
        (ir_attr_t){.kind = name ? IR_ATTR_STRUCT : IR_ATTR_DICT, .name = intern(module, name), .fields = dict});
}

static const ir_attr_t *ir_attr_import(ir_module_t *module, const ir_attr_t *attr);

ir_dict_t ir_dict_import(ir_module_t *module, ir_dict_t dict) {
    ir_field_t *items = ARENA_ARRAY(&module->arena, ir_field_t, dict.count);
    for (size_t i = 0; i < dict.count; i++)
        items[i] = (ir_field_t){intern(module, dict.items[i].name), ir_attr_import(module, dict.items[i].value)};
    return (ir_dict_t){items, dict.count};
}

static size_t text_length(const ir_attr_t *attr) {
    return attr->kind == IR_ATTR_STRING ? attr->count : strlen(attr->text);
}

static const ir_attr_t *ir_attr_import(ir_module_t *module, const ir_attr_t *attr) {
    if (!attr)
        return NULL;
    arena_t *arena = &module->arena;
    ir_attr_t copy = *attr;
    copy.name = intern(module, attr->name);
    copy.type = attr->type ? ir_type_intern(module, attr->type) : NULL;
    switch (attr->kind) {
    case IR_ATTR_STRING:
    case IR_ATTR_SYMBOL:
    case IR_ATTR_ENUM:
    case IR_ATTR_OPAQUE: copy.text = ir_string(module, attr->text, text_length(attr)); break;
    case IR_ATTR_INTS: copy.ints = arena_copy(arena, attr->ints, attr->count * sizeof *attr->ints); break;
    case IR_ATTR_DENSE: return ir_attr_dense(module, copy.type, attr->data, attr->count == 1);
    case IR_ATTR_DICT:
    case IR_ATTR_STRUCT: copy.fields = ir_dict_import(module, attr->fields); break;
    case IR_ATTR_ARRAY: {
        const ir_attr_t **items = ARENA_ARRAY(arena, const ir_attr_t *, attr->count);
        for (size_t i = 0; i < attr->count; i++)
            items[i] = ir_attr_import(module, attr->items[i]);
        copy.items = items;
        break;
    }
    default: break;
    }
    return make(module, copy);
}

bool ir_dict_equal(ir_dict_t a, ir_dict_t b) {
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++) {
        bool in_step = strcmp(a.items[i].name, b.items[i].name) == 0;
        equal = ir_attr_equal(a.items[i].value, in_step ? b.items[i].value : ir_dict_get(b, a.items[i].name));
    }
    return equal;
}

static const char *dense_element(const ir_attr_t *dense, size_t index) {
    return (const char *)dense->data + (dense->count == 1 ? 0 : index * shoal_dtype_size(dense->type->dtype));
}

static bool denses_equal(const ir_attr_t *a, const ir_attr_t *b) {
    if (!ir_type_equal(a->type, b->type))
        return false;
    size_t size = shoal_dtype_size(a->type->dtype);
    if (ir_type_elements(a->type) == 0)
        return true;
    if (a->count == b->count)
        return memcmp(a->data, b->data, a->count * size) == 0;
    for (size_t i = 0; i < MAX(a->count, b->count); i++)
        if (memcmp(dense_element(a, i), dense_element(b, i), size) != 0)
            return false;
    return true;
}

static bool arrays_equal(const ir_attr_t *a, const ir_attr_t *b) {
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = ir_attr_equal(a->items[i], b->items[i]);
    return equal;
}

bool ir_attr_equal(const ir_attr_t *a, const ir_attr_t *b) {
    if (a == b || !a || !b)
        return a == b;
    if (a->kind != b->kind || !a->name != !b->name || (a->name && strcmp(a->name, b->name) != 0))
        return false;
    switch (a->kind) {
    case IR_ATTR_UNIT: return true;
    case IR_ATTR_BOOL:
    case IR_ATTR_INT: return a->integer == b->integer;
    case IR_ATTR_FLOAT:
        return a->dtype == b->dtype && float_encode(a->dtype, a->real) == float_encode(b->dtype, b->real);
    case IR_ATTR_TYPE: return a->dtype == b->dtype && ir_type_equal(a->type, b->type);
    case IR_ATTR_INTS: return a->count == b->count && memcmp(a->ints, b->ints, a->count * sizeof *a->ints) == 0;
    case IR_ATTR_DENSE: return denses_equal(a, b);
    case IR_ATTR_ARRAY: return arrays_equal(a, b);
    case IR_ATTR_DICT:
    case IR_ATTR_STRUCT: return ir_dict_equal(a->fields, b->fields);
    default: return text_length(a) == text_length(b) && memcmp(a->text, b->text, text_length(a)) == 0;
    }
}

const ir_attr_t *ir_dict_get(ir_dict_t dict, const char *name) {
    for (size_t i = 0; i < dict.count; i++)
        if (strcmp(dict.items[i].name, name) == 0)
            return dict.items[i].value;
    return NULL;
}

static const ir_attr_t *get_kinds(ir_dict_t dict, const char *name, unsigned kinds) {
    const ir_attr_t *attr = ir_dict_get(dict, name);
    return attr && (kinds >> attr->kind & 1) ? attr : NULL;
}

int64_t ir_dict_int(ir_dict_t dict, const char *name, int64_t fallback) {
    const ir_attr_t *attr = get_kinds(dict, name, 1 << IR_ATTR_INT | 1 << IR_ATTR_BOOL);
    return attr ? attr->integer : fallback;
}

double ir_dict_float(ir_dict_t dict, const char *name, double fallback) {
    const ir_attr_t *attr = get_kinds(dict, name, 1 << IR_ATTR_FLOAT);
    return attr ? attr->real : fallback;
}

const char *ir_dict_text(ir_dict_t dict, const char *name, const char *fallback) {
    const ir_attr_t *attr = get_kinds(dict, name, 1 << IR_ATTR_STRING | 1 << IR_ATTR_SYMBOL | 1 << IR_ATTR_ENUM);
    return attr ? attr->text : fallback;
}

ir_ints_t ir_dict_ints(ir_dict_t dict, const char *name) {
    static const int64_t none[1]; /* so that an empty list may be given to memcpy */
    const ir_attr_t *attr = get_kinds(dict, name, 1 << IR_ATTR_INTS);
    return attr ? (ir_ints_t){attr->ints, attr->count} : (ir_ints_t){none, 0};
}

ir_dict_t ir_dict_fields(ir_dict_t dict, const char *name) {
    const ir_attr_t *attr = get_kinds(dict, name, 1 << IR_ATTR_DICT | 1 << IR_ATTR_STRUCT);
    return attr ? attr->fields : (ir_dict_t){0};
}

void ir_dict_set(ir_module_t *module, ir_dict_t *dict, const char *name, const ir_attr_t *value) {
    if (!value && !ir_dict_get(*dict, name))
        return;
    ir_dict_t changed = {ARENA_ARRAY(&module->arena, ir_field_t, dict->count + 1), 0};
    bool found = false;
    for (size_t i = 0; i < dict->count; i++) {
        bool named = strcmp(dict->items[i].name, name) == 0;
        found |= named;
        if (!named || value)
            changed.items[changed.count++] = (ir_field_t){dict->items[i].name, named ? value : dict->items[i].value};
    }
    if (!found)
        changed.items[changed.count++] = (ir_field_t){intern(module, name), value};
    *dict = changed;
}

static int compare_fields(const void *a, const void *b) {
    return strcmp(((const ir_field_t *)a)->name, ((const ir_field_t *)b)->name);
}

void ir_dict_sort(ir_dict_t dict) {
    if (dict.count > 1)
        qsort(dict.items, dict.count, sizeof *dict.items, compare_fields);
}

int64_t ir_dense_int(const ir_attr_t *dense, size_t index) {
    return element_get_int(dense->type->dtype, dense_element(dense, index), 0);
}

double ir_dense_double(const ir_attr_t *dense, size_t index) {
    return element_get_double(dense->type->dtype, dense_element(dense, index), 0);
}

void ir_dense_expand(const ir_attr_t *dense, void *out_data) {
    assert(dense->kind == IR_ATTR_DENSE);
    size_t size = ir_type_size(dense->type), done = MIN(size, dense->count * shoal_dtype_size(dense->type->dtype));
    if (done == 0)
        return;
    memcpy(out_data, dense->data, done);
    for (; done < size; done += MIN(done, size - done))
        memcpy((char *)out_data + done, out_data, MIN(done, size - done));
}
