!m = tensor<3x3xf32>
func.func @main(%m: !m, %rows: tensor<3x1xi32>) {
  %0 = stablehlo.tan %m : !m
  %1 = stablehlo.exponential %m {result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-5, rtol = 0.5, ulps = 2,
    mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : !m
  %2 = stablehlo.dot_general %m, %m, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = tf32,
    rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1,
    num_primitive_operations = 3, allow_imprecise_accumulation = false> : (!m, !m) -> !m
  %3 = "stablehlo.gather"(%m, %rows) {slice_sizes = array<i64: 1, 1>, dimension_numbers = #stablehlo.gather<
    collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1],
    index_vector_dim = 1>} : (!m, tensor<3x1xi32>) -> tensor<3xf32>
  %4 = stablehlo.custom_call @ffi(%m) {api_version = 4 : i32, backend_config = {rate = 0.5 : f32}} : (!m) -> !m
  return
}
