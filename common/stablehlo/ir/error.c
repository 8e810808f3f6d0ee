/* Errors that point into a program. */
#include "common/stablehlo/ir/ir.h"

enum { SHOWN_BEFORE = 80, SHOWN_AFTER = 60 };

static bool is_continuation(char c) {
    return (c & 0xc0) == 0x80;
}

void ir_append_caret(const ir_module_t *module, ir_place_t place, text_t *out_text) {
    if (!module->text || place.line <= module->lines_before || place.column == 0)
        return;
    const char *line = module->text, *end = line + module->text_size;
    for (uint32_t number = module->lines_before + 1; number < place.line; number++) {
        line = memchr(line, '\n', end - line);
        if (!line++)
            return;
    }
    const char *line_end = memchr(line, '\n', end - line);
    line_end = line_end ? line_end : end;
    line_end -= line_end > line && line_end[-1] == '\r';
    const char *at = line + MIN((size_t)place.column - 1, (size_t)(line_end - line));
    const char *from = at - MIN(at - line, SHOWN_BEFORE), *to = at + MIN(line_end - at, SHOWN_AFTER);
    while (from < at && is_continuation(*from))
        from++;
    while (to > at && to < line_end && is_continuation(*to))
        to--;

    int width = from > line ? 3 : 0;
    text_puts(out_text, from > line ? "\n  ..." : "\n  ");
    for (const char *c = from; c < to; c++) {
        text_append(out_text, (unsigned char)*c < ' ' || *c == 0x7f ? " " : c, 1);
        width += c < at && !is_continuation(*c);
    }
    text_printf(out_text, "%s\n  %*s^", to < line_end ? "..." : "", width, "");
}

shoal_status_t ir_op_locate_error(const ir_module_t *module, const ir_op_t *op, shoal_status_t cause) {
    ir_loc_t loc = op->loc ? *op->loc : (ir_loc_t){0};
    if (loc.text.file && !*loc.text.file)
        loc.text = (ir_place_t){0};
    text_t text = {0};
    if (loc.text.file && loc.text.line)
        text_printf(&text, "%s:%u:%u: ", loc.text.file, loc.text.line, loc.text.column);
    else if (loc.text.file)
        text_printf(&text, "%s: ", loc.text.file);
    text_printf(&text, "%s: %s", ir_op_name(op->kind), shoal_status_message(cause));
    ir_append_caret(module, loc.text, &text);
    if (loc.source.file)
        text_printf(&text, "\n  from %s:%u:%u", label_printable(loc.source.file).text, loc.source.line,
                    loc.source.column);
    if (loc.source.file && loc.name)
        text_printf(&text, " (%s)", label_printable(loc.name).text);
    shoal_status_t status = status_errorf(shoal_status_code(cause), "%s", text_string(&text));
    shoal_status_free(cause);
    text_free(&text);
    return status;
}

shoal_status_t ir_op_error(const ir_module_t *module, const ir_op_t *op, shoal_code_t code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    shoal_status_t cause = status_verrorf(code, format, arguments);
    va_end(arguments);
    return ir_op_locate_error(module, op, cause);
}
