#include "worker/execute/piece.h"

#include "common/stablehlo/ir/build.h"

typedef struct {
    piece_source_t piece;
    ir_function_t *function;
    ir_builder_t builder;
    map_t values;
} extractor_t;

static void bring_in(extractor_t *self, ir_value_t *value) {
    if (map_get(&self->values, value->id))
        return;
    if (schedule_is_copied(value)) {
        for (size_t i = 0; i < value->op->operand_count; i++)
            bring_in(self, value->op->operands[i]);
        ir_op_clone(&self->builder, value->op, &self->values, true);
        return;
    }
    const ir_type_t *type = ir_type_intern(self->piece.module, value->type);
    if (type->kind == IR_TYPE_TOKEN) {
        map_put(&self->values, value->id, ir_build(&self->builder, OP_AFTER_ALL, NULL, 0, type));
        return;
    }
    map_put(&self->values, value->id, ir_function_add_argument(self->piece.module, self->function, type));
    VEC_PUSH(&self->piece.inputs, value);
}

piece_source_t piece_extract(const schedule_t *schedule, schedule_task_list_t tasks) {
    ir_module_t *module = ir_module_new();
    module->text = schedule->module->text;
    module->text_size = schedule->module->text_size;
    module->lines_before = schedule->module->lines_before;
    extractor_t self = {.piece.module = module, .function = ir_function_new(module, "main", NULL, 0)};
    self.builder = (ir_builder_t){.module = module, .region = self.function->body};
    value_list_t results = {0};
    VEC_EACH (task, &tasks) {
        for (size_t i = 0; i < task->use_count; i++)
            bring_in(&self, task->uses[i]);
        ir_op_t *copy = ir_op_clone(&self.builder, task->op, &self.values, true);
        self.piece.traits |= ir_op_deep_traits(copy);
        for (size_t i = 0; i < copy->result_count; i++) {
            if (schedule->escapes[task->op->results[i]->id] && copy->results[i]->type->kind != IR_TYPE_TOKEN) {
                VEC_PUSH(&self.piece.outputs, task->op->results[i]);
                VEC_PUSH(&results, copy->results[i]);
            }
        }
    }
    ir_build_return(&self.builder, results.items, results.count);
    ir_function_sync_results(module, self.function);
    VEC_FREE(&results);
    map_free(&self.values);
    return self.piece;
}
