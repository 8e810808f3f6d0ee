#include "coordinator/rewrite/spmd/box.h"

#include <math.h>

#include "common/stablehlo/interpreter/eval.h"
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/rule.h"

#define MAX_LINE_DEPTH 8
#define MAX_SPARSENESS 16 /* the elements that a box spans, for each that it has */

/* A tensor of indices: base + stride * the position along `dim`; or, if there is no such dimension (-1), one number
 * throughout, which is `scalar` where it is not constant. */
typedef struct {
    int64_t dim;
    double base, stride;
    ir_value_t *scalar;
} affine_index_t;

bool box_is_known(ir_refiner_t *folder, const ir_value_t *index, double *out_index) {
    const blob_t *blob = ir_refine_constant(folder, index);
    if (blob)
        eval_convert(index->type->dtype, blob->data, SHOAL_F64, out_index, 1);
    return blob;
}

static const ir_op_t *maker_of(const ir_value_t *value) {
    while (value->op && value->op->kind == OP_SDY_SHARDING_CONSTRAINT)
        value = value->op->operands[0];
    return value->op;
}

static bool find_line(ir_refiner_t *folder, ir_value_t *value, int depth, affine_index_t *out_line);

static bool combine_lines(ir_refiner_t *folder, const ir_op_t *op, int depth, affine_index_t *out_line) {
    affine_index_t a, b;
    if (!find_line(folder, op->operands[0], depth, &a) || !find_line(folder, op->operands[1], depth, &b) || a.scalar ||
        b.scalar || (a.dim >= 0 && b.dim >= 0))
        return false;
    bool adds = op->kind == OP_ADD;
    *out_line = (affine_index_t){MAX(a.dim, b.dim), adds ? a.base + b.base : a.base * b.base,
                                 adds ? a.stride + b.stride : a.stride * b.base + b.stride * a.base, NULL};
    return fabs(out_line->base) <= INT32_MAX && fabs(out_line->stride) <= INT32_MAX;
}

static bool find_line(ir_refiner_t *folder, ir_value_t *value, int depth, affine_index_t *out_line) {
    const ir_op_t *op = maker_of(value);
    *out_line = (affine_index_t){.dim = -1};
    if (ir_type_elements(value->type) == 1) {
        bool is_number = box_is_known(folder, value, &out_line->base) && fabs(out_line->base) <= INT32_MAX;
        out_line->scalar = is_number ? NULL : value;
        return true;
    }
    if (!op || !depth)
        return false;
    if (op->kind == OP_IOTA) {
        *out_line = (affine_index_t){.dim = ir_iota_dimension(op), .stride = 1};
        return value->type->dims[out_line->dim] > 1;
    }
    if (op->kind == OP_ADD || op->kind == OP_MULTIPLY)
        return combine_lines(folder, op, depth - 1, out_line);
    if ((op->kind != OP_BROADCAST_IN_DIM && op->kind != OP_REVERSE) ||
        !find_line(folder, op->operands[0], depth - 1, out_line))
        return false;
    if (out_line->dim >= 0 && op->kind == OP_BROADCAST_IN_DIM) {
        out_line->dim = ir_broadcast_dimensions(op).items[out_line->dim];
    } else if (out_line->dim >= 0 && rule_find(ir_dimensions(op), out_line->dim) >= 0) {
        out_line->base += out_line->stride * (double)(value->type->dims[out_line->dim] - 1);
        out_line->stride = -out_line->stride;
    }
    return true;
}

/* What gather and scatter have in common. The packed tensor is the result of the one, and the update of the other. */
typedef struct {
    const ir_type_t *whole, *packed;
    ir_value_t *indices;
    int64_t vector_dim;
    ir_ints_t map, window_dims, dropped_dims;
    affine_index_t lines[SHOAL_MAX_RANK]; /* for each component of the index vectors */
    bool is_one_vector;                   /* which is then no concatenation, and there are no lines */
} box_indexing_t;

