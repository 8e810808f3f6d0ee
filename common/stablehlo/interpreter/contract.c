/* dot_general and convolution. Products are summed in index order, in a type that holds both operands and the result
 * and has at least single precision. A long sum of floats is compensated. */
#include <inttypes.h>

#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/interpreter/sum.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/tensor/element.h"

enum { LONGEST_PLAIN_SUM = 128 };

/* out[j] += a[k] * b[k * stride + j], for k below `depth` and j below `width`. */
typedef void accumulate_t(void *out, const void *a, const void *b, int64_t depth, int64_t width, int64_t stride);

/* The fixed inner count lets the compiler use vector instructions. */
#define DEFINE_REAL(name, type) /* NOLINTBEGIN(bugprone-macro-parentheses) */ \
    static void name(void *restrict out, const void *a, const void *restrict b, int64_t depth, int64_t width, \
                     int64_t stride) { \
        type *sums = out; \
        for (int64_t k = 0; k < depth; k++) { \
            const type scale = ((const type *)a)[k], *row = (const type *)b + k * stride; \
            int64_t j = 0; \
            for (; j + 8 <= width; j += 8) \
                _Pragma("GCC unroll 8") for (int lane = 0; lane < 8; lane++) sums[j + lane] += scale * row[j + lane]; \
            for (; j < width; j++) \
                sums[j] += scale * row[j]; \
        } \
    }

#define DEFINE_COMPLEX(name, type) \
    static void name(void *restrict out, const void *restrict a, const void *restrict b, int64_t depth, int64_t width, \
                     int64_t stride) { \
        type *sums = out; \
        for (int64_t k = 0; k < depth; k++) { \
            const type *scale = (const type *)a + 2 * k, *row = (const type *)b + 2 * k * stride; \
            for (int64_t j = 0; j < 2 * width; j += 2) { \
                sums[j] += scale[0] * row[j] - scale[1] * row[j + 1]; \
                sums[j + 1] += scale[0] * row[j + 1] + scale[1] * row[j]; \
            } \
        } \
    } /* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_REAL(accumulate_integers, uint64_t)
DEFINE_REAL(accumulate_f32, float)
DEFINE_REAL(accumulate_f64, double)
DEFINE_COMPLEX(accumulate_c64, float)
DEFINE_COMPLEX(accumulate_c128, double)

typedef struct {
    shoal_dtype_t dtype;
    int64_t size;
    accumulate_t *accumulate;
    const char *lhs, *rhs;
    char *sums; /* as many as the result has elements */
    /* For the row of `width` sums at hand: where they are carried, or NULL, and the terms since they last were. */
    char *totals;
    int64_t width, pending;
} contraction_t;

static contraction_t choose_type(const kernel_t *kernel) {
    const shoal_dtype_t dtypes[] = {in_type(kernel, 0)->dtype, in_type(kernel, 1)->dtype, out_type(kernel, 0)->dtype};
    bool is_float = false, is_complex = false, is_double = false;
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        is_float |= dtype_is_float(dtypes[i]);
        is_complex |= dtype_is_complex(dtypes[i]);
        is_double |= dtypes[i] == SHOAL_F64 || dtypes[i] == SHOAL_C128;
    }
    if (is_complex)
        return (contraction_t){.dtype = is_double ? SHOAL_C128 : SHOAL_C64,
                               .accumulate = is_double ? accumulate_c128 : accumulate_c64};
    if (is_float)
        return (contraction_t){.dtype = is_double ? SHOAL_F64 : SHOAL_F32,
                               .accumulate = is_double ? accumulate_f64 : accumulate_f32};
    return (contraction_t){.dtype = SHOAL_I64, .accumulate = accumulate_integers};
}

static shoal_status_t begin(kernel_t *kernel, const dim_list_t *lhs_order, const dim_list_t *rhs_order, int64_t width,
                            int64_t terms, contraction_t *self) {
    *self = choose_type(kernel);
    self->width = width;
    self->size = (int64_t)shoal_dtype_size(self->dtype);
    int64_t count = ir_type_elements(out_type(kernel, 0));
    TRY(kernel_operand_as(kernel, 0, self->dtype, lhs_order, &self->lhs));
    TRY(kernel_operand_as(kernel, 1, self->dtype, rhs_order, &self->rhs));
    TRY(kernel_scratch(kernel, count, self->size, &self->sums));
    memset(self->sums, 0, count * self->size);
    if (self->dtype == SHOAL_I64 || terms <= LONGEST_PLAIN_SUM)
        return NULL;
    TRY(kernel_scratch(kernel, width, self->size, &self->totals));
    sum_clear(self->dtype, self->totals, width);
    return NULL;
}

/* How many of the terms that are left go into a row before its next carry. */
static int64_t next_terms(const contraction_t *self, int64_t left) {
    return self->totals ? MIN(left, SUM_CHAIN - self->pending) : left;
}

