#include "common/formats/data/safetensors.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/bounds.h"

#define LENGTH_BYTES sizeof(uint64_t)
#define METADATA "__metadata__"

static const char *const dtype_names[DTYPE_COUNT] = {[SHOAL_BOOL] = "BOOL",
                                                     [SHOAL_I8] = "I8",
                                                     [SHOAL_I16] = "I16",
                                                     [SHOAL_I32] = "I32",
                                                     [SHOAL_I64] = "I64",
                                                     [SHOAL_U8] = "U8",
                                                     [SHOAL_U16] = "U16",
                                                     [SHOAL_U32] = "U32",
                                                     [SHOAL_U64] = "U64",
                                                     [SHOAL_F16] = "F16",
                                                     [SHOAL_BF16] = "BF16",
                                                     [SHOAL_F32] = "F32",
                                                     [SHOAL_F64] = "F64",
                                                     [SHOAL_C64] = "C64",
                                                     [SHOAL_F8E5M2] = "F8_E5M2",
                                                     [SHOAL_F8E4M3FN] = "F8_E4M3",
                                                     [SHOAL_F8E8M0FNU] = "F8_E8M0",
                                                     [SHOAL_F8E4M3FNUZ] = "F8_E4M3FNUZ",
                                                     [SHOAL_F8E5M2FNUZ] = "F8_E5M2FNUZ"};

bool safetensors_has_magic(const void *data, size_t size) {
    const char *bytes = data;
    return size > LENGTH_BYTES && memcmp(bytes + 4, "\0\0\0\0{", 5) == 0;
}

static shoal_status_t damaged(const char *what) {
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the safetensors header is damaged: %s", what),
                       "copy or save the file again");
}

static shoal_status_t read_shape(const char *dtype_name, const json_t *dims, shoal_shape_t *shape) {
    for (shoal_dtype_t dtype = SHOAL_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (dtype_names[dtype] && strcmp(dtype_names[dtype], dtype_name) == 0)
            shape->dtype = dtype;
    if (!shape->dtype)
        return status_hint(
            status_errorf(SHOAL_INVALID_ARGUMENT, "Shoal does not read the type %s", label_printable(dtype_name).text),
            "save it in a wider one");
    if (!json_is_array(dims) || json_array_size(dims) > SHOAL_MAX_RANK)
        return damaged("shape is not a list, or is too long");
    for (size_t d = 0; d < json_array_size(dims); d++) {
        if (!json_is_integer(json_array_get(dims, d)))
            return damaged("a dimension is not a whole number");
        shape->dims[shape->rank++] = json_integer_value(json_array_get(dims, d));
    }
    return NULL;
}

static shoal_status_t restore_dtype(const char *name, shoal_shape_t *shape) {
    shoal_dtype_t dtype = dtype_find(name, strlen(name));
    if (!shoal_dtype_size(dtype) || shape->dtype != SHOAL_U8 || !shape->rank ||
        shape->dims[shape->rank - 1] != (int64_t)shoal_dtype_size(dtype))
        return damaged("the type in its metadata does not suit its shape");
    shape->dtype = dtype;
    shape->dims[--shape->rank] = 0;
    return NULL;
}

static shoal_status_t read_entry(json_t *entry, const char *true_dtype, const char *data, size_t size,
                                 tensor_view_t *view) {
    const char *dtype_name = NULL;
    json_t *dims = NULL;
    json_int_t begin = 0, end = 0;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &dtype_name, "shape", &dims, "data_offsets", &begin, &end))
        return damaged("it needs dtype, shape and data_offsets");
    TRY(read_shape(dtype_name, dims, &view->shape));
    if (true_dtype)
        TRY(restore_dtype(true_dtype, &view->shape));
    if (begin < 0 || end < begin || (uint64_t)(end - begin) != shoal_shape_size(&view->shape))
        return damaged("data_offsets do not match its shape");
    size_t start = (uint64_t)begin < size ? (size_t)begin : size;
    return tensor_view_bind(view, data + start, size - start);
}

