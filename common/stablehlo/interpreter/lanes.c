#include "common/stablehlo/interpreter/lanes.h"

#include <string.h>

#include "common/stablehlo/interpreter/eval.h"

#define LOAD(member, type) \
    for (size_t i = 0; i < count; i++) \
        out_lanes->member[i] = ((const type *)data)[i]; \
    break

void lanes_load(shoal_dtype_t dtype, const void *data, size_t count, lanes_t *out_lanes) {
    switch (dtype) {
    case SHOAL_I2:
    case SHOAL_I4:
    case SHOAL_I8: LOAD(bits, int8_t);
    case SHOAL_I16: LOAD(bits, int16_t);
    case SHOAL_I32: LOAD(bits, int32_t);
    case SHOAL_BOOL:
    case SHOAL_U2:
    case SHOAL_U4:
    case SHOAL_U8: LOAD(bits, uint8_t);
    case SHOAL_U16: LOAD(bits, uint16_t);
    case SHOAL_U32: LOAD(bits, uint32_t);
    case SHOAL_I64:
    case SHOAL_U64: LOAD(bits, uint64_t);
    case SHOAL_F32: LOAD(reals, float);
    case SHOAL_F64: LOAD(reals, double);
    case SHOAL_C64: LOAD(numbers, float complex);
    case SHOAL_C128: LOAD(numbers, double complex);
    default:
        for (size_t i = 0; i < count; i++)
            out_lanes->reals[i] = element_get_double(dtype, data, i);
    }
}

#define STORE(member, type) \
    for (size_t i = 0; i < count; i++) \
        ((type *)out_data)[i] = (type)lanes->member[i]; /* NOLINT(bugprone-macro-parentheses) */ \
    break

void lanes_store(shoal_dtype_t dtype, const lanes_t *lanes, size_t count, void *out_data) {
    switch (dtype) {
    case SHOAL_BOOL: STORE(bits, bool);
    case SHOAL_I8:
    case SHOAL_U8: STORE(bits, uint8_t);
    case SHOAL_I16:
    case SHOAL_U16: STORE(bits, uint16_t);
    case SHOAL_I32:
    case SHOAL_U32: STORE(bits, uint32_t);
    case SHOAL_I64:
    case SHOAL_U64: STORE(bits, uint64_t);
    case SHOAL_F32: STORE(reals, float);
    case SHOAL_F64: STORE(reals, double);
    case SHOAL_C64: STORE(numbers, float complex);
    case SHOAL_C128: STORE(numbers, double complex);
    case SHOAL_I2:
    case SHOAL_I4:
    case SHOAL_U2:
    case SHOAL_U4:
        for (size_t i = 0; i < count; i++)
            element_set_int(dtype, out_data, i, (int64_t)lanes->bits[i]);
        break;
    default:
        for (size_t i = 0; i < count; i++)
            element_set_double(dtype, out_data, i, lanes->reals[i]);
    }
}

/* An integer goes to single precision in one step, since a double on the way would round twice. */
static void integers_to_reals(lanes_t *lanes, size_t count, bool is_signed, bool single) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = lanes->bits[i];
        if (single)
            lanes->reals[i] = is_signed ? (float)(int64_t)bits : (float)bits;
        else
            lanes->reals[i] = is_signed ? (double)(int64_t)bits : (double)bits;
    }
}

static void convert_lanes(shoal_dtype_t from, lanes_t *lanes, size_t count, shoal_dtype_t to, void *out) {
    bool from_complex = dtype_is_complex(from), to_complex = dtype_is_complex(to);
    bool from_integer = !from_complex && !dtype_is_float(from), to_integer = !to_complex && !dtype_is_float(to);
    if (from_integer && !to_integer)
        integers_to_reals(lanes, count, dtype_info(from)->class == DTYPE_SIGNED, to == SHOAL_F32 || to == SHOAL_C64);
    if (from_complex && !to_complex)
        for (size_t i = 0; i < count; i++)
            lanes->reals[i] = creal(lanes->numbers[i]);
    if (!from_complex && to_complex)
        for (size_t i = count; i-- > 0;)
            lanes->numbers[i] = lanes->reals[i];
    if (!from_integer && to_integer)
        for (size_t i = 0; i < count; i++)
            element_set_double(to, out, i, lanes->reals[i]);
    else
        lanes_store(to, lanes, count, out);
}

void eval_convert(shoal_dtype_t from, const void *in, shoal_dtype_t to, void *out, size_t count) {
    size_t from_size = shoal_dtype_size(from), to_size = shoal_dtype_size(to);
    if (from == to && count > 0) {
        memcpy(out, in, count * to_size);
        return;
    }
    lanes_t lanes;
    for (size_t done = 0; done < count; done += LANE_COUNT) {
        size_t run = MIN(count - done, LANE_COUNT);
        lanes_load(from, (const char *)in + done * from_size, run, &lanes);
        convert_lanes(from, &lanes, run, to, (char *)out + done * to_size);
    }
}
