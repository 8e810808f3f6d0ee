#include <criterion/criterion.h>
#include <math.h>

#include "common/base/flags.h"
#include "common/formats/data/idx.h"
#include "common/formats/data/npy.h"
#include "common/formats/data/safetensors.h"
#include "common/formats/job/document.h"
#include "common/formats/job/order.h"

static order_t random_order(uint64_t *state) {
    return (order_t){.rows = 1 + (int64_t)(random_next(state) % 300),
                     .batch_rows = 1 + (int64_t)(random_next(state) % 7),
                     .replicas = 1 + (int64_t)(random_next(state) % 5),
                     .remainder = (job_remainder_t)(random_next(state) % 3),
                     .shuffle = random_next(state) % 2,
                     .seed = random_next(state)};
}

Test(order, an_epoch_has_each_row_once) {
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t state = seed;
        order_t order = random_order(&state);
        int64_t full = order.batch_rows * order.replicas, drawn = 0, seen_in[300] = {0};
        int64_t epoch_rows = order.remainder == JOB_DROP ? order.rows / full * full : order.rows;
        for (int64_t batch = 0; epoch_rows && batch < order_batches(&order, 3); batch++) {
            for (int64_t replica = 0; replica < order.replicas; replica++) {
                for (int64_t i = 0; i < order_real_rows(&order, batch, replica); i++, drawn++) {
                    int64_t row = order_row(&order, batch, replica, i), epoch = 1 + drawn / epoch_rows;
                    if (row < 0 || row >= order.rows || seen_in[row] == epoch ||
                        (!order.shuffle && row != drawn % epoch_rows))
                        cr_assert_fail("seed %d: draw %d gave row %d", (int)seed, (int)drawn, (int)row);
                    seen_in[row] = epoch;
                }
            }
        }
        int64_t expected = order.remainder == JOB_WRAP ? (3 * order.rows + full - 1) / full * full : 3 * epoch_rows;
        cr_assert_eq(drawn, expected, "seed %d", (int)seed);
    }
}

Test(order, a_shuffle_puts_any_row_anywhere) {
    enum { ROWS = 10, EPOCHS = 5000 };
    order_t order = {.rows = ROWS, .batch_rows = ROWS, .replicas = 1, .shuffle = true};
    int counts[ROWS * ROWS] = {0};
    for (int64_t epoch = 0; epoch < EPOCHS; epoch++)
        for (int64_t i = 0; i < ROWS; i++)
            counts[i * ROWS + order_row(&order, epoch, 0, i)]++;
    double chi_squared = 0, expected = (double)EPOCHS / ROWS;
    for (int i = 0; i < ROWS * ROWS; i++)
        chi_squared += pow(counts[i] - expected, 2) / expected;
    cr_assert_lt(chi_squared, 140); /* 81 degrees of freedom, scaled by 10/9: about one chance in a thousand */
}

