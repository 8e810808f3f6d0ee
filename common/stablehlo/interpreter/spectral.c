/* Eigenvalues of Hermitian matrices, and singular values. A matrix that is not finite gives NaN. */
#include <float.h>
#include <math.h>

#include "common/stablehlo/interpreter/matrix.h"

enum { MOST_SWEEPS = 100 };

/* Scales by a power of two so that the norm is near 1, and returns the factor that undoes it. */
static double normalise(const matrix_t *a) {
    double norm = vector_norm(a->data, a->rows * a->columns);
    double scale = norm > 0 ? ldexp(1, MIN(ilogb(norm), DBL_MAX_EXP - 1)) : 1;
    for (int64_t i = 0; i < a->rows * a->columns; i++)
        a->data[i] /= scale;
    return scale;
}

/* Sorts the real `values` [count, 1], moving the rows of `first` and `second` (or NULL) with them. */
static void sort_with_rows(const matrix_t *values, double direction, const matrix_t *first, const matrix_t *second) {
    for (int64_t i = 0; i < values->rows; i++) {
        int64_t least = i;
        for (int64_t j = i + 1; j < values->rows; j++)
            least = direction * creal(values->data[j] - values->data[least]) < 0 ? j : least;
        matrix_swap_rows(values, i, least);
        matrix_swap_rows(first, i, least);
        if (second)
            matrix_swap_rows(second, i, least);
    }
}

static shoal_status_t store_nan(const kernel_t *kernel, int64_t index) {
    const matrix_number_t nan = CMPLX(NAN, NAN);
    for (size_t r = 0; r < kernel->op->result_count; r++) {
        const ir_type_t *type = out_type(kernel, r);
        int64_t count = ir_type_elements(type) / matrix_batch_count(in_type(kernel, 0));
        for (int64_t i = index * count; i < (index + 1) * count; i++)
            eval_convert(SHOAL_C128, &nan, type->dtype, out_data(kernel, r) + i * item_size(type), 1);
    }
    return NULL;
}

typedef struct {
    matrix_t a;                /* [n, n]; each row stands for a column */
    matrix_t vectors;          /* [n, n], a row each */
    matrix_t values;           /* [n, 1] */
    matrix_t work;             /* [2, n] */
    double *diagonal, *beside; /* [n] */
} eigh_t;

/* Reflects a to a real tridiagonal matrix, and leaves the product of the reflections in `vectors`. */
static shoal_status_t tridiagonalise(const kernel_t *kernel, const eigh_t *self) {
    const matrix_t *a = &self->a;
    int64_t n = a->rows;
    matrix_number_t *taus = matrix_row(&self->work, 0), *w = matrix_row(&self->work, 1);
    for (int64_t k = 0; k + 1 < n; k++) {
        TRY(kernel_poll(kernel->context));
        int64_t rest = n - k - 1;
        matrix_number_t *v = &AT(a, k, k + 1), tau = taus[k] = householder_make(a, v, rest);
        self->beside[k] = creal(v[0]);
        v[0] = 1;
        /* H* a H = a - v w* - w v*, with w = tau a v - (|tau|² v* a v / 2) v. */
        for (int64_t j = 0; j < rest; j++)
            w[j] = tau * vector_dot(a, &AT(a, k + 1 + j, k + 1), v, rest);
        vector_add_scaled(a, w, -tau * vector_dot(a, w, v, rest) / 2, v, rest);
        for (int64_t j = 0; j < rest; j++) {
            vector_add_scaled(a, &AT(a, k + 1 + j, k + 1), -conj(w[j]), v, rest);
            vector_add_scaled(a, &AT(a, k + 1 + j, k + 1), -conj(v[j]), w, rest);
        }
    }
    matrix_set_identity(&self->vectors);
    for (int64_t j = 0; j < n; j++) {
        TRY(kernel_poll(kernel->context));
        self->diagonal[j] = creal(AT(a, j, j));
        for (int64_t k = j - 1; k >= 0; k--)
            householder_apply(a, &AT(a, k, k + 1), taus[k], &AT(&self->vectors, j, k + 1), n - k - 1);
    }
    return NULL;
}

