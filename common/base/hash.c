#include "common/base/hash.h"

#include <sodium.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* the same digests, with vector code chosen at run time */
#endif

digest_t hash_checksum(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (digest_t){hash.high64, hash.low64};
}

digest_t hash_content(const void *data, size_t size) {
    digest_t digest;
    crypto_generichash((unsigned char *)&digest, sizeof digest, data, size, NULL, 0);
    return digest;
}
