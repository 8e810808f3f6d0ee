/* The AEAD ciphers of tensor links, behind one interface. Nonces are counters, so a key serves one direction only.
 *
 * Keys come from a chain of secrets: each secret gives one key and the next secret, and is then wiped. So what a
 * process holds now opens nothing that was sealed under an earlier key. */
#pragma once

#include <sodium.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/net/link/libcrypto.h"

/* Bits on the wire. Of those that both ends have, the highest is used. */
typedef enum { CIPHER_CHACHA20_POLY1305 = 1, CIPHER_AES256_GCM = 2, CIPHER_AEGIS128L = 4 } cipher_kind_t;

enum { CIPHER_KEY_BYTES = 32 };

/* A key is spent once it has sealed so much, or been in use for so long. */
#define KEY_LIFE_BYTES (64 * (uint64_t)MIB)
#define KEY_LIFE_NS (10 * NS_PER_S)

typedef __typeof__(crypto_aead_chacha20poly1305_ietf_encrypt_detached) cipher_encrypt_t;
typedef __typeof__(crypto_aead_chacha20poly1305_ietf_decrypt_detached) cipher_decrypt_t;

/* What this process can use. */
typedef struct {
    unsigned kinds;
    cipher_encrypt_t *aegis_encrypt;
    cipher_decrypt_t *aegis_decrypt;
} cipher_suite_t;

typedef struct {
    crypto_aead_aes256gcm_state expanded_key;
    uint8_t key[CIPHER_KEY_BYTES], next_secret[CIPHER_KEY_BYTES];
    cipher_encrypt_t *encrypt; /* NULL for AES-GCM, which uses the expanded key */
    cipher_decrypt_t *decrypt;
    libcrypto_gcm_t *faster; /* AES-GCM for long records, from the first of them on, where there is a libcrypto */
    uint64_t counter;
    uint64_t sealed_bytes, first_use_ns; /* of this key */
    size_t tag_bytes;
} cipher_t;

/* AEGIS comes from the library that $SHOAL_LIBSODIUM names, else the linked libsodium, else a newer one on the
 * loader's path. */
SHOAL_MUST_USE shoal_status_t cipher_find_suite(cipher_suite_t *out_suite);
/* 0 if there is none. */
cipher_kind_t cipher_best(unsigned kinds);
const char *cipher_name(cipher_kind_t kind);

void cipher_init(cipher_t *self, const cipher_suite_t *suite, cipher_kind_t kind,
                 const uint8_t secret[CIPHER_KEY_BYTES]);
/* Counts a record that is about to be sealed. True if it must be the last under this key. */
bool cipher_spend(cipher_t *self, size_t size, uint64_t now_ns);
void cipher_change_key(cipher_t *self);
void cipher_free(cipher_t *self);
/* `record` holds `header_bytes` that stay readable; the encrypted bytes and their tag are put after them. */
void cipher_seal(cipher_t *self, uint8_t *record, size_t header_bytes, const void *plain, size_t size);
SHOAL_MUST_USE bool cipher_open(cipher_t *self, const uint8_t *record, size_t header_bytes, void *out_plain,
                                size_t size);

/* For after a call of libsodium's on a secret, of which it may leave copies below the caller's frame. */
static inline void cipher_wipe_stack(void) {
    sodium_stackzero(8 * (size_t)KIB);
}
