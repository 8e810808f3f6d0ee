/* A cluster's CURVE keys on disk: a folder for each role, with only that role's secret. */
#pragma once

#include "common/base/status.h"

typedef enum { KEY_ROLE_COORDINATOR, KEY_ROLE_WORKER, KEY_ROLE_CLIENT } key_role_t;

typedef struct keys keys_t;

/* Makes `folder` and a folder for each role in it. Never overwrites a key. */
SHOAL_MUST_USE shoal_status_t keys_generate(const char *folder);
/* `folder` is what keys_generate made, or this role's folder in it. */
SHOAL_MUST_USE shoal_status_t keys_load(const char *folder, key_role_t role, keys_t **out_keys);
void keys_destroy(keys_t **self);
