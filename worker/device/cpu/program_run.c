/* Runs a program's thunks, and passes its blobs along. */
#include "common/observe/trace/trace.h"
#include "worker/device/cpu/overlap.h"
#include "worker/device/cpu/profile.h"

static void bind(cpu_node_t *node, blob_t *blob) {
    node->blob = blob;
    node->data = blob ? blob->data : NULL;
}

static void release(cpu_node_t *node) {
    if (node->kind == NODE_CONSTANT)
        return;
    blob_release(node->blob);
    node->blob = NULL;
}

static void release_all(cpu_nodes_t nodes) {
    for (size_t i = 0; i < nodes.count; i++)
        release(nodes.items[i]);
}

/* A donor keeps its `data`, which the thunk still reads. */
static shoal_status_t provide(const cpu_output_t *output, cpu_frame_t *frame, char *arena) {
    cpu_node_t *node = output->node;
    if (!node->has_blob) {
        node->data = arena + node->arena_offset;
        return NULL;
    }
    blob_t *blob = NULL;
    for (size_t i = 0; i < output->donors.count && !blob; i++) {
        cpu_node_t *donor = output->donors.items[i];
        if (donor->blob && blob_is_unique(donor->blob)) {
            blob = donor->blob;
            donor->blob = NULL;
        }
    }
    if (!blob)
        TRY(blob_new(frame->unit->pool, cpu_node_bytes(node), &blob));
    bind(node, blob);
    return NULL;
}

static shoal_status_t run_thunk(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *arena) {
    if (thunk->input_blobs) {
        for (size_t i = 0; i < thunk->inputs.count; i++)
            thunk->input_blobs[i] = blob_retain(thunk->inputs.items[i]->blob);
        release_all(thunk->released);
    }
    for (size_t i = 0; i < thunk->output_count && !thunk->input_blobs; i++)
        TRY(provide(&thunk->outputs[i], frame, arena));
    TRY(thunk->run(thunk, frame, arena + thunk->scratch_offset));
    for (size_t i = 0; i < thunk->output_count && thunk->input_blobs; i++)
        bind(thunk->outputs[i].node, thunk->output_blobs[i]);
    release_all(thunk->released);
    return NULL;
}

/* A thunk may stop halfway once the launch is cancelled, so the flag is read after each. */
static shoal_status_t run_thunks(const cpu_program_t *self, cpu_frame_t *frame, char *arena) {
    for (size_t i = 0; !cpu_frame_is_cancelled(frame); i++) {
        if (i == self->thunk_count)
            return cpu_overlap_await(self->results, frame);
        cpu_thunk_t *thunk = self->thunks[i];
        TRY(cpu_overlap_await(thunk->inputs, frame));
        uint64_t start_ns = frame->is_profiled || frame->trace ? clock_now_ns() : 0;
        TRY(run_thunk(thunk, frame, arena));
        TRACE_SPAN(frame->trace, SPAN_KERNEL, thunk->label, start_ns, clock_now_ns(), .bytes = cpu_thunk_bytes(thunk),
                   .operations = thunk->flops, .source = thunk->source, .detail = thunk->name);
        if (frame->is_profiled) {
            uint64_t taken_ns = clock_now_ns() - start_ns;
            thunk->best_ns = thunk->run_count++ ? MIN(thunk->best_ns, taken_ns) : taken_ns;
            thunk->total_ns += taken_ns;
        }
        TRY(cpu_overlap_pause(thunk, i + 1, frame));
    }
    return status_errorf(SHOAL_CANCELLED, "the launch was cancelled");
}

shoal_status_t cpu_program_run(const cpu_program_t *self, cpu_frame_t *frame, char *arena, blob_t **arguments,
                               blob_t **out_results) {
    for (size_t i = 0; i < self->parameters.count; i++) {
        bind(self->parameters.items[i], arguments[i]);
        if (!self->parameters.items[i]->is_live)
            release(self->parameters.items[i]);
    }
    shoal_status_t status = run_thunks(self, frame, arena);
    if (status) {
        release_all(self->parameters);
        for (size_t i = 0; i < self->thunk_count; i++) {
            for (size_t j = 0; j < self->thunks[i]->output_count; j++)
                release(self->thunks[i]->outputs[j].node);
        }
        return status;
    }
    for (size_t i = 0; i < self->results.count; i++)
        out_results[i] = blob_retain(self->results.items[i]->blob);
    release_all(self->results);
    return NULL;
}
