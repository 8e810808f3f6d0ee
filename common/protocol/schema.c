#include "common/protocol/schema.h"

#include "common/base/status.h"

/* A function for each message gives its rows a scope in which `body_t` names the struct. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MESSAGE(name, number) \
    static const schema_t *schema_of_##name(void) { \
        typedef msg_##name##_t body_t; \
        static const schema_field_t fields[] = {
#define FIELD(type, name, tag) {#name, FIELD_##type, tag, offsetof(body_t, name), NULL},
#define NESTED(message, name, tag) {#name, FIELD_NESTED, tag, offsetof(body_t, name), schema_of_##message},
#define LIST(message, name, tag) {#name, FIELD_LIST, tag, offsetof(body_t, name), schema_of_##message},
#define END(name) \
            {0}}; \
        static const schema_t schema = {#name, sizeof(body_t), fields, COUNT_OF(fields) - 1}; \
        return &schema; \
    }
#include "schemas/all.def"
/* NOLINTEND(bugprone-macro-parentheses) */

#define MESSAGE(name, number) [number] = schema_of_##name,
/* clang-format on */
static const schema_t *(*const SCHEMAS[])(void) = {
#include "schemas/all.def"
};

const schema_t *schema_find(msg_kind_t kind) {
    return (size_t)kind < COUNT_OF(SCHEMAS) && SCHEMAS[kind] ? SCHEMAS[kind]() : NULL;
}
