/* libmicrohttpd, loaded when it is asked for. It brings a TLS stack with it, which would add 3 ms and 3 MB to every
 * process that serves no HTTP. */
#pragma once

#include <microhttpd.h>

#include "common/base/status.h"

#define HTTP_LIBRARY_CALLS(CALL) \
    CALL(start_daemon) \
    CALL(stop_daemon) \
    CALL(run) \
    CALL(get_timeout) \
    CALL(get_daemon_info) \
    CALL(get_connection_info) \
    CALL(lookup_connection_value) \
    CALL(create_response_from_buffer_with_free_callback_cls) \
    CALL(add_response_header) \
    CALL(queue_response) \
    CALL(destroy_response)

typedef struct {
#define CALL(name) __typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    HTTP_LIBRARY_CALLS(CALL)
#undef CALL
} http_library_t;

/* It stays loaded. */
SHOAL_MUST_USE shoal_status_t http_library_load(http_library_t *out_library);
