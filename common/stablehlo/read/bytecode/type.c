/* Types, by dialect and code. */
#include "common/stablehlo/read/bytecode/decoder.h"

static const ir_attr_t *of_values(bytecode_t *self, const ir_type_t *type) {
    return ir_reader_type_attr(self->reader, type, false);
}

static const ir_attr_t *element(bytecode_t *self, shoal_dtype_t dtype) {
    return dtype ? ir_reader_type_attr(self->reader, ir_type_tensor(self->module, dtype, 0, NULL), true) : NULL;
}

static const ir_attr_t *keyword(bytecode_t *self, const char *text) {
    return ir_attr_text(self->module, IR_ATTR_OPAQUE, text, strlen(text));
}

static const ir_attr_t *complex_of(bytecode_t *self) {
    shoal_dtype_t component = bytecode_element_type(self)->dtype;
    return element(self, component == SHOAL_F32 ? SHOAL_C64 : component == SHOAL_F64 ? SHOAL_C128 : SHOAL_DTYPE_NONE);
}

static const ir_attr_t *function(bytecode_t *self) {
    ir_type_list_t inputs = bytecode_types(self);
    return ir_reader_function_type(self->reader, inputs, bytecode_types(self));
}

static const ir_attr_t *tensor(bytecode_t *self, bool has_encoding) {
    const ir_attr_t *encoding = has_encoding ? bytecode_attr(self) : NULL;
    ir_int_list_t dims = bytecode_sizes(self);
    return of_values(self,
                     ir_reader_tensor(self->reader, bytecode_element_type(self), dims.items, dims.count, encoding));
}

static const ir_attr_t *tuple(bytecode_t *self, bool is_future) {
    return of_values(self, ir_reader_tuple(self->reader, bytecode_types(self), is_future));
}

static _Noreturn void unranked(bytecode_t *self) {
    ir_reader_fail(self->reader, SHOAL_UNIMPLEMENTED, "a tensor must have a rank");
}

/* VHLO and the quant dialect write these alike. */
static const ir_attr_t *quantized(bytecode_t *self, bool per_axis) {
    bool is_signed = bytecode_varint(self) & 1;
    shoal_dtype_t storage = bytecode_element_type(self)->dtype;
    if (dtype_is_integer(storage))
        storage = ir_integer_dtype(dtype_info(storage)->bits, !is_signed);
    ir_quant_t quant = {.expressed = bytecode_element_type(self)->dtype, .axis = -1};
    VEC(double) scales = {0};
    ir_int_list_t zero_points = {0};
    if (per_axis) {
        uint64_t axis = bytecode_varint(self);
        quant.axis = (int)MIN(axis, SHOAL_MAX_RANK);
    } else {
        IR_PUSH(self->reader, &scales, bytecode_double(self));
        IR_PUSH(self->reader, &zero_points, bytecode_signed(self));
    }
    quant.storage_min = bytecode_signed(self);
    quant.storage_max = bytecode_signed(self);
    if (per_axis) {
        for (size_t count = bytecode_count(self); scales.count < count;)
            IR_PUSH(self->reader, &scales, bytecode_double(self));
        zero_points = bytecode_int_list(self);
    }
    if (scales.count != zero_points.count)
        IR_REFUSE(self->reader, "a quantized type has %zu scales and %zu zero points", scales.count, zero_points.count);
    quant.count = scales.count;
    quant.scales = scales.items;
    quant.zero_points = zero_points.items;
    return ir_reader_type_attr(self->reader, ir_reader_quantized(self->reader, storage, &quant), true);
}

