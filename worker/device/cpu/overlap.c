#include "worker/device/cpu/overlap.h"

void cpu_overlap_begin(const cpu_program_t *program, const device_launch_t *launch) {
    const cpu_nodes_t *results = &program->results;
    for (size_t i = 0; i < program->parameters.count; i++)
        program->parameters.items[i]->awaited = launch->arguments[i] ? 0 : i + 1;
    for (size_t i = 0; i < results->count; i++)
        results->items[i]->early = launch->overlap && launch->overlap->is_early[i] ? i + 1 : 0;
    for (size_t i = 0; i < results->count; i++)
        if (results->items[i]->early != i + 1) /* it is several results */
            results->items[i]->early = 0;
}

shoal_status_t cpu_overlap_await(cpu_nodes_t nodes, const cpu_frame_t *frame) {
    const device_overlap_t *overlap = frame->overlap;
    for (size_t i = 0; overlap && i < nodes.count; i++) {
        cpu_node_t *node = nodes.items[i];
        if (!node->awaited)
            continue;
        cpu_float_mode_restore(frame->float_mode);
        shoal_status_t status = overlap->await_argument(overlap->context, node->awaited - 1, &node->blob);
        cpu_float_mode_flush();
        TRY(status);
        node->data = node->blob->data;
        node->awaited = 0;
    }
    return NULL;
}

static shoal_status_t hand_over(const device_overlap_t *overlap, const cpu_thunk_t *thunk, size_t number) {
    for (size_t i = 0; i < thunk->output_count; i++) {
        cpu_node_t *node = thunk->outputs[i].node;
        if (!node->early)
            continue;
        blob_t *result = node->blob;
        node->blob = node->last_use > number ? blob_retain(result) : NULL;
        TRY(overlap->take_result(overlap->context, node->early - 1, result));
    }
    return overlap->between(overlap->context);
}

shoal_status_t cpu_overlap_pause(const cpu_thunk_t *thunk, size_t number, const cpu_frame_t *frame) {
    if (!frame->overlap)
        return NULL;
    cpu_float_mode_restore(frame->float_mode);
    shoal_status_t status = hand_over(frame->overlap, thunk, number);
    cpu_float_mode_flush();
    return status;
}
