#include "common/tensor/dtype.h"

#include <string.h>

static const dtype_info_t table[DTYPE_COUNT] = {
    [SHOAL_DTYPE_NONE] = {"none", "none", DTYPE_OTHER, 0, 0, 0, 0, 0},
    [SHOAL_BOOL] = {"bool", "i1", DTYPE_BOOL, 1, 1, 0, 0, 0},
    [SHOAL_I2] = {"i2", "i2", DTYPE_SIGNED, 2, 1, 0, 0, 0},
    [SHOAL_I4] = {"i4", "i4", DTYPE_SIGNED, 4, 1, 0, 0, 0},
    [SHOAL_I8] = {"i8", "i8", DTYPE_SIGNED, 8, 1, 0, 0, 0},
    [SHOAL_I16] = {"i16", "i16", DTYPE_SIGNED, 16, 2, 0, 0, 0},
    [SHOAL_I32] = {"i32", "i32", DTYPE_SIGNED, 32, 4, 0, 0, 0},
    [SHOAL_I64] = {"i64", "i64", DTYPE_SIGNED, 64, 8, 0, 0, 0},
    [SHOAL_U2] = {"u2", "ui2", DTYPE_UNSIGNED, 2, 1, 0, 0, 0},
    [SHOAL_U4] = {"u4", "ui4", DTYPE_UNSIGNED, 4, 1, 0, 0, 0},
    [SHOAL_U8] = {"u8", "ui8", DTYPE_UNSIGNED, 8, 1, 0, 0, 0},
    [SHOAL_U16] = {"u16", "ui16", DTYPE_UNSIGNED, 16, 2, 0, 0, 0},
    [SHOAL_U32] = {"u32", "ui32", DTYPE_UNSIGNED, 32, 4, 0, 0, 0},
    [SHOAL_U64] = {"u64", "ui64", DTYPE_UNSIGNED, 64, 8, 0, 0, 0},
    [SHOAL_F16] = {"f16", "f16", DTYPE_FLOAT, 16, 2, 5, 10, 0},
    [SHOAL_BF16] = {"bf16", "bf16", DTYPE_FLOAT, 16, 2, 8, 7, 0},
    [SHOAL_F32] = {"f32", "f32", DTYPE_FLOAT, 32, 4, 8, 23, 0},
    [SHOAL_F64] = {"f64", "f64", DTYPE_FLOAT, 64, 8, 11, 52, 0},
    [SHOAL_F4E2M1FN] = {"f4e2m1fn", "f4E2M1FN", DTYPE_FLOAT, 4, 1, 2, 1, 0},
    [SHOAL_F6E2M3FN] = {"f6e2m3fn", "f6E2M3FN", DTYPE_FLOAT, 6, 1, 2, 3, 0},
    [SHOAL_F6E3M2FN] = {"f6e3m2fn", "f6E3M2FN", DTYPE_FLOAT, 6, 1, 3, 2, 0},
    [SHOAL_F8E3M4] = {"f8e3m4", "f8E3M4", DTYPE_FLOAT, 8, 1, 3, 4, 0},
    [SHOAL_F8E4M3] = {"f8e4m3", "f8E4M3", DTYPE_FLOAT, 8, 1, 4, 3, 0},
    [SHOAL_F8E4M3FN] = {"f8e4m3fn", "f8E4M3FN", DTYPE_FLOAT, 8, 1, 4, 3, 0},
    [SHOAL_F8E4M3FNUZ] = {"f8e4m3fnuz", "f8E4M3FNUZ", DTYPE_FLOAT, 8, 1, 4, 3, 0},
    [SHOAL_F8E4M3B11FNUZ] = {"f8e4m3b11fnuz", "f8E4M3B11FNUZ", DTYPE_FLOAT, 8, 1, 4, 3, 0},
    [SHOAL_F8E5M2] = {"f8e5m2", "f8E5M2", DTYPE_FLOAT, 8, 1, 5, 2, 0},
    [SHOAL_F8E5M2FNUZ] = {"f8e5m2fnuz", "f8E5M2FNUZ", DTYPE_FLOAT, 8, 1, 5, 2, 0},
    [SHOAL_F8E8M0FNU] = {"f8e8m0fnu", "f8E8M0FNU", DTYPE_FLOAT, 8, 1, 8, 0, 0},
    [SHOAL_C64] = {"c64", "complex<f32>", DTYPE_COMPLEX, 64, 8, 0, 0, SHOAL_F32},
    [SHOAL_C128] = {"c128", "complex<f64>", DTYPE_COMPLEX, 128, 16, 0, 0, SHOAL_F64},
    [SHOAL_TOKEN] = {"token", "!stablehlo.token", DTYPE_OTHER, 0, 0, 0, 0, 0},
};

const dtype_info_t *dtype_info(shoal_dtype_t dtype) {
    return &table[(unsigned)dtype < DTYPE_COUNT ? dtype : SHOAL_DTYPE_NONE];
}

static bool is_named(const char *known, const char *name, size_t length) {
    return strlen(known) == length && memcmp(known, name, length) == 0;
}

shoal_dtype_t dtype_find(const char *name, size_t length) {
    for (shoal_dtype_t dtype = SHOAL_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (is_named(table[dtype].mlir_name, name, length) || is_named(table[dtype].name, name, length))
            return dtype;
    return SHOAL_DTYPE_NONE;
}

const char *shoal_dtype_name(shoal_dtype_t dtype) {
    return dtype_info(dtype)->name;
}

size_t shoal_dtype_size(shoal_dtype_t dtype) {
    return dtype_info(dtype)->size;
}
