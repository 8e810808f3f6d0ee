#include "common/net/link/key_exchange.h"

#include <assert.h>

_Static_assert(crypto_kx_SESSIONKEYBYTES == CIPHER_KEY_BYTES, "");

void key_exchange_start(key_exchange_t *out_exchange) {
    crypto_kx_keypair(out_exchange->public_key, out_exchange->secret_key);
    cipher_wipe_stack();
}

bool key_exchange_finish(key_exchange_t *self, const uint8_t peer_key[EXCHANGE_KEY_BYTES], bool is_dialer,
                         link_secrets_t *out_secrets) {
    assert(!sodium_is_zero(self->secret_key, sizeof self->secret_key));
    int outcome = (is_dialer ? crypto_kx_client_session_keys : crypto_kx_server_session_keys)(
        out_secrets->incoming, out_secrets->outgoing, self->public_key, self->secret_key, peer_key);
    sodium_memzero(self, sizeof *self);
    cipher_wipe_stack();
    return outcome == 0;
}
