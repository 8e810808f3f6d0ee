/* Reading messages, in one pass and straight into their structs.
 *
 * msgpack-c's unpacker allocates from claimed counts, so it is safe only behind a scan of every header. That scan is
 * all that decoding needs, so the unpacker is not used. Recursion follows the schemas, which have no cycles; unknown
 * values are skipped with a counter, so input cannot deepen the stack. */
#include <msgpack.h>
#include <string.h>

#include "common/base/bounds.h"
#include "common/protocol/codec.h"
#include "common/protocol/schema.h"

typedef struct {
    const uint8_t *next, *end;
    arena_t *arena;
    uint64_t budget_bytes;
    const char *problem;
    const schema_field_t *field; /* the innermost one that has the problem */
} message_reader_t;

/* One value's header. `number` is an integer, a float's bits, or a count; `payload` is a string's or binary's. */
typedef struct {
    msgpack_object_type type;
    uint64_t number;
    const uint8_t *payload;
} token_t;

/* The first bytes 0xc0 to 0xdf: `width` bytes of number follow, then `fixed` bytes that are in no count. */
static const struct {
    uint8_t type, width, fixed;
} FORMATS[32] = {
#define ROW(byte, type, width, fixed) [(byte)-0xc0] = {MSGPACK_OBJECT_##type, width, fixed}
    ROW(0xc2, BOOLEAN, 0, 0),
    ROW(0xc3, BOOLEAN, 0, 0),
    ROW(0xc4, BIN, 1, 0),
    ROW(0xc5, BIN, 2, 0),
    ROW(0xc6, BIN, 4, 0),
    ROW(0xc7, EXT, 1, 1),
    ROW(0xc8, EXT, 2, 1),
    ROW(0xc9, EXT, 4, 1),
    ROW(0xca, FLOAT32, 4, 0),
    ROW(0xcb, FLOAT64, 8, 0),
    ROW(0xcc, POSITIVE_INTEGER, 1, 0),
    ROW(0xcd, POSITIVE_INTEGER, 2, 0),
    ROW(0xce, POSITIVE_INTEGER, 4, 0),
    ROW(0xcf, POSITIVE_INTEGER, 8, 0),
    ROW(0xd0, NEGATIVE_INTEGER, 1, 0),
    ROW(0xd1, NEGATIVE_INTEGER, 2, 0),
    ROW(0xd2, NEGATIVE_INTEGER, 4, 0),
    ROW(0xd3, NEGATIVE_INTEGER, 8, 0),
    ROW(0xd4, EXT, 0, 2),
    ROW(0xd5, EXT, 0, 3),
    ROW(0xd6, EXT, 0, 5),
    ROW(0xd7, EXT, 0, 9),
    ROW(0xd8, EXT, 0, 17),
    ROW(0xd9, STR, 1, 0),
    ROW(0xda, STR, 2, 0),
    ROW(0xdb, STR, 4, 0),
    ROW(0xdc, ARRAY, 2, 0),
    ROW(0xdd, ARRAY, 4, 0),
    ROW(0xde, MAP, 2, 0),
    ROW(0xdf, MAP, 4, 0),
#undef ROW
};

static bool refuse(message_reader_t *self, const char *problem) {
    self->problem = problem;
    return false;
}

static bool has_bytes(message_reader_t *self, uint64_t count) {
    return count <= (uint64_t)(self->end - self->next) || refuse(self, "it is cut short");
}

