#include "common/base/memory.h"
#include "common/pjrt/protobuf.h"

#include <criterion/criterion.h>
#include <string.h>

static protobuf_t bytes_of(const void *data, size_t size) {
    return (protobuf_t){data, (const uint8_t *)data + size};
}

Test(protobuf, fields_are_written_as_the_format_has_them_and_read_back) {
    text_t out = {0}, inner = {0};
    protobuf_put_number(&out, 4, 300);
    protobuf_put_bytes(&inner, 1, "hi", 2);
    protobuf_put_message(&out, 16, &inner);
    protobuf_put_number(&out, 1, -1);
    const char expected[] = "\x20\xac\x02\x82\x01\x04\x0a\x02hi\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
    cr_assert_eq(out.size, sizeof expected - 1);
    cr_assert_arr_eq(out.data, expected, out.size);

    protobuf_t message = bytes_of(out.data, out.size);
    cr_expect_eq(protobuf_find(message, 4).value, 300);
    cr_expect_eq((int64_t)protobuf_find(message, 1).value, -1);
    cr_expect_arr_eq(protobuf_find(protobuf_find(message, 16).bytes, 1).bytes.at, "hi", 2);
    cr_expect_eq(protobuf_find(protobuf_find(message, 5).bytes, 1).number, 0);
    text_free(&out);
}

Test(protobuf, a_field_that_is_cut_short_is_refused) {
    static const char *const fields[] = {"\x20\xac\x02", "\x0a\x02hi", "\x09stuvwxyz", "\x0dwxyz"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        for (size_t size = 0; size <= strlen(fields[i]); size++) {
            protobuf_t bytes = bytes_of(fields[i], size);
            protobuf_field_t field;
            cr_expect_eq(protobuf_read_field(&bytes, &field), size == strlen(fields[i]), "%zu of field %zu", size, i);
        }
    }
}
