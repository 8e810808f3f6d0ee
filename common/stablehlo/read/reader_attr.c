/* Types and attributes from the parts that a reader found, checked against the limits. */
#include <math.h>

#include "common/base/bounds.h"
#include "common/stablehlo/ir/print.h"
#include "common/stablehlo/read/reader.h"
#include "common/tensor/element.h"

shoal_dtype_t ir_integer_dtype(uint64_t bits, bool is_unsigned) {
    dtype_class_t class = is_unsigned ? DTYPE_UNSIGNED : bits == 1 ? DTYPE_BOOL : DTYPE_SIGNED;
    for (shoal_dtype_t dtype = SHOAL_BOOL; dtype <= SHOAL_U64; dtype++)
        if (dtype_info(dtype)->class == class && (uint64_t)dtype_info(dtype)->bits == bits)
            return dtype;
    return SHOAL_DTYPE_NONE;
}

static const int64_t *bounds_of(ir_reader_t *self, const ir_attr_t *encoding, size_t rank) {
    if (!encoding)
        return NULL;
    if (encoding->kind != IR_ATTR_STRUCT || strcmp(encoding->name, "stablehlo.type_extensions") != 0)
        ir_reader_fail(self, SHOAL_UNIMPLEMENTED, "the only tensor encoding that is supported is #stablehlo.bounds");
    ir_ints_t bounds = ir_dict_ints(encoding->fields, "bounds");
    if (bounds.count != rank)
        IR_REFUSE(self, "a tensor of rank %zu has %zu bounds", rank, bounds.count);
    return bounds.items;
}

const ir_type_t *ir_reader_tensor(ir_reader_t *self, const ir_type_t *element, const int64_t *dims, size_t rank,
                                  const ir_attr_t *encoding) {
    if (rank > SHOAL_MAX_RANK)
        ir_reader_fail(self, SHOAL_RESOURCE_EXHAUSTED, "the rank is past the limit of %d", SHOAL_MAX_RANK);
    ir_type_t type = {.dtype = element->dtype, .rank = (int)rank, .dims = dims, .quant = element->quant};
    type.bounds = bounds_of(self, encoding, rank);
    shoal_shape_t largest = {.dtype = type.dtype, .rank = type.rank};
    for (size_t d = 0; d < rank; d++) {
        int64_t bound = type.bounds ? type.bounds[d] : IR_DYNAMIC;
        if (dims[d] < IR_DYNAMIC || bound < IR_DYNAMIC)
            IR_REFUSE(self, "dimension %zu is negative", d);
        if (dims[d] != IR_DYNAMIC && bound != IR_DYNAMIC)
            IR_REFUSE(self, "dimension %zu is static, so it cannot have a bound", d);
        largest.dims[d] = dims[d] != IR_DYNAMIC ? dims[d] : bound != IR_DYNAMIC ? bound : 1;
    }
    if (shoal_shape_size(&largest) > MAX_TENSOR_BYTES)
        ir_reader_fail(self, SHOAL_RESOURCE_EXHAUSTED, "%s is past the limit of %s for a tensor",
                       ir_type_label(&type).text, label_bytes(MAX_TENSOR_BYTES).text);
    return ir_type_intern(self->module, &type);
}

const ir_type_t *ir_reader_tuple(ir_reader_t *self, ir_type_list_t members, bool is_future) {
    ir_type_t tuple = {.kind = IR_TYPE_TUPLE, .member_count = members.count, .members = members.items};
    return is_future && members.count == 1 ? members.items[0] : ir_type_intern(self->module, &tuple);
}

const ir_type_t *ir_reader_quantized(ir_reader_t *self, shoal_dtype_t storage, const ir_quant_t *quant) {
    if (!dtype_is_integer(storage) || dtype_info(storage)->bits > 32 || !dtype_is_float(quant->expressed))
        IR_REFUSE(self, "a quantized type stores an integer of 2 to 32 bits and expresses a float");
    if (quant->count == 0 || quant->axis >= SHOAL_MAX_RANK)
        IR_REFUSE(self, "a quantized type needs a scale, and a dimension below %d", SHOAL_MAX_RANK);
    for (size_t i = 0; i < quant->count; i++)
        if (!isfinite(quant->scales[i]))
            IR_REFUSE(self, "a quantized type's scale must be finite");
    return ir_type_intern(self->module, &(ir_type_t){.dtype = storage, .quant = quant});
}

