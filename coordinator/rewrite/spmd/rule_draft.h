/* A rule while it is being written, for the files that write them. */
#pragma once

#include <assert.h>

#include "coordinator/rewrite/spmd/rule.h"

typedef struct {
    const ir_op_t *op;
    arena_t *arena;
    rule_t *rule;
    factor_t factors[RULE_MAX_FACTORS];
    size_t result, count; /* the first result's place among the tensors, and their number */
} rule_draft_t;

static inline const ir_type_t *type_of(const rule_draft_t *draft, size_t tensor) {
    return (tensor < draft->result ? draft->op->operands[tensor] : draft->op->results[tensor - draft->result])->type;
}

static inline int new_factor(rule_draft_t *draft, int64_t size, factor_kind_t kind) {
    assert(draft->rule->factor_count < RULE_MAX_FACTORS);
    draft->factors[draft->rule->factor_count] = (factor_t){.size = size, .kind = kind};
    return draft->rule->factor_count++;
}

static inline int new_exact_factor(rule_draft_t *draft, int64_t size) {
    int factor = new_factor(draft, size, FACTOR_PARALLEL);
    draft->factors[factor].exact = true;
    return factor;
}

/* Appends a factor to a dimension. */
static inline void bind_factor(rule_draft_t *draft, size_t tensor, int64_t d, int factor) {
    factor_list_t *list = &draft->rule->dims[tensor][d];
    *list |= (factor_list_t)(factor + 1) << (*list ? (71 - __builtin_clzll(*list)) / 8 * 8 : 0);
}

/* To dimension d of each tensor from `first` up to `end` that has one. */
static inline void bind_range(rule_draft_t *draft, size_t first, size_t end, int d, int factor) {
    for (size_t tensor = first; tensor < end; tensor++)
        if (d < type_of(draft, tensor)->rank)
            bind_factor(draft, tensor, d, factor);
}

/* Dimension `from` of the first operand is dimension `to` of the result. */
static inline void carry(rule_draft_t *draft, int64_t from, int64_t to, int factor) {
    bind_factor(draft, 0, from, factor);
    bind_factor(draft, draft->result, to, factor);
}

static inline void share(rule_draft_t *draft, int d, factor_kind_t kind) {
    bind_range(draft, 0, draft->count, d, new_factor(draft, type_of(draft, draft->result)->dims[d], kind));
}

/* For an op whose result has its operands' dimensions, which may be longer or shorter where `moved`. */
static inline int new_moved_factor(rule_draft_t *draft, int d, bool moved) {
    int factor = new_factor(draft, type_of(draft, draft->result)->dims[d], FACTOR_PARALLEL);
    assert(factor == d);
    draft->factors[factor].moved = moved;
    return factor;
}

/* Each fills in the rule of one kind of op. False: this op has no rule after all. */
bool rule_draft_convolution(rule_draft_t *draft);
bool rule_draft_reduce_window(rule_draft_t *draft);
bool rule_draft_select_and_scatter(rule_draft_t *draft);
bool rule_draft_dynamic_slice(rule_draft_t *draft);
bool rule_draft_dynamic_update_slice(rule_draft_t *draft);
bool rule_draft_gather(rule_draft_t *draft);
bool rule_draft_scatter(rule_draft_t *draft);
