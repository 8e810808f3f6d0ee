/* The coordinator's /metrics. docs/reference/metrics.md lists them. */
#pragma once

#include "common/base/text.h"
#include "schemas/messages.h"

void cluster_metrics_write(text_t *out_text, const msg_cluster_status_t *status);
