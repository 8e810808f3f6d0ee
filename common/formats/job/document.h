/* A YAML document as a tree whose nodes know their lines, with getters whose errors say where and what to do. */
#pragma once

#include "common/base/arena.h"

#define BAD_INPUT(remedy, ...) status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, __VA_ARGS__), "%s", remedy)

typedef enum { NODE_SCALAR, NODE_LIST, NODE_MAP } node_kind_t;

typedef struct document_node {
    node_kind_t kind;
    const char *file;
    int line;         /* 0: it comes from the command line */
    const char *text; /* of a scalar; NULL for YAML's null */
    size_t count;
    struct document_node **keys, **items; /* keys only in a map */
} document_node_t;

/* Takes UTF-8, UTF-16 or Windows-1252, with any line ends. Aliases share nodes, and `<<` merges maps. */
SHOAL_MUST_USE shoal_status_t document_parse(const char *file, const void *data, size_t size, arena_t *arena,
                                             document_node_t **out_root);
/* Applies "key=value", where the key may be a path such as "options.spmd" and the value is YAML. */
SHOAL_MUST_USE shoal_status_t document_set(document_node_t *root, const char *setting, arena_t *arena);

/* Puts "file:line: " before the message. Takes `status`; success passes through. */
SHOAL_MUST_USE shoal_status_t node_locate(const document_node_t *self, shoal_status_t status);
/* "file:line: <format>", with `remedy` on the next line. */
#define node_error(self, remedy, ...) node_locate(self, BAD_INPUT(remedy, __VA_ARGS__))
/* "there is no <what> "word"", and the nearest of `choices` or all of them. */
SHOAL_MUST_USE shoal_status_t node_unknown(const document_node_t *self, const char *what, const char *word,
                                           const char *const *choices, size_t count) __attribute__((returns_nonnull));

/* NULL if the key is absent or null. */
const document_node_t *node_get(const document_node_t *map, const char *key);
/* Refuses a node that is no map, or has a key that is not among `keys`. `what` is the map: "an argument". */
SHOAL_MUST_USE shoal_status_t node_check_map(const document_node_t *self, const char *what, const char *const *keys,
                                             size_t count);
/* Any other node counts as a list of itself, and NULL as an empty one. */
size_t node_length(const document_node_t *self);
const document_node_t *node_item(const document_node_t *self, size_t index);

typedef struct {
    bool is_integer, negative;
    uint64_t magnitude; /* of an integer */
    double real;
} document_number_t;

/* 12, 1_000, 0x1f, 1e-3, .inf, .nan, true. Leading zeros do not mean octal. */
bool node_number(const document_node_t *self, document_number_t *out_number);

/* Each accepts NULL, and then leaves its output alone. `key` is for errors. */
SHOAL_MUST_USE shoal_status_t node_text(const document_node_t *self, const char *key, const char **out_text);
SHOAL_MUST_USE shoal_status_t node_bool(const document_node_t *self, const char *key, bool *out_value);
SHOAL_MUST_USE shoal_status_t node_int(const document_node_t *self, const char *key, int64_t least, int64_t most,
                                       int64_t *out_value);
/* Gives the index of the word among `choices`. */
SHOAL_MUST_USE shoal_status_t node_choice(const document_node_t *self, const char *key, const char *const *choices,
                                          size_t count, int *out_index);
