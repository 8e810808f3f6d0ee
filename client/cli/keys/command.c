/* `shoal keys`. It works on the coordinator's folder of keys, which a running coordinator watches. */
#include "common/net/keys/keys.h"

#include <jansson.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "client/cli/commands.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/text.h"

typedef struct {
    const char *folder;
    const char *role; /* or NULL */
    bool json;
} request_t;

typedef struct {
    char text[2 * KEY_BYTES + 1];
} key_text_t;

static key_text_t key_text(const key_holder_t *holder) {
    key_text_t hex;
    sodium_bin2hex(hex.text, sizeof hex.text, holder->public_key, KEY_BYTES);
    return hex;
}

static const char *role_of(const key_holder_t *holder) {
    return holder->is_operator ? "operator" : keys_role_name(holder->role);
}

static bool has_role(const key_holder_t *holder, const request_t *request) {
    return !request->role || strcmp(request->role, role_of(holder)) == 0;
}

static void print_json(const key_holder_t *holders, size_t count, const request_t *request) {
    json_t *list = json_array();
    for (const key_holder_t *holder = holders; holder < holders + count; holder++)
        if (has_role(holder, request))
            json_array_append_new(list, json_pack("{ss ss ss}", "name", holder->name, "role", role_of(holder),
                                                  "public_key", key_text(holder).text));
    json_dumpf(list, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(list);
}

static void print_table(const key_holder_t *holders, size_t count, const request_t *request) {
    int width = (int)strlen("NAME");
    for (const key_holder_t *holder = holders; holder < holders + count; holder++)
        width = MAX(width, (int)strlen(holder->name));
    printf("%-*s  %-8s  %s\n", width, "NAME", "ROLE", "PUBLIC KEY");
    for (const key_holder_t *holder = holders; holder < holders + count; holder++)
        if (has_role(holder, request))
            printf("%-*s  %-8s  %s\n", width, holder->name, role_of(holder), key_text(holder).text);
}

/* Lists the keys that are whole, even if it then reports one that is not. */
static shoal_status_t list_keys(const request_t *request) {
    keys_t *keys = NULL;
    shoal_status_t damage = NULL;
    TRY(keys_survey(request->folder, &keys, &damage));
    size_t count;
    const key_holder_t *holders = keys_holders(keys, &count);
    (request->json ? print_json : print_table)(holders, count, request);
    keys_destroy(&keys);
    return damage;
}

static shoal_status_t add_key(const request_t *request, const char *name, const char *new_folder) {
    const char *role = request->role ? request->role : "client";
    TRY(keys_add(request->folder, strcmp(role, "worker") == 0 ? KEY_ROLE_WORKER : KEY_ROLE_CLIENT,
                 strcmp(role, "operator") == 0, name, new_folder));
    log_to_user(LOG_LEVEL_INFO, (log_fields_t){0},
                "added the %s key \"%s\"; give %s to its holder alone, as their --keys", role, name, new_folder);
    return NULL;
}

static shoal_status_t choose_role(const keys_t *keys, const request_t *request, const char *name,
                                  key_role_t *out_role) {
    bool of_worker = keys_is_listed(keys, KEY_ROLE_WORKER, name);
    bool of_client = keys_is_listed(keys, KEY_ROLE_CLIENT, name);
    if (request->role && strcmp(request->role, "worker") == 0)
        of_client = false;
    else if (request->role)
        of_worker = false;
    *out_role = of_worker ? KEY_ROLE_WORKER : KEY_ROLE_CLIENT;
    if (of_worker && of_client)
        return status_hint(
            status_errorf(SHOAL_INVALID_ARGUMENT, "a worker's key and a client's are both named \"%s\"", name),
            "say which with --role");
    if (!of_worker && !of_client)
        return status_hint(status_errorf(SHOAL_NOT_FOUND, "%s: there is no %s%skey \"%s\"", request->folder,
                                         request->role ? request->role : "", request->role ? " " : "",
                                         label_printable(name).text),
                           "`shoal keys list` shows the names");
    return NULL;
}

/* A slip in one name revokes none. */
static shoal_status_t revoke_keys(const request_t *request, char *const *names, size_t count, arena_t *arena) {
    keys_t *keys = NULL;
    shoal_status_t damage = NULL;
    TRY(keys_survey(request->folder, &keys, &damage));
    shoal_status_free(damage);
    key_role_t *roles = ARENA_ARRAY(arena, key_role_t, count);
    shoal_status_t status = NULL;
    for (size_t i = 0; i < count && !status; i++)
        status = choose_role(keys, request, names[i], &roles[i]);
    for (size_t i = 0; i < count && !status; i++)
        if (keys_is_listed(keys, roles[i], names[i]) && !(status = keys_revoke(request->folder, roles[i], names[i])))
            log_to_user(LOG_LEVEL_INFO, (log_fields_t){0}, "revoked the %s key \"%s\"", keys_role_name(roles[i]),
                        names[i]);
    keys_destroy(&keys);
    return status;
}

int keys_command(invocation_t *call) {
    request_t request = {0};
    const flag_t flags[] = {
        {"keys", "DIR", "what `shoal keygen` made, or the coordinator's folder in it", .string = &request.folder,
         .required = true},
        {"role", "client|operator|worker", "default for add: client", .string = &request.role},
        {"json", NULL, "print the list as JSON", .on = &request.json},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    const char *role = request.role, *action = call->operands[0];
    if (role && strcmp(role, "client") != 0 && strcmp(role, "operator") != 0 && strcmp(role, "worker") != 0)
        flags_refuse(call, "--role takes client, operator or worker, not \"%s\"", label_printable(role).text);
    size_t count = call->operand_count - 1;
    if (strcmp(action, "list") == 0 && count == 0)
        return command_reject(list_keys(&request));
    if (strcmp(action, "add") == 0 && count == 2)
        return command_reject(add_key(&request, call->operands[1], call->operands[2]));
    if (strcmp(action, "revoke") == 0 && count > 0)
        return command_reject(revoke_keys(&request, call->operands + 1, count, &call->arena));
    flags_refuse(call, "say `list`, `add NAME FOLDER` or `revoke NAME...`");
}
