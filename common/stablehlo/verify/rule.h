/* What the rules of the verifier are written with. A broken constraint leaves the rule by longjmp, so a rule
 * allocates nothing, and may rely on every constraint before the one that it checks. */
#pragma once

#include <inttypes.h>
#include <setjmp.h>

#include "common/stablehlo/ir/ir.h"

/* Sets of element types. */
enum {
    KIND_BOOL = 1 << DTYPE_BOOL,
    KIND_SIGNED = 1 << DTYPE_SIGNED,
    KIND_UNSIGNED = 1 << DTYPE_UNSIGNED,
    KIND_FLOAT = 1 << DTYPE_FLOAT,
    KIND_COMPLEX = 1 << DTYPE_COMPLEX,
    KIND_QUANTIZED = KIND_COMPLEX << 1,
    KIND_INTEGER = KIND_SIGNED | KIND_UNSIGNED,
    KIND_ANY = KIND_BOOL | KIND_INTEGER | KIND_FLOAT | KIND_COMPLEX | KIND_QUANTIZED,
};

typedef struct {
    const ir_module_t *module;
    const ir_op_t *op;
    ir_module_t *narrowed; /* the same module if results are to be narrowed, else NULL */
    shoal_status_t status;
    jmp_buf escape;
} verifier_t;

typedef void verify_rule_t(verifier_t *self);

/* A size is known (0 or more), IR_DYNAMIC, or below that for a dynamic size with a bound. */
typedef struct {
    int rank;
    int64_t sizes[SHOAL_MAX_RANK];
} extent_t;

/* A set of dimensions, a bit each. */
typedef uint32_t dim_set_t;

_Noreturn void verify_fail(verifier_t *self, const char *format, ...) PRINTF_LIKE(2);
#define REQUIRE(self, condition, ...) ((condition) ? (void)0 : verify_fail(self, __VA_ARGS__))
#define TYPE_TEXT(type) (ir_type_label(type).text)

static inline const ir_type_t *operand_type(const verifier_t *self, size_t index) {
    return self->op->operands[index]->type;
}
static inline const ir_type_t *result_type(const verifier_t *self, size_t index) {
    return self->op->results[index]->type;
}
/* From a bound to the size that stands for it, and back. */
static inline int64_t verify_flip_bound(int64_t value) {
    return IR_DYNAMIC - 1 - value;
}
static inline bool has_axis(dim_set_t axes, int64_t dimension) {
    return axes >> dimension & 1;
}

/* Types. `what` names a value in messages. */
void verify_type(verifier_t *self, const ir_type_t *type);
void verify_quantized_type(verifier_t *self, const ir_type_t *type);
/* For an op on tensors, some of them quantized. */
void verify_quantized_op(verifier_t *self);
extent_t verify_extent(const ir_type_t *type);
label_t verify_extent_label(const extent_t *extent);
void verify_append(verifier_t *self, extent_t *extent, int64_t size);
/* `size`, if it is not too large to compute with. */
int64_t verify_size(verifier_t *self, __int128 size);
bool verify_sizes_fit(int64_t a, int64_t b);
/* Whichever says more, of two sizes that fit. */
int64_t verify_better_size(int64_t a, int64_t b);
/* Requires the type to have that shape, and adds what it knows. */
void verify_join(verifier_t *self, extent_t *extent, const ir_type_t *type, const char *what);
/* The one shape of `count` operands. */
extent_t verify_common_extent(verifier_t *self, size_t first, size_t count);
void verify_kind(verifier_t *self, const ir_type_t *type, unsigned kinds, const char *what);
/* Quantized types may differ in their scales and zero points; for verify_same_element, only per-axis ones may. */
void verify_like_element(verifier_t *self, const ir_type_t *type, const ir_type_t *model, const char *what);
void verify_same_element(verifier_t *self, const ir_type_t *type, const ir_type_t *model, const char *what);
void verify_dtype(verifier_t *self, const ir_type_t *type, shoal_dtype_t dtype, const char *what);
void verify_scalar(verifier_t *self, const ir_type_t *type, const char *what);
/* A list of `count` integers, as a tensor. */
void verify_index_vector(verifier_t *self, size_t operand, int64_t count, const char *what);
/* Of any kind: equal, but for dynamic sizes. */
void verify_same_type(verifier_t *self, const ir_type_t *type, const ir_type_t *model, const char *what, size_t index);
void verify_count(verifier_t *self, size_t count, size_t expected, const char *what);

