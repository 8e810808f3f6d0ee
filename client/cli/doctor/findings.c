/* The list of findings, and the words that they share. */
#include "client/cli/doctor/diagnosis.h"

void diagnosis_find(diagnosis_t *self, finding_level_t level, const char *topic, const char *remedy, const char *format,
                    ...) {
    text_t text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    VEC_PUSH(&self->findings, (finding_t){level, topic, arena_strdup(&self->arena, text_string(&text)), remedy});
    text_free(&text);
}

void diagnosis_find_status(diagnosis_t *self, const char *topic, const char *remedy, shoal_status_t status) {
    const char *message = shoal_status_message(status), *hint = message + strcspn(message, "\n");
    diagnosis_find(self, FINDING_ERROR, topic, *hint ? arena_strdup(&self->arena, hint + strspn(hint, "\n ")) : remedy,
                   "%.*s", (int)(hint - message), message);
    shoal_status_free(status);
}

size_t diagnosis_count(const diagnosis_t *self, finding_level_t level) {
    size_t count = 0;
    VEC_EACH (finding, &self->findings)
        count += finding->level == level;
    return count;
}

void names_add(name_sample_t *self, const char *name) {
    if (self->count < COUNT_OF(self->first))
        self->first[self->count] = name;
    self->count++;
}

const char *names_text(const name_sample_t *self, arena_t *arena) {
    const char *text = "";
    for (size_t i = 0; i < MIN(self->count, COUNT_OF(self->first)); i++)
        text = arena_printf(arena, "%s%s%s", text, i ? ", " : "", self->first[i]);
    if (self->count > COUNT_OF(self->first))
        text = arena_printf(arena, "%s and %zu more", text, self->count - COUNT_OF(self->first));
    return text;
}
