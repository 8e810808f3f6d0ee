/* Attributes, other than dense constants and Shardy's. */
#include "common/stablehlo/read/text/parser.h"
#include "common/tensor/element.h"

const ir_attr_t *mlir_string_attr(mlir_t *self, ir_attr_kind_t kind) {
    mlir_word_t string = mlir_string(self);
    return ir_attr_text(self->module, kind, string.text, string.length);
}

/* Names are C strings. */
static const char *name_string(mlir_t *self, const char *what) {
    mlir_word_t name = mlir_word_or_string(self, what);
    if (memchr(name.text, 0, name.length))
        IR_REFUSE(&self->reader, "a name cannot hold a NUL");
    return ir_string(self->module, name.text, name.length);
}

const ir_attr_t *mlir_symbol(mlir_t *self) {
    mlir_expect(self, "@");
    return ir_attr_symbol(self->module, name_string(self, "a symbol's name"));
}

const ir_attr_t *mlir_enum(mlir_t *self, const char *name) {
    mlir_word_t word = mlir_expect_word(self, "a name in capitals");
    return ir_attr_enum(self->module, name, ir_string(self->module, word.text, word.length));
}

/* dictionary = "{" (name ["=" attribute]),* "}" */
void mlir_optional_dict(mlir_t *self, ir_field_list_t *fields) {
    if (!mlir_accept(self, "{"))
        return;
    for (size_t i = 0; mlir_more(self, i, "}"); i++) {
        ir_field_t field = {.name = name_string(self, "an attribute's name")};
        field.value = mlir_accept(self, "=") ? mlir_attr(self) : ir_attr_unit(self->module);
        IR_PUSH(&self->reader, fields, field);
    }
}

const void *mlir_use_alias(mlir_t *self, char space, mlir_word_t name) {
    const mlir_alias_t *alias = *ir_reader_slot(&self->reader, space, name.text, name.length);
    if (!alias) {
        self->reader.at = name.text - 1;
        IR_REFUSE(&self->reader, "%c%s is not defined", space, ir_reader_quote(name.text, name.length).text);
    }
    ir_reader_charge(&self->reader, alias->cost);
    return alias->value;
}

static shoal_dtype_t real_dtype(mlir_t *self) {
    (void)mlir_peek(self);
    const char *start = self->reader.at;
    shoal_dtype_t dtype = mlir_dtype(self);
    if (!dtype || dtype_is_complex(dtype)) {
        self->reader.at = start;
        mlir_expected(self, "an integer or float type");
    }
    return dtype;
}

/* number = literal [":" type]. The type says how to read the literal, so it is read first. */
static const ir_attr_t *number(mlir_t *self) {
    const char *start = self->reader.at, *end = start + 1;
    while (mlir_hex_digit(*end) >= 0 || *end == 'x' || *end == '.' ||
           ((*end == '+' || *end == '-') && (end[-1] | 0x20) == 'e'))
        end++;
    self->reader.at = end;
    shoal_dtype_t dtype = mlir_accept(self, ":")            ? real_dtype(self)
                          : memchr(start, '.', end - start) ? SHOAL_F64
                                                            : SHOAL_I64;
    const char *resume = self->reader.at;
    uint64_t element = 0;
    self->reader.at = start;
    mlir_number(self, dtype, &element, 0);
    if (self->reader.at != end)
        mlir_expected(self, "the end of the number");
    self->reader.at = resume;
    return ir_reader_number(&self->reader, dtype, &element);
}

static const ir_attr_t *opaque_since(mlir_t *self, const char *start) {
    return ir_attr_text(self->module, IR_ATTR_OPAQUE, start, self->reader.at - start);
}

/* array = "<" type [":" number,+] ">" */
static const ir_attr_t *typed_array(mlir_t *self, const char *start) {
    mlir_expect(self, "<");
    shoal_dtype_t dtype = real_dtype(self);
    ir_int_list_t values = {0};
    if (!mlir_accept(self, ">")) {
        mlir_expect(self, ":");
        while (mlir_more(self, values.count, ">")) {
            uint64_t element = 0;
            mlir_number(self, dtype, &element, 0);
            IR_PUSH(&self->reader, &values, element_get_int(dtype, &element, 0));
        }
    }
    return dtype_is_float(dtype) ? opaque_since(self, start)
                                 : ir_attr_typed_ints(self->module, dtype, values.items, values.count);
}

