#include "common/wire/handshake.h"

#include "common/wire/os.h"
#include "common/wire/protocol.h"

#define MAGIC "shoal-tl"

enum { FIELDS_AT = 8, FIELD_COUNT = sizeof(greeting_fields_t) / 8, NONCE_AT = 72, MAC_AT = 104, DIGEST_BYTES = 32 };

/* Keyed BLAKE2b of a letter for the use, the hello if there is one, and a greeting up to its MAC. */
static void derive(uint8_t out_digest[DIGEST_BYTES], const uint8_t *secret, uint8_t use, const greeting_t *hello,
                   const greeting_t *greeting) {
    crypto_generichash_state state;
    crypto_generichash_init(&state, secret, LINK_SECRET_BYTES, DIGEST_BYTES);
    crypto_generichash_update(&state, &use, 1);
    if (hello)
        crypto_generichash_update(&state, hello->bytes, GREETING_BYTES);
    crypto_generichash_update(&state, greeting->bytes, MAC_AT);
    crypto_generichash_final(&state, out_digest, DIGEST_BYTES);
}

void courier_client_secret(const uint8_t secret[LINK_SECRET_BYTES], uint8_t out_secret[LINK_SECRET_BYTES]) {
    crypto_generichash(out_secret, LINK_SECRET_BYTES, (const uint8_t *)"c", 1, secret, LINK_SECRET_BYTES);
}

greeting_t handshake_write(greeting_fields_t fields, const uint8_t *secret, const greeting_t *hello) {
    greeting_t greeting = {MAGIC};
    uint64_t numbers[FIELD_COUNT];
    fields.version = protocol_own_range();
    memcpy(numbers, &fields, sizeof numbers);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        os_store64(greeting.bytes + FIELDS_AT + 8 * i, numbers[i]);
    if (secret) {
        randombytes_buf(greeting.bytes + NONCE_AT, MAC_AT - NONCE_AT);
        derive(greeting.bytes + MAC_AT, secret, 'm', hello, &greeting);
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
    derive(mac, secret, 'm', hello, greeting);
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

link_t *handshake_finish(int fd, const cipher_suite_t *suite, const uint8_t secret[LINK_SECRET_BYTES],
                         const greeting_t *hello, const greeting_t *answer, bool is_dialer) {
    greeting_fields_t fields;
    handshake_read(answer, &fields);
    uint8_t key[CIPHER_KEY_BYTES];
    cipher_t from[2]; /* the acceptor, the dialer */
    for (int i = 0; i < 2; i++) {
        derive(key, secret, i ? 'd' : 'a', hello, answer);
        cipher_init(&from[i], suite, cipher_best(fields.ciphers), key);
    }
    link_t *link = link_new(fd, &from[is_dialer], &from[!is_dialer]);
    sodium_memzero(key, sizeof key);
    sodium_memzero(from, sizeof from);
    return link;
}
