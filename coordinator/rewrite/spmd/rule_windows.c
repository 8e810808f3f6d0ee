/* The rules of ops that read their operand through a sliding window. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/rule_draft.h"

static int new_window_factor(rule_draft_t *draft, int64_t size, factor_kind_t kind, rule_window_t window) {
    int factor = new_factor(draft, size, kind);
    bool trivial = window.size == size && window.dilation == 1 && !window.start && window.stride == 1;
    if (!trivial || window.extent != 1)
        draft->factors[factor].window = arena_copy(draft->arena, &window, sizeof window);
    return factor;
}

/* The output's positions are cut, unless the kernel has more of them, as in the gradient of a kernel. */
static void convolution_window(rule_draft_t *draft, const ir_convolution_t *conv, size_t i) {
    ir_window_t along = ir_window(draft->op, i);
    int64_t in = conv->input_spatial.items[i];
    int64_t kernel = conv->kernel_spatial.items[i];
    int64_t out = conv->output_spatial.items[i];
    int64_t taps = type_of(draft, 1)->dims[kernel], outputs = type_of(draft, 2)->dims[out];
    int64_t stride = along.stride, spacing = along.window_dilation;
    rule_window_t window = {type_of(draft, 0)->dims[in], along.base_dilation, -along.low, stride,
                            (taps - 1) * spacing + 1};
    if (taps <= outputs || along.is_reversed) {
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
    ir_convolution_t conv = ir_convolution(draft->op);
    int64_t in_batch = conv.input_batch, in_feature = conv.input_feature;
    int64_t kernel_in = conv.kernel_input_feature, kernel_out = conv.kernel_output_feature;
    int64_t feature_groups = conv.feature_groups, batch_groups = conv.batch_groups;
    const ir_type_t *in = type_of(draft, 0), *kernel = type_of(draft, 1);
    if (batch_groups == 1)
        carry(draft, in_batch, conv.output_batch, new_factor(draft, in->dims[in_batch], FACTOR_PARALLEL));
    bool grouped = feature_groups * batch_groups > 1;
    int features = grouped ? new_exact_factor(draft, feature_groups * batch_groups)
                           : new_factor(draft, kernel->dims[kernel_out], FACTOR_PARALLEL);
    bind_factor(draft, 1, kernel_out, features);
    bind_factor(draft, 2, conv.output_feature, features);
    if (grouped)
        bind_factor(draft, 0, batch_groups > 1 ? in_batch : in_feature, features);
    if (feature_groups == 1) {
        int summed = new_factor(draft, in->dims[in_feature], FACTOR_REDUCED);
        bind_factor(draft, 0, in_feature, summed);
        bind_factor(draft, 1, kernel_in, summed);
    }
    for (int i = 0; i < in->rank - 2; i++)
        convolution_window(draft, &conv, i);
    draft->rule->work = (double)ir_type_elements(type_of(draft, 2)) * (double)ir_type_elements(kernel) /
                        (double)kernel->dims[kernel_out] / RULE_MULTIPLY_ADDS_PER_BYTE;
    return true;
}

bool rule_draft_reduce_window(rule_draft_t *draft) {
    for (int d = 0; d < type_of(draft, 0)->rank; d++) {
        ir_window_t along = ir_window(draft->op, d);
        int64_t extent = (along.size - 1) * along.window_dilation + 1;
        rule_window_t window = {type_of(draft, 0)->dims[d], along.base_dilation, -along.low, along.stride, extent};
        int factor = new_window_factor(draft, type_of(draft, draft->result)->dims[d], FACTOR_PARALLEL, window);
        bind_range(draft, 0, draft->count, d, factor);
    }
    return true;
}

/* Windows that tile a dimension, as in most pooling, can be cut between them. */
bool rule_draft_select_and_scatter(rule_draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0), *source = type_of(draft, 1);
    for (int d = 0; d < in->rank; d++) {
        ir_window_t along = ir_window(draft->op, d);
        int64_t width = along.size;
        bool tiled = width == along.stride && !along.low && source->dims[d] * width == in->dims[d];
        int factor = new_factor(draft, source->dims[d], tiled ? FACTOR_PARALLEL : FACTOR_WHOLE);
        draft->factors[factor].exact = tiled && width > 1;
        bind_range(draft, 0, draft->count, d, factor);
    }
    return true;
}
