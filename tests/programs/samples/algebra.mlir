!m = tensor<3x3xf32>
!v = tensor<3xf32>
!image = tensor<1x8x2xf32>
!kernel = tensor<3x2x4xf32>
func.func @main(%m: !m, %v: !v, %image: !image, %kernel: !kernel, %pads: tensor<1x2xi32>, %state: tensor<2xui64>) {
  %0 = stablehlo.dot_general %m, %m, batching_dims = [0] x [1], contracting_dims = [1] x [0],
    precision = [HIGHEST, DEFAULT] : (!m, !m) -> !v
  %1 = stablehlo.dot_general %v, %v, contracting_dims = [] x [] : (!v, !v) -> !m
  %2 = stablehlo.dot %m, %v, precision = [HIGH, HIGH] : (!m, !v) -> !v
  %3 = stablehlo.einsum %m, %v, config = "ab,b->a" : (!m, !v) -> !v
  %4 = stablehlo.unary_einsum %m, config = "ab->a" : (!m) -> !v
  %5 = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0],
    window = {stride = [2], pad = [[1, 0]], lhs_dilate = [1], rhs_dilate = [2], reverse = [true]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!image, !kernel) -> tensor<4x1x3xf32>
  %6 = "stablehlo.dynamic_conv"(%image, %kernel, %pads) {batch_group_count = 1, feature_group_count = 1,
    dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>}
    : (!image, !kernel, tensor<1x2xi32>) -> tensor<1x?x4xf32>
  %7 = stablehlo.cholesky %m, lower = true : !m
  %8 = "stablehlo.triangular_solve"(%m, %m) {left_side = true, lower = false, unit_diagonal = false,
    transpose_a = #stablehlo<transpose ADJOINT>} : (!m, !m) -> !m
  %9 = stablehlo.fft %v, type = RFFT, length = [3] : (!v) -> tensor<2xcomplex<f32>>
  %10 = "stablehlo.batch_norm_inference"(%m, %v, %v, %v, %v) {epsilon = 1.0e-5 : f32, feature_index = 1}
    : (!m, !v, !v, !v, !v) -> !m
  %11:3 = "stablehlo.batch_norm_training"(%m, %v, %v) {epsilon = 0.1 : f32, feature_index = 0}
    : (!m, !v, !v) -> (!m, !v, !v)
  %12:3 = "stablehlo.batch_norm_grad"(%m, %v, %11#1, %11#2, %m) {epsilon = 0.1 : f32, feature_index = 0}
    : (!m, !v, !v, !v, !m) -> (!m, !v, !v)
  %next, %bits = stablehlo.rng_bit_generator %state, algorithm = PHILOX
    : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %three = stablehlo.constant dense<3> : tensor<1xi64>
  %13 = stablehlo.rng %one, %one, %three, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> !v
  %14 = stablehlo.custom_call @"solve it"(%m) {backend_config = "\00\FF", api_version = 2 : i32, has_side_effect = true,
    called_computations = [@twice], operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
    result_layouts = [dense<[1, 0]> : tensor<2xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<
      output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (!m) -> !m
  %15 = stablehlo.composite "demo.twice" %v {decomposition = @twice, version = 1 : i32,
    composite_attributes = {times = 2 : i64}} : (!v) -> !v
  %16 = call @twice(%v) : (!v) -> !v
  return
}
func.func private @twice(%v: !v) -> !v {
  %0 = stablehlo.add %v, %v : !v
  return %0 : !v
}
