/* Walks a region: values, constants, control flow, and the choice between a lowering and the interpreter. */
#include "common/stablehlo/ir/op_attrs.h"
#include "worker/device/cpu/kernels/control.h"
#include "worker/device/cpu/label.h"
#include "worker/device/cpu/lower/lower.h"

struct cpu_uses {
    size_t count, by_dots;
    const ir_op_t *user;
};

static const cpu_program_t *lower_region(cpu_compiler_t *compiler, const ir_region_t *region, cpu_values_t *captured);

static void count_uses(cpu_compiler_t *self, const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count; i++) {
            self->uses[op->operands[i]->id].count++;
            self->uses[op->operands[i]->id].by_dots += op->kind == OP_DOT_GENERAL;
            self->uses[op->operands[i]->id].user = op;
        }
        for (size_t i = 0; i < op->region_count; i++)
            count_uses(self, op->regions[i]);
    }
}

const ir_op_t *cpu_only_transpose(const cpu_lowering_t *self, const ir_value_t *value) {
    struct cpu_uses uses = self->compiler->uses[value->id];
    if (uses.count == 1 && uses.user->kind == OP_CONVERT)
        uses = self->compiler->uses[uses.user->results[0]->id];
    return uses.count == 1 && uses.user->kind == OP_TRANSPOSE ? uses.user : NULL;
}

bool cpu_only_dots_use(const cpu_lowering_t *self, const ir_value_t *value) {
    return self->compiler->uses[value->id].by_dots == self->compiler->uses[value->id].count;
}

static cpu_view_t bind(cpu_lowering_t *self, const ir_value_t *value, cpu_view_t view) {
    map_put(&self->views, value->id, arena_copy(self->arena, &view, sizeof view));
    return view;
}

static cpu_view_t new_value(cpu_lowering_t *self, cpu_node_kind_t kind, const ir_value_t *value) {
    const ir_type_t *type = value->type;
    cpu_node_t *node = cpu_node_new(self->graph, kind, type->dtype, ir_type_elements(type));
    if (kind == NODE_PARAMETER)
        VEC_PUSH(&self->parameters, node);
    return bind(self, value, cpu_view_dense(self->arena, node, type->rank, type->dims));
}

static cpu_view_t constant(cpu_lowering_t *self, const ir_type_t *type, const void *data) {
    blob_t *blob = NULL;
    shoal_status_t status = blob_copy(self->graph->unit->pool, data, ir_type_size(type), &blob);
    self->compiler->status = status_join(self->compiler->status, status_context(status, "a constant of the program"));
    cpu_node_t *node = status ? cpu_node_new(self->graph, NODE_PARAMETER, type->dtype, ir_type_elements(type))
                              : cpu_node_constant(self->graph, type->dtype, ir_type_elements(type), blob);
    return cpu_view_dense(self->arena, node, type->rank, type->dims);
}

static cpu_view_t lower_constant(cpu_lowering_t *self, const ir_op_t *op) {
    const ir_attr_t *value = ir_literal(op);
    const ir_type_t *type = op->results[0]->type;
    if (value->count != 1 || ir_type_elements(type) == 0)
        return constant(self, type, value->data);
    cpu_view_t scalar = cpu_scalar(self->graph, type->dtype, value->data);
    return cpu_view_repeat(self->arena, scalar, cpu_view_dense(self->arena, scalar.node, type->rank, type->dims));
}

static cpu_view_t cpu_lowered(cpu_lowering_t *self, ir_value_t *value) {
    const cpu_view_t *view = map_get(&self->views, value->id);
    if (view)
        return *view;
    if (value->op && value->op->kind == OP_CONSTANT)
        return bind(self, value, lower_constant(self, value->op));
    VEC_PUSH(self->captured, value);
    return new_value(self, NODE_PARAMETER, value);
}

bool cpu_lower_body(cpu_lowering_t *self, const ir_region_t *body, const cpu_view_t *arguments,
                    cpu_view_t *out_results) {
    cpu_view_t shape = arguments[0];
    for (size_t i = 0; i < body->argument_count; i++)
        shape = bind(self, body->arguments[i], arguments[i]).rank ? arguments[i] : shape;
    for (const ir_op_t *op = body->first; op != body->last; op = op->next) {
        bool is_elementwise = ir_op_traits(op->kind) & IR_ELEMENTWISE, is_bitcast = op->kind == OP_BITCAST_CONVERT;
        if (!(is_elementwise || is_bitcast || op->kind == OP_CONSTANT) || op->results[0]->type->rank > 0)
            return false;
        if (op->kind == OP_CONSTANT)
            continue;
        cpu_view_t in[3], out = CPU_NO_VIEW;
        for (size_t i = 0; i < op->operand_count; i++)
            in[i] = cpu_lowered(self, op->operands[i]);
        if (op->operands[0]->type->rank == 0)
            (is_bitcast ? cpu_lower_bitcast : cpu_lower_elementwise)(self, op, in, &out);
        if (!bind(self, op->results[0], out).node)
            return false;
    }
    for (size_t i = 0; i < body->last->operand_count; i++)
        out_results[i] = cpu_view_repeat(self->arena, cpu_lowered(self, body->last->operands[i]), shape);
    return true;
}

