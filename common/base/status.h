/* Errors that gather context on their way up. */
#pragma once

#include <stdarg.h>

#include "shoal_types.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

SHOAL_MUST_USE shoal_status_t status_errorf(shoal_code_t code, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((returns_nonnull));
SHOAL_MUST_USE shoal_status_t status_verrorf(shoal_code_t code, const char *format, va_list arguments)
    __attribute__((returns_nonnull));
/* "<format>: <strerror(error)>", with the code that suits `error`. */
SHOAL_MUST_USE shoal_status_t status_errno(int error, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((returns_nonnull));
/* Puts "<format>: " before the message. Takes `status`; success passes through. */
SHOAL_MUST_USE shoal_status_t status_context(shoal_status_t status, const char *format, ...) PRINTF_LIKE(2);
/* Adds an indented line below the message, for the remedy. Takes `status`; success passes through. */
SHOAL_MUST_USE shoal_status_t status_hint(shoal_status_t status, const char *format, ...) PRINTF_LIKE(2);
SHOAL_MUST_USE shoal_status_t status_clone(shoal_status_t status);
/* Keeps the first error of the two and frees the other. */
SHOAL_MUST_USE shoal_status_t status_join(shoal_status_t first, shoal_status_t second);

#define TRY(expression) \
    do { \
        shoal_status_t try_status_ = (expression); \
        if (try_status_) \
            return try_status_; \
    } while (0)
