/* The ways in which `shoal run` is asked to stop: Ctrl-C, SIGTERM, the closing of its terminal, and `shoal cancel`. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed at first. */
typedef struct {
    bool is_asked;
    bool at_once; /* it was asked again, so nothing is to be saved */
    uint64_t asked_ns;
    atomic_bool is_cancelled; /* any thread may set it */
} stop_t;

/* Call it before any thread starts. */
void stop_block_signals(void);
/* Takes the requests that have come. True if the first was among them. */
bool stop_poll(stop_t *self);
