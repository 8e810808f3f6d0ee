#include "common/tensor/finite.h"

#include <math.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/tensor/element.h"

enum { BLOCK_WORDS = 64, BLOCK_BYTES = BLOCK_WORDS * sizeof(uint64_t) };

static finiteness_t classify(shoal_dtype_t dtype, uint64_t bits) {
    double value = float_decode(dtype, bits);
    return isnan(value) ? HAS_NAN : isinf(value) ? HAS_INFINITY : ALL_FINITE;
}

/* These formats each have their own rules, and at most 256 values. */
static finiteness_t of_narrow_floats(shoal_dtype_t dtype, const uint8_t *data, size_t count) {
    bool occurs[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        occurs[data[i]] = true;
    finiteness_t worst = ALL_FINITE;
    for (unsigned bits = 0; bits <= UINT8_MAX; bits++) {
        finiteness_t found = occurs[bits] ? classify(dtype, bits) : ALL_FINITE;
        worst = MAX(worst, found);
    }
    return worst;
}

/* A number's bits, repeated for each element in a word. */
typedef struct {
    uint64_t signs, infinities, ones;
} word_masks_t;

/* Without its sign, an infinity is above every finite number and a NaN above that. So adding the distance from
 * infinity to the sign bit carries into that bit for both, and adding one less does for a NaN alone. */
static finiteness_t of_block(word_masks_t lanes, const char *data) {
    uint64_t distance = lanes.signs - lanes.infinities, not_finite = 0, nan = 0;
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        uint64_t word;
        memcpy(&word, data + i * sizeof word, sizeof word);
        uint64_t raised = (word & ~lanes.signs) + distance;
        not_finite |= raised;
        nan |= raised - lanes.ones;
    }
    return nan & lanes.signs ? HAS_NAN : not_finite & lanes.signs ? HAS_INFINITY : ALL_FINITE;
}

static finiteness_t of_ieee_floats(const dtype_info_t *info, const char *data, size_t size) {
    uint64_t ones = UINT64_MAX / (UINT64_MAX >> (64 - info->bits));
    word_masks_t lanes = {ones << (info->bits - 1), ones * ((1ULL << info->exponent_bits) - 1) << info->mantissa_bits,
                          ones};
    char tail[BLOCK_BYTES] = {0};
    size_t whole = size - size % BLOCK_BYTES;
    memcpy(tail, data + whole, size - whole);
    finiteness_t worst = of_block(lanes, tail);
    for (size_t at = 0; at < whole && worst != HAS_NAN; at += BLOCK_BYTES) {
        finiteness_t found = of_block(lanes, data + at);
        worst = MAX(worst, found);
    }
    return worst;
}

finiteness_t finiteness_of(shoal_dtype_t dtype, const void *data, size_t count) {
    size_t size = count * shoal_dtype_size(dtype);
    dtype = dtype_is_complex(dtype) ? dtype_info(dtype)->component : dtype;
    if (!dtype_is_float(dtype) || !size)
        return ALL_FINITE;
    return shoal_dtype_size(dtype) == 1 ? of_narrow_floats(dtype, data, count)
                                        : of_ieee_floats(dtype_info(dtype), data, size);
}

finiteness_t finiteness_within(const shoal_shape_t *shape, const int64_t *extent, const void *data) {
    if (!shape->rank || !shape_elements(shape))
        return finiteness_of(shape->dtype, data, shape_elements(shape));
    shoal_shape_t row = shape_make(shape->dtype, shape->rank - 1, shape->dims + 1);
    int64_t rows = MAX(0, MIN(extent[0], shape->dims[0]));
    finiteness_t bound = finiteness_of(shape->dtype, data, rows * shape_elements(&row)), worst = ALL_FINITE;
    if (memcmp(extent + 1, row.dims, row.rank * sizeof *extent) == 0)
        return bound;
    for (int64_t i = 0; i < rows && worst < bound; i++) {
        finiteness_t found = finiteness_within(&row, extent + 1, (const char *)data + i * shoal_shape_size(&row));
        worst = MAX(worst, found);
    }
    return worst;
}
