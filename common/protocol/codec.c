/* Writing and copying messages. codec_decode.c reads them.
 *
 * A message is declared once, in schemas/. That gives its C struct, and a table with each field's tag, type and offset.
 * The functions here walk such a table, so no message has code of its own. On the wire a message is MessagePack, its
 * number and then a map from tags to values:
 *
 *   MESSAGE(usage, 73)                 (msg_usage_t){.node = 5, .busy = true}
 *       FIELD(U64, node, 1)
 *       FIELD(U64, used_bytes, 2)      [73, {1: 5, 4: true}]
 *       FIELD(U64, peak_bytes, 3)
 *       FIELD(BOOL, busy, 4)           92 49 82 01 05 04 c3
 *
 * A field that is zero or empty is left out, and reads back as zero. A reader skips tags that it does not know. So a
 * new field needs no new version of the protocol, as long as zero means what its absence did. */
#include "common/protocol/codec.h"

#include <assert.h>
#include <msgpack.h>
#include <string.h>

#include "common/protocol/schema.h"

static size_t count_set_fields(const schema_t *schema, const char *body);

static inline bool is_set(const schema_field_t *field, const void *value) {
    static const char zeros[sizeof(digest_t)] = {0};
    switch (field->type) {
    case FIELD_U64:
    case FIELD_I64:
    case FIELD_F64: return memcmp(value, zeros, sizeof(uint64_t)) != 0; /* by bits, so that -0.0 is sent */
    case FIELD_BOOL: return *(const bool *)value;
    case FIELD_DIGEST: return memcmp(value, zeros, sizeof(digest_t)) != 0;
    case FIELD_STR: return *(const wire_STR *)value && **(const wire_STR *)value;
    case FIELD_NESTED: return count_set_fields(field->element(), value) > 0;
    default: return ((const schema_span_t *)value)->count > 0;
    }
}

static size_t count_set_fields(const schema_t *schema, const char *body) {
    size_t count = 0;
    for (size_t i = 0; i < schema->field_count; i++)
        count += is_set(&schema->fields[i], body + schema->fields[i].offset);
    return count;
}

static int append(void *bytes, const char *data, size_t size) {
    text_t *text = bytes;
    if (size == 1 && text->size + 1 < text->capacity) { /* tags and small numbers: most of a message */
        text->data[text->size++] = *data;
        text->data[text->size] = 0;
    } else {
        text_append(text, data, size);
    }
    return 0;
}

static void pack_string(msgpack_packer *packer, const char *string) {
    msgpack_pack_str_with_body(packer, string ? string : "", string ? strlen(string) : 0);
}

static void pack_body(msgpack_packer *packer, const schema_t *schema, const char *body);

static void pack_array(msgpack_packer *packer, const schema_field_t *field, const schema_span_t *span) {
    assert(span->count <= UINT32_MAX && (span->items || !span->count));
    const schema_t *element = field->type == FIELD_LIST ? field->element() : NULL;
    msgpack_pack_array(packer, span->count);
    for (size_t i = 0; i < span->count; i++) {
        if (element)
            pack_body(packer, element, (const char *)span->items + i * element->size);
        else if (field->type == FIELD_INTS)
            msgpack_pack_int64(packer, ((const int64_t *)span->items)[i]);
        else
            pack_string(packer, ((const wire_STR *)span->items)[i]);
    }
}

static void pack_value(msgpack_packer *packer, const schema_field_t *field, const void *value) {
    const schema_span_t *span = value;
    switch (field->type) {
    case FIELD_U64: msgpack_pack_uint64(packer, *(const uint64_t *)value); break;
    case FIELD_I64: msgpack_pack_int64(packer, *(const int64_t *)value); break;
    case FIELD_BOOL: msgpack_pack_true(packer); break;
    case FIELD_F64: msgpack_pack_double(packer, *(const double *)value); break;
    case FIELD_DIGEST:
        msgpack_pack_array(packer, 2);
        msgpack_pack_uint64(packer, ((const digest_t *)value)->high);
        msgpack_pack_uint64(packer, ((const digest_t *)value)->low);
        break;
    case FIELD_STR: pack_string(packer, *(const wire_STR *)value); break;
    case FIELD_BYTES:
        assert(span->count <= UINT32_MAX);
        msgpack_pack_bin_with_body(packer, span->items, span->count);
        break;
    case FIELD_NESTED: pack_body(packer, field->element(), value); break;
    default: pack_array(packer, field, span);
    }
}

static void pack_body(msgpack_packer *packer, const schema_t *schema, const char *body) {
    msgpack_pack_map(packer, count_set_fields(schema, body));
    for (const schema_field_t *field = schema->fields; field->name; field++) {
        if (!is_set(field, body + field->offset))
            continue;
        msgpack_pack_uint32(packer, field->tag);
        pack_value(packer, field, body + field->offset);
    }
}

void message_encode(msg_kind_t kind, const void *body, text_t *out_bytes) {
    msgpack_packer packer = {out_bytes, append};
    msgpack_pack_array(&packer, 2);
    msgpack_pack_uint32(&packer, kind);
    pack_body(&packer, schema_find(kind), body);
}

static void own_strings(arena_t *arena, wire_STR *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        strings[i] = strings[i] && *strings[i] ? arena_strdup(arena, strings[i]) : "";
}

static void *own_span(arena_t *arena, schema_span_t *span, size_t item_size) {
    void *copy = span->count ? arena_copy(arena, span->items, span->count * item_size) : NULL;
    span->items = copy;
    return copy;
}

/* Replaces every pointer in `body` by one to a copy. */
static void own_body(arena_t *arena, const schema_t *schema, char *body) {
    for (const schema_field_t *field = schema->fields; field->name; field++) {
        void *value = body + field->offset;
        schema_span_t *span = value;
        switch (field->type) {
        case FIELD_STR: own_strings(arena, value, 1); break;
        case FIELD_BYTES: own_span(arena, span, 1); break;
        case FIELD_INTS: own_span(arena, span, sizeof(int64_t)); break;
        case FIELD_STRS: own_strings(arena, own_span(arena, span, sizeof(wire_STR)), span->count); break;
        case FIELD_NESTED: own_body(arena, field->element(), value); break;
        case FIELD_LIST: {
            const schema_t *element = field->element();
            char *items = own_span(arena, span, element->size);
            for (size_t i = 0; i < span->count; i++)
                own_body(arena, element, items + i * element->size);
            break;
        }
        default: break;
        }
    }
}

void *message_clone(arena_t *arena, msg_kind_t kind, const void *body) {
    const schema_t *schema = schema_find(kind);
    void *copy = arena_copy(arena, body, schema->size);
    own_body(arena, schema, copy);
    return copy;
}

const char *message_name(msg_kind_t kind) {
    const schema_t *schema = schema_find(kind);
    return schema ? schema->name : "unknown";
}
