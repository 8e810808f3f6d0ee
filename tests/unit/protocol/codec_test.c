#include <criterion/criterion.h>
#include <msgpack.h>

#include "common/protocol/codec.h"
#include "common/protocol/schema.h"

static void fill(const schema_t *schema, char *body, arena_t *arena, uint64_t *seed);

static uint64_t any_number(uint64_t *seed) {
    uint64_t number = random_next(seed);
    number >>= random_next(seed) % 64;
    return random_next(seed) % 2 ? number : -number;
}

static const char *any_string(arena_t *arena, uint64_t *seed) {
    return arena_printf(arena, "%*s", (int)(random_next(seed) % 300), "é");
}

static void fill_span(const schema_field_t *field, schema_span_t *span, arena_t *arena, uint64_t *seed) {
    size_t size = field->element ? field->element()->size : 8;
    span->count = 1 + random_next(seed) % (field->element ? 3 : 20);
    char *items = arena_alloc(arena, span->count, size);
    span->items = items;
    for (size_t i = 0; i < span->count; i++) {
        if (field->element)
            fill(field->element(), items + i * size, arena, seed);
        else if (field->type == FIELD_STRS)
            ((wire_STR *)items)[i] = any_string(arena, seed);
        else
            ((uint64_t *)items)[i] = any_number(seed);
    }
}

static void fill(const schema_t *schema, char *body, arena_t *arena, uint64_t *seed) {
    for (const schema_field_t *field = schema->fields; field->name; field++) {
        void *value = body + field->offset;
        if (random_next(seed) % 4 == 0)
            continue;
        if (field->type == FIELD_BOOL)
            *(bool *)value = true;
        else if (field->type == FIELD_DIGEST)
            *(digest_t *)value = (digest_t){any_number(seed), random_next(seed)};
        else if (field->type == FIELD_STR)
            *(wire_STR *)value = any_string(arena, seed);
        else if (field->type == FIELD_NESTED)
            fill(field->element(), value, arena, seed);
        else if (field->type >= FIELD_BYTES)
            fill_span(field, value, arena, seed);
        else
            memcpy(value, &(uint64_t){any_number(seed)}, 8);
    }
}

static text_t any_message(msg_kind_t kind, uint64_t *seed) {
    arena_t first = {0}, second = {0};
    text_t bytes = {0};
    void *body = arena_alloc(&first, 1, schema_find(kind)->size);
    fill(schema_find(kind), body, &first, seed);
    void *copy = message_clone(&second, kind, body);
    arena_clear(&first);
    message_encode(kind, copy, &bytes);
    arena_clear(&second);
    return bytes;
}

static const msg_kind_t KINDS[] = {
#define MESSAGE(name, number) MSG_##name,
#include "schemas/all.def"
};

Test(codec, no_message_uses_a_tag_twice) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        for (const schema_field_t *a = schema_find(KINDS[i])->fields; a->name; a++)
            for (const schema_field_t *b = a + 1; b->name; b++)
                cr_assert_neq(a->tag, b->tag, "%s: %s and %s", message_name(KINDS[i]), a->name, b->name);
}

Test(codec, every_message_comes_back_and_is_messagepack) {
    uint64_t seed = 1;
    for (size_t round = 0; round < 20 * COUNT_OF(KINDS); round++) {
        text_t bytes = any_message(KINDS[round % COUNT_OF(KINDS)], &seed), again = {0};
        msgpack_unpacked tree;
        msgpack_unpacked_init(&tree);
        cr_assert_eq(msgpack_unpack_next(&tree, bytes.data, bytes.size, NULL), MSGPACK_UNPACK_SUCCESS);
        msgpack_unpacked_destroy(&tree);
        arena_t arena = {0};
        message_t message;
        wire_BYTES input = {bytes.data, bytes.size};
        cr_assert_null(message_decode(&input, &arena, &message));
        cr_assert_eq(input.size, 0);
        message_encode(message.kind, &message.shape, &again);
        cr_assert(again.size == bytes.size && memcmp(again.data, bytes.data, bytes.size) == 0, "round %zu", round);
        text_free(&bytes), text_free(&again), arena_clear(&arena);
    }
}

Test(codec, damaged_messages_never_crash_and_cut_ones_are_refused) {
    uint64_t seed = 2;
    for (size_t round = 0; round < 3000; round++) {
        text_t bytes = any_message(KINDS[round % COUNT_OF(KINDS)], &seed);
        size_t at = random_next(&seed) % bytes.size;
        arena_t arena = {0};
        message_t message;
        shoal_status_t status = message_decode(&(wire_BYTES){bytes.data, at}, &arena, &message);
        cr_assert_eq(shoal_status_code(status), SHOAL_INVALID_ARGUMENT);
        shoal_status_free(status);
        bytes.data[at] = (char)random_next(&seed);
        shoal_status_free(message_decode(&(wire_BYTES){bytes.data, bytes.size}, &arena, &message));
        text_free(&bytes), arena_clear(&arena);
    }
}

#define LITERAL(text) ((wire_BYTES){text, sizeof(text) - 1})

Test(codec, the_bytes_are_stable) {
    text_t bytes = {0};
    ENCODE(&bytes, shape, .dtype = 16, .dims = {(int64_t[]){-1, 300}, 2});
    wire_BYTES expected = LITERAL("\x92\x01\x82\x01\x10\x02\x92\xff\xcd\x01\x2c");
    cr_assert_eq(bytes.size, expected.size);
    cr_assert_arr_eq(bytes.data, expected.data, expected.size);
    text_free(&bytes);
}

Test(codec, unknown_messages_and_fields_are_skipped) {
    wire_BYTES input = LITERAL("\x92\xcd\x7f\xff\x81\x01\x91\xc0"
                               "\x92\x03\x82\x63\x92\xd4\x01\x02\x81\xa1x\xca\0\0\0\0\x02\x07");
    arena_t arena = {0};
    message_t message;
    cr_assert_null(message_decode(&input, &arena, &message));
    cr_assert_eq(message.kind, 0x7fff);
    cr_assert_null(message_decode(&input, &arena, &message));
    cr_assert_eq(message.slot_options.kind, 7);
    cr_assert_str_eq(message.slot_options.name, "");
    cr_assert_eq(input.size, 0);
}

static void assert_refused(wire_BYTES input, const char *words) {
    arena_t arena = {0};
    message_t message;
    shoal_status_t status = message_decode(&input, &arena, &message);
    cr_assert_not_null(strstr(shoal_status_message(status), words), "got \"%s\"", shoal_status_message(status));
    cr_assert_eq(arena.reserved_bytes, 0);
    shoal_status_free(status);
}

Test(codec, bad_input_is_refused_before_anything_is_allocated) {
    assert_refused(LITERAL("\x92\x01\x81\x02\xdd\xff\xff\xff\xff\x01"), "shape message, field dims: it is cut short");
    assert_refused(LITERAL("\x92\x03\x81\x01\xa3x\0y"), "field name: a string holds a NUL");
    assert_refused(LITERAL("\x92\x01\x81\x01\xff"), "field dtype: a value has the wrong type");
    enum { COUNT = 1 << 22 };
    static char flood[9 + COUNT] = "\x92\x04\x81\x07\xdd\x00\x40\x00\x00";
    memset(flood + 9, 0x80, COUNT);
    assert_refused((wire_BYTES){flood, sizeof flood}, "past the limit on memory");
    flood[3] = 0x63; /* an unknown tag, then arrays nested millions deep */
    memset(flood + 4, 0x91, COUNT + 5);
    assert_refused((wire_BYTES){flood, sizeof flood}, "cut short");
}
