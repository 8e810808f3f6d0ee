/* Convolutions, as contractions of the kernel with views of the input's windows. */
#include "common/stablehlo/ir/op_attrs.h"
#include "worker/device/cpu/lower/contraction.h"
#include "worker/device/cpu/lower/taps.h"

/* Costs, in multiply-adds. */
#define COPY_COST 20           /* of an element */
#define PACK_COST 8            /* of an element of the kernel */
#define STORE_COST 8           /* of an output */
#define CONTRACTION_COST 50000 /* to set one up */

typedef struct {
    int input_axis, kernel_axis, output_axis;
    cpu_spatial_t sizes;
} axis_t;

typedef struct {
    cpu_graph_t *graph;
    cpu_view_t input, kernel;
    int input_batch, input_feature, kernel_input, kernel_output, output_batch, output_feature;
    int64_t groups;
    bool groups_batch;
    int rank;
    axis_t axes[SHOAL_MAX_RANK];
    cpu_subconvs_t *subconvs; /* by axis. Each choice of one from every axis is a contraction */
} cpu_convolution_t;

static void read_axes(cpu_convolution_t *self, const ir_op_t *op, const ir_convolution_t *conv) {
    self->rank = self->input.rank - 2;
    for (int i = 0; i < self->rank; i++) {
        axis_t *axis = &self->axes[i];
        ir_window_t window = ir_window(op, i);
        axis->input_axis = (int)conv->input_spatial.items[i];
        axis->kernel_axis = (int)conv->kernel_spatial.items[i];
        axis->output_axis = (int)conv->output_spatial.items[i];
        int64_t taps = self->kernel.axes[axis->kernel_axis].size;
        axis->sizes = (cpu_spatial_t){self->input.axes[axis->input_axis].size,
                                      op->results[0]->type->dims[axis->output_axis],
                                      taps,
                                      .stride = window.stride,
                                      .low = window.low,
                                      .input_dilation = window.base_dilation,
                                      .kernel_dilation = window.window_dilation};
        if (window.is_reversed)
            self->kernel = cpu_view_slice(self->graph->arena, self->kernel, axis->kernel_axis, taps - 1, taps, -1);
    }
}

static cpu_convolution_t read_convolution(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t input, cpu_view_t kernel) {
    ir_convolution_t conv = ir_convolution(op);
    cpu_convolution_t self = {graph,
                              input,
                              kernel,
                              (int)conv.input_batch,
                              (int)conv.input_feature,
                              (int)conv.kernel_input_feature,
                              (int)conv.kernel_output_feature,
                              (int)conv.output_batch,
                              (int)conv.output_feature,
                              .groups = conv.batch_groups * conv.feature_groups,
                              .groups_batch = conv.batch_groups > 1};
    read_axes(&self, op, &conv);
    return self;
}

/* At most one more than CPU_MAX_SUBCONVS. */
static int count_contractions(const cpu_convolution_t *self, const cpu_subconvs_t *subconvs) {
    int count = 1;
    for (int i = 0; i < self->rank; i++)
        count = MIN(count * subconvs[i].count, CPU_MAX_SUBCONVS + 1);
    return count;
}

static bool find_phases(cpu_convolution_t *self) {
    for (int i = 0; i < self->rank; i++) {
        if (!cpu_subconvs_by_phase(self->axes[i].sizes, &self->subconvs[i]))
            return false;
    }
    return count_contractions(self, self->subconvs) <= CPU_MAX_SUBCONVS;
}

static double estimate_cost(const cpu_convolution_t *self, const cpu_subconvs_t *subconvs) {
    double products = 1, outputs = 1, taps = 1;
    for (int i = 0; i < self->rank; i++) {
        double sums[3] = {0};
        for (const cpu_subconv_t *at = subconvs[i].items; at < subconvs[i].items + subconvs[i].count; at++) {
            sums[0] += (double)at->outputs * (double)at->taps;
            sums[1] += (double)at->outputs;
            sums[2] += (double)at->taps;
        }
        products *= sums[0];
        outputs *= sums[1];
        taps *= sums[2];
    }
    double batch = (double)self->input.axes[self->input_batch].size / (double)(self->groups_batch ? self->groups : 1);
    double features = (double)self->kernel.axes[self->kernel_output].size;
    double depth = (double)self->kernel.axes[self->kernel_input].size;
    return features * (batch * (products * depth + STORE_COST * outputs) + PACK_COST * taps * depth) +
           CONTRACTION_COST * count_contractions(self, subconvs);
}

