/* Rules of control flow, calls, tuples, tokens, annotations and checks. */
#include "common/stablehlo/verify/rule.h"

static void verify_passed(verifier_t *self, ir_value_t *const *values, ir_value_t *const *models, size_t count,
                          const char *what) {
    for (size_t i = 0; i < count; i++)
        verify_same_type(self, values[i]->type, models[i]->type, what, i);
}

void verify_rule_branches(verifier_t *self) {
    const ir_op_t *op = self->op;
    const char *selector = op->kind == OP_IF ? "the predicate" : "the index";
    verify_scalar(self, operand_type(self, 0), selector);
    verify_dtype(self, operand_type(self, 0), op->kind == OP_IF ? SHOAL_BOOL : SHOAL_I32, selector);
    REQUIRE(self, op->region_count, "needs at least one branch");
    for (size_t r = 0; r < op->region_count; r++) {
        verify_region_counts(self, op->regions[r], 0, op->result_count, "each branch");
        verify_passed(self, op->regions[r]->last->operands, op->results, op->result_count, "a branch's result");
    }
    /* A size is known only if every branch has it. */
    for (size_t i = 0; i < op->result_count; i++) {
        extent_t common = verify_extent(op->regions[0]->last->operands[i]->type);
        for (size_t r = 1; r < op->region_count; r++) {
            extent_t other = verify_extent(op->regions[r]->last->operands[i]->type);
            for (int d = 0; d < common.rank; d++)
                common.sizes[d] = common.sizes[d] == other.sizes[d] ? other.sizes[d] : IR_DYNAMIC;
        }
        verify_result_extent(self, i, &common);
    }
}

void verify_rule_while(verifier_t *self) {
    const ir_op_t *op = self->op;
    const ir_region_t *condition = op->regions[0], *body = op->regions[1];
    size_t count = op->operand_count;
    verify_count(self, op->result_count, count, "results");
    verify_region_counts(self, condition, count, 1, "the condition");
    verify_region_counts(self, body, count, count, "the body");
    verify_scalar(self, condition->last->operands[0]->type, "the condition's result");
    verify_dtype(self, condition->last->operands[0]->type, SHOAL_BOOL, "the condition's result");
    verify_passed(self, condition->arguments, op->operands, count, "the condition's argument");
    verify_passed(self, body->arguments, op->operands, count, "the body's argument");
    verify_passed(self, body->last->operands, body->arguments, count, "the body's result");
    for (size_t i = 0; i < count; i++)
        verify_result_type(self, i, body->arguments[i]->type);
}

void verify_rule_forward(verifier_t *self) {
    verify_count(self, self->op->result_count, self->op->operand_count, "results");
    for (size_t i = 0; i < self->op->result_count; i++)
        verify_result_type(self, i, operand_type(self, i));
}

void verify_rule_tuple(verifier_t *self) {
    const ir_type_t *type = result_type(self, 0);
    REQUIRE(self, type->kind == IR_TYPE_TUPLE && type->member_count == self->op->operand_count,
            "the result must be a tuple of %zu, not %s", self->op->operand_count, TYPE_TEXT(type));
    for (size_t i = 0; i < type->member_count; i++)
        verify_same_type(self, type->members[i], operand_type(self, i), "the result's member", i);
}

void verify_rule_tuple_element(verifier_t *self) {
    const ir_type_t *type = operand_type(self, 0);
    int64_t index = verify_int(self, "index");
    REQUIRE(self, type->kind == IR_TYPE_TUPLE && index >= 0 && (size_t)index < type->member_count,
            "%s has no member %" PRId64, TYPE_TEXT(type), index);
    verify_result_type(self, 0, type->members[index]);
}

void verify_rule_tokens(verifier_t *self) {
    for (size_t i = 0; i < self->op->operand_count; i++)
        verify_dtype(self, operand_type(self, i), SHOAL_TOKEN, "an operand");
    verify_dtype(self, result_type(self, 0), SHOAL_TOKEN, "the result");
}

static const ir_function_t *verify_function(verifier_t *self, const ir_attr_t *symbol) {
    REQUIRE(self, symbol->kind == IR_ATTR_SYMBOL, "a function must be named by a symbol, as in @name");
    const ir_function_t *function = ir_module_find(self->module, symbol->text);
    REQUIRE(self, function, "there is no function @%s", label_printable(symbol->text).text);
    return function;
}

void verify_rule_call(verifier_t *self) {
    const ir_op_t *op = self->op;
    if (op->kind == OP_COMPOSITE) {
        REQUIRE(self, strchr(verify_required(self, "name", IR_ATTR_STRING)->text, '.'),
                "name needs a namespace, as in \"my.op\"");
        (void)verify_optional(self, op->attrs, "composite_attributes", IR_ATTR_DICT);
    }
    const ir_function_t *callee =
        verify_function(self, verify_required(self, op->kind == OP_CALL ? "callee" : "decomposition", IR_ATTR_SYMBOL));
    verify_count(self, op->operand_count, callee->body->argument_count, "operands");
    verify_count(self, op->result_count, callee->result_count, "results");
    verify_passed(self, op->operands, callee->body->arguments, op->operand_count, "operand");
    for (size_t i = 0; i < op->result_count; i++)
        verify_result_type(self, i, callee->result_types[i]);
}

/* Follows a path of members through a tuple. */
static const ir_type_t *member_at(verifier_t *self, const ir_type_t *type, ir_ints_t path, size_t first) {
    for (size_t i = first; i < path.count; i++) {
        REQUIRE(self, path.items[i] >= 0 && (size_t)path.items[i] < type->member_count,
                "an alias names member %" PRId64 " of %s", path.items[i], TYPE_TEXT(type));
        type = type->members[path.items[i]];
    }
    return type;
}

