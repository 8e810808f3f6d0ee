module @step {
  func.func public @main(%arg0: tensor<784x256xf32>, %arg1: tensor<256xf32>, %arg2: tensor<256x128xf32>, %arg3: tensor<128xf32>, %arg4: tensor<128x10xf32>, %arg5: tensor<10xf32>, %arg6: tensor<784x256xf32>, %arg7: tensor<256xf32>, %arg8: tensor<256x128xf32>, %arg9: tensor<128xf32>, %arg10: tensor<128x10xf32>, %arg11: tensor<10xf32>, %arg12: tensor<784x256xf32>, %arg13: tensor<256xf32>, %arg14: tensor<256x128xf32>, %arg15: tensor<128xf32>, %arg16: tensor<128x10xf32>, %arg17: tensor<10xf32>, %arg18: tensor<i32>, %arg19: tensor<f32>, %arg20: tensor<64x28x28xui8>, %arg21: tensor<64xi32>) -> (tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<f32>) {
    %0 = stablehlo.reshape %arg20 : (tensor<64x28x28xui8>) -> tensor<64x784xui8>
    %1 = stablehlo.convert %0 : (tensor<64x784xui8>) -> tensor<64x784xf32>
    %cst = stablehlo.constant dense<0.00392156886> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<64x784xf32>
    %3 = stablehlo.multiply %1, %2 : tensor<64x784xf32>
    %4 = stablehlo.dot_general %3, %arg0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x784xf32>, tensor<784x256xf32>) -> tensor<64x256xf32>
    %5 = stablehlo.broadcast_in_dim %arg1, dims = [1] : (tensor<256xf32>) -> tensor<1x256xf32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1] : (tensor<1x256xf32>) -> tensor<64x256xf32>
    %7 = stablehlo.add %4, %6 : tensor<64x256xf32>
    %8 = call @relu(%7) : (tensor<64x256xf32>) -> tensor<64x256xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %10 = stablehlo.compare GT, %7, %9, FLOAT : (tensor<64x256xf32>, tensor<64x256xf32>) -> tensor<64x256xi1>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %12 = stablehlo.dot_general %8, %arg2, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x256xf32>, tensor<256x128xf32>) -> tensor<64x128xf32>
    %13 = stablehlo.broadcast_in_dim %arg3, dims = [1] : (tensor<128xf32>) -> tensor<1x128xf32>
    %14 = stablehlo.broadcast_in_dim %13, dims = [0, 1] : (tensor<1x128xf32>) -> tensor<64x128xf32>
    %15 = stablehlo.add %12, %14 : tensor<64x128xf32>
    %16 = call @relu_0(%15) : (tensor<64x128xf32>) -> tensor<64x128xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %17 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %18 = stablehlo.compare GT, %15, %17, FLOAT : (tensor<64x128xf32>, tensor<64x128xf32>) -> tensor<64x128xi1>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %20 = stablehlo.dot_general %16, %arg4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<128x10xf32>) -> tensor<64x10xf32>
    %21 = stablehlo.broadcast_in_dim %arg5, dims = [1] : (tensor<10xf32>) -> tensor<1x10xf32>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1] : (tensor<1x10xf32>) -> tensor<64x10xf32>
    %23 = stablehlo.add %20, %22 : tensor<64x10xf32>
    %24:3 = call @log_softmax(%23) : (tensor<64x10xf32>) -> (tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x1xf32>)
    %25 = call @_one_hot(%arg21) : (tensor<64xi32>) -> tensor<64x10xf32>
    %26 = stablehlo.multiply %24#0, %25 : tensor<64x10xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %27 = stablehlo.reduce(%26 init: %cst_4) applies stablehlo.add across dimensions = [1] : (tensor<64x10xf32>, tensor<f32>) -> tensor<64xf32>
    %28 = stablehlo.negate %27 : tensor<64xf32>
    %29 = call @argmax(%23) : (tensor<64x10xf32>) -> tensor<64xi32>
    %30 = stablehlo.compare EQ, %29, %arg21, SIGNED : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi1>
    %31 = stablehlo.convert %30 : (tensor<64xi1>) -> tensor<64xf32>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %32 = stablehlo.reduce(%28 init: %cst_5) applies stablehlo.add across dimensions = [0] : (tensor<64xf32>, tensor<f32>) -> tensor<f32>
    %cst_6 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %33 = stablehlo.divide %32, %cst_6 : tensor<f32>
    %cst_7 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_8 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %34 = stablehlo.divide %cst_7, %cst_8 : tensor<f32>
    %35 = stablehlo.broadcast_in_dim %34, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %36 = stablehlo.negate %35 : tensor<64xf32>
    %37 = stablehlo.broadcast_in_dim %36, dims = [0] : (tensor<64xf32>) -> tensor<64x10xf32>
    %38 = stablehlo.multiply %37, %25 : tensor<64x10xf32>
    %39 = call @log_softmax_1(%24#1, %24#2, %38) : (tensor<64x10xf32>, tensor<64x1xf32>, tensor<64x10xf32>) -> tensor<64x10xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %40 = stablehlo.reduce(%39 init: %cst_9) applies stablehlo.add across dimensions = [0] : (tensor<64x10xf32>, tensor<f32>) -> tensor<10xf32>
    %41 = stablehlo.reshape %40 : (tensor<10xf32>) -> tensor<1x10xf32>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %42 = stablehlo.reduce(%41 init: %cst_10) applies stablehlo.add across dimensions = [0] : (tensor<1x10xf32>, tensor<f32>) -> tensor<10xf32>
    %43 = stablehlo.dot_general %39, %16, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x10xf32>, tensor<64x128xf32>) -> tensor<10x128xf32>
    %44 = stablehlo.transpose %43, dims = [1, 0] : (tensor<10x128xf32>) -> tensor<128x10xf32>
    %45 = stablehlo.dot_general %39, %arg4, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<64x10xf32>, tensor<128x10xf32>) -> tensor<64x128xf32>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %46 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %47 = stablehlo.select %18, %45, %46 : tensor<64x128xi1>, tensor<64x128xf32>
    %cst_12 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %48 = stablehlo.reduce(%47 init: %cst_12) applies stablehlo.add across dimensions = [0] : (tensor<64x128xf32>, tensor<f32>) -> tensor<128xf32>
    %49 = stablehlo.reshape %48 : (tensor<128xf32>) -> tensor<1x128xf32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %50 = stablehlo.reduce(%49 init: %cst_13) applies stablehlo.add across dimensions = [0] : (tensor<1x128xf32>, tensor<f32>) -> tensor<128xf32>
    %51 = stablehlo.dot_general %47, %8, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<64x256xf32>) -> tensor<128x256xf32>
    %52 = stablehlo.transpose %51, dims = [1, 0] : (tensor<128x256xf32>) -> tensor<256x128xf32>
    %53 = stablehlo.dot_general %47, %arg2, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<256x128xf32>) -> tensor<64x256xf32>
    %cst_14 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %54 = stablehlo.broadcast_in_dim %cst_14, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %55 = stablehlo.select %10, %53, %54 : tensor<64x256xi1>, tensor<64x256xf32>
    %cst_15 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %56 = stablehlo.reduce(%55 init: %cst_15) applies stablehlo.add across dimensions = [0] : (tensor<64x256xf32>, tensor<f32>) -> tensor<256xf32>
    %57 = stablehlo.reshape %56 : (tensor<256xf32>) -> tensor<1x256xf32>
    %cst_16 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %58 = stablehlo.reduce(%57 init: %cst_16) applies stablehlo.add across dimensions = [0] : (tensor<1x256xf32>, tensor<f32>) -> tensor<256xf32>
    %59 = stablehlo.dot_general %55, %3, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x256xf32>, tensor<64x784xf32>) -> tensor<256x784xf32>
    %60 = stablehlo.transpose %59, dims = [1, 0] : (tensor<256x784xf32>) -> tensor<784x256xf32>
    %61 = stablehlo.convert %arg18 : (tensor<i32>) -> tensor<f32>
    %cst_17 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %62 = stablehlo.add %61, %cst_17 : tensor<f32>
    %cst_18 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %63 = stablehlo.power %cst_18, %62 : tensor<f32>
    %cst_19 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %64 = stablehlo.subtract %cst_19, %63 : tensor<f32>
    %cst_20 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %65 = stablehlo.divide %cst_20, %64 : tensor<f32>
    %cst_21 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %66 = stablehlo.power %cst_21, %62 : tensor<f32>
    %cst_22 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %67 = stablehlo.subtract %cst_22, %66 : tensor<f32>
    %cst_23 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %68 = stablehlo.divide %cst_23, %67 : tensor<f32>
    %cst_24 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %69 = "stablehlo.all_reduce"(%cst_24) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %95 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %95 : tensor<f32>
    }) : (tensor<f32>) -> tensor<f32>
    %cst_25 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %70 = stablehlo.divide %cst_25, %69 : tensor<f32>
    %71 = "stablehlo.all_reduce"(%60) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %95 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %95 : tensor<f32>
    }) : (tensor<784x256xf32>) -> tensor<784x256xf32>
    %72 = stablehlo.broadcast_in_dim %70, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %73 = stablehlo.multiply %71, %72 : tensor<784x256xf32>
    %74 = "stablehlo.all_reduce"(%58) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %95 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %95 : tensor<f32>
    }) : (tensor<256xf32>) -> tensor<256xf32>
    %75 = stablehlo.broadcast_in_dim %70, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %76 = stablehlo.multiply %74, %75 : tensor<256xf32>
    %77 = "stablehlo.all_reduce"(%52) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %95 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %95 : tensor<f32>
    }) : (tensor<256x128xf32>) -> tensor<256x128xf32>
    %78 = stablehlo.broadcast_in_dim %70, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %79 = stablehlo.multiply %77, %78 : tensor<256x128xf32>
    %80 = "stablehlo.all_reduce"(%50) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %95 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %95 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %81 = stablehlo.broadcast_in_dim %70, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %82 = stablehlo.multiply %80, %81 : tensor<128xf32>
    %83 = "stablehlo.all_reduce"(%44) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %95 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %95 : tensor<f32>
    }) : (tensor<128x10xf32>) -> tensor<128x10xf32>
    %84 = stablehlo.broadcast_in_dim %70, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %85 = stablehlo.multiply %83, %84 : tensor<128x10xf32>
    %86 = "stablehlo.all_reduce"(%42) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %95 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %95 : tensor<f32>
    }) : (tensor<10xf32>) -> tensor<10xf32>
    %87 = stablehlo.broadcast_in_dim %70, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %88 = stablehlo.multiply %86, %87 : tensor<10xf32>
    %89:3 = call @adam(%arg0, %arg6, %arg12, %73, %arg19, %65, %68) : (tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>)
    %90:3 = call @adam_2(%arg1, %arg7, %arg13, %76, %arg19, %65, %68) : (tensor<256xf32>, tensor<256xf32>, tensor<256xf32>, tensor<256xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<256xf32>, tensor<256xf32>, tensor<256xf32>)
    %91:3 = call @adam_3(%arg2, %arg8, %arg14, %79, %arg19, %65, %68) : (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>)
    %92:3 = call @adam_4(%arg3, %arg9, %arg15, %82, %arg19, %65, %68) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %93:3 = call @adam_5(%arg4, %arg10, %arg16, %85, %arg19, %65, %68) : (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>)
    %94:3 = call @adam_6(%arg5, %arg11, %arg17, %88, %arg19, %65, %68) : (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>)
    return %89#0, %90#0, %91#0, %92#0, %93#0, %94#0, %89#1, %90#1, %91#1, %92#1, %93#1, %94#1, %89#2, %90#2, %91#2, %92#2, %93#2, %94#2, %33 : tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<f32>
  }
  func.func private @relu(%arg0: tensor<64x256xf32>) -> tensor<64x256xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<64x256xf32>
    return %1 : tensor<64x256xf32>
  }
  func.func private @relu_0(%arg0: tensor<64x128xf32>) -> tensor<64x128xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<64x128xf32>
    return %1 : tensor<64x128xf32>
  }
  func.func private @log_softmax(%arg0: tensor<64x10xf32>) -> (tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x1xf32>) {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [1] : (tensor<64x10xf32>, tensor<f32>) -> tensor<64xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %2 = stablehlo.maximum %1, %0 : tensor<64xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x10xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<64x10xf32>
    %6 = stablehlo.exponential %5 : tensor<64x10xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<64x10xf32>, tensor<f32>) -> tensor<64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %9 = stablehlo.log %8 : tensor<64x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x10xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<64x10xf32>
    return %11, %6, %8 : tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x1xf32>
  }
  func.func private @_one_hot(%arg0: tensor<64xi32>) -> tensor<64x10xf32> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [0] : (tensor<64xi32>) -> tensor<64x1xi32>
    %1 = stablehlo.iota dim = 1 : tensor<1x10xi32>
    %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<64x1xi32>) -> tensor<64x10xi32>
    %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x10xi32>) -> tensor<64x10xi32>
    %4 = stablehlo.compare EQ, %2, %3, SIGNED : (tensor<64x10xi32>, tensor<64x10xi32>) -> tensor<64x10xi1>
    %5 = stablehlo.convert %4 : (tensor<64x10xi1>) -> tensor<64x10xf32>
    return %5 : tensor<64x10xf32>
  }
  func.func private @argmax(%arg0: tensor<64x10xf32>) -> tensor<64xi32> {
    %0 = stablehlo.iota dim = 1 : tensor<64x10xi32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [1] : (tensor<64x10xf32>, tensor<64x10xi32>, tensor<f32>, tensor<i32>) -> (tensor<64xf32>, tensor<64xi32>)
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
    return %1#1 : tensor<64xi32>
  }
  func.func private @log_softmax_1(%arg0: tensor<64x10xf32>, %arg1: tensor<64x1xf32>, %arg2: tensor<64x10xf32>) -> tensor<64x10xf32> {
    %0 = stablehlo.negate %arg2 : tensor<64x10xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<64x10xf32>, tensor<f32>) -> tensor<64xf32>
    %2 = stablehlo.reshape %1 : (tensor<64xf32>) -> tensor<64x1xf32>
    %3 = stablehlo.divide %2, %arg1 : tensor<64x1xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst_0) applies stablehlo.add across dimensions = [1] : (tensor<64x1xf32>, tensor<f32>) -> tensor<64xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<64xf32>) -> tensor<64x10xf32>
    %6 = stablehlo.multiply %5, %arg0 : tensor<64x10xf32>
    %7 = stablehlo.add %arg2, %6 : tensor<64x10xf32>
    return %7 : tensor<64x10xf32>
  }
  func.func private @adam(%arg0: tensor<784x256xf32>, %arg1: tensor<784x256xf32>, %arg2: tensor<784x256xf32>, %arg3: tensor<784x256xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<784x256xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<784x256xf32>
    %4 = stablehlo.add %1, %3 : tensor<784x256xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<784x256xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<784x256xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<784x256xf32>
    %10 = stablehlo.add %6, %9 : tensor<784x256xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<784x256xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<784x256xf32>
    %15 = stablehlo.sqrt %14 : tensor<784x256xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %17 = stablehlo.add %15, %16 : tensor<784x256xf32>
    %18 = stablehlo.divide %12, %17 : tensor<784x256xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<784x256xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<784x256xf32>
    return %21, %4, %10 : tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>
  }
  func.func private @adam_2(%arg0: tensor<256xf32>, %arg1: tensor<256xf32>, %arg2: tensor<256xf32>, %arg3: tensor<256xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<256xf32>, tensor<256xf32>, tensor<256xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<256xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<256xf32>
    %4 = stablehlo.add %1, %3 : tensor<256xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<256xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<256xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<256xf32>
    %10 = stablehlo.add %6, %9 : tensor<256xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<256xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<256xf32>
    %15 = stablehlo.sqrt %14 : tensor<256xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %17 = stablehlo.add %15, %16 : tensor<256xf32>
    %18 = stablehlo.divide %12, %17 : tensor<256xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<256xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<256xf32>
    return %21, %4, %10 : tensor<256xf32>, tensor<256xf32>, tensor<256xf32>
  }
  func.func private @adam_3(%arg0: tensor<256x128xf32>, %arg1: tensor<256x128xf32>, %arg2: tensor<256x128xf32>, %arg3: tensor<256x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>) {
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
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<256x128xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<256x128xf32>
    return %21, %4, %10 : tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>
  }
  func.func private @adam_4(%arg0: tensor<128xf32>, %arg1: tensor<128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>) {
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
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<128xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<128xf32>
    return %21, %4, %10 : tensor<128xf32>, tensor<128xf32>, tensor<128xf32>
  }
  func.func private @adam_5(%arg0: tensor<128x10xf32>, %arg1: tensor<128x10xf32>, %arg2: tensor<128x10xf32>, %arg3: tensor<128x10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<128x10xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<128x10xf32>
    %4 = stablehlo.add %1, %3 : tensor<128x10xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<128x10xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<128x10xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<128x10xf32>
    %10 = stablehlo.add %6, %9 : tensor<128x10xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<128x10xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<128x10xf32>
    %15 = stablehlo.sqrt %14 : tensor<128x10xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %17 = stablehlo.add %15, %16 : tensor<128x10xf32>
    %18 = stablehlo.divide %12, %17 : tensor<128x10xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<128x10xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<128x10xf32>
    return %21, %4, %10 : tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>
  }
  func.func private @adam_6(%arg0: tensor<10xf32>, %arg1: tensor<10xf32>, %arg2: tensor<10xf32>, %arg3: tensor<10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<10xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<10xf32>
    %4 = stablehlo.add %1, %3 : tensor<10xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<10xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<10xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<10xf32>
    %10 = stablehlo.add %6, %9 : tensor<10xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<10xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<10xf32>
    %15 = stablehlo.sqrt %14 : tensor<10xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %17 = stablehlo.add %15, %16 : tensor<10xf32>
    %18 = stablehlo.divide %12, %17 : tensor<10xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<10xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<10xf32>
    return %21, %4, %10 : tensor<10xf32>, tensor<10xf32>, tensor<10xf32>
  }
}