static bool read_long_header(message_reader_t *self, uint8_t first, token_t *token) {
    unsigned width = FORMATS[first - 0xc0].width, fixed = FORMATS[first - 0xc0].fixed;
    if (first == 0xc1)
        return refuse(self, "it is not MessagePack");
    if (!has_bytes(self, width + fixed))
        return false;
    *token = (token_t){.type = FORMATS[first - 0xc0].type, .number = first == 0xc3};
    bool negative = token->type == MSGPACK_OBJECT_NEGATIVE_INTEGER && *self->next >= 0x80;
    if (negative)
        token->number = UINT64_MAX;
    else if (token->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        token->type = MSGPACK_OBJECT_POSITIVE_INTEGER;
    for (unsigned i = 0; i < width; i++)
        token->number = token->number << 8 | self->next[i];
    self->next += width + fixed;
    return true;
}

/* Every count is checked against the bytes left here. */
static bool read_token(message_reader_t *self, token_t *token) {
    if (!has_bytes(self, 1))
        return false;
    uint8_t first = *self->next++;
    if (first < 0x80 || first >= 0xe0) {
        *token = (token_t){.type = first < 0x80 ? MSGPACK_OBJECT_POSITIVE_INTEGER : MSGPACK_OBJECT_NEGATIVE_INTEGER,
                           .number = (uint64_t)(int8_t)first};
        return true;
    }
    if (first < 0xa0)
        *token = (token_t){.type = first < 0x90 ? MSGPACK_OBJECT_MAP : MSGPACK_OBJECT_ARRAY, .number = first & 15};
    else if (first < 0xc0)
        *token = (token_t){.type = MSGPACK_OBJECT_STR, .number = first & 31};
    else if (!read_long_header(self, first, token))
        return false;
    switch (token->type) {
    case MSGPACK_OBJECT_ARRAY: return has_bytes(self, token->number);
    case MSGPACK_OBJECT_MAP: return has_bytes(self, 2 * token->number);
    case MSGPACK_OBJECT_STR:
    case MSGPACK_OBJECT_BIN:
    case MSGPACK_OBJECT_EXT:
        if (!has_bytes(self, token->number))
            return false;
        token->payload = self->next;
        self->next += token->number;
        return true;
    default: return true;
    }
}

static bool expect(message_reader_t *self, msgpack_object_type type, token_t *token) {
    return read_token(self, token) && (token->type == type || refuse(self, "a value has the wrong type"));
}

static bool skip_value(message_reader_t *self) {
    for (uint64_t left = 1; left > 0; left--) {
        token_t token;
        if (!has_bytes(self, left) || !read_token(self, &token))
            return false;
        if (token.type == MSGPACK_OBJECT_ARRAY || token.type == MSGPACK_OBJECT_MAP)
            left += token.number * (token.type == MSGPACK_OBJECT_MAP ? 2 : 1);
    }
    return true;
}

static bool spend(message_reader_t *self, uint64_t bytes) {
    if (bytes > self->budget_bytes)
        return refuse(self, "its lists and strings are past the limit on memory");
    self->budget_bytes -= bytes;
    return true;
}

static bool read_unsigned(message_reader_t *self, uint64_t *out_value) {
    token_t token;
    if (!expect(self, MSGPACK_OBJECT_POSITIVE_INTEGER, &token))
        return false;
    *out_value = token.number;
    return true;
}

static bool read_signed(message_reader_t *self, int64_t *out_value) {
    token_t token;
    if (!read_token(self, &token))
        return false;
    *out_value = (int64_t)token.number;
    return token.type == (*out_value < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER) ||
           refuse(self, "a value is not a signed 64-bit integer");
}

static bool read_string(message_reader_t *self, wire_STR *out_string) {
    token_t token;
    if (!expect(self, MSGPACK_OBJECT_STR, &token) || !spend(self, token.number + 16))
        return false;
    if (memchr(token.payload, 0, token.number))
        return refuse(self, "a string holds a NUL");
    *out_string = token.number ? arena_strndup(self->arena, (const char *)token.payload, token.number) : "";
    return true;
}

static bool read_pair(message_reader_t *self) {
    token_t token;
    return expect(self, MSGPACK_OBJECT_ARRAY, &token) && (token.number == 2 || refuse(self, "a pair is expected"));
}

static void set_empty_strings(const schema_t *schema, char *body) {
    for (const schema_field_t *field = schema->fields; field->name; field++) {
        if (field->type == FIELD_STR)
            *(wire_STR *)(body + field->offset) = "";
        else if (field->type == FIELD_NESTED)
            set_empty_strings(field->element(), body + field->offset);
    }
}

static bool read_body(message_reader_t *self, const schema_t *schema, char *body);

static bool read_array(message_reader_t *self, const schema_field_t *field, schema_span_t *out_span) {
    const schema_t *element = field->type == FIELD_LIST ? field->element() : NULL;
    size_t item_size = element ? element->size : field->type == FIELD_INTS ? sizeof(int64_t) : sizeof(wire_STR);
    token_t token;
    if (!expect(self, MSGPACK_OBJECT_ARRAY, &token) || !spend(self, token.number * item_size + 16))
        return false;
    void *items = arena_alloc(self->arena, token.number, item_size);
    *out_span = (schema_span_t){items, token.number};
    bool ok = true;
    for (size_t i = 0; ok && i < token.number; i++) {
        void *item = (char *)items + i * item_size;
        if (element) {
            set_empty_strings(element, item);
            ok = read_body(self, element, item);
        } else {
            ok = field->type == FIELD_INTS ? read_signed(self, item) : read_string(self, item);
        }
    }
    return ok;
}

static bool read_value(message_reader_t *self, const schema_field_t *field, void *value) {
    token_t token = {0};
    bool ok;
    switch (field->type) {
    case FIELD_U64: return read_unsigned(self, value);
    case FIELD_I64: return read_signed(self, value);
    case FIELD_BOOL:
        ok = expect(self, MSGPACK_OBJECT_BOOLEAN, &token);
        *(bool *)value = token.number != 0;
        return ok;
    case FIELD_F64:
        ok = expect(self, MSGPACK_OBJECT_FLOAT64, &token);
        memcpy(value, &token.number, sizeof(double));
        return ok;
    case FIELD_DIGEST:
        return read_pair(self) && read_unsigned(self, &((digest_t *)value)->high) &&
               read_unsigned(self, &((digest_t *)value)->low);
    case FIELD_STR: return read_string(self, value);
    case FIELD_BYTES:
        ok = expect(self, MSGPACK_OBJECT_BIN, &token);
        *(wire_BYTES *)value = (wire_BYTES){token.payload, token.number};
        return ok;
    case FIELD_NESTED: return read_body(self, field->element(), value);
    default: return read_array(self, field, value);
    }
}

static const schema_field_t *find_field(const schema_t *schema, uint64_t tag) {
    if (tag - 1 < schema->field_count && schema->fields[tag - 1].tag == tag)
        return &schema->fields[tag - 1];
    for (const schema_field_t *field = schema->fields; field->name; field++)
        if (field->tag == tag)
            return field;
    return NULL;
}

static bool read_body(message_reader_t *self, const schema_t *schema, char *body) {
    token_t map;
    if (!expect(self, MSGPACK_OBJECT_MAP, &map))
        return false;
    for (uint64_t i = 0, tag; i < map.number; i++) {
        if (!read_unsigned(self, &tag))
            return false;
        const schema_field_t *field = find_field(schema, tag);
        if (field ? read_value(self, field, body + field->offset) : skip_value(self))
            continue;
        if (!self->field)
            self->field = field;
        return false;
    }
    return true;
}

static bool read_message(message_reader_t *self, message_t *message) {
    uint64_t number;
    if (!read_pair(self) || !read_unsigned(self, &number))
        return false;
    if (number > INT32_MAX)
        return refuse(self, "its number is out of range");
    message->kind = (msg_kind_t)number;
    const schema_t *schema = schema_find(message->kind);
    if (!schema)
        return skip_value(self);
    char *body = (char *)&message->shape; /* where every member of the union starts */
    set_empty_strings(schema, body);
    return read_body(self, schema, body);
}

shoal_status_t message_decode(wire_BYTES *bytes, arena_t *arena, message_t *out_message) {
    memset(out_message, 0, sizeof *out_message);
    if (bytes->size == 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "malformed message: it is empty");
    message_reader_t reader = {.next = bytes->data,
                               .end = (const uint8_t *)bytes->data + bytes->size,
                               .arena = arena,
                               .budget_bytes = MAX_DECODED_BYTES};
    if (!read_message(&reader, out_message))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "malformed %s message%s%s: %s", message_name(out_message->kind),
                             reader.field ? ", field " : "", reader.field ? reader.field->name : "", reader.problem);
    *bytes = (wire_BYTES){reader.next, reader.end - reader.next};
    return NULL;
}
