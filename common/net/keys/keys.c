/* Folders of keys. Each is flat, as a Kubernetes Secret is:
 *
 *   coordinator/        secret.key  worker.NAME.pub..  client.NAME.pub..
 *   worker/, client/    secret.key  coordinator.pub
 */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/secret_file.h"
#include "common/base/text.h"
#include "common/net/keys/private.h"

#define SECRET_FILE "secret.key"
#define COORDINATOR_FILE "coordinator.pub"
#define DOUBT_NS (100 * NS_PER_MS)

/* Longer than any path that the system accepts, so one that is cut short here is still refused. */
typedef struct {
    char text[2 * PATH_MAX];
} path_t;

static PRINTF_LIKE(1) path_t path_of(const char *format, ...) {
    path_t path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

static path_t holder_path(const keys_t *coordinator, key_role_t role, const char *name) {
    return path_of("%s/%s.%s.pub", coordinator->folder, keys_role_name(role), name);
}

static shoal_status_t start_sodium(void) {
    return sodium_init() < 0 ? status_errorf(SHOAL_INTERNAL, "libsodium cannot start") : NULL;
}

static shoal_status_t read_file(const char *path, key_role_t role, bool secret, key_file_t *out_file) {
    TRY(key_file_read(path, out_file));
    if (out_file->role == role && out_file->secret == secret)
        return NULL;
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "%s: this is a %s's %s key, not a %s's %s key", path,
                                     keys_role_name(out_file->role), out_file->secret ? "secret" : "public",
                                     keys_role_name(role), secret ? "secret" : "public"),
                       "give ${keys} the folder that `shoal keygen` made, or this role's folder in it");
}

static shoal_status_t read_key(const char *path, key_role_t role, bool secret, uint8_t out_key[KEY_BYTES]) {
    key_file_t file = {0};
    shoal_status_t status = read_file(path, role, secret, &file);
    memcpy(out_key, file.key, KEY_BYTES);
    sodium_memzero(&file, sizeof file);
    return !status && secret ? secret_file_check(path) : status;
}

static bool is_valid_name(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return length > 0 && length <= MAX_NAME_BYTES && !name[length];
}

static shoal_status_t check_name(const char *name) {
    return is_valid_name(name)
               ? NULL
               : status_errorf(SHOAL_INVALID_ARGUMENT, "key name \"%s\": use 1 to %d letters, digits, '.', '_' and '-'",
                               label_printable(name).text, MAX_NAME_BYTES);
}

/* Whether `file_name` is ROLE.NAME.pub. */
static bool parse_holder_name(const char *file_name, key_holder_t *out_holder) {
    for (key_role_t role = KEY_ROLE_WORKER; role <= KEY_ROLE_CLIENT; role++) {
        size_t prefix = strlen(keys_role_name(role)), length = strlen(file_name);
        if (length <= prefix + 5 || length - prefix - 5 > MAX_NAME_BYTES ||
            strncmp(file_name, keys_role_name(role), prefix) != 0 || file_name[prefix] != '.' ||
            strcmp(file_name + length - 4, ".pub") != 0)
            continue;
        *out_holder = (key_holder_t){.role = role};
        memcpy(out_holder->name, file_name + prefix + 1, length - prefix - 5);
        return true;
    }
    return false;
}

static int compare_holders(const void *left, const void *right) {
    const key_holder_t *a = left, *b = right;
    return a->role != b->role ? (int)a->role - (int)b->role : strcmp(a->name, b->name);
}

/* A copy such as "client.ann (1).pub" could not be revoked by name, so it admits nobody. */
static shoal_status_t read_holder(const keys_t *self, key_holder_t *holder) {
    TRY(status_context(check_name(holder->name), "%s", self->folder));
    key_file_t file = {0};
    shoal_status_t status = read_file(holder_path(self, holder->role, holder->name).text, holder->role, false, &file);
    memcpy(holder->public_key, file.key, KEY_BYTES);
    holder->is_operator = file.is_operator && holder->role == KEY_ROLE_CLIENT;
    return status;
}

static const key_holder_t *find_holder(const holder_list_t *holders, const uint8_t public_key[KEY_BYTES]) {
    VEC_EACH (holder, holders)
        if (memcmp(holder->public_key, public_key, KEY_BYTES) == 0)
            return holder;
    return NULL;
}

