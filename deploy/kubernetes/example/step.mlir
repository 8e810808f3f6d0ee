// One replica's step: draw 32 rows, and descend the squared error, summed over all replicas.
func.func @main(%w: tensor<16xf32>, %rate: tensor<f32>) -> (tensor<16xf32>, tensor<f32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %shape = stablehlo.constant dense<[32, 16]> : tensor<2xi64>
  %x = stablehlo.rng %zero, %one, %shape, distribution = NORMAL
      : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<32x16xf32>
  %truth = stablehlo.iota dim = 0 : tensor<16xf32>
  %labels = stablehlo.dot_general %x, %truth, contracting_dims = [1] x [0]
      : (tensor<32x16xf32>, tensor<16xf32>) -> tensor<32xf32>

  %guesses = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<32x16xf32>, tensor<16xf32>) -> tensor<32xf32>
  %errors = stablehlo.subtract %guesses, %labels : tensor<32xf32>
  %loss = stablehlo.dot_general %errors, %errors, contracting_dims = [0] x [0]
      : (tensor<32xf32>, tensor<32xf32>) -> tensor<f32>

  %own = stablehlo.dot_general %errors, %x, contracting_dims = [0] x [0]
      : (tensor<32xf32>, tensor<32x16xf32>) -> tensor<16xf32>
  %gradient = "stablehlo.all_reduce"(%own) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
  ^bb0(%left: tensor<f32>, %right: tensor<f32>):
    %both = stablehlo.add %left, %right : tensor<f32>
    stablehlo.return %both : tensor<f32>
  }) : (tensor<16xf32>) -> tensor<16xf32>
  %rates = stablehlo.broadcast_in_dim %rate, dims = [] : (tensor<f32>) -> tensor<16xf32>
  %change = stablehlo.multiply %rates, %gradient : tensor<16xf32>
  %next = stablehlo.subtract %w, %change : tensor<16xf32>
  return %next, %loss : tensor<16xf32>, tensor<f32>
}