static bool read_indexing(ir_refiner_t *folder, const ir_op_t *op, box_indexing_t *out_indexing) {
    bool reads = op->kind == OP_GATHER;
    ir_indexing_t numbers = ir_indexing(op);
    box_indexing_t *self = out_indexing;
    *self = (box_indexing_t){.whole = op->operands[0]->type,
                             .packed = (reads ? op->results[0] : op->operands[2])->type,
                             .indices = op->operands[1],
                             .vector_dim = numbers.index_vector_dim,
                             .map = numbers.index_map,
                             .window_dims = numbers.window_dims,
                             .dropped_dims = numbers.collapsed_dims};
    if (numbers.operand_batching_dims.count)
        return false;
    const ir_op_t *joined = maker_of(self->indices);
    bool is_joined = joined && joined->kind == OP_CONCATENATE && joined->operand_count == self->map.count &&
                     ir_dict_int(joined->attrs, "dimension", 0) == self->vector_dim;
    if (!is_joined && self->map.count != 1)
        return self->is_one_vector = ir_type_elements(self->indices->type) == (int64_t)self->map.count;
    for (size_t i = 0; i < self->map.count; i++)
        if (!find_line(folder, is_joined ? joined->operands[i] : self->indices, MAX_LINE_DEPTH, &self->lines[i]))
            return false;
    return true;
}

/* A line must stay in range, and in a type that is wide enough for its arithmetic not to have wrapped. */
static bool follow_line(const box_indexing_t *self, int d, affine_index_t *line, box_t *box) {
    int64_t count = self->indices->type->dims[line->dim];
    double last = line->base + line->stride * (double)(count - 1), highest = MAX(line->base, last);
    line->base = MIN(line->base, last);
    if (box->counts[d] > 1 || line->stride == 0 || line->base < 0 ||
        highest >= (double)MIN(self->whole->dims[d], INT32_MAX) ||
        shoal_dtype_size(self->indices->type->dtype) < sizeof(int32_t))
        return false;
    box->counts[d] = count;
    box->strides[d] = (int64_t)line->stride;
    return true;
}

static bool measure_box(box_indexing_t *self, box_t *box) {
    int64_t elements = 1, latest = -1;
    double spanned = 1;
    bool has_no_rule = !self->map.count;
    for (int d = 0, window = 0; d < self->whole->rank; d++) {
        int64_t packed_dim = rule_find(self->dropped_dims, d) < 0 ? self->window_dims.items[window++] : -1;
        int component = rule_find(self->map, d);
        box->counts[d] = packed_dim < 0 ? 1 : self->packed->dims[packed_dim];
        box->strides[d] = 1;
        affine_index_t *line = component >= 0 && !self->is_one_vector ? &self->lines[component] : NULL;
        if (line && line->dim >= 0) {
            if (!follow_line(self, d, line, box))
                return false;
            packed_dim = rule_nth_outside(self->window_dims, (int)(line->dim - (line->dim > self->vector_dim)));
        }
        if (box->counts[d] > 1 && packed_dim <= latest)
            return false;
        latest = box->counts[d] > 1 ? packed_dim : latest;
        box->extents[d] = (box->counts[d] - 1) * llabs(box->strides[d]) + 1;
        elements *= box->counts[d];
        spanned *= (double)box->extents[d];
        has_no_rule |= component >= 0 ? box->counts[d] > 1 : box->counts[d] < self->whole->dims[d];
    }
    return has_no_rule && elements == ir_type_elements(self->packed) && spanned <= MAX_SPARSENESS * (double)elements;
}

static ir_value_t *build_start(ir_builder_t *builder, const box_indexing_t *self, int64_t component) {
    int64_t count = (int64_t)self->map.count, end = component + 1;
    if (component >= 0 && self->is_one_vector)
        return ir_build_slice(builder, ir_build_reshape(builder, self->indices, 1, &count), &component, &end, NULL);
    if (component >= 0 && self->lines[component].scalar)
        return self->lines[component].scalar;
    return ir_build_scalar(builder, self->indices->type->dtype, component < 0 ? 0 : self->lines[component].base);
}

bool box_find(ir_refiner_t *folder, ir_op_t *op, box_t *out_box) {
    box_indexing_t indexing;
    if (!op->operands[0]->type->rank || !ir_type_elements(op->operands[0]->type) ||
        !read_indexing(folder, op, &indexing) || !measure_box(&indexing, out_box))
        return false;
    ir_builder_t builder = ir_builder_before(folder->module, op);
    for (int d = 0; d < indexing.whole->rank; d++)
        out_box->starts[d] =
            ir_build_reshape(&builder, build_start(&builder, &indexing, rule_find(indexing.map, d)), 0, NULL);
    return true;
}