/* One implicit QR step with Wilkinson's shift on rows `first` to `last`: a bulge is chased down the diagonal. */
static void chase(const eigh_t *self, int64_t first, int64_t last) {
    double *d = self->diagonal, *e = self->beside;
    double half = (d[last - 1] - d[last]) / 2, corner = e[last - 1];
    double shift = d[last] - corner * (corner / (half + copysign(hypot(half, corner), half)));
    double x = d[first] - shift, bulge = e[first];
    for (int64_t k = first; k < last; k++) {
        double r = hypot(x, bulge), c = r > 0 ? x / r : 1, s = r > 0 ? -bulge / r : 0;
        if (k > first)
            e[k - 1] = r;
        double gap = d[k] - d[k + 1], moved = s * (s * gap + 2 * c * e[k]);
        d[k] -= moved;
        d[k + 1] += moved;
        x = e[k] = c * s * gap + (c * c - s * s) * e[k];
        if (k + 1 < last) {
            bulge = -s * e[k + 1];
            e[k + 1] *= c;
        }
        vector_rotate(matrix_row(&self->vectors, k), matrix_row(&self->vectors, k + 1), c, s, self->vectors.columns);
    }
}

static bool is_split(const eigh_t *self, int64_t k) {
    double beside = fabs(self->beside[k]);
    return beside <= DBL_EPSILON / 2 * (fabs(self->diagonal[k]) + fabs(self->diagonal[k + 1])) || beside < 0x1p-100;
}

static shoal_status_t diagonalise(const kernel_t *kernel, const eigh_t *self) {
    int64_t steps_left = MOST_SWEEPS * self->a.rows;
    for (int64_t last = self->a.rows - 1; last > 0;) {
        int64_t first = last;
        while (first > 0 && !is_split(self, first - 1))
            first--;
        if (first == last) {
            last--;
            continue;
        }
        TRY(kernel_poll(kernel->context));
        if (steps_left-- == 0)
            return kernel_error(kernel, "the eigenvalues did not converge");
        if (first > 0)
            self->beside[first - 1] = 0;
        chase(self, first, last);
    }
    return NULL;
}

static shoal_status_t eigh_one(const kernel_t *kernel, const eigh_t *self, bool lower, int64_t index) {
    const matrix_t *given = &self->vectors;
    matrix_load(given, kernel, 0, index);
    for (int64_t i = 0; i < given->rows; i++) {
        for (int64_t j = 0; j <= i; j++) {
            matrix_number_t entry = lower ? AT(given, i, j) : conj(AT(given, j, i));
            AT(&self->a, i, j) = conj(entry);
            AT(&self->a, j, i) = i == j ? creal(entry) : entry;
        }
    }
    if (!matrix_is_finite(&self->a))
        return store_nan(kernel, index);
    double scale = normalise(&self->a);
    TRY(tridiagonalise(kernel, self));
    TRY(diagonalise(kernel, self));
    for (int64_t i = 0; i < given->rows; i++)
        self->values.data[i] = self->diagonal[i] * scale;
    sort_with_rows(&self->values, 1, &self->vectors, NULL);
    matrix_transpose(&self->vectors, false, &self->a);
    matrix_store(&self->a, kernel, 0, index);
    matrix_store(&self->values, kernel, 1, index);
    return NULL;
}

shoal_status_t kernel_eigh(kernel_t *kernel) {
    bool lower = ir_dict_text(kernel->op->attrs, "backend_config", "1")[0] != '0';
    eigh_t self;
    TRY(matrix_like(kernel, in_type(kernel, 0), &self.a));
    TRY(matrix_like(kernel, in_type(kernel, 0), &self.vectors));
    TRY(matrix_new(kernel, self.a.rows, 1, &self.values));
    TRY(matrix_new(kernel, 2, self.a.rows, &self.work));
    TRY(kernel_scratch(kernel, self.a.rows, sizeof(double), &self.diagonal));
    TRY(kernel_scratch(kernel, self.a.rows, sizeof(double), &self.beside));
    for (int64_t index = 0; index < matrix_batch_count(in_type(kernel, 0)); index++)
        TRY(eigh_one(kernel, &self, lower, index));
    return NULL;
}

/* The matrix is taken as [m, n] with m >= n: a wide one is transposed. Each row below stands for a column. */
typedef struct {
    bool wide, with_vectors;
    matrix_t given;          /* as the operand has it */
    matrix_t columns;        /* [n, m] */
    matrix_t right;          /* [n, n], or [n, 0] without vectors */
    matrix_t left;           /* [n or m, m] */
    matrix_t values;         /* [n, 1] */
    matrix_t taus;           /* [1, n] */
    matrix_number_t *turned; /* room to transpose a result */
} svd_t;

