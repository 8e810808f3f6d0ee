#include "worker/device/cpu/lower/reducer.h"

cpu_reducer_t cpu_reducer_make(cpu_lowering_t *lowering, const ir_op_t *op) {
    cpu_fn_t fn = cpu_body_fold(op->regions[0]);
    return (cpu_reducer_t){lowering, op->regions[0], fn == FN_MOVE ? FN_COUNT : fn, false};
}

cpu_bundle_t cpu_combine(cpu_reducer_t *self, cpu_bundle_t a, cpu_bundle_t b) {
    cpu_view_t arguments[2 * CPU_MAX_INPUTS];
    memcpy(arguments, a.views, a.count * sizeof *arguments);
    memcpy(arguments + a.count, b.views, b.count * sizeof *arguments);
    if (self->fn != FN_COUNT)
        a.views[0] = cpu_binary(self->lowering->graph, self->fn, a.views[0], b.views[0]);
    else
        self->failed = self->failed || !cpu_lower_body(self->lowering, self->body, arguments, a.views);
    return a;
}

cpu_bundle_t cpu_bundle_slice(cpu_reducer_t *self, cpu_bundle_t bundle, int axis, int64_t start, int64_t size,
                              int64_t spacing) {
    for (size_t i = 0; i < bundle.count; i++)
        bundle.views[i] = cpu_view_slice(self->lowering->arena, bundle.views[i], axis, start, size, spacing);
    return bundle;
}

bool cpu_is_identity(cpu_view_t init, cpu_fn_t fn) {
    uint64_t identity = cpu_fold_identity(fn, cpu_lane_of(init.node->dtype));
    return init.node->kind == NODE_CONSTANT && init.node->element_size >= 4 &&
           memcmp(cpu_view_data(init), &identity, init.node->element_size) == 0;
}

bool cpu_bundle_convert(cpu_graph_t *graph, const ir_op_t *op, const cpu_view_t *views, cpu_bundle_t *out_bundle) {
    out_bundle->count = op->result_count;
    for (size_t i = 0; i < op->result_count; i++) {
        out_bundle->views[i] = cpu_convert(graph, views[i], op->results[i]->type->dtype);
        if (!out_bundle->views[i].node || cpu_lane_of(out_bundle->views[i].node->dtype) == LANE_COUNT)
            return false;
    }
    return true;
}
