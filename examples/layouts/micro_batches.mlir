module @micro_batches {
  func.func public @main(%arg0: tensor<256x128xf32>, %arg1: tensor<64x128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128x384xf32>, %arg4: tensor<128x128xf32>, %arg5: tensor<128xf32>, %arg6: tensor<128x512xf32>, %arg7: tensor<512x128xf32>, %arg8: tensor<128xf32>, %arg9: tensor<128x384xf32>, %arg10: tensor<128x128xf32>, %arg11: tensor<128xf32>, %arg12: tensor<128x512xf32>, %arg13: tensor<512x128xf32>, %arg14: tensor<128xf32>, %arg15: tensor<128x256xf32>, %arg16: tensor<256x128xf32>, %arg17: tensor<64x128xf32>, %arg18: tensor<128xf32>, %arg19: tensor<128x384xf32>, %arg20: tensor<128x128xf32>, %arg21: tensor<128xf32>, %arg22: tensor<128x512xf32>, %arg23: tensor<512x128xf32>, %arg24: tensor<128xf32>, %arg25: tensor<128x384xf32>, %arg26: tensor<128x128xf32>, %arg27: tensor<128xf32>, %arg28: tensor<128x512xf32>, %arg29: tensor<512x128xf32>, %arg30: tensor<128xf32>, %arg31: tensor<128x256xf32>, %arg32: tensor<256x128xf32>, %arg33: tensor<64x128xf32>, %arg34: tensor<128xf32>, %arg35: tensor<128x384xf32>, %arg36: tensor<128x128xf32>, %arg37: tensor<128xf32>, %arg38: tensor<128x512xf32>, %arg39: tensor<512x128xf32>, %arg40: tensor<128xf32>, %arg41: tensor<128x384xf32>, %arg42: tensor<128x128xf32>, %arg43: tensor<128xf32>, %arg44: tensor<128x512xf32>, %arg45: tensor<512x128xf32>, %arg46: tensor<128xf32>, %arg47: tensor<128x256xf32>, %arg48: tensor<i32>, %arg49: tensor<f32>, %arg50: tensor<16x65xui8>) -> (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<f32>) {
    %0 = stablehlo.slice %arg50 [0:16, 0:64] : (tensor<16x65xui8>) -> tensor<16x64xui8>
    %1 = stablehlo.slice %arg50 [0:16, 1:65] : (tensor<16x65xui8>) -> tensor<16x64xui8>
    %2 = stablehlo.slice %0 [0:4, 0:64] : (tensor<16x64xui8>) -> tensor<4x64xui8>
    %3 = stablehlo.slice %0 [4:8, 0:64] : (tensor<16x64xui8>) -> tensor<4x64xui8>
    %4 = stablehlo.slice %0 [8:12, 0:64] : (tensor<16x64xui8>) -> tensor<4x64xui8>
    %5 = stablehlo.slice %0 [12:16, 0:64] : (tensor<16x64xui8>) -> tensor<4x64xui8>
    %6:64 = call @logits(%arg0, %arg1, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13, %arg14, %arg15, %2) : (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<4x64xui8>) -> (tensor<4x64x256xf32>, tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>)
    %7:64 = call @logits(%arg0, %arg1, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13, %arg14, %arg15, %3) : (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<4x64xui8>) -> (tensor<4x64x256xf32>, tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>)
    %8:64 = call @logits(%arg0, %arg1, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13, %arg14, %arg15, %4) : (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<4x64xui8>) -> (tensor<4x64x256xf32>, tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>)
    %9:64 = call @logits(%arg0, %arg1, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13, %arg14, %arg15, %5) : (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<4x64xui8>) -> (tensor<4x64x256xf32>, tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>)
    %10 = stablehlo.concatenate %6#0, %7#0, %8#0, %9#0, dim = 0 : (tensor<4x64x256xf32>, tensor<4x64x256xf32>, tensor<4x64x256xf32>, tensor<4x64x256xf32>) -> tensor<16x64x256xf32>
    %11:3 = call @log_softmax(%10) : (tensor<16x64x256xf32>) -> (tensor<16x64x256xf32>, tensor<16x64x256xf32>, tensor<16x64x1xf32>)
    %12 = call @_one_hot(%1) : (tensor<16x64xui8>) -> tensor<16x64x256xf32>
    %13 = stablehlo.multiply %11#0, %12 : tensor<16x64x256xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %14 = stablehlo.reduce(%13 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<16x64x256xf32>, tensor<f32>) -> tensor<16x64xf32>
    %15 = stablehlo.negate %14 : tensor<16x64xf32>
    %16 = call @argmax(%10) : (tensor<16x64x256xf32>) -> tensor<16x64xi32>
    %17 = stablehlo.convert %1 : (tensor<16x64xui8>) -> tensor<16x64xi32>
    %18 = stablehlo.compare EQ, %16, %17, SIGNED : (tensor<16x64xi32>, tensor<16x64xi32>) -> tensor<16x64xi1>
    %19 = stablehlo.convert %18 : (tensor<16x64xi1>) -> tensor<16x64xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %20 = stablehlo.reduce(%15 init: %cst_0) applies stablehlo.add across dimensions = [1] : (tensor<16x64xf32>, tensor<f32>) -> tensor<16xf32>
    %cst_1 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %21 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %22 = stablehlo.divide %20, %21 : tensor<16xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %23 = stablehlo.reduce(%19 init: %cst_2) applies stablehlo.add across dimensions = [1] : (tensor<16x64xf32>, tensor<f32>) -> tensor<16xf32>
    %cst_3 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %24 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %25 = stablehlo.divide %23, %24 : tensor<16xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %26 = stablehlo.reduce(%22 init: %cst_4) applies stablehlo.add across dimensions = [0] : (tensor<16xf32>, tensor<f32>) -> tensor<f32>
    %cst_5 = stablehlo.constant dense<1.600000e+01> : tensor<f32>
    %27 = stablehlo.divide %26, %cst_5 : tensor<f32>
    %cst_6 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_7 = stablehlo.constant dense<1.600000e+01> : tensor<f32>
    %28 = stablehlo.divide %cst_6, %cst_7 : tensor<f32>
    %29 = stablehlo.broadcast_in_dim %28, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %cst_8 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %30 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<16xf32>
    %31 = stablehlo.divide %29, %30 : tensor<16xf32>
    %32 = stablehlo.broadcast_in_dim %31, dims = [0] : (tensor<16xf32>) -> tensor<16x64xf32>
    %33 = stablehlo.negate %32 : tensor<16x64xf32>
    %34 = stablehlo.broadcast_in_dim %33, dims = [0, 1] : (tensor<16x64xf32>) -> tensor<16x64x256xf32>
    %35 = stablehlo.multiply %34, %12 : tensor<16x64x256xf32>
    %36 = call @log_softmax_1(%11#1, %11#2, %35) : (tensor<16x64x256xf32>, tensor<16x64x1xf32>, tensor<16x64x256xf32>) -> tensor<16x64x256xf32>
    %37 = stablehlo.slice %36 [0:4, 0:64, 0:256] : (tensor<16x64x256xf32>) -> tensor<4x64x256xf32>
    %38 = stablehlo.slice %36 [4:8, 0:64, 0:256] : (tensor<16x64x256xf32>) -> tensor<4x64x256xf32>
    %39 = stablehlo.slice %36 [8:12, 0:64, 0:256] : (tensor<16x64x256xf32>) -> tensor<4x64x256xf32>
    %40 = stablehlo.slice %36 [12:16, 0:64, 0:256] : (tensor<16x64x256xf32>) -> tensor<4x64x256xf32>
    %41:16 = call @logits_2(%9#1, %9#2, %9#3, %9#4, %9#5, %9#6, %arg3, %9#7, %9#8, %9#9, %9#10, %9#11, %9#12, %9#13, %9#14, %9#15, %9#16, %arg4, %9#17, %9#18, %9#19, %9#20, %9#21, %9#22, %arg6, %9#23, %9#24, %9#25, %9#26, %9#27, %9#28, %arg7, %9#29, %9#30, %9#31, %9#32, %9#33, %9#34, %arg9, %9#35, %9#36, %9#37, %9#38, %9#39, %9#40, %9#41, %9#42, %9#43, %9#44, %arg10, %9#45, %9#46, %9#47, %9#48, %9#49, %9#50, %arg12, %9#51, %9#52, %9#53, %9#54, %9#55, %9#56, %arg13, %9#57, %9#58, %9#59, %9#60, %9#61, %9#62, %arg15, %9#63, %40) : (tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x256xf32>, tensor<4x64x128xf32>, tensor<4x64x256xf32>) -> (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>)
    %42:16 = call @logits_2(%8#1, %8#2, %8#3, %8#4, %8#5, %8#6, %arg3, %8#7, %8#8, %8#9, %8#10, %8#11, %8#12, %8#13, %8#14, %8#15, %8#16, %arg4, %8#17, %8#18, %8#19, %8#20, %8#21, %8#22, %arg6, %8#23, %8#24, %8#25, %8#26, %8#27, %8#28, %arg7, %8#29, %8#30, %8#31, %8#32, %8#33, %8#34, %arg9, %8#35, %8#36, %8#37, %8#38, %8#39, %8#40, %8#41, %8#42, %8#43, %8#44, %arg10, %8#45, %8#46, %8#47, %8#48, %8#49, %8#50, %arg12, %8#51, %8#52, %8#53, %8#54, %8#55, %8#56, %arg13, %8#57, %8#58, %8#59, %8#60, %8#61, %8#62, %arg15, %8#63, %39) : (tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x256xf32>, tensor<4x64x128xf32>, tensor<4x64x256xf32>) -> (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>)
    %43 = stablehlo.add %41#0, %42#0 : tensor<256x128xf32>
    %44 = stablehlo.add %41#1, %42#1 : tensor<64x128xf32>
    %45 = stablehlo.add %41#2, %42#2 : tensor<128xf32>
    %46 = stablehlo.add %41#3, %42#3 : tensor<128x384xf32>
    %47 = stablehlo.add %41#4, %42#4 : tensor<128x128xf32>
    %48 = stablehlo.add %41#5, %42#5 : tensor<128xf32>
    %49 = stablehlo.add %41#6, %42#6 : tensor<128x512xf32>
    %50 = stablehlo.add %41#7, %42#7 : tensor<512x128xf32>
    %51 = stablehlo.add %41#8, %42#8 : tensor<128xf32>
    %52 = stablehlo.add %41#9, %42#9 : tensor<128x384xf32>
    %53 = stablehlo.add %41#10, %42#10 : tensor<128x128xf32>
    %54 = stablehlo.add %41#11, %42#11 : tensor<128xf32>
    %55 = stablehlo.add %41#12, %42#12 : tensor<128x512xf32>
    %56 = stablehlo.add %41#13, %42#13 : tensor<512x128xf32>
    %57 = stablehlo.add %41#14, %42#14 : tensor<128xf32>
    %58 = stablehlo.add %41#15, %42#15 : tensor<128x256xf32>
    %59:16 = call @logits_2(%7#1, %7#2, %7#3, %7#4, %7#5, %7#6, %arg3, %7#7, %7#8, %7#9, %7#10, %7#11, %7#12, %7#13, %7#14, %7#15, %7#16, %arg4, %7#17, %7#18, %7#19, %7#20, %7#21, %7#22, %arg6, %7#23, %7#24, %7#25, %7#26, %7#27, %7#28, %arg7, %7#29, %7#30, %7#31, %7#32, %7#33, %7#34, %arg9, %7#35, %7#36, %7#37, %7#38, %7#39, %7#40, %7#41, %7#42, %7#43, %7#44, %arg10, %7#45, %7#46, %7#47, %7#48, %7#49, %7#50, %arg12, %7#51, %7#52, %7#53, %7#54, %7#55, %7#56, %arg13, %7#57, %7#58, %7#59, %7#60, %7#61, %7#62, %arg15, %7#63, %38) : (tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x256xf32>, tensor<4x64x128xf32>, tensor<4x64x256xf32>) -> (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>)
    %60 = stablehlo.add %43, %59#0 : tensor<256x128xf32>
    %61 = stablehlo.add %44, %59#1 : tensor<64x128xf32>
    %62 = stablehlo.add %45, %59#2 : tensor<128xf32>
    %63 = stablehlo.add %46, %59#3 : tensor<128x384xf32>
    %64 = stablehlo.add %47, %59#4 : tensor<128x128xf32>
    %65 = stablehlo.add %48, %59#5 : tensor<128xf32>
    %66 = stablehlo.add %49, %59#6 : tensor<128x512xf32>
    %67 = stablehlo.add %50, %59#7 : tensor<512x128xf32>
    %68 = stablehlo.add %51, %59#8 : tensor<128xf32>
    %69 = stablehlo.add %52, %59#9 : tensor<128x384xf32>
    %70 = stablehlo.add %53, %59#10 : tensor<128x128xf32>
    %71 = stablehlo.add %54, %59#11 : tensor<128xf32>
    %72 = stablehlo.add %55, %59#12 : tensor<128x512xf32>
    %73 = stablehlo.add %56, %59#13 : tensor<512x128xf32>
    %74 = stablehlo.add %57, %59#14 : tensor<128xf32>
    %75 = stablehlo.add %58, %59#15 : tensor<128x256xf32>
    %76:16 = call @logits_2(%6#1, %6#2, %6#3, %6#4, %6#5, %6#6, %arg3, %6#7, %6#8, %6#9, %6#10, %6#11, %6#12, %6#13, %6#14, %6#15, %6#16, %arg4, %6#17, %6#18, %6#19, %6#20, %6#21, %6#22, %arg6, %6#23, %6#24, %6#25, %6#26, %6#27, %6#28, %arg7, %6#29, %6#30, %6#31, %6#32, %6#33, %6#34, %arg9, %6#35, %6#36, %6#37, %6#38, %6#39, %6#40, %6#41, %6#42, %6#43, %6#44, %arg10, %6#45, %6#46, %6#47, %6#48, %6#49, %6#50, %arg12, %6#51, %6#52, %6#53, %6#54, %6#55, %6#56, %arg13, %6#57, %6#58, %6#59, %6#60, %6#61, %6#62, %arg15, %6#63, %37) : (tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x256xf32>, tensor<4x64x128xf32>, tensor<4x64x256xf32>) -> (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>)
    %77 = stablehlo.add %60, %76#0 : tensor<256x128xf32>
    %78 = stablehlo.add %61, %76#1 : tensor<64x128xf32>
    %79 = stablehlo.add %62, %76#2 : tensor<128xf32>
    %80 = stablehlo.add %63, %76#3 : tensor<128x384xf32>
    %81 = stablehlo.add %64, %76#4 : tensor<128x128xf32>
    %82 = stablehlo.add %65, %76#5 : tensor<128xf32>
    %83 = stablehlo.add %66, %76#6 : tensor<128x512xf32>
    %84 = stablehlo.add %67, %76#7 : tensor<512x128xf32>
    %85 = stablehlo.add %68, %76#8 : tensor<128xf32>
    %86 = stablehlo.add %69, %76#9 : tensor<128x384xf32>
    %87 = stablehlo.add %70, %76#10 : tensor<128x128xf32>
    %88 = stablehlo.add %71, %76#11 : tensor<128xf32>
    %89 = stablehlo.add %72, %76#12 : tensor<128x512xf32>
    %90 = stablehlo.add %73, %76#13 : tensor<512x128xf32>
    %91 = stablehlo.add %74, %76#14 : tensor<128xf32>
    %92 = stablehlo.add %75, %76#15 : tensor<128x256xf32>
    %93 = stablehlo.convert %arg48 : (tensor<i32>) -> tensor<f32>
    %cst_9 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %94 = stablehlo.add %93, %cst_9 : tensor<f32>
    %cst_10 = stablehlo.constant dense<0.899999976> : tensor<f32>
    %95 = stablehlo.power %cst_10, %94 : tensor<f32>
    %cst_11 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %96 = stablehlo.subtract %cst_11, %95 : tensor<f32>
    %cst_12 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %97 = stablehlo.divide %cst_12, %96 : tensor<f32>
    %cst_13 = stablehlo.constant dense<9.990000e-01> : tensor<f32>
    %98 = stablehlo.power %cst_13, %94 : tensor<f32>
    %cst_14 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %99 = stablehlo.subtract %cst_14, %98 : tensor<f32>
    %cst_15 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %100 = stablehlo.divide %cst_15, %99 : tensor<f32>
    %cst_16 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %101 = "stablehlo.all_reduce"(%cst_16) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<f32>) -> tensor<f32>
    %cst_17 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %102 = stablehlo.divide %cst_17, %101 : tensor<f32>
    %103 = "stablehlo.all_reduce"(%77) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<256x128xf32>) -> tensor<256x128xf32>
    %104 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %105 = stablehlo.multiply %103, %104 : tensor<256x128xf32>
    %106 = "stablehlo.all_reduce"(%78) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<64x128xf32>) -> tensor<64x128xf32>
    %107 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<64x128xf32>
    %108 = stablehlo.multiply %106, %107 : tensor<64x128xf32>
    %109 = "stablehlo.all_reduce"(%79) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %110 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %111 = stablehlo.multiply %109, %110 : tensor<128xf32>
    %112 = "stablehlo.all_reduce"(%80) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128x384xf32>) -> tensor<128x384xf32>
    %113 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %114 = stablehlo.multiply %112, %113 : tensor<128x384xf32>
    %115 = "stablehlo.all_reduce"(%81) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128x128xf32>) -> tensor<128x128xf32>
    %116 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %117 = stablehlo.multiply %115, %116 : tensor<128x128xf32>
    %118 = "stablehlo.all_reduce"(%82) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %119 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %120 = stablehlo.multiply %118, %119 : tensor<128xf32>
    %121 = "stablehlo.all_reduce"(%83) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128x512xf32>) -> tensor<128x512xf32>
    %122 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %123 = stablehlo.multiply %121, %122 : tensor<128x512xf32>
    %124 = "stablehlo.all_reduce"(%84) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<512x128xf32>) -> tensor<512x128xf32>
    %125 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %126 = stablehlo.multiply %124, %125 : tensor<512x128xf32>
    %127 = "stablehlo.all_reduce"(%85) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %128 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %129 = stablehlo.multiply %127, %128 : tensor<128xf32>
    %130 = "stablehlo.all_reduce"(%86) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128x384xf32>) -> tensor<128x384xf32>
    %131 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128x384xf32>
    %132 = stablehlo.multiply %130, %131 : tensor<128x384xf32>
    %133 = "stablehlo.all_reduce"(%87) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128x128xf32>) -> tensor<128x128xf32>
    %134 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128x128xf32>
    %135 = stablehlo.multiply %133, %134 : tensor<128x128xf32>
    %136 = "stablehlo.all_reduce"(%88) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %137 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %138 = stablehlo.multiply %136, %137 : tensor<128xf32>
    %139 = "stablehlo.all_reduce"(%89) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128x512xf32>) -> tensor<128x512xf32>
    %140 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128x512xf32>
    %141 = stablehlo.multiply %139, %140 : tensor<128x512xf32>
    %142 = "stablehlo.all_reduce"(%90) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<512x128xf32>) -> tensor<512x128xf32>
    %143 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<512x128xf32>
    %144 = stablehlo.multiply %142, %143 : tensor<512x128xf32>
    %145 = "stablehlo.all_reduce"(%91) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128xf32>) -> tensor<128xf32>
    %146 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %147 = stablehlo.multiply %145, %146 : tensor<128xf32>
    %148 = "stablehlo.all_reduce"(%92) <{replica_groups = dense<> : tensor<0x0xi64>}> ({
    ^bb0(%arg51: tensor<f32>, %arg52: tensor<f32>):
      %167 = stablehlo.add %arg51, %arg52 : tensor<f32>
      stablehlo.return %167 : tensor<f32>
    }) : (tensor<128x256xf32>) -> tensor<128x256xf32>
    %149 = stablehlo.broadcast_in_dim %102, dims = [] : (tensor<f32>) -> tensor<128x256xf32>
    %150 = stablehlo.multiply %148, %149 : tensor<128x256xf32>
    %151:3 = call @adam(%arg0, %arg16, %arg32, %105, %arg49, %97, %100) : (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<256x128xf32>, tensor<256x128xf32>, tensor<256x128xf32>)
    %152:3 = call @adam_7(%arg1, %arg17, %arg33, %108, %arg49, %97, %100) : (tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>)
    %153:3 = call @adam_8(%arg2, %arg18, %arg34, %111, %arg49, %97, %100) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %154:3 = call @adam_9(%arg3, %arg19, %arg35, %114, %arg49, %97, %100) : (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>)
    %155:3 = call @adam_10(%arg4, %arg20, %arg36, %117, %arg49, %97, %100) : (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>)
    %156:3 = call @adam_8(%arg5, %arg21, %arg37, %120, %arg49, %97, %100) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %157:3 = call @adam_11(%arg6, %arg22, %arg38, %123, %arg49, %97, %100) : (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>)
    %158:3 = call @adam_12(%arg7, %arg23, %arg39, %126, %arg49, %97, %100) : (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>)
    %159:3 = call @adam_8(%arg8, %arg24, %arg40, %129, %arg49, %97, %100) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %160:3 = call @adam_9(%arg9, %arg25, %arg41, %132, %arg49, %97, %100) : (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>)
    %161:3 = call @adam_10(%arg10, %arg26, %arg42, %135, %arg49, %97, %100) : (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>)
    %162:3 = call @adam_8(%arg11, %arg27, %arg43, %138, %arg49, %97, %100) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %163:3 = call @adam_11(%arg12, %arg28, %arg44, %141, %arg49, %97, %100) : (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>)
    %164:3 = call @adam_12(%arg13, %arg29, %arg45, %144, %arg49, %97, %100) : (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>)
    %165:3 = call @adam_8(%arg14, %arg30, %arg46, %147, %arg49, %97, %100) : (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<128xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>)
    %166:3 = call @adam_13(%arg15, %arg31, %arg47, %150, %arg49, %97, %100) : (tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>)
    return %151#0, %152#0, %153#0, %154#0, %155#0, %156#0, %157#0, %158#0, %159#0, %160#0, %161#0, %162#0, %163#0, %164#0, %165#0, %166#0, %151#1, %152#1, %153#1, %154#1, %155#1, %156#1, %157#1, %158#1, %159#1, %160#1, %161#1, %162#1, %163#1, %164#1, %165#1, %166#1, %151#2, %152#2, %153#2, %154#2, %155#2, %156#2, %157#2, %158#2, %159#2, %160#2, %161#2, %162#2, %163#2, %164#2, %165#2, %166#2, %27 : tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>, tensor<f32>
  }
  func.func private @logits(%arg0: tensor<256x128xf32>, %arg1: tensor<64x128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128x384xf32>, %arg4: tensor<128x128xf32>, %arg5: tensor<128xf32>, %arg6: tensor<128x512xf32>, %arg7: tensor<512x128xf32>, %arg8: tensor<128xf32>, %arg9: tensor<128x384xf32>, %arg10: tensor<128x128xf32>, %arg11: tensor<128xf32>, %arg12: tensor<128x512xf32>, %arg13: tensor<512x128xf32>, %arg14: tensor<128xf32>, %arg15: tensor<128x256xf32>, %arg16: tensor<4x64xui8>) -> (tensor<4x64x256xf32>, tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>) {
    %0 = stablehlo.convert %arg16 : (tensor<4x64xui8>) -> tensor<4x64xi32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<4x64xi32>) -> tensor<4x64x1xi32>
    %2 = "stablehlo.gather"(%arg0, %1) <{dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 128>}> : (tensor<256x128xf32>, tensor<4x64x1xi32>) -> tensor<4x64x128xf32>
    %3 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2] : (tensor<64x128xf32>) -> tensor<1x64x128xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<1x64x128xf32>) -> tensor<4x64x128xf32>
    %5 = stablehlo.add %2, %4 : tensor<4x64x128xf32>
    %6:29 = call @block(%5, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7) : (tensor<4x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>)
    %7:29 = call @block(%6#0, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13) : (tensor<4x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>)
    %8:6 = call @normalise_0(%7#0, %arg14) : (tensor<4x64x128xf32>, tensor<128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>)
    %9 = stablehlo.dot_general %8#0, %arg15, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<128x256xf32>) -> tensor<4x64x256xf32>
    return %9, %1, %6#1, %6#2, %6#3, %6#4, %6#5, %6#6, %6#7, %6#8, %6#9, %6#10, %6#11, %6#12, %6#13, %6#14, %6#15, %6#16, %6#17, %6#18, %6#19, %6#20, %6#21, %6#22, %6#23, %6#24, %6#25, %6#26, %6#27, %6#28, %7#1, %7#2, %7#3, %7#4, %7#5, %7#6, %7#7, %7#8, %7#9, %7#10, %7#11, %7#12, %7#13, %7#14, %7#15, %7#16, %7#17, %7#18, %7#19, %7#20, %7#21, %7#22, %7#23, %7#24, %7#25, %7#26, %7#27, %7#28, %8#1, %8#2, %8#3, %8#4, %8#5, %8#0 : tensor<4x64x256xf32>, tensor<4x64x1xi32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>
  }
  func.func private @block(%arg0: tensor<4x64x128xf32>, %arg1: tensor<128xf32>, %arg2: tensor<128x384xf32>, %arg3: tensor<128x128xf32>, %arg4: tensor<128xf32>, %arg5: tensor<128x512xf32>, %arg6: tensor<512x128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>) {
    %0:6 = call @normalise(%arg0, %arg1) : (tensor<4x64x128xf32>, tensor<128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>)
    %1 = stablehlo.dot_general %0#0, %arg2, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<128x384xf32>) -> tensor<4x64x384xf32>
    %2 = stablehlo.slice %1 [0:4, 0:64, 0:128] : (tensor<4x64x384xf32>) -> tensor<4x64x128xf32>
    %3 = stablehlo.slice %1 [0:4, 0:64, 128:256] : (tensor<4x64x384xf32>) -> tensor<4x64x128xf32>
    %4 = stablehlo.slice %1 [0:4, 0:64, 256:384] : (tensor<4x64x384xf32>) -> tensor<4x64x128xf32>
    %5 = stablehlo.reshape %2 : (tensor<4x64x128xf32>) -> tensor<4x64x4x32xf32>
    %6 = stablehlo.reshape %3 : (tensor<4x64x128xf32>) -> tensor<4x64x4x32xf32>
    %7 = stablehlo.reshape %4 : (tensor<4x64x128xf32>) -> tensor<4x64x4x32xf32>
    %8 = stablehlo.dot_general %5, %6, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>) -> tensor<4x4x64x64xf32>
    %cst = stablehlo.constant dense<0.176776692> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<4x4x64x64xf32>
    %10 = stablehlo.multiply %8, %9 : tensor<4x4x64x64xf32>
    %11 = stablehlo.iota dim = 0 : tensor<64x64xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %12 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<64x64xi32>
    %13 = stablehlo.add %11, %12 : tensor<64x64xi32>
    %14 = stablehlo.iota dim = 1 : tensor<64x64xi32>
    %15 = stablehlo.compare GE, %13, %14, SIGNED : (tensor<64x64xi32>, tensor<64x64xi32>) -> tensor<64x64xi1>
    %cst_0 = stablehlo.constant dense<-1.000000e+30> : tensor<f32>
    %16:3 = call @_where(%15, %10, %cst_0) : (tensor<64x64xi1>, tensor<4x4x64x64xf32>, tensor<f32>) -> (tensor<4x4x64x64xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>)
    %cst_1 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %17 = stablehlo.reduce(%16#0 init: %cst_1) applies stablehlo.maximum across dimensions = [3] : (tensor<4x4x64x64xf32>, tensor<f32>) -> tensor<4x4x64xf32>
    %cst_2 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<4x4x64xf32>
    %19 = stablehlo.maximum %18, %17 : tensor<4x4x64xf32>
    %20 = stablehlo.broadcast_in_dim %19, dims = [0, 1, 2] : (tensor<4x4x64xf32>) -> tensor<4x4x64x1xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [0, 1, 2, 3] : (tensor<4x4x64x1xf32>) -> tensor<4x4x64x64xf32>
    %22 = stablehlo.subtract %16#0, %21 : tensor<4x4x64x64xf32>
    %23 = stablehlo.exponential %22 : tensor<4x4x64x64xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %24 = stablehlo.reduce(%23 init: %cst_3) applies stablehlo.add across dimensions = [3] : (tensor<4x4x64x64xf32>, tensor<f32>) -> tensor<4x4x64xf32>
    %25 = stablehlo.broadcast_in_dim %24, dims = [0, 1, 2] : (tensor<4x4x64xf32>) -> tensor<4x4x64x1xf32>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1, 2, 3] : (tensor<4x4x64x1xf32>) -> tensor<4x4x64x64xf32>
    %27 = stablehlo.divide %23, %26 : tensor<4x4x64x64xf32>
    %28 = stablehlo.multiply %25, %25 : tensor<4x4x64x1xf32>
    %cst_4 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %29 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<4x4x64x1xf32>
    %30 = stablehlo.divide %29, %28 : tensor<4x4x64x1xf32>
    %31 = stablehlo.dot_general %7, %27, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<4x64x4x32xf32>, tensor<4x4x64x64xf32>) -> tensor<4x4x32x64xf32>
    %32 = stablehlo.transpose %31, dims = [0, 3, 1, 2] : (tensor<4x4x32x64xf32>) -> tensor<4x64x4x32xf32>
    %33 = stablehlo.reshape %32 : (tensor<4x64x4x32xf32>) -> tensor<4x64x128xf32>
    %34 = stablehlo.dot_general %33, %arg3, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<128x128xf32>) -> tensor<4x64x128xf32>
    %35 = stablehlo.add %arg0, %34 : tensor<4x64x128xf32>
    %36:6 = call @normalise(%35, %arg4) : (tensor<4x64x128xf32>, tensor<128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>)
    %37 = stablehlo.dot_general %36#0, %arg5, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<128x512xf32>) -> tensor<4x64x512xf32>
    %38 = stablehlo.multiply %37, %37 : tensor<4x64x512xf32>
    %39 = stablehlo.multiply %38, %37 : tensor<4x64x512xf32>
    %40 = stablehlo.multiply %37, %37 : tensor<4x64x512xf32>
    %cst_5 = stablehlo.constant dense<3.000000e+00> : tensor<f32>
    %41 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %42 = stablehlo.multiply %41, %40 : tensor<4x64x512xf32>
    %cst_6 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %43 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %44 = stablehlo.multiply %43, %39 : tensor<4x64x512xf32>
    %45 = stablehlo.add %37, %44 : tensor<4x64x512xf32>
    %cst_7 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %46 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %47 = stablehlo.multiply %46, %45 : tensor<4x64x512xf32>
    %48 = stablehlo.tanh %47 : tensor<4x64x512xf32>
    %cst_8 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %49 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %50 = stablehlo.subtract %49, %48 : tensor<4x64x512xf32>
    %cst_9 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %51 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %52 = stablehlo.add %51, %48 : tensor<4x64x512xf32>
    %cst_10 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %53 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %54 = stablehlo.multiply %53, %52 : tensor<4x64x512xf32>
    %55 = stablehlo.multiply %37, %54 : tensor<4x64x512xf32>
    %56 = stablehlo.dot_general %55, %arg6, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x64x512xf32>, tensor<512x128xf32>) -> tensor<4x64x128xf32>
    %57 = stablehlo.add %35, %56 : tensor<4x64x128xf32>
    return %57, %0#1, %0#2, %0#3, %0#4, %0#5, %0#0, %6, %5, %16#1, %16#2, %23, %25, %30, %27, %7, %33, %36#1, %36#2, %36#3, %36#4, %36#5, %36#0, %42, %48, %50, %54, %37, %55 : tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>
  }
  func.func private @normalise(%arg0: tensor<4x64x128xf32>, %arg1: tensor<128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>) {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %cst_0 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %3 = stablehlo.divide %1, %2 : tensor<4x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x128xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<4x64x128xf32>
    %6 = stablehlo.multiply %5, %5 : tensor<4x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %10 = stablehlo.divide %8, %9 : tensor<4x64x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %12 = stablehlo.add %10, %11 : tensor<4x64x1xf32>
    %13 = stablehlo.rsqrt %12 : tensor<4x64x1xf32>
    %14 = stablehlo.divide %13, %12 : tensor<4x64x1xf32>
    %cst_4 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %15 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %16 = stablehlo.multiply %15, %14 : tensor<4x64x1xf32>
    %17 = stablehlo.broadcast_in_dim %13, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x128xf32>
    %18 = stablehlo.multiply %5, %17 : tensor<4x64x128xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %20 = stablehlo.add %19, %arg1 : tensor<128xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [2] : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<4x64x128xf32>
    %23 = stablehlo.multiply %18, %22 : tensor<4x64x128xf32>
    return %23, %5, %16, %13, %21, %18 : tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>
  }
  func.func private @_where(%arg0: tensor<64x64xi1>, %arg1: tensor<4x4x64x64xf32>, %arg2: tensor<f32>) -> (tensor<4x4x64x64xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>) {
    %0 = stablehlo.convert %arg2 : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [2, 3] : (tensor<64x64xi1>) -> tensor<4x4x64x64xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<4x4x64x64xf32>
    %3 = stablehlo.select %1, %arg1, %2 : tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<4x4x64x64xf32>
    return %3, %1, %4 : tensor<4x4x64x64xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>
  }
  func.func private @normalise_0(%arg0: tensor<4x64x128xf32>, %arg1: tensor<128xf32>) -> (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>) {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %cst_0 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %3 = stablehlo.divide %1, %2 : tensor<4x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x128xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<4x64x128xf32>
    %6 = stablehlo.multiply %5, %5 : tensor<4x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %10 = stablehlo.divide %8, %9 : tensor<4x64x1xf32>
    %cst_3 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %12 = stablehlo.add %10, %11 : tensor<4x64x1xf32>
    %13 = stablehlo.rsqrt %12 : tensor<4x64x1xf32>
    %14 = stablehlo.divide %13, %12 : tensor<4x64x1xf32>
    %cst_4 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %15 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %16 = stablehlo.multiply %15, %14 : tensor<4x64x1xf32>
    %17 = stablehlo.broadcast_in_dim %13, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x128xf32>
    %18 = stablehlo.multiply %5, %17 : tensor<4x64x128xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<128xf32>
    %20 = stablehlo.add %19, %arg1 : tensor<128xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [2] : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<4x64x128xf32>
    %23 = stablehlo.multiply %18, %22 : tensor<4x64x128xf32>
    return %23, %5, %16, %13, %21, %18 : tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>
  }
  func.func private @log_softmax(%arg0: tensor<16x64x256xf32>) -> (tensor<16x64x256xf32>, tensor<16x64x256xf32>, tensor<16x64x1xf32>) {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [2] : (tensor<16x64x256xf32>, tensor<f32>) -> tensor<16x64xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<16x64xf32>
    %2 = stablehlo.maximum %1, %0 : tensor<16x64xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<16x64xf32>) -> tensor<16x64x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<16x64x1xf32>) -> tensor<16x64x256xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<16x64x256xf32>
    %6 = stablehlo.exponential %5 : tensor<16x64x256xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<16x64x256xf32>, tensor<f32>) -> tensor<16x64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<16x64xf32>) -> tensor<16x64x1xf32>
    %9 = stablehlo.log %8 : tensor<16x64x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1, 2] : (tensor<16x64x1xf32>) -> tensor<16x64x256xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<16x64x256xf32>
    return %11, %6, %8 : tensor<16x64x256xf32>, tensor<16x64x256xf32>, tensor<16x64x1xf32>
  }
  func.func private @_one_hot(%arg0: tensor<16x64xui8>) -> tensor<16x64x256xf32> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [0, 1] : (tensor<16x64xui8>) -> tensor<16x64x1xui8>
    %1 = stablehlo.iota dim = 2 : tensor<1x1x256xui8>
    %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1, 2] : (tensor<16x64x1xui8>) -> tensor<16x64x256xui8>
    %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1, 2] : (tensor<1x1x256xui8>) -> tensor<16x64x256xui8>
    %4 = stablehlo.compare EQ, %2, %3, UNSIGNED : (tensor<16x64x256xui8>, tensor<16x64x256xui8>) -> tensor<16x64x256xi1>
    %5 = stablehlo.convert %4 : (tensor<16x64x256xi1>) -> tensor<16x64x256xf32>
    return %5 : tensor<16x64x256xf32>
  }
  func.func private @argmax(%arg0: tensor<16x64x256xf32>) -> tensor<16x64xi32> {
    %0 = stablehlo.iota dim = 2 : tensor<16x64x256xi32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [2] : (tensor<16x64x256xf32>, tensor<16x64x256xi32>, tensor<f32>, tensor<i32>) -> (tensor<16x64xf32>, tensor<16x64xi32>)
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
    return %1#1 : tensor<16x64xi32>
  }
  func.func private @log_softmax_1(%arg0: tensor<16x64x256xf32>, %arg1: tensor<16x64x1xf32>, %arg2: tensor<16x64x256xf32>) -> tensor<16x64x256xf32> {
    %0 = stablehlo.negate %arg2 : tensor<16x64x256xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<16x64x256xf32>, tensor<f32>) -> tensor<16x64xf32>
    %2 = stablehlo.reshape %1 : (tensor<16x64xf32>) -> tensor<16x64x1xf32>
    %3 = stablehlo.divide %2, %arg1 : tensor<16x64x1xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst_0) applies stablehlo.add across dimensions = [2] : (tensor<16x64x1xf32>, tensor<f32>) -> tensor<16x64xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1] : (tensor<16x64xf32>) -> tensor<16x64x256xf32>
    %6 = stablehlo.multiply %5, %arg0 : tensor<16x64x256xf32>
    %7 = stablehlo.add %arg2, %6 : tensor<16x64x256xf32>
    return %7 : tensor<16x64x256xf32>
  }
  func.func private @logits_2(%arg0: tensor<4x64x1xi32>, %arg1: tensor<4x64x128xf32>, %arg2: tensor<4x64x1xf32>, %arg3: tensor<4x64x1xf32>, %arg4: tensor<1x1x128xf32>, %arg5: tensor<4x64x128xf32>, %arg6: tensor<128x384xf32>, %arg7: tensor<4x64x128xf32>, %arg8: tensor<4x64x4x32xf32>, %arg9: tensor<4x64x4x32xf32>, %arg10: tensor<4x4x64x64xi1>, %arg11: tensor<4x4x64x64xf32>, %arg12: tensor<4x4x64x64xf32>, %arg13: tensor<4x4x64x1xf32>, %arg14: tensor<4x4x64x1xf32>, %arg15: tensor<4x4x64x64xf32>, %arg16: tensor<4x64x4x32xf32>, %arg17: tensor<128x128xf32>, %arg18: tensor<4x64x128xf32>, %arg19: tensor<4x64x128xf32>, %arg20: tensor<4x64x1xf32>, %arg21: tensor<4x64x1xf32>, %arg22: tensor<1x1x128xf32>, %arg23: tensor<4x64x128xf32>, %arg24: tensor<128x512xf32>, %arg25: tensor<4x64x128xf32>, %arg26: tensor<4x64x512xf32>, %arg27: tensor<4x64x512xf32>, %arg28: tensor<4x64x512xf32>, %arg29: tensor<4x64x512xf32>, %arg30: tensor<4x64x512xf32>, %arg31: tensor<512x128xf32>, %arg32: tensor<4x64x512xf32>, %arg33: tensor<4x64x128xf32>, %arg34: tensor<4x64x1xf32>, %arg35: tensor<4x64x1xf32>, %arg36: tensor<1x1x128xf32>, %arg37: tensor<4x64x128xf32>, %arg38: tensor<128x384xf32>, %arg39: tensor<4x64x128xf32>, %arg40: tensor<4x64x4x32xf32>, %arg41: tensor<4x64x4x32xf32>, %arg42: tensor<4x4x64x64xi1>, %arg43: tensor<4x4x64x64xf32>, %arg44: tensor<4x4x64x64xf32>, %arg45: tensor<4x4x64x1xf32>, %arg46: tensor<4x4x64x1xf32>, %arg47: tensor<4x4x64x64xf32>, %arg48: tensor<4x64x4x32xf32>, %arg49: tensor<128x128xf32>, %arg50: tensor<4x64x128xf32>, %arg51: tensor<4x64x128xf32>, %arg52: tensor<4x64x1xf32>, %arg53: tensor<4x64x1xf32>, %arg54: tensor<1x1x128xf32>, %arg55: tensor<4x64x128xf32>, %arg56: tensor<128x512xf32>, %arg57: tensor<4x64x128xf32>, %arg58: tensor<4x64x512xf32>, %arg59: tensor<4x64x512xf32>, %arg60: tensor<4x64x512xf32>, %arg61: tensor<4x64x512xf32>, %arg62: tensor<4x64x512xf32>, %arg63: tensor<512x128xf32>, %arg64: tensor<4x64x512xf32>, %arg65: tensor<4x64x128xf32>, %arg66: tensor<4x64x1xf32>, %arg67: tensor<4x64x1xf32>, %arg68: tensor<1x1x128xf32>, %arg69: tensor<4x64x128xf32>, %arg70: tensor<128x256xf32>, %arg71: tensor<4x64x128xf32>, %arg72: tensor<4x64x256xf32>) -> (tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>) {
    %0 = stablehlo.dot_general %arg72, %arg71, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x256xf32>, tensor<4x64x128xf32>) -> tensor<256x128xf32>
    %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<256x128xf32>) -> tensor<128x256xf32>
    %2 = stablehlo.dot_general %arg72, %arg70, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x256xf32>, tensor<128x256xf32>) -> tensor<4x64x128xf32>
    %3:2 = call @normalise_3(%arg65, %arg66, %arg67, %arg68, %arg69, %2) : (tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>)
    %4:7 = call @block_4(%arg33, %arg34, %arg35, %arg36, %arg37, %arg38, %arg39, %arg40, %arg41, %arg42, %arg43, %arg44, %arg45, %arg46, %arg47, %arg48, %arg49, %arg50, %arg51, %arg52, %arg53, %arg54, %arg55, %arg56, %arg57, %arg58, %arg59, %arg60, %arg61, %arg62, %arg63, %arg64, %3#0) : (tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>)
    %5:7 = call @block_4(%arg1, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13, %arg14, %arg15, %arg16, %arg17, %arg18, %arg19, %arg20, %arg21, %arg22, %arg23, %arg24, %arg25, %arg26, %arg27, %arg28, %arg29, %arg30, %arg31, %arg32, %4#0) : (tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x384xf32>, tensor<4x64x128xf32>, tensor<4x64x4x32xf32>, tensor<4x64x4x32xf32>, tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x1xf32>, tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>, tensor<128x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<128x512xf32>, tensor<4x64x128xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<4x64x512xf32>, tensor<512x128xf32>, tensor<4x64x512xf32>, tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>)
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %6 = stablehlo.reduce(%5#0 init: %cst) applies stablehlo.add across dimensions = [0] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<64x128xf32>
    %7 = stablehlo.reshape %6 : (tensor<64x128xf32>) -> tensor<1x64x128xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.reduce(%7 init: %cst_0) applies stablehlo.add across dimensions = [0] : (tensor<1x64x128xf32>, tensor<f32>) -> tensor<64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<256x128xf32>
    %10 = "stablehlo.scatter"(%9, %arg0, %5#0) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg73: tensor<f32>, %arg74: tensor<f32>):
      %11 = stablehlo.add %arg73, %arg74 : tensor<f32>
      stablehlo.return %11 : tensor<f32>
    }) : (tensor<256x128xf32>, tensor<4x64x1xi32>, tensor<4x64x128xf32>) -> tensor<256x128xf32>
    return %10, %8, %5#1, %5#2, %5#3, %5#4, %5#5, %5#6, %4#1, %4#2, %4#3, %4#4, %4#5, %4#6, %3#1, %1 : tensor<256x128xf32>, tensor<64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>, tensor<128xf32>, tensor<128x256xf32>
  }
  func.func private @normalise_3(%arg0: tensor<4x64x128xf32>, %arg1: tensor<4x64x1xf32>, %arg2: tensor<4x64x1xf32>, %arg3: tensor<1x1x128xf32>, %arg4: tensor<4x64x128xf32>, %arg5: tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>) {
    %0 = stablehlo.multiply %arg4, %arg5 : tensor<4x64x128xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0, 1] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<128xf32>
    %2 = stablehlo.reshape %1 : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %3 = stablehlo.broadcast_in_dim %arg3, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<4x64x128xf32>
    %4 = stablehlo.multiply %arg5, %3 : tensor<4x64x128xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %5 = stablehlo.reduce(%2 init: %cst_0) applies stablehlo.add across dimensions = [0, 1] : (tensor<1x1x128xf32>, tensor<f32>) -> tensor<128xf32>
    %6 = stablehlo.multiply %arg0, %4 : tensor<4x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %8 = stablehlo.reshape %7 : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %9 = stablehlo.broadcast_in_dim %arg2, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x128xf32>
    %10 = stablehlo.multiply %4, %9 : tensor<4x64x128xf32>
    %11 = stablehlo.multiply %8, %arg1 : tensor<4x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %13 = stablehlo.divide %11, %12 : tensor<4x64x1xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %14 = stablehlo.reduce(%13 init: %cst_3) applies stablehlo.add across dimensions = [2] : (tensor<4x64x1xf32>, tensor<f32>) -> tensor<4x64xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x128xf32>
    %16 = stablehlo.multiply %arg0, %15 : tensor<4x64x128xf32>
    %17 = stablehlo.add %10, %16 : tensor<4x64x128xf32>
    %18 = stablehlo.multiply %15, %arg0 : tensor<4x64x128xf32>
    %19 = stablehlo.add %17, %18 : tensor<4x64x128xf32>
    %20 = stablehlo.negate %19 : tensor<4x64x128xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%20 init: %cst_4) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %22 = stablehlo.reshape %21 : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %cst_5 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %23 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %24 = stablehlo.divide %22, %23 : tensor<4x64x1xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %25 = stablehlo.reduce(%24 init: %cst_6) applies stablehlo.add across dimensions = [2] : (tensor<4x64x1xf32>, tensor<f32>) -> tensor<4x64xf32>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x128xf32>
    %27 = stablehlo.add %19, %26 : tensor<4x64x128xf32>
    return %27, %5 : tensor<4x64x128xf32>, tensor<128xf32>
  }
  func.func private @block_4(%arg0: tensor<4x64x128xf32>, %arg1: tensor<4x64x1xf32>, %arg2: tensor<4x64x1xf32>, %arg3: tensor<1x1x128xf32>, %arg4: tensor<4x64x128xf32>, %arg5: tensor<128x384xf32>, %arg6: tensor<4x64x128xf32>, %arg7: tensor<4x64x4x32xf32>, %arg8: tensor<4x64x4x32xf32>, %arg9: tensor<4x4x64x64xi1>, %arg10: tensor<4x4x64x64xf32>, %arg11: tensor<4x4x64x64xf32>, %arg12: tensor<4x4x64x1xf32>, %arg13: tensor<4x4x64x1xf32>, %arg14: tensor<4x4x64x64xf32>, %arg15: tensor<4x64x4x32xf32>, %arg16: tensor<128x128xf32>, %arg17: tensor<4x64x128xf32>, %arg18: tensor<4x64x128xf32>, %arg19: tensor<4x64x1xf32>, %arg20: tensor<4x64x1xf32>, %arg21: tensor<1x1x128xf32>, %arg22: tensor<4x64x128xf32>, %arg23: tensor<128x512xf32>, %arg24: tensor<4x64x128xf32>, %arg25: tensor<4x64x512xf32>, %arg26: tensor<4x64x512xf32>, %arg27: tensor<4x64x512xf32>, %arg28: tensor<4x64x512xf32>, %arg29: tensor<4x64x512xf32>, %arg30: tensor<512x128xf32>, %arg31: tensor<4x64x512xf32>, %arg32: tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>) {
    %0 = stablehlo.dot_general %arg32, %arg31, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<4x64x512xf32>) -> tensor<128x512xf32>
    %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<128x512xf32>) -> tensor<512x128xf32>
    %2 = stablehlo.dot_general %arg32, %arg30, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<512x128xf32>) -> tensor<4x64x512xf32>
    %3 = stablehlo.multiply %arg29, %2 : tensor<4x64x512xf32>
    %4 = stablehlo.multiply %2, %arg28 : tensor<4x64x512xf32>
    %cst = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %6 = stablehlo.multiply %5, %3 : tensor<4x64x512xf32>
    %7 = stablehlo.multiply %6, %arg27 : tensor<4x64x512xf32>
    %8 = stablehlo.multiply %7, %arg26 : tensor<4x64x512xf32>
    %9 = stablehlo.add %7, %8 : tensor<4x64x512xf32>
    %cst_0 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %11 = stablehlo.multiply %10, %9 : tensor<4x64x512xf32>
    %12 = stablehlo.add %4, %11 : tensor<4x64x512xf32>
    %cst_1 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<4x64x512xf32>
    %14 = stablehlo.multiply %13, %11 : tensor<4x64x512xf32>
    %15 = stablehlo.multiply %14, %arg25 : tensor<4x64x512xf32>
    %16 = stablehlo.add %12, %15 : tensor<4x64x512xf32>
    %17 = stablehlo.dot_general %16, %arg24, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x512xf32>, tensor<4x64x128xf32>) -> tensor<512x128xf32>
    %18 = stablehlo.transpose %17, dims = [1, 0] : (tensor<512x128xf32>) -> tensor<128x512xf32>
    %19 = stablehlo.dot_general %16, %arg23, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x512xf32>, tensor<128x512xf32>) -> tensor<4x64x128xf32>
    %20:2 = call @normalise_5(%arg18, %arg19, %arg20, %arg21, %arg22, %19) : (tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>)
    %21 = stablehlo.add %arg32, %20#0 : tensor<4x64x128xf32>
    %22 = stablehlo.dot_general %21, %arg17, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<4x64x128xf32>) -> tensor<128x128xf32>
    %23 = stablehlo.transpose %22, dims = [1, 0] : (tensor<128x128xf32>) -> tensor<128x128xf32>
    %24 = stablehlo.dot_general %21, %arg16, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x128xf32>, tensor<128x128xf32>) -> tensor<4x64x128xf32>
    %25 = stablehlo.reshape %24 : (tensor<4x64x128xf32>) -> tensor<4x64x4x32xf32>
    %26 = stablehlo.transpose %25, dims = [0, 2, 3, 1] : (tensor<4x64x4x32xf32>) -> tensor<4x4x32x64xf32>
    %27 = stablehlo.dot_general %26, %arg15, batching_dims = [0, 1] x [0, 2], contracting_dims = [2] x [3], precision = [DEFAULT, DEFAULT] : (tensor<4x4x32x64xf32>, tensor<4x64x4x32xf32>) -> tensor<4x4x64x64xf32>
    %28 = stablehlo.dot_general %26, %arg14, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2], precision = [DEFAULT, DEFAULT] : (tensor<4x4x32x64xf32>, tensor<4x4x64x64xf32>) -> tensor<4x4x32x64xf32>
    %29 = stablehlo.transpose %28, dims = [0, 3, 1, 2] : (tensor<4x4x32x64xf32>) -> tensor<4x64x4x32xf32>
    %30 = stablehlo.broadcast_in_dim %arg13, dims = [0, 1, 2, 3] : (tensor<4x4x64x1xf32>) -> tensor<4x4x64x64xf32>
    %31 = stablehlo.multiply %27, %30 : tensor<4x4x64x64xf32>
    %32 = stablehlo.multiply %31, %arg11 : tensor<4x4x64x64xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %33 = stablehlo.reduce(%32 init: %cst_2) applies stablehlo.add across dimensions = [3] : (tensor<4x4x64x64xf32>, tensor<f32>) -> tensor<4x4x64xf32>
    %34 = stablehlo.reshape %33 : (tensor<4x4x64xf32>) -> tensor<4x4x64x1xf32>
    %35 = stablehlo.negate %34 : tensor<4x4x64x1xf32>
    %36 = stablehlo.broadcast_in_dim %arg12, dims = [0, 1, 2, 3] : (tensor<4x4x64x1xf32>) -> tensor<4x4x64x64xf32>
    %37 = stablehlo.divide %27, %36 : tensor<4x4x64x64xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %38 = stablehlo.reduce(%35 init: %cst_3) applies stablehlo.add across dimensions = [3] : (tensor<4x4x64x1xf32>, tensor<f32>) -> tensor<4x4x64xf32>
    %39 = stablehlo.broadcast_in_dim %38, dims = [0, 1, 2] : (tensor<4x4x64xf32>) -> tensor<4x4x64x64xf32>
    %40 = stablehlo.add %37, %39 : tensor<4x4x64x64xf32>
    %41 = stablehlo.multiply %40, %arg11 : tensor<4x4x64x64xf32>
    %42 = call @_where_6(%arg9, %arg10, %41) : (tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>, tensor<4x4x64x64xf32>) -> tensor<4x4x64x64xf32>
    %cst_4 = stablehlo.constant dense<0.176776692> : tensor<f32>
    %43 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<4x4x64x64xf32>
    %44 = stablehlo.multiply %42, %43 : tensor<4x4x64x64xf32>
    %45 = stablehlo.dot_general %44, %arg8, batching_dims = [0, 1] x [0, 2], contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>) -> tensor<4x4x64x32xf32>
    %46 = stablehlo.transpose %45, dims = [0, 2, 1, 3] : (tensor<4x4x64x32xf32>) -> tensor<4x64x4x32xf32>
    %47 = stablehlo.dot_general %44, %arg7, batching_dims = [0, 1] x [0, 2], contracting_dims = [3] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x4x64x64xf32>, tensor<4x64x4x32xf32>) -> tensor<4x4x64x32xf32>
    %48 = stablehlo.transpose %47, dims = [0, 2, 1, 3] : (tensor<4x4x64x32xf32>) -> tensor<4x64x4x32xf32>
    %49 = stablehlo.reshape %29 : (tensor<4x64x4x32xf32>) -> tensor<4x64x128xf32>
    %50 = stablehlo.reshape %46 : (tensor<4x64x4x32xf32>) -> tensor<4x64x128xf32>
    %51 = stablehlo.reshape %48 : (tensor<4x64x4x32xf32>) -> tensor<4x64x128xf32>
    %52 = stablehlo.concatenate %51, %50, %49, dim = 2 : (tensor<4x64x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>) -> tensor<4x64x384xf32>
    %53 = stablehlo.dot_general %52, %arg6, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x384xf32>, tensor<4x64x128xf32>) -> tensor<384x128xf32>
    %54 = stablehlo.transpose %53, dims = [1, 0] : (tensor<384x128xf32>) -> tensor<128x384xf32>
    %55 = stablehlo.dot_general %52, %arg5, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<4x64x384xf32>, tensor<128x384xf32>) -> tensor<4x64x128xf32>
    %56:2 = call @normalise_5(%arg0, %arg1, %arg2, %arg3, %arg4, %55) : (tensor<4x64x128xf32>, tensor<4x64x1xf32>, tensor<4x64x1xf32>, tensor<1x1x128xf32>, tensor<4x64x128xf32>, tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>)
    %57 = stablehlo.add %21, %56#0 : tensor<4x64x128xf32>
    return %57, %56#1, %54, %23, %20#1, %18, %1 : tensor<4x64x128xf32>, tensor<128xf32>, tensor<128x384xf32>, tensor<128x128xf32>, tensor<128xf32>, tensor<128x512xf32>, tensor<512x128xf32>
  }
  func.func private @normalise_5(%arg0: tensor<4x64x128xf32>, %arg1: tensor<4x64x1xf32>, %arg2: tensor<4x64x1xf32>, %arg3: tensor<1x1x128xf32>, %arg4: tensor<4x64x128xf32>, %arg5: tensor<4x64x128xf32>) -> (tensor<4x64x128xf32>, tensor<128xf32>) {
    %0 = stablehlo.multiply %arg4, %arg5 : tensor<4x64x128xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0, 1] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<128xf32>
    %2 = stablehlo.reshape %1 : (tensor<128xf32>) -> tensor<1x1x128xf32>
    %3 = stablehlo.broadcast_in_dim %arg3, dims = [0, 1, 2] : (tensor<1x1x128xf32>) -> tensor<4x64x128xf32>
    %4 = stablehlo.multiply %arg5, %3 : tensor<4x64x128xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %5 = stablehlo.reduce(%2 init: %cst_0) applies stablehlo.add across dimensions = [0, 1] : (tensor<1x1x128xf32>, tensor<f32>) -> tensor<128xf32>
    %6 = stablehlo.multiply %arg0, %4 : tensor<4x64x128xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %8 = stablehlo.reshape %7 : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %9 = stablehlo.broadcast_in_dim %arg2, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x128xf32>
    %10 = stablehlo.multiply %4, %9 : tensor<4x64x128xf32>
    %11 = stablehlo.multiply %8, %arg1 : tensor<4x64x1xf32>
    %cst_2 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %13 = stablehlo.divide %11, %12 : tensor<4x64x1xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %14 = stablehlo.reduce(%13 init: %cst_3) applies stablehlo.add across dimensions = [2] : (tensor<4x64x1xf32>, tensor<f32>) -> tensor<4x64xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x128xf32>
    %16 = stablehlo.multiply %arg0, %15 : tensor<4x64x128xf32>
    %17 = stablehlo.add %10, %16 : tensor<4x64x128xf32>
    %18 = stablehlo.multiply %15, %arg0 : tensor<4x64x128xf32>
    %19 = stablehlo.add %17, %18 : tensor<4x64x128xf32>
    %20 = stablehlo.negate %19 : tensor<4x64x128xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%20 init: %cst_4) applies stablehlo.add across dimensions = [2] : (tensor<4x64x128xf32>, tensor<f32>) -> tensor<4x64xf32>
    %22 = stablehlo.reshape %21 : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %cst_5 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %23 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<4x64x1xf32>
    %24 = stablehlo.divide %22, %23 : tensor<4x64x1xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %25 = stablehlo.reduce(%24 init: %cst_6) applies stablehlo.add across dimensions = [2] : (tensor<4x64x1xf32>, tensor<f32>) -> tensor<4x64xf32>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x128xf32>
    %27 = stablehlo.add %19, %26 : tensor<4x64x128xf32>
    return %27, %5 : tensor<4x64x128xf32>, tensor<128xf32>
  }
  func.func private @_where_6(%arg0: tensor<4x4x64x64xi1>, %arg1: tensor<4x4x64x64xf32>, %arg2: tensor<4x4x64x64xf32>) -> tensor<4x4x64x64xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<4x4x64x64xf32>
    %1 = stablehlo.select %arg0, %arg2, %0 : tensor<4x4x64x64xi1>, tensor<4x4x64x64xf32>
    return %1 : tensor<4x4x64x64xf32>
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
  func.func private @adam_7(%arg0: tensor<64x128xf32>, %arg1: tensor<64x128xf32>, %arg2: tensor<64x128xf32>, %arg3: tensor<64x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<64x128xf32>, tensor<64x128xf32>, tensor<64x128xf32>) {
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
  func.func private @adam_8(%arg0: tensor<128xf32>, %arg1: tensor<128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128xf32>, tensor<128xf32>, tensor<128xf32>) {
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
  func.func private @adam_9(%arg0: tensor<128x384xf32>, %arg1: tensor<128x384xf32>, %arg2: tensor<128x384xf32>, %arg3: tensor<128x384xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x384xf32>, tensor<128x384xf32>, tensor<128x384xf32>) {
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
  func.func private @adam_10(%arg0: tensor<128x128xf32>, %arg1: tensor<128x128xf32>, %arg2: tensor<128x128xf32>, %arg3: tensor<128x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x128xf32>, tensor<128x128xf32>, tensor<128x128xf32>) {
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
  func.func private @adam_11(%arg0: tensor<128x512xf32>, %arg1: tensor<128x512xf32>, %arg2: tensor<128x512xf32>, %arg3: tensor<128x512xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x512xf32>, tensor<128x512xf32>, tensor<128x512xf32>) {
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
  func.func private @adam_12(%arg0: tensor<512x128xf32>, %arg1: tensor<512x128xf32>, %arg2: tensor<512x128xf32>, %arg3: tensor<512x128xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<512x128xf32>, tensor<512x128xf32>, tensor<512x128xf32>) {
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
  func.func private @adam_13(%arg0: tensor<128x256xf32>, %arg1: tensor<128x256xf32>, %arg2: tensor<128x256xf32>, %arg3: tensor<128x256xf32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>) -> (tensor<128x256xf32>, tensor<128x256xf32>, tensor<128x256xf32>) {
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
