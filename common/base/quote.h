/* Strings in JSON. */
#pragma once

#include "common/base/text.h"

/* Appends a JSON string that reads back as `string`, and that a terminal only shows. JSON holds only UTF-8, so any
 * other byte reads back as \xNN. */
void quote_json(text_t *text, const char *string);
/* Appends a JSON string that reads back as what printable_append makes of `string`. */
void quote_printable(text_t *text, const char *string);
