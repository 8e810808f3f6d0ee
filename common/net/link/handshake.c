#include "common/net/link/handshake.h"

#include <assert.h>

#include "common/net/os.h"
#include "common/protocol/versions.h"

#define MAGIC "shoal-tl"

enum { FIELDS_AT = 8, FIELD_COUNT = sizeof(greeting_fields_t) / 8, KEY_AT = 72, MAC_AT = 104, DIGEST_BYTES = 32 };
_Static_assert(KEY_AT + EXCHANGE_KEY_BYTES == MAC_AT && LINK_SECRET_BYTES == crypto_kdf_KEYBYTES, "");

/* The subkeys of an epoch's secret. */
typedef enum { SUBKEY_CLIENT, SUBKEY_MAC, SUBKEY_LINK } subkey_t;

static void derive(uint8_t out_key[LINK_SECRET_BYTES], const uint8_t *secret, subkey_t use) {
    crypto_kdf_derive_from_key(out_key, LINK_SECRET_BYTES, use, MAGIC, secret);
}

/* BLAKE2b under a subkey of: the hello if there is one, a greeting up to its MAC, and `shared` if there is that.
 * `out_digest` may be `shared`. */
static void digest(uint8_t out_digest[DIGEST_BYTES], const uint8_t *secret, subkey_t use, const greeting_t *hello,
                   const greeting_t *greeting, const uint8_t *shared) {
    uint8_t key[LINK_SECRET_BYTES];
    crypto_generichash_state state;
    derive(key, secret, use);
    crypto_generichash_init(&state, key, sizeof key, DIGEST_BYTES);
    if (hello)
        crypto_generichash_update(&state, hello->bytes, GREETING_BYTES);
    crypto_generichash_update(&state, greeting->bytes, MAC_AT);
    if (shared)
        crypto_generichash_update(&state, shared, CIPHER_KEY_BYTES);
    crypto_generichash_final(&state, out_digest, DIGEST_BYTES);
    sodium_memzero(key, sizeof key);
    sodium_memzero(&state, sizeof state);
}

void transfer_client_secret(const uint8_t secret[LINK_SECRET_BYTES], uint8_t out_secret[LINK_SECRET_BYTES]) {
    derive(out_secret, secret, SUBKEY_CLIENT);
}

greeting_t handshake_write(greeting_fields_t fields, const uint8_t *public_key, const uint8_t *secret,
                           const greeting_t *hello) {
    assert(!secret || public_key);
    greeting_t greeting = {MAGIC};
    uint64_t numbers[FIELD_COUNT];
    fields.version = protocol_own_range();
    memcpy(numbers, &fields, sizeof numbers);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        os_store64(greeting.bytes + FIELDS_AT + 8 * i, numbers[i]);
    if (secret) {
        memcpy(greeting.bytes + KEY_AT, public_key, EXCHANGE_KEY_BYTES);
        digest(greeting.bytes + MAC_AT, secret, SUBKEY_MAC, hello, &greeting, NULL);
    }
    return greeting;
}

bool handshake_read(const greeting_t *greeting, greeting_fields_t *out_fields) {
    uint64_t numbers[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        numbers[i] = os_load64(greeting->bytes + FIELDS_AT + 8 * i);
    memcpy(out_fields, numbers, sizeof numbers);
    return memcmp(greeting->bytes, MAGIC, FIELDS_AT) == 0;
}

bool handshake_verify(const greeting_t *greeting, const uint8_t secret[LINK_SECRET_BYTES], const greeting_t *hello) {
    uint8_t mac[DIGEST_BYTES];
    digest(mac, secret, SUBKEY_MAC, hello, greeting, NULL);
    return crypto_verify_32(mac, greeting->bytes + MAC_AT) == 0;
}

shoal_status_t handshake_refusal(const greeting_fields_t *answer) {
    switch (answer->verdict) {
    case VERDICT_VERSION:
        return status_errorf(SHOAL_FAILED_PRECONDITION, "it speaks %s, and we speak %s; upgrade the older one",
                             protocol_label(answer->version).text, protocol_label(protocol_own_range()).text);
    case VERDICT_UNKNOWN_EPOCH:
        return status_errorf(SHOAL_UNAVAILABLE, "it is another worker, or has not joined this epoch of the job");
    case VERDICT_OLD_EPOCH: return status_errorf(SHOAL_ABORTED, "it has moved on to a later epoch of the job");
    case VERDICT_WRONG_NODE:
        return status_hint(status_errorf(SHOAL_UNAVAILABLE, "another worker answers at that address"),
                           "give each worker an --advertise address of its own");
    case VERDICT_WRONG_SECRET: return status_errorf(SHOAL_UNAUTHENTICATED, "it has another secret for this job");
    default: return status_errorf(SHOAL_UNAUTHENTICATED, "its answer is not authentic");
    }
}

bool handshake_finish(key_exchange_t *exchange, const uint8_t secret[LINK_SECRET_BYTES], const greeting_t *hello,
                      const greeting_t *answer, bool is_dialer, link_secrets_t *out_secrets) {
    if (!key_exchange_finish(exchange, (is_dialer ? answer : hello)->bytes + KEY_AT, is_dialer, out_secrets))
        return false;
    /* The epoch's secret goes in too, so that to break X25519 is not enough. */
    digest(out_secrets->outgoing, secret, SUBKEY_LINK, hello, answer, out_secrets->outgoing);
    digest(out_secrets->incoming, secret, SUBKEY_LINK, hello, answer, out_secrets->incoming);
    cipher_wipe_stack();
    return true;
}
