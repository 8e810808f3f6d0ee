// CHLO's implicit broadcasts and its constant_like, with values worked by hand.

func.func @last_dimensions_are_aligned() {
  %column = stablehlo.constant dense<[[10], [20]]> : tensor<2x1xi32>
  %row = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
  %y = chlo.broadcast_subtract %column, %row : (tensor<2x1xi32>, tensor<3xi32>) -> tensor<2x3xi32>
  check.expect_eq_const %y, dense<[[9, 8, 7], [19, 18, 17]]> : tensor<2x3xi32>
  func.return
}

func.func @dimensions_may_be_given() {
  %x = stablehlo.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %by_row = stablehlo.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %y = chlo.broadcast_power %x, %by_row {broadcast_dimensions = array<i64: 0>}
    : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<?x?xf32>
  %z = stablehlo.convert %y : (tensor<?x?xf32>) -> tensor<2x2xf32>
  check.expect_almost_eq_const %z, dense<[[1.0, 4.0], [27.0, 64.0]]> : tensor<2x2xf32>
  func.return
}

func.func @compare_select_and_a_chlo_function() {
  %x = stablehlo.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %two = stablehlo.constant dense<2.0> : tensor<f32>
  %less = chlo.broadcast_compare %x, %two {comparison_direction = #chlo<comparison_direction LT>}
    : (tensor<3xf32>, tensor<f32>) -> tensor<3xi1>
  %next = chlo.broadcast_next_after %x, %two : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %y = chlo.broadcast_select %less, %two, %next : (tensor<3xi1>, tensor<f32>, tensor<3xf32>) -> tensor<3xf32>
  check.expect_eq_const %y, dense<[2.0, 2.0, 0x403FFFFF]> : tensor<3xf32>
  func.return
}

func.func @a_complex_constant_like() {
  %x = stablehlo.constant dense<0> : tensor<2xi32>
  %y = "chlo.constant_like"(%x) {value = #complex.number<:f32 1.500000e+00, 0xFF800000> : complex<f32>}
    : (tensor<2xi32>) -> tensor<2xcomplex<f32>>
  check.expect_eq_const %y, dense<(1.5, 0xFF800000)> : tensor<2xcomplex<f32>>
  func.return
}
