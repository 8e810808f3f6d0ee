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
    %8 = stablehlo.multiply %7, %7 : tensor<64x256xf32>
    %9 = stablehlo.multiply %8, %7 : tensor<64x256xf32>
    %10 = stablehlo.multiply %7, %7 : tensor<64x256xf32>
    %cst_0 = stablehlo.constant dense<3.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %12 = stablehlo.multiply %11, %10 : tensor<64x256xf32>
    %cst_1 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %14 = stablehlo.multiply %13, %9 : tensor<64x256xf32>
    %15 = stablehlo.add %7, %14 : tensor<64x256xf32>
    %cst_2 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %17 = stablehlo.multiply %16, %15 : tensor<64x256xf32>
    %18 = stablehlo.tanh %17 : tensor<64x256xf32>
    %cst_3 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %20 = stablehlo.subtract %19, %18 : tensor<64x256xf32>
    %cst_4 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %21 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %22 = stablehlo.add %21, %18 : tensor<64x256xf32>
    %cst_5 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %23 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %24 = stablehlo.multiply %23, %22 : tensor<64x256xf32>
    %25 = stablehlo.multiply %7, %24 : tensor<64x256xf32>
    %26 = stablehlo.dot_general %25, %arg2, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x256xf32>, tensor<256x128xf32>) -> tensor<64x128xf32>
    %27 = stablehlo.broadcast_in_dim %arg3, dims = [1] : (tensor<128xf32>) -> tensor<1x128xf32>
    %28 = stablehlo.broadcast_in_dim %27, dims = [0, 1] : (tensor<1x128xf32>) -> tensor<64x128xf32>
    %29 = stablehlo.add %26, %28 : tensor<64x128xf32>
    %30 = stablehlo.multiply %29, %29 : tensor<64x128xf32>
    %31 = stablehlo.multiply %30, %29 : tensor<64x128xf32>
    %32 = stablehlo.multiply %29, %29 : tensor<64x128xf32>
    %cst_6 = stablehlo.constant dense<3.000000e+00> : tensor<f32>
    %33 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %34 = stablehlo.multiply %33, %32 : tensor<64x128xf32>
    %cst_7 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %35 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %36 = stablehlo.multiply %35, %31 : tensor<64x128xf32>
    %37 = stablehlo.add %29, %36 : tensor<64x128xf32>
    %cst_8 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %38 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %39 = stablehlo.multiply %38, %37 : tensor<64x128xf32>
    %40 = stablehlo.tanh %39 : tensor<64x128xf32>
    %cst_9 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %41 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %42 = stablehlo.subtract %41, %40 : tensor<64x128xf32>
    %cst_10 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %43 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %44 = stablehlo.add %43, %40 : tensor<64x128xf32>
    %cst_11 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %45 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %46 = stablehlo.multiply %45, %44 : tensor<64x128xf32>
    %47 = stablehlo.multiply %29, %46 : tensor<64x128xf32>
    %48 = stablehlo.dot_general %47, %arg4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<128x10xf32>) -> tensor<64x10xf32>
    %49 = stablehlo.broadcast_in_dim %arg5, dims = [1] : (tensor<10xf32>) -> tensor<1x10xf32>
    %50 = stablehlo.broadcast_in_dim %49, dims = [0, 1] : (tensor<1x10xf32>) -> tensor<64x10xf32>
    %51 = stablehlo.add %48, %50 : tensor<64x10xf32>
    %52:3 = call @log_softmax(%51) : (tensor<64x10xf32>) -> (tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x1xf32>)
    %53 = call @_one_hot(%arg21) : (tensor<64xi32>) -> tensor<64x10xf32>
    %54 = stablehlo.multiply %52#0, %53 : tensor<64x10xf32>
    %cst_12 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %55 = stablehlo.reduce(%54 init: %cst_12) applies stablehlo.add across dimensions = [1] : (tensor<64x10xf32>, tensor<f32>) -> tensor<64xf32>
    %56 = stablehlo.negate %55 : tensor<64xf32>
    %57 = call @argmax(%51) : (tensor<64x10xf32>) -> tensor<64xi32>
    %58 = stablehlo.compare EQ, %57, %arg21, SIGNED : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi1>
    %59 = stablehlo.convert %58 : (tensor<64xi1>) -> tensor<64xf32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %60 = stablehlo.reduce(%56 init: %cst_13) applies stablehlo.add across dimensions = [0] : (tensor<64xf32>, tensor<f32>) -> tensor<f32>
    %cst_14 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %61 = stablehlo.divide %60, %cst_14 : tensor<f32>
    %cst_15 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_16 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %62 = stablehlo.divide %cst_15, %cst_16 : tensor<f32>
    %63 = stablehlo.broadcast_in_dim %62, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %64 = stablehlo.negate %63 : tensor<64xf32>
    %65 = stablehlo.broadcast_in_dim %64, dims = [0] : (tensor<64xf32>) -> tensor<64x10xf32>
    %66 = stablehlo.multiply %65, %53 : tensor<64x10xf32>
    %67 = call @log_softmax_0(%52#1, %52#2, %66) : (tensor<64x10xf32>, tensor<64x1xf32>, tensor<64x10xf32>) -> tensor<64x10xf32>
    %cst_17 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %68 = stablehlo.reduce(%67 init: %cst_17) applies stablehlo.add across dimensions = [0] : (tensor<64x10xf32>, tensor<f32>) -> tensor<10xf32>
    %69 = stablehlo.reshape %68 : (tensor<10xf32>) -> tensor<1x10xf32>
    %cst_18 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %70 = stablehlo.reduce(%69 init: %cst_18) applies stablehlo.add across dimensions = [0] : (tensor<1x10xf32>, tensor<f32>) -> tensor<10xf32>
    %71 = stablehlo.dot_general %67, %47, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x10xf32>, tensor<64x128xf32>) -> tensor<10x128xf32>
    %72 = stablehlo.transpose %71, dims = [1, 0] : (tensor<10x128xf32>) -> tensor<128x10xf32>
    %73 = stablehlo.dot_general %67, %arg4, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<64x10xf32>, tensor<128x10xf32>) -> tensor<64x128xf32>
    %74 = stablehlo.multiply %29, %73 : tensor<64x128xf32>
    %75 = stablehlo.multiply %73, %46 : tensor<64x128xf32>
    %cst_19 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %76 = stablehlo.broadcast_in_dim %cst_19, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %77 = stablehlo.multiply %76, %74 : tensor<64x128xf32>
    %78 = stablehlo.multiply %77, %42 : tensor<64x128xf32>
    %79 = stablehlo.multiply %78, %40 : tensor<64x128xf32>
    %80 = stablehlo.add %78, %79 : tensor<64x128xf32>
    %cst_20 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %81 = stablehlo.broadcast_in_dim %cst_20, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %82 = stablehlo.multiply %81, %80 : tensor<64x128xf32>
    %83 = stablehlo.add %75, %82 : tensor<64x128xf32>
    %cst_21 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %84 = stablehlo.broadcast_in_dim %cst_21, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %85 = stablehlo.multiply %84, %82 : tensor<64x128xf32>
    %86 = stablehlo.multiply %85, %34 : tensor<64x128xf32>
    %87 = stablehlo.add %83, %86 : tensor<64x128xf32>
    %cst_22 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %88 = stablehlo.reduce(%87 init: %cst_22) applies stablehlo.add across dimensions = [0] : (tensor<64x128xf32>, tensor<f32>) -> tensor<128xf32>
    %89 = stablehlo.reshape %88 : (tensor<128xf32>) -> tensor<1x128xf32>
    %cst_23 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %90 = stablehlo.reduce(%89 init: %cst_23) applies stablehlo.add across dimensions = [0] : (tensor<1x128xf32>, tensor<f32>) -> tensor<128xf32>
    %91 = stablehlo.dot_general %87, %25, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<64x256xf32>) -> tensor<128x256xf32>
    %92 = stablehlo.transpose %91, dims = [1, 0] : (tensor<128x256xf32>) -> tensor<256x128xf32>
    %93 = stablehlo.dot_general %87, %arg2, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<256x128xf32>) -> tensor<64x256xf32>
    %94 = stablehlo.multiply %7, %93 : tensor<64x256xf32>
    %95 = stablehlo.multiply %93, %24 : tensor<64x256xf32>
    %cst_24 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %96 = stablehlo.broadcast_in_dim %cst_24, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %97 = stablehlo.multiply %96, %94 : tensor<64x256xf32>
    %98 = stablehlo.multiply %97, %20 : tensor<64x256xf32>
    %99 = stablehlo.multiply %98, %18 : tensor<64x256xf32>
    %100 = stablehlo.add %98, %99 : tensor<64x256xf32>
    %cst_25 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %101 = stablehlo.broadcast_in_dim %cst_25, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %102 = stablehlo.multiply %101, %100 : tensor<64x256xf32>
    %103 = stablehlo.add %95, %102 : tensor<64x256xf32>
    %cst_26 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %104 = stablehlo.broadcast_in_dim %cst_26, dims = [] : (tensor<f32>) -> tensor<64x256xf32>
    %105 = stablehlo.multiply %104, %102 : tensor<64x256xf32>
    %106 = stablehlo.multiply %105, %12 : tensor<64x256xf32>
    %107 = stablehlo.add %103, %106 : tensor<64x256xf32>
    %cst_27 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %108 = stablehlo.reduce(%107 init: %cst_27) applies stablehlo.add across dimensions = [0] : (tensor<64x256xf32>, tensor<f32>) -> tensor<256xf32>
    %109 = stablehlo.reshape %108 : (tensor<256xf32>) -> tensor<1x256xf32>
    %cst_28 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %110 = stablehlo.reduce(%109 init: %cst_28) applies stablehlo.add across dimensions = [0] : (tensor<1x256xf32>, tensor<f32>) -> tensor<256xf32>
    %111 = stablehlo.dot_general %107, %3, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x256xf32>, tensor<64x784xf32>) -> tensor<256x784xf32>
    %112 = stablehlo.transpose %111, dims = [1, 0] : (tensor<256x784xf32>) -> tensor<784x256xf32>
    %113 = stablehlo.convert %arg18 : (tensor<i32>) -> tensor<f32>
    %cst_29 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %114 = stablehlo.add %113, %cst_29 : tensor<f32>
    %cst_30 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %115 = stablehlo.power %cst_30, %114 : tensor<f32>
    %cst_31 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %116 = stablehlo.subtract %cst_31, %115 : tensor<f32>
    %cst_32 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %117 = stablehlo.divide %cst_32, %116 : tensor<f32>
    %cst_33 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %118 = stablehlo.power %cst_33, %114 : tensor<f32>
    %cst_34 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %119 = stablehlo.subtract %cst_34, %118 : tensor<f32>
    %cst_35 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %120 = stablehlo.divide %cst_35, %119 : tensor<f32>
    %cst_36 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %121 = "stablehlo.all_reduce"(%cst_36) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %147 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %147 : tensor<f32>
    }) : (tensor<f32>) -> tensor<f32>
    %cst_37 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %122 = stablehlo.divide %cst_37, %121 : tensor<f32>
    %123 = "stablehlo.all_reduce"(%112) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %147 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %147 : tensor<f32>
    }) : (tensor<784x256xf32>) -> tensor<784x256xf32>
    %124 = stablehlo.broadcast_in_dim %122, dims = [] : (tensor<f32>) -> tensor<784x256xf32>
    %125 = stablehlo.multiply %123, %124 : tensor<784x256xf32>
    %126 = "stablehlo.all_reduce"(%110) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %147 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %147 : tensor<f32>
    }) : (tensor<256xf32>) -> tensor<256xf32>
    %127 = stablehlo.broadcast_in_dim %122, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %128 = stablehlo.multiply %126, %127 : tensor<256xf32>
    %129 = "stablehlo.all_reduce"(%92) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %147 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %147 : tensor<f32>
    }) : (tensor<256x128xf32>) -> tensor<256x128xf32>
    %130 = stablehlo.broadcast_in_dim %122, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %131 = stablehlo.multiply %129, %130 : tensor<256x128xf32>
    %132 = "stablehlo.all_reduce"(%90) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %147 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %147 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %133 = stablehlo.broadcast_in_dim %122, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %134 = stablehlo.multiply %132, %133 : tensor<128xf32>
    %135 = "stablehlo.all_reduce"(%72) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %147 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %147 : tensor<f32>
    }) : (tensor<128x10xf32>) -> tensor<128x10xf32>
    %136 = stablehlo.broadcast_in_dim %122, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %137 = stablehlo.multiply %135, %136 : tensor<128x10xf32>
    %138 = "stablehlo.all_reduce"(%70) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg22: tensor<f32>, %arg23: tensor<f32>):
      %147 = stablehlo.add %arg22, %arg23 : tensor<f32>
      stablehlo.return %147 : tensor<f32>
    }) : (tensor<10xf32>) -> tensor<10xf32>
    %139 = stablehlo.broadcast_in_dim %122, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %140 = stablehlo.multiply %138, %139 : tensor<10xf32>
    %141:3 = call @adam(%arg0, %arg6, %arg12, %125, %arg19, %117, %120) : (tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<784x256xf32>, tensor<784x256xf32>, tensor<784x256xf32>)
    %142:3 = call @adam_1(%arg1, %arg7, %arg13, %128, %arg19, %117, %120) : (tensor<256xf32>, tensor<256xf32>, tensor<256xf32>, tensor<256xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<256xf32>, tensor<256xf32>, tensor<256xf32>)
    %143:3 = call @adam_2(%arg2, %arg8, %arg14, %131, %arg19, %117, %120) : (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>)
    %144:3 = call @adam_3(%arg3, %arg9, %arg15, %134, %arg19, %117, %120) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %145:3 = call @adam_4(%arg4, %arg10, %arg16, %137, %arg19, %117, %120) : (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>)
    %146:3 = call @adam_5(%arg5, %arg11, %arg17, %140, %arg19, %117, %120) : (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>)
    return %141#0, %142#0, %143#0, %144#0, %145#0, %146#0, %141#1, %142#1, %143#1, %144#1, %145#1, %146#1, %141#2, %142#2, %143#2, %144#2, %145#2, %146#2, %61 : tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<784x256xf32>, tensor<256xf32>, tensor<256x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<f32>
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
  func.func private @log_softmax_0(%arg0: tensor<64x10xf32>, %arg1: tensor<64x1xf32>, %arg2: tensor<64x10xf32>) -> tensor<64x10xf32> {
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
  func.func private @adam_1(%arg0: tensor<256xf32>, %arg1: tensor<256xf32>, %arg2: tensor<256xf32>, %arg3: tensor<256xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<256xf32>, tensor<256xf32>, tensor<256xf32>) {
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
  func.func private @adam_2(%arg0: tensor<256x128xf32>, %arg1: tensor<256x128xf32>, %arg2: tensor<256x128xf32>, %arg3: tensor<256x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>) {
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
  func.func private @adam_3(%arg0: tensor<128xf32>, %arg1: tensor<128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>) {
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
  func.func private @adam_4(%arg0: tensor<128x10xf32>, %arg1: tensor<128x10xf32>, %arg2: tensor<128x10xf32>, %arg3: tensor<128x10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>) {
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
  func.func private @adam_5(%arg0: tensor<10xf32>, %arg1: tensor<10xf32>, %arg2: tensor<10xf32>, %arg3: tensor<10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>) {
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
