/* A worker's answers to `shoal doctor`, and its end of probes. It works beside the state machine, and knows no job. */
#pragma once

#include "common/net/control/shell.h"
#include "common/net/transfer/engine.h"

typedef struct examiner examiner_t;

/* What these point at outlives the examiner. */
typedef struct {
    shell_t *shell;
    transfer_engine_t *transfer_engine;
    uint64_t node;
    const char *name;
    const char *data_folder; /* or NULL */
} examiner_config_t;

examiner_t *examiner_new(const examiner_config_t *config);
/* Without the shell's lock, and after the transfer engine is destroyed. */
void examiner_destroy(examiner_t **self);

/* With the shell's lock. The first two are false for what is not theirs. */
bool examiner_on_message(examiner_t *self, uint64_t session, const message_t *message);
bool examiner_on_transfer_event(examiner_t *self, const transfer_event_t *event);
void examiner_on_tick(examiner_t *self);
