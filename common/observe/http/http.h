/* The read-only HTTP port of a coordinator or a worker. One thread serves it, with one request to a connection.
 *
 * Every server has /healthz and /readyz, which answer anybody with one word. The other routes need the token, if there
 * is one, and there must be one off loopback. */
#pragma once

#include "common/base/text.h"

typedef struct http_server http_server_t;

typedef struct {
    const char *address; /* NULL: no server */
    const char *token_file;
} http_options_t;

/* Rows for a table of flags. */
#define HTTP_FLAGS(options) \
    {"http", "HOST:PORT", "serve probes, metrics and the coordinator's status page; off by default", \
     .string = &(options).address}, \
    { \
        "http-token-file", "FILE", "holds the token that --http asks for; needed off loopback", \
            .string = &(options).token_file \
    }

typedef struct {
    const char *path, *content_type;
    void (*write)(void *context, text_t *out_body);
    /* A page that holds no data, and asks for the token itself: it is the body of its own refusal. */
    bool asks_for_token;
} http_route_t;

/* The functions are called on the server's thread. */
typedef struct {
    const char *name; /* for the log */
    /* Each gives NULL, or one word for what is wrong. They must not wait. */
    const char *(*why_unhealthy)(void *context), *(*why_unready)(void *context);
    const http_route_t *routes;
    size_t route_count;
    const char *content_policy; /* for browsers; NULL lets nothing load or run */
    void *context;
} http_site_t;

/* Gives NULL if no address was asked for. What `site` points at outlives the server. */
SHOAL_MUST_USE shoal_status_t http_server_new(const http_options_t *options, const http_site_t *site,
                                              http_server_t **out_server);
void http_server_destroy(http_server_t **self);