static shoal_status_t read_entries(json_t *header, const char *data, size_t size, arena_t *arena, tensor_view_t *views,
                                   size_t *out_count) {
    const json_t *metadata = json_object_get(header, METADATA);
    for (void *field = json_object_iter(header); field; field = json_object_iter_next(header, field)) {
        const char *name = json_object_iter_key(field);
        if (strcmp(name, METADATA) == 0)
            continue;
        tensor_view_t *view = &views[(*out_count)++];
        view->name = arena_strdup(arena, name);
        const json_t *true_dtype = json_object_get(metadata, arena_printf(arena, "dtype:%s", name));
        shoal_status_t status =
            read_entry(json_object_iter_value(field), json_string_value(true_dtype), data, size, view);
        TRY(status_context(status, "tensor \"%s\"", label_printable(name).text));
    }
    return NULL;
}

shoal_status_t safetensors_parse(const void *data, size_t size, arena_t *arena, tensor_view_t **out_views,
                                 size_t *out_count) {
    uint64_t length = 0;
    if (!safetensors_has_magic(data, size))
        return damaged("it does not start with a length and a brace");
    memcpy(&length, data, LENGTH_BYTES);
    if (length > MAX_TENSOR_HEADER_BYTES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "the safetensors header is past the limit of %s",
                             label_bytes(MAX_TENSOR_HEADER_BYTES).text);
    if (length > size - LENGTH_BYTES)
        return damaged("it is cut short");
    json_error_t error;
    const char *text = (const char *)data + LENGTH_BYTES;
    json_t *header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    if (!header)
        return damaged(label_printable(error.text).text);
    *out_views = ARENA_ARRAY(arena, tensor_view_t, json_object_size(header));
    *out_count = 0;
    shoal_status_t status =
        read_entries(header, text + length, size - LENGTH_BYTES - length, arena, *out_views, out_count);
    json_decref(header);
    return status;
}

static shoal_status_t add_entry(json_t *header, json_t *metadata, const tensor_view_t *view, json_int_t *offset) {
    const shoal_shape_t *shape = &view->shape;
    const char *dtype_name = dtype_names[shape->dtype];
    json_t *dims = json_array();
    for (int d = 0; d < shape->rank; d++)
        json_array_append_new(dims, json_integer(shape->dims[d]));
    if (!dtype_name) {
        text_t key = {0};
        text_printf(&key, "dtype:%s", view->name);
        json_object_set_new(metadata, key.data, json_string(shoal_dtype_name(shape->dtype)));
        text_free(&key);
        json_array_append_new(dims, json_integer((json_int_t)shoal_dtype_size(shape->dtype)));
    }
    json_int_t begin = *offset;
    *offset += (json_int_t)shoal_shape_size(shape);
    bool taken = strcmp(view->name, METADATA) == 0 || json_object_get(header, view->name);
    json_t *entry = json_pack("{s:s, s:o, s:[II]}", "dtype", dtype_name ? dtype_name : "U8", "shape", dims,
                              "data_offsets", begin, *offset);
    if (json_object_set_new(header, view->name, entry) != 0 || taken)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a safetensors file cannot hold the name \"%s\", or not twice",
                             label_printable(view->name).text);
    return NULL;
}

shoal_status_t safetensors_header(const tensor_view_t *views, size_t count, text_t *out_bytes) {
    json_t *header = json_object(), *metadata = json_object();
    shoal_status_t status = NULL;
    json_int_t offset = 0;
    for (size_t i = 0; i < count && !status; i++)
        status = add_entry(header, metadata, &views[i], &offset);
    if (json_object_size(metadata))
        json_object_set(header, METADATA, metadata);
    char *text = status ? NULL : json_dumps(header, JSON_COMPACT);
    if (text) {
        uint64_t length = (strlen(text) + 7) / 8 * 8;
        text_append(out_bytes, &length, LENGTH_BYTES);
        text_printf(out_bytes, "%-*s", (int)length, text);
    } else if (!status) {
        status = status_errorf(SHOAL_RESOURCE_EXHAUSTED, "out of memory for a safetensors header");
    }
    free(text);
    json_decref(metadata);
    json_decref(header);
    return status;
}
