func.func @main(%w: tensor<5x7xui32>, %s: tensor<5x7xui32>, %p: tensor<16xf32>, %x: tensor<1x5x7xui32>, %g: tensor<1x16xf32>) -> (tensor<5x7xui32>, tensor<5x7xui32>, tensor<16xf32>) {

  %row = stablehlo.reshape %x : (tensor<1x5x7xui32>) -> tensor<5x7xui32>
  %own = stablehlo.add %s, %row : tensor<5x7xui32>
  %all = "stablehlo.all_reduce"(%own) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
  ^bb0(%left: tensor<ui32>, %right: tensor<ui32>):
    %both = stablehlo.add %left, %right : tensor<ui32>
    stablehlo.return %both : tensor<ui32>
  }) : (tensor<5x7xui32>) -> tensor<5x7xui32>
  %next = stablehlo.xor %w, %all : tensor<5x7xui32>
  %gradient = stablehlo.reshape %g : (tensor<1x16xf32>) -> tensor<16xf32>
  %total = "stablehlo.all_reduce"(%gradient) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
  ^bb0(%left: tensor<f32>, %right: tensor<f32>):
    %both = stablehlo.add %left, %right : tensor<f32>
    stablehlo.return %both : tensor<f32>
  }) : (tensor<16xf32>) -> tensor<16xf32>
  %moved = stablehlo.subtract %p, %total : tensor<16xf32>
  return %next, %own, %moved : tensor<5x7xui32>, tensor<5x7xui32>, tensor<16xf32>
}
