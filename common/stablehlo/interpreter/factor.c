/* Direct methods on batches of matrices: Cholesky, triangular solve, LU and QR. */
#include <math.h>

#include "common/stablehlo/interpreter/matrix.h"

/* a = l l*, from and into the lower triangle. If a is not positive definite, the triangle is NaN. */
static shoal_status_t factor_lower(const kernel_t *kernel, const matrix_t *a) {
    bool definite = true;
    for (int64_t i = 0; i < a->rows && definite; i++) {
        TRY(kernel_poll(kernel->context));
        matrix_number_t *row = matrix_row(a, i);
        for (int64_t j = 0; j < i; j++)
            row[j] = (row[j] - vector_dot(a, matrix_row(a, j), row, j)) / creal(AT(a, j, j));
        double square = creal(row[i] - vector_dot(a, row, row, i));
        definite = square > 0;
        row[i] = sqrt(square);
    }
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t j = definite ? i + 1 : 0; j < a->rows; j++)
            AT(a, i, j) = j > i ? 0 : CMPLX(NAN, NAN);
    return NULL;
}

shoal_status_t kernel_cholesky(kernel_t *kernel) {
    bool lower = ir_dict_int(kernel->op->attrs, "lower", false);
    matrix_t a, turned;
    TRY(matrix_like(kernel, in_type(kernel, 0), &a));
    TRY(matrix_like(kernel, in_type(kernel, 0), &turned));
    for (int64_t index = 0; index < matrix_batch_count(in_type(kernel, 0)); index++) {
        matrix_load(&a, kernel, 0, index);
        if (!lower)
            matrix_transpose(&a, false, &turned);
        TRY(factor_lower(kernel, lower ? &a : &turned));
        if (!lower)
            matrix_transpose(&turned, false, &a);
        matrix_store(&a, kernel, 0, index);
    }
    return NULL;
}

/* How the matrix of a left-side solve is read from the operand. */
typedef struct {
    bool lower, transposed, conjugated, unit_diagonal;
} triangle_t;

/* b [n, width] becomes x, where a x = b. */
static shoal_status_t substitute(const kernel_t *kernel, const matrix_t *a, triangle_t form, const matrix_t *b) {
    for (int64_t solved = 0; solved < b->rows; solved++) {
        TRY(kernel_poll(kernel->context));
        int64_t i = form.lower ? solved : b->rows - 1 - solved;
        for (int64_t known = 0; known <= solved; known++) {
            int64_t k = form.lower ? known : b->rows - 1 - known;
            matrix_number_t entry = form.transposed ? AT(a, k, i) : AT(a, i, k);
            entry = form.conjugated ? conj(entry) : entry;
            if (k != i)
                vector_add_scaled(b, matrix_row(b, i), -entry, matrix_row(b, k), b->columns);
            else if (!form.unit_diagonal)
                vector_divide(b, matrix_row(b, i), entry, b->columns);
        }
    }
    return NULL;
}

/* x a = b is solved as its transpose. */
shoal_status_t kernel_triangular_solve(kernel_t *kernel) {
    ir_dict_t attrs = kernel->op->attrs;
    const char *transpose = ir_dict_text(attrs, "transpose_a", "NO_TRANSPOSE");
    bool left = ir_dict_int(attrs, "left_side", false);
    triangle_t form = {.transposed = (strcmp(transpose, "NO_TRANSPOSE") != 0) == left,
                       .conjugated = strcmp(transpose, "ADJOINT") == 0,
                       .unit_diagonal = ir_dict_int(attrs, "unit_diagonal", false)};
    form.lower = (ir_dict_int(attrs, "lower", false) != 0) != form.transposed;
    matrix_t a, b, turned;
    TRY(matrix_like(kernel, in_type(kernel, 0), &a));
    TRY(matrix_like(kernel, in_type(kernel, 1), &b));
    TRY(matrix_new(kernel, b.columns, left ? 0 : b.rows, &turned));
    for (int64_t index = 0; index < matrix_batch_count(in_type(kernel, 1)); index++) {
        matrix_load(&a, kernel, 0, index);
        matrix_load(&b, kernel, 1, index);
        if (!left)
            matrix_transpose(&b, false, &turned);
        TRY(substitute(kernel, &a, form, left ? &b : &turned));
        if (!left)
            matrix_transpose(&turned, false, &b);
        matrix_store(&b, kernel, 0, index);
    }
    return NULL;
}

