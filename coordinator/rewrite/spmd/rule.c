#include "coordinator/rewrite/spmd/rule.h"

#include <assert.h>

typedef struct {
    const ir_op_t *op;
    arena_t *arena;
    rule_t *rule;
    factor_t factors[RULE_MAX_FACTORS];
    size_t result, count; /* the first result's place among the tensors, and their number */
} draft_t;

int rule_find(ir_ints_t list, int64_t value) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == value)
            return (int)i;
    return -1;
}

int64_t rule_step(const ir_op_t *op, const char *name, size_t index) {
    ir_ints_t list = ir_dict_ints(op->attrs, name);
    return index < list.count ? list.items[index] : 1;
}

ir_op_kind_t rule_combiner(const ir_region_t *region) {
    const ir_op_t *op = region->first;
    bool plain = region->argument_count == 2 && op->next == region->last && op->operand_count == 2 &&
                 op->operands[0]->region == region && op->operands[1]->region == region &&
                 op->operands[0] != op->operands[1] && region->last->operands[0]->op == op;
    bool known = op->kind == OP_ADD || op->kind == OP_MULTIPLY || op->kind == OP_MAXIMUM || op->kind == OP_MINIMUM ||
                 op->kind == OP_AND || op->kind == OP_OR;
    return plain && known ? op->kind : OP_RETURN;
}

axes_t rule_project(const rule_t *self, const grid_t *grid, factor_list_t list, axes_t axes, axes_t *out_axes) {
    for (bool full = true; list; list >>= 8) {
        const factor_t *factor = &self->factors[factor_list_first(list)];
        axes_t taken = !full ? 0 : factor->exact ? grid_dividing(grid, axes, factor->size) : axes;
        out_axes[factor_list_first(list)] = taken;
        axes = axes_tail(axes, axes_length(taken));
        full = full && axes && grid_size(grid, taken) == factor->size;
    }
    return axes;
}

/* ---- Drafting ---- */

static const ir_type_t *type_of(const draft_t *draft, size_t tensor) {
    return (tensor < draft->result ? draft->op->operands[tensor] : draft->op->results[tensor - draft->result])->type;
}

static int new_factor(draft_t *draft, int64_t size, factor_kind_t kind) {
    assert(draft->rule->factor_count < RULE_MAX_FACTORS);
    draft->factors[draft->rule->factor_count] = (factor_t){.size = size, .kind = kind};
    return draft->rule->factor_count++;
}

static int new_exact_factor(draft_t *draft, int64_t size) {
    int factor = new_factor(draft, size, FACTOR_PARALLEL);
    draft->factors[factor].exact = true;
    return factor;
}

static int new_window_factor(draft_t *draft, int64_t size, factor_kind_t kind, rule_window_t window) {
    int factor = new_factor(draft, size, kind);
    bool trivial = window.size == size && window.dilation == 1 && !window.start && window.stride == 1;
    if (!trivial || window.extent != 1)
        draft->factors[factor].window = arena_copy(draft->arena, &window, sizeof window);
    return factor;
}

/* Appends a factor to a dimension. */
static void bind(draft_t *draft, size_t tensor, int64_t d, int factor) {
    factor_list_t *list = &draft->rule->dims[tensor][d];
    *list |= (factor_list_t)(factor + 1) << (*list ? (71 - __builtin_clzll(*list)) / 8 * 8 : 0);
}

/* To dimension d of each tensor from `first` up to `end` that has one. */
static void bind_range(draft_t *draft, size_t first, size_t end, int d, int factor) {
    for (size_t tensor = first; tensor < end; tensor++)
        if (d < type_of(draft, tensor)->rank)
            bind(draft, tensor, d, factor);
}

static void share(draft_t *draft, int d, factor_kind_t kind) {
    bind_range(draft, 0, draft->count, d, new_factor(draft, type_of(draft, draft->result)->dims[d], kind));
}

