#include <criterion/criterion.h>
#include <math.h>

#include "common/base/hash.h"
#include "common/base/memory.h"
#include "common/tensor/element.h"
#include "common/tensor/finite.h"

static finiteness_t of_element(shoal_dtype_t dtype, const void *data, size_t index) {
    double value = element_get_double(dtype, data, index);
    return isnan(value) ? HAS_NAN : isinf(value) ? HAS_INFINITY : ALL_FINITE;
}

Test(finite, every_value_of_the_narrow_floats_is_told_apart_in_every_lane) {
    for (shoal_dtype_t dtype = SHOAL_BOOL; dtype < DTYPE_COUNT; dtype++) {
        size_t size = shoal_dtype_size(dtype);
        for (uint32_t bits = 0; dtype_is_float(dtype) && size <= 2 && bits < 1U << dtype_info(dtype)->bits; bits++) {
            uint16_t data[5] = {0};
            size_t index = bits % 5;
            memcpy((char *)data + index * size, &bits, size);
            if (finiteness_of(dtype, data, 5) != of_element(dtype, data, index))
                cr_assert_fail("%s %#x", shoal_dtype_name(dtype), bits);
        }
    }
}

Test(finite, agrees_with_a_plain_loop_on_random_tiles) {
    static const shoal_dtype_t dtypes[] = {SHOAL_F16, SHOAL_BF16, SHOAL_F32, SHOAL_F64, SHOAL_C64, SHOAL_F8E5M2};
    static const double odd[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0};
    size_t outcomes[HAS_NAN + 1] = {0};
    for (uint64_t seed = 0; seed < 2000; seed++) {
        uint64_t random = seed;
        shoal_shape_t shape = {dtypes[seed % COUNT_OF(dtypes)], .rank = (int)(random_next(&random) % 4)};
        int64_t extent[3];
        for (int d = 0; d < shape.rank; d++) {
            shape.dims[d] = 1 + (int64_t)(random_next(&random) % 12);
            extent[d] = MAX(0, shape.dims[d] - (int64_t)(random_next(&random) % 3));
        }
        size_t parts = dtype_is_complex(shape.dtype) ? 2 : 1, count = shape_elements(&shape) * parts;
        shoal_dtype_t dtype = parts == 2 ? SHOAL_F32 : shape.dtype;
        double *data = NEW_ARRAY(double, count);
        for (size_t i = 0; i < count; i++)
            element_set_double(dtype, data, i, (double)(random_next(&random) % 2001) - 1000);
        for (int i = 0; count && i < 2; i++)
            element_set_double(dtype, data, random_next(&random) % count, odd[random_next(&random) % COUNT_OF(odd)]);
        finiteness_t expected = ALL_FINITE;
        for (size_t i = 0; i < count; i++) {
            bool is_inside = true;
            for (int64_t d = shape.rank, rest = (int64_t)(i / parts); d-- > 0; rest /= shape.dims[d])
                is_inside &= rest % shape.dims[d] < extent[d];
            if (is_inside && of_element(dtype, data, i) > expected)
                expected = of_element(dtype, data, i);
        }
        cr_assert_eq(finiteness_within(&shape, extent, data), expected, "seed %d", (int)seed);
        outcomes[expected]++;
        free(data);
    }
    cr_assert(outcomes[ALL_FINITE] > 100 && outcomes[HAS_INFINITY] > 100 && outcomes[HAS_NAN] > 100);
}