/* These require a result to be as inferred, and narrow it. */
void verify_result_extent(verifier_t *self, size_t index, const extent_t *extent);
/* With the element type of `model`. */
void verify_result(verifier_t *self, size_t index, const extent_t *extent, const ir_type_t *model);
void verify_result_type(verifier_t *self, size_t index, const ir_type_t *type);

/* Attributes, or fields of one. An attribute of another kind is refused. */
const ir_attr_t *verify_optional(verifier_t *self, ir_dict_t dict, const char *name, ir_attr_kind_t kind);
const ir_attr_t *verify_required(verifier_t *self, const char *name, ir_attr_kind_t kind);
int64_t verify_int(verifier_t *self, const char *name);
int64_t verify_int_or(verifier_t *self, ir_dict_t dict, const char *name, int64_t fallback);
bool verify_flag(verifier_t *self, const char *name);
/* An absent list is empty. */
ir_ints_t verify_list(verifier_t *self, ir_dict_t dict, const char *name);
ir_ints_t verify_list_of(verifier_t *self, const char *name, size_t count);
/* Which of the space-separated `choices` it is; `fallback` if absent, unless that is negative. */
int verify_choice(verifier_t *self, const char *name, const char *choices, int fallback);
bool verify_is_choice(const ir_attr_t *attr, const char *choices);
int verify_axis(verifier_t *self, int64_t dimension, int rank, const char *name);
/* Distinct dimensions below `rank`, none of them in `taken`. Returns them with `taken`. */
dim_set_t verify_axes(verifier_t *self, ir_ints_t dimensions, int rank, dim_set_t taken, const char *name);

/* Regions. */
void verify_region_counts(verifier_t *self, const ir_region_t *region, size_t arguments, size_t results,
                          const char *name);
/* From two scalars for each input to one, which the inputs can be promoted to. */
void verify_reducer(verifier_t *self, const ir_region_t *region, ir_value_t *const *inputs, size_t count);

/* One dimension of a sliding window. */
typedef struct {
    int64_t size, stride, base_dilation, window_dilation, padding;
} window_dim_t;

/* Reads all but the sizes. A name may be NULL, and an absent attribute has its default. */
void verify_windows(verifier_t *self, size_t count, const char *base_dilations, const char *window_dilations,
                    window_dim_t *out_windows);
int64_t verify_window_count(verifier_t *self, const window_dim_t *window, int64_t size);

/* The rules, by file. */
verify_rule_t verify_rule_elementwise, verify_rule_part, verify_rule_predicate, verify_rule_convert,
    verify_rule_complex, verify_rule_compare, verify_rule_select, verify_rule_clamp, verify_rule_reduce_precision,
    verify_rule_quantize, verify_rule_dequantize, verify_rule_bitcast, verify_rule_constant, verify_rule_constant_like,
    verify_rule_broadcasting;
verify_rule_t verify_rule_iota, verify_rule_broadcast, verify_rule_broadcast_in_dim, verify_rule_concatenate,
    verify_rule_dynamic_slice, verify_rule_dynamic_update_slice, verify_rule_pad, verify_rule_reshape,
    verify_rule_reverse, verify_rule_slice, verify_rule_transpose, verify_rule_dynamic_window,
    verify_rule_dimension_size;
verify_rule_t verify_rule_gather, verify_rule_scatter, verify_rule_index_select;
verify_rule_t verify_rule_dot_general, verify_rule_dot, verify_rule_ragged_dot, verify_rule_einsum,
    verify_rule_convolution;
verify_rule_t verify_rule_cholesky, verify_rule_triangular_solve, verify_rule_fft, verify_rule_batch_norm,
    verify_rule_rng, verify_rule_rng_bits, verify_rule_top_k;
verify_rule_t verify_rule_map, verify_rule_reduce, verify_rule_reduce_window, verify_rule_select_and_scatter,
    verify_rule_sort;
verify_rule_t verify_rule_branches, verify_rule_while, verify_rule_forward, verify_rule_tuple,
    verify_rule_tuple_element, verify_rule_tokens, verify_rule_call, verify_rule_custom_call, verify_rule_computation,
    verify_rule_annotation, verify_rule_check, verify_rule_run_parallel;
verify_rule_t verify_rule_collective, verify_rule_permute, verify_rule_id, verify_rule_send, verify_rule_receive;
