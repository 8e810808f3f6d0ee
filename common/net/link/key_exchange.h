/* An ephemeral X25519 exchange, which gives a link forward secrecy: once both ends have wiped their halves, nothing
 * that outlives the link can open a recording of it. The caller must authenticate the public keys. */
#pragma once

#include "common/net/link/cipher.h"

enum { EXCHANGE_KEY_BYTES = crypto_kx_PUBLICKEYBYTES };

typedef struct {
    uint8_t public_key[EXCHANGE_KEY_BYTES], secret_key[crypto_kx_SECRETKEYBYTES];
} key_exchange_t;

/* What each direction's keys derive from. */
typedef struct {
    uint8_t outgoing[CIPHER_KEY_BYTES], incoming[CIPHER_KEY_BYTES];
} link_secrets_t;

void key_exchange_start(key_exchange_t *out_exchange);
/* Wipes `self`. False if the peer's key is one of the few that give a result which anyone can know. */
SHOAL_MUST_USE bool key_exchange_finish(key_exchange_t *self, const uint8_t peer_key[EXCHANGE_KEY_BYTES],
                                        bool is_dialer, link_secrets_t *out_secrets);
