/* Types, as MLIR writes them. */
#include <inttypes.h>

#include "common/stablehlo/ir/print.h"

static void print_size(int64_t size, text_t *out) {
    if (size == IR_DYNAMIC)
        text_puts(out, "?");
    else
        text_printf(out, "%" PRId64, size);
}

static void print_quantized(shoal_dtype_t storage, const ir_quant_t *quant, text_t *out) {
    const dtype_info_t *info = dtype_info(storage);
    text_printf(out, "!quant.uniform<%c%d<%" PRId64 ":%" PRId64 ">:%s", info->class == DTYPE_SIGNED ? 'i' : 'u',
                info->bits, quant->storage_min, quant->storage_max, dtype_info(quant->expressed)->mlir_name);
    if (quant->axis >= 0)
        text_printf(out, ":%d", quant->axis);
    text_puts(out, quant->axis >= 0 ? ", {" : ", ");
    for (size_t i = 0; i < quant->count; i++) {
        text_puts(out, i ? ", " : "");
        ir_print_real(quant->scales[i], out);
        text_printf(out, ":%" PRId64, quant->zero_points[i]);
    }
    text_puts(out, quant->axis >= 0 ? "}>" : ">");
}

void ir_print_real(double value, text_t *out_text) {
    size_t start = out_text->size;
    text_printf(out_text, "%.16e", value);
    /* The host process may have set a locale with another decimal point. */
    char *point = out_text->data + start + (out_text->data[start] == '-') + 1;
    if (*point == ',')
        *point = '.';
}

void ir_print_element_type(const ir_type_t *type, text_t *out_text) {
    if (type->quant)
        print_quantized(type->dtype, type->quant, out_text);
    else
        text_puts(out_text, dtype_info(type->dtype)->mlir_name);
}

void ir_print_type(const ir_type_t *type, text_t *out_text) {
    if (type->kind == IR_TYPE_TOKEN) {
        text_puts(out_text, "!stablehlo.token");
        return;
    }
    text_puts(out_text, type->kind == IR_TYPE_TUPLE ? "tuple<" : "tensor<");
    for (size_t i = 0; i < type->member_count; i++) {
        text_puts(out_text, i ? ", " : "");
        ir_print_type(type->members[i], out_text);
    }
    for (int d = 0; d < type->rank; d++) {
        print_size(type->dims[d], out_text);
        text_puts(out_text, "x");
    }
    if (type->kind == IR_TYPE_TENSOR)
        ir_print_element_type(type, out_text);
    for (int d = 0; type->bounds && d < type->rank; d++) {
        text_puts(out_text, d ? ", " : ", #stablehlo.bounds<");
        print_size(type->bounds[d], out_text);
    }
    text_puts(out_text, type->bounds ? ">>" : ">");
}
