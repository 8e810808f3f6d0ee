/* stablehlo.fft, in double precision: radix 2 for powers of two, mixed radices for other products of small primes, and
 * for the rest Bluestein's convolution, which has a few times their error. */
#include <assert.h>
#include <math.h>

#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/interpreter/lanes.h"

enum { MAX_RADIX = 7 };

typedef struct {
    int64_t length, padded;         /* `padded` is a power of two */
    double complex *roots;          /* [padded / 2], or [length] for mixed radices */
    double complex *line;           /* [padded]: what is transformed, in its first `length` elements */
    double complex *chirp, *filter; /* [length] and [padded], for Bluestein */
    double complex *copy;           /* [length], for mixed radices */
} transform_t;

/* e^(-2 pi i k / n), exact at quarter turns. */
static double complex root_of_unity(int64_t k, int64_t n) {
    int64_t quarter = 4 * k / n;
    double angle = M_PI_2 * (double)(4 * k % n) / (double)n, c = cos(angle), s = sin(angle);
    const double complex turned[] = {CMPLX(c, -s), CMPLX(-s, -c), CMPLX(-c, s), CMPLX(s, c)};
    return turned[quarter];
}

static void radix2(const transform_t *self, double complex *x) {
    int64_t n = self->padded;
    for (int64_t i = 1, reversed = 0; i < n; i++) {
        int64_t bit = n >> 1;
        for (; reversed & bit; bit >>= 1)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            double complex held = x[i];
            x[i] = x[reversed];
            x[reversed] = held;
        }
    }
    for (int64_t half = 1, root_stride = n / 2; half < n; half *= 2, root_stride /= 2) {
        for (int64_t first = 0; first < n; first += 2 * half) {
            for (int64_t k = 0; k < half; k++) {
                double complex odd = x[first + half + k] * self->roots[k * root_stride];
                x[first + half + k] = x[first + k] - odd;
                x[first + k] += odd;
            }
        }
    }
}

/* The least factor of `n` from 2 to MAX_RADIX, or 0. */
static int64_t radix_of(int64_t n) {
    for (int64_t radix = 2; radix <= MAX_RADIX; radix++)
        if (n % radix == 0)
            return radix;
    return 0;
}

static bool is_smooth(int64_t n) {
    return n == 1 || (radix_of(n) && is_smooth(n / radix_of(n)));
}

/* The transform of the `n` elements of `in` that are `stride` apart, where n * stride is the whole length. */
static void mixed_radix(const transform_t *self, double complex *out, const double complex *in, int64_t n,
                        int64_t stride) {
    int64_t radix = radix_of(n);
    assert(radix > 0);
    int64_t part = n / radix;
    for (int64_t r = 0; r < radix; r++) {
        if (part == 1)
            out[r] = in[r * stride];
        else
            mixed_radix(self, out + r * part, in + r * stride, part, stride * radix);
    }
    for (int64_t k = 0; k < part; k++) {
        double complex turned[MAX_RADIX];
        turned[0] = out[k];
        for (int64_t r = 1; r < radix; r++)
            turned[r] = out[r * part + k] * self->roots[r * k * stride];
        for (int64_t q = 0; q < radix; q++) {
            double complex sum = turned[0];
            for (int64_t r = 1, turns = q; r < radix; r++, turns += turns + q < radix ? q : q - radix)
                sum += turned[r] * self->roots[turns * part * stride];
            out[q * part + k] = sum;
        }
    }
}

static shoal_status_t plan_mixed_radix(kernel_t *kernel, transform_t *self) {
    TRY(kernel_scratch(kernel, self->length, sizeof(double complex), &self->roots));
    TRY(kernel_scratch(kernel, self->length, sizeof(double complex), &self->line));
    TRY(kernel_scratch(kernel, self->length, sizeof(double complex), &self->copy));
    for (int64_t k = 0; k < self->length; k++)
        self->roots[k] = root_of_unity(k, self->length);
    return NULL;
}

