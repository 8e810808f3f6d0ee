#include "common/base/status.h"

#include <errno.h>
#include <string.h>

#include "common/base/door.h"
#include "common/base/memory.h"
#include "common/base/text.h"

struct shoal_status {
    shoal_code_t code;
    text_t message;
};

#define APPEND_ARGUMENTS(text, format) \
    do { \
        va_list arguments; \
        va_start(arguments, format); \
        text_vprintf(text, format, arguments); \
        va_end(arguments); \
        door_translate(text); \
    } while (0)

shoal_status_t shoal_status_new(shoal_code_t code, const char *message) {
    return status_errorf(code, "%s", message ? message : "");
}

shoal_code_t shoal_status_code(shoal_status_t status) {
    return status ? status->code : SHOAL_OK;
}

const char *shoal_status_message(shoal_status_t status) {
    return status ? text_string(&status->message) : "";
}

bool shoal_status_retryable(shoal_status_t status) {
    shoal_code_t code = shoal_status_code(status);
    return code == SHOAL_UNAVAILABLE || code == SHOAL_ABORTED || code == SHOAL_DEADLINE_EXCEEDED ||
           code == SHOAL_CANCELLED;
}

void shoal_status_free(shoal_status_t status) {
    if (status)
        text_free(&status->message);
    free(status);
}

const char *shoal_code_name(shoal_code_t code) {
    static const char *const names[] = {
        "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
        "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
        "DATA_LOSS", "UNAUTHENTICATED"};
    return (size_t)code < COUNT_OF(names) ? names[code] : "UNKNOWN";
}

shoal_status_t status_verrorf(shoal_code_t code, const char *format, va_list arguments) {
    shoal_status_t status = NEW(struct shoal_status);
    status->code = code > SHOAL_OK && code <= SHOAL_UNAUTHENTICATED ? code : SHOAL_UNKNOWN;
    text_vprintf(&status->message, format, arguments);
    door_translate(&status->message);
    return status;
}

shoal_status_t status_errorf(shoal_code_t code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    shoal_status_t status = status_verrorf(code, format, arguments);
    va_end(arguments);
    return status;
}

static shoal_code_t code_of_errno(int error) {
    switch (error) {
    case ENOENT:
    case ENOTDIR: return SHOAL_NOT_FOUND;
    case EEXIST:
    case EADDRINUSE: return SHOAL_ALREADY_EXISTS;
    case EACCES:
    case EPERM:
    case EROFS: return SHOAL_PERMISSION_DENIED;
    case ENOMEM:
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE: return SHOAL_RESOURCE_EXHAUSTED;
    case EINVAL:
    case EISDIR:
    case ENAMETOOLONG:
    case EADDRNOTAVAIL: return SHOAL_INVALID_ARGUMENT;
    default: return SHOAL_UNAVAILABLE;
    }
}

shoal_status_t status_errno(int error, const char *format, ...) {
    shoal_status_t status = shoal_status_new(code_of_errno(error), "");
    char buffer[128];
    APPEND_ARGUMENTS(&status->message, format);
    text_printf(&status->message, ": %s", strerror_r(error, buffer, sizeof buffer));
    return status;
}

shoal_status_t status_context(shoal_status_t status, const char *format, ...) {
    if (!status)
        return NULL;
    text_t message = {0};
    APPEND_ARGUMENTS(&message, format);
    text_printf(&message, ": %s", text_string(&status->message));
    text_free(&status->message);
    status->message = message;
    return status;
}

shoal_status_t status_hint(shoal_status_t status, const char *format, ...) {
    if (!status)
        return NULL;
    text_puts(&status->message, "\n  ");
    APPEND_ARGUMENTS(&status->message, format);
    return status;
}

shoal_status_t status_clone(shoal_status_t status) {
    return status ? shoal_status_new(status->code, text_string(&status->message)) : NULL;
}

shoal_status_t status_join(shoal_status_t first, shoal_status_t second) {
    if (!first)
        return second;
    shoal_status_free(second);
    return first;
}
