/* Finds the blocks of an op that moves elements, and traces each back through the ops of that kind before it. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/spmd/canonical.h"
#include "coordinator/rewrite/spmd/movement.h"

/* Tracing stops at these, which keeps the plan of a long chain of such ops from growing faster than the chain. */
#define MAX_TRACED_OPS 6
#define MAX_TRACED_BLOCKS 16

static void add_block(movement_t *self, block_t block, int ops_left);

/* Keeps the elements i of a span for which low <= origin + i * stride < high. False if none is left. */
static bool clip(block_span_t *span, int64_t origin, int64_t stride, int64_t low, int64_t high) {
    if (stride < 0)
        return clip(span, -origin, -stride, 1 - high, 1 - low);
    int64_t first = MAX(grid_ceil_divide(low - origin, stride), 0);
    span->count = MIN(grid_ceil_divide(high - origin, stride), span->count) - first;
    if (span->count <= 0)
        return false;
    span->start += first * span->stride;
    span->at += first * span->spacing;
    return true;
}

/* Narrows a span to an operand of `size` elements that lies at `offset` in the span's source. */
static bool enter(block_span_t *span, int64_t offset, int64_t size) {
    span->start -= offset;
    return clip(span, span->start, span->stride, 0, size);
}

static bool has_interior(const ir_op_t *pad) {
    ir_ints_t interior = ir_pad(pad).interior;
    for (size_t d = 0; d < interior.count; d++)
        if (interior.items[d] && pad->operands[0]->type->dims[d] > 1)
            return true;
    return false;
}

static void trace_concatenate(movement_t *self, const ir_op_t *op, const block_t *block, int ops_left) {
    int64_t d = ir_dict_int(op->attrs, "dimension", 0), offset = 0;
    for (size_t i = 0; i < op->operand_count; offset += op->operands[i++]->type->dims[d]) {
        block_t part = *block;
        part.source = op->operands[i];
        if (enter(&part.spans[d], offset, part.source->type->dims[d]))
            add_block(self, part, ops_left);
    }
}

/* Adds a block of the result of a slice, a reversal, a concatenation or an edge pad, in terms of its operands. */
static void trace(movement_t *self, block_t block, int ops_left) {
    const ir_op_t *op = block.source->op;
    if (op->kind == OP_CONCATENATE) {
        trace_concatenate(self, op, &block, ops_left);
        return;
    }
    if (op->kind == OP_PAD) {
        block.source = op->operands[1];
        add_block(self, block, 0);
    }
    block.source = op->operands[0];
    for (int d = 0; d < self->type->rank; d++) {
        block_span_t *span = &block.spans[d];
        int64_t size = block.source->type->dims[d];
        if (op->kind == OP_PAD && !enter(span, ir_pad(op).low.items[d], size))
            return;
        if (op->kind == OP_SLICE) {
            int64_t slice_stride = ir_slice(op).strides.items[d];
            span->start = ir_slice(op).starts.items[d] + span->start * slice_stride;
            span->stride = span->count > 1 ? span->stride * slice_stride : 1;
        } else if (op->kind == OP_REVERSE && rule_find(ir_dimensions(op), d) >= 0) {
            span->start = size - 1 - span->start;
            span->stride = -span->stride;
        }
    }
    add_block(self, block, ops_left);
}

/* Whether the op that made `value` moves elements between this site's tiles too, from operands that are at hand. */
static bool is_worth_tracing(const movement_t *self, const ir_value_t *value) {
    const ir_op_t *op = value->op;
    if (!op || op->parent != self->site->op->parent || self->blocks.count + op->operand_count > MAX_TRACED_BLOCKS ||
        !(op->kind == OP_SLICE || op->kind == OP_REVERSE || op->kind == OP_CONCATENATE ||
          (op->kind == OP_PAD && !has_interior(op))))
        return false;
    const op_facts_t *facts = graph_op(self->partitioner->graph, op);
    if (!facts->rule || facts->core >= 0 || facts->unreduced != self->site->carried ||
        ir_dict_int(op->attrs, IR_HOST_ATTR, 0))
        return false;
    for (size_t i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->rank && forms_price(self->partitioner, op->operands[i], &self->sharding) > 0)
            return false;
    for (int d = 0; d < self->type->rank; d++)
        if (self->sharding.dims[d] && facts->rule->factors[factor_list_first(facts->rule->dims[0][d])].moved)
            return true;
    return false;
}

