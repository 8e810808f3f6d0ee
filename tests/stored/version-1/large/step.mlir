func.func @main(%total: tensor<1x4xui32>, %x: tensor<1x1024xui32>) -> (tensor<1x4xui32>) {

  %row = stablehlo.slice %x [0:1, 0:4] : (tensor<1x1024xui32>) -> tensor<1x4xui32>
  %next = stablehlo.add %total, %row : tensor<1x4xui32>
  return %next : tensor<1x4xui32>
}
