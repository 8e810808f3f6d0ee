#include "common/stablehlo/interpreter/matrix.h"

#include <math.h>

int64_t matrix_batch_count(const ir_type_t *type) {
    int64_t count = 1;
    for (int d = 0; d < type->rank - 2; d++)
        count *= type->dims[d];
    return count;
}

shoal_status_t matrix_new(kernel_t *kernel, int64_t rows, int64_t columns, matrix_t *out_matrix) {
    *out_matrix = (matrix_t){.rows = rows, .columns = columns, .is_real = !dtype_is_complex(in_type(kernel, 0)->dtype)};
    return kernel_scratch(kernel, rows, columns * sizeof(matrix_number_t), &out_matrix->data);
}

shoal_status_t matrix_like(kernel_t *kernel, const ir_type_t *type, matrix_t *out_matrix) {
    return matrix_new(kernel, type->dims[type->rank - 2], type->dims[type->rank - 1], out_matrix);
}

void matrix_load(const matrix_t *self, const kernel_t *kernel, size_t operand, int64_t index) {
    const ir_type_t *type = in_type(kernel, operand);
    int64_t count = self->rows * self->columns;
    eval_convert(type->dtype, in_data(kernel, operand) + index * count * item_size(type), SHOAL_C128, self->data,
                 count);
}

void matrix_store(const matrix_t *self, const kernel_t *kernel, size_t result, int64_t index) {
    const ir_type_t *type = out_type(kernel, result);
    int64_t count = self->rows * self->columns;
    eval_convert(SHOAL_C128, self->data, type->dtype, out_data(kernel, result) + index * count * item_size(type),
                 count);
}

void matrix_transpose(const matrix_t *self, bool conjugate, const matrix_t *out_matrix) {
    for (int64_t i = 0; i < self->rows; i++)
        for (int64_t j = 0; j < self->columns; j++)
            AT(out_matrix, j, i) = conjugate ? conj(AT(self, i, j)) : AT(self, i, j);
}

static void matrix_fill(const matrix_t *self, matrix_number_t value) {
    for (int64_t i = 0; i < self->rows * self->columns; i++)
        self->data[i] = value;
}

void matrix_set_identity(const matrix_t *self) {
    matrix_fill(self, 0);
    for (int64_t i = 0; i < MIN(self->rows, self->columns); i++)
        AT(self, i, i) = 1;
}

void matrix_swap_rows(const matrix_t *self, int64_t a, int64_t b) {
    for (int64_t j = 0; j < self->columns; j++) {
        matrix_number_t held = AT(self, a, j);
        AT(self, a, j) = AT(self, b, j);
        AT(self, b, j) = held;
    }
}

bool matrix_is_finite(const matrix_t *self) {
    for (int64_t i = 0; i < self->rows * self->columns; i++)
        if (!isfinite(creal(self->data[i])) || !isfinite(cimag(self->data[i])))
            return false;
    return true;
}

void vector_add_scaled(const matrix_t *self, matrix_number_t *y, matrix_number_t scale, const matrix_number_t *x,
                       int64_t count) {
    if (self->is_real)
        for (int64_t i = 0; i < count; i++)
            y[i] += creal(scale) * creal(x[i]);
    else
        for (int64_t i = 0; i < count; i++)
            y[i] += scale * x[i];
}

void vector_divide(const matrix_t *self, matrix_number_t *x, matrix_number_t divisor, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        x[i] = self->is_real ? creal(x[i]) / creal(divisor) : x[i] / divisor;
}

matrix_number_t vector_dot(const matrix_t *self, const matrix_number_t *x, const matrix_number_t *y, int64_t count) {
    matrix_number_t sum = 0;
    if (self->is_real)
        for (int64_t i = 0; i < count; i++)
            sum += creal(x[i]) * creal(y[i]);
    else
        for (int64_t i = 0; i < count; i++)
            sum += conj(x[i]) * y[i];
    return sum;
}

double vector_norm(const matrix_number_t *x, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += creal(x[i]) * creal(x[i]) + cimag(x[i]) * cimag(x[i]);
    if (sum > 0x1p-900 && sum < 0x1p900)
        return sqrt(sum);
    double norm = 0; /* the slow way, since the squares are out of range */
    for (int64_t i = 0; i < count; i++)
        norm = hypot(norm, cabs(x[i]));
    return norm;
}

void vector_rotate(matrix_number_t *x, matrix_number_t *y, double c, double s, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        matrix_number_t held = x[i];
        x[i] = c * held - s * y[i];
        y[i] = s * held + c * y[i];
    }
}

matrix_number_t householder_make(const matrix_t *self, matrix_number_t *x, int64_t count) {
    matrix_number_t head = x[0];
    double tail = vector_norm(x + 1, count - 1);
    if (tail == 0 && cimag(head) == 0)
        return 0;
    double beta = -copysign(hypot(cabs(head), tail), creal(head));
    vector_divide(self, x + 1, head - beta, count - 1);
    x[0] = beta;
    return (beta - head) / beta;
}

void householder_apply(const matrix_t *self, const matrix_number_t *v, matrix_number_t tau, matrix_number_t *y,
                       int64_t count) {
    if (tau == 0)
        return;
    matrix_number_t scale = -tau * (y[0] + vector_dot(self, v + 1, y + 1, count - 1));
    y[0] += self->is_real ? creal(scale) : scale;
    vector_add_scaled(self, y + 1, scale, v + 1, count - 1);
}

shoal_status_t householder_factor(const kernel_t *kernel, const matrix_t *columns, matrix_number_t *out_taus) {
    for (int64_t k = 0; k < MIN(columns->rows, columns->columns); k++) {
        TRY(kernel_poll(kernel->context));
        int64_t length = columns->columns - k;
        out_taus[k] = householder_make(columns, &AT(columns, k, k), length);
        for (int64_t j = k + 1; j < columns->rows; j++)
            householder_apply(columns, &AT(columns, k, k), conj(out_taus[k]), &AT(columns, j, k), length);
    }
    return NULL;
}

shoal_status_t householder_multiply(const kernel_t *kernel, const matrix_t *reflectors, const matrix_number_t *taus,
                                    int64_t count, const matrix_t *columns) {
    for (int64_t j = 0; j < columns->rows; j++) {
        TRY(kernel_poll(kernel->context));
        for (int64_t k = count - 1; k >= 0; k--)
            householder_apply(columns, &AT(reflectors, k, k), taus[k], &AT(columns, j, k), columns->columns - k);
    }
    return NULL;
}
