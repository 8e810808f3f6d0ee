#include "common/wire/cipher.h"
#include "tests/unit/wire/node.h"

enum { HEADER_BYTES = 32, TAG_BYTES = 16 };

/* A peer without libcrypto has libsodium's AES-GCM for every record. */
Test(cipher, aes_gcm_is_the_same_bytes_from_either_library) {
    static const size_t sizes[] = {0, 1023, 1024, 5, 4099, TENSOR_RECORD_BYTES, 1500};
    cipher_suite_t suite;
    OK(cipher_find_suite(&suite));
    if (!(suite.kinds & CIPHER_AES256_GCM))
        cr_skip_test("this processor has no AES instructions");
    cipher_t sealer, opener;
    cipher_init(&sealer, &suite, CIPHER_AES256_GCM, SECRET);
    cipher_init(&opener, &suite, CIPHER_AES256_GCM, SECRET);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i], record_bytes = HEADER_BYTES + size + TAG_BYTES;
        blob_t *plain = pattern_new(i, size), *opened = pattern_new(99, size);
        blob_t *ours = pattern_new(100 + i, record_bytes), *theirs = pattern_new(100 + i, record_bytes);
        uint8_t nonce[12] = {i}, *record = theirs->data;
        crypto_aead_aes256gcm_encrypt(record + HEADER_BYTES, NULL, plain->data, size, record, HEADER_BYTES, NULL, nonce,
                                      SECRET);
        cipher_seal(&sealer, ours->data, HEADER_BYTES, plain->data, size);
        cr_assert_arr_eq(ours->data, record, record_bytes, "%zu bytes", size);

        size_t altered[] = {0, HEADER_BYTES + size / 2, record_bytes - 1};
        for (size_t a = 0; a < COUNT_OF(altered); a++, opener.counter--) {
            record[altered[a]] ^= 1;
            cr_assert_not(cipher_open(&opener, record, HEADER_BYTES, opened->data, size));
            cr_assert(sodium_is_zero(opened->data, size) || pattern_matches(99, opened->data, size));
            record[altered[a]] ^= 1;
        }
        cr_assert(cipher_open(&opener, record, HEADER_BYTES, opened->data, size));
        cr_assert(pattern_matches(i, opened->data, size));
        blob_release(plain), blob_release(opened), blob_release(ours), blob_release(theirs);
    }
    bool used_libcrypto = sealer.faster && opener.faster;
    cipher_free(&sealer), cipher_free(&opener);
    cr_assert(used_libcrypto, "libcrypto.so.3 was not used");
}
