/* Attributes, as MLIR writes them. */
#include <inttypes.h>
#include <math.h>

#include "common/stablehlo/ir/print.h"
#include "common/tensor/element.h"

enum { MOST_ELEMENTS_AS_LITERALS = 32 };

static const char hex_digits[] = "0123456789ABCDEF";

void ir_print_string(const char *text, size_t length, text_t *out_text) {
    text_puts(out_text, "\"");
    for (size_t i = 0, plain = 0; i <= length; i++) {
        unsigned char c = i < length ? text[i] : 0;
        if (c >= ' ' && c <= '~' && c != '"' && c != '\\')
            continue;
        text_append(out_text, text + plain, i - plain);
        plain = i + 1;
        if (i < length)
            text_append(out_text, (char[]){'\\', hex_digits[c >> 4], hex_digits[c & 15]}, 3);
    }
    text_puts(out_text, "\"");
}

void ir_print_name(const char *name, text_t *out_text) {
    size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyz_.ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789$");
    if (plain > 0 && name[plain] == '\0' && name[0] >= 'A')
        text_puts(out_text, name);
    else
        ir_print_string(name, strlen(name), out_text);
}

static void print_integer(shoal_dtype_t dtype, int64_t value, text_t *out) {
    if (dtype == SHOAL_BOOL)
        text_puts(out, value ? "true" : "false");
    else if (dtype == SHOAL_U64)
        text_printf(out, "%" PRIu64, (uint64_t)value);
    else
        text_printf(out, "%" PRId64, value);
}

static void print_float(shoal_dtype_t dtype, uint64_t bits, text_t *out) {
    double value = float_decode(dtype, bits);
    if (!isfinite(value))
        text_printf(out, "0x%" PRIX64, bits);
    else if (value == trunc(value) && fabs(value) < 1e15)
        text_printf(out, "%.0f.0", value);
    else
        ir_print_real(value, out);
}

static void print_element(shoal_dtype_t dtype, const void *data, size_t index, text_t *out) {
    const dtype_info_t *info = dtype_info(dtype);
    if (info->class == DTYPE_COMPLEX) {
        for (size_t part = 0; part < 2; part++) {
            text_puts(out, part ? ", " : "(");
            print_element(info->component, data, 2 * index + part, out);
        }
        text_puts(out, ")");
    } else if (info->class == DTYPE_FLOAT) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)data + index * info->size, info->size);
        print_float(dtype, bits, out);
    } else {
        print_integer(dtype, element_get_int(dtype, data, index), out);
    }
}

static size_t print_slice(const ir_attr_t *dense, int depth, size_t index, text_t *out) {
    if (depth == dense->type->rank) {
        print_element(dense->type->dtype, dense->data, index, out);
        return index + 1;
    }
    for (int64_t i = 0; i < dense->type->dims[depth]; i++) {
        text_puts(out, i ? ", " : "[");
        index = print_slice(dense, depth + 1, index, out);
    }
    text_puts(out, "]");
    return index;
}

static void print_hex(const uint8_t *bytes, size_t size, text_t *out) {
    char chunk[4096];
    text_puts(out, "\"0x");
    for (size_t done = 0; done < size;) {
        size_t count = MIN(size - done, sizeof chunk / 2);
        for (size_t i = 0; i < count; i++, done++) {
            chunk[2 * i] = hex_digits[bytes[done] >> 4];
            chunk[2 * i + 1] = hex_digits[bytes[done] & 15];
        }
        text_append(out, chunk, 2 * count);
    }
    text_puts(out, "\"");
}

static void print_dense(const ir_attr_t *dense, text_t *out) {
    const dtype_info_t *info = dtype_info(dense->type->dtype);
    text_puts(out, "dense<");
    /* Versions of MLIR differ in how they store small elements, so those are never printed as bytes. */
    if (ir_type_elements(dense->type) == 0)
        text_puts(out, "");
    else if (memcmp(dense->data, (const char *)dense->data + info->size, (dense->count - 1) * info->size) == 0)
        print_element(dense->type->dtype, dense->data, 0, out);
    else if (dense->count > MOST_ELEMENTS_AS_LITERALS && info->bits >= 8)
        print_hex(dense->data, dense->count * info->size, out);
    else
        (void)print_slice(dense, 0, 0, out);
    text_puts(out, "> : ");
    ir_type_t stored = *dense->type;
    stored.quant = NULL;
    ir_print_type(&stored, out);
}

static void print_ints(shoal_dtype_t dtype, ir_ints_t ints, text_t *out) {
    for (size_t i = 0; i < ints.count; i++) {
        text_puts(out, i ? ", " : "");
        print_integer(dtype, ints.items[i], out);
    }
}

static void print_list(const char *open, const ir_attr_t *array, void (*print)(const ir_attr_t *, text_t *),
                       const char *close, text_t *out) {
    text_puts(out, open);
    for (size_t i = 0; array && i < array->count; i++) {
        text_puts(out, i ? ", " : "");
        print(array->items[i], out);
    }
    text_puts(out, close);
}