/* Cuts the phases so that they stay inside the input, if that costs less than to pad it and multiply the zeros. */
static bool avoid_padding(cpu_convolution_t *self) {
    cpu_subconvs_t *inside = NEW_ARRAY(cpu_subconvs_t, self->rank + 1);
    bool is_better = true;
    for (int i = 0; i < self->rank && is_better; i++)
        is_better = cpu_subconvs_inside(&self->subconvs[i], self->axes[i].sizes.inputs, &inside[i]);
    is_better = is_better && count_contractions(self, inside) <= CPU_MAX_SUBCONVS &&
                estimate_cost(self, inside) <
                    estimate_cost(self, self->subconvs) + COPY_COST * (double)cpu_view_count(self->input);
    if (is_better)
        memcpy(self->subconvs, inside, self->rank * sizeof *inside);
    free(inside);
    return is_better;
}

/* Pads the input, in its own order in memory, with all that the phases read. Its view then starts at element 0 still.
 * Without phases, the holes of a dilated input are filled too. */
static bool pad_input(cpu_convolution_t *self, const ir_op_t *op, bool has_phases) {
    int64_t order[CPU_MAX_AXES], places[CPU_MAX_AXES];
    int64_t low[CPU_MAX_AXES] = {0}, high[CPU_MAX_AXES] = {0}, interior[CPU_MAX_AXES] = {0};
    cpu_view_memory_order(self->input, order);
    for (int i = 0; i < self->input.rank; i++)
        places[order[i]] = i;
    for (int i = 0; i < self->rank; i++) {
        cpu_spatial_t sizes = self->axes[i].sizes;
        cpu_subconvs_t *phases = &self->subconvs[i];
        int64_t at = places[self->axes[i].input_axis];
        if (!has_phases) {
            interior[at] = sizes.input_dilation - 1;
            sizes.input_dilation = 1;
            cpu_subconvs_by_phase(sizes, phases);
        }
        int64_t last = (sizes.inputs - 1) * (interior[at] + 1);
        for (const cpu_subconv_t *phase = phases->items; phase < phases->items + phases->count; phase++) {
            int64_t end =
                phase->start + (phase->outputs - 1) * phases->output_stride + (phase->taps - 1) * phases->input_stride;
            low[at] = phase->taps ? MAX(low[at], -phase->start) : low[at];
            high[at] = phase->taps ? MAX(high[at], end - last) : high[at];
        }
    }
    cpu_view_t padded = cpu_pad_input(self->graph, op, cpu_view_permute(self->graph->arena, self->input, order),
                                      cpu_integer(self->graph, self->input.node->dtype, 0), low, high, interior);
    if (!padded.node)
        return false;
    for (int i = 0; i < padded.rank; i++)
        padded.offset += low[i] * padded.axes[i].stride;
    self->input = cpu_view_unpermute(self->graph->arena, padded, order);
    return true;
}

/* The operands on the axes [batch, spatial.., group, feature; tap.., input feature]. `output` may be no view. */
static cpu_contraction_t make_contraction(const cpu_convolution_t *self, int number, cpu_view_t output) {
    arena_t *arena = self->graph->arena;
    int group = self->rank + 1, rank = 2 * self->rank + 4;
    cpu_view_t left = cpu_view_blank(arena, self->input, rank), right = cpu_view_blank(arena, self->kernel, rank);
    cpu_view_t result = cpu_view_blank(arena, output, rank);
    cpu_axis_t batch = self->input.axes[self->input_batch], features = self->kernel.axes[self->kernel_output];
    batch.size /= self->groups_batch ? self->groups : 1;
    features.size /= self->groups;
    right.axes[rank - 1] = self->kernel.axes[self->kernel_input];
    left.axes[rank - 1] = (cpu_axis_t){right.axes[rank - 1].size, self->input.axes[self->input_feature].stride};
    cpu_axis_t grouped = self->groups_batch ? batch : left.axes[rank - 1];
    left.axes[0] = batch;
    left.axes[group] = (cpu_axis_t){self->groups, grouped.size * grouped.stride};
    right.axes[group].stride = features.size * features.stride;
    left.axes[group + 1].size = features.size;
    right.axes[group + 1] = features;
    if (output.node) {
        result.axes[0].stride = output.axes[self->output_batch].stride;
        result.axes[group + 1].stride = output.axes[self->output_feature].stride;
        result.axes[group].stride = features.size * result.axes[group + 1].stride;
    }
    bool accumulates = false;
    for (int i = 0; i < self->rank; number /= self->subconvs[i++].count) {
        const axis_t *axis = &self->axes[i];
        const cpu_subconvs_t *subconvs = &self->subconvs[i];
        cpu_subconv_t subconv = subconvs->items[number % subconvs->count];
        int64_t input = self->input.axes[axis->input_axis].stride, kernel = self->kernel.axes[axis->kernel_axis].stride;
        int64_t written = output.node ? output.axes[axis->output_axis].stride : 0;
        left.offset += subconv.start * input;
        left.axes[1 + i] = (cpu_axis_t){subconv.outputs, subconvs->output_stride * input};
        left.axes[group + 2 + i] = (cpu_axis_t){subconv.taps, subconvs->input_stride * input};
        right.offset += subconv.first_tap * kernel;
        right.axes[group + 2 + i].stride = subconvs->tap_stride * kernel;
        result.offset += subconv.first_output * written;
        result.axes[1 + i].stride = subconvs->phases * written;
        accumulates |= subconv.accumulates;
    }
    for (int i = 0; i < rank; i++)
        right.axes[i].size = result.axes[i].size = left.axes[i].size;
    return (cpu_contraction_t){left, right, result, accumulates};
}

