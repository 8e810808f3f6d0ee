/* From VHLO's attributes to StableHLO's. VHLO has no structs, symbols or optional attributes. */
#include "common/stablehlo/read/bytecode/decoder.h"

static bool is_none(const ir_attr_t *attr) {
    return attr->kind == IR_ATTR_OPAQUE && strcmp(attr->text, "none") == 0;
}

/* Gathers a struct's fields, which are attributes of the op, into the attribute `name`. */
static void gather_struct(bytecode_t *self, ir_draft_t *draft, const char *name, const char *struct_name) {
    ir_field_list_t fields = {0};
    for (const char *const *field = bytecode_struct_fields(struct_name); *field; field++) {
        const ir_attr_t *value = ir_reader_dense_to_ints(self->reader, ir_draft_take(draft, *field + 2));
        if (value && !is_none(value))
            IR_PUSH(self->reader, &fields, (ir_field_t){*field + 2, value});
    }
    if (fields.count)
        ir_draft_set(self->reader, draft, name, ir_reader_struct(self->reader, struct_name, fields));
}

static void gather_channel(bytecode_t *self, ir_draft_t *draft) {
    const ir_attr_t *id = ir_draft_take(draft, "channel_id"), *type = ir_draft_take(draft, "channel_type");
    id = id ? id : ir_draft_take(draft, "channel_handle");
    if (!id || (!type && bytecode_expect(self, id, IR_ATTR_INT, NULL)->integer == 0))
        return;
    ir_field_t fields[] = {{"handle", id}, {"type", type ? type : ir_attr_int(self->module, 0)}};
    ir_field_list_t list = {.items = fields, .count = COUNT_OF(fields)};
    ir_draft_set(self->reader, draft, "channel_handle",
                 ir_reader_struct(self->reader, "stablehlo.channel_handle", list));
}

static const ir_attr_t *as_symbols(bytecode_t *self, const ir_attr_t *attr) {
    if (attr->kind != IR_ATTR_ARRAY)
        return attr->kind == IR_ATTR_STRING ? ir_attr_symbol(self->module, attr->text) : attr;
    ir_attr_list_t items = {0};
    for (size_t i = 0; i < attr->count; i++)
        IR_PUSH(self->reader, &items, as_symbols(self, attr->items[i]));
    return ir_attr_array(self->module, items.items, items.count);
}

static bool is_empty(const ir_attr_t *attr) {
    if (attr->kind == IR_ATTR_DENSE)
        return ir_type_elements(attr->type) == 0;
    if (attr->kind == IR_ATTR_DICT)
        return attr->fields.count == 0;
    return (attr->kind == IR_ATTR_STRING || attr->kind == IR_ATTR_ARRAY) && attr->count == 0;
}

/* Whether a number, or each element of a tensor, is `value`. */
static bool is_all(const ir_attr_t *attr, int64_t value) {
    if (attr->kind == IR_ATTR_INT || attr->kind == IR_ATTR_BOOL)
        return attr->integer == value;
    bool all = attr->kind == IR_ATTR_DENSE && (dtype_is_integer(attr->dtype) || attr->dtype == SHOAL_BOOL);
    for (size_t i = 0; all && i < attr->count; i++)
        all = ir_dense_int(attr, i) == value;
    return all;
}

/* Whether an enumeration, or each in a list, has its first value, or a result_accuracy asks for nothing. */
static bool is_unset(const ir_attr_t *attr) {
    if (attr->kind == IR_ATTR_ENUM)
        return strcmp(attr->text, "DEFAULT") == 0 || strcmp(attr->text, "NOTYPE") == 0;
    if (attr->kind == IR_ATTR_STRUCT)
        return strcmp(ir_dict_text(attr->fields, "mode", ""), "DEFAULT") == 0;
    bool all = attr->kind == IR_ATTR_ARRAY;
    for (size_t i = 0; all && i < attr->count; i++)
        all = is_unset(attr->items[i]);
    return all;
}

static bool is_among(const char *name, const char *names) {
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

static bool is_default(ir_op_kind_t kind, const char *name, const ir_attr_t *value) {
    if (is_among(name,
                 "backend_config called_computations composite_attributes infeed_config layout outfeed_config "
                 "known_expanding_dimensions known_nonexpanding_dimensions output_operand_aliases result_tilings"))
        return is_empty(value);
    if (is_among(name, "has_dynamic_root has_side_effect indices_are_sorted is_host_transfer is_stable padding "
                       "unique_indices use_global_device_ids version window_reversal"))
        return is_all(value, 0);
    if (is_among(name, "api_version base_dilations lhs_dilation rhs_dilation window_dilations window_strides"))
        return is_all(value, 1);
    if (is_among(name, "compare_type precision_config result_accuracy"))
        return is_unset(value);
    return (kind == OP_CHOLESKY && strcmp(name, "lower") == 0 && is_all(value, 0)) ||
           (kind == OP_SORT && strcmp(name, "dimension") == 0 && is_all(value, -1)) ||
           (kind != OP_COLLECTIVE_PERMUTE && strcmp(name, "source_target_pairs") == 0 && is_empty(value));
}

static void drop_empty_layouts(bytecode_t *self, ir_draft_t *draft) {
    const ir_attr_t *operands = ir_draft_take(draft, "operand_layouts");
    const ir_attr_t *results = ir_draft_take(draft, "result_layouts");
    if ((operands && !is_empty(operands)) || (results && !is_empty(results))) {
        ir_draft_set(self->reader, draft, "operand_layouts", operands);
        ir_draft_set(self->reader, draft, "result_layouts", results);
    }
}

void bytecode_from_vhlo(bytecode_t *self, ir_draft_t *draft) {
    switch (draft->kind) {
    case OP_CONVOLUTION:
    case OP_DYNAMIC_CONV: gather_struct(self, draft, "dimension_numbers", "stablehlo.conv"); break;
    case OP_GATHER:
    case OP_DYNAMIC_GATHER: gather_struct(self, draft, "dimension_numbers", "stablehlo.gather"); break;
    case OP_SCATTER: gather_struct(self, draft, "scatter_dimension_numbers", "stablehlo.scatter"); break;
    case OP_DOT_GENERAL:
        gather_struct(self, draft, "dot_dimension_numbers", "stablehlo.dot");
        gather_struct(self, draft, "algorithm", "stablehlo.dot_algorithm");
        break;
    case OP_CUSTOM_CALL: drop_empty_layouts(self, draft); break;
    default: gather_channel(self, draft);
    }
    size_t kept = 0;
    VEC_EACH (field, &draft->attrs) {
        if (is_default(draft->kind, field->name, field->value))
            continue;
        if (is_among(field->name, "callee called_computations decomposition"))
            field->value = as_symbols(self, field->value);
        else if (is_among(field->name, "has_dynamic_root use_global_device_ids"))
            field->value = ir_attr_unit(self->module);
        draft->attrs.items[kept++] = *field;
    }
    draft->attrs.count = kept;
}
