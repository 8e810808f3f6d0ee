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
