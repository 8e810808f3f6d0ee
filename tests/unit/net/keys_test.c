#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/net/address.h"
#include "common/net/keys/private.h"
#include "tests/unit/net/support.h"

TestSuite(keys, .init = enter_folder, .fini = leave_folder);

static keys_t loaded(const char *folder, key_role_t role) {
    keys_t *keys = NULL;
    OK(keys_load(folder, role, &keys));
    keys_t copy = *keys;
    keys_destroy(&keys);
    return copy;
}

Test(keys, secrets_are_private_and_never_overwritten) {
    OK(keys_generate("a/keys"));
    keys_t before = loaded("a/keys", KEY_ROLE_WORKER);
    struct stat info;
    cr_assert_eq(stat("a/keys/worker/secret.key", &info), 0);
    cr_assert_eq(info.st_mode & 0777, 0600);
    FAILS(keys_generate("a/keys"), "a key is already here");
    FAILS(keys_add("a/keys", KEY_ROLE_WORKER, false, "second", "a/keys/worker"), "a key is already here");
    FAILS(keys_add("a/keys", KEY_ROLE_WORKER, false, "default", "b"), "a key is already here");
    FAILS(keys_add("a/keys", KEY_ROLE_CLIENT, false, "../x", "b"), "letters, digits");
    FAILS(keys_revoke("a/keys", KEY_ROLE_CLIENT, "absent"), "cannot revoke the client key \"absent\"");
    keys_t after = loaded("a/keys/worker", KEY_ROLE_WORKER), coordinator = loaded("a/keys", KEY_ROLE_COORDINATOR);
    cr_assert_arr_eq(before.secret_key, after.secret_key, KEY_BYTES);
    cr_assert_arr_eq(after.coordinator_key, coordinator.public_key, KEY_BYTES);
    cr_assert_eq(coordinator.holders.count, 2);
}

static void write_text(const char *path, const char *text) {
    OK(file_write(path, text, strlen(text), 0644));
}

#define HEX "000102030405060708090a0b0c0d0e0f101112131415161718191A1B1C1D1E1F"

Test(keys, a_mounted_secret_saved_on_windows_works) {
    OK(file_make_folders("mount/..2026", 0755));
    write_text("mount/..2026/secret.key",
               "\xef\xbb\xbfshoal-key 1\r\n# a note\r\n\r\nrole\tcoordinator \r\nsecret " HEX);
    cr_assert_eq(chmod("mount/..2026/secret.key", 0440), 0);
    write_text("mount/..2026/client.a.b.pub", "shoal-key 1\r\nrole client\r\npublic " HEX "\r\n");
    cr_assert_eq(symlink("..2026", "mount/..data"), 0);
    cr_assert_eq(symlink("..data/secret.key", "mount/secret.key"), 0);
    cr_assert_eq(symlink("..data/client.a.b.pub", "mount/client.a.b.pub"), 0);
    cr_assert_eq(symlink("..data/client.gone.pub", "mount/client.gone.pub"), 0);
    keys_t *keys = NULL;
    OK(keys_load("mount", KEY_ROLE_COORDINATOR, &keys));
    size_t count;
    const key_holder_t *holders = keys_holders(keys, &count);
    cr_assert_eq(count, 1);
    cr_assert_str_eq(holders[0].name, "a.b");
    cr_assert_eq(holders[0].public_key[31], 31);
    keys_destroy(&keys);
}

Test(keys, a_key_is_dropped_only_once_it_has_stayed_away) {
    OK(keys_generate("keys"));
    keys_t *keys = NULL;
    OK(keys_load("keys", KEY_ROLE_COORDINATOR, &keys));
    for (uint64_t now_ns = NS_PER_S; now_ns < 4 * NS_PER_S; now_ns += NS_PER_S) {
        cr_assert_eq(rename("keys/coordinator/worker.default.pub", "away"), 0);
        OK(keys_reread(keys, now_ns));
        OK(keys_reread(keys, now_ns + NS_PER_MS));
        cr_assert_eq(keys->holders.count, 2);
        cr_assert_eq(rename("away", "keys/coordinator/worker.default.pub"), 0);
        OK(keys_reread(keys, now_ns + NS_PER_S / 2));
    }
    OK(keys_revoke("keys", KEY_ROLE_WORKER, "default"));
    OK(keys_reread(keys, 5 * NS_PER_S));
    OK(keys_reread(keys, keys->doubt_until_ns));
    cr_assert(keys->holders.count == 1 && keys->holders.items[0].is_operator);
    keys_destroy(&keys);
}

Test(keys, bad_folders_name_the_cause) {
    keys_t *keys = NULL;
    FAILS(keys_load("absent", KEY_ROLE_WORKER, &keys), "absent: no worker key here");
    OK(keys_generate("keys"));
    FAILS(keys_load("keys/client", KEY_ROLE_WORKER, &keys), "a client's secret key, not a worker's");
    write_text("keys/worker/secret.key", "shoal-key 2\n");
    FAILS(keys_load("keys", KEY_ROLE_WORKER, &keys), "version 2 needs a newer Shoal");
    write_text("keys/worker/secret.key", "shoal-key 1\nrole worker\nsecret 00");
    FAILS(keys_load("keys", KEY_ROLE_WORKER, &keys), "secret.key: the key is not 64 hexadecimal digits");
    write_text("keys/worker/secret.key", "");
    FAILS(keys_load("keys", KEY_ROLE_WORKER, &keys), "not a Shoal key file");
}

Test(address, is_parsed_or_refused_with_the_cause) {
    static const char *const same[][2] = {{"node-1.a:7", "node-1.a:7"},
                                          {"[fe80::1%eth0]:65535", "[fe80::1%eth0]:65535"},
                                          {" tcp://10.0.0.1:80\r\n", "10.0.0.1:80"},
                                          {":0", "*:0"}};
    address_t address = {0};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        OK(address_parse(same[i][0], &address));
        address_text_t text = address_format(address.host, address.port);
        cr_assert_str_eq(text.text, same[i][1]);
        cr_assert_eq(address_is_wildcard(&address), i == 3);
    }
    FAILS(address_parse("node", &address), "no port");
    FAILS(address_parse("[::1]", &address), "no port");
    FAILS(address_parse("::1:80", &address), "needs brackets");
    FAILS(address_parse("node:65536", &address), "0 to 65535");
    FAILS(address_parse("node:-1", &address), "0 to 65535");
    FAILS(address_parse("a b:1", &address), "neither a name nor a number");
}