/* Rotates two columns so that they are orthogonal, and says whether they were not. */
static bool orthogonalise(const svd_t *self, int64_t p, int64_t q) {
    const matrix_t *both[] = {&self->columns, &self->right};
    int64_t m = self->columns.columns;
    const matrix_number_t *x = matrix_row(both[0], p), *y = matrix_row(both[0], q);
    double xx = creal(vector_dot(both[0], x, x, m)), yy = creal(vector_dot(both[0], y, y, m));
    matrix_number_t xy = vector_dot(both[0], x, y, m);
    double overlap = cabs(xy);
    if (overlap <= DBL_EPSILON * sqrt((double)m * xx * yy) || MIN(xx, yy) < 0x1p-400)
        return false;
    double ratio = (yy - xx) / (2 * overlap), t = copysign(1, ratio) / (fabs(ratio) + hypot(1, ratio));
    double c = 1 / hypot(1, t);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        matrix_number_t *second = matrix_row(both[i], q), phase = conj(xy) / overlap;
        for (int64_t j = 0; j < both[i]->columns && !both[i]->is_real; j++)
            second[j] *= phase;
        vector_rotate(matrix_row(both[i], p), second, c, both[i]->is_real ? creal(phase) * c * t : c * t,
                      both[i]->columns);
    }
    return true;
}

/* One-sided Jacobi. */
static shoal_status_t sweep_until_orthogonal(const kernel_t *kernel, const svd_t *self) {
    bool moved = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && moved; sweep++) {
        moved = false;
        for (int64_t p = 0; p < self->columns.rows; p++) {
            TRY(kernel_poll(kernel->context));
            for (int64_t q = p + 1; q < self->columns.rows; q++)
                moved |= orthogonalise(self, p, q);
        }
    }
    return NULL;
}

/* The columns are orthogonal, so their QR factors are the left vectors, completed, and a real diagonal. */
static shoal_status_t find_left_vectors(const kernel_t *kernel, const svd_t *self) {
    TRY(householder_factor(kernel, &self->columns, self->taus.data));
    matrix_set_identity(&self->left);
    for (int64_t k = 0; k < self->columns.rows; k++)
        AT(&self->left, k, k) = copysign(1, creal(AT(&self->columns, k, k)));
    return householder_multiply(kernel, &self->columns, self->taus.data, self->columns.rows, &self->left);
}

/* A tall matrix is left^T s conj(right); a wide one is the transpose of that. */
static void store_vectors(const kernel_t *kernel, const svd_t *self, int64_t index) {
    for (int64_t i = 0; i < self->right.rows * self->right.columns; i++)
        self->right.data[i] = conj(self->right.data[i]);
    const matrix_t *u = self->wide ? &self->right : &self->left;
    matrix_t turned = {.rows = u->columns, .columns = u->rows, .data = self->turned};
    matrix_transpose(u, false, &turned);
    matrix_store(&turned, kernel, 1, index);
    matrix_store(self->wide ? &self->left : &self->right, kernel, 2, index);
}

static shoal_status_t svd_one(const kernel_t *kernel, const svd_t *self, int64_t index) {
    matrix_load(self->wide ? &self->columns : &self->given, kernel, 0, index);
    if (!self->wide)
        matrix_transpose(&self->given, false, &self->columns);
    if (!matrix_is_finite(&self->columns))
        return store_nan(kernel, index);
    double scale = normalise(&self->columns);
    matrix_set_identity(&self->right);
    TRY(sweep_until_orthogonal(kernel, self));
    for (int64_t k = 0; k < self->columns.rows; k++)
        self->values.data[k] = scale * vector_norm(matrix_row(&self->columns, k), self->columns.columns);
    sort_with_rows(&self->values, -1, &self->columns, &self->right);
    matrix_store(&self->values, kernel, 0, index);
    if (!self->with_vectors)
        return NULL;
    TRY(find_left_vectors(kernel, self));
    store_vectors(kernel, self, index);
    return NULL;
}

shoal_status_t kernel_svd(kernel_t *kernel) {
    svd_t self = {.with_vectors = kernel->op->result_count == 3};
    TRY(matrix_like(kernel, in_type(kernel, 0), &self.given));
    self.wide = self.given.rows < self.given.columns;
    int64_t m = MAX(self.given.rows, self.given.columns), n = MIN(self.given.rows, self.given.columns), left_count = 0;
    if (self.with_vectors) {
        const ir_type_t *type = out_type(kernel, self.wide ? 2 : 1);
        left_count = type->dims[type->rank - (self.wide ? 2 : 1)];
    }
    TRY(matrix_new(kernel, n, m, &self.columns));
    TRY(matrix_new(kernel, n, self.with_vectors ? n : 0, &self.right));
    TRY(matrix_new(kernel, left_count, m, &self.left));
    TRY(matrix_new(kernel, n, 1, &self.values));
    TRY(matrix_new(kernel, 1, n, &self.taus));
    TRY(kernel_scratch(kernel, left_count * m, sizeof(matrix_number_t), &self.turned));
    for (int64_t index = 0; index < matrix_batch_count(in_type(kernel, 0)); index++)
        TRY(svd_one(kernel, &self, index));
    return NULL;
}
