#include "coordinator/rewrite/spmd/canonical.h"

#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/ops.h"
#include "coordinator/rewrite/spmd/box.h"
#include "coordinator/rewrite/spmd/graph.h"

ir_op_kind_t spmd_block_combiner(const ir_op_t *scatter) {
    const ir_region_t *region = scatter->regions[0];
    const ir_op_t *op = region->first;
    if (region->last->operands[0] == region->arguments[1] && op == region->last)
        return OP_RETURN;
    if (op->kind == OP_SUBTRACT && op->next == region->last && region->last->operands[0] == op->results[0] &&
        op->operands[0] == region->arguments[0] && op->operands[1] == region->arguments[1])
        return OP_SUBTRACT;
    return rule_combiner(region) == OP_RETURN ? OP_KIND_COUNT : rule_combiner(region);
}

/* `value` takes the op's place, and its sharding. It must be the result of a new op. */
static void replace(ir_builder_t *builder, ir_op_t *op, ir_value_t *value) {
    static const char *const names[] = {"sdy.sharding", "mhlo.sharding"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ir_with_attr(builder, value, names[i], ir_dict_get(op->attrs, names[i]));
    ir_replace(op->results[0], value);
    ir_op_remove(op);
}

static void replace_reshaped(ir_builder_t *builder, ir_op_t *op, ir_value_t *value) {
    replace(builder, op, ir_build(builder, OP_RESHAPE, &value, 1, op->results[0]->type));
}

/* Clamped, as by a dynamic slice. Returns whether all are known. */
static bool find_starts(ir_refiner_t *folder, ir_value_t *const *indices, const ir_type_t *whole, const int64_t *sizes,
                        int64_t *out_starts) {
    bool all = true;
    for (int d = 0; d < whole->rank; d++) {
        double index = 0, last = (double)(whole->dims[d] - sizes[d]);
        bool known = last == 0 || box_is_known(folder, indices[d], &index);
        out_starts[d] = known ? (int64_t)MAX(0, MIN(index, last)) : SPMD_UNKNOWN_START;
        all &= known;
    }
    return all;
}

/* Turns round the dimensions along which a box runs backwards. */
static ir_value_t *turn(ir_builder_t *builder, ir_value_t *x, const box_t *box) {
    int64_t backwards[SHOAL_MAX_RANK];
    size_t count = 0;
    for (int d = 0; d < x->type->rank; d++)
        if (box->strides[d] < 0)
            backwards[count++] = d;
    return count ? ir_with_ints(builder, ir_build_unary(builder, OP_REVERSE, x), "dimensions", backwards, count) : x;
}

/* ---- One function for each op ---- */

/* A dynamic slice is partitioned in one way where it takes little, and in another where it takes much. One that does
 * both becomes two. */
static ir_value_t *build_read(ir_refiner_t *folder, ir_builder_t *builder, ir_value_t *x, ir_value_t *const *indices,
                              const int64_t *sizes) {
    int64_t starts[SHOAL_MAX_RANK], limits[SHOAL_MAX_RANK];
    int rank = x->type->rank;
    if (find_starts(folder, indices, x->type, sizes, starts)) {
        for (int d = 0; d < rank; d++)
            limits[d] = starts[d] + sizes[d];
        return ir_build_slice(builder, x, starts, limits, NULL);
    }
    int64_t small[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d < rank; d++)
        small[d] = spmd_is_large_block(sizes[d], x->type->dims[d]) ? x->type->dims[d] : sizes[d];
    if (memcmp(small, sizes, rank * sizeof *small) != 0 && memcmp(small, x->type->dims, rank * sizeof *small) != 0)
        return build_read(folder, builder, build_read(folder, builder, x, indices, small), indices, sizes);
    return ir_with_ints(builder, ir_build_dynamic_slice(builder, x, indices, sizes), SPMD_STARTS_ATTR, starts, rank);
}

static void simplify_gather(ir_refiner_t *folder, ir_builder_t *builder, ir_op_t *op) {
    box_t box;
    if (!box_find(folder, op, &box))
        return;
    ir_value_t *x = build_read(folder, builder, op->operands[0], box.starts, box.extents);
    int64_t zeros[SHOAL_MAX_RANK] = {0}, strides[SHOAL_MAX_RANK];
    for (int d = 0; d < x->type->rank; d++)
        strides[d] = llabs(box.strides[d]);
    if (ir_type_elements(x->type) > ir_type_elements(op->results[0]->type))
        x = ir_build_slice(builder, x, zeros, box.extents, strides);
    replace_reshaped(builder, op, turn(builder, x, &box));
}

static void simplify_update(ir_refiner_t *folder, ir_builder_t *builder, ir_op_t *op) {
    const ir_type_t *type = op->results[0]->type;
    int64_t starts[SHOAL_MAX_RANK];
    find_starts(folder, op->operands + 2, type, op->operands[1]->type->dims, starts);
    ir_with_ints(builder, op->results[0], SPMD_STARTS_ATTR, starts, type->rank);
}

/* False if the block may be partly out of range and must then be written in part. */
static bool find_scatter_starts(ir_refiner_t *folder, const ir_op_t *op, ir_value_t *const *indices,
                                const int64_t *sizes, int64_t *out_starts) {
    const ir_type_t *type = op->results[0]->type;
    for (int d = 0; d < type->rank; d++) {
        double index = 0;
        bool in_range =
            box_is_known(folder, indices[d], &index) && index >= 0 && index <= (double)(type->dims[d] - sizes[d]);
        out_starts[d] = in_range ? (int64_t)index : SPMD_UNKNOWN_START;
        if (!in_range && !ir_dict_int(op->attrs, IR_WHOLE_WINDOWS_ATTR, 0))
            return false;
    }
    return true;
}

/* What the scatter leaves in all that a box with gaps spans. */
static ir_value_t *fill_gaps(ir_refiner_t *folder, ir_builder_t *builder, const ir_op_t *op, const box_t *box,
                             ir_value_t *update) {
    const ir_type_t *type = update->type;
    int64_t gaps[SHOAL_MAX_RANK];
    for (int d = 0; d < type->rank; d++)
        gaps[d] = llabs(box->strides[d]) - 1;
    ir_value_t *old = build_read(folder, builder, op->operands[0], box->starts, box->extents);
    ir_value_t *all =
        ir_build_broadcast(builder, ir_build_scalar(builder, SHOAL_BOOL, 1), type->rank, type->dims, NULL);
    ir_value_t *mask = ir_build_pad(builder, all, ir_build_scalar(builder, SHOAL_BOOL, 0), NULL, NULL, gaps);
    update = ir_build_pad(builder, update, ir_build_scalar(builder, type->dtype, 0), NULL, NULL, gaps);
    ir_op_kind_t combiner = spmd_block_combiner(op);
    update = combiner == OP_RETURN ? update : ir_build_binary(builder, combiner, old, update);
    return ir_build_select(builder, mask, update, old);
}

static void take_update_as_it_is(ir_op_t *scatter) {
    ir_region_t *region = scatter->regions[0];
    region->last->operands[0] = region->arguments[1];
    if (region->first != region->last)
        ir_op_remove(region->first);
}

static void simplify_scatter(ir_refiner_t *folder, ir_builder_t *builder, ir_op_t *op) {
    ir_module_t *module = builder->module;
    const ir_type_t *type = op->results[0]->type;
    int64_t starts[SHOAL_MAX_RANK], every[SHOAL_MAX_RANK];
    box_t box;
    if (op->operands[2]->type->dtype != type->dtype || spmd_block_combiner(op) == OP_KIND_COUNT ||
        !box_find(folder, op, &box) || !find_scatter_starts(folder, op, box.starts, box.extents, starts))
        return;
    op->operands[2] = turn(builder, ir_build_reshape(builder, op->operands[2], type->rank, box.counts), &box);
    if (memcmp(box.counts, box.extents, type->rank * sizeof *box.counts) != 0) {
        op->operands[2] = fill_gaps(folder, builder, op, &box, op->operands[2]);
        take_update_as_it_is(op);
    }
    for (int d = 0; d < type->rank; d++) {
        box.starts[d] = ir_build_reshape(builder, box.starts[d], 1, (int64_t[]){1});
        every[d] = d;
    }
    op->operands[1] = ir_build_concatenate(builder, box.starts, type->rank, 0);
    ir_field_t fields[] = {{"index_vector_dim", ir_attr_int(module, 0)},
                           {"scatter_dims_to_operand_dims", ir_attr_ints(module, every, type->rank)},
                           {"update_window_dims", ir_attr_ints(module, every, type->rank)}};
    const char *name = ir_dict_get(op->attrs, "scatter_dimension_numbers")->name;
    ir_with_attr(builder, op->results[0], "scatter_dimension_numbers",
                 ir_attr_struct(module, name, fields, COUNT_OF(fields)));
    ir_with_ints(builder, op->results[0], SPMD_STARTS_ATTR, starts, type->rank);
}

static void drop_empty_operands(ir_op_t *op) {
    size_t count = 0;
    for (size_t i = 0; i < op->operand_count; i++)
        if (ir_type_elements(op->operands[i]->type))
            op->operands[count++] = op->operands[i];
    op->operand_count = count;
}

static void simplify_op(ir_refiner_t *folder, ir_op_t *op) {
    ir_builder_t builder = ir_builder_before(folder->module, op);
    const ir_type_t *type = op->results[0]->type;
    bool writes = op->kind == OP_DYNAMIC_UPDATE_SLICE || op->kind == OP_SCATTER;
    if (writes && op->operands[0]->type != type)
        return;
    if (writes && !ir_type_elements(op->operands[op->kind == OP_SCATTER ? 2 : 1]->type))
        replace_reshaped(&builder, op, op->operands[0]);
    else if (op->kind == OP_PAD && !ir_type_elements(op->operands[0]->type))
        replace(&builder, op, ir_build_broadcast(&builder, op->operands[1], type->rank, type->dims, NULL));
    else if (op->kind == OP_CONCATENATE)
        drop_empty_operands(op);
    else if (op->kind == OP_DYNAMIC_SLICE)
        replace(&builder, op, build_read(folder, &builder, op->operands[0], op->operands + 1, type->dims));
    else if (op->kind == OP_DYNAMIC_UPDATE_SLICE)
        simplify_update(folder, &builder, op);
    else if (op->kind == OP_GATHER)
        simplify_gather(folder, &builder, op);
    else if (op->kind == OP_SCATTER)
        simplify_scatter(folder, &builder, op);
}

static bool may_simplify(const ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (!ir_type_is_static(op->operands[i]->type))
            return false;
    const ir_type_t *type = op->result_count == 1 ? op->results[0]->type : NULL;
    return type && type->kind == IR_TYPE_TENSOR && ir_type_is_static(type) && ir_type_elements(type) &&
           !ir_dict_int(op->attrs, IR_HOST_ATTR, 0);
}

/* A reducer or a comparator works on scalars. Its annotations would only hide from the rules what it does. */
static void strip_scalar_regions(ir_module_t *module, const ir_op_t *op) {
    for (size_t r = 0; r < op->region_count; r++)
        IR_EACH_OP (inner, op->regions[r]) {
            spmd_drop_annotations(module, &inner->attrs);
            inner->kind = inner->kind == OP_SDY_CONSTANT ? OP_CONSTANT : inner->kind;
            for (size_t i = 0; i < inner->operand_count; i++)
                inner->operands[i] = ir_current(inner->operands[i]);
            strip_scalar_regions(module, inner);
            if (inner->kind == OP_SDY_SHARDING_CONSTRAINT || inner->kind == OP_SDY_RESHARD ||
                spmd_is_constraint_call(inner)) {
                ir_replace(inner->results[0], inner->operands[0]);
                ir_op_remove(inner);
            }
        }
}

static void simplify_region(ir_refiner_t *folder, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count; i++)
            op->operands[i] = ir_current(op->operands[i]);
        bool holds_tensors = rewrite_is_control(op) || op->kind == OP_SDY_MANUAL_COMPUTATION;
        for (size_t r = 0; holds_tensors && r < op->region_count; r++)
            simplify_region(folder, op->regions[r]);
        if (!holds_tensors)
            strip_scalar_regions(folder->module, op);
        if (ir_dict_get(op->attrs, SPMD_STARTS_ATTR)) /* a program's own word for them counts for nothing */
            ir_dict_set(folder->module, &op->attrs, SPMD_STARTS_ATTR, NULL);
        if (may_simplify(op))
            simplify_op(folder, op);
    }
}

void spmd_canonicalize(ir_module_t *module, ir_region_t *body) {
    ir_refiner_t folder = {.module = module};
    simplify_region(&folder, body);
    ir_refiner_free(&folder);
}
