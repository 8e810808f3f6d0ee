module @whole {
  func.func public @main(%arg0: tensor<256x128xf32>, %arg1: tensor<64x128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128x384xf32>, %arg4: tensor<128x128xf32>, %arg5: tensor<128xf32>, %arg6: tensor<128x512xf32>, %arg7: tensor<512x128xf32>, %arg8: tensor<128xf32>, %arg9: tensor<128x384xf32>, %arg10: tensor<128x128xf32>, %arg11: tensor<128xf32>, %arg12: tensor<128x512xf32>, %arg13: tensor<512x128xf32>, %arg14: tensor<128xf32>, %arg15: tensor<128x256xf32>, %arg16: tensor<256x128xf32>, %arg17: tensor<64x128xf32>, %arg18: tensor<128xf32>, %arg19: tensor<128x384xf32>, %arg20: tensor<128x128xf32>, %arg21: tensor<128xf32>, %arg22: tensor<128x512xf32>, %arg23: tensor<512x128xf32>, %arg24: tensor<128xf32>, %arg25: tensor<128x384xf32>, %arg26: tensor<128x128xf32>, %arg27: tensor<128xf32>, %arg28: tensor<128x512xf32>, %arg29: tensor<512x128xf32>, %arg30: tensor<128xf32>, %arg31: tensor<128x256xf32>, %arg32: tensor<256x128xf32>, %arg33: tensor<64x128xf32>, %arg34: tensor<128xf32>, %arg35: tensor<128x384xf32>, %arg36: tensor<128x128xf32>, %arg37: tensor<128xf32>, %arg38: tensor<128x512xf32>, %arg39: tensor<512x128xf32>, %arg40: tensor<128xf32>, %arg41: tensor<128x384xf32>, %arg42: tensor<128x128xf32>, %arg43: tensor<128xf32>, %arg44: tensor<128x512xf32>, %arg45: tensor<512x128xf32>, %arg46: tensor<128xf32>, %arg47: tensor<128x256xf32>, %arg48: tensor<i32>, %arg49: tensor<f32>, %arg50: tensor<32x65xui8>) -> (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<f32>) {
    %0 = stablehlo.slice %arg50 [0:32, 0:64] : (tensor<32x65xui8>) -> tensor<32x64xui8>
    %1 = stablehlo.slice %arg50 [0:32, 1:65] : (tensor<32x65xui8>) -> tensor<32x64xui8>
    %2 = stablehlo.convert %0 : (tensor<32x64xui8>) -> tensor<32x64xi32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<32x64xi32>) -> tensor<32x64x1xi32>
    %4 = "stablehlo.gather"(%arg0, %3) <{dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 128>}> : (tensor<256x128xf32>, tensor<32x64x1xi32>) -> tensor<32x64x128xf32>
    %5 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2] : (tensor<64x128xf32>) -> tensor<1x64x128xf32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1, 2] : (tensor<1x64x128xf32>) -> tensor<32x64x128xf32>
    %7 = stablehlo.add %4, %6 : tensor<32x64x128xf32>
    %8:29 = call @block(%7, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7) : (tensor<32x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x4x32xf32>, tensor<32x64x4x32xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>, tensor<32x4x64x64xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>)
    %9:29 = call @block(%8#0, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13) : (tensor<32x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x4x32xf32>, tensor<32x64x4x32xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>, tensor<32x4x64x64xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>)
    %10:6 = call @normalise_0(%9#0, %arg14) : (tensor<32x64x128xf32>, tensor<128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>)
    %11 = stablehlo.dot_general %10#0, %arg15, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<128x256xf32>) -> tensor<32x64x256xf32>
    %12:3 = call @log_softmax(%11) : (tensor<32x64x256xf32>) -> (tensor<32x64x256xf32>, tensor<32x64x256xf32>, tensor<32x64x1xf32>)
    %13 = call @_one_hot(%1) : (tensor<32x64xui8>) -> tensor<32x64x256xf32>
    %14 = stablehlo.multiply %12#0, %13 : tensor<32x64x256xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %15 = stablehlo.reduce(%14 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<32x64x256xf32>, tensor<f32>) -> tensor<32x64xf32>
    %16 = stablehlo.negate %15 : tensor<32x64xf32>
    %17 = call @argmax(%11) : (tensor<32x64x256xf32>) -> tensor<32x64xi32>
    %18 = stablehlo.convert %1 : (tensor<32x64xui8>) -> tensor<32x64xi32>
    %19 = stablehlo.compare EQ, %17, %18, SIGNED : (tensor<32x64xi32>, tensor<32x64xi32>) -> tensor<32x64xi1>
    %20 = stablehlo.convert %19 : (tensor<32x64xi1>) -> tensor<32x64xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%16 init: %cst_0) applies stablehlo.add across dimensions = [1] : (tensor<32x64xf32>, tensor<f32>) -> tensor<32xf32>
    %cst_1 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %22 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %23 = stablehlo.divide %21, %22 : tensor<32xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %24 = stablehlo.reduce(%20 init: %cst_2) applies stablehlo.add across dimensions = [1] : (tensor<32x64xf32>, tensor<f32>) -> tensor<32xf32>
    %cst_3 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %25 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %26 = stablehlo.divide %24, %25 : tensor<32xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %27 = stablehlo.reduce(%23 init: %cst_4) applies stablehlo.add across dimensions = [0] : (tensor<32xf32>, tensor<f32>) -> tensor<f32>
    %cst_5 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %28 = stablehlo.divide %27, %cst_5 : tensor<f32>
    %cst_6 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_7 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %29 = stablehlo.divide %cst_6, %cst_7 : tensor<f32>
    %30 = stablehlo.broadcast_in_dim %29, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %cst_8 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %31 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %32 = stablehlo.divide %30, %31 : tensor<32xf32>
    %33 = stablehlo.broadcast_in_dim %32, dims = [0] : (tensor<32xf32>) -> tensor<32x64xf32>
    %34 = stablehlo.negate %33 : tensor<32x64xf32>
    %35 = stablehlo.broadcast_in_dim %34, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x256xf32>
    %36 = stablehlo.multiply %35, %13 : tensor<32x64x256xf32>
    %37 = call @log_softmax_1(%12#1, %12#2, %36) : (tensor<32x64x256xf32>, tensor<32x64x1xf32>, tensor<32x64x256xf32>) -> tensor<32x64x256xf32>
    %38 = stablehlo.dot_general %37, %10#0, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x256xf32>, tensor<32x64x128xf32>) -> tensor<256x128xf32>
    %39 = stablehlo.transpose %38, dims = [1, 0] : (tensor<256x128xf32>) -> tensor<128x256xf32>
    %40 = stablehlo.dot_general %37, %arg15, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x256xf32>, tensor<128x256xf32>) -> tensor<32x64x128xf32>
    %41:2 = call @normalise_2(%10#1, %10#2, %10#3, %10#4, %10#5, %40) : (tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>)
    %42:7 = call @block_3(%9#1, %9#2, %9#3, %9#4, %9#5, %arg9, %9#6, %9#7, %9#8, %9#9, %9#10, %9#11, %9#12, %9#13, %9#14, %9#15, %arg10, %9#16, %9#17, %9#18, %9#19, %9#20, %9#21, %arg12, %9#22, %9#23, %9#24, %9#25, %9#26, %9#27, %arg13, %9#28, %41#0) : (tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<128x384xf32>, tensor<32x64x128xf32>, tensor<32x64x4x32xf32>, tensor<32x64x4x32xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>, tensor<32x4x64x64xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>, tensor<128x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<128x512xf32>, tensor<32x64x128xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<512x128xf32>, tensor<32x64x512xf32>, tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>)
    %43:7 = call @block_3(%8#1, %8#2, %8#3, %8#4, %8#5, %arg3, %8#6, %8#7, %8#8, %8#9, %8#10, %8#11, %8#12, %8#13, %8#14, %8#15, %arg4, %8#16, %8#17, %8#18, %8#19, %8#20, %8#21, %arg6, %8#22, %8#23, %8#24, %8#25, %8#26, %8#27, %arg7, %8#28, %42#0) : (tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<128x384xf32>, tensor<32x64x128xf32>, tensor<32x64x4x32xf32>, tensor<32x64x4x32xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>, tensor<32x4x64x64xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>, tensor<128x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<128x512xf32>, tensor<32x64x128xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<512x128xf32>, tensor<32x64x512xf32>, tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>)
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %44 = stablehlo.reduce(%43#0 init: %cst_9) applies stablehlo.add across dimensions = [0] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<64x128xf32>
    %45 = stablehlo.reshape %44 : (tensor<64x128xf32>) -> tensor<1x64x128xf32>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %46 = stablehlo.reduce(%45 init: %cst_10) applies stablehlo.add across dimensions = [0] : (tensor<1x64x128xf32>, tensor<f32>) -> tensor<64x128xf32>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %47 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %48 = "stablehlo.scatter"(%47, %3, %43#0) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<256x128xf32>, tensor<32x64x1xi32>, tensor<32x64x128xf32>) -> tensor<256x128xf32>
    %49 = stablehlo.convert %arg48 : (tensor<i32>) -> tensor<f32>
    %cst_12 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %50 = stablehlo.add %49, %cst_12 : tensor<f32>
    %cst_13 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %51 = stablehlo.power %cst_13, %50 : tensor<f32>
    %cst_14 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %52 = stablehlo.subtract %cst_14, %51 : tensor<f32>
    %cst_15 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %53 = stablehlo.divide %cst_15, %52 : tensor<f32>
    %cst_16 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %54 = stablehlo.power %cst_16, %50 : tensor<f32>
    %cst_17 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %55 = stablehlo.subtract %cst_17, %54 : tensor<f32>
    %cst_18 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %56 = stablehlo.divide %cst_18, %55 : tensor<f32>
    %cst_19 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %57 = "stablehlo.all_reduce"(%cst_19) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<f32>) -> tensor<f32>
    %cst_20 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %58 = stablehlo.divide %cst_20, %57 : tensor<f32>
    %59 = "stablehlo.all_reduce"(%48) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<256x128xf32>) -> tensor<256x128xf32>
    %60 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %61 = stablehlo.multiply %59, %60 : tensor<256x128xf32>
    %62 = "stablehlo.all_reduce"(%46) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<64x128xf32>) -> tensor<64x128xf32>
    %63 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %64 = stablehlo.multiply %62, %63 : tensor<64x128xf32>
    %65 = "stablehlo.all_reduce"(%43#1) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %66 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %67 = stablehlo.multiply %65, %66 : tensor<128xf32>
    %68 = "stablehlo.all_reduce"(%43#2) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128x384xf32>) -> tensor<128x384xf32>
    %69 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %70 = stablehlo.multiply %68, %69 : tensor<128x384xf32>
    %71 = "stablehlo.all_reduce"(%43#3) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128x128xf32>) -> tensor<128x128xf32>
    %72 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %73 = stablehlo.multiply %71, %72 : tensor<128x128xf32>
    %74 = "stablehlo.all_reduce"(%43#4) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %75 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %76 = stablehlo.multiply %74, %75 : tensor<128xf32>
    %77 = "stablehlo.all_reduce"(%43#5) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128x512xf32>) -> tensor<128x512xf32>
    %78 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %79 = stablehlo.multiply %77, %78 : tensor<128x512xf32>
    %80 = "stablehlo.all_reduce"(%43#6) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<512x128xf32>) -> tensor<512x128xf32>
    %81 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %82 = stablehlo.multiply %80, %81 : tensor<512x128xf32>
    %83 = "stablehlo.all_reduce"(%42#1) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %84 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %85 = stablehlo.multiply %83, %84 : tensor<128xf32>
    %86 = "stablehlo.all_reduce"(%42#2) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128x384xf32>) -> tensor<128x384xf32>
    %87 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %88 = stablehlo.multiply %86, %87 : tensor<128x384xf32>
    %89 = "stablehlo.all_reduce"(%42#3) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128x128xf32>) -> tensor<128x128xf32>
    %90 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %91 = stablehlo.multiply %89, %90 : tensor<128x128xf32>
    %92 = "stablehlo.all_reduce"(%42#4) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %93 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %94 = stablehlo.multiply %92, %93 : tensor<128xf32>
    %95 = "stablehlo.all_reduce"(%42#5) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128x512xf32>) -> tensor<128x512xf32>
    %96 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %97 = stablehlo.multiply %95, %96 : tensor<128x512xf32>
    %98 = "stablehlo.all_reduce"(%42#6) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<512x128xf32>) -> tensor<512x128xf32>
    %99 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %100 = stablehlo.multiply %98, %99 : tensor<512x128xf32>
    %101 = "stablehlo.all_reduce"(%41#1) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %102 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %103 = stablehlo.multiply %101, %102 : tensor<128xf32>
    %104 = "stablehlo.all_reduce"(%39) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %123 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %123 : tensor<f32>
    }) : (tensor<128x256xf32>) -> tensor<128x256xf32>
    %105 = stablehlo.broadcast_in_dim %58, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %106 = stablehlo.multiply %104, %105 : tensor<128x256xf32>
    %107:3 = call @adam(%arg0, %arg16, %arg32, %61, %arg49, %53, %56) : (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>)
    %108:3 = call @adam_6(%arg1, %arg17, %arg33, %64, %arg49, %53, %56) : (tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>)
    %109:3 = call @adam_7(%arg2, %arg18, %arg34, %67, %arg49, %53, %56) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %110:3 = call @adam_8(%arg3, %arg19, %arg35, %70, %arg49, %53, %56) : (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>)
    %111:3 = call @adam_9(%arg4, %arg20, %arg36, %73, %arg49, %53, %56) : (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>)
    %112:3 = call @adam_7(%arg5, %arg21, %arg37, %76, %arg49, %53, %56) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %113:3 = call @adam_10(%arg6, %arg22, %arg38, %79, %arg49, %53, %56) : (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>)
    %114:3 = call @adam_11(%arg7, %arg23, %arg39, %82, %arg49, %53, %56) : (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>)
    %115:3 = call @adam_7(%arg8, %arg24, %arg40, %85, %arg49, %53, %56) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %116:3 = call @adam_8(%arg9, %arg25, %arg41, %88, %arg49, %53, %56) : (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>)
    %117:3 = call @adam_9(%arg10, %arg26, %arg42, %91, %arg49, %53, %56) : (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>)
    %118:3 = call @adam_7(%arg11, %arg27, %arg43, %94, %arg49, %53, %56) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %119:3 = call @adam_10(%arg12, %arg28, %arg44, %97, %arg49, %53, %56) : (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>)
    %120:3 = call @adam_11(%arg13, %arg29, %arg45, %100, %arg49, %53, %56) : (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>)
    %121:3 = call @adam_7(%arg14, %arg30, %arg46, %103, %arg49, %53, %56) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %122:3 = call @adam_12(%arg15, %arg31, %arg47, %106, %arg49, %53, %56) : (tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>)
    return %107#0, %108#0, %109#0, %110#0, %111#0, %112#0, %113#0, %114#0, %115#0, %116#0, %117#0, %118#0, %119#0, %120#0, %121#0, %122#0, %107#1, %108#1, %109#1, %110#1, %111#1, %112#1, %113#1, %114#1, %115#1, %116#1, %117#1, %118#1, %119#1, %120#1, %121#1, %122#1, %107#2, %108#2, %109#2, %110#2, %111#2, %112#2, %113#2, %114#2, %115#2, %116#2, %117#2, %118#2, %119#2, %120#2, %121#2, %122#2, %28 : tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<f32>
  }
  func.func private @block(%arg0: tensor<32x64x128xf32>, %arg1: tensor<128xf32>, %arg2: tensor<128x384xf32>, %arg3: tensor<128x128xf32>, %arg4: tensor<128xf32>, %arg5: tensor<128x512xf32>, %arg6: tensor<512x128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x4x32xf32>, tensor<32x64x4x32xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>, tensor<32x4x64x64xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>) {
    %0:6 = call @normalise(%arg0, %arg1) : (tensor<32x64x128xf32>, tensor<128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>)
    %1 = stablehlo.dot_general %0#0, %arg2, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<128x384xf32>) -> tensor<32x64x384xf32>
    %2 = stablehlo.slice %1 [0:32, 0:64, 0:128] : (tensor<32x64x384xf32>) -> tensor<32x64x128xf32>
    %3 = stablehlo.slice %1 [0:32, 0:64, 128:256] : (tensor<32x64x384xf32>) -> tensor<32x64x128xf32>
    %4 = stablehlo.slice %1 [0:32, 0:64, 256:384] : (tensor<32x64x384xf32>) -> tensor<32x64x128xf32>
    %5 = stablehlo.reshape %2 : (tensor<32x64x128xf32>) -> tensor<32x64x4x32xf32>
    %6 = stablehlo.reshape %3 : (tensor<32x64x128xf32>) -> tensor<32x64x4x32xf32>
    %7 = stablehlo.reshape %4 : (tensor<32x64x128xf32>) -> tensor<32x64x4x32xf32>
    %8 = stablehlo.dot_general %5, %6, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<32x64x4x32xf32>, tensor<32x64x4x32xf32>) -> tensor<32x4x64x64xf32>
    %cst = stablehlo.constant dense<0.176776692> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x4x64x64xf32>
    %10 = stablehlo.multiply %8, %9 : tensor<32x4x64x64xf32>
    %11 = stablehlo.iota dim = 0 : tensor<64x64xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %12 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<64x64xi32>
    %13 = stablehlo.add %11, %12 : tensor<64x64xi32>
    %14 = stablehlo.iota dim = 1 : tensor<64x64xi32>
    %15 = stablehlo.compare GE, %13, %14, SIGNED : (tensor<64x64xi32>, tensor<64x64xi32>) -> tensor<64x64xi1>
    %cst_0 = stablehlo.constant dense<-1.000000e+30> : tensor<f32>
    %16:3 = call @_where(%15, %10, %cst_0) : (tensor<64x64xi1>, tensor<32x4x64x64xf32>, tensor<f32>) -> (tensor<32x4x64x64xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>)
    %cst_1 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %17 = stablehlo.reduce(%16#0 init: %cst_1) applies stablehlo.maximum across dimensions = [3] : (tensor<32x4x64x64xf32>, tensor<f32>) -> tensor<32x4x64xf32>
    %cst_2 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x4x64xf32>
    %19 = stablehlo.maximum %18, %17 : tensor<32x4x64xf32>
    %20 = stablehlo.broadcast_in_dim %19, dims = [0, 1, 2] : (tensor<32x4x64xf32>) -> tensor<32x4x64x1xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [0, 1, 2, 3] : (tensor<32x4x64x1xf32>) -> tensor<32x4x64x64xf32>
    %22 = stablehlo.subtract %16#0, %21 : tensor<32x4x64x64xf32>
    %23 = stablehlo.exponential %22 : tensor<32x4x64x64xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %24 = stablehlo.reduce(%23 init: %cst_3) applies stablehlo.add across dimensions = [3] : (tensor<32x4x64x64xf32>, tensor<f32>) -> tensor<32x4x64xf32>
    %25 = stablehlo.broadcast_in_dim %24, dims = [0, 1, 2] : (tensor<32x4x64xf32>) -> tensor<32x4x64x1xf32>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1, 2, 3] : (tensor<32x4x64x1xf32>) -> tensor<32x4x64x64xf32>
    %27 = stablehlo.divide %23, %26 : tensor<32x4x64x64xf32>
    %28 = stablehlo.multiply %25, %25 : tensor<32x4x64x1xf32>
    %cst_4 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %29 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x4x64x1xf32>
    %30 = stablehlo.divide %29, %28 : tensor<32x4x64x1xf32>
    %31 = stablehlo.dot_general %7, %27, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<32x64x4x32xf32>, tensor<32x4x64x64xf32>) -> tensor<32x4x32x64xf32>
    %32 = stablehlo.transpose %31, dims = [0, 3, 1, 2] : (tensor<32x4x32x64xf32>) -> tensor<32x64x4x32xf32>
    %33 = stablehlo.reshape %32 : (tensor<32x64x4x32xf32>) -> tensor<32x64x128xf32>
    %34 = stablehlo.dot_general %33, %arg3, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<128x128xf32>) -> tensor<32x64x128xf32>
    %35 = stablehlo.add %arg0, %34 : tensor<32x64x128xf32>
    %36:6 = call @normalise(%35, %arg4) : (tensor<32x64x128xf32>, tensor<128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>)
    %37 = stablehlo.dot_general %36#0, %arg5, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<128x512xf32>) -> tensor<32x64x512xf32>
    %38 = stablehlo.multiply %37, %37 : tensor<32x64x512xf32>
    %39 = stablehlo.multiply %38, %37 : tensor<32x64x512xf32>
    %40 = stablehlo.multiply %37, %37 : tensor<32x64x512xf32>
    %cst_5 = stablehlo.constant dense<3.000000e+00> : tensor<f32>
    %41 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %42 = stablehlo.multiply %41, %40 : tensor<32x64x512xf32>
    %cst_6 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %43 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %44 = stablehlo.multiply %43, %39 : tensor<32x64x512xf32>
    %45 = stablehlo.add %37, %44 : tensor<32x64x512xf32>
    %cst_7 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %46 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %47 = stablehlo.multiply %46, %45 : tensor<32x64x512xf32>
    %48 = stablehlo.tanh %47 : tensor<32x64x512xf32>
    %cst_8 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %49 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %50 = stablehlo.subtract %49, %48 : tensor<32x64x512xf32>
    %cst_9 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %51 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %52 = stablehlo.add %51, %48 : tensor<32x64x512xf32>
    %cst_10 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %53 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %54 = stablehlo.multiply %53, %52 : tensor<32x64x512xf32>
    %55 = stablehlo.multiply %37, %54 : tensor<32x64x512xf32>
    %56 = stablehlo.dot_general %55, %arg6, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x64x512xf32>, tensor<512x128xf32>) -> tensor<32x64x128xf32>
    %57 = stablehlo.add %35, %56 : tensor<32x64x128xf32>
    return %57, %0#1, %0#2, %0#3, %0#4, %0#5, %0#0, %6, %5, %16#1, %16#2, %23, %25, %30, %27, %7, %33, %36#1, %36#2, %36#3, %36#4, %36#5, %36#0, %42, %48, %50, %54, %37, %55 : tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x4x32xf32>, tensor<32x64x4x32xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>, tensor<32x4x64x64xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x1xf32>, tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>, tensor<32x64x512xf32>
  }
  func.func private @normalise(%arg0: tensor<32x64x128xf32>, %arg1: tensor<128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>) {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %cst_0 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %3 = stablehlo.divide %1, %2 : tensor<32x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x128xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<32x64x128xf32>
    %6 = stablehlo.multiply %5, %5 : tensor<32x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %10 = stablehlo.divide %8, %9 : tensor<32x64x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %12 = stablehlo.add %10, %11 : tensor<32x64x1xf32>
    %13 = stablehlo.rsqrt %12 : tensor<32x64x1xf32>
    %14 = stablehlo.divide %13, %12 : tensor<32x64x1xf32>
    %cst_4 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %15 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %16 = stablehlo.multiply %15, %14 : tensor<32x64x1xf32>
    %17 = stablehlo.broadcast_in_dim %13, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x128xf32>
    %18 = stablehlo.multiply %5, %17 : tensor<32x64x128xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %20 = stablehlo.add %19, %arg1 : tensor<128xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [2] : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<32x64x128xf32>
    %23 = stablehlo.multiply %18, %22 : tensor<32x64x128xf32>
    return %23, %5, %16, %13, %21, %18 : tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>
  }
  func.func private @_where(%arg0: tensor<64x64xi1>, %arg1: tensor<32x4x64x64xf32>, %arg2: tensor<f32>) -> (tensor<32x4x64x64xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>) {
    %0 = stablehlo.convert %arg2 : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [2, 3] : (tensor<64x64xi1>) -> tensor<32x4x64x64xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<32x4x64x64xf32>
    %3 = stablehlo.select %1, %arg1, %2 : tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x4x64x64xf32>
    return %3, %1, %4 : tensor<32x4x64x64xf32>, tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>
  }
  func.func private @normalise_0(%arg0: tensor<32x64x128xf32>, %arg1: tensor<128xf32>) -> (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>) {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %cst_0 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %3 = stablehlo.divide %1, %2 : tensor<32x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x128xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<32x64x128xf32>
    %6 = stablehlo.multiply %5, %5 : tensor<32x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %10 = stablehlo.divide %8, %9 : tensor<32x64x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %12 = stablehlo.add %10, %11 : tensor<32x64x1xf32>
    %13 = stablehlo.rsqrt %12 : tensor<32x64x1xf32>
    %14 = stablehlo.divide %13, %12 : tensor<32x64x1xf32>
    %cst_4 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %15 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %16 = stablehlo.multiply %15, %14 : tensor<32x64x1xf32>
    %17 = stablehlo.broadcast_in_dim %13, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x128xf32>
    %18 = stablehlo.multiply %5, %17 : tensor<32x64x128xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %20 = stablehlo.add %19, %arg1 : tensor<128xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [2] : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<32x64x128xf32>
    %23 = stablehlo.multiply %18, %22 : tensor<32x64x128xf32>
    return %23, %5, %16, %13, %21, %18 : tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>
  }
  func.func private @log_softmax(%arg0: tensor<32x64x256xf32>) -> (tensor<32x64x256xf32>, tensor<32x64x256xf32>, tensor<32x64x1xf32>) {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [2] : (tensor<32x64x256xf32>, tensor<f32>) -> tensor<32x64xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x64xf32>
    %2 = stablehlo.maximum %1, %0 : tensor<32x64xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x256xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<32x64x256xf32>
    %6 = stablehlo.exponential %5 : tensor<32x64x256xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<32x64x256xf32>, tensor<f32>) -> tensor<32x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %9 = stablehlo.log %8 : tensor<32x64x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x256xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<32x64x256xf32>
    return %11, %6, %8 : tensor<32x64x256xf32>, tensor<32x64x256xf32>, tensor<32x64x1xf32>
  }
  func.func private @_one_hot(%arg0: tensor<32x64xui8>) -> tensor<32x64x256xf32> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [0, 1] : (tensor<32x64xui8>) -> tensor<32x64x1xui8>
    %1 = stablehlo.iota dim = 2 : tensor<1x1x256xui8>
    %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1, 2] : (tensor<32x64x1xui8>) -> tensor<32x64x256xui8>
    %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1, 2] : (tensor<1x1x256xui8>) -> tensor<32x64x256xui8>
    %4 = stablehlo.compare EQ, %2, %3, UNSIGNED : (tensor<32x64x256xui8>, tensor<32x64x256xui8>) -> tensor<32x64x256xi1>
    %5 = stablehlo.convert %4 : (tensor<32x64x256xi1>) -> tensor<32x64x256xf32>
    return %5 : tensor<32x64x256xf32>
  }
  func.func private @argmax(%arg0: tensor<32x64x256xf32>) -> tensor<32x64xi32> {
    %0 = stablehlo.iota dim = 2 : tensor<32x64x256xi32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [2] : (tensor<32x64x256xf32>, tensor<32x64x256xi32>, tensor<f32>, tensor<i32>) -> (tensor<32x64xf32>, tensor<32x64xi32>)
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
    return %1#1 : tensor<32x64xi32>
  }
  func.func private @log_softmax_1(%arg0: tensor<32x64x256xf32>, %arg1: tensor<32x64x1xf32>, %arg2: tensor<32x64x256xf32>) -> tensor<32x64x256xf32> {
    %0 = stablehlo.negate %arg2 : tensor<32x64x256xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<32x64x256xf32>, tensor<f32>) -> tensor<32x64xf32>
    %2 = stablehlo.reshape %1 : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %3 = stablehlo.divide %2, %arg1 : tensor<32x64x1xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst_0) applies stablehlo.add across dimensions = [2] : (tensor<32x64x1xf32>, tensor<f32>) -> tensor<32x64xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x256xf32>
    %6 = stablehlo.multiply %5, %arg0 : tensor<32x64x256xf32>
    %7 = stablehlo.add %arg2, %6 : tensor<32x64x256xf32>
    return %7 : tensor<32x64x256xf32>
  }
  func.func private @normalise_2(%arg0: tensor<32x64x128xf32>, %arg1: tensor<32x64x1xf32>, %arg2: tensor<32x64x1xf32>, %arg3: tensor<1x1x128xf32>, %arg4: tensor<32x64x128xf32>, %arg5: tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>) {
    %0 = stablehlo.multiply %arg4, %arg5 : tensor<32x64x128xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0, 1] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<128xf32>
    %2 = stablehlo.reshape %1 : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %3 = stablehlo.broadcast_in_dim %arg3, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<32x64x128xf32>
    %4 = stablehlo.multiply %arg5, %3 : tensor<32x64x128xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %5 = stablehlo.reduce(%2 init: %cst_0) applies stablehlo.add across dimensions = [0, 1] : (tensor<1x1x128xf32>, tensor<f32>) -> tensor<128xf32>
    %6 = stablehlo.multiply %arg0, %4 : tensor<32x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %8 = stablehlo.reshape %7 : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %9 = stablehlo.broadcast_in_dim %arg2, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x128xf32>
    %10 = stablehlo.multiply %4, %9 : tensor<32x64x128xf32>
    %11 = stablehlo.multiply %8, %arg1 : tensor<32x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %13 = stablehlo.divide %11, %12 : tensor<32x64x1xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %14 = stablehlo.reduce(%13 init: %cst_3) applies stablehlo.add across dimensions = [2] : (tensor<32x64x1xf32>, tensor<f32>) -> tensor<32x64xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x128xf32>
    %16 = stablehlo.multiply %arg0, %15 : tensor<32x64x128xf32>
    %17 = stablehlo.add %10, %16 : tensor<32x64x128xf32>
    %18 = stablehlo.multiply %15, %arg0 : tensor<32x64x128xf32>
    %19 = stablehlo.add %17, %18 : tensor<32x64x128xf32>
    %20 = stablehlo.negate %19 : tensor<32x64x128xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%20 init: %cst_4) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %22 = stablehlo.reshape %21 : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %cst_5 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %23 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %24 = stablehlo.divide %22, %23 : tensor<32x64x1xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %25 = stablehlo.reduce(%24 init: %cst_6) applies stablehlo.add across dimensions = [2] : (tensor<32x64x1xf32>, tensor<f32>) -> tensor<32x64xf32>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x128xf32>
    %27 = stablehlo.add %19, %26 : tensor<32x64x128xf32>
    return %27, %5 : tensor<32x64x128xf32>, tensor<128xf32>
  }
  func.func private @block_3(%arg0: tensor<32x64x128xf32>, %arg1: tensor<32x64x1xf32>, %arg2: tensor<32x64x1xf32>, %arg3: tensor<1x1x128xf32>, %arg4: tensor<32x64x128xf32>, %arg5: tensor<128x384xf32>, %arg6: tensor<32x64x128xf32>, %arg7: tensor<32x64x4x32xf32>, %arg8: tensor<32x64x4x32xf32>, %arg9: tensor<32x4x64x64xi1>, %arg10: tensor<32x4x64x64xf32>, %arg11: tensor<32x4x64x64xf32>, %arg12: tensor<32x4x64x1xf32>, %arg13: tensor<32x4x64x1xf32>, %arg14: tensor<32x4x64x64xf32>, %arg15: tensor<32x64x4x32xf32>, %arg16: tensor<128x128xf32>, %arg17: tensor<32x64x128xf32>, %arg18: tensor<32x64x128xf32>, %arg19: tensor<32x64x1xf32>, %arg20: tensor<32x64x1xf32>, %arg21: tensor<1x1x128xf32>, %arg22: tensor<32x64x128xf32>, %arg23: tensor<128x512xf32>, %arg24: tensor<32x64x128xf32>, %arg25: tensor<32x64x512xf32>, %arg26: tensor<32x64x512xf32>, %arg27: tensor<32x64x512xf32>, %arg28: tensor<32x64x512xf32>, %arg29: tensor<32x64x512xf32>, %arg30: tensor<512x128xf32>, %arg31: tensor<32x64x512xf32>, %arg32: tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) {
    %0 = stablehlo.dot_general %arg32, %arg31, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<32x64x512xf32>) -> tensor<128x512xf32>
    %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<128x512xf32>) -> tensor<512x128xf32>
    %2 = stablehlo.dot_general %arg32, %arg30, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<512x128xf32>) -> tensor<32x64x512xf32>
    %3 = stablehlo.multiply %arg29, %2 : tensor<32x64x512xf32>
    %4 = stablehlo.multiply %2, %arg28 : tensor<32x64x512xf32>
    %cst = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %6 = stablehlo.multiply %5, %3 : tensor<32x64x512xf32>
    %7 = stablehlo.multiply %6, %arg27 : tensor<32x64x512xf32>
    %8 = stablehlo.multiply %7, %arg26 : tensor<32x64x512xf32>
    %9 = stablehlo.add %7, %8 : tensor<32x64x512xf32>
    %cst_0 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %11 = stablehlo.multiply %10, %9 : tensor<32x64x512xf32>
    %12 = stablehlo.add %4, %11 : tensor<32x64x512xf32>
    %cst_1 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<32x64x512xf32>
    %14 = stablehlo.multiply %13, %11 : tensor<32x64x512xf32>
    %15 = stablehlo.multiply %14, %arg25 : tensor<32x64x512xf32>
    %16 = stablehlo.add %12, %15 : tensor<32x64x512xf32>
    %17 = stablehlo.dot_general %16, %arg24, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x512xf32>, tensor<32x64x128xf32>) -> tensor<512x128xf32>
    %18 = stablehlo.transpose %17, dims = [1, 0] : (tensor<512x128xf32>) -> tensor<128x512xf32>
    %19 = stablehlo.dot_general %16, %arg23, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x512xf32>, tensor<128x512xf32>) -> tensor<32x64x128xf32>
    %20:2 = call @normalise_4(%arg18, %arg19, %arg20, %arg21, %arg22, %19) : (tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>)
    %21 = stablehlo.add %arg32, %20#0 : tensor<32x64x128xf32>
    %22 = stablehlo.dot_general %21, %arg17, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<32x64x128xf32>) -> tensor<128x128xf32>
    %23 = stablehlo.transpose %22, dims = [1, 0] : (tensor<128x128xf32>) -> tensor<128x128xf32>
    %24 = stablehlo.dot_general %21, %arg16, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x128xf32>, tensor<128x128xf32>) -> tensor<32x64x128xf32>
    %25 = stablehlo.reshape %24 : (tensor<32x64x128xf32>) -> tensor<32x64x4x32xf32>
    %26 = stablehlo.transpose %25, dims = [0, 2, 3, 1] : (tensor<32x64x4x32xf32>) -> tensor<32x4x32x64xf32>
    %27 = stablehlo.dot_general %26, %arg15, batching_dims = [0, 1] x [0, 2], contracting_dims = [2] x [3], precision = [DEFAULT, DEFAULT] : (tensor<32x4x32x64xf32>, tensor<32x64x4x32xf32>) -> tensor<32x4x64x64xf32>
    %28 = stablehlo.dot_general %26, %arg14, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2], precision = [DEFAULT, DEFAULT] : (tensor<32x4x32x64xf32>, tensor<32x4x64x64xf32>) -> tensor<32x4x32x64xf32>
    %29 = stablehlo.transpose %28, dims = [0, 3, 1, 2] : (tensor<32x4x32x64xf32>) -> tensor<32x64x4x32xf32>
    %30 = stablehlo.broadcast_in_dim %arg13, dims = [0, 1, 2, 3] : (tensor<32x4x64x1xf32>) -> tensor<32x4x64x64xf32>
    %31 = stablehlo.multiply %27, %30 : tensor<32x4x64x64xf32>
    %32 = stablehlo.multiply %31, %arg11 : tensor<32x4x64x64xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %33 = stablehlo.reduce(%32 init: %cst_2) applies stablehlo.add across dimensions = [3] : (tensor<32x4x64x64xf32>, tensor<f32>) -> tensor<32x4x64xf32>
    %34 = stablehlo.reshape %33 : (tensor<32x4x64xf32>) -> tensor<32x4x64x1xf32>
    %35 = stablehlo.negate %34 : tensor<32x4x64x1xf32>
    %36 = stablehlo.broadcast_in_dim %arg12, dims = [0, 1, 2, 3] : (tensor<32x4x64x1xf32>) -> tensor<32x4x64x64xf32>
    %37 = stablehlo.divide %27, %36 : tensor<32x4x64x64xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %38 = stablehlo.reduce(%35 init: %cst_3) applies stablehlo.add across dimensions = [3] : (tensor<32x4x64x1xf32>, tensor<f32>) -> tensor<32x4x64xf32>
    %39 = stablehlo.broadcast_in_dim %38, dims = [0, 1, 2] : (tensor<32x4x64xf32>) -> tensor<32x4x64x64xf32>
    %40 = stablehlo.add %37, %39 : tensor<32x4x64x64xf32>
    %41 = stablehlo.multiply %40, %arg11 : tensor<32x4x64x64xf32>
    %42 = call @_where_5(%arg9, %arg10, %41) : (tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>, tensor<32x4x64x64xf32>) -> tensor<32x4x64x64xf32>
    %cst_4 = stablehlo.constant dense<0.176776692> : tensor<f32>
    %43 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x4x64x64xf32>
    %44 = stablehlo.multiply %42, %43 : tensor<32x4x64x64xf32>
    %45 = stablehlo.dot_general %44, %arg8, batching_dims = [0, 1] x [0, 2], contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>) -> tensor<32x4x64x32xf32>
    %46 = stablehlo.transpose %45, dims = [0, 2, 1, 3] : (tensor<32x4x64x32xf32>) -> tensor<32x64x4x32xf32>
    %47 = stablehlo.dot_general %44, %arg7, batching_dims = [0, 1] x [0, 2], contracting_dims = [3] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x4x64x64xf32>, tensor<32x64x4x32xf32>) -> tensor<32x4x64x32xf32>
    %48 = stablehlo.transpose %47, dims = [0, 2, 1, 3] : (tensor<32x4x64x32xf32>) -> tensor<32x64x4x32xf32>
    %49 = stablehlo.reshape %29 : (tensor<32x64x4x32xf32>) -> tensor<32x64x128xf32>
    %50 = stablehlo.reshape %46 : (tensor<32x64x4x32xf32>) -> tensor<32x64x128xf32>
    %51 = stablehlo.reshape %48 : (tensor<32x64x4x32xf32>) -> tensor<32x64x128xf32>
    %52 = stablehlo.concatenate %51, %50, %49, dim = 2 : (tensor<32x64x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>) -> tensor<32x64x384xf32>
    %53 = stablehlo.dot_general %52, %arg6, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x384xf32>, tensor<32x64x128xf32>) -> tensor<384x128xf32>
    %54 = stablehlo.transpose %53, dims = [1, 0] : (tensor<384x128xf32>) -> tensor<128x384xf32>
    %55 = stablehlo.dot_general %52, %arg5, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x64x384xf32>, tensor<128x384xf32>) -> tensor<32x64x128xf32>
    %56:2 = call @normalise_4(%arg0, %arg1, %arg2, %arg3, %arg4, %55) : (tensor<32x64x128xf32>, tensor<32x64x1xf32>, tensor<32x64x1xf32>, tensor<1x1x128xf32>, tensor<32x64x128xf32>, tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>)
    %57 = stablehlo.add %21, %56#0 : tensor<32x64x128xf32>
    return %57, %56#1, %54, %23, %20#1, %18, %1 : tensor<32x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>
  }
  func.func private @normalise_4(%arg0: tensor<32x64x128xf32>, %arg1: tensor<32x64x1xf32>, %arg2: tensor<32x64x1xf32>, %arg3: tensor<1x1x128xf32>, %arg4: tensor<32x64x128xf32>, %arg5: tensor<32x64x128xf32>) -> (tensor<32x64x128xf32>, tensor<128xf32>) {
    %0 = stablehlo.multiply %arg4, %arg5 : tensor<32x64x128xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0, 1] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<128xf32>
    %2 = stablehlo.reshape %1 : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %3 = stablehlo.broadcast_in_dim %arg3, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<32x64x128xf32>
    %4 = stablehlo.multiply %arg5, %3 : tensor<32x64x128xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %5 = stablehlo.reduce(%2 init: %cst_0) applies stablehlo.add across dimensions = [0, 1] : (tensor<1x1x128xf32>, tensor<f32>) -> tensor<128xf32>
    %6 = stablehlo.multiply %arg0, %4 : tensor<32x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %8 = stablehlo.reshape %7 : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %9 = stablehlo.broadcast_in_dim %arg2, dims = [0, 1, 2] : (tensor<32x64x1xf32>) -> tensor<32x64x128xf32>
    %10 = stablehlo.multiply %4, %9 : tensor<32x64x128xf32>
    %11 = stablehlo.multiply %8, %arg1 : tensor<32x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %13 = stablehlo.divide %11, %12 : tensor<32x64x1xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %14 = stablehlo.reduce(%13 init: %cst_3) applies stablehlo.add across dimensions = [2] : (tensor<32x64x1xf32>, tensor<f32>) -> tensor<32x64xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x128xf32>
    %16 = stablehlo.multiply %arg0, %15 : tensor<32x64x128xf32>
    %17 = stablehlo.add %10, %16 : tensor<32x64x128xf32>
    %18 = stablehlo.multiply %15, %arg0 : tensor<32x64x128xf32>
    %19 = stablehlo.add %17, %18 : tensor<32x64x128xf32>
    %20 = stablehlo.negate %19 : tensor<32x64x128xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%20 init: %cst_4) applies stablehlo.add across dimensions = [2] : (tensor<32x64x128xf32>, tensor<f32>) -> tensor<32x64xf32>
    %22 = stablehlo.reshape %21 : (tensor<32x64xf32>) -> tensor<32x64x1xf32>
    %cst_5 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %23 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32x64x1xf32>
    %24 = stablehlo.divide %22, %23 : tensor<32x64x1xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %25 = stablehlo.reduce(%24 init: %cst_6) applies stablehlo.add across dimensions = [2] : (tensor<32x64x1xf32>, tensor<f32>) -> tensor<32x64xf32>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1] : (tensor<32x64xf32>) -> tensor<32x64x128xf32>
    %27 = stablehlo.add %19, %26 : tensor<32x64x128xf32>
    return %27, %5 : tensor<32x64x128xf32>, tensor<128xf32>
  }
  func.func private @_where_5(%arg0: tensor<32x4x64x64xi1>, %arg1: tensor<32x4x64x64xf32>, %arg2: tensor<32x4x64x64xf32>) -> tensor<32x4x64x64xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x4x64x64xf32>
    %1 = stablehlo.select %arg0, %arg2, %0 : tensor<32x4x64x64xi1>, tensor<32x4x64x64xf32>
    return %1 : tensor<32x4x64x64xf32>
  }
  func.func private @adam(%arg0: tensor<256x128xf32>, %arg1: tensor<256x128xf32>, %arg2: tensor<256x128xf32>, %arg3: tensor<256x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<256x128xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<256x128xf32>
    %4 = stablehlo.add %1, %3 : tensor<256x128xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<256x128xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<256x128xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<256x128xf32>
    %10 = stablehlo.add %6, %9 : tensor<256x128xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<256x128xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<256x128xf32>
    %15 = stablehlo.sqrt %14 : tensor<256x128xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %17 = stablehlo.add %15, %16 : tensor<256x128xf32>
    %18 = stablehlo.divide %12, %17 : tensor<256x128xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<256x128xf32>
    %21 = stablehlo.add %18, %20 : tensor<256x128xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<256x128xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<256x128xf32>
    return %24, %4, %10 : tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>
  }
  func.func private @adam_6(%arg0: tensor<64x128xf32>, %arg1: tensor<64x128xf32>, %arg2: tensor<64x128xf32>, %arg3: tensor<64x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<64x128xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<64x128xf32>
    %4 = stablehlo.add %1, %3 : tensor<64x128xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<64x128xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<64x128xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<64x128xf32>
    %10 = stablehlo.add %6, %9 : tensor<64x128xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<64x128xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<64x128xf32>
    %15 = stablehlo.sqrt %14 : tensor<64x128xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %17 = stablehlo.add %15, %16 : tensor<64x128xf32>
    %18 = stablehlo.divide %12, %17 : tensor<64x128xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<64x128xf32>
    %21 = stablehlo.add %18, %20 : tensor<64x128xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<64x128xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<64x128xf32>
    return %24, %4, %10 : tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>
  }
  func.func private @adam_7(%arg0: tensor<128xf32>, %arg1: tensor<128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<128xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<128xf32>
    %4 = stablehlo.add %1, %3 : tensor<128xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<128xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<128xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<128xf32>
    %10 = stablehlo.add %6, %9 : tensor<128xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<128xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<128xf32>
    %15 = stablehlo.sqrt %14 : tensor<128xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %17 = stablehlo.add %15, %16 : tensor<128xf32>
    %18 = stablehlo.divide %12, %17 : tensor<128xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<128xf32>
    %21 = stablehlo.add %18, %20 : tensor<128xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<128xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<128xf32>
    return %24, %4, %10 : tensor<128xf32>, tensor<128xf32>, tensor<128xf32>
  }
  func.func private @adam_8(%arg0: tensor<128x384xf32>, %arg1: tensor<128x384xf32>, %arg2: tensor<128x384xf32>, %arg3: tensor<128x384xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<128x384xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<128x384xf32>
    %4 = stablehlo.add %1, %3 : tensor<128x384xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<128x384xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<128x384xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<128x384xf32>
    %10 = stablehlo.add %6, %9 : tensor<128x384xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<128x384xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<128x384xf32>
    %15 = stablehlo.sqrt %14 : tensor<128x384xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %17 = stablehlo.add %15, %16 : tensor<128x384xf32>
    %18 = stablehlo.divide %12, %17 : tensor<128x384xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<128x384xf32>
    %21 = stablehlo.add %18, %20 : tensor<128x384xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<128x384xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<128x384xf32>
    return %24, %4, %10 : tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>
  }
  func.func private @adam_9(%arg0: tensor<128x128xf32>, %arg1: tensor<128x128xf32>, %arg2: tensor<128x128xf32>, %arg3: tensor<128x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<128x128xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<128x128xf32>
    %4 = stablehlo.add %1, %3 : tensor<128x128xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<128x128xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<128x128xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<128x128xf32>
    %10 = stablehlo.add %6, %9 : tensor<128x128xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<128x128xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<128x128xf32>
    %15 = stablehlo.sqrt %14 : tensor<128x128xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %17 = stablehlo.add %15, %16 : tensor<128x128xf32>
    %18 = stablehlo.divide %12, %17 : tensor<128x128xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<128x128xf32>
    %21 = stablehlo.add %18, %20 : tensor<128x128xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<128x128xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<128x128xf32>
    return %24, %4, %10 : tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>
  }
  func.func private @adam_10(%arg0: tensor<128x512xf32>, %arg1: tensor<128x512xf32>, %arg2: tensor<128x512xf32>, %arg3: tensor<128x512xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<128x512xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<128x512xf32>
    %4 = stablehlo.add %1, %3 : tensor<128x512xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<128x512xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<128x512xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<128x512xf32>
    %10 = stablehlo.add %6, %9 : tensor<128x512xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<128x512xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<128x512xf32>
    %15 = stablehlo.sqrt %14 : tensor<128x512xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %17 = stablehlo.add %15, %16 : tensor<128x512xf32>
    %18 = stablehlo.divide %12, %17 : tensor<128x512xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<128x512xf32>
    %21 = stablehlo.add %18, %20 : tensor<128x512xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<128x512xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<128x512xf32>
    return %24, %4, %10 : tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>
  }
  func.func private @adam_11(%arg0: tensor<512x128xf32>, %arg1: tensor<512x128xf32>, %arg2: tensor<512x128xf32>, %arg3: tensor<512x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<512x128xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<512x128xf32>
    %4 = stablehlo.add %1, %3 : tensor<512x128xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<512x128xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<512x128xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<512x128xf32>
    %10 = stablehlo.add %6, %9 : tensor<512x128xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<512x128xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<512x128xf32>
    %15 = stablehlo.sqrt %14 : tensor<512x128xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %17 = stablehlo.add %15, %16 : tensor<512x128xf32>
    %18 = stablehlo.divide %12, %17 : tensor<512x128xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<512x128xf32>
    %21 = stablehlo.add %18, %20 : tensor<512x128xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<512x128xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<512x128xf32>
    return %24, %4, %10 : tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>
  }
  func.func private @adam_12(%arg0: tensor<128x256xf32>, %arg1: tensor<128x256xf32>, %arg2: tensor<128x256xf32>, %arg3: tensor<128x256xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<128x256xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<128x256xf32>
    %4 = stablehlo.add %1, %3 : tensor<128x256xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<128x256xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<128x256xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<128x256xf32>
    %10 = stablehlo.add %6, %9 : tensor<128x256xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<128x256xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<128x256xf32>
    %15 = stablehlo.sqrt %14 : tensor<128x256xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %17 = stablehlo.add %15, %16 : tensor<128x256xf32>
    %18 = stablehlo.divide %12, %17 : tensor<128x256xf32>
    %cst_4 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %20 = stablehlo.multiply %19, %arg0 : tensor<128x256xf32>
    %21 = stablehlo.add %18, %20 : tensor<128x256xf32>
    %22 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %23 = stablehlo.multiply %22, %21 : tensor<128x256xf32>
    %24 = stablehlo.subtract %arg0, %23 : tensor<128x256xf32>
    return %24, %4, %10 : tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>
  }
}
