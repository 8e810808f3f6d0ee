/* A cluster's CURVE keys on disk: a folder for each role, with only that role's secret. */
#pragma once

#include "common/base/bounds.h"
#include "common/base/status.h"

enum { KEY_BYTES = 32 };

typedef enum { KEY_ROLE_COORDINATOR, KEY_ROLE_WORKER, KEY_ROLE_CLIENT } key_role_t;

typedef struct keys keys_t;

/* Makes `folder` and a folder for each role in it. Never overwrites a key. */
SHOAL_MUST_USE shoal_status_t keys_generate(const char *folder);
/* `folder` is what keys_generate made, or this role's folder in it. */
SHOAL_MUST_USE shoal_status_t keys_load(const char *folder, key_role_t role, keys_t **out_keys);
/* The coordinator's, even if some of the files that it lists are damaged; `out_damage` names those. */
SHOAL_MUST_USE shoal_status_t keys_survey(const char *folder, keys_t **out_keys, shoal_status_t *out_damage);
void keys_destroy(keys_t **self);

/* "coordinator", "worker" or "client". */
const char *keys_role_name(key_role_t role);

/* Makes a worker's or client's key called `name` in `new_folder`, and lists it with the coordinator, whose keys are in
 * `folder`. A running coordinator takes up both this and keys_revoke within a second. */
SHOAL_MUST_USE shoal_status_t keys_add(const char *folder, key_role_t role, bool is_operator, const char *name,
                                       const char *new_folder);
SHOAL_MUST_USE shoal_status_t keys_revoke(const char *folder, key_role_t role, const char *name);

typedef struct {
    key_role_t role;
    bool is_operator; /* a client that may also drain workers, and see and cancel every job */
    char name[MAX_NAME_BYTES + 1];
    uint8_t public_key[KEY_BYTES];
} key_holder_t;

/* The keys that a coordinator admits, by role and name. keys_generate calls its two "default", and its client is an
 * operator. */
const key_holder_t *keys_holders(const keys_t *self, size_t *out_count);
/* Whether the coordinator's folder has that key's file now, whole or not. */
bool keys_is_listed(const keys_t *self, key_role_t role, const char *name);