static void share_leading(draft_t *draft, int64_t count) {
    for (int d = 0; d < count; d++)
        share(draft, d, FACTOR_PARALLEL);
}

/* Dimension `from` of the first operand is dimension `to` of the result. */
static void carry(draft_t *draft, int64_t from, int64_t to, int factor) {
    bind(draft, 0, from, factor);
    bind(draft, draft->result, to, factor);
}

/* ---- One function for each family of ops. False: this op has no rule after all ---- */

static bool elementwise(draft_t *draft) {
    share_leading(draft, type_of(draft, draft->result)->rank);
    return true;
}

static bool bitcast(draft_t *draft) {
    share_leading(draft, MIN(type_of(draft, 0)->rank, type_of(draft, 1)->rank));
    return true;
}

static bool constant(draft_t *draft) {
    const ir_attr_t *value = ir_dict_get(draft->op->attrs, "value");
    return value && value->count == 1 && elementwise(draft);
}

static bool broadcast(draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0), *out = type_of(draft, 1);
    ir_ints_t places = ir_dict_ints(draft->op->attrs, "broadcast_dimensions");
    for (int d = 0; d < out->rank; d++) {
        int factor = new_factor(draft, out->dims[d], FACTOR_PARALLEL), from = rule_find(places, d);
        bind(draft, 1, d, factor);
        if (from >= 0 && in->dims[from] == out->dims[d])
            bind(draft, 0, from, factor);
    }
    return true;
}

static bool transpose(draft_t *draft) {
    ir_ints_t permutation = ir_dict_ints(draft->op->attrs, "permutation");
    for (size_t d = 0; d < permutation.count; d++)
        carry(draft, permutation.items[d], (int64_t)d, new_factor(draft, type_of(draft, 1)->dims[d], FACTOR_PARALLEL));
    return true;
}

/* Walks both shapes from the major end. Where what is left of two dimensions has no common divisor, nothing can be cut
 * until both shapes next end a dimension together. */
static bool reshape(draft_t *draft) {
    const ir_type_t *types[] = {type_of(draft, 0), type_of(draft, 1)};
    int at[] = {-1, -1};
    for (int64_t left[] = {1, 1};;) {
        for (int side = 0; side < 2; side++)
            while (left[side] == 1) {
                if (++at[side] == types[side]->rank)
                    return true;
                left[side] = types[side]->dims[at[side]];
            }
        int64_t common = grid_gcd(left[0], left[1]);
        if (common == 1 || draft->rule->dims[0][at[0]] >> 56 || draft->rule->dims[1][at[1]] >> 56) {
            while (left[0] != left[1]) {
                int side = left[1] < left[0];
                left[side] *= types[side]->dims[++at[side]];
            }
            left[0] = left[1] = 1;
            continue;
        }
        int factor = new_factor(draft, common, FACTOR_PARALLEL);
        draft->factors[factor].exact = common != types[0]->dims[at[0]] || common != types[1]->dims[at[1]];
        carry(draft, at[0], at[1], factor);
        left[0] /= common;
        left[1] /= common;
    }
}

static bool all_but(draft_t *draft, ir_ints_t whole) {
    for (int d = 0; d < type_of(draft, draft->result)->rank; d++)
        share(draft, d, rule_find(whole, d) < 0 ? FACTOR_PARALLEL : FACTOR_WHOLE);
    return true;
}

/* Sort and concatenate. */
static bool along_dimension(draft_t *draft) {
    int64_t dimension = ir_dict_int(draft->op->attrs, "dimension", -1);
    dimension += dimension < 0 ? type_of(draft, 0)->rank : 0;
    return all_but(draft, (ir_ints_t){&dimension, 1});
}

static bool reverse(draft_t *draft) {
    return all_but(draft, ir_dict_ints(draft->op->attrs, "dimensions"));
}

