/* What rules ask of types, and how they give their results. */
#include "common/base/bounds.h"
#include "common/stablehlo/verify/rule.h"
#include "common/stablehlo/verify/verify.h"

/* Leaves room to add a few sizes without overflow. */
#define LARGEST_SIZE (INT64_C(1) << 60)

void verify_type(verifier_t *self, const ir_type_t *type) {
    for (size_t i = 0; i < type->member_count; i++)
        verify_type(self, type->members[i]);
    if (type->kind != IR_TYPE_TENSOR)
        return;
    uint64_t bytes = shoal_dtype_size(type->dtype);
    bool empty = false, huge = false;
    for (int d = 0; d < type->rank; d++) {
        int64_t bound = type->bounds ? type->bounds[d] : IR_DYNAMIC, size = MAX(type->dims[d], bound);
        REQUIRE(self, type->dims[d] == IR_DYNAMIC || bound == IR_DYNAMIC, "%s bounds a static dimension",
                TYPE_TEXT(type));
        empty |= size == 0;
        huge |= size > 0 && __builtin_mul_overflow(bytes, (uint64_t)size, &bytes);
    }
    REQUIRE(self, !huge && bytes <= (empty ? (uint64_t)LARGEST_SIZE : MAX_TENSOR_BYTES), "%s is past the limit of %s",
            TYPE_TEXT(type), label_bytes(MAX_TENSOR_BYTES).text);
    if (type->quant)
        verify_quantized_type(self, type);
}

extent_t verify_extent(const ir_type_t *type) {
    extent_t extent = {.rank = type->rank};
    for (int d = 0; d < type->rank; d++) {
        bool bounded = type->dims[d] == IR_DYNAMIC && type->bounds && type->bounds[d] != IR_DYNAMIC;
        extent.sizes[d] = bounded ? verify_flip_bound(type->bounds[d]) : type->dims[d];
    }
    return extent;
}

label_t verify_extent_label(const extent_t *extent) {
    text_t text = {0};
    text_puts(&text, "[");
    for (int d = 0; d < extent->rank; d++) {
        int64_t size = extent->sizes[d];
        text_puts(&text, d ? "," : "");
        if (size == IR_DYNAMIC)
            text_puts(&text, "?");
        else
            text_printf(&text, "%s%" PRId64, size < 0 ? "<=" : "", size < 0 ? verify_flip_bound(size) : size);
    }
    text_puts(&text, "]");
    label_t label = label_printable(text_string(&text));
    text_free(&text);
    return label;
}

void verify_append(verifier_t *self, extent_t *extent, int64_t size) {
    REQUIRE(self, extent->rank < SHOAL_MAX_RANK, "the result's rank is past the limit of %d", SHOAL_MAX_RANK);
    extent->sizes[extent->rank++] = size;
}

int64_t verify_size(verifier_t *self, __int128 size) {
    REQUIRE(self, size >= -LARGEST_SIZE && size <= LARGEST_SIZE, "a size, padding or dilation is too large");
    return (int64_t)size;
}

bool verify_sizes_fit(int64_t a, int64_t b) {
    int64_t low = MIN(a, b), high = MAX(a, b);
    return low >= 0 ? a == b : high < 0 || low == IR_DYNAMIC || high <= verify_flip_bound(low);
}

int64_t verify_better_size(int64_t a, int64_t b) {
    return a >= 0 || b == IR_DYNAMIC ? a : b;
}

static bool extents_fit(const extent_t *a, const extent_t *b) {
    for (int d = 0; a->rank == b->rank && d < a->rank; d++)
        if (!verify_sizes_fit(a->sizes[d], b->sizes[d]))
            return false;
    return a->rank == b->rank;
}

void verify_join(verifier_t *self, extent_t *extent, const ir_type_t *type, const char *what) {
    extent_t other = verify_extent(type);
    REQUIRE(self, extents_fit(extent, &other), "%s must have shape %s, not %s", what, verify_extent_label(extent).text,
            verify_extent_label(&other).text);
    for (int d = 0; d < other.rank; d++)
        extent->sizes[d] = verify_better_size(extent->sizes[d], other.sizes[d]);
}

extent_t verify_common_extent(verifier_t *self, size_t first, size_t count) {
    extent_t extent = verify_extent(operand_type(self, first));
    for (size_t i = first + 1; i < first + count; i++)
        verify_join(self, &extent, operand_type(self, i), "like the operand before it, each operand");
    return extent;
}

void verify_kind(verifier_t *self, const ir_type_t *type, unsigned kinds, const char *what) {
    static const char *const names[] = {"",      "bool",    "signed integer", "unsigned integer",
                                        "float", "complex", "quantized"};
    unsigned kind = type->quant ? KIND_QUANTIZED : 1U << dtype_info(type->dtype)->class;
    if (type->kind == IR_TYPE_TENSOR && (kinds & kind))
        return;
    text_t text = {0};
    for (size_t i = 1; i < COUNT_OF(names) && kinds != KIND_ANY; i++)
        if (kinds >> i & 1)
            text_printf(&text, "%s%s", text.size ? (kinds >> i > 1 ? ", " : " or ") : " of ", names[i]);
    text_puts(&text, text.size ? " elements" : "");
    label_t wanted = label_printable(text_string(&text));
    text_free(&text);
    verify_fail(self, "%s must be a tensor%s, not %s", what, wanted.text, TYPE_TEXT(type));
}

