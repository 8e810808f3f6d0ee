/* Ops in their own forms. Most are operands and clauses, attributes, then types; the rest have a function each. */
#include "common/stablehlo/read/text/parser.h"

static void set(mlir_t *self, ir_draft_t *draft, const char *name, const ir_attr_t *value) {
    ir_draft_set(&self->reader, draft, name, value);
}

static bool is_word_next(mlir_t *self) {
    char next = mlir_peek(self);
    return next >= 'a' && next <= 'z';
}

/* items = (operand | clause),* */
static void items(mlir_t *self, ir_draft_t *draft) {
    if (mlir_peek(self) != '%' && !is_word_next(self))
        return;
    do {
        if (mlir_peek(self) == '%')
            mlir_operand(self, draft);
        else
            mlir_clause(self, draft);
    } while (mlir_accept(self, ","));
}

static ir_type_list_t repeated(mlir_t *self, const ir_type_t *type, size_t count) {
    ir_type_list_t types = {0};
    while (types.count < count)
        IR_PUSH(&self->reader, &types, type);
    return types;
}

/* A short list of types stands for those of the operands, which this returns, and of the results. */
static ir_type_list_t spread_types(mlir_t *self, ir_draft_t *draft, ir_type_list_t types) {
    const ir_type_t *last = types.items[types.count - 1];
    if (draft->kind == OP_RETURN || draft->kind == OP_OPTIMIZATION_BARRIER || draft->kind == OP_WHILE) {
        draft->result_types = draft->kind == OP_RETURN ? (ir_type_list_t){0} : types;
        return types;
    }
    /* The checks and sdy.sharding_group give nothing. */
    draft->result_types = repeated(self, last, ir_op_traits(draft->kind) & IR_SIDE_EFFECT ? 0 : 1);
    if (draft->kind == OP_SELECT && types.count == 2)
        IR_PUSH(&self->reader, &types, last);
    if (types.count > 1)
        return types;
    if (draft->kind == OP_TUPLE)
        return (ir_type_list_t){.items = (const ir_type_t **)last->members, .count = last->member_count};
    if (draft->kind == OP_COMPLEX && dtype_is_complex(last->dtype))
        last = ir_type_with_dtype(self->module, last, dtype_info(last->dtype)->component);
    return repeated(self, last, draft->operands.count);
}

/* types = ":" (function-type | type,+ ["->" results]) */
static void types(mlir_t *self, ir_draft_t *draft) {
    const char *colon = self->reader.at;
    mlir_expect(self, ":");
    if (mlir_peek(self) == '(') {
        self->reader.at = colon;
        mlir_signature(self, draft);
        return;
    }
    const char *at = self->reader.at;
    ir_type_list_t written = mlir_types(self);
    if (mlir_accept(self, "->"))
        draft->result_types = mlir_type_group(self);
    else
        written = spread_types(self, draft, written);
    mlir_match_operands(self, draft, written, at);
}

static void attrs_and_types(mlir_t *self, ir_draft_t *draft) {
    mlir_optional_dict(self, &draft->attrs);
    types(self, draft);
}

/* [dictionary] dense. Where the result is quantized, the generic form follows the bare name. */
static void constant(mlir_t *self, ir_draft_t *draft) {
    if (mlir_peek(self) == '(') {
        mlir_generic(self, draft, mlir_labelled_region);
        return;
    }
    mlir_optional_dict(self, &draft->attrs);
    (void)mlir_peek(self);
    const char *start = self->reader.at;
    const ir_attr_t *value = mlir_attr(self);
    if (value->kind != IR_ATTR_DENSE && !ir_attr_is_elided(value)) {
        self->reader.at = start;
        mlir_expected(self, "a dense constant");
    }
    set(self, draft, "value", value);
    draft->result_types = repeated(self, value->type, 1);
}

/* operand "," dense ["," clause] [dictionary] */
static void check_constant(mlir_t *self, ir_draft_t *draft) {
    mlir_operand(self, draft);
    mlir_expect(self, ",");
    set(self, draft, "value", mlir_attr(self));
    if (mlir_accept(self, ","))
        mlir_clause(self, draft);
    mlir_optional_dict(self, &draft->attrs);
}

/* direction "," operand "," operand ["," type] */
static void compare(mlir_t *self, ir_draft_t *draft) {
    set(self, draft, "comparison_direction", mlir_enum(self, "stablehlo.comparison_direction"));
    for (int i = 0; i < 2; i++) {
        mlir_expect(self, ",");
        mlir_operand(self, draft);
    }
    if (mlir_accept(self, ","))
        set(self, draft, "compare_type", mlir_enum(self, "stablehlo.comparison_type"));
}

