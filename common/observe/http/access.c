#include "common/observe/http/access.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <sodium.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/encoding.h"
#include "common/base/file.h"
#include "common/base/secret_file.h"
#include "common/observe/http/peer_user.h"

#define MAKE_ONE "make one with: (umask 077; head -c 24 /dev/urandom | base64 >FILE)"

static bool is_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, address_unmapped(host), &v4) == 1)
        return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

/* Editors add a byte order mark, and line ends of either kind. */
static shoal_status_t take_token(http_access_t *self, const uint8_t *start, size_t size) {
    const uint8_t *end = start + size;
    start += encoding_mark_size(start, size);
    while (start < end && isspace(*start))
        start++;
    while (start < end && isspace(end[-1]))
        end--;
    for (const uint8_t *c = start; c < end; c++)
        if (*c <= ' ' || *c > '~')
            return status_errorf(SHOAL_INVALID_ARGUMENT, "a token is one word of printable ASCII");
    if (end - start < MIN_HTTP_TOKEN_BYTES)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the token has %td characters, and needs at least %d", end - start,
                             MIN_HTTP_TOKEN_BYTES);
    crypto_hash_sha256(self->token_hash, start, end - start);
    self->has_token = true;
    return NULL;
}

static shoal_status_t read_token(http_access_t *self, const char *path) {
    blob_t *file = NULL;
    shoal_status_t status = file_read(path, MAX_HTTP_TOKEN_BYTES, &file);
    if (!status)
        status = status_context(take_token(self, file->data, file->size), "%s", path);
    blob_release(file);
    status = status ? status_hint(status, MAKE_ONE) : secret_file_check(path);
    if (!status)
        return NULL;
    shoal_status_t refusal =
        status_errorf(SHOAL_INVALID_ARGUMENT, "--http-token-file: %s", shoal_status_message(status));
    shoal_status_free(status);
    return refusal;
}

shoal_status_t http_access_init(http_access_t *self, const http_options_t *options, const address_t *bound) {
    TRY(address_parse(options->address, &self->asked));
    if (options->token_file)
        return read_token(self, options->token_file);
    if (is_loopback(bound->host))
        return NULL;
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                     "--http %s is not on loopback, so it needs --http-token-file FILE",
                                     options->address),
                       MAKE_ONE);
}

static bool bears_token(const http_access_t *self, const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    const char *token = authorization + strlen(scheme);
    token += strspn(token, " ");
    uint8_t hash[sizeof self->token_hash];
    crypto_hash_sha256(hash, (const uint8_t *)token, strlen(token));
    return sodium_memcmp(hash, self->token_hash, sizeof hash) == 0;
}

/* A web site can point its own name at 127.0.0.1, and so have a visitor's browser read this port. The name shows. */
static bool names_this_machine(const http_access_t *self, const char *header) {
    char host[ADDRESS_HOST_BYTES];
    bool bracketed = *header == '[';
    snprintf(host, sizeof host, "%.*s", (int)strcspn(header + bracketed, bracketed ? "]" : ":"), header + bracketed);
    return is_loopback(host) || strcasecmp(host, "localhost") == 0 || strcasecmp(host, self->asked.host) == 0;
}

/* Root could read our memory, and is who forwards a container's ports. */
static bool is_own_user(int fd) {
    uid_t user = 0;
    return peer_user_find(fd, &user) && (user == geteuid() || user == 0);
}

http_verdict_t http_access_judge(const http_access_t *self, int fd, const char *authorization, const char *host) {
    if (self->has_token)
        return bears_token(self, authorization) ? HTTP_ALLOWED : HTTP_NEEDS_TOKEN;
    if (host && !names_this_machine(self, host))
        return HTTP_FOREIGN_HOST;
    return is_own_user(fd) ? HTTP_ALLOWED : HTTP_FOREIGN_USER;
}
