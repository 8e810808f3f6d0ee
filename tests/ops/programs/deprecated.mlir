func.func @broadcast_and_dot() {
  %v = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %m = "stablehlo.broadcast"(%v) {broadcast_sizes = array<i64: 3>} : (tensor<2xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %m, dense<[[1, 2], [1, 2], [1, 2]]> : tensor<3x2xi32>
  %p = "stablehlo.dot"(%m, %v) : (tensor<3x2xi32>, tensor<2xi32>) -> tensor<3xi32>
  check.expect_eq_const %p, dense<5> : tensor<3xi32>
  func.return
}

func.func @einsums() {
  %a = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %b = stablehlo.constant dense<[[5, 6, 7], [8, 9, 10]]> : tensor<2x3xi32>
  %product = "stablehlo.einsum"(%a, %b) {einsum_config = "ij,jk->ki"} : (tensor<2x2xi32>, tensor<2x3xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %product, dense<[[21, 47], [24, 54], [27, 61]]> : tensor<3x2xi32>
  %batched = "stablehlo.einsum"(%a, %b) {einsum_config = "bj,bk->bk"} : (tensor<2x2xi32>, tensor<2x3xi32>) -> tensor<2x3xi32>
  check.expect_eq_const %batched, dense<[[15, 18, 21], [56, 63, 70]]> : tensor<2x3xi32>
  %diagonal = "stablehlo.unary_einsum"(%a) {einsum_config = "ii->i"} : (tensor<2x2xi32>) -> tensor<2xi32>
  check.expect_eq_const %diagonal, dense<[1, 4]> : tensor<2xi32>
  func.return
}

func.func @torch_index_select() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %i = stablehlo.constant dense<[[2], [0]]> : tensor<2x1xi32>
  %all = "stablehlo.torch_index_select"(%x, %i) {dim = 1 : i64, batch_dims = 0 : i64} : (tensor<2x3xi32>, tensor<2x1xi32>) -> tensor<2x2x1xi32>
  check.expect_eq_const %all, dense<[[[3], [1]], [[6], [4]]]> : tensor<2x2x1xi32>
  %each = "stablehlo.torch_index_select"(%x, %i) {dim = 1 : i64, batch_dims = 1 : i64} : (tensor<2x3xi32>, tensor<2x1xi32>) -> tensor<2x1xi32>
  check.expect_eq_const %each, dense<[[3], [4]]> : tensor<2x1xi32>
  func.return
}

func.func @sum_over_one_replica() {
  %token = "stablehlo.create_token"() : () -> !stablehlo.token
  %x = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = "stablehlo.cross-replica-sum"(%x) {replica_groups = dense<[[0]]> : tensor<1x1xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  check.expect_eq %x, %y : tensor<2xf32>
  func.return
}

func.func @custom_calls_that_stand_for_ops() {
  %x = stablehlo.constant dense<[0.5, -1.0, 2.0]> : tensor<3xf32>
  %placed = stablehlo.custom_call @annotate_device_placement(%x) {has_side_effect = true} : (tensor<3xf32>) -> tensor<3xf32>
  %erf = stablehlo.custom_call @mhlo.erf(%placed) {mhlo.attributes = {}, mhlo.version = 1 : i64} : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_almost_eq_const %erf, dense<[0.5205, -0.8427, 0.99532]> : tensor<3xf32>
  %tan = stablehlo.custom_call @mhlo.tan(%x) : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_almost_eq_const %tan, dense<[0.5463, -1.55741, -2.18504]> : tensor<3xf32>
  %top:2 = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 2 : i64, largest = true}} : (tensor<3xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq_const %top#0, dense<[2.0, 0.5]> : tensor<2xf32>
  check.expect_eq_const %top#1, dense<[2, 0]> : tensor<2xi32>
  func.return
}

func.func @chlo_constants_and_infinities() {
  %x = "chlo.constant"() {value = dense<[0x7F800000, 0xFF800000, 0x7FC00000]> : tensor<3xf32>} : () -> tensor<3xf32>
  %either = "chlo.is_inf"(%x) : (tensor<3xf32>) -> tensor<3xi1>
  %above = "chlo.is_pos_inf"(%x) : (tensor<3xf32>) -> tensor<3xi1>
  %below = "chlo.is_neg_inf"(%x) : (tensor<3xf32>) -> tensor<3xi1>
  check.expect_eq_const %either, dense<[true, true, false]> : tensor<3xi1>
  check.expect_eq_const %above, dense<[true, false, false]> : tensor<3xi1>
  check.expect_eq_const %below, dense<[false, true, false]> : tensor<3xi1>
  %like = "chlo.constant_like"(%x) {value = 2.5 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  check.expect_eq_const %like, dense<2.5> : tensor<3xf32>
  func.return
}
