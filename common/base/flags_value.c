/* The values of flags and of their variables. Nothing here prints or exits, or depends on the host program's locale. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/clock.h"
#include "common/base/flags.h"
#include "common/base/memory.h"

typedef struct {
    const char *suffix;
    double factor;
} flag_unit_t;

static bool read_quantity(const char *text, const flag_unit_t *units, size_t count, uint64_t *out_value) {
    char *rest = NULL;
    if (!isdigit((unsigned char)*text) && *text != '.')
        return false;
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
    double number = strtod_l(text, &rest, plain);
    freelocale(plain);
    if (rest == text)
        return false;
    rest += *rest == ' ';
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(rest, units[i].suffix) == 0 && number * units[i].factor < 0x1p63) {
            *out_value = (uint64_t)(number * units[i].factor);
            return true;
        }
    }
    return false;
}

bool flags_read_bytes(const char *text, uint64_t *out_bytes) {
    static const flag_unit_t units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"Ki", 0x1p10}, {"KiB", 0x1p10}, {"kB", 1e3},
        {"M", 0x1p20},   {"Mi", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},    {"G", 0x1p30},   {"Gi", 0x1p30},
        {"GiB", 0x1p30}, {"GB", 1e9},    {"T", 0x1p40},   {"Ti", 0x1p40}, {"TiB", 0x1p40}, {"TB", 1e12}};
    return read_quantity(text, units, COUNT_OF(units), out_bytes);
}

bool flags_read_duration(const char *text, uint64_t *out_ns) {
    static const flag_unit_t units[] = {{"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    return read_quantity(text, units, COUNT_OF(units), out_ns);
}

bool flags_read_switch(const char *text, bool *out_on) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out_on = i % 2;
            return true;
        }
    }
    return false;
}

static int most_of(const flag_t *flag) {
    return flag->most ? flag->most : INT_MAX;
}

/* Up to `count` whole numbers with an x between. */
static bool read_counts(const flag_t *flag, const char *text, int *out_counts, size_t count) {
    for (size_t i = 0; i < count; i++)
        out_counts[i] = 1;
    for (size_t i = 0; i < count; i++) {
        char *rest = NULL;
        long long number = strtoll(text, &rest, 10);
        if (rest == text || number < flag->least || number > most_of(flag))
            return false;
        out_counts[i] = (int)number;
        if (*rest != 'x')
            return !*rest;
        text = rest + 1;
    }
    return false;
}

static bool is_among(const char *text, const char *choices) {
    for (size_t length; (length = strcspn(choices, "|")); choices += length + (choices[length] == '|'))
        if (strlen(text) == length && strncasecmp(text, choices, length) == 0)
            return true;
    return false;
}

static void append_item(arena_t *arena, const char *const **list, const char *item) {
    size_t count = 0;
    while (*list && (*list)[count])
        count++;
    const char **items = ARENA_ARRAY(arena, const char *, count + 2);
    for (size_t i = 0; i < count; i++)
        items[i] = (*list)[i];
    items[count] = item;
    *list = items;
}

static shoal_status_t refuse(const char *origin, const char *wanted, const char *text) {
    return status_errorf(SHOAL_INVALID_ARGUMENT, "%s takes %s, not \"%s\"", origin, wanted, label_printable(text).text);
}

static shoal_status_t refuse_choice(const char *origin, const char *choices, const char *text) {
    text_t wanted = {0};
    for (const char *c = choices; *c; c++)
        text_puts(&wanted, *c != '|' ? (char[]){*c, '\0'} : strchr(c + 1, '|') ? ", " : " or ");
    shoal_status_t status = refuse(origin, text_string(&wanted), text);
    text_free(&wanted);
    return status;
}

static shoal_status_t set_time(const flag_t *flag, const char *origin, const char *text) {
    uint64_t duration_ns = 0;
    if (!flags_read_duration(text, &duration_ns))
        return refuse(origin, "a time such as 30s, 500ms or 10m", text);
    if (flag->least && !duration_ns)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s takes a time above zero, such as 1ms", origin);
    if (flag->seconds)
        *flag->seconds = (double)duration_ns / NS_PER_S;
    else
        *flag->duration_ns = duration_ns;
    return NULL;
}