static void print_sdy_axis(const ir_attr_t *axis, text_t *out) {
    ir_print_attr(ir_dict_get(axis->fields, "name"), out);
    if (ir_dict_get(axis->fields, "pre_size"))
        text_printf(out, ":(%" PRId64 ")", ir_dict_int(axis->fields, "pre_size", 1));
    else if (ir_dict_get(axis->fields, "size"))
        text_puts(out, "=");
    if (ir_dict_get(axis->fields, "size"))
        text_printf(out, "%" PRId64, ir_dict_int(axis->fields, "size", 1));
}

static void print_sdy_mesh(const ir_attr_t *mesh, text_t *out) {
    ir_ints_t ids = ir_dict_ints(mesh->fields, "device_ids");
    print_list("<[", ir_dict_get(mesh->fields, "axes"), print_sdy_axis, ids.count ? "], device_ids=[" : "", out);
    print_ints(SHOAL_I64, ids, out);
    text_puts(out, "]>");
}

static void print_sdy_dimension(const ir_attr_t *dimension, text_t *out) {
    const ir_attr_t *axes = ir_dict_get(dimension->fields, "axes");
    const char *open_end = axes && axes->count ? ", ?}" : "?}";
    print_list("{", axes, print_sdy_axis, ir_dict_int(dimension->fields, "closed", 1) ? "}" : open_end, out);
    if (ir_dict_get(dimension->fields, "priority"))
        text_printf(out, "p%" PRId64, ir_dict_int(dimension->fields, "priority", 0));
}

static void print_sdy_sharding(const ir_attr_t *sharding, text_t *out) {
    const ir_attr_t *mesh = ir_dict_get(sharding->fields, "mesh");
    text_puts(out, mesh->kind == IR_ATTR_STRUCT ? "<mesh" : "<");
    (mesh->kind == IR_ATTR_STRUCT ? print_sdy_mesh : ir_print_attr)(mesh, out);
    print_list(", [", ir_dict_get(sharding->fields, "dimensions"), print_sdy_dimension, "]", out);
    const ir_attr_t *replicated = ir_dict_get(sharding->fields, "replicated");
    const ir_attr_t *unreduced = ir_dict_get(sharding->fields, "unreduced");
    if (replicated && replicated->count)
        print_list(", replicated={", replicated, print_sdy_axis, "}", out);
    if (unreduced && unreduced->count)
        print_list(", unreduced={", unreduced, print_sdy_axis, "}", out);
    text_puts(out, ">");
}

/* Fields of a struct are written without their types. */
static void print_struct_field(const char *name, const ir_attr_t *value, bool first, text_t *out) {
    text_printf(out, "%s%s = ", first ? "" : ", ", name);
    if (!value || value->kind == IR_ATTR_INTS) {
        text_puts(out, "[");
        print_ints(SHOAL_I64, value ? (ir_ints_t){value->ints, value->count} : (ir_ints_t){0}, out);
        text_puts(out, "]");
    } else if (value->kind == IR_ATTR_INT) {
        print_integer(SHOAL_I64, value->integer, out);
    } else if (value->kind == IR_ATTR_FLOAT && value->dtype == SHOAL_F64 && isfinite(value->real)) {
        ir_print_real(value->real, out);
    } else {
        ir_print_attr(value, out);
    }
}

