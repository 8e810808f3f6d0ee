#include "common/formats/data/idx.h"

static shoal_dtype_t dtype_of(unsigned char code) {
    static const shoal_dtype_t dtypes[] = {[0x08] = SHOAL_U8,  [0x09] = SHOAL_I8,  [0x0b] = SHOAL_I16,
                                           [0x0c] = SHOAL_I32, [0x0d] = SHOAL_F32, [0x0e] = SHOAL_F64};
    return code < COUNT_OF(dtypes) ? dtypes[code] : SHOAL_DTYPE_NONE;
}

bool idx_has_magic(const void *data, size_t size) {
    const unsigned char *bytes = data;
    return size >= 4 && !bytes[0] && !bytes[1] && dtype_of(bytes[2]);
}

shoal_status_t idx_parse(const void *data, size_t size, tensor_view_t *out_view) {
    const unsigned char *bytes = data;
    if (!idx_has_magic(data, size) || bytes[3] > SHOAL_MAX_RANK || size < 4 + 4 * (size_t)bytes[3])
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the IDX header is damaged"), "fetch the file again");
    *out_view = (tensor_view_t){.shape = {.dtype = dtype_of(bytes[2]), .rank = bytes[3]}, .big_endian = true};
    size_t start = 4;
    for (int d = 0; d < out_view->shape.rank; d++)
        for (int i = 0; i < 4; i++)
            out_view->shape.dims[d] = out_view->shape.dims[d] << 8 | bytes[start++];
    TRY(tensor_view_bind(out_view, (const char *)data + start, size - start));
    size_t extra = size - start - shoal_shape_size(&out_view->shape);
    if (extra)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "the IDX header says %s, but %zu more bytes follow that",
                                         shape_label(&out_view->shape).text, extra),
                           "correct the header, or fetch the file again");
    return NULL;
}
