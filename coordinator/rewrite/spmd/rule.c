/* The table of rules, and those that only pair dimensions. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/rule_draft.h"

int rule_find(ir_ints_t list, int64_t value) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == value)
            return (int)i;
    return -1;
}

int rule_nth_outside(ir_ints_t skipped, int index) {
    int d = 0;
    for (; rule_find(skipped, d) >= 0 || index-- > 0; d++)
        continue;
    return d;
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

/* ---- One function for each kind of op ---- */

static void share_leading(rule_draft_t *draft, int64_t count) {
    for (int d = 0; d < count; d++)
        share(draft, d, FACTOR_PARALLEL);
}

static bool elementwise(rule_draft_t *draft) {
    share_leading(draft, type_of(draft, draft->result)->rank);
    return true;
}

static bool bitcast(rule_draft_t *draft) {
    share_leading(draft, MIN(type_of(draft, 0)->rank, type_of(draft, 1)->rank));
    return true;
}

static bool constant(rule_draft_t *draft) {
    const ir_attr_t *value = ir_literal(draft->op);
    return value && value->count == 1 && elementwise(draft);
}

static bool broadcast(rule_draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0), *out = type_of(draft, 1);
    ir_ints_t places = ir_broadcast_dimensions(draft->op);
    for (int d = 0; d < out->rank; d++) {
        int factor = new_factor(draft, out->dims[d], FACTOR_PARALLEL), from = rule_find(places, d);
        bind_factor(draft, 1, d, factor);
        if (from >= 0 && in->dims[from] == out->dims[d])
            bind_factor(draft, 0, from, factor);
    }
    return true;
}

static bool transpose(rule_draft_t *draft) {
    ir_ints_t permutation = ir_permutation(draft->op);
    for (size_t d = 0; d < permutation.count; d++)
        carry(draft, permutation.items[d], (int64_t)d, new_factor(draft, type_of(draft, 1)->dims[d], FACTOR_PARALLEL));
    return true;
}

/* Walks both shapes from the major end. Where what is left of two dimensions has no common divisor, nothing can be cut
 * until both shapes next end a dimension together. */
static bool reshape(rule_draft_t *draft) {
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

static bool all_but(rule_draft_t *draft, ir_ints_t whole) {
    for (int d = 0; d < type_of(draft, draft->result)->rank; d++)
        share(draft, d, rule_find(whole, d) < 0 ? FACTOR_PARALLEL : FACTOR_WHOLE);
    return true;
}

static bool sort(rule_draft_t *draft) {
    int64_t dimension = ir_dict_int(draft->op->attrs, "dimension", -1);
    dimension += dimension < 0 ? type_of(draft, 0)->rank : 0;
    return all_but(draft, (ir_ints_t){&dimension, 1});
}

/* Slice, pad, concatenate and reverse. */
static bool movement(rule_draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0), *out = type_of(draft, draft->result);
    ir_pad_t pad = ir_pad(draft->op);
    for (int d = 0; d < out->rank; d++) {
        bool moved = in->dims[d] != out->dims[d];
        if (draft->op->kind == OP_REVERSE)
            moved = in->dims[d] > 1 && rule_find(ir_dimensions(draft->op), d) >= 0;
        else if (draft->op->kind == OP_PAD)
            moved |= pad.low.items[d] || pad.high.items[d];
        bind_range(draft, 0, draft->count, d, new_moved_factor(draft, d, moved));
    }
    return true;
}

static bool dot(rule_draft_t *draft) {
    ir_dot_dimensions_t numbers = ir_dot_dimensions(draft->op);
    const ir_ints_t *batch = numbers.batching, *summed = numbers.contracting;
    int out = 0;
    for (size_t i = 0; i < batch[0].count; i++) {
        int factor = new_factor(draft, type_of(draft, 2)->dims[out], FACTOR_PARALLEL);
        carry(draft, batch[0].items[i], out++, factor);
        bind_factor(draft, 1, batch[1].items[i], factor);
    }
    for (int side = 0; side < 2; side++)
        for (int d = 0; d < type_of(draft, side)->rank; d++)
            if (rule_find(batch[side], d) < 0 && rule_find(summed[side], d) < 0) {
                int factor = new_factor(draft, type_of(draft, side)->dims[d], FACTOR_PARALLEL);
                bind_factor(draft, side, d, factor);
                bind_factor(draft, 2, out++, factor);
            }
    draft->rule->work = (double)ir_type_elements(type_of(draft, 2)) / RULE_MULTIPLY_ADDS_PER_BYTE;
    for (size_t i = 0; i < summed[0].count; i++) {
        int factor = new_factor(draft, type_of(draft, 0)->dims[summed[0].items[i]], FACTOR_REDUCED);
        bind_factor(draft, 0, summed[0].items[i], factor);
        bind_factor(draft, 1, summed[1].items[i], factor);
        draft->rule->work *= (double)draft->factors[factor].size;
    }
    return true;
}

