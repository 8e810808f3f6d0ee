func.func @main(%x: tensor<2xf32>, %m: tensor<4x3xf32>, %w: tensor<2x3x5xf32>) {
  %0 = chlo.acos %x : tensor<2xf32> -> tensor<2xf32>
  %1 = chlo.acosh %x : tensor<2xf32> -> tensor<2xf32>
  %2 = chlo.asin %x : tensor<2xf32> -> tensor<2xf32>
  %3 = chlo.asinh %x : tensor<2xf32> -> tensor<2xf32>
  %4 = chlo.atan %x : tensor<2xf32> -> tensor<2xf32>
  %5 = chlo.atanh %x : tensor<2xf32> -> tensor<2xf32>
  %6 = chlo.bessel_i1e %x : tensor<2xf32> -> tensor<2xf32>
  %7 = chlo.conj %x : tensor<2xf32> -> tensor<2xf32>
  %8 = chlo.cosh %x : tensor<2xf32> -> tensor<2xf32>
  %9 = chlo.digamma %x : tensor<2xf32> -> tensor<2xf32>
  %10 = chlo.erf %x : tensor<2xf32> -> tensor<2xf32>
  %11 = chlo.erf_inv %x : tensor<2xf32> -> tensor<2xf32>
  %12 = chlo.erfc %x : tensor<2xf32> -> tensor<2xf32>
  %13 = chlo.lgamma %x : tensor<2xf32> -> tensor<2xf32>
  %14 = chlo.sinh %x : tensor<2xf32> -> tensor<2xf32>
  %15 = chlo.square %x : tensor<2xf32> -> tensor<2xf32>
  %16 = chlo.tan %x : tensor<2xf32> -> tensor<2xf32>
  %17 = chlo.is_inf %x : tensor<2xf32> -> tensor<2xi1>
  %18 = chlo.is_neg_inf %x : tensor<2xf32> -> tensor<2xi1>
  %19 = chlo.is_pos_inf %x : tensor<2xf32> -> tensor<2xi1>
  %20 = chlo.next_after %x, %x : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  %21 = chlo.polygamma %x, %x : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  %22 = chlo.zeta %x, %x : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  %sizes = chlo.constant dense<[1, 3]> : tensor<2xi32>
  %high = chlo.mulhi %sizes, %sizes : tensor<2xi32>, tensor<2xi32> -> tensor<2xi32>
  %like = "chlo.constant_like"(%x) {value = 2.5 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %sum = chlo.broadcast_add %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %scaled = chlo.broadcast_multiply %w, %x {broadcast_dimensions = array<i64: 0>}
    : (tensor<2x3x5xf32>, tensor<2xf32>) -> tensor<2x3x5xf32>
  %less = chlo.broadcast_compare %x, %x {comparison_direction = #chlo<comparison_direction LT>,
    compare_type = #chlo<comparison_type TOTALORDER>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  %chosen = chlo.broadcast_select %less, %x, %x : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %values, %indices = chlo.top_k(%x, k = 1) : tensor<2xf32> -> (tensor<1xf32>, tensor<1xi32>)
  %ragged = "chlo.ragged_dot"(%m, %w, %sizes) {
    ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
                                                    lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>,
    precision_config = [#chlo<precision HIGH>, #chlo<precision DEFAULT>]
  } : (tensor<4x3xf32>, tensor<2x3x5xf32>, tensor<2xi32>) -> tensor<4x5xf32>
  return
}

func.func @broadcasting(%x: tensor<2xf32>, %y: tensor<f32>, %i: tensor<2xi32>, %j: tensor<i32>) {
  %add = chlo.broadcast_add %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %atan2 = chlo.broadcast_atan2 %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %complex = chlo.broadcast_complex %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xcomplex<f32>>
  %divide = chlo.broadcast_divide %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %maximum = chlo.broadcast_maximum %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %minimum = chlo.broadcast_minimum %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %multiply = chlo.broadcast_multiply %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %next_after = chlo.broadcast_next_after %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %polygamma = chlo.broadcast_polygamma %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %power = chlo.broadcast_power %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %remainder = chlo.broadcast_remainder %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %subtract = chlo.broadcast_subtract %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %zeta = chlo.broadcast_zeta %x, %y : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %and = chlo.broadcast_and %i, %j : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  %or = chlo.broadcast_or %i, %j : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  %shift_left = chlo.broadcast_shift_left %i, %j : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  %shift_right_arithmetic = chlo.broadcast_shift_right_arithmetic %i, %j : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  %shift_right_logical = chlo.broadcast_shift_right_logical %i, %j : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  %xor = chlo.broadcast_xor %i, %j : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  return
}