/* operand "[" (start ":" limit [":" stride]),* "]" */
static void slice(mlir_t *self, ir_draft_t *draft) {
    ir_int_list_t starts = {0}, limits = {0}, strides = {0};
    mlir_operand(self, draft);
    mlir_expect(self, "[");
    while (mlir_more(self, starts.count, "]")) {
        IR_PUSH(&self->reader, &starts, mlir_int(self));
        mlir_expect(self, ":");
        IR_PUSH(&self->reader, &limits, mlir_int(self));
        IR_PUSH(&self->reader, &strides, mlir_accept(self, ":") ? mlir_int(self) : 1);
    }
    set(self, draft, "start_indices", ir_attr_ints(self->module, starts.items, starts.count));
    set(self, draft, "limit_indices", ir_attr_ints(self->module, limits.items, limits.count));
    set(self, draft, "strides", ir_attr_ints(self->module, strides.items, strides.count));
}

/* operand "[" index "]" */
static void tuple_element(mlir_t *self, ir_draft_t *draft) {
    int32_t index;
    mlir_operand(self, draft);
    mlir_expect(self, "[");
    mlir_number(self, SHOAL_I32, &index, 0);
    mlir_expect(self, "]");
    set(self, draft, "index", ir_attr_typed_int(self->module, SHOAL_I32, index));
}

/* The region that `applies name` stands for. */
static void applied_region(mlir_t *self, ir_draft_t *draft, ir_op_kind_t kind) {
    if (draft->operands.count != 2 || draft->operands.items[1]->type->kind != IR_TYPE_TENSOR || kind == OP_RETURN) {
        self->reader.at = draft->at;
        IR_REFUSE(&self->reader, "a reduce that applies an op takes one tensor and its initial value");
    }
    const ir_type_t *initial = draft->operands.items[1]->type;
    const ir_type_t *scalar =
        ir_type_intern(self->module, &(ir_type_t){.dtype = initial->dtype, .quant = initial->quant});
    ir_builder_t builder = {.module = self->module, .loc = draft->loc};
    builder.region = ir_region_new(self->module, (const ir_type_t *[]){scalar, scalar}, 2);
    const ir_op_t *op = ir_op_new(&builder, kind, builder.region->arguments, 2, &scalar, 1);
    ir_op_new(&builder, OP_RETURN, op->results, 1, NULL, 0);
    IR_PUSH(&self->reader, &draft->regions, builder.region);
}

/* "reducer" ("(" argument "," argument ")")+ region. The first of each pair come first. */
static void reducer_region(mlir_t *self, ir_draft_t *draft) {
    mlir_arguments_t firsts = {0}, seconds = {0};
    mlir_expect(self, "reducer");
    while (mlir_accept(self, "(")) {
        IR_PUSH(&self->reader, &firsts, mlir_argument(self, NULL));
        mlir_expect(self, ",");
        IR_PUSH(&self->reader, &seconds, mlir_argument(self, NULL));
        mlir_expect(self, ")");
    }
    VEC_EACH (second, &seconds)
        IR_PUSH(&self->reader, &firsts, *second);
    mlir_region(self, draft, firsts);
}

/* ("(" operand "init" ":" operand ")"),+ ["applies" name] "across" clause [dictionary] types [reducer] */
static void reduce(mlir_t *self, ir_draft_t *draft) {
    ir_draft_t initials = {0};
    do {
        mlir_expect(self, "(");
        mlir_operand(self, draft);
        mlir_expect(self, "init");
        mlir_expect(self, ":");
        mlir_operand(self, &initials);
        mlir_expect(self, ")");
    } while (mlir_accept(self, ",") || mlir_peek(self) == '(');
    VEC_EACH (initial, &initials.operands)
        IR_PUSH(&self->reader, &draft->operands, *initial);
    if (mlir_accept(self, "applies")) {
        mlir_word_t name = mlir_expect_word(self, "an op's name");
        self->reader.at = name.text;
        applied_region(self, draft, ir_reader_op_kind(&self->reader, name.text, name.length));
        self->reader.at += name.length;
    }
    mlir_expect(self, "across");
    mlir_clause(self, draft);
    attrs_and_types(self, draft);
    if (draft->regions.count == 0)
        reducer_region(self, draft);
}

/* "(" ("%" name "=" operand),* ")" [":" type,+] ["attributes" dictionary] "cond" region "do" region */
static void while_loop(mlir_t *self, ir_draft_t *draft) {
    mlir_arguments_t arguments = {0};
    mlir_expect(self, "(");
    while (mlir_more(self, arguments.count, ")")) {
        mlir_argument_t argument = {.name = mlir_sigil_name(self, '%')};
        mlir_expect(self, "=");
        mlir_operand(self, draft);
        argument.type = draft->operands.items[arguments.count]->type;
        IR_PUSH(&self->reader, &arguments, argument);
    }
    if (arguments.count)
        types(self, draft);
    if (mlir_accept(self, "attributes"))
        mlir_optional_dict(self, &draft->attrs);
    mlir_expect(self, "cond");
    mlir_region(self, draft, arguments);
    mlir_expect(self, "do");
    mlir_region(self, draft, arguments);
}

