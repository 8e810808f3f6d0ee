/* The AEAD ciphers of tensor links, behind one interface. Nonces are counters, so a key serves one direction only. */
#pragma once

#include <sodium.h>

#include "common/base/status.h"
#include "common/wire/libcrypto.h"

/* Bits on the wire. Of those that both ends have, the highest is used. */
typedef enum { CIPHER_CHACHA20_POLY1305 = 1, CIPHER_AES256_GCM = 2, CIPHER_AEGIS128L = 4 } cipher_kind_t;

enum { CIPHER_KEY_BYTES = 32 };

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
    uint8_t key[CIPHER_KEY_BYTES];
    cipher_encrypt_t *encrypt; /* NULL for AES-GCM, which uses the expanded key */
    cipher_decrypt_t *decrypt;
    libcrypto_gcm_t *faster; /* AES-GCM for long records, from the first of them on, where there is a libcrypto */
    uint64_t counter;
    size_t tag_bytes;
} cipher_t;

/* AEGIS comes from the library that $SHOAL_LIBSODIUM names, else the linked libsodium, else a newer one on the
 * loader's path. */
SHOAL_MUST_USE shoal_status_t cipher_find_suite(cipher_suite_t *out_suite);
/* 0 if there is none. */
cipher_kind_t cipher_best(unsigned kinds);
const char *cipher_name(cipher_kind_t kind);

/* It may be moved until it is first used. */
void cipher_init(cipher_t *self, const cipher_suite_t *suite, cipher_kind_t kind, const uint8_t key[CIPHER_KEY_BYTES]);
void cipher_free(cipher_t *self);
/* `record` holds `header_bytes` that stay readable; the encrypted bytes and their tag are put after them. */
void cipher_seal(cipher_t *self, uint8_t *record, size_t header_bytes, const void *plain, size_t size);
SHOAL_MUST_USE bool cipher_open(cipher_t *self, const uint8_t *record, size_t header_bytes, void *out_plain,
                                size_t size);
