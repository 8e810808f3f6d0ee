/* Convolutions, as contractions of the kernel with a view of the padded input's windows.
 *
 * A dilated input (the gradient of a strided convolution) is never filled with zeros: the outputs are split into
 * phases, each of which meets its own subset of the kernel. */
#include "worker/device/cpu/lower/contraction.h"

#define MAX_PHASES 64

/* One spatial axis. */
typedef struct {
    int input_axis, kernel_axis, output_axis;
    int64_t outputs, taps, stride, low, input_dilation, kernel_dilation;
    int64_t phases, tap_step;
} spatial_t;

/* The outputs `phase + j * phases` meet the taps `first_tap + u * tap_step`, at the input elements
 * `start + j * output_step + u * input_step`. */
typedef struct {
    int64_t outputs, taps, first_tap, start, output_step, input_step;
} phase_t;

typedef struct {
    cpu_graph_t *graph;
    cpu_view_t input, kernel;
    int input_batch, input_feature, kernel_input, kernel_output, output_batch, output_feature;
    int64_t groups, phase_count;
    bool groups_batch;
    int rank;
    spatial_t axes[SHOAL_MAX_RANK];
} convolution_t;

static phase_t find_phase(const spatial_t *axis, int64_t phase) {
    int64_t dilation = axis->input_dilation, origin = phase * axis->stride - axis->low, tap = 0;
    while (tap < MIN(axis->taps, axis->tap_step) && (origin + tap * axis->kernel_dilation) % dilation != 0)
        tap++;
    int64_t taps = tap < MIN(axis->taps, axis->tap_step) ? cpu_divide_up(axis->taps - tap, axis->tap_step) : 0;
    return (phase_t){cpu_divide_up(axis->outputs - phase, axis->phases),
                     taps,
                     taps ? tap : 0,
                     taps ? (origin + tap * axis->kernel_dilation) / dilation : 0,
                     axis->phases * axis->stride / dilation,
                     axis->tap_step * axis->kernel_dilation / dilation};
}

static void read_axes(convolution_t *self, const ir_op_t *op, ir_dict_t numbers) {
    self->rank = self->input.rank - 2;
    self->phase_count = 1;
    for (int i = 0; i < self->rank; i++) {
        spatial_t *axis = &self->axes[i];
        *axis = (spatial_t){(int)ir_dict_ints(numbers, "input_spatial_dimensions").items[i],
                            (int)ir_dict_ints(numbers, "kernel_spatial_dimensions").items[i],
                            (int)ir_dict_ints(numbers, "output_spatial_dimensions").items[i],
                            .stride = cpu_item_or(ir_dict_ints(op->attrs, "window_strides"), i, 1),
                            .low = cpu_padding(op, i, 0),
                            .input_dilation = cpu_item_or(ir_dict_ints(op->attrs, "lhs_dilation"), i, 1),
                            .kernel_dilation = cpu_item_or(ir_dict_ints(op->attrs, "rhs_dilation"), i, 1)};
        axis->outputs = op->results[0]->type->dims[axis->output_axis];
        axis->taps = self->kernel.axes[axis->kernel_axis].size;
        axis->phases = axis->input_dilation / cpu_gcd(axis->stride, axis->input_dilation);
        axis->tap_step = axis->input_dilation / cpu_gcd(axis->kernel_dilation, axis->input_dilation);
        self->phase_count = MIN(self->phase_count * MIN(axis->phases, MAX_PHASES + 1), MAX_PHASES + 1);
        if (cpu_item_or(ir_dict_ints(op->attrs, "window_reversal"), i, 0))
            self->kernel =
                cpu_view_slice(self->graph->arena, self->kernel, axis->kernel_axis, axis->taps - 1, axis->taps, -1);
    }
}

static convolution_t read_convolution(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t input, cpu_view_t kernel) {
    ir_dict_t numbers = ir_dict_fields(op->attrs, "dimension_numbers");
    int64_t batch_groups = ir_dict_int(op->attrs, "batch_group_count", 1);
    convolution_t self = {graph,
                          input,
                          kernel,
                          (int)ir_dict_int(numbers, "input_batch_dimension", 0),
                          (int)ir_dict_int(numbers, "input_feature_dimension", 0),
                          (int)ir_dict_int(numbers, "kernel_input_feature_dimension", 0),
                          (int)ir_dict_int(numbers, "kernel_output_feature_dimension", 0),
                          (int)ir_dict_int(numbers, "output_batch_dimension", 0),
                          (int)ir_dict_int(numbers, "output_feature_dimension", 0),
                          .groups = batch_groups * ir_dict_int(op->attrs, "feature_group_count", 1),
                          .groups_batch = batch_groups > 1};
    read_axes(&self, op, numbers);
    return self;
}

/* Pads the input, in its own order in memory, with all that the phases read. Its view then starts at element 0 still.
 */
