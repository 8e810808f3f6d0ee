/* A name or a path as one of Jansson's strings. Dump it with JSON_ENSURE_ASCII, so that a terminal only shows it. */
#pragma once

#include <jansson.h>

/* JSON holds only UTF-8, so any other text is given as printable_append shows it. NULL counts as empty. */
json_t *json_text(const char *text);
