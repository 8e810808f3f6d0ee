#include "common/stablehlo/ir/op_attrs.h"

#include "tests/unit/stablehlo/support.h"

static void expect_window(ir_window_t window, ir_window_t expected) {
    cr_expect(window.size == expected.size && window.stride == expected.stride);
    cr_expect(window.base_dilation == expected.base_dilation && window.window_dilation == expected.window_dilation);
    cr_expect(window.low == expected.low && window.high == expected.high && window.is_reversed == expected.is_reversed);
}

Test(op_attrs, the_window_of_a_convolution_is_its_kernel_and_has_defaults) {
    ir_module_t *module = must_read("func.func @main(%x: tensor<1x9x2xf32>, %k: tensor<4x2x3xf32>) {\n"
                                    "%0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[o, i, 0]->[b, f, 0],\n"
                                    "  window = {pad = [[5, 6]], rhs_dilate = [2], reverse = [true]}\n"
                                    "  {batch_group_count = 1 : i64, feature_group_count = 1 : i64}\n"
                                    "  : (tensor<1x9x2xf32>, tensor<4x2x3xf32>) -> tensor<1x4x16xf32>\n"
                                    "return }");
    ir_convolution_t conv = ir_convolution(first_op(module));
    cr_expect(conv.input_feature == 2 && conv.kernel_input_feature == 1 && conv.kernel_output_feature == 0);
    cr_expect(conv.output_feature == 1 && conv.output_spatial.items[0] == 2);
    expect_window(ir_window(first_op(module), 0), (ir_window_t){.size = 3,
                                                                .stride = 1,
                                                                .base_dilation = 1,
                                                                .window_dilation = 2,
                                                                .low = 5,
                                                                .high = 6,
                                                                .is_reversed = true});
    ir_module_destroy(&module);
}

/* The verifier does not look at an attribute that the op cannot have, so nothing else may. */
Test(op_attrs, select_and_scatter_has_no_dilations) {
    ir_module_t *module = must_read_body(
        "%0 = \"stablehlo.select_and_scatter\"(%x) {window_dimensions = array<i64: 2>, base_dilations = array<i64: -7>,"
        " window_dilations = array<i64: 0>} : (tensor<2xf32>) -> tensor<2xf32>");
    expect_window(ir_window(first_op(module), 0),
                  (ir_window_t){.size = 2, .stride = 1, .base_dilation = 1, .window_dilation = 1});
    ir_module_destroy(&module);
}