static bool pad_input(convolution_t *self, const ir_op_t *op, bool use_phases) {
    int64_t order[CPU_MAX_AXES], places[CPU_MAX_AXES];
    int64_t low[CPU_MAX_AXES] = {0}, high[CPU_MAX_AXES] = {0}, interior[CPU_MAX_AXES] = {0};
    cpu_view_memory_order(self->input, order);
    for (int i = 0; i < self->input.rank; i++)
        places[order[i]] = i;
    for (spatial_t *axis = self->axes; axis < self->axes + self->rank; axis++) {
        int64_t at = places[axis->input_axis];
        if (!use_phases) {
            interior[at] = axis->input_dilation - 1;
            axis->input_dilation = axis->phases = axis->tap_step = 1;
        }
        int64_t last = (self->input.axes[axis->input_axis].size - 1) * (interior[at] + 1);
        for (int64_t i = 0; i < MIN(axis->phases, axis->outputs); i++) {
            phase_t phase = find_phase(axis, i);
            int64_t end = phase.start + (phase.outputs - 1) * phase.output_step + (phase.taps - 1) * phase.input_step;
            low[at] = phase.taps ? MAX(low[at], -phase.start) : low[at];
            high[at] = phase.taps ? MAX(high[at], end - last) : high[at];
        }
    }
    cpu_view_t padded = cpu_pad_input(self->graph, op, cpu_view_permute(self->graph->arena, self->input, order),
                                      cpu_integer(self->graph, self->input.node->dtype, 0), low, high, interior);
    if (!padded.node)
        return false;
    for (int i = 0; i < padded.rank; i++)
        padded.offset += low[i] * padded.axes[i].stride;
    self->input = cpu_view_unpermute(self->graph->arena, padded, order);
    self->phase_count = use_phases ? self->phase_count : 1;
    return true;
}

/* The operands of one phase, on the axes [batch, spatial.., group, feature; tap.., input feature].
 * `out` is given if `output` is. False if the phase has no outputs. */
static bool make_contraction(const convolution_t *self, int64_t number, cpu_view_t output, cpu_contraction_t *out) {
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
    for (int i = 0; i < self->rank; number /= self->axes[i++].phases) {
        const spatial_t *axis = &self->axes[i];
        phase_t phase = find_phase(axis, number % axis->phases);
        if (number % axis->phases >= axis->outputs)
            return false;
        int64_t input = self->input.axes[axis->input_axis].stride, kernel = self->kernel.axes[axis->kernel_axis].stride;
        int64_t written = output.node ? output.axes[axis->output_axis].stride : 0;
        left.offset += phase.start * input;
        left.axes[1 + i] = (cpu_axis_t){phase.outputs, phase.output_step * input};
        left.axes[group + 2 + i] = (cpu_axis_t){phase.taps, phase.input_step * input};
        right.offset += phase.first_tap * kernel;
        right.axes[group + 2 + i].stride = axis->tap_step * kernel;
        result.offset += number % axis->phases * written;
        result.axes[1 + i].stride = axis->phases * written;
    }
    for (int i = 0; i < rank; i++)
        right.axes[i].size = result.axes[i].size = left.axes[i].size;
    *out = (cpu_contraction_t){left, right, result};
    return true;
}

/* The result's axes as [batch, spatial.., feature]. */
static void natural_order(const convolution_t *self, int64_t *out_order) {
    out_order[0] = self->output_batch;
    for (int i = 0; i < self->rank; i++)
        out_order[1 + i] = self->axes[i].output_axis;
    out_order[self->rank + 1] = self->output_feature;
}

static cpu_view_t lower_to_gemm(cpu_lowering_t *lowering, const ir_op_t *op, const convolution_t *self) {
    const ir_type_t *type = op->results[0]->type;
    cpu_node_t *node = cpu_node_new(self->graph, NODE_OUTPUT, SHOAL_F32, ir_type_elements(type));
    cpu_contraction_t contractions[MAX_PHASES];
    int64_t order[CPU_MAX_AXES];
    cpu_wanted_order(lowering, op, order);
    cpu_view_t output = cpu_view_in_order(lowering->arena, node, type, order);
    if (!make_contraction(self, 0, output, contractions) || cpu_gemm_width(contractions[0]) < CPU_GOOD_WIDTH) {
        natural_order(self, order);
        output = cpu_view_in_order(lowering->arena, node, type, order);
    }
    size_t count = 0;
    for (int64_t phase = 0; phase < self->phase_count; phase++)
        count += make_contraction(self, phase, output, &contractions[count]);
    cpu_gemm_step(self->graph, contractions, count);
    return output;
}

static cpu_view_t lower_to_loop(const ir_op_t *op, const convolution_t *self) {
    const ir_type_t *type = op->results[0]->type;
    cpu_contraction_t whole;
    int64_t order[CPU_MAX_AXES], sizes[CPU_MAX_AXES];
    if (!make_contraction(self, 0, CPU_NO_VIEW, &whole))
        return CPU_NO_VIEW;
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
    convolution_t convolution = read_convolution(self->graph, op, input, kernel);
    bool is_depthwise = convolution.groups > 1 && kernel.axes[convolution.kernel_output].size == convolution.groups;
    bool uses_gemm = input.node->dtype == SHOAL_F32 && !is_depthwise;
    if (!pad_input(&convolution, op, uses_gemm && convolution.phase_count <= MAX_PHASES))
        return;
    *out = uses_gemm ? lower_to_gemm(self, op, &convolution) : lower_to_loop(op, &convolution);
    *out = cpu_convert(self->graph, *out, op->results[0]->type->dtype);
}
