/* A reduce_window over all the prefixes or all the suffixes of an axis, in linear time. */
#include "worker/device/cpu/kernels/scan.h"
#include "common/stablehlo/ir/op_attrs.h"

#include "worker/device/cpu/kernels/copy.h"
#include "worker/device/cpu/lower/reducer.h"

int cpu_scan_axis(const ir_op_t *op, cpu_view_t input) {
    int found = -1;
    for (int i = 0; i < input.rank; i++) {
        ir_window_t window = ir_window(op, i);
        int64_t size = window.size, low = window.low, high = window.high;
        bool is_scan = found < 0 && size == input.axes[i].size && size > SUM_CHAIN;
        if (MIN(low, high) != 0 || MAX(low, high) != size - 1 || (size > 1 && !is_scan))
            return -1;
        if (window.stride != 1 || window.base_dilation != 1 || window.window_dilation != 1)
            return -1;
        found = is_scan ? i : found;
    }
    return found;
}

/* For a scan from the end, whose views run backwards, the body still sees its arguments in the order of the axis. */
static cpu_bundle_t follow(cpu_reducer_t *self, cpu_bundle_t earlier, cpu_bundle_t later, bool is_reversed) {
    return is_reversed ? cpu_combine(self, later, earlier) : cpu_combine(self, earlier, later);
}

/* Running totals with any body: first within blocks of SCAN_FAN_IN, then of the blocks' totals, and then each block
 * takes in the total before it. */
static cpu_bundle_t scan_blocks(cpu_reducer_t *self, cpu_bundle_t terms, int axis, bool is_reversed) {
    cpu_graph_t *graph = self->lowering->graph;
    int64_t size = terms.views[0].axes[axis].size, places = MIN(size, SCAN_FAN_IN), counts[SCAN_FAN_IN];
    cpu_bundle_t within[SCAN_FAN_IN], before = terms, all = terms; /* `within` is by the place in a block */
    for (int64_t j = 0; j < places; j++) {
        counts[j] = cpu_divide_up(size - j, SCAN_FAN_IN);
        within[j] = cpu_bundle_slice(self, terms, axis, j, counts[j], SCAN_FAN_IN);
        if (j > 0)
            within[j] =
                follow(self, cpu_bundle_slice(self, within[j - 1], axis, 0, counts[j], 1), within[j], is_reversed);
    }
    if (size > SCAN_FAN_IN)
        before = scan_blocks(self, within[SCAN_FAN_IN - 1], axis, is_reversed);
    cpu_bundle_t parts[2 * SCAN_FAN_IN]; /* for each place: the first block's total, and those of the others */
    for (int64_t j = 0; j < places; j++) {
        parts[2 * j] = cpu_bundle_slice(self, within[j], axis, 0, 1, 1);
        if (counts[j] > 1 && j == SCAN_FAN_IN - 1)
            parts[2 * j + 1] = cpu_bundle_slice(self, before, axis, 1, counts[j] - 1, 1);
        else if (counts[j] > 1)
            parts[2 * j + 1] = follow(self, cpu_bundle_slice(self, before, axis, 0, counts[j] - 1, 1),
                                      cpu_bundle_slice(self, within[j], axis, 1, counts[j] - 1, 1), is_reversed);
    }
    int64_t sizes[CPU_MAX_AXES];
    cpu_view_sizes(terms.views[0], sizes);
    for (size_t i = 0; i < terms.count && !self->failed; i++) {
        cpu_node_t *node = cpu_node_new(graph, NODE_OUTPUT, terms.views[i].node->dtype, cpu_view_count(terms.views[i]));
        cpu_view_t to = all.views[i] = cpu_view_dense(graph->arena, node, terms.views[i].rank, sizes);
        cpu_patch_t patches[2 * SCAN_FAN_IN], *patch = patches;
        for (int64_t j = 0; j < places; j++) {
            *patch++ = (cpu_patch_t){parts[2 * j].views[i], cpu_view_slice(graph->arena, to, axis, j, 1, 1)};
            if (counts[j] > 1)
                *patch++ =
                    (cpu_patch_t){parts[2 * j + 1].views[i],
                                  cpu_view_slice(graph->arena, to, axis, SCAN_FAN_IN + j, counts[j] - 1, SCAN_FAN_IN)};
        }
        cpu_copy_thunk(graph, node, patches, patch - patches);
    }
    return all;
}

static bool uses_outer_variables(const ir_region_t *body) {
    IR_EACH_OP (op, body) {
        for (size_t i = 0; i < op->operand_count; i++) {
            const ir_value_t *value = op->operands[i];
            if (value->op ? value->op->parent != body && value->op->kind != OP_CONSTANT : value->region != body)
                return true;
        }
    }
    return false;
}

/* Whether the elementwise body is known to give its initial values back from two of them. */
static bool is_idempotent(const cpu_reducer_t *self, cpu_bundle_t inits) {
    bool is_known = !uses_outer_variables(self->body);
    for (size_t i = 0; i < inits.count; i++)
        is_known &= inits.views[i].node->kind == NODE_CONSTANT && inits.views[i].node->count == 1;
    if (!is_known)
        return false;
    blob_t *arguments[2 * CPU_MAX_INPUTS], *results[CPU_MAX_INPUTS];
    for (size_t i = 0; i < inits.count; i++) {
        arguments[i] = blob_retain(inits.views[i].node->blob);
        arguments[inits.count + i] = blob_retain(arguments[i]);
    }
    eval_context_t context = {.module = self->lowering->compiler->module};
    shoal_status_t status = eval_region(&context, self->body, arguments, results);
    bool is_same = !status;
    for (size_t i = 0; i < inits.count && !status; i++) {
        is_same &= memcmp(results[i]->data, cpu_view_data(inits.views[i]), results[i]->size) == 0;
        blob_release(results[i]);
    }
    shoal_status_free(status);
    return is_same;
}

void cpu_lower_scan(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, int axis, cpu_view_t *out) {
    cpu_reducer_t reducer = cpu_reducer_make(self, op);
    cpu_bundle_t totals, inits;
    if (!cpu_bundle_convert(self->graph, op, in, &totals) ||
        !cpu_bundle_convert(self->graph, op, in + totals.count, &inits))
        return;
    bool is_reversed = ir_window(op, axis).low == 0;
    int64_t size = in->axes[axis].size, start = is_reversed ? size - 1 : 0, direction = is_reversed ? -1 : 1;
    if (reducer.fn != FN_COUNT) {
        totals.views[0] = cpu_scan(self->graph, reducer.fn, cpu_widen(self->graph, totals.views[0]), axis, is_reversed);
    } else {
        totals =
            scan_blocks(&reducer, cpu_bundle_slice(&reducer, totals, axis, start, size, direction), axis, is_reversed);
        totals = cpu_bundle_slice(&reducer, totals, axis, start, size, direction);
    }
    if (reducer.fn == FN_COUNT || !cpu_is_identity(inits.views[0], reducer.fn))
        totals = follow(&reducer, inits, totals, is_reversed);
    if (reducer.failed || !is_idempotent(&reducer, inits))
        return;
    for (size_t i = 0; i < totals.count; i++)
        out[i] = cpu_convert(self->graph, totals.views[i], op->results[i]->type->dtype);
}
