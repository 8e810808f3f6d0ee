module @step {
  func.func public @main(%arg0: tensor<3x3x1x32xf32>, %arg1: tensor<32xf32>, %arg2: tensor<3x3x32x32xf32>, %arg3: tensor<32xf32>, %arg4: tensor<3x3x32x32xf32>, %arg5: tensor<3x3x32x64xf32>, %arg6: tensor<64xf32>, %arg7: tensor<3x3x64x64xf32>, %arg8: tensor<64xf32>, %arg9: tensor<3x3x64x64xf32>, %arg10: tensor<64x10xf32>, %arg11: tensor<10xf32>, %arg12: tensor<3x3x1x32xf32>, %arg13: tensor<32xf32>, %arg14: tensor<3x3x32x32xf32>, %arg15: tensor<32xf32>, %arg16: tensor<3x3x32x32xf32>, %arg17: tensor<3x3x32x64xf32>, %arg18: tensor<64xf32>, %arg19: tensor<3x3x64x64xf32>, %arg20: tensor<64xf32>, %arg21: tensor<3x3x64x64xf32>, %arg22: tensor<64x10xf32>, %arg23: tensor<10xf32>, %arg24: tensor<3x3x1x32xf32>, %arg25: tensor<32xf32>, %arg26: tensor<3x3x32x32xf32>, %arg27: tensor<32xf32>, %arg28: tensor<3x3x32x32xf32>, %arg29: tensor<3x3x32x64xf32>, %arg30: tensor<64xf32>, %arg31: tensor<3x3x64x64xf32>, %arg32: tensor<64xf32>, %arg33: tensor<3x3x64x64xf32>, %arg34: tensor<64x10xf32>, %arg35: tensor<10xf32>, %arg36: tensor<i32>, %arg37: tensor<f32>, %arg38: tensor<32x28x28xui8>, %arg39: tensor<32xi32>) -> (tensor<3x3x1x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64x10xf32>, tensor<10xf32>, tensor<3x3x1x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64x10xf32>, tensor<10xf32>, tensor<3x3x1x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64x10xf32>, tensor<10xf32>, tensor<f32>) {
    %0 = stablehlo.broadcast_in_dim %arg38, dims = [0, 1, 2] : (tensor<32x28x28xui8>) -> tensor<32x28x28x1xui8>
    %1 = stablehlo.convert %0 : (tensor<32x28x28x1xui8>) -> tensor<32x28x28x1xf32>
    %cst = stablehlo.constant dense<0.00392156886> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x28x28x1xf32>
    %3 = stablehlo.multiply %1, %2 : tensor<32x28x28x1xf32>
    %4 = stablehlo.convolution(%3, %arg0) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [2, 2], pad = [[0, 1], [0, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x28x28x1xf32>, tensor<3x3x1x32xf32>) -> tensor<32x14x14x32xf32>
    %5:6 = call @normalise(%4, %arg1) : (tensor<32x14x14x32xf32>, tensor<32xf32>) -> (tensor<32x14x14x32xf32>, tensor<32x14x14x4x8xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x32xf32>, tensor<32x14x14x32xf32>)
    %6 = call @relu(%5#0) : (tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %8 = stablehlo.compare GT, %5#0, %7, FLOAT : (tensor<32x14x14x32xf32>, tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xi1>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %10 = stablehlo.convolution(%6, %arg2) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<3x3x32x32xf32>) -> tensor<32x14x14x32xf32>
    %11:6 = call @normalise(%10, %arg3) : (tensor<32x14x14x32xf32>, tensor<32xf32>) -> (tensor<32x14x14x32xf32>, tensor<32x14x14x4x8xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x32xf32>, tensor<32x14x14x32xf32>)
    %12 = call @relu(%11#0) : (tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %14 = stablehlo.compare GT, %11#0, %13, FLOAT : (tensor<32x14x14x32xf32>, tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xi1>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %15 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %16 = stablehlo.convolution(%12, %arg4) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<3x3x32x32xf32>) -> tensor<32x14x14x32xf32>
    %17 = stablehlo.add %4, %16 : tensor<32x14x14x32xf32>
    %18 = stablehlo.convolution(%17, %arg5) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [2, 2], pad = [[0, 1], [0, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<3x3x32x64xf32>) -> tensor<32x7x7x64xf32>
    %19:6 = call @normalise_0(%18, %arg6) : (tensor<32x7x7x64xf32>, tensor<64xf32>) -> (tensor<32x7x7x64xf32>, tensor<32x7x7x4x16xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x64xf32>, tensor<32x7x7x64xf32>)
    %20 = call @relu_1(%19#0) : (tensor<32x7x7x64xf32>) -> tensor<32x7x7x64xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %22 = stablehlo.compare GT, %19#0, %21, FLOAT : (tensor<32x7x7x64xf32>, tensor<32x7x7x64xf32>) -> tensor<32x7x7x64xi1>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %23 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %24 = stablehlo.convolution(%20, %arg7) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x7x7x64xf32>, tensor<3x3x64x64xf32>) -> tensor<32x7x7x64xf32>
    %25:6 = call @normalise_0(%24, %arg8) : (tensor<32x7x7x64xf32>, tensor<64xf32>) -> (tensor<32x7x7x64xf32>, tensor<32x7x7x4x16xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x64xf32>, tensor<32x7x7x64xf32>)
    %26 = call @relu_1(%25#0) : (tensor<32x7x7x64xf32>) -> tensor<32x7x7x64xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %27 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %28 = stablehlo.compare GT, %25#0, %27, FLOAT : (tensor<32x7x7x64xf32>, tensor<32x7x7x64xf32>) -> tensor<32x7x7x64xi1>
    %cst_7 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %29 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %30 = stablehlo.convolution(%26, %arg9) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x7x7x64xf32>, tensor<3x3x64x64xf32>) -> tensor<32x7x7x64xf32>
    %31 = stablehlo.add %18, %30 : tensor<32x7x7x64xf32>
    %32 = call @relu_1(%31) : (tensor<32x7x7x64xf32>) -> tensor<32x7x7x64xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %33 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %34 = stablehlo.compare GT, %31, %33, FLOAT : (tensor<32x7x7x64xf32>, tensor<32x7x7x64xf32>) -> tensor<32x7x7x64xi1>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %35 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %36 = stablehlo.reduce(%32 init: %cst_10) applies stablehlo.add across dimensions = [1, 2] : (tensor<32x7x7x64xf32>, tensor<f32>) -> tensor<32x64xf32>
    %cst_11 = stablehlo.constant dense<4.900000e+01> : tensor<f32>
    %37 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<f32>) -> tensor<32x64xf32>
    %38 = stablehlo.divide %36, %37 : tensor<32x64xf32>
    %39 = stablehlo.dot_general %38, %arg10, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x64xf32>, tensor<64x10xf32>) -> tensor<32x10xf32>
    %40 = stablehlo.broadcast_in_dim %arg11, dims = [1] : (tensor<10xf32>) -> tensor<1x10xf32>
    %41 = stablehlo.broadcast_in_dim %40, dims = [0, 1] : (tensor<1x10xf32>) -> tensor<32x10xf32>
    %42 = stablehlo.add %39, %41 : tensor<32x10xf32>
    %43:3 = call @log_softmax(%42) : (tensor<32x10xf32>) -> (tensor<32x10xf32>, tensor<32x10xf32>, tensor<32x1xf32>)
    %44 = call @_one_hot(%arg39) : (tensor<32xi32>) -> tensor<32x10xf32>
    %45 = stablehlo.multiply %43#0, %44 : tensor<32x10xf32>
    %cst_12 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %46 = stablehlo.reduce(%45 init: %cst_12) applies stablehlo.add across dimensions = [1] : (tensor<32x10xf32>, tensor<f32>) -> tensor<32xf32>
    %47 = stablehlo.negate %46 : tensor<32xf32>
    %48 = call @argmax(%42) : (tensor<32x10xf32>) -> tensor<32xi32>
    %49 = stablehlo.compare EQ, %48, %arg39, SIGNED : (tensor<32xi32>, tensor<32xi32>) -> tensor<32xi1>
    %50 = stablehlo.convert %49 : (tensor<32xi1>) -> tensor<32xf32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %51 = stablehlo.reduce(%47 init: %cst_13) applies stablehlo.add across dimensions = [0] : (tensor<32xf32>, tensor<f32>) -> tensor<f32>
    %cst_14 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %52 = stablehlo.divide %51, %cst_14 : tensor<f32>
    %cst_15 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_16 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %53 = stablehlo.divide %cst_15, %cst_16 : tensor<f32>
    %54 = stablehlo.broadcast_in_dim %53, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %55 = stablehlo.negate %54 : tensor<32xf32>
    %56 = stablehlo.broadcast_in_dim %55, dims = [0] : (tensor<32xf32>) -> tensor<32x10xf32>
    %57 = stablehlo.multiply %56, %44 : tensor<32x10xf32>
    %58 = call @log_softmax_2(%43#1, %43#2, %57) : (tensor<32x10xf32>, tensor<32x1xf32>, tensor<32x10xf32>) -> tensor<32x10xf32>
    %cst_17 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %59 = stablehlo.reduce(%58 init: %cst_17) applies stablehlo.add across dimensions = [0] : (tensor<32x10xf32>, tensor<f32>) -> tensor<10xf32>
    %60 = stablehlo.reshape %59 : (tensor<10xf32>) -> tensor<1x10xf32>
    %cst_18 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %61 = stablehlo.reduce(%60 init: %cst_18) applies stablehlo.add across dimensions = [0] : (tensor<1x10xf32>, tensor<f32>) -> tensor<10xf32>
    %62 = stablehlo.dot_general %58, %38, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<32x10xf32>, tensor<32x64xf32>) -> tensor<10x64xf32>
    %63 = stablehlo.transpose %62, dims = [1, 0] : (tensor<10x64xf32>) -> tensor<64x10xf32>
    %64 = stablehlo.dot_general %58, %arg10, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<32x10xf32>, tensor<64x10xf32>) -> tensor<32x64xf32>
    %cst_19 = stablehlo.constant dense<4.900000e+01> : tensor<f32>
    %65 = stablehlo.broadcast_in_dim %cst_19, dims = [] : (tensor<f32>) -> tensor<32x64xf32>
    %66 = stablehlo.divide %64, %65 : tensor<32x64xf32>
    %67 = stablehlo.broadcast_in_dim %66, dims = [0, 3] : (tensor<32x64xf32>) -> tensor<32x7x7x64xf32>
    %cst_20 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %68 = stablehlo.broadcast_in_dim %cst_20, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %69 = stablehlo.select %34, %67, %68 : tensor<32x7x7x64xi1>, tensor<32x7x7x64xf32>
    %70 = stablehlo.convolution(%26, %69) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x7x7x64xf32>, tensor<32x7x7x64xf32>) -> tensor<3x3x64x64xf32>
    %71 = stablehlo.reverse %arg9, dims = [0, 1] : tensor<3x3x64x64xf32>
    %72 = stablehlo.convolution(%69, %71) dim_numbers = [b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x7x7x64xf32>, tensor<3x3x64x64xf32>) -> tensor<32x7x7x64xf32>
    %cst_21 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %73 = stablehlo.broadcast_in_dim %cst_21, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %74 = stablehlo.select %28, %72, %73 : tensor<32x7x7x64xi1>, tensor<32x7x7x64xf32>
    %75:2 = call @normalise_3(%25#1, %25#2, %25#3, %25#4, %25#5, %74) : (tensor<32x7x7x4x16xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x64xf32>, tensor<32x7x7x64xf32>, tensor<32x7x7x64xf32>) -> (tensor<32x7x7x64xf32>, tensor<64xf32>)
    %76 = stablehlo.convolution(%20, %75#0) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x7x7x64xf32>, tensor<32x7x7x64xf32>) -> tensor<3x3x64x64xf32>
    %77 = stablehlo.reverse %arg7, dims = [0, 1] : tensor<3x3x64x64xf32>
    %78 = stablehlo.convolution(%75#0, %77) dim_numbers = [b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x7x7x64xf32>, tensor<3x3x64x64xf32>) -> tensor<32x7x7x64xf32>
    %cst_22 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %79 = stablehlo.broadcast_in_dim %cst_22, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %80 = stablehlo.select %22, %78, %79 : tensor<32x7x7x64xi1>, tensor<32x7x7x64xf32>
    %81:2 = call @normalise_3(%19#1, %19#2, %19#3, %19#4, %19#5, %80) : (tensor<32x7x7x4x16xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x64xf32>, tensor<32x7x7x64xf32>, tensor<32x7x7x64xf32>) -> (tensor<32x7x7x64xf32>, tensor<64xf32>)
    %82 = stablehlo.add %69, %81#0 : tensor<32x7x7x64xf32>
    %83 = stablehlo.convolution(%17, %82) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[0, 1], [0, 1]], lhs_dilate = [1, 1], rhs_dilate = [2, 2], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<32x7x7x64xf32>) -> tensor<3x3x32x64xf32>
    %84 = stablehlo.reverse %arg5, dims = [0, 1] : tensor<3x3x32x64xf32>
    %85 = stablehlo.convolution(%82, %84) dim_numbers = [b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[2, 1], [2, 1]], lhs_dilate = [2, 2], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x7x7x64xf32>, tensor<3x3x32x64xf32>) -> tensor<32x14x14x32xf32>
    %86 = stablehlo.convolution(%12, %85) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<32x14x14x32xf32>) -> tensor<3x3x32x32xf32>
    %87 = stablehlo.reverse %arg4, dims = [0, 1] : tensor<3x3x32x32xf32>
    %88 = stablehlo.convolution(%85, %87) dim_numbers = [b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<3x3x32x32xf32>) -> tensor<32x14x14x32xf32>
    %cst_23 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %89 = stablehlo.broadcast_in_dim %cst_23, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %90 = stablehlo.select %14, %88, %89 : tensor<32x14x14x32xi1>, tensor<32x14x14x32xf32>
    %91:2 = call @normalise_4(%11#1, %11#2, %11#3, %11#4, %11#5, %90) : (tensor<32x14x14x4x8xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x32xf32>, tensor<32x14x14x32xf32>, tensor<32x14x14x32xf32>) -> (tensor<32x14x14x32xf32>, tensor<32xf32>)
    %92 = stablehlo.convolution(%6, %91#0) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<32x14x14x32xf32>) -> tensor<3x3x32x32xf32>
    %93 = stablehlo.reverse %arg2, dims = [0, 1] : tensor<3x3x32x32xf32>
    %94 = stablehlo.convolution(%91#0, %93) dim_numbers = [b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x14x14x32xf32>, tensor<3x3x32x32xf32>) -> tensor<32x14x14x32xf32>
    %cst_24 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %95 = stablehlo.broadcast_in_dim %cst_24, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %96 = stablehlo.select %8, %94, %95 : tensor<32x14x14x32xi1>, tensor<32x14x14x32xf32>
    %97:2 = call @normalise_4(%5#1, %5#2, %5#3, %5#4, %5#5, %96) : (tensor<32x14x14x4x8xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x32xf32>, tensor<32x14x14x32xf32>, tensor<32x14x14x32xf32>) -> (tensor<32x14x14x32xf32>, tensor<32xf32>)
    %98 = stablehlo.add %85, %97#0 : tensor<32x14x14x32xf32>
    %99 = stablehlo.convolution(%3, %98) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[0, 1], [0, 1]], lhs_dilate = [1, 1], rhs_dilate = [2, 2], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<32x28x28x1xf32>, tensor<32x14x14x32xf32>) -> tensor<3x3x1x32xf32>
    %100 = stablehlo.convert %arg36 : (tensor<i32>) -> tensor<f32>
    %cst_25 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %101 = stablehlo.add %100, %cst_25 : tensor<f32>
    %cst_26 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %102 = stablehlo.power %cst_26, %101 : tensor<f32>
    %cst_27 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %103 = stablehlo.subtract %cst_27, %102 : tensor<f32>
    %cst_28 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %104 = stablehlo.divide %cst_28, %103 : tensor<f32>
    %cst_29 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %105 = stablehlo.power %cst_29, %101 : tensor<f32>
    %cst_30 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %106 = stablehlo.subtract %cst_30, %105 : tensor<f32>
    %cst_31 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %107 = stablehlo.divide %cst_31, %106 : tensor<f32>
    %cst_32 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %108 = "stablehlo.all_reduce"(%cst_32) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<f32>) -> tensor<f32>
    %cst_33 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %109 = stablehlo.divide %cst_33, %108 : tensor<f32>
    %110 = "stablehlo.all_reduce"(%99) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<3x3x1x32xf32>) -> tensor<3x3x1x32xf32>
    %111 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %112 = stablehlo.multiply %110, %111 : tensor<3x3x1x32xf32>
    %113 = "stablehlo.all_reduce"(%97#1) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<32xf32>) -> tensor<32xf32>
    %114 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %115 = stablehlo.multiply %113, %114 : tensor<32xf32>
    %116 = "stablehlo.all_reduce"(%92) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<3x3x32x32xf32>) -> tensor<3x3x32x32xf32>
    %117 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %118 = stablehlo.multiply %116, %117 : tensor<3x3x32x32xf32>
    %119 = "stablehlo.all_reduce"(%91#1) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<32xf32>) -> tensor<32xf32>
    %120 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %121 = stablehlo.multiply %119, %120 : tensor<32xf32>
    %122 = "stablehlo.all_reduce"(%86) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<3x3x32x32xf32>) -> tensor<3x3x32x32xf32>
    %123 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %124 = stablehlo.multiply %122, %123 : tensor<3x3x32x32xf32>
    %125 = "stablehlo.all_reduce"(%83) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<3x3x32x64xf32>) -> tensor<3x3x32x64xf32>
    %126 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %127 = stablehlo.multiply %125, %126 : tensor<3x3x32x64xf32>
    %128 = "stablehlo.all_reduce"(%81#1) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<64xf32>) -> tensor<64xf32>
    %129 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %130 = stablehlo.multiply %128, %129 : tensor<64xf32>
    %131 = "stablehlo.all_reduce"(%76) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<3x3x64x64xf32>) -> tensor<3x3x64x64xf32>
    %132 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %133 = stablehlo.multiply %131, %132 : tensor<3x3x64x64xf32>
    %134 = "stablehlo.all_reduce"(%75#1) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<64xf32>) -> tensor<64xf32>
    %135 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %136 = stablehlo.multiply %134, %135 : tensor<64xf32>
    %137 = "stablehlo.all_reduce"(%70) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<3x3x64x64xf32>) -> tensor<3x3x64x64xf32>
    %138 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %139 = stablehlo.multiply %137, %138 : tensor<3x3x64x64xf32>
    %140 = "stablehlo.all_reduce"(%63) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<64x10xf32>) -> tensor<64x10xf32>
    %141 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %142 = stablehlo.multiply %140, %141 : tensor<64x10xf32>
    %143 = "stablehlo.all_reduce"(%61) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg40: tensor<f32>, %arg41: tensor<f32>):
      %158 = stablehlo.add %arg40, %arg41 : tensor<f32>
      stablehlo.return %158 : tensor<f32>
    }) : (tensor<10xf32>) -> tensor<10xf32>
    %144 = stablehlo.broadcast_in_dim %109, dims = [] : (tensor<f32>) -> tensor<10xf32>
    %145 = stablehlo.multiply %143, %144 : tensor<10xf32>
    %146:3 = call @adam(%arg0, %arg12, %arg24, %112, %arg37, %104, %107) : (tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>)
    %147:3 = call @adam_5(%arg1, %arg13, %arg25, %115, %arg37, %104, %107) : (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>, tensor<32xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>)
    %148:3 = call @adam_6(%arg2, %arg14, %arg26, %118, %arg37, %104, %107) : (tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>)
    %149:3 = call @adam_5(%arg3, %arg15, %arg27, %121, %arg37, %104, %107) : (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>, tensor<32xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<32xf32>, tensor<32xf32>, tensor<32xf32>)
    %150:3 = call @adam_6(%arg4, %arg16, %arg28, %124, %arg37, %104, %107) : (tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>)
    %151:3 = call @adam_7(%arg5, %arg17, %arg29, %127, %arg37, %104, %107) : (tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>)
    %152:3 = call @adam_8(%arg6, %arg18, %arg30, %130, %arg37, %104, %107) : (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>)
    %153:3 = call @adam_9(%arg7, %arg19, %arg31, %133, %arg37, %104, %107) : (tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>)
    %154:3 = call @adam_8(%arg8, %arg20, %arg32, %136, %arg37, %104, %107) : (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>)
    %155:3 = call @adam_9(%arg9, %arg21, %arg33, %139, %arg37, %104, %107) : (tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>)
    %156:3 = call @adam_10(%arg10, %arg22, %arg34, %142, %arg37, %104, %107) : (tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x10xf32>)
    %157:3 = call @adam_11(%arg11, %arg23, %arg35, %145, %arg37, %104, %107) : (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<10xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>)
    return %146#0, %147#0, %148#0, %149#0, %150#0, %151#0, %152#0, %153#0, %154#0, %155#0, %156#0, %157#0, %146#1, %147#1, %148#1, %149#1, %150#1, %151#1, %152#1, %153#1, %154#1, %155#1, %156#1, %157#1, %146#2, %147#2, %148#2, %149#2, %150#2, %151#2, %152#2, %153#2, %154#2, %155#2, %156#2, %157#2, %52 : tensor<3x3x1x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64x10xf32>, tensor<10xf32>, tensor<3x3x1x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64x10xf32>, tensor<10xf32>, tensor<3x3x1x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64xf32>, tensor<3x3x64x64xf32>, tensor<64x10xf32>, tensor<10xf32>, tensor<f32>
  }
  func.func private @normalise(%arg0: tensor<32x14x14x32xf32>, %arg1: tensor<32xf32>) -> (tensor<32x14x14x32xf32>, tensor<32x14x14x4x8xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x32xf32>, tensor<32x14x14x32xf32>) {
    %0 = stablehlo.reshape %arg0 : (tensor<32x14x14x32xf32>) -> tensor<32x14x14x4x8xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x14x14x4x8xf32>, tensor<f32>) -> tensor<32x4xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %cst_0 = stablehlo.constant dense<1.568000e+03> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %4 = stablehlo.divide %2, %3 : tensor<32x1x1x4x1xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1, 2, 3, 4] : (tensor<32x1x1x4x1xf32>) -> tensor<32x14x14x4x8xf32>
    %6 = stablehlo.subtract %0, %5 : tensor<32x14x14x4x8xf32>
    %7 = stablehlo.multiply %6, %6 : tensor<32x14x14x4x8xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.reduce(%7 init: %cst_1) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x14x14x4x8xf32>, tensor<f32>) -> tensor<32x4xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %cst_2 = stablehlo.constant dense<1.568000e+03> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %11 = stablehlo.divide %9, %10 : tensor<32x1x1x4x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %13 = stablehlo.add %11, %12 : tensor<32x1x1x4x1xf32>
    %14 = stablehlo.rsqrt %13 : tensor<32x1x1x4x1xf32>
    %15 = stablehlo.divide %14, %13 : tensor<32x1x1x4x1xf32>
    %cst_4 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %17 = stablehlo.multiply %16, %15 : tensor<32x1x1x4x1xf32>
    %18 = stablehlo.broadcast_in_dim %14, dims = [0, 1, 2, 3, 4] : (tensor<32x1x1x4x1xf32>) -> tensor<32x14x14x4x8xf32>
    %19 = stablehlo.multiply %6, %18 : tensor<32x14x14x4x8xf32>
    %20 = stablehlo.reshape %19 : (tensor<32x14x14x4x8xf32>) -> tensor<32x14x14x32xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %21 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32xf32>
    %22 = stablehlo.add %21, %arg1 : tensor<32xf32>
    %23 = stablehlo.broadcast_in_dim %22, dims = [3] : (tensor<32xf32>) -> tensor<1x1x1x32xf32>
    %24 = stablehlo.broadcast_in_dim %23, dims = [0, 1, 2, 3] : (tensor<1x1x1x32xf32>) -> tensor<32x14x14x32xf32>
    %25 = stablehlo.multiply %20, %24 : tensor<32x14x14x32xf32>
    return %25, %6, %17, %14, %23, %20 : tensor<32x14x14x32xf32>, tensor<32x14x14x4x8xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x32xf32>, tensor<32x14x14x32xf32>
  }
  func.func private @relu(%arg0: tensor<32x14x14x32xf32>) -> tensor<32x14x14x32xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x14x14x32xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<32x14x14x32xf32>
    return %1 : tensor<32x14x14x32xf32>
  }
  func.func private @normalise_0(%arg0: tensor<32x7x7x64xf32>, %arg1: tensor<64xf32>) -> (tensor<32x7x7x64xf32>, tensor<32x7x7x4x16xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x64xf32>, tensor<32x7x7x64xf32>) {
    %0 = stablehlo.reshape %arg0 : (tensor<32x7x7x64xf32>) -> tensor<32x7x7x4x16xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x7x7x4x16xf32>, tensor<f32>) -> tensor<32x4xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %cst_0 = stablehlo.constant dense<7.840000e+02> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %4 = stablehlo.divide %2, %3 : tensor<32x1x1x4x1xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1, 2, 3, 4] : (tensor<32x1x1x4x1xf32>) -> tensor<32x7x7x4x16xf32>
    %6 = stablehlo.subtract %0, %5 : tensor<32x7x7x4x16xf32>
    %7 = stablehlo.multiply %6, %6 : tensor<32x7x7x4x16xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.reduce(%7 init: %cst_1) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x7x7x4x16xf32>, tensor<f32>) -> tensor<32x4xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %cst_2 = stablehlo.constant dense<7.840000e+02> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %11 = stablehlo.divide %9, %10 : tensor<32x1x1x4x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %13 = stablehlo.add %11, %12 : tensor<32x1x1x4x1xf32>
    %14 = stablehlo.rsqrt %13 : tensor<32x1x1x4x1xf32>
    %15 = stablehlo.divide %14, %13 : tensor<32x1x1x4x1xf32>
    %cst_4 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %17 = stablehlo.multiply %16, %15 : tensor<32x1x1x4x1xf32>
    %18 = stablehlo.broadcast_in_dim %14, dims = [0, 1, 2, 3, 4] : (tensor<32x1x1x4x1xf32>) -> tensor<32x7x7x4x16xf32>
    %19 = stablehlo.multiply %6, %18 : tensor<32x7x7x4x16xf32>
    %20 = stablehlo.reshape %19 : (tensor<32x7x7x4x16xf32>) -> tensor<32x7x7x64xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %21 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %22 = stablehlo.add %21, %arg1 : tensor<64xf32>
    %23 = stablehlo.broadcast_in_dim %22, dims = [3] : (tensor<64xf32>) -> tensor<1x1x1x64xf32>
    %24 = stablehlo.broadcast_in_dim %23, dims = [0, 1, 2, 3] : (tensor<1x1x1x64xf32>) -> tensor<32x7x7x64xf32>
    %25 = stablehlo.multiply %20, %24 : tensor<32x7x7x64xf32>
    return %25, %6, %17, %14, %23, %20 : tensor<32x7x7x64xf32>, tensor<32x7x7x4x16xf32>, tensor<32x1x1x4x1xf32>, tensor<32x1x1x4x1xf32>, tensor<1x1x1x64xf32>, tensor<32x7x7x64xf32>
  }
  func.func private @relu_1(%arg0: tensor<32x7x7x64xf32>) -> tensor<32x7x7x64xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x7x7x64xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<32x7x7x64xf32>
    return %1 : tensor<32x7x7x64xf32>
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
  func.func private @normalise_3(%arg0: tensor<32x7x7x4x16xf32>, %arg1: tensor<32x1x1x4x1xf32>, %arg2: tensor<32x1x1x4x1xf32>, %arg3: tensor<1x1x1x64xf32>, %arg4: tensor<32x7x7x64xf32>, %arg5: tensor<32x7x7x64xf32>) -> (tensor<32x7x7x64xf32>, tensor<64xf32>) {
    %0 = stablehlo.multiply %arg4, %arg5 : tensor<32x7x7x64xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<32x7x7x64xf32>, tensor<f32>) -> tensor<64xf32>
    %2 = stablehlo.reshape %1 : (tensor<64xf32>) -> tensor<1x1x1x64xf32>
    %3 = stablehlo.broadcast_in_dim %arg3, dims = [0, 1, 2, 3] : (tensor<1x1x1x64xf32>) -> tensor<32x7x7x64xf32>
    %4 = stablehlo.multiply %arg5, %3 : tensor<32x7x7x64xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %5 = stablehlo.reduce(%2 init: %cst_0) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<1x1x1x64xf32>, tensor<f32>) -> tensor<64xf32>
    %6 = stablehlo.reshape %4 : (tensor<32x7x7x64xf32>) -> tensor<32x7x7x4x16xf32>
    %7 = stablehlo.multiply %arg0, %6 : tensor<32x7x7x4x16xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.reduce(%7 init: %cst_1) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x7x7x4x16xf32>, tensor<f32>) -> tensor<32x4xf32>
    %9 = stablehlo.reshape %8 : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %10 = stablehlo.broadcast_in_dim %arg2, dims = [0, 1, 2, 3, 4] : (tensor<32x1x1x4x1xf32>) -> tensor<32x7x7x4x16xf32>
    %11 = stablehlo.multiply %6, %10 : tensor<32x7x7x4x16xf32>
    %12 = stablehlo.multiply %9, %arg1 : tensor<32x1x1x4x1xf32>
    %cst_2 = stablehlo.constant dense<7.840000e+02> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %14 = stablehlo.divide %12, %13 : tensor<32x1x1x4x1xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %15 = stablehlo.reduce(%14 init: %cst_3) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x1x1x4x1xf32>, tensor<f32>) -> tensor<32x4xf32>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x7x7x4x16xf32>
    %17 = stablehlo.multiply %arg0, %16 : tensor<32x7x7x4x16xf32>
    %18 = stablehlo.add %11, %17 : tensor<32x7x7x4x16xf32>
    %19 = stablehlo.multiply %16, %arg0 : tensor<32x7x7x4x16xf32>
    %20 = stablehlo.add %18, %19 : tensor<32x7x7x4x16xf32>
    %21 = stablehlo.negate %20 : tensor<32x7x7x4x16xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %22 = stablehlo.reduce(%21 init: %cst_4) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x7x7x4x16xf32>, tensor<f32>) -> tensor<32x4xf32>
    %23 = stablehlo.reshape %22 : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %cst_5 = stablehlo.constant dense<7.840000e+02> : tensor<f32>
    %24 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %25 = stablehlo.divide %23, %24 : tensor<32x1x1x4x1xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %26 = stablehlo.reduce(%25 init: %cst_6) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x1x1x4x1xf32>, tensor<f32>) -> tensor<32x4xf32>
    %27 = stablehlo.broadcast_in_dim %26, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x7x7x4x16xf32>
    %28 = stablehlo.add %20, %27 : tensor<32x7x7x4x16xf32>
    %29 = stablehlo.reshape %28 : (tensor<32x7x7x4x16xf32>) -> tensor<32x7x7x64xf32>
    return %29, %5 : tensor<32x7x7x64xf32>, tensor<64xf32>
  }
  func.func private @normalise_4(%arg0: tensor<32x14x14x4x8xf32>, %arg1: tensor<32x1x1x4x1xf32>, %arg2: tensor<32x1x1x4x1xf32>, %arg3: tensor<1x1x1x32xf32>, %arg4: tensor<32x14x14x32xf32>, %arg5: tensor<32x14x14x32xf32>) -> (tensor<32x14x14x32xf32>, tensor<32xf32>) {
    %0 = stablehlo.multiply %arg4, %arg5 : tensor<32x14x14x32xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<32x14x14x32xf32>, tensor<f32>) -> tensor<32xf32>
    %2 = stablehlo.reshape %1 : (tensor<32xf32>) -> tensor<1x1x1x32xf32>
    %3 = stablehlo.broadcast_in_dim %arg3, dims = [0, 1, 2, 3] : (tensor<1x1x1x32xf32>) -> tensor<32x14x14x32xf32>
    %4 = stablehlo.multiply %arg5, %3 : tensor<32x14x14x32xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %5 = stablehlo.reduce(%2 init: %cst_0) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<1x1x1x32xf32>, tensor<f32>) -> tensor<32xf32>
    %6 = stablehlo.reshape %4 : (tensor<32x14x14x32xf32>) -> tensor<32x14x14x4x8xf32>
    %7 = stablehlo.multiply %arg0, %6 : tensor<32x14x14x4x8xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.reduce(%7 init: %cst_1) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x14x14x4x8xf32>, tensor<f32>) -> tensor<32x4xf32>
    %9 = stablehlo.reshape %8 : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %10 = stablehlo.broadcast_in_dim %arg2, dims = [0, 1, 2, 3, 4] : (tensor<32x1x1x4x1xf32>) -> tensor<32x14x14x4x8xf32>
    %11 = stablehlo.multiply %6, %10 : tensor<32x14x14x4x8xf32>
    %12 = stablehlo.multiply %9, %arg1 : tensor<32x1x1x4x1xf32>
    %cst_2 = stablehlo.constant dense<1.568000e+03> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %14 = stablehlo.divide %12, %13 : tensor<32x1x1x4x1xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %15 = stablehlo.reduce(%14 init: %cst_3) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x1x1x4x1xf32>, tensor<f32>) -> tensor<32x4xf32>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x14x14x4x8xf32>
    %17 = stablehlo.multiply %arg0, %16 : tensor<32x14x14x4x8xf32>
    %18 = stablehlo.add %11, %17 : tensor<32x14x14x4x8xf32>
    %19 = stablehlo.multiply %16, %arg0 : tensor<32x14x14x4x8xf32>
    %20 = stablehlo.add %18, %19 : tensor<32x14x14x4x8xf32>
    %21 = stablehlo.negate %20 : tensor<32x14x14x4x8xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %22 = stablehlo.reduce(%21 init: %cst_4) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x14x14x4x8xf32>, tensor<f32>) -> tensor<32x4xf32>
    %23 = stablehlo.reshape %22 : (tensor<32x4xf32>) -> tensor<32x1x1x4x1xf32>
    %cst_5 = stablehlo.constant dense<1.568000e+03> : tensor<f32>
    %24 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32x1x1x4x1xf32>
    %25 = stablehlo.divide %23, %24 : tensor<32x1x1x4x1xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %26 = stablehlo.reduce(%25 init: %cst_6) applies stablehlo.add across dimensions = [1, 2, 4] : (tensor<32x1x1x4x1xf32>, tensor<f32>) -> tensor<32x4xf32>
    %27 = stablehlo.broadcast_in_dim %26, dims = [0, 3] : (tensor<32x4xf32>) -> tensor<32x14x14x4x8xf32>
    %28 = stablehlo.add %20, %27 : tensor<32x14x14x4x8xf32>
    %29 = stablehlo.reshape %28 : (tensor<32x14x14x4x8xf32>) -> tensor<32x14x14x32xf32>
    return %29, %5 : tensor<32x14x14x32xf32>, tensor<32xf32>
  }
  func.func private @adam(%arg0: tensor<3x3x1x32xf32>, %arg1: tensor<3x3x1x32xf32>, %arg2: tensor<3x3x1x32xf32>, %arg3: tensor<3x3x1x32xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<3x3x1x32xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<3x3x1x32xf32>
    %4 = stablehlo.add %1, %3 : tensor<3x3x1x32xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<3x3x1x32xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<3x3x1x32xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<3x3x1x32xf32>
    %10 = stablehlo.add %6, %9 : tensor<3x3x1x32xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<3x3x1x32xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<3x3x1x32xf32>
    %15 = stablehlo.sqrt %14 : tensor<3x3x1x32xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %17 = stablehlo.add %15, %16 : tensor<3x3x1x32xf32>
    %18 = stablehlo.divide %12, %17 : tensor<3x3x1x32xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<3x3x1x32xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<3x3x1x32xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<3x3x1x32xf32>
    return %21, %4, %10 : tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>, tensor<3x3x1x32xf32>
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
  func.func private @adam_6(%arg0: tensor<3x3x32x32xf32>, %arg1: tensor<3x3x32x32xf32>, %arg2: tensor<3x3x32x32xf32>, %arg3: tensor<3x3x32x32xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<3x3x32x32xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<3x3x32x32xf32>
    %4 = stablehlo.add %1, %3 : tensor<3x3x32x32xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<3x3x32x32xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<3x3x32x32xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<3x3x32x32xf32>
    %10 = stablehlo.add %6, %9 : tensor<3x3x32x32xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<3x3x32x32xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<3x3x32x32xf32>
    %15 = stablehlo.sqrt %14 : tensor<3x3x32x32xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %17 = stablehlo.add %15, %16 : tensor<3x3x32x32xf32>
    %18 = stablehlo.divide %12, %17 : tensor<3x3x32x32xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<3x3x32x32xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<3x3x32x32xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<3x3x32x32xf32>
    return %21, %4, %10 : tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>, tensor<3x3x32x32xf32>
  }
  func.func private @adam_7(%arg0: tensor<3x3x32x64xf32>, %arg1: tensor<3x3x32x64xf32>, %arg2: tensor<3x3x32x64xf32>, %arg3: tensor<3x3x32x64xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<3x3x32x64xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<3x3x32x64xf32>
    %4 = stablehlo.add %1, %3 : tensor<3x3x32x64xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<3x3x32x64xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<3x3x32x64xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<3x3x32x64xf32>
    %10 = stablehlo.add %6, %9 : tensor<3x3x32x64xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<3x3x32x64xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<3x3x32x64xf32>
    %15 = stablehlo.sqrt %14 : tensor<3x3x32x64xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %17 = stablehlo.add %15, %16 : tensor<3x3x32x64xf32>
    %18 = stablehlo.divide %12, %17 : tensor<3x3x32x64xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<3x3x32x64xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<3x3x32x64xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<3x3x32x64xf32>
    return %21, %4, %10 : tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>, tensor<3x3x32x64xf32>
  }
  func.func private @adam_8(%arg0: tensor<64xf32>, %arg1: tensor<64xf32>, %arg2: tensor<64xf32>, %arg3: tensor<64xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<64xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<64xf32>
    %4 = stablehlo.add %1, %3 : tensor<64xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<64xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<64xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<64xf32>
    %10 = stablehlo.add %6, %9 : tensor<64xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<64xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<64xf32>
    %15 = stablehlo.sqrt %14 : tensor<64xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %17 = stablehlo.add %15, %16 : tensor<64xf32>
    %18 = stablehlo.divide %12, %17 : tensor<64xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<64xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<64xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<64xf32>
    return %21, %4, %10 : tensor<64xf32>, tensor<64xf32>, tensor<64xf32>
  }
  func.func private @adam_9(%arg0: tensor<3x3x64x64xf32>, %arg1: tensor<3x3x64x64xf32>, %arg2: tensor<3x3x64x64xf32>, %arg3: tensor<3x3x64x64xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<3x3x64x64xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<3x3x64x64xf32>
    %4 = stablehlo.add %1, %3 : tensor<3x3x64x64xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<3x3x64x64xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<3x3x64x64xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<3x3x64x64xf32>
    %10 = stablehlo.add %6, %9 : tensor<3x3x64x64xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<3x3x64x64xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<3x3x64x64xf32>
    %15 = stablehlo.sqrt %14 : tensor<3x3x64x64xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %17 = stablehlo.add %15, %16 : tensor<3x3x64x64xf32>
    %18 = stablehlo.divide %12, %17 : tensor<3x3x64x64xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<3x3x64x64xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<3x3x64x64xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<3x3x64x64xf32>
    return %21, %4, %10 : tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>, tensor<3x3x64x64xf32>
  }
  func.func private @adam_10(%arg0: tensor<64x10xf32>, %arg1: tensor<64x10xf32>, %arg2: tensor<64x10xf32>, %arg3: tensor<64x10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x10xf32>) {
    %cst = stablehlo.constant dense<0.899999976> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<64x10xf32>
    %cst_0 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %3 = stablehlo.multiply %2, %arg3 : tensor<64x10xf32>
    %4 = stablehlo.add %1, %3 : tensor<64x10xf32>
    %cst_1 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %6 = stablehlo.multiply %5, %arg2 : tensor<64x10xf32>
    %cst_2 = stablehlo.constant dense<1.000000e-03> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %8 = stablehlo.multiply %7, %arg3 : tensor<64x10xf32>
    %9 = stablehlo.multiply %8, %arg3 : tensor<64x10xf32>
    %10 = stablehlo.add %6, %9 : tensor<64x10xf32>
    %11 = stablehlo.broadcast_in_dim %arg5, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %12 = stablehlo.multiply %4, %11 : tensor<64x10xf32>
    %13 = stablehlo.broadcast_in_dim %arg6, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %14 = stablehlo.multiply %10, %13 : tensor<64x10xf32>
    %15 = stablehlo.sqrt %14 : tensor<64x10xf32>
    %cst_3 = stablehlo.constant dense<9.99999993E-9> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %17 = stablehlo.add %15, %16 : tensor<64x10xf32>
    %18 = stablehlo.divide %12, %17 : tensor<64x10xf32>
    %19 = stablehlo.broadcast_in_dim %arg4, dims = [] : (tensor<f32>) -> tensor<64x10xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<64x10xf32>
    %21 = stablehlo.subtract %arg0, %20 : tensor<64x10xf32>
    return %21, %4, %10 : tensor<64x10xf32>, tensor<64x10xf32>, tensor<64x10xf32>
  }
  func.func private @adam_11(%arg0: tensor<10xf32>, %arg1: tensor<10xf32>, %arg2: tensor<10xf32>, %arg3: tensor<10xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<10xf32>, tensor<10xf32>, tensor<10xf32>) {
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