static const ir_attr_t *builtin_type(bytecode_t *self, uint64_t code) {
    static const shoal_dtype_t elements[] = {[1] = SHOAL_I64, /* index */
                                             [3] = SHOAL_BF16,        [4] = SHOAL_F16,
                                             [5] = SHOAL_F32,         [6] = SHOAL_F64,
                                             [22] = SHOAL_F8E5M2,     [23] = SHOAL_F8E4M3,
                                             [24] = SHOAL_F8E4M3FN,   [25] = SHOAL_F8E5M2FNUZ,
                                             [26] = SHOAL_F8E4M3FNUZ, [27] = SHOAL_F8E4M3B11FNUZ,
                                             [28] = SHOAL_F8E3M4,     [29] = SHOAL_F4E2M1FN,
                                             [30] = SHOAL_F6E2M3FN,   [31] = SHOAL_F6E3M2FN,
                                             [32] = SHOAL_F8E8M0FNU};
    enum { UNSIGNED = 2 };
    switch (code) {
    case 0: {
        uint64_t width_and_sign = bytecode_varint(self);
        return element(self, ir_integer_dtype(width_and_sign >> 2, (width_and_sign & 3) == UNSIGNED));
    }
    case 2: return function(self);
    case 9: return complex_of(self);
    case 12: return keyword(self, "none");
    case 13: return tensor(self, false);
    case 14: return tensor(self, true);
    case 15: return tuple(self, false);
    case 18: unranked(self);
    case 21: return keyword(self, "tf32");
    default: return code < COUNT_OF(elements) ? element(self, elements[code]) : NULL;
    }
}

static const ir_attr_t *vhlo_type(bytecode_t *self, uint64_t code) {
    static const shoal_dtype_t elements[] = {[0] = SHOAL_BOOL,
                                             [2] = SHOAL_BF16,
                                             [3] = SHOAL_F16,
                                             [4] = SHOAL_F32,
                                             [5] = SHOAL_F64,
                                             [6] = SHOAL_F8E4M3FN,
                                             [7] = SHOAL_F8E5M2,
                                             [9] = SHOAL_I64, /* index */
                                             [10] = SHOAL_I4,
                                             [11] = SHOAL_I8,
                                             [12] = SHOAL_I16,
                                             [13] = SHOAL_I32,
                                             [14] = SHOAL_I64,
                                             [15] = SHOAL_U4,
                                             [16] = SHOAL_U8,
                                             [17] = SHOAL_U16,
                                             [18] = SHOAL_U32,
                                             [19] = SHOAL_U64,
                                             [27] = SHOAL_F8E4M3FNUZ,
                                             [28] = SHOAL_F8E5M2FNUZ,
                                             [29] = SHOAL_F8E4M3B11FNUZ,
                                             [31] = SHOAL_I2,
                                             [32] = SHOAL_U2,
                                             [35] = SHOAL_F8E4M3,
                                             [36] = SHOAL_F8E3M4,
                                             [37] = SHOAL_F4E2M1FN,
                                             [38] = SHOAL_F6E2M3FN,
                                             [39] = SHOAL_F6E3M2FN,
                                             [40] = SHOAL_F8E8M0FNU};
    switch (code) {
    case 1: return complex_of(self);
    case 8: return function(self);
    case 20: return tensor(self, false);
    case 21: return tensor(self, true);
    case 22: return of_values(self, ir_type_token(self->module));
    case 23: return tuple(self, false);
    case 24: return quantized(self, false);
    case 25: unranked(self);
    case 30: return quantized(self, true);
    case 33: return keyword(self, "none");
    case 34: return keyword(self, "tf32");
    case 41: ir_reader_fail(self->reader, SHOAL_UNIMPLEMENTED, "buffers (memref) are not supported; use tensors");
    case 42: return tuple(self, true);
    default: return code < COUNT_OF(elements) ? element(self, elements[code]) : NULL;
    }
}

const ir_attr_t *bytecode_decode_type(bytecode_t *self, const char *dialect, uint64_t code) {
    if (strcmp(dialect, "vhlo") == 0)
        return vhlo_type(self, code);
    if (strcmp(dialect, "builtin") == 0)
        return builtin_type(self, code);
    if (strcmp(dialect, "stablehlo") == 0 && code <= 1)
        return code == 0 ? of_values(self, ir_type_token(self->module)) : tuple(self, true);
    if (strcmp(dialect, "quant") == 0 && (code == 4 || code == 5))
        return quantized(self, code == 5);
    return NULL;
}
