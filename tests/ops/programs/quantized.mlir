// Stored values are read through bitcast_convert.

func.func @per_tensor_rounds_to_even_and_clamps() {
  %x = stablehlo.constant dense<[0.25, 0.75, -1.0, 100.0, -100.0]> : tensor<5xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<5xf32>) -> tensor<5x!quant.uniform<i8<-127:100>:f32, 0.5:-30>>
  %stored = stablehlo.bitcast_convert %q : (tensor<5x!quant.uniform<i8<-127:100>:f32, 0.5:-30>>) -> tensor<5xi8>
  check.expect_eq_const %stored, dense<[-30, -28, -32, 100, -127]> : tensor<5xi8>
  %y = stablehlo.uniform_dequantize %q : (tensor<5x!quant.uniform<i8<-127:100>:f32, 0.5:-30>>) -> tensor<5xf32>
  check.expect_eq_const %y, dense<[0.0, 1.0, -1.0, 65.0, -48.5]> : tensor<5xf32>
  func.return
}

func.func @per_axis_and_requantize() {
  %x = stablehlo.constant dense<[4.0, 15.0]> : tensor<2xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32:0, {0.1:-30, 0.5:-20}>>
  %stored = stablehlo.bitcast_convert %q : (tensor<2x!quant.uniform<i8:f32:0, {0.1:-30, 0.5:-20}>>) -> tensor<2xi8>
  check.expect_eq_const %stored, dense<[10, 10]> : tensor<2xi8>
  %r = stablehlo.uniform_quantize %q : (tensor<2x!quant.uniform<i8:f32:0, {0.1:-30, 0.5:-20}>>) -> tensor<2x!quant.uniform<i8:f32:0, {0.1:-20, 0.2:-30}>>
  %again = stablehlo.bitcast_convert %r : (tensor<2x!quant.uniform<i8:f32:0, {0.1:-20, 0.2:-30}>>) -> tensor<2xi8>
  check.expect_eq_const %again, dense<[20, 45]> : tensor<2xi8>
  func.return
}

func.func @arithmetic_and_movement() {
  %a = stablehlo.constant() {value = dense<[130, 120]> : tensor<2xui8>} : () -> tensor<2x!quant.uniform<u8:f32, 0.5:128>>
  %b = stablehlo.constant() {value = dense<[1, 2]> : tensor<2xui8>} : () -> tensor<2x!quant.uniform<u8:f32, 2.0:0>>
  %sum = stablehlo.add %a, %b : (tensor<2x!quant.uniform<u8:f32, 0.5:128>>, tensor<2x!quant.uniform<u8:f32, 2.0:0>>) -> tensor<2x!quant.uniform<u8:f32, 0.25:10>>
  %turned = stablehlo.reverse %sum, dims = [0] : tensor<2x!quant.uniform<u8:f32, 0.25:10>>
  %stored = stablehlo.bitcast_convert %turned : (tensor<2x!quant.uniform<u8:f32, 0.25:10>>) -> tensor<2xui8>
  check.expect_eq_const %stored, dense<[10, 22]> : tensor<2xui8>
  %less = stablehlo.compare LT, %a, %b : (tensor<2x!quant.uniform<u8:f32, 0.5:128>>, tensor<2x!quant.uniform<u8:f32, 2.0:0>>) -> tensor<2xi1>
  check.expect_eq_const %less, dense<true> : tensor<2xi1>
  func.return
}

func.func @hybrid_and_full_dot() {
  %x = stablehlo.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %w = stablehlo.constant() {value = dense<[[2, 1], [4, -3]]> : tensor<2x2xi8>} : () -> tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 2.0}>>
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<1x2xf32>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 2.0}>>) -> tensor<1x2xf32>
  check.expect_eq_const %y, dense<[[5.0, -10.0]]> : tensor<1x2xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<1x2xf32>) -> tensor<1x2x!quant.uniform<i8:f32, 0.5:3>>
  %z = stablehlo.dot_general %q, %w, contracting_dims = [1] x [0] : (tensor<1x2x!quant.uniform<i8:f32, 0.5:3>>, tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 2.0}>>) -> tensor<1x2x!quant.uniform<i32:f32, 0.125>>
  %stored = stablehlo.bitcast_convert %z : (tensor<1x2x!quant.uniform<i32:f32, 0.125>>) -> tensor<1x2xi32>
  check.expect_eq_const %stored, dense<[[40, -80]]> : tensor<1x2xi32>
  func.return
}

func.func @hybrid_convolution() {
  %x = stablehlo.constant dense<[[[1.0], [2.0], [3.0]]]> : tensor<1x3x1xf32>
  %w = stablehlo.constant() {value = dense<[[[2]], [[-4]]]> : tensor<2x1x1xi4>} : () -> tensor<2x1x1x!quant.uniform<i4:f32, 0.5>>
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x3x1xf32>, tensor<2x1x1x!quant.uniform<i4:f32, 0.5>>) -> tensor<1x2x1xf32>
  check.expect_eq_const %y, dense<[[[-3.0], [-4.0]]]> : tensor<1x2x1xf32>
  func.return
}

func.func @reduce_in_a_wider_type() {
  %x = stablehlo.constant() {value = dense<[101, 121]> : tensor<2xi8>} : () -> tensor<2x!quant.uniform<i8:f32, 0.5:1>>
  %zero = stablehlo.constant() {value = dense<1> : tensor<i8>} : () -> tensor<!quant.uniform<i8:f32, 0.5:1>>
  %sum = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<!quant.uniform<i32:f32, 0.25>>, %b: tensor<!quant.uniform<i32:f32, 0.25>>):
    %c = stablehlo.add %a, %b : tensor<!quant.uniform<i32:f32, 0.25>>
    stablehlo.return %c : tensor<!quant.uniform<i32:f32, 0.25>>
  }) {dimensions = array<i64: 0>} : (tensor<2x!quant.uniform<i8:f32, 0.5:1>>, tensor<!quant.uniform<i8:f32, 0.5:1>>) -> tensor<!quant.uniform<i32:f32, 0.25>>
  %y = stablehlo.uniform_dequantize %sum : (tensor<!quant.uniform<i32:f32, 0.25>>) -> tensor<f32>
  check.expect_eq_const %y, dense<110.0> : tensor<f32>
  func.return
}