static shoal_status_t transform_plan(kernel_t *kernel, int64_t length, transform_t *self) {
    bool is_power = (length & (length - 1)) == 0;
    *self = (transform_t){.length = length, .padded = 1};
    if (!is_power && is_smooth(length))
        return plan_mixed_radix(kernel, self);
    while (self->padded < (is_power ? length : 2 * length))
        self->padded *= 2;
    int64_t padded = self->padded;
    TRY(kernel_scratch(kernel, padded / 2, sizeof(double complex), &self->roots));
    TRY(kernel_scratch(kernel, padded, sizeof(double complex), &self->line));
    for (int64_t k = 0; k < padded / 2; k++)
        self->roots[k] = root_of_unity(k, padded);
    if (is_power)
        return NULL;
    TRY(kernel_scratch(kernel, length, sizeof(double complex), &self->chirp));
    TRY(kernel_scratch(kernel, padded, sizeof(double complex), &self->filter));
    memset(self->filter, 0, padded * sizeof(double complex));
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
        self->chirp[k] = root_of_unity(square, 2 * length);
        self->filter[k] = self->filter[k ? padded - k : 0] = conj(self->chirp[k]) / (double)padded;
    }
    radix2(self, self->filter);
    return NULL;
}

static void forward(const transform_t *self) {
    double complex *x = self->line;
    if (self->copy) {
        memcpy(self->copy, x, self->length * sizeof *x);
        mixed_radix(self, x, self->copy, self->length, 1);
        return;
    }
    if (!self->chirp) {
        radix2(self, x);
        return;
    }
    for (int64_t k = 0; k < self->padded; k++)
        x[k] = k < self->length ? x[k] * self->chirp[k] : 0;
    radix2(self, x);
    for (int64_t k = 0; k < self->padded; k++)
        x[k] = conj(x[k] * self->filter[k]);
    radix2(self, x);
    for (int64_t k = 0; k < self->length; k++)
        x[k] = conj(x[k]) * self->chirp[k];
}

/* Along the middle of [outer, size, inner]. A side that is shorter than `length` holds half a spectrum. */
typedef struct {
    int64_t outer, inner, length, in_size, out_size;
    bool inverse;
} pass_t;

static shoal_status_t run_pass(kernel_t *kernel, pass_t pass, const double complex *in, double complex *out) {
    transform_t transform;
    TRY(transform_plan(kernel, pass.length, &transform));
    double complex *line = transform.line;
    for (int64_t i = 0; i < pass.outer * pass.inner; i++) {
        TRY(kernel_poll(kernel->context));
        const double complex *from = in + i / pass.inner * pass.in_size * pass.inner + i % pass.inner;
        double complex *to = out + i / pass.inner * pass.out_size * pass.inner + i % pass.inner;
        for (int64_t k = 0; k < pass.length; k++) {
            double complex value = k < pass.in_size ? from[k * pass.inner] : conj(from[(pass.length - k) * pass.inner]);
            line[k] = pass.inverse ? conj(value) : value;
        }
        forward(&transform);
        for (int64_t k = 0; k < pass.out_size; k++)
            to[k * pass.inner] = pass.inverse ? conj(line[k]) / (double)pass.length : line[k];
    }
    return NULL;
}

/* In place, along each transformed dimension but the last. */
static shoal_status_t run_leading(kernel_t *kernel, const ir_type_t *type, bool inverse, double complex *data) {
    int first = type->rank - (int)ir_dict_ints(kernel->op->attrs, "fft_length").count;
    for (int d = first; d < type->rank - 1; d++) {
        int64_t length = type->dims[d], inner = strides_of(type).of[d];
        TRY(run_pass(kernel,
                     (pass_t){ir_type_elements(type) / (length * inner), inner, length, length, length, inverse}, data,
                     data));
    }
    return NULL;
}

shoal_status_t kernel_fft(kernel_t *kernel) {
    const ir_type_t *type = in_type(kernel, 0), *result = out_type(kernel, 0);
    int64_t in_count = ir_type_elements(type), out_count = ir_type_elements(result);
    if (in_count == 0) {
        memset(out_data(kernel, 0), 0, kernel->results[0]->size);
        return NULL;
    }
    double complex *in, *out;
    TRY(kernel_scratch(kernel, in_count, sizeof *in, &in));
    TRY(kernel_scratch(kernel, out_count, sizeof *out, &out));
    eval_convert(type->dtype, in_data(kernel, 0), SHOAL_C128, in, in_count);
    int64_t in_size = type->dims[type->rank - 1], out_size = result->dims[type->rank - 1];
    bool inverse = ir_dict_text(kernel->op->attrs, "fft_type", "FFT")[0] == 'I';
    if (inverse)
        TRY(run_leading(kernel, type, true, in));
    TRY(run_pass(kernel, (pass_t){in_count / in_size, 1, MAX(in_size, out_size), in_size, out_size, inverse}, in, out));
    if (!inverse)
        TRY(run_leading(kernel, result, false, out));
    eval_convert(SHOAL_C128, out, result->dtype, out_data(kernel, 0), out_count);
    return NULL;
}