/* struct = (name "=" (integers | attribute)),* ">". An empty list is left out. */
const ir_attr_t *mlir_struct(mlir_t *self, const char *name) {
    ir_field_list_t fields = {0};
    for (size_t i = 0; mlir_more(self, i, ">"); i++) {
        if (i > 0 && mlir_accept(self, ">"))
            break;
        mlir_word_t key = mlir_expect_word(self, "a field's name");
        mlir_expect(self, "=");
        const ir_attr_t *value = mlir_peek(self) == '[' ? mlir_ints(self) : mlir_attr(self);
        IR_PUSH(&self->reader, &fields, (ir_field_t){ir_string(self->module, key.text, key.length), value});
    }
    return ir_reader_struct(&self->reader, name, fields);
}

/* layout = "[" (letter | number),* "]", with each of the two letters once and the spatial dimensions from 0. */
static void conv_layout(mlir_t *self, const char letters[2], const char *const names[3], ir_field_t *out_fields) {
    int64_t places[2 + SHOAL_MAX_RANK];
    uint32_t seen = 0;
    size_t count = 0;
    mlir_expect(self, "[");
    for (; mlir_more(self, count, "]"); count++) {
        char next = mlir_peek(self);
        const char *start = self->reader.at;
        int64_t role = next == letters[0] ? 0 : next == letters[1] ? 1 : -1;
        if (role >= 0) {
            self->reader.at++;
        } else if (next >= '0' && next <= '9') {
            int64_t spatial = mlir_int(self);
            role = spatial < SHOAL_MAX_RANK ? spatial + 2 : -1;
        }
        if (role < 0 || (seen >> role & 1)) {
            self->reader.at = start;
            IR_REFUSE(&self->reader, "expected '%c', '%c' or a spatial dimension, each once", letters[0], letters[1]);
        }
        seen |= 1U << role;
        places[role] = (int64_t)count;
    }
    if (count < 2 || seen != (1U << count) - 1)
        IR_REFUSE(&self->reader, "a layout needs '%c', '%c' and spatial dimensions that count from 0", letters[0],
                  letters[1]);
    out_fields[0] = (ir_field_t){names[0], ir_attr_int(self->module, places[0])};
    out_fields[1] = (ir_field_t){names[1], ir_attr_int(self->module, places[1])};
    out_fields[2] = (ir_field_t){names[2], count > 2 ? ir_attr_ints(self->module, places + 2, count - 2) : NULL};
}

const ir_attr_t *mlir_conv_dimensions(mlir_t *self) {
    static const char *const names[] = {
        "input_batch_dimension",          "input_feature_dimension",         "input_spatial_dimensions",
        "kernel_input_feature_dimension", "kernel_output_feature_dimension", "kernel_spatial_dimensions",
        "output_batch_dimension",         "output_feature_dimension",        "output_spatial_dimensions"};
    ir_field_t fields[COUNT_OF(names)];
    conv_layout(self, "bf", names, fields);
    mlir_expect(self, "x");
    conv_layout(self, "io", names + 3, fields + 3);
    mlir_expect(self, "->");
    conv_layout(self, "bf", names + 6, fields + 6);
    return ir_attr_struct(self->module, "stablehlo.conv", fields, COUNT_OF(fields));
}

const ir_attr_t *mlir_closed(mlir_t *self, const ir_attr_t *attr) {
    mlir_expect(self, ">");
    return attr;
}

/* After `#name`. NULL, having read nothing, for an attribute that is kept as text. */
static const ir_attr_t *known_dialect_attr(mlir_t *self, mlir_word_t name) {
    static const char *const structs[] = {"stablehlo.dot",
                                          "stablehlo.gather",
                                          "stablehlo.scatter",
                                          "stablehlo.channel_handle",
                                          "stablehlo.dot_algorithm",
                                          "stablehlo.output_operand_alias",
                                          "stablehlo.result_accuracy",
                                          "stablehlo.type_extensions",
                                          "chlo.ragged_dot"};
    for (size_t i = 0; i < COUNT_OF(structs); i++)
        if (mlir_is(name, structs[i]) && mlir_accept(self, "<"))
            return mlir_struct(self, structs[i]);
    if (mlir_is(name, "stablehlo.conv") && mlir_accept(self, "<"))
        return mlir_accept(self, "raw") ? mlir_struct(self, "stablehlo.conv")
                                        : mlir_closed(self, mlir_conv_dimensions(self));
    if (mlir_is(name, "stablehlo.bounds")) {
        ir_int_list_t bounds = mlir_int_list(self, "<", ">");
        ir_field_t field = {"bounds", bounds.count ? ir_attr_ints(self->module, bounds.items, bounds.count) : NULL};
        return ir_attr_struct(self->module, "stablehlo.type_extensions", &field, 1);
    }
    if (mlir_is(name, "stablehlo.result_accuracy_mode") && mlir_accept(self, "<"))
        return mlir_closed(self, mlir_enum(self, "stablehlo.result_accuracy_mode"));
    if ((mlir_is(name, "stablehlo") || mlir_is(name, "chlo")) && mlir_accept(self, "<")) {
        mlir_word_t kind = mlir_expect_word(self, "the kind of an enumeration");
        return mlir_closed(self, mlir_enum(self, arena_printf(&self->reader.scratch, "%.*s.%.*s", (int)name.length,
                                                              name.text, (int)kind.length, kind.text)));
    }
    if (mlir_is(name, "stablehlo.replica_group_mesh_axes"))
        return mlir_mesh_groups(self);
    if (mlir_is(name, "stablehlo.mesh"))
        return mlir_stablehlo_mesh(self);
    if (mlir_is(name, "sdy.mesh"))
        return mlir_sdy_mesh(self);
    if (mlir_is(name, "sdy.sharding"))
        return mlir_sdy_sharding(self);
    if (mlir_is(name, "sdy.sharding_per_value") && mlir_accept(self, "<"))
        return mlir_closed(self, mlir_sdy_shardings(self));
    if (mlir_is(name, "sdy") && mlir_accept(self, "<manual_axes"))
        return mlir_closed(self, mlir_sdy_manual_axes(self));
    return NULL;
}

