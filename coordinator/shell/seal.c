#include "coordinator/shell/seal.h"

#include <sodium.h>

#include "common/net/keys/private.h"

static digest_t authenticate(const keys_t *keys, digest_t source_key, wire_BYTES plan) {
    uint8_t key[crypto_generichash_KEYBYTES];
    crypto_kdf_derive_from_key(key, sizeof key, 1, "shoalpln", keys->secret_key);
    crypto_generichash_state state;
    digest_t mac;
    crypto_generichash_init(&state, key, sizeof key, sizeof mac);
    crypto_generichash_update(&state, (const uint8_t *)&source_key, sizeof source_key);
    crypto_generichash_update(&state, plan.data, plan.size);
    crypto_generichash_final(&state, (uint8_t *)&mac, sizeof mac);
    sodium_memzero(key, sizeof key);
    return mac;
}

void seal_plan(const keys_t *keys, digest_t source_key, const msg_plan_t *plan, text_t *out_bytes) {
    text_t encoded = {0};
    message_encode(MSG_plan, plan, &encoded);
    ENCODE(out_bytes, seal, .source_key = source_key,
           .mac = authenticate(keys, source_key, (wire_BYTES){encoded.data, encoded.size}));
    text_append(out_bytes, encoded.data, encoded.size);
    text_free(&encoded);
}

bool seal_is_authentic(const keys_t *keys, const msg_seal_t *seal, wire_BYTES plan) {
    digest_t mac = authenticate(keys, seal->source_key, plan);
    return sodium_memcmp(&mac, &seal->mac, sizeof mac) == 0;
}