/* Takes `found`. */
static void replace_holders(keys_t *self, holder_list_t found, uint64_t now_ns) {
    size_t count = found.count;
    if (!self->doubt_until_ns || now_ns < self->doubt_until_ns)
        VEC_EACH (holder, &self->holders)
            if (!find_holder(&found, holder->public_key))
                VEC_PUSH(&found, *holder);
    if (found.count == count)
        self->doubt_until_ns = 0;
    else if (!self->doubt_until_ns)
        self->doubt_until_ns = now_ns + DOUBT_NS;
    VEC_EACH (holder, &self->holders) {
        const key_holder_t *kept = find_holder(&found, holder->public_key);
        self->revoked_workers += holder->role == KEY_ROLE_WORKER && (!kept || kept->role != KEY_ROLE_WORKER);
    }
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_holders);
    VEC_FREE(&self->holders);
    self->holders = found;
}

shoal_status_t keys_reread(keys_t *self, uint64_t now_ns) {
    DIR *folder = opendir(self->folder);
    if (!folder)
        return status_errno(errno, "%s", self->folder);
    holder_list_t holders = {0};
    shoal_status_t status = NULL;
    bool system_failed = false;
    for (struct dirent *entry; (entry = readdir(folder));) {
        key_holder_t holder;
        if (!parse_holder_name(entry->d_name, &holder))
            continue;
        shoal_status_t problem = read_holder(self, &holder);
        shoal_code_t code = shoal_status_code(problem);
        system_failed |= code == SHOAL_RESOURCE_EXHAUSTED || code == SHOAL_UNAVAILABLE;
        if (!problem)
            VEC_PUSH(&holders, holder);
        if (code == SHOAL_NOT_FOUND) /* revoked since it was listed */
            shoal_status_free(problem);
        else
            status = status_join(status, problem);
    }
    closedir(folder);
    if (system_failed)
        VEC_FREE(&holders);
    else
        replace_holders(self, holders, now_ns);
    return status;
}

const key_holder_t *keys_find_holder(const keys_t *self, const uint8_t public_key[KEY_BYTES]) {
    return find_holder(&self->holders, public_key);
}

const key_holder_t *keys_holders(const keys_t *self, size_t *out_count) {
    *out_count = self->holders.count;
    return self->holders.items;
}

bool keys_is_listed(const keys_t *self, key_role_t role, const char *name) {
    return is_valid_name(name) && access(holder_path(self, role, name).text, F_OK) == 0;
}

static shoal_status_t load_secret(keys_t *self, const char *folder) {
    TRY(start_sodium());
    path_t inner = path_of("%s/%s", folder, keys_role_name(self->role));
    bool nested = access(path_of("%s/" SECRET_FILE, inner.text).text, F_OK) == 0 || errno == EACCES;
    self->folder = mem_strdup(nested ? inner.text : folder);
    shoal_status_t status = read_key(path_of("%s/" SECRET_FILE, self->folder).text, self->role, true, self->secret_key);
    if (shoal_status_code(status) == SHOAL_NOT_FOUND) {
        shoal_status_free(status);
        return status_hint(status_errorf(SHOAL_NOT_FOUND, "%s: no %s key here", folder, keys_role_name(self->role)),
                           "make keys with `shoal keygen DIR`, and give ${keys} DIR or a copy of DIR/%s",
                           keys_role_name(self->role));
    }
    crypto_scalarmult_base(self->public_key, self->secret_key);
    memcpy(self->coordinator_key, self->public_key, KEY_BYTES);
    return status;
}

static void forget(keys_t *self) {
    free(self->folder);
    VEC_FREE(&self->holders);
    sodium_memzero(self, sizeof *self);
}

shoal_status_t keys_load(const char *folder, key_role_t role, keys_t **out_keys) {
    keys_t *self = NEW(keys_t);
    self->role = role;
    shoal_status_t status = load_secret(self, folder);
    if (!status && role == KEY_ROLE_COORDINATOR)
        status = keys_reread(self, 0);
    else if (!status)
        status = read_key(path_of("%s/" COORDINATOR_FILE, self->folder).text, KEY_ROLE_COORDINATOR, false,
                          self->coordinator_key);
    if (status)
        keys_destroy(&self);
    *out_keys = self;
    return status;
}

shoal_status_t keys_survey(const char *folder, keys_t **out_keys, shoal_status_t *out_damage) {
    *out_keys = NEW(keys_t);
    (*out_keys)->role = KEY_ROLE_COORDINATOR;
    shoal_status_t status = load_secret(*out_keys, folder);
    if (status)
        keys_destroy(out_keys);
    else
        *out_damage = keys_reread(*out_keys, 0);
    return status;
}