static bool elements_alike(const ir_type_t *a, const ir_type_t *b) {
    return a->dtype == b->dtype && !a->quant == !b->quant && (!a->quant || a->quant->expressed == b->quant->expressed);
}

static bool elements_same(const ir_type_t *a, const ir_type_t *b) {
    const ir_quant_t *x = a->quant, *y = b->quant;
    if (!elements_alike(a, b) || !x || !y)
        return elements_alike(a, b);
    return (x->axis >= 0 && y->axis >= 0) ||
           (x->axis == y->axis && x->scales[0] == y->scales[0] && x->zero_points[0] == y->zero_points[0]);
}

void verify_like_element(verifier_t *self, const ir_type_t *type, const ir_type_t *model, const char *what) {
    REQUIRE(self, elements_alike(type, model), "%s is %s, and must have the element type of %s", what, TYPE_TEXT(type),
            TYPE_TEXT(model));
}

void verify_same_element(verifier_t *self, const ir_type_t *type, const ir_type_t *model, const char *what) {
    REQUIRE(self, elements_same(type, model), "%s is %s, and must have the element type of %s", what, TYPE_TEXT(type),
            TYPE_TEXT(model));
}

void verify_dtype(verifier_t *self, const ir_type_t *type, shoal_dtype_t dtype, const char *what) {
    REQUIRE(self, type->kind != IR_TYPE_TUPLE && type->dtype == dtype && !type->quant, "%s must be %s%s, not %s", what,
            dtype == SHOAL_TOKEN ? "a " : "a tensor of ", dtype == SHOAL_TOKEN ? "token" : dtype_info(dtype)->mlir_name,
            TYPE_TEXT(type));
}

void verify_scalar(verifier_t *self, const ir_type_t *type, const char *what) {
    REQUIRE(self, type->kind == IR_TYPE_TENSOR && type->rank == 0, "%s must be a tensor of rank 0, not %s", what,
            TYPE_TEXT(type));
}

void verify_index_vector(verifier_t *self, size_t operand, int64_t count, const char *what) {
    verify_kind(self, operand_type(self, operand), KIND_INTEGER, what);
    verify_join(self, &(extent_t){1, {count}}, operand_type(self, operand), what);
}

static bool types_fit(const ir_type_t *a, const ir_type_t *b) {
    if (a == b)
        return true;
    if (a->kind != b->kind || a->member_count != b->member_count)
        return false;
    for (size_t i = 0; i < a->member_count; i++)
        if (!types_fit(a->members[i], b->members[i]))
            return false;
    extent_t x = verify_extent(a), y = verify_extent(b);
    return a->kind != IR_TYPE_TENSOR || (elements_same(a, b) && extents_fit(&x, &y));
}

void verify_same_type(verifier_t *self, const ir_type_t *type, const ir_type_t *model, const char *what, size_t index) {
    REQUIRE(self, types_fit(type, model), "%s %zu must be %s, not %s", what, index, TYPE_TEXT(model), TYPE_TEXT(type));
}

void verify_count(verifier_t *self, size_t count, size_t expected, const char *what) {
    REQUIRE(self, count == expected, "the number of %s must be %zu, not %zu", what, expected, count);
}

static const ir_type_t *narrow(ir_module_t *module, const ir_type_t *type, const extent_t *known) {
    if (type->kind != IR_TYPE_TENSOR || ir_type_is_static(type))
        return type;
    extent_t own = verify_extent(type);
    int64_t dims[SHOAL_MAX_RANK], bounds[SHOAL_MAX_RANK];
    for (int d = 0; d < type->rank; d++) {
        int64_t size = own.sizes[d] == IR_DYNAMIC ? known->sizes[d] : own.sizes[d];
        dims[d] = MAX(size, IR_DYNAMIC);
        bounds[d] = size < IR_DYNAMIC ? verify_flip_bound(size) : IR_DYNAMIC;
    }
    ir_type_t narrowed = *type;
    narrowed.dims = dims;
    narrowed.bounds = bounds;
    return ir_type_intern(module, &narrowed);
}

const ir_type_t *ir_type_narrow(ir_module_t *module, const ir_type_t *type, const ir_type_t *known) {
    extent_t extent = verify_extent(known);
    return narrow(module, type, &extent);
}

static void narrow_result(verifier_t *self, size_t index, const extent_t *extent) {
    if (!self->narrowed)
        return;
    self->op->results[index]->type = narrow(self->narrowed, result_type(self, index), extent);
    verify_type(self, result_type(self, index));
}

void verify_result_extent(verifier_t *self, size_t index, const extent_t *extent) {
    extent_t declared = verify_extent(result_type(self, index));
    REQUIRE(self, extents_fit(extent, &declared), "result %zu must have shape %s, not %s", index,
            verify_extent_label(extent).text, verify_extent_label(&declared).text);
    narrow_result(self, index, extent);
}

void verify_result(verifier_t *self, size_t index, const extent_t *extent, const ir_type_t *model) {
    verify_same_element(self, result_type(self, index), model, "the result");
    verify_result_extent(self, index, extent);
}

void verify_result_type(verifier_t *self, size_t index, const ir_type_t *type) {
    verify_same_type(self, result_type(self, index), type, "result", index);
    extent_t extent = verify_extent(type);
    narrow_result(self, index, &extent);
}