/* The result's axes as [batch, spatial.., feature]. */
static void natural_order(const cpu_convolution_t *self, int64_t *out_order) {
    out_order[0] = self->output_batch;
    for (int i = 0; i < self->rank; i++)
        out_order[1 + i] = self->axes[i].output_axis;
    out_order[self->rank + 1] = self->output_feature;
}

static cpu_view_t lower_to_gemm(cpu_lowering_t *lowering, const ir_op_t *op, const cpu_convolution_t *self) {
    const ir_type_t *type = op->results[0]->type;
    cpu_node_t *node = cpu_node_new(self->graph, NODE_OUTPUT, SHOAL_F32, ir_type_elements(type));
    cpu_contraction_t contractions[CPU_MAX_SUBCONVS];
    int64_t order[CPU_MAX_AXES];
    cpu_wanted_order(lowering, op, order);
    cpu_view_t output = cpu_view_in_order(lowering->arena, node, type, order);
    if (cpu_gemm_width(make_contraction(self, 0, output)) < CPU_GOOD_WIDTH) {
        natural_order(self, order);
        output = cpu_view_in_order(lowering->arena, node, type, order);
    }
    int count = count_contractions(self, self->subconvs);
    for (int i = 0; i < count; i++)
        contractions[i] = make_contraction(self, i, output);
    cpu_gemm_thunk(self->graph, contractions, count);
    return output;
}

static cpu_view_t lower_to_loop(const ir_op_t *op, const cpu_convolution_t *self) {
    const ir_type_t *type = op->results[0]->type;
    cpu_contraction_t whole = make_contraction(self, 0, CPU_NO_VIEW);
    int64_t order[CPU_MAX_AXES], sizes[CPU_MAX_AXES];
    natural_order(self, order);
    for (int i = 0; i < type->rank; i++)
        sizes[i] = type->dims[order[i]];
    cpu_view_t sums = cpu_multiply_and_sum(self->graph, whole.left, whole.right, self->rank + 3);
    return cpu_view_unpermute(self->graph->arena, cpu_reshape(self->graph, sums, type->rank, sizes), order);
}

void cpu_lower_convolution(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    cpu_view_t input = cpu_factor(self->graph, op, in[0]), kernel = cpu_factor(self->graph, op, in[1]);
    if (!input.node || !kernel.node)
        return;
    cpu_convolution_t convolution = read_convolution(self->graph, op, input, kernel);
    bool is_depthwise = convolution.groups > 1 && kernel.axes[convolution.kernel_output].size == convolution.groups;
    bool uses_gemm = input.node->dtype == SHOAL_F32 && !is_depthwise;
    convolution.subconvs = NEW_ARRAY(cpu_subconvs_t, convolution.rank + 1);
    bool has_phases = uses_gemm && find_phases(&convolution);
    if ((has_phases && avoid_padding(&convolution)) || pad_input(&convolution, op, has_phases))
        *out = uses_gemm ? lower_to_gemm(self, op, &convolution) : lower_to_loop(op, &convolution);
    free(convolution.subconvs);
    *out = cpu_convert(self->graph, *out, op->results[0]->type->dtype);
}
