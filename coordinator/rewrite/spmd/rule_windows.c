/* The rules of ops that read their operand through a sliding window. */
#include "coordinator/rewrite/spmd/rule_draft.h"

static int new_window_factor(rule_draft_t *draft, int64_t size, factor_kind_t kind, rule_window_t window) {
    int factor = new_factor(draft, size, kind);
    bool trivial = window.size == size && window.dilation == 1 && !window.start && window.stride == 1;
    if (!trivial || window.extent != 1)
        draft->factors[factor].window = arena_copy(draft->arena, &window, sizeof window);
    return factor;
}

static int64_t low_padding(const ir_op_t *op, size_t index) {
    const ir_attr_t *padding = ir_dict_get(op->attrs, "padding");
    return padding && padding->kind == IR_ATTR_DENSE ? ir_dense_int(padding, 2 * index) : 0;
}

/* The output's positions are cut, unless the kernel has more of them, as in the gradient of a kernel. */
static void convolution_window(rule_draft_t *draft, ir_dict_t numbers, size_t i) {
    const ir_op_t *op = draft->op;
    int64_t in = ir_dict_ints(numbers, "input_spatial_dimensions").items[i];
    int64_t kernel = ir_dict_ints(numbers, "kernel_spatial_dimensions").items[i];
    int64_t out = ir_dict_ints(numbers, "output_spatial_dimensions").items[i];
    int64_t taps = type_of(draft, 1)->dims[kernel], outputs = type_of(draft, 2)->dims[out];
    int64_t stride = rule_step(op, "window_strides", i), spacing = rule_step(op, "rhs_dilation", i);
    rule_window_t window = {type_of(draft, 0)->dims[in], rule_step(op, "lhs_dilation", i), -low_padding(op, i), stride,
                            (taps - 1) * spacing + 1};
    ir_ints_t reversal = ir_dict_ints(op->attrs, "window_reversal");
    if (taps <= outputs || (i < reversal.count && reversal.items[i])) {
        carry(draft, in, out, new_window_factor(draft, outputs, FACTOR_PARALLEL, window));
        return;
    }
    window.stride = spacing;
    window.extent = (outputs - 1) * stride + 1;
    int factor = new_factor(draft, taps, FACTOR_REDUCED);
    draft->factors[factor].window = arena_copy(draft->arena, &window, sizeof window);
    bind_factor(draft, 0, in, factor);
    bind_factor(draft, 1, kernel, factor);
}

bool rule_draft_convolution(rule_draft_t *draft) {
    ir_dict_t numbers = ir_dict_fields(draft->op->attrs, "dimension_numbers");
    int64_t in_batch = ir_dict_int(numbers, "input_batch_dimension", 0);
    int64_t in_feature = ir_dict_int(numbers, "input_feature_dimension", 0);
    int64_t kernel_in = ir_dict_int(numbers, "kernel_input_feature_dimension", 0);
    int64_t kernel_out = ir_dict_int(numbers, "kernel_output_feature_dimension", 0);
    int64_t feature_groups = ir_dict_int(draft->op->attrs, "feature_group_count", 1);
    int64_t batch_groups = ir_dict_int(draft->op->attrs, "batch_group_count", 1);
    const ir_type_t *in = type_of(draft, 0), *kernel = type_of(draft, 1);
    if (batch_groups == 1)
        carry(draft, in_batch, ir_dict_int(numbers, "output_batch_dimension", 0),
              new_factor(draft, in->dims[in_batch], FACTOR_PARALLEL));
    bool grouped = feature_groups * batch_groups > 1;
    int features = grouped ? new_exact_factor(draft, feature_groups * batch_groups)
                           : new_factor(draft, kernel->dims[kernel_out], FACTOR_PARALLEL);
    bind_factor(draft, 1, kernel_out, features);
    bind_factor(draft, 2, ir_dict_int(numbers, "output_feature_dimension", 0), features);
    if (grouped)
        bind_factor(draft, 0, batch_groups > 1 ? in_batch : in_feature, features);
    if (feature_groups == 1) {
        int summed = new_factor(draft, in->dims[in_feature], FACTOR_REDUCED);
        bind_factor(draft, 0, in_feature, summed);
        bind_factor(draft, 1, kernel_in, summed);
    }
    for (int i = 0; i < in->rank - 2; i++)
        convolution_window(draft, numbers, i);
    draft->rule->work = (double)ir_type_elements(type_of(draft, 2)) * (double)ir_type_elements(kernel) /
                        (double)kernel->dims[kernel_out] / RULE_MULTIPLY_ADDS_PER_BYTE;
    return true;
}

bool rule_draft_reduce_window(rule_draft_t *draft) {
    const ir_op_t *op = draft->op;
    for (int d = 0; d < type_of(draft, 0)->rank; d++) {
        int64_t extent = (rule_step(op, "window_dimensions", d) - 1) * rule_step(op, "window_dilations", d) + 1;
        rule_window_t window = {type_of(draft, 0)->dims[d], rule_step(op, "base_dilations", d), -low_padding(op, d),
                                rule_step(op, "window_strides", d), extent};
        int factor = new_window_factor(draft, type_of(draft, draft->result)->dims[d], FACTOR_PARALLEL, window);
        bind_range(draft, 0, draft->count, d, factor);
    }
    return true;
}

/* Windows that tile a dimension, as in most pooling, can be cut between them. */
bool rule_draft_select_and_scatter(rule_draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0), *source = type_of(draft, 1);
    for (int d = 0; d < in->rank; d++) {
        int64_t width = rule_step(draft->op, "window_dimensions", d);
        bool tiled = width == rule_step(draft->op, "window_strides", d) && !low_padding(draft->op, d) &&
                     source->dims[d] * width == in->dims[d];
        int factor = new_factor(draft, source->dims[d], tiled ? FACTOR_PARALLEL : FACTOR_WHOLE);
        draft->factors[factor].exact = tiled && width > 1;
        bind_range(draft, 0, draft->count, d, factor);
    }
    return true;
}
