/* Attributes of the builtin, VHLO and StableHLO dialects, by code. */
#include "common/stablehlo/read/bytecode/decoder.h"
#include "common/stablehlo/read/sdy.h"
#include "common/tensor/element.h"

static const char *name_of(bytecode_t *self) {
    const ir_attr_t *string = bytecode_expect(self, bytecode_attr(self), IR_ATTR_STRING, NULL);
    if (strlen(string->text) != string->count)
        IR_REFUSE(self->reader, "a name cannot hold a NUL");
    return string->text;
}

static const ir_attr_t *dictionary(bytecode_t *self) {
    ir_field_list_t fields = {0};
    for (size_t count = bytecode_count(self); fields.count < count;) {
        const char *name = name_of(self);
        IR_PUSH(self->reader, &fields, (ir_field_t){name, bytecode_attr(self)});
    }
    return ir_reader_dict_attr(self->reader, ir_reader_dict(self->reader, fields));
}

/* A type, then the bits of an integer or a float of that type. */
static const ir_attr_t *number(bytecode_t *self) {
    shoal_dtype_t dtype = bytecode_element_type(self)->dtype;
    if (dtype_is_complex(dtype))
        return NULL;
    int width = dtype_info(dtype)->bits;
    uint64_t bits = width <= 8 ? bytecode_byte(self) : (uint64_t)bytecode_signed(self);
    bits &= UINT64_MAX >> (64 - width);
    if (!dtype_is_float(dtype))
        element_set_int(dtype, &bits, 0, (int64_t)bits);
    return ir_reader_number(self->reader, dtype, &bits);
}

static const ir_attr_t *raw_dense(bytecode_t *self, const ir_type_t *type) {
    bytecode_span_t data = bytecode_blob(self);
    return ir_reader_raw_dense(self->reader, type, data.at, data.end - data.at);
}

static const ir_attr_t *dense_resource(bytecode_t *self) {
    const ir_type_t *type = bytecode_type(self);
    size_t index = bytecode_index(self, bytecode_varint(self), self->resources.count, "resource");
    bytecode_span_t resume = bytecode_switch(self, self->resources.items[index]);
    const ir_attr_t *attr;
    if (bytecode_at_end(self)) {
        attr = ir_reader_elided(self->reader, type);
    } else {
        uint64_t alignment = bytecode_varint(self), size = bytecode_varint(self);
        bytecode_align(self, alignment);
        const char *data = bytecode_bytes(self, size).at;
        ir_reader_charge(self->reader, (ir_cost_t){.bytes = size});
        attr = ir_reader_raw_dense(self->reader, type, data, size);
    }
    (void)bytecode_switch(self, resume);
    return attr;
}

static const ir_attr_t *dense_array(bytecode_t *self) {
    const ir_type_t *element = bytecode_element_type(self);
    int64_t count = (int64_t)bytecode_count(self);
    const ir_attr_t *attr =
        ir_reader_dense_to_ints(self->reader, raw_dense(self, ir_type_tensor(self->module, element->dtype, 1, &count)));
    return attr->kind == IR_ATTR_INTS ? ir_attr_typed_ints(self->module, element->dtype, attr->ints, attr->count)
                                      : attr;
}

static const ir_attr_t *builtin_attr(bytecode_t *self, uint64_t code) {
    switch (code) {
    case 0: return bytecode_array(self, IR_ATTR_UNIT, NULL);
    case 1: return dictionary(self);
    case 2:
    case 3: return bytecode_string(self);
    case 4: return ir_attr_symbol(self->module, name_of(self));
    case 6: return bytecode_type_attr(self);
    case 7: return ir_attr_unit(self->module);
    case 8:
    case 9: return number(self);
    case 16: return dense_resource(self);
    case 17: return dense_array(self);
    case 18: return raw_dense(self, bytecode_type(self));
    default: return NULL;
    }
}

/* Reads a field for each of the names that follow the struct's, by their first character: `i` an integer, `l` a list
 * of them, `s` a list of sizes, `f` a float, `b` a bool, `t` a type, `a` an attribute. As in text, an empty list is
 * left out. */