static void note_terms(contraction_t *self, char *row, int64_t terms) {
    if (!self->totals || (self->pending += terms) < SUM_CHAIN)
        return;
    sum_carry(self->dtype, self->totals, row, self->width);
    self->pending = 0;
}

static void end_row(contraction_t *self, char *row) {
    if (!self->totals)
        return;
    sum_finish(self->dtype, self->totals, row, self->width);
    sum_clear(self->dtype, self->totals, self->width);
    self->pending = 0;
}

/* Appends the operand's dimensions that are neither batch nor contracting ones, and returns their size. */
static int64_t append_free(dim_list_t *order, const ir_type_t *type, ir_ints_t batch, ir_ints_t contracting) {
    int before = order->count;
    axes_append_others(order, type->rank, batch, contracting);
    return axes_size(type, (ir_ints_t){order->items + before, order->count - before});
}

/* [batch, rows, depth] x [batch, depth, width] -> [batch, rows, width] */
shoal_status_t kernel_dot(kernel_t *kernel) {
    ir_dot_dimensions_t dot = ir_dot_dimensions(kernel->op);
    ir_ints_t lhs_batch = dot.batching[IR_LHS], lhs_contracting = dot.contracting[IR_LHS];
    ir_ints_t rhs_batch = dot.batching[IR_RHS], rhs_contracting = dot.contracting[IR_RHS];
    dim_list_t lhs_order = {0}, rhs_order = {0};
    axes_append(&lhs_order, lhs_batch);
    int64_t rows = append_free(&lhs_order, in_type(kernel, 0), lhs_batch, lhs_contracting);
    axes_append(&lhs_order, lhs_contracting);
    axes_append(&rhs_order, rhs_batch);
    axes_append(&rhs_order, rhs_contracting);
    int64_t width = append_free(&rhs_order, in_type(kernel, 1), rhs_batch, rhs_contracting);
    int64_t batch = axes_size(in_type(kernel, 0), lhs_batch), depth = axes_size(in_type(kernel, 0), lhs_contracting);

    contraction_t self;
    TRY(begin(kernel, &lhs_order, &rhs_order, width, depth, &self));
    for (int64_t row = 0; row < batch * rows; row++) {
        TRY(kernel_poll(kernel->context));
        char *sums = self.sums + row * width * self.size;
        for (int64_t k = 0, terms; k < depth; k += terms) {
            terms = next_terms(&self, depth - k);
            self.accumulate(sums, self.lhs + (row * depth + k) * self.size,
                            self.rhs + (row / rows * depth + k) * width * self.size, terms, width, width);
            note_terms(&self, sums, terms);
        }
        end_row(&self, sums);
    }
    eval_convert(self.dtype, self.sums, out_type(kernel, 0)->dtype, out_data(kernel, 0), batch * rows * width);
    return NULL;
}

typedef struct {
    int64_t input_size, low, stride, input_dilation, window_dilation;
    bool reversed;
} spatial_t;

/* lhs [batch, input.., features] x rhs [window.., depth, outputs] -> [result batch, position.., outputs] */
typedef struct {
    contraction_t arrays;
    spatial_t spatial[SHOAL_MAX_RANK];
    walk_t positions, window;
    int64_t input_points, result_batch, features, depth, outputs, feature_groups, batch_groups;
} eval_convolution_t;

/* Appends the spatial dimensions, and then the features. */
static void append_layout(dim_list_t *order, ir_ints_t spatial, int64_t feature) {
    axes_append(order, spatial);
    order->items[order->count++] = feature;
}

/* Item `index` of a dynamic_conv's [spatial, 2] padding. */
static int64_t dynamic_padding(const kernel_t *kernel, int index) {
    return kernel_index(in_type(kernel, 2)->dtype, in_data(kernel, 2), index);
}

static shoal_status_t add_spatial(const kernel_t *kernel, eval_convolution_t *self, int64_t input_size,
                                  int64_t window_size, int64_t result_size) {
    int d = self->window.rank;
    ir_window_t window = ir_window(kernel->op, d);
    spatial_t *spatial = &self->spatial[d];
    *spatial = (spatial_t){.input_size = input_size,
                           .low = kernel->op->kind == OP_DYNAMIC_CONV ? dynamic_padding(kernel, 2 * d) : window.low,
                           .stride = window.stride,
                           .input_dilation = window.base_dilation,
                           .window_dilation = window.window_dilation,
                           .reversed = window.is_reversed};
    walk_add(&self->positions, result_size, 0, 0, 0);
    walk_add(&self->window, window_size, 0, 0, 0);
    self->input_points *= input_size;
    if (kernel->op->kind != OP_DYNAMIC_CONV)
        return NULL;
    __int128 dilated = input_size ? (__int128)(input_size - 1) * spatial->input_dilation + 1 : 0;
    __int128 reach = window_size ? (__int128)(window_size - 1) * spatial->window_dilation + 1 : 0;
    __int128 slack = dilated + spatial->low + dynamic_padding(kernel, 2 * d + 1) - reach;
    if (slack >= 0 && slack / spatial->stride + 1 == result_size)
        return NULL;
    return kernel_error(kernel, "the padding of spatial dimension %d does not give a size of %" PRId64, d, result_size);
}