static void lower_map(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    cpu_lower_body(self, op->regions[0], in, out);
}

static void lower_barrier(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    (void)self;
    memcpy(out, in, op->result_count * sizeof *out);
}

static cpu_lower_fn *const lowerings[OP_KIND_COUNT] = {
    [OP_BITCAST_CONVERT] = cpu_lower_bitcast,
    [OP_IOTA] = cpu_lower_iota,
    [OP_BROADCAST_IN_DIM] = cpu_lower_view,
    [OP_RESHAPE] = cpu_lower_view,
    [OP_REVERSE] = cpu_lower_view,
    [OP_SLICE] = cpu_lower_view,
    [OP_TRANSPOSE] = cpu_lower_view,
    [OP_PAD] = cpu_lower_pad,
    [OP_CONCATENATE] = cpu_lower_concatenate,
    [OP_DYNAMIC_SLICE] = cpu_lower_dynamic_slice,
    [OP_DYNAMIC_UPDATE_SLICE] = cpu_lower_dynamic_update,
    [OP_GATHER] = cpu_lower_gather,
    [OP_SCATTER] = cpu_lower_scatter,
    [OP_REDUCE] = cpu_lower_reduce,
    [OP_REDUCE_WINDOW] = cpu_lower_reduce_window,
    [OP_SELECT_AND_SCATTER] = cpu_lower_select_and_scatter,
    [OP_DOT_GENERAL] = cpu_lower_dot,
    [OP_CONVOLUTION] = cpu_lower_convolution,
    [OP_MAP] = lower_map,
    [OP_OPTIMIZATION_BARRIER] = lower_barrier,
};

static bool try_lowering(cpu_lowering_t *self, const ir_op_t *op) {
    cpu_lower_fn *lower = ir_op_traits(op->kind) & IR_ELEMENTWISE ? cpu_lower_elementwise : lowerings[op->kind];
    if (!lower || op->result_count == 0)
        return false;
    cpu_view_t *in = NEW_ARRAY(cpu_view_t, op->operand_count + op->result_count), *out = in + op->operand_count;
    bool takes_empty = op->kind == OP_PAD || op->kind == OP_CONCATENATE || op->kind == OP_OPTIMIZATION_BARRIER;
    bool suits = true;
    for (size_t i = 0; i < op->operand_count; i++) {
        in[i] = cpu_lowered(self, op->operands[i]);
        suits &= takes_empty || in[i].node->count > 0;
    }
    if (op->kind != OP_OPTIMIZATION_BARRIER && ir_type_elements(op->results[0]->type) == 0) {
        for (size_t i = 0; i < op->result_count; i++)
            out[i] = constant(self, op->results[i]->type, NULL);
    } else if (suits) {
        lower(self, op, in, out);
    }
    suits = true;
    for (size_t i = 0; i < op->result_count; i++)
        suits &= bind(self, op->results[i], out[i]).node != NULL;
    free(in);
    return suits;
}

/* The thunk reads the op's operands and then `more`. It runs even if it has no results, since it may fail. */
static void add_thunk(cpu_lowering_t *self, const ir_op_t *op, cpu_thunk_t *thunk, const cpu_values_t *more) {
    size_t input_count = op->operand_count + more->count;
    cpu_node_t **inputs = NEW_ARRAY(cpu_node_t *, input_count + op->result_count + 1), **outputs = inputs + input_count;
    for (size_t i = 0; i < input_count; i++) {
        ir_value_t *value = i < op->operand_count ? op->operands[i] : more->items[i - op->operand_count];
        inputs[i] = cpu_whole(self->graph, cpu_lowered(self, value)).node;
    }
    for (size_t i = 0; i < op->result_count; i++)
        outputs[i] = new_value(self, NODE_OUTPUT, op->results[i]).node;
    if (op->result_count == 0) {
        outputs[0] = cpu_node_new(self->graph, NODE_OUTPUT, SHOAL_TOKEN, 1);
        outputs[0]->is_live = true;
    }
    cpu_thunk_connect(self->graph, thunk, (cpu_nodes_t){inputs, input_count},
                      (cpu_nodes_t){outputs, MAX(op->result_count, 1)});
    cpu_thunk_use_blobs(self->graph, thunk);
    free(inputs);
}

