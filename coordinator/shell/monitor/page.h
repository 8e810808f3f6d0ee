/* The status page, as one document that holds its style and its script. It has no data: the script asks for that. */
#pragma once

#include "common/base/text.h"

void page_append(text_t *text);
/* A Content-Security-Policy under which only that style and that script are obeyed. */
void page_append_policy(text_t *text);
