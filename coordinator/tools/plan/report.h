/* A job's plans as one JSON value, which docs/reference/rewrite.md describes, and the other forms that are drawn from
 * it. */
#pragma once

#include <jansson.h>

#include "common/base/text.h"
#include "schemas/messages.h"

/* The report's head, with an empty list of "programs". */
SHOAL_MUST_USE shoal_status_t report_new(const char *job, wire_INTS topology, const msg_signature_t *signature,
                                         json_t **out_report);
SHOAL_MUST_USE shoal_status_t report_add_program(json_t *report, const char *path, const char *role,
                                                 const msg_plan_t *plan);

void report_write_text(const json_t *report, text_t *out_text);
void report_write_graphviz(const json_t *report, text_t *out_text);

static inline const char *report_string(const json_t *object, const char *key) {
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

static inline long long report_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline label_t report_bytes(const json_t *object, const char *key) {
    return label_bytes(report_number(object, key));
}
