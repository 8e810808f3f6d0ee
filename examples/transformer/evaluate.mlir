module @evaluate {
  func.func public @main(%arg0: tensor<256x128xf32>, %arg1: tensor<64x128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128x384xf32>, %arg4: tensor<128x128xf32>, %arg5: tensor<128xf32>, %arg6: tensor<128x512xf32>, %arg7: tensor<512x128xf32>, %arg8: tensor<128xf32>, %arg9: tensor<128x384xf32>, %arg10: tensor<128x128xf32>, %arg11: tensor<128xf32>, %arg12: tensor<128x512xf32>, %arg13: tensor<512x128xf32>, %arg14: tensor<128xf32>, %arg15: tensor<128x256xf32>, %arg16: tensor<8x65xui8>, %arg17: tensor<8xf32>) -> (tensor<f32>, tensor<f32>) {
    %0 = stablehlo.slice %arg16 [0:8, 0:64] : (tensor<8x65xui8>) -> tensor<8x64xui8>
    %1 = stablehlo.slice %arg16 [0:8, 1:65] : (tensor<8x65xui8>) -> tensor<8x64xui8>
    %2 = stablehlo.convert %0 : (tensor<8x64xui8>) -> tensor<8x64xi32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<8x64xi32>) -> tensor<8x64x1xi32>
    %4 = "stablehlo.gather"(%arg0, %3) <{dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 128>}> : (tensor<256x128xf32>, tensor<8x64x1xi32>) -> tensor<8x64x128xf32>
    %5 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2] : (tensor<64x128xf32>) -> tensor<1x64x128xf32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1, 2] : (tensor<1x64x128xf32>) -> tensor<8x64x128xf32>
    %7 = stablehlo.add %4, %6 : tensor<8x64x128xf32>
    %8 = call @block(%7, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7) : (tensor<8x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) -> tensor<8x64x128xf32>
    %9 = call @block(%8, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13) : (tensor<8x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) -> tensor<8x64x128xf32>
    %10 = call @normalise(%9, %arg14) : (tensor<8x64x128xf32>, tensor<128xf32>) -> tensor<8x64x128xf32>
    %11 = stablehlo.dot_general %10, %arg15, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x64x128xf32>, tensor<128x256xf32>) -> tensor<8x64x256xf32>
    %12 = call @log_softmax(%11) : (tensor<8x64x256xf32>) -> tensor<8x64x256xf32>
    %13 = call @_one_hot(%1) : (tensor<8x64xui8>) -> tensor<8x64x256xf32>
    %14 = stablehlo.multiply %12, %13 : tensor<8x64x256xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %15 = stablehlo.reduce(%14 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<8x64x256xf32>, tensor<f32>) -> tensor<8x64xf32>
    %16 = stablehlo.negate %15 : tensor<8x64xf32>
    %17 = call @argmax(%11) : (tensor<8x64x256xf32>) -> tensor<8x64xi32>
    %18 = stablehlo.convert %1 : (tensor<8x64xui8>) -> tensor<8x64xi32>
    %19 = stablehlo.compare EQ, %17, %18, SIGNED : (tensor<8x64xi32>, tensor<8x64xi32>) -> tensor<8x64xi1>
    %20 = stablehlo.convert %19 : (tensor<8x64xi1>) -> tensor<8x64xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%16 init: %cst_0) applies stablehlo.add across dimensions = [1] : (tensor<8x64xf32>, tensor<f32>) -> tensor<8xf32>
    %cst_1 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %22 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<8xf32>
    %23 = stablehlo.divide %21, %22 : tensor<8xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %24 = stablehlo.reduce(%20 init: %cst_2) applies stablehlo.add across dimensions = [1] : (tensor<8x64xf32>, tensor<f32>) -> tensor<8xf32>
    %cst_3 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %25 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<8xf32>
    %26 = stablehlo.divide %24, %25 : tensor<8xf32>
    %27 = stablehlo.multiply %23, %arg17 : tensor<8xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %28 = stablehlo.reduce(%27 init: %cst_4) applies stablehlo.add across dimensions = [0] : (tensor<8xf32>, tensor<f32>) -> tensor<f32>
    %29 = stablehlo.multiply %26, %arg17 : tensor<8xf32>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %30 = stablehlo.reduce(%29 init: %cst_5) applies stablehlo.add across dimensions = [0] : (tensor<8xf32>, tensor<f32>) -> tensor<f32>
    return %28, %30 : tensor<f32>, tensor<f32>
  }
  func.func private @block(%arg0: tensor<8x64x128xf32>, %arg1: tensor<128xf32>, %arg2: tensor<128x384xf32>, %arg3: tensor<128x128xf32>, %arg4: tensor<128xf32>, %arg5: tensor<128x512xf32>, %arg6: tensor<512x128xf32>) -> tensor<8x64x128xf32> {
    %0 = call @normalise(%arg0, %arg1) : (tensor<8x64x128xf32>, tensor<128xf32>) -> tensor<8x64x128xf32>
    %1 = stablehlo.dot_general %0, %arg2, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x64x128xf32>, tensor<128x384xf32>) -> tensor<8x64x384xf32>
    %2 = stablehlo.slice %1 [0:8, 0:64, 0:128] : (tensor<8x64x384xf32>) -> tensor<8x64x128xf32>
    %3 = stablehlo.slice %1 [0:8, 0:64, 128:256] : (tensor<8x64x384xf32>) -> tensor<8x64x128xf32>
    %4 = stablehlo.slice %1 [0:8, 0:64, 256:384] : (tensor<8x64x384xf32>) -> tensor<8x64x128xf32>
    %5 = stablehlo.reshape %2 : (tensor<8x64x128xf32>) -> tensor<8x64x4x32xf32>
    %6 = stablehlo.reshape %3 : (tensor<8x64x128xf32>) -> tensor<8x64x4x32xf32>
    %7 = stablehlo.reshape %4 : (tensor<8x64x128xf32>) -> tensor<8x64x4x32xf32>
    %8 = stablehlo.dot_general %5, %6, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<8x64x4x32xf32>, tensor<8x64x4x32xf32>) -> tensor<8x4x64x64xf32>
    %cst = stablehlo.constant dense<0.176776692> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<8x4x64x64xf32>
    %10 = stablehlo.multiply %8, %9 : tensor<8x4x64x64xf32>
    %11 = stablehlo.iota dim = 0 : tensor<64x64xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %12 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<64x64xi32>
    %13 = stablehlo.add %11, %12 : tensor<64x64xi32>
    %14 = stablehlo.iota dim = 1 : tensor<64x64xi32>
    %15 = stablehlo.compare GE, %13, %14, SIGNED : (tensor<64x64xi32>, tensor<64x64xi32>) -> tensor<64x64xi1>
    %cst_0 = stablehlo.constant dense<-1.000000e+30> : tensor<f32>
    %16 = call @_where(%15, %10, %cst_0) : (tensor<64x64xi1>, tensor<8x4x64x64xf32>, tensor<f32>) -> tensor<8x4x64x64xf32>
    %cst_1 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %17 = stablehlo.reduce(%16 init: %cst_1) applies stablehlo.maximum across dimensions = [3] : (tensor<8x4x64x64xf32>, tensor<f32>) -> tensor<8x4x64xf32>
    %cst_2 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<8x4x64xf32>
    %19 = stablehlo.maximum %18, %17 : tensor<8x4x64xf32>
    %20 = stablehlo.broadcast_in_dim %19, dims = [0, 1, 2] : (tensor<8x4x64xf32>) -> tensor<8x4x64x1xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [0, 1, 2, 3] : (tensor<8x4x64x1xf32>) -> tensor<8x4x64x64xf32>
    %22 = stablehlo.subtract %16, %21 : tensor<8x4x64x64xf32>
    %23 = stablehlo.exponential %22 : tensor<8x4x64x64xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %24 = stablehlo.reduce(%23 init: %cst_3) applies stablehlo.add across dimensions = [3] : (tensor<8x4x64x64xf32>, tensor<f32>) -> tensor<8x4x64xf32>
    %25 = stablehlo.broadcast_in_dim %24, dims = [0, 1, 2] : (tensor<8x4x64xf32>) -> tensor<8x4x64x1xf32>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1, 2, 3] : (tensor<8x4x64x1xf32>) -> tensor<8x4x64x64xf32>
    %27 = stablehlo.divide %23, %26 : tensor<8x4x64x64xf32>
    %28 = stablehlo.dot_general %7, %27, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<8x64x4x32xf32>, tensor<8x4x64x64xf32>) -> tensor<8x4x32x64xf32>
    %29 = stablehlo.transpose %28, dims = [0, 3, 1, 2] : (tensor<8x4x32x64xf32>) -> tensor<8x64x4x32xf32>
    %30 = stablehlo.reshape %29 : (tensor<8x64x4x32xf32>) -> tensor<8x64x128xf32>
    %31 = stablehlo.dot_general %30, %arg3, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x64x128xf32>, tensor<128x128xf32>) -> tensor<8x64x128xf32>
    %32 = stablehlo.add %arg0, %31 : tensor<8x64x128xf32>
    %33 = call @normalise(%32, %arg4) : (tensor<8x64x128xf32>, tensor<128xf32>) -> tensor<8x64x128xf32>
    %34 = stablehlo.dot_general %33, %arg5, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x64x128xf32>, tensor<128x512xf32>) -> tensor<8x64x512xf32>
    %35 = stablehlo.multiply %34, %34 : tensor<8x64x512xf32>
    %36 = stablehlo.multiply %35, %34 : tensor<8x64x512xf32>
    %cst_4 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %37 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<8x64x512xf32>
    %38 = stablehlo.multiply %37, %36 : tensor<8x64x512xf32>
    %39 = stablehlo.add %34, %38 : tensor<8x64x512xf32>
    %cst_5 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %40 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<8x64x512xf32>
    %41 = stablehlo.multiply %40, %39 : tensor<8x64x512xf32>
    %42 = stablehlo.tanh %41 : tensor<8x64x512xf32>
    %cst_6 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %43 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<8x64x512xf32>
    %44 = stablehlo.add %43, %42 : tensor<8x64x512xf32>
    %cst_7 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %45 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<8x64x512xf32>
    %46 = stablehlo.multiply %45, %44 : tensor<8x64x512xf32>
    %47 = stablehlo.multiply %34, %46 : tensor<8x64x512xf32>
    %48 = stablehlo.dot_general %47, %arg6, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x64x512xf32>, tensor<512x128xf32>) -> tensor<8x64x128xf32>
    %49 = stablehlo.add %32, %48 : tensor<8x64x128xf32>
    return %49 : tensor<8x64x128xf32>
  }
  func.func private @normalise(%arg0: tensor<8x64x128xf32>, %arg1: tensor<128xf32>) -> tensor<8x64x128xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<8x64x128xf32>, tensor<f32>) -> tensor<8x64xf32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<8x64xf32>) -> tensor<8x64x1xf32>
    %cst_0 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<8x64x1xf32>
    %3 = stablehlo.divide %1, %2 : tensor<8x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<8x64x1xf32>) -> tensor<8x64x128xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<8x64x128xf32>
    %6 = stablehlo.multiply %5, %5 : tensor<8x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<8x64x128xf32>, tensor<f32>) -> tensor<8x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<8x64xf32>) -> tensor<8x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<8x64x1xf32>
    %10 = stablehlo.divide %8, %9 : tensor<8x64x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<8x64x1xf32>
    %12 = stablehlo.add %10, %11 : tensor<8x64x1xf32>
    %13 = stablehlo.rsqrt %12 : tensor<8x64x1xf32>
    %14 = stablehlo.broadcast_in_dim %13, dims = [0, 1, 2] : (tensor<8x64x1xf32>) -> tensor<8x64x128xf32>
    %15 = stablehlo.multiply %5, %14 : tensor<8x64x128xf32>
    %cst_4 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %17 = stablehlo.add %16, %arg1 : tensor<128xf32>
    %18 = stablehlo.broadcast_in_dim %17, dims = [2] : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %19 = stablehlo.broadcast_in_dim %18, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<8x64x128xf32>
    %20 = stablehlo.multiply %15, %19 : tensor<8x64x128xf32>
    return %20 : tensor<8x64x128xf32>
  }
  func.func private @_where(%arg0: tensor<64x64xi1>, %arg1: tensor<8x4x64x64xf32>, %arg2: tensor<f32>) -> tensor<8x4x64x64xf32> {
    %0 = stablehlo.convert %arg2 : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [2, 3] : (tensor<64x64xi1>) -> tensor<8x4x64x64xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<8x4x64x64xf32>
    %3 = stablehlo.select %1, %arg1, %2 : tensor<8x4x64x64xi1>, tensor<8x4x64x64xf32>
    return %3 : tensor<8x4x64x64xf32>
  }
  func.func private @log_softmax(%arg0: tensor<8x64x256xf32>) -> tensor<8x64x256xf32> {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [2] : (tensor<8x64x256xf32>, tensor<f32>) -> tensor<8x64xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<8x64xf32>
    %2 = stablehlo.maximum %1, %0 : tensor<8x64xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<8x64xf32>) -> tensor<8x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<8x64x1xf32>) -> tensor<8x64x256xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<8x64x256xf32>
    %6 = stablehlo.exponential %5 : tensor<8x64x256xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<8x64x256xf32>, tensor<f32>) -> tensor<8x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<8x64xf32>) -> tensor<8x64x1xf32>
    %9 = stablehlo.log %8 : tensor<8x64x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1, 2] : (tensor<8x64x1xf32>) -> tensor<8x64x256xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<8x64x256xf32>
    return %11 : tensor<8x64x256xf32>
  }
  func.func private @_one_hot(%arg0: tensor<8x64xui8>) -> tensor<8x64x256xf32> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [0, 1] : (tensor<8x64xui8>) -> tensor<8x64x1xui8>
    %1 = stablehlo.iota dim = 2 : tensor<1x1x256xui8>
    %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1, 2] : (tensor<8x64x1xui8>) -> tensor<8x64x256xui8>
    %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1, 2] : (tensor<1x1x256xui8>) -> tensor<8x64x256xui8>
    %4 = stablehlo.compare EQ, %2, %3, UNSIGNED : (tensor<8x64x256xui8>, tensor<8x64x256xui8>) -> tensor<8x64x256xi1>
    %5 = stablehlo.convert %4 : (tensor<8x64x256xi1>) -> tensor<8x64x256xf32>
    return %5 : tensor<8x64x256xf32>
  }
  func.func private @argmax(%arg0: tensor<8x64x256xf32>) -> tensor<8x64xi32> {
    %0 = stablehlo.iota dim = 2 : tensor<8x64x256xi32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [2] : (tensor<8x64x256xf32>, tensor<8x64x256xi32>, tensor<f32>, tensor<i32>) -> (tensor<8x64xf32>, tensor<8x64xi32>)
     reducer(%arg1: tensor<f32>, %arg3: tensor<f32>) (%arg2: tensor<i32>, %arg4: tensor<i32>)  {
      %2 = stablehlo.compare GT, %arg1, %arg3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %3 = stablehlo.compare NE, %arg1, %arg1, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %4 = stablehlo.or %2, %3 : tensor<i1>
      %5 = stablehlo.compare EQ, %arg1, %arg3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %6 = stablehlo.compare LT, %arg2, %arg4, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %7 = stablehlo.and %5, %6 : tensor<i1>
      %8 = stablehlo.or %4, %7 : tensor<i1>
      %9 = stablehlo.select %4, %arg1, %arg3 : tensor<i1>, tensor<f32>
      %10 = stablehlo.select %8, %arg2, %arg4 : tensor<i1>, tensor<i32>
      stablehlo.return %9, %10 : tensor<f32>, tensor<i32>
    }
    return %1#1 : tensor<8x64xi32>
  }
}