/* The input point under the current window element at the current position; -1 for padding or a hole. */
static int64_t input_point(const eval_convolution_t *self) {
    int64_t point = 0;
    for (int d = 0; d < self->window.rank; d++) {
        const spatial_t *spatial = &self->spatial[d];
        int64_t k = spatial->reversed ? self->window.dims[d] - 1 - self->window.index[d] : self->window.index[d];
        int64_t at = self->positions.index[d] * spatial->stride + k * spatial->window_dilation;
        if (__builtin_sub_overflow(at, spatial->low, &at) || at < 0)
            return -1;
        if (spatial->input_dilation > 1)
            at = at % spatial->input_dilation ? INT64_MAX : at / spatial->input_dilation;
        if (at >= spatial->input_size)
            return -1;
        point = point * spatial->input_size + at;
    }
    return point;
}

static void convolve_position(eval_convolution_t *self, int64_t image, char *sums) {
    contraction_t *arrays = &self->arrays;
    int64_t groups = self->feature_groups * self->batch_groups, width = self->outputs / groups, size = arrays->size;
    /* From one group's input to the next's: along the features, or along the batch. */
    int64_t group_step =
        self->batch_groups > 1 ? self->result_batch * self->input_points * self->features : self->depth;
    const char *weights = arrays->rhs;
    WALK_EACH (&self->window) {
        int64_t point = input_point(self), first = (image * self->input_points + point) * self->features;
        for (int64_t k = 0, terms; k < self->depth && point >= 0; k += terms) {
            terms = next_terms(arrays, self->depth - k);
            for (int64_t g = 0; g < groups; g++)
                arrays->accumulate(sums + g * width * size, arrays->lhs + (first + g * group_step + k) * size,
                                   weights + (k * self->outputs + g * width) * size, terms, width, self->outputs);
            note_terms(arrays, sums, terms);
        }
        weights += self->depth * self->outputs * size;
    }
    end_row(arrays, sums);
}

static shoal_status_t store_result(kernel_t *kernel, const contraction_t *arrays, const dim_list_t *order) {
    const ir_type_t *result = out_type(kernel, 0);
    int64_t count = ir_type_elements(result), dims[SHOAL_MAX_RANK];
    dim_list_t back = {.count = order->count};
    for (int d = 0; d < order->count; d++) {
        dims[d] = result->dims[order->items[d]];
        back.items[order->items[d]] = d;
    }
    char *converted;
    TRY(kernel_scratch(kernel, count, item_size(result), &converted));
    eval_convert(arrays->dtype, arrays->sums, result->dtype, converted, count);
    walk_transpose(&back, dims, item_size(result), out_data(kernel, 0), converted);
    return NULL;
}

shoal_status_t kernel_convolution(kernel_t *kernel) {
    ir_convolution_t conv = ir_convolution(kernel->op);
    dim_list_t lhs = {.count = 1, .items = {conv.input_batch}}, rhs = {0},
               out = {.count = 1, .items = {conv.output_batch}};
    append_layout(&lhs, conv.input_spatial, conv.input_feature);
    append_layout(&rhs, conv.kernel_spatial, conv.kernel_input_feature);
    rhs.items[rhs.count++] = conv.kernel_output_feature;
    append_layout(&out, conv.output_spatial, conv.output_feature);
    const int64_t *lhs_dims = in_type(kernel, 0)->dims, *rhs_dims = in_type(kernel, 1)->dims;
    const int64_t *out_dims = out_type(kernel, 0)->dims;
    int last = lhs.count - 1;
    eval_convolution_t self = {.input_points = 1,
                               .result_batch = out_dims[out.items[0]],
                               .features = lhs_dims[lhs.items[last]],
                               .depth = rhs_dims[rhs.items[last - 1]],
                               .outputs = rhs_dims[rhs.items[last]],
                               .feature_groups = conv.feature_groups,
                               .batch_groups = conv.batch_groups};
    for (int d = 1; d < last; d++)
        TRY(add_spatial(kernel, &self, lhs_dims[lhs.items[d]], rhs_dims[rhs.items[d - 1]], out_dims[out.items[d]]));
    TRY(begin(kernel, &lhs, &rhs, self.outputs, walk_count(&self.window) * self.depth, &self.arrays));
    char *sums = self.arrays.sums;
    for (int64_t image = 0; image < self.result_batch; image++) {
        WALK_EACH (&self.positions) {
            TRY(kernel_poll(kernel->context));
            convolve_position(&self, image, sums);
            sums += self.outputs * self.arrays.size;
        }
    }
    return store_result(kernel, &self.arrays, &out);
}
