#include "common/net/link/cipher.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "common/net/os.h"

enum { NONCE_BYTES = 16, TAG_BYTES = 16, AEGIS_TAG_BYTES = 32 };

/* Below this, libsodium's cheaper calls make up for its slower loop. */
enum { LONG_RECORD_BYTES = 1024 };

static bool find_aegis(void *library, cipher_suite_t *suite) {
    int (*start)(void) = (int (*)(void))dlsym(library, "sodium_init");
    suite->aegis_encrypt = (cipher_encrypt_t *)dlsym(library, "crypto_aead_aegis128l_encrypt_detached");
    suite->aegis_decrypt = (cipher_decrypt_t *)dlsym(library, "crypto_aead_aegis128l_decrypt_detached");
    return suite->aegis_encrypt && suite->aegis_decrypt && start && start() >= 0;
}

/* A library that has AEGIS stays loaded: links may outlive whoever found it. */
static bool load_aegis(const char *path, cipher_suite_t *suite) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library || find_aegis(library, suite))
        return library != NULL;
    dlclose(library);
    return false;
}

shoal_status_t cipher_find_suite(cipher_suite_t *out_suite) {
    if (sodium_init() < 0)
        return status_errorf(SHOAL_INTERNAL, "libsodium cannot start");
    *out_suite = (cipher_suite_t){.kinds = CIPHER_CHACHA20_POLY1305};
    const char *path = getenv("SHOAL_LIBSODIUM");
    bool named = path && *path;
    bool has_aegis = named ? load_aegis(path, out_suite)
                           : find_aegis(RTLD_DEFAULT, out_suite) || load_aegis("libsodium.so.26", out_suite);
    if (named && !has_aegis)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "SHOAL_LIBSODIUM: %s cannot be loaded, or is not libsodium 1.0.19 or later", path);
    if (crypto_aead_aes256gcm_is_available()) /* without AES instructions, AEGIS is the slower choice too */
        out_suite->kinds |= CIPHER_AES256_GCM | (has_aegis ? CIPHER_AEGIS128L : 0);
    return NULL;
}

cipher_kind_t cipher_best(unsigned kinds) {
    return kinds & CIPHER_AEGIS128L    ? CIPHER_AEGIS128L
           : kinds & CIPHER_AES256_GCM ? CIPHER_AES256_GCM
                                       : kinds & CIPHER_CHACHA20_POLY1305;
}

const char *cipher_name(cipher_kind_t kind) {
    return kind == CIPHER_AEGIS128L ? "AEGIS-128L" : kind == CIPHER_AES256_GCM ? "AES-256-GCM" : "ChaCha20-Poly1305";
}

void cipher_change_key(cipher_t *self) {
    enum { RECORD_KEY, NEXT_SECRET };
    static const char context[crypto_kdf_CONTEXTBYTES + 1] = "shoal-rk";
    uint8_t secret[CIPHER_KEY_BYTES];
    memcpy(secret, self->next_secret, sizeof secret);
    crypto_kdf_derive_from_key(self->key, sizeof self->key, RECORD_KEY, context, secret);
    crypto_kdf_derive_from_key(self->next_secret, sizeof self->next_secret, NEXT_SECRET, context, secret);
    sodium_memzero(secret, sizeof secret);
    libcrypto_gcm_destroy(&self->faster); /* which wipes its own copy */
    if (!self->encrypt)
        crypto_aead_aes256gcm_beforenm(&self->expanded_key, self->key);
    self->sealed_bytes = self->first_use_ns = 0;
    cipher_wipe_stack();
}

bool cipher_spend(cipher_t *self, size_t size, uint64_t now_ns) {
    self->first_use_ns = self->first_use_ns ? self->first_use_ns : now_ns;
    self->sealed_bytes += size;
    return self->sealed_bytes >= KEY_LIFE_BYTES || now_ns - self->first_use_ns >= KEY_LIFE_NS;
}

void cipher_init(cipher_t *self, const cipher_suite_t *suite, cipher_kind_t kind,
                 const uint8_t secret[CIPHER_KEY_BYTES]) {
    *self = (cipher_t){.tag_bytes = kind == CIPHER_AEGIS128L ? AEGIS_TAG_BYTES : TAG_BYTES};
    if (kind == CIPHER_AEGIS128L) {
        self->encrypt = suite->aegis_encrypt;
        self->decrypt = suite->aegis_decrypt;
    } else if (kind != CIPHER_AES256_GCM) {
        self->encrypt = crypto_aead_chacha20poly1305_ietf_encrypt_detached;
        self->decrypt = crypto_aead_chacha20poly1305_ietf_decrypt_detached;
    }
    memcpy(self->next_secret, secret, CIPHER_KEY_BYTES);
    cipher_change_key(self);
}

void cipher_free(cipher_t *self) {
    libcrypto_gcm_destroy(&self->faster);
    sodium_memzero(self, sizeof *self);
}

static bool uses_libcrypto(cipher_t *self, size_t size) {
    if (size < LONG_RECORD_BYTES)
        return false;
    if (!self->faster)
        self->faster = libcrypto_gcm_new(self->key);
    return self->faster;
}

void cipher_seal(cipher_t *self, uint8_t *record, size_t header_bytes, const void *plain, size_t size) {
    uint8_t nonce[NONCE_BYTES] = {0}, *body = record + header_bytes;
    os_store64(nonce, self->counter++);
    plain = size ? plain : body;
    if (self->encrypt)
        self->encrypt(body, body + size, NULL, plain, size, record, header_bytes, NULL, nonce, self->key);
    else if (uses_libcrypto(self, size))
        libcrypto_gcm_seal(self->faster, nonce, record, header_bytes, plain, size);
    else
        crypto_aead_aes256gcm_encrypt_detached_afternm(body, body + size, NULL, plain, size, record, header_bytes, NULL,
                                                       nonce, &self->expanded_key);
}

bool cipher_open(cipher_t *self, const uint8_t *record, size_t header_bytes, void *out_plain, size_t size) {
    uint8_t nonce[NONCE_BYTES] = {0};
    const uint8_t *body = record + header_bytes;
    os_store64(nonce, self->counter++);
    if (self->decrypt)
        return self->decrypt(out_plain, NULL, body, size, body + size, record, header_bytes, nonce, self->key) == 0;
    if (uses_libcrypto(self, size))
        return libcrypto_gcm_open(self->faster, nonce, record, header_bytes, out_plain, size);
    return crypto_aead_aes256gcm_decrypt_detached_afternm(out_plain, NULL, body, size, body + size, record,
                                                          header_bytes, nonce, &self->expanded_key) == 0;
}
