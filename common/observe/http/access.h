/* Who may read more than the probes. */
#pragma once

#include "common/net/address.h"
#include "common/observe/http/http.h"

typedef struct {
    bool has_token;
    uint8_t token_hash[32];
    address_t asked; /* as --http gave it */
} http_access_t;

typedef enum { HTTP_ALLOWED, HTTP_NEEDS_TOKEN, HTTP_FOREIGN_HOST, HTTP_FOREIGN_USER } http_verdict_t;

/* Reads the token. Refuses to go without one unless `bound` is on loopback. */
SHOAL_MUST_USE shoal_status_t http_access_init(http_access_t *self, const http_options_t *options,
                                               const address_t *bound);
/* From a request's socket, and its headers, which may be NULL. */
http_verdict_t http_access_judge(const http_access_t *self, int fd, const char *authorization, const char *host);
