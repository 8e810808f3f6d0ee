/* One key as text:
 *
 *   shoal-key 1
 *   role worker
 *   secret 64 hexadecimal digits      (or: public)
 *   rights operator                   (optional; it counts only in the coordinator's folder)
 */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/encoding.h"
#include "common/base/file.h"
#include "common/net/keys/private.h"

enum { KEY_FILE_VERSION = 1, KEY_FILE_BYTES = 4096, HEX_BYTES = 2 * KEY_BYTES };

const char *keys_role_name(key_role_t role) {
    return role == KEY_ROLE_COORDINATOR ? "coordinator" : role == KEY_ROLE_WORKER ? "worker" : "client";
}

static shoal_status_t parse(char *text, key_file_t *out_file) {
    long version = 0;
    bool has_role = false, has_key = false;
    char *lines = NULL, *words = NULL;
    text += encoding_mark_size(text, strlen(text));
    for (char *line = strtok_r(text, "\r\n", &lines); line; line = strtok_r(NULL, "\r\n", &lines)) {
        const char *name = strtok_r(line, " \t", &words), *value = name ? strtok_r(NULL, " \t", &words) : NULL;
        if (!value)
            continue;
        if (strcmp(name, "shoal-key") == 0)
            version = strtol(value, NULL, 10);
        for (key_role_t role = 0; role <= KEY_ROLE_CLIENT && strcmp(name, "role") == 0; role++) {
            if (strcmp(value, keys_role_name(role)) == 0) {
                out_file->role = role;
                has_role = true;
            }
        }
        if (strcmp(name, "rights") == 0 && strcmp(value, "operator") == 0)
            out_file->is_operator = true;
        if (strcmp(name, "secret") == 0 || strcmp(name, "public") == 0) {
            out_file->secret = name[0] == 's';
            has_key = strlen(value) == HEX_BYTES &&
                      sodium_hex2bin(out_file->key, KEY_BYTES, value, HEX_BYTES, NULL, NULL, NULL) == 0;
        }
    }
    if (version > KEY_FILE_VERSION)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "a key file of version %ld needs a newer Shoal than " SHOAL_VERSION, version);
    if (version == KEY_FILE_VERSION && has_role && has_key)
        return NULL;
    const char *problem = version < KEY_FILE_VERSION ? "not a Shoal key file"
                          : has_role                 ? "the key is not 64 hexadecimal digits"
                                                     : "the role is missing";
    return status_hint(shoal_status_new(SHOAL_INVALID_ARGUMENT, problem),
                       "copy it again from the folder that `shoal keygen` made");
}

shoal_status_t key_file_read(const char *path, key_file_t *out_file) {
    /* Not file_read: a mapped file that someone rewrites in place would end a running coordinator with SIGBUS. */
    char text[KEY_FILE_BYTES + 1] = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return status_errno(errno, "%s", path);
    shoal_status_t status = read(fd, text, KEY_FILE_BYTES) < 0 ? status_errno(errno, "%s", path)
                                                               : status_context(parse(text, out_file), "%s", path);
    close(fd);
    sodium_memzero(text, sizeof text);
    return status;
}

shoal_status_t key_file_create(const char *path, const key_file_t *file) {
    /* An empty file claims the name, so that of two makers only one goes on. */
    unsigned mode = file->secret ? 0600 : 0644;
    int claim = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (claim < 0)
        return status_errno(errno, "%s", path);
    close(claim);
    char hex[HEX_BYTES + 1], text[160];
    int size =
        snprintf(text, sizeof text, "shoal-key %d\nrole %s\n%s %s\n%s", KEY_FILE_VERSION, keys_role_name(file->role),
                 file->secret ? "secret" : "public", sodium_bin2hex(hex, sizeof hex, file->key, KEY_BYTES),
                 file->is_operator ? "rights operator\n" : "");
    shoal_status_t status = file_write(path, text, size, mode);
    if (status)
        unlink(path);
    sodium_memzero(hex, sizeof hex);
    sodium_memzero(text, sizeof text);
    return status;
}
