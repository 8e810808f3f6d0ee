#include "common/stablehlo/interpreter/reducer.h"

reducer_t reducer_make(kernel_t *kernel, size_t region) {
    reducer_t self = {kernel, region, .plain = OP_KIND_COUNT};
    const ir_region_t *body = kernel->op->regions[region];
    const ir_op_t *op = body->last->operands[0]->op;
    shoal_dtype_t dtype = out_type(kernel, 0)->dtype;
    if (body->argument_count != 2 || op != body->first || op->next != body->last ||
        (op->kind != OP_ADD && op->kind != OP_MULTIPLY) || !(dtype_is_float(dtype) || dtype_is_complex(dtype)))
        return self;
    bool swaps = op->operands[0] == body->arguments[1];
    if (op->operands[0] == body->arguments[swaps] && op->operands[1] == body->arguments[!swaps])
        self.plain = op->kind;
    return self;
}

void reducer_widen(reducer_t *self, shoal_dtype_t component) {
    shoal_dtype_t dtype = reducer_dtype(self, 0);
    shoal_dtype_t wide = !dtype_is_complex(dtype) ? component : component == SHOAL_F64 ? SHOAL_C128 : SHOAL_C64;
    size_t size = shoal_dtype_size(wide);
    if (self->plain == OP_KIND_COUNT || size <= shoal_dtype_size(dtype))
        return;
    self->is_widened = true;
    self->widened = (elementwise_t){.kind = self->plain,
                                    .operand_count = 2,
                                    .dtype = wide,
                                    .result_dtype = wide,
                                    .class = dtype_info(wide)->class,
                                    .bits = dtype_info(wide)->bits,
                                    .sizes = {size, size},
                                    .result_size = size};
}

void reducer_widen_for(reducer_t *self, int64_t terms) {
    if (terms > SUM_SHORT)
        reducer_widen(self, SHOAL_F64);
}

bool reducer_needs_long_double(const reducer_t *self, int64_t terms) {
    shoal_dtype_t dtype = out_type(self->kernel, 0)->dtype;
    return terms > SUM_SHORT && self->plain == OP_MULTIPLY && (dtype == SHOAL_F64 || dtype == SHOAL_C128);
}

shoal_dtype_t reducer_dtype(const reducer_t *self, size_t index) {
    return self->is_widened ? self->widened.dtype : out_type(self->kernel, index)->dtype;
}

shoal_status_t reducer_apply(const reducer_t *self, const void *const *arguments, void *const *results, size_t count) {
    if (!self->is_widened)
        return scalar_function_apply(kernel_function(self->kernel, self->region), arguments, results, count);
    if (self->plain == OP_ADD && self->widened.result_size >= sizeof(double)) { /* f64 and c128 need no lanes */
        const double *left = arguments[0], *right = arguments[1];
        for (size_t i = 0, end = count * self->widened.result_size / sizeof(double); i < end; i++)
            ((double *)results[0])[i] = left[i] + right[i];
    } else {
        elementwise_apply(&self->widened, arguments, results[0], count);
    }
    return kernel_poll(self->kernel->context);
}

shoal_status_t reducer_totals(const reducer_t *self, size_t index, char **out_totals) {
    *out_totals = out_data(self->kernel, index);
    if (!self->is_widened)
        return NULL;
    return kernel_scratch(self->kernel, ir_type_elements(out_type(self->kernel, index)), self->widened.result_size,
                          out_totals);
}

void reducer_store(const reducer_t *self, size_t index, const char *totals) {
    const ir_type_t *type = out_type(self->kernel, index);
    if (self->is_widened)
        eval_convert(self->widened.dtype, totals, type->dtype, out_data(self->kernel, index), ir_type_elements(type));
}
