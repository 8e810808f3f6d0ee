/* A worker's answers to `shoal doctor`, and its end of probes. It works beside the state machine, and knows no job. */
#pragma once

#include "common/net/control/shell.h"
#include "common/net/transfer/engine.h"

typedef struct diagnostics diagnostics_t;

/* What these point at outlives the diagnostics. */
typedef struct {
    shell_t *shell;
    transfer_engine_t *transfer_engine;
    uint64_t node;
    const char *name;
    const char *data_folder; /* or NULL */
} diagnostics_config_t;

diagnostics_t *diagnostics_new(const diagnostics_config_t *config);
/* Without the shell's lock, and after the transfer engine is destroyed. */
void diagnostics_destroy(diagnostics_t **self);

/* With the shell's lock. The first two are false for what is not theirs. */
bool diagnostics_on_message(diagnostics_t *self, uint64_t session, const message_t *message);
bool diagnostics_on_transfer_event(diagnostics_t *self, const transfer_event_t *event);
void diagnostics_on_tick(diagnostics_t *self);