static const ir_attr_t *make(ir_reader_t *self, ir_attr_t attr) {
    return arena_copy(&self->module->arena, &attr, sizeof attr);
}

const ir_attr_t *ir_reader_type_attr(ir_reader_t *self, const ir_type_t *type, bool bare) {
    return make(self, (ir_attr_t){.kind = IR_ATTR_TYPE, .type = type, .dtype = bare ? type->dtype : SHOAL_DTYPE_NONE});
}

static const ir_attr_t *type_array(ir_reader_t *self, ir_type_list_t types) {
    const ir_attr_t **items = ir_reader_alloc(self, types.count, sizeof *items);
    for (size_t i = 0; i < types.count; i++)
        items[i] = ir_reader_type_attr(self, types.items[i], false);
    return ir_attr_array(self->module, items, types.count);
}

const ir_attr_t *ir_reader_function_type(ir_reader_t *self, ir_type_list_t inputs, ir_type_list_t results) {
    const ir_field_t fields[] = {{"inputs", type_array(self, inputs)}, {"results", type_array(self, results)}};
    return ir_attr_struct(self->module, "function", fields, COUNT_OF(fields));
}

ir_dict_t ir_reader_dict(ir_reader_t *self, ir_field_list_t fields) {
    if (fields.count == 0)
        return (ir_dict_t){0};
    ir_field_t *items = arena_copy(&self->module->arena, fields.items, fields.count * sizeof *items);
    ir_dict_sort((ir_dict_t){items, fields.count});
    for (size_t i = 1; i < fields.count; i++)
        if (strcmp(items[i - 1].name, items[i].name) == 0)
            IR_REFUSE(self, "\"%s\" is given twice", label_printable(items[i].name).text);
    return (ir_dict_t){items, fields.count};
}

const ir_attr_t *ir_reader_dict_attr(ir_reader_t *self, ir_dict_t dict) {
    return make(self, (ir_attr_t){.kind = IR_ATTR_DICT, .fields = dict});
}

/* MLIR leaves these out of text, and writes them in bytecode. */
static bool goes_unsaid(const ir_field_t *field) {
    const ir_attr_t *value = field->value;
    if (value->kind == IR_ATTR_INT && value->integer == 0)
        return strcmp(field->name, "index_vector_dim") == 0 || strcmp(field->name, "ulps") == 0;
    return (value->kind == IR_ATTR_INTS && value->count == 0) || (value->kind == IR_ATTR_FLOAT && value->real == 0);
}

const ir_attr_t *ir_reader_struct(ir_reader_t *self, const char *name, ir_field_list_t fields) {
    size_t kept = 0;
    VEC_EACH (field, &fields) {
        if (field->value->kind == IR_ATTR_ARRAY)
            IR_REFUSE(self, "%s of #%s can list only integers", label_printable(field->name).text, name);
        if (!goes_unsaid(field))
            fields.items[kept++] = *field;
    }
    fields.count = kept;
    return make(self, (ir_attr_t){.kind = IR_ATTR_STRUCT, .name = name, .fields = ir_reader_dict(self, fields)});
}

const ir_attr_t *ir_reader_number(ir_reader_t *self, shoal_dtype_t dtype, const uint64_t *element) {
    if (dtype_is_float(dtype))
        return ir_attr_float(self->module, dtype, element_get_double(dtype, element, 0));
    int64_t value = element_get_int(dtype, element, 0);
    return dtype == SHOAL_BOOL ? ir_attr_bool(self->module, value) : ir_attr_typed_int(self->module, dtype, value);
}

static void count_constant_bytes(ir_reader_t *self, uint64_t bytes) {
    self->constant_bytes += bytes;
    if (self->constant_bytes > MAX_CONSTANT_BYTES)
        ir_reader_fail(self, SHOAL_RESOURCE_EXHAUSTED,
                       "the program's constants are past the limit of %s\n  pass large tensors as arguments",
                       label_bytes(MAX_CONSTANT_BYTES).text);
}

static size_t dense_count(ir_reader_t *self, const ir_type_t *type) {
    if (type->kind != IR_TYPE_TENSOR || !ir_type_is_static(type))
        IR_REFUSE(self, "a constant must be a tensor with a static shape, not %s", ir_type_label(type).text);
    return ir_type_elements(type);
}