/* ["<" string ">"] "(" operand,* ")" clause* "(" argument,* ")" region */
static void computation(mlir_t *self, ir_draft_t *draft) {
    if (draft->kind == OP_SDY_NAMED_COMPUTATION) {
        mlir_expect(self, "<");
        set(self, draft, "name", mlir_string_attr(self, IR_ATTR_STRING));
        mlir_expect(self, ">");
    }
    mlir_operand_group(self, draft);
    while (is_word_next(self))
        mlir_clause(self, draft);
    mlir_arguments_t arguments = {0};
    mlir_expect(self, "(");
    while (mlir_more(self, arguments.count, ")"))
        IR_PUSH(&self->reader, &arguments, mlir_argument(self, NULL));
    mlir_region(self, draft, arguments);
}

/* For return and optimization_barrier, which may have no operands: [dictionary] (operand,+ [dictionary] types | "()")
 */
static void passing(mlir_t *self, ir_draft_t *draft) {
    mlir_optional_dict(self, &draft->attrs);
    if (mlir_peek(self) == '%') {
        items(self, draft);
        attrs_and_types(self, draft);
    } else if (draft->kind != OP_RETURN && mlir_accept(self, "(")) {
        mlir_expect(self, ")");
    }
}

/* [operand,+ ":" type,+] "to" type,+ [dictionary] */
static void cast(mlir_t *self, ir_draft_t *draft) {
    if (mlir_peek(self) == '%') {
        items(self, draft);
        mlir_expect(self, ":");
        const char *at = self->reader.at;
        mlir_match_operands(self, draft, mlir_types(self), at);
    }
    mlir_expect(self, "to");
    draft->result_types = mlir_types(self);
    mlir_optional_dict(self, &draft->attrs);
}

/* What stands between the name and the attributes. */
static void head(mlir_t *self, ir_draft_t *draft) {
    switch (draft->kind) {
    case OP_COMPARE: compare(self, draft); break;
    case OP_SLICE: slice(self, draft); break;
    case OP_GET_TUPLE_ELEMENT: tuple_element(self, draft); break;
    case OP_SDY_MANUAL_COMPUTATION:
    case OP_SDY_NAMED_COMPUTATION: computation(self, draft); break;
    case OP_CALL:
        set(self, draft, "callee", mlir_symbol(self));
        mlir_operand_group(self, draft);
        break;
    case OP_CUSTOM_CALL:
        set(self, draft, "call_target_name", ir_attr_string(self->module, mlir_symbol(self)->text));
        mlir_operand_group(self, draft);
        break;
    case OP_COMPOSITE:
        set(self, draft, "name", mlir_string_attr(self, IR_ATTR_STRING));
        items(self, draft);
        if (mlir_accept(self, "("))
            while (mlir_more(self, draft->regions.count, ")"))
                mlir_labelled_region(self, draft);
        break;
    case OP_CONVOLUTION:
        mlir_operand_group(self, draft);
        items(self, draft);
        break;
    case OP_CHLO_TOP_K:
        mlir_expect(self, "(");
        items(self, draft);
        mlir_expect(self, ")");
        break;
    case OP_SDY_RESHARD:
    case OP_SDY_SHARDING_CONSTRAINT:
        mlir_operand(self, draft);
        set(self, draft, "sharding", mlir_sdy_sharding(self));
        break;
    case OP_SDY_PROPAGATION_BARRIER:
    case OP_SDY_SHARDING_GROUP:
        mlir_operand(self, draft);
        mlir_clause(self, draft);
        break;
    default: items(self, draft);
    }
}

void mlir_pretty(mlir_t *self, ir_draft_t *draft) {
    switch (draft->kind) {
    case OP_CONSTANT:
    case OP_CHLO_CONSTANT:
    case OP_SDY_CONSTANT: constant(self, draft); break;
    case OP_CHECK_EXPECT_EQ_CONST:
    case OP_CHECK_EXPECT_ALMOST_EQ_CONST: check_constant(self, draft); break;
    case OP_RETURN:
    case OP_OPTIMIZATION_BARRIER: passing(self, draft); break;
    case OP_REDUCE: reduce(self, draft); break;
    case OP_WHILE: while_loop(self, draft); break;
    case OP_CAST: cast(self, draft); break;
    default: head(self, draft); attrs_and_types(self, draft);
    }
}