static bool slice(draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    ir_ints_t starts = ir_dict_ints(draft->op->attrs, "start_indices");
    for (int d = 0; d < in->rank; d++) {
        rule_window_t window = {in->dims[d], 1, starts.items[d], rule_step(draft->op, "strides", d), 1};
        carry(draft, d, d, new_window_factor(draft, type_of(draft, 1)->dims[d], FACTOR_PARALLEL, window));
    }
    return true;
}

static bool pad(draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    ir_ints_t low = ir_dict_ints(draft->op->attrs, "edge_padding_low");
    ir_ints_t interior = ir_dict_ints(draft->op->attrs, "interior_padding");
    for (int d = 0; d < in->rank; d++) {
        rule_window_t window = {in->dims[d], interior.items[d] + 1, -low.items[d], 1, 1};
        carry(draft, d, d, new_window_factor(draft, type_of(draft, 2)->dims[d], FACTOR_PARALLEL, window));
    }
    return true;
}

/* Picking elements out of a cut dimension is a sum in which the other cores give zero. */
static void bind_picked(draft_t *draft, int d) {
    if (type_of(draft, 0)->dtype != SHOAL_F8E8M0FNU)
        bind(draft, 0, d, new_factor(draft, type_of(draft, 0)->dims[d], FACTOR_REDUCED));
}

static bool dynamic_slice(draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    for (int d = 0; d < in->rank; d++) {
        if (in->dims[d] == type_of(draft, draft->result)->dims[d])
            share(draft, d, FACTOR_PARALLEL);
        else
            bind_picked(draft, d);
    }
    return true;
}

static bool dynamic_update_slice(draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    for (int d = 0; d < in->rank; d++) {
        int factor = new_factor(draft, in->dims[d], FACTOR_PARALLEL);
        carry(draft, d, d, factor);
        if (in->dims[d] == type_of(draft, 1)->dims[d])
            bind(draft, 1, d, factor);
    }
    return true;
}

static bool dot(draft_t *draft) {
    ir_dict_t numbers = ir_dict_fields(draft->op->attrs, "dot_dimension_numbers");
    ir_ints_t batch[] = {ir_dict_ints(numbers, "lhs_batching_dimensions"),
                         ir_dict_ints(numbers, "rhs_batching_dimensions")};
    ir_ints_t summed[] = {ir_dict_ints(numbers, "lhs_contracting_dimensions"),
                          ir_dict_ints(numbers, "rhs_contracting_dimensions")};
    int out = 0;
    for (size_t i = 0; i < batch[0].count; i++) {
        int factor = new_factor(draft, type_of(draft, 2)->dims[out], FACTOR_PARALLEL);
        carry(draft, batch[0].items[i], out++, factor);
        bind(draft, 1, batch[1].items[i], factor);
    }
    for (int side = 0; side < 2; side++)
        for (int d = 0; d < type_of(draft, side)->rank; d++)
            if (rule_find(batch[side], d) < 0 && rule_find(summed[side], d) < 0) {
                int factor = new_factor(draft, type_of(draft, side)->dims[d], FACTOR_PARALLEL);
                bind(draft, side, d, factor);
                bind(draft, 2, out++, factor);
            }
    draft->rule->work = (double)ir_type_elements(type_of(draft, 2)) / RULE_MULTIPLY_ADDS_PER_BYTE;
    for (size_t i = 0; i < summed[0].count; i++) {
        int factor = new_factor(draft, type_of(draft, 0)->dims[summed[0].items[i]], FACTOR_REDUCED);
        bind(draft, 0, summed[0].items[i], factor);
        bind(draft, 1, summed[1].items[i], factor);
        draft->rule->work *= (double)draft->factors[factor].size;
    }
    return true;
}

static int64_t low_padding(const ir_op_t *op, size_t index) {
    const ir_attr_t *padding = ir_dict_get(op->attrs, "padding");
    return padding && padding->kind == IR_ATTR_DENSE ? ir_dense_int(padding, 2 * index) : 0;
}

/* The output's positions are cut, unless the kernel has more of them, as in the gradient of a kernel. */
static void convolution_window(draft_t *draft, ir_dict_t numbers, size_t i) {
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
    bind(draft, 0, in, factor);
    bind(draft, 1, kernel, factor);
}