/* MLIR takes the fields of some structs in one order only, and all of them. NULL for the others. */
static const char *const *fixed_fields(const ir_attr_t *attr) {
    static const char *const orders[][9] = {
        {"stablehlo.output_operand_alias", "output_tuple_indices", "operand_index", "operand_tuple_indices"},
        {"stablehlo.dot_algorithm", "lhs_precision_type", "rhs_precision_type", "accumulation_type",
         "lhs_component_count", "rhs_component_count", "num_primitive_operations", "allow_imprecise_accumulation"},
        {"stablehlo.result_accuracy", "atol", "rtol", "ulps", "mode"},
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (strcmp(orders[i][0], attr->name) == 0)
            return orders[i] + 1;
    return NULL;
}

static void print_plain_struct(const ir_attr_t *attr, text_t *out) {
    const char *const *order = fixed_fields(attr);
    text_printf(out, "#%s<%s", attr->name, strcmp(attr->name, "stablehlo.conv") == 0 ? "raw " : "");
    for (size_t i = 0; !order && i < attr->fields.count; i++)
        print_struct_field(attr->fields.items[i].name, attr->fields.items[i].value, i == 0, out);
    for (bool first = true; order && *order; order++) {
        const ir_attr_t *value = ir_dict_get(attr->fields, *order);
        if (value || strstr(*order, "indices")) {
            print_struct_field(*order, value, first, out);
            first = false;
        }
    }
    text_puts(out, ">");
}

static void print_struct(const ir_attr_t *attr, text_t *out) {
    if (strcmp(attr->name, "sdy.mesh") == 0) {
        text_puts(out, "#sdy.mesh");
        print_sdy_mesh(attr, out);
    } else if (strcmp(attr->name, "sdy.sharding") == 0) {
        text_puts(out, "#sdy.sharding");
        print_sdy_sharding(attr, out);
    } else if (strcmp(attr->name, "sdy.sharding_per_value") == 0) {
        print_list("#sdy.sharding_per_value<[", ir_dict_get(attr->fields, "shardings"), print_sdy_sharding, "]>", out);
    } else if (strcmp(attr->name, "sdy.manual_axes") == 0) {
        print_list("#sdy<manual_axes{", ir_dict_get(attr->fields, "axes"), ir_print_attr, "}>", out);
    } else if (strcmp(attr->name, "function") == 0) {
        print_list("(", ir_dict_get(attr->fields, "inputs"), ir_print_attr, ") -> ", out);
        print_list("(", ir_dict_get(attr->fields, "results"), ir_print_attr, ")", out);
    } else {
        print_plain_struct(attr, out);
    }
}

static void print_enum(const ir_attr_t *attr, text_t *out) {
    const char *dot = strchrnul(attr->name, '.');
    if (strcmp(attr->name, "stablehlo.result_accuracy_mode") == 0)
        text_printf(out, "#%s<%s>", attr->name, attr->text);
    else
        text_printf(out, "#%.*s<%s %s>", (int)(dot - attr->name), attr->name, dot + (*dot != 0), attr->text);
}

void ir_print_attr(const ir_attr_t *attr, text_t *out_text) {
    const char *type_name = dtype_info(attr->dtype ? attr->dtype : SHOAL_I64)->mlir_name;
    switch (attr->kind) {
    case IR_ATTR_UNIT: text_puts(out_text, "unit"); break;
    case IR_ATTR_BOOL: print_integer(SHOAL_BOOL, attr->integer, out_text); break;
    case IR_ATTR_INT:
        print_integer(attr->dtype, attr->integer, out_text);
        text_printf(out_text, " : %s", type_name);
        break;
    case IR_ATTR_FLOAT:
        print_float(attr->dtype, float_encode(attr->dtype, attr->real), out_text);
        text_printf(out_text, " : %s", type_name);
        break;
    case IR_ATTR_STRING: ir_print_string(attr->text, attr->count, out_text); break;
    case IR_ATTR_SYMBOL:
        text_puts(out_text, "@");
        ir_print_name(attr->text, out_text);
        break;
    case IR_ATTR_ENUM: print_enum(attr, out_text); break;
    case IR_ATTR_TYPE: (attr->dtype ? ir_print_element_type : ir_print_type)(attr->type, out_text); break;
    case IR_ATTR_INTS:
        text_printf(out_text, "array<%s%s", type_name, attr->count ? ": " : "");
        print_ints(attr->dtype, (ir_ints_t){attr->ints, attr->count}, out_text);
        text_puts(out_text, ">");
        break;
    case IR_ATTR_DENSE: print_dense(attr, out_text); break;
    case IR_ATTR_ARRAY: print_list("[", attr, ir_print_attr, "]", out_text); break;
    case IR_ATTR_DICT: ir_print_dict(attr->fields, out_text); break;
    case IR_ATTR_STRUCT: print_struct(attr, out_text); break;
    case IR_ATTR_OPAQUE: text_puts(out_text, attr->text); break;
    }
}

/* A custom call's layouts are tensors of `index`, which is read as i64. */
static void print_layout(const ir_attr_t *layout, text_t *out) {
    ir_print_attr(layout, out);
    if (layout->kind == IR_ATTR_DENSE && layout->type->dtype == SHOAL_I64 && !layout->type->bounds) {
        out->size -= strlen("i64>");
        text_puts(out, "index>");
    }
}

void ir_print_dict(ir_dict_t dict, text_t *out_text) {
    ir_dict_t sorted = {mem_copy(dict.items, dict.count * sizeof *dict.items), dict.count};
    ir_dict_sort(sorted);
    text_puts(out_text, "{");
    for (size_t i = 0; i < sorted.count; i++) {
        const ir_field_t *field = &sorted.items[i];
        text_puts(out_text, i ? ", " : "");
        ir_print_name(field->name, out_text);
        if (field->value->kind == IR_ATTR_UNIT)
            continue;
        text_puts(out_text, " = ");
        if (field->value->kind == IR_ATTR_ARRAY &&
            (strcmp(field->name, "operand_layouts") == 0 || strcmp(field->name, "result_layouts") == 0))
            print_list("[", field->value, print_layout, "]", out_text);
        else
            ir_print_attr(field->value, out_text);
    }
    text_puts(out_text, "}");
    free(sorted.items);
}
