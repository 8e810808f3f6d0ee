#include "common/formats/data/view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/tensor/element.h"

enum { CHUNK = 512, WIDEST_BYTES = 16 };

shoal_status_t tensor_view_bind(tensor_view_t *self, const char *data, size_t size) {
    TRY(shape_check(&self->shape));
    size_t needed = shoal_shape_size(&self->shape);
    if (size < needed)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "%s needs %zu bytes, but only %zu are there",
                                         shape_label(&self->shape).text, needed, size),
                           "the file is cut short; copy or save it again");
    self->data = data;
    return NULL;
}

bool tensor_store_integer(shoal_dtype_t dtype, void *data, size_t index, bool negative, uint64_t magnitude) {
    const dtype_info_t *info = dtype_info(dtype);
    if (info->class == DTYPE_FLOAT || info->class == DTYPE_COMPLEX)
        return tensor_store_real(dtype, data, index, negative ? -(double)magnitude : (double)magnitude);
    if (info->class == DTYPE_OTHER)
        return false;
    bool is_signed = info->class == DTYPE_SIGNED;
    uint64_t highest = UINT64_MAX >> (64 - info->bits + is_signed);
    if (magnitude > (!negative ? highest : is_signed ? highest + 1 : 0))
        return false;
    element_set_int(dtype, data, index, (int64_t)(negative ? 0 - magnitude : magnitude));
    return true;
}

/* For the formats that saturate, where overflow leaves no infinity or NaN behind. */
static bool is_far_past(double value, double stored) {
    return fabs(stored) >= 1 && fabs(value) > 1.5 * fabs(stored);
}

bool tensor_store_real(shoal_dtype_t dtype, void *data, size_t index, double value) {
    if (dtype_is_complex(dtype)) {
        element_set_double(dtype_info(dtype)->component, data, 2 * index + 1, 0);
        return tensor_store_real(dtype_info(dtype)->component, data, 2 * index, value);
    }
    if (!dtype_is_float(dtype))
        return fabs(value) < 0x1p64 && value == trunc(value) &&
               tensor_store_integer(dtype, data, index, value < 0, (uint64_t)fabs(value));
    element_set_double(dtype, data, index, value);
    double stored = element_get_double(dtype, data, index);
    return isfinite(value) ? isfinite(stored) && !is_far_past(value, stored)
           : isnan(value)  ? isnan(stored)
                           : isinf(stored);
}

static void gather_columns(const tensor_view_t *self, int64_t first, int64_t count, char *out_data) {
    const shoal_shape_t *shape = &self->shape;
    size_t size = shoal_dtype_size(shape->dtype);
    int64_t index[SHOAL_MAX_RANK], strides[SHOAL_MAX_RANK], offset = 0;
    for (int d = 0; d < shape->rank; d++)
        strides[d] = d ? strides[d - 1] * shape->dims[d - 1] : 1;
    for (int d = shape->rank; d-- > 0; first /= shape->dims[d]) {
        index[d] = first % shape->dims[d];
        offset += index[d] * strides[d];
    }
    for (int64_t i = 0; i < count; i++) {
        memcpy(out_data + i * size, self->data + offset * size, size);
        for (int d = shape->rank; d-- > 0; offset -= shape->dims[d] * strides[d], index[d] = 0) {
            offset += strides[d];
            if (++index[d] < shape->dims[d])
                break;
        }
    }
}

/* Copies elements in their own type, row-major and little-endian. */
static void gather(const tensor_view_t *self, int64_t first, int64_t count, char *out_data) {
    const dtype_info_t *info = dtype_info(self->shape.dtype);
    size_t bytes = count * info->size, width = info->component ? info->size / 2 : info->size;
    if (self->column_major)
        gather_columns(self, first, count, out_data);
    else
        memcpy(out_data, self->data + first * info->size, bytes);
    for (size_t at = 0; self->big_endian && width > 1 && at < bytes; at += width) {
        for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
            char byte = out_data[low];
            out_data[low] = out_data[high];
            out_data[high] = byte;
        }
    }
    for (size_t at = 0; info->class == DTYPE_BOOL && at < bytes; at++)
        out_data[at] = out_data[at] != 0;
}

static bool convert_one(shoal_dtype_t from, const void *in, size_t index, shoal_dtype_t to, void *out) {
    if (dtype_is_complex(from))
        return convert_one(dtype_info(from)->component, in, 2 * index, dtype_info(to)->component, out) &&
               convert_one(dtype_info(from)->component, in, 2 * index + 1, dtype_info(to)->component, out);
    if (dtype_is_float(from))
        return tensor_store_real(to, out, index, element_get_double(from, in, index));
    int64_t value = element_get_int(from, in, index);
    bool negative = value < 0 && from != SHOAL_U64;
    return tensor_store_integer(to, out, index, negative, negative ? 0 - (uint64_t)value : (uint64_t)value);
}

