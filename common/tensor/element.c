#include "common/tensor/element.h"

#include <math.h>
#include <string.h>

/* How a format spends its codes on what is not a number. */
typedef enum {
    SPECIALS_IEEE,          /* the top exponent holds the infinities and the NaNs */
    SPECIALS_ONES_NAN,      /* no infinity; all ones is NaN */
    SPECIALS_NEGATIVE_ZERO, /* no infinity; the code of -0 is NaN */
    SPECIALS_NONE,          /* finite numbers only; overflow saturates */
} specials_t;

typedef struct {
    int mantissa_bits, bias;
    uint64_t sign, magnitude_mask, largest; /* codes */
    specials_t specials;
} format_t;

static format_t format_of(shoal_dtype_t dtype) {
    const dtype_info_t *info = dtype_info(dtype);
    format_t format = {.mantissa_bits = info->mantissa_bits, .bias = (1 << (info->exponent_bits - 1)) - 1};
    format.sign = 1ULL << (info->exponent_bits + info->mantissa_bits);
    format.largest = format.magnitude_mask = format.sign - 1;
    switch (dtype) {
    case SHOAL_F4E2M1FN:
    case SHOAL_F6E2M3FN:
    case SHOAL_F6E3M2FN: format.specials = SPECIALS_NONE; break;
    case SHOAL_F8E4M3FN:
        format.specials = SPECIALS_ONES_NAN;
        format.largest--;
        break;
    case SHOAL_F8E4M3FNUZ:
    case SHOAL_F8E5M2FNUZ:
    case SHOAL_F8E4M3B11FNUZ:
        format.specials = SPECIALS_NEGATIVE_ZERO;
        format.bias = dtype == SHOAL_F8E4M3B11FNUZ ? 11 : format.bias + 1;
        break;
    default: format.largest -= 1ULL << info->mantissa_bits;
    }
    return format;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double double_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* For the exponents of normal doubles. */
static double power_of_two(int exponent) {
    return double_of((uint64_t)(exponent + 1023) << 52);
}

static float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double float_decode(shoal_dtype_t dtype, uint64_t bits) {
    switch (dtype) {
    case SHOAL_F64: return double_of(bits);
    case SHOAL_F32: return float_of((uint32_t)bits);
    case SHOAL_BF16: return float_of((uint32_t)bits << 16);
    case SHOAL_F8E8M0FNU: return (bits & 0xff) == 0xff ? NAN : power_of_two((int)(bits & 0xff) - 127);
    default: break;
    }
    format_t format = format_of(dtype);
    uint64_t magnitude = bits & format.magnitude_mask, implicit = 1ULL << format.mantissa_bits;
    uint64_t mantissa = magnitude & (implicit - 1);
    int exponent = (int)(magnitude >> format.mantissa_bits);
    double value;
    if (format.specials == SPECIALS_NEGATIVE_ZERO && magnitude == 0 && (bits & format.sign))
        value = NAN;
    else if (magnitude > format.largest && format.specials == SPECIALS_IEEE)
        value = double_of(bits_of(INFINITY) | mantissa << (52 - format.mantissa_bits));
    else if (magnitude > format.largest)
        value = NAN;
    else
        value = (double)(exponent ? mantissa | implicit : mantissa) *
                power_of_two((exponent ? exponent : 1) - format.bias - format.mantissa_bits);
    return bits & format.sign ? -value : value;
}

/* Only an exponent: no sign and no zero. A tie goes up, as in ml_dtypes. */
static uint64_t encode_exponent_only(double value) {
    if (!(value > 0) || isinf(value))
        return 0xff;
    int64_t code = (int64_t)((bits_of(value) + (1ULL << 51)) >> 52) - 1023 + 127;
    return code < 0 ? 0 : code > 0xfe ? 0xff : (uint64_t)code;
}

static uint64_t encode_nan(const format_t *format, double value) {
    uint64_t sign = signbit(value) ? format->sign : 0;
    switch (format->specials) {
    case SPECIALS_IEEE: return sign | (format->largest + 1) | 1ULL << (format->mantissa_bits - 1);
    case SPECIALS_ONES_NAN: return sign | format->magnitude_mask;
    case SPECIALS_NEGATIVE_ZERO: return format->sign;
    default: return sign ^ format->sign; /* a zero, as in ml_dtypes */
    }
}

/* The code of a finite magnitude, rounded to nearest even, as if the exponent had no upper end. */
static uint64_t round_magnitude(const format_t *format, double magnitude) {
    uint64_t bits = bits_of(magnitude), significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    int exponent = (int)(bits >> 52) - 1023 + format->bias, shift = 52 - format->mantissa_bits;
    if (exponent < 1) {
        shift += 1 - exponent;
        exponent = 1;
    }
    if (shift > 53)
        return 0;
    uint64_t rounded = (significand + (1ULL << (shift - 1)) - 1 + ((significand >> shift) & 1)) >> shift;
    return ((uint64_t)(exponent - 1) << format->mantissa_bits) + rounded;
}

uint64_t float_encode(shoal_dtype_t dtype, double value) {
    if (dtype == SHOAL_F64)
        return bits_of(value);
    if (dtype == SHOAL_F32) {
        float single = (float)value;
        uint32_t bits;
        memcpy(&bits, &single, sizeof bits);
        return bits;
    }
    if (dtype == SHOAL_F8E8M0FNU)
        return encode_exponent_only(value);
    format_t format = format_of(dtype);
    if (isnan(value))
        return encode_nan(&format, value);
    uint64_t sign = signbit(value) ? format.sign : 0;
    uint64_t magnitude = isinf(value) ? UINT64_MAX : round_magnitude(&format, fabs(value));
    if (magnitude <= format.largest)
        return magnitude == 0 && format.specials == SPECIALS_NEGATIVE_ZERO ? 0 : sign | magnitude;
    if (format.specials == SPECIALS_IEEE)
        return sign | (format.largest + 1);
    return format.specials == SPECIALS_NONE ? sign | format.largest : encode_nan(&format, value);
}

/* Elements may be unaligned, as they are in a mapped file. */
static uint64_t load_bits(int size, const void *data, size_t index) {
    const char *at = (const char *)data + index * size;
    uint64_t bits = 0;
    switch (size) {
    case 1: memcpy(&bits, at, 1); break;
    case 2: memcpy(&bits, at, 2); break;
    case 4: memcpy(&bits, at, 4); break;
    default: memcpy(&bits, at, 8);
    }
    return bits;
}

static void store_bits(int size, void *data, size_t index, uint64_t bits) {
    char *at = (char *)data + index * size;
    switch (size) {
    case 1: memcpy(at, &bits, 1); break;
    case 2: memcpy(at, &bits, 2); break;
    case 4: memcpy(at, &bits, 4); break;
    default: memcpy(at, &bits, 8);
    }
}

static int64_t extend(const dtype_info_t *info, uint64_t bits) {
    int unused = 64 - info->bits;
    return info->class == DTYPE_SIGNED ? (int64_t)(bits << unused) >> unused : (int64_t)(bits << unused >> unused);
}

static int64_t saturate(bool is_signed, int bits, double value) {
    uint64_t largest = UINT64_MAX >> (64 - bits + is_signed);
    double limit = power_of_two(bits - is_signed);
    if (isnan(value))
        return 0;
    if (value >= limit)
        return (int64_t)largest;
    if (!is_signed)
        return value > 0 ? (int64_t)(uint64_t)value : 0;
    return value <= -limit ? (int64_t)~largest : (int64_t)value;
}

double element_get_double(shoal_dtype_t dtype, const void *data, size_t index) {
    const dtype_info_t *info = dtype_info(dtype);
    uint64_t bits = load_bits(info->size, data, index);
    if (info->class == DTYPE_FLOAT)
        return float_decode(dtype, bits);
    return dtype == SHOAL_U64 ? (double)bits : (double)extend(info, bits);
}

int64_t element_get_int(shoal_dtype_t dtype, const void *data, size_t index) {
    const dtype_info_t *info = dtype_info(dtype);
    uint64_t bits = load_bits(info->size, data, index);
    return info->class == DTYPE_FLOAT ? saturate(true, 64, float_decode(dtype, bits)) : extend(info, bits);
}

void element_set_double(shoal_dtype_t dtype, void *data, size_t index, double value) {
    const dtype_info_t *info = dtype_info(dtype);
    if (info->class == DTYPE_FLOAT)
        store_bits(info->size, data, index, float_encode(dtype, value));
    else if (info->class == DTYPE_BOOL)
        store_bits(1, data, index, value != 0);
    else
        store_bits(info->size, data, index, (uint64_t)saturate(info->class == DTYPE_SIGNED, info->bits, value));
}

void element_set_int(shoal_dtype_t dtype, void *data, size_t index, int64_t value) {
    const dtype_info_t *info = dtype_info(dtype);
    if (info->class == DTYPE_FLOAT) /* f32 directly, since a double on the way would round twice */
        store_bits(info->size, data, index, float_encode(dtype, dtype == SHOAL_F32 ? (float)value : (double)value));
    else if (info->class == DTYPE_BOOL)
        store_bits(1, data, index, value != 0);
    else
        store_bits(info->size, data, index, (uint64_t)extend(info, (uint64_t)value));
}
