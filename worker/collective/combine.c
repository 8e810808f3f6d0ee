#include "worker/collective/combine.h"

#define VECTOR_BYTES 16
#define VECTOR_OF(type, name) typedef type name __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias))

VECTOR_OF(float, f32_v);
VECTOR_OF(double, f64_v);
VECTOR_OF(int32_t, i32_v);
VECTOR_OF(int64_t, i64_v);
VECTOR_OF(uint32_t, u32_v);
VECTOR_OF(uint64_t, u64_v);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define KERNEL(name, vector, expression) \
    static void name(const char *left, const char *right, char *out, size_t bytes) { \
        for (size_t at = 0; at < bytes; at += VECTOR_BYTES) { \
            vector a = *(const vector *)(left + at), b = *(const vector *)(right + at); \
            *(vector *)(out + at) = (vector)(expression); \
        } \
    }
#define PICK(bits, mask) (((bits)(mask) & (bits)a) | (~(bits)(mask) & (bits)b))
/* A NaN wins. Equal values merge their bits, which orders the two zeros. */
#define FLOAT_MAX(bits) (PICK(bits, (a > b) | (a != a)) & ((bits)a | ~(bits)(a == b)))
#define FLOAT_MIN(bits) (PICK(bits, (a < b) | (a != a)) | ((bits)a & (bits)(a == b)))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adds the bf16 values in the high halves, and rounds to nearest even. */
static u32_v add_high_halves(u32_v a, u32_v b) {
    f32_v sum = (f32_v)(a & 0xffff0000) + (f32_v)(b & 0xffff0000);
    u32_v bits = (u32_v)sum, is_nan = (u32_v)(sum != sum); /* NOLINT(misc-redundant-expression) */
    return (bits + (~is_nan & (0x7fff + ((bits >> 16) & 1)))) & 0xffff0000;
}

/* NOLINTBEGIN(misc-redundant-expression) */
KERNEL(add_f32, f32_v, a + b)
KERNEL(add_f64, f64_v, a + b)
KERNEL(add_32, u32_v, a + b)
KERNEL(add_64, u64_v, a + b)
KERNEL(add_bf16, u32_v, add_high_halves(a, b) | add_high_halves(a << 16, b << 16) >> 16)
KERNEL(max_f32, f32_v, FLOAT_MAX(u32_v))
KERNEL(min_f32, f32_v, FLOAT_MIN(u32_v))
KERNEL(max_f64, f64_v, FLOAT_MAX(u64_v))
KERNEL(min_f64, f64_v, FLOAT_MIN(u64_v))
KERNEL(max_i32, i32_v, PICK(u32_v, a > b))
KERNEL(min_i32, i32_v, PICK(u32_v, a < b))
KERNEL(max_u32, u32_v, PICK(u32_v, a > b))
KERNEL(min_u32, u32_v, PICK(u32_v, a < b))
KERNEL(max_i64, i64_v, PICK(u64_v, a > b))
KERNEL(min_i64, i64_v, PICK(u64_v, a < b))
/* NOLINTEND(misc-redundant-expression) */

static const struct {
    shoal_dtype_t dtype;
    void (*add)(const char *, const char *, char *, size_t), (*max)(const char *, const char *, char *, size_t),
        (*min)(const char *, const char *, char *, size_t);
} kernels[] = {
    {SHOAL_F32, add_f32, max_f32, min_f32}, {SHOAL_F64, add_f64, max_f64, min_f64},
    {SHOAL_I32, add_32, max_i32, min_i32},  {SHOAL_U32, add_32, max_u32, min_u32},
    {SHOAL_I64, add_64, max_i64, min_i64},  {SHOAL_U64, add_64, NULL, NULL},
    {SHOAL_BF16, add_bf16, NULL, NULL},     {SHOAL_C64, add_f32, NULL, NULL},
    {SHOAL_C128, add_f64, NULL, NULL},
};

/* The one op that the region applies to its two arguments, or OP_KIND_COUNT. */
static ir_op_kind_t sole_op(const ir_region_t *region) {
    const ir_op_t *op = region->last->operands[0]->op;
    if (!op || op->operand_count != 2)
        return OP_KIND_COUNT;
    const ir_value_t *x = op->operands[0], *y = op->operands[1];
    return !x->op && !y->op && x->region == region && y->region == region && x != y ? op->kind : OP_KIND_COUNT;
}

/* The interpreter finds a constant by itself; any other value from outside would differ from rank to rank. */
static bool captures_value(const ir_region_t *region, const ir_op_t *owner) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count; i++) {
            const ir_value_t *value = op->operands[i];
            const ir_region_t *home = value->op ? value->op->parent : value->region;
            while (home->owner && home->owner != owner)
                home = home->owner->parent;
            if (!home->owner && !(value->op && value->op->kind == OP_CONSTANT))
                return true;
        }
        for (size_t r = 0; r < op->region_count; r++)
            if (captures_value(op->regions[r], owner))
                return true;
    }
    return false;
}

shoal_status_t combine_init(combine_t *self, const ir_module_t *module, const ir_op_t *op) {
    const ir_region_t *region = op->regions[0];
    *self = (combine_t){module, region, region->arguments[0]->type->dtype, NULL};
    if (captures_value(region, op))
        return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "the reducer may use only its arguments and constants");
    ir_op_kind_t kind = sole_op(region);
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (kernels[i].dtype == self->dtype)
            self->kernel = kind == OP_ADD       ? kernels[i].add
                           : kind == OP_MAXIMUM ? kernels[i].max
                           : kind == OP_MINIMUM ? kernels[i].min
                                                : NULL;
    return eval_check_region(module, region);
}

shoal_status_t combine_apply(const combine_t *self, const atomic_bool *cancel, const void *left, const void *right,
                             void *out, size_t bytes) {
    if (!self->kernel) {
        eval_context_t context = {.module = self->module, .cancel = cancel};
        return bytes ? eval_combine(&context, self->region, left, right, out, bytes / shoal_dtype_size(self->dtype))
                     : NULL;
    }
    size_t tail = bytes % VECTOR_BYTES, whole = bytes - tail;
    self->kernel(left, right, out, whole);
    if (tail) {
        /* The same instructions as for the rest, so that even a NaN's payload is the same for any chunking. */
        char a[VECTOR_BYTES] = {0}, b[VECTOR_BYTES] = {0};
        memcpy(a, (const char *)left + whole, tail);
        memcpy(b, (const char *)right + whole, tail);
        self->kernel(a, b, a, VECTOR_BYTES);
        memcpy((char *)out + whole, a, tail);
    }
    return NULL;
}