static void lower_control(cpu_lowering_t *self, const ir_op_t *op) {
    cpu_values_t captured = {0};
    cpu_callee_t *callees = NEW_ARRAY(cpu_callee_t, op->region_count);
    for (size_t i = 0; i < op->region_count; i++) {
        size_t before = captured.count;
        const cpu_program_t *program = lower_region(self->compiler, op->regions[i], &captured);
        callees[i] = (cpu_callee_t){program, op->operand_count + before, captured.count - before};
    }
    add_thunk(self, op,
              op->kind == OP_WHILE ? cpu_while_thunk(self->graph, callees[0], callees[1])
                                   : cpu_branch_thunk(self->graph, callees, op->region_count),
              &captured);
    free(callees);
    VEC_FREE(&captured);
}

/* `seen` gathers the values that are defined inside the op, or listed already. */
static void find_captured(const ir_op_t *owner, map_t *seen, cpu_values_t *out_captured) {
    for (size_t r = 0; r < owner->region_count; r++) {
        const ir_region_t *region = owner->regions[r];
        for (size_t i = 0; i < region->argument_count; i++)
            map_put(seen, region->arguments[i]->id, seen);
        IR_EACH_OP (op, region) {
            for (size_t i = 0; i < op->operand_count; i++) {
                ir_value_t *value = op->operands[i];
                if (!map_put(seen, value->id, seen) && !(value->op && value->op->kind == OP_CONSTANT))
                    VEC_PUSH(out_captured, value);
            }
            find_captured(op, seen, out_captured);
            for (size_t i = 0; i < op->result_count; i++)
                map_put(seen, op->results[i]->id, seen);
        }
    }
}

static void fall_back(cpu_lowering_t *self, const ir_op_t *op) {
    cpu_compiler_t *compiler = self->compiler;
    compiler->status = status_join(compiler->status, eval_check_op(compiler->module, op));
    VEC_PUSH(&compiler->fallbacks, op);
    cpu_values_t captured = {0};
    map_t seen = {0};
    find_captured(op, &seen, &captured);
    add_thunk(self, op, cpu_fallback_thunk(self->graph, op, captured.items, captured.count), &captured);
    map_free(&seen);
    VEC_FREE(&captured);
}

static const cpu_program_t *lower_region(cpu_compiler_t *compiler, const ir_region_t *region, cpu_values_t *captured) {
    cpu_graph_t graph = {.unit = compiler->unit, .arena = &compiler->unit->arena};
    cpu_lowering_t self = {compiler, &graph, graph.arena, .captured = captured};
    for (size_t i = 0; i < region->argument_count; i++)
        new_value(&self, NODE_PARAMETER, region->arguments[i]);
    for (const ir_op_t *op = region->first; op != region->last; op = op->next) {
        graph.origin = op;
        if ((op->kind == OP_WHILE || op->kind == OP_IF || op->kind == OP_CASE) && op->result_count)
            lower_control(&self, op);
        else if (op->kind != OP_CONSTANT && !try_lowering(&self, op))
            fall_back(&self, op);
    }
    graph.origin = NULL;
    cpu_nodes_t results = {NEW_ARRAY(cpu_node_t *, region->last->operand_count), region->last->operand_count};
    for (size_t i = 0; i < results.count; i++)
        results.items[i] = cpu_whole(&graph, cpu_lowered(&self, region->last->operands[i])).node;
    const cpu_program_t *program =
        cpu_program_plan(&graph, (cpu_nodes_t){self.parameters.items, self.parameters.count}, results);
    cpu_label_thunks(program, graph.arena);
    VEC_PUSH(&compiler->programs, program);
    free(results.items);
    VEC_FREE(&self.parameters);
    map_free(&self.views);
    cpu_graph_free(&graph);
    return program;
}

const cpu_program_t *cpu_lower_function(cpu_compiler_t *self, const ir_region_t *body) {
    self->uses = NEW_ARRAY(struct cpu_uses, self->module->value_count);
    count_uses(self, body);
    cpu_values_t captured = {0};
    const cpu_program_t *program = lower_region(self, body, &captured);
    VEC_FREE(&captured);
    free(self->uses);
    self->uses = NULL;
    return program;
}