Test(document, numbers_are_read_as_people_write_them) {
    const struct {
        const char *text;
        double value;
    } numbers[] = {{"1e-3", 1e-3}, {"1E+3", 1000}, {"1_000", 1000}, {"-1_0.5", -10.5},    {"010", 10},
                   {"0x1f", 31},   {".5", 0.5},    {"+5.", 5},      {"-.inf", -INFINITY}, {"True", 1}};
    document_number_t number;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        cr_assert(node_number(&(document_node_t){.text = numbers[i].text}, &number) && number.real == numbers[i].value,
                  "%s", numbers[i].text);
    const char *const others[] = {"", "-", "1,000", "1 000", "1e", "--1", "_1", "1e999", "0x", "ten", "5%"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_assert_not(node_number(&(document_node_t){.text = others[i]}, &number), "%s", others[i]);
}

Test(flags, sizes_and_times_have_units) {
    uint64_t value = 0;
    cr_assert(flags_read_bytes("1.5GiB", &value) && value == 3ULL << 29);
    cr_assert(flags_read_bytes("2 MB", &value) && value == 2000000);
    cr_assert(flags_read_bytes("64m", &value) && value == 64 << 20);
    cr_assert(flags_read_duration("250ms", &value) && value == 250000000);
    cr_assert(flags_read_duration("2", &value) && value == 2000000000);
    cr_assert_not(flags_read_bytes("-1", &value) || flags_read_bytes("1e30", &value) ||
                  flags_read_duration("2 weeks", &value));
}

Test(tensor, a_value_fits_only_within_its_type) {
    int64_t out[2];
    cr_assert(tensor_store_integer(SHOAL_I32, out, 0, true, 1ULL << 31) &&
              !tensor_store_integer(SHOAL_I32, out, 0, false, 1ULL << 31));
    cr_assert(tensor_store_integer(SHOAL_U64, out, 0, false, UINT64_MAX) &&
              !tensor_store_integer(SHOAL_U8, out, 0, true, 1));
    cr_assert(tensor_store_integer(SHOAL_I4, out, 0, true, 8) && !tensor_store_integer(SHOAL_BOOL, out, 0, false, 2));
    cr_assert(tensor_store_real(SHOAL_F16, out, 0, 65504) && !tensor_store_real(SHOAL_F16, out, 0, 65520));
    cr_assert(tensor_store_real(SHOAL_F32, out, 0, NAN) && !tensor_store_real(SHOAL_I32, out, 0, NAN));
    cr_assert(tensor_store_real(SHOAL_I8, out, 0, -0.0) && !tensor_store_real(SHOAL_I8, out, 0, 0.5));
    cr_assert_not(tensor_store_real(SHOAL_F4E2M1FN, out, 0, 100));
}

Test(safetensors, a_type_that_the_format_lacks_survives) {
    tensor_view_t written = {.name = "z", .shape = shape_make(SHOAL_C128, 1, (int64_t[]){1})}, *read = NULL;
    text_t file = {0};
    arena_t arena = {0};
    size_t count = 0;
    double value[2] = {1.5, -2}, back[2];
    cr_assert_null(safetensors_header(&written, 1, &file));
    text_append(&file, value, sizeof value);
    cr_assert_null(safetensors_parse(file.data, file.size, &arena, &read, &count));
    cr_assert(count == 1 && shape_equal(&read->shape, &written.shape));
    cr_assert_null(tensor_view_read(read, 0, 1, SHOAL_C128, back));
    cr_assert(back[0] == 1.5 && back[1] == -2);
    text_free(&file);
    arena_clear(&arena);
}

/* Whatever a parser accepts must lie inside the file. */
static bool is_read_safely(const char *data, size_t size) {
    arena_t arena = {0};
    tensor_view_t one, *views = &one;
    size_t count = 1;
    shoal_status_t status = npy_has_magic(data, size)   ? npy_parse(data, size, &one)
                            : idx_has_magic(data, size) ? idx_parse(data, size, &one)
                                                        : safetensors_parse(data, size, &arena, &views, &count);
    for (size_t i = 0; !status && i < count; i++)
        if (views[i].data < data || shoal_shape_size(&views[i].shape) > (size_t)(data + size - views[i].data))
            cr_assert_fail("a view leaves the file");
    arena_clear(&arena);
    shoal_status_free(status);
    return !status;
}

Test(tensor, damaged_files_are_refused_or_stay_in_bounds) {
#define SAMPLE(text) \
    { text, sizeof(text) - 1 }
    const wire_BYTES samples[] = {
        SAMPLE("\x93NUMPY\x01\x00\x38\x00{'descr': '>i2', 'fortran_order': True, 'shape': (2,2)}\nabcdefgh"),
        SAMPLE("\0\0\x0b\x02\0\0\0\x02\0\0\0\x02ijklmnop"),
        SAMPLE("\x38\0\0\0\0\0\0\0{\"a\":{\"dtype\":\"I16\",\"shape\":[2,2],\"data_offsets\":[0,8]}}abcdefgh")};
    uint64_t state = 1;
    for (const wire_BYTES *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        cr_assert(is_read_safely(sample->data, sample->size));
        for (size_t trial = 0; trial < 3000; trial++) {
            size_t size = trial < sample->size ? trial : sample->size;
            char *copy = mem_copy(sample->data, size);
            if (size == sample->size)
                copy[random_next(&state) % size] = "0123456789-,()[]{}\"'\0\xff"[random_next(&state) % 22];
            if (is_read_safely(copy, size) && size < sample->size)
                cr_assert_fail("a file cut at %zu was read", size);
            free(copy);
        }
    }
}
