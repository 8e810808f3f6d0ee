#include <criterion/criterion.h>
#include <math.h>

#include "common/tensor/element.h"

Test(element, every_code_of_every_narrow_float_survives_a_round_trip) {
    for (shoal_dtype_t dtype = SHOAL_BOOL; dtype < DTYPE_COUNT; dtype++) {
        if (!dtype_is_float(dtype) || dtype_info(dtype)->bits > 16)
            continue;
        for (uint64_t code = 0; code < 1ULL << dtype_info(dtype)->bits; code++) {
            double value = float_decode(dtype, code);
            uint64_t back = float_encode(dtype, value);
            if (isnan(value) ? !isnan(float_decode(dtype, back)) : back != code)
                cr_assert_fail("%s: code %#x came back as %#x", shoal_dtype_name(dtype), (int)code, (int)back);
        }
    }
}

Test(element, floats_round_to_even_and_overflow_as_their_format_says) {
    static const struct {
        shoal_dtype_t dtype;
        double value;
        uint64_t code;
    } cases[] = {
        {SHOAL_F16, 2049, 0x6800},
        {SHOAL_F16, 2051, 0x6802},
        {SHOAL_F16, 65519, 0x7bff},
        {SHOAL_F16, 65520, 0x7c00},
        {SHOAL_F16, 0x1p-25, 0},
        {SHOAL_F16, -0x1.1p-25, 0x8001},
        {SHOAL_BF16, 1.00390625, 0x3f80},
        {SHOAL_F8E4M3FN, 464, 0x7e},
        {SHOAL_F8E4M3FN, 465, 0x7f},
        {SHOAL_F8E5M2FNUZ, -0.0, 0},
        {SHOAL_F8E5M2FNUZ, INFINITY, 0x80},
        {SHOAL_F4E2M1FN, -INFINITY, 0xf},
        {SHOAL_F6E3M2FN, 1e9, 0x1f},
        {SHOAL_F8E8M0FNU, 1, 0x7f},
        {SHOAL_F8E8M0FNU, 0, 0xff},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cr_expect_eq(float_encode(cases[i].dtype, cases[i].value), cases[i].code, "%s of %g",
                     shoal_dtype_name(cases[i].dtype), cases[i].value);
}

Test(element, floats_saturate_into_integers_and_integers_wrap) {
    uint64_t slot = 0;
    element_set_double(SHOAL_I4, &slot, 0, -9.5);
    cr_expect_eq(element_get_int(SHOAL_I4, &slot, 0), -8);
    element_set_int(SHOAL_I4, &slot, 0, 9);
    cr_expect_eq((int8_t)slot, -7);
    element_set_double(SHOAL_U64, &slot, 0, 1e30);
    cr_expect_eq(slot, UINT64_MAX);
    cr_expect_eq(element_get_double(SHOAL_U64, &slot, 0), 0x1p64);
    element_set_double(SHOAL_I64, &slot, 0, NAN);
    cr_expect_eq(slot, 0);
}
