/* Sizes and times. They are apart from the rest of flags.h, which prints and exits, so that libshoal can read them. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/flags.h"

typedef struct {
    const char *suffix;
    double factor;
} unit_t;

static bool read_quantity(const char *text, const unit_t *units, size_t count, uint64_t *out_value) {
    char *rest = NULL;
    if (!isdigit((unsigned char)*text) && *text != '.')
        return false;
    double number = strtod(text, &rest);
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
    static const unit_t units[] = {{"", 1},        {"B", 1},        {"K", 0x1p10},   {"Ki", 0x1p10},  {"KiB", 0x1p10},
                                   {"kB", 1e3},    {"M", 0x1p20},   {"Mi", 0x1p20},  {"MiB", 0x1p20}, {"MB", 1e6},
                                   {"G", 0x1p30},  {"Gi", 0x1p30},  {"GiB", 0x1p30}, {"GB", 1e9},     {"T", 0x1p40},
                                   {"Ti", 0x1p40}, {"TiB", 0x1p40}, {"TB", 1e12}};
    return read_quantity(text, units, COUNT_OF(units), out_bytes);
}

bool flags_read_duration(const char *text, uint64_t *out_ns) {
    static const unit_t units[] = {{"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    return read_quantity(text, units, COUNT_OF(units), out_ns);
}
