/* From the bytes of a file to the tree. */
#include "common/formats/job/document.h"

#include <yaml.h>

#include "common/base/bounds.h"
#include "common/base/encoding.h"
#include "common/base/hash.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/base/vec.h"

#define MAX_KEYS 256
#define NOT_TEXT \
    "a job file is YAML text, in UTF-8, Windows-1252 or UTF-16 with a byte-order mark; is this the right file?"

typedef struct {
    const char *file;
    bool has_lines;
    arena_t *arena;
    const text_t *text;
    yaml_parser_t parser;
    yaml_event_t event;
    map_t anchors;
    size_t nodes;
} document_reader_t;

typedef VEC(document_node_t *) nodes_t;

/* Mends what editors leave and libyaml refuses: byte order marks, a DOS end-of-file mark, no-break spaces, tabs
 * before a comment or on an empty line, and the fence of a snippet copied from Markdown. */
static text_t tidy(const char *at, size_t size) {
    text_t text = {0};
    const char *end = at + size;
    while (end > at && (end[-1] == '\x1a' || !end[-1]))
        end--;
    while (at < end) {
        at += encoding_mark_size(at, end - at);
        size_t indent = strspn(at, " \t");
        if (strchr("#\r\n", at[indent]))
            at += indent;
        if (strncmp(at, "```", 3) == 0)
            text_puts(&text, "#");
        for (bool ended = false; at < end && !ended; at++) {
            bool no_break = strncmp(at, "\xc2\xa0", 2) == 0;
            text_append(&text, no_break ? " " : at, 1);
            ended = *at == '\n' || *at == '\r';
            at += no_break;
        }
    }
    return text;
}

static document_node_t place(const document_reader_t *self, size_t line) {
    return (document_node_t){.file = self->file, .line = self->has_lines ? (int)line + 1 : 0};
}

static shoal_status_t syntax_error(const document_reader_t *self) {
    const yaml_parser_t *parser = &self->parser;
    const char *text = text_string(self->text), *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        size_t line = 0;
        for (size_t i = 0; i < parser->problem_offset && i < self->text->size; i++)
            line += text[i] == '\n';
        document_node_t at = place(self, line);
        return node_error(&at, NOT_TEXT, "%s", problem);
    }
    /* The mark counts characters, not bytes. */
    const char *mark = text;
    for (size_t i = 0; i < parser->problem_mark.index && *mark; i += (*mark & 0xc0) != 0x80)
        mark++;
    const char *remedy = "check the indentation and the brackets, and put quotes around text that holds : # , [ or {";
    if (*mark == '\t' || strstr(problem, "tab"))
        remedy = "indent with spaces; YAML does not allow tabs there";
    document_node_t at = place(self, parser->problem_mark.line);
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        return node_error(&at, remedy, "this is not valid YAML: %s, %s from line %zu", problem, parser->context,
                          parser->context_mark.line + 1);
    return node_error(&at, remedy, "this is not valid YAML: %s", problem);
}

static shoal_status_t advance(document_reader_t *self) {
    yaml_event_delete(&self->event);
    return yaml_parser_parse(&self->parser, &self->event) ? NULL : syntax_error(self);
}

static uint64_t anchor_key(const yaml_char_t *anchor) {
    return hash_checksum(anchor, strlen((const char *)anchor)).low;
}

static const document_node_t *find_key(const nodes_t *keys, const char *text) {
    VEC_EACH (key, keys)
        if (strcmp((*key)->text, text) == 0)
            return *key;
    return NULL;
}

static shoal_status_t add_pair(nodes_t *keys, nodes_t *items, document_node_t *key, document_node_t *value) {
    if (!key->text)
        return node_error(key, "write `key: value`", "a key must be a word");
    const document_node_t *earlier = find_key(keys, key->text);
    if (earlier)
        return node_error(key, "keep one of them", "\"%s\" is given twice, first on line %d",
                          label_printable(key->text).text, earlier->line);
    if (keys->count == MAX_KEYS)
        return node_error(key, "is this the right file?", "a mapping has more than %d keys", MAX_KEYS);
    VEC_PUSH(keys, key);
    VEC_PUSH(items, value);
    return NULL;
}

static shoal_status_t merge(nodes_t *keys, nodes_t *items, const document_node_t *sources) {
    for (size_t i = 0; i < node_length(sources); i++) {
        const document_node_t *source = node_item(sources, i);
        if (source->kind != NODE_MAP)
            return node_error(source, "write `<<: *name`, where &name marks a mapping", "only a mapping can be merged");
        for (size_t k = 0; k < source->count; k++)
            if (!find_key(keys, source->keys[k]->text))
                TRY(add_pair(keys, items, source->keys[k], source->items[k]));
    }
    return NULL;
}

static shoal_status_t read_node(document_reader_t *self, int depth, document_node_t **out_node);

static shoal_status_t read_children(document_reader_t *self, int depth, bool is_map, nodes_t *keys, nodes_t *items) {
    const document_node_t *merged = NULL;
    for (;;) {
        document_node_t *first = NULL, *second = NULL;
        TRY(advance(self));
        if (self->event.type == YAML_SEQUENCE_END_EVENT || self->event.type == YAML_MAPPING_END_EVENT)
            return merge(keys, items, merged);
        TRY(read_node(self, depth + 1, &first));
        if (!is_map) {
            VEC_PUSH(items, first);
            continue;
        }
        TRY(advance(self));
        TRY(read_node(self, depth + 1, &second));
        if (first->text && strcmp(first->text, "<<") == 0 && !merged)
            merged = second;
        else
            TRY(add_pair(keys, items, first, second));
    }
}

