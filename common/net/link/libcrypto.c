#include "common/net/link/libcrypto.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { TAG_BYTES = 16, GET_TAG = 0x10, SET_TAG = 0x11 /* EVP_CTRL_AEAD_* */ };
enum { NO_ATEXIT = 0x80000 /* OPENSSL_INIT_* */ };

/* The calls are fixed by the library's soname. A libcrypto_gcm_t is its EVP_CIPHER_CTX. Written once. */
static struct {
    int (*OPENSSL_init_crypto)(uint64_t options, const void *settings);
    void *(*OSSL_LIB_CTX_new)(void);
    void *(*EVP_CIPHER_fetch)(void *scope, const char *name, const char *properties);
    libcrypto_gcm_t *(*EVP_CIPHER_CTX_new)(void);
    void (*EVP_CIPHER_CTX_free)(libcrypto_gcm_t *);
    int (*EVP_CIPHER_CTX_ctrl)(libcrypto_gcm_t *, int request, int size, void *bytes);
    int (*EVP_CipherInit_ex2)(libcrypto_gcm_t *, const void *cipher, const uint8_t *key, const uint8_t *nonce,
                              int encrypts, const void *parameters);
    int (*EVP_CipherUpdate)(libcrypto_gcm_t *, uint8_t *out, int *out_size, const uint8_t *in, int size);
    int (*EVP_CipherFinal_ex)(libcrypto_gcm_t *, uint8_t *out, int *out_size);
    void *scope; /* of our own, so that the host program's choice of providers does not reach us */
    void *cipher;
} openssl;

#define FIND(library, name) (openssl.name = (__typeof__(openssl.name))dlsym(library, #name))

static void load(void) {
    void *library = dlopen("libcrypto.so.3", RTLD_LAZY | RTLD_LOCAL);
    if (!library || !FIND(library, OPENSSL_init_crypto) || !FIND(library, OSSL_LIB_CTX_new) ||
        !FIND(library, EVP_CIPHER_fetch) || !FIND(library, EVP_CIPHER_CTX_new) || !FIND(library, EVP_CIPHER_CTX_free) ||
        !FIND(library, EVP_CIPHER_CTX_ctrl) || !FIND(library, EVP_CipherInit_ex2) || !FIND(library, EVP_CipherUpdate) ||
        !FIND(library, EVP_CipherFinal_ex))
        return;
    /* Otherwise `exit` would take the library apart under threads that still use it. */
    openssl.OPENSSL_init_crypto(NO_ATEXIT, NULL);
    openssl.scope = openssl.OSSL_LIB_CTX_new();
    openssl.cipher = openssl.scope ? openssl.EVP_CIPHER_fetch(openssl.scope, "AES-256-GCM", NULL) : NULL;
}

libcrypto_gcm_t *libcrypto_gcm_new(const uint8_t *key) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    libcrypto_gcm_t *self = openssl.cipher ? openssl.EVP_CIPHER_CTX_new() : NULL;
    if (self && openssl.EVP_CipherInit_ex2(self, openssl.cipher, key, NULL, true, NULL) != 1)
        libcrypto_gcm_destroy(&self);
    return self;
}

void libcrypto_gcm_destroy(libcrypto_gcm_t **self) {
    if (*self)
        openssl.EVP_CIPHER_CTX_free(*self);
    *self = NULL;
}

static bool transform(libcrypto_gcm_t *self, bool encrypts, const uint8_t *nonce, const uint8_t *header,
                      size_t header_bytes, const uint8_t *in, uint8_t *out, size_t size) {
    int written;
    return openssl.EVP_CipherInit_ex2(self, NULL, NULL, nonce, encrypts, NULL) == 1 &&
           openssl.EVP_CipherUpdate(self, NULL, &written, header, (int)header_bytes) == 1 &&
           openssl.EVP_CipherUpdate(self, out, &written, in, (int)size) == 1;
}

void libcrypto_gcm_seal(libcrypto_gcm_t *self, const uint8_t *nonce, uint8_t *record, size_t header_bytes,
                        const void *plain, size_t size) {
    uint8_t *body = record + header_bytes;
    if (!transform(self, true, nonce, record, header_bytes, plain, body, size) ||
        openssl.EVP_CipherFinal_ex(self, body + size, &(int){0}) != 1 ||
        openssl.EVP_CIPHER_CTX_ctrl(self, GET_TAG, TAG_BYTES, body + size) != 1)
        abort(); /* nothing here allocates, so only a bug can fail */
}

bool libcrypto_gcm_open(libcrypto_gcm_t *self, const uint8_t *nonce, const uint8_t *record, size_t header_bytes,
                        void *out_plain, size_t size) {
    uint8_t tag[TAG_BYTES];
    memcpy(tag, record + header_bytes + size, sizeof tag);
    bool is_authentic = transform(self, false, nonce, record, header_bytes, record + header_bytes, out_plain, size) &&
                        openssl.EVP_CIPHER_CTX_ctrl(self, SET_TAG, TAG_BYTES, tag) == 1 &&
                        openssl.EVP_CipherFinal_ex(self, tag, &(int){0}) == 1;
    if (!is_authentic)
        memset(out_plain, 0, size);
    return is_authentic;
}
