#include "common/base/door.h"

#include <stdatomic.h>
#include <string.h>

#include "common/base/status.h"

/* A name that ends in = takes a value, which replaces the @ in its terms. */
static const struct {
    const char *name, *terms[DOOR_SERVER];
} rows[] = {
    /* name, then: C, command, exec, variables */
    {"copies", {"`copies`", "`copies`", "--copies", "SHOAL_COPIES"}},
    {"copies=", {"`.copies = @`", "`copies: @`", "--copies @", "SHOAL_COPIES=@"}},
    {"devices", {"`devices`", "`replicas` times `cores`", "--devices", "SHOAL_DEVICES"}},
    {"keys", {"`keys`", "--keys", "--keys", "SHOAL_KEYS"}},
    {"lease", {"`lease_seconds`", "--lease", "--lease", "SHOAL_LEASE"}},
    {"min-workers", {"`min_workers`", "--min-workers", "--min-workers", "SHOAL_MIN_WORKERS"}},
    {"topology", {"`topology`", "`topology`", "--topology", "SHOAL_TOPOLOGY"}},
    {"wait", {"`wait_seconds`", "--wait", "--wait", "SHOAL_WAIT"}},
    /* A switch of the rewrite, as KEY=VALUE. */
    {"option=", {"\"@\" in `options`", "`--set options.@`", "--option @", "SHOAL_OPTION=@"}},

    /* Where the doors differ by more than a name. */
    {"use-cores=", {"set `.cores = @`", "set `cores: @`", "run it on @ devices", "run it on @ devices"}},
    {"use-more-cores", {"raise `cores`", "raise `cores`", "use more devices", "use more devices"}},
    {"after-fork",
     {"open one in the child", "open one in the child", "read arrays with numpy.asarray before the fork",
      "read arrays with numpy.asarray before the fork"}},
    {"start-again",
     {"open the job again, and restore it with shoal_checkpoints_restore", "run the same command again",
      "start the program again, from what it last saved", "start the program again, from what it last saved"}},
};

static _Atomic door_t chosen;

void door_choose(door_t door) {
    chosen = door;
}

/* `marker` is what stands between the braces. Returns whether it is one of ours. */
static bool append_term(door_t door, const char *marker, size_t size, text_t *out_text) {
    const char *equals = memchr(marker, '=', size);
    size_t name_size = equals ? (size_t)(equals - marker) + 1 : size;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (strlen(rows[i].name) != name_size || memcmp(rows[i].name, marker, name_size) != 0)
            continue;
        for (const char *c = rows[i].terms[door]; *c; c++)
            text_append(out_text, *c == '@' ? marker + name_size : c, *c == '@' ? size - name_size : 1);
        return true;
    }
    return false;
}

static void translate(door_t door, text_t *text) {
    enum { LONGEST_MARKER = 64 };
    if (!text->size || !strstr(text->data, "${"))
        return;
    text_t translated = {0};
    const char *rest = text->data;
    for (const char *start; (start = strstr(rest, "${"));) {
        text_append(&translated, rest, start - rest);
        rest = start + 2;
        const char *end = memchr(rest, '}', strnlen(rest, LONGEST_MARKER));
        if (end && append_term(door, rest, end - rest, &translated))
            rest = end + 1;
        else
            text_puts(&translated, "${");
    }
    text_puts(&translated, rest);
    text_free(text);
    *text = translated;
}

void door_translate(text_t *text) {
    if (chosen != DOOR_SERVER)
        translate(chosen, text);
}

void door_show(text_t *text) {
    translate(chosen == DOOR_SERVER ? DOOR_COMMAND : chosen, text);
}
