/* Cheap simplification and common subexpressions, by value numbering. Nothing here changes a bit of any result. */
#include "common/base/hash.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"

typedef struct {
    ir_module_t *module;
    const ir_value_t **equal_to; /* by id: an earlier value that is equal but stays apart, or NULL */
} simplifier_t;

static bool is_annotated(const ir_op_t *op) {
    return ir_dict_get(op->attrs, "mhlo.sharding") || ir_dict_get(op->attrs, "sdy.sharding");
}

static bool counts_up(ir_ints_t list) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] != (int64_t)i)
            return false;
    return true;
}

/* Makes a reshape of a reshape, or a transpose of a transpose, read the first one's operand. */
static void merge_with_operand(ir_module_t *module, ir_op_t *op) {
    const ir_op_t *inner = op->operands[0]->op;
    if (!inner || inner->kind != op->kind || inner->parent != op->parent || is_annotated(inner) ||
        !ir_type_is_static(inner->operands[0]->type) || inner->results[0]->type->quant)
        return;
    if (op->kind == OP_TRANSPOSE) {
        ir_ints_t first = ir_permutation(inner), second = ir_permutation(op);
        int64_t both[SHOAL_MAX_RANK];
        for (size_t d = 0; d < second.count; d++)
            both[d] = first.items[second.items[d]];
        ir_dict_set(module, &op->attrs, "permutation", ir_attr_ints(module, both, second.count));
    }
    op->operands[0] = inner->operands[0];
}

static bool is_identity(const ir_op_t *op) {
    if (op->operand_count != 1 || op->result_count != 1 || op->operands[0]->type != op->results[0]->type ||
        !ir_type_is_static(op->results[0]->type))
        return false;
    switch (op->kind) {
    case OP_BITCAST_CONVERT:
    case OP_CONCATENATE:
    case OP_CONVERT:
    case OP_RESHAPE:
    case OP_SLICE: return true;
    case OP_BROADCAST_IN_DIM: return counts_up(ir_broadcast_dimensions(op));
    case OP_TRANSPOSE: return counts_up(ir_permutation(op));
    default: return false;
    }
}

static bool may_share(const ir_op_t *op) {
    bool opaque = op->kind == OP_CUSTOM_CALL || op->kind == OP_OPTIMIZATION_BARRIER || op->kind == OP_RNG ||
                  (op->kind >= OP_SDY_CONSTANT && op->kind <= OP_SDY_SHARDING_GROUP);
    return !opaque && op->region_count == 0 && op->result_count == 1 && op->results[0]->type->kind == IR_TYPE_TENSOR &&
           !(ir_op_traits(op->kind) & (IR_COLLECTIVE | IR_SIDE_EFFECT));
}

static uint32_t number_of(const simplifier_t *self, const ir_value_t *value) {
    return self->equal_to[value->id] ? self->equal_to[value->id]->id : value->id;
}

static uint64_t hash_of(const simplifier_t *self, const ir_op_t *op) {
    uint64_t hash = hash_mix(op->kind ^ (uintptr_t)op->results[0]->type << 8);
    for (size_t i = 0; i < op->operand_count; i++)
        hash = hash_mix(hash + number_of(self, op->operands[i]));
    for (size_t i = 0; i < op->attrs.count; i++) {
        const ir_attr_t *attr = op->attrs.items[i].value;
        if (attr->kind == IR_ATTR_INTS)
            hash += hash_checksum(attr->ints, attr->count * sizeof *attr->ints).low;
        if (attr->kind == IR_ATTR_DENSE)
            hash += hash_checksum(attr->data, attr->count * shoal_dtype_size(attr->type->dtype)).low;
    }
    return hash;
}

static bool same_work(const simplifier_t *self, const ir_op_t *a, const ir_op_t *b) {
    if (a->kind != b->kind || a->operand_count != b->operand_count || a->results[0]->type != b->results[0]->type)
        return false;
    for (size_t i = 0; i < a->operand_count; i++)
        if (number_of(self, a->operands[i]) != number_of(self, b->operands[i]))
            return false;
    return ir_dict_equal(a->attrs, b->attrs);
}

static void share(simplifier_t *self, map_t *seen, ir_op_t *op) {
    enum { MAX_PROBES = 8 };
    uint64_t key = hash_of(self, op);
    const ir_op_t *earlier = map_get(seen, key);
    for (int probe = 0; earlier && !same_work(self, op, earlier); probe++)
        earlier = probe < MAX_PROBES ? map_get(seen, ++key) : NULL;
    if (!earlier)
        map_put(seen, key, op);
    else if (op->kind == OP_BROADCAST_IN_DIM || op->kind == OP_IOTA)
        self->equal_to[op->results[0]->id] = earlier->results[0]; /* cheaper to make again than to keep */
    else
        ir_replace(op->results[0], earlier->results[0]);
}

static void simplify_region(simplifier_t *self, ir_region_t *region) {
    map_t seen = {0};
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count; i++)
            op->operands[i] = ir_current(op->operands[i]);
        for (size_t r = 0; r < op->region_count; r++)
            simplify_region(self, op->regions[r]);
        if (op->kind == OP_RESHAPE || op->kind == OP_TRANSPOSE)
            merge_with_operand(self->module, op);
        if (is_identity(op) && !is_annotated(op))
            ir_replace(op->results[0], op->operands[0]);
        else if (may_share(op))
            share(self, &seen, op);
    }
    map_free(&seen);
}

void ir_simplify(ir_module_t *module, ir_function_t *function) {
    simplifier_t simplifier = {module, NEW_ARRAY(const ir_value_t *, module->value_count + 1)};
    simplify_region(&simplifier, function->body);
    free(simplifier.equal_to);
}