static const ir_attr_t *structure(bytecode_t *self, const char *const *names) {
    ir_field_list_t fields = {0};
    for (const char *const *name = names + 1; *name; name++) {
        const ir_attr_t *value;
        switch (**name) {
        case 'i': value = ir_attr_int(self->module, bytecode_signed(self)); break;
        case 'f': value = ir_attr_float(self->module, SHOAL_F64, bytecode_double(self)); break;
        case 'b': value = ir_attr_bool(self->module, bytecode_byte(self)); break;
        case 't': value = bytecode_type_attr(self); break;
        case 'a': value = bytecode_attr(self); break;
        default: {
            ir_int_list_t list = **name == 's' ? bytecode_sizes(self) : bytecode_int_list(self);
            value = ir_attr_ints(self->module, list.items, list.count);
        }
        }
        IR_PUSH(self->reader, &fields, (ir_field_t){*name + 2, value});
    }
    return ir_reader_struct(self->reader, names[0], fields);
}

/* The values follow the enumeration's name. */
static const ir_attr_t *enumeration(bytecode_t *self, const char *const *names) {
    size_t count = 0;
    while (names[count + 1])
        count++;
    return ir_attr_enum(self->module, names[0],
                        names[1 + bytecode_index(self, bytecode_varint(self), count, names[0])]);
}

