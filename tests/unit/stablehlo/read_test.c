/* Text that is read, and printed text that is read back. */
#include <glob.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/stablehlo/ir/build.h"
#include "common/tensor/element.h"
#include "tests/unit/stablehlo/support.h"

static void expect_constant(const char *literal, const void *bytes, size_t size) {
    text_t body = {0};
    text_printf(&body, "%%0 = stablehlo.constant %s", literal);
    ir_module_t *module = must_read_body(body.data);
    const ir_attr_t *value = ir_dict_get(first_op(module)->attrs, "value");
    char expanded[32] = {0};
    cr_assert_eq(ir_type_size(value->type), size, "%s", literal);
    ir_dense_expand(value, expanded);
    cr_expect_arr_eq(expanded, bytes, size, "%s", literal);
    must_survive_printing(module, literal);
    text_free(&body);
}

#define CONSTANT(literal, type, ...) expect_constant(literal, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

Test(read, constants_have_the_layout_of_tensors) {
    CONSTANT("dense<[[1, -2], [255, 0x10]]> : tensor<2x2xi8>", int8_t, 1, -2, -1, 16);
    CONSTANT("dense<[-8, 15]> : tensor<2xi4>", int8_t, -8, -1);
    CONSTANT("dense<\"0x0F07\"> : tensor<2xi4>", int8_t, -1, 7);
    CONSTANT("dense<\"0xFF07\"> : tensor<2xui4>", uint8_t, 15, 7);
    CONSTANT("dense<\"0x0501\"> : tensor<9xi1>", uint8_t, 1, 0, 1, 0, 0, 0, 0, 0, 1);
    CONSTANT("dense<\"0x010001\"> : tensor<3xi1>", uint8_t, 1, 0, 1);
    CONSTANT("dense<\"0xFF\"> : tensor<10xi1>", uint8_t, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1);
    CONSTANT("dense<\"0x0000803F\"> : tensor<2xf32>", float, 1, 1);
    CONSTANT("dense<[0x7FA00001, -0.0, 1.0e-45]> : tensor<3xf32>", uint32_t, 0x7fa00001, 0x80000000, 1);
    CONSTANT("dense<[1.0, -2.5]> : tensor<2xbf16>", uint16_t, 0x3f80, 0xc020);
    CONSTANT("dense<(1.5, -2.0)> : tensor<2xcomplex<f32>>", float, 1.5F, -2, 1.5F, -2);
    CONSTANT("dense<18446744073709551615> : tensor<ui64>", uint64_t, UINT64_MAX);
    expect_constant("dense<[[], []]> : tensor<2x0xf32>", "", 0);
    expect_constant("dense<1.0> : tensor<0xf32>", "", 0);
}

Test(read, random_bits_of_every_type_survive_printing) {
    uint64_t seed = 1;
    for (shoal_dtype_t dtype = SHOAL_BOOL; dtype < SHOAL_TOKEN; dtype++) {
        ir_module_t *module = must_read_body("");
        ir_builder_t builder = ir_builder_before(module, first_op(module));
        const dtype_info_t *info = dtype_info(dtype);
        for (int64_t count = 0; count < 40; count++) {
            uint64_t words[80];
            for (size_t i = 0; i < COUNT_OF(words); i++)
                words[i] = random_next(&seed);
            for (int64_t i = 0; info->bits < 8 && i < count; i++) {
                uint8_t *byte = (uint8_t *)words + i;
                *byte &= (1 << info->bits) - 1;
                if (dtype_is_integer(dtype))
                    element_set_int(dtype, words, i, *byte);
            }
            ir_build_dense(&builder, ir_type_tensor(module, dtype, 1, &count), words);
        }
        must_survive_printing(module, info->name);
    }
}

static void expect_same(const char *body, const char *generic) {
    ir_module_t *module = must_read_body(body), *expected = must_read_body(generic);
    must_be_equal(module, expected, body);
    must_survive_printing(module, body);
    ir_module_destroy(&expected);
}