static bool convolution(draft_t *draft) {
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
    bind(draft, 1, kernel_out, features);
    bind(draft, 2, ir_dict_int(numbers, "output_feature_dimension", 0), features);
    if (grouped)
        bind(draft, 0, batch_groups > 1 ? in_batch : in_feature, features);
    if (feature_groups == 1) {
        int summed = new_factor(draft, in->dims[in_feature], FACTOR_REDUCED);
        bind(draft, 0, in_feature, summed);
        bind(draft, 1, kernel_in, summed);
    }
    for (int i = 0; i < in->rank - 2; i++)
        convolution_window(draft, numbers, i);
    draft->rule->work = (double)ir_type_elements(type_of(draft, 2)) * (double)ir_type_elements(kernel) /
                        (double)kernel->dims[kernel_out] / RULE_MULTIPLY_ADDS_PER_BYTE;
    return true;
}

static bool reduce(draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    ir_ints_t reduced = ir_dict_ints(draft->op->attrs, "dimensions");
    for (int d = 0, out = 0; d < in->rank; d++) {
        bool stays = rule_find(reduced, d) < 0;
        int factor = new_factor(draft, in->dims[d], stays ? FACTOR_PARALLEL : FACTOR_REDUCED);
        bind_range(draft, 0, draft->result, d, factor);
        if (stays)
            bind_range(draft, draft->result, draft->count, out++, factor);
    }
    return true;
}

