/* Words, strings, numbers and punctuation. */
#include <locale.h>
#include <stdio.h>

#include "common/stablehlo/read/text/parser.h"
#include "common/tensor/element.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

static bool continues_word(char c) {
    return is_letter(c) || is_digit(c) || c == '$' || c == '.';
}

int mlir_hex_digit(char c) {
    if (is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

char mlir_peek(mlir_t *self) {
    const char *at = self->reader.at;
    for (;;) {
        while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')
            at++;
        if (at[0] != '/' || at[1] != '/')
            break;
        at += strcspn(at, "\n");
    }
    self->reader.at = at;
    return *at;
}

bool mlir_accept(mlir_t *self, const char *token) {
    if (mlir_peek(self) != *token)
        return false;
    const char *at = self->reader.at;
    for (; *token; token++, at++)
        if (*at != *token)
            return false;
    if (is_letter(at[-1]) && continues_word(*at))
        return false;
    self->reader.at = at;
    return true;
}

void mlir_expected(mlir_t *self, const char *what) {
    char next = mlir_peek(self);
    const char *at = self->reader.at;
    if (at == self->reader.end) {
        while (self->reader.at > self->reader.start && (unsigned char)self->reader.at[-1] <= ' ')
            self->reader.at--;
        IR_REFUSE(&self->reader, "expected %s, but the program ends here\n  the file may have been cut short", what);
    }
    if (next < ' ' || next > '~')
        IR_REFUSE(&self->reader, "expected %s, found the byte 0x%02x", what, (unsigned char)next);
    size_t length = 1;
    while ((continues_word(next) || next == '%') && continues_word(at[length]))
        length++;
    IR_REFUSE(&self->reader, "expected %s, found '%s'", what, ir_reader_quote(at, length).text);
}

void mlir_expect(mlir_t *self, const char *token) {
    if (mlir_accept(self, token))
        return;
    label_t what;
    snprintf(what.text, sizeof what.text, "'%s'", token);
    mlir_expected(self, what.text);
}

void mlir_key(mlir_t *self, const char *key) {
    mlir_expect(self, key);
    mlir_expect(self, "=");
}

bool mlir_more(mlir_t *self, size_t index, const char *close) {
    if (mlir_accept(self, close))
        return false;
    if (index == 0 || mlir_accept(self, ","))
        return true;
    label_t what;
    snprintf(what.text, sizeof what.text, "',' or '%s'", close);
    mlir_expected(self, what.text);
}

mlir_word_t mlir_word(mlir_t *self) {
    bool found = is_letter(mlir_peek(self));
    mlir_word_t word = {self->reader.at, 0};
    while (found && continues_word(word.text[word.length]))
        word.length++;
    self->reader.at += word.length;
    return word;
}

mlir_word_t mlir_expect_word(mlir_t *self, const char *what) {
    mlir_word_t word = mlir_word(self);
    if (word.length == 0)
        mlir_expected(self, what);
    return word;
}

bool mlir_is(mlir_word_t word, const char *text) {
    return word.length == strlen(text) && memcmp(word.text, text, word.length) == 0;
}

mlir_word_t mlir_sigil_name(mlir_t *self, char sigil) {
    mlir_expect(self, (char[]){sigil, 0});
    mlir_word_t name = {self->reader.at, 0};
    while (continues_word(name.text[name.length]) ||
           (name.text[name.length] == '-' && name.text[name.length + 1] != '>'))
        name.length++;
    if (name.length == 0)
        mlir_expected(self, "a name");
    self->reader.at += name.length;
    return name;
}

/* Passes over a string, and returns what stands between its quotes. */
static mlir_word_t raw_string(mlir_t *self) {
    if (mlir_peek(self) != '"')
        mlir_expected(self, "a string");
    const char *first = self->reader.at + 1, *at = first + strcspn(first, "\"\\\n");
    while (at[0] == '\\' && at[1])
        at += 2 + strcspn(at + 2, "\"\\\n");
    if (*at != '"')
        IR_REFUSE(&self->reader, "this string is not closed on its line");
    self->reader.at = at + 1;
    return (mlir_word_t){first, at - first};
}

mlir_word_t mlir_string(mlir_t *self) {
    mlir_word_t raw = raw_string(self);
    if (!memchr(raw.text, '\\', raw.length))
        return raw;
    char *decoded = ir_reader_alloc(&self->reader, raw.length, 1);
    size_t length = 0;
    for (const char *at = raw.text; at < raw.text + raw.length;) {
        if (at[0] != '\\') {
            decoded[length++] = *at++;
        } else if (strchr("\"\\nt", at[1])) {
            decoded[length++] = at[1] == 'n' ? '\n' : at[1] == 't' ? '\t' : at[1];
            at += 2;
        } else if (mlir_hex_digit(at[1]) >= 0 && mlir_hex_digit(at[2]) >= 0) {
            decoded[length++] = (char)(mlir_hex_digit(at[1]) * 16 + mlir_hex_digit(at[2]));
            at += 3;
        } else {
            self->reader.at = at;
            IR_REFUSE(&self->reader, "unknown escape in a string");
        }
    }
    return (mlir_word_t){decoded, length};
}

mlir_word_t mlir_word_or_string(mlir_t *self, const char *what) {
    return mlir_peek(self) == '"' ? mlir_string(self) : mlir_expect_word(self, what);
}

static bool is_hex_next(const char *at) {
    return at[0] == '0' && at[1] == 'x' && mlir_hex_digit(at[2]) >= 0;
}

/* An integer from -2^(bits - 1), if `is_signed`, up to `most`, as its two's complement. */
static uint64_t integer(mlir_t *self, int bits, bool is_signed, uint64_t most, const char *type_name) {
    bool negative = mlir_peek(self) == '-', overflow = false;
    const char *at = self->reader.at + negative;
    if (!is_digit(*at))
        mlir_expected(self, "an integer");
    int base = is_hex_next(at) ? 16 : 10;
    uint64_t magnitude = 0;
    for (at += base == 16 ? 2 : 0; mlir_hex_digit(*at) >= 0 && mlir_hex_digit(*at) < base; at++) {
        overflow |= __builtin_mul_overflow(magnitude, base, &magnitude);
        overflow |= __builtin_add_overflow(magnitude, mlir_hex_digit(*at), &magnitude);
    }
    if (*at == '.')
        mlir_expected(self, "an integer");
    if (overflow || magnitude > (!negative ? most : is_signed ? 1ULL << (bits - 1) : 0))
        IR_REFUSE(&self->reader, "%s does not fit in %s", ir_reader_quote(self->reader.at, at - self->reader.at).text,
                  type_name);
    self->reader.at = at;
    return negative ? 0 - magnitude : magnitude;
}

int64_t mlir_int(mlir_t *self) {
    return (int64_t)integer(self, 64, true, INT64_MAX, "i64");
}

ir_int_list_t mlir_int_list(mlir_t *self, const char *open, const char *close) {
    ir_int_list_t list = {0};
    mlir_expect(self, open);
    while (mlir_more(self, list.count, close)) {
        int64_t value = mlir_accept(self, "?")       ? IR_DYNAMIC
                        : mlir_accept(self, "true")  ? 1
                        : mlir_accept(self, "false") ? 0
                                                     : mlir_int(self);
        IR_PUSH(&self->reader, &list, value);
    }
    return list;
}

const ir_attr_t *mlir_ints(mlir_t *self) {
    ir_int_list_t list = mlir_int_list(self, "[", "]");
    return ir_attr_ints(self->module, list.items, list.count);
}

static double decimal(mlir_t *self) {
    const char *digits = self->reader.at + (*self->reader.at == '-');
    if (!is_digit(*digits) || digits[1] == 'x' || digits[1] == 'X')
        mlir_expected(self, "a number");
    /* The host process may have set a locale with another decimal point. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;
    double value = strtod_l(self->reader.at, &end, plain);
    freelocale(plain);
    self->reader.at = end;
    return value;
}

void mlir_number(mlir_t *self, shoal_dtype_t dtype, void *data, size_t index) {
    const dtype_info_t *info = dtype_info(dtype);
    uint64_t all_ones = UINT64_MAX >> (64 - info->bits);
    (void)mlir_peek(self);
    if (info->class == DTYPE_FLOAT) {
        uint64_t bits = is_hex_next(self->reader.at) ? integer(self, info->bits, false, all_ones, info->mlir_name)
                                                     : float_encode(dtype, decimal(self));
        memcpy((char *)data + index * info->size, &bits, info->size);
    } else if (dtype == SHOAL_BOOL) {
        ((uint8_t *)data)[index] =
            mlir_accept(self, "true") || (!mlir_accept(self, "false") && integer(self, 1, true, 1, "i1") != 0);
    } else {
        /* MLIR's iN has no sign, so it takes the unsigned range too. */
        element_set_int(dtype, data, index,
                        (int64_t)integer(self, info->bits, info->class == DTYPE_SIGNED, all_ones, info->mlir_name));
    }
}

double mlir_real(mlir_t *self) {
    double value;
    mlir_number(self, SHOAL_F64, &value, 0);
    return value;
}

void mlir_skip_group(mlir_t *self) {
    if (!mlir_peek(self) || !strchr("([{<", *self->reader.at))
        mlir_expected(self, "a bracket");
    const char *open = self->reader.at;
    for (size_t depth = 0;;) {
        self->reader.at += strcspn(self->reader.at, "()[]{}<>\"/");
        const char *at = self->reader.at;
        if (*at == '"') {
            (void)raw_string(self);
        } else if (at[0] == '/' && at[1] == '/') {
            (void)mlir_peek(self);
        } else if (*at == '\0') {
            self->reader.at = open;
            IR_REFUSE(&self->reader, "this '%c' is never closed", *open);
        } else {
            self->reader.at++;
            if (strchr("([{<", *at))
                depth++;
            else if (*at != '/' && !(at[0] == '>' && at[-1] == '-') && --depth == 0)
                return;
        }
    }
}
