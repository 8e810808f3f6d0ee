/* A checkpoint's manifest: JSON, with a version, and a checksum of the rest in a canonical form. */
#include <inttypes.h>

#include "client/lib/checkpoint/state.h"
#include "common/base/bounds.h"
#include "common/base/file.h"

#define MANIFEST_VERSION 1

label_t manifest_checksum_text(digest_t digest) {
    label_t label;
    snprintf(label.text, sizeof label.text, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
    return label;
}

finiteness_t manifest_finiteness(const json_t *entry) {
    const char *worst = json_string_value(json_object_get(entry, "not_finite"));
    return !worst ? ALL_FINITE : strcmp(worst, "nan") == 0 ? HAS_NAN : HAS_INFINITY;
}

void manifest_note_finiteness(json_t *entry, finiteness_t finiteness) {
    if (finiteness > manifest_finiteness(entry))
        json_object_set_new(entry, "not_finite", json_string(finiteness == HAS_NAN ? "nan" : "infinity"));
}

static label_t checksum_of(const json_t *body) {
    char *canonical = json_dumps(body, JSON_COMPACT | JSON_SORT_KEYS);
    label_t label = manifest_checksum_text(hash_checksum(canonical, canonical ? strlen(canonical) : 0));
    free(canonical);
    return label;
}

shoal_status_t manifest_write(const char *path, json_t *body, unsigned mode) {
    json_t *root =
        json_pack("{si ss sO}", "version", MANIFEST_VERSION, "checksum", checksum_of(body).text, "checkpoint", body);
    char *text = json_dumps(root, JSON_INDENT(1));
    shoal_status_t status = text ? file_write(path, text, strlen(text), mode)
                                 : status_errorf(SHOAL_INVALID_ARGUMENT, "a checkpoint's names must be UTF-8");
    free(text);
    json_decref(root);
    return status;
}

bool checkpoint_is_damaged(shoal_status_t failure) {
    shoal_code_t code = shoal_status_code(failure);
    return code == SHOAL_DATA_LOSS || code == SHOAL_NOT_FOUND || code == SHOAL_INVALID_ARGUMENT;
}

shoal_status_t checkpoint_unreadable(uint64_t step, shoal_status_t failure) {
    return status_hint(status_context(failure, "the checkpoint of step %" PRIu64 " cannot be read", step),
                       "make it readable, or remove its folder to do without it");
}

shoal_status_t manifest_read(const char *path, json_t **out_body) {
    blob_t *content = NULL;
    TRY(file_read(path, MAX_MANIFEST_BYTES, &content));
    json_t *root = json_loadb(content->data, content->size, 0, NULL), *body = json_object_get(root, "checkpoint");
    blob_release(content);
    const json_t *version = json_object_get(root, "version");
    const char *checksum = json_string_value(json_object_get(root, "checksum"));
    shoal_status_t status = NULL;
    if (json_is_integer(version) && json_integer_value(version) != MANIFEST_VERSION)
        status =
            status_hint(status_errorf(SHOAL_UNIMPLEMENTED, "%s is of version %lld, and this Shoal reads version %d",
                                      path, json_integer_value(version), MANIFEST_VERSION),
                        "use the Shoal that wrote it, or another folder");
    else if (!json_is_integer(version) || !checksum || !json_is_object(body) ||
             strcmp(checksum, checksum_of(body).text) != 0)
        status = status_errorf(SHOAL_DATA_LOSS, "%s is damaged", path);
    else
        *out_body = json_incref(body);
    json_decref(root);
    return status;
}