static bool reduce_window(draft_t *draft) {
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
static bool select_and_scatter(draft_t *draft) {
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

/* Where the `index`th number that is not in `skipped` is. */
static int nth_outside(ir_ints_t skipped, int index) {
    int d = 0;
    for (; rule_find(skipped, d) >= 0 || index-- > 0; d++)
        continue;
    return d;
}

static bool gather(draft_t *draft) {
    ir_dict_t numbers = ir_dict_fields(draft->op->attrs, "dimension_numbers");
    ir_ints_t offsets = ir_dict_ints(numbers, "offset_dims"), batching = ir_dict_ints(numbers, "operand_batching_dims");
    ir_ints_t sizes = ir_dict_ints(draft->op->attrs, "slice_sizes");
    const ir_type_t *in = type_of(draft, 0), *indices = type_of(draft, 1);
    if (indices->rank == SHOAL_MAX_RANK)
        return false;
    for (int d = 0, batch = 0; d < indices->rank; d++) {
        if (d == ir_dict_int(numbers, "index_vector_dim", 0))
            continue;
        int factor = new_factor(draft, indices->dims[d], FACTOR_PARALLEL);
        int paired = rule_find(ir_dict_ints(numbers, "start_indices_batching_dims"), d);
        bind(draft, 1, d, factor);
        bind(draft, 2, nth_outside(offsets, batch++), factor);
        if (paired >= 0)
            bind(draft, 0, batching.items[paired], factor);
    }
    for (int d = 0, offset = 0; d < in->rank; d++) {
        if (rule_find(batching, d) >= 0)
            continue;
        int64_t out = rule_find(ir_dict_ints(numbers, "collapsed_slice_dims"), d) < 0 ? offsets.items[offset++] : -1;
        if (out >= 0 && sizes.items[d] == in->dims[d])
            carry(draft, d, out, new_factor(draft, in->dims[d], FACTOR_PARALLEL));
        else if (sizes.items[d] == 1 && in->dims[d] > 1 && rule_find(ir_dict_ints(numbers, "start_index_map"), d) >= 0)
            bind_picked(draft, d);
    }
    return true;
}

static void bind_scattered(draft_t *draft, int d, int factor) {
    bind_range(draft, 0, draft->op->result_count, d, factor);
    bind_range(draft, draft->result, draft->count, d, factor);
}

/* The tensors are n inputs, the indices, n updates and n results. */
static bool scatter(draft_t *draft) {
    ir_dict_t numbers = ir_dict_fields(draft->op->attrs, "scatter_dimension_numbers");
    ir_ints_t windows = ir_dict_ints(numbers, "update_window_dims");
    ir_ints_t batching = ir_dict_ints(numbers, "input_batching_dims");
    size_t n = draft->op->result_count;
    const ir_type_t *in = type_of(draft, 0), *indices = type_of(draft, n), *updates = type_of(draft, n + 1);
    if (indices->rank == SHOAL_MAX_RANK)
        return false;
    bool sums = rule_combiner(draft->op->regions[0]) == OP_ADD && in->dtype != SHOAL_F8E8M0FNU;
    for (int d = 0, batch = 0; d < indices->rank; d++) {
        if (d == ir_dict_int(numbers, "index_vector_dim", 0))
            continue;
        int paired = rule_find(ir_dict_ints(numbers, "scatter_indices_batching_dims"), d);
        int factor =
            new_factor(draft, indices->dims[d], paired >= 0 ? FACTOR_PARALLEL : (sums ? FACTOR_REDUCED : FACTOR_WHOLE));
        bind(draft, n, d, factor);
        bind_range(draft, n + 1, draft->result, nth_outside(windows, batch++), factor);
        if (paired >= 0)
            bind_scattered(draft, (int)batching.items[paired], factor);
    }
    for (int d = 0, window = 0; d < in->rank; d++) {
        if (rule_find(batching, d) >= 0)
            continue;
        int64_t from = rule_find(ir_dict_ints(numbers, "inserted_window_dims"), d) < 0 ? windows.items[window++] : -1;
        int64_t width = from < 0 ? 1 : updates->dims[from];
        bool indexed = rule_find(ir_dict_ints(numbers, "scatter_dims_to_operand_dims"), d) >= 0;
        bool follows = !indexed && from >= 0 && width == in->dims[d];
        int factor =
            new_factor(draft, in->dims[d], follows || (indexed && width == 1) ? FACTOR_PARALLEL : FACTOR_WHOLE);
        bind_scattered(draft, d, factor);
        if (follows)
            bind_range(draft, n + 1, draft->result, (int)from, factor);
    }
    return true;
}

static bool matrices(draft_t *draft) {
    share_leading(draft, type_of(draft, 0)->rank - 2);
    return true;
}

static bool fft(draft_t *draft) {
    share_leading(draft, type_of(draft, 0)->rank - (int64_t)ir_dict_ints(draft->op->attrs, "fft_length").count);
    return true;
}

static bool batch_norm(draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    for (int d = 0; d < in->rank; d++) {
        bool feature = d == ir_dict_int(draft->op->attrs, "feature_index", 0);
        bool parallel = feature || draft->op->kind == OP_BATCH_NORM_INFERENCE;
        int factor = new_factor(draft, in->dims[d], parallel ? FACTOR_PARALLEL : FACTOR_WHOLE);
        for (size_t tensor = 0; tensor < draft->count; tensor++)
            if (feature || type_of(draft, tensor)->rank > 1)
                bind(draft, tensor, type_of(draft, tensor)->rank > 1 ? d : 0, factor);
    }
    return true;
}

/* The program's own collectives join cores that hold the same tiles, so they work on shards. */
static bool collective(draft_t *draft) {
    static const char *const names[] = {"all_gather_dim", "scatter_dimension", "split_dimension", "concat_dimension"};
    int64_t whole[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        whole[i] = ir_dict_int(draft->op->attrs, names[i], -1);
    return draft->count == 2 && all_but(draft, (ir_ints_t){whole, COUNT_OF(whole)});
}

/* The leading dimensions that all the tensors share, among the first `most`. */
static int64_t common_leading(const draft_t *draft, int64_t most) {
    const ir_type_t *first = type_of(draft, 0);
    for (size_t tensor = 0; tensor < draft->count; tensor++) {
        const ir_type_t *type = type_of(draft, tensor);
        int64_t same = 0;
        while (same < most && same < type->rank && type->dims[same] == first->dims[same])
            same++;
        most = same;
    }
    return most;
}

static bool custom_call(draft_t *draft) {
    static const struct {
        const char *target;
        int inner_rank; /* of the first operand: the dimensions before these are a batch */
    } known[] = {
        {"annotate_device_placement", 0},
        {"LayoutConstraint", 0},
        {"MoveToHost", 0},
        {"MoveToDevice", 0},
        {"TopK", 1},
        {"mhlo.topk", 1},
        {"Qr", 2},
        {"ProductOfElementaryHouseholderReflectors", 2},
        {"Eigh", 2},
        {"LuDecomposition", 2},
    };
    ir_dict_t attrs = draft->op->attrs;
    if (!draft->result || (ir_op_deep_traits(draft->op) & IR_SIDE_EFFECT))
        return false;
    const char *stated = ir_dict_text(ir_dict_fields(attrs, "mhlo.frontend_attributes"), "num_batch_dims", NULL);
    int64_t batch = stated ? strtol(stated, NULL, 10) : 0;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i].target, ir_dict_text(attrs, "call_target_name", "")) == 0)
            batch = type_of(draft, 0)->rank - known[i].inner_rank;
    batch = common_leading(draft, batch);
    share_leading(draft, batch);
    return batch > 0;
}