static void verify_alias(verifier_t *self, const ir_attr_t *alias) {
    const ir_op_t *op = self->op;
    REQUIRE(self, alias->kind == IR_ATTR_STRUCT, "output_operand_aliases must hold aliases");
    int64_t operand = verify_int_or(self, alias->fields, "operand_index", 0);
    ir_ints_t path = verify_list(self, alias->fields, "output_tuple_indices");
    bool picks_result = op->result_count != 1;
    int64_t result = !picks_result ? 0 : path.count ? path.items[0] : -1;
    REQUIRE(self,
            operand >= 0 && (size_t)operand < op->operand_count && result >= 0 && (size_t)result < op->result_count,
            "an alias names an operand or a result that the op does not have");
    verify_same_type(
        self,
        member_at(self, operand_type(self, operand), verify_list(self, alias->fields, "operand_tuple_indices"), 0),
        member_at(self, result_type(self, result), path, picks_result), "aliased operand", operand);
}

/* What a target asks of its operands is for whoever implements it. */
void verify_rule_custom_call(verifier_t *self) {
    (void)verify_required(self, "call_target_name", IR_ATTR_STRING);
    (void)verify_flag(self, "has_side_effect");
    if (!self->narrowed) /* else a called function may have become a region */
        verify_count(self, self->op->region_count, 0, "regions");
    const ir_attr_t *called = verify_optional(self, self->op->attrs, "called_computations", IR_ATTR_ARRAY);
    for (size_t i = 0; called && !self->narrowed && i < called->count; i++)
        (void)verify_function(self, called->items[i]);
    const ir_attr_t *aliases = verify_optional(self, self->op->attrs, "output_operand_aliases", IR_ATTR_ARRAY);
    for (size_t i = 0; aliases && i < aliases->count; i++)
        verify_alias(self, aliases->items[i]);
}

/* Inside a manual computation values are shards, whose sizes the partitioner checks against the mesh. */
static void verify_crossing(verifier_t *self, const ir_type_t *inner, const ir_type_t *outer, const char *what,
                            size_t index) {
    if (self->op->kind == OP_SDY_NAMED_COMPUTATION || outer->kind != IR_TYPE_TENSOR) {
        verify_same_type(self, inner, outer, what, index);
        return;
    }
    REQUIRE(self, inner->kind == outer->kind && inner->rank == outer->rank && inner->dtype == outer->dtype,
            "%s %zu, %s, is no shard of %s", what, index, TYPE_TEXT(inner), TYPE_TEXT(outer));
}

static void verify_shardings(verifier_t *self, const char *name, size_t count) {
    if (self->op->kind == OP_SDY_NAMED_COMPUTATION && !ir_dict_get(self->op->attrs, name))
        return;
    const ir_attr_t *list =
        verify_optional(self, verify_required(self, name, IR_ATTR_STRUCT)->fields, "shardings", IR_ATTR_ARRAY);
    verify_count(self, list ? list->count : 0, count, name);
}

void verify_rule_computation(verifier_t *self) {
    const ir_op_t *op = self->op;
    const ir_region_t *body = op->regions[0];
    verify_region_counts(self, body, op->operand_count, op->result_count, "the body");
    verify_shardings(self, "in_shardings", op->operand_count);
    verify_shardings(self, "out_shardings", op->result_count);
    for (size_t i = 0; i < op->operand_count; i++)
        verify_crossing(self, body->arguments[i]->type, operand_type(self, i), "the body's argument", i);
    for (size_t i = 0; i < op->result_count; i++)
        verify_crossing(self, body->last->operands[i]->type, result_type(self, i), "the body's result", i);
}

void verify_rule_annotation(verifier_t *self) {
    if (self->op->kind == OP_SDY_SHARDING_GROUP) {
        (void)verify_int(self, "group_id");
        return;
    }
    if (self->op->kind != OP_SDY_PROPAGATION_BARRIER)
        (void)verify_required(self, "sharding", IR_ATTR_STRUCT);
    verify_rule_forward(self);
}

void verify_rule_check(verifier_t *self) {
    const ir_op_t *op = self->op;
    const ir_type_t *expected =
        op->operand_count == 2 ? operand_type(self, 1) : verify_required(self, "value", IR_ATTR_DENSE)->type;
    extent_t extent = verify_extent(operand_type(self, 0));
    verify_join(self, &extent, expected, "the expected value");
    if (!operand_type(self, 0)->quant)
        verify_same_element(self, expected, operand_type(self, 0), "the expected value");
    (void)verify_optional(self, op->attrs, "tolerance", IR_ATTR_FLOAT);
    for (int i = 0; i < 2; i++) {
        const ir_attr_t *ulps =
            verify_optional(self, op->attrs, i ? "max_ulp_difference" : "min_ulp_difference", IR_ATTR_INT);
        REQUIRE(self, !ulps || ulps->integer >= 0 || ulps->dtype == SHOAL_U64,
                "a difference in ULP must not be negative");
    }
}

void verify_rule_run_parallel(verifier_t *self) {
    const ir_attr_t *rows = verify_required(self, "programs", IR_ATTR_ARRAY);
    size_t arguments = 0, results = 0;
    if (self->narrowed) /* inlining has removed the other functions */
        return;
    for (size_t r = 0; r < rows->count; r++) {
        REQUIRE(self, rows->items[r]->kind == IR_ATTR_ARRAY, "programs must be a list of lists of functions");
        for (size_t i = 0; i < rows->items[r]->count; i++) {
            const ir_function_t *function = verify_function(self, rows->items[r]->items[i]);
            arguments += function->body->argument_count;
            results += function->result_count;
        }
    }
    verify_count(self, self->op->operand_count, arguments, "operands");
    verify_count(self, self->op->result_count, results, "results");
}
