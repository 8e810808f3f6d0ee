#include "common/base/encoding.h"

#include <criterion/criterion.h>

static void expect_text(encoding_t encoding, const char *data, size_t size, const char *expected) {
    arena_t arena = {0};
    const char *text = NULL;
    cr_assert_null(encoding_decode(encoding, data, size, &arena, &text, &size));
    cr_expect_str_eq(arena_strndup(&arena, text, size), expected);
    arena_clear(&arena);
}

static void expect_error(encoding_t encoding, const char *data, size_t size, const char *expected) {
    arena_t arena = {0};
    const char *text = NULL;
    shoal_status_t status = encoding_decode(encoding, data, size, &arena, &text, &size);
    cr_assert_not_null(status);
    cr_expect_str_eq(shoal_status_message(status), expected);
    shoal_status_free(status);
    arena_clear(&arena);
}

#define BYTES(literal) literal, sizeof(literal) - 1

Test(encoding, unicode_loses_its_mark_and_becomes_utf8) {
    for (encoding_t encoding = ENCODING_UNICODE; encoding <= ENCODING_UNICODE_OR_WINDOWS; encoding++) {
        expect_text(encoding, BYTES(""), "");
        expect_text(encoding, BYTES("\xc3\xa9"), "\u00e9");
        expect_text(encoding, BYTES("\xef\xbb\xbf\xc3\xa9"), "\u00e9");
        expect_text(encoding, BYTES("\xff\xfe"), "");
        expect_text(encoding, BYTES("\xff\xfe\xe9\0\x3d\xd8\x1f\xdc"), "\u00e9\U0001f41f");
        expect_text(encoding, BYTES("\xfe\xff\0\xe9\xd8\x3d\xdc\x1f"), "\u00e9\U0001f41f");
    }
}

Test(encoding, what_is_not_utf8_is_windows_1252_only_where_that_is_allowed) {
    expect_text(ENCODING_UNICODE_OR_WINDOWS, BYTES("\x80\x80\xe9"), "\u20ac\u20ac\u00e9");
    expect_text(ENCODING_UNICODE, BYTES("\xe9"), "\xe9");
}

Test(encoding, an_error_names_the_byte) {
    expect_error(ENCODING_UNICODE, BYTES("\xff\xfex\0y"), "byte 4 is not valid UTF-16");
    expect_error(ENCODING_UNICODE, BYTES("\xff\xfe\x1f\xdcx\0"), "byte 2 is not valid UTF-16");
    expect_error(ENCODING_UNICODE_OR_WINDOWS, BYTES("xy\x81"), "byte 2 is not valid WINDOWS-1252");
}
