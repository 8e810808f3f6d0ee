/* What the SHOAL_* variables ask of the plugin. They are the flags of `shoal exec`, which sets them. */
#pragma once

#include "client/shoal.h"
#include "common/base/arena.h"

typedef struct {
    shoal_job_options_t job; /* without a coordinator if the cluster is to be local */
    shoal_local_options_t local;
    const char *const *switches; /* of the rewrite, ended by NULL */
} settings_t;

SHOAL_MUST_USE shoal_status_t settings_read(arena_t *arena, settings_t *out_settings);
