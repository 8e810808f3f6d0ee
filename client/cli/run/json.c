#include "client/cli/run/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/tensor/element.h"

void json_append_key(text_t *text, const char *name) {
    text_puts(text, ", ");
    quote_json(text, name);
    text_puts(text, ": ");
}

static void append_float(text_t *text, shoal_dtype_t dtype, double value) {
    if (!isfinite(value)) {
        quote_json(text, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
        return;
    }
    char digits[32];
    for (int precision = dtype == SHOAL_F64 ? 15 : 6;; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        double back = strtod(digits, NULL);
        if ((dtype == SHOAL_F64 ? back : (float)back) == value)
            break;
    }
    text_printf(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static void append_element(text_t *text, shoal_dtype_t dtype, const void *data, size_t index) {
    if (dtype_is_complex(dtype)) {
        shoal_shape_t pair = shape_make(dtype_info(dtype)->component, 1, (int64_t[]){2});
        json_append_tensor(text, &pair, (const char *)data + index * shoal_dtype_size(dtype));
    } else if (dtype_is_float(dtype)) {
        append_float(text, dtype, element_get_double(dtype, data, index));
    } else if (dtype_is_integer(dtype)) {
        text_printf(text, dtype == SHOAL_U64 ? "%" PRIu64 : "%" PRId64, element_get_int(dtype, data, index));
    } else {
        text_puts(text, dtype != SHOAL_BOOL ? "null" : element_get_int(dtype, data, index) ? "true" : "false");
    }
}

static void append_from(text_t *text, const shoal_shape_t *shape, int depth, const void *data, size_t *index) {
    if (depth == shape->rank) {
        append_element(text, shape->dtype, data, (*index)++);
        return;
    }
    text_puts(text, "[");
    for (int64_t i = 0; i < shape->dims[depth]; i++) {
        text_puts(text, i ? ", " : "");
        append_from(text, shape, depth + 1, data, index);
    }
    text_puts(text, "]");
}

void json_append_tensor(text_t *text, const shoal_shape_t *shape, const void *data) {
    size_t index = 0;
    append_from(text, shape, 0, data, &index);
}
