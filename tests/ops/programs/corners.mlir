// Forms that the specification allows and JAX does not write.

func.func @scatter_keeps_the_part_of_a_window_that_fits() {
  %x = stablehlo.constant dense<0> : tensor<4xi32>
  %y = stablehlo.constant dense<1.0> : tensor<4xf32>
  %starts = stablehlo.constant dense<[-1, 3, 9223372036854775807, -9223372036854775808]> : tensor<4xi64>
  %u = stablehlo.constant dense<[[1, 2], [3, 4], [5, 6], [7, 8]]> : tensor<4x2xi32>
  %v = stablehlo.constant dense<3.0> : tensor<4x2xf32>
  %r:2 = "stablehlo.scatter"(%x, %y, %starts, %u, %v) ({
  ^bb0(%a: tensor<i32>, %b: tensor<f32>, %c: tensor<i32>, %d: tensor<f32>):
    %e = stablehlo.multiply %b, %d : tensor<f32>
    stablehlo.return %c, %e : tensor<i32>, tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
    : (tensor<4xi32>, tensor<4xf32>, tensor<4xi64>, tensor<4x2xi32>, tensor<4x2xf32>) -> (tensor<4xi32>, tensor<4xf32>)
  check.expect_eq_const %r#0, dense<[2, 0, 0, 3]> : tensor<4xi32>
  check.expect_eq_const %r#1, dense<[3.0, 1.0, 1.0, 3.0]> : tensor<4xf32>
  func.return
}

func.func @the_largest_unsigned_index_clamps_to_the_end() {
  %x = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
  %i = stablehlo.constant dense<18446744073709551615> : tensor<ui64>
  %y = stablehlo.dynamic_slice %x, %i, sizes = [1] : (tensor<3xi32>, tensor<ui64>) -> tensor<1xi32>
  check.expect_eq_const %y, dense<3> : tensor<1xi32>
  func.return
}

func.func @reversed_window() {
  %x = stablehlo.constant dense<[[[1], [2], [3]]]> : tensor<1x3x1xi32>
  %w = stablehlo.constant dense<[[[1]], [[10]]]> : tensor<2x1x1xi32>
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x3x1xi32>, tensor<2x1x1xi32>) -> tensor<1x2x1xi32>
  check.expect_eq_const %y, dense<[[[12], [23]]]> : tensor<1x2x1xi32>
  func.return
}

func.func @reduce_in_a_wider_type() {
  %x = stablehlo.constant dense<100> : tensor<3xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %sum = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<3xi8>, tensor<i8>) -> tensor<i32>
  check.expect_eq_const %sum, dense<300> : tensor<i32>
  func.return
}

func.func @scalar_region_with_a_branch_and_an_outer_value() {
  %x = stablehlo.constant dense<[1, 5, 3]> : tensor<3xi32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %two = stablehlo.add %one, %one : tensor<i32>
  %y = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<i32>):
    %large = stablehlo.compare GT, %a, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %b = "stablehlo.if"(%large) ({
      %c = stablehlo.multiply %a, %two : tensor<i32>
      stablehlo.return %c : tensor<i32>
    }, {
      stablehlo.return %one : tensor<i32>
    }) : (tensor<i1>) -> tensor<i32>
    stablehlo.return %b : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<3xi32>) -> tensor<3xi32>
  check.expect_eq_const %y, dense<[1, 10, 6]> : tensor<3xi32>
  func.return
}

func.func @upper_cholesky_reads_only_its_triangle() {
  %a = stablehlo.constant dense<[[(4.0, 0.0), (2.0, 4.0)], [(99.0, 99.0), (14.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %u = stablehlo.cholesky %a, lower = false : tensor<2x2xcomplex<f32>>
  check.expect_eq_const %u, dense<[[(2.0, 0.0), (1.0, 2.0)], [(0.0, 0.0), (3.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  func.return
}

// The block of an all-zero key and counter is in Random123's known-answer tests.
func.func @philox_with_three_words_of_state() {
  %state = stablehlo.constant dense<0> : tensor<3xui64>
  %next, %bits = stablehlo.rng_bit_generator %state, algorithm = PHILOX : (tensor<3xui64>) -> (tensor<3xui64>, tensor<4xui32>)
  check.expect_eq_const %next, dense<[0, 1, 0]> : tensor<3xui64>
  check.expect_eq_const %bits, dense<[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]> : tensor<4xui32>
  func.return
}

func.func @integer_powers() {
  %x = stablehlo.constant dense<[2, -1, -1, 1, 0, 3]> : tensor<6xi8>
  %n = stablehlo.constant dense<[-1, -3, -4, -9, 0, 5]> : tensor<6xi8>
  %y = stablehlo.power %x, %n : tensor<6xi8>
  check.expect_eq_const %y, dense<[0, -1, 1, 1, 1, -13]> : tensor<6xi8>
  func.return
}