keys_t *keys_clone(const keys_t *self) {
    keys_t *copy = mem_copy(self, sizeof *self);
    copy->folder = mem_strdup(self->folder);
    memset(&copy->holders, 0, sizeof copy->holders);
    VEC_EACH (holder, &self->holders)
        VEC_PUSH(&copy->holders, *holder);
    return copy;
}

void keys_destroy(keys_t **self) {
    if (*self)
        forget(*self);
    free(*self);
    *self = NULL;
}

static shoal_status_t check_absent(const char *path) {
    if (access(path, F_OK) != 0)
        return NULL;
    return status_hint(status_errorf(SHOAL_ALREADY_EXISTS, "%s: a key is already here", path),
                       "keys are never overwritten; choose another folder or name, or remove the old key first");
}

static shoal_status_t check_folder_unused(const char *folder) {
    TRY(check_absent(path_of("%s/" SECRET_FILE, folder).text));
    return check_absent(path_of("%s/" COORDINATOR_FILE, folder).text);
}

static shoal_status_t check_holder(key_role_t role, const char *name) {
    if (role == KEY_ROLE_COORDINATOR)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "only workers' and clients' keys can be added or revoked");
    return check_name(name);
}

static shoal_status_t create_secret(const char *folder, key_role_t role, key_file_t *out_public) {
    if (!*folder)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the name of the folder for the new key is empty");
    TRY(file_make_folders(folder, 0700));
    key_file_t secret = {.role = role, .secret = true};
    *out_public = (key_file_t){.role = role};
    crypto_box_keypair(out_public->key, secret.key);
    shoal_status_t status = key_file_create(path_of("%s/" SECRET_FILE, folder).text, &secret);
    sodium_memzero(&secret, sizeof secret);
    return status;
}

static shoal_status_t add_holder(const keys_t *coordinator, key_role_t role, bool is_operator, const char *name,
                                 const char *new_folder) {
    TRY(check_absent(holder_path(coordinator, role, name).text));
    TRY(check_folder_unused(new_folder));
    key_file_t holder, server = {.role = KEY_ROLE_COORDINATOR};
    memcpy(server.key, coordinator->public_key, KEY_BYTES);
    TRY(create_secret(new_folder, role, &holder));
    holder.is_operator = is_operator;
    shoal_status_t status = key_file_create(path_of("%s/" COORDINATOR_FILE, new_folder).text, &server);
    if (!status)
        status = key_file_create(holder_path(coordinator, role, name).text, &holder);
    if (status) { /* a key that is not listed is of no use, and would be in the way of the next try */
        unlink(path_of("%s/" SECRET_FILE, new_folder).text);
        unlink(path_of("%s/" COORDINATOR_FILE, new_folder).text);
    }
    return status;
}

shoal_status_t keys_add(const char *folder, key_role_t role, bool is_operator, const char *name,
                        const char *new_folder) {
    TRY(check_holder(role, name));
    keys_t coordinator = {.role = KEY_ROLE_COORDINATOR};
    shoal_status_t status = load_secret(&coordinator, folder);
    if (!status)
        status = add_holder(&coordinator, role, is_operator, name, new_folder);
    forget(&coordinator);
    return status;
}

shoal_status_t keys_revoke(const char *folder, key_role_t role, const char *name) {
    TRY(check_holder(role, name));
    keys_t coordinator = {.role = KEY_ROLE_COORDINATOR};
    shoal_status_t status = load_secret(&coordinator, folder);
    if (!status && unlink(holder_path(&coordinator, role, name).text) != 0)
        status = status_errno(errno, "%s: cannot revoke the %s key \"%s\"", folder, keys_role_name(role), name);
    forget(&coordinator);
    return status;
}

shoal_status_t keys_generate(const char *folder) {
    if (!*folder)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the name of the folder for keys is empty");
    TRY(start_sodium());
    for (key_role_t role = 0; role <= KEY_ROLE_CLIENT; role++)
        TRY(check_folder_unused(path_of("%s/%s", folder, keys_role_name(role)).text));
    TRY(file_make_folders(folder, 0755));
    key_file_t coordinator;
    TRY(create_secret(path_of("%s/coordinator", folder).text, KEY_ROLE_COORDINATOR, &coordinator));
    for (key_role_t role = KEY_ROLE_WORKER; role <= KEY_ROLE_CLIENT; role++)
        TRY(keys_add(folder, role, role == KEY_ROLE_CLIENT, "default",
                     path_of("%s/%s", folder, keys_role_name(role)).text));
    return NULL;
}
