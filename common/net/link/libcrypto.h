/* AES-256-GCM from OpenSSL 3's libcrypto, which is several times as fast as that of libsodium 1.0.18 and gives the same
 * bytes. The library is loaded at its first use, so it is needed neither to build nor to run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct libcrypto_gcm libcrypto_gcm_t;

/* Takes a 32-byte key. NULL if this system has no such library. */
libcrypto_gcm_t *libcrypto_gcm_new(const uint8_t *key);
void libcrypto_gcm_destroy(libcrypto_gcm_t **self);

/* A nonce has 12 bytes. A record is its readable header, `size` encrypted bytes, and a 16-byte tag. */
void libcrypto_gcm_seal(libcrypto_gcm_t *self, const uint8_t *nonce, uint8_t *record, size_t header_bytes,
                        const void *plain, size_t size);
/* Zeroes `out_plain` if the record is not authentic. */
bool libcrypto_gcm_open(libcrypto_gcm_t *self, const uint8_t *nonce, const uint8_t *record, size_t header_bytes,
                        void *out_plain, size_t size);
