/* Exits with 0 if libcrypto still works after every other exit handler, as other threads may need it to. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/net/link/libcrypto.h"

static void ask_last(void) {
    int (*initialise)(uint64_t, const void *) =
        (__typeof__(initialise))dlsym(dlopen("libcrypto.so.3", RTLD_LAZY), "OPENSSL_init_crypto");
    _exit(!initialise(0, NULL));
}

int main(void) {
    static const uint8_t key[32];
    atexit(ask_last);
    libcrypto_gcm_t *gcm = libcrypto_gcm_new(key);
    if (!gcm)
        _exit(2);
    libcrypto_gcm_destroy(&gcm);
    return 3;
}
