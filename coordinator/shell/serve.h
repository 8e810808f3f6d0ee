/* The coordinator as a process: the shell around its state machine. */
#pragma once

#include "common/net/keys/keys.h"
#include "common/observe/http/http.h"

typedef struct {
    const char *listen;
    const keys_t *keys;
    uint64_t heartbeat_timeout_ns;                      /* 0: the default */
    uint64_t cache_bytes;                               /* for plans; 0: the default */
    const char *cache_folder;                           /* may be NULL */
    void (*on_listening)(void *context, uint16_t port); /* may be NULL */
    void *context;
    http_options_t http;
    bool shortcuts;
} coordinator_config_t;

/* Serves until SIGINT or SIGTERM. */
SHOAL_MUST_USE shoal_status_t coordinator_serve(const coordinator_config_t *config);
