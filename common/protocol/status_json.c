#include "common/protocol/status_json.h"

#include <inttypes.h>
#include <math.h>

#include "common/base/json_text.h"
#include "common/base/vec.h"

#define json_of_STR json_text

static json_t *json_of_F64(double value) {
    return isfinite(value) ? json_real(value)
                           : json_string(isnan(value) ? "NaN"
                                         : value > 0  ? "Infinity"
                                                      : "-Infinity");
}

static json_t *json_of_STRS(wire_STRS strings) {
    json_t *array = json_array();
    VEC_EACH (string, &strings)
        json_array_append_new(array, json_of_STR(*string));
    return array;
}

static json_t *json_of_INTS(wire_INTS ints) {
    json_t *array = json_array();
    VEC_EACH (value, &ints)
        json_array_append_new(array, json_integer(*value));
    return array;
}

/* A job's id is a string, since it needs all 64 bits. */
#define json_of_U64(value) json_integer((json_int_t)(value))
#define json_of_I64 json_integer
#define json_of_BOOL json_boolean
#define MESSAGE(name, number) \
    __attribute__((unused)) static json_t *json_of_##name(const msg_##name##_t *message) { \
        json_t *object = json_object();
#define FIELD(type, name, tag) json_object_set_new(object, #name, json_of_##type(message->name));
#define NESTED(type, name, tag) json_object_set_new(object, #name, json_of_##type(&message->name));
#define LIST(type, name, tag) \
    json_object_set_new(object, #name, json_array()); \
    VEC_EACH (item, &message->name) \
        json_array_append_new(json_object_get(object, #name), json_of_##type(item));
#define END(name) \
    return with_id_as_text(object); \
    }

static json_t *with_id_as_text(json_t *object) {
    const json_t *job = json_object_get(object, "job");
    uint64_t id = (uint64_t)json_integer_value(job);
    if (job)
        json_object_set_new(object, "job", id ? json_sprintf("%016" PRIx64, id) : json_null());
    return object;
}

#include "schemas/status.def"

static int append(const char *bytes, size_t size, void *text) {
    text_append(text, bytes, size);
    return 0;
}

void status_json_append(text_t *text, const msg_cluster_status_t *status, const char *only, bool indented) {
    json_t *object = json_of_cluster_status(status);
    json_object_del(object, "error");
    json_object_del(object, "error_code");
    json_dump_callback(only ? json_object_get(object, only) : object, append, text,
                       JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9) | (indented ? JSON_INDENT(2) : JSON_COMPACT));
    text_puts(text, "\n");
    json_decref(object);
}
