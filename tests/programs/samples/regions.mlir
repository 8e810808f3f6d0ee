!s = tensor<f32>
!i = tensor<i32>
!v = tensor<4xf32>
!n = tensor<4xi32>
func.func @main(%s: !s, %i: !i, %v: !v, %n: !n, %yes: tensor<i1>) -> !s {
  %0 = stablehlo.reduce(%v init: %s) applies stablehlo.add across dimensions = [0] : (!v, !s) -> !s
  %1:2 = stablehlo.reduce(%v init: %s), (%n init: %i) across dimensions = [0] : (!v, !n, !s, !i) -> (!s, !i)
    reducer(%a: !s, %b: !s) (%c: !i, %d: !i) {
    stablehlo.return %b, %c : !s, !i
  }
  %2:2 = stablehlo.while(%count = %i, %sum = %s) : !i, !s attributes {demo.note = "loop"}
  cond {
    stablehlo.return %yes : tensor<i1>
  } do {
    %more = "stablehlo.if"(%yes) ({
      %added = stablehlo.add %sum, %0 : !s
      stablehlo.return %added : !s
    }, {
      stablehlo.return %1#0 : !s
    }) : (tensor<i1>) -> !s
    stablehlo.return %count, %more : !i, !s
  }
  %3 = "stablehlo.case"(%i) ({stablehlo.return %s : !s}, {stablehlo.return %2#1 : !s}) : (!i) -> !s
  %4 = "stablehlo.map"(%v) ({^bb0(%a: !s): stablehlo.return %a : !s}) {dimensions = array<i64: 0>} : (!v) -> !v
  %5 = "stablehlo.reduce_window"(%v, %s) ({^bb0(%a: !s, %b: !s): stablehlo.return %a : !s})
    {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>, padding = dense<[[0, 2]]> : tensor<1x2xi64>}
    : (!v, !s) -> tensor<3xf32>
  %6 = "stablehlo.select_and_scatter"(%v, %5, %s) ({^bb0(%a: !s, %b: !s): stablehlo.return %yes : tensor<i1>},
    {^bb0(%a: !s, %b: !s): stablehlo.return %b : !s}) {window_dimensions = array<i64: 2>}
    : (!v, tensor<3xf32>, !s) -> !v
  %7 = "stablehlo.scatter"(%v, %n, %v) ({^bb0(%a: !s, %b: !s): stablehlo.return %b : !s}) {unique_indices = true,
    scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
                                                   index_vector_dim = 1>} : (!v, !n, !v) -> !v
  %8 = "stablehlo.sort"(%v) ({^bb0(%a: !s, %b: !s): stablehlo.return %yes : tensor<i1>})
    {dimension = 0, is_stable = true} : (!v) -> !v
  return %3 : !s
}