static shoal_status_t read_collection(document_reader_t *self, int depth, document_node_t *node) {
    nodes_t keys = {0}, items = {0};
    shoal_status_t status = read_children(self, depth, node->kind == NODE_MAP, &keys, &items);
    node->count = items.count;
    node->keys = arena_copy(self->arena, keys.items, keys.count * sizeof(document_node_t *));
    node->items = arena_copy(self->arena, items.items, items.count * sizeof(document_node_t *));
    self->nodes += keys.count;
    VEC_FREE(&keys);
    VEC_FREE(&items);
    return status;
}

static void read_scalar(document_reader_t *self, document_node_t *node) {
    const char *text = (const char *)self->event.data.scalar.value;
    bool is_null = self->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (!*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
    node->text = is_null ? NULL : arena_strdup(self->arena, text);
}

/* An anchor is known only once its node is whole, so the tree has no cycles. */
static shoal_status_t read_node(document_reader_t *self, int depth, document_node_t **out_node) {
    const yaml_event_t *event = &self->event;
    document_node_t *node = ARENA_NEW(self->arena, document_node_t);
    *node = place(self, event->start_mark.line);
    *out_node = node;
    if (depth > MAX_NESTING || ++self->nodes > MAX_JOB_ITEMS)
        return node_error(node, "put large values in a tensor file",
                          "the file is past the limit of %d items or %d levels", MAX_JOB_ITEMS, MAX_NESTING);
    if (event->type == YAML_ALIAS_EVENT) {
        document_node_t *target = map_get(&self->anchors, anchor_key(event->data.alias.anchor));
        if (!target)
            return node_error(node, "mark an earlier value with &name to use it as *name", "there is no anchor \"%s\"",
                              label_printable((const char *)event->data.alias.anchor).text);
        *out_node = target;
        return NULL;
    }
    node->kind = event->type == YAML_SCALAR_EVENT          ? NODE_SCALAR
                 : event->type == YAML_MAPPING_START_EVENT ? NODE_MAP
                                                           : NODE_LIST;
    const yaml_char_t *anchor = node->kind == NODE_SCALAR ? event->data.scalar.anchor
                                : node->kind == NODE_MAP  ? event->data.mapping_start.anchor
                                                          : event->data.sequence_start.anchor;
    uint64_t key = anchor ? anchor_key(anchor) : 0;
    if (node->kind == NODE_SCALAR)
        read_scalar(self, node);
    else
        TRY(read_collection(self, depth, node));
    if (key)
        map_put(&self->anchors, key, node);
    return NULL;
}

static shoal_status_t read_stream(document_reader_t *self, document_node_t **out_root) {
    document_node_t *root = NULL;
    do {
        TRY(advance(self));
        if (self->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        document_node_t *node = NULL;
        TRY(advance(self));
        TRY(read_node(self, 0, &node));
        bool empty = node->kind == NODE_SCALAR && !node->text;
        if (root && !empty)
            return node_error(node, "keep one job in a file", "a second YAML document starts here");
        root = empty ? root : node;
    } while (self->event.type != YAML_STREAM_END_EVENT);
    document_node_t nothing = place(self, 0);
    *out_root = root ? root : arena_copy(self->arena, &nothing, sizeof nothing);
    return NULL;
}

static shoal_status_t parse(const char *file, bool has_lines, const char *data, size_t size, arena_t *arena,
                            document_node_t **out_root) {
    shoal_status_t status = encoding_decode(ENCODING_UNICODE_OR_WINDOWS, data, size, arena, &data, &size);
    if (status)
        return status_hint(status_context(status, "%s", file), NOT_TEXT);
    text_t text = tidy(arena_strndup(arena, data, size), size);
    document_reader_t reader = {
        .file = arena_strdup(arena, file), .has_lines = has_lines, .arena = arena, .text = &text};
    if (yaml_parser_initialize(&reader.parser)) {
        yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text_string(&text), text.size);
        status = read_stream(&reader, out_root);
    } else {
        status = status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%s: out of memory", file);
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    map_free(&reader.anchors);
    text_free(&text);

    return status;
}

shoal_status_t document_parse(const char *file, const void *data, size_t size, arena_t *arena,
                              document_node_t **out_root) {
    return parse(file, true, size ? data : "", size, arena, out_root);
}

/* The place of `key`'s value in the map, which gains the key if need be. */
static document_node_t **entry_of(document_node_t *map, const char *key, const char *origin, arena_t *arena) {
    for (size_t i = 0; i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) == 0)
            return &map->items[i];
    document_node_t **keys = ARENA_ARRAY(arena, document_node_t *, map->count + 1),
                    **items = ARENA_ARRAY(arena, document_node_t *, map->count + 1);
    for (size_t i = 0; i < map->count; i++) {
        keys[i] = map->keys[i];
        items[i] = map->items[i];
    }
    keys[map->count] = arena_copy(arena, &(document_node_t){.file = origin, .text = key}, sizeof(document_node_t));
    map->keys = keys;
    map->items = items;
    return &items[map->count++];
}

shoal_status_t document_set(document_node_t *root, const char *setting, arena_t *arena) {
    const char *origin = arena_printf(arena, "--set %s", label_printable(setting).text), *equals = strchr(setting, '=');
    if (!equals || equals == setting)
        return node_error(&(document_node_t){.file = origin}, "write KEY=VALUE, as in steps=100", "this sets nothing");
    char *path = arena_strndup(arena, setting, equals - setting);
    document_node_t **entry = &root;
    for (char *key = strsep(&path, "."); key; key = strsep(&path, ".")) {
        if (!*entry || (*entry)->kind != NODE_MAP)
            *entry = arena_copy(arena, &(document_node_t){.kind = NODE_MAP, .file = origin}, sizeof(document_node_t));
        entry = entry_of(*entry, key, origin, arena);
    }
    return parse(origin, false, equals + 1, strlen(equals + 1), arena, entry);
}
