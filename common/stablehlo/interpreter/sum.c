#include "common/stablehlo/interpreter/sum.h"

#include <assert.h>
#include <complex.h>

#include "common/base/memory.h"

enum {
    STRIP = 1024, /* columns of a scan whose totals stay in the first cache */
    BLOCK = 8,    /* a fixed count lets the compiler use vector instructions */
    LEAST_SCATTER_PERIOD = 128
};

/* A complex sum is two real ones. */
static shoal_dtype_t as_reals(shoal_dtype_t dtype, int64_t *count) {
    *count *= dtype_is_complex(dtype) ? 2 : 1;
    dtype = dtype_is_complex(dtype) ? dtype_info(dtype)->component : dtype;
    assert(dtype == SHOAL_F32 || dtype == SHOAL_F64);
    return dtype;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_COLUMN(count, statement) \
    for (int64_t first = 0; first + BLOCK <= (count); first += BLOCK) { \
        _Pragma("GCC ivdep") for (int64_t lane = 0; lane < BLOCK; lane++) { \
            int64_t j = first + lane; \
            statement; \
        } \
    } \
    for (int64_t j = (count) / BLOCK * BLOCK; j < (count); j++) { \
        statement; \
    }

/* Knuth's two-sum: exactly what `sum`, which is a + b, has rounded away. NaN if the sum is not finite. */
#define ROUNDED_AWAY(a, b, sum) (((a) - ((sum) - ((sum) - (a)))) + ((b) - ((sum) - (a))))

/* Nothing is -0, since adding that keeps the sign of a zero. */
#define DEFINE_CARRY(name, T) \
    static inline void name##_one(T *total, T *sum) { \
        T a = *total, b = *sum, both = a + b, lost = ROUNDED_AWAY(a, b, both); \
        *total = both; \
        *sum = (lost < 0) | (lost > 0) ? lost : (T)-0.0; \
    } \
    static void name(T *totals, T *sums, int64_t count) { \
        EACH_COLUMN(count, name##_one(totals + j, sums + j)) \
    }

/* `next` takes a term into a total of two parts, and gives the total. Rows are `stride` apart. */
#define DEFINE_SCAN(name, T, Total, start, next) \
    static void name(const void *in, void *out, int64_t length, int64_t stride, int64_t width) { \
        const T *terms = in; \
        T *results = out; \
        if (width == 1) { \
            Total high = start, low = 0; \
            for (int64_t at = 0; at != length * stride; at += stride) \
                results[at] = (T)next(&high, &low, terms[at]); \
            return; \
        } \
        Total highs[STRIP], lows[STRIP]; \
        EACH_COLUMN(width, highs[j] = start; lows[j] = 0) \
        for (int64_t at = 0; at != length * stride; at += stride) { \
            EACH_COLUMN(width, results[at + j] = (T)next(highs + j, lows + j, terms[at + j])) \
        } \
    }

#define DEFINE_ROW_PRODUCTS(name, T, Total) \
    static void name(const T *factors, int64_t rows, int64_t length, Total *products) { \
        for (int64_t row = 0; row < rows; row++) { \
            Total product = products[row]; \
            for (int64_t at = row * length; at < (row + 1) * length; at++) \
                product *= factors[at]; \
            products[row] = product; \
        } \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define ADD(high, low, term) ((void)(low), *(high) += (term))
#define MULTIPLY(high, low, term) ((void)(low), *(high) *= (term))

static inline double add_compensated(double *high, double *low, double term) {
    double sum = *high + term, lost = *low + ROUNDED_AWAY(*high, term, sum);
    *high = sum;
    *low = lost;
    return sum + (__builtin_isnan(lost) ? 0 : lost);
}

DEFINE_CARRY(carry_f32, float)
DEFINE_CARRY(carry_f64, double)
DEFINE_SCAN(sums_f32, float, double, 0, ADD)
DEFINE_SCAN(sums_f64, double, double, 0, add_compensated)
DEFINE_SCAN(products_f32, float, double, 1, MULTIPLY)
DEFINE_SCAN(products_f64, double, double, 1, MULTIPLY)
DEFINE_SCAN(products_c64, float complex, double complex, 1, MULTIPLY)
DEFINE_SCAN(products_c128, double complex, long double complex, 1, MULTIPLY)
DEFINE_ROW_PRODUCTS(row_products_f64, double, long double)
DEFINE_ROW_PRODUCTS(row_products_c128, double complex, long double complex)

void sum_clear(shoal_dtype_t dtype, void *totals, int64_t count) {
    if (as_reals(dtype, &count) == SHOAL_F32) {
        EACH_COLUMN(count, ((float *)totals)[j] = -0.0F)
    } else {
        EACH_COLUMN(count, ((double *)totals)[j] = -0.0)
    }
}

void sum_carry(shoal_dtype_t dtype, void *totals, void *sums, int64_t count) {
    if (as_reals(dtype, &count) == SHOAL_F32)
        carry_f32(totals, sums, count);
    else
        carry_f64(totals, sums, count);
}

int64_t sum_scatter_period(int64_t result_count, int64_t window_count) {
    return MAX(result_count / window_count * 2 * SUM_CHAIN, LEAST_SCATTER_PERIOD);
}

void sum_multiply_rows(shoal_dtype_t dtype, const void *factors, int64_t rows, int64_t length, long double *products) {
    assert(dtype == SHOAL_F64 || dtype == SHOAL_C128);
    if (dtype == SHOAL_F64)
        row_products_f64(factors, rows, length, products);
    else
        row_products_c128(factors, rows, length, (long double complex *)products);
}

void sum_scan(shoal_dtype_t dtype, bool multiplies, scan_shape_t shape, const void *in, void *out) {
    static void (*const scans[2][DTYPE_COUNT])(const void *, void *, int64_t, int64_t,
                                               int64_t) = {{[SHOAL_F32] = sums_f32, [SHOAL_F64] = sums_f64},
                                                           {[SHOAL_F32] = products_f32,
                                                            [SHOAL_F64] = products_f64,
                                                            [SHOAL_C64] = products_c64,
                                                            [SHOAL_C128] = products_c128}};
    dtype = multiplies ? dtype : as_reals(dtype, &shape.inner);
    assert(scans[multiplies][dtype]);
    int64_t size = (int64_t)shoal_dtype_size(dtype), stride = shape.is_reversed ? -shape.inner : shape.inner;
    for (int64_t i = 0; i < shape.outer; i++) {
        int64_t first_row = i * shape.length + (shape.is_reversed ? shape.length - 1 : 0);
        for (int64_t column = 0; column < shape.inner; column += STRIP) {
            int64_t offset = (first_row * shape.inner + column) * size;
            scans[multiplies][dtype]((const char *)in + offset, (char *)out + offset, shape.length, stride,
                                     MIN(shape.inner - column, STRIP));
        }
    }
}
