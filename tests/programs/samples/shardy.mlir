!m = tensor<8x8xf32>
module {
  sdy.mesh @mesh = <["x"=4, "y"=2]>
  sdy.mesh @turned = <["x"=2], device_ids=[1, 0]>
  func.func @main(%m: !m {sdy.sharding = #sdy.sharding<@mesh, [{"x":(1)2, ?}p1, {?}], replicated={"y"}>}) -> !m {
    %0 = sdy.sharding_constraint %m <@mesh, [{"x", "y"}, {}]> : !m
    %1 = sdy.reshard %0 <mesh<["a"=8]>, [{}, {"a"}]> : !m
    %2 = sdy.propagation_barrier %1 allowed_direction=BACKWARD : !m
    sdy.sharding_group %2 group_id=3 : !m
    %3 = sdy.manual_computation(%2) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>]
      manual_axes={"x"} (%part: tensor<2x8xf32>) {
      %negated = stablehlo.negate %part : tensor<2x8xf32>
      sdy.return %negated : tensor<2x8xf32>
    } : (!m) -> !m
    %4 = sdy.named_computation<"inner">(%3) in_shardings=[<@turned, [{"x"}, {}]>] (%whole: !m) {
      sdy.return %whole : !m
    } : (!m) -> !m
    %5 = sdy.constant dense<1.0> : !m
    %6 = stablehlo.add %4, %5 {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{}, {}], unreduced={"y"}>]>} : !m
    %7 = stablehlo.custom_call @ruled(%6) {sdy.sharding_rule = #sdy.op_sharding_rule<([ij, k])->([ij, k]) {i=4, j=2, k=8} need_replication={k}, custom>} : (!m) -> !m
    return %7 : !m
  }
}
