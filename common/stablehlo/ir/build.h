/* Short ways to build common ops on static tensors, with their results typed. They check nothing.
 *
 * A list without a count has one item for each dimension of the operand. */
#pragma once

#include "common/stablehlo/ir/op_attrs.h"

/* An op with one result. Set attributes on `result->op`. */
ir_value_t *ir_build(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *const *operands, size_t operand_count,
                     const ir_type_t *type);
/* Sets an attribute of the op that made `value`, and returns `value`. */
ir_value_t *ir_with_attr(ir_builder_t *builder, ir_value_t *value, const char *name, const ir_attr_t *attr);
ir_value_t *ir_with_ints(ir_builder_t *builder, ir_value_t *value, const char *name, const int64_t *items,
                         size_t count);

/* Every element is `value`, converted; an imaginary part is 0. */
ir_value_t *ir_build_splat(ir_builder_t *builder, const ir_type_t *type, double value);
ir_value_t *ir_build_splat_int(ir_builder_t *builder, const ir_type_t *type, int64_t value);
/* Of rank 0. */
ir_value_t *ir_build_scalar(ir_builder_t *builder, shoal_dtype_t dtype, double value);
ir_value_t *ir_build_dense(ir_builder_t *builder, const ir_type_t *type, const void *data);
/* All the elements of `type`, converted. */
ir_value_t *ir_build_dense_ints(ir_builder_t *builder, const ir_type_t *type, const int64_t *values);
ir_value_t *ir_build_iota(ir_builder_t *builder, const ir_type_t *type, int64_t dimension);

/* The result has the operand's type, except for abs, real, imag, is_finite and complex. */
ir_value_t *ir_build_unary(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x);
ir_value_t *ir_build_binary(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x, ir_value_t *y);
/* `direction` is "EQ", "NE", "LT", "LE", "GT" or "GE". */
ir_value_t *ir_build_compare(ir_builder_t *builder, const char *direction, ir_value_t *x, ir_value_t *y);
ir_value_t *ir_build_select(ir_builder_t *builder, ir_value_t *predicate, ir_value_t *on_true, ir_value_t *on_false);
/* These three return `x` itself if it has that type already. */
ir_value_t *ir_build_convert(ir_builder_t *builder, ir_value_t *x, shoal_dtype_t dtype);
ir_value_t *ir_build_reshape(ir_builder_t *builder, ir_value_t *x, int rank, const int64_t *dims);
/* To the shape `dims`. `dimensions` says where each of x's goes, and may be NULL for a scalar. */
ir_value_t *ir_build_broadcast(ir_builder_t *builder, ir_value_t *x, int rank, const int64_t *dims,
                               const int64_t *dimensions);

ir_value_t *ir_build_transpose(ir_builder_t *builder, ir_value_t *x, const int64_t *permutation);
/* `strides` may be NULL for ones. */
ir_value_t *ir_build_slice(ir_builder_t *builder, ir_value_t *x, const int64_t *starts, const int64_t *limits,
                           const int64_t *strides);
/* Each list may be NULL for zeros. */
ir_value_t *ir_build_pad(ir_builder_t *builder, ir_value_t *x, ir_value_t *padding, const int64_t *low,
                         const int64_t *high, const int64_t *interior);
ir_value_t *ir_build_concatenate(ir_builder_t *builder, ir_value_t *const *parts, size_t count, int64_t dimension);
ir_value_t *ir_build_dynamic_slice(ir_builder_t *builder, ir_value_t *x, ir_value_t *const *starts,
                                   const int64_t *sizes);
ir_value_t *ir_build_dynamic_update_slice(ir_builder_t *builder, ir_value_t *x, ir_value_t *update,
                                          ir_value_t *const *starts);

/* A region that applies `kind` to two scalars. */
ir_region_t *ir_build_binary_region(ir_builder_t *builder, ir_op_kind_t kind, shoal_dtype_t dtype);
ir_value_t *ir_build_reduce(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x, ir_value_t *initial,
                            const int64_t *dimensions, size_t count);

ir_value_t *ir_build_dot_general(ir_builder_t *builder, ir_value_t *lhs, ir_value_t *rhs,
                                 ir_dot_dimensions_t dimensions, shoal_dtype_t dtype);
ir_op_t *ir_build_return(ir_builder_t *builder, ir_value_t *const *values, size_t count);
