#include "common/base/encoding.h"

#include <iconv.h>
#include <string.h>

static shoal_status_t convert(const char *from, const char *data, size_t size, arena_t *arena, const char **out_text,
                              size_t *out_size) {
    iconv_t converter = iconv_open("UTF-8", from);
    if ((intptr_t)converter == -1)
        return status_hint(status_errorf(SHOAL_FAILED_PRECONDITION, "this host's C library cannot read %s", from),
                           "install its gconv modules, or save the file as UTF-8");
    size_t capacity = 3 * size, left = capacity; /* one byte of Windows-1252 can take three */
    char *text = ARENA_ARRAY(arena, char, capacity + 1), *in = (char *)data, *out = text;
    bool is_valid = iconv(converter, &in, &size, &out, &left) != (size_t)-1;
    iconv_close(converter);
    if (!is_valid)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "byte %td is not valid %s", in - data, from);
    *out_text = text;
    *out_size = capacity - left;
    return NULL;
}

size_t encoding_mark_size(const void *data, size_t size) {
    return size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

shoal_status_t encoding_decode(encoding_t encoding, const char *data, size_t size, arena_t *arena,
                               const char **out_text, size_t *out_size) {
    if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0))
        return convert("UTF-16", data, size, arena, out_text, out_size);
    size_t mark = encoding_mark_size(data, size);
    *out_text = data + mark;
    *out_size = size - mark;
    if (encoding == ENCODING_UNICODE)
        return NULL;
    shoal_status_t not_utf8 = convert("UTF-8", data + mark, size - mark, arena, out_text, out_size);
    if (!not_utf8)
        return NULL;
    shoal_status_free(not_utf8);
    return convert("WINDOWS-1252", data + mark, size - mark, arena, out_text, out_size);
}