const ir_attr_t *ir_reader_new_dense(ir_reader_t *self, const ir_type_t *type, bool splat, void **out_data) {
    size_t count = dense_count(self, type), size = shoal_dtype_size(type->dtype);
    count = splat ? 1 : count;
    count_constant_bytes(self, count * size);
    *out_data = arena_alloc(&self->module->arena, count, size);
    return make(
        self,
        (ir_attr_t){.kind = IR_ATTR_DENSE, .dtype = type->dtype, .type = type, .count = count, .data = *out_data});
}

/* MLIR leaves the upper bits of a small element unspecified. */
static void extend_small_elements(const dtype_info_t *info, uint8_t *bytes, size_t count) {
    unsigned mask = (1U << info->bits) - 1, sign = info->class == DTYPE_SIGNED ? 1U << (info->bits - 1) : 0;
    for (size_t i = 0; i < count; i++)
        bytes[i] = info->class == DTYPE_BOOL ? bytes[i] != 0 : ((bytes[i] & mask) ^ sign) - sign;
}

const ir_attr_t *ir_reader_raw_dense(ir_reader_t *self, const ir_type_t *type, const void *data, size_t size) {
    const dtype_info_t *info = dtype_info(type->dtype);
    const uint8_t *bytes = data;
    size_t count = dense_count(self, type);
    bool splat = size == (size_t)info->size && count > 0;
    bool packed = type->dtype == SHOAL_BOOL && count > 1 && size == (count + 7) / 8 &&
                  !(splat && (bytes[0] == 0 || bytes[0] == 0xff));
    if (!packed && size != (size_t)info->size && size != count * info->size)
        IR_REFUSE(self, "%s takes %zu bytes, but the constant has %zu", ir_type_label(type).text, count * info->size,
                  size);
    void *out;
    const ir_attr_t *attr = ir_reader_new_dense(self, type, splat && !packed, &out);
    if (packed) {
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)out)[i] = bytes[i / 8] >> (i % 8) & 1;
    } else if (attr->count) {
        memcpy(out, data, attr->count * info->size);
        if (info->bits < 8)
            extend_small_elements(info, out, attr->count);
    }
    return attr;
}

const ir_attr_t *ir_reader_dense_to_ints(ir_reader_t *self, const ir_attr_t *attr) {
    if (!attr || attr->kind != IR_ATTR_DENSE || attr->type->rank > 1 ||
        !(dtype_is_integer(attr->dtype) || attr->dtype == SHOAL_BOOL))
        return attr;
    size_t count = ir_type_elements(attr->type);
    ir_reader_charge(self, (ir_cost_t){.bytes = count * sizeof(int64_t)});
    count_constant_bytes(self, count * sizeof(int64_t));
    int64_t *ints = ARENA_ARRAY(&self->module->arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        ints[i] = ir_dense_int(attr, i);
    shoal_dtype_t dtype = attr->dtype == SHOAL_BOOL ? SHOAL_BOOL : SHOAL_I64;
    return make(self, (ir_attr_t){.kind = IR_ATTR_INTS, .dtype = dtype, .ints = ints, .count = count});
}

static const char elided_prefix[] = "dense_resource<__elided__> : ";

const ir_attr_t *ir_reader_elided(ir_reader_t *self, const ir_type_t *type) {
    text_t text = {0};
    text_puts(&text, elided_prefix);
    ir_print_type(type, &text);
    const ir_attr_t *attr = ir_attr_text(self->module, IR_ATTR_OPAQUE, text.data, text.size);
    text_free(&text);
    return attr;
}

bool ir_attr_is_elided(const ir_attr_t *attr) {
    return attr->kind == IR_ATTR_OPAQUE && strncmp(attr->text, elided_prefix, strlen(elided_prefix)) == 0;
}

const char *ir_reader_loc_text(ir_reader_t *self, const char *text, size_t length) {
    return ir_string(self->module, text, MIN(length, MAX_LOCATION_BYTES));
}

void ir_loc_fuse(ir_loc_t *loc, ir_loc_t other) {
    if (!loc->source.file)
        loc->source = other.source;
    if (!loc->name)
        loc->name = other.name;
}
