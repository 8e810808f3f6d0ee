/* A cluster's status as JSON, for `shoal status --json` and for /status.json. */
#pragma once

#include "common/base/text.h"
#include "schemas/messages.h"

/* Appends it, in ASCII, with the fields of schemas/status.def: all of them, or the one that `only` names. */
void status_json_append(text_t *text, const msg_cluster_status_t *status, const char *only, bool indented);
