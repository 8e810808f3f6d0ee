/* The worker as a process: an actor for each of its devices. */
#pragma once

#include "common/net/keys/keys.h"
#include "common/observe/http/http.h"

/* NULL or 0 gives the default. */
typedef struct {
    const char *coordinator;
    const keys_t *keys;
    const char *name, *domain;
    const char *device;
    const char *const *device_options; /* "key=value", ended by NULL */
    int threads;
    const char *listen, *advertise; /* default: any port, on the address that reaches the coordinator */
    uint64_t memory_bytes;
    int max_programs;
    const char *data_folder;
    uint64_t keep_ns;  /* how long state is kept without a coordinator */
    uint64_t grace_ns; /* how long SIGTERM may take to hand state over */
    uint64_t scrub_ns; /* how often the tensors of snapshots are checked */
    const char *fault_file;
    bool checks_invariants; /* after every step; default: from SHOAL_CHECK_INVARIANTS */
    http_options_t http;
} worker_config_t;

/* Serves until SIGINT, or until SIGTERM has drained it, or until the coordinator refuses its key. */
SHOAL_MUST_USE shoal_status_t worker_serve(const worker_config_t *config);
