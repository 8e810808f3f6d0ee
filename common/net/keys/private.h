/* What the control links see of keys, and the format of one key file. */
#pragma once

#include "common/base/vec.h"
#include "common/net/keys/keys.h"

typedef VEC(key_holder_t) holder_list_t;

struct keys {
    key_role_t role;
    char *folder; /* the role's own */
    uint8_t secret_key[KEY_BYTES], public_key[KEY_BYTES], coordinator_key[KEY_BYTES];
    holder_list_t holders;
    uint64_t doubt_until_ns;  /* while some of them were not at the last reading, else 0 */
    uint64_t revoked_workers; /* how many workers' keys have left the list */
};

keys_t *keys_clone(const keys_t *self);
/* Reads the coordinator's list again. A damaged file is an error and admits nobody, but the others still count. If the
 * system cannot read the folder, the list stays as it was. A reading can miss a file that is being replaced, so a key
 * that has gone stays in the list until a reading at `doubt_until_ns` or later lacks it too. */
SHOAL_MUST_USE shoal_status_t keys_reread(keys_t *self, uint64_t now_ns);
const key_holder_t *keys_find_holder(const keys_t *self, const uint8_t public_key[KEY_BYTES]);

typedef struct {
    key_role_t role;
    bool secret, is_operator;
    uint8_t key[KEY_BYTES];
} key_file_t;

SHOAL_MUST_USE shoal_status_t key_file_read(const char *path, key_file_t *out_file);
/* Fails with ALREADY_EXISTS rather than replace a file. */
SHOAL_MUST_USE shoal_status_t key_file_create(const char *path, const key_file_t *file);
