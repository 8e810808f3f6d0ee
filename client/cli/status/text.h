/* A cluster's status as tables for a terminal. Whatever users have named is made printable. */
#pragma once

#include "common/base/text.h"
#include "schemas/messages.h"

void status_text_cluster(text_t *out, const msg_cluster_status_t *status, const char *address);
void status_text_jobs(text_t *out, const msg_cluster_status_t *status);
/* Each job's curves, and the newest `events` events. */
void status_text_history(text_t *out, const msg_cluster_status_t *status, size_t events);