/* The pairs that data sets come in, at the speed of memory. False leaves the work to convert_one. */
static bool convert_quickly(shoal_dtype_t from, const void *in, int64_t count, shoal_dtype_t to, void *out) {
    bool fits = true;
    if (from == SHOAL_U8 && to == SHOAL_F32) {
        for (int64_t i = 0; i < count; i++)
            ((float *)out)[i] = ((const uint8_t *)in)[i];
    } else if (from == SHOAL_F64 && to == SHOAL_F32) {
        for (int64_t i = 0; i < count; i++)
            fits &= fabsf(((float *)out)[i] = (float)((const double *)in)[i]) < INFINITY;
    } else if (from == SHOAL_I64 && to == SHOAL_I32) {
        for (int64_t i = 0; i < count; i++)
            fits &= (((int32_t *)out)[i] = (int32_t)((const int64_t *)in)[i]) == ((const int64_t *)in)[i];
    } else {
        return false;
    }
    return fits;
}

static shoal_status_t misfit(const tensor_view_t *self, int64_t element, const void *value, shoal_dtype_t dtype) {
    shoal_dtype_t from = self->shape.dtype;
    text_t text = {0};
    if (dtype_is_integer(from))
        text_printf(&text, from == SHOAL_U64 ? "%" PRIu64 : "%" PRId64, element_get_int(from, value, 0));
    else if (dtype_is_complex(from))
        text_puts(&text, "the number");
    else
        text_printf(&text, "%.15g", element_get_double(from, value, 0));
    int64_t span = shape_elements(&self->shape);
    for (int d = 0; d < self->shape.rank; d++) {
        span /= self->shape.dims[d];
        text_printf(&text, "%s%" PRId64 "%s", d ? "," : " at [", element / span % self->shape.dims[d],
                    d + 1 == self->shape.rank ? "]" : "");
    }
    shoal_status_t status = status_errorf(SHOAL_OUT_OF_RANGE, "%s does not fit %s", text.data, shoal_dtype_name(dtype));
    text_free(&text);
    return status_hint(status, "correct the data, or export the program for %s", shoal_dtype_name(from));
}

shoal_status_t tensor_view_read(const tensor_view_t *self, int64_t first, int64_t count, shoal_dtype_t dtype,
                                void *out_data) {
    shoal_dtype_t from = self->shape.dtype;
    if (count > 0 && from == dtype)
        gather(self, first, count, out_data);
    if (from == dtype || count == 0)
        return NULL;
    if (dtype_is_complex(from) && !dtype_is_complex(dtype))
        return status_hint(status_errorf(SHOAL_OUT_OF_RANGE, "complex numbers do not fit %s", shoal_dtype_name(dtype)),
                           "save their real parts");
    for (int64_t done = 0; done < count; done += CHUNK) {
        _Alignas(WIDEST_BYTES) char chunk[CHUNK * WIDEST_BYTES];
        int64_t length = MIN(CHUNK, count - done);
        char *out = (char *)out_data + done * shoal_dtype_size(dtype);
        gather(self, first + done, length, chunk);
        if (convert_quickly(from, chunk, length, dtype, out))
            continue;
        for (int64_t i = 0; i < length; i++)
            if (!convert_one(from, chunk, i, dtype, out))
                return misfit(self, first + done + i, chunk + i * shoal_dtype_size(from), dtype);
    }
    return NULL;
}

static bool always_fits(shoal_dtype_t from, shoal_dtype_t to) {
    const dtype_info_t *a = dtype_info(from), *b = dtype_info(to);
    if (from == to || ((to == SHOAL_F32 || to == SHOAL_F64) && !a->component && a->exponent_bits <= b->exponent_bits))
        return true;
    if (dtype_is_float(from) || dtype_is_complex(from))
        return false;
    if (dtype_is_float(to))
        return to == SHOAL_BF16 || (to == SHOAL_F16 && a->bits <= 8);
    return dtype_is_integer(to) && a->bits < b->bits && (b->class == DTYPE_SIGNED || a->class != DTYPE_SIGNED);
}

static shoal_status_t read_through(const tensor_view_t *self, shoal_dtype_t dtype) {
    _Alignas(WIDEST_BYTES) char chunk[CHUNK * WIDEST_BYTES];
    int64_t count = shape_elements(&self->shape);
    for (int64_t done = 0; done < count; done += CHUNK)
        TRY(tensor_view_read(self, done, MIN(CHUNK, count - done), dtype, chunk));
    return NULL;
}

shoal_status_t tensor_view_check(const tensor_view_t *self, shoal_dtype_t dtype) {
    if (always_fits(self->shape.dtype, dtype))
        return NULL;
    /* The file's own order is quickest; only an error needs the true index. */
    tensor_view_t as_stored = *self;
    as_stored.column_major = false;
    shoal_status_t status = read_through(&as_stored, dtype);
    if (!status || !self->column_major)
        return status;
    shoal_status_free(status);
    return read_through(self, dtype);
}