/* The measure by which LAPACK picks a pivot. */
static double pivot_size(matrix_number_t x) {
    return fabs(creal(x)) + fabs(cimag(x));
}

static shoal_status_t factor_lu(const kernel_t *kernel, const matrix_t *a, int32_t *pivots, int32_t *permutation) {
    for (int64_t i = 0; i < a->rows; i++)
        permutation[i] = (int32_t)i;
    for (int64_t k = 0; k < MIN(a->rows, a->columns); k++) {
        TRY(kernel_poll(kernel->context));
        int64_t pivot = k;
        for (int64_t i = k + 1; i < a->rows; i++)
            pivot = pivot_size(AT(a, i, k)) > pivot_size(AT(a, pivot, k)) ? i : pivot;
        pivots[k] = (int32_t)pivot;
        int32_t held = permutation[k];
        permutation[k] = permutation[pivot];
        permutation[pivot] = held;
        matrix_swap_rows(a, k, pivot);
        for (int64_t i = k + 1; i < a->rows && AT(a, k, k) != 0; i++) {
            vector_divide(a, &AT(a, i, k), AT(a, k, k), 1);
            vector_add_scaled(a, &AT(a, i, k + 1), -AT(a, i, k), &AT(a, k, k + 1), a->columns - k - 1);
        }
    }
    return NULL;
}

shoal_status_t kernel_lu(kernel_t *kernel) {
    matrix_t a;
    TRY(matrix_like(kernel, in_type(kernel, 0), &a));
    int32_t *pivots = kernel->results[1]->data, *permutations = kernel->results[2]->data;
    for (int64_t index = 0; index < matrix_batch_count(in_type(kernel, 0)); index++) {
        matrix_load(&a, kernel, 0, index);
        TRY(factor_lu(kernel, &a, pivots + index * MIN(a.rows, a.columns), permutations + index * a.rows));
        matrix_store(&a, kernel, 0, index);
    }
    return NULL;
}

shoal_status_t kernel_qr(kernel_t *kernel) {
    matrix_t a, columns, taus;
    TRY(matrix_like(kernel, in_type(kernel, 0), &a));
    TRY(matrix_new(kernel, a.columns, a.rows, &columns));
    TRY(matrix_new(kernel, 1, MIN(a.rows, a.columns), &taus));
    for (int64_t index = 0; index < matrix_batch_count(in_type(kernel, 0)); index++) {
        matrix_load(&a, kernel, 0, index);
        matrix_transpose(&a, false, &columns);
        TRY(householder_factor(kernel, &columns, taus.data));
        matrix_transpose(&columns, false, &a);
        matrix_store(&a, kernel, 0, index);
        matrix_store(&taus, kernel, 1, index);
    }
    return NULL;
}

shoal_status_t kernel_householder_product(kernel_t *kernel) {
    matrix_t a, reflectors, columns, taus;
    TRY(matrix_like(kernel, in_type(kernel, 0), &a));
    TRY(matrix_new(kernel, a.columns, a.rows, &reflectors));
    TRY(matrix_new(kernel, a.columns, a.rows, &columns));
    TRY(matrix_new(kernel, 1, in_type(kernel, 1)->dims[in_type(kernel, 1)->rank - 1], &taus));
    for (int64_t index = 0; index < matrix_batch_count(in_type(kernel, 0)); index++) {
        matrix_load(&a, kernel, 0, index);
        matrix_load(&taus, kernel, 1, index);
        matrix_transpose(&a, false, &reflectors);
        matrix_set_identity(&columns);
        TRY(householder_multiply(kernel, &reflectors, taus.data, taus.columns, &columns));
        matrix_transpose(&columns, false, &a);
        matrix_store(&a, kernel, 0, index);
    }
    return NULL;
}