shoal_status_t flag_set(arena_t *arena, const flag_t *flag, const char *origin, const char *text) {
    if (!*text)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s needs a value", origin);
    if (flag->is_choice && !is_among(text, flag->value))
        return refuse_choice(origin, flag->value, text);
    if (flag->string)
        *flag->string = text;
    if (flag->list)
        append_item(arena, flag->list, text);
    if (flag->on && !flags_read_switch(text, flag->on))
        return refuse(origin, "true or false", text);
    if (flag->bytes && !flags_read_bytes(text, flag->bytes))
        return refuse(origin, "a size such as 512MiB or 8G", text);
    if (flag->sizes && !read_counts(flag, text, flag->sizes, FLAG_SIZES))
        return refuse(origin, "up to four sizes, such as 4x2", text);
    if (flag->count && !read_counts(flag, text, flag->count, 1))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s takes a whole number from %d to %d, not \"%s\"", origin,
                             flag->least, most_of(flag), label_printable(text).text);
    return flag->duration_ns || flag->seconds ? set_time(flag, origin, text) : NULL;
}

label_t flag_variable(const flag_t *flag) {
    label_t name;
    snprintf(name.text, sizeof name.text, "SHOAL_%s", flag->name);
    for (char *c = name.text; *c; c++)
        *c = *c == '-' ? '_' : *c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c;
    return name;
}

shoal_status_t flag_set_from_variable(arena_t *arena, const flag_t *flag) {
    label_t variable = flag_variable(flag);
    const char *text = getenv(variable.text);
    if (!text || !*text)
        return NULL;
    if (!flag->list)
        return flag_set(arena, flag, variable.text, text);
    while (*(text += strspn(text, " "))) {
        char *item = arena_strdup(arena, text), *end = item;
        for (; *text && *text != ' '; *end++ = *text++)
            text += text[0] == '\\' && text[1] == ' ';
        *end = '\0';
        TRY(flag_set(arena, flag, variable.text, item));
    }
    return NULL;
}

/* Nothing for zero. */
static void append_value(text_t *value, const flag_t *flag) {
    if (flag->on && *flag->on)
        text_puts(value, "true");
    if (flag->string && *flag->string)
        text_puts(value, *flag->string);
    for (const char *const *item = flag->list ? *flag->list : NULL; item && *item; item++) {
        text_puts(value, value->size ? " " : "");
        for (const char *c = *item; *c; c++)
            text_printf(value, "%s%c", *c == ' ' ? "\\" : "", *c);
    }
    if (flag->count && *flag->count)
        text_printf(value, "%d", *flag->count);
    for (size_t i = 0; flag->sizes && flag->sizes[0] && i < FLAG_SIZES; i++)
        text_printf(value, "%s%d", i ? "x" : "", flag->sizes[i]);
    if (flag->bytes && *flag->bytes)
        text_printf(value, "%" PRIu64, *flag->bytes);
    if (flag->duration_ns && *flag->duration_ns)
        text_printf(value, "%.9f", (double)*flag->duration_ns / NS_PER_S);
    if (flag->seconds && *flag->seconds != 0)
        text_printf(value, "%.9f", *flag->seconds);
}

shoal_status_t flags_fill(arena_t *arena, const flag_t *flags, size_t count) {
    for (size_t i = 0; i < count; i++) {
        text_t value = {0};
        append_value(&value, &flags[i]);
        bool is_zero = value.size == 0;
        text_free(&value);
        if (is_zero)
            TRY(flag_set_from_variable(arena, &flags[i]));
    }
    return NULL;
}

void flag_export(const flag_t *flag) {
    text_t value = {0};
    append_value(&value, flag);
    if (value.size)
        setenv(flag_variable(flag).text, value.data, true);
    else
        unsetenv(flag_variable(flag).text);
    text_free(&value);
}

shoal_status_t flags_check_log_variables(void) {
    const char *level = NULL, *format = NULL;
    const flag_t flags[] = {{"log", "debug|info|warning|error", .string = &level, .is_choice = true},
                            LOG_FORMAT_FLAG(&format)};
    return flags_fill(NULL, flags, COUNT_OF(flags));
}
