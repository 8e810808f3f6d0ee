#include "common/net/link/cipher.h"
#include "tests/unit/net/node.h"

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
                                      sealer.key);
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

Test(cipher, a_key_is_spent_by_bytes_or_by_time_in_use) {
    cipher_t cipher;
    cipher_init(&cipher, NULL, CIPHER_CHACHA20_POLY1305, SECRET);
    cr_assert_not(cipher_spend(&cipher, KEY_LIFE_BYTES - 1, 1));
    cr_assert(cipher_spend(&cipher, 1, 1));
    cipher_change_key(&cipher);
    cr_assert_not(cipher_spend(&cipher, 1, 5 * KEY_LIFE_NS), "a key that has sealed nothing has nothing to lose");
    cr_assert_not(cipher_spend(&cipher, 0, 6 * KEY_LIFE_NS - 1));
    cr_assert(cipher_spend(&cipher, 0, 6 * KEY_LIFE_NS));
    cipher_free(&cipher);
}

Test(cipher, after_a_change_of_key_every_cipher_opens_new_records_and_no_old_one) {
    enum { SIZE = 2000, RECORD_BYTES = HEADER_BYTES + SIZE + 2 * TAG_BYTES };
    cipher_suite_t suite;
    OK(cipher_find_suite(&suite));
    for (unsigned kinds = suite.kinds; kinds; kinds &= ~cipher_best(kinds)) {
        cipher_t sealer, opener;
        uint8_t plain[SIZE] = {7}, opened[SIZE], old[RECORD_BYTES] = {0}, new[RECORD_BYTES] = {0};
        cipher_init(&sealer, &suite, cipher_best(kinds), SECRET);
        cipher_init(&opener, &suite, cipher_best(kinds), SECRET);
        cipher_seal(&sealer, old, HEADER_BYTES, plain, SIZE);
        cr_assert(cipher_open(&opener, old, HEADER_BYTES, opened, SIZE));
        cipher_change_key(&sealer), cipher_change_key(&opener);
        cipher_seal(&sealer, new, HEADER_BYTES, plain, SIZE);
        cr_assert(cipher_open(&opener, new, HEADER_BYTES, opened, SIZE));
        cr_assert_arr_eq(opened, plain, SIZE);
        opener.counter = 0;
        cr_assert_not(cipher_open(&opener, old, HEADER_BYTES, opened, SIZE));
        cipher_free(&sealer), cipher_free(&opener);
    }
}
