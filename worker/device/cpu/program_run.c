/* Runs a program's steps, and passes its blobs along. */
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

/* A donor keeps its `data`, which the step still reads. */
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

static shoal_status_t run_step(const cpu_step_t *step, cpu_frame_t *frame, char *arena) {
    if (step->input_blobs) {
        for (size_t i = 0; i < step->inputs.count; i++)
            step->input_blobs[i] = blob_retain(step->inputs.items[i]->blob);
        release_all(step->released);
    }
    for (size_t i = 0; i < step->output_count && !step->input_blobs; i++)
        TRY(provide(&step->outputs[i], frame, arena));
    TRY(step->run(step, frame, arena + step->scratch_offset));
    for (size_t i = 0; i < step->output_count && step->input_blobs; i++)
        bind(step->outputs[i].node, step->output_blobs[i]);
    release_all(step->released);
    return NULL;
}

/* A step may stop halfway once the launch is cancelled, so the flag is read after each. */
static shoal_status_t run_steps(const cpu_program_t *self, cpu_frame_t *frame, char *arena) {
    for (size_t i = 0; !cpu_frame_is_cancelled(frame); i++) {
        if (i == self->step_count)
            return cpu_overlap_await(self->results, frame);
        cpu_step_t *step = self->steps[i];
        TRY(cpu_overlap_await(step->inputs, frame));
        uint64_t start_ns = frame->is_profiled || frame->trace ? clock_now_ns() : 0;
        TRY(run_step(step, frame, arena));
        TRACE_SPAN(frame->trace, SPAN_KERNEL, step->label, start_ns, clock_now_ns(), .bytes = cpu_step_bytes(step),
                   .operations = step->flops, .source = step->source, .detail = step->name);
        if (frame->is_profiled) {
            uint64_t taken_ns = clock_now_ns() - start_ns;
            step->best_ns = step->run_count++ ? MIN(step->best_ns, taken_ns) : taken_ns;
            step->total_ns += taken_ns;
        }
        TRY(cpu_overlap_pause(step, i + 1, frame));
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
    shoal_status_t status = run_steps(self, frame, arena);
    if (status) {
        release_all(self->parameters);
        for (size_t i = 0; i < self->step_count; i++) {
            for (size_t j = 0; j < self->steps[i]->output_count; j++)
                release(self->steps[i]->outputs[j].node);
        }
        return status;
    }
    for (size_t i = 0; i < self->results.count; i++)
        out_results[i] = blob_retain(self->results.items[i]->blob);
    release_all(self->results);
    return NULL;
}
