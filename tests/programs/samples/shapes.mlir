!m = tensor<2x3xf32>
!s = tensor<f32>
!i = tensor<i32>
!two = tensor<2xi32>
!any = tensor<?x?xf32>
func.func @main(%m: !m, %s: !s, %i: !i, %two: !two, %rows: tensor<4x1xi32>) {
  %0 = stablehlo.iota dim = 1 : !m
  %1 = stablehlo.broadcast_in_dim %m, dims = [0, 2] : (!m) -> tensor<2x4x3xf32>
  %2 = stablehlo.broadcast %s, sizes = [2, 3] : (!s) -> !m
  %3 = stablehlo.concatenate %m, %m, dim = 0 : (!m, !m) -> tensor<4x3xf32>
  %4 = stablehlo.dynamic_slice %m, %i, %i, sizes = [1, 2] : (!m, !i, !i) -> tensor<1x2xf32>
  %5 = stablehlo.dynamic_update_slice %m, %4, %i, %i : (!m, tensor<1x2xf32>, !i, !i) -> !m
  %6 = stablehlo.pad %m, %s, low = [1, -1], high = [0, 2], interior = [0, 1] : (!m, !s) -> tensor<3x6xf32>
  %7 = stablehlo.reshape %m : (!m) -> tensor<6xf32>
  %8 = stablehlo.reverse %m, dims = [1] : !m
  %9 = stablehlo.slice %m [1:2, 0:3:2] : (!m) -> tensor<1x2xf32>
  %10 = stablehlo.transpose %m, dims = [1, 0] : (!m) -> tensor<3x2xf32>
  %11 = "stablehlo.gather"(%m, %rows) <{slice_sizes = array<i64: 1, 3>, indices_are_sorted = true,
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0],
                                          index_vector_dim = 1>}> : (!m, tensor<4x1xi32>) -> tensor<4x3xf32>
  %12 = "stablehlo.torch_index_select"(%m, %two) {dim = 0, batch_dims = 0} : (!m, !two) -> !m
  %13 = stablehlo.get_dimension_size %m, dim = 1 : (!m) -> !i
  %14 = stablehlo.set_dimension_size %m, %i, dim = 0 : (!m, !i) -> tensor<?x3xf32, #stablehlo.bounds<2, ?>>
  %15 = stablehlo.dynamic_iota %two, dim = 0 : (!two) -> !any
  %16 = stablehlo.dynamic_broadcast_in_dim %m, %two, dims = [0, 1]
    {known_nonexpanding_dimensions = array<i64: 1>} : (!m, !two) -> !any
  %17 = stablehlo.dynamic_pad %m, %s, %two, %two, %two : (!m, !s, !two, !two, !two) -> !any
  %18 = stablehlo.dynamic_reshape %m, %two : (!m, !two) -> !any
  %19 = stablehlo.real_dynamic_slice %m, %two, %two, %two : (!m, !two, !two, !two) -> !any
  %20 = "stablehlo.dynamic_gather"(%m, %rows, %two) {
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0],
                                          index_vector_dim = 1>} : (!m, tensor<4x1xi32>, !two) -> tensor<4x?xf32>
  %21 = stablehlo.tuple %m, %i : tuple<!m, !i>
  %22 = stablehlo.get_tuple_element %21[1] : (tuple<!m, !i>) -> !i
  %23:2 = stablehlo.optimization_barrier %m, %i : !m, !i
  stablehlo.optimization_barrier()
  return
}
