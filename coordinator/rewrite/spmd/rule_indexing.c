/* The rules of ops whose indices are data. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/canonical.h"
#include "coordinator/rewrite/spmd/rule_draft.h"

/* Picking elements out of a cut dimension is a sum in which the other cores give zero. */
static void bind_picked(rule_draft_t *draft, int d) {
    if (type_of(draft, 0)->dtype != SHOAL_F8E8M0FNU)
        bind_factor(draft, 0, d, new_factor(draft, type_of(draft, 0)->dims[d], FACTOR_REDUCED));
}

bool rule_draft_dynamic_slice(rule_draft_t *draft) {
    const ir_type_t *in = type_of(draft, 0), *out = type_of(draft, draft->result);
    bool moves = ir_dict_get(draft->op->attrs, SPMD_STARTS_ATTR);
    for (int d = 0; d < in->rank; d++)
        moves &= out->dims[d] == in->dims[d] || spmd_is_large_block(out->dims[d], in->dims[d]);
    for (int d = 0; d < in->rank; d++) {
        if (moves)
            carry(draft, d, d, new_moved_factor(draft, d, out->dims[d] < in->dims[d]));
        else if (in->dims[d] == out->dims[d])
            share(draft, d, FACTOR_PARALLEL);
        else
            bind_picked(draft, d);
    }
    return true;
}

static bool write_block(rule_draft_t *draft, size_t update) {
    const ir_type_t *in = type_of(draft, 0), *block = type_of(draft, update);
    draft->rule->update = update;
    for (int d = 0; d < in->rank; d++) {
        int factor = new_moved_factor(draft, d, block->dims[d] < in->dims[d]);
        carry(draft, d, d, factor);
        if (block->dims[d] == in->dims[d] || spmd_is_large_block(block->dims[d], in->dims[d]))
            bind_factor(draft, update, d, factor);
    }
    return true;
}

bool rule_draft_dynamic_update_slice(rule_draft_t *draft) {
    return ir_dict_get(draft->op->attrs, SPMD_STARTS_ATTR) && write_block(draft, 1);
}

bool rule_draft_gather(rule_draft_t *draft) {
    ir_indexing_t numbers = ir_indexing(draft->op);
    ir_ints_t offsets = numbers.window_dims, batching = numbers.operand_batching_dims;
    ir_ints_t sizes = ir_slice_sizes(draft->op);
    const ir_type_t *in = type_of(draft, 0), *indices = type_of(draft, 1);
    if (indices->rank == SHOAL_MAX_RANK)
        return false;
    for (int d = 0, batch = 0; d < indices->rank; d++) {
        if (d == numbers.index_vector_dim)
            continue;
        int factor = new_factor(draft, indices->dims[d], FACTOR_PARALLEL);
        int paired = rule_find(numbers.index_batching_dims, d);
        bind_factor(draft, 1, d, factor);
        bind_factor(draft, 2, rule_nth_outside(offsets, batch++), factor);
        if (paired >= 0)
            bind_factor(draft, 0, batching.items[paired], factor);
    }
    for (int d = 0, offset = 0; d < in->rank; d++) {
        if (rule_find(batching, d) >= 0)
            continue;
        int64_t out = rule_find(numbers.collapsed_dims, d) < 0 ? offsets.items[offset++] : -1;
        if (out >= 0 && sizes.items[d] == in->dims[d])
            carry(draft, d, out, new_factor(draft, in->dims[d], FACTOR_PARALLEL));
        else if (sizes.items[d] == 1 && in->dims[d] > 1 && rule_find(numbers.index_map, d) >= 0)
            bind_picked(draft, d);
    }
    return true;
}

static void bind_scattered(rule_draft_t *draft, int d, int factor) {
    bind_range(draft, 0, draft->op->result_count, d, factor);
    bind_range(draft, draft->result, draft->count, d, factor);
}

/* The tensors are n inputs, the indices, n updates and n results. */
bool rule_draft_scatter(rule_draft_t *draft) {
    if (ir_dict_get(draft->op->attrs, SPMD_STARTS_ATTR))
        return write_block(draft, 2);
    ir_indexing_t numbers = ir_indexing(draft->op);
    ir_ints_t windows = numbers.window_dims;
    ir_ints_t batching = numbers.operand_batching_dims;
    size_t n = draft->op->result_count;
    const ir_type_t *in = type_of(draft, 0), *indices = type_of(draft, n), *updates = type_of(draft, n + 1);
    if (indices->rank == SHOAL_MAX_RANK)
        return false;
    bool sums = rule_combiner(draft->op->regions[0]) == OP_ADD && in->dtype != SHOAL_F8E8M0FNU;
    for (int d = 0, batch = 0; d < indices->rank; d++) {
        if (d == numbers.index_vector_dim)
            continue;
        int paired = rule_find(numbers.index_batching_dims, d);
        int factor =
            new_factor(draft, indices->dims[d], paired >= 0 ? FACTOR_PARALLEL : (sums ? FACTOR_REDUCED : FACTOR_WHOLE));
        bind_factor(draft, n, d, factor);
        bind_range(draft, n + 1, draft->result, rule_nth_outside(windows, batch++), factor);
        if (paired >= 0)
            bind_scattered(draft, (int)batching.items[paired], factor);
    }
    for (int d = 0, window = 0; d < in->rank; d++) {
        if (rule_find(batching, d) >= 0)
            continue;
        int64_t from = rule_find(numbers.collapsed_dims, d) < 0 ? windows.items[window++] : -1;
        int64_t width = from < 0 ? 1 : updates->dims[from];
        bool indexed = rule_find(numbers.index_map, d) >= 0;
        bool follows = !indexed && from >= 0 && width == in->dims[d];
        int factor =
            new_factor(draft, in->dims[d], follows || (indexed && width == 1) ? FACTOR_PARALLEL : FACTOR_WHOLE);
        bind_scattered(draft, d, factor);
        if (follows)
            bind_range(draft, n + 1, draft->result, (int)from, factor);
    }
    return true;
}