static bool reduce(rule_draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    ir_ints_t reduced = ir_dimensions(draft->op);
    for (int d = 0, out = 0; d < in->rank; d++) {
        bool stays = rule_find(reduced, d) < 0;
        int factor = new_factor(draft, in->dims[d], stays ? FACTOR_PARALLEL : FACTOR_REDUCED);
        bind_range(draft, 0, draft->result, d, factor);
        if (stays)
            bind_range(draft, draft->result, draft->count, out++, factor);
    }
    return true;
}

static bool matrices(rule_draft_t *draft) {
    share_leading(draft, type_of(draft, 0)->rank - 2);
    return true;
}

static bool fft(rule_draft_t *draft) {
    share_leading(draft, type_of(draft, 0)->rank - (int64_t)ir_dict_ints(draft->op->attrs, "fft_length").count);
    return true;
}

static bool batch_norm(rule_draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0);
    for (int d = 0; d < in->rank; d++) {
        bool feature = d == ir_dict_int(draft->op->attrs, "feature_index", 0);
        bool parallel = feature || draft->op->kind == OP_BATCH_NORM_INFERENCE;
        int factor = new_factor(draft, in->dims[d], parallel ? FACTOR_PARALLEL : FACTOR_WHOLE);
        for (size_t tensor = 0; tensor < draft->count; tensor++)
            if (feature || type_of(draft, tensor)->rank > 1)
                bind_factor(draft, tensor, type_of(draft, tensor)->rank > 1 ? d : 0, factor);
    }
    return true;
}

/* The program's own collectives join cores that hold the same tiles, so they work on shards. */
static bool collective(rule_draft_t *draft) {
    static const char *const names[] = {"all_gather_dim", "scatter_dimension", "split_dimension", "concat_dimension"};
    int64_t whole[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        whole[i] = ir_dict_int(draft->op->attrs, names[i], -1);
    return draft->count == 2 && all_but(draft, (ir_ints_t){whole, COUNT_OF(whole)});
}

/* The leading dimensions that all the tensors share, among the first `most`. */
static int64_t common_leading(const rule_draft_t *draft, int64_t most) {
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

static bool custom_call(rule_draft_t *draft) {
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
    bool (*fill)(rule_draft_t *draft);
    rule_stage_t stage;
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
    [OP_CONCATENATE] = {movement, STAGE_MIXING},
    [OP_SORT] = {sort, STAGE_MIXING},
    [OP_REVERSE] = {movement, STAGE_MIXING},
    [OP_SLICE] = {movement, STAGE_MIXING},
    [OP_PAD] = {movement, STAGE_MIXING},
    [OP_DYNAMIC_SLICE] = {rule_draft_dynamic_slice, STAGE_MIXING},
    [OP_DYNAMIC_UPDATE_SLICE] = {rule_draft_dynamic_update_slice, STAGE_MIXING},
    [OP_DOT_GENERAL] = {dot, STAGE_MIXING},
    [OP_CONVOLUTION] = {rule_draft_convolution, STAGE_MIXING},
    [OP_REDUCE] = {reduce, STAGE_MIXING},
    [OP_REDUCE_WINDOW] = {rule_draft_reduce_window, STAGE_MIXING},
    [OP_SELECT_AND_SCATTER] = {rule_draft_select_and_scatter, STAGE_MIXING},
    [OP_GATHER] = {rule_draft_gather, STAGE_MIXING},
    [OP_SCATTER] = {rule_draft_scatter, STAGE_MIXING},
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
static bool begin(rule_draft_t *draft, const ir_op_t *op, arena_t *arena) {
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

static const rule_t *end(rule_draft_t *draft) {
    draft->rule->factors = arena_copy(draft->arena, draft->factors, draft->rule->factor_count * sizeof(factor_t));
    return draft->rule;
}

const rule_t *rule_for_op(const ir_op_t *op, arena_t *arena) {
    rule_row_t row = ir_op_traits(op->kind) & IR_ELEMENTWISE ? (rule_row_t){elementwise, STAGE_DIRECT} : rows[op->kind];
    rule_draft_t draft;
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
    rule_draft_t draft;
    if (!begin(&draft, op, arena))
        return NULL;
    size_t whole = !entering, local = entering;
    for (int d = 0; d < manual->rank; d++) {
        if (manual->dims[d]) {
            int outer = new_exact_factor(&draft, grid_size(grid, manual->dims[d]));
            draft.factors[outer].pinned = manual->dims[d];
            bind_factor(&draft, whole, d, outer);
        }
        int inner = new_factor(&draft, type_of(&draft, local)->dims[d], FACTOR_PARALLEL);
        draft.factors[inner].exact = manual->dims[d] != 0;
        carry(&draft, d, d, inner);
    }
    draft.rule->work = 0;
    return end(&draft);
}
