/* A cursor over the text of a sharding, which ends in a NUL. Each call skips the spaces before its token. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline char scan_peek(const char **at) {
    while (isspace((unsigned char)**at))
        ++*at;
    return **at;
}

/* Takes `token` if it is next. */
static inline bool scan_take(const char **at, const char *token) {
    scan_peek(at);
    if (strncmp(*at, token, strlen(token)) != 0)
        return false;
    *at += strlen(token);
    return true;
}

/* Takes a number that is not negative. Very large ones saturate. */
static inline bool scan_number(const char **at, int64_t *out_number) {
    if (!isdigit((unsigned char)scan_peek(at)))
        return false;
    for (*out_number = 0; isdigit((unsigned char)**at); ++*at)
        *out_number = *out_number < INT32_MAX ? *out_number * 10 + (**at - '0') : *out_number;
    return true;
}