typedef struct {
    bool (*fill)(draft_t *draft);
    stage_t stage;
} rule_row_t;

/* Besides the elementwise ops. */
static const rule_row_t rows[OP_KIND_COUNT] = {
    [OP_CONSTANT] = {constant, STAGE_DIRECT},
    [OP_IOTA] = {elementwise, STAGE_DIRECT},
    [OP_MAP] = {elementwise, STAGE_DIRECT},
    [OP_BITCAST_CONVERT] = {bitcast, STAGE_DIRECT},
    [OP_TRANSPOSE] = {transpose, STAGE_DIRECT},
    [OP_RESHAPE] = {reshape, STAGE_DIRECT},
    [OP_BROADCAST_IN_DIM] = {broadcast, STAGE_MIXING},
    [OP_CONCATENATE] = {along_dimension, STAGE_MIXING},
    [OP_SORT] = {along_dimension, STAGE_MIXING},
    [OP_REVERSE] = {reverse, STAGE_MIXING},
    [OP_SLICE] = {slice, STAGE_MIXING},
    [OP_PAD] = {pad, STAGE_MIXING},
    [OP_DYNAMIC_SLICE] = {dynamic_slice, STAGE_MIXING},
    [OP_DYNAMIC_UPDATE_SLICE] = {dynamic_update_slice, STAGE_MIXING},
    [OP_DOT_GENERAL] = {dot, STAGE_MIXING},
    [OP_CONVOLUTION] = {convolution, STAGE_MIXING},
    [OP_REDUCE] = {reduce, STAGE_MIXING},
    [OP_REDUCE_WINDOW] = {reduce_window, STAGE_MIXING},
    [OP_SELECT_AND_SCATTER] = {select_and_scatter, STAGE_MIXING},
    [OP_GATHER] = {gather, STAGE_MIXING},
    [OP_SCATTER] = {scatter, STAGE_MIXING},
    [OP_CHOLESKY] = {matrices, STAGE_MIXING},
    [OP_TRIANGULAR_SOLVE] = {matrices, STAGE_MIXING},
    [OP_FFT] = {fft, STAGE_MIXING},
    [OP_BATCH_NORM_GRAD] = {batch_norm, STAGE_MIXING},
    [OP_BATCH_NORM_INFERENCE] = {batch_norm, STAGE_MIXING},
    [OP_BATCH_NORM_TRAINING] = {batch_norm, STAGE_MIXING},
    [OP_CUSTOM_CALL] = {custom_call, STAGE_MIXING},
    [OP_ALL_GATHER] = {collective, STAGE_MIXING},
    [OP_ALL_REDUCE] = {collective, STAGE_DIRECT},
    [OP_ALL_TO_ALL] = {collective, STAGE_MIXING},
    [OP_COLLECTIVE_BROADCAST] = {collective, STAGE_DIRECT},
    [OP_COLLECTIVE_PERMUTE] = {collective, STAGE_DIRECT},
    [OP_REDUCE_SCATTER] = {collective, STAGE_MIXING},
    [OP_SDY_SHARDING_CONSTRAINT] = {elementwise, STAGE_DIRECT},
    [OP_SDY_PROPAGATION_BARRIER] = {elementwise, STAGE_DIRECT},
    [OP_SDY_RESHARD] = {elementwise, STAGE_DIRECT},
};

