#include "coordinator/rewrite/switches.h"

#include <string.h>

#include "common/base/bounds.h"
#include "common/base/flags.h"
#include "common/base/memory.h"
#include "common/base/text.h"

/* One of the pointers is set. */
typedef struct {
    const char *key;
    bool *on;
    uint64_t *number;
    const char **text;
    int *choice;
    const char *const *choices; /* ended by NULL */
} switch_t;

static int index_of(const char *word, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    return -1;
}

static shoal_status_t refuse_value(const switch_t *row, const char *value) {
    text_t wanted = {0};
    text_puts(&wanted, row->on ? "true or false" : row->number ? "a number, such as 2 or 64MiB" : "one of");
    for (size_t i = 0; row->choices && row->choices[i]; i++)
        text_printf(&wanted, "%s %s", i ? "," : "", row->choices[i]);
    shoal_status_t status = status_errorf(SHOAL_INVALID_ARGUMENT, "option \"%s\" takes %s, not \"%s\"", row->key,
                                          text_string(&wanted), label_printable(value).text);
    text_free(&wanted);
    return status;
}

static shoal_status_t set(const switch_t *row, const char *value) {
    if (row->text) {
        *row->text = value;
        return NULL;
    }
    if (row->number)
        return flags_read_bytes(value, row->number) ? NULL : refuse_value(row, value);
    if (row->on)
        return flags_read_switch(value, row->on) ? NULL : refuse_value(row, value);
    int index = index_of(value, row->choices);
    if (index < 0)
        return refuse_value(row, value);
    *row->choice = index;
    return NULL;
}

static shoal_status_t refuse_key(const switch_t *rows, size_t count, const char *option) {
    label_t key = label_printable(option);
    key.text[strcspn(key.text, "=")] = '\0';
    const char **keys = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = rows[i].key;
    const char *nearest = text_nearest(key.text, keys, count);
    free(keys);
    shoal_status_t status = status_errorf(SHOAL_INVALID_ARGUMENT, "there is no option \"%s\"", key.text);
    return nearest ? status_hint(status, "did you mean \"%s\"?", nearest)
                   : status_hint(status, "docs/reference/rewrite.md lists the options");
}

shoal_status_t switches_read(wire_STRS options, switches_t *out_switches) {
    static const char *const shardings[] = {"annotated", "auto", NULL};
    static const char *const markers[] = {"entry", "outer_loop", "second_loop", "none", NULL};
    switches_t *s = out_switches;
    *s = (switches_t){.spmd = true,
                      .stationary_weights = true,
                      .replicate_by_default = true,
                      .bucket_bytes = 16 * MIB,
                      .shard_updates_from = 64 * KIB};
    const switch_t rows[] = {
        {"spmd", .on = &s->spmd},
        {"sharding", .choice = &s->sharding, .choices = shardings},
        {"mesh", .text = &s->mesh},
        {"whole_axes", .on = &s->whole_axes},
        {"memory", .number = &s->memory},
        {"replicate_by_default", .on = &s->replicate_by_default},
        {"distribute_variables", .on = &s->distribute_variables},
        {"shard_updates", .on = &s->shard_updates},
        {"shard_updates_from", .number = &s->shard_updates_from},
        {"stationary_weights", .on = &s->stationary_weights},
        {"broadcast_by_collective", .on = &s->broadcast_by_collective},
        {"bucket_bytes", .number = &s->bucket_bytes},
        {"host_core", .number = &s->host_core},
        {"step_marker", .choice = &s->step_marker, .choices = markers},
    };
    for (size_t i = 0; i < options.count; i++) {
        const char *option = options.items[i] ? options.items[i] : "";
        size_t length = strcspn(option, "="), row = 0;
        while (row < COUNT_OF(rows) && (strlen(rows[row].key) != length || memcmp(rows[row].key, option, length) != 0))
            row++;
        if (row == COUNT_OF(rows))
            return refuse_key(rows, COUNT_OF(rows), option);
        TRY(set(&rows[row], option + length + (option[length] == '=')));
    }
    return NULL;
}
