!s = tensor<f32>
!v = tensor<4xf32>
!token = !stablehlo.token
#pair = dense<[[0, 1]]> : tensor<1x2xi64>
#channel = #stablehlo.channel_handle<handle = 5, type = 0>
func.func @main(%v: !v) {
  %0 = "stablehlo.all_gather"(%v) {all_gather_dim = 0, replica_groups = #pair} : (!v) -> tensor<8xf32>
  %1 = "stablehlo.all_reduce"(%v) ({^bb0(%a: !s, %b: !s): stablehlo.return %a : !s})
    {replica_groups = #pair, channel_handle = #channel, use_global_device_ids} : (!v) -> !v
  %2 = "stablehlo.all_to_all"(%v) {split_dimension = 0, concat_dimension = 0, split_count = 2, replica_groups = #pair}
    : (!v) -> !v
  %3 = "stablehlo.collective_broadcast"(%v) {replica_groups = #pair} : (!v) -> !v
  %4 = "stablehlo.collective_permute"(%v) {source_target_pairs = #pair, channel_handle = #channel} : (!v) -> !v
  %5 = "stablehlo.reduce_scatter"(%v) ({^bb0(%a: !s, %b: !s): stablehlo.return %a : !s})
    {scatter_dimension = 0, replica_groups = #pair} : (!v) -> tensor<2xf32>
  %6 = "stablehlo.cross-replica-sum"(%v) {replica_groups = #pair} : (!v) -> !v
  %7 = stablehlo.partition_id : tensor<ui32>
  %8 = stablehlo.replica_id : tensor<ui32>
  %9 = stablehlo.create_token : !token
  %10 = stablehlo.after_all %9, %9 : !token
  %11:2 = "stablehlo.infeed"(%10) {infeed_config = "in"} : (!token) -> (!v, !token)
  %12 = "stablehlo.outfeed"(%v, %10) {outfeed_config = "out"} : (!v, !token) -> !token
  %13 = "stablehlo.send"(%v, %10) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>,
    is_host_transfer = true} : (!v, !token) -> !token
  %14:2 = "stablehlo.recv"(%10) {channel_handle = #stablehlo.channel_handle<handle = 2, type = 3>,
    is_host_transfer = true} : (!token) -> (!v, !token)
  return
}
