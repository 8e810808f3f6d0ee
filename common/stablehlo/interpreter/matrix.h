/* Dense matrices for the linear algebra kernels. Every element type is worked on as double complex. */
#pragma once

#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/interpreter/lanes.h"

typedef double complex matrix_number_t;

typedef struct {
    int64_t rows, columns;
    matrix_number_t *data; /* row-major */
    bool is_real;          /* imaginary parts are zero, and stay so beside infinities */
} matrix_t;

static inline matrix_number_t *matrix_row(const matrix_t *self, int64_t row) {
    return self->data + row * self->columns;
}
#define AT(matrix, row, column) (matrix_row(matrix, row)[column])

/* Of a [batch.., rows, columns] tensor. */
int64_t matrix_batch_count(const ir_type_t *type);
/* In the kernel's scratch memory; real if operand 0 is. */
SHOAL_MUST_USE shoal_status_t matrix_new(kernel_t *kernel, int64_t rows, int64_t columns, matrix_t *out_matrix);
/* With the last two dimensions of `type`. */
SHOAL_MUST_USE shoal_status_t matrix_like(kernel_t *kernel, const ir_type_t *type, matrix_t *out_matrix);
/* Matrix `index` of an operand or result whose matrices have as many elements as `self`. */
void matrix_load(const matrix_t *self, const kernel_t *kernel, size_t operand, int64_t index);
void matrix_store(const matrix_t *self, const kernel_t *kernel, size_t result, int64_t index);
void matrix_transpose(const matrix_t *self, bool conjugate, const matrix_t *out_matrix);
void matrix_set_identity(const matrix_t *self);
void matrix_swap_rows(const matrix_t *self, int64_t a, int64_t b);
bool matrix_is_finite(const matrix_t *self);

/* Vectors of `count` consecutive elements; `self` says whether they are real. */
void vector_add_scaled(const matrix_t *self, matrix_number_t *y, matrix_number_t scale, const matrix_number_t *x,
                       int64_t count);
void vector_divide(const matrix_t *self, matrix_number_t *x, matrix_number_t divisor, int64_t count);
/* The sum of conj(x[i]) y[i]. */
matrix_number_t vector_dot(const matrix_t *self, const matrix_number_t *x, const matrix_number_t *y, int64_t count);
double vector_norm(const matrix_number_t *x, int64_t count);
/* (x, y) = (c x - s y, s x + c y). */
void vector_rotate(matrix_number_t *x, matrix_number_t *y, double c, double s, int64_t count);

/* Finds H = I - tau v v*, with v[0] = 1, such that H* x is real and zero past its first element, as LAPACK's larfg
 * does. Leaves that element in x[0] and the rest of v after it, and returns tau. */
matrix_number_t householder_make(const matrix_t *self, matrix_number_t *x, int64_t count);
/* y = (I - tau v v*) y, taking v[0] as 1. */
void householder_apply(const matrix_t *self, const matrix_number_t *v, matrix_number_t tau, matrix_number_t *y,
                       int64_t count);
/* The rows of `columns` are the columns of a matrix. Factors it as LAPACK's geqrf does. */
SHOAL_MUST_USE shoal_status_t householder_factor(const kernel_t *kernel, const matrix_t *columns,
                                                 matrix_number_t *out_taus);
/* Multiplies the matrix whose columns are the rows of `columns` by the product of the first `count` reflectors. */
SHOAL_MUST_USE shoal_status_t householder_multiply(const kernel_t *kernel, const matrix_t *reflectors,
                                                   const matrix_number_t *taus, int64_t count, const matrix_t *columns);
