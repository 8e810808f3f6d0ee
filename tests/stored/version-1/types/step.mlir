func.func @main(%i1: tensor<5xi1>, %i2: tensor<5xi2>, %i4: tensor<5xi4>, %i8: tensor<5xi8>, %i16: tensor<5xi16>, %i32: tensor<5xi32>, %i64: tensor<5xi64>, %ui2: tensor<5xui2>, %ui4: tensor<5xui4>, %ui8: tensor<5xui8>, %ui16: tensor<5xui16>, %ui32: tensor<5xui32>, %ui64: tensor<5xui64>, %f16: tensor<5xf16>, %bf16: tensor<5xbf16>, %f32: tensor<5xf32>, %f64: tensor<5xf64>, %f4E2M1FN: tensor<5xf4E2M1FN>, %f6E2M3FN: tensor<5xf6E2M3FN>, %f6E3M2FN: tensor<5xf6E3M2FN>, %f8E3M4: tensor<5xf8E3M4>, %f8E4M3: tensor<5xf8E4M3>, %f8E4M3FN: tensor<5xf8E4M3FN>, %f8E4M3FNUZ: tensor<5xf8E4M3FNUZ>, %f8E4M3B11FNUZ: tensor<5xf8E4M3B11FNUZ>, %f8E5M2: tensor<5xf8E5M2>, %f8E5M2FNUZ: tensor<5xf8E5M2FNUZ>, %f8E8M0FNU: tensor<5xf8E8M0FNU>, %complex_f32: tensor<5xcomplex<f32>>, %complex_f64: tensor<5xcomplex<f64>>) -> (tensor<5xi1>, tensor<5xi2>, tensor<5xi4>, tensor<5xi8>, tensor<5xi16>, tensor<5xi32>, tensor<5xi64>, tensor<5xui2>, tensor<5xui4>, tensor<5xui8>, tensor<5xui16>, tensor<5xui32>, tensor<5xui64>, tensor<5xf16>, tensor<5xbf16>, tensor<5xf32>, tensor<5xf64>, tensor<5xf4E2M1FN>, tensor<5xf6E2M3FN>, tensor<5xf6E3M2FN>, tensor<5xf8E3M4>, tensor<5xf8E4M3>, tensor<5xf8E4M3FN>, tensor<5xf8E4M3FNUZ>, tensor<5xf8E4M3B11FNUZ>, tensor<5xf8E5M2>, tensor<5xf8E5M2FNUZ>, tensor<5xf8E8M0FNU>, tensor<5xcomplex<f32>>, tensor<5xcomplex<f64>>) {

  %i1_head = stablehlo.slice %i1 [0:1] : (tensor<5xi1>) -> tensor<1xi1>
  %i1_tail = stablehlo.slice %i1 [1:5] : (tensor<5xi1>) -> tensor<4xi1>
  %i1_next = stablehlo.concatenate %i1_tail, %i1_head, dim = 0 : (tensor<4xi1>, tensor<1xi1>) -> tensor<5xi1>
  %i2_head = stablehlo.slice %i2 [0:1] : (tensor<5xi2>) -> tensor<1xi2>
  %i2_tail = stablehlo.slice %i2 [1:5] : (tensor<5xi2>) -> tensor<4xi2>
  %i2_next = stablehlo.concatenate %i2_tail, %i2_head, dim = 0 : (tensor<4xi2>, tensor<1xi2>) -> tensor<5xi2>
  %i4_head = stablehlo.slice %i4 [0:1] : (tensor<5xi4>) -> tensor<1xi4>
  %i4_tail = stablehlo.slice %i4 [1:5] : (tensor<5xi4>) -> tensor<4xi4>
  %i4_next = stablehlo.concatenate %i4_tail, %i4_head, dim = 0 : (tensor<4xi4>, tensor<1xi4>) -> tensor<5xi4>
  %i8_head = stablehlo.slice %i8 [0:1] : (tensor<5xi8>) -> tensor<1xi8>
  %i8_tail = stablehlo.slice %i8 [1:5] : (tensor<5xi8>) -> tensor<4xi8>
  %i8_next = stablehlo.concatenate %i8_tail, %i8_head, dim = 0 : (tensor<4xi8>, tensor<1xi8>) -> tensor<5xi8>
  %i16_head = stablehlo.slice %i16 [0:1] : (tensor<5xi16>) -> tensor<1xi16>
  %i16_tail = stablehlo.slice %i16 [1:5] : (tensor<5xi16>) -> tensor<4xi16>
  %i16_next = stablehlo.concatenate %i16_tail, %i16_head, dim = 0 : (tensor<4xi16>, tensor<1xi16>) -> tensor<5xi16>
  %i32_head = stablehlo.slice %i32 [0:1] : (tensor<5xi32>) -> tensor<1xi32>
  %i32_tail = stablehlo.slice %i32 [1:5] : (tensor<5xi32>) -> tensor<4xi32>
  %i32_next = stablehlo.concatenate %i32_tail, %i32_head, dim = 0 : (tensor<4xi32>, tensor<1xi32>) -> tensor<5xi32>
  %i64_head = stablehlo.slice %i64 [0:1] : (tensor<5xi64>) -> tensor<1xi64>
  %i64_tail = stablehlo.slice %i64 [1:5] : (tensor<5xi64>) -> tensor<4xi64>
  %i64_next = stablehlo.concatenate %i64_tail, %i64_head, dim = 0 : (tensor<4xi64>, tensor<1xi64>) -> tensor<5xi64>
  %ui2_head = stablehlo.slice %ui2 [0:1] : (tensor<5xui2>) -> tensor<1xui2>
  %ui2_tail = stablehlo.slice %ui2 [1:5] : (tensor<5xui2>) -> tensor<4xui2>
  %ui2_next = stablehlo.concatenate %ui2_tail, %ui2_head, dim = 0 : (tensor<4xui2>, tensor<1xui2>) -> tensor<5xui2>
  %ui4_head = stablehlo.slice %ui4 [0:1] : (tensor<5xui4>) -> tensor<1xui4>
  %ui4_tail = stablehlo.slice %ui4 [1:5] : (tensor<5xui4>) -> tensor<4xui4>
  %ui4_next = stablehlo.concatenate %ui4_tail, %ui4_head, dim = 0 : (tensor<4xui4>, tensor<1xui4>) -> tensor<5xui4>
  %ui8_head = stablehlo.slice %ui8 [0:1] : (tensor<5xui8>) -> tensor<1xui8>
  %ui8_tail = stablehlo.slice %ui8 [1:5] : (tensor<5xui8>) -> tensor<4xui8>
  %ui8_next = stablehlo.concatenate %ui8_tail, %ui8_head, dim = 0 : (tensor<4xui8>, tensor<1xui8>) -> tensor<5xui8>
  %ui16_head = stablehlo.slice %ui16 [0:1] : (tensor<5xui16>) -> tensor<1xui16>
  %ui16_tail = stablehlo.slice %ui16 [1:5] : (tensor<5xui16>) -> tensor<4xui16>
  %ui16_next = stablehlo.concatenate %ui16_tail, %ui16_head, dim = 0 : (tensor<4xui16>, tensor<1xui16>) -> tensor<5xui16>
  %ui32_head = stablehlo.slice %ui32 [0:1] : (tensor<5xui32>) -> tensor<1xui32>
  %ui32_tail = stablehlo.slice %ui32 [1:5] : (tensor<5xui32>) -> tensor<4xui32>
  %ui32_next = stablehlo.concatenate %ui32_tail, %ui32_head, dim = 0 : (tensor<4xui32>, tensor<1xui32>) -> tensor<5xui32>
  %ui64_head = stablehlo.slice %ui64 [0:1] : (tensor<5xui64>) -> tensor<1xui64>
  %ui64_tail = stablehlo.slice %ui64 [1:5] : (tensor<5xui64>) -> tensor<4xui64>
  %ui64_next = stablehlo.concatenate %ui64_tail, %ui64_head, dim = 0 : (tensor<4xui64>, tensor<1xui64>) -> tensor<5xui64>
  %f16_head = stablehlo.slice %f16 [0:1] : (tensor<5xf16>) -> tensor<1xf16>
  %f16_tail = stablehlo.slice %f16 [1:5] : (tensor<5xf16>) -> tensor<4xf16>
  %f16_next = stablehlo.concatenate %f16_tail, %f16_head, dim = 0 : (tensor<4xf16>, tensor<1xf16>) -> tensor<5xf16>
  %bf16_head = stablehlo.slice %bf16 [0:1] : (tensor<5xbf16>) -> tensor<1xbf16>
  %bf16_tail = stablehlo.slice %bf16 [1:5] : (tensor<5xbf16>) -> tensor<4xbf16>
  %bf16_next = stablehlo.concatenate %bf16_tail, %bf16_head, dim = 0 : (tensor<4xbf16>, tensor<1xbf16>) -> tensor<5xbf16>
  %f32_head = stablehlo.slice %f32 [0:1] : (tensor<5xf32>) -> tensor<1xf32>
  %f32_tail = stablehlo.slice %f32 [1:5] : (tensor<5xf32>) -> tensor<4xf32>
  %f32_next = stablehlo.concatenate %f32_tail, %f32_head, dim = 0 : (tensor<4xf32>, tensor<1xf32>) -> tensor<5xf32>
  %f64_head = stablehlo.slice %f64 [0:1] : (tensor<5xf64>) -> tensor<1xf64>
  %f64_tail = stablehlo.slice %f64 [1:5] : (tensor<5xf64>) -> tensor<4xf64>
  %f64_next = stablehlo.concatenate %f64_tail, %f64_head, dim = 0 : (tensor<4xf64>, tensor<1xf64>) -> tensor<5xf64>
  %f4E2M1FN_head = stablehlo.slice %f4E2M1FN [0:1] : (tensor<5xf4E2M1FN>) -> tensor<1xf4E2M1FN>
  %f4E2M1FN_tail = stablehlo.slice %f4E2M1FN [1:5] : (tensor<5xf4E2M1FN>) -> tensor<4xf4E2M1FN>
  %f4E2M1FN_next = stablehlo.concatenate %f4E2M1FN_tail, %f4E2M1FN_head, dim = 0 : (tensor<4xf4E2M1FN>, tensor<1xf4E2M1FN>) -> tensor<5xf4E2M1FN>
  %f6E2M3FN_head = stablehlo.slice %f6E2M3FN [0:1] : (tensor<5xf6E2M3FN>) -> tensor<1xf6E2M3FN>
  %f6E2M3FN_tail = stablehlo.slice %f6E2M3FN [1:5] : (tensor<5xf6E2M3FN>) -> tensor<4xf6E2M3FN>
  %f6E2M3FN_next = stablehlo.concatenate %f6E2M3FN_tail, %f6E2M3FN_head, dim = 0 : (tensor<4xf6E2M3FN>, tensor<1xf6E2M3FN>) -> tensor<5xf6E2M3FN>
  %f6E3M2FN_head = stablehlo.slice %f6E3M2FN [0:1] : (tensor<5xf6E3M2FN>) -> tensor<1xf6E3M2FN>
  %f6E3M2FN_tail = stablehlo.slice %f6E3M2FN [1:5] : (tensor<5xf6E3M2FN>) -> tensor<4xf6E3M2FN>
  %f6E3M2FN_next = stablehlo.concatenate %f6E3M2FN_tail, %f6E3M2FN_head, dim = 0 : (tensor<4xf6E3M2FN>, tensor<1xf6E3M2FN>) -> tensor<5xf6E3M2FN>
  %f8E3M4_head = stablehlo.slice %f8E3M4 [0:1] : (tensor<5xf8E3M4>) -> tensor<1xf8E3M4>
  %f8E3M4_tail = stablehlo.slice %f8E3M4 [1:5] : (tensor<5xf8E3M4>) -> tensor<4xf8E3M4>
  %f8E3M4_next = stablehlo.concatenate %f8E3M4_tail, %f8E3M4_head, dim = 0 : (tensor<4xf8E3M4>, tensor<1xf8E3M4>) -> tensor<5xf8E3M4>
  %f8E4M3_head = stablehlo.slice %f8E4M3 [0:1] : (tensor<5xf8E4M3>) -> tensor<1xf8E4M3>
  %f8E4M3_tail = stablehlo.slice %f8E4M3 [1:5] : (tensor<5xf8E4M3>) -> tensor<4xf8E4M3>
  %f8E4M3_next = stablehlo.concatenate %f8E4M3_tail, %f8E4M3_head, dim = 0 : (tensor<4xf8E4M3>, tensor<1xf8E4M3>) -> tensor<5xf8E4M3>
  %f8E4M3FN_head = stablehlo.slice %f8E4M3FN [0:1] : (tensor<5xf8E4M3FN>) -> tensor<1xf8E4M3FN>
  %f8E4M3FN_tail = stablehlo.slice %f8E4M3FN [1:5] : (tensor<5xf8E4M3FN>) -> tensor<4xf8E4M3FN>
  %f8E4M3FN_next = stablehlo.concatenate %f8E4M3FN_tail, %f8E4M3FN_head, dim = 0 : (tensor<4xf8E4M3FN>, tensor<1xf8E4M3FN>) -> tensor<5xf8E4M3FN>
  %f8E4M3FNUZ_head = stablehlo.slice %f8E4M3FNUZ [0:1] : (tensor<5xf8E4M3FNUZ>) -> tensor<1xf8E4M3FNUZ>
  %f8E4M3FNUZ_tail = stablehlo.slice %f8E4M3FNUZ [1:5] : (tensor<5xf8E4M3FNUZ>) -> tensor<4xf8E4M3FNUZ>
  %f8E4M3FNUZ_next = stablehlo.concatenate %f8E4M3FNUZ_tail, %f8E4M3FNUZ_head, dim = 0 : (tensor<4xf8E4M3FNUZ>, tensor<1xf8E4M3FNUZ>) -> tensor<5xf8E4M3FNUZ>
  %f8E4M3B11FNUZ_head = stablehlo.slice %f8E4M3B11FNUZ [0:1] : (tensor<5xf8E4M3B11FNUZ>) -> tensor<1xf8E4M3B11FNUZ>
  %f8E4M3B11FNUZ_tail = stablehlo.slice %f8E4M3B11FNUZ [1:5] : (tensor<5xf8E4M3B11FNUZ>) -> tensor<4xf8E4M3B11FNUZ>
  %f8E4M3B11FNUZ_next = stablehlo.concatenate %f8E4M3B11FNUZ_tail, %f8E4M3B11FNUZ_head, dim = 0 : (tensor<4xf8E4M3B11FNUZ>, tensor<1xf8E4M3B11FNUZ>) -> tensor<5xf8E4M3B11FNUZ>
  %f8E5M2_head = stablehlo.slice %f8E5M2 [0:1] : (tensor<5xf8E5M2>) -> tensor<1xf8E5M2>
  %f8E5M2_tail = stablehlo.slice %f8E5M2 [1:5] : (tensor<5xf8E5M2>) -> tensor<4xf8E5M2>
  %f8E5M2_next = stablehlo.concatenate %f8E5M2_tail, %f8E5M2_head, dim = 0 : (tensor<4xf8E5M2>, tensor<1xf8E5M2>) -> tensor<5xf8E5M2>
  %f8E5M2FNUZ_head = stablehlo.slice %f8E5M2FNUZ [0:1] : (tensor<5xf8E5M2FNUZ>) -> tensor<1xf8E5M2FNUZ>
  %f8E5M2FNUZ_tail = stablehlo.slice %f8E5M2FNUZ [1:5] : (tensor<5xf8E5M2FNUZ>) -> tensor<4xf8E5M2FNUZ>
  %f8E5M2FNUZ_next = stablehlo.concatenate %f8E5M2FNUZ_tail, %f8E5M2FNUZ_head, dim = 0 : (tensor<4xf8E5M2FNUZ>, tensor<1xf8E5M2FNUZ>) -> tensor<5xf8E5M2FNUZ>
  %f8E8M0FNU_head = stablehlo.slice %f8E8M0FNU [0:1] : (tensor<5xf8E8M0FNU>) -> tensor<1xf8E8M0FNU>
  %f8E8M0FNU_tail = stablehlo.slice %f8E8M0FNU [1:5] : (tensor<5xf8E8M0FNU>) -> tensor<4xf8E8M0FNU>
  %f8E8M0FNU_next = stablehlo.concatenate %f8E8M0FNU_tail, %f8E8M0FNU_head, dim = 0 : (tensor<4xf8E8M0FNU>, tensor<1xf8E8M0FNU>) -> tensor<5xf8E8M0FNU>
  %complex_f32_head = stablehlo.slice %complex_f32 [0:1] : (tensor<5xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  %complex_f32_tail = stablehlo.slice %complex_f32 [1:5] : (tensor<5xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  %complex_f32_next = stablehlo.concatenate %complex_f32_tail, %complex_f32_head, dim = 0 : (tensor<4xcomplex<f32>>, tensor<1xcomplex<f32>>) -> tensor<5xcomplex<f32>>
  %complex_f64_head = stablehlo.slice %complex_f64 [0:1] : (tensor<5xcomplex<f64>>) -> tensor<1xcomplex<f64>>
  %complex_f64_tail = stablehlo.slice %complex_f64 [1:5] : (tensor<5xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %complex_f64_next = stablehlo.concatenate %complex_f64_tail, %complex_f64_head, dim = 0 : (tensor<4xcomplex<f64>>, tensor<1xcomplex<f64>>) -> tensor<5xcomplex<f64>>
  return %i1_next, %i2_next, %i4_next, %i8_next, %i16_next, %i32_next, %i64_next, %ui2_next, %ui4_next, %ui8_next, %ui16_next, %ui32_next, %ui64_next, %f16_next, %bf16_next, %f32_next, %f64_next, %f4E2M1FN_next, %f6E2M3FN_next, %f6E3M2FN_next, %f8E3M4_next, %f8E4M3_next, %f8E4M3FN_next, %f8E4M3FNUZ_next, %f8E4M3B11FNUZ_next, %f8E5M2_next, %f8E5M2FNUZ_next, %f8E8M0FNU_next, %complex_f32_next, %complex_f64_next : tensor<5xi1>, tensor<5xi2>, tensor<5xi4>, tensor<5xi8>, tensor<5xi16>, tensor<5xi32>, tensor<5xi64>, tensor<5xui2>, tensor<5xui4>, tensor<5xui8>, tensor<5xui16>, tensor<5xui32>, tensor<5xui64>, tensor<5xf16>, tensor<5xbf16>, tensor<5xf32>, tensor<5xf64>, tensor<5xf4E2M1FN>, tensor<5xf6E2M3FN>, tensor<5xf6E3M2FN>, tensor<5xf8E3M4>, tensor<5xf8E4M3>, tensor<5xf8E4M3FN>, tensor<5xf8E4M3FNUZ>, tensor<5xf8E4M3B11FNUZ>, tensor<5xf8E5M2>, tensor<5xf8E5M2FNUZ>, tensor<5xf8E8M0FNU>, tensor<5xcomplex<f32>>, tensor<5xcomplex<f64>>
}