/* On a mesh of explicit axes, JAX puts a constraint after each op. One that asks for the site's own sharding changes
 * nothing here. */
static const ir_value_t *behind_constraints(const movement_t *self, const ir_value_t *value) {
    while (value->op && value->op->kind == OP_SDY_SHARDING_CONSTRAINT &&
           sharding_equal(partitioner_assigned(self->partitioner, value), &self->sharding))
        value = value->op->operands[0];
    return value;
}

static void add_block(movement_t *self, block_t block, int ops_left) {
    const ir_value_t *made = behind_constraints(self, block.source);
    if (ops_left > 0 && is_worth_tracing(self, made)) {
        block.source = made;
        trace(self, block, ops_left - 1);
        return;
    }
    if (ops_left >= 0 && made->op && made->op->kind == OP_BROADCAST_IN_DIM && !made->op->operands[0]->type->rank)
        block.source = made->op->operands[0];
    for (block_span_t *span = block.spans; span < block.spans + self->type->rank; span++)
        if (span->count == 1)
            span->stride = span->spacing = 1;
    VEC_PUSH(&self->blocks, block);
}

static block_t all_of(const ir_value_t *value) {
    block_t block = {.source = value};
    for (int d = 0; d < value->type->rank; d++)
        block.spans[d] = (block_span_t){.stride = 1, .count = value->type->dims[d], .spacing = 1};
    return block;
}

/* A dynamic slice puts its operand before the result's start, and a write puts its update after it. */
static void place_indexed(movement_t *self, const ir_op_t *op, block_t *block) {
    ir_ints_t starts = ir_dict_ints(op->attrs, SPMD_STARTS_ATTR);
    for (int d = 0; d < self->type->rank; d++) {
        bool is_known = starts.items[d] != SPMD_UNKNOWN_START;
        self->slack[d] = is_known ? 0 : llabs(self->type->dims[d] - block->spans[d].count);
        if (movement_is_write(op))
            block->spans[d].at = is_known ? starts.items[d] : 0;
        else
            block->spans[d].at = is_known ? -starts.items[d] : -self->slack[d];
    }
}

static void place_padded(const ir_op_t *op, block_t *block) {
    for (int d = 0; d < block->source->type->rank; d++) {
        block_span_t *span = &block->spans[d];
        span->at = ir_pad(op).low.items[d];
        span->spacing = span->count > 1 ? ir_pad(op).interior.items[d] + 1 : 1;
    }
}

movement_t movement_find_blocks(const partitioner_t *self, const cut_op_t *site) {
    const ir_op_t *op = site->op;
    movement_t movement = {.partitioner = self,
                           .site = site,
                           .type = op->results[0]->type,
                           .sharding = strategy_sharding(self, site, op->operand_count)};
    if (op->kind == OP_SLICE || op->kind == OP_REVERSE || op->kind == OP_CONCATENATE) {
        trace(&movement, all_of(op->results[0]), MAX_TRACED_OPS);
        return movement;
    }
    block_t block = all_of(op->operands[op->kind == OP_SCATTER ? 2 : op->kind == OP_DYNAMIC_UPDATE_SLICE]);
    if (op->kind == OP_PAD)
        place_padded(op, &block);
    else
        place_indexed(&movement, op, &block);
    for (int d = 0; d < movement.type->rank; d++)
        if (!clip(&block.spans[d], block.spans[d].at, block.spans[d].spacing, -movement.slack[d],
                  movement.type->dims[d]))
            return movement;
    /* Traced blocks may overlap, which only a plain write forgives. A scalar cannot stand for a block with holes. */
    bool combines = op->kind == OP_SCATTER && spmd_block_combiner(op) != OP_RETURN;
    add_block(&movement, block, op->kind == OP_PAD && has_interior(op) ? -1 : combines ? 0 : MAX_TRACED_OPS);
    return movement;
}