static const ir_attr_t *dialect_attr(mlir_t *self) {
    const char *start = self->reader.at;
    mlir_word_t name = mlir_sigil_name(self, '#');
    bool has_body = *self->reader.at == '<';
    if (!has_body && !memchr(name.text, '.', name.length))
        return mlir_use_alias(self, MLIR_ATTRS, name);
    const ir_attr_t *known = has_body ? known_dialect_attr(self, name) : NULL;
    if (has_body && !known)
        mlir_skip_group(self);
    if (mlir_is(name, "complex.number")) { /* its type may follow */
        const char *end = self->reader.at;
        if (!mlir_accept(self, ":"))
            self->reader.at = end;
        else if (!dtype_is_complex(mlir_dtype(self)))
            mlir_expected(self, "a complex type");
    }
    return known ? known : opaque_since(self, start);
}

static const ir_attr_t *keyword_attr(mlir_t *self) {
    const char *start = self->reader.at;
    mlir_word_t word = mlir_word(self);
    if (mlir_is(word, "true") || mlir_is(word, "false"))
        return ir_attr_bool(self->module, *start == 't');
    if (mlir_is(word, "unit"))
        return ir_attr_unit(self->module);
    if (mlir_is(word, "dense"))
        return mlir_dense(self);
    if (mlir_is(word, "dense_resource"))
        return mlir_dense_resource(self, start);
    if (mlir_is(word, "array"))
        return typed_array(self, start);
    if (mlir_is(word, "tf32") || mlir_is(word, "none"))
        return opaque_since(self, start);
    if (mlir_is(word, "affine_map") || mlir_is(word, "loc")) {
        mlir_skip_group(self);
        return opaque_since(self, start);
    }
    self->reader.at = start;
    bool is_type = *start == '!' || mlir_is(word, "tensor") || mlir_is(word, "tuple") || mlir_dtype(self);
    self->reader.at = start;
    if (!is_type)
        mlir_expected(self, "an attribute");
    return mlir_type_attr(self);
}

static const ir_attr_t *any_attr(mlir_t *self) {
    char next = mlir_peek(self);
    switch (next) {
    case '"': return mlir_string_attr(self, IR_ATTR_STRING);
    case '@': return mlir_symbol(self);
    case '#': return dialect_attr(self);
    case '{': {
        ir_field_list_t fields = {0};
        mlir_optional_dict(self, &fields);
        return ir_reader_dict_attr(&self->reader, ir_reader_dict(&self->reader, fields));
    }
    case '[': {
        ir_attr_list_t items = {0};
        for (self->reader.at++; mlir_more(self, items.count, "]");)
            IR_PUSH(&self->reader, &items, mlir_attr(self));
        return ir_attr_array(self->module, items.items, items.count);
    }
    case '(': {
        ir_type_list_t inputs = mlir_type_group(self);
        mlir_expect(self, "->");
        return ir_reader_function_type(&self->reader, inputs, mlir_type_group(self));
    }
    default: return next == '-' || (next >= '0' && next <= '9') ? number(self) : keyword_attr(self);
    }
}

const ir_attr_t *mlir_attr(mlir_t *self) {
    ir_reader_enter(&self->reader);
    const ir_attr_t *attr = any_attr(self);
    ir_reader_leave(&self->reader);
    return attr;
}
