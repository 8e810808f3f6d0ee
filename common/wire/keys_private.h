/* What the control links see of keys, and the format of one key file. */
#pragma once

#include "common/base/vec.h"
#include "common/wire/keys.h"

struct keys {
    key_role_t role;
    char *folder; /* the role's own */
    uint8_t secret_key[KEY_BYTES], public_key[KEY_BYTES], coordinator_key[KEY_BYTES];
    VEC(key_holder_t) holders;
};

keys_t *keys_clone(const keys_t *self);
/* Reads the coordinator's list again. A damaged file is an error and admits nobody, but the others still count. If the
 * system cannot read the folder, the list stays as it was. */
SHOAL_MUST_USE shoal_status_t keys_reread(keys_t *self);
const key_holder_t *keys_find_holder(const keys_t *self, const uint8_t public_key[KEY_BYTES]);

typedef struct {
    key_role_t role;
    bool secret;
    uint8_t key[KEY_BYTES];
} key_file_t;

SHOAL_MUST_USE shoal_status_t key_file_read(const char *path, key_file_t *out_file);
/* Fails with ALREADY_EXISTS rather than replace a file. */
SHOAL_MUST_USE shoal_status_t key_file_create(const char *path, const key_file_t *file);
