#note = {text = "tab\09 \"quoted\" caf\C3\A9", flag, list = [1 : i8, -2.5 : bf16, @main, f32, array<i32: 1, 2>]}
module @"a name" attributes {demo.note = #note, mhlo.num_replicas = 1 : i32} {
  func.func private @declared(tensor<f32>) -> tensor<f32>
  func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> attributes {demo.fast = true} {
    %weights = stablehlo.constant dense_resource<weights> : tensor<2xf32>
    return %weights : tensor<2xf32>
  }
}
{-#
  dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}}
#-}
