module @step {
  func.func public @main(%arg0: tensor<3x3x1x16xf32>, %arg1: tensor<16xf32>, %arg2: tensor<3x3x16x32xf32>, %arg3: tensor<32xf32>, %arg4: tensor<1568x128xf32>, %arg5: tensor<128xf32>, %arg6: tensor<128x10xf32>, %arg7: tensor<10xf32>, %arg8: tensor<3x3x1x16xf32>, %arg9: tensor<16xf32>, %arg10: tensor<3x3x16x32xf32>, %arg11: tensor<32xf32>, %arg12: tensor<1568x128xf32>, %arg13: tensor<128xf32>, %arg14: tensor<128x10xf32>, %arg15: tensor<10xf32>, %arg16: tensor<3x3x1x16xf32>, %arg17: tensor<16xf32>, %arg18: tensor<3x3x16x32xf32>, %arg19: tensor<32xf32>, %arg20: tensor<1568x128xf32>, %arg21: tensor<128xf32>, %arg22: tensor<128x10xf32>, %arg23: tensor<10xf32>, %arg24: tensor<i32>, %arg25: tensor<f32>, %arg26: tensor<32x28x28xui8>, %arg27: tensor<32xi32>) -> (tensor<3x3x1x16xf32>, tensor<16xf32>, tensor<3x3x16x32xf32>, tensor<32xf32>, tensor<1568x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<3x3x1x16xf32>, tensor<16xf32>, tensor<3x3x16x32xf32>, tensor<32xf32>, tensor<1568x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<3x3x1x16xf32>, tensor<16xf32>, tensor<3x3x16x32xf32>, tensor<32xf32>, tensor<1568x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<f32>) {
    %0 = stablehlo.broadcast_in_dim %arg26, dims = [0, 1, 2] : (tensor<32x28x28xui8>) -> tensor<32x28x28x1xui8>
    %1 = stablehlo.convert %0 : (tensor<32x28x28x1xui8>) -> tensor<32x28x28x1xf32>
    %cst = stablehlo.constant dense<0.00392156886> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x28x28x1xf32>
    %3 = stablehlo.multiply %1, %2 : tensor<32x28x28x1xf32>
    %4 = stablehlo.convolution(%3, %arg0) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x28x28x1xf32>, tensor<3x3x1x16xf32>) -> tensor<32x28x28x16xf32>
    %5 = stablehlo.broadcast_in_dim %arg1, dims = [3] : (tensor<16xf32>) -> tensor<1x1x1x16xf32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1, 2, 3] : (tensor<1x1x1x16xf32>) -> tensor<32x28x28x16xf32>
    %7 = stablehlo.add %4, %6 : tensor<32x28x28x16xf32>
    %8 = call @relu(%7) : (tensor<32x28x28x16xf32>) -> tensor<32x28x28x16xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x28x28x16xf32>
    %10 = stablehlo.compare GT, %7, %9, FLOAT : (tensor<32x28x28x16xf32>, tensor<32x28x28x16xf32>) -> tensor<32x28x28x16xi1>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<32x28x28x16xf32>
    %cst_2 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<f32>
    %13 = "stablehlo.reduce_window"(%8, %12) <{base_dilations = array<i64: 1, 1, 1, 1>, padding = dense<0> : tensor<4x2xi64>, window_dilations = array<i64: 1, 1, 1, 1>, window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.maximum %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<32x28x28x16xf32>, tensor<f32>) -> tensor<32x14x14x16xf32>
    %14 = stablehlo.convolution(%13, %arg2) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x16xf32>, tensor<3x3x16x32xf32>) -> tensor<32x14x14x32xf32>
    %15 = stablehlo.broadcast_in_dim %arg3, dims = [3] : (tensor<32xf32>) -> tensor<1x1x1x32xf32>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 1, 2, 3] : (tensor<1x1x1x32xf32>) -> tensor<32x14x14x32xf32>
    %17 = stablehlo.add %14, %16 : tensor<32x14x14x32xf32>
    %18 = call @relu_0(%17) : (tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %20 = stablehlo.compare GT, %17, %19, FLOAT : (tensor<32x14x14x32xf32>, tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xi1>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %cst_5 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %22 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<f32>
    %23 = "stablehlo.reduce_window"(%18, %22) <{base_dilations = array<i64: 1, 1, 1, 1>, padding = dense<0> : tensor<4x2xi64>, window_dilations = array<i64: 1, 1, 1, 1>, window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.maximum %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<32x14x14x32xf32>, tensor<f32>) -> tensor<32x7x7x32xf32>
    %24 = stablehlo.reshape %23 : (tensor<32x7x7x32xf32>) -> tensor<32x1568xf32>
    %25 = stablehlo.dot_general %24, %arg4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x1568xf32>, tensor<1568x128xf32>) -> tensor<32x128xf32>
    %26 = stablehlo.broadcast_in_dim %arg5, dims = [1] : (tensor<128xf32>) -> tensor<1x128xf32>
    %27 = stablehlo.broadcast_in_dim %26, dims = [0, 1] : (tensor<1x128xf32>) -> tensor<32x128xf32>
    %28 = stablehlo.add %25, %27 : tensor<32x128xf32>
    %29 = call @relu_1(%28) : (tensor<32x128xf32>) -> tensor<32x128xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %30 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<32x128xf32>
    %31 = stablehlo.compare GT, %28, %30, FLOAT : (tensor<32x128xf32>, tensor<32x128xf32>) -> tensor<32x128xi1>
    %cst_7 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %32 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<32x128xf32>
    %33 = stablehlo.dot_general %29, %arg6, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x128xf32>, tensor<128x10xf32>) -> tensor<32x10xf32>
    %34 = stablehlo.broadcast_in_dim %arg7, dims = [1] : (tensor<10xf32>) -> tensor<1x10xf32>
    %35 = stablehlo.broadcast_in_dim %34, dims = [0, 1] : (tensor<1x10xf32>) -> tensor<32x10xf32>
    %36 = stablehlo.add %33, %35 : tensor<32x10xf32>
    %37:3 = call @log_softmax(%36) : (tensor<32x10xf32>) -> (tensor<32x10xf32>, tensor<32x10xf32>, tensor<32x1xf32>)
    %38 = call @_one_hot(%arg27) : (tensor<32xi32>) -> tensor<32x10xf32>
    %39 = stablehlo.multiply %37#0, %38 : tensor<32x10xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %40 = stablehlo.reduce(%39 init: %cst_8) applies stablehlo.add across dimensions = [1] : (tensor<32x10xf32>, tensor<f32>) -> tensor<32xf32>
    %41 = stablehlo.negate %40 : tensor<32xf32>
    %42 = call @argmax(%36) : (tensor<32x10xf32>) -> tensor<32xi32>
    %43 = stablehlo.compare EQ, %42, %arg27, SIGNED : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi1>
    %44 = stablehlo.convert %43 : (tensor<32xi1>) -> tensor<32xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %45 = stablehlo.reduce(%41 init: %cst_9) applies stablehlo.add across dimensions = [0] : (tensor<32xf32>, tensor<f32>) -> tensor<f32>
    %cst_10 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %46 = stablehlo.divide %45, %cst_10 : tensor<f32>
    %cst_11 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_12 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %47 = stablehlo.divide %cst_11, %cst_12 : tensor<f32>
    %48 = stablehlo.broadcast_in_dim %47, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %49 = stablehlo.negate %48 : tensor<32xf32>
    %50 = stablehlo.broadcast_in_dim %49, dims = [0] : (tensor<32xf32>) -> tensor<32x10xf32>
    %51 = stablehlo.multiply %50, %38 : tensor<32x10xf32>
    %52 = call @log_softmax_2(%37#1, %37#2, %51) : (tensor<32x10xf32>, tensor<32x1xf32>, tensor<32x10xf32>) -> tensor<32x10xf32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %53 = stablehlo.reduce(%52 init: %cst_13) applies stablehlo.add across dimensions = [0] : (tensor<32x10xf32>, tensor<f32>) -> tensor<10xf32>
    %54 = stablehlo.reshape %53 : (tensor<10xf32>) -> tensor<1x10xf32>
    %cst_14 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %55 = stablehlo.reduce(%54 init: %cst_14) applies stablehlo.add across dimensions = [0] : (tensor<1x10xf32>, tensor<f32>) -> tensor<10xf32>
    %56 = stablehlo.dot_general %52, %29, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x10xf32>, tensor<32x128xf32>) -> tensor<10x128xf32>
    %57 = stablehlo.transpose %56, dims = [1, 0] : (tensor<10x128xf32>) -> tensor<128x10xf32>
    %58 = stablehlo.dot_general %52, %arg6, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x10xf32>, tensor<128x10xf32>) -> tensor<32x128xf32>
    %cst_15 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %59 = stablehlo.broadcast_in_dim %cst_15, dims = [] : (tensor<f32>) -> tensor<32x128xf32>
    %60 = stablehlo.select %31, %58, %59 : tensor<32x128xi1>, tensor<32x128xf32>
    %cst_16 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %61 = stablehlo.reduce(%60 init: %cst_16) applies stablehlo.add across dimensions = [0] : (tensor<32x128xf32>, tensor<f32>) -> tensor<128xf32>
    %62 = stablehlo.reshape %61 : (tensor<128xf32>) -> tensor<1x128xf32>
    %cst_17 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %63 = stablehlo.reduce(%62 init: %cst_17) applies stablehlo.add across dimensions = [0] : (tensor<1x128xf32>, tensor<f32>) -> tensor<128xf32>
    %64 = stablehlo.dot_general %60, %24, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x128xf32>, tensor<32x1568xf32>) -> tensor<128x1568xf32>
    %65 = stablehlo.transpose %64, dims = [1, 0] : (tensor<128x1568xf32>) -> tensor<1568x128xf32>
    %66 = stablehlo.dot_general %60, %arg4, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x128xf32>, tensor<1568x128xf32>) -> tensor<32x1568xf32>
    %67 = stablehlo.reshape %66 : (tensor<32x1568xf32>) -> tensor<32x7x7x32xf32>
    %cst_18 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %68 = stablehlo.pad %18, %cst_18, low = [0, 0, 0, 0], high = [0, 0, 0, 0], interior = [0, 0, 0, 0] : (tensor<32x14x14x32xf32>, tensor<f32>) -> tensor<32x14x14x32xf32>
    %cst_19 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %69 = "stablehlo.select_and_scatter"(%68, %67, %cst_19) <{padding = dense<0> : tensor<4x2xi64>, window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.compare GE, %arg28, %arg29, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %130 : tensor<i1>
    }, {
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<32x14x14x32xf32>, tensor<32x7x7x32xf32>, tensor<f32>) -> tensor<32x14x14x32xf32>
    %70 = stablehlo.slice %69 [0:32, 0:14, 0:14, 0:32] : (tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xf32>
    %cst_20 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %71 = stablehlo.broadcast_in_dim %cst_20, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %72 = stablehlo.select %20, %70, %71 : tensor<32x14x14x32xi1>, tensor<32x14x14x32xf32>
    %cst_21 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %73 = stablehlo.reduce(%72 init: %cst_21) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<32x14x14x32xf32>, tensor<f32>) -> tensor<32xf32>
    %74 = stablehlo.reshape %73 : (tensor<32xf32>) -> tensor<1x1x1x32xf32>
    %cst_22 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %75 = stablehlo.reduce(%74 init: %cst_22) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<1x1x1x32xf32>, tensor<f32>) -> tensor<32xf32>
    %76 = stablehlo.convolution(%13, %72) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x16xf32>, tensor<32x14x14x32xf32>) -> tensor<3x3x16x32xf32>
    %77 = stablehlo.reverse %arg2, dims = [0, 1] : tensor<3x3x16x32xf32>
    %78 = stablehlo.convolution(%72, %77) dim_numbers = [b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<3x3x16x32xf32>) -> tensor<32x14x14x16xf32>
    %cst_23 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %79 = stablehlo.pad %8, %cst_23, low = [0, 0, 0, 0], high = [0, 0, 0, 0], interior = [0, 0, 0, 0] : (tensor<32x28x28x16xf32>, tensor<f32>) -> tensor<32x28x28x16xf32>
    %cst_24 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %80 = "stablehlo.select_and_scatter"(%79, %78, %cst_24) <{padding = dense<0> : tensor<4x2xi64>, window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.compare GE, %arg28, %arg29, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %130 : tensor<i1>
    }, {
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<32x28x28x16xf32>, tensor<32x14x14x16xf32>, tensor<f32>) -> tensor<32x28x28x16xf32>
    %81 = stablehlo.slice %80 [0:32, 0:28, 0:28, 0:16] : (tensor<32x28x28x16xf32>) -> tensor<32x28x28x16xf32>
    %cst_25 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %82 = stablehlo.broadcast_in_dim %cst_25, dims = [] : (tensor<f32>) -> tensor<32x28x28x16xf32>
    %83 = stablehlo.select %10, %81, %82 : tensor<32x28x28x16xi1>, tensor<32x28x28x16xf32>
    %cst_26 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %84 = stablehlo.reduce(%83 init: %cst_26) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<32x28x28x16xf32>, tensor<f32>) -> tensor<16xf32>
    %85 = stablehlo.reshape %84 : (tensor<16xf32>) -> tensor<1x1x1x16xf32>
    %cst_27 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %86 = stablehlo.reduce(%85 init: %cst_27) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<1x1x1x16xf32>, tensor<f32>) -> tensor<16xf32>
    %87 = stablehlo.convolution(%3, %83) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x28x28x1xf32>, tensor<32x28x28x16xf32>) -> tensor<3x3x1x16xf32>
    %88 = stablehlo.convert %arg24 : (tensor<i32>) -> tensor<f32>
    %cst_28 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %89 = stablehlo.add %88, %cst_28 : tensor<f32>
    %cst_29 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %90 = stablehlo.power %cst_29, %89 : tensor<f32>
    %cst_30 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %91 = stablehlo.subtract %cst_30, %90 : tensor<f32>
    %cst_31 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %92 = stablehlo.divide %cst_31, %91 : tensor<f32>
    %cst_32 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %93 = stablehlo.power %cst_32, %89 : tensor<f32>
    %cst_33 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %94 = stablehlo.subtract %cst_33, %93 : tensor<f32>
    %cst_34 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %95 = stablehlo.divide %cst_34, %94 : tensor<f32>
    %cst_35 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %96 = "stablehlo.all_reduce"(%cst_35) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<f32>) -> tensor<f32>
    %cst_36 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %97 = stablehlo.divide %cst_36, %96 : tensor<f32>
    %98 = "stablehlo.all_reduce"(%87) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<3x3x1x16xf32>) -> tensor<3x3x1x16xf32>
    %99 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %100 = stablehlo.multiply %98, %99 : tensor<3x3x1x16xf32>
    %101 = "stablehlo.all_reduce"(%86) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<16xf32>) -> tensor<16xf32>
    %102 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %103 = stablehlo.multiply %101, %102 : tensor<16xf32>
    %104 = "stablehlo.all_reduce"(%76) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<3x3x16x32xf32>) -> tensor<3x3x16x32xf32>
    %105 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %106 = stablehlo.multiply %104, %105 : tensor<3x3x16x32xf32>
    %107 = "stablehlo.all_reduce"(%75) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<32xf32>) -> tensor<32xf32>
    %108 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %109 = stablehlo.multiply %107, %108 : tensor<32xf32>
    %110 = "stablehlo.all_reduce"(%65) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<1568x128xf32>) -> tensor<1568x128xf32>
    %111 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %112 = stablehlo.multiply %110, %111 : tensor<1568x128xf32>
    %113 = "stablehlo.all_reduce"(%63) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %114 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %115 = stablehlo.multiply %113, %114 : tensor<128xf32>
    %116 = "stablehlo.all_reduce"(%57) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<128x10xf32>) -> tensor<128x10xf32>
    %117 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<128x10xf32>
    %118 = stablehlo.multiply %116, %117 : tensor<128x10xf32>
    %119 = "stablehlo.all_reduce"(%55) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg28: tensor<f32>, %arg29: tensor<f32>):
      %130 = stablehlo.add %arg28, %arg29 : tensor<f32>
      stablehlo.return %130 : tensor<f32>
    }) : (tensor<10xf32>) -> tensor<10xf32>
    %120 = stablehlo.broadcast_in_dim %97, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %121 = stablehlo.multiply %119, %120 : tensor<10xf32>
    %122:3 = call @adam(%arg0, %arg8, %arg16, %100, %arg25, %92, %95) : (tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>)
    %123:3 = call @adam_3(%arg1, %arg9, %arg17, %103, %arg25, %92, %95) : (tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<16xf32>, tensor<16xf32>, tensor<16xf32>)
    %124:3 = call @adam_4(%arg2, %arg10, %arg18, %106, %arg25, %92, %95) : (tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>)
    %125:3 = call @adam_5(%arg3, %arg11, %arg19, %109, %arg25, %92, %95) : (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>, tensor<32xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>)
    %126:3 = call @adam_6(%arg4, %arg12, %arg20, %112, %arg25, %92, %95) : (tensor<1568x128xf32>, tensor<1568x128xf32>, tensor<1568x128xf32>, tensor<1568x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<1568x128xf32>, tensor<1568x128xf32>, tensor<1568x128xf32>)
    %127:3 = call @adam_7(%arg5, %arg13, %arg21, %115, %arg25, %92, %95) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %128:3 = call @adam_8(%arg6, %arg14, %arg22, %118, %arg25, %92, %95) : (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>)
    %129:3 = call @adam_9(%arg7, %arg15, %arg23, %121, %arg25, %92, %95) : (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>)
    return %122#0, %123#0, %124#0, %125#0, %126#0, %127#0, %128#0, %129#0, %122#1, %123#1, %124#1, %125#1, %126#1, %127#1, %128#1, %129#1, %122#2, %123#2, %124#2, %125#2, %126#2, %127#2, %128#2, %129#2, %46 : tensor<3x3x1x16xf32>, tensor<16xf32>, tensor<3x3x16x32xf32>, tensor<32xf32>, tensor<1568x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<3x3x1x16xf32>, tensor<16xf32>, tensor<3x3x16x32xf32>, tensor<32xf32>, tensor<1568x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<3x3x1x16xf32>, tensor<16xf32>, tensor<3x3x16x32xf32>, tensor<32xf32>, tensor<1568x128xf32>, tensor<128xf32>, tensor<128x10xf32>, tensor<10xf32>, tensor<f32>
  }
  func.func private @relu(%arg0: tensor<32x28x28x16xf32>) -> tensor<32x28x28x16xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x28x28x16xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<32x28x28x16xf32>
    return %1 : tensor<32x28x28x16xf32>
  }
  func.func private @relu_0(%arg0: tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<32x14x14x32xf32>
    return %1 : tensor<32x14x14x32xf32>
  }
  func.func private @relu_1(%arg0: tensor<32x128xf32>) -> tensor<32x128xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x128xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<32x128xf32>
    return %1 : tensor<32x128xf32>
  }
  func.func private @log_softmax(%arg0: tensor<32x10xf32>) -> (tensor<32x10xf32>, tensor<32x10xf32>, tensor<32x1xf32>) {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [1] : (tensor<32x10xf32>, tensor<f32>) -> tensor<32xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %2 = stablehlo.maximum %1, %0 : tensor<32xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<32xf32>) -> tensor<32x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1] : (tensor<32x1xf32>) -> tensor<32x10xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<32x10xf32>
    %6 = stablehlo.exponential %5 : tensor<32x10xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<32x10xf32>, tensor<f32>) -> tensor<32xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0] : (tensor<32xf32>) -> tensor<32x1xf32>
    %9 = stablehlo.log %8 : tensor<32x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1] : (tensor<32x1xf32>) -> tensor<32x10xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<32x10xf32>
    return %11, %6, %8 : tensor<32x10xf32>, tensor<32x10xf32>, tensor<32x1xf32>
  }
  func.func private @_one_hot(%arg0: tensor<32xi32>) -> tensor<32x10xf32> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [0] : (tensor<32xi32>) -> tensor<32x1xi32>
    %1 = stablehlo.iota dim = 1 : tensor<1x10xi32>
    %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<32x1xi32>) -> tensor<32x10xi32>
    %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x10xi32>) -> tensor<32x10xi32>
    %4 = stablehlo.compare EQ, %2, %3, SIGNED : (tensor<32x10xi32>, tensor<32x10xi32>) -> tensor<32x10xi1>
    %5 = stablehlo.convert %4 : (tensor<32x10xi1>) -> tensor<32x10xf32>
    return %5 : tensor<32x10xf32>
  }
  func.func private @argmax(%arg0: tensor<32x10xf32>) -> tensor<32xi32> {
    %0 = stablehlo.iota dim = 1 : tensor<32x10xi32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [1] : (tensor<32x10xf32>, tensor<32x10xi32>, tensor<f32>, tensor<i32>) -> (tensor<32xf32>, tensor<32xi32>)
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
    return %1#1 : tensor<32xi32>
  }
  func.func private @log_softmax_2(%arg0: tensor<32x10xf32>, %arg1: tensor<32x1xf32>, %arg2: tensor<32x10xf32>) -> tensor<32x10xf32> {
    %0 = stablehlo.negate %arg2 : tensor<32x10xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<32x10xf32>, tensor<f32>) -> tensor<32xf32>
    %2 = stablehlo.reshape %1 : (tensor<32xf32>) -> tensor<32x1xf32>
    %3 = stablehlo.divide %2, %arg1 : tensor<32x1xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst_0) applies stablehlo.add across dimensions = [1] : (tensor<32x1xf32>, tensor<f32>) -> tensor<32xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<32xf32>) -> tensor<32x10xf32>
    %6 = stablehlo.multiply %5, %arg0 : tensor<32x10xf32>
    %7 = stablehlo.add %arg2, %6 : tensor<32x10xf32>
    return %7 : tensor<32x10xf32>
  }
  func.func private @adam(%arg0: tensor<3x3x1x16xf32>, %arg1: tensor<3x3x1x16xf32>, %arg2: tensor<3x3x1x16xf32>, %arg3: tensor<3x3x1x16xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<3x3x1x16xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<3x3x1x16xf32>
    %4 = stablehlo.add %1, %3 : tensor<3x3x1x16xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<3x3x1x16xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<3x3x1x16xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<3x3x1x16xf32>
    %10 = stablehlo.add %6, %9 : tensor<3x3x1x16xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<3x3x1x16xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<3x3x1x16xf32>
    %15 = stablehlo.sqrt %14 : tensor<3x3x1x16xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %17 = stablehlo.add %15, %16 : tensor<3x3x1x16xf32>
    %18 = stablehlo.divide %12, %17 : tensor<3x3x1x16xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<3x3x1x16xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<3x3x1x16xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<3x3x1x16xf32>
    return %21, %4, %10 : tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>, tensor<3x3x1x16xf32>
  }
  func.func private @adam_3(%arg0: tensor<16xf32>, %arg1: tensor<16xf32>, %arg2: tensor<16xf32>, %arg3: tensor<16xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<16xf32>, tensor<16xf32>, tensor<16xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<16xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<16xf32>
    %4 = stablehlo.add %1, %3 : tensor<16xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<16xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<16xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<16xf32>
    %10 = stablehlo.add %6, %9 : tensor<16xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<16xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<16xf32>
    %15 = stablehlo.sqrt %14 : tensor<16xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %17 = stablehlo.add %15, %16 : tensor<16xf32>
    %18 = stablehlo.divide %12, %17 : tensor<16xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<16xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<16xf32>
    return %21, %4, %10 : tensor<16xf32>, tensor<16xf32>, tensor<16xf32>
  }
  func.func private @adam_4(%arg0: tensor<3x3x16x32xf32>, %arg1: tensor<3x3x16x32xf32>, %arg2: tensor<3x3x16x32xf32>, %arg3: tensor<3x3x16x32xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<3x3x16x32xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<3x3x16x32xf32>
    %4 = stablehlo.add %1, %3 : tensor<3x3x16x32xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<3x3x16x32xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<3x3x16x32xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<3x3x16x32xf32>
    %10 = stablehlo.add %6, %9 : tensor<3x3x16x32xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<3x3x16x32xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<3x3x16x32xf32>
    %15 = stablehlo.sqrt %14 : tensor<3x3x16x32xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %17 = stablehlo.add %15, %16 : tensor<3x3x16x32xf32>
    %18 = stablehlo.divide %12, %17 : tensor<3x3x16x32xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<3x3x16x32xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<3x3x16x32xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<3x3x16x32xf32>
    return %21, %4, %10 : tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>, tensor<3x3x16x32xf32>
  }
  func.func private @adam_5(%arg0: tensor<32xf32>, %arg1: tensor<32xf32>, %arg2: tensor<32xf32>, %arg3: tensor<32xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<32xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<32xf32>
    %4 = stablehlo.add %1, %3 : tensor<32xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<32xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<32xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<32xf32>
    %10 = stablehlo.add %6, %9 : tensor<32xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<32xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<32xf32>
    %15 = stablehlo.sqrt %14 : tensor<32xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %17 = stablehlo.add %15, %16 : tensor<32xf32>
    %18 = stablehlo.divide %12, %17 : tensor<32xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<32xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<32xf32>
    return %21, %4, %10 : tensor<32xf32>, tensor<32xf32>, tensor<32xf32>
  }
  func.func private @adam_6(%arg0: tensor<1568x128xf32>, %arg1: tensor<1568x128xf32>, %arg2: tensor<1568x128xf32>, %arg3: tensor<1568x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<1568x128xf32>, tensor<1568x128xf32>, tensor<1568x128xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<1568x128xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<1568x128xf32>
    %4 = stablehlo.add %1, %3 : tensor<1568x128xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<1568x128xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<1568x128xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<1568x128xf32>
    %10 = stablehlo.add %6, %9 : tensor<1568x128xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<1568x128xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<1568x128xf32>
    %15 = stablehlo.sqrt %14 : tensor<1568x128xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %17 = stablehlo.add %15, %16 : tensor<1568x128xf32>
    %18 = stablehlo.divide %12, %17 : tensor<1568x128xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<1568x128xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<1568x128xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<1568x128xf32>
    return %21, %4, %10 : tensor<1568x128xf32>, tensor<1568x128xf32>, tensor<1568x128xf32>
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
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<128xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<128xf32>
    return %21, %4, %10 : tensor<128xf32>, tensor<128xf32>, tensor<128xf32>
  }
  func.func private @adam_8(%arg0: tensor<128x10xf32>, %arg1: tensor<128x10xf32>, %arg2: tensor<128x10xf32>, %arg3: tensor<128x10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x10xf32>, tensor<128x10xf32>, tensor<128x10xf32>) {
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
  func.func private @adam_9(%arg0: tensor<10xf32>, %arg1: tensor<10xf32>, %arg2: tensor<10xf32>, %arg3: tensor<10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>) {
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
