#include "common/formats/data/npy.h"

#include <ctype.h>
#include <string.h>

#include "common/base/memory.h"

#define MAGIC "\x93NUMPY"
#define MAGIC_BYTES 6

/* The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
typedef struct {
    const char *at, *end;
} cursor_t;

bool npy_has_magic(const void *data, size_t size) {
    return size >= MAGIC_BYTES && memcmp(data, MAGIC, MAGIC_BYTES) == 0;
}

static shoal_status_t damaged(const char *what) {
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the .npy header is damaged: %s", what),
                       "save the array again with numpy.save");
}

static bool accept(cursor_t *cursor, const char *word) {
    size_t length = strlen(word);
    while (cursor->at < cursor->end && isspace((unsigned char)*cursor->at))
        cursor->at++;
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, word, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

static bool read_string(cursor_t *cursor, label_t *out_string) {
    if (!accept(cursor, "'") && !accept(cursor, "\""))
        return false;
    const char *close = memchr(cursor->at, cursor->at[-1], cursor->end - cursor->at);
    if (!close || close - cursor->at >= (ptrdiff_t)sizeof out_string->text)
        return false;
    *out_string = (label_t){{0}};
    memcpy(out_string->text, cursor->at, close - cursor->at);
    cursor->at = close + 1;
    return true;
}

static shoal_status_t read_descr(cursor_t *cursor, tensor_view_t *view) {
    /* NumPy has no code for bfloat16, and writes it as two opaque bytes. */
    static const struct {
        const char *code;
        shoal_dtype_t dtype;
    } codes[] = {{"b1", SHOAL_BOOL}, {"?", SHOAL_BOOL}, {"i1", SHOAL_I8},  {"i2", SHOAL_I16},
                 {"i4", SHOAL_I32},  {"i8", SHOAL_I64}, {"u1", SHOAL_U8},  {"u2", SHOAL_U16},
                 {"u4", SHOAL_U32},  {"u8", SHOAL_U64}, {"f2", SHOAL_F16}, {"V2", SHOAL_BF16},
                 {"f4", SHOAL_F32},  {"f8", SHOAL_F64}, {"c8", SHOAL_C64}, {"c16", SHOAL_C128}};
    label_t descr;
    if (accept(cursor, "["))
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the array has named fields"),
                           "save each field as a plain array");
    if (!read_string(cursor, &descr))
        return damaged("descr is not a string");
    view->big_endian = descr.text[0] == '>';
    const char *code = descr.text + (descr.text[0] && strchr("<>|=", descr.text[0]));
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strcmp(code, codes[i].code) == 0) {
            view->shape.dtype = codes[i].dtype;
            return NULL;
        }
    }
    const char *kind = *code == 'O' ? "Python objects" : *code == 'U' || *code == 'S' ? "strings" : "elements";
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the array holds %s of type '%s', which no program takes",
                                     kind, label_printable(descr.text).text),
                       "convert it to numbers first, as with astype(numpy.float32)");
}

static shoal_status_t read_shape(cursor_t *cursor, shoal_shape_t *shape) {
    if (!accept(cursor, "("))
        return damaged("shape is not a tuple");
    for (shape->rank = 0; !accept(cursor, ")"); accept(cursor, ",")) {
        if (shape->rank == SHOAL_MAX_RANK)
            return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "the rank is past the limit of %d", SHOAL_MAX_RANK);
        const char *start = cursor->at;
        int64_t size = 0;
        for (; cursor->at < cursor->end && isdigit((unsigned char)*cursor->at); cursor->at++)
            if (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, *cursor->at - '0', &size))
                return damaged("a dimension overflows");
        if (cursor->at == start)
            return damaged("a dimension is not a whole number");
        accept(cursor, "L"); /* Python 2's long */
        shape->dims[shape->rank++] = size;
    }
    return NULL;
}

static shoal_status_t read_header(cursor_t *cursor, tensor_view_t *view) {
    bool has_shape = false, has_order = false;
    if (!accept(cursor, "{"))
        return damaged("it is not a dict");
    for (label_t key; !accept(cursor, "}"); accept(cursor, ",")) {
        if (!read_string(cursor, &key) || !accept(cursor, ":"))
            return damaged("a key is not a string");
        if (strcmp(key.text, "descr") == 0) {
            TRY(read_descr(cursor, view));
        } else if (strcmp(key.text, "shape") == 0) {
            TRY(read_shape(cursor, &view->shape));
            has_shape = true;
        } else if (strcmp(key.text, "fortran_order") == 0) {
            view->column_major = accept(cursor, "True");
            has_order = view->column_major || accept(cursor, "False");
        } else {
            return damaged("it has an unknown key");
        }
    }
    return has_shape && has_order && view->shape.dtype ? NULL : damaged("it lacks descr, fortran_order or shape");
}

shoal_status_t npy_parse(const void *data, size_t size, tensor_view_t *out_view) {
    const unsigned char *bytes = data;
    *out_view = (tensor_view_t){0};
    if (!npy_has_magic(data, size) || size < MAGIC_BYTES + 6)
        return damaged("it is cut short");
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the .npy format's version is %d", version),
                           "save it as version 1, 2 or 3");
    size_t start = MAGIC_BYTES + 2 + (version == 1 ? 2 : 4), length = 0;
    for (size_t i = start; i-- > MAGIC_BYTES + 2;)
        length = length << 8 | bytes[i];
    if (length > size - start)
        return damaged("it is cut short");
    cursor_t cursor = {(const char *)data + start, (const char *)data + start + length};
    TRY(read_header(&cursor, out_view));
    return tensor_view_bind(out_view, cursor.end, size - start - length);
}