Test(read, forms_that_jaxlib_lacks) {
    expect_same("\"stablehlo.reverse\"(%x) {dimensions = dense<0> : tensor<1xi64>} : (tensor<2xf32>) -> tensor<2xf32>",
                "stablehlo.reverse %x, dims = [0] : tensor<2xf32>");
    expect_same("check.expect_close %x, %x, max_ulp_difference = 3 : tensor<2xf32>, tensor<2xf32>",
                "\"check.expect_close\"(%x, %x) {max_ulp_difference = 3} : (tensor<2xf32>, tensor<2xf32>) -> ()");
    expect_same("check.expect_almost_eq_const %i, dense<1> : tensor<i32>, tolerance = 0.25",
                "\"check.expect_almost_eq_const\"(%i) {value = dense<1> : tensor<i32>, tolerance = 0.25}"
                " : (tensor<i32>) -> ()");
    expect_same("%0 = builtin.unrealized_conversion_cast %x : tensor<2xf32> to tensor<?xf32>",
                "%0 = \"builtin.unrealized_conversion_cast\"(%x) : (tensor<2xf32>) -> tensor<?xf32>");
}

Test(read, files_as_editors_save_them) {
    const char *plain = "func.func @main() attributes {note = \"caf\xc3\xa9 \xf0\x9f\x90\x9f\"} {\n  return\n}\n";
    const uint16_t wide[] = u"\ufefffunc.func @main() attributes {note = \"caf\u00e9 \U0001f41f\"} {\r\n  return\r\n}";
    uint16_t swapped[COUNT_OF(wide)];
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        swapped[i] = __builtin_bswap16(wide[i]);
    const char marked[] =
        "\xef\xbb\xbf// caf\xe9\r\nfunc.func @main() attributes {note = \"caf\\C3\\A9 \xf0\x9f\x90\x9f\"} {\r\n"
        "\treturn loc(#lost)\r\n} // end";
    const struct {
        const void *data;
        size_t size;
    } files[] = {{wide, sizeof wide - 2}, {swapped, sizeof swapped - 2}, {marked, sizeof marked - 1}};
    ir_module_t *expected = must_read(plain), *module;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        shoal_status_t status = ir_read("p.mlir", files[i].data, files[i].size, &module);
        cr_assert_null(status, "%s", shoal_status_message(status));
        must_be_equal(module, expected, "the same program");
        ir_module_destroy(&module);
    }
    ir_module_destroy(&expected);
}

Test(read, a_resource_gives_its_constant) {
    ir_module_t *module =
        must_read("func.func @f() { %0 = stablehlo.constant dense_resource<w> : tensor<2xi16> return }\n"
                  "{-# dialect_resources: {builtin: {v: \"0x01000000\", w: \"0x020000000100FEFF\"}} #-}");
    cr_expect_eq(ir_dense_int(ir_dict_get(first_op(module)->attrs, "value"), 1), -2);
    ir_module_destroy(&module);
}

/* Returns the number of files. */
static size_t print_and_read_back(const char *pattern) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return 0;
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        blob_t *file;
        cr_assert_null(file_read(found.gl_pathv[i], MAX_PROGRAM_BYTES, &file));
        for (const char *at = file->data, *end = at + file->size, *next; at < end; at = next) {
            next = memmem(at + 1, end - at - 1, "\n// -----", 9);
            next = next ? next : end;
            ir_module_t *module;
            shoal_status_t status = ir_read(found.gl_pathv[i], at, next - at, &module);
            cr_assert_null(status, "%s", shoal_status_message(status));
            must_survive_printing(module, found.gl_pathv[i]);
        }
        blob_release(file);
    }
    globfree(&found);
    return count;
}

Test(read, our_samples_survive_printing) {
    cr_expect_geq(print_and_read_back("tests/programs/samples/*.mlir"), 10, "run this from the repository's root");
}

Test(read, the_suite_survives_printing) {
    if (print_and_read_back("../shared/stablehlo-suite/*/*.mlir") == 0)
        cr_skip_test("../shared/stablehlo-suite is missing");
}