/* What VHLO and StableHLO write alike, with its code in each; 0 where there is none. */
static const struct {
    uint64_t vhlo, stablehlo;
    const ir_attr_t *(*read)(bytecode_t *, const char *const *);
    const char *names[11];
} shared[] = {
    {3, 2, enumeration, {"stablehlo.comparison_direction", "EQ", "NE", "GE", "GT", "LE", "LT"}},
    {4, 3, enumeration, {"stablehlo.comparison_type", "NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
    {7, 6, enumeration, {"stablehlo.fft_type", "FFT", "IFFT", "RFFT", "IRFFT"}},
    {11, 8, enumeration, {"stablehlo.precision", "DEFAULT", "HIGH", "HIGHEST"}},
    {12, 9, enumeration, {"stablehlo.rng_algorithm", "DEFAULT", "THREE_FRY", "PHILOX"}},
    {13, 10, enumeration, {"stablehlo.rng_distribution", "INVALID", "UNIFORM", "NORMAL"}},
    {16, 12, enumeration, {"stablehlo.transpose", "TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
    {19, 16, enumeration, {"stablehlo.result_accuracy_mode", "DEFAULT", "HIGHEST", "TOLERANCE"}},
    {20, 17, structure, {"stablehlo.result_accuracy", "f atol", "f rtol", "i ulps", "a mode"}},
    {18, 13, structure, {"stablehlo.type_extensions", "s bounds"}},
    {10,
     14,
     structure,
     {"stablehlo.output_operand_alias", "l output_tuple_indices", "i operand_index", "l operand_tuple_indices"}},
    {21, 19, structure, {"sdy.sub_axis", "i pre_size", "i size"}},
    {0, 1, structure, {"stablehlo.channel_handle", "i handle", "i type"}},
    {0,
     4,
     structure,
     {"stablehlo.conv", "i input_batch_dimension", "i input_feature_dimension", "l input_spatial_dimensions",
      "i kernel_input_feature_dimension", "i kernel_output_feature_dimension", "l kernel_spatial_dimensions",
      "i output_batch_dimension", "i output_feature_dimension", "l output_spatial_dimensions"}},
    {0,
     5,
     structure,
     {"stablehlo.dot", "l lhs_batching_dimensions", "l rhs_batching_dimensions", "l lhs_contracting_dimensions",
      "l rhs_contracting_dimensions"}},
    {0,
     7,
     structure,
     {"stablehlo.gather", "l offset_dims", "l collapsed_slice_dims", "l operand_batching_dims",
      "l start_indices_batching_dims", "l start_index_map", "i index_vector_dim"}},
    {0,
     11,
     structure,
     {"stablehlo.scatter", "l update_window_dims", "l inserted_window_dims", "l input_batching_dims",
      "l scatter_indices_batching_dims", "l scatter_dims_to_operand_dims", "i index_vector_dim"}},
    {0,
     15,
     structure,
     {"stablehlo.dot_algorithm", "t lhs_precision_type", "t rhs_precision_type", "t accumulation_type",
      "i lhs_component_count", "i rhs_component_count", "i num_primitive_operations",
      "b allow_imprecise_accumulation"}},
};

const char *const *bytecode_struct_fields(const char *name) {
    size_t i = 0;
    while (strcmp(shared[i].names[0], name) != 0)
        i++;
    return shared[i].names + 1;
}

static const ir_attr_t *shared_attr(bytecode_t *self, bool is_vhlo, uint64_t code) {
    for (size_t i = 0; code != 0 && i < COUNT_OF(shared); i++)
        if ((is_vhlo ? shared[i].vhlo : shared[i].stablehlo) == code)
            return shared[i].read(self, shared[i].names);
    return NULL;
}

/* StableHLO's meshes, for replica groups, are held as Shardy's. */

static const ir_attr_t *axis_name(bytecode_t *self, bool is_vhlo) {
    return is_vhlo ? bytecode_expect(self, bytecode_attr(self), IR_ATTR_STRING, NULL) : bytecode_string(self);
}

static const ir_attr_t *axis(bytecode_t *self, bool is_vhlo) {
    const ir_attr_t *name = axis_name(self, is_vhlo);
    bool is_part = is_vhlo ? bytecode_varint(self) : bytecode_byte(self);
    return bytecode_sdy_axis(self, name, is_part ? bytecode_attr(self) : NULL);
}

static const ir_attr_t *mesh_axis(bytecode_t *self, bool is_vhlo) {
    const ir_attr_t *name = axis_name(self, is_vhlo);
    return ir_sdy_mesh_axis(self->module, name, bytecode_signed(self));
}

static const ir_attr_t *array_of(bytecode_t *self, const char *name) {
    const ir_attr_t *array = bytecode_expect(self, bytecode_attr(self), IR_ATTR_ARRAY, NULL);
    for (size_t i = 0; i < array->count; i++)
        (void)bytecode_expect(self, array->items[i], IR_ATTR_STRUCT, name);
    return array;
}

static const ir_attr_t *mesh(bytecode_t *self, bool is_vhlo) {
    const ir_attr_t *axes = array_of(self, "sdy.mesh_axis");
    const ir_attr_t *ids = is_vhlo ? bytecode_optional_attr(self) : bytecode_byte(self) ? bytecode_attr(self) : NULL;
    ids = ids ? ir_reader_dense_to_ints(self->reader, ids) : ir_attr_ints(self->module, NULL, 0);
    return ir_sdy_mesh(self->module, axes, bytecode_expect(self, ids, IR_ATTR_INTS, NULL));
}

static const ir_attr_t *mesh_groups(bytecode_t *self, bool is_vhlo) {
    const ir_attr_t *named = bytecode_attr(self);
    return ir_sdy_mesh_groups(self->module, named,
                              is_vhlo ? array_of(self, "sdy.axis") : bytecode_array(self, IR_ATTR_STRUCT, "sdy.axis"));
}

static const ir_attr_t *vhlo_attr(bytecode_t *self, uint64_t code) {
    switch (code) {
    case 1: return bytecode_array(self, IR_ATTR_UNIT, NULL);
    case 2: return ir_attr_bool(self->module, bytecode_varint(self));
    case 5: return ir_attr_typed_int(self->module, SHOAL_I32, (int32_t)bytecode_varint(self)); /* api_version */
    case 6: return dictionary(self);
    case 8:
    case 9: return number(self);
    case 14: return bytecode_string(self);
    case 15: return raw_dense(self, bytecode_type(self));
    case 17: return bytecode_type_attr(self);
    case 22: return axis(self, true);
    case 23: return mesh_groups(self, true);
    case 24: return mesh_axis(self, true);
    case 25: return mesh(self, true);
    default: return shared_attr(self, true, code);
    }
}

static const ir_attr_t *stablehlo_attr(bytecode_t *self, uint64_t code) {
    switch (code) {
    case 18: return mesh_groups(self, false);
    case 20: return axis(self, false);
    case 21: return mesh_axis(self, false);
    case 22: return mesh(self, false);
    default: return shared_attr(self, false, code);
    }
}

/* CHLO encodes only a comparison's direction (0) and type (1), as StableHLO does its own (2 and 3). */
static const ir_attr_t *chlo_attr(bytecode_t *self, uint64_t code) {
    const ir_attr_t *original = code < 2 ? shared_attr(self, false, code + 2) : NULL;
    const char *name = code ? "chlo.comparison_type" : "chlo.comparison_direction";
    return original ? ir_attr_enum(self->module, name, original->text) : NULL;
}

const ir_attr_t *bytecode_decode_attr(bytecode_t *self, const char *dialect, uint64_t code) {
    if (strcmp(dialect, "vhlo") == 0)
        return vhlo_attr(self, code);
    if (strcmp(dialect, "builtin") == 0)
        return builtin_attr(self, code);
    if (strcmp(dialect, "stablehlo") == 0)
        return stablehlo_attr(self, code);
    if (strcmp(dialect, "chlo") == 0)
        return chlo_attr(self, code);
    return strcmp(dialect, "sdy") == 0 ? bytecode_decode_sdy(self, code) : NULL;
}
