// Two features. The first has the values 1 and 5, the second 0 and 8, so the deviations are 2 and 4.

func.func @training_and_inference() {
  %x = stablehlo.constant dense<[[1.0, 0.0], [5.0, 8.0]]> : tensor<2x2xf32>
  %scale = stablehlo.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %offset = stablehlo.constant dense<[10.0, 20.0]> : tensor<2xf32>
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 0.0 : f32, feature_index = 1 : i64}
    : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_eq_const %y, dense<[[8.0, 17.0], [12.0, 23.0]]> : tensor<2x2xf32>
  check.expect_eq_const %mean, dense<[3.0, 4.0]> : tensor<2xf32>
  check.expect_eq_const %variance, dense<[4.0, 16.0]> : tensor<2xf32>
  %given = stablehlo.constant dense<[3.0, 15.0]> : tensor<2xf32>
  %z = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %given) {epsilon = 1.0 : f32, feature_index = 0 : i64}
    : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const %z, dense<[[8.0, 7.0], [20.75, 23.0]]> : tensor<2x2xf32>
  func.return
}

// The normalised values are -1, -1, 1, 1, and the incoming gradient has a mean of 2.
func.func @gradient() {
  %x = stablehlo.constant dense<[[1.0, 1.0, 5.0, 5.0]]> : tensor<1x4xf64>
  %scale = stablehlo.constant dense<6.0> : tensor<1xf64>
  %mean = stablehlo.constant dense<3.0> : tensor<1xf64>
  %variance = stablehlo.constant dense<4.0> : tensor<1xf64>
  %incoming = stablehlo.constant dense<[[0.0, 2.0, 1.0, 5.0]]> : tensor<1x4xf64>
  %dx, %dscale, %doffset = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %incoming) {epsilon = 0.0 : f32, feature_index = 0 : i64}
    : (tensor<1x4xf64>, tensor<1xf64>, tensor<1xf64>, tensor<1xf64>, tensor<1x4xf64>) -> (tensor<1x4xf64>, tensor<1xf64>, tensor<1xf64>)
  check.expect_eq_const %dx, dense<[[-3.0, 3.0, -6.0, 6.0]]> : tensor<1x4xf64>
  check.expect_eq_const %dscale, dense<4.0> : tensor<1xf64>
  check.expect_eq_const %doffset, dense<8.0> : tensor<1xf64>
  func.return
}