/* False if a tensor has no elements, which leaves nothing to cut. */
static bool begin(draft_t *draft, const ir_op_t *op, arena_t *arena) {
    draft->op = op;
    draft->arena = arena;
    draft->result = op->operand_count;
    draft->count = op->operand_count + op->result_count;
    rule_t *rule = draft->rule = ARENA_NEW(arena, rule_t);
    rule->dims = ARENA_ARRAY(arena, factor_list_t *, draft->count);
    bool filled = true;
    for (size_t tensor = 0; tensor < draft->count; tensor++) {
        int64_t elements = ir_type_elements(type_of(draft, tensor));
        rule->dims[tensor] = ARENA_ARRAY(arena, factor_list_t, type_of(draft, tensor)->rank);
        rule->work = MAX(rule->work, (double)elements / RULE_ELEMENTS_PER_BYTE);
        filled &= elements > 0;
    }
    return filled;
}

static const rule_t *end(draft_t *draft) {
    draft->rule->factors = arena_copy(draft->arena, draft->factors, draft->rule->factor_count * sizeof(factor_t));
    return draft->rule;
}

const rule_t *rule_for_op(const ir_op_t *op, arena_t *arena) {
    rule_row_t row = ir_op_traits(op->kind) & IR_ELEMENTWISE ? (rule_row_t){elementwise, STAGE_DIRECT} : rows[op->kind];
    draft_t draft;
    if (!row.fill || !op->result_count || !begin(&draft, op, arena) || !row.fill(&draft))
        return NULL;
    draft.rule->stage = row.stage;
    return end(&draft);
}

const rule_t *rule_for_copies(const ir_type_t *type, size_t count, arena_t *arena) {
    rule_t *rule = ARENA_NEW(arena, rule_t);
    factor_list_t *dims = ARENA_ARRAY(arena, factor_list_t, type->rank);
    *rule = (rule_t){.factor_count = type->rank,
                     .factors = ARENA_ARRAY(arena, factor_t, type->rank),
                     .dims = ARENA_ARRAY(arena, factor_list_t *, count)};
    for (int d = 0; d < type->rank; d++) {
        rule->factors[d].size = type->dims[d];
        dims[d] = d + 1;
    }
    for (size_t tensor = 0; tensor < count; tensor++)
        rule->dims[tensor] = dims;
    return rule;
}

const rule_t *rule_for_manual_edge(const ir_op_t *op, bool entering, const sharding_t *manual, const grid_t *grid,
                                   arena_t *arena) {
    draft_t draft;
    if (!begin(&draft, op, arena))
        return NULL;
    size_t whole = !entering, local = entering;
    for (int d = 0; d < manual->rank; d++) {
        if (manual->dims[d]) {
            int outer = new_exact_factor(&draft, grid_size(grid, manual->dims[d]));
            draft.factors[outer].pinned = manual->dims[d];
            bind(&draft, whole, d, outer);
        }
        int inner = new_factor(&draft, type_of(&draft, local)->dims[d], FACTOR_PARALLEL);
        draft.factors[inner].exact = manual->dims[d] != 0;
        carry(&draft, d, d, inner);
    }
    draft.rule->work = 0;
    return end(&draft);
}
