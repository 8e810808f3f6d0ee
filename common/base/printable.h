/* Text that somebody else chose, made fit to show. */
#pragma once

#include <stdint.h>

#include "common/base/text.h"

/* Appends `string` as valid UTF-8 on one line. What would act instead of showing (a control character, a change of
 * writing direction) and bytes that are not UTF-8 are written as \xNN, so different names stay different. */
void printable_append(text_t *text, const char *string);
/* The same for an error, whose further lines are indented. They go after `joint`. */
void printable_append_message(text_t *text, const char *message, const char *joint);

/* The length of the character at `bytes`, or 0 if it is not UTF-8. */
size_t printable_decode(const uint8_t *bytes, uint32_t *out_code);
/* Whether the character would act instead of showing. */
bool printable_acts(uint32_t code);
