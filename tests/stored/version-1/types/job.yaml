program: step.mlir
name: types
args:
- name: i1
  kind: variable
  value: [1, 0, 0, 1, 0]
- name: i2
  kind: variable
  value: [1, 0, 0, 1, 0]
- name: i4
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: i8
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: i16
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: i32
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: i64
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: ui2
  kind: variable
  value: [1, 0, 0, 1, 0]
- name: ui4
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: ui8
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: ui16
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: ui32
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: ui64
  kind: variable
  value: [1, 2, 4, 2, 1]
- name: f16
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: bf16
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f32
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f64
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f4E2M1FN
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f6E2M3FN
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f6E3M2FN
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E3M4
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E4M3
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E4M3FN
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E4M3FNUZ
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E4M3B11FNUZ
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E5M2
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E5M2FNUZ
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: f8E8M0FNU
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: complex_f32
  kind: variable
  value: [0.5, 1, 2, 4, 1]
- name: complex_f64
  kind: variable
  value: [0.5, 1, 2, 4, 1]
results:
- updates: [i1, i2, i4, i8, i16, i32, i64, ui2, ui4, ui8, ui16, ui32, ui64, f16, bf16,
    f32, f64, f4E2M1FN, f6E2M3FN, f6E3M2FN, f8E3M4, f8E4M3, f8E4M3FN, f8E4M3FNUZ,
    f8E4M3B11FNUZ, f8E5M2, f8E5M2FNUZ, f8E8M0FNU, complex_f32, complex_f64]
steps: 4
